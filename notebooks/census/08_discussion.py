# %% [markdown]
# # The discussion, as experiments
#
# Laplace noise won in Japan's four levels, yet the US census chose Gaussian noise. The paper
# explains this with five arguments. Does each hold up?
#
# *Covers section 5 of [Ito, Terada, Kato and Matsui](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - when advanced composition helps, and when Gaussian noise overtakes Laplace
# - how little better the optimal noises are
# - how a wavelet protects a map, and how to report privacy without $\delta$
# ```

# %% tags=["parameters"]
epsilon = 1.0  # the whole budget | 0.05..10
delta = 1e-8  # for approximate DP | 1e-12..0.001
runs = 200  # noise draws on the grid | 10..10000 | quick: 20

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats
from scipy.optimize import brentq

from privtab.census import PaperTopDown
from privtab.compendium import COLOURS, Claim, Page
from privtab.privacy import Randomness, discrete_laplace, rho_of_epsilon

page = Page(
    "census/08_discussion", globals(), data="closed forms, and a made-up grid of 32 × 32 squares"
)
rng = np.random.default_rng(0)

# %% [markdown]
# ## Advanced composition
#
# The paper says that its comparison handicaps Laplace noise, which could also accept a $\delta$
# and use the *advanced composition* theorem. For $k$ measurements of $\varepsilon_0$ each, that
# gives
#
# $$
# \varepsilon = \varepsilon_0 \sqrt{2k \ln(1/\delta)} + k \varepsilon_0 (e^{\varepsilon_0} - 1).
# $$
#
# By hand: with $k = 4$ and $\delta = 10^{-8}$, the first term alone is $12\varepsilon_0$, and the
# plain sum is $4\varepsilon_0$. The best possible theorem, by Kairouz, Oh and Viswanath, is a
# short sum.


# %%
def advanced(each, k, delta):
    return each * np.sqrt(2 * k * np.log(1 / delta)) + k * each * np.expm1(each)


def optimal(each, k, delta):
    losses = each * (2 * np.arange(k + 1) - k)
    chances = stats.binom.pmf(np.arange(k + 1), k, 1 / (1 + np.exp(-each)))

    def excess(total):
        return chances @ np.maximum(0, 1 - np.exp(total - losses)) - delta

    return brentq(excess, 0, k * each) if excess(0) > 0 else 0.0


composed = pd.DataFrame(
    {
        f"{each:g}": {
            "plain sum": epsilon,
            "advanced": advanced(epsilon / 4, 4, each),
            "optimal": optimal(epsilon / 4, 4, each),
        }
        for each in (1e-1, 1e-2, 1e-4, 1e-8)
    }
).T.rename_axis(index="δ", columns="ε of four levels")
composed

# %% [markdown]
# At four levels the advanced theorem is worse than the plain sum. Even the optimal one gains
# nothing at a small $\delta$. So the comparison was fair to Laplace after all.
#
# ## How many measurements?
#
# Laplace noise grows as $k$, and Gaussian noise as $\sqrt{k}$. Their mean absolute errors cross at
# $k = \varepsilon^2 / (\pi\rho)$.

# %%
counts = np.arange(1, 201)
noise = pd.DataFrame(
    {
        "Laplace": counts / epsilon,
        "Gaussian": [np.sqrt(2 / np.pi) * PaperTopDown(epsilon, delta).scale(k) for k in counts],
        "Gaussian, tight conversion": np.sqrt(counts / (np.pi * rho_of_epsilon(epsilon, delta))),
    },
    counts,
)
crossing = noise.iloc[:, 1:].lt(noise["Laplace"], axis=0).idxmax()
assert crossing["Gaussian"] == np.ceil(
    epsilon**2 / (np.pi * rho_of_epsilon(epsilon, delta, tight=False))
)
page.quote(crossing=crossing.iloc[0], tight_crossing=crossing.iloc[1])

# %% tags=["hide-input"]
ax = noise.plot(
    loglog=True, style=["-", "-", "--"], color=[COLOURS["Laplace"], *[COLOURS["Gaussian"]] * 2]
)
for k, name in {4: "the paper", 60: "US census"}.items():
    ax.axvline(k, color="#555555", ls=":")
    ax.annotate(f" {name}", (k, 0.03), xycoords=("data", "axes fraction"))
ax.set(xlabel="Measurements of each person", ylabel="MAE of one measurement")
page.show("The two censuses lie on opposite sides of the crossing.")

# %% [markdown]
# The Gaussian wins from {glue:text}`crossing` measurements, or from {glue:text}`tight_crossing`
# with the tight conversion. The paper counts over 60 in the US census.
#
# ## Better than Laplace?
#
# For one number under pure DP, the best noise has a *staircase* density, and the best whole-number
# noise is *geometric*, also called discrete Laplace. We draw each, and check it against its closed
# form.


# %%
def staircase(epsilon, size):
    ratio, first = (
        np.exp(-epsilon),
        1 / (1 + np.exp(epsilon / 2)),
    )  # the width of a stair's high part
    high = rng.random(size) < first / (first + (1 - first) * ratio)
    within = np.where(high, first * rng.random(size), first + (1 - first) * rng.random(size))
    return rng.choice([-1, 1], size) * (rng.geometric(1 - ratio, size) - 1 + within)


relative = {}
for each in (0.025, 0.25, 1.25, 5):  # a quarter of 0.1, 1, 5 and 20
    exact = {"staircase": 0.5 / np.sinh(each / 2), "geometric": 1 / np.sinh(each)}
    drawn = staircase(each, 400_000), discrete_laplace(1 / each, 400_000, Randomness(0))
    assert np.allclose(np.abs(drawn).mean(axis=1), list(exact.values()), rtol=0.05)
    relative[f"{each:g}"] = {name: error * each for name, error in exact.items()}
relative = pd.DataFrame(relative).T.rename_axis(index="ε per level", columns="MAE over Laplace's")
relative

# %% [markdown]
# At small budgets all three are alike. At large ones, geometric noise is nearly always zero and
# far better.
#
# ## A wavelet for maps
#
# Population is also published on a grid of squares, where users add up any region they like. The
# *non-negative Wavelet* method of Terada and colleagues halves the map again and again, and adds
# noise to the *difference* between each two halves. Going down, it limits each difference to its
# parent's total, so no count is negative and an empty region stays empty.
#
# The lines below teach the idea, and are not part of the library. NTT Docomo's patent JP6310345B2
# appears to be related to the method: take advice before using it in a product.


# %%
def wavelet(grid, noise):
    """`noise(k, shape)` draws for one of k measurements: the total, and each halving."""
    k = 1 + int(np.log2(grid.size))
    estimate = np.maximum(grid.sum() + noise(k, (1, 1)), 0)
    for step in range(k - 1):
        axis = step % 2
        estimate = estimate.repeat(2, axis)
        rows, columns = estimate.shape
        halves = grid.reshape(rows, -1, columns, len(grid) // columns).sum(axis=(1, 3))
        difference = np.diff(halves, axis=axis).take(range(0, halves.shape[axis], 2), axis)
        difference = (difference + noise(k, difference.shape)).repeat(2, axis)
        signs = np.where(np.indices(halves.shape)[axis] % 2, 1, -1)
        estimate = (estimate + signs * difference.clip(-estimate, estimate)) / 2
    return estimate


def laplace(k, shape):
    return rng.laplace(0, k / epsilon, shape)


villages = rng.integers(3, 29, (5, 2))
distances = ((np.indices((32, 32)).T[:, :, None] - villages) ** 2).sum(axis=-1)
grid = rng.poisson((300 * np.exp(-distances / 2)).sum(axis=-1))
assert np.allclose(wavelet(grid, lambda k, shape: np.zeros(shape)), grid)

methods = {
    "Laplace, raised to zero": lambda: np.maximum(grid + laplace(1, grid.shape), 0),
    "non-negative wavelet": lambda: wavelet(grid, laplace),
}
maps = {name: np.array([method() for _ in range(runs)]) for name, method in methods.items()}
pd.DataFrame(
    {
        name: {
            "MAE of a square": np.abs(each - grid).mean(),
            "MAE of half the map": np.abs((each - grid)[:, :16].sum(axis=(1, 2))).mean(),
            "empty squares left empty": (each[:, grid == 0] == 0).mean(),
        }
        for name, each in maps.items()
    }
)

# %% tags=["hide-input"]
_, axes = plt.subplots(1, 3, figsize=(8, 2.9))
for ax, (name, shown) in zip(
    axes, ({"true": grid} | {name: each[0] for name, each in maps.items()}).items(), strict=True
):
    image = ax.imshow(
        np.where(shown > 0, shown, np.nan), norm="log", vmin=0.3, vmax=400, cmap="viridis_r"
    )
    ax.set(title=name, xticks=[], yticks=[])
plt.colorbar(image, ax=axes, label="People", shrink=0.8)
page.show(
    "A made-up map, with empty squares in white. The wavelet keeps most of the empty land empty."
)

# %% [markdown]
# A larger map needs more halvings, and so more measurements. That is why the studies that the
# paper cites find Gaussian noise better only for wide regions.
#
# ## What can go wrong: the choice of δ
#
# One noise can be advertised under many values of $\varepsilon$. A report without $\delta$ avoids
# that: give the attacker's *trade-off curve*, the most members that any test can detect for each
# rate of false alarms. For continuous Gaussian noise it is
# $\Phi(\Phi^{-1}(\text{false alarms}) + \mu)$, with $\mu = \sqrt{2\rho}$.

# %% tags=["hide-input"]
alarms = np.geomspace(1e-4, 1, 200)
detected = {}
for each in (1e-1, 1e-2, 1e-4, 1e-8):
    mu = np.sqrt(2 * rho_of_epsilon(epsilon, each, tight=False))
    name, detected[each] = f"Gaussian, δ = {each:g}", stats.norm.cdf(stats.norm.ppf(0.01) + mu)
    plt.loglog(
        alarms,
        stats.norm.cdf(stats.norm.ppf(alarms) + mu),
        color=COLOURS[name],
        label=f"{name}: μ = {mu:.2f}",
    )
pure = np.minimum(np.exp(epsilon) * alarms, 1 - np.exp(-epsilon) * (1 - alarms))
plt.loglog(alarms, pure, color=COLOURS["Laplace"], label="the most that pure DP allows")
plt.loglog(alarms, alarms, ":", color="#555555", label="guessing")
plt.gca().set(xlabel="False alarms", ylabel="Members detected")
plt.legend()
page.show(
    f"Five mechanisms that all claim ε = {epsilon:g}, and what the best attacker achieves against each."
)

# %% [markdown]
# This view is kinder to the Gaussian. At $\delta = 10^{-8}$ it adds more noise than Laplace, but
# at any rate of false alarms shown it also gives the attacker less than pure DP allows. Equal
# $\varepsilon$ is not equal protection.

# %% tags=["hide-input"]
sigmas = [PaperTopDown(epsilon, each).scale(4) for each in detected]
page.claims(
    Claim.holds(
        "Section 5",
        "Advanced composition would lower Laplace's ε in this experiment",
        composed["advanced"] < composed["plain sum"],
        ours=f"it gives {composed['advanced'].min():.2f} to {composed['advanced'].max():.2f}, against a plain sum of {epsilon:g}",
    ),
    Claim.holds(
        "Section 5",
        "4 compositions favour Laplace, and 60 favour the Gaussian",
        4 < crossing["Gaussian"] <= 60,
        ours=f"they cross at {crossing['Gaussian']}",
    ),
    Claim.holds(
        "Footnote 12",
        "Staircase and geometric noise differ little from Laplace at small ε",
        relative.iloc[:2].to_numpy().ravel() > 0.98,
        ours=f"at least {relative.iloc[:2].min(axis=None):.3f} of its MAE up to 0.25 per level; we ask for 0.98",
        every=True,
    ),
    Claim.holds(
        "Section 5",
        "At one ε, the Gaussian's error depends heavily on δ",
        max(sigmas) > 2 * min(sigmas),
        ours=f"σ runs from {min(sigmas):.1f} to {max(sigmas):.1f}; we ask for a factor of 2",
    ),
    Claim.untestable(
        "Section 5",
        "On Japan's grid squares, the Gaussian wins for wide regions",
        "cited",
        "It is a result of other studies, on data that we lack.",
    ),
)

# %% [markdown]
# ## Summary
#
# - The number of measurements decides between Laplace and Gaussian noise.
# - Advanced composition does not help four levels, and the optimal noises help only at large
#   budgets.
# - A trade-off curve compares mechanisms without an arbitrary $\delta$.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: census-discussion-1
# From how many measurements does the advanced theorem beat the plain sum?
# ```
#
# ```{solution-start} census-discussion-1
# :class: dropdown
# ```

# %%
int(counts[np.argmax(advanced(epsilon / counts, counts, delta) < epsilon)])

# %% [markdown]
# About $2\ln(1/\delta)$. By then Gaussian noise has already overtaken Laplace.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-discussion-2
# How many measurements would the wavelet make on a map of 4,096 × 4,096 squares? Which noise
# should it use?
# ```
#
# ```{solution-start} census-discussion-2
# :class: dropdown
# ```

# %%
k = 1 + int(np.log2(4096**2))
noise.loc[[k]].rename_axis("measurements")

# %% [markdown]
# A national map is right at the crossing. The Gaussian has a clear lead only with the tight
# conversion.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
