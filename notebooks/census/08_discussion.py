# %% [markdown]
# # The discussion, as experiments
#
# Laplace noise won in Japan's four levels, yet the US census chose Gaussian noise. Did one of them
# make a mistake? The paper discusses five points that bear on this: a better rule of composition,
# the number of measurements, better shapes of noise, a method for maps, and the choice of $\delta$.
# It gives them in words. We turn each into a calculation, and see whether it holds.
#
# The first two points and the last carry the argument. The sections on other noises and on maps can
# be skipped at a first reading. Unless we say otherwise, $\varepsilon$ = {glue:text}`epsilon` and
# $\delta$ = {glue:text}`delta`.
#
# We need [the results of the last page](07_results.ipynb), the {term}`privacy loss`, and
# [composition](../foundations/04_composition.ipynb).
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
from privtab.compendium import COLOURS, Claim, MainClaim, Page
from privtab.privacy import Randomness, discrete_laplace, rho_of_epsilon

page = Page(
    "census/08_discussion", globals(), data="closed forms, and a made-up grid of 32 × 32 squares"
)
rng = np.random.default_rng(0)

# %% [markdown]
# ## Advanced composition
#
# The last page allowed Gaussian noise a $\delta$, and allowed Laplace noise none. The paper says
# that this is unfair to Laplace noise. What could Laplace noise do with a $\delta$?
#
# Suppose that we make $k$ measurements, each with the budget $\varepsilon_0$. Plain
# {term}`composition` charges $k\varepsilon_0$. Recall from
# [the page on composition](../foundations/04_composition.ipynb) that, with a $\delta$, many
# measurements cost less than this sum, because their privacy losses partly cancel. The best-known
# theorem of {term}`advanced composition` is the one that the paper names. In the form that
# [Dwork and Roth](../../book/references.md) give, it charges
#
# $$
# \begin{aligned}
# \varepsilon ={}& \varepsilon_0 \sqrt{2k \ln(1/\delta)} \\
# &+ k \varepsilon_0 (e^{\varepsilon_0} - 1).
# \end{aligned}
# $$
#
# We do not prove it here. Its second term is a limit on the mean of the total loss, and is about
# $k\varepsilon_0^2$ for a small budget. The first allows for chance above that mean, and grows only
# as $\sqrt{k}$. But its constant is large. With $k = 4$ and $\delta = 10^{-8}$, the first term
# alone is $12\varepsilon_0$, and the plain sum is $4\varepsilon_0$.
#
# The best possible theorem is called {term}`optimal composition`. We have met it already: it is the
# function `true_epsilon` of that earlier page. Kairouz, Oh and Viswanath proved that
# {term}`randomised response` is the worst mechanism with the budget $\varepsilon_0$. If $T$ of its
# $k$ answers are truthful, the total loss is $L = (2T - k)\,\varepsilon_0$. The number $T$ is
# binomial, and a claim of $\varepsilon$ needs
#
# $$
# \delta = \mathbb{E}\big[\max(0,\ 1 - e^{\varepsilon - L})\big].
# $$
#
# The next cell writes both theorems as functions. `optimal` repeats the earlier calculation, with
# `brentq` for a more precise search.


# %%
def advanced(each, k, delta):
    return each * np.sqrt(2 * k * np.log(1 / delta)) + k * each * np.expm1(each)


def optimal(each, k, delta):
    losses = each * (2 * np.arange(k + 1) - k)
    chances = stats.binom.pmf(np.arange(k + 1), k, 1 / (1 + np.exp(-each)))

    def excess(total):
        return chances @ np.maximum(0, 1 - np.exp(total - losses)) - delta

    return brentq(excess, 0, k * each) if excess(0) > 0 else 0.0


# %% [markdown]
# We give each of four levels a quarter of the budget, and ask each theorem for the total.

# %%
composed = {}
for each in (1e-1, 1e-2, 1e-4, 1e-8):
    composed[f"{each:g}"] = {
        "plain sum": epsilon,
        "advanced": advanced(epsilon / 4, 4, each),
        "optimal": optimal(epsilon / 4, 4, each),
    }
composed = pd.DataFrame(composed).T.rename_axis(index="δ", columns="ε of four levels")
composed

# %% [markdown]
# All the numbers in a row are true statements about the same noise, so the smallest is the most
# useful.
#
# At four levels the advanced theorem is worse than the plain sum, so it is no help. The optimal
# theorem does give a smaller total when $\delta$ is large. We can spend that saving on less noise.
# For each $\delta$, we search for the largest $\varepsilon_0$ whose optimal total is still within
# the budget. Laplace's mean absolute error (MAE) is then $1 / \varepsilon_0$.
#
# The paper's conversion from zCDP wastes some of the Gaussian's budget too. So the next table has
# two columns for each noise: the paper's calculation, and a sharper one. For the Gaussian, the
# sharper one is [the exact curve of Balle and Wang](02_approximate_dp.ipynb).


# %% tags=["hide-input"]
def exact_gaussian_error(delta):
    def excess(sigma):
        mu = 2 / sigma  # four levels: the L2 sensitivity is 2
        high, low = stats.norm.cdf([mu / 2 - epsilon / mu, -mu / 2 - epsilon / mu])
        return high - np.exp(epsilon) * low - delta

    return np.sqrt(2 / np.pi) * brentq(excess, 0.01, 10_000)


def laplace_error(delta):
    return 1 / brentq(lambda each: optimal(each, 4, delta) - epsilon, epsilon / 5, epsilon + 1)


fair = pd.DataFrame(
    {
        f"{each:g}": {
            "Laplace, plain sum": 4 / epsilon,
            "Laplace, optimal composition": laplace_error(each),
            "Gaussian": np.sqrt(2 / np.pi) * PaperTopDown(epsilon, each).scale(4),
            "Gaussian, exact curve": exact_gaussian_error(each),
        }
        for each in (1e-1, 1e-2, 1e-4, 1e-8)
    }
).T.rename_axis(index="δ", columns="MAE of one level")
page.quote(
    epsilon=f"{epsilon:g}",
    delta=f"{delta:g}",
    fair_laplace=f"{fair.loc['0.1', 'Laplace, optimal composition']:.2f}",
    fair_gaussian=f"{fair.loc['0.1', 'Gaussian']:.2f}",
    exact_gaussian=f"{fair.loc['0.1', 'Gaussian, exact curve']:.2f}",
)
fair

# %% [markdown]
# At $\delta = 0.1$, Laplace noise that may use the same $\delta$ has an MAE of
# {glue:text}`fair_laplace`, against the Gaussian's {glue:text}`fair_gaussian`. So the paper is
# right that its comparison is unfair to Laplace noise. Correcting that alone would reverse the
# Gaussian's one win. But with its exact curve, the Gaussian has an MAE of
# {glue:text}`exact_gaussian`, and it is ahead again. At so large a $\delta$, the winner depends on
# how carefully each cost is calculated.
#
# Now read the last row. At the small values of $\delta$ that a census needs, the optimal theorem
# gains almost nothing, and the plain sum is fair. There, Laplace noise wins even against the exact
# curve.
#
# ## How many measurements?
#
# The paper's main explanation is that the US census measures each person many more times. It has
# more levels, and several tables at each level. So let $k$ grow. Recall the scales
# $b = k/\varepsilon$ and $\sigma = \sqrt{k/(2\rho)}$ from [the set-up](06_setup.ipynb). They give
#
# $$
# \begin{aligned}
# \text{MAE}_\text{Laplace} &= b = \frac{k}{\varepsilon}, \\
# \text{MAE}_\text{Gaussian} &= \sqrt{\frac{2}{\pi}}\,\sigma = \sqrt{\frac{k}{\pi\rho}}.
# \end{aligned}
# $$
#
# The first grows as $k$, and the second only as $\sqrt{k}$. So the Gaussian must win in the end.
# Setting the two equal shows that they cross at $k = \varepsilon^2 / (\pi\rho)$. We compute this
# for the paper's conversion to $\rho$, and for [the tight one](04_zcdp.ipynb).

# %%
rhos = {
    "Gaussian": rho_of_epsilon(epsilon, delta, tight=False),
    "Gaussian, tight conversion": rho_of_epsilon(epsilon, delta),
}
counts = np.arange(1, 201)
noise = pd.DataFrame({"Laplace": counts / epsilon}, counts)
for name, rho in rhos.items():
    noise[name] = np.sqrt(counts / (np.pi * rho))
    print(f"{name}: ρ = {rho:.4f}, crossing at k = {epsilon**2 / (np.pi * rho):.1f}")

# %% [markdown]
# The tight conversion allows a larger $\rho$, so its crossing comes sooner. The figure draws the
# three errors. Both of its axes are logarithmic, so growth as $\sqrt{k}$ is a line with half the
# slope.

# %% tags=["hide-input"]
crossing = noise.iloc[:, 1:].lt(noise["Laplace"], axis=0).idxmax()
page.quote(crossing=crossing.iloc[0], tight_crossing=crossing.iloc[1])

ax = noise.plot(
    loglog=True, style=["-", "-", "--"], color=[COLOURS["Laplace"], *[COLOURS["Gaussian"]] * 2]
)
for k, name in {4: "the paper", 60: "US census"}.items():
    ax.axvline(k, color="#555555", ls=":")
    ax.annotate(f" {name}", (k, 0.03), xycoords=("data", "axes fraction"))
ax.set(xlabel="Measurements of each person", ylabel="MAE of one measurement")
page.show(
    "The error of each kind of noise, with the two censuses marked. The Gaussian wins to the right of the crossing."
)

# %% [markdown]
# The Gaussian wins from {glue:text}`crossing` measurements, or from {glue:text}`tight_crossing`
# with the tight conversion. The paper's experiment has 4, and it counts over 60 in the US census.
# The two lie on opposite sides of the crossing, so each can be right.
#
# ## Better than Laplace?
#
# Laplace noise is not the only noise that gives {term}`pure DP`. The guarantee asks only that
# moving the output by 1 changes its probability by at most the factor $e^{\varepsilon}$. In a
# footnote, the paper mentions two noises that meet this with less error.
#
# - The {term}`staircase mechanism` has a density that is flat, and then drops by the whole factor
#   at once, like a stair. It is the best noise when the true answer can be any real number.
# - {term}`Discrete Laplace` noise, also called geometric noise, takes only whole values. Each step
#   away from zero divides the probability by $e^{\varepsilon}$. It is the best noise for one count.
#   It can beat the staircase, but it is private only if the true answer is a whole number.
#   Otherwise the digits after the point would be published unchanged.
#
# The figure draws the three noises for a budget of 1.25, where their differences can be seen.

# %% tags=["hide-input"]
drop, width = np.exp(-1.25), 1 / (1 + np.exp(1.25 / 2))
line, integers = np.linspace(-3.2, 3.2, 1281), np.arange(-3, 4)
stairs = drop ** np.floor(np.abs(line) + 1 - width) / (2 * (width + drop / (1 - drop)))
masses = (1 - drop) / (1 + drop) * drop ** np.abs(integers)
plt.figure(figsize=(7.5, 2.8))
plt.plot(line, 1.25 / 2 * drop ** np.abs(line), color=COLOURS["Laplace"], label="Laplace")
plt.plot(line, stairs, color="C0", label="staircase")
plt.plot(integers, masses, "o", color=COLOURS["real"], label="geometric")
plt.gca().set(xlabel="Noise", ylabel="Density, or probability")
plt.legend()
page.show(
    "Three noises with the same guarantee. Each falls by the same factor over a distance of 1."
)

# %% [markdown]
# The stairs follow the Laplace curve, and the geometric noise lies only on the dots.
#
# For one measurement with the budget $\varepsilon$, Laplace's MAE is $1/\varepsilon$. With
# $\sinh x = (e^x - e^{-x})/2$, the other two are
#
# $$
# \begin{aligned}
# \text{MAE}_\text{staircase} &= \frac{1}{2\sinh(\varepsilon/2)}, \\
# \text{MAE}_\text{geometric} &= \frac{1}{\sinh \varepsilon}.
# \end{aligned}
# $$
#
# For a small $x$, $\sinh x$ is almost $x$, so both are almost $1/\varepsilon$. The folded cell
# divides each formula by Laplace's MAE. It also draws each noise 400,000 times, to check the
# formulas. The rows are a quarter of the budgets 0.1, 1, 5 and 20.


# %% tags=["hide-input"]
def staircase(epsilon, size):
    ratio, first = (
        np.exp(-epsilon),
        1 / (1 + np.exp(epsilon / 2)),
    )  # the width of a stair's high part
    high = rng.random(size) < first / (first + (1 - first) * ratio)
    within = np.where(high, first * rng.random(size), first + (1 - first) * rng.random(size))
    return rng.choice([-1, 1], size) * (rng.geometric(1 - ratio, size) - 1 + within)


relative, simulated = {}, {}
for each in (0.025, 0.25, 1.25, 5):
    exact = {"staircase": 0.5 / np.sinh(each / 2), "geometric": 1 / np.sinh(each)}
    drawn = staircase(each, 400_000), discrete_laplace(1 / each, 400_000, Randomness(0))
    relative[f"{each:g}"] = {name: error * each for name, error in exact.items()}
    simulated[f"{each:g}"] = dict(zip(exact, np.abs(drawn).mean(axis=1) * each, strict=True))
relative, simulated = pd.DataFrame(relative).T, pd.DataFrame(simulated).T
both = pd.concat({"formula": relative, "drawn": simulated}, axis=1)
both.rename_axis(index="ε per level", columns=["MAE over Laplace's", ""])

# %% [markdown]
# The draws agree with the formulas. A value of 1 means no gain over Laplace noise. At small budgets
# all three are alike, as the paper says. At large ones, geometric noise is nearly always zero and
# far better. [Our release](11_release.ipynb) uses it.
#
# ## A wavelet for maps
#
# Population is also published on a grid of squares, where users add up any region that they like. A
# map has no cities or towns to serve as a tree, so we make a tree. We cut the map in half, cut each
# half in half, and go on until we reach single squares.
#
# A {term}`wavelet` description of the map gives its total, and then the *difference* between each
# two halves. The word means a small wave, since a difference counts one half as plus and the other
# as minus. The non-negative wavelet method of Terada and colleagues adds noise to these numbers. If
# a region holds $T$ people, and its first half has $d$ more than its second, then the halves hold
#
# $$
# \frac{T + d}{2} \quad \text{and} \quad \frac{T - d}{2}.
# $$
#
# These add up to $T$ whatever noise is in $d$. To keep them non-negative, we limit the noisy $d$ to
# the range from $-T$ to $T$. Suppose that $T = 10$, and that the noisy difference is 14. We limit
# it to 10, and the halves get 10 and 0. Every later difference within the second half is limited
# to 0. So a region that is found empty stays empty.
#
# One person changes the total by 1, and one difference in each round of halving by 1. A map of
# $32 \times 32 = 2^{10}$ squares therefore needs $k = 11$ measurements, each with the scale
# $k/\varepsilon$.
#
# The lines below teach the idea, and are not part of the library. The function takes the squares as
# one list, in which each region's two halves lie side by side. So `reshape` can cut the list into
# regions, and each region into its two halves.


# %%
def wavelet(squares, scale):
    estimate = np.maximum(squares.sum() + rng.laplace(0, scale, 1), 0)
    while len(estimate) < len(squares):
        halves = squares.reshape(len(estimate), 2, -1).sum(axis=2)
        difference = halves[:, 0] - halves[:, 1] + rng.laplace(0, scale, len(estimate))
        difference = difference.clip(-estimate, estimate)
        estimate = np.column_stack([estimate + difference, estimate - difference]).ravel() / 2
    return estimate


road = np.array([0, 0, 0, 0, 30, 50, 20, 0])
print("no noise:  ", wavelet(road, scale=0))
print("with noise:", wavelet(road, scale=4).round(1))

# %% [markdown]
# The example is a row of eight squares. With no noise we get the counts back, so the total and the
# differences lose nothing. With noise, no count is negative.
#
# The folded cell invents a map with five villages, and protects it many times in two ways. One is
# the wavelet. The other spends the whole budget on the single squares, and raises negative counts
# to zero.

# %% tags=["hide-input"]
villages = rng.integers(3, 29, (5, 2))
distances = ((np.indices((32, 32)).T[:, :, None] - villages) ** 2).sum(axis=-1)
grid = rng.poisson((300 * np.exp(-distances / 2)).sum(axis=-1))
# This order of the squares cuts the rows and the columns in turn.
order = np.arange(1024).reshape([2] * 10).transpose(0, 5, 1, 6, 2, 7, 3, 8, 4, 9).ravel()


def wavelet_map():
    return wavelet(grid.ravel()[order], 11 / epsilon)[order.argsort()].reshape(grid.shape)


methods = {
    "Laplace, raised to zero": lambda: np.maximum(
        grid + rng.laplace(0, 1 / epsilon, grid.shape), 0
    ),
    "non-negative wavelet": wavelet_map,
}
maps = {name: np.array([method() for _ in range(runs)]) for name, method in methods.items()}
on_maps = pd.DataFrame(
    {
        name: {
            "MAE of a square": np.abs(each - grid).mean(),
            "MAE of half the map": np.abs((each - grid)[:, :16].sum(axis=(1, 2))).mean(),
            "empty squares left empty": (each[:, grid == 0] == 0).mean(),
        }
        for name, each in maps.items()
    }
)
on_maps

# %% [markdown]
# For a single square the wavelet is worse, since each of its measurements has only an eleventh of
# the budget. For half of the map it is far better. The last row gives the reason: the other method
# puts people into half of all the empty squares, and a large region adds them all up. The figure
# shows one run of each.

# %% tags=["hide-input"]
_, axes = plt.subplots(1, 3, figsize=(7.5, 2.8))
for ax, (name, shown) in zip(
    axes, ({"true": grid} | {name: each[0] for name, each in maps.items()}).items(), strict=True
):
    image = ax.imshow(
        np.where(shown > 0, shown, np.nan), norm="log", vmin=0.3, vmax=400, cmap="viridis_r"
    )
    ax.set(title=name, xticks=[], yticks=[])
plt.colorbar(image, ax=axes, label="People", shrink=0.8)
page.show(
    f"A made-up map, with empty squares in white. The wavelet leaves {(maps['non-negative wavelet'][:, grid == 0] == 0).mean():.0%} of them empty."
)

# %% [markdown]
# In the middle map, false residents cover the empty land. In the right map most of that land is
# still white. Which noise should the wavelet use? A map that covers a wider region needs more
# halvings, and so more measurements of each person. We saw that many measurements favour Gaussian
# noise. The studies that the paper cites agree: Laplace noise won when they protected a small
# region, and Gaussian noise won for a wide one.
#
# ```{note}
# NTT Docomo's patent JP6310345B2 appears to be related to this method. Take legal advice before you
# use it in a product.
# ```
#
# ## What can go wrong: the choice of δ
#
# One Gaussian noise satisfies many pairs of $\varepsilon$ and $\delta$. An office can report a
# smaller $\varepsilon$ just by choosing a larger $\delta$, with no change to its tables. So two
# releases with the same $\varepsilon$ may protect people very differently.
#
# A report without $\delta$ avoids that. Recall the {term}`trade-off curve` of
# [the page on attacks](../diffusion/14_attacks.ipynb). An attacker tests whether a person is in the
# data. A false alarm accuses someone who is not. For each rate of false alarms, the {term}`FPR`,
# the curve gives the largest share of members that any test can detect, the {term}`TPR`. For
# continuous Gaussian noise it is
#
# $$
# \mathrm{TPR} = \Phi\bigl(\Phi^{-1}(\mathrm{FPR}) + \mu\bigr).
# $$
#
# Here $\Phi(z)$ is the probability that a standard normal number is below $z$, and $\Phi^{-1}$ is
# its inverse. The number $\mu$ says by how many standard deviations one person moves the output.
# She changes $k$ counts by 1, which is a distance of $\sqrt{k}$. So
# $\mu = \sqrt{k}/\sigma = \sqrt{2\rho}$. Pure DP allows a TPR of at most $e^\varepsilon$ times the
# FPR. The same limit holds for the people who are not accused, which bends its curve near the top.
# The figure draws these curves, on logarithmic axes so that small rates can be seen. A curve nearer
# to the dotted line of guessing means better protection.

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
plt.gca().set(xlabel="False alarms (FPR)", ylabel="Members detected (TPR)")
plt.legend()
page.show(
    f"The best attack on four Gaussian mechanisms that all claim ε = {epsilon:g}, beside the limit of pure DP."
)

# %% [markdown]
# The four Gaussian curves differ, although they have the same $\varepsilon$. At few false alarms,
# the one with $\delta = 0.1$ lies above the orange curve. So its smaller error on the last page
# came with weaker protection against an attacker who accuses few people. At higher rates, it lies
# below the orange curve. That curve is a limit for every pure mechanism, and is not the curve of
# Laplace noise itself.
#
# The Gaussian with a small $\delta$ looks better in this view than it did in the last page's. At
# $\delta = 10^{-8}$ it adds more noise than Laplace, but at any rate of false alarms shown it also
# gives the attacker less than pure DP allows. At far smaller rates it gives more, and $\delta$
# covers that. Equal $\varepsilon$ is not equal protection.
#
# ## The paper's claims
#
# The main claim of this section needs the crossing to lie between the two censuses.

# %% tags=["hide-input"]
page.main_claim(
    MainClaim(
        name="measurements",
        where="Section 5",
        statement="Few measurements favour Laplace noise and many favour Gaussian noise, which is why Japan and the US differ.",
        measure="Measurements from which Gaussian noise has less error (the paper has 4, and the US over 60)",
        ours={"the paper's conversion": crossing.iloc[0], "the tight conversion": crossing.iloc[1]},
        at_least=5,
        at_most=60,
        reasons={
            "reproduced": "Laplace noise grows with the number of measurements, and Gaussian noise with its square root. The two errors cross between the two censuses. These are closed forms, with no chance in them.",
            "differs": "At this budget the two errors do not cross between 4 and 60 measurements.",
        },
    )
)

# %% [markdown]
# Both crossings lie in that range. Of the smaller claims below, one differs. The comparison is
# indeed unfair to Laplace noise, but the theorem that the paper names does not help it. Only the
# optimal theorem does.

# %% tags=["hide-input"]
sigmas = [PaperTopDown(epsilon, each).scale(4) for each in detected]
saved = 1 - fair["Laplace, optimal composition"] / fair["Laplace, plain sum"]
page.claims(
    Claim.holds(
        "Section 5",
        "The comparison is unfair to Laplace noise, which could use a δ too (we ask for a tenth less error at δ = 0.1)",
        saved["0.1"] >= 0.1,
        ours=f"optimal composition removes {saved['0.1']:.0%} of its error at δ = 0.1, and {abs(saved['1e-08']):.0%} at 1e-8",
    ),
    Claim.holds(
        "Section 5",
        "The advanced composition theorem would make it fair",
        composed["advanced"] < composed["plain sum"],
        ours=f"it gives ε = {composed['advanced'].min():.2f} to {composed['advanced'].max():.2f}, against a plain sum of {epsilon:g}",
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
    under="measurements",
)

# %% [markdown]
# ## Summary
#
# - The number of measurements decides between Laplace and Gaussian noise.
# - Over four levels, a better composition theorem helps Laplace noise only at a large $\delta$. The
#   optimal noises help only at large budgets.
# - A trade-off curve compares mechanisms without an arbitrary $\delta$.

# %% tags=["remove-input"]
page.expect(
    {
        "the advanced theorem is worse than the plain sum": composed["advanced"]
        > composed["plain sum"],
        "Correcting that alone would reverse the Gaussian's one win": fair.loc["0.1"].iloc[1]
        < fair.loc["0.1", "Gaussian"]
        < fair.loc["0.1", "Laplace, plain sum"],
        "and it is ahead again": fair.loc["0.1"].idxmin() == "Gaussian, exact curve",
        "Laplace noise wins even against the exact curve": fair.loc["1e-08", "Laplace, plain sum"]
        < fair.loc["1e-08", "Gaussian, exact curve"],
        "the optimal theorem gains almost nothing": saved["1e-08"] < 0.01,
        "it also gives the attacker less than pure DP allows": stats.norm.cdf(
            stats.norm.ppf(alarms) + mu
        )
        <= pure + 1e-12,
        "The draws agree with the formulas": np.allclose(simulated, relative, rtol=0.05),
        "For a single square the wavelet is worse": on_maps.iloc[0].argmax() == 1,
        "For half of the map it is far better": on_maps.iloc[1, 1] < on_maps.iloc[1, 0] / 3,
        "lies above the orange curve": stats.norm.cdf(
            stats.norm.ppf(alarms[0]) + np.sqrt(2 * rho_of_epsilon(epsilon, 0.1, tight=False))
        )
        > pure[0],
    }
)

# %% [markdown]
# ## Exercises

# %% [markdown]
# ```{exercise}
# :label: census-discussion-1
# From how many measurements does the advanced theorem beat the plain sum?
# ```

# %% [markdown]
# ```{solution-start} census-discussion-1
# :class: dropdown
# ```
#
# For each $k$, we give every measurement $\varepsilon/k$, and look for the first total below
# $\varepsilon$.

# %%
better = advanced(epsilon / counts, counts, delta) < epsilon
print(f"from {counts[better.argmax()]} measurements; 2 ln(1/δ) is {2 * np.log(1 / delta):.0f}")

# %% [markdown]
# The answer is a little above $2\ln(1/\delta)$. That is the $k$ at which the theorem's first term
# alone equals the plain sum. By then Gaussian noise has already overtaken Laplace.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-discussion-2
# How many measurements would the wavelet make on a map of 4,096 × 4,096 squares? Which noise should
# it use?
# ```

# %% [markdown]
# ```{solution-start} census-discussion-2
# :class: dropdown
# ```
#
# The map has $2^{24}$ squares, so there are 24 halvings and one total. We look up the MAE of each
# noise for that number.

# %%
k = 1 + int(np.log2(4096**2))
noise.loc[[k]].rename_axis("measurements")

# %% tags=["remove-input"]
page.expect(
    {
        "A national map is right at the crossing": abs(k - crossing["Gaussian"]) <= 5,
        "The Gaussian has a clear lead only with the tight conversion": noise.loc[k].iloc[2]
        < 0.95 * noise.loc[k, "Laplace"]
        < noise.loc[k, "Gaussian"],
    }
)

# %% [markdown]
# A national map is right at the crossing. The Gaussian has a clear lead only with the tight
# conversion.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-discussion-3
# An office gives its levels *different* budgets. The losses are then no longer binomial, but the
# idea of optimal composition still works. Measurement $i$ has the loss $+\varepsilon_i$ with the
# probability $1/(1 + e^{-\varepsilon_i})$, and $-\varepsilon_i$ otherwise. Go through every
# combination of signs, and return the $\delta$ that a claim of `total` needs.
# ```


# %% tags=["stub"]
def needed_delta(budgets, total):
    """The least delta for which measurements with these budgets have the epsilon `total`."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_needed_delta(answer):
    two, three = np.log(2), np.log(3)
    for budgets, total, wanted, hint in [
        ([three, two], two + three, 0, "The plain sum needs no δ."),
        ([three], 0, 0.5, "The positive loss has the probability 3/4, and 1 − 1/3 of that counts."),
        (
            [three, two],
            two,
            1 / 3,
            "Multiply the probabilities of the signs, and add their losses.",
        ),
        ([three, two], 0, 0.5, "Include the combinations with mixed signs."),
    ]:
        found = answer(budgets, total)
        assert np.isclose(found, wanted), (
            f"For the budgets {np.round(budgets, 2)} and a total of {total:.2f}, δ is {wanted:.3f}, not {found:.3f}. {hint}"
        )


page.check(check_needed_delta, needed_delta)

# %% [markdown]
# ```{solution-start} census-discussion-3
# :class: dropdown
# ```
#
# We keep a list of outcomes, each with its probability and its loss. Every measurement splits each
# outcome in two.


# %%
def outcomes_of(budgets):
    outcomes = [(1.0, 0.0)]
    for each in budgets:
        p = 1 / (1 + np.exp(-each))
        up = [(chance * p, loss + each) for chance, loss in outcomes]
        down = [(chance * (1 - p), loss - each) for chance, loss in outcomes]
        outcomes = up + down
    return outcomes


def needed_delta(budgets, total):
    return sum(chance * max(0, 1 - np.exp(total - loss)) for chance, loss in outcomes_of(budgets))


page.check(check_needed_delta, needed_delta)

# %% [markdown]
# A common mistake is to count the *whole* probability of each loss above the total. That gives a
# valid $\delta$, but not the least one, since the factor $e^\varepsilon$ covers a part of those
# outcomes.


# %%
def whole_tail(budgets, total):
    return sum(chance for chance, loss in outcomes_of(budgets) if loss > total + 1e-9)


page.check(check_needed_delta, whole_tail)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
