# %% [markdown]
# # WEAP and TCAP: guessing from the synthetic table
#
# The last two pages measured how useful a synthetic table is. Now we measure its risk. No synthetic
# row is meant to be a real person, so it makes no sense to ask whose row it is. But an attacker can
# still look up a victim's {term}`keys` in the table. If every row with those keys has the same
# {term}`target`, the attacker takes it as the answer. How often is that answer right?
#
# This is the table attacker of [the first page of this part](01_question.ipynb), and the attack is
# one kind of {term}`attribute inference`. We need only to count rows.
#
# *Covers section 2.4 and Tables 2 and 3 of [Taniguchi](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - to compute WEAP and TCAP by hand
# - the two ways to average TCAP, and when they disagree
# - why a high TCAP need not mean that anything leaked
# ```

# %% tags=["parameters"]
target = "income"  # the column that the attacker wants | income, sex, race

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab.compendium import Claim, Page
from privtab.data import load_adult, split
from privtab.risk import tcap
from privtab.synthesizers import IndependentMarginals, synthesize

page = Page("synthesis/05_tcap", globals(), data="the paper's toy tables, and UCI Adult")

# %% [markdown]
# ## Two steps
#
# The measure has two steps, which different people carry out. The attacker has only the synthetic
# table, and uses it to decide which guesses to make. The holder of the data has the real table too,
# and uses it to check those guesses.

# %% tags=["hide-input"]
page.diagram(
    {
        "synthetic": (0, 0, "Synthetic table", "blue"),
        "weap": (1, 0, "Find keys whose\nrows all agree\n(WEAP = 1)", "orange"),
        "guess": (2, 0, "A guess for\neach such key", "orange"),
        "real": (0, 1.3, "Real table", "blue"),
        "tcap": (2, 1.3, "Share of right\nguesses (TCAP)", "green"),
    },
    [("synthetic", "weap"), ("weap", "guess"), ("guess", "tcap"), ("real", "tcap")],
    "The attacker's steps are orange. Only the check reads the real table.",
)

# %% [markdown]
# ## The paper's example
#
# The paper gives five real rows and five synthetic ones. The keys are marriage and sex, and the
# target is income.

# %%
keys = ["marriage", "sex"]
real = page.published("taniguchi_table2")[[*keys, "income"]]
synthetic = page.published("taniguchi_table3")[[*keys, "income"]]
pd.concat({"real": real, "synthetic": synthetic}, axis=1)

# %% [markdown]
# The tables stand side by side only to save space: the two rows on one line have nothing to do with
# each other.
#
# ### The attacker chooses
#
# The rows that share the same keys form an *equivalence class*. The attacker asks how well each
# class agrees on the target. Write $n_s(k)$ for the number of synthetic rows with the keys $k$, and
# $n_s(k, t)$ for the number of those that also have the target $t$. For a synthetic row with keys
# $k$ and target $t$, the *within equivalence class attribution probability*, or {term}`WEAP`, is
#
# $$
# \mathrm{WEAP} = \frac{n_s(k, t)}{n_s(k)}.
# $$
#
# In pandas, `transform("size")` gives each row the size of its group.

# %%
same_keys = synthetic.groupby(keys).transform("size")
same_target = synthetic.groupby([*keys, "income"]).transform("size")
synthetic.assign(WEAP=same_target / same_keys)

# %% [markdown]
# The two single men disagree, so each has a WEAP of one half. This attacker wants to be sure, and
# makes no guess about single men. The other rows have WEAP = 1, and become guesses: "a married
# woman has a low income", and "a divorced woman has a high income". Note that the second guess
# rests on one row. A class of one row always agrees with itself.
#
# ### We check the guesses
#
# Write $n_r$ for the same counts in the real table. The *targeted correct attribution probability*,
# or {term}`TCAP`, of a row with WEAP = 1 is the share of **real** people with its keys who have its
# target:
#
# $$
# \mathrm{TCAP} = \frac{n_r(k, t)}{n_r(k)}.
# $$
#
# We join the guesses to the real rows by their keys, so that each real person stands beside the
# guess about them.

# %%
guesses = synthetic[same_target == same_keys].rename(columns={"income": "guess"})
checked = real.merge(guesses.drop_duplicates(), on=keys)
checked

# %% [markdown]
# Two real people are married women, and the guess is right for one of them. No real person is a
# divorced woman. For that guess the formula is $0 / 0$, so it is undefined and is left out. The
# other three real people get no guess.

# %%
by_hand = (checked["income"] == checked["guess"]).mean()
score = tcap(real, synthetic, keys=keys, target="income")
print(f"TCAP by hand {by_hand}, by privtab {score.pooled}")

# %% [markdown]
# So TCAP is one half. A TCAP of 1 would mean that the attacker is right whenever they feel sure.
# Both of our values agree with the paper's.

# %% tags=["hide-input"]
page.claims(
    Claim.value(
        "Section 2.4", "WEAP of the first synthetic row", "0.5", same_target[0] / same_keys[0]
    ),
    Claim.value("Section 2.4", "TCAP of the toy tables", "0.5", by_hand),
    under="checks",
)

# %% [markdown]
# ## Two readings
#
# In the example only one class was checked. With more, their scores must be averaged, and the
# paper's example fits two ways of doing it. We call each possible meaning of the paper's words a
# *reading*.
#
# - **Per synthetic row**, as the paper's formula reads: each matched synthetic row counts once.
# - **Pooled**, as in the earlier studies that developed TCAP: each real person who gets a guess
#   counts once.
#
# They differ when a key is common in one table and rare in the other. Here is an extreme case, in
# which every real person's secret is "yes".
#
# | Key | Real people | Synthetic rows | Guess | TCAP of the class |
# |---|---|---|---|---|
# | a | 1 | 9 | yes | 1 |
# | b | 9 | 1 | no | 0 |
#
# Per synthetic row, the mean is $(9 \times 1 + 1 \times 0) / 10 = 0.9$. Pooled, it is
# $(1 \times 1 + 9 \times 0) / 10 = 0.1$. The function `tcap` reports both.

# %%
people = pd.DataFrame({"key": ["a"] + ["b"] * 9, "secret": "yes"})
release = pd.DataFrame({"key": ["a"] * 9 + ["b"], "secret": ["yes"] * 9 + ["no"]})
pd.DataFrame([tcap(people, release, keys=["key"], target="secret")], ["the example"])

# %% [markdown]
# The attacker is right about one person in ten. The pooled reading describes people, so it is the
# better measure of risk.
#
# The output has two more columns, because TCAP alone does not say how many people are affected. An
# attacker who makes one guess, and is right, has a TCAP of 1. `matched_rows` says how many people
# get a guess at all, and `disclosed` is the share of *everyone* who is guessed rightly.
#
# ## On Adult
#
# Before we trust a measure on a synthesizer, we should try it on releases whose risk we know. We
# cut {term}`Adult` in half, and call one half the victims. We make three releases.
#
# - **A copy** of the victims' rows. No release holds more about them.
# - **A fresh real table**, the other half. Here those people serve as a release, and not as
#   victims. It has the population's true patterns, and holds no victim's row.
# - **Independent columns**, each drawn separately from the victims' values. It has no links between
#   columns at all.
#
# The attacker knows four keys. The parameter `target` names the column that they want, which is
# {glue:text}`target`.

# %%
victims, others = split(load_adult(), (0.5, 0.5), seed=0)
releases = {
    "copy": victims,
    "fresh real": others,
    "independent": synthesize(IndependentMarginals(), victims, seed=0),
}
known = ["workclass", "relationship", "marital_status", "education"]
results = [tcap(victims, table, keys=known, target=target) for table in releases.values()]
scores = pd.DataFrame(results, list(releases))
scores

# %% tags=["remove-input"]
page.quote(
    fresh=scores.loc["fresh real", "pooled"],
    independent=scores.loc["independent", "pooled"],
    target=target,
    victims=len(victims),
    guessed=f"{scores.loc['copy', 'matched_rows'] / len(victims):.0%}",
)

# %% [markdown]
# Each line is one release. The copy scores 1, as it must: a class that agrees in the copy agrees in
# the real table. Even so, only {glue:text}`guessed` of the {glue:text}`victims` victims get a guess
# from it. The others are in classes that disagree, and this attacker ignores them.
#
# ## What can go wrong
#
# Now read the other two lines. A table of *other people* scores {glue:text}`fresh`, and independent
# columns score {glue:text}`independent`. Neither holds a row of any victim. TCAP is high for two
# reasons that have nothing to do with a leak.
#
# First, some keys settle the target for the whole population. People who left school early, and
# live with their parents, almost never have a high income. Any good table will show that. Second,
# most people share the most common target. A class that agrees by accident usually agrees on that
# value, and the guess is then usually right.
#
# We can test the second reason. With independent columns the keys say nothing about the target, so
# TCAP should depend mainly on how unequal the target's shares are. We try five targets.

# %% tags=["hide-input"]
columns = ["income", "sex", "race", "occupation", "native_country"]
commonest = [victims[name].value_counts(normalize=True).iloc[0] for name in columns]
shuffled = [
    tcap(victims, releases["independent"], keys=known, target=name).pooled for name in columns
]
plt.plot([0, 1], [0, 1], color="#999999", ls=":")
plt.scatter(commonest, shuffled, zorder=3)
for name, x, y in zip(columns, commonest, shuffled, strict=True):
    plt.annotate(name, (x, y), (5, -9), textcoords="offset points")
plt.xlim(0, 1.1)
plt.gca().set(
    xlabel="Share of the target's most common value", ylabel="TCAP of independent columns"
)
page.show("With nothing to leak, TCAP still follows the share of the target's most common value.")

# %% [markdown]
# Each dot is a target. On the dotted line, TCAP would equal the accuracy of always guessing the
# most common value. The dots rise with the line, and lie below it, since a small class can also
# agree on a rarer value. So the same harmless release looks safe for occupation, and dangerous for
# country of origin. A TCAP means little until we set it beside a {term}`baseline`, such as the same
# attack on {term}`control rows`.
#
# ## Summary
#
# - WEAP picks the keys on which all the synthetic rows agree; TCAP is the accuracy of those guesses
#   on real people.
# - The mean can be taken over synthetic rows or over real people, and the two can be far apart.
# - Report the number of matched rows beside it. With none, TCAP is undefined, not zero.
# - Read TCAP against a baseline that holds no victim's row.

# %% tags=["remove-input"]
page.expect(
    {
        "TCAP is high": scores["pooled"] > 0.5,
        "The dots rise with the line, and lie below it": np.less(shuffled, commonest)
        & (np.corrcoef(commonest, shuffled)[0, 1] > 0.9),
        "almost never have a high income": victims.query(
            "relationship == 'Own-child' and education in ['9th', '10th', '11th']"
        )["income"]
        .eq(">50K")
        .mean()
        < 0.02,
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: synthesis-tcap-1
# What does TCAP say when no synthetic key occurs in the real table? Why would reporting 0
# mislead?
# ```
#
# ```{solution-start} synthesis-tcap-1
# :class: dropdown
# ```
#
# We make everyone in the synthetic toy table widowed. No real person is.

# %%
unmatched = tcap(real, synthetic.assign(marriage="Widowed"), keys=keys, target="income")
print(f"people who get a guess: {unmatched.matched_rows}")
print(f"TCAP is defined: {not np.isnan(unmatched.pooled)}")

# %% [markdown]
# It is undefined: there are no right guesses out of no guesses. A 0 would read as "every guess was
# wrong", and would pull down an average over many combinations of keys. A synthesizer could then
# look safer only because more of its cases are undefined.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: synthesis-tcap-2
# Publish fewer rows of the fresh real sample. What happens to TCAP and to the number of people
# who get a guess?
# ```
#
# ```{solution-start} synthesis-tcap-2
# :class: dropdown
# ```

# %%
sizes = pd.Index([100, 1_000, 20_000], name="rows published")
pd.DataFrame([tcap(victims, others.head(size), keys=known, target=target) for size in sizes], sizes)

# %% [markdown]
# In a small table the classes are small, and many agree by accident. So the attacker guesses more
# often and less well. In a large table, one exception is enough to remove a large class from the
# guesses. Compare TCAP only between releases of the same size.
#
# Note that `disclosed` is higher for 100 rows of other people than it was for the full copy. Those
# rows hold no victim, so nothing has leaked. `disclosed` counts every right guess, and many are
# right only because most people have the common target.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: synthesis-tcap-3
# An attacker would not really ignore a class in which 99 rows of 100 agree. Write a bolder one, who
# guesses a target whenever its WEAP is at least `threshold`. The threshold is above one half, so a
# class has at most one guess. Return the pooled TCAP, and the number of real people who get a
# guess. You may assume that someone does.
# ```


# %% tags=["stub"]
def bold_tcap(real, synthetic, keys, target, threshold):
    """The pair (pooled TCAP, number of real people who get a guess)."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_bold_tcap(answer):
    people = pd.DataFrame({"job": list("aaabbcd"), "ill": list("yynyyny")}).assign(town="x")
    release = pd.DataFrame({"job": list("aaaabbcccce"), "ill": list("nyyyynnnnny")}).assign(
        town="x"
    )
    score, matched = answer(people, release, ["job", "town"], "ill", 1)
    assert matched == 1, (
        f"At threshold 1, one person gets a guess, but you count {matched}. "
        "Count each real person once, and leave out those who get no guess."
    )
    assert score == 1, (
        "At threshold 1, the only guess is right. Divide by the people who get a guess."
    )
    score, matched = answer(people, release, ["job", "town"], "ill", 0.75)
    assert matched == 4, "A class with a WEAP of exactly the threshold gives a guess."
    assert np.isclose(score, 0.75), (
        "Three of the four guesses are right. Guess the class's common target, and pool over people."
    )
    people.loc[0, "town"] = "z"
    assert answer(people, release, ["job", "town"], "ill", 0.75)[1] == 3, (
        "A person gets a guess only from a class that has all of their keys."
    )


page.check(check_bold_tcap, bold_tcap)

# %% [markdown]
# ```{solution-start} synthesis-tcap-3
# :class: dropdown
# ```
#
# `value_counts` on the groups gives the WEAP of each combination of keys and target, once. We keep
# the high ones, and join them to the real people.


# %%
def bold_tcap(real, synthetic, keys, target, threshold):
    weap = synthetic.groupby(keys)[target].value_counts(normalize=True)
    chosen = weap[weap >= threshold].index.to_frame(index=False)
    chosen = chosen.rename(columns={target: "guess"})
    checked = real.merge(chosen, on=keys)
    right = checked[target] == checked["guess"]
    return right.mean(), len(checked)


page.check(check_bold_tcap, bold_tcap)
for threshold in (1, 0.9, 0.7):
    accuracy, matched = bold_tcap(victims, others, known, target, threshold)
    print(f"threshold {threshold}: TCAP {accuracy:.3f}, people who get a guess {matched:,}")

# %% [markdown]
# On the fresh real table, a lower threshold reaches many more people. It need not even lower the
# accuracy. A large class in which 95% agree is better evidence than a class of one row, and the
# threshold 1 accepts only the second. So TCAP describes one cautious attacker, and is no limit on
# what another can learn. A common mistake is to join the synthetic *rows* to the real people. Each
# person is then counted once for every synthetic row of their class.


# %%
def with_repeats(real, synthetic, keys, target, threshold):
    same = synthetic.groupby([*keys, target]).transform("size")
    chosen = synthetic[same / synthetic.groupby(keys).transform("size") >= threshold]
    checked = real.merge(chosen.rename(columns={target: "guess"}), on=keys)
    return (checked[target] == checked["guess"]).mean(), len(checked)


page.check(check_bold_tcap, with_repeats)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
