# %% [markdown]
# # Planning a budget
#
# Suppose that you release a table, read the report, and find that the noise is too large. If you
# release again, you spend $\varepsilon$ a second time. Can you know the noise *before* you spend
# anything? Mostly you can, because the size of the noise depends on the budget and on the shape of
# the table, and hardly on what the rows say.
#
# On this page a *forecast* is such a prediction of the noise, and not a model's table as on the
# last page. We make forecasts by hand, then with `privtab plan`, and then we test them against real
# releases. We need the steps of [a release](01_own_table.ipynb), its
# [noisy tables](05_measure_then_model.ipynb), and Part III's
# [estimator for counts](../census/14_build_estimator.ipynb).
#
# ```{admonition} You will learn
# :class: tip
# - to work out the smallest visible category and the noise of a cell by hand
# - how close `privtab plan` comes to real releases of tables and of counts
# - which error no plan can forecast
# ```

# %% tags=["parameters"]
datasets = ["adult", "cardio", "nist"]  # tables | adult, cardio, nist | quick: ["cardio"]
rows = 70000  # most rows of each | 2000..70000 | quick: 2000
epsilons = [0.5, 2.0, 8.0]  # the budgets of a table | 0.25..20 | quick: [1.0]
seeds = 1  # releases of each table; counts get five times as many | 1..10
places = ["Ehime", "Osaka"]  # census tables | Ehime, Osaka, generated | quick: ["generated"]
count_epsilons = [0.1, 1.0, 5.0]  # the budgets of counts | 0.05..20 | quick: [1.0]

# %%
import re
from itertools import combinations, product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import norm

from privtab.census import Japan, PrivateCounts, RealTable, plan_counts
from privtab.compendium import Page
from privtab.data import Categories, load_adult, load_cardio, load_nist, load_task, nist_schema
from privtab.privacy import rho_of_epsilon
from privtab.steward import plan_table, release

page = Page("release/10_plan", globals(), data=", ".join([*datasets, *places]))

# %% [markdown]
# ## Why not simply try?
#
# It is tempting to release with several budgets, look at the results, and publish the smallest one
# that seems good enough. But the choice itself then depends on the private rows, and the ledger of
# the published release does not count it. A plan has no such fault. It reads no row, so you may
# make as many plans as you like, and show them to anyone.

# %% tags=["hide-input"]
page.diagram(
    {
        "facts": (0, 0, "Public facts: columns,\nschema, rough size", "grey"),
        "plan": (1.3, 0, "Plan\n(costs nothing)", "blue"),
        "needs": (2.6, 0, "Is the noise small\nenough for users?", "blue"),
        "rows": (1.3, 1.4, "Private rows", "orange"),
        "release": (2.6, 1.4, "Release, once\n(costs ε)", "green"),
    },
    [
        ("facts", "plan"),
        ("plan", "needs"),
        ("needs", "plan", "no: change it"),
        ("needs", "release", "yes"),
        ("rows", "release"),
    ],
    "Every comparison happens in the top row, before any private row is read.",
)

# %% [markdown]
# ## The smallest category, by hand
#
# A user's first question is often: "Will my group be in the data at all?" Let us answer it for a
# table with about 50,000 rows and 12 columns. We allow $\varepsilon = 1$ and $\delta = 10^{-9}$,
# and we have no {term}`schema`. A release must then find each column's
# {term}`common values <common value>` with a {term}`threshold`. Half of $\delta$ pays for the
# thresholds. The other half converts $\varepsilon$ into the budget $\rho$ of {term}`zCDP`, whose
# parts simply add up.
#
# Every forecast on this page uses one formula. A part $\rho'$ of the budget buys Gaussian noise
# with the standard deviation
#
# $$
# \sigma = \sqrt{\frac{1}{2\rho'}}.
# $$
#
# So we need only follow the budget as it is divided. Each column has a twelfth of $\rho$, and at
# this size it spends a quarter of that on its common values.


# %%
def noise_for(part):
    return (1 / (2 * part)) ** 0.5


rho = rho_of_epsilon(1.0, 1e-9 / 2)
sigma = noise_for(rho / 12 / 4)
print(f"rho is {rho:.4f}, and each count of a value gets noise of {sigma:.1f} rows")

# %% [markdown]
# The threshold must be so high that a value which one person alone holds almost never reaches it. A
# column may use two thresholds, so 24 of them share that half of $\delta$. We ask how many standard
# deviations $z$ the noise exceeds with so small a chance. Then we add the person's own row, and one
# more because the noise is a whole number:
#
# $$
# \text{threshold} = z \, \sigma + 2.
# $$

# %%
deviations = norm.isf(1e-9 / 2 / 24)
threshold = int(np.ceil(deviations * sigma + 2))
print(f"{deviations:.1f} standard deviations, so the threshold is {threshold} rows")

# %% [markdown]
# A category of exactly that size is published half of the time, since its noise is as likely to be
# negative as positive. A category that is larger by $2\sigma$ is almost always published. We used
# no row to find this out.
#
# ## The noise of a cell, by hand
#
# The second question is: "How wrong will my counts be?" Here a *cell* is one count of a table. A
# {term}`histogram` is also called a *one-way table*, since it counts by one column. A
# {term}`cross-table` counts by two or three.
#
# Now suppose that a schema lists 8 values for each column. No threshold is needed, so all of
# $\delta$ goes into $\rho$. The shares that follow are settings of the library, and differ from
# those of our toy on the last page. It spends 0.5% on the number of rows. Of the rest, the 12
# histograms share 12%, and the other 88% goes to the cross-tables. The method chooses those as it
# goes, so let us guess that there will be 25. Each histogram then gets $0.12 \rho / 12$, and each
# cross-table gets $0.88 \rho / 25$.

# %%
rho = 0.995 * rho_of_epsilon(1.0, 1e-9)
one_way, cross = noise_for(0.12 * rho / 12), noise_for(0.88 * rho / 25)
print(f"one-way: {one_way:.0f} rows, or {one_way / 50_000:.2%} of the table")
print(f"cross-table: {cross:.0f} rows, or {cross / 50_000:.2%} of the table")

# %% [markdown]
# The noise is the same in a large cell and in a small one. It hardly changes a cell of 5,000 rows,
# and it hides a cell of 30. The histograms are the noisier, which is intended: the cross-tables
# count each column again.
#
# ## With the library
#
# `plan_table` does this arithmetic with the code that a release itself uses. Where the rows would
# decide something, such as the number of a column's values, it assumes a usual case. We plan both
# of our releases. With `control=0`, no rows are set aside for the report, as in our own arithmetic.

# %%
lists = {f"column {k}": Categories(tuple("abcdefgh")) for k in range(12)}
alone = plan_table(rows=50_000, columns=12, epsilons=[1], control=0)[1]
listed = plan_table(rows=50_000, schema=lists, epsilons=[1], control=0)[1]
page.quote(threshold=threshold, one_way=f"{one_way:.0f}")
pd.DataFrame({"no schema": alone, "all listed": listed}).round().astype(int)

# %% [markdown]
# The first four lines are in rows, and the last is a number of tables. The threshold and the
# one-way noise are ours: {glue:text}`threshold` rows with no schema, and {glue:text}`one_way` rows
# with everything listed. The cross-table's noise is somewhat above our guess, mainly because the
# plan expects more than 25 tables. A listed category needs no threshold, and can be told from noise
# at about two standard deviations. In the second column, "not listed" says what would happen if one
# list were left out of the schema. In the first column, "listed" is the size at which a value that
# the release already knows stands out in its histogram.
#
# From a terminal, several budgets appear side by side:
#
# ```bash
# privtab plan --rows 50000 --columns 12 --epsilon 0.5 1 2
# ```
#
# ## Against real releases
#
# A forecast is useful only if it comes true. So we release Adult, Cardio and ten columns of
# [a survey from the United States](06_nist.ipynb), at several budgets, with and without a public
# schema. The plan is told only a rounded number of rows, such as 50,000 for 48,842, because the
# exact number is private. Here we get that figure by rounding the real count. For a real release,
# take it from public knowledge.
#
# The first folded cell makes one release, and reads from its ledger and its noisy tables what the
# noise really was. A release sets a tenth of the rows aside, so we divide its figures by 0.9 to
# speak of the whole table. We also keep the errors of the synthetic rows, for the last section. The
# second folded cell divides each forecast by the actual figure.


# %% tags=["hide-input"]
def load(name):
    if name == "nist":
        return load_nist(2019, "demographic").astype({"AGEP": int})
    return {"adult": load_adult, "cardio": load_cardio}[name]()


def observed(dataset, rows, schema, epsilon, seed):
    table = load(dataset)[:rows]
    made = release(
        table, epsilon=epsilon, one_row_each=True, schema=schema, seed=seed, rows=len(table)
    )
    noisy = made.model.noisy_tables.groupby("table").first()
    crossed, scales = noisy["column_2"] != "", noisy["noise_scale"] / 0.9
    found = {"one-way noise": scales[~crossed].median(), "cross noise": scales[crossed].median()}
    found["cross-tables"] = crossed.sum()
    if schema is None:
        threshold = re.search(r"threshold of ([\d,]+)", str(made.ledger.charges))[1]
        found["smallest category"] = int(threshold.replace(",", "")) / 0.9

    # The errors of the synthetic rows, in the columns that are text in the real table.
    real, drawn = table.select_dtypes(object), made.synthetic.astype(str)
    together = [set(each) for each in noisy.filter(like="column_").to_numpy()]
    errors = {"one column": [], "measured pair": [], "other pair": []}
    for names in [*combinations(real, 1), *combinations(real, 2)]:
        error = drawn.value_counts([*names]).sub(real.value_counts([*names]), fill_value=0)
        for name in names:  # a hidden category is lost, which is a different matter
            published = set(drawn[name]) - {"(other)"}
            error = error[error.index.get_level_values(name).isin(published)]
        kind = "measured pair" if any(set(names) <= each for each in together) else "other pair"
        errors[kind if names[1:] else "one column"].append(np.sqrt((error**2).mean()))
    for kind, each in errors.items():
        found |= {kind: np.median(each), f"worst {kind}": max(each)} if each else {}
    found |= {"rows": len(table), "columns": table.shape[1]}
    return {name: float(value) for name, value in found.items()}


# %% tags=["hide-input"]
lines = {
    "smallest category": "smallest category, not listed",
    "one-way noise": "cell of a one-way table",
    "cross noise": "cell of a cross-table",
    "cross-tables": "cross-tables",
}
actual, forecast = {}, {}
for name in datasets:
    public = nist_schema("demographic") if name == "nist" else load_task(name).schema
    for kind, schema in {"no schema": None, "schema": public}.items():
        for epsilon, seed in product(epsilons, range(seeds)):
            run = name, kind, epsilon, seed
            given = {"dataset": name, "rows": rows, "schema": schema, "epsilon": epsilon}
            actual[run] = page.stored(observed, **given, seed=seed)
            rough, width = int(float(f"{actual[run]['rows']:.1g}")), int(actual[run]["columns"])
            plan = plan_table(rows=rough, columns=width, schema=schema, epsilons=[epsilon])
            forecast[run] = {short: plan[epsilon][line] for short, line in lines.items()}
actual, forecast = (pd.DataFrame(each).T for each in (actual, forecast))


def summary(ratios):
    """The range of forecast / actual in each column, and the run in which it is furthest from 1."""
    worst = np.log(ratios).abs().idxmax().map(lambda run: ", ".join(map(str, run[:3])))
    return ratios.agg(["min", "median", "max"]).T.round(2).assign(worst=worst)


ratios = forecast / actual[list(lines)]
page.quote(releases=len(ratios), least_cross=f"{ratios['cross noise'].min():.2f}")
summary(ratios)

# %% [markdown]
# Each number is a forecast divided by the actual figure, so 1 is perfect, and less than 1 means
# that the plan promised too little noise, or was *too hopeful*. The last column names the release
# whose forecast was furthest off, by its table, its schema and its ε. The range is over
# {glue:text}`releases` releases, each with its own table, schema or budget. The smallest category
# depends only on public facts, and is off only where the rough number of rows is. The one-way noise
# also depends on how many values each column has.
#
# The cross-tables are the hardest, because the method chooses them as it goes. If it prefers small
# tables, it measures more of them, each with more noise. So the forecast is usually somewhat too
# hopeful. At worst it was {glue:text}`least_cross` of the actual noise.
#
# ## Counts by area
#
# For [counts](../census/11_release.ipynb) the noise is simpler still. With three levels and an
# equal split of $\varepsilon = 1$, each count gets Laplace noise of scale 3, whose variance is
# $W = 2 \times 3^2$.
#
# But the published count is not the noisy one. The area's parent already gives a good guess of each
# cell, and {term}`shrinkage` averages that guess with the measurement. From one small area to the
# next, a cell of $m$ people varies with a variance of about $V = m + m^{1.5} / 2$. That is the
# variance of the guess. Recall that the best average of two independent estimates weights each by
# one over its variance. The variance of that average is $1 / (1/W + 1/V)$. So the published count
# has the error
#
# $$
# \text{error} = \sqrt{\frac{1}{1/W + 1/V}}.
# $$
#
# For a cell of 4 people, $V = 8$ and $W = 18$, so the guess is better than the measurement. The
# next cell computes the error for that cell and for a large one.

# %%
noise = 2 * 3**2
for people in (4, 400):
    variation = people + people**1.5 / 2
    error = (1 / noise + 1 / variation) ** -0.5
    print(f"a cell of {people}: noise {noise**0.5:.1f}, published error {error:.1f}")

# %% [markdown]
# A large cell has the error of its noise, and a small cell has much less. From $\varepsilon = 0.4$,
# an area that may hold an unusual group is shrunk less, or not at all. `plan_counts` allows for
# that, and takes the noise from the release's own split of the budget. It repeats this average for every area, and
# also allows for the areas' adding up to their parents. Here is a city of 5 towns and 200 blocks.

# %%
city = pd.DataFrame({"town": np.arange(200) // 40, "block": np.arange(200)})
groups = {"sex": ["f", "m"], "age": range(10)}
plan_counts(city, groups, rows=20_000, methods=[PrivateCounts(1.0)]).round(1)

# %% [markdown]
# Each line is a level. `cell size` is the mean number of people in one of its cells. The last two
# columns are each an {term}`RMSE`: of one published cell, and of an area's total over its 20 cells.
# The whole territory has no noise of its own. It has only five towns, so they get its share of the
# budget, and it is their sum. That is why the towns have half the noise of the blocks. A block's
# cells have less error than noise, as we found by hand. Its total has a larger error than a cell,
# since it adds up 20 errors.
#
# We now test these forecasts on two prefectures of Japan's census, by sex and age. The plan gets
# the list of areas, and the population, rounded in the same way. The folded cell makes each release
# several times. As before, the table gives the forecast divided by the actual figure.


# %% tags=["hide-input"]
def counted(source, method, seeds):
    table = source.load().by("sex", "age")
    rough = int(float(f"{table.counts.sum():.1g}"))
    plan = plan_counts(table.hierarchy, table.categories, rows=rough, methods=[method])
    releases, found = [method.release(table, seed=seed) for seed in range(seeds)], []
    for depth, truth in enumerate(table.by_level):
        errors = np.array([each.by_level[depth] - truth for each in releases], float)
        own = [each.measurements.cells[depth] for each in releases]
        noise = np.concatenate([(x.values - truth)[np.isfinite(x.scales)] for x in own]) * 1.0
        parts = noise, errors, errors.sum(axis=2)
        found.append([np.sqrt((each**2).mean()) if each.size else np.nan for each in parts])
    plan[["actual noise", "actual cell error", "actual total error"]] = found
    return plan.reset_index()


runs = {}
for place, epsilon in product(places, count_epsilons):
    source = Japan.smallest(1) if place == "generated" else RealTable(place)
    given = {"source": source, "method": PrivateCounts(epsilon), "seeds": 5 * seeds}
    runs[place, epsilon] = page.stored(counted, **given).set_index("level")
runs = pd.concat(runs).drop("whole territory", level=2)  # one area gives too few errors to average
figures = ["noise", "cell error", "total error"]
count_ratios = pd.DataFrame({name: runs[name] / runs[f"actual {name}"] for name in figures})
page.quote(count_miss=f"{(count_ratios - 1).abs().max(axis=None):.0%}")
summary(count_ratios)

# %% [markdown]
# The medians are close to 1. The next figure shows every forecast of this page, for tables and for
# counts. Both axes are logarithmic. A point below the grey line is a forecast that was too hopeful.

# %% tags=["hide-input"]
_, (left, right) = plt.subplots(1, 2, figsize=(7.5, 3.6), sharex=True, sharey=True)
for name, marker in zip(list(lines)[:3], "os^", strict=True):
    left.loglog(actual[name], forecast[name], marker, ms=4, alpha=0.7, label=name)
for name, marker in zip(figures, "os^", strict=True):
    right.loglog(runs[f"actual {name}"], runs[name], marker, ms=4, alpha=0.7, label=name)
for ax, title in ((left, "Tables"), (right, "Counts by area")):
    ax.axline((1, 1), (10, 10), color="grey", lw=0.8, zorder=0)
    ax.set(title=title, xlabel="Actual, in rows")
    ax.legend()
left.set_ylabel("Forecast, in rows")
page.show("Each forecast against what the release gave. On the grey line they are equal.")

# %% [markdown]
# Below the top level, at every budget, the forecasts are within {glue:text}`count_miss` of the
# actual figure. Do not expect as much of any data: the rule for how cells vary describes census
# areas. If your areas differ more than those do, small cells will have larger errors than planned.
# The forecast of the noise needs no such assumption.
#
# ## What can go wrong
#
# A plan forecasts the *noise* in what is measured. Users of synthetic rows see something else: the
# difference between a table of synthetic rows and the same table of real rows. We measured its root
# mean square in each table of one or two categorical columns, and now divide it by the forecast
# noise. "Other pair" means two columns that no measured table holds together.

# %% tags=["hide-input"]
kinds = {"one column": "one-way noise", "measured pair": "cross noise", "other pair": "cross noise"}
excess = pd.DataFrame(
    {
        f"{label}{kind}": actual.get(f"{label}{kind}", np.nan) / forecast[line]
        for label in ("", "worst ")
        for kind, line in kinds.items()
    }
).groupby(level=2)
usual, worst = excess.median().iloc[:, :3], excess.max().iloc[:, 3:]
page.quote(worst_pair=f"{worst['worst other pair'].max():.0f}")
usual.join(worst).rename_axis("epsilon").round(1)

# %% [markdown]
# Each line is a budget. A 1 means that users see just the forecast noise, and a 3 means three times
# as much. The first three columns are medians, and the last three are the worst table of any
# release. At a small budget, noise is the main error, and the plan is a fair guide to a typical
# table. One column is even better than its histogram, since the cross-tables count it again.
#
# As the budget grows, the noise shrinks, and other errors remain: the rows that were set aside, the
# chance in drawing synthetic rows, and above all what the model gets wrong. The worst pair that was
# not measured has {glue:text}`worst_pair` times the forecast noise. That error depends on how the
# private columns are related, so no plan can know it. The [report](02_report.ipynb) measures it
# afterwards.
#
# ## Summary
#
# - The noise follows from the budget, the number of columns or areas, and a rough number of rows.
#   So you can compare budgets, schemas and other settings at no cost in privacy.
# - Take the number of rows from public knowledge. A choice that rests on the exact private count is
#   outside the guarantee.
# - A plan does not forecast the model's error. Name the tables that must be right with `--keep`.

# %% tags=["remove-input"]
page.expect(
    {
        "The threshold and the one-way noise are ours": alone["smallest category, not listed"]
        == threshold
        and np.isclose(listed["cell of a one-way table"], one_way),
        "the plan expects more than 25 tables": listed["cross-tables"] > 25
        and listed["cell of a cross-table"] > cross,
        "The medians are close to 1": (count_ratios.median() - 1).abs() < 0.1,
        "the forecast is usually somewhat too hopeful": ratios["cross noise"].median() < 1,
        "the plan is a fair guide to a typical table": usual["measured pair"].iloc[0] < 2,
        "One column is even better than its histogram": usual["one column"].iloc[0] < 1,
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: release-plan-1
# A table has 20,000 rows and 10 columns, and no schema. Write a search for the smallest
# $\varepsilon$ at which a category with 1% of the rows is published half of the time.
# ```
#
# ```{solution-start} release-plan-1
# :class: dropdown
# ```
#
# The threshold falls as the budget grows, so we can search by halving. One per cent of the rows
# is 200. If the threshold at the middle budget is above that, the answer lies in the upper half.

# %%
low, high = 0.1, 10.0
for _ in range(10):
    middle = (low * high) ** 0.5
    plan = plan_table(rows=20_000, columns=10, epsilons=[middle])[middle]
    low, high = (middle, high) if plan["smallest category, not listed"] > 200 else (low, middle)
print(f"epsilon {high:.1f}")

# %% [markdown]
# Each step halves the interval, on a logarithmic scale. If this budget is more than you can accept,
# do not raise it: list the categories in a schema, or release fewer columns.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: release-plan-2
# Which costs more: four times as many columns, or protecting a person with up to four rows? Predict
# the one-way noise from `noise_for`, and then check.
# ```
#
# ```{solution-start} release-plan-2
# :class: dropdown
# ```

# %%
for given in ({"columns": 12}, {"columns": 48}, {"columns": 12, "max_rows": 4}):
    plan = plan_table(rows=50_000, epsilons=[1], **given)[1]
    print(given, f"{plan['cell of a one-way table']:.0f} rows")

# %% [markdown]
# Four times as many columns leave each a quarter of the budget, which about doubles the noise. A
# person with four rows can move a count by four, which makes it about four times as large.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: release-plan-3
# Write your own planner for categories. Given the real size of a category, return the chance that a
# release with no schema publishes it. Use this page's arithmetic for any budget and any number of
# columns, with $\delta = 10^{-9}$ and a quarter of each column's budget. Add one thing: a share
# `control` of the rows is set aside, so the release sees only the rest of the category. Treat the
# noise as an ordinary Gaussian. Hint: `norm.cdf(x)` is the chance that a standard normal draw is
# below `x`.
# ```


# %% tags=["stub"]
def chance_published(size, epsilon, columns, control=0.1):
    """The chance that a category which `size` people hold reaches the threshold."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_chance_published(answer):
    found = answer(272, 1.0, 12, 0.0)
    assert abs(found - 0.5) < 0.02, (
        f"The page's threshold is 272, so a category of 272 has the chance 0.5, not {found:.2f}. "
        "Did you divide delta as the page does?"
    )
    assert abs(answer(313, 1.0, 12, 0.0) - 0.84) < 0.02, (
        "One sigma above the threshold, the chance must be about 0.84."
    )
    assert abs(answer(544, 1.0, 12, 0.5) - 0.5) < 0.02, (
        "With half of the rows set aside, a category must be twice as large for the same chance."
    )
    assert abs(answer(99, 2.0, 6, 0.0) - 0.5) < 0.04, (
        "The clinic, with 6 columns and epsilon 2, had a threshold of 99. Use both arguments."
    )
    assert abs(answer(626, 1.0, 12, 0.5) - 0.84) < 0.02, (
        "Half of 626 is one sigma above the threshold. Setting rows aside does not change sigma."
    )


page.check(check_chance_published, chance_published)

# %% [markdown]
# ```{solution-start} release-plan-3
# :class: dropdown
# ```
#
# The category is published if its noise is at least the threshold minus the rows that the release
# sees. We ignore the small chance variation in how many of its rows are set aside.


# %%
def chance_published(size, epsilon, columns, control=0.1):
    rho = rho_of_epsilon(epsilon, 1e-9 / 2)
    sigma = noise_for(rho / columns / 4)
    deviations = norm.isf(1e-9 / 2 / (2 * columns))
    needed = np.ceil(deviations * sigma + 2)
    seen = size * (1 - control)
    return norm.cdf((seen - needed) / sigma)


page.check(check_chance_published, chance_published)
for size in (200, 300, 400):
    print(f"a category of {size}: published with chance {chance_published(size, 1.0, 12):.0%}")

# %% [markdown]
# The chance rises from almost never to almost always while the size only doubles. A common mistake
# is to forget the rows that are set aside, which makes the plan too hopeful.


# %%
def with_every_row(size, epsilon, columns, control=0.1):
    return chance_published(size, epsilon, columns, control=0)


page.check(check_chance_published, with_every_row)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
