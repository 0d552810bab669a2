# %% [markdown]
# # Measuring association in a mixed table
#
# On [the first page of this part](01_question.ipynb), a synthesizer that drew each column
# separately kept every column's shares, and still lost the link between sex and income. Most
# research is about such links. Two columns have an {term}`association` if knowing one tells us
# something about the other. To check that a synthetic table keeps its associations, we need a
# number for each pair of columns.
#
# Correlation gives one for two numbers. But what about a number and a category, or two categories?
# This page works out the paper's three measures by hand. It needs only means and variances.
#
# *Covers section 2.2 and Tables 1 and 2 of [Taniguchi](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - to compute Pearson's $r$, the correlation ratio $\eta^2$ and Cramér's $V$ by hand
# - which one suits which pair of columns
# - when each of them misleads
# ```

# %% tags=["parameters"]
sample_rows = 200  # rows in the small-sample experiment | 20..10000

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from privtab.compendium import Claim, Page
from privtab.data import load_adult
from privtab.utility import associations, cramers_v, eta_squared, pearson

page = Page("synthesis/03_associations", globals(), data="the paper's toy table, and UCI Adult")

# %% [markdown]
# We use the paper's five people again.

# %%
toy = page.published("taniguchi_table2")
toy

# %% [markdown]
# Two of the columns are numbers, and three are categories. So there are three kinds of pair, and we
# take them in turn.
#
# ## Two numbers: Pearson's correlation
#
# Are the older people shorter? Call person $i$'s age $x_i$ and their height $y_i$, and call the two
# means $\bar x$ and $\bar y$. A value minus its mean is its *deviation*. Multiply each person's two
# deviations. The product is positive if they are above the mean in both columns, or below it in
# both. Otherwise it is negative.

# %%
age = toy["age"] - toy["age"].mean()
height = toy["height"] - toy["height"].mean()
pd.DataFrame({"age deviation": age, "height deviation": height, "product": age * height})

# %% [markdown]
# The last person is much older and much shorter than the mean, and gives a large negative product.
# The sum of the products shows the direction of the link. But its size depends on the units: in
# millimetres it would be ten times as large. So we divide by the sizes of the deviations. The
# result is {term}`Pearson's correlation`:
#
# $$
# r = \frac{\sum_i (x_i - \bar x)(y_i - \bar y)}
# {\sqrt{\sum_i (x_i - \bar x)^2 \sum_i (y_i - \bar y)^2}}.
# $$
#
# It is 1 if the points lie on a rising straight line, and $-1$ if they lie on a falling one. Near
# 0, no straight line helps to predict one column from the other. We compute it by hand,
# and with the book's own package, `privtab`.

# %%
r = (age * height).sum() / np.sqrt((age**2).sum() * (height**2).sum())
print(f"by hand {r:.3f}, by privtab {pearson(toy['age'], toy['height']):.3f}")

# %% tags=["remove-input"]
page.quote(r=r)

# %% [markdown]
# Both give $r$ = {glue:text}`r`: the older people in the toy table are shorter.
#
# ## A category and a number: the correlation ratio
#
# Is age linked to marriage? We cannot subtract a mean from "Single", so we need another idea.
# Suppose that we must guess a person's age. If we know nothing, we guess the overall mean. If we
# know their marriage group, we guess that group's mean. The link is strong if the group means are
# far apart, compared with the ages themselves.
#
# So replace each age by the mean age of its group, and ask what share of the variance survives.
# With $n_c$ rows and mean $\bar x_c$ in category $c$, that share is
#
# $$
# \eta^2 = \frac{\sum_c n_c (\bar x_c - \bar x)^2}{\sum_i (x_i - \bar x)^2}.
# $$
#
# It is called the correlation ratio, or {term}`eta squared`. (This $\eta$ is not a learning rate.)
# It is 0 if all groups have the same mean, and 1 if the group tells us the age exactly. The next
# cell shows each person's part of the two sums.

# %%
group_mean = toy.groupby("marriage")["age"].transform("mean")
squares = pd.DataFrame({"between groups": (group_mean - toy["age"].mean()) ** 2, "total": age**2})
toy[["marriage", "age"]].assign(group_mean=group_mean).join(squares)

# %% [markdown]
# The two married people are 29 and 65, so their group's mean of 47 says little about either. We add
# up the last two columns, and divide.

# %%
between, total = squares.sum()
print(f"by hand {between:.1f} / {total:.1f} = {between / total:.3f}")
print(f"by privtab {eta_squared(toy['marriage'], toy['age']):.3f}")

# %% tags=["remove-input"]
page.quote(between=f"{between:.1f}", total=f"{total:.1f}", eta=between / total)

# %% [markdown]
# So $\eta^2$ = {glue:text}`between` / {glue:text}`total` = {glue:text}`eta`. Most of the variance
# is *within* the groups, and the link is weak. The paper has the same formula and the same group
# means, but prints a different result, which appears to be a mistake in the arithmetic.
#
# ## Two categories: Cramér's V
#
# Is marriage linked to sex? Now neither column has a mean. We count the rows in each combination of
# categories. This gives a {term}`cross-table`, with a cell for each combination.

# %%
observed = pd.crosstab(toy["marriage"], toy["sex"])
observed

# %% [markdown]
# What would these counts be with no link? Three of the five people are women. So three fifths of
# the two married people, or 1.2 people, would be women. In general, with $n$ people, the *expected*
# count of a cell is
#
# $$
# E = \frac{\text{row total} \times \text{column total}}{n}.
# $$

# %%
expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / len(toy)
pd.DataFrame(expected, observed.index, observed.columns)

# %% [markdown]
# We expected 1.2 married women, and observed 2. The statistic $\chi^2$, read "chi squared", adds up
# such differences between the observed counts $O$ and the expected ones, over all the cells:
#
# $$
# \chi^2 = \sum \frac{(O - E)^2}{E}.
# $$
#
# The division by $E$ makes a difference of one person count for more in a small cell than in a
# large one. The married women add $0.8^2 / 1.2 = 0.53$. However, $\chi^2$ grows with the table:
# twice the people, with the same shares, give twice the value. For $a$ by $b$ categories, its
# largest possible value is $n \, (\min(a, b) - 1)$. For example, take a perfect link between two
# columns with two categories each: the counts 5, 0, 0 and 5. Each cell expects 2.5 and adds
# $2.5^2 / 2.5$, so $\chi^2 = 10$, which is $n$. {term}`Cramér's V` divides by the largest value,
# and takes the square root:
#
# $$
# V = \sqrt{\frac{\chi^2}{n \, (\min(a, b) - 1)}}.
# $$
#
# It is 0 if every count is as expected, and 1 if one column settles the other. It has no sign,
# since categories have no order.

# %%
chi_squared = ((observed - expected) ** 2 / expected).to_numpy().sum()
v = np.sqrt(chi_squared / (len(toy) * (min(observed.shape) - 1)))
print(f"chi squared {chi_squared:.3f}")
print(f"V by hand {v:.3f}, by privtab {cramers_v(toy['marriage'], toy['sex']):.3f}")

# %% tags=["remove-input"]
page.quote(chi=chi_squared, v=v)

# %% [markdown]
# We get $\chi^2$ = {glue:text}`chi` and $V$ = {glue:text}`v`. That looks like a strong link, but
# with five people it could easily be chance, as we shall see below.
#
# The paper's cross-table counts one single man too many, and it prints $\chi^2 = 3.3$. It then
# gives $V$ as $3.3 / 5 = 0.66$, without the square root. These mistakes are confined to the worked
# examples. The list below sets each printed value beside ours.

# %% tags=["hide-input"]
page.claims(
    Claim.value(
        "Section 2.2.1", "Eta squared of age by marriage in the toy table", "0.066", between / total
    ),
    Claim.value("Table 1", "Single men in the toy table", "2", observed.loc["Single", "Male"]),
    Claim.value("Section 2.2.2", "Chi squared of marriage and sex", "3.3", chi_squared),
    Claim.value("Section 2.2.2", "Cramér's V of marriage and sex", "0.66", v),
    under="misprints",
)

# %% [markdown]
# ## All pairs in Adult
#
# The function `associations` picks the measure for each pair from the kinds of its columns. Here
# are the four strongest links in {term}`Adult`.

# %%
adult = load_adult()
pairs = associations(adult)
pairs.nlargest(4, "value").reset_index(drop=True)

# %% [markdown]
# Each line names two columns, the measure that suits them, and its value. The next figure shows
# every pair. Find one column on the left and the other at the bottom. A darker square is a stronger
# link.

# %% tags=["hide-input"]
matrix = pairs.pivot(index="second", columns="first", values="value")
matrix = matrix.loc[adult.columns[1:], adult.columns[:-1]].abs()
plt.figure(figsize=(7.5, 5.4))
sns.heatmap(
    matrix,
    cmap="Blues",
    vmin=0,
    vmax=1,
    annot=True,
    fmt=".2f",
    annot_kws={"size": 7},
    cbar_kws={"label": "Association (absolute value)"},
)
plt.gca().set(xlabel="", ylabel="")
plt.grid(False)
page.show("Associations between Adult's columns, each by the measure that suits the pair.")

# %% [markdown]
# Most links are weak. The strong ones tie `relationship`, a person's place in their household, to
# sex and marital status, since its values include Husband and Wife. That will matter when we attack
# marital status. A link that is useful to a researcher is useful to an attacker too.
#
# To score a synthetic table, we compute the same measure on it, and take the absolute difference
# from the real value. If a pair has $V = 0.65$ in the real table and 0.50 in the synthetic one, its
# error is 0.15. [A later page](08_utility.ipynb) averages these errors.
#
# ## What can go wrong
#
# **Chance looks like a link.** Even for unrelated columns, the observed counts are never exactly
# the expected ones. So Cramér's $V$ is above zero by chance alone, and the more so with few rows
# and many categories. We draw occupations and educations from *different* people, which destroys
# any link, and measure again. We take the mean of ten tries.


# %%
def shuffled_v(count, seed):
    occupation = adult["occupation"].sample(count, random_state=2 * seed)
    education = adult["education"].sample(count, random_state=2 * seed + 1)
    return cramers_v(occupation, education)  # pairs values by position


few = np.mean([shuffled_v(sample_rows, seed) for seed in range(10)])
many = np.mean([shuffled_v(40_000, seed) for seed in range(10)])
print(f"V of unrelated columns: {few:.3f} with {sample_rows:,} rows, {many:.3f} with 40,000")

# %% tags=["remove-input"]
real = cramers_v(adult["occupation"], adult["education"])
page.quote(few=few, many=many, sample_rows=sample_rows, real=real)

# %% [markdown]
# With {glue:text}`sample_rows` rows, unrelated columns score {glue:text}`few`; with 40,000 they
# score {glue:text}`many`. The true link between occupation and education is {glue:text}`real`. So
# in a small table, chance alone can look stronger than a real link. Compare $V$ only between tables
# of about the same size.
#
# **Equal strength is not the same link.** Suppose that a synthesizer swapped the words Male and
# Female in every row. Its husbands would be women. We measure the link between sex and relationship
# in such a table.

# %%
swapped = adult["sex"].map({"Male": "Female", "Female": "Male"})
for name, sex in {"real": adult["sex"], "swapped": swapped}.items():
    print(f"{name}: V = {cramers_v(sex, adult['relationship']):.3f}")

# %% [markdown]
# The two values are equal, so the error is 0. Both $V$ and $\eta^2$ say how strong a link is, and
# not which categories go together. A small error is necessary for a good table, but it is not
# sufficient.
#
# **Correlation sees only straight lines.** The points $(-1, 1)$, $(0, 0)$ and $(1, 1)$ lie on the
# curve $y = x^2$, so $x$ settles $y$. Yet their products of deviations cancel, and $r = 0$. The
# second exercise finds such a link in Adult.
#
# ## Summary
#
# - Use $r$ for two numbers, $\eta^2$ for a category and a number, and $V$ for two categories.
# - The three are on different scales, so average their errors by kind, never together.
# - $V$ is biased upward in small tables, and $r$ sees only straight lines.
# - A table can have links of the right strength between the wrong categories.

# %% tags=["remove-input"]
page.expect(
    {
        "Both give": np.isclose(r, pearson(toy["age"], toy["height"])),
        "chance alone can look stronger than a real link": few > real,
        "Most links are weak": pairs["value"].abs().median() < 0.2,
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: synthesis-associations-1
# Show that $\eta^2 = r^2$ when the category has two values, coded 0 and 1.
# ```
#
# ```{solution-start} synthesis-associations-1
# :class: dropdown
# ```
#
# Let a share $p$ of the rows have the code 1, and let the two group means differ by $d$. Let the
# number have the variance $s^2$. The variance of the group means is $p (1 - p) d^2$, so
# $\eta^2 = p (1 - p) d^2 / s^2$. The mean product of the deviations is $p (1 - p) d$, and the code
# has the variance $p (1 - p)$. Put these into the formula for $r$, and its square is the same. We
# check it on sex and working hours.

# %%
is_male, hours = adult["sex"].eq("Male").astype(int), adult["hours_per_week"]
print(f"eta squared {eta_squared(adult['sex'], hours):.4f}")
print(f"r squared   {pearson(is_male, hours) ** 2:.4f}")

# %% [markdown]
# They are equal. Because $\eta^2$ is on a squared scale, weak links look weaker still, and so do
# their errors. A correlation of 0.2 is an $\eta^2$ of only 0.04.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: synthesis-associations-2
# Working hours rise with age and then fall. Compare $r^2$ with $\eta^2$ when age is treated as a
# category.
# ```
#
# ```{solution-start} synthesis-associations-2
# :class: dropdown
# ```
#
# Both are shares of the variance of the hours. The first is the share that a straight line
# explains. The second allows a separate mean for every age, so it can follow any curve.

# %%
hours = adult["hours_per_week"]
print(f"r squared   {pearson(adult['age'], hours) ** 2:.3f}")
print(f"eta squared {eta_squared(adult['age'].astype(str), hours):.3f}")

# %% [markdown]
# The correlation misses most of the link, because the rise among the young and the fall among the
# old cancel. A synthesizer could flatten this curve and lose almost nothing on Pearson's measure.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: synthesis-associations-3
# Write a version of $V$ that allows for chance, due to [Bergsma](../../book/references.md). For
# unrelated columns, the mean of $\chi^2 / n$ is $(a - 1)(b - 1) / (n - 1)$. Subtract that from
# $\chi^2 / n$, and use 0 if the result is negative. Then divide by $\min(a', b') - 1$, and take the
# square root. Here $a' = a - (a - 1)^2 / (n - 1)$, and $b'$ is made from $b$ in the same way.
# ```


# %% tags=["stub"]
def corrected_v(first, second):
    """The corrected V of two Series of categories, which have the same index."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_corrected_v(answer):
    def of_counts(counts):
        first, second = (
            np.repeat(at.ravel(), np.ravel(counts)) for at in np.indices(np.shape(counts))
        )
        return answer(pd.Series(first).astype(str), pd.Series(second).astype(str))

    assert of_counts([[10, 10], [10, 10]]) == 0, (
        "Counts that equal the expected ones must give 0. Did you replace a negative value by 0?"
    )
    assert abs(of_counts([[5, 0], [0, 5]]) - 1) < 1e-6, (
        "A perfect link must still give 1. Did you correct a and b too?"
    )
    assert abs(of_counts([[30, 10], [10, 30]]) - 0.4903) < 1e-3, (
        "The counts 30, 10, 10, 30 have V = 0.5, and a corrected V of 0.490."
    )
    for counts in ([[20, 0], [10, 10], [0, 20]], [[20, 10, 0], [0, 10, 20]]):
        assert abs(of_counts(counts) - 0.8023) < 1e-3, "Use the smaller of a' and b'."
    assert abs(of_counts([[4, 1], [1, 4]]) - 0.5292) < 1e-3, (
        "The counts 4, 1, 1, 4 have a corrected V of 0.529. The corrections divide by n - 1."
    )


page.check(check_corrected_v, corrected_v)

# %% [markdown]
# ```{solution-start} synthesis-associations-3
# :class: dropdown
# ```
#
# The cross-table gives $n$, $a$ and $b$. The rest follows the exercise line by line.


# %%
def corrected_v(first, second):
    counts = pd.crosstab(first, second).to_numpy()
    n, (a, b) = counts.sum(), counts.shape
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / n
    per_row = ((counts - expected) ** 2 / expected).sum() / n
    beyond_chance = max(0, per_row - (a - 1) * (b - 1) / (n - 1))
    smaller = min(a - (a - 1) ** 2 / (n - 1), b - (b - 1) ** 2 / (n - 1))
    return np.sqrt(beyond_chance / (smaller - 1))


page.check(check_corrected_v, corrected_v)

# %% [markdown]
# In a large table both corrections are tiny, and the two versions of $V$ agree. A common mistake is
# to subtract the chance part, but to leave the divisor as it was. A perfect link then scores less
# than 1.


# %%
def half_corrected(first, second):
    n, a, b = len(first), first.nunique(), second.nunique()
    chance = (a - 1) * (b - 1) / (n - 1) / (min(a, b) - 1)
    return np.sqrt(max(0, cramers_v(first, second) ** 2 - chance))


page.check(check_corrected_v, half_corrected)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
