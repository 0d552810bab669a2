# %% [markdown]
# # How wrong can a published count be?
#
# A table says that 7 women aged 80 to 84 live in a block. Could the truth be 5? Could it be 20? A
# planner who cannot tell may trust a number that is mostly noise. So an office should publish a
# range with each count. How do we make one, and does it keep its promise?
#
# *Goes beyond [Ito, Terada, Kato and Matsui](../../book/references.md), and builds on
# [the estimator of the last page](12_beyond.ipynb).*
#
# ```{admonition} You will learn
# :class: tip
# - how to turn a noisy count into an interval, at no cost in privacy
# - how to check an interval by its coverage
# - why a narrow interval can fail the very cells that matter, and what a safe one costs
# ```

# %% tags=["parameters"]
real = ["Ehime", "Osaka"]  # real tables, besides generated | Ehime, Osaka, none | quick: ["none"]
prefectures = 2  # prefectures generated, the least populous first | 1..47 | quick: 1
more_epsilons = [0.1, 0.5, 2, 5, 10]  # besides 1 | 0.05..100 | quick: [10]
seeds = 3  # noise draws | 1..100 | quick: 1

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

from privtab.census import Japan, PrivateCounts, RealTable, tabulate
from privtab.compendium import COLOURS, Page

sources = {"generated": Japan.smallest(prefectures)}
sources |= {name: RealTable(name) for name in real if name != "none"}
page = Page("census/13_margins", globals(), data=f"sex × age tables: {', '.join(sources)}")
rng = np.random.default_rng(0)

# %% [markdown]
# ## One cell, by hand
#
# When we [built the estimator](14_build_estimator.ipynb), we combined an expected count with a
# measurement, and got one number. For a range we need more: a probability for *every* count that
# the {term}`cell` might hold.
#
# Before we measure a cell, its area's size and its parent's {term}`mix` lead us to expect about 6
# people. Places differ, so we give every count $x$ from 0 to 60 a probability $P(x)$. These
# probabilities are the {term}`prior`. We use a *negative binomial* distribution with the mean 6 and
# the variance 15. It is a distribution of whole numbers like the Poisson, but wider, which suits
# [areas that differ by more than chance](10_geography.ipynb).
#
# Then we measure $y = 11$, with Laplace noise of scale $b = 4$. If the truth is $x$, the noise must
# have been $y - x$, whose probability is in proportion to $e^{-|y - x|/b}$. Bayes' rule multiplies
# the two:
#
# $$
# P(x \mid y) \;\propto\; P(x)\; e^{-|y - x|/b}.
# $$
#
# The sign $\propto$ means that we then scale the products to add up to 1. The result is the
# {term}`posterior`: what we should believe after the measurement.
#
# For example, compare the counts 3 and 11. The prior makes 3 about three times as probable as 11.
# But 3 is two scales away from the measurement, so it is multiplied by $e^{-2} = 0.14$, while 11 is
# multiplied by 1. Afterwards, 11 is the more probable of the two.

# %%
counts = np.arange(61)
prior = stats.nbinom.pmf(counts, 4, 0.4)  # mean 4 × 0.6 / 0.4 = 6, variance 6 / 0.4 = 15


def posterior(measured):
    weights = prior * np.exp(-np.abs(measured - counts) / 4)
    return weights / weights.sum()


print(f"mean before: {counts @ prior:.1f}; mean after: {counts @ posterior(11):.1f}")

# %% [markdown]
# The mean has moved toward the measurement, but not all the way. This is {term}`shrinkage` again.
# It now uses the whole shape of the noise, and not only its variance.
#
# To get a 90% interval, we cut 5% of the posterior from each end. The code adds up the
# probabilities from 0 upwards. The low end is the first count at which that running total reaches
# 0.05, and the high end is the first at which it reaches 0.95.


# %%
def interval(measured):
    return np.searchsorted(posterior(measured).cumsum(), [0.05, 0.95])


low, high = interval(11)
print(f"from {low} to {high}, which holds {posterior(11)[low : high + 1].sum():.0%}")

# %% [markdown]
# The interval holds more than 90%. Counts are whole numbers, so we cannot cut exactly 5%. The
# figure shows the whole calculation.

# %% tags=["hide-input"]
plt.figure(figsize=(7.5, 3))
plt.axvspan(low - 0.5, high + 0.5, color="#ececec", label="90% interval")
plt.bar(counts, posterior(11), color=COLOURS["PrivateCounts"], label="posterior")
plt.plot(counts, prior, "o-", ms=3, color=COLOURS["real"], label="prior")
plt.axvline(11, color=COLOURS["Laplace"], ls="--", label="measurement")
plt.gca().set(xlim=(-1, 26), xlabel="True count", ylabel="Probability")
plt.legend()
page.show("What we believe about one cell, before and after we measure 11.")

# %% [markdown]
# The bars lie between the prior and the measurement. The interval reaches far below 11 and only a
# little above it, since the prior makes large counts unlikely.
#
# We used the noisy measurement and the prior, and never the true count. A prior can also
# come from noisy answers alone. So an interval is {term}`post-processing`, and costs no privacy.
#
# ### Does it keep its promise?
#
# The {term}`coverage` of a method is the share of its intervals that contain the truth. For a 90%
# interval it should be about 90%. We can check it by drawing 5,000 true counts from the prior. We
# measure each with new noise, and make its interval.

# %%
truth = rng.choice(counts, 5000, p=prior / prior.sum())
measured = truth + rng.laplace(0, 4, len(truth))
ends = np.array([interval(each) for each in measured])
inside = (ends[:, 0] <= truth) & (truth <= ends[:, 1])
print(f"coverage of all cells:              {inside.mean():.0%}")
print(f"of cells with 15 people or more:    {inside[truth >= 15].mean():.0%}")

# %% [markdown]
# The promise holds over all cells. It does not hold for the cells that are truly large, because the
# prior pulls their intervals down. This is no fault in the calculation: our prior was exactly
# right. The 90% is an average over cells of all sizes, and the rare large ones count for little in
# it. But a care home is just such a cell, and its planners need a range that holds.
#
# An interval from a posterior, often called a *credible interval*, promises its coverage only on
# average over the prior. We want a {term}`confidence interval`, which promises it for every true
# value.
#
# ## An interval that needs no prior
#
# Laplace noise of scale $b$ is within $b \ln 10$ of zero 90% of the time. If the noise is within
# that distance of zero, then the truth is within that distance of the measurement:
#
# $$
# y - b \ln 10 \;\le\; x \;\le\; y + b \ln 10 .
# $$
#
# This argument uses only the noise, so it holds whatever $x$ is. With $b = 4$ and $y = 11$, the
# distance is 9.2, and the interval is from 2 to 20. We round both ends, and raise them to zero if
# they are negative. Here are both kinds of interval, on the same 5,000 cells.

# %%
reach = 4 * np.log(10)
plain = np.column_stack([measured - reach, measured + reach]).round().clip(0)
compared = {}
for name, (low, high) in {"with the prior": ends.T, "without": plain.T}.items():
    hits = (low <= truth) & (truth <= high)
    compared[name] = [100 * hits.mean(), 100 * hits[truth >= 15].mean(), np.mean(high - low)]
compared = pd.DataFrame(compared, ["% of all cells", "% of large cells", "mean width"]).T
compared.map("{:.0f}".format)

# %% [markdown]
# Without the prior, the large cells are covered too. The price is a wider interval. The library
# pays that price.
#
# ## With the library
#
# `margins=True`, or `--margins` on the command line, adds `low` and `high` to every count. The
# library calls the two ends of the interval the count's {term}`margins <margin>`. It makes them in
# five steps, which are the same for every estimator.
#
# 1. It runs [the pass up and the pass down](14_build_estimator.ipynb#the-pass-up) again, with no
#    shrinking and no stop at zero. This estimate uses the measurements of all levels, and has no
#    bias. Its variance follows from the scales of the noise alone.
# 2. It goes 1.645 standard deviations to each side, and rounds. For Laplace noise that is almost
#    exactly $b \ln 10$, and it holds 90% of normal noise too.
# 3. A cell cannot have more people than the same cell of its parent, or than its whole area. If
#    one of those is known much better, its high end becomes a limit for the cell.
# 4. It lowers the low end of a count that stands out. The largest of a thousand similar cells was
#    probably lifted by its noise. If a count beat $k$ cells that were not far below it, its low end
#    falls by $b \ln k$. That makes a miss on this side $k$ times less likely.
# 5. It stretches the interval, if necessary, to hold the published count. So the two ends need not
#    be equally far from that count.
#
# We try it on four towns, whose true counts are 900, 40, 3 and 0.

# %%
cells = pd.DataFrame({"town": ["a", "b", "c", "d"], "people": [900, 40, 3, 0]})
towns = tabulate(cells, levels=["town"], count="people", domain_is_public=True)
small_method = PrivateCounts(0.5, invariant="total")
small_release = small_method.release(towns, seed=0, margins=True)
print("noisy measurements of the towns:", small_release.measurements.cells[-1].values.ravel())
small_release.to_frame().fillna("")

# %% [markdown]
# The first row is the total. We declared it an {term}`invariant`, so its interval has no width. Now
# compare the other rows with the true counts. One release cannot show whether the promise is kept,
# so we make 100.

# %%
hits = []
for seed in range(100):
    lows, highs = small_method.release(towns, seed=seed, margins=True).bounds(-1)
    hits.append((lows <= towns.counts) & (towns.counts <= highs))
town_coverage = np.mean(hits, axis=0).ravel()
for town, share in zip(cells["town"], town_coverage, strict=True):
    print(f"town {town}: covered in {share:.0%} of the releases")

# %% [markdown]
# Each town is covered about as often as promised, whether it is large or tiny. The empty town is
# covered more often, since an interval that lies below zero is raised to it.
#
# ## Coverage at each level
#
# We now release whole tables of sex by age, and compare each interval with the truth.
#
# The table gives the coverage in per cent, with a row for each level and a column for each budget.
# A value below 90 means that the intervals are too narrow. A value far above it means that they are
# wider than they need to be.


# %% tags=["hide-input"]
def coverage(source, method, seeds):
    table, rows = source.load().by("sex", "age"), []
    for seed in range(seeds):
        release = method.release(table, seed=seed, margins=True)
        for depth, level in enumerate(table.hierarchy.levels, 1):
            (low, high), true = release.bounds(depth), table.by_level[depth]
            rows.append((level, seed, 100 * np.mean((low <= true) & (true <= high))))
    return pd.DataFrame(rows, columns=["level", "seed", "coverage"])


runs = pd.concat(
    page.stored(coverage, source=source, method=PrivateCounts(epsilon), seeds=seeds).assign(
        table=name, epsilon=epsilon
    )
    for name, source in sources.items()
    for epsilon in sorted({1.0, *more_epsilons})
)
means = runs.pivot_table("coverage", ["table", "level"], "epsilon", sort=False)
page.quote(least_cover=f"{means[1.0].min():.0f}%", most_cover=f"{means[1.0].max():.0f}%")
means.map("{:.1f}".format).rename(columns="{:g}".format).rename_axis(columns="% covered at ε")

# %% [markdown]
# No entry is below 90 by more than chance. Step 4 and the rounding lift most a little above it. The
# figure adds the range over the seeds. Note that its vertical axis
# covers only a small range.

# %% tags=["hide-input"]
colours = {level: f"C{place}" for place, level in enumerate(runs["level"].unique())}
lines = {}
figure, axes = plt.subplots(1, len(sources), figsize=(7.5, 3.6), sharey=True, squeeze=False)
for ax, (name, own) in zip(axes[0], runs.groupby("table", sort=False), strict=True):
    for level, found in own.groupby("level", sort=False):
        share = found.groupby("epsilon")["coverage"]
        (lines[level],) = ax.semilogx(share.mean(), "o-", ms=3, color=colours[level])
        low_end, high_end = share.min(), share.max()
        ax.fill_between(low_end.index, low_end, high_end, color=colours[level], alpha=0.2)
    ax.axhline(90, color=COLOURS["real"], lw=1)
    ax.set(title=name if name == "generated" else f"{name} (real)", xlabel="ε")
figure.legend(lines.values(), lines, loc="outside lower center", ncols=5)
axes[0, 0].set_ylabel("% of intervals that hold the truth")
page.show("Coverage at each level. Bands span the seeds, and the line is the promised 90%.")

# %% [markdown]
# At $\varepsilon = 1$ the levels cover {glue:text}`least_cover` to {glue:text}`most_cover`. The
# generated prefectures have few cells, so their coverage varies most between seeds.
#
# At large budgets the coverage tends to rise. Many counts are then exactly right, and an interval
# cannot be narrower than one whole number. Levels with many empty cells have a high coverage too.
#
# ## Coverage of each size
#
# An average can hide groups of cells that are served badly. We take the smallest areas at
# $\varepsilon = 1$, and group their cells by size in two ways: by the published count, which a user
# knows, and by the true count, which a user does not.
#
# We also look at two kinds of unusual place. A *crowded* cell truly holds 20 people or more, and at
# least a fifth of its area. A *planted* one is a care home of 39 to 60 people in three random
# cells, which we put in place of the residents of one area in 200.
#
# Each entry is the coverage of one group, with its standard deviation over the seeds. "Too few"
# marks a group with fewer than ten cells.


# %% tags=["hide-input"]
def coverage_by_group(source, method, seeds):
    table, rows = source.load().by("sex", "age"), []
    for seed in range(seeds):
        rng, true = np.random.default_rng(seed), table.counts.copy()
        areas = rng.choice(len(true), len(true) // 200, replace=False)
        homes = np.zeros(true.shape, bool)
        homes[areas[:, None], rng.random((len(areas), true.shape[1])).argsort()[:, :3]] = True
        true[areas] = 0
        true[homes] = rng.integers(13, 21, homes.sum())
        release = method.release(replace(table, counts=true), seed=seed, margins=True)
        low, high = release.bounds(-1)
        inside = (low <= true) & (true <= high)
        groups = {
            (kind, label): np.digitize(values, [1, 5, 20, 100]) == band
            for kind, values in {"published": release.by_level[-1], "true": true}.items()
            for band, label in enumerate(["0", "1–4", "5–19", "20–99", "100+"])
        }
        crowded = (true >= 20) & (5 * true >= true.sum(axis=1, keepdims=True))
        groups |= {("unusual", "crowded"): crowded & ~homes, ("unusual", "planted"): homes}
        rows += [(*key, seed, inside[own].sum(), own.sum()) for key, own in groups.items()]
    return pd.DataFrame(rows, columns=["kind", "group", "seed", "inside", "cells"])


groups = pd.concat(
    page.stored(coverage_by_group, source=source, method=PrivateCounts(1.0), seeds=seeds).assign(
        table=name
    )
    for name, source in sources.items()
).query("cells >= 10")
groups["coverage"] = 100 * groups["inside"] / groups["cells"]
grouped = groups.groupby(["kind", "group", "table"], sort=False)["coverage"]
least = grouped.mean().groupby("kind").min()
page.quote(**{f"least_{kind}": f"{share:.0f}%" for kind, share in least.items()})
shown = grouped.agg(lambda own: f"{own.mean():.0f} ± {own.std(ddof=0):.0f}")
order = sorted(shown.index.droplevel("table").unique(), key=lambda group: group[0])
shown.unstack().loc[order].fillna("too few").rename_axis(columns="% covered, ± sd over seeds")

# %% [markdown]
# Grouped by the true count, the least coverage is {glue:text}`least_true`, and for the unusual
# places it is {glue:text}`least_unusual`. The estimator may take such a place for noise, but the
# interval does not depend on that.
#
# Grouped by the published count, the least coverage is {glue:text}`least_published`. Step 4 is what
# keeps that up, and the first exercise shows what happens without it.
#
# ## What can go wrong
#
# An honest interval can be too wide to use. The next table gives the mean of high less low for
# the smallest areas, beside the mean count of their cells.


# %% tags=["hide-input"]
def mean_count(source):
    return float(source.load().by("sex", "age").counts.mean())


def mean_width(source, method):
    table = source.load().by("sex", "age")
    low, high = method.release(table, seed=0, margins=True).bounds(-1)
    return float(np.mean(high - low))


widths = pd.DataFrame(
    {
        name: {"mean count": page.stored(mean_count, source=source)}
        | {
            f"width at ε = {epsilon:g}": page.stored(
                mean_width, source=source, method=PrivateCounts(epsilon)
            )
            for epsilon in sorted({1.0, *more_epsilons})
        }
        for name, source in sources.items()
    }
)
widths.map("{:.1f}".format)

# %% [markdown]
# At $\varepsilon = 1$, the interval of a generated block's cell is several times as wide as its
# count. At 0.1 the intervals are hundreds of people wide. That budget measures the cells of the
# smallest areas poorly, or not at all. Their published counts are then guesses from the parent's
# mix. Such guesses are good on average, but nothing that was measured rules out a care home. If
# your users need ranges for small areas, you need a larger budget, or larger cells.
#
# ## Summary
#
# - An interval made from noisy answers costs no privacy.
# - An interval from a posterior is narrow, but it fails the large and unusual cells.
# - An interval around an unbiased estimate holds for every true count. It is wide where little was
#   measured.

# %% tags=["remove-input"]
page.expect(
    {
        "Without the prior, the large cells are covered too": compared.iloc[1, 1] > 85,
        "The price is a wider interval": compared.iloc[1, 2] > compared.iloc[0, 2],
        "Each town is covered about as often as promised": town_coverage > 0.84,
        "No entry is below 90 by more than chance": means > 87,
        "At large budgets the coverage tends to rise": means.columns.max() >= 5
        and means[means.columns.max()].mean() > means[1.0].mean(),
        "holds for every true count": least[["true", "unusual"]] >= 85,
        "keeps that up": least["published"] >= 85,
        "the intervals are hundreds of people wide": 0.1 in more_epsilons
        and (widths.loc["width at ε = 0.1"] > 100).all(),
    }
)

# %% [markdown]
# ## Exercises

# %% [markdown]
# ```{exercise}
# :label: census-margins-1
# A user picks the made-up cells that were *measured* as 20 or more. Predict which of our two
# intervals covers those cells better, and then calculate both.
# ```

# %% [markdown]
# ```{solution-start} census-margins-1
# :class: dropdown
# ```

# %%
for name, (low, high) in {"with the prior": ends.T, "without": plain.T}.items():
    hits = (low <= truth) & (truth <= high)
    print(f"{name}: covers {hits[measured >= 20].mean():.0%}")

# %% [markdown]
# Here the prior wins. Few cells truly hold 20 people, so most of these measurements have large
# positive noise, and the posterior allows for that. Each interval keeps its own promise: one for
# every measurement, if the prior is right, and the other for every true count. Step 4 of the
# library lowers the low ends of just these cells.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-margins-2
# A user adds up 25 cells, and adds up their low and high ends too. How much too wide is that range?
# ```

# %% [markdown]
# ```{solution-start} census-margins-2
# :class: dropdown
# ```
#
# We put the made-up cells into groups of 25, and estimate each cell by the middle of its interval.
# Then we find the range that holds 90% of the errors of the groups' sums.

# %%
errors = (ends.mean(axis=1) - truth).reshape(-1, 25).sum(axis=1)
needed = np.quantile(errors, 0.95) - np.quantile(errors, 0.05)
print(f"the added ends span {25 * np.ptp(ends, axis=1).mean():.0f}; {needed:.0f} would be enough")

# %% [markdown]
# The added ends are several times too wide. They describe the case in which all 25 cells err in the
# same direction. Independent errors partly cancel, so the error of a sum grows as the square root
# of the number of cells. Where the table has a larger area, use that area's own count and interval.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-margins-3
# Cutting 5% from each end is only one way to keep 90%. For a cell that is probably empty, it is
# better to cut everything from the high end. Write a function that finds the *shortest* interval
# that holds at least `level` of a posterior. `chances[x]` is the probability of the count `x`. If
# several intervals are equally short, return any of them.
# ```


# %% tags=["stub"]
def shortest_interval(chances, level):
    """The pair (low, high). Both ends belong to the interval."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_shortest_interval(answer):
    for chances, level, size in [
        ([0.03, 0.94, 0.03], 0.9, 1),
        ([0.25, 0.5, 0.25], 0.5, 1),
        ([0.7, 0.21, 0.03, 0.03, 0.03], 0.9, 2),
        ([0.07, 0.01, 0.01, 0.4, 0.51], 0.9, 2),
        ([0.3, 0.02, 0.03, 0.25, 0.24, 0.16], 0.6, 3),
    ]:
        low, high = answer(np.array(chances), level)
        held = sum(chances[low : high + 1])
        assert held >= level, (
            f"For {chances}, your interval holds only {held:.2f}. Both ends belong to it."
        )
        assert high - low + 1 == size, (
            f"For {chances}, your interval has {high - low + 1} counts, but {size} can hold {level}. The two tails need not be equal."
        )


page.check(check_shortest_interval, shortest_interval)

# %% [markdown]
# ```{solution-start} census-margins-3
# :class: dropdown
# ```
#
# We try the widths in order, from the smallest. For each width we slide the interval along, and
# stop at the first one that holds enough.


# %%
def shortest_interval(chances, level):
    for size in range(1, len(chances) + 1):
        for low in range(len(chances) - size + 1):
            if chances[low : low + size].sum() >= level:
                return low, low + size - 1
    return 0, len(chances) - 1


page.check(check_shortest_interval, shortest_interval)

# %% [markdown]
# A common mistake is to think that equal tails always give the shortest interval. That is so for a
# symmetric bell. The posterior of a small count is far from symmetric.


# %%
def equal_tails(chances, level):
    return np.searchsorted(chances.cumsum(), [(1 - level) / 2, (1 + level) / 2])


page.check(check_shortest_interval, equal_tails)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
