# %% [markdown]
# # Results: Laplace against Gaussian
#
# The United States protects its census with Gaussian noise. Should Japan do the same? That depends
# on whether Gaussian noise gives Japan's tables less error than plain Laplace noise, for the same
# $\varepsilon$. [The last page](06_setup.ipynb) predicted the error of the noise alone. Here we
# measure the error of the finished tables, and compare it with what the paper reports.
#
# *Covers section 4 of [Ito, Terada, Kato and Matsui](../../book/references.md). Our copy lacks the
# images of its figures, so we check what its text says of them.*
#
# ```{admonition} You will learn
# :class: tip
# - how error changes from prefectures down to blocks
# - at which $\delta$ Gaussian noise wins
# - why one of the paper's findings does not follow from its formula
# ```

# %% tags=["parameters"]
prefectures = 47  # prefectures generated, the least populous first | 2..47 | quick: 2
more_epsilons = [0.2, 0.7, 1.1, 5, 10, 20]  # besides 0.1 and 1 | 0.05..100 | quick: [5]
seeds = 3  # noise draws for the figures, and for the smallest table | 1..100 | quick: 1
grid_seeds = 1  # noise draws for the rest of the grid | 1..100

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from privtab.census import Japan, PaperTopDown, compare_methods
from privtab.compendium import COLOURS, Claim, MainClaim, Page
from privtab.compendium.claims import unpaired
from privtab.privacy import rho_of_epsilon

page = Page("census/07_results", globals(), data="generated Japan")
SMALL, MIDDLE, LARGE = "sex × labour", "sex × age", "sex × age × labour"
LEVELS = ["prefecture", "municipality", "town", "block"]
GAUSSIANS = {f"Gaussian, δ = {delta:g}": delta for delta in (1e-1, 1e-2, 1e-4, 1e-8)}

# %% [markdown]
# ## The experiment
#
# One run has three steps. We take one of the three tables of the generated Japan. We apply
# [the top-down method](05_top_down.ipynb) to it, with one budget and one kind of noise. Then we
# compare the result with the true counts, and record the {term}`MAE` and the {term}`RMSE` of each
# level. The noise comes from a seed, so this is an {term}`experiment`, and not a release.
#
# At each budget there are five mechanisms to compare: Laplace noise, and Gaussian noise with each
# of four values of $\delta$. The next cell lists them for $\varepsilon = 1$.


# %%
def mechanisms(epsilon):
    methods = {"Laplace": PaperTopDown(epsilon)}
    for name, delta in GAUSSIANS.items():
        methods[name] = PaperTopDown(epsilon, delta)
    return methods


for name, method in mechanisms(1.0).items():
    print(f"{name:22} scale {method.scale(4):5.2f}")

# %% [markdown]
# The scale is $b$ in the first line, and $\sigma$ in the others. All five claim the same
# $\varepsilon$, but not the same protection: Laplace noise needs no $\delta$, and a $\delta$ of 0.1
# is a very weak promise.
#
# The folded cell runs every mechanism on every table at every budget. The largest table has over
# 200 million cells, so budgets outside the paper's figures get fewer draws. As an example, the cell
# prints the first run on the smallest table at $\varepsilon = 1$.

# %% tags=["hide-input"]
runs = []
for table in (SMALL, MIDDLE, LARGE):
    for epsilon in sorted({0.1, 1.0, *more_epsilons}):
        in_figures = table == SMALL or (table == LARGE and epsilon in (0.1, 1))
        found = page.stored(
            compare_methods,
            source=Japan.smallest(prefectures),
            methods=mechanisms(epsilon),
            by=table.split(" × "),
            seeds=seeds if in_figures else grid_seeds,
        )
        runs.append(found.assign(table=table, epsilon=epsilon))
runs = pd.concat(runs, ignore_index=True)


def bound(method, measure):
    """The error of the noise alone."""
    factors = {"MAE": (1, np.sqrt(2 / np.pi)), "RMSE": (np.sqrt(2), 1)}[measure]
    return method.scale(4) * factors[method.delta is not None]


example = runs.query("table == @SMALL and epsilon == 1 and method == 'Laplace' and seed == 0")
example.set_index("level")[["MAE", "RMSE"]].rename_axis(columns="Laplace, ε = 1")

# %% [markdown]
# One run gives these eight numbers. Laplace noise of scale 4 has an MAE of 4 and an RMSE of 5.66.
# The upper levels are close to those values, and the lower levels are below them.
#
# ## The paper's eight figures
#
# The paper has a figure for each combination of two budgets, two tables and two measures of error.
# We give our panels the numbers of the paper's figures, and begin with $\varepsilon = 1$. In each
# panel, the areas become smaller from left to right. A solid line is the measured error of one
# mechanism. The dashed line of the same colour is the error of its noise alone. Lower is better.


# %% tags=["hide-input"]
def figures(epsilon, first):
    figure, axes = plt.subplots(2, 2, figsize=(7.5, 6), sharex=True, sharey=True)
    panels = [(table, measure) for table in (SMALL, LARGE) for measure in ("MAE", "RMSE")]
    for number, (ax, (table, measure)) in enumerate(zip(axes.flat, panels, strict=True), first):
        own = runs[(runs["table"] == table) & (runs["epsilon"] == epsilon)]
        for name, method in mechanisms(epsilon).items():
            errors = own[own["method"] == name].groupby("level", sort=False)[measure]
            ax.plot(errors.mean(), "o-", color=COLOURS[name], label=name)
            ax.fill_between(
                LEVELS, errors.min(), errors.max(), color=COLOURS[name], alpha=0.2, lw=0
            )
            ax.axhline(bound(method, measure), color=COLOURS[name], ls="--", lw=0.9)
        ax.set(title=f"Figure {number}: {table}", ylabel=f"{measure} (people)")
    ax.set_ylim(0)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    page.show(
        f"Generated Japan at ε = {epsilon:g}. Bands span the seeds, and dashed lines are the error of the noise alone."
    )


figures(1.0, first=1)

# %% [markdown]
# Look first at the shape of the lines. Large areas have about the error of their own noise, and no
# more. This is what the {term}`top-down` method is for: a prefecture does not collect the noise of
# its blocks.
#
# Small areas have less, because the {term}`projection` pulls noisy empty cells back to zero. The
# table of the lower row is more {term}`sparse`, and so it gains more. Its prefectures are a little
# below the dashed lines too, since even they have empty cells, such as those for employed children.
#
# Now look at the order of the colours. For the MAE, on the left, only the palest Gaussian line lies
# below the orange Laplace line. That is the Gaussian with $\delta = 0.1$. For the RMSE, on the
# right, the Gaussian lines lie a little lower in relation to Laplace. Laplace noise has more very
# large draws, and squaring gives those more weight.
#
# The next four figures have a tenth of the budget.

# %% tags=["hide-input"]
figures(0.1, first=5)

# %% [markdown]
# Notice the vertical axis: the noise is about ten times as large. The order of the mechanisms is
# the same. But the lines now fall more steeply, and in the large table they almost meet at the
# blocks. That does not mean that those blocks are accurate. The noise there is far larger than the
# counts, so every mechanism gives an almost random table. The second exercise explains why its
# error is still small.
#
# ## The whole grid
#
# To see all eight budgets at once, we reduce each comparison to one number. At each level, we
# divide the Gaussian's MAE by Laplace's. Then we average over the four levels:
#
# $$
# \text{ratio} = \frac14 \sum_{\text{levels}}
# \frac{\text{MAE}_\text{Gaussian}}{\text{MAE}_\text{Laplace}}.
# $$
#
# Below 1, the Gaussian wins. A ratio of 2 means that it has twice the error. The figure has a
# square for each table, budget and $\delta$.

# %% tags=["hide-input"]
means = runs.groupby(["table", "epsilon", "level", "method"], sort=False)[["MAE", "RMSE"]].mean()
mae, rmse = (means[measure].unstack("method") for measure in ("MAE", "RMSE"))
ratios, rmse_ratios = (
    each[list(GAUSSIANS)].div(each["Laplace"], axis=0).groupby(["table", "epsilon"]).mean()
    for each in (mae, rmse)
)
last = ratios.loc[(LARGE, more_epsilons[-1])]  # for sweeps
page.quote(**{f"ratio_at_{delta:g}": last[name] for name, delta in GAUSSIANS.items()})


_, axes = plt.subplots(1, 3, figsize=(7.5, 3.8), sharey=True)
for ax, table in zip(axes, (SMALL, MIDDLE, LARGE), strict=True):
    own = ratios.loc[table].set_axis([f"{delta:g}" for delta in GAUSSIANS.values()], axis=1)
    sns.heatmap(
        np.log(own), annot=own, fmt=".2f", cmap="RdBu_r", vmin=-1.3, vmax=1.3, cbar=False, ax=ax
    )
    ax.set(title=table, xlabel="δ", ylabel="ε" if table == SMALL else "")
    ax.tick_params(axis="y", rotation=0)
page.show("Generated Japan: Gaussian MAE over Laplace MAE. Blue squares favour the Gaussian.")

# %% [markdown]
# The three panels are much alike, so the choice of table hardly matters. Ratios below 1 appear only
# in the first column, and only in its upper part. The ratio grows to the right, because a smaller
# $\delta$ needs more Gaussian noise, while Laplace noise stays the same.
#
# It also grows downwards. Laplace's scale falls as $1/\varepsilon$. The Gaussian's is in proportion
# to $1/\sqrt{\rho}$, and the conversion is $\varepsilon = \rho + 2\sqrt{\rho \ln(1/\delta)}$. At a
# small budget its second term is the larger, so $\sqrt{\rho}$ grows as $\varepsilon$, and the two
# noises fall alike. At a large budget its first term becomes the larger. Then $\rho$ grows as
# $\varepsilon$, and Gaussian noise falls only as $1/\sqrt{\varepsilon}$.
#
# A ratio hides the size of the errors. So here are the MAEs themselves, in people, for the largest
# table.

# %% tags=["hide-input"]
mae.loc[LARGE][["Laplace", *GAUSSIANS]].rename_axis(columns=f"MAE, {LARGE}")

# %% [markdown]
# Each group of four rows is one budget. Read along a row to compare the mechanisms. They differ
# most for prefectures, and least for blocks. Then read down a column. A prefecture's error falls
# quickly as the budget grows, but a block's error is near one person even at the smallest budget.
#
# That small number is misleading. Most cells of a block are empty, so almost any table with the
# right totals is near the truth. The third exercise finds an MAE below one for a random guess on a
# sparse toy. So at small budgets, the blocks of this table may be no better than a guess.
#
# ## What can go wrong: δ = 0.01
#
# Here our result and the paper's differ. The paper reports that the Gaussian wins at
# $\delta = 0.01$ too. Could our generated data be the cause? For large areas no data is needed,
# since their error is that of the noise. At $\varepsilon = 1$, Laplace's MAE is 4, and the
# Gaussian's is $0.8 \times 6.38 = 5.09$. So it loses, by the paper's own formula.
#
# When a result cannot be reproduced, it helps to ask which small change to the method would give
# it. We try three.
#
# 1. **The logarithm has base 10.** The conversion to $\rho$ contains $\ln(1/\delta)$. With base 10
#    that number is smaller, and so is the noise. This would be an error, since the guarantee would
#    no longer hold.
# 2. **A record is replaced, and not added.** With that meaning of {term}`neighbours`, one cell
#    falls by 1 and another rises by 1. The {term}`sensitivity` is then 2 for Laplace noise, but
#    only $\sqrt{2}$ for Gaussian noise. The paper's footnote 9 says that it adds or removes a
#    record, so this would differ from its text.
# 3. **The conversion is the tight one** of [the page on zCDP](04_zcdp.ipynb). It is valid, and
#    allows a larger $\rho$.
#
# With the sensitivities $\Delta_1$ for Laplace noise and $\Delta_2$ for Gaussian noise, and with
# $k$ levels, the ratio of the noises' MAEs is
#
# $$
# \frac{\sqrt{2/\pi}\; \Delta_2 \sqrt{k / (2\rho)}}{\Delta_1\, k / \varepsilon}.
# $$
#
# The next cell computes it for the method as stated and for each change, with $k = 4$ and
# $\varepsilon = 1$. The paper's pattern is a win at 0.1 and 0.01, and a loss at the two smaller
# values.


# %%
def ratio(rho, l1=1, l2=1):
    return np.sqrt(2 / np.pi) * l2 * np.sqrt(4 / (2 * rho)) / (4 * l1)


closed = {}
for delta in GAUSSIANS.values():
    stated = rho_of_epsilon(1.0, delta, tight=False)
    # The natural logarithm of exp(log10(δ)) is log10(δ), so this changes the base.
    base_ten = rho_of_epsilon(1.0, np.exp(np.log10(delta)), tight=False)
    closed[f"δ = {delta:g}"] = {
        "as stated": ratio(stated),
        "logarithm to base 10": ratio(base_ten),
        "a record replaced, not added": ratio(stated, l1=2, l2=np.sqrt(2)),
        "the tight conversion": ratio(rho_of_epsilon(1.0, delta)),
    }
closed = pd.DataFrame(closed)
closed["the paper's pattern"] = ((closed < 1) == [True, True, False, False]).all(axis=1)
closed.rename_axis(columns="Gaussian MAE over Laplace MAE")

# %% [markdown]
# Look at the column for 0.01. As stated, the ratio is above 1, and in the other three rows it is
# below. Any one of three small changes gives the paper's pattern, and we cannot tell which, if any,
# it made. Its main conclusion does not depend on this. In the column for $10^{-8}$, a $\delta$ fit
# for a census, Laplace noise wins in every row.
#
# ## The paper's claims
#
# We end by checking the paper's statements one at a time. The first main claim is about the
# top-down method. We divide each level's MAE by that of its noise alone. If errors piled up, this
# ratio would be far above 1 for prefectures and municipalities.


# %% tags=["hide-input"]
def spread(values):
    return f"{np.min(values):.2f} to {np.max(values):.2f}"


at_one = (slice(None), 1.0)
of_bound = mae.apply(
    lambda errors: (
        errors / [bound(mechanisms(epsilon)[errors.name], "MAE") for _, epsilon, _ in errors.index]
    )
)
drawn = of_bound.query("epsilon in (0.1, 1) and table != @MIDDLE")
top, bottom = (drawn.xs(level, level="level") for level in ("prefecture", "block"))
sparser = (mae.loc[LARGE] / mae.loc[SMALL]).query("epsilon in (0.1, 1)")
winners = (ratios < 1).groupby("epsilon").mean() > 0.5
changed = winners.index[(winners != winners.loc[1.0]).any(axis=1)]
page.main_claim(
    MainClaim(
        name="top-down",
        where="Section 4, Figures 1 to 8",
        statement="With top-down estimation, the error does not pile up in the larger areas.",
        measure="MAE of a level, over the MAE of its noise alone",
        ours={level: drawn.xs(level, level="level").to_numpy().ravel() for level in LEVELS},
        at_most=1.15,
        beside=LEVELS[2:],
        reasons={
            "reproduced": "A large area has about the error of its own noise, and a small area has less, because no count may be negative. Each dot is one table, budget and kind of noise. The paper prints no values that we could draw.",
            "differs": "The larger areas have clearly more error than their own noise.",
        },
    )
)

# %% [markdown]
# The dots of the two upper levels lie near 1 or below it. The second main claim is the one that we
# have just examined. Each dot compares one Gaussian run with one Laplace run of the same table, in
# every combination. The claim needs the dots of both large values of $\delta$ to be below 1.

# %% tags=["hide-input"]
by_seed = runs.query("epsilon == 1 and table != @MIDDLE").pivot_table(
    "MAE", ["table", "seed", "level"], "method"
)


def over_laplace(name):
    pairs = unpaired(by_seed[[name, "Laplace"]])
    return (pairs[name] / pairs["Laplace"]).groupby(["table", "seed"]).mean()


page.main_claim(
    MainClaim(
        name="large-delta",
        where="Section 4, Figures 1 and 3",
        statement="At ε = 1, Gaussian noise beats Laplace noise if δ is 0.1 or 0.01.",
        measure="Gaussian MAE over Laplace MAE",
        ours={f"δ = {delta:g}": over_laplace(name) for name, delta in GAUSSIANS.items()},
        at_most=1,
        beside=["δ = 0.0001", "δ = 1e-08"],
        reasons={
            "reproduced": "The Gaussian wins at both values in our runs too.",
            "differs": "The Gaussian wins at 0.1, but loses at 0.01, as the paper's own formula for the noise implies. A logarithm to base 10, another definition of neighbours, or a tighter conversion would each give the paper's result. Its conclusion does not depend on this.",
        },
    )
)

# %% [markdown]
# That is so at 0.1, and not at 0.01. The paper's smaller statements follow. Most of them hold. One
# does not. The paper says that the winners stay the same at every budget, but in our grid the
# Gaussian loses its one win when the budget is large. In these statements, the *two-way* table is
# sex × labour, and the *three-way* table is sex × age × labour.

# %% tags=["hide-input"]
page.claims(
    Claim.holds(
        "Section 4",
        "Lower levels gain more from non-negativity",
        (bottom < top).to_numpy().ravel(),
        ours=f"blocks have {spread(bottom)} of the noise's MAE",
        every=True,
    ),
    Claim.holds(
        "Section 4",
        "The three-way table has smaller errors, most of all at the lower levels",
        (sparser.xs("block", level="level") < sparser.xs("prefecture", level="level").clip(upper=1))
        .to_numpy()
        .ravel(),
        ours=f"blocks have {spread(sparser.xs('block', level='level'))} of the two-way MAE",
        every=True,
    ),
    under="top-down",
)
page.claims(
    Claim.holds(
        "Figures 2 and 4",
        "RMSE favours the Gaussian a little more than MAE does",
        (rmse_ratios < ratios).loc[at_one, :].to_numpy().ravel(),
        ours=f"its ratio to Laplace is {spread((rmse_ratios / ratios).loc[at_one, :])} of that under MAE",
    ),
    Claim.holds(
        "Figures 5 to 8",
        "ε = 0.1 has the same winners as ε = 1",
        winners.loc[0.1] == winners.loc[1.0],
        ours="compared at each δ, by most tables",
        every=True,
    ),
    Claim.holds(
        "Section 4",
        "Every other ε has the same winners too",
        (winners == winners.loc[1.0]).all(axis=1),
        ours="they change at ε = " + (", ".join(f"{each:g}" for each in changed) or "none"),
        every=True,
    ),
    Claim.untestable(
        "Section 4",
        "The values that Figures 1 to 8 plot",
        "curves",
        "Our copy lacks the images, and the census records are restricted.",
    ),
    under="large-delta",
)

# %% [markdown]
# ## Summary
#
# - Top-down keeps large areas as accurate as their own noise, and sparse areas more so.
# - Over four levels, Gaussian noise wins only at $\delta = 0.1$, and not at large $\varepsilon$.
# - The paper's win at $\delta = 0.01$ needs a change to its stated method. Its conclusion stands.

# %% tags=["remove-input"]
page.expect(
    {
        "Large areas have about the error of their own noise, and no more": top < 1.3,
        "Small areas have less": bottom < 1,
        "Gaussian noise wins only at": ~winners.iloc[:, 1:],
        "and not at large": ~winners[winners.index >= 10],
        "The order of the mechanisms is the same": winners.loc[0.1] == winners.loc[1.0],
        "Any one of three small changes gives the paper's pattern": closed[
            "the paper's pattern"
        ].iloc[1:],
    }
)

# %% [markdown]
# ## Exercises

# %% [markdown]
# ```{exercise}
# :label: census-results-1
# At $\varepsilon = 1$, find the $\delta$ at which the two kinds of noise have the same MAE.
# ```

# %% [markdown]
# ```{solution-start} census-results-1
# :class: dropdown
# ```
#
# Work backwards in three steps. Laplace's MAE is 4, so we need $\sqrt{2/\pi}\,\sigma = 4$. Four
# levels with that noise cost $\rho = 4/(2\sigma^2)$. Last, we solve the conversion for $\delta$:
#
# $$
# \delta = \exp\Bigl(-\frac{(\varepsilon - \rho)^2}{4\rho}\Bigr).
# $$

# %%
sigma = 4 / np.sqrt(2 / np.pi)
rho = 4 / (2 * sigma**2)
print(f"σ = {sigma:.2f}, ρ = {rho:.4f}, δ = {np.exp(-((1 - rho) ** 2) / (4 * rho)):.3f}")

# %% [markdown]
# The answer lies between 0.01 and 0.1, which agrees with the grid. It is far above any $\delta$
# that a census could accept.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-results-2
# Ten times less budget means ten times the noise. Does it mean ten times the error at every level?
# ```

# %% [markdown]
# ```{solution-start} census-results-2
# :class: dropdown
# ```
#
# We divide Laplace's MAE at $\varepsilon = 0.1$ by its MAE at $\varepsilon = 1$, in the largest
# table.

# %%
growth = mae.loc[(LARGE, 0.1), "Laplace"] / mae.loc[(LARGE, 1.0), "Laplace"]
growth.loc[LEVELS].to_frame("growth of MAE")

# %% [markdown]
# It does for prefectures, but not for blocks. For non-negative counts, the error $|\hat{x} - x|$ is
# at most $\hat{x} + x$. The published and the true counts have the same total. So the MAE is at
# most twice the mean cell, even if the published counts are pure noise. A small MAE in a sparse
# table need not mean a useful table.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-results-3
# Test that warning. Write a baseline that measures nothing. It takes a parent's table, and *deals*
# the people of each cell, as one deals cards: each person goes to a random child, with equal
# chances. Return its MAE against `truth`, which has a row for each child, as a mean over `runs`
# deals. Take the parent's table to be the sum of `truth`. Hint: `rng.multinomial`.
# ```


# %% tags=["stub"]
def error_of_guessing(truth, runs, rng):
    """The mean MAE of dealing each column's total to the rows at random."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_error_of_guessing(answer):
    for truth, wanted, hint in [
        ([[0, 0], [0, 0]], 0, "With nobody to deal, nothing is wrong."),
        (
            [[1], [0], [0], [0]],
            0.375,
            "One person lands in a wrong area 3 times in 4, and two of the 4 cells are then wrong.",
        ),
        ([[1, 0], [1, 0]], 0.25, "Deal whole people, and deal each column separately."),
    ]:
        found = answer(np.array(truth), 1000, np.random.default_rng(0))
        assert abs(found - wanted) < 0.04, (
            f"For {truth}, the MAE is near {wanted}, not {found:.3f}. {hint}"
        )
    rng = np.random.default_rng(0)
    assert all(answer(np.array([[1], [0]]), 1, rng) in (0, 1) for _ in range(30)), (
        "One person goes to exactly one of two areas, so both cells are right, or both are wrong."
    )


page.check(check_error_of_guessing, error_of_guessing)

# %% [markdown]
# ```{solution-start} census-results-3
# :class: dropdown
# ```
#
# We deal one column at a time. Then we try the baseline on a sparse toy, in which a cell holds 0.6
# people on average, about as many as in a block of the largest table.


# %%
def error_of_guessing(truth, runs, rng):
    areas, errors = len(truth), []
    for _ in range(runs):
        guess = np.zeros_like(truth)
        for cell, people in enumerate(truth.sum(axis=0)):
            guess[:, cell] = rng.multinomial(people, np.full(areas, 1 / areas))
        errors.append(np.abs(guess - truth).mean())
    return np.mean(errors)


page.check(check_error_of_guessing, error_of_guessing)
rng = np.random.default_rng(0)
print(f"MAE of guessing: {error_of_guessing(rng.poisson(0.6, (10, 108)), 20, rng):.2f}")

# %% [markdown]
# Guessing is wrong by less than one person in a cell, although it never looked at a block. So judge
# a small MAE against a baseline, and not against zero. A common mistake is to give each child an
# equal fraction of the people. That is a different baseline, with a different error.


# %%
def equal_fractions(truth, runs, rng):
    return np.abs(truth.mean(axis=0) - truth).mean()


page.check(check_error_of_guessing, equal_fractions)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
