# %% [markdown]
# # Approximate privacy, and what δ allows
#
# Gaussian noise has thinner tails than Laplace noise, and adds up more gently. It cannot give pure
# differential privacy. What exactly is given up?
#
# *Covers section 2.2 of [Ito, Terada, Kato and Matsui](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - to read $\delta$ off the distribution of the privacy loss
# - that one $(\varepsilon, \delta)$ can describe a mild mechanism and a disastrous one
# - how small $\delta$ must be for a country
# ```

# %% tags=["parameters"]
sigma = 4.0  # standard deviation of the Gaussian noise | 0.5..20

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

from privtab.compendium import COLOURS, Claim, Page

page = Page("census/02_approximate_dp", globals(), data="none; closed forms and simulation")
rng = np.random.default_rng(0)
PEOPLE = 126_146_099  # Japan's 2020 census

# %% [markdown]
# ## The privacy loss
#
# Publish a count of 1 or 0 with Gaussian noise. On seeing the output $y$, an attacker's odds that
# you are present grow by the factor $e^{L}$, where the **privacy loss** is
#
# $$
# L(y) = \ln \frac{p(y - 1)}{p(y)} = \frac{2y - 1}{2\sigma^2}.
# $$
#
# With $\sigma = 1$, an output of 1 gives $L = 1/2$, and an output of 4 gives $L = 7/2$. It has no
# ceiling. **Approximate** or $(\varepsilon, \delta)$-DP allows for that: each output with a loss
# above $\varepsilon$ counts towards $\delta$, by how far above it is.
#
# $$
# \delta(\varepsilon) = \mathbb{E}\big[\max(0,\ 1 - e^{\varepsilon - L})\big]
# $$
#
# For Gaussian noise this has a closed form, due to Balle and Wang. Simulation agrees with it.


# %%
def gaussian_delta(epsilon, sigma):
    near, far = 0.5 / sigma - epsilon * sigma, -0.5 / sigma - epsilon * sigma
    return stats.norm.cdf(near) - np.exp(epsilon) * stats.norm.cdf(far)


loss = (2 * rng.normal(1, sigma, 1_000_000) - 1) / (2 * sigma**2)
simulated = np.maximum(0, 1 - np.exp(1 / sigma - loss)).mean()
assert np.isclose(simulated, gaussian_delta(1 / sigma, sigma), rtol=0.02)

# %% tags=["hide-input"]
epsilons = np.linspace(0, 7 / sigma, 400)
laplace_delta = np.maximum(1 - np.exp((epsilons - np.sqrt(2) / sigma) / 2), 1e-30)
plt.semilogy(epsilons, gaussian_delta(epsilons, sigma), color=COLOURS["Gaussian"], label="Gaussian")
plt.semilogy(epsilons, laplace_delta, color=COLOURS["Laplace"], label="Laplace, same variance")
plt.axhline(1 / PEOPLE, color="#555555", ls=":", label="one over Japan's population")
plt.gca().set(xlabel="ε", ylabel="δ", ylim=(1e-11, 1))
plt.legend()
page.show(
    "Every point of a curve is a true statement about one mechanism. Laplace reaches δ = 0; the Gaussian never does."
)

# %% [markdown]
# So a Gaussian mechanism has no single $\varepsilon$. Whoever reports one has first chosen a
# $\delta$.
#
# ## What can go wrong
#
# The definition says how much probability may break the bound, and not how badly. Consider a
# mechanism that publishes each person's whole record with probability $\delta$, and nothing else.
# It is $(0, \delta)$-DP. Here is what it would do at the paper's four values.

# %%
deltas = [1e-1, 1e-2, 1e-4, 1e-8]
exposed = {f"{delta:g}": f"{delta * PEOPLE:,.1f}" for delta in deltas}
pd.Series(exposed).rename_axis("δ").to_frame("people exposed, on average")

# %% [markdown]
# Gaussian noise fails far more gently than this, but the pair $(\varepsilon, \delta)$ alone cannot
# tell the two apart. The paper uses 0.1 and 0.01 for comparison only, and so do we. They are never
# defaults.

# %% tags=["hide-input"]
with_you, without = np.array([1 - 0.01, 0.01]), np.array([1.0, 0.0])  # silence, or your record
leak_delta = np.maximum(with_you - without, 0).sum()
far = np.array([1e2, 1e4, 1e6])
losses = stats.norm.logpdf(far, 1, sigma) - stats.norm.logpdf(far, 0, sigma)
page.claims(
    Claim.holds(
        "Section 2.2",
        "Gaussian noise has no finite ε under pure DP",
        losses[1:] > 50 * losses[:-1],
        ours=f"the loss grows with the output, to {losses[-1]:,.0f} at a million",
    ),
    Claim.holds(
        "Section 2.2",
        "Approximate DP permits certain disclosure with probability δ",
        np.isclose(leak_delta, 0.01),
        ours="publishing a record with probability 0.01 is (0, 0.01)-DP",
    ),
)

# %% [markdown]
# ## Summary
#
# - $\delta$ measures the part of the privacy loss that exceeds $\varepsilon$.
# - One mechanism has a whole curve of $(\varepsilon, \delta)$ pairs.
# - Keep $\delta$ below one over the number of people: for Japan, below $10^{-8}$.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: census-approximate-dp-1
# An office wants a smaller $\varepsilon$ in its press release without changing its noise. How far
# can it get by moving $\delta$ from $10^{-10}$ to $10^{-2}$?
# ```
#
# ```{solution-start} census-approximate-dp-1
# :class: dropdown
# ```

# %%
grid = np.linspace(0, 20, 20_001)
{
    f"δ = {delta:g}": float(grid[np.argmax(gaussian_delta(grid, sigma) <= delta)].round(2))
    for delta in (1e-10, 1e-2)
}

# %% [markdown]
# The data are exactly as exposed as before. Never compare two values of $\varepsilon$ without
# their $\delta$.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-approximate-dp-2
# At $\varepsilon = 0$, what does $\delta$ measure? Compare it with the best possible attacker's
# advantage: the share of people present that it detects, less the share of absent people that it
# accuses.
# ```
#
# ```{solution-start} census-approximate-dp-2
# :class: dropdown
# ```

# %%
advantage = stats.norm.sf(0.5, 1, sigma) - stats.norm.sf(0.5, 0, sigma)
print(f"δ(0) = {gaussian_delta(0, sigma):.4f}; advantage = {advantage:.4f}")

# %% [markdown]
# They are the same number: the total variation distance between the two outputs.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
