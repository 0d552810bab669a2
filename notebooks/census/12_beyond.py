# %% [markdown]
# # Beyond the paper: less error from the same budget
#
# The paper varies the noise and keeps everything else fixed.
# [The last page](14_build_estimator.ipynb) built an {term}`estimator` that makes better *use* of
# the noise, and tried it on a toy. How much error does it remove from whole prefectures, and who
# pays for that gain?
#
# The last page also left a problem: {term}`shrinkage` lost many residents of a care home. We first
# solve that. Then we measure the finished method, the library's `PrivateCounts`.
#
# *Takes up the further experiments that section 6 of
# [Ito, Terada, Kato and Matsui](../../book/references.md) calls for.*
#
# ```{admonition} You will learn
# :class: tip
# - how to keep an unusual place that no test can find, and what that costs
# - how much error the estimator removes, on generated and on real tables
# - which of its ideas matter
# - where it does worse than the paper's method, and the bias that comes with non-negative counts
# ```

# %% tags=["parameters"]
real = ["Ehime", "Osaka"]  # real tables, besides generated | Ehime, Osaka, none | quick: ["none"]
prefectures = 14  # prefectures generated, the least populous first | 2..47 | quick: 2
more_epsilons = [0.2, 0.5, 0.7, 5, 20]  # besides 0.1 and 1 | 0.05..100 | quick: [5]
seeds = 3  # noise draws; small tables get four times as many | 1..100 | quick: 1
knees = [0.5, 1.0, 2.0]  # candidates for the split | 0..100 | quick: [1.0]
totals = [0.1, 0.2]  # candidates for the split | 0..100 | quick: [0.1]

# %%
from dataclasses import replace
from itertools import combinations, product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab.census import (
    CountTable,
    Hierarchy,
    Japan,
    PaperTopDown,
    PrivateCounts,
    RealTable,
    Split,
    compare_methods,
    level_errors,
)
from privtab.compendium import COLOURS, Page

tables = ["generated", *(name for name in real if name != "none")]
page = Page("census/12_beyond", globals(), data=f"sex × age tables: {', '.join(tables)}")

# %% [markdown]
# ## Keeping an unusual place
#
# Suppose that 40 women over 85 live in a block where we expect 2. Their cell is measured 38 higher
# than expected. We call this difference the cell's *excess*. It has nothing to do with the excess
# of an attack in Part I. Shrinking takes most of an excess for noise, and usually it is right:
# among millions of cells, many get a large draw of noise.
#
# So we compare two explanations of an excess $r$: chance, or a real group of $g$ people. By chance,
# the noise must have been $r$. With the group, it must have been $r - g$. Under Laplace noise of
# scale $b$, these have probabilities in proportion to $e^{-|r|/b}$ and $e^{-|r - g|/b}$. We call
# the logarithm of their ratio the {term}`evidence` for the group:
#
# $$
# \text{evidence} = \frac{|r| - |r - g|}{b}.
# $$
#
# This is the same kind of number as the {term}`privacy loss`, which compares two tables that differ
# by one person. It is positive if the group explains the measurement better, and negative if chance
# does. Evidence of 3 means that the measurement is $e^3 \approx 20$ times as probable with the
# group. Cells have independent noise, so their probabilities multiply, and their evidence adds up.
#
# Let the noise have the scale 4. The next cell weighs two homes of 42 people, both measured with no
# error at all. One fills a single cell. The other has men and women of three ages, 7 in each cell.


# %%
def evidence(excess, people, scale):
    return (abs(excess) - abs(excess - people)) / scale


for spread in (1, 6):
    each = evidence(42 / spread, people=42 / spread, scale=4)
    print(f"home in {spread}: evidence {each:.2f} from each cell, {spread * each:.1f} in all")

# %% [markdown]
# The sums are equal, but we knew which cells to look at. The estimator does not. In a table of 36
# cells, there are 36 ways to choose one, and about two million ways to choose six. So it must
# average the ratio $e^\text{evidence}$ over all the choices. We call that average $L$:
#
# $$
# L = \text{mean over the choices of } \prod_{\text{chosen cells}} e^{\text{evidence of the cell}} .
# $$
#
# To keep the list of choices short, we take a block of 18 cells. We do not know the group's shape
# either, so we try 40 people in 1, 3 and 6 cells, and keep the largest $L$.


# %%
CHOICES = {spread: np.array(list(combinations(range(18), spread))) for spread in (1, 3, 6)}


def group_ratio(excesses, scale):
    """How many times more probable the excesses are with a group of 40 than with none."""
    ratios = []
    for spread, choices in CHOICES.items():
        of_cells = evidence(excesses, 40 / spread, scale)
        ratios.append(np.exp(of_cells[choices].sum(axis=1)).mean())
    return max(ratios)


# %% [markdown]
# Now we measure 200 ordinary blocks, whose excesses are only noise, and 200 blocks of each kind of
# home. A test might call a home *found* if $L$ is above 20.

# %%
rng, ratios = np.random.default_rng(0), {}
blocks = {"ordinary": [], "home in 1 cell": [42], "home in 6 cells": [7] * 6}
for name, home in blocks.items():
    excesses = np.pad(home, (0, 18 - len(home))) + rng.laplace(0, 4, (200, 18))
    ratios[name] = np.array([group_ratio(each, scale=4) for each in excesses])
    print(f"{name}: found in {np.mean(ratios[name] > 20):.0%} of the blocks")

# %% [markdown]
# The test finds most homes of one cell, and misses over half of the homes of six. No better test can
# cure this: seven people are little more than the noise in their cell. If we shrink every block in
# which no home is found, we erase many real homes.
#
# So we turn the question round. We do not ask for proof of a group before we keep a block's
# measurements. We ask for proof that there is *no* group before we shrink them. With the
# measurement $y$ and the shrunk estimate $\tilde{x}$, we publish
#
# $$
# \hat{x} = \tilde{x} + w\,(y - \tilde{x}), \qquad w = \min(1,\, 3L) .
# $$
#
# The weight $w$ is the same for all the cells of the block. If the measurements say nothing, then
# $L = 1$ and $w = 1$, and the block is not shrunk at all. If they are 30 times as probable with no
# group, then $w = 0.1$, and the block is shrunk almost fully.

# %%
weights = {name: np.minimum(1, 3 * each).mean() for name, each in ratios.items()}
for name, weight in weights.items():
    print(f"{name}: mean weight {weight:.2f}")

# %% [markdown]
# Both kinds of home keep nearly all of their measurements. The ordinary blocks pay for it, since
# they keep a good part of their noise. The factor 3 sets this trade. With a smaller one, ordinary
# blocks gain and homes lose.

# %% tags=["hide-input"]
page.diagram(
    {
        "noisy": (1, 0, "An area's noisy\nmeasurements", "green"),
        "test": (1, 1, "Could they hide\na group?", "grey"),
        "keep": (0, 2.2, "Keep them", "grey"),
        "shrink": (2, 2.2, "Shrink them", "grey"),
        "fit": (1, 3.3, "Fit the siblings\nto their parent", "green"),
    },
    [
        ("noisy", "test"),
        ("test", "keep", "perhaps"),
        ("test", "shrink", "surely not"),
        ("keep", "fit"),
        ("shrink", "fit"),
    ],
    "An area is shrunk only as far as a group is ruled out. The question reads only noisy numbers.",
)

# %% [markdown]
# `PrivateCounts` does this at every level, since a home is also in its town, and the blocks must
# add up to that town. It adds three things to our version.
#
# - **The area's size.** A block that has about 10 people cannot hold a group of 40, so it is shrunk.
#   A large area differs from its parent by more than 7 people in a cell anyway. A group could hide
#   there, so it is not shrunk. Little is lost by that, since large cells gain little from shrinking.
# - **An equal split.** A group is lost at any level that is measured poorly. So from
#   $\varepsilon = 0.4$, the {term}`split <budget split>` gives every level the same share.
# - **A limit for small budgets.** Below 0.4, a group of 40 could hide almost anywhere, and the rule
#   would publish little but noise. There the library uses the unequal split of the last page. It
#   keeps only a group whose cells each stand about five standard deviations above the noise.
#
# ## Choosing the split
#
# The last page derived the formula of the split for small budgets, and left three constants in it.
# The library's `Split` names them as follows.
#
# | Name | Symbol | A larger value means |
# |---|---|---|
# | `knee` | $\kappa$ | Cells must vary more before they are worth measuring |
# | `totals` | $t$ | More of the budget goes to each area's total |
# | `overlap` | $\omega$ | Less goes to a level whose areas have few children |
#
# We choose them by experiment. Our measure throughout this page is the *gain*, which is the part of
# the paper's {term}`MAE` that a method removes at one level:
#
# $$
# \text{gain} = 1 - \frac{\text{MAE of the method}}{\text{MAE of the paper's method}}.
# $$
#
# A gain of 0 is no better than the paper, and a gain of 50% halves the error. For the paper's
# method we take its better mechanism at $\delta = 10^{-8}$, which is Laplace. Both methods have the
# same budget, and both keep the top table exact.
#
# A split can always help one level by harming another. So we score each candidate by the gain at
# its *worst* level. We average that over three small budgets and two generated tables. In the second
# table the towns form small groups, so that `overlap` has an effect. Constants that are chosen on a
# table look too good on that table, so these tables have another seed than the one reported below.


# %% tags=["hide-input"]
def tuning_tables(source):
    """The generated table, and its municipalities and towns with the towns in small groups."""
    table, rng = source.load().by("sex", "age"), np.random.default_rng(0)
    towns = table.hierarchy.starts[2]
    groups = np.union1d(towns, np.flatnonzero(rng.random(towns[-1]) < 0.45))
    starts = np.array([0, len(towns) - 1]), np.searchsorted(groups, towns), groups
    regrouped = Hierarchy(("municipality", "group", "town"), starts)
    return table, CountTable(regrouped, table.categories, table.by_level[3])


def worst_gain(method, source, seeds):
    gains = []
    for table, epsilon in product(tuning_tables(source), (0.05, 0.1, 0.3)):
        ours, paper = (
            sum(
                level_errors(table, each.estimate(table, seed=seed))["MAE"] for seed in range(seeds)
            )
            for each in (replace(method, epsilon=epsilon), PaperTopDown(epsilon))
        )
        gains.append((1 - ours / paper).min())
    return np.mean(gains)


candidates = [Split(*each) for each in product(knees, totals, (0.0, 1.0))]
scores = [
    page.stored(
        worst_gain,
        method=PrivateCounts(1.0, invariant="table", split=each),
        source=Japan.smallest(min(prefectures, 3), seed=1),
        seeds=seeds,
    )
    for each in candidates
]
chosen = candidates[np.argmax(scores)]
for label, each in {"best here": chosen, "the library's default": Split()}.items():
    print(f"{label}: knee {each.knee:g}, totals {each.totals:g}, overlap {each.overlap:g}")
tuned = pd.DataFrame(map(vars, candidates)).assign(gain=scores)
tuned = tuned.pivot(index=["overlap", "knee"], columns="totals", values="gain")
tuned.map("{:.0%}".format).rename(index="{:g}".format, columns="totals = {:g}".format).rename_axis(
    columns=None
)

# %% [markdown]
# Each entry is one candidate's score. The two labels on the left give its `overlap` and its `knee`,
# and the column gives its `totals`. The library's default is within a point of the best score.
# Several others are within a few points, so the exact values matter little. The largest `knee` has
# the worst scores.
#
# One caution applies to what follows. The ideas of `overlap` and of handing shares down come from
# the real tables, whose towns have few subdivisions. The factor 3 was chosen on Ehime and on other
# generated tables. An idea tends to look good on the data that suggested it, so the real tables are
# not a fully independent test.
#
# ## The result
#
# Now we release three tables of sex by age: generated prefectures, the real Ehime and the real
# Osaka. The next table gives the gain in per cent, as a mean over the seeds. It has a row for each
# level, and a column for each budget.


# %% tags=["hide-input"]
def gains(source, methods, seeds, epsilon):
    """Each method's reduction of MAE, against the mean of the paper's method."""
    methods = {"paper": PaperTopDown(epsilon)} | methods
    errors = page.stored(
        compare_methods, source=source, methods=methods, by=["sex", "age"], seeds=seeds
    )
    paper = errors[errors["method"] == "paper"].groupby("level")["MAE"].mean()
    errors["gain"] = 100 * (1 - errors["MAE"] / errors["level"].map(paper))
    return errors[errors["method"] != "paper"].assign(epsilon=epsilon)


def ours(epsilon, **changes):
    return PrivateCounts(epsilon, 1e-8, **{"invariant": "table"} | changes)


shrinking_alone = {"estimator": "regress", "split": Split(unusual_places=False)}


sources = {
    name: Japan.smallest(prefectures) if name == "generated" else RealTable(name) for name in tables
}
runs = pd.concat(
    gains(
        source, {"ours": ours(epsilon)}, seeds if name == "generated" else 4 * seeds, epsilon
    ).assign(table=name)
    for name, source in sources.items()
    for epsilon in sorted({0.1, 1.0, *more_epsilons})
)
order = pd.MultiIndex.from_frame(runs[["table", "level"]].drop_duplicates())
means = (
    runs.pivot_table("gain", ["table", "level"], "epsilon").loc[order].rename(columns="{:g}".format)
)
means.round().astype(int).rename_axis(columns="% less MAE at ε")

# %% [markdown]
# Every entry is positive: no level is worse than with the paper's method, at any of these budgets.
# Do not credit the estimator with the last column, however. At so large a budget, most of the gain
# comes from the kind of noise, as we explain below. The figure draws the same numbers, with their
# range over the seeds.

# %% tags=["hide-input"]
colours = {level: f"C{place}" for place, level in enumerate(runs["level"].unique())}
_, axes = plt.subplots(1, len(tables), figsize=(7.5, 3.4), sharey=True, squeeze=False)
for ax, (name, own) in zip(axes[0], runs.groupby("table", sort=False), strict=True):
    for level, found in own.groupby("level", sort=False):
        gain = found.groupby("epsilon")["gain"]
        ax.semilogx(gain.mean(), "o-", ms=3, color=colours[level], label=level)
        ax.fill_between(gain.mean().index, gain.min(), gain.max(), color=colours[level], alpha=0.2)
    ax.axhline(0, color=COLOURS["paper"])
    ax.set(title=name if name == "generated" else f"{name} (real)", xlabel="ε")
    ax.legend(fontsize=8)
axes[0, 0].set_ylabel("% less MAE than the paper's method")
page.show(
    "The gain at each level. Bands span the seeds, and the line at zero is the paper's method."
)

# %% [markdown]
# The curves have the shape of a U, and each part of it has its own reason.
#
# - At small budgets, the noise is far larger than most cells. The paper's method publishes that
#   noise, while shrinking replaces it by the parent's mix.
# - From $\varepsilon = 0.4$, unusual places are kept. The split is then equal, and few areas are
#   shrunk. The large areas get about the paper's error. The small real areas still gain, because
#   their parents hand their shares down.
# - At large budgets, the gain comes from {term}`discrete Laplace` noise, which is then mostly zero.
#
# The generated towns have many blocks each, so they seldom hand a share down, and that table gains
# least. The next table reduces each panel to four numbers.

# %% tags=["hide-input"]
per_table = means.groupby("table", sort=False)
overview = pd.DataFrame(
    {
        "worst level at ε = 1": per_table["1"].min(),
        "mean at ε = 1": per_table["1"].mean(),
        "mean at ε = 0.1": per_table["0.1"].mean(),
        "worst level at any ε": per_table.min().min(axis=1),
    }
)
page.quote(
    **{
        f"{word}_{label}": f"{extreme(overview[column]):.0f}%"
        for label, column in zip(("worst", "one", "tenth", "any"), overview, strict=True)
        for word, extreme in {"least": min, "most": max}.items()
    }
)
overview.map("{:.0f}%".format).rename_axis(columns="gain")

# %% [markdown]
# At $\varepsilon = 0.1$ the mean gain is {glue:text}`least_tenth` to {glue:text}`most_tenth`,
# depending on the table. At $\varepsilon = 1$ it is {glue:text}`least_one` to
# {glue:text}`most_one`,
# and the worst level gains {glue:text}`least_worst` to {glue:text}`most_worst`. The least gain at
# any level and budget is {glue:text}`least_any`.
#
# ## The worst error beside the mean
#
# A mean over many thousands of cells hides the few that are badly wrong. The people in those cells
# may care little about the mean. So here are both, for the cells of the smallest areas.
#
# We add a third method, "shrinking alone". It is `PrivateCounts` with neither the weight $w$ nor
# the equal split. Here the generated table has at most four prefectures, as
# it has for the planted homes, the parts of the estimator and the bias below. The first table gives
# the mean error of a cell, in people.


# %% tags=["hide-input"]
def mean_and_worst(source, method, seeds):
    table = source.load().by("sex", "age")
    errors = [abs(method.estimate(table, seed=seed)[-1] - table.counts) for seed in range(seeds)]
    return pd.DataFrame({"mean": [e.mean() for e in errors], "worst": [e.max() for e in errors]})


def three_methods(epsilon):
    return {
        "paper": PaperTopDown(epsilon),
        "shrinking alone": ours(epsilon, **shrinking_alone),
        "PrivateCounts": ours(epsilon),
    }


small = sources | {"generated": Japan.smallest(min(prefectures, 4))}
extremes = pd.concat(
    {
        (epsilon, label, name): page.stored(
            mean_and_worst, source=source, method=method, seeds=seeds
        )
        for epsilon in (0.1, 0.5, 1.0)
        for label, method in three_methods(epsilon).items()
        for name, source in small.items()
    },
    names=["ε", "method", "table", "seed"],
)
by_setting = extremes.groupby(["ε", "method", "table"], sort=False)
by_setting["mean"].mean().map("{:.2f}".format).unstack().rename_axis(columns="mean error")

# %% [markdown]
# Each group of three rows is one budget. The second table gives the largest error of any cell. That
# varies from seed to seed, so we give its range.

# %% tags=["hide-input"]
ranges = by_setting["worst"].agg(lambda own: f"{own.min():.0f} to {own.max():.0f}")
ranges.unstack().rename_axis(columns="worst error")

# %% [markdown]
# Our mean error is below the paper's in every group. Our worst error is not. At $\varepsilon = 0.1$
# the smallest real areas are measured poorly, and a large draw of noise can pass for a clear group.
# The worst error is then larger than with either other method.
#
# ## Are the care homes kept?
#
# To see whether real places survive, we plant some. Each home has 42 residents, in 1, 3 or 6 cells
# that are chosen at random. It is either added to the people of a smallest area, or it replaces
# them. Each of these six kinds goes into one area in 200. We release the changed table, and add up
# the errors of a home's cells. If they come to −21, half of the home is lost. A perfect method
# would keep 100%.


# %% tags=["hide-input"]
def care_homes(source, method, homes):
    """The per cent kept of each kind of home, over as many releases as give this many of each."""
    table, found = source.load().by("sex", "age"), []
    kinds, each = list(product(("added", "replaces"), (1, 3, 6))), len(table.counts) // 200
    for seed in range(-(-homes // each)):
        rng, counts, places = np.random.default_rng(seed), table.counts.copy(), []
        chosen = rng.choice(len(counts), (len(kinds), each, 1), replace=False)
        for (how, spread), areas in zip(kinds, chosen, strict=True):
            places.append((areas, rng.random((each, counts.shape[1])).argsort()[:, :spread]))
            counts[areas] *= how == "added"
            counts[places[-1]] += 42 // spread
        errors = method.estimate(replace(table, counts=counts), seed=seed)[-1] - counts
        found.append([100 + 100 * errors[own].sum(axis=1) / 42 for own in places])
    kept = np.hstack(found)
    return pd.DataFrame(kinds, columns=["home", "cells"]).assign(
        kept=kept.mean(axis=1), halved=100 * (kept < 50).mean(axis=1)
    )


homes = pd.concat(
    {
        (epsilon, name, label): page.stored(
            care_homes, source=source, method=method, homes=500 * seeds
        ).set_index(["home", "cells"])
        for epsilon in (0.1, 0.5, 1.0)
        for name, source in small.items()
        for label, method in three_methods(epsilon).items()
    },
    names=["ε", "table", "method"],
)
kept = homes["kept"].unstack("method").query("ε >= 0.5")
lead = kept["PrivateCounts"] - kept["paper"]
halved = homes["halved"].unstack("method").loc[1.0].max()
page.quote(
    least_shrunk=f"{kept['shrinking alone'].min():.0f}%",
    least_kept=f"{kept['PrivateCounts'].min():.0f}%",
    least_lead=f"{lead.min():+.0f}",
    most_lead=f"{lead.max():+.0f}",
    most_halved=f"{halved['PrivateCounts']:.0f}%",
    paper_halved=f"{halved['paper']:.0f}%",
)
shown = homes["kept"].unstack(["home", "cells"], sort=False).round().astype(int)
shown.rename(index="{:g}".format, level="ε").rename_axis(columns=["% kept if the home is", "cells"])

# %% [markdown]
# Read each group of three rows from top to bottom. At $\varepsilon = 0.5$ and 1, shrinking alone
# keeps as little as {glue:text}`least_shrunk` of a home. `PrivateCounts` keeps about as much as the
# paper's method: the difference, in points, is from {glue:text}`least_lead` to
# {glue:text}`most_lead`. Each entry is a mean of random errors, so differences of two or three points can be chance.
#
# That is not the same as keeping everybody. Among the tiny generated blocks, noise gives people to
# many empty cells, and the fit to the town takes them from the others. So both methods lose a part
# of a home, and ours keeps as little as {glue:text}`least_kept`. A mean is also no promise for one
# home. At $\varepsilon = 1$, up to {glue:text}`most_halved` of the homes of one kind lose over half
# of their people, against {glue:text}`paper_halved` with the paper's method.
#
# At $\varepsilon = 0.1$ the noise is as large as the home. Our method then loses most of it,
# while the paper's keeps more. Entries above 100 come from noise that was cut off at zero.
#
# ## The price of keeping them
#
# Keeping unusual places has a price. The next table returns to the three tables of the main result,
# with no planted homes. It gives the mean gain over the levels, in per cent, without and with the
# weight $w$ and the equal split. A negative change is a loss.

# %% tags=["hide-input"]
alone = pd.concat(
    gains(
        source,
        {"shrinking alone": ours(epsilon, **shrinking_alone)},
        seeds if name == "generated" else 4 * seeds,
        epsilon,
    ).assign(table=name)
    for name, source in sources.items()
    for epsilon in sorted({0.1, 1.0} | {0.5} & set(more_epsilons))
)
both = pd.concat([alone, runs[runs["epsilon"].isin(alone["epsilon"])]])
price = both.pivot_table("gain", ["epsilon", "table"], "method", sort=False).sort_index()
price["change"] = price["ours"] - price["shrinking alone"]
price.rename(
    columns={"ours": "PrivateCounts"}, index={each: f"{each:g}" for each in alone["epsilon"]}
).map(lambda gain: f"{round(gain, 1) + 0:.1f}")

# %% [markdown]
# At $\varepsilon = 0.1$ it costs almost nothing. From 0.5 the price is high, and highest on the
# generated table. Its blocks are tiny, so shrinking alone hardly measures them, and gives their
# budget to the other levels. That gain came from the very step that erased the homes. An office
# with no need of unusual places can take it back with `Split(unusual_places=False)`.
#
# ## Which idea does the work?
#
# The estimator has many parts. To see what each is worth, we start from the paper's method and add
# them one at a time. Such an experiment is called an {term}`ablation`. The last page built
# {term}`pooling`, shrinking, the split and the handing down of shares. It only named *linking*,
# which corrects a cell's expected count by the area's other cells.
#
# Each row adds one idea to the row above, and gives the mean gain over the levels. So an idea's
# worth is the *difference* between its row and the one before. That worth depends on the order: an
# idea that comes late has less error left to remove. The generated table is the smaller one again,
# so its gains differ a little from those just above.

# %% tags=["hide-input"]
equal = {"split": Split(0, 0, 0), "noise": "laplace"}
steps = {
    "whole-number noise and rounding": equal
    | {"merge_only_children": False, "estimator": "project"},
    "+ shares handed down": equal | {"estimator": "project"},
    "+ levels pooled": equal | {"estimator": "pool"},
    "+ shrunk toward the parent": equal | {"estimator": "shrink"},
    "+ cells linked": equal | {"estimator": "regress"},
    "+ totals and an unequal split": shrinking_alone,
    "+ unusual places kept": {},
    "the same with Gaussian noise, tight": {"noise": "gaussian"},
}
ablation = pd.concat(
    gains(
        source,
        {step: ours(epsilon, **changes) for step, changes in steps.items()},
        seeds,
        epsilon,
    ).assign(table=name)
    for name, source in small.items()
    for epsilon in (0.1, 1.0)
)
by_seed = ablation.groupby(["method", "epsilon", "table", "seed"])["gain"].mean()
summary = by_seed.groupby(["method", "epsilon", "table"]).agg(
    lambda gain: f"{gain.mean():.0f} ± {gain.std(ddof=0):.0f}"
)
shown = summary.unstack(["epsilon", "table"]).loc[list(steps)]
shown.rename(columns="ε = {:g}".format, level="epsilon").rename_axis(
    index="gain in %, ± sd over seeds", columns=[None, None]
)

# %% [markdown]
# Shrinking does most at the small budget, and the unequal split with its totals adds much there
# too. Handing shares down matters on the real tables, where most towns have few subdivisions or
# none. It is the main gain that remains at $\varepsilon = 1$ once unusual places are kept, since it
# makes the noise smaller and shrinks nothing. Pooling and linking add at most a few points each.
#
# The last row changes the noise instead. Gaussian noise loses even with the tight conversion, and
# at $\varepsilon = 1$ it is worse than the paper's plain method. If `PrivateCounts` is allowed a
# $\delta$, it chooses its own noise by [the rule of the conclusion](09_conclusion.ipynb), with the
# tight conversion. On this page it is allowed $10^{-8}$, and it always chooses Laplace.
#
# ## What can go wrong: bias
#
# Recall that a {term}`bias` is an error that has the same direction on average. A count that cannot
# be negative can only be too high when it is zero. The parent's total is fixed, so those people are
# taken from larger siblings. Shrinking pulls the same way.
#
# To see this, we add up the cells of each smallest area, and subtract its true population. This
# time we keep the sign of the error. The figure gives its mean for areas of each true size. A
# method with no bias would lie on the line at zero.


# %% tags=["hide-input"]
def bias(source, method, seeds):
    table = source.load().by("sex", "age")
    people = table.counts.sum(axis=1)
    errors = [method.estimate(table, seed=seed)[-1].sum(axis=1) - people for seed in range(seeds)]
    bands = pd.cut(
        people,
        [0, 1, 10, 30, 100, 300, 1000, np.inf],
        right=False,
        labels=["0", "1–9", "10–29", "30–99", "100–299", "300–999", "1000+"],
    )
    grouped = pd.Series(np.mean(errors, axis=0)).groupby(bands, observed=True)
    return grouped.mean()[grouped.size() >= 20].to_dict()


biases = {}
_, axes = plt.subplots(1, len(tables), figsize=(7.5, 3.2), sharey=True, squeeze=False)
for ax, (name, source) in zip(axes[0], small.items(), strict=True):
    for label, method in {"paper": PaperTopDown(1.0), "PrivateCounts": ours(1.0)}.items():
        found = pd.Series(page.stored(bias, source=source, method=method, seeds=seeds))
        ax.plot(found, "o-", color=COLOURS[label], label=label)
        biases[label, name] = found
    ax.axhline(0, color="#555555", lw=0.8)
    ax.set(title=name if name == "generated" else f"{name} (real)", xlabel="True population")
    ax.tick_params(axis="x", rotation=60)
axes[0, 0].set_ylabel("Mean error (people)")
axes[0, 0].legend()
page.show(
    "The smallest areas at ε = 1. Both methods add people to the least populous areas, and take them from others."
)

# %% [markdown]
# Both methods fill empty places: every line starts above zero. On the real tables ours does so far
# less. On generated blocks much of the bias remains, since the noise hides how small a block is.
#
# Both take those people from the large areas. Ours takes fewer, because it gives fewer away.
#
# Random errors partly cancel in a sum, but a bias does not. So do not add up small areas that were
# chosen for being small. A study of how many people live in tiny villages would find far too many.
#
# ## Summary
#
# - With the same guarantee, better estimation removes {glue:text}`least_tenth` to
#   {glue:text}`most_tenth` of the error at $\varepsilon = 0.1$, and {glue:text}`least_one` to
#   {glue:text}`most_one` at $\varepsilon = 1$.
# - The gain is least at medium budgets.
# - Shrinking erases unusual places, and no test can find those that are spread over several cells.
#   From $\varepsilon = 0.4$ we shrink an area only as far as its measurements rule out a group. That
#   keeps homes about as well as the paper's method does, and gives up much of the gain.
# - Some bias toward the typical remains. The noisy measurements are published too, and have none.
# - The mean error falls, but the worst error of a single cell can rise.

# %% tags=["remove-input"]
typical = extremes["mean"].unstack("method")
worst = extremes["worst"].groupby(["ε", "table", "method"]).mean().unstack().idxmax(axis=1)
page.expect(
    {
        "Our mean error is below the paper's": typical["PrivateCounts"] < typical["paper"],
        "The test finds most homes of one cell": np.mean(ratios["home in 1 cell"] > 20) > 0.5,
        "misses over half of the homes of six": np.mean(ratios["home in 6 cells"] > 20) < 0.5,
        "Both kinds of home keep nearly all": np.array([*weights.values()][1:]) > 0.9,
        "it costs almost nothing": price.loc[0.1, "change"] > -3,
        "highest on the generated table": price.loc[1.0, "change"].idxmin() == "generated",
        "keeps about as much as the": lead > -5,
        "The gain is least at medium budgets": 0.2 < float(means.mean().idxmin()) < 20,
        "is within a point of the best score": Split() in candidates
        and max(scores) - scores[candidates.index(Split())] < 0.01,
        "Ours takes fewer": [
            biases["paper", name].iloc[-1] < biases["PrivateCounts", name].iloc[-1] < 0
            for name in tables
        ],
        "Every entry is positive": means > 0,
        "The worst error is then larger": len(tables) > 1
        and all(worst[0.1, name] == "PrivateCounts" for name in tables[1:]),
    }
)

# %% [markdown]
# ## Exercises

# %% [markdown]
# ```{exercise}
# :label: census-beyond-1
# A home of 42 people fills six cells of a table of 36, and is measured with no error at all. Only
# the right choice of cells adds much to $L$. How small must the scale of the noise be for that
# choice alone to make $L$ greater than 20? What budget is that, with an equal split over four
# levels?
# ```

# %% [markdown]
# ```{solution-start} census-beyond-1
# :class: dropdown
# ```
#
# The right choice has the evidence $42/b$, and is one of 1,947,792. So we need
# $e^{42/b} / 1{,}947{,}792 > 20$. An equal split has $b = 4/\varepsilon$.

# %%
largest_scale = 42 / np.log(20 * 1_947_792)
print(f"scale {largest_scale:.1f}, ε = {4 / largest_scale:.1f}")

# %% [markdown]
# Even this perfect measurement needs a budget well above 1. Choices that have five of the six cells
# right help a little, and real noise does harm. That is why the estimator does not wait for proof
# of a home.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-beyond-2
# A simpler rule is *limited translation*: shrink, but never move a count more than $c$ noise scales
# from its measurement. Write it. Try it on ordinary cells that expect 2 people, and on a home of
# 40, with Laplace noise of scale 8. Can one $c$ serve both?
# ```

# %% [markdown]
# ```{solution-start} census-beyond-2
# :class: dropdown
# ```
#
# The function shrinks by the two variances, as on the last page, and then clips the result to a
# range around the measurement.


# %%
def limited(noisy, c, expected=2, scale=8):
    weight = expected / (expected + 2 * scale**2)  # the two variances
    shrunk = expected + weight * (noisy - expected)
    return np.clip(shrunk, noisy - c * scale, noisy + c * scale).clip(0)


rng = np.random.default_rng(0)
ordinary, noise = rng.poisson(2, 100_000), rng.laplace(0, 8, 100_000)
tried = {}
for c in (0.5, 1, 2, 4, 8):
    tried[f"{c:g}"] = {
        "MAE of ordinary cells": abs(limited(ordinary + noise, c) - ordinary).mean(),
        "the home of 40": limited(40 + noise, c).mean(),
    }
pd.DataFrame(tried).rename_axis(columns="c").map("{:.1f}".format)

# %% [markdown]
# We want a small first row, and a second row near 40. No column has both. A limit that keeps most
# of the home also keeps much of the noise in every ordinary cell. The rule takes $c$ scales from a
# clear home too, while our weight $w$ leaves a clear home whole.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-beyond-3
# A home's people are counted in its block *and* in its town, while noise is drawn separately at each
# level. So the evidence of the levels adds up too. Write a test for a group of unknown size in one
# cell. It takes that cell's excess at each level, and each level's scale. It tries every whole size
# from 1 to 200, and finds the one with the most evidence in all. It returns that size if its evidence is at least
# `needed`, and 0 otherwise.
# ```


# %% tags=["stub"]
def find_group(excesses, scales, needed):
    """The number of people to set aside. The first two arguments have an entry for each level."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_find_group(answer):
    for excesses, scales, needed, wanted, hint in [
        ([38], [8], 4, 38, "With one level, the best size is its excess."),
        ([38], [8], 5, 0, "The evidence is 4.75, which is too little."),
        ([38, 35], [8, 6], 5, 35, "The level with less noise has more weight."),
        (
            [38, 0],
            [8, 6],
            4,
            0,
            "Every level must judge the same size, so this town speaks against the group.",
        ),
        ([30, 44, 90], [4, 5, 6], 5, 44, "Add the evidence of all the levels."),
        ([40], [8], 5, 40, "Exactly the evidence that is needed is enough."),
        ([250], [8], 4, 200, "The largest size to try is 200."),
        ([-38], [8], 4, 0, "Too few people are no evidence of a group."),
    ]:
        found = answer(np.array(excesses), np.array(scales), needed)
        assert found == wanted, (
            f"With the excesses {excesses}, the scales {scales} and needed = {needed}, the answer is {wanted}, not {found}. {hint}"
        )


page.check(check_find_group, find_group)

# %% [markdown]
# ```{solution-start} census-beyond-3
# :class: dropdown
# ```
#
# For each size we add up the levels, and only then compare the sizes.


# %%
def find_group(excesses, scales, needed):
    best_size, best_evidence = 0, -np.inf
    for size in range(1, 201):
        total = evidence(excesses, size, scales).sum()
        if total > best_evidence:
            best_size, best_evidence = size, total
    return best_size if best_evidence >= needed else 0


page.check(check_find_group, find_group)

# %% [markdown]
# A common mistake is to let each level judge its own best size. No level can then speak against a
# group, and the town no longer protects us from the block's noise.


# %%
def each_level_alone(excesses, scales, needed):
    total = evidence(excesses, excesses, scales).sum()
    return find_group(excesses, scales, -np.inf) if total >= needed else 0


page.check(check_find_group, each_level_alone)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
