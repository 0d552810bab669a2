# %% [markdown]
# # Private from end to end
#
# {term}`DP-SGD` protects the gradients. But a pipeline also learns bounds, categories, quantiles
# and class shares from the rows. Does that matter? And how do we put every one of these steps
# inside a single budget?
#
# [The last page](17_build_domain.ipynb) showed the danger on a toy, and learned a column's
# {term}`domain` privately. Here we show that the danger is real for [the paper's
# model](06_dp_tabddpm.ipynb). Then we join the private steps into one pipeline, and add up their
# costs with [zCDP](../census/04_zcdp.ipynb).
#
# *Goes past section 3 of [Kobayashi and Kameya](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - how preprocessing can publish one person's exact value
# - how to put every step inside one budget, and read its ledger
# - the difference between an experiment and a release
# ```

# %% tags=["parameters"]
dataset = "cardio"  # the table | cardio, adult
rows = 49000  # most rows in each part of the split | 4096..49000 | quick: 5000
epsilon = 1.0  # the whole budget | 0.5..20 | quick: 4.0
steps = 200  # training steps | 1..100000 | quick: 20
seeds = 3  # fits of each model to each table | 1..25 | quick: 1

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab import PrivtabError
from privtab.compendium import COLOURS, Page
from privtab.data import Quantity, load_task
from privtab.synthesizers import PrivateDiffusion, TabDDPM, synthesize

page = Page("diffusion/11_end_to_end", globals(), data=f"{dataset}, with one planted row")
task = load_task(dataset, rows=rows)

# %% [markdown]
# ## The harm
#
# *Preprocessing* is everything that a program does to the rows before training. TabDDPM's
# preprocessing turns each number into a {term}`normal score`. To turn the samples back into
# numbers, it stores the column's quantiles, from the least value to the greatest. This pair of
# steps is called a quantile transform.
#
# Suppose that five incomes are 30, 35, 40, 45 and 9,999. The transform stores those values.
# Whatever the network learns, a high enough score maps back to 9,999. The value goes from the table
# to the output without passing through the network, so the noise of DP-SGD never touches it.
#
# Let us *plant* one such person in the real table, that is, put her there on purpose. We give the
# first row a value of 9,999 in one column. Then we compare two {term}`neighbouring tables`: one
# with that row, and one without it.

# %%
column = {"cardio": "weight", "adult": "hours_per_week"}[dataset]
planted = task.train.copy()
planted.loc[0, column] = 9_999
worlds = {"without": task.train[1:], "with": planted}
models = {
    "DP-TabDDPM": TabDDPM(target=task.target, epsilon=epsilon, steps=steps),
    "PrivateDiffusion": PrivateDiffusion(epsilon=epsilon, steps=steps),  # with no schema at all
}

# %% [markdown]
# The first model is {term}`DP-TabDDPM`. Our `TabDDPM` follows the reference implementation in
# reading its quantiles exactly. The second, `PrivateDiffusion`, is the pipeline that this page
# explains. We fit each model to each table with several seeds, and note the largest synthetic value
# in the planted column.


# %% tags=["hide-input"]
def largest_values(model, table, seed):
    return synthesize(model, table, seed)[column].nlargest(20).to_numpy()


largest = pd.DataFrame(
    {
        (name, world): np.concatenate(
            [page.stored(largest_values, model=model, table=table, seed=s) for s in range(seeds)]
        )
        for name, model in models.items()
        for world, table in worlds.items()
    }
)
tops = largest[::20].round().astype(int)
tops.set_axis([f"largest {column}, seed {seed}" for seed in range(seeds)])

# %% [markdown]
# Compare "without" and "with" under each model. For DP-TabDDPM, one person moves the largest value
# from hundreds to thousands. The figure shows the twenty largest values of every fit, on a
# logarithmic axis.

# %% tags=["hide-input"]
for place, (key, values) in enumerate(largest.items()):
    plt.semilogx(values, np.full(len(values), place), "o", alpha=0.5, color=COLOURS[key[0]])
plt.yticks(range(4), [f"{name}, {world} the person" for name, world in largest])
plt.axvline(9_999, color="#999999", ls=":")
plt.gca().set(
    xlabel=f"The twenty largest synthetic values of {column} in each fit", ylim=(3.5, -0.5)
)
plt.gcf().set_figheight(2.4)
page.quote(epsilon=f"{epsilon:g}")
page.show(f"One planted person, with a value of 9,999 (dotted line), at ε = {epsilon:g}.")

# %% [markdown]
# Both models report ε = {glue:text}`epsilon`. With the first, anyone can see whether the person was
# in the table. Without her, no output can exceed the largest real value. With her, some outputs do.
# This event is impossible under one table, and under its neighbour it is far too likely for δ to
# cover. So the true ε is infinite.
#
# The second model stays within bounds that it learned from the crowd. Its largest value changes
# from fit to fit, with or without the person, because it depends on which noisy {term}`bins <bin>`
# stand out. It shows no trace of 9,999.
#
# ## One budget for everything
#
# A pipeline is private {term}`end to end` if every step that reads the rows is paid for from the
# budget. It is easy to forget a step, because a leak can be as short as `table.max()`. So
# `PrivateDiffusion` is arranged to make forgetting hard. Recall that the {term}`curator` is whoever
# holds the rows. Here one part of the program has that role, and no other part holds them. Every
# other part must ask the curator, which adds noise to each answer and records its cost.

# %% tags=["hide-input"]
page.diagram(
    {
        "rows": (1.5, 0, "The private rows", "orange"),
        "curator": (1.5, 1, "The curator\nadds noise, and records the cost", "orange"),
        "count": (0, 2.3, "1. Noisy\nrow count", "blue"),
        "domain": (1, 2.3, "2. Each column's\ndomain", "blue"),
        "histograms": (2, 2.3, "3. Noisy\nhistograms", "blue"),
        "training": (3, 2.3, "4. Noisy\ngradients", "blue"),
        "ledger": (3, 1, "The ledger", "green"),
        "schema": (1, 3.5, "Public schema,\nif there is one", "grey"),
        "model": (3, 3.5, "The model", "green"),
        "table": (3, 4.5, "Synthetic rows", "green"),
    },
    [
        ("rows", "curator"),
        *[("curator", step) for step in ("count", "domain", "histograms", "training")],
        ("curator", "ledger"),
        ("count", "domain"),
        ("domain", "histograms"),
        ("histograms", "training"),
        ("schema", "domain"),
        ("histograms", "model"),
        ("training", "model"),
        ("model", "table"),
    ],
    "The release pipeline. Orange is secret, blue is paid for from the budget, and green is published.",
)

# %% [markdown]
# Every path from the rows to a green box passes through the curator. It answers four kinds of
# query, from left to right, and each uses the answers before it.
#
# 1. **The row count.** Even this is private, since neighbouring tables differ by one row. DP-SGD's
#    {term}`sampling rate` is set from the noisy count, and so is the default size of the synthetic
#    table.
# 2. **What each column is:** its {term}`common values <common value>`, its format, and where its
#    other values lie. We built this step on the last page. A public {term}`schema` can state its
#    categories, its format and its bounds, and these then cost nothing.
# 3. **A {term}`histogram` of each column.** It replaces the quantile transform and the class
#    shares. A number is turned into its bin, and a sampled bin is turned back into a value from
#    inside that bin. A value is stored exactly only if it is a common value, which many people
#    hold.
# 4. **Training,** which is DP-SGD. [The next page](18_build_masking.ipynb) builds the network that
#    it trains.
#
# Sampling reads only the model. It is {term}`post-processing`, so we may draw any number of rows at
# no further cost.
#
# ### Adding up the costs
#
# The first three queries are counts. They get Gaussian noise of a kind that takes only whole
# values. Their costs are measured in $\rho$, the unit of {term}`zCDP`, in which costs simply add
# up. A histogram with noise of standard deviation $\sigma$ costs $1 / (2 \sigma^2)$.
#
# DP-SGD's cost can be written in the same unit. Recall that a cost of $\rho$ limits the
# {term}`Rényi divergence` to $\rho \alpha$, at every order $\alpha$. But the final conversion to ε
# uses only one order, the one that gives the least ε. That order depends only on the total budget,
# so the curator can find it before it starts.
#
# We therefore need the training's cost at that one order alone. The [accountant](03_opacus.ipynb)
# gives the divergence of the whole training there, and we divide it by $\alpha$. So the training
# gets whatever the other queries leave:
#
# $$
# \begin{aligned}
# \rho ={}& \rho_{\text{count}} + \rho_{\text{columns}} \\
# &+ \rho_{\text{histograms}} + \rho_{\text{training}}.
# \end{aligned}
# $$
#
# For example, let the total be 0.02. A row count with $\sigma = 50$ costs 0.0002. Suppose that a
# schema lists the categories of all 10 columns, so that query 2 costs nothing. Their 10
# histograms each have $\sigma = 50$ too. They cost 0.002 together, which leaves 0.0178 for the
# training. The curator then picks the least {term}`noise multiplier` that stays within that amount.
#
# There is one difficulty. The usual rule of {term}`composition` fixes each step's cost beforehand.
# Here the *costs* of later queries depend on the answers to earlier ones: a column may need one
# zoom or five. The sum is still valid, because $\alpha$ and the total are fixed before any row is
# read, and the curator refuses to pass that total. This rule is called a {term}`Rényi filter`
# ([Feldman and Zrnic](../../book/references.md)).
#
# ### Reading the ledger
#
# The curator's record is called the {term}`ledger`. We fit a model with a short training, and print
# its ledger.

# %%
experiment = PrivateDiffusion(epsilon=epsilon, steps=20).fit(planted, seed=0)
ledger = experiment.ledger.to_frame()
ledger

# %% [markdown]
# Each line is one purpose, with the noise that was drawn for it and its cost in $\rho$. The lines
# belong to our four kinds of query like this.
#
# | Query | Line | What it finds |
# |---|---|---|
# | 1 | row count | The number of rows |
# | 2 | common values | The values that pass the threshold |
# | 2 | kinds and formats | Whether values are dates, say, or have two decimals |
# | 2 | Python types | Whether the DataFrame stores numbers or text |
# | 2 | spread of the other values | The bounds, by powers of two and zooms |
# | 3 | histograms and class prior | Each column's shares. Those of a target column are called the class prior |
# | 4 | training | The network's weights |
#
# The last line is the guarantee of the whole model, and its ε is the one that we asked for. The
# ledger does not divide δ between the lines: it shows all of it on the first. As on the last page,
# half of δ pays for the thresholds, and the other half for converting $\rho$ into ε.
#
# Each line's ε is what that step adds to the total of the lines above it. ε grows like the square
# root of $\rho$, so the early lines look more costly than they are. The next cell compares the
# steps fairly, by their $\rho$.

# %% tags=["hide-input"]
rho = ledger["mechanism"].iloc[:-1].str.extract(r"rho (\S+)$")[0].astype(float)
parts = pd.DataFrame(
    {"share of ρ": rho / rho.sum(), "share of ε": ledger["epsilon"].iloc[:-1] / epsilon}
)
on_columns = parts["share of ρ"].drop(["row count", "histograms and class prior", "training"]).sum()
page.quote(on_columns=f"{on_columns:.0%}")
parts.map("{:.1%}".format)

# %% [markdown]
# The row count looks costly in ε, but it takes a tiny share of $\rho$. It looks costly only because
# it comes first. Learning the columns takes {glue:text}`on_columns` of $\rho$, which is then not
# available for training.
#
# A guarantee also rests on assumptions. The ledger names what is taken as public, and warns that it
# protects a row:

# %%
print(*experiment.ledger.outside, sep="\n")

# %% [markdown]
# The second statement is easy to break. If you try several settings on the private rows and keep
# the best, that {term}`tuning` is a use of the rows that no line of the ledger covers.
#
# ### A schema saves budget
#
# A schema frees much of the budget that went on learning the columns, and keeps rare categories
# that would become "(other)". Write it from documentation or common sense, never from the rows. The
# schemas of this part list each data set's documented categories, with round bounds. Here is the
# entry for our column.

# %%
task.schema[column]

# %% [markdown]
# It gives the least and the greatest value, the step between possible values, and whether a value
# may be missing. A real value beyond a bound counts as that bound. The curator is still asked where
# the values lie between the bounds, so a number costs some budget even with a schema. [Part
# IV](../release/01_own_table.ipynb) shows how to write a schema for your own table.
#
# ## An experiment is not a release
#
# Everything above used a seed, so that you can repeat it. Recall that we call such a run an
# {term}`experiment`. It is not private, because noise from a known seed can be recomputed and
# subtracted. The next cell does that to a noisy count.

# %%
secret = 127
published = secret + np.random.default_rng(0).normal(0, 50)
recovered = published - np.random.default_rng(0).normal(0, 50)
print(f"published: {published:.1f}; recovered by someone who knows the seed: {recovered:.0f}")

# %% [markdown]
# The attacker gets the secret exactly. To hide a small seed is no cure, since an attacker can try
# millions of seeds.
#
# For a release, give no seed. The noise and the batches then come from the operating system's
# source of randomness, through a *cryptographic* generator: one whose next numbers cannot be
# predicted from its earlier ones. The book's cache refuses to store such a fit.

# %%
release = PrivateDiffusion(epsilon=epsilon, schema=task.schema, steps=20).fit(task.train)
for name, model in {"with a seed": experiment, "with no seed": release}.items():
    print(f"{name}: {model.ledger.to_frame().loc['total', 'mechanism']}")

# %% [markdown]
# The ledger says which kind of run it was. `release.sample()` and `release.save(path)` are safe to
# publish under the ledger's terms. A {term}`checkpoint`, the file from which an interrupted fit
# continues, is not: keep it with the private table.
#
# ## What can go wrong
#
# **Too few rows.** When nothing clears the {term}`threshold`, the true range is never used as a
# fallback. We try 30 rows and a small budget.

# %%
try:
    PrivateDiffusion(epsilon=0.1).fit(task.train[[column]].head(30), seed=0)
except PrivtabError as error:
    print(error)

# %% [markdown]
# The fit stops, and says how many rows a value would need. (`--schema` is how a schema is given in
# a terminal. In Python it is `schema=`.) The decision to stop came from noisy counts, so it is
# covered by the budget too.
#
# **Floating-point noise.** The proofs are about real numbers, and a computer has only some of them,
# which are called floating-point numbers. The gaps between them can reveal the value that noise was
# added to, and rounding can let a clipped gradient exceed its bound very slightly.
#
# The counts avoid this, since their noise is made of exact integers. The training does not. We
# never publish a single noisy gradient, which hinders the known attacks, but that is not a proof.
# The guarantee is that of the ideal mechanism. Part IV builds a synthesizer,
# [`LogLinear`](../release/05_measure_then_model.ipynb), that has no such weakness, and makes it the
# default: it reads the rows only through integer counts and exact choices. Neither guarantee says
# anything about an attacker who can time the run, or read the machine's memory or its warnings.
#
# **Several rows per person.** The protected unit is one row. By {term}`group privacy`, a person
# with $k$ rows gets about $k \varepsilon$. To protect the whole person, tell the library which
# column identifies people, and how many rows each may have. At most that many rows of each person
# are kept, and [the noise grows to match](../../book/tables.md#several-rows-per-person). That link
# gives the options of `privtab release`, the terminal command that Part IV uses.
#
# ## Summary
#
# - One exact statistic anywhere in the pipeline destroys the guarantee.
# - A curator is the only holder of the rows. It adds all the noise, and refuses to overspend.
# - A ledger lists each cost, and names what lies outside it. Compare its lines by their $\rho$.
# - A release takes no seed.

# %% tags=["remove-input"]
page.expect(
    {
        "anyone can see whether the person was in the table": largest["DP-TabDDPM", "with"][
            ::20
        ].min()
        > largest["DP-TabDDPM", "without"].max(),
        "its ε is the one that we asked for": np.isclose(experiment.ledger.epsilon, epsilon),
        "one person moves the largest value from hundreds to thousands": (
            tops["DP-TabDDPM", "with"] > 1000
        )
        & tops["DP-TabDDPM", "without"].between(100, 999),
        "The ledger says which kind of run it was": experiment.ledger.experiment
        and not release.ledger.experiment,
        "It shows no trace of 9,999": largest["PrivateDiffusion", "with"] < 5000,
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: diffusion-end-to-end-1
# Give the planted column a schema with bounds of 0 and 300. What happens to the value 9,999?
# ```
#
# ```{solution-start} diffusion-end-to-end-1
# :class: dropdown
# ```

# %%
bounded = PrivateDiffusion(epsilon=epsilon, schema={column: Quantity(0, 300)}, steps=1)
values = synthesize(bounded, planted[[column]], seed=0)[column]
print(f"synthetic values above 300: {(values > 300).sum()} of {len(values):,}")

# %% [markdown]
# No synthetic value passes the bound. The planted value is first clamped to 300. Nobody else is
# near 300, so no bin stands out there. She is then counted in the nearest bin, which is the highest
# that the crowd fills, and adds one to its noisy count. Bounds limit what one row can do. They do
# not have to contain every value, so you need not look at the rows to check them.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-end-to-end-2
# Would the leak stop if the quantile transform ignored the top 1% of values? Compare the 99th
# percentile of a small table with and without its largest value.
# ```
#
# ```{solution-start} diffusion-end-to-end-2
# :class: dropdown
# ```

# %%
few = task.train["age"].head(50)
for name, ages in {"with": few, "without": few.drop(few.idxmax())}.items():
    print(f"99th percentile of age, {name} the oldest person: {ages.quantile(0.99):,.1f}")

# %% [markdown]
# No. The two percentiles differ. (Cardio gives ages in days.) The leak is less easy to see than a
# value of 9,999, but it is still certain. An attacker who knows the other rows can compute both
# percentiles, and see which one the model holds. Any exact statistic that differs between two
# neighbouring tables tells them apart.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-end-to-end-3
# Write a small curator. `make_curator` returns a function `ask(query, rho)`. A query is a function
# from the rows to an array of counts, with sensitivity 1. `ask` returns the counts with Gaussian
# noise that costs `rho`. If `rho` is not positive, or would take the total past the budget, it
# raises `ValueError`, reads no row, and spends nothing.
# ```


# %% tags=["stub"]
def make_curator(rows, budget, rng):
    """Return a function ask(query, rho), which remembers what it has spent."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_make_curator(answer):
    coins, read = np.random.default_rng(0), []

    def query(rows):
        read.append(1)
        return np.full(4000, len(rows))

    def refuses(ask, rho):
        try:
            ask(query, rho)
        except ValueError:
            return True
        return False

    ask = answer(range(70), 0.5, coins)
    noisy = ask(query, 0.125)
    assert abs(np.mean(noisy) - 70) < 0.3, "The answer must be the query's counts plus noise."
    assert 1.85 < np.std(noisy) < 2.15, (
        "At rho = 0.125, each count needs its own noise with sigma 2."
    )
    assert abs(np.abs(noisy - 70).mean() / np.std(noisy) - 0.8) < 0.03, (
        "The noise must be Gaussian. The cost rho holds for no other shape."
    )
    assert not refuses(ask, 0.25), "0.125 + 0.25 is within a budget of 0.5."
    read.clear()
    assert refuses(ask, 0.25), "0.125 + 0.25 + 0.25 is over a budget of 0.5. Add up all the costs."
    assert refuses(ask, -1.0) and refuses(ask, 0.0), "A rho of 0 or less must be refused."
    assert not read, "A refused query must not read the rows."
    assert not refuses(ask, 0.125), "A refused query must not use up any of the budget."
    assert not refuses(answer(range(70), 0.5, coins), 0.5), "Each curator needs its own total."


page.check(check_make_curator, make_curator)

# %% [markdown]
# ```{solution-start} diffusion-end-to-end-3
# :class: dropdown
# ```
#
# The inner function keeps a list of its costs. It tests the new total first, and only then records
# the cost and reads the rows. The test does not depend on the rows, so a refusal reveals nothing.


# %%
def make_curator(rows, budget, rng):
    costs = []

    def ask(query, rho):
        if not (rho > 0 and sum(costs) + rho <= budget):
            raise ValueError("This query is outside the budget.")
        costs.append(rho)
        counts = np.asarray(query(rows))
        return counts + rng.normal(0, np.sqrt(1 / (2 * rho)), counts.shape)

    return ask


page.check(check_make_curator, make_curator)

# %% [markdown]
# A common mistake is to compare each query's cost with the budget, and to forget the earlier
# queries. An attacker could then make the same query many times, and average the noise away.


# %%
def with_no_memory(rows, budget, rng):
    return lambda query, rho: make_curator(rows, budget, rng)(query, rho)


page.check(check_make_curator, with_no_memory)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
