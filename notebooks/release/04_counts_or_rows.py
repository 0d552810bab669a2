# %% [markdown]
# # Noisy counts or synthetic rows?
#
# Part III published counts, and a synthesizer publishes rows. If users only want tables of counts,
# which release serves them better?
#
# The answer matters because you must choose before you spend the budget, and the wrong choice can
# make the error ten times as large. We first work out the error of noisy counts by hand, and then
# compare both kinds of release on a real table. We need the
# [Laplace mechanism](../census/01_pure_dp.ipynb), the budget $\rho$ of
# [zCDP](../census/04_zcdp.ipynb), and [the default synthesizer](05_measure_then_model.ipynb).
#
# *Joins Parts II and III. [Choosing a release](../../book/choosing.md) sums up the whole book on
# one page.*
#
# ```{admonition} You will learn
# :class: tip
# - how the error of noisy counts grows with the number of tables
# - why the error of synthetic rows does not
# - where the two cross
# ```

# %% tags=["parameters"]
dataset = "adult"  # the table | adult, cardio
rows = 49000  # most training rows | 4096..49000 | quick: 4096
epsilon = 2.0  # the whole budget | 0.25..20
seeds = 3  # releases of each kind | 1..25 | quick: 1
method = "LogLinear"  # the synthesizer | LogLinear, PrivateDiffusion
steps = 600  # training steps, for PrivateDiffusion | 1..100000 | quick: 30

# %%
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab.census import project
from privtab.compendium import COLOURS, Page
from privtab.data import Quantity, load_task
from privtab.privacy import rho_of_epsilon
from privtab.synthesizers import LogLinear, PrivateDiffusion, synthesize

page = Page("release/04_counts_or_rows", globals(), data=f"{dataset}, with a public schema")
task = load_task(dataset, rows=rows)

# %% [markdown]
# ## Two ways to spend one budget
#
# Suppose that users want $k$ {term}`cross-tables <cross-table>`. On this page, a *cell* is one
# count of such a table. The picture shows the two ways to serve them.

# %% tags=["hide-input"]
page.diagram(
    {
        "rows": (0, 0.6, "Private\nrows", "orange"),
        "noise": (1.1, 0, "Noise on each\nof the k tables", "blue"),
        "counts": (3.3, 0, "Those k\ntables", "green"),
        "few": (1.1, 1.2, "Noise on a few\nchosen tables", "blue"),
        "made": (2.25, 1.2, "Model, and\nsynthetic rows", "blue"),
        "any": (3.3, 1.2, "Any\ntable", "green"),
    },
    [("rows", "noise"), ("noise", "counts"), ("rows", "few"), ("few", "made"), ("made", "any")],
    "Above: noisy counts, whose noise grows with k. Below: synthetic rows, whose error does not depend on k.",
)

# %% [markdown]
# ## By hand
#
# One table of 100 cells at $\varepsilon = 2$ gets Laplace noise of scale 0.5 in each cell. The mean
# size of Laplace noise equals its scale, so the errors add up to about 50. A person in the wrong
# cell makes two cells wrong, so that is 25 misplaced people. No generator comes close.
#
# But every person is in all $k$ tables, so by {term}`composition` the tables must share the budget.
# We have two ways to share it.
#
# - With Laplace noise, each table gets $\varepsilon / k$. The scale, and so the mean error of a cell, is
#   $k / \varepsilon$.
# - With Gaussian noise, we convert $\varepsilon$ and $\delta = 10^{-9}$ to $\rho$, and each table gets $\rho / k$. The
#   standard deviation is $\sigma = \sqrt{k / (2\rho)}$. The mean size of Gaussian noise is $\sqrt{2/\pi} \, \sigma$, or
#   about $0.8 \, \sigma$.
#
# We may take whichever is better, so the mean error of a cell is
#
# $$
# \min\Bigl( \frac{k}{\varepsilon}, \; \sqrt{\frac{k}{\pi\rho}} \Bigr).
# $$
#
# The function `noise` draws the better kind for a given number of tables. We compare its mean size
# with both formulas.


# %%
def noise(tables, shape, rng):
    scale, sigma = tables / epsilon, np.sqrt(tables / (2 * rho_of_epsilon(epsilon, 1e-9)))
    return rng.laplace(0, scale, shape) if scale < 0.8 * sigma else rng.normal(0, sigma, shape)


rho = rho_of_epsilon(epsilon, 1e-9)
for k in (1, 10, 100, 1000):
    drawn = np.abs(noise(k, 100_000, np.random.default_rng(0))).mean()
    laplace, gaussian = k / epsilon, np.sqrt(k / (np.pi * rho))
    print(f"k = {k}: Laplace {laplace:.1f}, Gaussian {gaussian:.1f}, drawn {drawn:.1f}")

# %% [markdown]
# The drawn noise follows the smaller of the two. Laplace noise is better for a few tables. Gaussian
# noise is better for many, since it grows only as the square root of $k$. But it still grows
# without limit.
#
# Synthetic rows pay once. Making a table from them is {term}`post-processing`, so they answer any
# number of tables with the same error. That error is larger than the noise of one table, because
# the model is never exactly right. So counts should win for a small $k$, and rows for a large one.
# No formula gives the model's error, so we need an experiment to find where the two cross.
#
# ## The experiment
#
# Users ask for random tables of two, three or four columns, with each number cut into eight public
# bins. The error of a table is its {term}`total variation distance` from the real one: the share of
# people in the wrong cell. The number of rows is taken as public for both kinds of release. For
# each table we compare two answers.
#
# 1. **Noisy counts.** We add the noise that this table would get as one of $k$. Then we
#    [project](../census/05_top_down.ipynb) the counts, so that none is negative and their total is right.
# 2. **Synthetic rows.** We count the rows of the default synthesizer, {term}`LogLinear`. It has the same budget, and is
#    not told which tables users will ask for.
#
# The folded cell does this for up to 30 tables of each size, and for values of $k$ from 1 up to the
# number of all such tables. It prints the mean errors.


# %% tags=["hide-input"]
def codes(table, schema):
    columns = {}
    for name, column in schema.items():
        if isinstance(column, Quantity):
            columns[name] = (
                np.digitize(table[name], np.linspace(column.low, column.high, 9)[1:-1]),
                8,
            )
        else:
            columns[name] = pd.Index(column.values).get_indexer(table[name]), len(column.values)
    return columns


def crosstab(columns, names):
    places, sizes = zip(*(columns[name] for name in names), strict=True)
    return np.bincount(np.ravel_multi_index(places, sizes), minlength=np.prod(sizes))


def errors(model, table, seed):
    rng, found = np.random.default_rng(seed), []
    real, made = codes(table, model.schema), codes(synthesize(model, table, seed), model.schema)
    for ways in (2, 3, 4):
        possible = list(combinations(real, ways))
        for names in rng.permutation(possible)[:30]:
            truth = crosstab(real, names)
            answers = {0: crosstab(made, names)}
            for tables in np.unique(np.geomspace(1, len(possible), 10).round()):
                answers[tables] = project(truth + noise(tables, len(truth), rng), len(table))
            found += [
                (ways, k, np.abs(each - truth).sum() / 2 / len(table))
                for k, each in answers.items()
            ]
    return (
        pd.DataFrame(found, columns=["ways", "tables", "error"]).groupby(["ways", "tables"]).mean()
    )


model = (
    LogLinear(epsilon=epsilon, schema=task.schema)
    if method == "LogLinear"
    else PrivateDiffusion(epsilon=epsilon, schema=task.schema, steps=steps)
)
runs = pd.concat(
    page.stored(errors, model=model, table=task.train, seed=seed) for seed in range(seeds)
)
spread = runs.groupby(["ways", "tables"])["error"].agg(["min", "mean", "max"])
rows_win = spread["mean"] > spread["mean"].groupby("ways").transform("first")
first = rows_win[rows_win].reset_index().groupby("ways")["tables"].min()
page.quote(**{f"crossing_{k}": int(first[k]) if k in first else "none" for k in (2, 3, 4)})
pd.DataFrame(
    {
        f"{ways} columns": {
            "synthetic rows": own["mean"].iloc[0],
            "counts, one table": own["mean"].iloc[1],
            "counts, every such table": own["mean"].iloc[-1],
        }
        for ways, own in spread.groupby("ways")
    }
)

# %% [markdown]
# Read each column from top to bottom. If only one table is published, its noisy counts have a small
# part of the error of synthetic rows. If every table of that size is published, the counts are
# worse than the rows. The figure shows what happens between those two ends. Both of its axes are
# logarithmic.

# %% tags=["hide-input"]
_, axes = plt.subplots(1, 3, figsize=(7.5, 3.2), sharey=True)
for ax, ways in zip(axes, (2, 3, 4), strict=True):
    made, counts = spread.loc[ways].iloc[0], spread.loc[ways].iloc[1:]
    ax.loglog(counts["mean"], "o-", ms=3, color=COLOURS["PrivateCounts"], label="noisy counts")
    ax.fill_between(
        counts.index, counts["min"], counts["max"], color=COLOURS["PrivateCounts"], alpha=0.2
    )
    ax.axhline(made["mean"], color=COLOURS[method], label="synthetic rows")
    ax.axhspan(made["min"], made["max"], color=COLOURS[method], alpha=0.2)
    ax.set(title=f"Tables of {ways} columns", xlabel="Tables published")
axes[0].set_ylabel("Share of people misplaced")
axes[0].legend()
page.show("The error of one table, by how many are published. Bands span the seeds.")

# %% [markdown]
# The line of the synthetic rows is flat, and the line of the counts rises through it. To the left
# of the crossing, publish counts. For a single table, counts win at every size. How many tables
# does it take before synthetic rows are better? Among the numbers that we tried, the first is
# {glue:text}`crossing_2` for tables of two columns, {glue:text}`crossing_3` for three columns, and
# {glue:text}`crossing_4` for four.
#
# `LogLinear` is itself made from noisy counts, so how can it win? It measures only the tables that
# matter most, each with less noise, and infers the others. Also, tables with many cells are mostly
# empty. Noise fills their empty cells, while a model leaves most of them empty.
#
# These crossings belong to this table and this budget. They also assume that each noisy table is
# used alone. Averaging the counts that several tables share, as in
# [an earlier exercise](05_measure_then_model.ipynb), would help the counts, and move the crossings
# to the right.
#
# ## What can go wrong
#
# Separate noisy tables disagree with each other. Each has its own noise, so two of them give two
# different numbers of women. We draw two tables that contain sex, as two of 50, and add each up by
# sex. In the folded cell, `real` holds the real columns as numbered bins, and `crosstab(real,
# names)` counts the table of the named columns, as a flat array.

# %% tags=["hide-input"]
real, rng = codes(task.train, task.schema), np.random.default_rng(0)
names = list(real)
sex = "sex" if "sex" in names else "gender"
for other in ("age", names[-1]):
    noisy = crosstab(real, [sex, other]) + noise(50, 2 * real[other][1], rng)
    women, men = noisy.reshape(2, -1).sum(axis=1)
    print(f"from the table by {other}: {women:,.0f} women and {men:,.0f} men")

# %% [markdown]
# Both lines describe the same people. A user who finds two answers may stop trusting the release.
#
# Synthetic rows always agree with themselves, but that can mislead too. Their errors are *biases*:
# where the model is wrong, it is wrong in the same direction however many rows we draw, and no user
# can estimate by how much. The error of a noisy count is published with it. A release by
# `LogLinear` offers some of both: the tables that it measured are in `noisy_tables.csv`, with the
# scale of their noise. [The next page](12_intervals.ipynb) turns them into intervals.
#
# ## Summary
#
# - If you know which tables users need, and they are few, publish noisy counts.
# - Synthetic rows win when users want many fine tables, or ones that you cannot foresee.
# - If users need both, release rows, and name the known tables with `--keep`.
# - Sums, means and medians can be [published directly](13_answers.ipynb) too.

# %% tags=["remove-input"]
page.expect(
    {
        "the wrong choice can make the error ten times as large": max(
            own["mean"].iloc[0] / own["mean"].iloc[1] for _, own in spread.groupby("ways")
        )
        >= 10,
        "the counts are worse than the rows": rows_win.groupby("ways").last(),
        "For a single table, counts win at every size": first > 1,
        "Synthetic rows win when users want many fine tables": 4 in first,
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: release-counts-or-rows-1
# A table has 1,000 cells, and is one of 20. How many people must it count before under 1% of them
# are misplaced?
# ```
#
# ```{solution-start} release-counts-or-rows-1
# :class: dropdown
# ```
#
# Multiply the mean error of a cell by the 1,000 cells. Halve that, since a misplaced person makes
# two cells wrong. The result must be 1% of the people.

# %%
misplaced = np.abs(noise(20, 1_000_000, np.random.default_rng(0))).mean() * 1000 / 2
print(f"{round(misplaced / 0.01, -4):,.0f} people")

# %% [markdown]
# The noise does not grow with the population, so counts get better and better on large tables.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: release-counts-or-rows-2
# Users need three tables of two columns from among sex, age and one more column. Is it better to
# publish the three, or their one joint table?
# ```
#
# ```{solution-start} release-counts-or-rows-2
# :class: dropdown
# ```
#
# Three tables must share the budget. The joint table has all of it, but a cell of sex × age is then
# a sum of several noisy cells. We simulate both.

# %%
joint = crosstab(real, [sex, "age", names[-1]]).reshape(2, 8, -1)
separate = np.abs(noise(3, (1000, 2, 8), rng)).mean()
summed = np.abs(noise(1, (1000, *joint.shape), rng).sum(axis=3)).mean()
print(
    f"error of a sex × age cell: {separate:.2f} from its own table, {summed:.2f} from the joint one"
)

# %% [markdown]
# The joint table wins while it is small, and the smaller tables that we add up from it always
# agree. `privtab counts --by` publishes one joint table.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: release-counts-or-rows-3
# Forecast the crossing without an experiment. Each table has `cells` cells and counts `people`
# people. A synthesizer is known to misplace the share `rows_error` of them. Return the smallest
# number of tables at which noisy counts misplace a larger share than that. Use the formula of this
# page with $\delta = 10^{-9}$, and ignore the projection.
# ```


# %% tags=["stub"]
def crossing(cells, people, rows_error, epsilon):
    """The smallest whole number of tables for which synthetic rows are better."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_crossing(answer):
    found = answer(100, 10_000, 0.011, 2.0)
    assert found == 5, (
        "With 100 cells, 10,000 people and epsilon 2, each further table misplaces another 0.25%. "
        f"So 1.1% is passed at 5 tables, not {found}. Did you halve the sum of the errors?"
    )
    assert answer(100, 100, 0.011, 2.0) == 1, "If one table is already worse, the answer is 1."
    ratio = answer(100, 10_000, 0.2, 2.0) / answer(100, 10_000, 0.1, 2.0)
    assert abs(ratio - 4) < 0.1, (
        "For many tables, twice the error must allow four times as many. "
        "Did you use Gaussian noise where it is better?"
    )
    assert abs(answer(100, 10_000, 0.1, 2.0) - 400 * np.pi * rho_of_epsilon(2.0, 1e-9)) <= 1, (
        "The mean size of Gaussian noise is about 0.8 sigma, and not sigma."
    )


page.check(check_crossing, crossing)

# %% [markdown]
# ```{solution-start} release-counts-or-rows-3
# :class: dropdown
# ```
#
# The error grows with the number of tables, so we add tables until it is too large.


# %%
def crossing(cells, people, rows_error, epsilon):
    rho, k = rho_of_epsilon(epsilon, 1e-9), 1
    while True:
        cell_error = min(k / epsilon, np.sqrt(k / (np.pi * rho)))
        if cells * cell_error / 2 / people > rows_error:
            return k
        k += 1


page.check(check_crossing, crossing)
for people in (10_000, 100_000):
    print(f"{people:,} people: rows win from {crossing(100, people, 0.021, 2.0):,} tables")

# %% [markdown]
# With ten times the people, counts stay better for far more than ten times the tables. This assumes
# that the synthesizer's error stays the same, although it would fall too. The forecast also
# overstates the error of counts, because projection removes much of the noise from empty cells. A
# common mistake is to use Laplace noise for any number of tables.


# %%
def with_laplace_only(cells, people, rows_error, epsilon):
    return int(2 * rows_error * people * epsilon / cells) + 1


page.check(check_crossing, with_laplace_only)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
