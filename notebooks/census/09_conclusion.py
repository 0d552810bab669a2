# %% [markdown]
# # Conclusion: which noise should an office choose?
#
# The paper concludes that Japan should not copy the US choice of noise without measuring first.
# Can that advice be made into a rule?
#
# *Covers section 6 of [Ito, Terada, Kato and Matsui](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - a rule for choosing the noise from public facts
# - whether the rule holds on real tables
# - what the choice of noise cannot fix
# ```

# %% tags=["parameters"]
real = ["Ehime", "Osaka"]  # real tables, besides generated | Ehime, Osaka, none | quick: ["none"]
seeds = 5  # noise draws | 1..100 | quick: 1

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab.census import Japan, PaperTopDown, RealTable, compare_methods
from privtab.compendium import COLOURS, Claim, Page
from privtab.privacy import rho_of_epsilon

tables = ["generated", *(name for name in real if name != "none")]
page = Page("census/09_conclusion", globals(), data=f"sex × age tables: {', '.join(tables)}")

# %% [markdown]
# ## The rule
#
# With $k$ measurements of each person, the Gaussian's mean absolute error over Laplace's is
#
# $$
# \frac{\sqrt{k / (\pi\rho)}}{k / \varepsilon} = \frac{\varepsilon}{\sqrt{\pi \rho k}} .
# $$
#
# Choose the Gaussian if this is below 1. By hand, for $\varepsilon = 1$ and $\delta = 10^{-8}$:
# $\rho = 0.0132$, and four levels give $1/\sqrt{0.166} = 2.5$. Choose Laplace. Nothing here reads
# the data, so the choice is free.


# %%
def predicted(epsilon, delta, k):
    return epsilon / np.sqrt(np.pi * rho_of_epsilon(epsilon, delta, tight=False) * k)


assert np.isclose(predicted(1, 1e-8, 4), np.sqrt(2 / np.pi) * PaperTopDown(1, 1e-8).scale(4) / 4)

# %% [markdown]
# ## On real tables
#
# The real tables are the published 2020 counts of Ehime and Osaka prefectures, by sex and age.
# They have three levels below the prefecture. The generated table has four.

# %%
deltas, rows = (1e-1, 1e-2, 1e-4, 1e-8), []
for name in tables:
    source = Japan.smallest(4) if name == "generated" else RealTable(name)
    for epsilon in (0.1, 1.0, 10.0):
        methods = {f"{delta}": PaperTopDown(epsilon, delta) for delta in (None, *deltas)}
        errors = page.stored(
            compare_methods, source=source, methods=methods, by=["sex", "age"], seeds=seeds
        )
        mae = errors.pivot(index=["seed", "level"], columns="method", values="MAE")
        for delta in deltas:
            by_seed = (mae[f"{delta}"] / mae["None"]).groupby("seed").mean()
            rule = predicted(epsilon, delta, errors["level"].nunique())
            rows += [
                {"table": name, "delta": delta, "rule": rule, "measured": each} for each in by_seed
            ]
found = pd.DataFrame(rows)
page.quote(agreed=f"{((found['rule'] < 1) == (found['measured'] < 1)).mean():.0%}")

# %% tags=["hide-input"]
for name, own in found.groupby("table", sort=False):
    plt.plot(
        own["rule"],
        own["measured"],
        "o",
        ms=4,
        alpha=0.6,
        color=COLOURS[name],
        label=name if name == "generated" else f"{name} (real)",
    )
plt.axline((1, 1), slope=1, color="#555555", ls=":", label="the rule is exact")
plt.axhline(1, color="#555555", lw=0.8)
plt.axvline(1, color="#555555", lw=0.8)
plt.gca().set(xlabel="Gaussian over Laplace MAE, by the rule", ylabel="Measured, mean over levels")
plt.legend()
page.show(
    "A dot per table, budget, δ and seed. Non-negativity narrows the gap, but seldom changes the winner."
)

# %% [markdown]
# The rule picks the winner in {glue:text}`agreed` of these runs. Its misses are near ties.

# %% tags=["hide-input"]
strict = found.loc[found["delta"] == 1e-8, "measured"]
page.claims(
    Claim.holds(
        "Sections 5 and 6",
        "At a δ fit for a census, Gaussian noise under zCDP is no better than Laplace",
        strict > 1,
        ours=f"at δ = 1e-8 it has {strict.min():.2f} to {strict.max():.2f} times the MAE ({', '.join(tables)})",
        every=True,
    )
)

# %% [markdown]
# ## What can go wrong
#
# The rule counts measurements, not levels. An office that publishes ten separate tables on four
# levels measures each person 40 times, and the answer flips.

# %%
pd.Series({k: predicted(1, 1e-8, k) for k in (4, 12, 40, 120)}).rename_axis(
    "measurements"
).to_frame("Gaussian over Laplace")

# %% [markdown]
# ## Summary
#
# - The paper's conclusion holds, on generated and on real tables.
# - The better noise follows from $\varepsilon$, $\delta$ and the number of measurements.
# - The paper asks for more experiments. The next pages [check the generator](10_geography.ipynb),
#   [make a real release](11_release.ipynb), and [cut its error](12_beyond.ipynb) with the same
#   budget.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: census-conclusion-1
# Apply the rule to the US persons file: $\varepsilon = 17.14$, $\delta = 10^{-10}$, and 60
# measurements.
# ```
#
# ```{solution-start} census-conclusion-1
# :class: dropdown
# ```

# %%
print(f"{predicted(17.14, 1e-10, 60):.2f}")

# %% [markdown]
# It favours the Gaussian, so both offices are right for their own tables.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-conclusion-2
# Write the rule for the root mean squared error. Does it favour the Gaussian more or less?
# ```
#
# ```{solution-start} census-conclusion-2
# :class: dropdown
# ```

# %%
print(f"RMSE ratio = {np.sqrt(np.pi / 2) / np.sqrt(2):.3f} × MAE ratio")

# %% [markdown]
# More, by a constant factor, since squaring punishes Laplace's heavy tails.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
