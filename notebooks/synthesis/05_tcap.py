# %% [markdown]
# # WEAP and TCAP: guessing from the synthetic table
#
# An attacker looks up a victim's keys in the synthetic table. If every row with those keys has
# the same target, the attacker takes it as the answer. How often is that answer right?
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
import pandas as pd

from privtab.compendium import Claim, Page
from privtab.data import load_adult, split
from privtab.risk import tcap
from privtab.synthesizers import IndependentMarginals, synthesize

page = Page("synthesis/05_tcap", globals(), data="the paper's toy tables, and UCI Adult")

# %% [markdown]
# ## The paper's example
#
# The keys are marriage and sex, and the target is income. First the attacker works with the
# synthetic table alone. For a synthetic row with keys $k$ and target $t$, the *within equivalence
# class attribution probability* is the share of synthetic rows with keys $k$ that also have
# target $t$:
#
# $$
# \mathrm{WEAP} = \frac{n_s(k, t)}{n_s(k)}.
# $$

# %%
keys = ["marriage", "sex"]
real = page.published("taniguchi_table2")[[*keys, "income"]]
synthetic = page.published("taniguchi_table3")[[*keys, "income"]]

same_keys = synthetic.groupby(keys).transform("size")
same_target = synthetic.groupby([*keys, "income"]).transform("size")
synthetic.assign(WEAP=same_target / same_keys)

# %% [markdown]
# The two single men disagree, so the attacker passes over them. The other rows have WEAP = 1 and
# become guesses. Now we mark the guesses against the real table. The *targeted correct
# attribution probability* of such a row is the share of **real** rows with its keys that have its
# target:
#
# $$
# \mathrm{TCAP} = \frac{n_r(k, t)}{n_r(k)}.
# $$

# %%
guesses = synthetic[same_target == same_keys].rename(columns={"income": "guess"})
marked = real.merge(guesses.drop_duplicates(), on=keys)
by_hand = (marked["income"] == marked["guess"]).mean()

score = tcap(real, synthetic, keys=keys, target="income")
assert by_hand == score.pooled == score.per_synthetic
marked

# %% [markdown]
# No real person is a divorced woman, so that guess is undefined and is left out. Two real people
# are married women, and the guess is right for one of them.

# %% tags=["hide-input"]
page.claims(
    Claim.value(
        "Section 2.4", "WEAP of the first synthetic row", "0.5", same_target[0] / same_keys[0]
    ),
    Claim.value("Section 2.4", "TCAP of the toy tables", "0.5", by_hand),
)

# %% [markdown]
# ## Two readings
#
# With more than one matched key, the scores must be averaged, and the paper's example fits two
# ways of doing it.
#
# - **Per synthetic row**, as the paper's formula reads: each matched synthetic row counts once.
# - **Pooled**, as in Taub's and Little's work: each real person who gets a guess counts once.
#
# They part when a key is common in one table and rare in the other. Here key `a` has one real
# person, guessed rightly, and key `b` has nine, guessed wrongly.

# %%
tcap(
    pd.DataFrame({"key": ["a"] + ["b"] * 9, "secret": "yes"}),
    pd.DataFrame({"key": ["a"] * 9 + ["b"], "secret": ["yes"] * 9 + ["no"]}),
    keys=["key"],
    target="secret",
)

# %% [markdown]
# The pooled reading describes people, so it is the better measure of risk. `matched_rows` says
# how many people get a guess at all, and `disclosed` is the share of *everyone* who is guessed
# rightly.
#
# ## On Adult
#
# Before any synthesizer, try three releases whose risk we know: a copy of the victims' rows, a
# table of other real people, and a table whose columns were shuffled independently.

# %%
victims, others = split(load_adult(), (0.5, 0.5), seed=0)
releases = {
    "copy": victims,
    "fresh real": others,
    "independent": synthesize(IndependentMarginals(), victims, seed=0),
}
known = ["workclass", "relationship", "marital_status", "education"]
scores = pd.DataFrame(
    [tcap(victims, table, keys=known, target=target) for table in releases.values()], list(releases)
)
page.quote(
    fresh=scores.loc["fresh real", "pooled"], independent=scores.loc["independent", "pooled"]
)
scores

# %% [markdown]
# ## What can go wrong
#
# The copy scores 1, as it must. But a table of *other people* scores {glue:text}`fresh`, and
# shuffled columns score {glue:text}`independent`. Neither holds a row of any victim. TCAP is high
# because most people share the most common target, and because some keys settle the target for
# the whole population.

# %% tags=["hide-input"]
columns = ["income", "sex", "race", "occupation", "native_country"]
commonest = [victims[name].value_counts(normalize=True).iloc[0] for name in columns]
shuffled = [
    tcap(victims, releases["independent"], keys=known, target=name).pooled for name in columns
]
plt.plot([0, 1], [0, 1], color="#999999", ls=":")
plt.scatter(commonest, shuffled, zorder=3)
for name, x, y in zip(columns, commonest, shuffled, strict=True):
    plt.annotate(name, (x, y), (-5, 5), textcoords="offset points", ha="right")
plt.gca().set(xlabel="Share of the target's most common value", ylabel="TCAP of shuffled columns")
page.show("With nothing to leak, TCAP still follows how lopsided the target is.")

# %% [markdown]
# ## Summary
#
# - WEAP picks the keys on which the synthetic table is unanimous; TCAP is the accuracy of those
#   guesses on real people.
# - Report the number of matched rows beside it. With none, TCAP is undefined, not zero.
# - Read TCAP against a baseline that holds no victim's row.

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

# %%
tcap(real, synthetic.assign(marriage="Widowed"), keys=keys, target="income")

# %% [markdown]
# It is undefined. A 0 would read as "every guess was wrong", and would pull down an average over
# many combinations of keys.

# %% [markdown]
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
sizes = [100, 1_000, 20_000]
pd.DataFrame([tcap(victims, others.head(size), keys=known, target=target) for size in sizes], sizes)

# %% [markdown]
# A small table is unanimous on many keys by accident, so the attacker guesses more often and less
# well. Compare TCAP only between releases of the same size.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
