# %% [markdown]
# # Is the generated Japan realistic?
#
# A method that borrows strength from neighbouring areas looks better than it is if all areas are
# alike. Do our generated areas differ as real ones do?
#
# *Goes beyond [Ito, Terada, Kato and Matsui](../../book/references.md), who had the real records.*
#
# ```{admonition} You will learn
# :class: tip
# - how to read e-Stat's small-area tables
# - how to measure differences between areas, beyond chance
# - where the generator is close, and what cannot be checked
# ```

# %% tags=["parameters"]
real = ["Ehime", "Osaka"]  # real tables, besides generated | Ehime, Osaka, none | quick: ["none"]

# %%
from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab.census import Japan, RealTable
from privtab.compendium import COLOURS, Page

tables = ["generated", *(name for name in real if name != "none")]
page = Page("census/10_geography", globals(), data=f"sex × age tables: {', '.join(tables)}")

# %% [markdown]
# ## The real tables
#
# Japan's Statistics Bureau publishes sex by age for towns and their subdivisions, through
# [e-Stat](../../book/data.md). `privtab.census.read_estat` reads the files as downloaded. A few
# tiny areas are suppressed and merged into a neighbour, and we follow that. The files have no
# labour status and no blocks.
#
# The generator's smallest named areas, its towns, correspond to the smallest areas of these files.
# We compare each real prefecture with the generated prefecture of the same population.
#
# ## Measuring how areas differ
#
# Suppose that a quarter of a city is old. In a town of 100 people, chance alone gives a count of
# old people with variance $100 \times 0.25 \times 0.75 \approx 19$. If such towns vary by 75, then
# 56 of that is their own character: a standard deviation of 7.5 people, or 0.3 of the expected 25.
#
# Over all cells, with $e$ as the count expected from the municipality's mix, we call this the
# *spread*:
#
# $$
# \text{spread}^2 = \frac{\sum \big[(x - e)^2 / e - 1\big]}{\sum e}.
# $$


# %%
def spread(counts, mixes):
    expected = counts.sum(axis=1, keepdims=True) * mixes
    used = expected > 0
    excess = (counts - expected)[used] ** 2 / expected[used] - 1
    return np.sqrt(max(excess.sum() / expected.sum(), 0))


rng, even = np.random.default_rng(0), np.full(32, 1 / 32)
assert spread(rng.multinomial(200, even, 2000), even) < 0.06
assert np.isclose(
    spread(rng.poisson(rng.gamma(1 / 0.09, 0.09, (2000, 32)) * 10), even), 0.3, atol=0.03
)

# %%
SIZES = [1, 30, 100, 300, 1000, 3000, 10**6]


def profile(source):
    table = source.load().by("sex", "age")
    hierarchy, levels = table.hierarchy, table.hierarchy.levels
    city = levels.index("municipality") + 1
    owner = np.arange(hierarchy.sizes[3])
    for depth in range(3, city, -1):
        owner = hierarchy.parents(depth)[owner]

    def to_75(counts):  # Osaka's last band is 75 and over
        counts = counts.reshape(len(counts), 2, -1)
        return np.dstack([counts[..., :15], counts[..., 15:].sum(axis=2)]).reshape(len(counts), -1)

    towns, cities = to_75(table.by_level[3]), to_75(table.by_level[city])
    mixes, people = (cities / cities.sum(axis=1, keepdims=True).clip(1))[owner], towns.sum(axis=1)
    bands = [(people >= low) & (people < high) for low, high in pairwise(SIZES)]
    old = (
        towns.reshape(len(towns), 2, -1)[..., 13:].sum(axis=(1, 2))[people >= 100]
        / people[people >= 100]
    )
    return {
        "areas": len(towns),
        "sizes": np.quantile(people[people > 0], np.linspace(0.01, 0.99, 99)),
        "empty cells": np.mean(towns[people > 0] == 0),
        "old": np.histogram(old, np.linspace(0, 1, 26), density=True)[0],
        "spread": [
            spread(towns[band], mixes[band]) if band.sum() >= 20 else np.nan for band in bands
        ],
    }


sources = {}
for name, code in {"Ehime": 38, "Osaka": 27}.items():
    if name in tables:
        sources[name, "real"] = RealTable(name)
    sources[name, "generated"] = Japan(prefectures=(code,))
found = {key: page.stored(profile, source=source) for key, source in sources.items()}
pd.DataFrame(
    [
        [each["areas"], *np.round(each["sizes"])[[24, 49, 74]].astype(int), each["empty cells"]]
        for each in found.values()
    ],
    pd.MultiIndex.from_tuples(found),
    ["areas", "lower quartile of people", "median", "upper quartile", "share of cells empty"],
)

# %% tags=["hide-input"]
figure, (left, middle, right) = plt.subplots(1, 3, figsize=(8.5, 3.3))
for (name, kind), each in found.items():
    style = {
        "color": COLOURS[name],
        "ls": "-" if kind == "real" else "--",
        "label": f"{name}, {kind}",
    }
    left.semilogx(each["sizes"], np.linspace(0.01, 0.99, 99), **style)
    middle.plot(np.linspace(0.02, 0.98, 25), each["old"], **style)
    right.semilogx(
        np.sqrt(np.multiply(SIZES[1:], SIZES[:-1])).clip(15, 5000),
        each["spread"],
        marker="o",
        **style,
    )
left.set(xlabel="People in the area", ylabel="Share of areas below")
middle.set(xlabel="Share aged 65 or over", ylabel="Density (areas of 100 or more)")
right.set(xlabel="People in the area", ylabel="Spread beyond chance", ylim=0)
figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=4)
page.show(
    "Real and generated small areas: their sizes, how old they are, and how far their mix strays from their municipality's."
)

# %% [markdown]
# The generator has one rule for the whole country, so its areas lie between Ehime's small ones and
# Osaka's large ones. From a few hundred people up, its spread matches both. Osaka's smallest
# areas, such as dormitories and care homes, are more unusual than generated ones, so smoothing
# will do worse there than the generator suggests.
#
# ## What can go wrong
#
# The generator's settings were fitted by eye to these same tables, so this page shows a fit, not
# an independent test. And no public table gives the mix of ages in a *block*. We assume that
# blocks differ within a town nearly as much as towns do within a city. If they differ more,
# smoothing gains less at block level than our generated results say. That is why [the comparison
# of methods](12_beyond.ipynb) runs on the real tables too.
#
# ## Summary
#
# - Real small areas differ far more than chance, and generated ones do so to a similar degree.
# - Block-level results rest on an assumption that public data cannot check.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: census-geography-1
# Deal the people of a generated city to its towns at random, ignoring their character. What
# happens to the spread?
# ```
#
# ```{solution-start} census-geography-1
# :class: dropdown
# ```

# %%
table = Japan.smallest(1).load().by("sex", "age")
towns = table.by_level[3][: table.hierarchy.starts[2][1]]
mix = towns.sum(axis=0) / towns.sum()
print(
    f"generated: {spread(towns, mix):.2f}; dealt at random: {spread(rng.multinomial(towns.sum(axis=1), mix), mix):.2f}"
)

# %% [markdown]
# It all but vanishes. On such a table, copying the city's mix would look like an excellent method.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-geography-2
# For the same city, how wrong is the guess that each town has the city's mix? Compare it with
# Laplace noise of scale 4, for small and large towns.
# ```
#
# ```{solution-start} census-geography-2
# :class: dropdown
# ```

# %%
people = towns.sum(axis=1)
guess = pd.Series(np.abs(towns - np.outer(people, mix)).mean(axis=1))
guess.groupby(np.where(people < 300, "under 300 people", "300 or more")).mean().to_frame(
    "MAE of the guess"
)

# %% [markdown]
# For small towns the guess beats a noisy measurement, whose MAE is 4. A good estimator uses both.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
