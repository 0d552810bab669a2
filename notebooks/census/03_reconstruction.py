# %% [markdown]
# # Why the US census adopted it: reconstruction
#
# Tables hold no names and no records. Why did the US Census Bureau decide that its 2020 tables
# needed differential privacy?
#
# *Covers section 2.3 of [Ito, Terada, Kato and Matsui](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - how exact tables can be solved for the records behind them
# - how to tell an attack's success from a lucky guess
# - what noise does to the attack
# ```

# %% tags=["parameters"]
blocks = 200  # blocks attacked | 5..2000 | quick: 15
epsilons = [0.1, 1.0, 5.0, 20.0]  # budgets of the noised tables | 0.01..100 | quick: [1.0]

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.optimize import Bounds, LinearConstraint, milp

from privtab.census import Japan
from privtab.compendium import COLOURS, Claim, Page

page = Page("census/03_reconstruction", globals(), data="generated Tottori, a made-up prefecture")

# %% [markdown]
# ## A puzzle with one solution
#
# Three people live in a block. The office publishes three harmless-looking tables.
#
# | Table | Counts |
# |---|---|
# | Sex by age | man in his 30s: 1, woman in her 30s: 1, woman in her 60s: 1 |
# | Sex by work | man unemployed: 1, women employed: 2 |
# | Age by work | 30s unemployed: 1, 30s employed: 1, 60s employed: 1 |
#
# The only man is in his 30s, and he is unemployed. A neighbour who knows his age has learned that
# he has no job, though no table crosses all three variables.
#
# In general, let $x$ be the unknown counts of each kind of person. The published counts are sums
# of them, $y = Ax$. The attacker looks for non-negative whole numbers that fit best:
#
# $$
# \min_{x \in \mathbb{N}^{108}} \lVert Ax - y \rVert_1 .
# $$

# %%
kinds = np.eye(108).reshape(2, 18, 3, 108)  # sex, age, labour status
sums = np.vstack([kinds.sum(axis=axis).reshape(-1, 108) for axis in (2, 1, 0)])


def reconstruct(published):
    """An integer program, with the misfit of each count split into its two signs."""
    slack = np.eye(len(sums))
    is_person = np.arange(108 + 2 * len(sums)) < 108
    fits = LinearConstraint(np.hstack([sums, slack, -slack]), published, published)
    found = milp(1.0 * ~is_person, constraints=fits, integrality=is_person, bounds=Bounds(0))
    return found.x[:108].round()


toy = np.zeros((2, 18, 3))
toy[0, 6, 1] = toy[1, 6, 0] = toy[1, 12, 0] = 1
assert (reconstruct(sums @ toy.ravel()) == toy.ravel()).all()

# %% [markdown]
# ## The attack on small blocks
#
# We attack blocks of 5 to 30 people. A person is in three tables, so under a budget of
# $\varepsilon$ each count gets Laplace noise of scale $3/\varepsilon$, and is rounded.
#
# Some records would be guessed right with no tables at all. As a baseline, the attacker offers the
# residents of *another* block. Each guess is scored by the records that it shares with the truth,
# over the larger of the two head counts, so that guessing everybody does not pay.


# %%
def attack(source, blocks, epsilon):
    counts, rng = source.load().counts, np.random.default_rng(0)
    people = counts.sum(axis=1)
    truth = rng.choice(counts[(people >= 5) & (people <= 30)], blocks, replace=False)
    truth = truth[np.argsort(truth.sum(axis=1), kind="stable")]
    if epsilon == "another block":
        guesses = np.roll(truth, 1, axis=0)  # the next in size
    else:
        noise = 0 if epsilon == "exact" else rng.laplace(0, 3 / epsilon, (blocks, len(sums)))
        guesses = np.array([reconstruct(each) for each in (truth @ sums.T + noise).round()])
    right = np.minimum(guesses, truth).sum(axis=1) / np.maximum(
        guesses.sum(axis=1), truth.sum(axis=1)
    )
    return {
        "records right": right.mean(),
        "standard error": right.std(ddof=1) / np.sqrt(blocks),
        "blocks rebuilt whole": np.mean(right == 1),
    }


tottori = Japan(prefectures=(31,))
cases = {"exact tables": "exact"} | {f"ε = {each:g}": each for each in sorted(epsilons)[::-1]}
cases["baseline: another block"] = "another block"
found = pd.DataFrame(
    {
        name: page.stored(attack, source=tottori, blocks=blocks, epsilon=case)
        for name, case in cases.items()
    }
).T
page.quote(
    exact=f"{found['records right'].iloc[0]:.0%}",
    whole=f"{found['blocks rebuilt whole'].iloc[0]:.0%}",
    baseline=f"{found['records right'].iloc[-1]:.0%}",
)
found

# %% tags=["hide-input"]
colours = [COLOURS["real"], *[COLOURS["Laplace"]] * len(epsilons), COLOURS["independent"]]
plt.barh(found.index, found["records right"], xerr=1.96 * found["standard error"], color=colours)
plt.gca().set(xlabel="Share of records rebuilt", xlim=(0, 1))
plt.gca().invert_yaxis()
page.show("Reconstruction of generated blocks, with 95% intervals over blocks.")

# %% [markdown]
# From exact tables the attack rebuilds {glue:text}`exact` of the records, and {glue:text}`whole`
# of the blocks without one mistake. The baseline gets {glue:text}`baseline`. At $\varepsilon = 1$
# the attack is below the baseline.
#
# An attack of this kind on its own 2010 tables moved the Bureau to protect those of 2020. Its
# *TopDown algorithm* adds noise at six levels of geography and then makes the levels agree. The
# budget for the redistricting tables was $\varepsilon = 19.61$, a figure that [the next
# page](04_zcdp.ipynb) recomputes.

# %% tags=["hide-input"]
right, margin = found["records right"], 2 * found["standard error"].iloc[[0, -1]].sum()
page.claims(
    Claim.holds(
        "Section 2.3",
        "Exact tables can be solved for the records behind them",
        right.iloc[0] - right.iloc[-1] > margin,
        ours=f"{right.iloc[0]:.0%} of records, against a baseline of {right.iloc[-1]:.0%}",
    )
)

# %% [markdown]
# ## What can go wrong
#
# A budget alone is no protection. With the whole of $\varepsilon = 20$ spent on three tables, most
# noise rounds to zero and the attack works nearly as well as on exact ones. The Bureau's similar
# figure is spread over far more tables, so each is much noisier than here.
#
# A failed attack proves little, too. Ours ignores what is typical of blocks, and a better one
# would never fall below the baseline. The guarantee is what limits every attacker.
#
# ## Summary
#
# - Enough exact tables about a small area determine its records.
# - Judge an attack against a guess made without the tables.
# - Noise at $\varepsilon = 1$ defeats this attack; noise at $\varepsilon = 20$ does not.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: census-reconstruction-1
# The office hides every count of 1 or 2, but still publishes totals. A row reads 7, hidden, 4,
# total 12. What is hidden?
# ```
#
# ```{solution-start} census-reconstruction-1
# :class: dropdown
# ```

# %%
12 - 7 - 4

# %% [markdown]
# Suppression only removes equations. The others often still determine the answer.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-reconstruction-2
# Find two different blocks of four people that have the same three tables.
# ```
#
# ```{solution-start} census-reconstruction-2
# :class: dropdown
# ```

# %%
first, second = np.zeros((2, 2, 18, 3))
for sex, age, work in np.ndindex(2, 2, 2):
    (first if (sex + age + work) % 2 else second)[sex, 6 + age, work] = 1
print("same tables:", (sums @ first.ravel() == sums @ second.ravel()).all())

# %% [markdown]
# Patterns like this are the only ambiguity in exact tables. In a sparse block they are rare.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
