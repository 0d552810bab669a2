# %% [markdown]
# # Beyond the paper: less error from the same budget
#
# The paper varies the noise and keeps everything else fixed. How much error can better *use* of
# the noise remove?
#
# *Takes up the further experiments that section 6 of [Ito, Terada, Kato and
# Matsui](../../book/references.md) calls for.*
#
# ```{admonition} You will learn
# :class: tip
# - how to pool the levels, and to shrink a small area toward its parent
# - which ideas matter, on generated and on real tables
# - the bias that comes with non-negative counts
# ```

# %% tags=["parameters"]
real = ["Ehime", "Osaka"]  # real tables, besides generated | Ehime, Osaka, none | quick: ["none"]
prefectures = 47  # prefectures generated, the least populous first | 2..47 | quick: 2
more_epsilons = [0.2, 0.7, 1.1, 5, 10, 20]  # besides 0.1 and 1 | 0.05..100 | quick: [5]
seeds = 3  # noise draws; small tables get four times as many | 1..100 | quick: 1
knees = [0.5, 1.0, 2.0]  # candidates for the split | 0..100 | quick: [1.0]
totals = [0.1, 0.2, 0.4]  # candidates for the split | 0..100 | quick: [0.1]

# %%
from dataclasses import replace
from itertools import product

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
# ## Two ideas, by hand
#
# **Pool.** A town is measured as 50, and its three blocks as 20, 25 and 13, all with the same
# noise. Their sum, 58, is a second measurement with three times the variance. Weigh the two by
# their precisions: $(3 \times 50 + 58)/4 = 52$. The paper's method would keep 50.
#
# **Shrink.** A block of 40 people is in a town where 5% are men in their early 30s. We expect 2,
# give or take 1.6. The noisy count says 9, give or take 5.7. The same rule gives 2.5:
#
# $$
# \hat{x} = \frac{e / v_e + y / v_y}{1 / v_e + 1 / v_y}.
# $$

# %%
assert np.average([50, 58], weights=[1, 1 / 3]) == 52
assert np.isclose(np.average([2, 9], weights=[1.6**-2, 5.7**-2]), 2.5, atol=0.02)

# %% [markdown]
# `PrivateCounts` does both, and learns from the noisy counts how much areas differ. It also
# *links* cells: many men of 30 suggest many women of 30. It measures an only child together with
# its parent. And where cells are too small to show through the noise, it spends on each area's
# *total*, which shrinking needs.
#
# ## Choosing the split
#
# The split of the budget is a formula of public facts with three settings. We choose them on
# generated tables alone, with another seed than the one reported below: the best mean, over three
# budgets, of the gain at the *worst* level.
#
# The baseline is the paper's better mechanism at $\delta = 10^{-8}$, which is Laplace. Both
# methods keep the top table exact.


# %%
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
    for table, epsilon in product(tuning_tables(source), (0.1, 1.0, 5.0)):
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
        source=Japan.smallest(min(prefectures, 6), seed=1),
        seeds=seeds,
    )
    for each in candidates
]
chosen = candidates[np.argmax(scores)]
print(f"chosen: {chosen}; the library's default: {Split()}")
pd.DataFrame(map(vars, candidates)).assign(gain=scores).pivot(
    index=["overlap", "knee"], columns="totals", values="gain"
)

# %% [markdown]
# One caution. We added the `overlap` setting, and the table of small groups, after a first look at
# the real tables, whose towns have few subdivisions. Its value is chosen here, but the real tables
# are not an untouched test of that idea.
#
# ## The result
#
# The goal was an MAE 35% lower at every level at $\varepsilon = 1$, and 50% lower on average at
# 0.1. The floor was 25% on average at both, with no level worse at any budget.


# %%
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
    return PrivateCounts(epsilon, 1e-8, **{"invariant": "table", "split": chosen} | changes)


runs = pd.concat(
    gains(
        Japan.smallest(prefectures) if name == "generated" else RealTable(name),
        {"ours": ours(epsilon)},
        seeds if name == "generated" else 4 * seeds,
        epsilon,
    ).assign(table=name)
    for name in tables
    for epsilon in sorted({0.1, 1.0, *more_epsilons})
)
order = pd.MultiIndex.from_frame(runs[["table", "level"]].drop_duplicates())
means = (
    runs.pivot_table("gain", ["table", "level"], "epsilon").loc[order].rename(columns="{:g}".format)
)
means.round().astype(int).rename_axis(columns="% less MAE at ε")

# %% tags=["hide-input"]
colours = {level: f"C{place}" for place, level in enumerate(runs["level"].unique())}
_, axes = plt.subplots(1, len(tables), figsize=(8.5, 3.4), sharey=True, squeeze=False)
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

# %%
per_table = means.groupby("table", sort=False)
targets = pd.DataFrame(
    {
        "worst level at ε = 1 (goal 35)": per_table["1"].min(),
        "mean at ε = 1 (floor 25)": per_table["1"].mean(),
        "mean at ε = 0.1 (goal 50)": per_table["0.1"].mean(),
        "worst level at any ε (floor 0)": per_table.min().min(axis=1),
    }
)
page.quote(
    **{
        f"{word}_{label}": f"{extreme(targets[column]):.0f}%"
        for label, column in zip(("worst", "one", "tenth", "any"), targets, strict=True)
        for word, extreme in {"least": min, "most": max}.items()
    }
)
targets.round(1)

# %% [markdown]
# At $\varepsilon = 0.1$ the mean gain is {glue:text}`least_tenth` to {glue:text}`most_tenth`,
# depending on the table, so that goal is met. No level is worse at any budget: the least gain
# anywhere is {glue:text}`least_any`.
#
# At $\varepsilon = 1$ **the goal is missed**. The worst level gains {glue:text}`least_worst` to
# {glue:text}`most_worst`. The mean gain is {glue:text}`least_one` to {glue:text}`most_one`, and
# Osaka falls just short of the floor. Its areas are large, so at this budget their cells stand
# well clear of the noise and shrinking has little to add. Every level then needs its own share,
# and there is no spare one to move. The gain at large budgets comes from whole-number noise, which
# is then mostly zero.
#
# ## Which idea does the work?
#
# Each row adds one idea to the row above. The generated table here is six prefectures.

# %%
equal = {"split": Split(0, 0, 0), "noise": "laplace"}
steps = {
    "whole-number noise and rounding": equal
    | {"merge_only_children": False, "estimator": "project"},
    "+ only children merged": equal | {"estimator": "project"},
    "+ levels pooled": equal | {"estimator": "pool"},
    "+ shrunk toward the parent": equal | {"estimator": "shrink"},
    "+ cells linked": equal,
    "+ totals and an unequal split": {},
    "the same with Gaussian noise, tight": {"noise": "gaussian"},
}
small = {
    name: Japan.smallest(min(prefectures, 6)) if name == "generated" else RealTable(name)
    for name in tables
}
ablation = pd.concat(
    gains(
        source,
        {step: ours(epsilon, **changes) for step, changes in steps.items()},
        2 * seeds,
        epsilon,
    ).assign(table=name)
    for name, source in small.items()
    for epsilon in (0.1, 1.0)
)
by_seed = ablation.groupby(["method", "epsilon", "table", "seed"])["gain"].mean()
summary = by_seed.groupby(["method", "epsilon", "table"]).agg(
    lambda gain: f"{gain.mean():.0f} ± {gain.std(ddof=0):.0f}"
)
summary.unstack(["epsilon", "table"]).loc[list(steps)].rename_axis(
    "% less MAE, mean over levels, ± sd over seeds"
)

# %% [markdown]
# Shrinking does most at the small budget. Merging only children matters on the real tables, where
# many towns have no subdivision. Pooling and linking add a few points each. Gaussian noise loses
# even with the tight conversion, so `PrivateCounts` picks Laplace here although it is allowed a
# $\delta$.
#
# ## What can go wrong: bias
#
# A count that cannot be negative can only err upward when it is zero. The parent's total is fixed,
# so those people are taken from larger siblings. Shrinking pulls the same way. Here is the mean
# error of an area's population, by its true size.


# %%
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


_, axes = plt.subplots(1, len(tables), figsize=(8.5, 3.2), sharey=True, squeeze=False)
for ax, (name, source) in zip(axes[0], small.items(), strict=True):
    for label, method in {"paper": PaperTopDown(1.0), "PrivateCounts": ours(1.0)}.items():
        found = pd.Series(page.stored(bias, source=source, method=method, seeds=seeds))
        ax.plot(found, "o-", color=COLOURS[label], label=label)
    ax.axhline(0, color="#555555", lw=0.8)
    ax.set(title=name if name == "generated" else f"{name} (real)", xlabel="True population")
    ax.tick_params(axis="x", rotation=60)
axes[0, 0].set_ylabel("Mean error (people)")
axes[0, 0].legend()
page.show("The smallest areas at ε = 1. Small areas gain people and large ones lose them.")

# %% [markdown]
# Both methods fill empty places. On the real tables ours does so far less. On generated blocks it
# is little better, since the split gives their totals almost nothing. Do not add up small areas
# chosen for being small: the bias adds up too.
#
# ## Summary
#
# - With the same guarantee, better estimation removes {glue:text}`least_tenth` to
#   {glue:text}`most_tenth` of the error at $\varepsilon = 0.1$, and {glue:text}`least_one` to
#   {glue:text}`most_one` at $\varepsilon = 1$.
# - The gain is least at middling budgets.
# - The price is bias toward the typical. The noisy measurements are published too, and have none.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: census-beyond-1
# A town is measured together with its $k$ blocks, all with the same noise. By how much does
# pooling cut its standard deviation? Where does it pay?
# ```
#
# ```{solution-start} census-beyond-1
# :class: dropdown
# ```

# %%
pd.Series({k: 1 - np.sqrt(k / (k + 1)) for k in (1, 2, 10, 100)}).rename_axis("blocks").to_frame(
    "reduction"
)

# %% [markdown]
# Only in small families. The sum of a hundred noisy children says almost nothing.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-beyond-2
# One block is a care home: 40 people, all in one cell. What does shrinking do to it?
# ```
#
# ```{solution-start} census-beyond-2
# :class: dropdown
# ```


# %%
def care_home(method, source):
    table = source.load().by("sex", "age")
    counts = table.counts.copy()
    counts[0] = 40 * (np.arange(36) == 35)
    table = CountTable(table.hierarchy, table.categories, counts)
    return np.mean([method.estimate(table, seed=seed)[-1][0, 35] for seed in range(5)])


methods = {"paper": PaperTopDown(1.0), "PrivateCounts": ours(1.0)}
pd.Series(
    {
        name: page.stored(care_home, method=method, source=Japan.smallest(1))
        for name, method in methods.items()
    }
).to_frame("estimate of the 40")

# %% [markdown]
# The average error falls, but unusual places pay for it. Anyone who studies such places should use
# the noisy measurements.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
