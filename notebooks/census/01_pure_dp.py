# %% [markdown]
# # Pure differential privacy for counts
#
# A census publishes counts for areas so small that a count of one is a person. How much noise
# hides that person, and where should it be added?
#
# *Covers section 2.1 of [Ito, Terada, Kato and Matsui](../../book/references.md). It builds on
# [the definition of differential privacy](../diffusion/01_privacy.ipynb).*
#
# ```{admonition} You will learn
# :class: tip
# - why Laplace noise of scale $1/\varepsilon$ protects a whole table of counts
# - how PRAM, an older method that changes records at random, earns an $\varepsilon$
# - why the two differ so much in accuracy
# ```

# %% tags=["parameters"]
epsilon = 1.0  # privacy budget | 0.01..20
runs = 20  # releases to average over | 1..1000 | quick: 3

# %%
import itertools

import matplotlib.pyplot as plt
import numpy as np
from scipy import stats
from scipy.optimize import brentq

from privtab.census import Japan
from privtab.compendium import COLOURS, Claim, Page

page = Page("census/01_pure_dp", globals(), data="generated Tottori, a made-up prefecture")
rng = np.random.default_rng(0)

# %% [markdown]
# ## A count of one
#
# A block of houses has one unemployed man in his sixties. Without him that cell of the table reads
# 0, and with him 1. The **Laplace mechanism** adds noise with the density
#
# $$
# p(z) = \frac{1}{2b} e^{-|z| / b}, \qquad b = 1 / \varepsilon .
# $$
#
# Shifting this curve by one changes its height by a factor of at most $e^{1/b} = e^\varepsilon$,
# everywhere. That is the definition of $\varepsilon$-differential privacy (DP), with no
# exceptions, so it is called *pure*.

# %%
outputs = np.linspace(-6, 7, 1301) / min(epsilon, 1)
without, with_him = (stats.laplace.pdf(outputs, count, 1 / epsilon) for count in (0, 1))
loss = np.log(with_him / without)
assert np.isclose(np.abs(loss).max(), epsilon)

# %% tags=["hide-input"]
_, (left, right) = plt.subplots(1, 2)
left.plot(outputs, with_him, label="with him")
left.plot(outputs, without, label="without")
left.set(xlabel="Published count", ylabel="Density")
left.legend()
right.plot(outputs, loss, color=COLOURS["Laplace"])
right.set(xlabel="Published count", ylabel="Log of the ratio")
page.show("Laplace noise on a count of 0 or 1. The log ratio of the two densities never leaves ±ε.")

# %% [markdown]
# Move the budget to see the bargain. The bars are the men of one block, by age.


# %% tags=["hide-input"]
def draw_noise(budget):
    men, noise = (
        np.array([1, 2, 2, 1, 0, 1, 3, 4, 2, 2, 3, 1, 1, 4, 3, 2, 0, 1]),
        np.random.default_rng(0).laplace(0, 1 / budget, 18),
    )
    plt.figure(figsize=(7.5, 2.6))
    plt.bar(5 * np.arange(18), men, 4, color="#bbbbbb", label="true")
    plt.plot(5 * np.arange(18), men + noise, "o", color=COLOURS["Laplace"], label="published")
    plt.gca().set(xlabel="Age", ylabel="People", ylim=(-14, 18))
    plt.legend(loc="upper left", ncols=2)
    belief = 1 / (1 + np.exp(-budget))
    return f"At ε = {budget:g} a count is off by {1 / budget:.1f} on average, and an attacker at even odds becomes at most {belief:.1%} sure."


page.control("Budget ε", [0.2, 0.3, 0.5, 1, 2, 3, 5], draw_noise, start=3)

# %% [markdown]
# He is in one cell only. So a table of a million cells, each with its own noise, still costs
# $\varepsilon$. This is *parallel composition*.
#
# ## PRAM
#
# The *post-randomisation method* (PRAM) changes the records before they are counted. Each
# attribute $j$ is kept with probability $r_j$, and otherwise redrawn evenly from its $|A_j|$
# values. A value then survives with probability $r + (1 - r)/|A|$, and turns into any one
# other with $(1 - r)/|A|$. Multiply those ratios over the attributes:
#
# $$
# \varepsilon = \sum_j \ln \frac{1 + (|A_j| - 1) r_j}{1 - r_j}.
# $$
#
# For sex alone with $r = 1/2$, the chances are $3/4$ and $1/4$, and $\varepsilon = \ln 3$.
# Check the formula against the worst ratio in the whole matrix of chances.


# %%
def pram_epsilon(keep, sizes):
    return sum(np.log((1 + (size - 1) * keep) / (1 - keep)) for size in sizes)


def pram_matrix(keep, sizes):
    """The chance that a record of each cell (row) is published in each cell (column)."""
    matrix = np.ones((1, 1))
    for size in sizes:
        matrix = np.kron(matrix, keep * np.eye(size) + (1 - keep) / size)
    return matrix


agrees = []
for keep, sizes in itertools.product((0.1, 0.5, 0.9), ([2], [2, 3], [2, 18, 3])):
    matrix = pram_matrix(keep, sizes)
    worst = np.log(matrix.max(axis=0) / matrix.min(axis=0)).max()
    agrees.append(np.isclose(worst, pram_epsilon(keep, sizes)))
page.claims(
    Claim.holds(
        "Section 2.1",
        "PRAM's ε is the sum of ln((1 + (|A| − 1)r) / (1 − r))",
        agrees,
        ours="equals the worst log ratio, when one record is replaced",
        every=True,
    )
)

# %% [markdown]
# ## The two side by side
#
# Take the towns of a generated prefecture, by sex and labour status. Give both methods the same
# $\varepsilon$. PRAM's counts are corrected by inverting its matrix, so that both are right on
# average. PRAM hides a *replaced* record, which moves two cells, so here Laplace gets the scale
# $2/\varepsilon$.

# %%
towns = Japan(prefectures=(31,)).load().by("sex", "labour").by_level[3]
keep = brentq(lambda keep: pram_epsilon(keep, [2, 3]) - epsilon, 0, 1 - 1e-12)
matrix = pram_matrix(keep, [2, 3])

errors = {"Laplace": [], "PRAM": []}
for _ in range(runs):
    changed = rng.multinomial(towns, matrix).sum(axis=1)
    errors["PRAM"].append(np.abs(changed @ np.linalg.inv(matrix) - towns).mean(axis=1))
    errors["Laplace"].append(np.abs(rng.laplace(0, 2 / epsilon, towns.shape)).mean(axis=1))
page.quote(keep=f"{keep:.0%}", **{name: f"{np.mean(each):.1f}" for name, each in errors.items()})

# %% tags=["hide-input"]
for name, each in errors.items():
    colour = COLOURS.get(name, "#0072B2")
    plt.loglog(towns.sum(axis=1), np.mean(each, axis=0), ".", ms=2, color=colour, label=name)
plt.gca().set(xlabel="People in the town", ylabel="Mean error of a cell (people)")
plt.legend(markerscale=5)
page.show(
    "Generated towns. PRAM's error grows with the square root of the population; Laplace's does not grow."
)

# %% [markdown]
# PRAM can keep an attribute only {glue:text}`keep` of the time, and misses a cell by
# {glue:text}`PRAM` people on average. Laplace misses by {glue:text}`Laplace`. PRAM adds noise once
# per person, and Laplace once per cell.
#
# ## What can go wrong
#
# It is tempting to leave the empty cells alone, since most small cells are empty. Then anything
# but an exact zero proves that somebody is there, however large the noise.

# %%
present = rng.random(10_000) < 0.5
published = np.where(present, 1 + rng.laplace(0, 100, len(present)), 0)
print(
    f"guessing 'present' whenever the cell is not 0 is right {np.mean((published != 0) == present):.0%} of the time"
)

# %% [markdown]
# The same holds for leaving empty areas out. The list of cells must be public, and every cell gets
# noise.
#
# ## Summary
#
# - Laplace noise of scale $1/\varepsilon$ on every cell gives pure $\varepsilon$-DP for a whole
#   table.
# - PRAM is private too, but its error grows with the number of people.
# - Empty cells need noise as much as full ones.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: census-pure-dp-1
# An office uses PRAM on sex, age (18 bands) and labour status, and keeps each with probability
# 0.95. What is its $\varepsilon$?
# ```
#
# ```{solution-start} census-pure-dp-1
# :class: dropdown
# ```

# %%
print(f"ε = {pram_epsilon(0.95, [2, 18, 3]):.1f}")

# %% [markdown]
# A change that users would hardly notice gives a bound that promises almost nothing.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-pure-dp-2
# How often does Laplace noise miss a count by more than 3 people? Predict it, then simulate.
# ```
#
# ```{solution-start} census-pure-dp-2
# :class: dropdown
# ```

# %%
simulated = np.mean(np.abs(rng.laplace(0, 1 / epsilon, 200_000)) > 3)
print(f"formula {np.exp(-3 * epsilon):.3f}, simulated {simulated:.3f}")

# %% [markdown]
# The tail is $e^{-3\varepsilon}$. Among millions of cells, some will be off by far more.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
