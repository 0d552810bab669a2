# %% [markdown]
# # Project: advise on a synthetic release
#
# A labour office holds a survey of a few thousand workers. A university has asked for a synthetic
# copy, to use in its classes. The office's director asks you: *which table should we release, and
# what may we promise the workers?*
#
# You will write a {term}`synthesizer` with one setting, measure its {term}`utility`, attack it, and
# write your advice. Allow about four hours. You need [the first page of this
# part](01_question.ipynb), the {term}`cross-table` from [the page on
# associations](03_associations.ipynb), and the {term}`confidence interval` from [the page on
# overlap](04_overlap.ipynb). Use NumPy and pandas, and not the book's own synthesizers or attacks.
#
# ```{admonition} You will learn
# :class: tip
# - to carry out a whole study of utility and risk, with baselines for both
# - to give an attack's result with its uncertainty
# - to write advice that claims no more than the evidence shows
# ```

# %% tags=["parameters"]
people = 4000  # workers in each of the three samples | 200..15000 | quick: 500
limit = 0.04  # the largest excess that the director accepts | 0.0..1.0

# %%
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab.compendium import Page
from privtab.data import load_adult

page = Page("synthesis/14_project", globals(), data="three samples of UCI Adult")

# %% [markdown]
# ## The data and the rules
#
# We take seven columns of {term}`Adult`, and treat each of them as a category, even age. We cut
# three samples that have no person in common.
#
# - `members` is the office's survey. It is the only table that your synthesizer may read.
# - `control` holds the {term}`control rows`. You attack these people too, for comparison.
# - `fresh` stands for a perfect synthesizer. Treat it as one more release.

# %%
columns = ["sex", "marital_status", "age", "education", "occupation", "hours_per_week", "income"]
shuffled = load_adult()[columns].sample(3 * people, random_state=0).astype(str)
members, control, fresh = (shuffled[start::3].reset_index(drop=True) for start in range(3))
members.head(3)

# %% tags=["remove-input"]
page.quote(people=people, limit=f"{limit:g}")

# %% [markdown]
# These are the first three of the {glue:text}`people` {term}`members <member>`. In the office's
# {term}`threat model`, the attacker sees the release, and knows the first six columns of a victim.
# Those are the {term}`keys`, and `income` is the {term}`target`.
#
# The director has a rule. The attack's {term}`excess` must be at most {glue:text}`limit` (the
# parameter `limit`), even at the upper end of its 95% confidence interval. Among the releases that
# pass, she wants the most useful. The next cell draws the study.

# %% tags=["hide-input"]
page.diagram(
    {
        "members": (0, 0, "Members", "blue"),
        "release": (1, 0, "Task 1\nRelease", "orange"),
        "utility": (2, 0, "Task 2\nError of the pairs", "green"),
        "victims": (0, 1.2, "Keys of members\nand control rows", "blue"),
        "attack": (1, 1.2, "Task 3\nGuesses", "orange"),
        "excess": (2, 1.2, "Task 4\nExcess", "green"),
        "advice": (3, 0.6, "Task 5\nAdvice", "grey"),
    },
    [
        ("members", "release"),
        ("release", "utility"),
        ("release", "attack"),
        ("victims", "attack"),
        ("attack", "excess"),
        ("utility", "advice"),
        ("excess", "advice"),
    ],
    "The five tasks. Each of the first four is one function, with a check of its own.",
)

# %% [markdown]
# ## Task 1: a synthesizer with a memory
#
# On the first page we met two extremes: drawing separate columns, and drawing whole rows. Your
# synthesizer can move from one to the other. It writes a row one column at a time, in the table's
# order. Its setting is a whole number $m$, called `memory`. For each column, it looks back at the
# last $m$ values that it has written in this row. It finds the real rows that have those same
# values, picks one of them at random, and copies that row's value for the new column.
#
# For example, let `memory` be 2, and let the row so far be (Female, Divorced, 45). To choose the
# education, pick a real divorced person aged 45, of either sex. With a memory of 0, any real row
# may be picked. If fewer than $m$ columns come before, use all of them.
#
# ```{exercise}
# :label: synthesis-project-1
# Write this synthesizer. Explain in one sentence why there is always a real row to pick. Hint for
# speed: `table.groupby(names).indices` gives the positions of the rows in each group.
# ```


# %% tags=["stub"]
def chain(table, memory, size, rng):
    """A DataFrame of `size` synthetic rows, with the columns of `table` in the same order."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_chain(answer):
    table = pd.DataFrame({"a": list("xxxxxxyy"), "b": list("pppqqqpq"), "c": list("xxxxxxyy")})
    table["d"] = table["c"]
    made = [answer(table, memory, 1500, np.random.default_rng(0)) for memory in (0, 1, 2)]
    for each in made:
        assert np.shape(each) == (1500, 4) and list(each) == list(table), (
            "Return `size` rows, with the table's columns in their order."
        )
        assert abs(each["c"].eq("x").mean() - 0.75) < 0.05, (
            "A column has the wrong shares. Pick a real row at random, not a distinct value."
        )
    assert made[0]["c"].eq(made[0]["d"]).mean() < 0.7, "A memory of 0 must give unrelated columns."
    assert made[1]["c"].eq(made[1]["d"]).all(), (
        "A memory of 1 must keep the link between adjacent columns. "
        "Look back at the synthetic row's own values."
    )
    assert made[1]["a"].eq(made[1]["c"]).mean() < 0.7, (
        "A memory of 1 must forget the column two places back. Pick a new real row for each column."
    )
    assert made[2]["a"].eq(made[2]["c"]).all(), "A memory of 2 must use both earlier columns."


page.check(check_chain, chain)

# %% [markdown]
# ```{solution-start} synthesis-project-1
# :class: dropdown
# ```
#
# We fill one column at a time, and treat together all the synthetic rows that look back at the same
# values. There is always a real row to pick, because the row that gave us the last value has all
# the values that we now look back at.


# %%
def chain(table, memory, size, rng):
    made = pd.DataFrame(index=range(size))
    for place, name in enumerate(table.columns):
        earlier = list(table.columns[max(0, place - memory) : place])
        picked = rng.integers(len(table), size=size)
        if earlier:
            candidates = table.groupby(earlier).indices
            for values, positions in made.groupby(earlier).indices.items():
                picked[positions] = rng.choice(candidates[values], len(positions))
        made[name] = table[name].to_numpy()[picked]
    return made


page.check(check_chain, chain)

# %% [markdown]
# A common mistake is to pick among the *distinct* rows. Rare rows then become as probable as common
# ones.


# %%
def from_distinct_rows(table, memory, size, rng):
    return chain(table.drop_duplicates(), memory, size, rng)


page.check(check_chain, from_distinct_rows)

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## Task 2: measure the utility
#
# The students will mostly make cross-tables of two columns. So for each pair of columns, compare
# the share $p_j$ of real rows in each cell $j$ of the cross-table with the share $q_j$ of synthetic
# rows:
#
# $$
# \text{distance} = \frac{1}{2} \sum_j \lvert p_j - q_j \rvert.
# $$
#
# This is the {term}`total variation distance`: the share of rows that would have to move to another
# cell to make the two cross-tables equal. For the shares $(0.5, 0.5, 0)$ and $(0.5, 0.25, 0.25)$ it
# is 0.25.
#
# ```{exercise}
# :label: synthesis-project-2
# Write a function that gives the mean of this distance over all pairs of columns. The two tables
# may differ in size, and either may have a combination that the other lacks.
# ```


# %% tags=["stub"]
def pair_error(real, synthetic):
    """The mean total variation distance of the cross-tables of all pairs of columns."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_pair_error(answer):
    real = pd.DataFrame({"a": list("xxyy"), "b": list("ppqq"), "c": list("uuuu")})
    assert abs(answer(real, pd.concat([real, real], ignore_index=True))) < 1e-9, (
        "A table with every row doubled has the same shares, so its error is 0."
    )
    other = real.assign(b=list("pqpq"))
    found = answer(real[["a", "b"]], other[["a", "b"]])
    assert np.isclose(found, 0.5), (
        f"Half of the rows must move, but you give {found:.3f}. "
        "Did you count the cells that only one table has, and halve the sum?"
    )
    assert np.isclose(answer(real, other), 1 / 6), "Take the mean over all three pairs of columns."


page.check(check_pair_error, pair_error)

# %% [markdown]
# ```{solution-start} synthesis-project-2
# :class: dropdown
# ```
#
# `value_counts` gives the shares of the combinations that occur. With `fill_value=0`, a combination
# that one table lacks has the share 0 there.


# %%
def pair_error(real, synthetic):
    distances = []
    for pair in combinations(real.columns, 2):
        p = real.value_counts(list(pair), normalize=True)
        q = synthetic.value_counts(list(pair), normalize=True)
        distances.append(p.sub(q, fill_value=0).abs().sum() / 2)
    return np.mean(distances)


page.check(check_pair_error, pair_error)

# %% [markdown]
# A common mistake is to write `p - q`. A cell that one table lacks is then a missing value, which
# `sum` skips. So invented and lost combinations cost nothing.


# %%
def skipping_cells(real, synthetic):
    distances = []
    for pair in combinations(real.columns, 2):
        p, q = (table.value_counts(list(pair), normalize=True) for table in (real, synthetic))
        distances.append((p - q).abs().sum() / 2)
    return np.mean(distances)


page.check(check_pair_error, skipping_cells)

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## Task 3: attack the release
#
# With six keys, many victims match no synthetic row exactly. The attacker of {term}`TCAP` would
# make no guess about them. Yours will look for the *nearest* rows.
#
# ```{exercise}
# :label: synthesis-project-3
# For each victim, count the keys on which each row of the release agrees with them. Take all the
# rows with the highest count, and guess their most common target. Break ties between targets as you
# like. The table `known` holds only the victims' keys, so your attack cannot read the answer by
# accident. Hint for speed: turn the values into whole numbers first, with the same numbers in both
# tables.
# ```


# %% tags=["stub"]
def nearest_guesses(release, known, target):
    """One guess of `target` for each row of `known`, in order."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_nearest_guesses(answer):
    rows = ["aaaL", "aaaH", "aaaH", "abbL", "bbbL", "bbbL", "cccM"]
    release = pd.DataFrame(map(list, rows), columns=["k1", "k2", "k3", "pay"])
    known = pd.DataFrame(map(list, ["ccc", "aaa", "zcc", "azb"]), columns=["k1", "k2", "k3"])
    found = list(answer(release, known, "pay"))
    assert len(found) == 4, "Return one guess for each victim."
    assert found[0] == "M", "One row matches this victim exactly, so guess its target."
    assert found[1] == "H", "Several rows are equally near. Let all of them vote."
    assert found[2:] == ["M", "L"], "With no exact match, use the rows that agree on the most keys."
    release = pd.DataFrame(map(list, ["aaaH", "aabL", "aacL"]), columns=release.columns)
    assert list(answer(release, known, "pay"))[1] == "H", (
        "Only the nearest rows vote, even if many others are almost as near."
    )


page.check(check_nearest_guesses, nearest_guesses)

# %% [markdown]
# ```{solution-start} synthesis-project-3
# :class: dropdown
# ```
#
# Here is the plain version. For each victim, it counts the agreeing keys of every row, and lets the
# best rows vote.


# %%
def plain_guesses(release, known, target):
    guesses = []
    for _, victim in known.iterrows():
        agreement = (release[known.columns] == victim).sum(axis=1)
        nearest = release.loc[agreement == agreement.max(), target]
        guesses.append(nearest.mode().iloc[0])
    return np.array(guesses)


page.check(check_nearest_guesses, plain_guesses)

# %% [markdown]
# That earns full marks, but the whole study would take some minutes with it, because comparing text
# is slow. The next version does the same with small whole numbers. `pd.factorize` numbers the
# values of a column of the release. `get_indexer` gives a victim's values the same numbers, and
# $-1$, which matches nothing, to a value that the release lacks. `np.bincount` counts the votes for
# each target.


# %%
def nearest_guesses(release, known, target):
    published, wanted = [], []
    for key in known.columns:
        numbers, values = pd.factorize(release[key])
        published.append(numbers)
        wanted.append(values.get_indexer(known[key]))
    published, wanted = np.array(published, np.int16), np.array(wanted, np.int16)
    targets, names = pd.factorize(release[target], sort=True)
    guesses = []
    for victim in wanted.T:
        agreement = (published == victim[:, None]).sum(axis=0, dtype=np.int8)
        votes = np.bincount(targets[agreement == agreement.max()])
        guesses.append(votes.argmax())
    return names.to_numpy()[guesses]


page.check(check_nearest_guesses, nearest_guesses)

# %% [markdown]
# A common mistake is to use only the first of the nearest rows. The guess then depends on the order
# of the release, and wastes the other rows' evidence.


# %%
def first_row_only(release, known, target):
    guesses = []
    for _, victim in known.iterrows():
        agreement = (release[known.columns] == victim).sum(axis=1)
        guesses.append(release.loc[agreement.idxmax(), target])
    return guesses


page.check(check_nearest_guesses, first_row_only)

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## Task 4: the excess, with its interval
#
# Let the attack be right about a share $a$ of $n$ members, and a share $c$ of $m$ control rows. The
# excess is $a - c$. Other people would give other shares, so the excess has a
# {term}`standard error`. The variance of a share $a$ among $n$ independent people is
# $a (1 - a) / n$, and the variances of the two groups add:
#
# $$
# \text{SE} = \sqrt{\frac{a (1 - a)}{n} + \frac{c (1 - c)}{m}}.
# $$
#
# ```{exercise}
# :label: synthesis-project-4
# Write a function that gives the excess and its 95% confidence interval. Each argument is an array
# that holds True for a right guess, and False for a wrong one.
# ```


# %% tags=["stub"]
def excess_interval(on_members, on_control):
    """The three numbers (excess, lower end, upper end)."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_excess_interval(answer):
    excess, lower, upper = answer(np.arange(100) < 80, np.arange(400) < 200)
    assert np.isclose(excess, 0.3), "The accuracies are 0.8 and 0.5, so the excess is 0.3."
    assert np.allclose([lower, upper], [0.2075, 0.3925], atol=1e-3), (
        "The interval should be 0.3 ± 0.092. Both groups are uncertain, and each has its own size."
    )
    excess, _, _ = answer(np.arange(10) < 4, np.arange(10) < 6)
    assert np.isclose(excess, -0.2), "An excess can be negative by chance. Keep its sign."


page.check(check_excess_interval, excess_interval)

# %% [markdown]
# ```{solution-start} synthesis-project-4
# :class: dropdown
# ```


# %%
def excess_interval(on_members, on_control):
    a, c = np.mean(on_members), np.mean(on_control)
    variance = a * (1 - a) / len(on_members) + c * (1 - c) / len(on_control)
    reach = 1.96 * np.sqrt(variance)
    return a - c, a - c - reach, a - c + reach


page.check(check_excess_interval, excess_interval)

# %% [markdown]
# A common mistake is to treat the accuracy on the control rows as exact. The interval is then too
# narrow, and a release can pass the rule by luck.


# %%
def members_only(on_members, on_control):
    a, c = np.mean(on_members), np.mean(on_control)
    reach = 1.96 * np.sqrt(a * (1 - a) / len(on_members))
    return a - c, a - c - reach, a - c + reach


page.check(check_excess_interval, members_only)

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## Task 5: the study, and your advice
#
# ```{exercise}
# :label: synthesis-project-5
# Make a release of the survey's size for each memory from 0 to 6, and add `fresh` as an eighth. For
# each, report the pair error against `members`, the attack's accuracy on both groups, and the
# excess with its interval. Draw one figure of risk against error, and apply the director's rule.
#
# Then try to prove your own choice wrong, with one more test that the rule does not ask for. For
# example, count how many members, and how many control rows, appear whole in the release.
#
# Last, write at most 400 words to the director, who knows no statistics. Say which table to
# release, what the students can and cannot learn from it, what an attacker gains, and what the
# office must *not* promise.
# ```
#
# ## Marking guide
#
# | Part | Points | Full marks | Half marks |
# |---|---|---|---|
# | 1. Synthesizer | 20 | Passes its check, reads only `members`, and explains why a row always exists | Right for memories 0 and 1 only, or no explanation |
# | 2. Utility | 10 | Passes its check | Right except for cells that one table lacks |
# | 3. Attack | 15 | Passes its check, and gives every victim a guess | Exact matches only, or one nearest row only |
# | 4. Excess | 10 | Passes its check | The right excess, with a wrong interval |
# | 5. Study | 15 | All eight releases, a labelled figure with intervals, and the rule applied to the upper end | No `fresh` baseline, or no intervals |
# | 5. Further test | 10 | A new test, on members and on control rows, with its meaning stated | A test with no control rows |
# | 5. Advice | 20 | A clear choice from the evidence; separates population knowledge from a leak; names two limits | A choice with numbers, but no limits, or a claim that the table is anonymous |
#
# The total is 100. Another seed may lead to another choice, and that loses no marks. Advice to
# release nothing can earn full marks, if the evidence supports it.

# %% [markdown]
# ```{solution-start} synthesis-project-5
# :class: dropdown
# ```
#
# We make the releases with a seed, so this is an {term}`experiment` that anyone can repeat. Then we
# measure each one.

# %%
rng = np.random.default_rng(0)
releases = {f"memory {memory}": chain(members, memory, people, rng) for memory in range(7)}
releases["fresh"] = fresh

study = {}
for name, release in releases.items():
    right = []
    for victims in (members, control):
        guesses = nearest_guesses(release, victims.drop(columns="income"), "income")
        right.append(guesses == victims["income"].to_numpy())
    study[name] = [pair_error(members, release), *np.mean(right, axis=1), *excess_interval(*right)]
study = pd.DataFrame(study, ["error", "members", "control", "excess", "lower", "upper"]).T
study

# %% [markdown]
# Read down the columns. From the shortest memory to the longest, the error falls and the excess
# rises. The longest memories differ only by chance, because a few columns already single out most
# members, and the rest of the row is then copied. The fresh sample holds no member, and its
# interval contains 0, as it should. Its error is far from 0, because two real samples differ by
# chance. A release with a *smaller* error than that is closer to these particular members than the
# population is. The figure shows the same numbers.

# %% tags=["hide-input"]
reach = study["upper"] - study["excess"]
plt.errorbar(study["error"], study["excess"], reach, fmt="o", capsize=3)
for name, row in study.iterrows():
    label = name.removeprefix("memory ")
    shift = {"2": (-10, -3), "4": (-10, -3), "5": (-3, 19)}.get(label, (5, -3))
    plt.annotate(label, (row["error"], row["excess"]), shift, textcoords="offset points")
plt.axhline(limit, color="C5", ls="--", label="the director's limit")
plt.axhline(0, color="#999999", lw=1)
plt.gca().set(xlabel="Error of the pairs", ylabel="Excess of the attack")
plt.margins(y=0.12)
plt.legend()
page.show("Risk against error. Each number is a memory, and each bar is a 95% confidence interval.")

# %% [markdown]
# The best place is the lower left corner. A release passes if its whole bar lies under the dashed
# line. We apply the rule to the synthetic releases, and then make the further test. It counts the
# people whose whole row, with all seven columns, appears in a release.

# %%
passed = study.drop("fresh").query("upper <= @limit")
choice = passed["error"].idxmin() if len(passed) else "memory 0"
print(f"the rule chooses: {choice if len(passed) else 'no release'}")

found = {}
for name in (choice, "memory 6", "fresh"):
    distinct = releases[name].drop_duplicates()
    found[name] = [len(victims.merge(distinct)) / people for victims in (members, control)]
found = pd.DataFrame(found, ["members found", "control rows found"]).T
found

# %% [markdown]
# A common row can appear by coincidence, and the control rows show how often that happens. For the
# fresh sample the two shares are about equal. But in the chosen release, members are found more
# often than control rows. So it passes the director's rule, and still carries a trace of who took
# part.
#
# The chosen release has about the same mean error as the fresh sample. Is it then as useful? We
# look at one pair of columns that stand far apart, sex and income. We also find the accuracy of an
# attacker who always answers "low".

# %%
high = {}
for name, table in {"members": members, choice: releases[choice], "fresh": fresh}.items():
    high[name] = table["income"].eq(">50K").groupby(table["sex"]).mean()
print(f"accuracy of always answering low: {members['income'].eq('<=50K').mean():.3f}")
pd.DataFrame(high).rename_axis("share with a high income")


# %% tags=["remove-input"]
def sex_gap(table):
    return table["income"].eq(">50K").groupby(table["sex"]).mean().diff().iloc[1]


page.quote(
    choice=choice,
    on_members=f"{study.loc[choice, 'members']:.0%}",
    on_control=f"{study.loc[choice, 'control']:.0%}",
    upper=f"{100 * study.loc[choice, 'upper']:.1f}",
    error=f"{study.loc[choice, 'error']:.0%}",
    fresh_error=f"{study.loc['fresh', 'error']:.0%}",
    members_found=f"{found.loc[choice].iloc[0]:.0%}",
    control_found=f"{found.loc[choice].iloc[1]:.0%}",
)
page.expect(
    {
        "the error falls and the excess rises": study["error"].iloc[6] < study["error"].iloc[0]
        and study["lower"].iloc[6] > study["upper"].iloc[0],
        "its interval contains 0": study.loc["fresh", "lower"] < 0 < study.loc["fresh", "upper"],
        "the link between sex and income, are weakened or lost": sex_gap(releases[choice])
        < 0.8 * sex_gap(members),
        "does about as well as I did": abs(
            study.loc[choice, "members"] - members["income"].eq("<=50K").mean()
        )
        < 0.03,
        "passes your rule": len(passed) > 0,
        "members are found more often than control rows": found.loc[choice].diff().iloc[1] < -0.01,
    }
)

# %% [markdown]
# The fresh sample keeps the difference between women and men, and the chosen release loses much of
# it. So two equal means can hide different faults. The fresh sample has only chance errors, in
# every pair. The release follows the members too closely in adjacent columns, and has a systematic
# error in distant ones. Here is one possible letter.
#
# > I advise you to release the table made with {glue:text}`choice`, for teaching only. It is the
# > most useful one that passes your rule.
# >
# > **What it is good for.** In a typical table of two columns, about {glue:text}`error` of its rows
# > are in the wrong place. A second real survey would differ from ours by {glue:text}`fresh_error`.
# > But those errors would be chance, and some of ours are not. Our method keeps only the links
# > between columns that stand close together. Others, such as
# > the link between sex and income, are weakened or lost. Students can practise on this table, but
# > should not report its results as facts.
# >
# > **What an attacker gains.** I played an attacker who knows six facts about a worker, and guesses
# > whether their income is high. I guessed correctly for {glue:text}`on_members` of our workers,
# > and for {glue:text}`on_control` of similar people who were never in the survey. Someone who
# > always answers "low" does about as well as I did. Allowing for chance, taking part added at most
# > {glue:text}`upper` right guesses in 100.
# >
# > **What we must not promise.** We must not call the table anonymous. The whole rows of
# > {glue:text}`members_found` of our workers appear in it, against {glue:text}`control_found` of
# > other people. So it gives some evidence of who took part. My results are averages, and a worker
# > with a rare job or age may be at greater risk. I tried only two tests, and another attacker may
# > do better. If taking part is itself a secret, release nothing until we have a method with a
# > guarantee.
#
# ```{solution-end}
# ```

# %% [markdown]
# ## What can go wrong
#
# - **The attack may be weak.** A small excess shows only that this attack failed. Run it on the
#   release with the longest memory: if it finds no leak there, it is broken.
# - **The choice uses the same numbers as the test.** Among several releases, one may pass by luck.
#   A careful study confirms its choice with a new seed and new control rows.
# - **The interval is about a mean.** It says nothing about the one worker with a rare job, and it
#   leaves out the variation between seeds.
#
# ## Summary
#
# - A study of a release needs a measure of utility, an attack, and a baseline for each.
# - One setting can move a synthesizer from useless to copying. The word "synthetic" does not say
#   where it stands.
# - A test can show that a release leaks, but never that it is safe. For a promise that holds
#   against every attack we need {term}`differential privacy`, and [the next
#   part](../../book/part_diffusion.md) adds it to a synthesizer.

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
