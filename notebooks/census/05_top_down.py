# %% [markdown]
# # Bottom-up, top-down, and the projection
#
# Noisy counts can be negative, and towns no longer add up to their city. Users accept neither. How
# can the table be repaired without looking at the true counts again?
#
# *Covers section 3.1 of [Ito, Terada, Kato and Matsui](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - how to project noisy siblings onto their parent's count
# - why summing noisy blocks ruins large areas
# - the top-down method in five lines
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

page = Page(
    "census/05_top_down", globals(), data="generated Tottori and Shimane, by sex and labour status"
)
table = Japan(prefectures=(31, 32)).load().by("sex", "labour")

# %% [markdown]
# ## Three towns by hand
#
# A city has 10 unemployed men. Its three towns' noisy counts are 9, 5 and −3, which add up to 11.
# Take 1/3 from each and the sum is right, but the third is still negative. Fix that one at 0. The
# others add up to 14, so take 2 from each: **7, 3, 0**.
#
# The non-negative vectors with a given sum form a *simplex*, and this is its nearest point. The
# answer always has the form
#
# $$
# x_i = \max(0,\ y_i - \tau),
# $$
#
# with one shift $\tau$ that makes the sum right. Sorting finds it.


# %%
def onto_simplex(noisy, total):
    shifts = (np.sort(noisy)[::-1].cumsum() - total) / np.arange(1, len(noisy) + 1)
    return np.maximum(noisy - shifts.max(), 0)


assert np.allclose(onto_simplex(np.array([9, 5, -3]), 10), [7, 3, 0])
example = np.random.default_rng(0).normal(2, 5, 50)
assert np.allclose(onto_simplex(example, 80), project(example, 80))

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
# The projection reads only noisy numbers, so it costs no privacy.
#
# ## Two ways to fill a hierarchy
#
# **Bottom-up** spends the whole budget on the blocks, projects them onto the national count, and
# adds them up. **Top-down** gives each of the four levels a quarter. It fits the prefectures to
# the nation, each prefecture's municipalities to that result, and so on down.


# %%
def bottom_up(table, rng):
    noisy = table.counts + rng.laplace(0, 1 / epsilon, table.counts.shape)
    tables = [project(noisy, table.by_level[0][0])]
    for starts in reversed(table.hierarchy.starts):
        tables.insert(0, np.add.reduceat(tables[0], starts[:-1]))
    return tables


def top_down(table, rng, shares=(0.25, 0.25, 0.25, 0.25)):
    tables = [table.by_level[0]]
    for truth, starts, share in zip(
        table.by_level[1:], table.hierarchy.starts, shares, strict=True
    ):
        noisy = truth + rng.laplace(0, 1 / (share * epsilon), truth.shape)
        families = zip(pairwise(starts), tables[-1], strict=True)
        tables.append(np.vstack([project(noisy[a:b], parent) for (a, b), parent in families]))
    return tables


errors = pd.concat(
    {
        (name, each): level_errors(table, method(table, np.random.default_rng(each)))["MAE"]
        for name, method in {"bottom-up": bottom_up, "top-down": top_down}.items()
        for each in range(seed, seed + seeds)
    },
    names=["method", "seed"],
).unstack("level")[list(table.hierarchy.levels)]

library = level_errors(table, PaperTopDown(epsilon).estimate(table, seed=0))["MAE"]
assert np.isclose(library["block"], errors.loc["top-down", "block"].mean(), rtol=0.05)
page.quote(**errors.loc["top-down"].mean())
errors.groupby("method").mean()

# %% tags=["hide-input"]
for name, colour in {"bottom-up": COLOURS["independent"], "top-down": COLOURS["Laplace"]}.items():
    plt.semilogy(errors.loc[name].T, "o-", color=colour, lw=0.8)[0].set_label(name)
plt.gca().set(xlabel="Level", ylabel="Mean absolute error (people)")
plt.legend()
page.show(
    "Generated data, a line per seed. Bottom-up piles the noise of every block into the large areas."
)

# %% tags=["hide-input"]
lower = errors.loc["top-down"] < errors.loc["bottom-up"]
page.claims(
    Claim.holds(
        "Section 3.1",
        "Top-down has a lower MAE than bottom-up (read as: averaged over the levels)",
        errors.loc["top-down"].mean(axis=1) < errors.loc["bottom-up"].mean(axis=1),
        ours="lower for "
        + ", ".join(lower.columns[lower.all()])
        + "; not for "
        + (", ".join(lower.columns[~lower.all()]) or "none"),
    )
)

# %% [markdown]
# Top-down pays for its good upper levels with worse small areas, since blocks get only a
# quarter of the budget.
#
# An equal split is only one choice. Give the blocks more or less, and the rest evenly to the others.


# %% tags=["hide-input"]
def draw_split(blocks):
    shares = [(1 - blocks) / 3] * 3 + [blocks]
    found = level_errors(table, top_down(table, np.random.default_rng(seed), shares))["MAE"]
    plt.figure(figsize=(7.5, 2.6))
    plt.bar(found.index, found, color=COLOURS["Laplace"], label="this split")
    plt.plot(errors.loc["top-down"].mean(), "_", ms=60, mew=2, color=COLOURS["real"])
    plt.gca().set(
        xlabel="Level (black: the equal split)", ylabel="MAE (people)", ylim=(0, 16 / epsilon)
    )
    return f"With {blocks:.0%} of the budget, generated blocks are off by {found['block']:.1f} and municipalities by {found['municipality']:.1f}."


page.control("Share for the blocks", [0.05, 0.15, 0.25, 0.4, 0.6, 0.8], draw_split, start=2)

# %% [markdown]
# ## What can go wrong
#
# Simply raising negative counts to zero looks like the same repair. It only ever adds people, and
# in a sparse table it adds a great many.

# %%
noisy = table.counts + np.random.default_rng(0).laplace(0, 4 / epsilon, table.counts.shape)
unemployed = {"true": table.counts[:, 1], "raised to zero": noisy[:, 1].clip(0)}
pd.Series({name: round(counts.sum()) for name, counts in unemployed.items()}).to_frame(
    "unemployed men"
)

# %% [markdown]
# ## Summary
#
# - Projection shifts all siblings alike and stops at zero. It is free.
# - Bottom-up is best for the smallest areas, and poor for large ones.
# - Top-down keeps the error of every level near that of its own noise.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: census-top-down-1
# Project the noisy counts 2, 1 and −1 onto a parent of 8 by hand. Does the negative count end at
# zero?
# ```
#
# ```{solution-start} census-top-down-1
# :class: dropdown
# ```

# %%
onto_simplex(np.array([2, 1, -1]), 8).round(2)

# %% [markdown]
# No. The shift is upward here, and it lifts all three.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-top-down-2
# Projection never takes the *vector* further from the truth, if the parent is exact. Can it take a
# single town further?
# ```
#
# ```{solution-start} census-top-down-2
# :class: dropdown
# ```

# %%
truth, noisy = np.array([5, 5]), np.array([5, 11])
for name, guess in {"noisy": noisy, "projected": onto_simplex(noisy, 10)}.items():
    print(f"{name}: errors {guess - truth}, distance {np.linalg.norm(guess - truth):.2f}")

# %% [markdown]
# Yes: the first town was right, and takes on half of its sibling's error.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
