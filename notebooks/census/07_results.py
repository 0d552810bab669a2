# %% [markdown]
# # Results: Laplace against Gaussian
#
# Does the Gaussian noise of the US census give Japan's tables less error than plain Laplace noise?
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
from privtab.compendium import COLOURS, Claim, Page
from privtab.privacy import rho_of_epsilon

page = Page("census/07_results", globals(), data="generated Japan")
SMALL, MIDDLE, LARGE = "sex × labour", "sex × age", "sex × age × labour"
LEVELS = ["prefecture", "municipality", "town", "block"]
GAUSSIANS = {f"Gaussian, δ = {delta:g}": delta for delta in (1e-1, 1e-2, 1e-4, 1e-8)}

# %% [markdown]
# ## The experiment
#
# Each run is [the top-down method](05_top_down.ipynb) on one table, with one kind of noise. The
# largest table has over 200 million cells, so budgets outside the paper's figures get fewer draws.


# %%
def mechanisms(epsilon):
    return {
        name: PaperTopDown(epsilon, delta)
        for name, delta in ({"Laplace": None} | GAUSSIANS).items()
    }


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


# %% tags=["hide-input"]
def figures(epsilon, first):
    figure, axes = plt.subplots(2, 2, figsize=(8, 6), sharex=True, sharey=True)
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
# Large areas have about the error of their own noise, and no more. Small areas have less, because
# the projection pulls noisy empty cells back to zero. The sparser table gains more.

# %% tags=["hide-input"]
figures(0.1, first=5)

# %% [markdown]
# ## The whole grid
#
# Here is the Gaussian's MAE over Laplace's, averaged over the four levels. Below 1, the Gaussian
# wins.

# %%
means = runs.groupby(["table", "epsilon", "level", "method"], sort=False)[["MAE", "RMSE"]].mean()
mae, rmse = (means[measure].unstack("method") for measure in ("MAE", "RMSE"))
ratios, rmse_ratios = (
    each[list(GAUSSIANS)].div(each["Laplace"], axis=0).groupby(["table", "epsilon"]).mean()
    for each in (mae, rmse)
)
last = ratios.loc[(LARGE, more_epsilons[-1])]  # for sweeps
page.quote(**{f"ratio_at_{delta:g}": last[name] for name, delta in GAUSSIANS.items()})

# %% tags=["hide-input"]
_, axes = plt.subplots(1, 3, figsize=(8, 3.8), sharey=True)
for ax, table in zip(axes, (SMALL, MIDDLE, LARGE), strict=True):
    own = ratios.loc[table].set_axis([f"{delta:g}" for delta in GAUSSIANS.values()], axis=1)
    sns.heatmap(
        np.log(own), annot=own, fmt=".2f", cmap="RdBu_r", vmin=-1.3, vmax=1.3, cbar=False, ax=ax
    )
    ax.set(title=table, xlabel="δ", ylabel="ε" if table == SMALL else "")
    ax.tick_params(axis="y", rotation=0)
page.show("Generated Japan: Gaussian MAE over Laplace MAE. Blue cells favour the Gaussian.")

# %% tags=["hide-input"]
mae.loc[LARGE][["Laplace", *GAUSSIANS]].rename_axis(columns=f"MAE, {LARGE}")

# %% [markdown]
# ## What can go wrong: δ = 0.01
#
# The paper reports that the Gaussian wins at $\delta = 0.01$. For large areas no simulation is
# needed, since their error is that of the noise. At $\varepsilon = 1$, Laplace's MAE is 4, and the
# Gaussian's is $0.8 \times 6.38 = 5.09$. So it loses.
#
# Which other readings of the method would give the reported pattern, a win at 0.1 and 0.01 and a
# loss at the two smaller values?


# %%
def stated(delta):
    return rho_of_epsilon(1.0, delta, tight=False)


readings = {  # rho for a given delta, and the sensitivities of Laplace and Gaussian noise
    "as stated": (stated, 1, 1),
    "logarithm to base 10": (lambda delta: stated(delta ** (1 / np.log(10))), 1, 1),
    "a record replaced, not added": (stated, 2, np.sqrt(2)),
    "the tight conversion": (lambda delta: rho_of_epsilon(1.0, delta), 1, 1),
}
closed = pd.DataFrame(
    {
        name: {
            f"δ = {delta:g}": np.sqrt(2 / np.pi) * l2 * np.sqrt(4 / (2 * rho(delta))) / (4 * l1)
            for delta in GAUSSIANS.values()
        }
        for name, (rho, l1, l2) in readings.items()
    }
).T
closed["the paper's pattern"] = ((closed < 1) == [True, True, False, False]).all(axis=1)
closed.rename_axis(columns="Gaussian MAE over Laplace MAE")

# %% [markdown]
# Any one of three small changes gives the paper's pattern, and we cannot tell which, if any, it
# made. Its main conclusion does not depend on this: at a $\delta$ fit for a census, Laplace noise
# wins under every reading.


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
claims = [
    Claim.holds(
        "Figures 1 to 8",
        "Error does not grow at the upper levels",
        top.to_numpy().ravel() < 1.15,
        ours=f"prefectures have {spread(top)} of the noise's MAE; we allow 1.15",
        every=True,
    ),
    Claim.holds(
        "Figures 1 to 8",
        "Lower levels gain more from non-negativity",
        (bottom < top).to_numpy().ravel(),
        ours=f"blocks have {spread(bottom)} of the noise's MAE",
        every=True,
    ),
]
for name, delta in GAUSSIANS.items():
    own = ratios.loc[at_one, name].drop(MIDDLE, level="table")
    wins = delta >= 0.01
    fitting = ", ".join(closed.index[closed["the paper's pattern"]])
    claims.append(
        Claim.holds(
            "Figures 1 and 3",
            f"At ε = 1 and δ = {delta:g}, Gaussian noise has {'less' if wins else 'more'} MAE than Laplace",
            (own < 1) == wins,
            ours=f"{spread(own)} times as much"
            + (f". It holds with: {fitting}" if delta == 0.01 else ""),
            every=True,
        )
    )
claims += [
    Claim.holds(
        "Figures 2 and 4",
        "RMSE favours the Gaussian a little more than MAE does",
        (rmse_ratios < ratios).loc[at_one, :].to_numpy().ravel(),
        ours=f"its ratio to Laplace is {spread((rmse_ratios / ratios).loc[at_one, :])} of that under MAE",
    ),
    Claim.holds(
        "Figures 3, 4, 7 and 8",
        "The three-way table has smaller errors, most of all at the lower levels",
        (sparser.xs("block", level="level") < sparser.xs("prefecture", level="level").clip(upper=1))
        .to_numpy()
        .ravel(),
        ours=f"blocks have {spread(sparser.xs('block', level='level'))} of the two-way MAE",
        every=True,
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
        "Figures 1 to 8",
        "The plotted values",
        "curves",
        "Our copy lacks the images, and the census records are restricted.",
    ),
]
page.claims(*claims)

# %% [markdown]
# ## Summary
#
# - Top-down keeps large areas as accurate as their own noise, and sparse areas more so.
# - Over four levels, Gaussian noise wins only at $\delta = 0.1$, and not at large $\varepsilon$.
# - The paper's win at $\delta = 0.01$ needs another reading of its method. Its conclusion stands.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: census-results-1
# At $\varepsilon = 1$, find the $\delta$ at which the two kinds of noise have the same MAE.
# ```
#
# ```{solution-start} census-results-1
# :class: dropdown
# ```

# %%
rho = 4 / (2 * (4 / np.sqrt(2 / np.pi)) ** 2)
print(f"δ = {np.exp(-((1 - rho) ** 2) / (4 * rho)):.3f}")

# %% [markdown]
# Set $0.8\sigma = 4$, get $\rho$ from $\sigma$, and solve the conversion for $\delta$.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-results-2
# Ten times less budget means ten times the noise. Does it mean ten times the error at every level?
# ```
#
# ```{solution-start} census-results-2
# :class: dropdown
# ```

# %%
(mae.loc[(LARGE, 0.1), "Laplace"] / mae.loc[(LARGE, 1.0), "Laplace"]).loc[LEVELS].to_frame(
    "growth of MAE"
)

# %% [markdown]
# Not for blocks. Counts that are non-negative and add up can be wrong on average by at most twice
# the mean cell, even if they are pure noise. A small MAE in a sparse table need not mean a useful
# table.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
