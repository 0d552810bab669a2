# %% [markdown]
# # Project: one release, two users
#
# You work for the statistical office of a small region. Two users ask for counts of its people, and
# they need different things. You have one budget for both. Design the release, make it, and defend
# it.
#
# *This project closes Part III, and takes about four hours. It needs
# [the top-down method](05_top_down.ipynb), [the rules of a real release](11_release.ipynb) and
# [the estimator](14_build_estimator.ipynb).*
#
# ```{admonition} You will learn
# :class: tip
# - to turn the needs of users into a table and a split of the budget
# - to predict the errors of a release before you touch the data
# - to say what a release promises, and what it does not
# ```

# %% tags=["parameters"]
epsilon = 1.0  # the whole budget | 0.1..10
towns = 12  # towns in the region, each of 15 blocks | 2..40
seed = 0  # decides the region and the noise of the experiments | 0..1000000

# %%
import numpy as np
import pandas as pd

from privtab.census import CountTable, Hierarchy, PaperTopDown, PrivateCounts, project
from privtab.compendium import Page
from privtab.privacy import Randomness, discrete_laplace

page = Page("census/15_project", globals(), data="a made-up region")

# %% [markdown]
# ## The setting
#
# The region is divided into towns, and each town into 15 blocks. These lists are public. The office
# has a private table with a row for each person. It may spend a {term}`budget` of $\varepsilon$ =
# {glue:text}`epsilon` under {term}`pure DP`, where {term}`neighbours` differ by adding or removing
# one person.
#
# | User | Needs | Largest RMSE |
# |---|---|---|
# | The school board | Children aged 5 to 14, in each **town** | 4 |
# | The care service | People aged 75 or over, in each **block** | 2.5 |
#
# The {term}`RMSE` is the root mean squared error, in people, over the areas that the user needs.
# The care service also plans its visits to care homes, so it does not want their residents moved to
# other blocks. Both users want whole, non-negative counts, in which the blocks add up to their
# town.

# %% tags=["hide-input"]
page.diagram(
    {
        "rows": (0, 0, "Private rows", "orange"),
        "table": (1, 0, "Task 1\nexact table", "orange"),
        "noisy": (2, 0, "Task 3\nmeasurements", "green"),
        "counts": (3, 0, "Task 4\npublished counts", "green"),
        "needs": (1, 1, "Public needs", "blue"),
        "split": (2, 1, "Task 2\nsplit", "blue"),
        "claim": (3, 1, "Task 5\nguarantee", "blue"),
    },
    [
        ("rows", "table"),
        ("table", "noisy"),
        ("noisy", "counts"),
        ("needs", "table"),
        ("needs", "split"),
        ("split", "noisy"),
        ("split", "claim"),
    ],
    "The five tasks. Orange is private, green is protected by noise, and blue uses only public facts.",
)

# %% [markdown]
# ## The data
#
# The folded cell invents the region. Some blocks are empty, some towns are older than others, and
# every third town has a care home in its first block. Towns and blocks are numbered from 0. We
# print the first rows.

# %% tags=["hide-input"]
BLOCKS = 15
rng, parts = np.random.default_rng(seed), []
for town in range(towns):
    ageing = rng.normal(0, 0.5)
    for block in range(BLOCKS):
        chances = np.interp(np.arange(100), [0, 50, 75, 99], [0.7, 1, 0.9, 0.05])
        chances *= np.exp(rng.normal(ageing, 0.5) * np.linspace(-1, 1, 100))
        size = rng.poisson(rng.gamma(2, 22)) if rng.random() > 0.08 else 0
        ages = rng.choice(100, size, p=chances / chances.sum())
        if town % 3 == 0 and block == 0:
            ages = rng.integers(75, 100, rng.integers(25, 45))
        parts.append(pd.DataFrame({"town": town, "block": block, "age": ages}))
people = pd.concat(parts).sample(frac=1, random_state=seed, ignore_index=True)
print(f"{len(people):,} people in {towns * BLOCKS} blocks")
people.head(3)

# %% [markdown]
# Each row is one person, with a town, a block within that town, and an age in years.
#
# Because the people are invented, we may compare a release with the truth. The next folded cell
# defines `score(children, old)`. It takes the published children of each town, and the published
# old people of each block. It returns the two users' RMSE, and the share of the care homes'
# residents that is published in the right block.
#
# The cell then scores the office's usual table, which has 18 age bands of five years. It releases
# that table 20 times by the paper's method, and 20 times by the library's. These runs use a
# {term}`seed`, so they are experiments.

# %% tags=["hide-input"]
by_year = np.zeros((towns, BLOCKS, 100), int)
np.add.at(by_year, (people["town"], people["block"], people["age"]), 1)
true_children, true_old = by_year[..., 5:15].sum(axis=(1, 2)), by_year[..., 75:].sum(axis=2)


def score(children, old):
    """`children` has an entry for each town, and `old` has the shape (towns, BLOCKS)."""
    return {
        "school RMSE": np.sqrt(np.mean((children - true_children) ** 2)),
        "care RMSE": np.sqrt(np.mean((old - true_old) ** 2)),
        "homes kept": old[::3, 0].sum() / true_old[::3, 0].sum(),
    }


tree = Hierarchy(("town", "block"), ([0, towns], np.arange(towns + 1) * BLOCKS))
bands = np.arange(0, 90, 5)
in_bands = np.add.reduceat(by_year, bands, axis=2).reshape(-1, len(bands))
usual = CountTable(tree, {"age": [str(band) for band in bands]}, in_bands)
baseline = {}
for name, method in {"paper": PaperTopDown(epsilon), "library": PrivateCounts(epsilon)}.items():
    scores = []
    for run in range(20):
        counts = method.estimate(usual, seed=seed + run)[-1].reshape(towns, BLOCKS, -1)
        scores.append(score(counts[..., 1:3].sum(axis=(1, 2)), counts[..., 15:].sum(axis=2)))
    baseline[name] = pd.DataFrame(scores).mean()
baseline = pd.DataFrame(baseline).T
baseline

# %% tags=["remove-input"]
page.quote(epsilon=f"{epsilon:g}", homes_kept=f"{baseline.loc['library', 'homes kept']:.0%}")
page.expect(
    {
        "Neither method serves both users": (baseline["school RMSE"] > 4)
        | (baseline["care RMSE"] > 2.5),
        "The library's method is the worse of the two here": (
            baseline.loc["library"] > baseline.loc["paper"]
        ).iloc[:2],
        "It keeps most of the care homes": baseline.loc["library", "homes kept"] > 0.8,
    }
)

# %% [markdown]
# Compare the first column with the limit of 4, and the second with the limit of 2.5. Neither method
# serves both users. The paper's method fails although it has an advantage: it uses the exact table
# of the whole region. The usual table was not designed for them. Each user must add up several
# noisy age bands, and the noise of each band enters the sum.
#
# The library's method is the worse of the two here. It spends a third of the budget on the region's
# table, which the paper's method gets for nothing. It keeps most of the care homes, and publishes
# {glue:text}`homes_kept` of their residents in the right block. But
# [it protects groups of 40 people](12_beyond.ipynb#keeping-an-unusual-place), and a smaller home
# is partly shrunk.
#
# This does not contradict the gains that we measured earlier. Those were for the mean error of
# single cells, with the same exact table for both methods. So use the library's default for a general
# table, whose users you do not know. If you know which sums your users need, make each sum one cell
# of the table, and split the budget for them. That is what you will do now.
#
# ## Task 1: choose the table
#
# Count only what the users need. Four age groups are enough: under 5, 5 to 14, 15 to 74, and 75 or
# over. Each user then reads one {term}`cell` of each area.

# %% [markdown]
# ```{exercise}
# :label: census-project-1
# Write `count_people`. It returns an array of whole numbers with the shape (towns, blocks, groups).
# `first_ages` holds the first age of each group, such as `[0, 5, 15, 75]`. The shape must come from
# the public arguments, and not from the rows. Hint: `np.digitize`.
# ```


# %% tags=["stub"]
def count_people(people, towns, blocks, first_ages):
    """The exact counts by town, block and age group, empty cells included."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_count_people(answer):
    rows = pd.DataFrame(
        {"town": [0, 0, 0, 0, 0, 1], "block": [0, 0, 0, 0, 0, 0], "age": [4, 5, 14, 15, 75, 99]}
    )
    found = np.asarray(answer(rows, 3, 2, [0, 5, 15, 75]))
    assert found.shape == (3, 2, 4), (
        f"The shape must be (3, 2, 4), not {found.shape}. Empty areas need cells too, or the shape reveals who lives where."
    )
    assert found.sum() == 6, (
        f"Each of the 6 people belongs in one cell, but your cells add up to {found.sum()}."
    )
    assert found[0, 0].tolist() == [1, 2, 1, 1], (
        f"Ages 4, 5, 14, 15 and 75 give [1, 2, 1, 1], not {found[0, 0].tolist()}. A group includes its first age."
    )
    assert found[1, 0, 3] == 1, "The person of 99 belongs in the last group of town 1, block 0."
    assert np.asarray(answer(rows, 2, 2, [0, 15]))[0, 0].tolist() == [3, 2], (
        "Take the groups from first_ages."
    )


page.check(check_count_people, count_people)

# %% [markdown]
# ```{solution-start} census-project-1
# :class: dropdown
# ```
#
# Start from zeros in the public shape, and add each person to one cell.


# %%
def count_people(people, towns, blocks, first_ages):
    counts = np.zeros((towns, blocks, len(first_ages)), int)
    groups = np.digitize(people["age"], first_ages) - 1
    np.add.at(counts, (people["town"], people["block"], groups), 1)
    return counts


page.check(check_count_people, count_people)

# %% [markdown]
# A common mistake is to take the list of areas from the rows. A town would then appear only if
# somebody lives there, and no noise hides that.


# %%
def occupied_only(people, towns, blocks, first_ages):
    return count_people(people, people["town"].max() + 1, blocks, first_ages)


page.check(check_count_people, occupied_only)

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## Task 2: split the budget
#
# You will measure two levels, the towns and the blocks. A level with the budget $\varepsilon_i$
# gets {term}`Laplace noise` of scale $1/\varepsilon_i$, whose variance is $2/\varepsilon_i^2$. A
# user who adds up $n_i$ of its cells therefore has
#
# $$
# \text{RMSE}_i = \frac{\sqrt{2 n_i}}{\varepsilon_i} .
# $$
#
# Let $E_i$ be the largest RMSE that user $i$ accepts. A fair split gives every user the same ratio
# $\text{RMSE}_i / E_i$. If that ratio is below 1, all of them are served.

# %% [markdown]
# ```{exercise}
# :label: census-project-2
# Derive the fair split, and write `fair_split`. `cells` holds each $n_i$, and `limits` each $E_i$.
# Return an array of budgets that add up to `epsilon`. Then find the ratio for your table, and for
# the usual one, in which the users add up 2 and 3 cells.
# ```


# %% tags=["stub"]
def fair_split(cells, limits, epsilon):
    """The budget of each user's level. `cells` and `limits` are arrays."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_fair_split(answer):
    for cells, limits, budget in [
        ([1, 1], [3, 1], 1.0),
        ([4, 1], [2, 2], 0.6),
        ([1, 9, 4], [1, 2, 5], 2.0),
    ]:
        cells, limits = np.array(cells), np.array(limits)
        found = np.asarray(answer(cells, limits, budget))
        assert found.shape == cells.shape and found.min() > 0, (
            "Return a positive budget for each user."
        )
        assert np.isclose(found.sum(), budget), (
            f"The budgets must add up to {budget}, not {found.sum():.3g}."
        )
        ratios = np.sqrt(2 * cells) / found / limits
        assert np.allclose(ratios, ratios[0]), (
            f"With cells {cells} and limits {limits}, your ratios are {ratios.round(2)}. They must be equal. "
            "Variances add, so the RMSE grows with the square root of the cells."
        )


page.check(check_fair_split, fair_split)

# %% [markdown]
# ```{solution-start} census-project-2
# :class: dropdown
# ```
#
# User $i$ alone would need the budget $\sqrt{2 n_i} / E_i$. Equal ratios mean that all these needs
# are multiplied by one factor.


# %%
def fair_split(cells, limits, epsilon):
    needs = np.sqrt(2 * cells) / limits
    return epsilon * needs / needs.sum()


page.check(check_fair_split, fair_split)
limits = np.array([4, 2.5])
for name, cells in {"four groups": np.array([1, 1]), "usual table": np.array([2, 3])}.items():
    budgets = fair_split(cells, limits, epsilon)
    ratio = np.sqrt(2 * cells[0]) / budgets[0] / limits[0]
    print(f"{name}: budgets {budgets.round(2)}, ratio {ratio:.2f}")

# %% [markdown]
# The table of four groups has the smaller ratio, and we know it without reading one row. A common
# mistake is to let the error grow with $n_i$, and not with its square root.


# %%
def errors_added(cells, limits, epsilon):
    return fair_split(cells**2, limits, epsilon)


page.check(check_fair_split, errors_added)

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## Task 3: measure
#
# This is the only step that takes the exact table. `discrete_laplace(scale, size, randomness)`
# draws `size` whole numbers of {term}`discrete Laplace` noise. `Randomness(0)` is a seeded source
# for experiments, and `Randomness()` is the secure source for a release.

# %% [markdown]
# ```{exercise}
# :label: census-project-3
# Write `measure`. It takes the exact counts of task 1, and the budgets of the towns and of the
# blocks. It returns the noisy towns, with the shape (towns, groups), and the noisy blocks, with the
# shape of `counts`. Do not repair them yet.
# ```


# %% tags=["stub"]
def measure(counts, budgets, randomness):
    """The noisy towns and the noisy blocks."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_measure(answer):
    counts = np.random.default_rng(0).poisson(1, (1500, 3, 2))
    found = answer(counts.copy(), np.array([0.2, 0.5]), Randomness(0))
    levels = zip(("towns", "blocks"), found, (counts.sum(axis=1), counts), (0.2, 0.5), strict=True)
    for name, noisy, exact, budget in levels:
        assert np.shape(noisy) == exact.shape, f"The {name} need the shape {exact.shape}."
        noise = noisy - exact
        assert (noise % 1 == 0).all(), f"The noise of the {name} must be whole numbers."
        assert noise[exact == 0].any(), f"Empty cells of the {name} need noise too."
        assert abs(noise.mean()) < 0.15 / budget, (
            f"The noise of the {name} must be 0 on average. Keep negative counts."
        )
        wanted = np.sqrt(0.5) / np.sinh(budget / 2)
        assert np.isclose(noise.std(), wanted, rtol=0.1), (
            f"With a budget of {budget}, the noise of the {name} must have a standard deviation near {wanted:.1f}, "
            f"not {noise.std():.1f}. Each level has its own scale, and each cell its own draw."
        )
        assert abs(np.abs(noise).mean() / noise.std() - 0.7) < 0.04, (
            f"The noise of the {name} does not have the Laplace shape."
        )


page.check(check_measure, measure)

# %% [markdown]
# ```{solution-start} census-project-3
# :class: dropdown
# ```
#
# A person is in one cell of each level. So each level's {term}`sensitivity` is 1, and its scale is
# one over its budget.


# %%
def measure(counts, budgets, randomness):
    noisy = []
    for exact, budget in zip((counts.sum(axis=1), counts), budgets, strict=True):
        noise = discrete_laplace(1 / budget, exact.size, randomness)
        noisy.append(exact + noise.reshape(exact.shape))
    return noisy


page.check(check_measure, measure)

# %% [markdown]
# A common mistake is to use the whole budget for each level. The counts look better, but the
# release costs twice what it claims.


# %%
def spent_twice(counts, budgets, randomness):
    return measure(counts, [budgets.sum(), budgets.sum()], randomness)


page.check(check_measure, spent_twice)

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## Task 4: estimate
#
# Now make counts that the users accept. Publish only the blocks, and let each town be the sum of
# its blocks. That sum must be as good as the town's own measurement.

# %% [markdown]
# ```{exercise}
# :label: census-project-4
# Write `estimate`, which returns whole, non-negative counts in the shape of `noisy_blocks`. You may
# use the library's `project(values, totals)`, which fits each column of `values` to its total. To
# round counts and keep their sum, you may copy `whole` from
# [the estimator's page](14_build_estimator.ipynb). Then run your four functions together 20 times,
# and `score` the results.
# ```


# %% tags=["stub"]
def estimate(noisy_towns, noisy_blocks, budgets):
    """The published counts of the blocks."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_estimate(answer):
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.gamma(0.7, 5, (100, 15, 4)))
    exact_towns = counts.sum(axis=1)
    noisy_towns = exact_towns + rng.laplace(0, 2.5, exact_towns.shape).round().astype(int)
    noisy_blocks = counts + rng.laplace(0, 2, counts.shape).round().astype(int)
    noisy_towns[0, 0], noisy_blocks[0, :, 0], counts[0, :, 0], exact_towns[0, 0] = -3, -1, 0, 0
    found = np.asarray(answer(noisy_towns.copy(), noisy_blocks.copy(), np.array([0.4, 0.5])))
    assert found.shape == counts.shape, f"Return the shape {counts.shape}, not {found.shape}."
    assert (found % 1 == 0).all() and found.min() >= 0, "The counts must be whole and non-negative."
    for name, ours, noisy, exact in [
        ("towns", found.sum(axis=1), noisy_towns, exact_towns),
        ("blocks", found, noisy_blocks, counts),
    ]:
        error, allowed = (np.sqrt(np.mean((each - exact) ** 2)) for each in (ours, noisy))
        assert error <= 1.05 * allowed, (
            f"Your {name} have an RMSE of {error:.1f}, but their own measurements have {allowed:.1f}. "
            "Fit the blocks to their town, and keep that sum when you round."
        )


page.check(check_estimate, estimate)

# %% [markdown]
# ```{solution-start} census-project-4
# :class: dropdown
# ```
#
# We pool each town with the sum of its blocks, and project the blocks onto the result. `whole`
# would round them and keep their sum. Here is a shorter way: round their running totals, and take
# the differences. The counts 2.4, 3.3 and 4.3 have the running totals 2.4, 5.7 and 10. These round
# to 2, 6 and 10, which gives 2, 4 and 4.


# %%
def estimate(noisy_towns, noisy_blocks, budgets):
    own_variance = 2 / budgets[0] ** 2
    sum_variance = noisy_blocks.shape[1] * 2 / budgets[1] ** 2
    weight = sum_variance / (own_variance + sum_variance)
    pooled = weight * noisy_towns + (1 - weight) * noisy_blocks.sum(axis=1)
    totals = np.maximum(pooled, 0).round()
    fitted = np.array([project(noisy_blocks[town], totals[town]) for town in range(len(totals))])
    running = fitted.cumsum(axis=1).round(6).round()  # the first rounding removes tiny float errors
    return np.diff(running, axis=1, prepend=0).astype(int)


page.check(check_estimate, estimate)

# %% [markdown]
# Here are the four functions together, below the two methods from the start.

# %%
exact = count_people(people, towns, BLOCKS, [0, 5, 15, 75])
budgets = fair_split(np.array([1, 1]), limits, epsilon)
scores = []
for run in range(20):
    published = estimate(*measure(exact, budgets, Randomness(seed + run)), budgets)
    scores.append(score(published[:, :, 1].sum(axis=1), published[:, :, 3]))
scores = pd.DataFrame(scores)
served = (scores["school RMSE"] <= 4) & (scores["care RMSE"] <= 2.5)
print(f"runs that serve both users: {served.sum()} of 20")
pd.concat([baseline, scores.mean().to_frame("our design").T])

# %% tags=["remove-input"]
page.expect(
    {
        "On average the design meets both limits": scores.mean()[:2] <= limits,
        "A single release can still miss a limit": not served.all(),
    }
)

# %% [markdown]
# On average the design meets both limits. It does not shrink, so it keeps the care homes. A single
# release can still miss a limit, because the school board's RMSE rests on a few draws of noise. You
# may not draw again until the result looks good: that choice would read the true counts.
#
# A common mistake is to raise negative blocks to zero and stop there. The towns then collect the
# noise of all their blocks.


# %%
def raised_to_zero(noisy_towns, noisy_blocks, budgets):
    return np.maximum(noisy_blocks, 0)


page.check(check_estimate, raised_to_zero)

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## Task 5: state the guarantee
#
# A resident asks what the release can reveal about her. Answer with an attacker's belief. The
# attacker knows everybody else, and believes with probability $p$ that she is in the table. The
# *odds* of that belief are $p/(1 - p)$. By
# [the definition of privacy](../diffusion/01_privacy.ipynb), a release that costs $\varepsilon$ can
# multiply the odds by at most $e^\varepsilon$.
#
# Another attacker knows that she is in the table, and wants to know in which of two blocks. The two
# possible tables then differ by a removal *and* an addition.

# %% [markdown]
# ```{exercise}
# :label: census-project-5
# Write `highest_belief`. It takes the scales of the Laplace noise of all levels that were measured,
# the belief before the release, and the number of removals and additions between the two tables. It
# returns the highest belief that the guarantee allows after the release.
# ```


# %% tags=["stub"]
def highest_belief(scales, before, changes):
    """A probability. `scales` is an array with an entry for each measured level."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_highest_belief(answer):
    b = 1 / np.log(3)
    for scales, before, changes, wanted, hint in [
        ([b], 0.5, 1, 0.75, "Multiply the odds, and turn them back into a probability."),
        ([b], 0.1, 1, 0.25, "The odds before are p / (1 - p)."),
        ([b, b / 2], 0.25, 1, 0.9, "A person is counted at every level, so the costs add up."),
        ([b], 0.5, 2, 0.9, "Two changes cost twice as much."),
    ]:
        found = answer(np.array(scales), before, changes)
        assert np.isclose(found, wanted), (
            f"With scales {np.round(scales, 2)}, a belief of {before} and changes = {changes}, "
            f"the answer is {wanted}, not {found:.3g}. {hint}"
        )


page.check(check_highest_belief, highest_belief)

# %% [markdown]
# ```{solution-start} census-project-5
# :class: dropdown
# ```
#
# By {term}`composition`, the levels' costs add up. By {term}`group privacy`, that sum is multiplied
# by the number of changes.


# %%
def highest_belief(scales, before, changes):
    cost = changes * np.sum(1 / scales)
    odds = before / (1 - before) * np.exp(cost)
    return odds / (1 + odds)


page.check(check_highest_belief, highest_belief)
for question, changes in {"Is she in the table?": 1, "In which block?": 2}.items():
    print(f"{question} From 50% to at most {highest_belief(1 / budgets, 0.5, changes):.0%}")

# %% [markdown]
# The second bound is the weaker one. It is also the one that matters in a census, where everybody
# is known to be counted. A common mistake is to charge only the most expensive level. That rule is
# for measurements of *different* people.


# %%
def largest_cost_only(scales, before, changes):
    return highest_belief(scales.min(keepdims=True), before, changes)


page.check(check_highest_belief, largest_cost_only)

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## Questions for your report
#
# ```{exercise}
# :label: census-project-6
# 1. **The design.** Compare the errors that task 2 predicts with those that you measured over at
#    least 100 runs. Explain each difference. How often does one release serve both users?
# 2. **The estimator.** Add {term}`shrinkage` to your estimator. What happens to the care service's
#    RMSE, to the care homes, and to the empty blocks? Which estimator would you publish?
# 3. **A better design.** No person is both a child and over 75. Use {term}`parallel composition` to
#    serve both users with a smaller budget. Prove what your design costs, and say which counts
#    become worse.
# 4. **A third user.** A month after the release, a clinic asks for the people aged 65 or over in
#    each town. What can you give it at no cost? What would a new measurement do to the guarantee?
# 5. **The notice.** Write at most 150 words for the residents and the users. Give the guarantee,
#    what is outside it, and how wrong a count can be.
#
# In a real office you could not score designs on the private rows, since your choice would then
# depend on them. Say which of your choices used the truth, and which public or made-up data could
# replace it.
# ```

# %% [markdown]
# ```{solution-start} census-project-6
# :class: dropdown
# ```
#
# **1 and 2. The design and the estimator.** We add the shrinking of
# [the estimator](14_build_estimator.ipynb) as a step before `estimate`. A block's expected counts
# are its noisy size times its town's noisy mix.


# %%
def shrunk(noisy_towns, noisy_blocks, budgets):
    positive = np.maximum(noisy_towns, 0.1)
    mixes = positive / positive.sum(axis=1, keepdims=True)
    sizes = np.maximum(noisy_blocks.sum(axis=2, keepdims=True), 0.1)
    expected = sizes * mixes[:, None, :]
    between_areas = expected + expected**1.5 / 2
    weight = between_areas / (between_areas + 2 / budgets[1] ** 2)
    return expected + weight * (noisy_blocks - expected)


# %% [markdown]
# Both estimators get the same 100 sets of measurements.

# %%
empty, rows = exact.sum(axis=2) == 0, []
for run in range(100):
    noisy_towns, noisy_blocks = measure(exact, budgets, Randomness(seed + run))
    forms = {"plain": noisy_blocks, "shrunk": shrunk(noisy_towns, noisy_blocks, budgets)}
    for name, blocks in forms.items():
        published = estimate(noisy_towns, blocks, budgets)
        row = score(published[:, :, 1].sum(axis=1), published[:, :, 3])
        row["both served"] = row["school RMSE"] <= 4 and row["care RMSE"] <= 2.5
        row["people per empty block"] = published[empty].sum() / max(empty.sum(), 1)
        rows.append(row | {"estimator": name})
report = pd.DataFrame(rows).groupby("estimator").agg(["mean", "std"]).T.unstack()
served_share = report.loc["both served", ("plain", "mean")]
report = report.drop("both served")
print(f"plain releases that serve both users: {served_share:.0%}")
print("predicted RMSE of the school board and the care service:", (np.sqrt(2) / budgets).round(2))
report

# %% [markdown]
# Each row has a mean and a standard deviation over the runs. With the plain estimator, both errors
# are a little below the prediction. The prediction is for the noise alone. Pooling adds the blocks'
# evidence to the towns, and the projection removes the negative counts of the blocks. The school
# board's RMSE varies much more between runs, since it rests on one count for each town. That is why
# some releases do not serve both users.
#
# Shrinking hardly changes the care service's RMSE, and it puts fewer people into empty blocks. But
# it loses a part of the care homes. The RMSE hides this, because the many ordinary blocks gain what
# the few homes lose. The care service asked for its homes to be kept, so we would publish the plain
# estimator.
#
# **3. A better design.** Measure the children only by town, and the three other groups only by
# block. Every person is then in exactly one measured cell. So all these cells together have
# sensitivity 1, and each may use the *whole* budget. Both users have an RMSE of
# $\sqrt{2}/\varepsilon$, and the stricter limit needs only $\varepsilon = \sqrt{2}/2.5 = 0.57$. We
# try 0.6, and score the measurements as they are.

# %%
rows, children, old = [], exact[:, :, 1].sum(axis=1), exact[:, :, 3]
for run in range(100):
    randomness = Randomness(seed + run)
    noisy_children = children + discrete_laplace(1 / 0.6, towns, randomness)
    noisy_old = old + discrete_laplace(1 / 0.6, old.size, randomness).reshape(old.shape)
    row = score(np.maximum(noisy_children, 0), np.maximum(noisy_old, 0))
    row["RMSE of a town's old people"] = np.sqrt(np.mean((noisy_old - old).sum(axis=1) ** 2))
    rows.append(row)
better = pd.DataFrame(rows).mean()
better.to_frame("mean at ε = 0.6")

# %% tags=["remove-input"]
page.expect(
    {
        "Both users are served with the smaller budget": better.iloc[:2] <= limits,
        "both errors are a little below the prediction": report["plain", "mean"].iloc[:2]
        < np.sqrt(2) / budgets,
        "Shrinking hardly changes the care service's RMSE": np.isclose(
            *report.xs("mean", axis=1, level=1).loc["care RMSE"], rtol=0.05
        ),
        "it puts fewer people into empty blocks": report["shrunk", "mean"].iloc[-1]
        < report["plain", "mean"].iloc[-1],
        "it loses a part of the care homes": report.loc["homes kept", ("shrunk", "mean")]
        < report.loc["homes kept", ("plain", "mean")] - 0.05,
    }
)

# %% [markdown]
# Both users are served with the smaller budget, on average. Two kinds of count become worse. A
# town's old people are now a sum of 15 noisy blocks, as the last row shows. And the children of a
# *block* are not measured at all, so they can only be guessed from its other groups.
#
# **4. A third user.** The published groups do not divide at 65. At no cost, we can give each town's
# people of 75 or over, plus a part of its people of 15 to 74. That part must come from a public
# source, and the result is only a model's guess. A new measurement with the budget $\varepsilon'$
# reads the same people again. The guarantee for those of 65 or over then becomes
# $\varepsilon + \varepsilon'$, and the first release cannot be taken back.
#
# **5. The notice.** For $\varepsilon = 1$ it could read:
#
# > We have added random noise to these counts, to protect you. Suppose that somebody knows about
# > everyone else, and thinks it 50% likely that you are counted. After reading this table, they can
# > be at most 73% sure. If they hesitate between two blocks for you, they can become at most 88%
# > sure. The lists of towns, blocks and age groups are public, and are not protected. The table can
# > still show facts about a place, such as that it has a care home. A town's count in one age group
# > is typically wrong by three or four people, and a block's by about two. Some errors are several
# > times larger. An empty block may show a few residents. Please do not add up blocks that you
# > chose for being small.
#
# The table and the split used only public facts. The choice between the two estimators used the
# truth. A real office would make it on an earlier published census, or on generated data.
#
# ```{solution-end}
# ```

# %% [markdown]
# ## What to hand in
#
# - This notebook, with the five checks passed, and your experiments.
# - One release made with `Randomness()`, as a CSV file with a row for each block and age group.
# - Its {term}`ledger`: a line for each measurement, with its scale and cost, and the total. Write
#   it by hand, like the example below.
# - A report of at most three pages that answers the five questions.
#
# An equal split of a budget of 1 would have this ledger:
#
# | Measurement | Noise | Cost in ε |
# |---|---|---|
# | Age groups of the towns | Discrete Laplace, scale 2 | 0.5 |
# | Age groups of the blocks | Discrete Laplace, scale 2 | 0.5 |
# | Total | No seed | 1 |
#
# ## Marking guide
#
# | Part | Points | Full marks | Half marks |
# |---|---|---|---|
# | Tasks 1 to 5 | 30 | Each check passes (6 each) | The idea is right, but one case fails |
# | Release and ledger | 10 | No seed, every cell present, and costs that add up to the budget | Valid counts, but no ledger |
# | The design | 15 | Prediction and measurement are compared, with their variation over runs | Means only |
# | The estimator | 15 | A choice that rests on both mean error and bias | Mean error only |
# | A better design | 15 | A proof of the cost, an experiment, and the loss named | No proof |
# | Third user and notice | 15 | Correct and plain, with the limits | Correct, but the limits are missing |
#
# A part earns no marks if it is missing, or if it claims a guarantee that the code does not give. A
# release also earns none if its seed is known, or if it was chosen from several by its error.
#
# **For teachers.** Change `seed` and `towns` to get another region, and `epsilon` to change what is
# possible. The checks stay valid, but the numbers of the model solutions do not carry over. At
# $\varepsilon = 0.6$ the split of task 2 predicts that both limits are missed, so students need the
# design of question 3.

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
