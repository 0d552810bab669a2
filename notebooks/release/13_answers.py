# %% [markdown]
# # Build it: sums, means and medians by group
#
# A ministry wants two numbers for each area: the mean income, and the median. We could release
# synthetic rows, and let the ministry compute them. But a synthesizer spreads its budget over every
# question that anyone might ask. How much better can we do if we spend it all on these two?
#
# The Foundations gave us [one private mean](../foundations/02_sensitivity.ipynb) and
# [one private median](../foundations/03_exponential.ipynb). There, somebody told us a good bound,
# and nobody asked for an interval. Here we have many groups, no good bound, and a reader who wants
# [intervals that cover](12_intervals.ipynb).
#
# ```{admonition} You will learn
# :class: tip
# - to choose the bound of a sum, and the list of groups, without looking at the rows
# - to get a count, a sum and a mean from one noisy table
# - to give a mean and a median an interval, for a sample or for a whole register
# - to ask the same of `privtab query`, and of OpenDP
# ```

# %% tags=["parameters"]
epsilon = 1.0  # the whole budget, for the made-up country | 0.1..20
people = 30000  # people in its table | 10000..300000
runs = 300  # fresh tables for each method that we build by hand | 20..5000 | quick: 50
source = "NIST"  # the real survey, or a small stand-in | NIST, generated | quick: "generated"
survey_epsilon = 1.0  # the whole budget, for the survey | 0.25..20
seeds = 10  # runs of each library | 1..100 | quick: 1

# %%
from base64 import b64encode
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np
import opendp.prelude as dp
import pandas as pd
import polars as pl
from IPython.display import HTML

from privtab.compendium import COLOURS, Page
from privtab.data import Categories, Quantity, load_nist, nist_schema
from privtab.privacy import rho_of_epsilon
from privtab.steward import estimate, plan_query, query, release

survey_name = "NIST's national excerpt of 2019" if source == "NIST" else "a generated survey"
page = Page("release/13_answers", globals(), data=f"a made-up country, and {survey_name}")
rng = np.random.default_rng(0)

# %% [markdown]
# ## The harm
#
# We begin with a real survey, [NIST's excerpt](06_nist.ipynb) of about 27,000 Americans in 20 areas.
# We release ten of its columns with the default synthesizer, at $\varepsilon$ =
# {glue:text}`survey_epsilon`. The schema lists the areas, and says that an income lies between
# −10,000 and 1,500,000 dollars. Then we compute the ministry's figures from the synthetic rows.


# %% tags=["hide-input"]
def survey_of(source):
    """The table, and its public schema."""
    if source == "NIST":
        names = "PUMA AGEP SEX MSP RAC1P HOUSING_TYPE OWN_RENT EDU DEYE".split()
        table = load_nist(2019)
        schema = {name: nist_schema().columns[name].domain for name in names}
        schema["area"] = schema.pop("PUMA")
        incomes = pd.to_numeric(table["PINCP"], errors="coerce")  # a child has none
        table = table[names].rename(columns={"PUMA": "area"}).assign(income=incomes)
    else:
        rng = np.random.default_rng(0)
        area = rng.integers(8, size=8000)
        incomes = rng.lognormal(10 + area / 10, 0.9).clip(max=1e6).round()
        table = pd.DataFrame({"area": np.array(list("ABCDEFGH"))[area], "income": incomes})
        schema = {"area": Categories(tuple("ABCDEFGH"))}
    return table, schema | {"income": Quantity(-10_000, 1_500_000, missing=True)}


def by_area(table):
    return table.groupby("area", observed=True)["income"].agg(["mean", "median"])


def beside_the_truth(found, table):
    """`found` has a row for each area, and the columns "mean" and "median"."""
    both = {"found": found.stack(), "truth": by_area(table).stack()}
    return pd.DataFrame(both).rename_axis(["area", "statistic"]).reset_index()


def survey_by_rows(source, epsilon, seed):
    table, schema = survey_of(source)
    made = release(table, epsilon=epsilon, one_row_each=True, schema=schema, control=0, seed=seed)
    return beside_the_truth(by_area(made.synthetic), table)


def on_the_survey(step, count=seeds):
    where = {"source": source, "epsilon": survey_epsilon}
    found = pd.concat(page.stored(step, **where, seed=s).assign(seed=s) for s in range(count))
    return found.assign(error=(found["found"] / found["truth"] - 1).abs())


def draw_against_truth(found, colour, label):
    _, axes = plt.subplots(1, 2, figsize=(7.5, 3.6))
    for ax, (statistic, own) in zip(axes, found.groupby("statistic"), strict=True):
        ax.axline((own["truth"].min() / 1000,) * 2, slope=1, color="black", lw=1)
        ax.plot(own["truth"] / 1000, own["found"] / 1000, "o", color=colour, alpha=0.5)
        ax.set(title=f"{statistic.capitalize()} income", xlabel="Real (thousand dollars)")
    axes[0].set_ylabel(f"{label} (thousand dollars)")


by_rows = on_the_survey(survey_by_rows, min(seeds, 5))
draw_against_truth(by_rows, COLOURS["LogLinear"], "Synthetic")
of_rows = by_rows.groupby("statistic")["error"].mean()
page.quote(survey_epsilon=f"{survey_epsilon:g}", epsilon=f"{epsilon:g}", people=people, runs=runs)
page.quote(rows_mean=f"{of_rows['mean']:.0%}", rows_median=f"{of_rows['median']:.0%}")
page.show("Each dot is one area in one release. A right answer lies on the line.")

# %% [markdown]
# On average, an area's mean is wrong by {glue:text}`rows_mean`, and its median by
# {glue:text}`rows_median`. The errors have a pattern. In the poorer areas the means are too high,
# and in the richest the medians are too low. The model knows income only in {term}`bands <band>`, and
# where it is unsure, it makes an area like the others. A ministry that shares out money by these figures would see a more equal country than the real one.
#
# ## A country to practise on
#
# To test intervals we need to know the population, so we invent one. It has 4 regions of 5 areas
# each. The areas differ in size and in wealth, and in each of them a few people earn many times the
# median. `residents` draws a fresh table of {glue:text}`people` people.

# %%
areas = np.array([f"{region}{k}" for region in "ABCD" for k in range(1, 6)])
weights = rng.permutation(np.geomspace(100, 1000, len(areas)).round())
true_medians = rng.permutation(np.geomspace(18_000, 60_000, len(areas)).round(-2))
true_means = true_medians * np.exp(0.9**2 / 2)  # the mean of a log-normal distribution
LIMIT = 10_000_000  # all that is public: no income is above this, or below 0


def residents(rng):
    """Each person's area, as a place in `areas`, and income."""
    area = rng.choice(len(areas), people, p=weights / weights.sum())
    return area, (true_medians[area] * rng.lognormal(0, 0.9, people)).clip(max=LIMIT).round()


area, income = residents(rng)
country = pd.DataFrame({"area": areas[area], "income": income})
country["region"] = country["area"].str[0]
country.groupby("area")["income"].agg(["size", "median", "mean", "max"]).astype(int).head(5)

# %% [markdown]
# These are the five areas of one region. We shall ask four things of this table, and fix the price
# of each beforehand.

# %%
for_groups, for_bound, for_mean, for_median = epsilon * np.array([0.1, 0.1, 0.5, 0.3])

# %% [markdown]
# The areas need not divide a price among them. Each person lives in one of them, so by
# {term}`parallel composition` every area may use the whole of `for_mean`. Twenty means cost as much
# as one.
#
# ## Which noise?
#
# The default synthesizer uses Gaussian noise, because it takes dozens of measurements.
# [The rule for tables of counts](04_counts_or_rows.ipynb) holds here too: with $k$ measurements,
# Laplace noise grows like $k$, and Gaussian noise like $\sqrt{k}$. But Gaussian noise starts higher.
# Here are the standard deviations for one count.

# %%
k, rho = np.arange(1, 201), rho_of_epsilon(epsilon, 1e-9)
noises = pd.DataFrame({"Laplace": np.sqrt(2) * k / epsilon, "Gaussian": np.sqrt(k / (2 * rho))}, k)
page.quote(crossing=int((noises["Laplace"] > noises["Gaussian"]).idxmax()))
noises.loc[[1, 4, 16, 64]].T.rename_axis(columns="measurements").map("{:.1f}".format)

# %% [markdown]
# Gaussian noise wins only from {glue:text}`crossing` measurements on. For our four, Laplace noise is
# half as large. To halve the noise in any other way, we would need twice the budget.
#
# ## Buying the groups
#
# If the list of areas is public, we use it, and pay nothing. If it is not, the list itself can give
# somebody away: a line for "the lighthouse" says that its keeper is in the table. The cure is the
# {term}`threshold` of [Part II](../diffusion/17_build_domain.ipynb), now with Laplace noise. A count
# of 1 with noise of scale $b$ reaches $\tau$ with the chance $\frac12 e^{-(\tau - 1)/b}$. We set
# that equal to $\delta$, which gives
#
# $$
# \tau = 1 + b \ln \frac{1}{2\delta}.
# $$

# %%
sizes = pd.concat([country["area"].value_counts(), pd.Series({"island": 40, "lighthouse": 1})])
threshold = 1 + np.log(1 / (2 * 1e-9)) / for_groups
listed = sizes + rng.laplace(0, 1 / for_groups, len(sizes)) >= threshold
print(f"threshold: {threshold:.0f} people; left out:", ", ".join(sizes.index[~listed]))

# %% [markdown]
# We added two small places for this test, and both are left out. The keeper is safe, but the island
# has lost its line too. So give a public list whenever one exists.
#
# ## Buying the bound
#
# A sum needs its values {term}`clamped <clamping>` to a bound $C$, which is also called the
# *clipping point*. Its noise then has the scale $C / \varepsilon$. The public limit of ten million is
# a safe bound, but a useless one. With $\varepsilon = 0.5$ and 1,000 people, it adds noise of
# 20,000 to a mean of about 50,000.
#
# Where is the best bound? Raise $C$ by one dollar. Each person above $C$ now counts one dollar more,
# so the {term}`bias` of the sum falls by the number of those people. The noise rises by
# $1 / \varepsilon$. The step is worth taking as long as the first is larger:
#
# ```{admonition} The rule for a bound
# A good bound leaves about $1 / \varepsilon$ people above it, in each group.
# ```
#
# It is a number of people, and not a percentage. With $\varepsilon = 0.5$ and 20 areas it is 40
# people, whether the table has ten thousand rows or ten million. The habit of cutting off the top 1%
# would cut far too much from a large table.
#
# We must find that point without reading the rows. So we buy one {term}`histogram`, whose bins double
# in width, and take the top of the highest bin that holds more than so many people.

# %%
edges = np.append(0, 1000 * 2 ** np.arange(15))


def buy_bound(income, groups, for_bound, for_mean, rng):
    counts = np.histogram(income, edges)[0] + rng.laplace(0, 1 / for_bound, len(edges) - 1)
    return edges[1:][counts > groups / for_mean].max(initial=edges[1])


bound = buy_bound(income, len(areas), for_bound, for_mean, rng)
print(f"bound: {bound:,}; people above it: {(income > bound).sum()}")

# %% tags=["hide-input"]
size, exact = np.bincount(area), np.bincount(area, income)


def errors_at(bound):
    bias = 1 - np.bincount(area, income.clip(max=bound)) / exact
    scale = bound / for_mean / exact
    return bias.mean(), scale.mean(), np.mean(bias + scale * np.exp(-bias / scale))


tried = np.geomspace(50_000, LIMIT, 60)
curves = pd.DataFrame(map(errors_at, tried), tried, ["bias", "noise", "both"]) * 100
plt.semilogx(curves["both"], color="#cccccc", lw=6, label="both together")
plt.semilogx(curves["bias"], label="bias from clamping")
plt.semilogx(curves["noise"], "--", label="noise")
plt.axvline(bound, color="black", lw=1, label="the bound that we bought")
plt.xticks([1e5, 1e6, 1e7], ["100,000", "1,000,000", "10,000,000"])
plt.gca().set(xlabel="Bound C", ylabel="Mean error of an area's sum (%)")
plt.legend(loc="upper center", bbox_to_anchor=(0.66, 1))
at_bought, at_limit, at_best = errors_at(bound)[2], errors_at(LIMIT)[2], curves["both"].min() / 100
page.quote(at_bought=f"{at_bought:.1%}", at_limit=f"{at_limit:.0%}", at_best=f"{at_best:.1%}")
page.show("The error of a sum at each bound. A real curator could not draw this curve.")

# %% [markdown]
# Our bound gives an error of {glue:text}`at_bought`. The best one, which needs a look at the private
# rows, gives {glue:text}`at_best`, and the public limit gives {glue:text}`at_limit`. The valley is
# wide, so a rough answer is enough, and a tenth of the budget was well spent.
#
# ## One table for the count and the sum
#
# A mean needs a sum and a count. In the Foundations each got half of the budget. That is wasteful,
# since a person with a small income hardly uses the sum's half.
#
# Here is a better way. Mark a few values on the line from 0 to $C$, and call them
# {term}`knots <knot>`. Divide each person between the two knots around their income, so that the
# nearer knot gets the larger part. With knots at 32,000 and 64,000, an income of 40,000 puts 3/4 of
# a person on the first, and 1/4 on the second. Nothing is lost, because
#
# $$
# \tfrac34 \times 32{,}000 + \tfrac14 \times 64{,}000 = 40{,}000 .
# $$
#
# So if $y_j$ is the weight on the knot $v_j$, then $\sum_j y_j$ is the exact count, and
# $\sum_j y_j v_j$ is the exact clamped sum. This is what [bands](12_intervals.ipynb) could not give.
# And each person still has a weight of 1 in all, so the whole table has {term}`sensitivity` 1, like
# a histogram.


# %%
def on_knots(area, income, knots):
    """A row for each area, and a column for each knot."""
    place = np.interp(income, knots, np.arange(len(knots)))  # 40,000 is at 1.25
    parts = (1 - np.abs(place[:, None] - np.arange(len(knots)))).clip(0)
    return np.column_stack([np.bincount(area, part, len(areas)) for part in parts.T])


def knots_for(bound):
    return bound * np.array([0, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1])


knots = knots_for(bound)
table = on_knots(area, income, knots)
clamped = np.bincount(area, income.clip(max=bound))
print(
    "exact counts and sums:", np.allclose(table.sum(1), size), np.allclose(table @ knots, clamped)
)
pd.DataFrame(table, areas, [f"{each:,.0f}" for each in knots]).head(3).map("{:.1f}".format)

# %% [markdown]
# Now one draw of noise, at the whole price, serves both parts of the mean. We compare it with the
# two halves.

# %%
noisy = table + rng.laplace(0, 1 / for_mean, (runs, *table.shape))
sums = clamped + rng.laplace(0, 2 * bound / for_mean, (runs, len(areas)))
counts = size + rng.laplace(0, 2 / for_mean, (runs, len(areas)))
means = {"two halves": sums / counts, "knots": noisy @ knots / noisy.sum(axis=-1)}
from_noise = {name: np.abs(each * size / clamped - 1).mean() for name, each in means.items()}
pd.Series(from_noise).map("{:.1%}".format).to_frame("mean error from noise")

# %% [markdown]
# The knots remove about half of the noise, at no cost. Two knots, at 0 and $C$, would remove a
# little more. We keep the others because they show how widely the incomes vary, and an interval needs
# to know that. They double in distance so that only a few are large, since a knot's noise is
# multiplied by its value.
#
# ## An interval for the mean
#
# The mean $m$ is a weighted mean of the knots, so [the last page's](12_intervals.ipynb) formula
# applies. Laplace noise of scale $b$ has the variance $2b^2$, and so
#
# $$
# \text{variance of } m = \frac{1}{n^2} \sum_j (y_j + 2b^2) \, (v_j - m)^2 .
# $$
#
# Three details are new.
#
# - **The tails.** Laplace noise is more often far from zero than normal noise is. To hold 95% of it
#   we need 2.12 standard deviations, and not 1.96. We use the larger number for the whole error.
# - **A register.** The term $y_j$ is the chance of sampling. If the table is a {term}`register`,
#   which lists everybody, then its own mean is the truth, and that term goes.
# - **Clamping.** It made the mean too low, and the table cannot say by how much. We need an
#   assumption, and must state it. Raising the bound from $C/2$ to $C$ added something to the sum. We
#   assume that all the income above $C$ would add no more than that again. So for the upper end, we
#   move the last knot from $C$ to $1.5\,C$.


# %%
def mean_interval(noisy, knots, scale, register=False, beyond=1.5):
    ends, n = [], noisy.sum(axis=-1).clip(1)
    for side, values in {-1: knots, 1: np.append(knots[:-1], beyond * knots[-1])}.items():
        mean = noisy @ values / n
        variances = 2 * scale**2 + (0 if register else noisy.clip(0))
        error = np.sqrt((variances * (values - mean[..., None]) ** 2).sum(axis=-1)) / n
        ends.append(mean + side * 2.12 * error)
    return ends


# %% [markdown]
# We test it on {glue:text}`runs` fresh tables, each with its own bound and its own noise. A sample's
# interval must cover the population's mean, and a register's must cover the table's own. Neither of
# these is clamped.

# %% tags=["hide-input"]
cases = {
    "sample": {},
    "sample, clamping ignored": {"beyond": 1},
    "register": {"register": True},
    "register, clamping ignored": {"register": True, "beyond": 1},
}
tested = {name: [] for name in cases}
for _ in range(runs):
    place, earned = residents(rng)
    own_knots = knots_for(buy_bound(earned, len(areas), for_bound, for_mean, rng))
    own = on_knots(place, earned, own_knots) + rng.laplace(0, 1 / for_mean, table.shape)
    for name, case in cases.items():
        truth = (
            np.bincount(place, earned) / np.bincount(place) if "register" in case else true_means
        )
        low, high = mean_interval(own, own_knots, 1 / for_mean, **case)
        tested[name].append([(low <= truth) & (truth <= high), (high - low) / truth])


def judged(tested):
    found = {}
    for name, own in tested.items():
        covers, widths = np.array(own).transpose(1, 0, 2)
        found[name] = covers.mean(), covers.mean(axis=0).min(), np.median(widths)
    return pd.DataFrame(found, ["coverage", "in the worst area", "width over the value"]).T


of_means = judged(tested)
of_means.map("{:.0%}".format)

# %% [markdown]
# With the allowance for clamping, the intervals cover, even in the worst area. (Chance alone puts the
# worst of 20 a point or two below the others.) Without the allowance, the mean
# coverage may still look fine, but the register's interval fails in the worst area. The danger is
# greatest in a rich and large area, where the bias is largest and the noise is least. So never judge intervals by their
# mean coverage alone.
#
# ## A median, and its interval
#
# A median needs no bound. We choose it with the {term}`exponential mechanism`, as
# [before](../foundations/03_exponential.ipynb): a candidate is good if the number of people below it,
# less the number above it, is near 0. But the winner comes with no measure of its error.
#
# So we hold two lotteries, which aim a little below the median and a little above it. How far? Each
# sampled person is below the population's median or above it, like a coin. So for $n$ people,
# "below less above" has the variance $n$ there. A lottery with the budget $\varepsilon_0$ misses its
# aim too, by about as much as Laplace noise of scale $2 / \varepsilon_0$. We aim at
#
# $$
# \text{below} - \text{above} = \pm\, 2.12 \sqrt{n + 2 \, (2 / \varepsilon_0)^2} .
# $$
#
# With 1,000 people and $\varepsilon_0 = 0.15$ this is ±78, so we aim at the 461st and the 539th
# person. We take $n$ from the knots, which are already paid for. The two winners are the ends of the
# interval, and their middle is our estimate.

# %%
candidates = np.geomspace(100, LIMIT, 4000)


def median_interval(income, n, epsilon, rng):
    ordered = np.sort(income)
    below = np.searchsorted(ordered, candidates)
    above = len(ordered) - np.searchsorted(ordered, candidates, side="right")
    each, ends = epsilon / 2, []
    reach = 2.12 * np.sqrt(max(n, 0) + 2 * (2 / each) ** 2)
    for aim in (-reach, reach):
        scores = -np.abs(below - above - aim)
        ends.append(candidates[np.argmax(each * scores / 2 + rng.gumbel(size=len(scores)))])
    return sorted(ends)


low, high = median_interval(income[area == 0], noisy[0, 0].sum(), for_median, rng)
print(
    f"area {areas[0]}: {low:,.0f} to {high:,.0f}; the population's median is {true_medians[0]:,.0f}"
)

# %% tags=["hide-input"]
tested = {"median of a sample": []}
for _ in range(runs):
    place, earned = residents(rng)
    n = np.bincount(place) + rng.laplace(0, 1 / for_mean, table.shape).sum(axis=1)
    ends = [median_interval(earned[place == a], n[a], for_median, rng) for a in range(len(areas))]
    low, high = np.transpose(ends)
    covers = (low <= true_medians) & (true_medians <= high)
    tested["median of a sample"].append([covers, (high - low) / true_medians])
of_medians = judged(tested)
of_medians.map("{:.0%}".format)

# %% [markdown]
# These intervals cover too. They are narrower than the means', with less budget and no assumption
# about the rich. If users can accept a median, it is the better figure to publish for a skewed
# amount. Any other {term}`quantile` works in the same way, with another aim.
#
# ## Sums that add up
#
# The ministry also wants the total income of the country. If we add up the 20 noisy areas, we add up
# their noise. If we measure the total separately, it needs a share of the budget, and it contradicts
# the areas.
#
# Part III met this problem for counts, and [its cure](../census/14_build_estimator.ipynb) works for
# amounts. Measure both levels, and compare the total with the sum of the areas. All 21 measurements
# are equally noisy, so each should move equally far. If the total is 42 too high, each area rises
# by 2, and the total falls by 2.

# %%
scale = bound / for_mean
alone = rng.laplace(0, scale, (10 * runs, len(areas)))  # we follow only the errors
parts, total = rng.laplace(0, 2 * scale, alone.shape), rng.laplace(0, 2 * scale, len(alone))
step = (total - parts.sum(axis=1)) / (len(areas) + 1)
designs = {
    "areas only, added up": (alone, alone.sum(axis=1)),
    "both levels, left apart": (parts, total),
    "both levels, made to agree": (parts + step[:, None], total - step),
}
levels = pd.DataFrame(
    [(a.std() / scale, t.std() / scale, np.allclose(a.sum(1), t)) for a, t in designs.values()],
    list(designs),
    ["noise of an area", "noise of the total", "adds up"],
)
levels.round(1).astype(str)

# %% [markdown]
# The noise is a standard deviation, in units of $C / \varepsilon$. Making the levels agree costs
# nothing, and makes both a little better. The real choice is whether to measure the total at all.
# That halves its noise here, and doubles the noise of every area. It pays when a parent has very
# many children, as in a census. Medians do not add up, so each level must have its own.
#
# ## The same with the library
#
# `query` takes all these steps, with [noise in whole numbers](05_measure_then_model.ipynb) that no rounding
# can betray. We tell it the public limit, and nothing about the areas. On the command
# line, that is
#
# ```bash
# privtab query country.csv --epsilon 1 --schema limit.yml \
#     --by area --mean income --median income -o out/
# ```

# %%
scratch = TemporaryDirectory()
folder = Path(scratch.name, "out")
told = {"epsilon": epsilon, "one_row_each": True, "schema": {"income": Quantity(0, LIMIT)}}
ministry = {"by": "area", "mean": "income", "median": "income"}
answers = query(country, **ministry, **told, output=folder, seed=0)
shown = ["estimate", "low", "high"]
answers.set_index(["area", "statistic"]).sort_index()[shown].head(4).map("{:,.0f}".format)

# %% [markdown]
# Each line has an estimate and its interval, rounded to the digits that mean something. The folder
# `public/` holds the same lines as a CSV file and a workbook, and this chart.

# %% tags=["hide-input"]
chart = b64encode((folder / "public" / "answers.svg").read_bytes()).decode()
words = "The mean and the median income of each area, with their intervals."
HTML(f'<img alt="{words}" src="data:image/svg+xml;base64,{chart}">')

# %% [markdown]
# A wide interval belongs to a small area. The means' intervals reach further up than
# down, for the same reason as ours. We compare the two methods on fresh tables.


# %% tags=["hide-input"]
def country_by_query(tables):
    rng, found = np.random.default_rng(1), []
    for seed in range(tables):
        area, income = residents(rng)
        table = pd.DataFrame({"area": areas[area], "income": income})
        found.append(query(table, **ministry, **told, seed=seed))
    return pd.concat(found, ignore_index=True)[["area", "statistic", "low", "high"]]


theirs = page.stored(country_by_query, tables=runs // 6)
theirs = theirs[theirs["area"].isin(areas)]
at = np.searchsorted(areas, theirs["area"])
truth = np.where(theirs["statistic"] == "mean", true_means[at], true_medians[at])
theirs = theirs.assign(
    covers=(theirs["low"] <= truth) & (truth <= theirs["high"]),
    width=(theirs["high"] - theirs["low"]) / truth,
)
theirs = theirs.groupby("statistic").agg({"covers": "mean", "width": "median"})
side_by_side = pd.DataFrame(
    {
        ("mean", "by hand"): of_means.iloc[0, [0, 2]].to_numpy(),
        ("mean", "query"): theirs.loc["mean"].to_numpy(),
        ("median", "by hand"): of_medians.iloc[0, [0, 2]].to_numpy(),
        ("median", "query"): theirs.loc["median"].to_numpy(),
    },
    ["coverage", "width over the value"],
).T
side_by_side.map("{:.0%}".format)

# %% [markdown]
# Both cover, and ours are narrower. We had an advantage, because we knew our country when we designed
# the method. The library allows for a much longer tail than our $1.5\,C$, and its note says how long.
# Our aim for the median assumes that incomes are spread smoothly. Real incomes heap up at
# round numbers and avoid others, and there a lottery can miss by more. So the library holds one lottery
# for the estimate, and takes the interval from a noisy table, which is valid for any shape.
#
# The noisy tables are published too. So anyone can ask `estimate` for other figures that they determine,
# at no cost.

# %%
further = estimate(folder, count=True, mean="income", quantile={"income": [0.9]})
further.set_index("statistic")[shown].map("{:,.0f}".format)

# %% [markdown]
# These are for the whole country, and nobody asked for them. If we know beforehand that the larger
# areas matter, we name them as `levels`. Each level is then measured, and the sums are made to agree.

# %%
totals = query(country, levels=["region", "area"], sum="income", **told, seed=0)
region_a = totals.query("region == 'A'").set_index("area").rename({"": "region A"})
(region_a[shown] / 1e6).map("{:.2f}".format).rename_axis("millions")

# %% [markdown]
# The five areas add up to their region. That was a second query, and in real life it would spend a second
# budget.
#
# Finally, which budget does the ministry need? [As for rows](10_plan.ipynb), we must not find out by
# trying. `plan_query`, or `privtab plan`, runs the query on made-up rows. We must guess their number, and
# how widely the incomes vary. Suppose that last year's standard deviation was 60,000.

# %%
guess = {"income": Quantity(0, LIMIT), "area": Categories(tuple(areas.tolist()))}
spread = {"income": 60_000}
plan = plan_query(rows=people, epsilons=[0.3, 1, 3], schema=guess, spread=spread, **ministry)
plan = plan.head(2).droplevel("part")  # its last line repeats the spread
plan.round(-2).map("±{:,.0f}".format).rename(columns="ε = {:g}".format)

# %% [markdown]
# These are half the widths of the intervals, for an area of the average size. A larger budget helps less
# and less, because it cannot remove the error of sampling.
#
# ## What can go wrong
#
# **A tail that is heavier than we assumed.** Move one person with the largest allowed income into the
# smallest area, and compute the register's interval again.

# %%
small = size.argmin()
place, earned = np.append(area, small), np.append(income, LIMIT)
noisy = on_knots(place, earned, knots) + rng.laplace(0, 1 / for_mean, (runs, *table.shape))
low, high = (end[:, small] for end in mean_interval(noisy, knots, 1 / for_mean, register=True))
with_her = earned[place == small].mean()
she_is_covered = np.mean((low <= with_her) & (with_her <= high))
print(f"the mean rises from {exact[small] / size[small]:,.0f} to {with_her:,.0f}")
print(f"coverage of the new mean: {she_is_covered:.0%}")

# %% [markdown]
# The interval misses. No private method can give a narrow one that does not, because an interval that
# noticed her would reveal her. For amounts with a few giants, such as the sales of firms, publish
# quantiles, or say plainly that the mean is of clamped values.
#
# **Too many groups.** The noise of a sum is the same in every group. Cut each area into ten age groups,
# and each mean has ten times the noise.
#
# **Asking again.** A second `query` spends a second budget, even for the same question. Ask everything
# at once, so that questions can share their measurements, and use `estimate` afterwards.
#
# ## The same query in OpenDP
#
# {term}`OpenDP` is an open-source library for differential privacy. There, you write a query for the
# table library Polars, and OpenDP works out its sensitivity and its noise. We return to the real survey,
# and ask for the ministry's figures.
#
# A `Context` holds the rows, the unit of privacy and the budget. You must supply three things that we
# bought or built: the list of areas, the bound of the mean, and the candidates for the median.

# %%
dp.enable_features("contrib")  # the parts whose proofs are still under review


def in_opendp(table, areas, bound, epsilon):
    context = dp.Context.compositor(
        data=pl.from_pandas(table[["area", "income"]].dropna().astype({"income": int})).lazy(),
        privacy_unit=dp.unit_of(contributions=1),
        privacy_loss=dp.loss_of(epsilon=float(epsilon)),
        split_evenly_over=1,
        margins=[dp.polars.Margin(max_length=1_000_000)],  # so that no sum can overflow
    )
    mean = pl.col("income").dp.mean(bounds=(-10_000, int(bound)))
    median = pl.col("income").dp.median(candidates=list(range(0, 200_001, 250)))
    asked = context.query().group_by("area").agg(mean.alias("mean"), median.alias("median"))
    found = asked.with_keys(pl.LazyFrame({"area": list(areas)})).release().collect()
    return found.to_pandas().set_index("area")


# %% [markdown]
# We run it in two ways: with the public limit as its bound, and with a bound from our `buy_bound`, for
# which it gives up a tenth of its budget. Every method has the same rows, schema and $\varepsilon$.
# OpenDP takes no seed, so its noise is new whenever this step is computed again.


# %% tags=["hide-input"]
def survey_by_opendp(source, epsilon, seed):
    table, schema = survey_of(source)
    listed, rng = schema["area"].values, np.random.default_rng(seed)
    # OpenDP gives a quarter of its budget to the sum.
    bought = buy_bound(table["income"].dropna(), len(listed), epsilon / 10, 0.9 * epsilon / 4, rng)
    ways = {
        "OpenDP, public limit": in_opendp(table, listed, schema["income"].high, epsilon),
        "OpenDP, bought bound": in_opendp(table, listed, bought, 0.9 * epsilon),
    }
    return pd.concat(
        [beside_the_truth(x, table).assign(method=name) for name, x in ways.items()],
        ignore_index=True,
    )


def survey_by_query(source, epsilon, seed):
    table, schema = survey_of(source)
    found = query(
        table,
        **ministry,
        epsilon=epsilon,
        one_row_each=True,
        schema=schema,
        register=True,
        seed=seed,
    )
    both = beside_the_truth(
        found.pivot(index="area", columns="statistic", values="estimate"), table
    )
    return both.merge(found[["area", "statistic", "low", "high"]]).assign(method="privtab query")


by_query = on_the_survey(survey_by_query)
everything = pd.concat(
    [by_rows.assign(method="synthetic rows"), on_the_survey(survey_by_opendp), by_query]
)
per_run = everything.groupby(["statistic", "method", "seed"], sort=False)["error"].agg(
    ["mean", "max"]
)
compared = (
    per_run.groupby(["statistic", "method"], sort=False)
    .agg(
        **{
            "mean error": ("mean", "mean"),
            "best run": ("mean", "min"),
            "worst run": ("mean", "max"),
            "worst area": ("max", "mean"),
        }
    )
    .loc[["mean", "median"]]
)
error = compared["mean error"]
by_query["covers"] = by_query["truth"].between(by_query["low"], by_query["high"])
page.quote(
    query_mean=f"{error['mean', 'privtab query']:.1%}",
    query_median=f"{error['median', 'privtab query']:.1%}",
    query_covers=f"{by_query['covers'].mean():.0%}",
    seeds=seeds,
)
compared.rename_axis([None, None]).map("{:.1%}".format)

# %% [markdown]
# The last column is the error of a run's worst area, as a mean over the runs.
#
# With the public limit, OpenDP's means are about as wrong as those of synthetic rows. That is no fault of
# its noise: it did as it was told. A bought bound removes a good part of the error, and
# `query` removes more: it has knots, and it lowers the bound again in each group, as in the last exercise.
# For the median, both libraries use the exponential mechanism, and both are far
# better than the rows.
#
# OpenDP can also tell you the size of the noise in each sum and count, through `summarize`. It leaves
# sampling, clamping and the interval of a ratio to you. The intervals of `query`, here for a register,
# held the table's own value {glue:text}`query_covers` of the time. What OpenDP offers in return is
# freedom: you can build queries that we did not foresee, and it still does the accounting.
#
# ## Summary
#
# - For a few known figures, direct answers are several times as accurate as synthetic rows.
# - Groups that do not overlap cost as much as one. With few measurements, use Laplace noise.
# - A good bound leaves about $1 / \varepsilon$ people above it in each group. Buy it with a histogram.
# - One table of knots gives a count, a sum, a mean and their intervals.
# - A mean's interval needs an assumption about the largest values. A median's does not.

# %% tags=["remove-input"]
drift = (
    (by_rows["found"] / by_rows["truth"]).groupby([by_rows["statistic"], by_rows["truth"]]).mean()
)
worst = of_means["in the worst area"]
page.expect(
    {
        "In the poorer areas the means are too high": drift["mean"].iloc[:10].mean() > 1.05,
        "in the richest the medians are too low": drift["median"].iloc[-5:].mean() < 0.95,
        "Laplace noise is half as large": 0.4 < noises["Laplace"][4] / noises["Gaussian"][4] < 0.6,
        "both are left out": set(sizes.index[~listed]) == {"island", "lighthouse"},
        "a rough answer is enough": at_bought < 1.5 * at_best,
        "The knots remove about half of the noise": 0.4
        < from_noise["knots"] / from_noise["two halves"]
        < 0.6,
        "the intervals cover, even in the worst area": worst[["sample", "register"]] > 0.92,
        "the register's interval fails in the worst area": worst.iloc[-1] < 0.92,
        "These intervals cover too": of_medians["in the worst area"] > 0.92,
        "They are narrower than the means'": of_medians.iloc[0, -1] < of_means.iloc[0, -1],
        "makes both a little better": levels.iloc[2, :2] < levels.iloc[1, :2],
        "The interval misses": she_is_covered < 0.5,
        "are about as wrong as those of synthetic rows": 0.7
        < error["mean", "OpenDP, public limit"] / error["mean", "synthetic rows"]
        < 1.4,
        "A bought bound removes a good part of the error": error["mean", "OpenDP, bought bound"]
        < 0.8 * error["mean", "OpenDP, public limit"],
        "Both cover": side_by_side["coverage"] > 0.93,
        "ours are narrower": side_by_side.iloc[::2, 1].to_numpy() < side_by_side.iloc[1::2, 1],
        "The five areas add up to their region": np.isclose(
            region_a["estimate"].sum(), 2 * region_a["estimate"]["region A"], rtol=1e-3
        ),
        "helps less and less": plan[0.3] - plan[1] > plan[1] - plan[3],
        "removes more": error["mean"].idxmin() == "privtab query",
        "both are far better than the rows": error["median"].iloc[1:] < error["median"].iloc[0] / 3,
        "direct answers are several times as accurate as synthetic rows": 2.5
        * error[:, "privtab query"]
        < error[:, "synthetic rows"],
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: release-answers-1
# A colleague clamps at the income that only the top 1% exceed. Suppose that she knows it for free. Find
# the error of the whole country's sum with her bound, and with the rule of this page. What happens to
# each if the country has a hundred times as many people?
# ```
#
# ```{solution-start} release-answers-1
# :class: dropdown
# ```
#
# There is one group now, so the rule leaves only $1 / \varepsilon$ people above the bound.

# %%
for name, cut in {
    "top 1%": np.quantile(income, 0.99),
    "the rule": np.sort(income)[-1 - round(1 / for_mean)],
}.items():
    bias, noise = 1 - income.clip(max=cut).sum() / income.sum(), cut / for_mean / income.sum()
    print(f"{name}: bound {cut:,.0f}, bias {bias:.2%}, noise {noise:.2%}")

# %% [markdown]
# Her error is nearly all bias. It stays the same in a larger country, since she always cuts the same
# share of the income. The rule's bound rises with the number of people, and both of its errors fall.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: release-answers-2
# We said that two knots have less noise. Compare the noise of a sum with knots at 0 and $C$ only, with
# our six knots, and with 17 knots that are evenly spaced. The last has the same fine step as ours near 0.
# ```
#
# ```{solution-start} release-answers-2
# :class: dropdown
# ```
#
# Each knot's noise is multiplied by its value, so the standard deviation of the sum is in proportion to
# $\sqrt{\sum_j v_j^2}$.

# %%
for name, own in {
    "two": np.array([0, 1]),
    "ours": knots_for(1),
    "even": np.linspace(0, 1, 17),
}.items():
    print(f"{name}: {np.sqrt(np.sum(own**2.0)):.2f}")

# %% [markdown]
# Our squares are $1 + \frac14 + \frac1{16} + \dots$, which stays below $4/3$ however many small knots we
# add. Evenly spaced knots have many large values, and more than twice the noise.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: release-answers-3
# A small area would prefer a lower bound than the others. With knots, an analyst can lower it
# *afterwards*, at no cost. From one area's noisy weights, return its sum clamped at `lower`, and the
# standard deviation of that sum's noise. `lower` is one of the knots, and each weight has Laplace noise of
# the given scale.
# ```


# %% tags=["stub"]
def clamped_later(weights, knots, lower, scale):
    """The pair (sum, standard deviation). `weights` and `knots` are arrays of one length."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_clamped_later(answer):
    values, own = np.array([0.0, 10, 20, 40]), np.array([5.0, 3, 2, 1])
    assert np.isclose(answer(own, values, 40, 1)[0], 110), (
        "At the last knot, the sum is that of the table."
    )
    total, deviation = answer(own, values, 20, 1)
    assert np.isclose(total, 90), (
        f"Clamped at 20, the sum is 90, not {total:g}. A person above the bound still counts as the bound."
    )
    assert np.isclose(deviation, 1800**0.5), (
        f"The noise has the standard deviation 42.4, not {deviation:.1f}. Laplace noise of scale 1 has the "
        "variance 2, and it is the variances that add up."
    )
    assert np.isclose(answer(own, values, 10, 3)[1], 5400**0.5), "The noise grows with its scale."


page.check(check_clamped_later, clamped_later)

# %% [markdown]
# ```{solution-start} release-answers-3
# :class: dropdown
# ```
#
# Give each knot above `lower` the value `lower`. Everybody who has weight there earns at least so much.


# %%
def clamped_later(weights, knots, lower, scale):
    values = np.minimum(knots, lower)
    return weights @ values, np.sqrt(2 * scale**2 * np.sum(values**2))


page.check(check_clamped_later, clamped_later)

# %% [markdown]
# A common mistake is to drop the higher knots. That does not clamp the rich: it removes them.


# %%
def without_the_rich(weights, knots, lower, scale):
    values = np.where(knots <= lower, knots, 0)
    return weights @ values, np.sqrt(2 * scale**2 * np.sum(values**2))


page.check(check_clamped_later, without_the_rich)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
