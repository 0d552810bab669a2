# %% [markdown]
# # Risk: attacking the synthetic table
#
# An attacker knows three, four or five of a victim's columns, and looks up another in the synthetic
# table. Which synthesizer gives the most away? The paper answers with one table of numbers. To
# repeat it, we must also discover how those numbers were averaged, and that turns out to change
# their meaning.
#
# You need [the TCAP attack](05_tcap.ipynb). We use [the stored tables](07_synthesis.ipynb) again:
# `train` holds the victims, and `synthetic[method, seed]` is one synthetic table.
#
# *Covers sections 3.4.1, 4.2.1 and 4.4.3 and Tables 5 and 8 of
# [Taniguchi](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - to run TCAP over every choice of keys and target
# - which reading of TCAP fits the paper's numbers
# - how undefined cases can change a ranking
# ```

# %% tags=["parameters"]
seeds = 5  # fits of each synthesizer | 2..20 | quick: 2
epochs = 300  # passes of a synthesizer over the rows | 1..5000 | quick: 5
train_rows = 36178  # real rows to train on | 1000..36178 | quick: 2000

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from privtab.compendium import COLOURS, Claim, MainClaim, Page
from privtab.compendium.claims import unpaired
from privtab.data import load_adult, split
from privtab.risk import tcap, tcap_grid
from privtab.synthesizers import CTGAN, TVAE, CopulaGAN, synthesize

page = Page("synthesis/09_table_attack", globals(), data="UCI Adult")
train, held_out = split(load_adult(), (0.8, 0.2), seed=0)
train = train.head(train_rows)
synthetic = {
    (method.__name__, seed): page.stored(synthesize, model=method(epochs), table=train, seed=seed)
    for method in (CTGAN, TVAE, CopulaGAN)
    for seed in range(seeds)
}

# %% [markdown]
# ## One attack
#
# Recall the attack. The columns that the attacker knows are the {term}`keys`, and the column that
# they want is the {term}`target`. The attacker finds the synthetic rows that have the victim's
# keys. If those rows all agree on the target, that value is the guess. Otherwise there is no guess.
# {term}`TCAP` is the share of the guesses that are right.

# %% tags=["hide-input"]
page.diagram(
    {
        "keys": (0, 1, "A victim's\nkeys", "blue"),
        "rows": (1, 1, "Synthetic rows\nwith those keys", "green"),
        "guess": (2.5, 0, "Guess their\ntarget", "orange"),
        "none": (2.5, 2, "No guess", "grey"),
        "score": (3.5, 0, "Counts\nin TCAP", "grey"),
    },
    [
        ("keys", "rows"),
        ("rows", "guess", "all agree"),
        ("rows", "none", "otherwise"),
        ("guess", "score"),
    ],
    "The attack on one victim. Only the upper path counts in TCAP.",
)

# %% [markdown]
# The paper uses six categorical columns. Let us first run one attack with them: the attacker knows
# five, and wants the income.

# %%
columns = ["workclass", "relationship", "race", "marital_status", "sex", "income"]
one = tcap(train, synthetic["CTGAN", 0], keys=columns[:5], target="income")
print(f"Victims: {len(train):,}")
print(f"Victims who get a guess: {one.matched_rows:,}")
print(f"Right guesses, as a share of the guesses: {one.pooled:.3f}")
print(f"Right guesses, as a share of all victims: {one.disclosed:.3f}")

# %% [markdown]
# The third line is TCAP, and it is high. But most victims get no guess, because the synthetic rows
# with their keys include both incomes. So the last line, the share of everyone who is *disclosed*,
# is small. Keep both numbers in mind.
#
# ## Counting the attacks
#
# We do not know which columns a real attacker has, or wants. So the paper tries every choice. With
# three columns $a, b, c$ and two keys there are three attacks: $ab \to c$, $ac \to b$ and
# $bc \to a$.
#
# With six columns, there are $\binom{6}{k}$ ways to choose $k$ keys. Read this as "6 choose $k$".
# It is 20, 15 and 6 for $k = 3, 4, 5$. Each of the other $6 - k$ columns can be the target. So the
# number of attacks is
#
# $$
# \binom{6}{k} \, (6 - k) .
# $$
#
# For $k = 3, 4, 5$ this makes $60 + 30 + 6 = 96$. We call each such attack a *combination*. The
# function `tcap_grid` runs them all. We call it for every synthetic table, and show the last three
# combinations of the first table.

# %%
grids = {}
for key, table in synthetic.items():
    grids[key] = tcap_grid(train, table, columns=columns)

print(f"Combinations for each table: {len(grids['CTGAN', 0])}")
grids["CTGAN", 0].drop(columns="key_count").tail(3)

# %% [markdown]
# Each row is one attack. `pooled` and `per_synthetic` are the two ways to average TCAP, to which we
# return below. `matched_rows` is the number of victims who get a guess.
#
# The figure gathers all the combinations and seeds in *box plots*. The line in a box is the median,
# and the box holds the middle half of the values. The thin lines reach out to the other values,
# apart from the most distant ones, which are drawn as dots.

# %% tags=["hide-input"]
grid = pd.concat(grids, names=["method", "seed"]).reset_index(["method", "seed"])
grid = grid.reset_index(drop=True)
printed = page.published("taniguchi_table8").set_index(["method", "key_count"])
_, axes = plt.subplots(1, 3, sharey=True, figsize=(7.5, 3.6))
for ax, (method, rows) in zip(axes, grid.groupby("method", sort=False), strict=True):
    sns.boxplot(
        rows, x="key_count", y="pooled", color=COLOURS[method], fill=False, fliersize=2, ax=ax
    )
    ax.plot(
        range(3),
        printed.loc[method, "mean"],
        "D",
        color=COLOURS["paper"],
        label="paper's mean",
        zorder=5,
    )
    ax.set(title=method, xlabel="Number of keys", ylabel="TCAP (pooled)")
axes[1].legend(loc="lower right")
page.show(
    "TCAP over all combinations and seeds. Boxes span the middle half; undefined cases are left out."
)

# %% [markdown]
# TCAP is high for all three synthesizers, and it varies greatly between combinations. Most of the
# paper's means lie near our medians. But look at the two GANs with three keys. There the paper's
# mean is far below our median. Did we compute something different?
#
# ## Which average did the paper take?
#
# The paper's definition allows [two ways to average](05_tcap.ipynb). *Pooled* counts each victim
# who gets a guess once. *Per synthetic row* counts each matched synthetic row once.
#
# There is a second open question. If nobody gets a guess, TCAP is zero divided by zero. The paper
# says that it is then undefined, and yet its table has minima of exactly zero. Perhaps its
# undefined cases were counted as 0. That would matter a great deal. Take three combinations, with a
# TCAP of 0.9, 0.9 and undefined. Their mean is 0.9 if we leave the last one out, and 0.6 if we
# count it as zero.
#
# So there are four possible *readings* of the paper: two ways to average, each with the undefined
# cases left out or counted as zero. The folded cell computes the paper's Table 8 under each, and
# shows its means.

# %% tags=["hide-input"]
readings = {
    "per synthetic row": grid["per_synthetic"],
    "pooled": grid["pooled"],
    "per synthetic row, undefined as 0": grid["per_synthetic"].fillna(0),
    "pooled, undefined as 0": grid["pooled"].fillna(0),
}
by_run = [grid["method"], grid["key_count"], grid["seed"]]
table8 = {
    name: values.groupby(by_run, sort=False).agg(["min", "max", "mean", "std"]).sort_index()
    for name, values in readings.items()
}
averaged = {
    name: table.groupby(["method", "key_count"]).mean().loc[printed.index]
    for name, table in table8.items()
}
pd.DataFrame({"paper": printed["mean"]} | {name: table["mean"] for name, table in averaged.items()})

# %% [markdown]
# Those are the means, averaged over seeds. Counting undefined cases as zero matters most for the
# GANs with three keys, which is just where we differed from the paper. Few keys make large groups
# of synthetic rows, and a large group seldom agrees on anything. So with three keys it often
# happens that nobody gets a guess.
#
# To judge the fit we use all four of Table 8's statistics: minimum, maximum, mean and standard
# deviation. With three synthesizers and three numbers of keys, that makes 36 values. A reading's
# *distance* is the mean absolute difference between its 36 values and the paper's.

# %% tags=["hide-input"]
distance = pd.Series(
    {name: (table - printed).abs().mean(axis=None) for name, table in averaged.items()}
)
closest = distance.idxmin()
page.quote(closest=closest, distance=distance.min())
distance.to_frame("mean distance from Table 8")

# %% [markdown]
# The closest reading is **{glue:text}`closest`**, at a mean distance of {glue:text}`distance`. The
# paper's low means and large spreads with three keys appear only when undefined cases count as
# zero. The way of averaging is less clear, because those two readings are close to each other.
#
# Here is the table under the closest reading, which is the one that we judge below. Each statistic
# stands beside the paper's value. Choosing the best of four readings favours the paper a little,
# since one of four could fit well by luck.

# %% tags=["hide-input"]
averaged[closest].join(printed, rsuffix=" (paper)").sort_index(axis=1)

# %% [markdown]
# Compare the columns `mean` and `mean (paper)`. In both, TVAE is highest for every number of keys.
#
# Does that depend on counting the undefined cases as zero? Look back at the table of the four
# readings. TVAE has the highest mean under all four. But with three keys, most of its lead
# disappears when the undefined cases are left out, and in the box plots its median is then no
# higher than the GANs'.
#
# ## The paper's claims
#
# That is the paper's main finding on this attack. To test it, we take TVAE's mean TCAP, and
# subtract that of the GAN with the higher one. We ask for a lead of at least 0.02. Each dot is one
# combination of a run of each synthesizer, and the diamond is the paper's run.

# %% tags=["hide-input"]
means = table8[closest]["mean"].unstack("method")
contests = unpaired(means)
gap = contests["CopulaGAN"] - contests["CTGAN"]
hardest = (
    grid.query("method == 'TVAE' and key_count > 3")
    .sort_values("pooled")
    .groupby(["seed", "key_count"])["target"]
    .first()
)
lead = contests["TVAE"] - contests.drop(columns="TVAE").max(axis=1)
printed_means = printed["mean"].unstack("method")
printed_lead = printed_means["TVAE"] - printed_means.drop(columns="TVAE").max(axis=1)
page.main_claim(
    MainClaim(
        name="tvae-tcap",
        where="Table 8 and section 5",
        statement="An attacker who looks up a victim in the table does best through TVAE.",
        measure="Mean TCAP of TVAE, less that of the riskier GAN",
        ours={f"{keys} keys": lead[keys] for keys in printed_lead.index},
        paper={f"{keys} keys": value for keys, value in printed_lead.items()},
        at_least=0.02,
        reasons={
            "reproduced": "TVAE drops rare values, so more of its groups agree on the common answer. As this part's conclusion shows, the attack does as well on people who were never in the data, so a high TCAP is no sign of a leak here.",
            "differs": "In too many runs a GAN's TCAP is about as high as TVAE's, or higher.",
        },
    )
)

# %% [markdown]
# The next table checks the 36 printed values, and three smaller statements of the paper's text.

# %% tags=["hide-input"]
cells = [
    Claim.value(
        "",
        f"{method}, {keys} keys, {statistic}",
        f"{value:.3f}",
        table8[closest].loc[(method, keys), statistic],
        within=(0, 1),
    )
    for (method, keys, statistic), value in printed.stack().items()
]
page.claims(
    Claim.group("Table 8", f"All statistics, under the closest reading ({closest})", cells),
    Claim.holds(
        "Section 5",
        "TVAE's mean TCAP is at least 0.8",
        means["TVAE"] >= 0.8,
        ours=f"{means['TVAE'].min():.3f} to {means['TVAE'].max():.3f}",
    ),
    Claim.holds(
        "Section 4.4.3",
        "CopulaGAN is riskier than CTGAN with 3 and 4 keys, and safer with 5",
        (gap[3] > 0) & (gap[4] > 0) & (gap[5] < 0),
        ours=f"differences of {gap.min():.3f} to {gap.max():.3f}",
    ),
    Claim.holds(
        "Section 4.4.3",
        "With 4 or 5 keys, TVAE's lowest TCAP has workclass as its target",
        hardest == "workclass",
        ours=f"most often: {hardest.mode()[0]}",
    ),
    under="tvae-tcap",
)

# %% [markdown]
# ## What can go wrong
#
# An average of TCAP does not say how often the attacker gets to guess at all. One right guess about
# one person gives a TCAP of 1, and so do right guesses about everyone. The next table gives three
# shares for each synthesizer, as means over the combinations and seeds.

# %% tags=["hide-input"]
reach = grid.assign(undefined=grid["pooled"].isna(), matched=grid["matched_rows"] / len(train))
reach = reach.groupby("method", sort=False)[["undefined", "matched", "disclosed"]].mean()
page.quote(**{f"matched_{method}": f"{share:.1%}" for method, share in reach["matched"].items()})
matched_real = tcap_grid(train, train, columns=columns)["matched_rows"].mean() / len(train)
page.quote(matched_real=f"{matched_real:.1%}")
reach.set_axis(["combinations undefined", "people given a guess", "people guessed rightly"], axis=1)

# %% [markdown]
# Through CTGAN, the attacker gets a guess about only {glue:text}`matched_CTGAN` of people, against
# {glue:text}`matched_TVAE` through TVAE. TVAE has lost rare values, so more of its groups are
# unanimous. Suppose that a real group has 95 people of one race and 5 of another. A faithful table
# keeps both, and the attacker makes no guess. A table that has lost the five gives a guess, and
# that guess is right for 95%.
#
# That is only part of the explanation. Through the real table itself, the attacker would get a
# guess about {glue:text}`matched_real` of people, so it is the GANs that are unusual. They write a
# few rows that hardly occur in reality, such as [female husbands](07_synthesis.ipynb). One such row
# is enough to stop a large group from agreeing. This attacker then says nothing, although the
# group's most common value would still be a good guess.
#
# The table's first column explains the low means: the GANs look safest with three keys largely
# because their undefined cases were scored as zero. A zero should mean that the attacker guessed
# and was always wrong. Here it often means that the attacker said nothing.
#
# Finally, the guess in our example is right for 95% of *anyone* with those keys, whether they were
# in the data or not. So a high TCAP does not yet show that a synthesizer has leaked its training
# rows.
#
# ## Summary
#
# - With six columns and three to five keys there are 96 attacks, and their results vary greatly.
# - Table 8 needs undefined cases counted as zero. It does not settle which way of averaging was
#   used.
# - TVAE has the highest TCAP, as the paper finds.
# - TCAP rests on few people here, and it does not separate leakage from population knowledge.
#   [Baselines do](11_beyond.ipynb).

# %% tags=["remove-input"]
medians = grid.groupby(["method", "key_count"])["pooled"].median()
above = medians - printed["mean"]
zeroed = averaged["pooled"]["mean"] - averaged["pooled, undefined as 0"]["mean"]
pooled_means = averaged["pooled"]["mean"].unstack()[3]
gans = [("CTGAN", 3), ("CopulaGAN", 3)]
page.expect(
    {
        "The third line is TCAP, and it is high": one.pooled > 0.8,
        "But most victims get no guess": one.matched_rows < len(train) / 2,
        "Most of the paper's means lie near our medians": (above.abs() < 0.07).mean() > 0.5,
        "There the paper's mean is far below our median": above[gans] > 0.1,
        "matters most for the GANs with three keys": set(zeroed.nlargest(2).index) == set(gans),
        "In both, TVAE is highest for every number of keys": averaged[closest]["mean"]
        .unstack()
        .idxmax()
        == "TVAE",
        "TVAE has the highest mean under all four": [
            table["mean"].unstack().idxmax().eq("TVAE").all() for table in averaged.values()
        ],
        "most of its lead disappears": pooled_means["TVAE"] - pooled_means.drop("TVAE").max()
        < lead[3].mean() / 2,
        "its median is then no higher than the GANs'": medians["TVAE", 3] <= medians[gans].max(),
        "appear only when undefined cases count as zero": "as 0" in closest,
        "TVAE has lost rare values, so more of its groups are unanimous": reach["matched"].idxmax()
        == "TVAE",
        "the GANs look safest with three keys": means.groupby("key_count")
        .mean()
        .drop(columns="TVAE")
        .idxmin()
        == 3,
        "Table 8 needs undefined cases counted as zero": "as 0" in closest,
        "TVAE has the highest TCAP, as the paper finds": lead.groupby("key_count").mean() > 0,
        "it is the GANs that are unusual": (reach["matched"] - matched_real).abs().idxmin()
        == "TVAE",
        "TCAP rests on few people here": reach["matched"] < 0.5,
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: synthesis-table-attack-1
# Which targets are easiest to guess? Compare each target's mean TCAP with the share of its most
# common value. The table `grid` holds every combination of every run.
# ```
#
# ```{solution-start} synthesis-table-attack-1
# :class: dropdown
# ```
#
# The share of the most common value is the score of an attacker who always guesses that value, and
# needs no synthetic table. We put it in the last column.

# %%
commonest = train[columns].apply(lambda column: column.value_counts(normalize=True).iloc[0])
grid.pivot_table("pooled", "target", "method").assign(majority=commonest)

# %% [markdown]
# The choice of target moves TCAP more than the choice of synthesizer does. `race` scores about what
# a constant guess would. `marital_status` scores well above that, because `relationship` nearly
# determines it.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: synthesis-table-attack-2
# Let the attacker know age as well. What happens to the share of people who are given a guess about
# income?
# ```
#
# ```{solution-start} synthesis-table-attack-2
# :class: dropdown
# ```

# %%
choices = {"five keys": columns[:5], "and age": [*columns[:5], "age"]}
guessed = pd.DataFrame(0.0, ["CTGAN", "TVAE", "CopulaGAN"], list(choices))
for method in guessed.index:
    for label, keys in choices.items():
        score = tcap(train, synthetic[method, 0], keys=keys, target="income")
        guessed.loc[method, label] = score.matched_rows / len(train)
guessed

# %% [markdown]
# Many more people get a guess. Finer keys make smaller groups, and small groups are more often
# unanimous. Six coarse columns understate what an attacker can try.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: synthesis-table-attack-3
# Write `mean_tcap(real, made, k)`. It runs every attack with `k` keys on the columns of the two
# tables, and returns two means of the pooled TCAP. The first leaves the undefined cases out, and
# the second counts them as zero. You may call `tcap`, but not `tcap_grid`. A case is undefined when
# its `matched_rows` is 0. You may assume that at least one case is defined.
# ```


# %% tags=["stub"]
def mean_tcap(real, made, k):
    """A pair of means: with the undefined cases left out, and with them counted as zero."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_mean_tcap(answer):
    def table(*rows):
        return pd.DataFrame([list(row) for row in rows], columns=["a", "b", "c"])

    found = answer(table("xxx", "yyy"), table("xxx", "yyy"), 2)
    assert np.shape(found) == (2,), "Return two numbers."
    assert np.allclose(found, 1), "Against a copy every guess is right, so both means are 1."
    left_out, as_zero = answer(table("xxx"), table("xxy"), 1)
    assert np.isclose(as_zero, 1 / 3), (
        f"This case has six attacks with one key: two are right, two wrong, and two undefined. As zeros they give 1/3, but you give {as_zero:g}."
    )
    assert np.isclose(left_out, 0.5), (
        f"Two right and two wrong attacks have a mean of 0.5, but you give {left_out:g}. A TCAP of 0 is not an undefined one."
    )
    left_out, as_zero = answer(table("xxx"), table("xxx", "xxy"), 2)
    assert np.allclose([left_out, as_zero], [1, 2 / 3]), (
        "Of three attacks with two keys, two are right and one is undefined. Is k the number of keys?"
    )
    found = answer(table("xxx", "yyy"), table("xxx"), 1)
    assert np.allclose(found, 1), "People who get no guess do not lower the pooled TCAP."
    found = answer(table("xxx", "yyy", "yyy", "yyx"), table("xxx", "yyy"), 1)
    assert np.allclose(found, 5 / 6), "Use the pooled TCAP, in which each real person counts once."


page.check(check_mean_tcap, mean_tcap)

# %% [markdown]
# ```{solution-start} synthesis-table-attack-3
# :class: dropdown
# ```
#
# We collect the defined scores, and count all the attacks. Both means have the same sum, and differ
# only in what they divide by.

# %%
from itertools import combinations


def mean_tcap(real, made, k):
    defined, attacks = [], 0
    for keys in combinations(real.columns, k):
        for target in real.columns.difference(keys):
            score = tcap(real, made, keys=list(keys), target=target)
            attacks += 1
            if score.matched_rows > 0:
                defined.append(score.pooled)
    return sum(defined) / len(defined), sum(defined) / attacks


page.check(check_mean_tcap, mean_tcap)

# %% [markdown]
# A common mistake is to fill the undefined cases with zero first, and later to remove the zeros.
# That also removes the attacks that guessed and were always wrong, so the first mean is too high.
# Once the two kinds of zero are mixed, they cannot be separated. A reader of Table 8 has the same
# problem.


# %%
def dropping_zeros(real, made, k):
    scores = tcap_grid(real, made, columns=list(real), key_counts=[k])["pooled"].fillna(0)
    return scores[scores > 0].mean(), scores.mean()


page.check(check_mean_tcap, dropping_zeros)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
