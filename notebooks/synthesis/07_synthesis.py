# %% [markdown]
# # Data and synthesis
#
# The next four pages measure synthetic copies of Adult. This page makes them. What exactly is
# fitted, and what does the paper leave open?
#
# *Covers sections 3.1 and 3.2 and Table 4 of [Taniguchi](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - which rows and columns the experiment uses, and what we had to assume
# - to fit and sample a synthesizer
# - two quick checks to make on any synthetic table
# ```

# %% tags=["parameters"]
seeds = 3  # fits of each synthesizer | 2..20 | quick: 2
epochs = 300  # passes of a synthesizer over the rows | 1..5000 | quick: 5
train_rows = 36178  # real rows to train on | 1000..36178 | quick: 2000

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab.compendium import COLOURS, Claim, Page
from privtab.data import load_adult, split
from privtab.synthesizers import CTGAN, TVAE, CopulaGAN, IndependentMarginals, synthesize

page = Page("synthesis/07_synthesis", globals(), data="UCI Adult")

# %% [markdown]
# ## The data
#
# Adult comes as two files. We join them, drop the rows with an unknown value, and drop a column
# that repeats `education`. That gives the columns and category counts of the paper's Table 4.

# %%
adult = load_adult()
categories = adult.select_dtypes(object).nunique()
page.quote(rows=len(adult), columns=adult.shape[1])
categories.to_frame("categories").T

# %% tags=["hide-input"]
printed = {
    "workclass": "7",
    "education": "16",
    "marital_status": "7",
    "occupation": "14",
    "relationship": "6",
    "race": "5",
    "sex": "2",
    "native_country": "41",
    "income": "2",
}
page.claims(
    Claim.group(
        "Tables 4 and 5",
        "Numbers of categories in Adult",
        [Claim.value("", name, count, categories[name]) for name, count in printed.items()],
    )
)

# %% [markdown]
# ## Our assumptions
#
# The paper names its synthesizers but not their settings. We fixed the following before comparing
# any result with the paper's.
#
# | Not stated | Our choice | Reason |
# |---|---|---|
# | Rows | The {glue:text}`rows` complete ones | Table 4's category counts leave no room for "unknown" |
# | Split | A random 80% to train on | It matches the widths of [Table 7's intervals](08_utility.ipynb) |
# | Epochs, batch | 300 and 500 | SDV's defaults |
# | Widths | Two layers of 256 (GANs) or 128 (TVAE) | SDV's defaults |
# | SDV version | 2.0 | The paper gives none; older versions may behave differently |
# | Synthetic rows | As many as real ones | Interval widths are then comparable |
# | Repeats | Three seeds on one split | The paper reports one run |
# | Attacked network | Width 64, 10 epochs, batch 512 | The paper gives its depth and learning rate only |
#
# ## Two verbs
#
# Every synthesizer in this book has `fit` and `sample`. The simplest one draws each column on its
# own, so it samples from the product of the columns' distributions,
# $p(x_1) \, p(x_2) \cdots p(x_d)$. On the toy table:

# %%
IndependentMarginals().fit(page.published("taniguchi_table2")).sample(4, seed=0)

# %% [markdown]
# Each value is real, but the combinations are accidents. A good synthesizer has to approach the
# joint distribution $p(x_1, \dots, x_d)$ instead.
#
# ## Fitting the three synthesizers
#
# `synthesize` fits a model and samples as many rows as it was given. A GAN takes about twenty
# minutes on one core, so `page.stored` keeps each table under a key made of the data, the
# settings, the seed and the method's version. Change any of them, and that table is made afresh.

# %%
train, held_out = split(load_adult(), (0.8, 0.2), seed=0)
train = train.head(train_rows)
synthetic = {
    (method.__name__, seed): page.stored(synthesize, model=method(epochs), table=train, seed=seed)
    for method in (CTGAN, TVAE, CopulaGAN)
    for seed in range(seeds)
}
synthetic["CTGAN", 0].head(3).T

# %% tags=["hide-input"]
_, axes = plt.subplots(1, 3, sharey=True, figsize=(7.5, 2.9))
bins = np.arange(16.5, 92, 2)
for (method, _), table in synthetic.items():
    ax = axes[["CTGAN", "TVAE", "CopulaGAN"].index(method)]
    ax.hist(table["age"], bins, density=True, histtype="step", color=COLOURS[method])
    ax.set(title=method, xlabel="Age (years)")
for ax in axes:
    ax.hist(train["age"], bins, density=True, color="#dddddd", zorder=0)
axes[0].set_ylabel("Density")
page.show("Age in the real table (grey) and in each synthetic one (a line per seed).")

# %% [markdown]
# The seeds of one method differ visibly, so one run cannot rank the methods.
#
# ## What can go wrong
#
# Two checks cost nothing. Does the synthetic table repeat real rows? Has it lost categories?


# %%
def first_checks(table):
    lost = sum(len(set(train[name]) - set(table[name])) for name in categories.index)
    return {"copied rows": len(table.merge(train.drop_duplicates())), "lost categories": lost}


checks = pd.DataFrame({key: first_checks(table) for key, table in synthetic.items()})
page.quote(
    copies=checks.loc["copied rows"].max(),
    lost=checks.loc["lost categories", "TVAE"].min(),
    categories=train[categories.index].nunique().sum(),
)
checks.rename_axis(columns=["method", "seed"])

# %% [markdown]
# No table has more than {glue:text}`copies` exact copies. That is weak comfort, since `fnlwgt` is
# a six-digit survey weight and a row that differs only there does not count. TVAE loses at least
# {glue:text}`lost` of the {glue:text}`categories` categories in every run, which will break the
# regression on the next page.
#
# ## Summary
#
# - The experiment uses {glue:text}`columns` columns, an 80% split and SDV's defaults.
# - Results vary with the seed, so every later figure shows its spread.
# - Check for copied rows and lost categories before anything else.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: synthesis-synthesis-1
# Count the copies again without `fnlwgt`. Compare with the held-out real rows, which no
# synthesizer saw. Do the copies show memorisation?
# ```
#
# ```{solution-start} synthesis-synthesis-1
# :class: dropdown
# ```

# %%
seen = train.drop(columns="fnlwgt").drop_duplicates()
tables = {method: table for (method, seed), table in synthetic.items() if seed == 0}
pd.Series(
    {
        name: len(table.merge(seen)) / len(table)
        for name, table in (tables | {"held out": held_out}).items()
    },
    name="share that matches a training row",
).to_frame()

# %% [markdown]
# Real people who were never trained on match a training row often, just by being ordinary. A
# match is evidence of copying only beyond that rate.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: synthesis-synthesis-2
# In the real table a Husband is almost always male. How well does each synthesizer keep that
# rule?
# ```
#
# ```{solution-start} synthesis-synthesis-2
# :class: dropdown
# ```

# %%
pd.Series(
    {
        name: table.query("relationship == 'Husband'")["sex"].eq("Female").mean()
        for name, table in ({"real": train} | tables).items()
    },
    name="share of husbands who are female",
).to_frame()

# %% [markdown]
# None of them knows the rule; each only approximates it. A user who checks such rules will spot a
# synthetic table at once.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
