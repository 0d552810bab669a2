# %% [markdown]
# # Bottom-up, top-down, and the projection
#
# A census publishes counts for the nation, for each city and for each block of homes. If we add
# noise to all of them, some counts become negative, and the towns no longer add up to their city.
# Users accept neither. How can the table be repaired without looking at the true counts again?
#
# We need [Laplace noise for counts](01_pure_dp.ipynb), and the rules of
# [composition](../foundations/04_composition.ipynb).
#
# *Covers section 3.1 of [Ito, Terada, Kato and Matsui](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - how the areas of a census form a tree, and what it costs to measure the tree
# - how to make noisy counts non-negative and consistent, at no cost in privacy
# - why summing noisy blocks ruins large areas, and how the top-down method avoids that
# ```

# %% tags=["parameters"]
epsilon = 1.0  # the whole budget | 0.01..20
seeds = 5  # noise draws | 1..100 | quick: 2
seed = 0  # the first of them | 0..1000000

# %%
from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab.census import Japan, PaperTopDown, level_errors, project
from privtab.compendium import COLOURS, Claim, Page
from privtab.compendium.claims import unpaired

page = Page(
    "census/05_top_down", globals(), data="generated Tottori and Shimane, by sex and labour status"
)
table = Japan(prefectures=(31, 32)).load().by("sex", "labour")

# %% [markdown]
# ## The census tree
#
# Japan is divided into 47 prefectures. Each prefecture is divided into municipalities, each with
# its own local government. Our small examples call a municipality a city. Each municipality is
# divided into towns. In this part a town is only a named district, often of a few hundred people.
# We divide each town into blocks of a few dozen homes. Such a tree of areas is called a
# {term}`hierarchy`. The next cell draws one branch of it.

# %% tags=["hide-input"]
page.diagram(
    {
        "nation": (1.5, 0, "Nation", "grey"),
        "tottori": (1, 1, "Prefecture\nTottori", "blue"),
        "shimane": (2.5, 1, "Prefecture\nShimane", "grey"),
        "city 1": (0.3, 2, "Municipality 1", "grey"),
        "city 2": (1.5, 2, "Municipality 2", "blue"),
        "town 1": (1, 3, "Town 1", "blue"),
        "town 2": (2.5, 3, "Town 2", "grey"),
        "block 1": (0, 4, "Block 1", "grey"),
        "block 2": (1, 4, "Block 2", "blue"),
        "block 3": (2, 4, "Block 3", "grey"),
    },
    [
        ("nation", "tottori"),
        ("nation", "shimane"),
        ("tottori", "city 1"),
        ("tottori", "city 2"),
        ("city 2", "town 1"),
        ("city 2", "town 2"),
        ("town 1", "block 1"),
        ("town 1", "block 2"),
        ("town 1", "block 3"),
    ],
    "Part of the census tree. A person in block 2 is counted in the four blue areas, and in the nation.",
)

# %% [markdown]
# Each row of the picture is a *level*. An arrow goes from a *parent* to one of its *children*.
# Children of the same parent are *siblings*, and together they are a *family*.
#
# Every area has the same cross-table. On this page it counts people by sex and by labour status,
# which is employed, unemployed, or not in the labour force. Each of the six combinations is a
# {term}`cell` of the table. In this part, "cell" has that meaning unless we speak of code.
#
# We use two prefectures, Tottori and Shimane, and treat the two together as the nation. They are
# real prefectures, and their populations here are real. The smaller areas and their people are
# generated, as [the next page](06_setup.ipynb) explains. `table.by_level` holds an array for each
# level, with a row for each area and a column for each cell.

# %%
for name, counts in zip(["nation", *table.hierarchy.levels], table.by_level, strict=True):
    print(f"{name:12} areas: {len(counts):6,}   people in a mean cell: {counts.mean():9,.1f}")

# %% [markdown]
# Going down the tree, the areas become many and their counts small. Noise of a few people is
# nothing to a prefecture, but it is a large part of a block's cell.
#
# What does it cost to measure this tree? A person is in exactly one cell of one area at each level.
# So a whole level has {term}`sensitivity` 1, however many areas it has. With a {term}`budget` of
# $\varepsilon$, one level needs {term}`Laplace noise` of scale $1/\varepsilon$. The four levels
# count the *same* people, so their costs add up. To measure all four, we give each $\varepsilon/4$,
# and the scale becomes $4/\varepsilon$. Like the paper, we publish the nation's table with no
# noise. The next page says what that choice gives up.
#
# ## Three towns by hand
#
# A city has 10 unemployed men. Its three towns' noisy counts are 9, 5 and −3. Two things are wrong:
# one count is negative, and the sum is 11. We want to change the three numbers as little as
# possible, so that both faults disappear.
#
# Take 1/3 from each, and the sum is right, but the third is still negative. So fix that one at 0.
# The other two add up to 14, so take 2 from each. The result is **7, 3, 0**.
#
# Now we state the problem in general. Let $y_i$ be the noisy count of child $i$, and $T$ the count
# of the parent. We look for the numbers $x_i$ that solve
#
# $$
# \begin{aligned}
# \text{minimise} \quad & \sum_i (x_i - y_i)^2 \\
# \text{with} \quad & x_i \ge 0, \quad \sum_i x_i = T.
# \end{aligned}
# $$
#
# Think of a list of counts as a point. For two towns with $T = 10$, the allowed points include (10,
# 0), (7, 3) and (0, 10), and they fill a straight line. For three towns they fill a triangle. Such
# a shape is called a *simplex*. The answer is the point of that shape nearest to the noisy counts,
# and is called their {term}`projection onto the simplex`. It always has the form
#
# $$
# x_i = \max(0,\ y_i - \tau),
# $$
#
# with one shift $\tau$ (tau) for the whole family. Why one shift? Suppose that we take 3 from one
# child and 1 from another, at a cost of $9 + 1 = 10$. Taking 2 from each removes as many people,
# and costs only 8. Unequal changes can always be improved in this way, unless a child has already
# reached zero.
#
# ### Finding the shift
#
# If exactly the $j$ largest children stay above zero, then they must add up to $T$ after the shift.
# So the shift would be
#
# $$
# \tau_j = \frac{\text{sum of the } j \text{ largest} - T}{j}.
# $$
#
# We do not know $j$, so we compute all the candidates. In our example they are $(9 - 10)/1 = -1$,
# $(14 - 10)/2 = 2$ and $(11 - 10)/3 = 1/3$. The right one is always the largest, for two reasons.
# Any $j$ children together may hold at most $T$, so the true shift is at least $\tau_j$ for every
# $j$. And it equals one of the candidates, namely the one with the right $j$. Here the shift is 2.


# %%
def onto_simplex(noisy, total):
    largest_first = np.sort(noisy)[::-1]
    shifts = (largest_first.cumsum() - total) / np.arange(1, len(noisy) + 1)
    return np.maximum(noisy - shifts.max(), 0)


towns = np.array([9, 5, -3])
print("our function:", onto_simplex(towns, 10))
print("the library: ", project(towns, 10))

# %% [markdown]
# Both lines agree with our answer by hand. The library's `project` can also take a table, and then
# projects each column onto its own total. We use it from here on. The next figure shows the
# projection in two ways.

# %% tags=["hide-input"]
_, (left, right) = plt.subplots(1, 2)
left.plot([0, 10], [10, 0], color=COLOURS["real"], lw=3, label="simplex")
for point in np.array([[8, 7], [2, 3], [13, -1], [-3, 11], [7, -1]]):
    left.annotate("", onto_simplex(point, 10), point, arrowprops={"arrowstyle": "->"})
    left.plot(*point, "o", color=COLOURS["Laplace"])
left.set(xlabel="First town", ylabel="Second town", aspect="equal")
left.legend()
noisy = np.array([14.0, 9, 6, 3, 1, -2, -4])
fitted = onto_simplex(noisy, 22)
right.bar(np.arange(1, 8) - 0.2, noisy, 0.4, color=COLOURS["Laplace"], label="noisy")
right.bar(np.arange(1, 8) + 0.2, fitted, 0.4, color=COLOURS["real"], label="projected")
right.axhline(noisy[0] - fitted[0], color="#555555", ls=":", label="shift τ")
right.set(xlabel="Town", ylabel="People")
right.legend()
page.show(
    "Left: noisy pairs move to the nearest pair that adds up to 10. Right: seven towns lose the same shift, and stop at zero."
)

# %% [markdown]
# On the left there are two towns, so the simplex is a line from (10, 0) to (0, 10). Each noisy pair
# moves straight to that line. A pair that lies beyond an end of the line moves to that end, where
# one town is empty. On the right, seven towns must add up to 22. Every black bar is its orange bar
# less the same shift. The three towns below the dotted line become zero.
#
# The projection reads only noisy numbers and a total that is already public. It is
# {term}`post-processing`, so it costs no privacy.
#
# ## Two ways to fill a hierarchy
#
# The projection repairs one family. There are two natural ways to use it for a whole tree.
#
# The {term}`bottom-up` method measures only the blocks, so it can give them the whole budget. It
# projects all the blocks together onto the national table. Each larger area is then the sum of its
# blocks. To add up families, we must know which rows belong together. Siblings are in neighbouring
# rows, and an array `starts` lists the row at which each family begins. Its last entry marks the
# end. `np.add.reduceat` adds up the rows from each start to the next. Here is an example with five
# blocks in two towns.

# %%
five_blocks, starts = np.array([4, 1, 7, 2, 6]), [0, 3, 5]
print("first and last row + 1 of each town:", list(pairwise(starts)))
print("sum of each town:", np.add.reduceat(five_blocks, starts[:-1]))

# %% [markdown]
# The first town has rows 0 to 2, and the second has rows 3 and 4. `table.hierarchy.starts` holds
# one such array for each level. `table.counts` is the array of the blocks.


# %%
def bottom_up(table, rng):
    noisy = table.counts + rng.laplace(0, 1 / epsilon, table.counts.shape)
    nation = table.by_level[0][0]  # the top level's only row
    tables = [project(noisy, nation)]
    for starts in reversed(table.hierarchy.starts):
        tables.insert(0, np.add.reduceat(tables[0], starts[:-1]))
    return tables


# %% [markdown]
# We can predict its weakness. The variances of independent noises add. So an area of $n$ blocks has
# $\sqrt{n}$ times the noise of one block. For a prefecture of 10,000 blocks, that is 100 times.
#
# The {term}`top-down` method measures every level, each with a quarter of the budget. It projects
# the noisy prefectures onto the nation. Then it projects each prefecture's noisy municipalities
# onto *that result*, and so on down. A finished level is never changed again, so the noise of the
# blocks cannot reach the cities.


# %%
def top_down(table, rng, shares=(0.25, 0.25, 0.25, 0.25)):
    tables = [table.by_level[0]]  # the exact national table
    for level, share in enumerate(shares):
        truth = table.by_level[level + 1]
        noisy = truth + rng.laplace(0, 1 / (share * epsilon), truth.shape)
        families = []
        for parent, (first, last) in enumerate(pairwise(table.hierarchy.starts[level])):
            families.append(project(noisy[first:last], tables[level][parent]))
        tables.append(np.vstack(families))
    return tables


# %% [markdown]
# Only the line that adds the noise uses the true counts below the nation.
#
# To compare the methods we use the mean absolute error, or {term}`MAE`. For each cell of a level we
# take the distance between the published and the true count, and then we average these distances.
# Laplace noise of scale $b$ has an MAE of exactly $b$. The folded cell runs each method at
# $\varepsilon$ = {glue:text}`epsilon` with several seeds, and prints the mean for each level. It
# also runs `PaperTopDown`, the library's faster form of our function, once. The noise comes from
# seeds, so these runs are {term}`experiments <experiment>`, and not releases.

# %% tags=["hide-input"]
errors = pd.concat(
    {
        (name, each): level_errors(table, method(table, np.random.default_rng(each)))["MAE"]
        for name, method in {"bottom-up": bottom_up, "top-down": top_down}.items()
        for each in range(seed, seed + seeds)
    },
    names=["method", "seed"],
).unstack("level")[list(table.hierarchy.levels)]

library = level_errors(table, PaperTopDown(epsilon).estimate(table, seed=0))["MAE"]
page.quote(epsilon=f"{epsilon:g}", **errors.loc["top-down"].mean())
piled = errors.loc["bottom-up"].mean()
page.quote(piled_prefecture=f"{piled['prefecture']:.0f}", piled_block=piled["block"])
shown = errors.groupby("method").mean()
shown.loc["library's top-down, one seed"] = library
shown.rename_axis(columns="MAE")

# %% [markdown]
# Read the first two rows from left to right. Bottom-up misses a prefecture's cell by
# {glue:text}`piled_prefecture` people, and top-down by only {glue:text}`prefecture`. For blocks the
# order is reversed: {glue:text}`piled_block` against {glue:text}`block`. The library agrees with
# our function for blocks. It uses other random draws, and the two prefectures have only 12 cells,
# so their error varies much from seed to seed. The figure shows each seed, on a logarithmic axis.

# %% tags=["hide-input"]
for name, colour in {"bottom-up": COLOURS["independent"], "top-down": COLOURS["Laplace"]}.items():
    plt.semilogy(errors.loc[name].T, "o-", color=colour, lw=0.8)[0].set_label(name)
plt.gca().set(xlabel="Level", ylabel="Mean absolute error (people)")
plt.legend()
page.show(
    "Generated data, a line per seed. Bottom-up piles the noise of every block into the large areas."
)

# %% [markdown]
# The top-down lines are nearly flat: each level has about the error of its own noise. The bottom-up
# lines rise steeply towards the large areas. Top-down pays for its good upper levels with worse
# small areas, since blocks get only a quarter of the budget. The paper cites an earlier study in
# which top-down was the more accurate method. The next cell records what we found for that claim.
# The paper does not say for which level it holds. An office publishes all four, so we average over
# them. A user who needs only towns and blocks would choose bottom-up.

# %% tags=["hide-input"]
pairs = unpaired(errors.stack().unstack("method"))
lower = (pairs["top-down"] < pairs["bottom-up"]).unstack("level")[errors.columns]
overall = pairs.groupby("seed").mean()
page.claims(
    Claim.holds(
        "Section 3.1",
        "Top-down has a lower MAE than bottom-up (read as: averaged over the levels)",
        overall["top-down"] < overall["bottom-up"],
        ours="lower for "
        + ", ".join(lower.columns[lower.all()])
        + "; not for "
        + (", ".join(lower.columns[~lower.all()]) or "none"),
    ),
    under="top-down",
)

# %% [markdown]
# ## Dividing the budget differently
#
# An equal split is only one choice. The slider gives the blocks a larger or smaller share, and
# divides the rest evenly between the other three levels. The bars show that split, and the black
# marks show the equal one. Both use the same seed, so they differ only in the split.

# %% tags=["hide-input"]
by_share = {}
for blocks in (0.05, 0.15, 0.25, 0.4, 0.6, 0.8):
    tables = top_down(table, np.random.default_rng(seed), [(1 - blocks) / 3] * 3 + [blocks])
    by_share[blocks] = level_errors(table, tables)["MAE"]
by_share = pd.DataFrame(by_share)


def draw_split(blocks):
    found = by_share[blocks]
    plt.figure(figsize=(7.5, 2.8))
    plt.bar(found.index, found, color=COLOURS["Laplace"])
    plt.plot(by_share[0.25], "_", ms=60, mew=2, color=COLOURS["real"])
    plt.gca().set(xlabel="Level (black: the equal split)", ylabel="MAE (people)")
    plt.ylim(0, 1.08 * by_share.max(axis=None))
    return f"With {blocks:.0%} of the budget, generated blocks are off by {found['block']:.1f} and municipalities by {found['municipality']:.1f}."


page.control("Share for the blocks", list(by_share), draw_split, start=2)

# %% [markdown]
# What one level gains, the others lose. But notice the last position: the largest share does not
# give the blocks their least error. The blocks must add up to their town. When the town is very
# noisy, the projection passes its error down to them. [A later page](14_build_estimator.ipynb) lets
# the blocks correct their town, and derives a rule for the split.
#
# ## What can go wrong
#
# Simply raising negative counts to zero looks like the same repair. But it only ever adds people.
# An empty cell gets positive noise half of the time, and keeps it. Its negative noise, which would
# have cancelled that, is removed. With noise of scale $b$, a positive draw is $b$ on average. So
# each empty cell gains $b/2$ people on average. We try it on the unemployed men, of whom most
# blocks have none or one, and add up all the blocks.

# %%
truth = table.counts[:, 1]
noisy = truth + np.random.default_rng(0).laplace(0, 4 / epsilon, len(truth))
raised, projected = np.maximum(noisy, 0), onto_simplex(noisy, truth.sum())
print(f"true:           {truth.sum():,} unemployed men")
print(f"raised to zero: {raised.sum():,.0f}")
print(f"projected:      {projected.sum():,.0f}")

# %% [markdown]
# Raising to zero more than doubles the unemployment. The projection keeps the total, because its
# shift takes back the people whom the zeros add. It takes them from the larger cells, however, so
# those are a little too small on average. We [measure that effect later](12_beyond.ipynb).
#
# ## Summary
#
# - A census is a tree of areas. One level costs as much as one count, and the costs of the levels
#   add up.
# - Projection shifts all siblings alike and stops at zero. It costs no privacy.
# - Bottom-up is best for the smallest areas, and poor for large ones.
# - Top-down keeps the error of every level near that of its own noise.

# %% tags=["remove-input"]
page.expect(
    {
        "Top-down pays for its good upper levels with worse small areas": lower.iloc[:, 0].all()
        and not lower["block"].any(),
        "Bottom-up is best for the smallest areas, and poor for large ones": lower.iloc[:, 0].all()
        and not lower["block"].any(),
        "The library agrees with our function for blocks": np.isclose(
            library["block"], shown.loc["top-down", "block"], rtol=0.05
        ),
        "the largest share does not give the blocks their least error": by_share.loc[
            "block"
        ].idxmin()
        < 0.8,
        "more than doubles the unemployment": raised.sum() > 2 * truth.sum(),
    }
)

# %% [markdown]
# ## Exercises

# %% [markdown]
# ```{exercise}
# :label: census-top-down-1
# Project the noisy counts 2, 1 and −1 onto a parent of 8 by hand. Does the negative count end at
# zero?
# ```

# %% [markdown]
# ```{solution-start} census-top-down-1
# :class: dropdown
# ```
#
# The counts add up to 2, so six people are missing. The candidate shifts are $(2 - 8)/1 = -6$,
# $(3 - 8)/2 = -2.5$ and $(2 - 8)/3 = -2$. The largest is −2, and subtracting it *adds* 2 to each
# count.

# %%
print("projected:", onto_simplex(np.array([2, 1, -1]), 8))

# %% [markdown]
# So the answer is no. The shift is upward here, and it lifts all three. A negative measurement does
# not show that a cell is empty.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-top-down-2
# Projection never takes the *vector* further from the truth, if the parent is exact. Can it take a
# single town further?
# ```

# %% [markdown]
# ```{solution-start} census-top-down-2
# :class: dropdown
# ```
#
# Take two towns of 5 people. One is measured exactly, and the other is 6 too high. The *distance*
# is the square root of the sum of the squared errors.

# %%
truth, noisy = np.array([5, 5]), np.array([5, 11])
for name, guess in {"noisy": noisy, "projected": onto_simplex(noisy, 10)}.items():
    print(f"{name}: errors {guess - truth}, distance {np.linalg.norm(guess - truth):.2f}")

# %% [markdown]
# Yes. The first town was right, and takes on half of its sibling's error. The projection cannot
# know which of the two is wrong. Sharing the error still shortens the distance, since two errors of
# 3 have a smaller sum of squares than one error of 6.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-top-down-3
# Write the top-down repair for a tree of named areas, whose branches may have different depths.
# `children` maps each parent's name to a list of its children's names. `noisy` maps the name of
# every area but the root to one noisy count. `total` is the exact count of the area `root`. Return
# a dictionary with the repaired count of every area, the root included. You may use `onto_simplex`.
# ```


# %% tags=["stub"]
def repair_tree(children, noisy, root, total):
    """Non-negative counts by name, in which each family adds up to its parent."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_repair_tree(answer):
    children = {"a1": ["x", "y"], "a": ["a1", "a2"], "city": ["a", "b", "c"], "c": ["c1", "c2"]}
    noisy = {"a": 9, "b": 5, "c": -3, "a1": 6, "a2": 5, "c1": 4, "c2": 1, "x": 7, "y": -2}
    found = answer(children, dict(noisy), "city", 10)
    assert set(found) == {"city", *noisy}, "Return a count for every area, the root included."
    assert np.allclose([found[name] for name in ("city", "a", "b", "c")], [10, 7, 3, 0]), (
        "The root keeps its 10, and its children 9, 5 and −3 become 7, 3 and 0."
    )
    for parent, names in children.items():
        added = sum(found[name] for name in names)
        assert np.isclose(added, found[parent]), (
            f"The children of {parent} add up to {added:g}, not {found[parent]:g}. Fit them to their parent's repaired count."
        )
    assert np.allclose([found[name] for name in ("a1", "x", "y", "c1")], [4, 4, 0, 0]), (
        "The sums are right, but these are not the nearest non-negative counts. Project each family."
    )


page.check(check_repair_tree, repair_tree)

# %% [markdown]
# ```{solution-start} census-top-down-3
# :class: dropdown
# ```
#
# A family can be repaired only after its parent. So we keep a list of areas that are finished, but
# whose children are not.


# %%
def repair_tree(children, noisy, root, total):
    repaired, waiting = {root: total}, [root]
    while waiting:
        parent = waiting.pop()
        if parent in children:
            names = children[parent]
            counts = np.array([noisy[name] for name in names])
            repaired.update(zip(names, onto_simplex(counts, repaired[parent]), strict=True))
            waiting += names
    return repaired


page.check(check_repair_tree, repair_tree)

# %% [markdown]
# A common mistake is to fit each family to its parent's *noisy* count. The parent then moves when
# its own family is repaired, and the sums break again.


# %%
def onto_noisy_parents(children, noisy, root, total):
    repaired = {root: total}
    for parent, names in children.items():
        counts = np.array([noisy[name] for name in names])
        repaired.update(zip(names, onto_simplex(counts, noisy.get(parent, total)), strict=True))
    return repaired


page.check(check_repair_tree, onto_noisy_parents)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
