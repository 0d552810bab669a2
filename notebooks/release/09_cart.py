# %% [markdown]
# # Sequential CART
#
# Decision trees are a common way to make synthetic tables, for example with
# synthpop, a package for the programming language R. You may well meet such a table,
# or be asked why you did not make one. How does the method work, and what does it keep of the
# real people?
#
# On this page we build it for eight people, and then measure it on Adult. You need the
# [decision trees](../diffusion/05_xgboost.ipynb) of Part II, and the value match of
# [the last page](07_attacks.ipynb).
#
# *The method is due to [Reiter](../../book/references.md). None of our three papers uses it.*
#
# ```{admonition} You will learn
# :class: tip
# - how a tree divides real rows into groups of similar people
# - how a synthetic row is put together from several real rows
# - why the result is very faithful, and why it has no guarantee
# ```

# %% tags=["parameters"]
rows = 5000  # training rows from Adult | 500..36000 | quick: 1000
min_leaves = [1, 5, 25, 125]  # the fewest real rows in a leaf | 1..500 | quick: [5, 125]
seeds = 3  # fits of each setting | 1..25 | quick: 1

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab.compendium import COLOURS, Page
from privtab.data import load_adult, split
from privtab.synthesizers import CART, IndependentMarginals, synthesize
from privtab.utility import fidelity

page = Page("release/09_cart", globals(), data="a toy table, and Adult")

# %% [markdown]
# ## One column at a time
#
# Here are eight people. The young ones earn little, and the older ones earn more. Those who earn
# most own their home.

# %%
toy = pd.DataFrame(
    {
        "age": [19, 22, 24, 27, 41, 48, 55, 63],
        "pay": [12, 18, 15, 21, 52, 47, 61, 95],
        "home": ["rents", "rents", "rents", "rents", "owns", "rents", "owns", "owns"],
    }
)
toy.rename_axis("person")

# %% [markdown]
# We want new rows that keep these links. To draw three values at once is hard. But the chance of a
# whole row can always be written as a product, with one factor for each column:
#
# $$
# \begin{aligned}
# P(a, y, h) ={}& P(a) \times P(y \mid a) \\
# &\times P(h \mid a, y).
# \end{aligned}
# $$
#
# Here $a$ is the age, $y$ the pay and $h$ the home. The bar means "given": $P(y \mid a)$ is the
# chance of a pay among the people of age $a$. So we can draw an age, then a pay that suits the age,
# and then a home that suits both. That is why the method is called *sequential*. The function
# `chain` in [Part I's project](../synthesis/14_project.ipynb) also drew one column after another.
#
# One difficulty remains. Only one person is 22, so "the pay of people aged 22" is simply that
# person's pay. If we drew it, we would copy their row. We need groups of people who are *similar*,
# and a tree finds such groups.
#
# ## A tree by hand
#
# {term}`CART` means *classification and regression trees*. Recall that a {term}`decision tree` asks
# a question about one column, such as "is the age below 41?", and so divides the rows into two
# groups. A good question leaves people with similar pay in each group. We measure that by the
# *squared error*:
#
# $$
# E = \sum_i (y_i - m_i)^2 .
# $$
#
# Here $y_i$ is the pay of person $i$, and $m_i$ is the mean pay of that person's group. For
# example, the four youngest people have a mean pay of 16.5. As a group, they add
# $4.5^2 + 1.5^2 + 1.5^2 + 4.5^2 = 45$ to the error. The next cell tries every cut that leaves at
# least two people on each side.


# %%
def squared_error(cut):
    means = toy.groupby(toy["age"] < cut)["pay"].transform("mean")
    return ((toy["pay"] - means) ** 2).sum()


errors = pd.Series({cut: squared_error(cut) for cut in toy["age"][2:-1]}, name="squared error")
best = errors.idxmin()
page.quote(cut=int(best))
errors.rename_axis("age below").to_frame()

# %% [markdown]
# The cut at {glue:text}`cut` has the least error. It separates the four people with low pay from
# the four with high pay. A full tree would now divide each group again, until the groups are too
# small. The last groups are called *leaves*. We stop at two leaves.
#
# ### A tree for a category
#
# The column `home` gets a tree of its own, which may ask about age or about pay. A category has no
# mean, so we need another measure of a good group. The {term}`Gini impurity` of a group is
#
# $$
# G = 1 - \sum_k s_k^2 ,
# $$
#
# where $s_k$ is the share of the group in category $k$. It is the chance that two people, each
# drawn at random from the whole group, have different categories. So it is 0 when everyone agrees.
# For three owners and one person who rents, it is $1 - (3/4)^2 - (1/4)^2 = 0.375$.
#
# To score a question, we multiply each group's impurity by its number of people, and add. The next
# cell compares three questions.


# %%
def impurity(answers):
    total = 0
    for _, group in toy.groupby(answers):
        shares = group["home"].value_counts(normalize=True)
        total += len(group) * (1 - (shares**2).sum())
    return total


for question in ("age < 41", "age < 55", "pay < 52"):
    print(f"{question}: impurity {impurity(toy.eval(question)):.2f}")

# %% [markdown]
# The question about pay has an impurity of 0: everyone below 52 rents, and everyone else owns. No
# question can do better. The diagram shows our two trees, with the real people who end in each
# leaf.

# %% tags=["hide-input"]
page.diagram(
    {
        "age": (0.5, 0, "Tree for pay:\nis the age below 41?", "blue"),
        "young": (0, 1.5, "People 0, 1, 2, 3\n12, 18, 15, 21", "orange"),
        "old": (1, 1.5, "People 4, 5, 6, 7\n52, 47, 61, 95", "orange"),
        "pay": (2.5, 0, "Tree for home:\nis the pay below 52?", "blue"),
        "low": (2, 1.5, "People 0, 1, 2, 3, 5\nall rent", "orange"),
        "high": (3, 1.5, "People 4, 6, 7\nall own", "orange"),
    },
    [("age", "young", "yes"), ("age", "old", "no"), ("pay", "low", "yes"), ("pay", "high", "no")],
    "A tree for each column after the first. A leaf (orange) keeps the real values of its people.",
)

# %% [markdown]
# ## From a tree to new rows
#
# A tree usually predicts the mean of a leaf. That would give every synthetic person one of only two
# amounts. To keep the variety, we instead choose one real person in the leaf at random, the
# {term}`donor`, and copy their value. A new row takes three steps.
#
# 1. The first column has no earlier column to depend on, so the donor of the age is anyone in the
#    table.
# 2. The new age goes down the tree for pay. A donor in its leaf gives the pay.
# 3. The *new* pay goes down the tree for home. A donor in its leaf gives the home.
#
# The next cell makes six rows in this way, and records their donors.

# %%
rng = np.random.default_rng(0)
made = []
for _ in range(6):
    first = rng.choice(toy.index)
    age = toy.loc[first, "age"]
    second = rng.choice(toy.index[(toy["age"] < best) == (age < best)])  # the same side of the cut
    pay = toy.loc[second, "pay"]
    third = rng.choice(toy.index[(toy["pay"] < 52) == (pay < 52)])
    made.append([age, pay, toy.loc[third, "home"], f"{first}, {second}, {third}"])
page.quote(copies=sum(row[:3] in toy.to_numpy().tolist() for row in made))
pd.DataFrame(made, columns=["age", "pay", "home", "donors"])

# %% [markdown]
# The last column lists the three donors of each row. Where they differ, a new row joins the age of
# one person to the pay of another. Young people still earn little, and only those with a high pay
# own their home. But the donors are drawn at random, so one person can give both the age and the
# pay. The new row is then a copy of that person's row, as the first row is. In all,
# {glue:text}`copies` of our six rows are copies. With four people in a leaf, the chance of this is
# $1/4$, so six rows can easily hold several copies. The home cannot prevent a copy, since everyone
# in its leaf has the same one. In a wide table, most further columns do make a whole copy less
# likely.
#
# ## By library
#
# `CART` does this for any table, from its first column to its last. Its one setting, `min_leaf`, is
# the fewest real rows in a leaf. Like synthpop, it does not divide a group that has fewer than
# three times that many rows. So with `min_leaf=2` it leaves our groups of four as they are. And
# with `min_leaf=1`, a group of two is not divided. We count the pairs of age and pay in 8,000 new
# rows.

# %%
many = CART(min_leaf=2).fit(toy, seed=0).sample(8000, seed=0)
pd.crosstab(many["age"], many["pay"])

# %% [markdown]
# The two blocks are the two leaves. Each of the 8 ages is drawn about 1,000 times, and meets each
# of the 4 amounts of pay in its leaf about 250 times. So the library does what our loop did. It
# adds the search over every earlier column and every cut, questions about categories, and the
# handling of dates and missing values.
#
# The table also shows what is lost. Inside a leaf, pay no longer depends on age: a person of 41
# gets the top pay as often as a person of 63. A tree keeps the links *between* its leaves, and
# loses those *within* them.
#
# ## On a real table
#
# So the size of the leaves matters. Small leaves follow the real table closely, and large leaves
# mix more people. We measure both sides on Adult.
#
# - The {term}`association error` says how far the links between columns have moved, as a mean over
#   the pairs of columns.
# - A *copied row* is a synthetic row that equals a real row in all its columns.
#
# The folded cell takes two samples of Adult, `train` and `fresh`. It fits CART to `train`, with
# each size of leaf in the parameter `min_leaves`. For comparison it scores a fresh sample of real
# people, and columns that are drawn independently. Its table gives the least and the greatest value
# over the seeds, and the figure shows every run.

# %% tags=["hide-input"]
train, fresh = (part[:rows] for part in split(load_adult(), (0.8, 0.2), seed=0))


def scores(synthetic):
    copied = len(synthetic.merge(train.drop_duplicates())) / len(synthetic)
    return {"association error": fidelity(train, synthetic)["association error"], "copied": copied}


def links_and_copies(model, seed):
    return scores(synthesize(model, train, seed))


models = {f"CART, leaves of {least}": CART(least) for least in min_leaves}
models["independent"] = IndependentMarginals()
found = {("fresh real", 0): scores(fresh)}
for name, model in models.items():
    for seed in range(seeds):
        found[name, seed] = page.stored(links_and_copies, model=model, seed=seed)
found = pd.DataFrame(found).T
found.groupby(level=0, sort=False).agg(["min", "max"])

# %% tags=["hide-input"]
_, axes = plt.subplots(1, 2, sharey=True, figsize=(7.5, 2.8))
for ax, score in zip(axes, found, strict=True):
    for (name, _), value in found[score].items():
        ax.plot(value, name, "o", color=COLOURS[name.partition(",")[0]])
axes[0].set(xlabel="Association error (lower is better)", xlim=(0, None))
axes[0].invert_yaxis()
axes[1].set(xlabel="Share of synthetic rows that are copies")
page.show(
    "The links that each size of leaf loses, and the whole rows that it copies. A dot per seed."
)

# %% [markdown]
# Read the figure from the top. The fresh sample has a small association error, which is only
# {term}`sampling error`. With leaves of 1, about half of the synthetic rows are copies of real
# ones. Such a tree has divided the people until each is alone or in a pair, so the same donor is
# chosen again and again. With very large leaves no whole row is copied, but the links begin to
# weaken. Independent columns, in the last row, show the error when every link is lost.
#
# With leaves of 5, which is synthpop's default, the links are about as close to the training rows
# as those of a fresh real sample, and few whole rows are copied. The method is also fast, and needs
# little tuning. This explains why it is popular.
#
# ## What can go wrong
#
# Few whole rows are copied, but **every single value is copied**. The method has no step that could
# make a new value. Adult's column `fnlwgt` is a survey weight, and most of its values belong to one
# person only. How many of those values reach the synthetic table? We ask the same of people who
# were not in the training rows. They are our {term}`control rows`.

# %%
weights = pd.concat({"in the training rows": train["fnlwgt"], "not in them": fresh["fnlwgt"]})
unique = weights.drop_duplicates(keep=False)  # the values that only one person has

seen = pd.DataFrame(index=unique.index)
for least in (min_leaves[0], min_leaves[-1]):
    synthetic = synthesize(CART(least), train, 0)
    seen[f"leaves of {least}"] = unique.isin(synthetic["fnlwgt"])
seen.groupby(level=0).mean().rename_axis("share of people whose own value appears")

# %% [markdown]
# Most of the members' values appear, and none of the other people's. This is the value match of the
# last page, with no false positives at all. Suppose that nobody else has your value. An attacker
# who knows it only has to search for it: if it is there, you were in the data.
#
# Larger leaves do not help, since they only change which row gets your value. We can see why.
# Suppose that your leaf holds $k$ of the $n$ real rows. A new row reaches that leaf with a chance
# of about $k/n$, and then chooses you with the chance $1/k$. The product is $1/n$, whatever $k$ is.
# So among $n$ new rows,
#
# $$
# \begin{aligned}
# P(\text{yours appears}) &\approx 1 - (1 - 1/n)^n \\
# &\approx 1 - 1/e .
# \end{aligned}
# $$
#
# The share is close to this prediction, $1 - 1/e = 0.63$.
#
# Offices therefore treat rare values before they publish: they merge small categories, cut off
# extreme numbers, or smooth them with a little noise. Those steps need judgement, and give no
# guarantee. [The next page](08_what_epsilon_buys.ipynb) measures the difference that a guarantee
# makes.
#
# ## Summary
#
# - Sequential CART fits a tree for each column, on the columns before it.
# - A tree chooses its questions by the squared error for a number, and by the Gini impurity for a
#   category.
# - Each synthetic value is copied from a donor in the leaf that the new row reaches.
# - It keeps the links very well. It also publishes most values that one person alone holds,
#   whatever the size of its leaves.

# %% tags=["remove-input"]
typical = found.groupby(level=0).mean()
largest = typical.loc[f"CART, leaves of {max(min_leaves)}"]
page.expect(
    {
        "the links are about as close to the training rows as those of a fresh real sample": 5
        in min_leaves
        and typical.loc["CART, leaves of 5", "association error"]
        < 1.5 * typical.loc["fresh real", "association error"],
        "and few whole rows are copied": 5 in min_leaves
        and typical.loc["CART, leaves of 5", "copied"] < 0.05,
        "With leaves of 1, about half of the synthetic rows are copies": 1 in min_leaves
        and abs(typical.loc["CART, leaves of 1", "copied"] - 0.5) < 0.1,
        "With very large leaves no whole row is copied, but the links begin to weaken": largest[
            "copied"
        ]
        < 0.001
        and largest["association error"] > typical.loc["fresh real", "association error"],
        "and none of the other people's": ~seen.loc["not in them"],
        "as the first row is": made[0][:3] in toy.to_numpy().tolist(),
        "The share is close to": (seen.loc["in the training rows"].mean() - 0.63).abs() < 0.08,
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: release-cart-1
# Write `smoothed(values, width, rng)`, which adds normal noise of standard deviation `width` to
# each value, and rounds. Apply it to the synthetic `fnlwgt` with a width of 1,000. Does the search
# for a person's own value still work? Is the largest real value hidden?
# ```
#
# ```{solution-start} release-cart-1
# :class: dropdown
# ```
#
# We draw five times as many rows as there are real ones, so that nearly every person is a donor.
# Then we repeat the search, and look at the top of the column.


# %%
def smoothed(values, width, rng):
    return (values + rng.normal(0, width, len(values))).round().astype(int)


larger = CART().fit(train, seed=0).sample(5 * len(train), seed=0)
blurred = smoothed(larger["fnlwgt"], 1000, np.random.default_rng(0))
print(unique.isin(blurred).groupby(level=0).mean().round(2).to_string())
print("The largest real values:", train["fnlwgt"].nlargest(2).tolist())
print("The largest synthetic value:", blurred.max())

# %% [markdown]
# The exact search now finds members and other people about equally often. Where the values lie
# close together, the noise moves each one past many of its neighbours. But the gap between the two
# largest values is many times the noise, so the largest still shows whose it is. Noise of one fixed
# width hides ordinary people, and fails for the unusual ones.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: release-cart-2
# Suppose that an office publishes three times as many synthetic rows as it has real ones. Predict
# the share of one-person values that appear, and then check it.
# ```
#
# ```{solution-start} release-cart-2
# :class: dropdown
# ```
#
# Each new row still takes your value with a chance of about $1/n$. All $3n$ rows miss it with a
# chance of $(1 - 1/n)^{3n} \approx e^{-3}$. We check this on a part of the large table of the last
# solution.

# %%
appears = unique["in the training rows"].isin(larger["fnlwgt"][: 3 * len(train)])
print(f"predicted {1 - np.exp(-3):.2f}, measured {appears.mean():.2f}")

# %% [markdown]
# So each further row reveals more. With a private model, further rows cost nothing, because drawing
# them is {term}`post-processing`.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: release-cart-3
# Our tree stopped after one question. Write `grow(x, y, min_leaf)`, which grows the whole tree that
# predicts the numbers `y` from the numbers `x`. Both are arrays, sorted by `x`, and no two values
# of `x` are equal. Take the cut with the least squared error that leaves at least `min_leaf` rows
# on each side. Then divide each side in the same way, until no cut is allowed. Return the sorted
# list of the cuts. As on this page, a cut is the least `x` of its right side. Hint: let the
# function call itself.
# ```


# %% tags=["stub"]
def grow(x, y, min_leaf):
    """The sorted list of a tree's cuts. It is empty if the rows cannot be divided."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_grow(answer):
    ages, pays = toy["age"].to_numpy(), toy["pay"].to_numpy()
    found = list(map(int, answer(ages, pays, 5)))
    assert found == [], f"Eight rows cannot fill two leaves of 5, but you cut at {found}."
    found = list(map(int, answer(ages, pays, 4)))
    assert found == [41], (
        f"With leaves of 4 the only cut is at 41, but you give {found}. A leaf may have exactly min_leaf rows."
    )
    found = list(map(int, answer(ages, pays, 2)))
    assert found == [24, 41, 55], (
        f"With leaves of 2 the cuts are [24, 41, 55], but you give {found}. Divide both sides again, and sort the cuts."
    )
    found = list(map(int, answer(np.arange(5), np.array([0, 0, 0, 0, 6]), 2)))
    assert found == [3], (
        f"For y = [0, 0, 0, 0, 6], a cut at 2 has the error 24, and a cut at 3 has 18. You give {found}. Add up the squares over all the rows, and do not average them."
    )
    found = list(map(int, answer(np.arange(5), np.array([20, 4, 5, 0, 0]), 2)))
    assert found == [2], (
        f"For y = [20, 4, 5, 0, 0], a cut at 2 has the error 145, and a cut at 3 has 161. You give {found}. Square the errors."
    )


page.check(check_grow, grow)

# %% [markdown]
# ```{solution-start} release-cart-3
# :class: dropdown
# ```
#
# A cut at place $k$ puts the first $k$ rows on the left. We find the best place, and then treat
# each side as a new, smaller table. A side with too few rows returns no cuts, which ends the calls.


# %%
def spread(values):
    return ((values - values.mean()) ** 2).sum()


def grow(x, y, min_leaf):
    places = range(min_leaf, len(x) - min_leaf + 1)
    if not places:
        return []
    k = min(places, key=lambda k: spread(y[:k]) + spread(y[k:]))
    return [*grow(x[:k], y[:k], min_leaf), x[k], *grow(x[k:], y[k:], min_leaf)]


page.check(check_grow, grow)

# %% [markdown]
# A common mistake is to add the *variances* of the two sides. A variance is a mean, so a side with
# two rows then counts as much as a side with two thousand. The sum of squares counts every person
# once.


# %%
def with_variances(x, y, min_leaf):
    places = range(min_leaf, len(x) - min_leaf + 1)
    if not places:
        return []
    k = min(places, key=lambda k: y[:k].var() + y[k:].var())
    return [*with_variances(x[:k], y[:k], min_leaf), x[k], *with_variances(x[k:], y[k:], min_leaf)]


page.check(check_grow, with_variances)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
