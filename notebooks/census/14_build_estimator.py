# %% [markdown]
# # Build it: the census estimator
#
# The paper's method measures the same people at every level: in their block, in its town, in its
# city, and so on. Yet it never uses the blocks or the towns to estimate the city. It also treats
# each block as if nothing were known about it before. How much better can we do with the *same*
# measurements?
#
# *Goes beyond [Ito, Terada, Kato and Matsui](../../book/references.md). It needs
# [the top-down method](05_top_down.ipynb), and it opens up the `PrivateCounts` of
# [the last page](11_release.ipynb).*
#
# ```{admonition} You will learn
# :class: tip
# - to combine two noisy measurements of one number in the best way
# - to carry evidence up a tree of areas, and whole counts down it
# - to shrink a small area toward its parent, and when that does harm
# - where the library's split of the budget comes from
# ```

# %% tags=["parameters"]
epsilon = 1.0  # the whole budget of the larger toy | 0.05..10
runs = 20  # noise draws | 2..200 | quick: 5
seed = 0  # decides the larger toy and its noise | 0..1000000

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab.census import CountTable, Hierarchy, PrivateCounts, Split
from privtab.compendium import COLOURS, Page

page = Page("census/14_build_estimator", globals(), data="two made-up cities")

# %% [markdown]
# ## A tree of seven counts
#
# An {term}`estimator` is a rule that turns noisy measurements into guesses of the true counts. It
# never reads the true counts. It is therefore {term}`post-processing`, and costs no privacy however
# clever it is.
#
# Our first toy is a city with two towns, each of two blocks. Every area has been measured once,
# with {term}`Laplace noise` of scale $b = 4$. The variance of that noise is $2b^2 = 32$.


# %% tags=["hide-input"]
def draw_tree(texts, colour, caption):
    places = {
        "City": (1.5, 0),
        "Town A": (0.5, 1),
        "Town B": (2.5, 1),
        "Block A1": (0, 2),
        "Block A2": (1, 2),
        "Block B1": (2, 2),
        "Block B2": (3, 2),
    }
    boxes = {
        name: (*place, f"{name}\n{text}", colour)
        for (name, place), text in zip(places.items(), texts, strict=True)
    }
    arrows = [("City", "Town A"), ("City", "Town B")]
    arrows += [(f"Town {town}", f"Block {town}{block}") for town in "AB" for block in "12"]
    page.diagram(boxes, arrows, caption)


true_counts, measured_counts = [60, 50, 10, 20, 30, 9, 1], [68, 47, 13, 23, 33, 12, -5]
draw_tree(
    [f"{y} (true {x})" for y, x in zip(measured_counts, true_counts, strict=True)],
    "grey",
    "The noisy measurement of each area. The estimator does not see the true counts in brackets.",
)

# %% [markdown]
# The measurements disagree. Town A is measured as 47, but its blocks add up to $23 + 33 = 56$. The
# paper's method does not use the 56 to estimate the town. That is a waste, because the 56 is a
# second measurement of the town, with its own independent noise.
#
# ## Two measurements of one number
#
# Let $y_1$ and $y_2$ be independent measurements of one count, with variances $v_1$ and $v_2$. Both
# are {term}`unbiased <bias>`: their errors are zero on average. Give the first a weight $w$, and
# the second the rest:
#
# $$
# \hat{x} = w\,y_1 + (1 - w)\,y_2 .
# $$
#
# The estimate $\hat{x}$ is unbiased for every $w$. A weight multiplies a variance by its square,
# and independent variances add. So the variance of $\hat{x}$ is $w^2 v_1 + (1 - w)^2 v_2$. Its
# derivative with respect to $w$ is $2 w v_1 - 2 (1 - w) v_2$. Setting that to zero gives the best
# weight, and the variance $\hat{v}$ that it leaves:
#
# $$
# w = \frac{v_2}{v_1 + v_2}, \qquad \hat{v} = w\,v_1 .
# $$
#
# ```{admonition} Definition: inverse-variance weighting
# :class: note
# {term}`Inverse-variance weighting` averages independent measurements with weights in proportion to
# $1/v$, one over their variances. These inverses add up: $1/\hat{v} = 1/v_1 + 1/v_2$. So the result
# has less variance than either measurement.
# ```
#
# A diffusion model [averages its two clues](../diffusion/16_build_tabddpm.ipynb) by the same rule.
#
# For town A, $y_1 = 47$ has the variance 32. The sum $y_2 = 56$ holds two draws of noise, so its
# variance is 64. The weight is $64/96 = 2/3$, and the estimate is
# $\tfrac23 \times 47 + \tfrac13 \times 56 = 50$.


# %%
def combine(first, first_variance, second, second_variance):
    """The best average of two independent measurements, and its variance."""
    weight = second_variance / (first_variance + second_variance)
    return weight * first + (1 - weight) * second, weight * first_variance


value, variance = combine(47, 32, 56, 64)
print(f"town A: estimate {value:.1f}, variance {variance:.1f}")

# %% [markdown]
# The variance has fallen from 32 to two thirds of that, and no budget was spent.
#
# ## The pass up
#
# Now repeat that step from the bottom of the tree to the top. Each parent combines its own
# measurement with the sum of its children's *estimates*. The variance of that sum is the sum of
# their variances. We call this {term}`pooling` the levels.
#
# Town B combines 13 with $12 - 5 = 7$, and gets 11. The two towns then add up to 61, with variance
# $4/3 \times 32$. The city's own 68 gets the weight $4/7$, so its estimate is 65.
#
# In the code, a level is an array with a row for each area and a column for each {term}`cell` of
# its table. This toy has only one column. Siblings are in neighbouring rows, and all families of a
# level have the same size.


# %%
def family_sums(children, parents):
    """Add up the rows of `children` into `parents` rows."""
    return children.reshape(parents, -1, children.shape[1]).sum(axis=1)


def pass_up(noisy, noise_variances):
    values, variances = list(noisy), list(noise_variances)
    for level in reversed(range(len(noisy) - 1)):
        parents = len(noisy[level])
        below = family_sums(values[level + 1], parents)
        below_variance = family_sums(variances[level + 1], parents)
        values[level], variances[level] = combine(
            noisy[level], noise_variances[level], below, below_variance
        )
    return values, variances


# %% [markdown]
# We run it on the seven measurements.

# %%
tiny = [np.array([[68]]), np.array([[47], [13]]), np.array([[23], [33], [12], [-5]])]
pooled, pooled_variances = pass_up(tiny, [np.full(level.shape, 32.0) for level in tiny])

LEVELS = ["city", "town", "block"]
for name, values, variances in zip(LEVELS, pooled, pooled_variances, strict=True):
    print(f"{name:5}  estimates {values[:, 0].round(1)}, variance {variances[0, 0]:.1f}")

# %% [markdown]
# These are the numbers that we found by hand. The city's estimate now uses all seven measurements,
# so it is final. The blocks have learned nothing yet, and the levels still disagree: the towns add
# up to 61, not 65.
#
# ## The pass down
#
# The 4 missing people must go to the towns. A town whose estimate is less certain should take more
# of them. So we look for counts $x_i$ that add up to the parent's total $T$, and make
#
# $$
# \sum_i \frac{(x_i - y_i)^2}{v_i}
# $$
#
# as small as possible. Here $y_i$ is child $i$'s estimate from the pass up, and $v_i$ is its
# variance. Try it on two children with the variances 30 and 10, who must gain 4 people. Giving them
# 2 each costs $4/30 + 4/10 = 0.53$. Giving them 3 and 1 costs $9/30 + 1/10 = 0.4$, which is less.
#
# In general, child $i$'s term has the slope $2 (x_i - y_i) / v_i$. If two children have different
# slopes, we can lower the sum by moving a little from the steeper one to the other. So at the best
# answer all slopes are equal, as they are for 3 and 1. Call that slope $2\lambda$. Then each child
# moves by $\lambda v_i$, and the total decides $\lambda$:
#
# $$
# x_i = y_i + \lambda v_i, \qquad \lambda = \frac{T - \sum_j y_j}{\sum_j v_j} .
# $$
#
# The towns have equal variances, so each gains 2, and they become 52 and 13. Town A's blocks must
# then lose 4, and become 21 and 31. Town B's must gain 6, and become 15 and −2.
#
# No count may be negative. So we fix a negative child at zero, and solve again for the others. This
# is the {term}`projection <projection onto the simplex>` of the top-down method, now with weights.


# %%
def fit(values, variances, total):
    """The nearest non-negative values that add up to `total`."""
    free = np.full(len(values), total > 0)  # the children that are not fixed at zero
    while free.any():
        shift = (total - values[free].sum()) / variances[free].sum()
        fitted = np.where(free, values + shift * variances, 0.0)
        if fitted.min() >= 0:
            return fitted
        free = fitted > 0
    return np.zeros(len(values))


print("town B's blocks:  ", fit(np.array([12, -5]), np.array([32, 32]), 13))
print("unequal variances:", fit(np.array([50, 11]), np.array([30, 10]), 65))

# %% [markdown]
# Block B2 stops at zero, and B1 takes all 13. The second line shows the weights at work: a child
# with three times the variance takes three of the four missing people.
#
# ### Whole numbers
#
# Fitted counts are usually fractions. Rounding each to the nearest whole number can break the sum:
# 2.4, 3.3 and 4.3 add up to 10, but round to 2, 3 and 4. The {term}`largest remainder method`
# rounds every count down. It then gives the people who are left, one each, to the counts that lost
# the most.


# %%
def whole(values):
    """Round each value down or up, so that their sum stays the same."""
    values = values.round(9)  # so that 2.9999999999 counts as 3
    rounded = np.floor(values).astype(int)
    left = round(values.sum()) - rounded.sum()
    largest_first = np.argsort((rounded - values).round(6), kind="stable")
    rounded[largest_first[:left]] += 1
    return rounded


print("rounded:", whole(np.array([2.4, 3.3, 4.3])))

# %% [markdown]
# The one person who was left went to the 2.4, and the sum is 10 again.
#
# The pass down joins these steps. It rounds the top level. Then it fits and rounds each family, one
# column at a time, to the finished counts of its parent. The argument `improve` is a place for one
# more step, which we write in the next section.


# %%
def pass_down(values, variances, improve=None):
    tables = [np.maximum(values[0], 0).round().astype(int)]
    for level in range(1, len(values)):
        parents, families = tables[-1], []
        for parent, rows in enumerate(np.split(np.arange(len(values[level])), len(parents))):
            y, v = values[level][rows], variances[level][rows]
            if improve:
                y, v = improve(y, v, parents[parent])
            family = np.zeros(y.shape, int)
            for cell, total in enumerate(parents[parent]):
                family[:, cell] = whole(fit(y[:, cell], v[:, cell], total))
            families.append(family)
        tables.append(np.vstack(families))
    return tables


published = np.concatenate(pass_down(pooled, pooled_variances)).ravel()

# %% tags=["hide-input"]
draw_tree(
    [f"{y} (true {x})" for y, x in zip(published, true_counts, strict=True)],
    "green",
    "After both passes, the counts are whole and non-negative, and they add up.",
)

# %% [markdown]
# Five of the seven counts are nearer to the truth than their measurements were. Town B is as far as
# before, and block B1 is further. An estimator improves the average, and not every count.
#
# The two passes are a fast way to solve one large problem: to find the block counts whose sums fit
# all seven measurements with the least squared error. Hay, Rastogi, Miklau and Suciu proposed them
# for private counts. We can solve that problem directly, with a matrix. It has a row for each
# measurement, with a 1 for each block in that area. `np.linalg.lstsq` finds the blocks with the
# least squared error.

# %%
blocks_in_area = np.vstack([[1, 1, 1, 1], [1, 1, 0, 0], [0, 0, 1, 1], np.eye(4)])
direct = np.linalg.lstsq(blocks_in_area, np.concatenate(tiny).ravel())[0]
print("least squares:", direct.round(1))

# %% [markdown]
# This is our answer by hand, before we removed the −2. The direct way needs a matrix with a column
# for each block, and Japan has about two million. The passes visit each area only twice.
#
# ## Shrinking toward the parent
#
# The passes do little for a block, whose counts are often smaller than the noise. But we know
# something about a block before we measure it: it is probably rather like its town.
#
# Recall that an area's {term}`mix` is the share of its people in each cell. Suppose that a block
# has 40 people, and that 10% of its town are in one age band. We then expect $m = 4$ people in that
# cell. How far from 4 may the truth be? [The page on geography](10_geography.ipynb) gave the
# variance as $m + s^2 m^2$, where $s$ is the {term}`spread beyond chance`. It also found that the
# spread is smaller in larger areas, whose cells are larger too. It gave no formula for this, so we
# *assume* a simple one: $s^2 = 1/(2\sqrt{m})$. That gives $s \approx 0.3$ for a cell of 25 people,
# which is about what that page found for areas of several hundred people. The variance between
# areas is then
#
# $$
# V(m) = m + \tfrac12\, m^{1.5} .
# $$
#
# So $V(4) = 8$. Now the measurement says $y = 14$, with variance $v = 32$. We treat the expected
# count as a second measurement, and combine the two as before:
#
# $$
# \hat{x} = m + \frac{V}{V + v}\,(y - m) .
# $$
#
# The measurement gets the weight $8/40$, and the estimate is 6. Moving a noisy count toward an
# expected one is called {term}`shrinkage`. A large cell has a large $V$, so it hardly moves.
#
# We do not know the block's 40 people exactly. So the code first estimates each sibling's size, by
# adding up its noisy cells and fitting these sums to the parent's population.


# %%
def variation(expected):
    return expected + expected**1.5 / 2


def shrink(values, variances, parent):
    """Move each sibling's cells toward its size times the parent's mix."""
    sizes = fit(values.sum(axis=1), variances.sum(axis=1), parent.sum())
    mix = parent / max(parent.sum(), 1)
    expected = np.maximum(np.outer(sizes, mix), 0.1)  # a variance of 0 would ignore the data
    return combine(values, variances, expected, variation(expected))


value, variance = combine(14, 32, 4, variation(4))
print(f"the cell above: estimate {value:.1f}, variance {variance:.1f}")

# %% [markdown]
# The variance is a fifth of the noise's. That is a far larger gain than pooling gave, but it holds
# only if the block really is like its town.
#
# ## A larger toy
#
# To measure the gains we need more areas. The folded cell invents a city of 8 towns, each with 10
# blocks, and counts its people in 12 age bands. Blocks differ in size, and towns and blocks differ
# in their mix. `truth` holds the three levels.

# %% tags=["hide-input"]
rng = np.random.default_rng(seed)
town_mixes = np.linspace(1.5, 0.5, 12) * rng.lognormal(0, 0.2, (8, 12))
block_mixes = town_mixes.repeat(10, axis=0) * rng.lognormal(0, 0.3, (80, 12))
block_mixes /= block_mixes.sum(axis=1, keepdims=True)
blocks = rng.poisson(rng.gamma(2, 15, (80, 1)) * block_mixes)
truth = [family_sums(blocks, 1), family_sums(blocks, 8), blocks]
print(f"{blocks.sum():,} people; a block's cell holds {blocks.mean():.1f} on average")

# %% [markdown]
# Each of the three levels gets a third of the {term}`budget` $\varepsilon$ = {glue:text}`epsilon`,
# so the noise has the scale $3/\varepsilon$. Our estimator has three forms, each of which adds a
# step to the one before. The first, "project", is the paper's method with rounding.


# %%
def measure(tables, rng):
    scale = len(tables) / epsilon
    noisy = [table + rng.laplace(0, scale, table.shape) for table in tables]
    return noisy, [np.full(table.shape, 2 * scale**2) for table in tables]


def estimate(noisy, variances, form):
    if form != "project":
        noisy, variances = pass_up(noisy, variances)
    return pass_down(noisy, variances, shrink if form == "shrink" else None)


# %% [markdown]
# We give all three forms the same noisy measurements, and take the mean absolute error
# ({term}`MAE`) of each level over several draws. The noise comes from a {term}`seed`, so this is an
# experiment and not a release.


# %%
def mae(estimates):
    """The error of each level, averaged over a list of runs."""
    errors = [[np.abs(run[level] - truth[level]).mean() for level in range(3)] for run in estimates]
    return pd.Series(np.mean(errors, axis=0), LEVELS)


FORMS = ["project", "pool", "shrink"]
draws = [measure(truth, rng) for _ in range(runs)]
ours = pd.DataFrame({form: mae([estimate(*draw, form) for draw in draws]) for form in FORMS})
ours.T.rename_axis(columns="MAE")

# %% tags=["remove-input"]
page.quote(
    epsilon=f"{epsilon:g}",
    pool_gain=f"{1 - ours.loc['town', 'pool'] / ours.loc['town', 'project']:.0%}",
    shrink_gain=f"{1 - ours.loc['block', 'shrink'] / ours.loc['block', 'pool']:.0%}",
)

# %% [markdown]
# Each row is a form, and each column a level. Read down a column to see what each step gains.
# Pooling removes only {glue:text}`pool_gain` of the towns' error, because the sum of ten noisy
# blocks is a poor measurement. Shrinking does much more for the blocks: it removes
# {glue:text}`shrink_gain` of their error. It cannot change the city, which has no parent.
#
# ## Splitting the budget
#
# So far every level had the same share. Without shrinking that is sensible. A level with the share
# $a$ has noise of scale $1/(a\varepsilon)$, and the sum of these scales is least when the shares
# are equal. With shrinking, some measurements are worth more than others. For small budgets, the
# library's {term}`split <budget split>` gives each level a weight, from three ideas. They lead to a
# useful rule, but do not prove that it is the best. The first idea is the one to remember: do not
# pay for a measurement that the estimator will ignore. The other two are corrections to it. Each
# idea has one constant, and the next page chooses the three by experiment.
#
# **1. Measure cells only where they vary by more than the noise.** Shrinking gives a measurement
# the weight $V/(V + v)$. If the noise's variance $v$ is far above the variation $V$, the estimator
# almost ignores the measurement, and its budget is wasted. So we take that weight as the
# *usefulness* $u$ of a level's cells:
#
# $$
# m = \frac{N}{A\,C}, \qquad u = \frac{V(m)}{V(m) + \kappa^2 b^2} .
# $$
#
# Here $N$ is the population, $A$ the number of areas in the level, and $C$ the number of cells in
# an area's table. So $m$ is the count that we expect in a typical cell. The scale $b$ is that of an
# equal split. The constant $\kappa$ (kappa) says where usefulness is one half: where the standard
# deviation between areas is $\kappa$ times $b$. The noise's variance $2b^2$ suggests
# $\kappa = 1.4$, and the library uses 1.
#
# **2. Where cells are too small, measure totals.** Shrinking needs each area's size. The sum of $C$
# noisy cells has $C$ times the variance of one count, so it is better to measure the area's total
# directly. The totals get a part $t = 0.1$ of the weight $1 - u$ that the cells did not take.
#
# **3. Children measure their parent too.** The sum of $n$ children has $n$ times the variance. In
# the pass up it is therefore worth $1/n$ of a measurement, and the parent needs only the other
# $1 - 1/n$. We take $n$ as the mean number of children, and for the lowest level this factor is 1.
# We raise the factor to a power $\omega$ (omega). With $\omega = 1$ it applies in full, and with
# $\omega = 0$ it has no effect. Together:
#
# $$
# \begin{aligned}
# w_\text{cells} &= u\,(1 - 1/n)^\omega, \\
# w_\text{totals} &= t\,(1 - u)\,(1 - 1/n)^\omega .
# \end{aligned}
# $$
#
# By hand, take blocks with $m = 4$ and $b = 4$. Then $V = 8$ and $u = 8/24 = 1/3$. Their cells
# weigh 0.33, and their totals 0.07.
#
# Three small steps finish the rule. A weight below 1.5% of the sum becomes zero, since it would buy
# almost pure noise. The top level's cells are raised to the largest of the weights, since every
# mix comes from them. Last, we divide by the sum to get shares.


# %%
def budget_shares(areas, cells, people, scale, kappa=1.0, t=0.1, omega=1.0):
    """A row for each level, with the budget's share for its cells and for its totals."""
    between_areas = variation(people / (areas * cells))
    useful = between_areas / (between_areas + kappa**2 * scale**2)
    children = np.append(areas[1:] / areas[:-1], np.inf)
    needed = (1 - 1 / children) ** omega
    weights = np.column_stack([useful * needed, t * (1 - useful) * needed])
    weights[weights < 0.015 * weights.sum()] = 0
    weights[0, 0] = weights.max()
    return weights / weights.sum()


areas = np.array([1, 8, 80])
shares = budget_shares(areas, cells=12, people=blocks.sum(), scale=3 / epsilon)
pd.DataFrame(shares, LEVELS, ["cells", "totals"]).rename_axis(columns="share")

# %% [markdown]
# The six shares add up to 1. The cells of the city and of the towns are large, so they are worth
# measuring, and their totals get nothing. The blocks' cells get less than a third, and a little
# goes to the blocks' totals. The figure repeats the calculation for many budgets. Its small jumps
# are where a weight falls below the limit of 1.5%.

# %% tags=["hide-input"]
budgets = np.geomspace(0.05, 10, 120)
curves = np.array([budget_shares(areas, 12, blocks.sum(), 3 / each) for each in budgets])
for level, name in enumerate(LEVELS):
    plt.semilogx(budgets, curves[:, level, 0], color=f"C{level}", label=f"{name} cells")
plt.semilogx(budgets, curves[:, :, 1].sum(axis=1), "--", color=COLOURS["real"], label="all totals")
plt.gca().set(xlabel="The whole budget ε", ylabel="Share of the budget")
plt.legend()
page.show("The split of the larger toy. A small budget goes to large areas and to totals.")

# %% [markdown]
# With a large budget every cell is worth measuring, and the split is nearly equal. With a small
# one, the blocks' cells are not measured at all. They are then estimated from the block's total and
# the town's mix.
#
# The rule reads only public facts, and the population $N$. We used the true $N$ in this experiment.
# A release that uses the rule first spends 1% of its budget on a noisy one, and its {term}`ledger`
# shows that.
#
# ## Handing a share down
#
# The rule treats all the areas of a level alike. But a town with two blocks differs from a town
# with fifty. Suppose that we do not measure the town at all, and give its share to its $n$ blocks.
# Each person is still charged the same in all, so the guarantee does not change.
#
# With equal shares, the blocks' budget doubles. That halves the scale of their noise, and divides
# its variance $v$ by four. The town is then the sum of its blocks, with the variance $nv/4$. If we
# measure both levels and pool them, the town has $nv/(n + 1)$. The next cell compares the two, in
# units of $v$.

# %%
sizes = np.array([1, 2, 3, 5, 10, 50])
town_variances = {"both measured": combine(0, 1, 0, sizes)[1], "handed down": sizes / 4}
pd.DataFrame(town_variances, pd.Index(sizes, name="blocks")).T.map("{:.2f}".format)

# %% [markdown]
# With up to three blocks, the town loses nothing, and its blocks gain much. With fifty, the town
# would be far worse. The library hands a parent's share down if the parent's variance grows by at
# most a half, which here means up to five children. The list of areas is public, so this choice
# costs no privacy. It also needs no shrinking, so it adds no bias. Our toy has families of 8 and
# 10, and is not changed by it.
#
# ## What can go wrong
#
# Shrinking assumes that a block is much like its town. A care home is not. We replace the people of
# one block by 40 residents in the oldest age band, and estimate that cell.

# %%
with_home = blocks.copy()
with_home[0] = 0
with_home[0, -1] = 40
home_levels = [family_sums(with_home, 1), family_sums(with_home, 8), with_home]

home_draws = [measure(home_levels, rng) for _ in range(runs)]
kept = {}
for form in ("pool", "shrink"):
    kept[form] = np.mean([estimate(*draw, form)[-1][0, -1] for draw in home_draws])
    print(f"{form}: {kept[form]:.0f} of the 40 residents are published, on average")

# %% [markdown]
# Shrinking loses many of the residents. It takes them for noise, and moves them to other blocks.
# This error has the same direction in every run, so it is a {term}`bias`. The MAE hardly shows it,
# since it is one cell among 960. The unequal split makes it worse, because it measures the blocks
# less well. [The next page](12_beyond.ipynb) gives a cure, which changes both the shrinking and the
# split.
#
# ## The same toy in the library
#
# `Split` is the library's form of our rule. It calls $\kappa$ `knee`, because the curve of
# usefulness bends there. It calls $t$ `totals`, and $\omega$ `overlap`. The next page chooses their
# values by experiment. We turn off `unusual_places`, which belongs to that cure and would make
# the split equal. The folded cell gives it our toy.

# %% tags=["hide-input"]
tree = Hierarchy(("town", "block"), ([0, 8], np.arange(0, 81, 10)))
rule = Split(knee=1.0, totals=0.1, overlap=1.0, unusual_places=False)
theirs = rule.shares(tree, 12, blocks.sum(), 3 / epsilon, measured=np.full(3, True))
print("our shares for cells:", shares[:, 0].round(3))
print("the library's:       ", theirs[:, 0].round(3))

# %% [markdown]
# The shares are the same. Next we compare the estimators, with an equal split. A release keeps its
# noisy measurements. So we can give our code the very numbers that the library had.

# %% tags=["hide-input"]
table = CountTable(tree, {"age": [str(band) for band in range(12)]}, blocks)
compared = {}
for form in FORMS:
    method = PrivateCounts(epsilon, split=Split(0, 0, 0), estimator=form)
    releases = [method.release(table, seed=seed + run) for run in range(runs)]
    by_us = []
    for release in releases:
        levels = release.measurements.cells
        variances = [np.outer(level.variances, np.ones(12)) for level in levels]
        by_us.append(estimate([level.values for level in levels], variances, form))
    compared[f"{form}, ours"] = mae(by_us)
    compared[f"{form}, library"] = mae([release.by_level for release in releases])
pd.DataFrame(compared).T.rename_axis(columns="MAE")

# %% [markdown]
# Compare the rows in pairs. For "project" and "pool", our errors and the library's are almost
# equal. The small differences come from rounding. The library's shrinking is a little better than
# ours for blocks. These runs have new noise, so our numbers differ a little from those of the
# earlier table.
#
# All those rows had the equal split. What does our rule for the split change? We let the library
# shrink with it, and then run the library's default, which has every step.

# %% tags=["hide-input"]
methods = {
    "shrink, unequal split": PrivateCounts(epsilon, split=rule, estimator="shrink"),
    "library's default": PrivateCounts(epsilon),
}
splits = {"shrink, equal split": compared["shrink, library"]}
for name, method in methods.items():
    splits[name] = mae([method.estimate(table, seed=seed + run) for run in range(runs)])
splits = pd.DataFrame(splits).T.rename_axis(columns="MAE")
splits

# %% [markdown]
# The unequal split gives the city and the towns more of the budget, so their errors fall. The
# blocks pay for it, and their error rises. A split can only move accuracy between the levels. This
# one lowers the sum of the three errors, but an office that cares only about blocks should not use
# it.
#
# The default gives up most of these gains, to keep unusual places. At this budget it splits
# equally, and it shrinks only the areas that cannot be hiding one. This toy has no such place, so
# here we see only the price: its blocks are between those of "pool" and of "shrink". The next page
# measures both the price and what it buys.
#
# The library adds these steps to ours. We only name them, and you do not need their details.
#
# - **It learns the variation.** We fixed $V$ by a rule. The library measures how far the noisy
#   counts are from the expected ones, and subtracts the variance of the noise. It shrinks the sizes
#   of areas too.
# - **It uses the shape of the noise.** Our average uses only variances. The library weighs every
#   possible whole count, as [the page on intervals](13_margins.ipynb) will show.
# - **It links cells.** A block with more men of 30 than expected probably has more women of 30 too.
#   It learns such patterns from all areas, and corrects each expected count by the area's other
#   cells.
# - **It publishes medians at small budgets.** A small cell's median is below its mean, so it puts
#   fewer people into empty cells.
# - **It rounds with a memory.** A tiny block could be rounded down in every cell, and lose all its
#   people. So an area that was rounded down is favoured in its next cell.
#
# ## Summary
#
# - Independent measurements are best combined with weights of one over their variances.
# - The pass up gives each area the evidence below it. The pass down makes the counts whole,
#   non-negative and consistent.
# - Shrinking cuts the error of small cells, but it is biased against unusual places.
# - At small budgets, the split spends on cells where they vary by more than the noise, and on
#   totals elsewhere.
# - A parent with few children is best measured through them.

# %% tags=["remove-input"]
found = pd.DataFrame(compared)
before, after = (abs(np.subtract(each, true_counts)) for each in (measured_counts, published))
page.expect(
    {
        "Five of the seven counts are nearer to the truth": (after < before).sum() == 5,
        "Shrinking does much more for the blocks": ours.loc["block", "shrink"]
        < 0.9 * ours.loc["block", "pool"],
        "get less than a third": shares[2, 0] < 1 / 3,
        "Shrinking loses many of the residents": kept["shrink"] < 0.8 * kept["pool"],
        "The shares are the same": np.allclose(shares, theirs),
        "are almost equal": [
            np.allclose(found[f"{form}, ours"], found[f"{form}, library"], rtol=0.05)
            for form in FORMS[:2]
        ],
        "shrinking is a little better than ours for blocks": found.loc["block", "shrink, library"]
        < found.loc["block", "shrink, ours"],
        "so their errors fall": splits.iloc[1, :2] < splits.iloc[0, :2],
        "and their error rises": splits.iloc[1, 2] > splits.iloc[0, 2],
        "lowers the sum of the three errors": splits.iloc[1].sum() < splits.iloc[0].sum(),
        "its blocks are between those of": splits.iloc[0, 2]
        < splits.iloc[2, 2]
        < found.loc["block", "pool, library"],
        "their totals get nothing": shares[:2, 1] == 0,
    }
)

# %% [markdown]
# ## Exercises

# %% [markdown]
# ```{exercise}
# :label: census-build-estimator-1
# A town is measured together with its $n$ blocks, all with the same noise. By how much does the
# pass up cut its standard deviation? Where does pooling pay?
# ```

# %% [markdown]
# ```{solution-start} census-build-estimator-1
# :class: dropdown
# ```
#
# The town's own variance is $v$, and that of the sum is $nv$. The inverses add up to
# $(n + 1)/(nv)$. So the standard deviation is multiplied by $\sqrt{n/(n + 1)}$.

# %%
for n in (1, 2, 10, 100):
    print(f"n = {n}: {1 - np.sqrt(combine(0, 1, 0, n)[1]):.1%} less")

# %% [markdown]
# Pooling pays only in small families. The sum of a hundred noisy children says almost nothing.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-build-estimator-2
# A town has a single block, and each of the two levels has a budget of 0.25. We could measure both
# and pool them, or measure once with a budget of 0.5. Predict which has less variance, and then
# calculate both.
# ```

# %% [markdown]
# ```{solution-start} census-build-estimator-2
# :class: dropdown
# ```

# %%
twice = combine(0, 2 / 0.25**2, 0, 2 / 0.25**2)[1]
print(f"variance if measured twice: {twice:.0f}; if measured once: {2 / 0.5**2:.0f}")

# %% [markdown]
# One measurement is better. Pooling two equal measurements halves the variance. Doubling the budget
# halves the *scale* of Laplace noise, and so divides the variance by four.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-build-estimator-3
# Real families differ in size, and some branches are deeper than others. Write the pass up for any
# tree. `children` maps each parent's name to a list of its children's names. `measured` maps every
# area's name to its noisy count and that count's variance. Return the pooled estimate of `area`,
# from all the measurements in it and below it, and the variance of that estimate. You may use
# `combine`. Hint: the function can call itself.
# ```


# %% tags=["stub"]
def pool_tree(area, children, measured):
    """The pair (estimate, variance) for this area."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_pool_tree(answer):
    children = {"city": ["a", "b"], "a": ["a1", "a2", "a3"]}
    measured = {"city": (70, 1), "a": (50, 1), "b": (10, 2.25)}
    measured |= {"a1": (20, 1), "a2": (25, 1), "a3": (13, 1)}
    for area, wanted, hint in [
        ("b", (10, 2.25), "An area with no children keeps its own measurement."),
        ("a", (52, 0.75), "A sum of children has the sum of their variances."),
        ("city", (68, 0.75), "Use the children's pooled estimates, and their pooled variances."),
    ]:
        found = answer(area, children, measured)
        assert np.shape(found) == (2,), "Return the estimate and its variance."
        assert np.allclose(found, wanted), (
            f"Area {area} has the estimate and variance {wanted}, not ({found[0]:.3g}, {found[1]:.3g}). {hint}"
        )


page.check(check_pool_tree, pool_tree)

# %% [markdown]
# ```{solution-start} census-build-estimator-3
# :class: dropdown
# ```
#
# Pool each child first. Add up the children's estimates and their variances, and then combine that
# sum with the area's own measurement.


# %%
def pool_tree(area, children, measured):
    own, own_variance = measured[area]
    if area not in children:
        return own, own_variance
    below, below_variance = 0, 0
    for child in children[area]:
        value, variance = pool_tree(child, children, measured)
        below += value
        below_variance += variance
    return combine(own, own_variance, below, below_variance)


page.check(check_pool_tree, pool_tree)

# %% [markdown]
# A common mistake is to add up the children's raw measurements. The evidence of the grandchildren
# then never reaches the top.


# %%
def one_level_only(area, children, measured):
    if area not in children:
        return measured[area]
    below = np.sum([measured[child] for child in children[area]], axis=0)
    return combine(*measured[area], *below)


page.check(check_pool_tree, one_level_only)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
