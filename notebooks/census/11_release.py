# %% [markdown]
# # A release that an office could use
#
# The paper's experiment keeps the national table exact, draws floating-point noise from a seed, and
# ends with fractions of people. That is enough to compare two kinds of noise. But a table made in
# this way could reveal people, although the mathematics says that it is private. What has to change
# before the output can be published?
#
# We need [the top-down method](05_top_down.ipynb), and the idea of an {term}`invariant` from
# [the set-up](06_setup.ipynb).
#
# *Goes beyond [Ito, Terada, Kato and Matsui](../../book/references.md). The manual for the command
# is [Releasing counts](../../book/counts.md).*
#
# ```{admonition} You will learn
# :class: tip
# - which inputs must be public
# - what a release contains, and how to read its ledger
# - why the noise must be whole numbers
# ```

# %% tags=["parameters"]
epsilon = 1.0  # the whole budget | 0.05..20

# %%
import random

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab import PrivtabError
from privtab.census import PrivateCounts, tabulate
from privtab.compendium import COLOURS, Page
from privtab.privacy import Randomness, discrete_laplace

page = Page("census/11_release", globals(), data="600 made-up people")
rng = np.random.default_rng(0)

# %% [markdown]
# ## From rows to a release
#
# An office starts from {term}`microdata`: a table with a row for each person. The next cell draws
# the way from there to the published counts.

# %% tags=["hide-input"]
page.diagram(
    {
        "people": (0, 0, "Rows of people", "orange"),
        "lists": (2, 0, "Public lists of areas\nand categories", "blue"),
        "table": (1, 1, "Exact counts", "orange"),
        "noisy": (1, 2.2, "Noisy measurements", "green"),
        "counts": (0, 3.3, "Whole counts\nthat add up", "green"),
        "ledger": (2, 3.3, "Ledger", "green"),
    },
    [
        ("people", "table"),
        ("lists", "table"),
        ("table", "noisy", "add noise"),
        ("noisy", "counts", "repair"),
        ("noisy", "ledger", "record the cost"),
    ],
    "A release of counts. Orange stays secret, blue was public already, and green is published.",
)

# %% [markdown]
# Only one arrow leads from orange to green, and it adds noise. The guarantee holds if no other
# information crosses that border. This page shows three ways in which some could: the shape of the
# table, a known seed, and the last digits of the noise.
#
# ## Public lists, private rows
#
# The first way is the *shape* of the table. Suppose that we count with pandas' `groupby`, which
# makes a row only for the places that occur. One person moves to an empty town. The table now has a
# row for that town, and without her it has none. Noise on the counts does not hide whether a row
# exists.
#
# So the lists of areas and categories must come from public sources, and every listed {term}`cell`
# must get noise, even an empty one. In our toy, two cities have five towns. We invent 600 people,
# and nobody lives in town `0203`.

# %%
geography = pd.DataFrame(
    {"city": ["01", "01", "02", "02", "02"], "town": ["0101", "0102", "0201", "0202", "0203"]}
)
categories = {"sex": ["female", "male"]}
people = geography.sample(600, replace=True, weights=[50, 5, 30, 15, 0], random_state=0)
people["sex"] = rng.choice(categories["sex"], len(people))
people.reset_index(drop=True).head(3)

# %% [markdown]
# These are the first three private rows. The library's `tabulate` turns such rows into exact
# counts. We first call it without the public lists.

# %%
try:
    tabulate(people, levels=["city", "town"], by=["sex"])
except PrivtabError as refusal:
    print(refusal)

# %% [markdown]
# It refuses, and says why. The words with two dashes are options of the `privtab` command, which
# does the same work from a terminal:
#
# ```bash
# privtab counts people.csv --levels city town --by sex --epsilon 1 --one-row-each \
#     --geography towns.csv --categories categories.csv -o out/
# ```
#
# In Python, `--geography` is the argument `geography=`, and so on. Now we give the lists.
# `PrivateCounts` then adds the noise, with $\varepsilon$ = {glue:text}`epsilon`, and repairs the
# counts. Like the top-down method, it makes each family add up to its parent. That is all that we
# need to know of the repair here. [The next page](14_build_estimator.ipynb) builds it step by step.

# %%
table = tabulate(
    people, levels=["city", "town"], by=["sex"], geography=geography, categories=categories
)
release = PrivateCounts(epsilon).release(table, seed=0, margins=True)
counts = release.to_frame().fillna("")
counts.assign(true=np.concatenate([each.ravel() for each in table.by_level]))

# %% [markdown]
# The first two rows are the whole territory, the next four are the cities, and the rest are the
# towns. A blank area means the total over it. The column `count` is what the office publishes.
# `low` and `high` are the ends of a 90% interval, which [a later page](13_margins.ipynb) explains.
# About one such interval in ten should miss the truth. The empty town has its two rows like any
# other.
#
# Two things here are only for teaching. We show the true counts in the last column. And we pass a
# seed, so that this page is repeatable. Anyone who knows the seed can draw the same noise and
# subtract it. So a run with a seed is an {term}`experiment`, and a real release takes no seed.
#
# The counts are whole and non-negative. Let us see that they also add up.

# %%
whole, cities, towns = release.by_level
print("the whole territory:", whole[0])
print("sum of the cities:  ", cities.sum(axis=0))
print("city 01:            ", cities[0])
print("sum of its towns:   ", towns[:2].sum(axis=0))

# %% [markdown]
# Each line gives the women and then the men. The first two lines agree, and so do the last two.
#
# ## The ledger
#
# Users cannot see the private rows, so they need a statement of what was done with them. A
# release's {term}`ledger` has a line for every read of the private rows, with its noise and its
# cost.

# %%
release.ledger.to_frame()

# %% [markdown]
# You can check the line: its `epsilon` is one over its scale. The last line shows that the cost
# comes to the budget. It also says that this run had a seed.
#
# Only the towns are measured. Our cities have so few towns that it is best to spend everything on
# the towns, and to add them up. The next page shows why. The paper's method measures every level,
# and so has a longer ledger.

# %%
PrivateCounts(epsilon, estimator="paper").release(table, seed=0).ledger.to_frame()

# %% [markdown]
# Each level has a third of the budget, and by {term}`composition` the costs add up. Notice that the
# top table, level 0, is measured like any other. Unlike the paper, we have no invariant.
#
# A ledger also lists what lies *outside* the guarantee.

# %%
for sentence in release.ledger.outside:
    print("-", sentence)

# %% [markdown]
# The first sentence records our promise about the lists. The warning says that each row is
# protected alone. In a census a person has one row, so that is enough. In a table of hospital
# visits a person can have several rows, and you must then give
# [`--person`](../../book/counts.md#several-rows-per-person).
#
# An office may be required to publish the top table exactly, as in the paper. It declares this with
# `invariant="table"`, and the ledger gains a sentence.

# %%
with_invariant = PrivateCounts(epsilon, invariant="table").release(table, seed=0)
print(with_invariant.ledger.outside[-1])

# %% [markdown]
# An exact table shows whether a person was added. What stays hidden is *where* a person lives.
# Moving a person is a removal and an addition, so by {term}`group privacy` it costs up to twice
# $\varepsilon$.
#
# A release also contains its noisy measurements. They are *unbiased*: their errors are zero on
# average. The final counts are not, since an empty cell can only be published too high. So
# statisticians may prefer to work with the measurements directly. `release.write(folder)` saves the
# counts, the measurements and the ledger, with a README that tells users the guarantee and the size
# of the errors.
#
# ## What can go wrong: floating-point noise
#
# The third way across the border remains. The proof for Laplace noise is about real numbers, but a
# computer has only *floating-point* numbers. These keep a fixed number of digits, counted from the
# first digit that is not zero.
#
# Imagine a calculator that keeps three digits. It can hold 0.00437, but near −1 it can hold only
# numbers such as −0.996 and −0.995. Now suppose that a noisy count is published as 0.00437. If the
# true count was 0, the noise was 0.00437, which is possible. If the true count was 1, the noise was
# −0.99563, which this calculator cannot hold. With a count of 1, every small output is a multiple
# of 0.001. So the output 0.00437 proves that the count was not 1.
#
# A computer keeps 53 binary digits, and the same thing happens with $2^{-53}$ in place of 0.001.
# The next cell plays the attacker. It multiplies each small output by $2^{53}$, and asks whether
# the result is a whole number.

# %%
for count in (0, 1):
    outputs = count + rng.laplace(0, 4.4, 200_000)
    small = outputs[np.abs(outputs) < 0.01]
    off_grid = small * 2**53 % 1 != 0
    print(f"true count {count}: {off_grid.mean():.0%} of small outputs are not such multiples")

# %% [markdown]
# A count of 1 never gives such an output, and a count of 0 does. So one such output *proves* that
# the cell is empty, and no $\varepsilon$ allows a proof. Mironov showed this kind of attack in
# 2012.
#
# ## Exact noise
#
# The cure is noise that has no last digits. A release draws whole numbers from the
# {term}`discrete Laplace` distribution, whose error we met in
# [the discussion](08_discussion.ipynb). With the scale $b$, the probability of the noise $z$ is
#
# $$
# P(z) = \frac{1 - q}{1 + q} \; q^{|z|}, \qquad q = e^{-1/b}.
# $$
#
# The fraction in front only makes the probabilities add up to 1. Each step away from zero
# multiplies the probability by $q$. One person moves a count by one step, and so changes the
# probability of any output by at most the factor $1/q = e^{1/b}$. That is the guarantee of Laplace
# noise, and it holds however far the output is from the truth.
#
# The library draws this noise with whole-number arithmetic, so that no rounding can change those
# probabilities. With no seed, it takes its random bits from a *cryptographic* generator, whose next
# bits cannot be predicted from earlier ones. We draw a million values with $b = 4$, and compare
# them with the formula.

# %%
values, q = np.arange(-30, 31), np.exp(-1 / 4)
mass = (1 - q) / (1 + q) * q ** np.abs(values)
draws = discrete_laplace(4, 1_000_000, Randomness(0))
seen = np.array([np.mean(draws == value) for value in values])
print(f"probability of no noise: formula {mass[30]:.3f}, drawn {seen[30]:.3f}")

# %% [markdown]
# About one count in eight gets no noise at all. That is safe, because nobody can tell which. The
# figure compares all the values from −30 to 30.

# %% tags=["hide-input"]
plt.semilogy(values, mass, color=COLOURS["real"], lw=1, label="formula")
plt.semilogy(values, seen, "o", ms=3.5, color=COLOURS["Laplace"], label="a million draws")
plt.gca().set(xlabel="Noise", ylabel="Probability")
plt.legend()
page.show("The exact sampler at scale 4, against the formula.")

# %% [markdown]
# The vertical axis is logarithmic, so a constant factor for each step makes a straight line. The
# draws follow the formula on both sides. They scatter a little at the ends, where each value was
# drawn only about a hundred times.
#
# ## Summary
#
# - Areas and categories are public inputs, and every cell gets noise.
# - A real release has no seed. Its ledger adds up to the budget, and names what is outside it.
# - Exact integer noise makes the theorem true of the program, not only of the mathematics.
#
# To release counts of your own, go on to [the manual](../../book/counts.md).

# %% tags=["remove-input"]
families = zip(release.by_level, release.by_level[1:], table.hierarchy.starts, strict=False)
page.quote(epsilon=f"{epsilon:g}")
page.expect(
    {
        "Only the towns are measured": np.isinf(release.measurements.cells[1].scales),
        "The first two lines agree, and so do the last two": [
            (np.add.reduceat(children, starts[:-1]) == parents).all()
            for parents, children, starts in families
        ],
        "The counts are whole and non-negative": towns.min() >= 0 and towns.dtype.kind == "i",
        "The draws follow the formula": np.abs(seen - mass) < 5 * np.sqrt(mass / len(draws)),
    }
)

# %% [markdown]
# ## Exercises

# %% [markdown]
# ```{exercise}
# :label: census-release-1
# How often does the empty town get residents? Why must that happen?
# ```

# %% [markdown]
# ```{solution-start} census-release-1
# :class: dropdown
# ```
#
# The empty town is the last row of the lowest level. We make 40 releases, each with its own seed.

# %%
filled = 0
for seed in range(40):
    empty_town = PrivateCounts(epsilon).estimate(table, seed=seed)[-1][-1]
    filled += empty_town.sum() > 0
print(f"the empty town has residents in {filled} of 40 releases")

# %% [markdown]
# If an empty town were never shown with residents, a town shown with one would prove that someone
# lives there. Any output that is possible with one resident must also be possible with none.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-release-2
# A clerk enters town `0101` under both cities. What happens?
# ```

# %% [markdown]
# ```{solution-start} census-release-2
# :class: dropdown
# ```
#
# We add the wrong row to the public list, and count again.

# %%
wrong = pd.concat([geography, pd.DataFrame({"city": ["02"], "town": ["0101"]})])
try:
    tabulate(people, levels=["city", "town"], by=["sex"], geography=wrong, categories=categories)
except PrivtabError as refusal:
    print(refusal)

# %% [markdown]
# It is refused before any budget is spent. The areas must form a tree. If a town belonged to two
# cities, one person could change two cells of the city level, and the noise would be too small for
# that.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-release-3
# Write an exact sampler of discrete Laplace noise, with no floating-point numbers. Here $q$ is a
# fraction `top / bottom` of two whole numbers. `source.randrange(bottom)` gives a whole number from
# 0 to `bottom - 1`, with equal chances, so it is below `top` with probability exactly $q$. Hint:
# count the successes before the first failure. That count is $z$ with a probability in proportion
# to $q^z$. Then think carefully about the sign.
# ```


# %% tags=["stub"]
def exact_noise(top, bottom, source):
    """One whole number z, with a probability in proportion to (top / bottom) ** abs(z)."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_exact_noise(answer):
    def refuse():
        raise AssertionError("Use whole numbers only: draw with source.randrange or source.choice.")

    source = random.Random(0)
    source.random = refuse
    for top, bottom, chances in [(1, 2, [1 / 3, 1 / 6, 1 / 12]), (3, 5, [0.25, 0.15, 0.09])]:
        draws = np.array([answer(top, bottom, source) for _ in range(6000)])
        assert draws.dtype.kind == "i", "Return a whole number."
        for k in (0, 1, -1, 2, -2):
            share = np.mean(draws == k)
            assert abs(share - chances[abs(k)]) < 0.03, (
                f"With q = {top}/{bottom}, the value {k} needs the probability {chances[abs(k)]:.2f}, not {share:.2f}. Both signs must occur, and +0 and −0 are the same value."
            )


page.check(check_exact_noise, exact_noise)

# %% [markdown]
# ```{solution-start} census-release-3
# :class: dropdown
# ```
#
# We draw a size and a sign. Zero can then arise in two ways, and every other value in only one. So
# we reject "minus zero" and start again.


# %%
def successes(top, bottom, source):
    count = 0
    while source.randrange(bottom) < top:
        count += 1
    return count


def exact_noise(top, bottom, source):
    while True:
        size, sign = successes(top, bottom, source), source.choice([-1, 1])
        if size > 0 or sign == 1:
            return sign * size


page.check(check_exact_noise, exact_noise)

# %% [markdown]
# A common mistake is to keep both zeros. The noise looks reasonable, but the step from 0 to 1 now
# divides the probability by $2/q$. The true $\varepsilon$ is then larger by $\ln 2$.


# %%
def zero_twice(top, bottom, source):
    return source.choice([-1, 1]) * successes(top, bottom, source)


page.check(check_exact_noise, zero_twice)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
