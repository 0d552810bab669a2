# %% [markdown]
# # Measuring association in a mixed table
#
# A synthetic table should keep the links between columns. Correlation measures a link between two
# numbers, but what about a number and a category, or two categories?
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
toy = page.published("taniguchi_table2")
toy

# %% [markdown]
# ## Two numbers: Pearson's correlation
#
# Subtract each column's mean. If the two deviations tend to share a sign, their products add up
# to something positive. Scaling puts the sum between $-1$ and $1$:
#
# $$
# r = \frac{\sum_i (x_i - \bar x)(y_i - \bar y)}
# {\sqrt{\sum_i (x_i - \bar x)^2 \sum_i (y_i - \bar y)^2}}.
# $$

# %%
age, height = toy["age"] - toy["age"].mean(), toy["height"] - toy["height"].mean()
r = (age * height).sum() / np.sqrt((age**2).sum() * (height**2).sum())
assert np.isclose(r, pearson(toy["age"], toy["height"]))
page.quote(r=r)

# %% [markdown]
# Here $r$ = {glue:text}`r`: the older people in the toy table are shorter.
#
# ## A category and a number: the correlation ratio
#
# Replace each age by the mean age of its marriage group. The share of the variance that survives
# is $\eta^2$. With $n_c$ rows and mean $\bar x_c$ in category $c$,
#
# $$
# \eta^2 = \frac{\sum_c n_c (\bar x_c - \bar x)^2}{\sum_i (x_i - \bar x)^2}.
# $$

# %%
group_mean = toy.groupby("marriage")["age"].transform("mean")
squares = pd.DataFrame({"between groups": (group_mean - toy["age"].mean()) ** 2, "total": age**2})
between, total = squares.sum()
assert np.isclose(between / total, eta_squared(toy["marriage"], toy["age"]))
page.quote(between=f"{between:.1f}", total=f"{total:.1f}", eta=between / total)
toy[["marriage", "age"]].assign(group_mean=group_mean).join(squares)

# %% [markdown]
# So $\eta^2$ = {glue:text}`between` / {glue:text}`total` = {glue:text}`eta`. The paper has the
# same formula and the same group means, but prints a different result, which appears to be a slip
# in the arithmetic.
#
# ## Two categories: Cramér's V
#
# Count the rows in each combination of categories.

# %%
observed = pd.crosstab(toy["marriage"], toy["sex"])
observed

# %% [markdown]
# If the columns were unrelated, a cell would hold about $E$ = row total × column total / $n$
# rows. The $\chi^2$ statistic adds up the departures of the observed counts $O$ from that, and
# $V$ scales it to lie between 0 and 1 for a table of $a$ by $b$ categories:
#
# $$
# \chi^2 = \sum \frac{(O - E)^2}{E}, \qquad V = \sqrt{\frac{\chi^2}{n \, (\min(a, b) - 1)}}.
# $$

# %%
expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / len(toy)
chi_squared = ((observed - expected) ** 2 / expected).to_numpy().sum()
v = np.sqrt(chi_squared / (len(toy) * (min(observed.shape) - 1)))
assert np.isclose(v, cramers_v(toy["marriage"], toy["sex"]))
page.quote(chi=chi_squared, v=v)

# %% [markdown]
# We get $\chi^2$ = {glue:text}`chi` and $V$ = {glue:text}`v`. The paper's cross table counts one
# single man too many, and its $V$ is the value before the square root is taken. These slips are
# confined to the worked examples.

# %% tags=["hide-input"]
page.claims(
    Claim.value(
        "Section 2.2.1", "Eta squared of age by marriage in the toy table", "0.066", between / total
    ),
    Claim.value("Table 1", "Single men in the toy table", "2", observed.loc["Single", "Male"]),
    Claim.value("Section 2.2.2", "Chi squared of marriage and sex", "3.3", chi_squared),
    Claim.value("Section 2.2.2", "Cramér's V of marriage and sex", "0.66", v),
)

# %% [markdown]
# ## All pairs in Adult
#
# `associations` picks the measure for each pair from the kinds of its columns.

# %%
adult = load_adult()
pairs = associations(adult)
pairs.nlargest(4, "value")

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
# Most links are weak. The strong ones tie `relationship` to sex and marital status, since its
# values include Husband and Wife. That will matter when we attack marital status.
#
# ## What can go wrong
#
# Cramér's $V$ is above zero by chance alone, and the more so with few rows and many categories.
# Shuffle one column, which destroys any link, and measure again.


# %%
def shuffled_v(count, seed):
    occupation = adult["occupation"].sample(count, random_state=2 * seed)
    education = adult["education"].sample(count, random_state=2 * seed + 1)
    return cramers_v(occupation, education)  # pairs values by position


few, many = (np.mean([shuffled_v(n, seed) for seed in range(10)]) for n in (sample_rows, 40_000))
page.quote(
    few=few,
    many=many,
    sample_rows=sample_rows,
    real=cramers_v(adult["occupation"], adult["education"]),
)

# %% [markdown]
# With {glue:text}`sample_rows` rows, unrelated columns score {glue:text}`few`; with 40,000 they
# score {glue:text}`many`. The true link between occupation and education is {glue:text}`real`.
# Compare $V$ only between tables of about the same size.
#
# ## Summary
#
# - Use $r$ for two numbers, $\eta^2$ for a category and a number, and $V$ for two categories.
# - The three are on different scales, so average their errors by kind, never together.
# - $V$ is biased upward in small tables, and $r$ sees only straight lines.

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

# %%
is_male, hours = adult["sex"].eq("Male").astype(int), adult["hours_per_week"]
print(f"{eta_squared(adult['sex'], hours):.4f} = {pearson(is_male, hours) ** 2:.4f}")

# %% [markdown]
# Because $\eta^2$ is on a squared scale, weak links look weaker still, and so do their errors.

# %% [markdown]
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

# %%
print(f"r squared {pearson(adult['age'], hours) ** 2:.3f}")
print(f"eta squared {eta_squared(adult['age'].astype(str), hours):.3f}")

# %% [markdown]
# The correlation misses most of the link. A synthesizer could flatten this curve and lose almost
# nothing on Pearson's measure.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
