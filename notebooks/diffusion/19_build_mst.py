# %% [markdown]
# # Build it: MST and AIM
#
# Every generator in this part has so far been a neural network. But the cheapest thing to learn
# privately is a table of counts, since one person changes it by only one. Can we make whole rows
# from a few small tables of noisy counts, with no network at all?
#
# Two well-known methods do this: {term}`MST` and {term}`AIM`, both by [McKenna and
# colleagues](../../book/references.md). We build a small version of each. We need the [exponential
# mechanism](../foundations/03_exponential.ipynb), the budget $\rho$ of
# [zCDP](../census/04_zcdp.ipynb), and the [chain rule](18_build_masking.ipynb).
#
# ```{admonition} You will learn
# :class: tip
# - the three steps of these methods: select, measure, generate
# - to choose a tree of pairs of columns privately, and to draw rows from it
# - how a tree can get a link wrong, and how AIM's rounds find and repair the error
# ```

# %% tags=["parameters"]
epsilon = 1.0  # the budget of each synthesizer | 0.1..20
rounds = 6  # most rounds of AIM | 1..40 | quick: 1

# %%
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import softmax

from privtab.compendium import COLOURS, Page
from privtab.data import Categories
from privtab.privacy import rho_of_epsilon
from privtab.synthesizers import AIM, MST

page = Page("diffusion/19_build_mst", globals(), data="a generated table of patients")

# %% [markdown]
# ## A toy table
#
# We invent 20,000 patients. Age has three groups, from young (0) to old (2). The other four columns
# are 0 for no and 1 for yes. The young smoke more, and the old more often have high blood pressure.
# High pressure leads to pills. Both high pressure and smoking raise the chance of being ill. We
# take the lists of categories as a public {term}`schema`.

# %%
rng = np.random.default_rng(0)
age = rng.choice(3, 20_000, p=[0.4, 0.35, 0.25])
smokes = rng.random(20_000) < np.array([0.55, 0.3, 0.1])[age]
pressure = rng.random(20_000) < np.array([0.1, 0.4, 0.8])[age]
pills = rng.random(20_000) < 0.05 + 0.7 * pressure
ill = rng.random(20_000) < 0.05 + 0.45 * pressure + 0.25 * smokes
names, sizes = ["age", "smokes", "pressure", "pills", "ill"], (3, 2, 2, 2, 2)
real = pd.DataFrame(np.column_stack([age, smokes, pressure, pills, ill]), columns=names)
real.head(3)

# %% [markdown]
# These are three of the patients. There are $3 \times 2^4 = 48$ possible rows. A table with a count
# for every possible row is called the {term}`joint table`. If we add up its counts over some of the
# columns, we get a {term}`marginal` of the others. So far we have met marginals of one column, but
# a marginal may have any number. A marginal of one column is a {term}`histogram`, and a marginal of
# two is a {term}`cross-table`. On this page, "cell" means one count of such a table.
#
# We keep the joint table as an array with one axis for each column, and we refer to the columns by
# their numbers, 0 to 4. So `counts[2, 0, 1, 1, 0]` is the number of old non-smokers who have high
# pressure, take pills and are not ill. The function `marginal` does for this array what
# `groupby(columns).sum()` does for a DataFrame.


# %%
def joint_table(table):
    counts = np.zeros(sizes)
    for row, count in table[names].astype(int).value_counts().items():
        counts[row] = count  # `row` is a tuple of five codes
    return counts


def marginal(joint, columns):
    others = tuple(axis for axis in range(5) if axis not in columns)
    return joint.sum(axis=others)


private = joint_table(real)
pd.DataFrame(marginal(private, (0, 2)), dtype=int).rename_axis(index="age", columns="pressure")

# %% [markdown]
# This is the marginal of age and pressure. Few of the young have high pressure, and most of the old
# do.
#
# ## Why not count everything?
#
# We could add noise to the whole joint table, and draw rows from it. With 48 cells that would work.
# But 12 columns of 10 categories have a million million cells. Nearly all of them are empty, and
# every one would get noise, so the noise would bury the people. A small marginal has the opposite
# property: many people share each cell, and the same noise hardly matters.
#
# So we measure only a few small marginals, in three steps. **Select** the marginals that matter
# most. **Measure** them with noise. **Generate** rows from a model that agrees with the
# measurements.

# %% tags=["hide-input"]
page.diagram(
    {
        "rows": (0.5, 0, "The private rows", "orange"),
        "select": (0, 1.2, "Select\na pair of columns", "blue"),
        "measure": (1, 1.2, "Measure\nits cross-table", "blue"),
        "model": (2, 1.2, "Fit a model to\nthe noisy tables", "grey"),
        "out": (2, 2.4, "Generate\nsynthetic rows", "green"),
    },
    [
        ("rows", "select", "exponential\nmechanism"),
        ("rows", "measure", "Gaussian\nnoise"),
        ("select", "measure"),
        ("measure", "model"),
        ("model", "out"),
    ],
    "Select, measure, generate. Only the two blue steps read the rows, and only they cost budget.",
)

# %% [markdown]
# ## Measure: the histograms first
#
# One person adds one to one cell of a marginal, so its {term}`sensitivity` is 1. To spend $\rho$ on
# a marginal, the {term}`Gaussian mechanism` adds to each cell a noise with standard deviation
#
# $$
# \sigma = \sqrt{1 / (2 \rho)}.
# $$
#
# MST divides its budget into three equal parts: for the histograms, for selecting pairs, and for
# measuring those pairs. We write every cost in the list `spent`, so that we can add them up at the
# end. Our noise has a seed, so this is an {term}`experiment`.

# %%
budget = rho_of_epsilon(epsilon, 1e-9)
spent = []


def measure(columns, rho):
    spent.append(rho)
    sigma = np.sqrt(1 / (2 * rho))
    exact = marginal(private, columns)
    return exact + rng.normal(0, sigma, exact.shape), sigma


histograms = [measure((column,), budget / 3 / 5)[0] for column in range(5)]
total = np.mean([histogram.sum() for histogram in histograms])
print(f"the budget: epsilon = {epsilon:g} and delta = 1e-9, which is rho = {budget:.5f}")
print("age, true: ", marginal(private, (0,)).astype(int))
print("age, noisy:", histograms[0].round().astype(int))
print(f"estimated number of rows: {total:,.0f}")

# %% [markdown]
# The noise moves each count by a few dozen at most, among thousands. Even the number of rows is
# private, so we estimate it from the noisy histograms.
#
# ## Select: which pairs matter?
#
# A pair is worth measuring if the histograms alone describe it badly. If columns $a$ and $b$ were
# independent, their cross-table would be the product of their shares, times the number of rows.
# Call that estimate $\hat M_{ab}$, and the true cross-table $M_{ab}$. The pair's *score* adds
# up the absolute differences over the cells:
#
# $$
# s_{ab} = \sum_{\text{cells}} \bigl| M_{ab} - \hat M_{ab} \bigr|.
# $$
#
# For example, among 100 people let two yes-or-no columns always agree, with half saying yes. The
# true cells are 50, 0, 0 and 50. Independence predicts 25 in each, so the score is
# $4 \times 25 = 100$.
#
# To turn noisy counts into shares, we replace any count below 1 by 1, since noise can make a count
# negative. Then we divide by the sum.


# %%
def shares(noisy):
    positive = noisy.clip(min=1)
    return positive / positive.sum(axis=-1, keepdims=True)


def label(columns):
    return " & ".join(names[column] for column in columns)


pairs, scores = list(combinations(range(5), 2)), {}
for a, b in pairs:
    estimate = total * np.outer(shares(histograms[a]), shares(histograms[b]))
    scores[a, b] = np.abs(marginal(private, (a, b)) - estimate).sum()
ranking = pd.Series({label(pair): round(score) for pair, score in scores.items()})
ranking.sort_values(ascending=False).to_frame("score")

# %% [markdown]
# Pressure and pills have the strongest link. These scores come from the true counts, so we show
# them only to explain the method. A release must keep them secret.
#
# We should not simply take the highest scores. Age and pills score well, but only because both are
# linked to pressure. Once we know those two links, the third adds nothing.
#
# MST avoids such repeats with a rule. Picture the columns as points, and each chosen pair as a line
# between two points, called an *edge*. Take the best edge that does not close a loop, and repeat.
# After four edges, all five columns are connected. Such a picture is a {term}`spanning tree`, and
# this rule finds the one with the highest total score. MST stands for *maximum spanning tree*. It
# has nothing to do with the decision trees of XGBoost: here a tree is any connected picture with no
# loop.
#
# ## Select privately
#
# The choice of an edge depends on the rows, so it can leak. If two scores are almost equal, one
# person decides which is higher. We therefore choose with the {term}`exponential mechanism`. The
# estimate $\hat M_{ab}$ is made of noisy answers that are already paid for, and one person changes
# one cell of $M_{ab}$ by one. So a score has sensitivity 1, and we pick a pair with probability
#
# $$
# P(a, b) \;\propto\; \exp(\varepsilon_0 \, s_{ab} / 2).
# $$
#
# Here $\varepsilon_0$ is the ε of this one choice. In zCDP the choice costs $\varepsilon_0^2 / 8$
# ([Cesar and Rogers](../../book/references.md)). So a budget $\rho$ buys
# $\varepsilon_0 = \sqrt{8 \rho}$.


# %%
def select(scores, rho):
    spent.append(rho)
    chances = softmax(np.sqrt(8 * rho) * np.array(list(scores.values())) / 2)
    place = rng.choice(len(scores), p=chances)
    return list(scores)[place], chances[place]


# %% [markdown]
# To avoid loops, we give each column a group number. Columns that are already connected share a
# group, and only a pair from two different groups is allowed. Each of the four choices gets a
# quarter of the budget for selecting.

# %%
group, tree = np.arange(5), []
for _ in range(4):
    allowed = {(a, b): score for (a, b), score in scores.items() if group[a] != group[b]}
    (a, b), chance = select(allowed, budget / 3 / 4)
    group[group == group[a]] = group[b]  # every column in a's group joins b's group
    tree.append((a, b))
    print(f"{len(allowed):2} pairs allowed: chose {label((a, b))}, with probability {chance:.2f}")

# %% [markdown]
# The number of allowed pairs falls as the groups merge. Each choice was almost certain, because the
# scores differ by far more than one person could change them. Here is the tree.

# %% tags=["hide-input"]
places = [(0, 0), (0, 1.3), (1, 0), (2, 0), (1, 1.3)]
directed, reached = [], [0]
for parent in reached:
    for edge in tree:
        if parent in edge and sum(edge) - parent not in reached:
            reached.append(sum(edge) - parent)
            directed.append((names[parent], names[reached[-1]]))
page.diagram(
    {name: (*place, name, "blue") for name, place in zip(names, places, strict=True)},
    directed,
    "The selected tree. The arrows show an order for drawing the columns, starting from age.",
)

# %% [markdown]
# ## Generate: walk along the tree
#
# A model in which each column depends directly on only the columns that share an edge with it is
# called a {term}`graphical model`. For a tree, it is easy to draw from. We start at any column,
# here age. Every other column then has one *parent*, the column from which its arrow comes. The
# {term}`chain rule` would draw each column given *all* the earlier ones. The tree draws it given
# its parent alone:
#
# $$
# p(x) = p(x_{\text{age}}) \prod_{j \ne \text{age}} p(x_j \mid x_{\text{parent of } j}).
# $$
#
# Each factor comes from one cross-table. We spend the last third of the budget on the four
# cross-tables. To fit the model, we divide each line of a noisy table by its sum.

# %%
tables = {edge: measure(edge, budget / 3 / 4)[0] for edge in tree}
print(f"spent {sum(spent):.5f} of rho = {budget:.5f}")
given = pd.DataFrame(shares(tables[tree[0]]))
given.rename_axis(index=names[tree[0][0]], columns=names[tree[0][1]]).round(2)

# %% [markdown]
# The whole budget is now spent. The table is one factor of the model: each line gives the chances
# of pills, for one value of pressure. It is close to the chances of 0.05 and 0.75 with which we
# invented the patients.
#
# To generate, we draw the ages from their histogram. Then we look for an edge with one column drawn
# and the other not, and draw the other. If the parent is the table's second column, we transpose
# the table first. All this is {term}`post-processing`, so it costs nothing.


# %%
def draw(chances):
    """One category for each line of probabilities."""
    return (chances.cumsum(axis=1)[:, :-1] < rng.random((len(chances), 1))).sum(axis=1)


drawn = {0: rng.choice(3, round(total), p=shares(histograms[0]))}
while len(drawn) < 5:
    for (a, b), table in tables.items():
        if a in drawn and b not in drawn:
            drawn[b] = draw(shares(table)[drawn[a]])
        elif b in drawn and a not in drawn:
            drawn[a] = draw(shares(table.T)[drawn[b]])
our_mst = pd.DataFrame({name: drawn[column] for column, name in enumerate(names)})

# %% [markdown]
# That is a complete private synthesizer. To judge it, we compute the
# {term}`total variation distance` between each real cross-table and the synthetic one. Recall that
# it is the share of the rows that would have to move to another cell to make the two agree.


# %%
def pair_errors(table):
    difference = joint_table(table) / len(table) - private / len(real)
    return pd.Series({label(pair): np.abs(marginal(difference, pair)).sum() / 2 for pair in pairs})


tree_errors = pair_errors(our_mst)
pd.DataFrame(
    {
        "measured": ["yes" if pair in tree else "no" for pair in pairs],
        "error": tree_errors.map("{:.1%}".format),
    }
)

# %% [markdown]
# The four measured pairs are accurate. So are several pairs that we never measured, such as age and
# pills: the path through pressure carries their link. But one pair is much worse than all the
# others.
#
# ## Where a tree fails
#
# The worst pair is smoking and illness. Let us ask the question that a doctor would ask. Are
# smokers ill more often?


# %%
def illness(tables):
    rates = {name: table.groupby("smokes")["ill"].mean() for name, table in tables.items()}
    return pd.DataFrame(rates).set_axis(["non-smokers ill", "smokers ill"]).T


illness({"real": real, "our MST": our_mst}).map("{:.0%}".format)

# %% [markdown]
# In the real table, smokers are ill more often. In the synthetic table, they are ill *less* often.
# A user would conclude that smoking is good for health.
#
# Noise did not cause this, and a larger budget would not cure it. In the tree, the only path from
# smoking to illness goes through age and pressure. Smokers are young, the young have normal
# pressure, and people with normal pressure are seldom ill. The direct effect of smoking needs a
# fifth edge, which would close a loop. A tree assumes that two columns are independent once we know
# a column on the path between them. This is called {term}`conditional independence`, and here it is
# false.
#
# ## Fitting a model with loops
#
# With a loop, illness has two parents, and no single cross-table gives its probabilities. Noisy
# tables also disagree with each other a little. So we need a more general way to fit. We look for
# the probabilities $p$ of the 48 possible rows whose marginals are closest to all the measurements:
#
# $$
# L(p) = \frac12 \sum_k w_k \, \bigl\| M_k(p) - y_k \bigr\|^2.
# $$
#
# Here $y_k$ is the $k$-th noisy table, divided by the number of rows, and $M_k(p)$ is the same
# marginal of the model. The sign $\|\cdot\|^2$ adds up the squares over the cells. The weight $w_k$
# is proportional to $1 / \sigma_k^2$, so that a more accurate table counts for more. The weights
# add up to 1.
#
# We lower $L$ by a form of {term}`gradient descent` that keeps probabilities positive. A possible
# row $x$ belongs to one cell of each table. Raising $p(x)$ raises those cells and no others, and
# the slope of half a squared error is the error itself. So the gradient $g(x)$ is the weighted sum
# of the errors $M_k(p) - y_k$ in those cells. To subtract the gradient could make a probability
# negative, so we multiply instead:
#
# $$
# p(x) \leftarrow p(x) \, e^{-2 g(x)},
# $$
#
# and divide by the sum. A row whose cells are too full becomes less likely. The 2 is the learning
# rate. This method is called {term}`mirror descent`.
#
# Let us do one step by hand, with two yes-or-no columns $a$ and $b$. We start from equal
# probabilities, so each of the four rows has 0.25. The only measurement is the histogram of $a$,
# which says that 70% are yes. The model says 50%, so the error is $-0.2$ for yes and $+0.2$ for no.
#
# | $a$, $b$ | $g$ | $0.25 \, e^{-2g}$ | Divided by the sum |
# |---|---|---|---|
# | yes, yes | −0.2 | 0.373 | 0.345 |
# | yes, no | −0.2 | 0.373 | 0.345 |
# | no, yes | +0.2 | 0.168 | 0.155 |
# | no, no | +0.2 | 0.168 | 0.155 |
#
# After one step, 69% have yes for $a$. Rows in the same cell were multiplied by the same number, so
# $b$ is still independent of $a$. That is true in general: each factor belongs to one measured
# table. So the model has no direct link that the measurements do not ask for. The function `fit`
# takes 500 such steps.


# %%
def fit(measurements, total):
    model = np.full(sizes, 1 / np.prod(sizes))
    weights = np.array([1 / sigma**2 for _, _, sigma in measurements])
    weights /= weights.sum()
    for _ in range(500):
        gradient = np.zeros(sizes)
        for (columns, noisy, _), weight in zip(measurements, weights, strict=True):
            error = marginal(model, columns) - noisy / total
            # Length 1 on the other axes, so that NumPy gives a cell's error to every row in it.
            shape = [size if column in columns else 1 for column, size in enumerate(sizes)]
            gradient += weight * error.reshape(shape)
        model = model * np.exp(-2 * gradient)
        model /= model.sum()
    return model


# %% [markdown]
# ## AIM: measure what the model gets wrong
#
# MST chooses all its pairs before it has measured any of them. AIM, the *adaptive and iterative
# mechanism*, works in rounds. Each round selects one pair, measures it, and fits the model again.
# The next round can then see what is still wrong. We start again with a fresh budget, and spend 15%
# of it on the histograms.

# %%
spent.clear()
measurements = [((column,), *measure((column,), 0.15 * budget / 5)) for column in range(5)]
total = np.mean([noisy.sum() for _, noisy, _ in measurements])
model = fit(measurements, total)
print(f"left for the rounds: rho = {budget - sum(spent):.5f}")

# %% [markdown]
# **The score.** A pair's error is now measured against the current model, and not against
# independence. There is one more change. A measurement brings its own noise, so it helps only if
# the present error is larger than that noise. Gaussian noise has a mean absolute size of
# $\sqrt{2 / \pi} \, \sigma$. For a table with $m$ cells, the score is
#
# $$
# \begin{aligned}
# s_{ab} ={}& \sum_{\text{cells}} \bigl| M_{ab} - \hat M_{ab} \bigr| \\
# &- \sqrt{2 / \pi} \; \sigma \, m.
# \end{aligned}
# $$
#
# With $\sigma = 20$, the second line is about 64 for a table of 4 cells, and about 4,100 for one
# of 256. So AIM avoids large tables when the budget is small. The second line reads no row, so the
# sensitivity is still 1.


# %%
def expected_noise(sigma, cells):
    return np.sqrt(2 / np.pi) * sigma * cells


def aim_scores(model, sigma):
    scores = {}
    for pair in pairs:
        error = np.abs(marginal(private, pair) - total * marginal(model, pair))
        scores[pair] = error.sum() - expected_noise(sigma, error.size)
    return scores


# %% [markdown]
# **The budget.** What is left after the histograms is divided equally between the rounds. Each
# round spends a tenth on selecting, and nine tenths on measuring. Two rules adjust this.
#
# - If a measurement moves the model by less than its own expected noise, then measurements of that
#   accuracy have little more to teach. Later rounds get four times the budget, which halves
#   $\sigma$. This test compares two fitted models, so it reads no private row.
# - If too little is left for two more rounds, the next round takes all of it, and is the last.
#
# So the costs depend on earlier answers, but their sum never passes the budget. The [Rényi
# filter](11_end_to_end.ipynb) allows exactly that.

# %%
each, history, last = (budget - sum(spent)) / rounds, [], False
while not last:
    left = budget - sum(spent)
    last = left < 1.999 * each  # too little for two rounds; not 2, because of rounding errors
    each = left if last else each
    sigma = np.sqrt(1 / (2 * 0.9 * each))  # the noise that this round's measurement will have
    pair, _ = select(aim_scores(model, sigma), 0.1 * each)  # 1. select
    noisy, sigma = measure(pair, 0.9 * each)  # 2. measure
    measurements.append((pair, noisy, sigma))
    before, model = model, fit(measurements, total)  # 3. fit again
    moved = total * np.abs(marginal(model - before, pair)).sum()
    history.append([label(pair), sigma, moved, expected_noise(sigma, noisy.size)])
    if moved <= expected_noise(sigma, noisy.size):
        each *= 4  # the model hardly moved, so halve the noise
print(f"spent {sum(spent):.5f} of rho = {budget:.5f}")

# %% tags=["hide-input"]
history = pd.DataFrame(history, columns=["pair", "sigma", "model moved by", "expected noise"])
history.index = pd.RangeIndex(1, len(history) + 1, name="round")
history.set_index("pair", append=True).round().astype(int)

# %% [markdown]
# Each line is a round. AIM begins with the strongest link, as MST did. It never spends a round on
# age and pills, because the model gets that pair right without help. It does select smoking and
# illness, which the tree left out.
#
# The last round selects smoking and pressure, although the tree had that pair right. The new edge
# between smoking and illness closed a loop. It made a second path from smoking to pressure, through
# illness, and so disturbed that pair. AIM sees the new error and repairs it. The last round moves
# the model least. But every round moved it by more than the expected noise, so $\sigma$ was never
# halved. That rule matters in a longer run, after the large errors are gone.
#
# Our model is a list of 48 probabilities, so we generate by drawing from that list.

# %%
chosen = rng.choice(model.size, round(total), p=model.ravel())
possible = pd.DataFrame(np.ndindex(sizes), columns=names)  # the 48 rows, in the order of `ravel`
our_aim = possible.iloc[chosen].reset_index(drop=True)
illness({"real": real, "our MST": our_mst, "our AIM": our_aim}).map("{:.0%}".format)

# %% [markdown]
# With the same budget, AIM gives the doctor the right answer.
#
# ## The same with the library
#
# We give the library's `MST` and `AIM` the same table, schema and budget.

# %%
schema = {name: Categories(tuple(range(size))) for name, size in zip(names, sizes, strict=True)}
settings = {"epsilon": epsilon, "schema": schema, "iterations": 300}
library_mst = MST(**settings).fit(real, seed=0).sample(seed=0)
library_aim = AIM(**settings, rounds_per_column=rounds / 5).fit(real, seed=0).sample(seed=0)
made = {
    "our MST": our_mst,
    "the library's MST": library_mst,
    "our AIM": our_aim,
    "the library's AIM": library_aim,
}
rates = illness({"real": real} | made)
rates.map("{:.0%}".format)

# %% [markdown]
# The library's MST makes the same mistake as ours, and its AIM also repairs it. The next figure
# compares all ten pairs.

# %% tags=["hide-input"]
errors = pd.DataFrame({name: pair_errors(table) for name, table in made.items()})
plt.figure(figsize=(7, 4))
for shift, (name, error) in zip((-0.24, -0.08, 0.08, 0.24), errors.items(), strict=True):
    marker = "o" if name.startswith("our") else "x"
    plt.plot(100 * error, np.arange(10) + shift, marker, color=COLOURS[name[-3:]], label=name)
plt.yticks(range(10), errors.index)
plt.gca().set(xlabel="Error of the cross-table, in % of the rows", xlim=0, ylim=(9.6, -0.6))
plt.legend(loc="upper right")
page.show(
    "The error of each pair of columns. Dots are our versions, and crosses are the library's."
)

# %% [markdown]
# Where a tree is right, the two methods are about equally accurate. AIM's gain is in the pairs that
# a tree cannot hold. The library adds three things to our versions.
#
# - **It never builds the joint table.** It keeps one small table of numbers for each measured
#   marginal, and adds up one column at a time. For example, it gets the shares of pressure from
#   those of age and one small table, and then the shares of pills from those of pressure. No step
#   needs all the columns at once. This is the method {term}`Private-PGM`, from the package `mbi`.
#   Its mirror descent also fits the tree, so each histogram is improved by the cross-tables that
#   contain it.
# - **It limits the size of the model.** Loops make those sums expensive. So AIM offers only the
#   pairs that keep the model below a set number of megabytes.
# - **It prepares the columns.** It [learns any missing domain](17_build_domain.ipynb), cuts numbers
#   into {term}`bins <bin>`, and draws its noise as exact whole numbers.
#
# The original AIM goes further than the library's. It can measure three or more columns together,
# and it weights each score by the marginals that users say they need.
#
# ## What can go wrong
#
# Selection needs budget too. The exponential mechanism can separate two scores only if they differ
# by several times $2 / \varepsilon_0$. Scores grow with the number of rows. The next cell shrinks
# our scores to those of smaller tables, and finds the chance that MST's first choice is the best
# pair.

# %%
first_choice = {}
for rows in (20_000, 2000, 200, 20):
    smaller = np.array(list(scores.values())) * rows / len(real)
    first_choice[rows] = softmax(np.sqrt(8 * budget / 3 / 4) * smaller / 2).max()
    print(f"{rows:6,} rows: the best pair is chosen with probability {first_choice[rows]:.2f}")

# %% [markdown]
# With 20 rows, the choice is little better than one in ten, which is blind chance. The guarantee
# still holds, but the tree is arbitrary.
#
# A second danger is the one that we met above. The synthetic table gives an answer to *every*
# question, including those about marginals that were never measured. Such an answer comes from the
# model's assumptions, and nothing in the table warns the user. The list of measured marginals is
# already paid for, so it is safe and helpful to publish it with the table.
#
# ## Summary
#
# - These methods select a few small marginals, measure them with Gaussian noise, and generate rows
#   from a model that fits them.
# - MST selects a spanning tree with the exponential mechanism. Each column is then drawn given its
#   parent.
# - A tree has no loops, so it can lose a direct effect, and even reverse it.
# - AIM selects, measures and fits in rounds. Its score is the model's present error, less the noise
#   that a measurement would bring.

# %% tags=["remove-input"]
effect = rates["smokers ill"] - rates["non-smokers ill"]
picked = set(history["pair"])
page.expect(
    {
        "Pressure and pills have the strongest link": ranking.idxmax() == "pressure & pills",
        "Each choice was almost certain": chance > 0.99,
        "each line gives the chances of pills": tree[0] == (2, 3),
        "The four measured pairs are accurate": tree_errors[list(map(label, tree))] < 0.02,
        "such as age and pills": (0, 3) not in tree and tree_errors["age & pills"] < 0.02,
        "The worst pair is smoking and illness": tree_errors.idxmax() == "smokes & ill",
        "In the synthetic table, they are ill *less* often": effect["our MST"] < 0 < effect["real"],
        "AIM begins with the strongest link": history["pair"].iloc[0] == ranking.idxmax(),
        "It never spends a round on age and pills": "age & pills" not in picked,
        "It does select smoking and illness": "smokes & ill" in picked,
        "The last round selects smoking and pressure": history["pair"].iloc[-1]
        == "smokes & pressure",
        "every round moved it by more than the expected noise": history["model moved by"]
        > history["expected noise"],
        "The last round moves the model least": history["model moved by"].idxmin() == len(history),
        "AIM gives the doctor the right answer": abs(effect["our AIM"] - effect["real"]) < 0.03,
        "The library's MST makes the same mistake as ours": effect["the library's MST"] < 0,
        "its AIM also repairs it": abs(effect["the library's AIM"] - effect["real"]) < 0.03,
        "the choice is little better than one in ten": first_choice[20] < 0.2,
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: diffusion-build-mst-1
# A colleague simplifies MST's score. He computes the estimate $\hat M_{ab}$ from the *true*
# histograms, and not from the noisy ones. Is the sensitivity still 1? Try the cross-table with
# cells 100, 0, 0 and 0, and add one person to its last cell.
# ```
#
# ```{solution-start} diffusion-build-mst-1
# :class: dropdown
# ```

# %%
for cells in ([[100, 0], [0, 0]], [[100, 0], [0, 1]]):
    table = np.array(cells)
    independent = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    print(f"{cells}: score {np.abs(table - independent).sum():.2f}")

# %% [markdown]
# One person moves the score by almost 4. She now changes the estimate as well as the true table.
# His selection would therefore cost more than he writes in his accounts. The estimate must come
# from answers that are already noisy, or else the sensitivity must be worked out again.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-build-mst-2
# Suppose that a measurement with $\sigma = 20$ is repeated with $\sigma = 10$, and that the two
# noisy counts of one cell are 130 and 100. Which count minimises the loss $L$? How does its
# accuracy compare with one measurement that spends both budgets at once? Hint: set the slope of
# $w_1 (x - 130)^2 + w_2 (x - 100)^2$ to zero.
# ```
#
# ```{solution-start} diffusion-build-mst-2
# :class: dropdown
# ```
#
# A weighted sum of squares is least at the weighted mean. With weights of one over the variance,
# the variance of that mean is one over the sum of the weights.

# %%
noises = np.array([20, 10])
print(f"best count: {np.average([130, 100], weights=1 / noises**2):.0f}")
print(f"its standard deviation:      {np.sum(1 / noises**2) ** -0.5:.2f}")
print(f"one measurement, same total: {np.sqrt(1 / (2 * np.sum(1 / (2 * noises**2)))):.2f}")

# %% [markdown]
# The best count is nearer to the more accurate measurement. The two standard deviations are equal.
# So AIM loses no measuring budget when it measures a pair roughly at first, and returns to it
# later.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-build-mst-3
# Compute what a tree implies about two columns, with no sampling. `tables` maps each edge `(a, b)`
# to its cross-table, whose lines are the values of `a`. Return the matrix of the probabilities of
# column `end` given column `start`. Hint: along a path from $a$ through $b$ to $c$, we have
# $p(c \mid a) = \sum_b p(b \mid a) \, p(c \mid b)$, which is a product of matrices. In NumPy it is
# `first @ second`, where each matrix has a line for each given value. For a longer path, multiply
# once more for each edge. You may use `shares`.
# ```


# %% tags=["stub"]
def implied(tables, start, end):
    """A matrix with a line for each value of `start`, and a column for each value of `end`."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_implied(answer):
    known = {
        (2, 3): np.array([[45.0, 10], [15, 30]]),
        (0, 1): np.array([[40.0, 10], [20, 30]]),
        (1, 2): np.array([[45.0, 15], [10, 30]]),
        (1, 4): np.array([[30.0, 20, 10], [10, 10, 20]]),
    }
    cases = {
        (0, 1): ([[0.8, 0.2], [0.4, 0.6]], "For one edge, divide each line by its sum."),
        (0, 2): ([[0.65, 0.35], [0.45, 0.55]], "Multiply the matrices in the order of the path."),
        (1, 0): (
            [[2 / 3, 1 / 3], [0.25, 0.75]],
            "To go along an edge backwards, transpose the counts first, and then divide.",
        ),
        (4, 2): (
            [[0.625, 0.375], [7 / 12, 5 / 12], [5 / 12, 7 / 12]],
            "Use only the edges on the path, which may go in either direction.",
        ),
    }
    for (start, end), (right, advice) in cases.items():
        given = answer(known, start, end)
        assert np.shape(given) == np.shape(right) and np.allclose(given, right), (
            f"The matrix from column {start} to column {end} is wrong. {advice}"
        )
    assert np.allclose(answer(known, 0, 3), answer(known, 0, 2) @ answer(known, 2, 3)), (
        "A path may have more than two edges."
    )


page.check(check_implied, implied)

# %% [markdown]
# ```{solution-start} diffusion-build-mst-3
# :class: dropdown
# ```
#
# We walk outwards from `start`, as the sampling loop did. For each column that we reach, we keep
# its probabilities given `start`. The walk begins with the identity matrix, since `start` given
# itself is certain.


# %%
def implied(tables, start, end):
    moves = {}
    for (a, b), table in tables.items():
        moves[a, b], moves[b, a] = shares(table), shares(table.T)
    size = next(len(move) for (a, _), move in moves.items() if a == start)
    given_start = {start: np.eye(size)}
    while end not in given_start:
        for (a, b), move in moves.items():
            if a in given_start and b not in given_start:
                given_start[b] = given_start[a] @ move
    return given_start[end]


page.check(check_implied, implied)
print("chance of illness, for non-smokers and smokers:", implied(tables, 1, 4)[:, 1].round(2))

# %% [markdown]
# The last line shows the tree's mistake about smoking again, so it was not an accident of sampling.
# A common mistake in this exercise is to transpose *after* dividing. That treats $p(b \mid a)$ as
# if it were $p(a \mid b)$.


# %%
def transposed_too_late(tables, start, end):
    if start < end:
        return implied(tables, start, end)
    return implied(tables, end, start).T


page.check(check_implied, transposed_too_late)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
