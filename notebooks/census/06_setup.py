# %% [markdown]
# # The experiment's set-up
#
# The paper ran on the confidential records of Japan's 2020 census. What can stand in for them, and
# what noise does each of its settings call for?
#
# *Covers sections 3.2 and 3.3 of [Ito, Terada, Kato and Matsui](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - the four levels and three tables of the experiment
# - how sparse a census table is
# - the noise of each setting, and the error that it implies
# ```

# %% tags=["parameters"]
prefectures = 47  # prefectures generated, the least populous first | 1..47 | quick: 2

# %%
import numpy as np
import pandas as pd

from privtab.census import Japan, PaperTopDown
from privtab.compendium import Page

page = Page("census/06_setup", globals(), data="generated Japan")

# %% [markdown]
# ## A generated Japan
#
# We deal Japan's published population down a random geography: prefectures, municipalities, towns,
# and *basic unit blocks*, which are a few dozen homes. Each prefecture has its real population,
# share of old people and number of municipalities. Everything smaller is made up. [A later
# page](10_geography.ipynb) compares it with real areas.
#
# The variables are sex (2), age (18 bands of five years, the last from 85) and labour status (3).
# People under 15 count as not in the labour force. Unknown ages and statuses are spread over the
# known ones in proportion. Our copy of the paper does not show how it codes either.

# %%
TABLES = {
    "sex × labour": ["sex", "labour"],
    "sex × age": ["sex", "age"],
    "sex × age × labour": ["sex", "age", "labour"],
}


def describe(source):
    table = source.load()
    areas = np.array(table.hierarchy.sizes[1:])
    found = {"areas": areas, "people per area": table.by_level[0].sum() / areas}
    for name, variables in TABLES.items():
        found[name] = [
            1 - np.count_nonzero(each) / each.size for each in table.by(*variables).by_level[1:]
        ]
    return pd.DataFrame(found, pd.Index(table.hierarchy.levels, name="level"))


shape = page.stored(describe, source=Japan.smallest(prefectures)).set_index("level")
page.quote(
    people=round(shape["areas"].iloc[0] * shape["people per area"].iloc[0]),
    cells=f"{shape.loc['block', 'areas'] * 108 / 1e6:.0f}",
    empty=f"{shape.loc['block', 'sex × age × labour']:.0%}",
)
shape[["areas", "people per area"]].round().astype(int)

# %% tags=["hide-input"]
shape[list(TABLES)].plot.bar(rot=0, xlabel="Level", ylabel="Share of cells that are empty")
page.show("Generated Japan. The finer the area and the table, the more cells hold nobody.")

# %% [markdown]
# There are {glue:text}`people` people. The largest table has {glue:text}`cells` million cells at
# block level, and {glue:text}`empty` of them are empty. The paper's figures show the first and
# third tables; its text also names the second.
#
# ## The noise
#
# Neighbouring data sets differ by adding or removing a person. The national table is exact, and
# the budget is split equally over $k = 4$ levels:
#
# $$
# b = \frac{k}{\varepsilon} \quad \text{(Laplace)}, \qquad
# \sigma = \sqrt{\frac{k}{2\rho}} \quad \text{(Gaussian)}.
# $$
#
# By hand, at $\varepsilon = 1$: $b = 4$. With $\delta = 0.01$, solving
# $\rho + 2\sqrt{4.605\rho} = 1$ gives $\rho = 0.0491$ and $\sigma = 6.38$.
#
# Error is measured over the cells of a level, as the mean absolute error (MAE) and the root mean
# squared error (RMSE). Noise alone has the MAE $b$ or $0.8\sigma$, and the RMSE $1.41b$ or
# $\sigma$. The paper draws these as dashed *upper bounds*.

# %%
assert np.isclose(PaperTopDown(1.0, 0.01).scale(4), 6.38, atol=0.005)

pd.DataFrame(
    {
        f"{epsilon:g}": {"Laplace": PaperTopDown(epsilon).scale(4)}
        | {
            f"δ = {delta:g}": np.sqrt(2 / np.pi) * PaperTopDown(epsilon, delta).scale(4)
            for delta in (1e-1, 1e-2, 1e-4, 1e-8)
        }
        for epsilon in (0.1, 0.2, 0.7, 1, 1.1, 5, 10, 20)
    }
).T.rename_axis(index="ε", columns="MAE of the noise")

# %% [markdown]
# ## What can go wrong
#
# An exact national table is an *invariant*: a number published without noise, which no
# $\varepsilon$ covers. Someone who knows everybody else can subtract and read off the last
# person's cell.

# %%
nation = Japan.smallest(1).load().by_level[0][0]
everyone_else = nation - (np.arange(108) == 37)
print("the remaining person is in cell", (nation - everyone_else).argmax())

# %% [markdown]
# That attacker is far-fetched for a nation, and the paper's choice is a common one. It still has
# to be declared. [Our release](11_release.ipynb) noises the top table unless told otherwise.
#
# ## Summary
#
# - Four levels, three tables, eight budgets, and five kinds of noise.
# - Most cells of the largest table are empty, so non-negativity will matter.
# - The exact national table is outside the guarantee.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: census-setup-1
# Why does the table of 108 cells need no more noise per cell than the table of 6?
# ```
#
# ```{solution-start} census-setup-1
# :class: dropdown
# ```

# %%
person = np.zeros((2, 18, 3))
person[1, 7, 0] = 1
print(
    "cells that one person changes:",
    np.count_nonzero(person),
    "and",
    np.count_nonzero(person.sum(axis=1)),
)

# %% [markdown]
# In both, one person changes one cell by one. Publishing *both* tables separately would cost twice.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-setup-2
# At $\varepsilon = 1$, how does Laplace's MAE compare with the mean cell of the largest table at
# each level?
# ```
#
# ```{solution-start} census-setup-2
# :class: dropdown
# ```

# %%
(4 / (shape["people per area"] / 108)).to_frame("noise over the mean cell")

# %% [markdown]
# It is nothing for a prefecture, and several times the content of a block's cell.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
