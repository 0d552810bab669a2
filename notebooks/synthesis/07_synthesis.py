# %% [markdown]
# # Data and synthesis
#
# We now have three synthesizers, two ways to measure what they keep, and two attacks. The paper
# joins them in one experiment, and we shall repeat it. The next four pages measure synthetic copies
# of {term}`Adult`. This page makes them. What exactly is fitted, and what does the paper leave
# open?
#
# These details matter. If our result differs from the paper's, we want to know whether the cause is
# the method, the data, or a setting that we had to guess. You need
# [the three synthesizers](02_synthesizers.ipynb).
#
# *Covers sections 3.1 and 3.2 and Table 4 of [Taniguchi](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - which rows and columns the experiment uses, and what we had to assume
# - to fit and sample a synthesizer
# - why one run of a synthesizer is not enough
# - two quick checks to make on any synthetic table
# ```

# %% tags=["parameters"]
seeds = 5  # fits of each synthesizer | 2..20 | quick: 2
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
# ## The experiment
#
# We divide the real people at random into two groups. The *training rows*, 80% of the table, are
# all that a synthesizer sees. The other 20% are the *held-out rows*. They let us test a model on
# people whom it has never met. They are also this experiment's {term}`control rows`, and from here
# on we use the one name "held-out" for both uses. They show how well an attack does on people who
# cannot have leaked.
#
# Each synthetic table is then measured in three ways, on one page each. Names such as "Table 4"
# refer to the paper. You do not need a copy of it, since we show each of its values that we use.

# %% tags=["hide-input"]
page.diagram(
    {
        "adult": (0, 1, "Adult", "blue"),
        "train": (1, 1, "Training rows\n80%", "blue"),
        "held": (1, 2, "Held-out rows\n20%", "blue"),
        "model": (1, 0, "CTGAN, TVAE\nor CopulaGAN", "orange"),
        "synthetic": (2, 0, "Synthetic\ntable", "green"),
        "utility": (3.2, 0, "What does\nit keep?", "grey"),
        "table": (3.2, 1, "Attack on\nthe table", "grey"),
        "network": (2.4, 2, "Attack on a network\nthat is trained on it", "grey"),
    },
    [
        ("adult", "train"),
        ("adult", "held"),
        ("train", "model"),
        ("model", "synthetic"),
        ("synthetic", "utility"),
        ("synthetic", "table"),
        ("synthetic", "network"),
    ],
    "The experiment. Real rows are blue. No held-out row reaches a synthesizer.",
)

# %% [markdown]
# ## The data
#
# Adult describes people in the United States: their age, work, family and education, and whether
# they earn more than 50,000 dollars a year. It comes as two files. We join them, drop the rows with
# an unknown value, and drop a column that repeats `education`. The function `load_adult` does all
# of this.
#
# Do we now have the paper's table? Its Table 4 lists the columns, with the number of categories in
# each. So we count ours.

# %%
adult = load_adult()
categories = adult.select_dtypes(object).nunique()
page.quote(seeds=seeds, rows=len(adult), columns=adult.shape[1])
categories.to_frame("categories")

# %% [markdown]
# These are the categorical columns. The others hold numbers, such as `age` and `hours_per_week`.
# Note how different the counts are: `sex` has two categories, and `native_country` has dozens, most
# of them rare. The next cell compares each count with the paper's.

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
    ),
    under="checks",
)

# %% [markdown]
# All of them agree. That is good evidence that we prepared the table as the paper did.
#
# ## Our assumptions
#
# The paper names its synthesizers but not their settings. To repeat an experiment we must choose
# them, and there is a danger in that. If we tried many settings and kept the one nearest to the
# paper, our agreement would prove nothing. So we fixed the following before comparing any synthetic
# table with the paper's. Only the first two choices use the paper's numbers, and those numbers
# describe the real rows. Where we could, we took the defaults of {term}`SDV`, the library that
# provides the three synthesizers.
#
# | Not stated | Our choice | Reason |
# |---|---|---|
# | Rows | The {glue:text}`rows` complete ones | Table 4's category counts leave no room for "unknown" |
# | Split | A random 80% to train on | It gives [confidence intervals](08_utility.ipynb) as wide as the paper's |
# | Epochs, batch | 300 and 500 | SDV's defaults |
# | Hidden layers | Two, of 256 units (GANs) or 128 (TVAE) | SDV's defaults |
# | SDV version | 2.0 | The paper gives none; older versions may behave differently |
# | Synthetic rows | As many as real ones | Interval widths are then comparable |
# | Repeats | {glue:text}`seeds` seeds on one split | The paper reports one run |
# | Attacked network | 64 units in a layer, 10 epochs, batch 512 | The paper gives its depth and learning rate only |
#
# Recall that an {term}`epoch` is one pass over the training rows, and that a {term}`batch` is the
# rows of one training step. A {term}`seed` fixes all the random choices of one run: the network's
# first weights, the order of the batches, and the rows that are sampled.
#
# ## Fit, then sample
#
# Every synthesizer in this book has two operations. `fit` reads a real table and learns a model of
# it. `sample` draws any number of new rows from that model.
#
# The simplest is the one that we have met, which draws each column on its own. Here it is called
# `IndependentMarginals`. Write $x_1, \dots, x_d$ for the values of a row's $d$ columns, and
# $p(x_j)$ for the share of the real rows that have the value $x_j$ in column $j$. It draws a row
# with the chance
#
# $$
# p(x_1) \, p(x_2) \cdots p(x_d) .
# $$
#
# For example, if 60% of the people are married and half are women, then $0.6 \times 0.5$, or 30%,
# of its rows are married women. That holds whatever the real share of married women is. Here are
# four of its rows for the paper's toy table.

# %%
IndependentMarginals().fit(page.published("taniguchi_table2")).sample(4, seed=0)

# %% [markdown]
# Each value is real, but the combinations are accidents. A good synthesizer has to approach the
# *joint distribution* $p(x_1, \dots, x_d)$ instead, which is the share of people with each whole
# combination of values. We shall use the simple one as a baseline: it shows what a score looks like
# when every link between columns is lost.
#
# ## Fitting the three synthesizers
#
# `synthesize` does both: it fits a model, and samples as many rows as it was given. The next cell
# makes a table for each synthesizer and each seed. A GAN takes half an hour or more on one core, so
# the book stores these tables, and the next four pages read the same ones. The output shows the
# first three rows of one table, turned so that each person is a column.

# %%
train, held_out = split(load_adult(), (0.8, 0.2), seed=0)
train = train.head(train_rows)

synthetic = {}
for method in (CTGAN, TVAE, CopulaGAN):
    for seed in range(seeds):
        table = page.stored(synthesize, model=method(epochs), table=train, seed=seed)
        synthetic[method.__name__, seed] = table
synthetic["CTGAN", 0].head(3).T

# %% [markdown]
# At first sight these could be real people. But three rows tell us little, so next we look at a
# whole column. The figure compares the ages in every synthetic table with the real ages. *Density*
# is the share of the rows for each year of age.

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
# A perfect table would follow the edge of the grey area. Every table has roughly the right shape,
# with many people of working age and few old ones. But each also has peaks that the real table
# lacks.
#
# Now compare the lines within one panel. They come from the same method and the same rows. The
# seeds of one method differ visibly, so one run cannot rank the methods. A method could win one
# comparison by luck, and lose the next. This is why we repeat every fit.
#
# ## What can go wrong
#
# Two checks cost nothing, and are worth making on any synthetic table.
#
# - **Does it repeat real rows?** A synthesizer that has memorised its training rows publishes real
#   people. `merge` keeps the synthetic rows that equal a training row in every column.
# - **Has it lost categories?** If a category never appears, nobody can study its people with this
#   table.


# %%
def first_checks(table):
    lost = 0
    for name in categories.index:
        lost += len(set(train[name]) - set(table[name]))
    copied = table.merge(train.drop_duplicates())
    return {"copied rows": len(copied), "lost categories": lost}


checks = pd.DataFrame({key: first_checks(table) for key, table in synthetic.items()})
checks.T.rename_axis(["method", "seed"])

# %% tags=["remove-input"]
page.quote(
    copies=checks.loc["copied rows"].max(),
    lost=checks.loc["lost categories", "TVAE"].min(),
    categories=train[categories.index].nunique().sum(),
)

# %% [markdown]
# The greatest number of exact copies in any table is {glue:text}`copies`. That proves little. The
# column `fnlwgt` says about how many Americans the row stands for in the survey. It has about six
# digits, and a row that differs only there does not count as a copy. The first exercise repeats the
# check without it.
#
# TVAE loses at least {glue:text}`lost` of the {glue:text}`categories` categories in every run,
# which will break the regression on the next page. Recall from [the VAE page](13_build_vae.ipynb)
# that a rare row is expensive to encode, and that a category appears only where it has the highest
# score. The two GANs lose none, because their training [asks for rare categories on
# purpose](02_synthesizers.ipynb).
#
# ## Summary
#
# - The experiment uses {glue:text}`columns` columns, an 80% split and SDV's defaults.
# - We fixed the synthesizers' settings before we compared their results with the paper's.
# - Results vary with the seed, so every later figure shows its spread.
# - Check for copied rows and lost categories before anything else.

# %% tags=["remove-input"]
lost = checks.loc["lost categories"]
page.expect(
    {
        "The two GANs lose none": lost[["CTGAN", "CopulaGAN"]] == 0,
        "All of them agree": [categories[name] == int(count) for name, count in printed.items()],
        "which will break the regression on the next page": checks.loc["lost categories", "TVAE"]
        > 0,
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: synthesis-synthesis-1
# Count the copies again without `fnlwgt`. Compare with the held-out real rows, which no synthesizer
# saw. Do the copies show memorisation?
# ```
#
# ```{solution-start} synthesis-synthesis-1
# :class: dropdown
# ```
#
# We use the tables of the first seed. The held-out table is smaller, so we compare shares and not
# counts.

# %%
seen = train.drop(columns="fnlwgt").drop_duplicates()
tables = {method: synthetic[method, 0] for method in ("CTGAN", "TVAE", "CopulaGAN")}
matches = {}
for name, table in (tables | {"held out": held_out}).items():
    matches[name] = len(table.merge(seen)) / len(table)
pd.Series(matches).to_frame("share that matches a training row")

# %% [markdown]
# Without that column, many synthetic rows match a training row. But read the last line. Real people
# who were never trained on match a training row often, just by being ordinary. A match is evidence
# of copying only beyond that rate, and no synthesizer here reaches it.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: synthesis-synthesis-2
# In the real table a Husband is almost always male. How well does each synthesizer keep that rule?
# ```
#
# ```{solution-start} synthesis-synthesis-2
# :class: dropdown
# ```

# %%
female = {"real": train.query("relationship == 'Husband'")["sex"].eq("Female").mean()}
for method in ("CTGAN", "TVAE", "CopulaGAN"):
    husbands = synthetic[method, 0].query("relationship == 'Husband'")
    female[method] = husbands["sex"].eq("Female").mean()
pd.Series(female).to_frame("share of husbands who are female")

# %% [markdown]
# None of them knows the rule; each only approximates it. A network gives every category a chance
# that may be small, but is not zero. A user who checks such rules will spot a synthetic table at
# once.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: synthesis-synthesis-3
# In the last exercise we knew the rule. Write a check that needs no such knowledge. Call a
# synthetic row *strange* if, in some two columns, it has a pair of values that no real row has.
# `strange_share(real, made)` returns the share of strange rows in the table `made`. All the columns
# hold categories. Hint: `itertools.combinations(real.columns, 2)` lists the pairs of columns.
# ```


# %% tags=["stub"]
def strange_share(real, made):
    """The share of the rows of `made` with a pair of values that never occurs in `real`."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_strange_share(answer):
    def table(*rows):
        return pd.DataFrame([list(row) for row in rows], columns=["a", "b", "c"])

    real = table("xxx", "xyy", "yxy", "yyx", "zzz")
    assert answer(real, real) == 0, "No real row is strange, so the real table must score 0."
    assert answer(real, table("xxy")) == 0, (
        "The row x, x, y is new, but each of its pairs occurs in a real row. Compare pairs, not whole rows."
    )
    found = answer(real, table("xxx", "xxx", "xxx", "zxx"))
    assert np.isclose(found, 0.25), (
        f"One row in four is strange, but you give {found:g}. Count a row once, even if it has two strange pairs, and count repeated rows separately."
    )
    found = answer(table("xxx", "xyy", "yxx", "yyy"), table("xxx", "xxy"))
    assert np.isclose(found, 0.5), "Try every pair of columns, including the last two."
    assert answer(table("xxx", "yxy"), table("xxy")) == 1, (
        "Try every pair of columns, including those that are not next to each other."
    )


page.check(check_strange_share, strange_share)

# %% [markdown]
# ```{solution-start} synthesis-synthesis-3
# :class: dropdown
# ```
#
# We keep one flag for each synthetic row. For each pair of columns, we raise the flag of the rows
# whose pair is not in the set of real pairs.

# %%
from itertools import combinations


def strange_share(real, made):
    strange = np.zeros(len(made), dtype=bool)
    for a, b in combinations(real.columns, 2):
        known = set(zip(real[a], real[b], strict=True))
        strange |= [pair not in known for pair in zip(made[a], made[b], strict=True)]
    return strange.mean()


page.check(check_strange_share, strange_share)

# %% [markdown]
# When you use this check, run it on the held-out rows too. A real person can also have a pair that
# no training row has.
#
# A common mistake is to add up the shares of the pairs of columns. One wrong value usually spoils
# several pairs, so its row is counted several times. The "share" can then be above 1.


# %%
def summed_over_pairs(real, made):
    total = 0
    for a, b in combinations(real.columns, 2):
        known = set(zip(real[a], real[b], strict=True))
        total += np.mean([pair not in known for pair in zip(made[a], made[b], strict=True)])
    return total


page.check(check_strange_share, summed_over_pairs)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
