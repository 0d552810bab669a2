# %% [markdown]
# # Zero-concentrated differential privacy
#
# A census measures each person several times, once for each level of geography. How should the
# cost of several Gaussian measurements be added up?
#
# *Covers section 2.4 of [Ito, Terada, Kato and Matsui](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - what $\rho$ measures, and why it adds up
# - how to convert it to $(\varepsilon, \delta)$, loosely and tightly
# - where the US census's 19.61 comes from
# ```

# %% tags=["parameters"]
epsilon = 1.0  # the whole budget | 0.01..20
levels = 4  # measurements of each person | 1..100

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats
from scipy.optimize import brentq
from scipy.special import logsumexp

from privtab.compendium import COLOURS, Claim, Page
from privtab.privacy import epsilon_of_rho, rho_of_epsilon

page = Page("census/04_zcdp", globals(), data="none; closed forms")

# %% [markdown]
# ## One number for a Gaussian
#
# The *Rényi divergence* of order $\alpha$ is an average of the [privacy
# loss](02_approximate_dp.ipynb) $L$ that gives more weight to large losses as $\alpha$ grows:
#
# $$
# D_\alpha = \frac{1}{\alpha - 1} \ln \mathbb{E}\big[e^{(\alpha - 1) L}\big].
# $$
#
# A mechanism is **$\rho$-zCDP** if $D_\alpha \le \rho\alpha$ for every $\alpha > 1$. Gaussian
# noise on a count meets this with equality, at $\rho = 1 / (2\sigma^2)$. So $\sigma = 5$ costs
# $\rho = 0.02$. Check it by integration.

# %%
outputs = np.linspace(-100, 200, 30_001)
log_with, log_without = stats.norm.logpdf(outputs, 1, 5), stats.norm.logpdf(outputs, 0, 5)
for order in (1.5, 2, 10, 50):
    divergence = logsumexp(order * log_with + (1 - order) * log_without, b=0.01) / (order - 1)
    assert np.isclose(divergence, 0.02 * order)

# %% [markdown]
# ## Composition and conversion
#
# Independent losses add, and so do their divergences. Four measurements with $\sigma = 5$ cost
# $\rho = 0.08$. For a fixed total, the noise therefore grows with the *square root* of the number
# of measurements, while Laplace noise grows in proportion to it.
#
# To report an $\varepsilon$, choose a $\delta$ and convert. The paper uses the bound of Bun and
# Steinke:
#
# $$
# \varepsilon = \rho + 2\sqrt{\rho \ln(1/\delta)}.
# $$
#
# Canonne, Kamath and Steinke give a *tight* conversion, which is smaller and just as valid. The
# *exact* curve of the Gaussian is smaller still, but it holds only for continuous noise, and a
# release uses whole numbers.


# %%
def paper_epsilon(rho, delta):
    return rho + 2 * np.sqrt(rho * np.log(1 / delta))


def exact_delta(epsilon, rho):
    mu = np.sqrt(2 * rho)
    return stats.norm.cdf(mu / 2 - epsilon / mu) - np.exp(epsilon) * stats.norm.cdf(
        -mu / 2 - epsilon / mu
    )


assert np.isclose(paper_epsilon(0.08, 1e-8), epsilon_of_rho(0.08, 1e-8, tight=False))


def sigmas(delta):
    rhos = {
        "the paper's": rho_of_epsilon(epsilon, delta, tight=False),
        "tight": rho_of_epsilon(epsilon, delta),
        "exact": brentq(lambda rho: exact_delta(epsilon, rho) - delta, 1e-9, 100),
    }
    return {name: np.sqrt(levels / (2 * rho)) for name, rho in rhos.items()}


pd.DataFrame({f"{delta:g}": sigmas(delta) for delta in (1e-1, 1e-2, 1e-4, 1e-8)}).T.rename_axis(
    index="δ", columns="σ by conversion"
)

# %% tags=["hide-input"]
deltas = np.geomspace(1e-10, 0.1, 28)
curves = pd.DataFrame([sigmas(delta) for delta in deltas], deltas)
for (name, curve), dashes in zip(curves.items(), ("-", "--", ":"), strict=True):
    plt.semilogx(curve, dashes, color=COLOURS["Gaussian"], label=f"Gaussian, {name} conversion")
plt.axhline(np.sqrt(2) * levels / epsilon, color=COLOURS["Laplace"], label="Laplace (δ = 0)")
plt.gca().set(xlabel="δ", ylabel="Standard deviation per level", ylim=0)
plt.legend()
page.show(
    "The noise that one budget needs. Over four levels, Gaussian noise is the smaller only at a large δ."
)

# %% [markdown]
# ## The US budget
#
# The Bureau spent $\rho = (542/339)^2$ on persons and about 0.07 on housing, and reported each at
# $\delta = 10^{-10}$.

# %%
persons, housing = (542 / 339) ** 2, 0.07
pd.DataFrame(
    {
        name: {
            "the paper's conversion": paper_epsilon(rho, 1e-10),
            "tight": epsilon_of_rho(rho, 1e-10),
        }
        for name, rho in {
            "persons": persons,
            "housing": housing,
            "both at once": persons + housing,
        }.items()
    }
).T

# %% tags=["hide-input"]
low, high = (epsilon_of_rho(persons, 1e-10) + epsilon_of_rho(rho, 1e-10) for rho in (0.065, 0.075))
cases = [(rho, delta) for rho in np.geomspace(1e-4, 10, 11) for delta in deltas]
page.claims(
    Claim.holds(
        "Section 2.3",
        "The US budget was ε = 19.61",
        low <= 19.61 <= high,
        ours=f"{low:.2f} to {high:.2f}: the two tight values added, allowing for the rounding of 0.07",
    ),
    Claim.holds(
        "Section 2.4",
        "ρ-zCDP gives (ε, δ)-DP with ε = ρ + 2√(ρ ln(1/δ))",
        [exact_delta(paper_epsilon(rho, delta), rho) <= delta for rho, delta in cases],
        ours="the Gaussian's exact δ is never above it",
        every=True,
    ),
)

# %% [markdown]
# The published 19.61 is the sum of two tight conversions. Adding the two $\rho$ first would have
# given a smaller figure for the same noise.
#
# ## What can go wrong
#
# Converting each measurement and then adding throws away the whole gain of zCDP. Add first, and
# convert once.

# %%
each = rho_of_epsilon(epsilon, 1e-8) / levels
print(f"add, then convert: ε = {epsilon_of_rho(levels * each, 1e-8):.2f}")
print(f"convert, then add: ε = {levels * epsilon_of_rho(each, 1e-8 / levels):.2f}")

# %% [markdown]
# ## Summary
#
# - Gaussian noise on a count costs $\rho = 1/(2\sigma^2)$, and costs add.
# - An $\varepsilon$ from zCDP depends on the $\delta$ and on the conversion.
# - The tight conversion gives less noise for the same promise.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: census-zcdp-1
# An office doubles its number of tables and keeps its budget. By what factor does each kind of
# noise grow?
# ```
#
# ```{solution-start} census-zcdp-1
# :class: dropdown
# ```

# %%
rho = rho_of_epsilon(epsilon, 1e-8)
print(f"Laplace: {(2 * levels / epsilon) / (levels / epsilon):.2f}")
print(f"Gaussian: {np.sqrt(2 * levels / (2 * rho)) / np.sqrt(levels / (2 * rho)):.2f}")

# %% [markdown]
# With enough tables the Gaussian must win. [The discussion](08_discussion.ipynb) finds how many.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-zcdp-2
# Pure $\varepsilon$-DP implies zCDP with $\rho = \varepsilon^2/2$. Take $\varepsilon = 1$ to
# $\rho$ and back, at $\delta = 10^{-8}$. What is lost?
# ```
#
# ```{solution-start} census-zcdp-2
# :class: dropdown
# ```

# %%
print(f"ε = {epsilon_of_rho(0.5, 1e-8):.2f}")

# %% [markdown]
# Conversion is a bound, not an identity. A Laplace release should be reported as pure DP.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
