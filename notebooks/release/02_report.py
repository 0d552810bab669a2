# %% [markdown]
# # Reading the report
#
# A release comes with a report, which someone must read and approve, by signing it. It answers two
# questions: is the table safe to publish, and what is it fit for? The person who signs should know
# how the report reaches those answers, and when it would be wrong. On this page we make its main
# comparisons by hand, read a real report, and then try to mislead it.
#
# You need [the first release of this part](01_own_table.ipynb), and the idea that a score means
# little without [a baseline](../synthesis/11_beyond.ipynb).
#
# *Joins the measures of Part I and the attacks of Part II.*
#
# ```{admonition} You will learn
# :class: tip
# - how a column is judged, and why one score is not enough
# - how to tell a fault from sampling error
# - how a classifier measures the likeness of two tables
# - why every attack is run on control rows too
# - what a clean report cannot tell you
# ```

# %% tags=["parameters"]
dataset = "adult"  # the table | adult, cardio
rows = 49000  # most rows in each part of the split | 4096..49000 | quick: 4096
epsilon = 2.0  # the whole budget | 0.5..20
seeds = 3  # draws of each planted leak | 1..50 | quick: 1

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab.compendium import Page
from privtab.data import load_task, split
from privtab.report import Case, Question, gather, sections
from privtab.steward import assess, release

page = Page("release/02_report", globals(), data=dataset)
task = load_task(dataset, rows=rows)

# %% [markdown]
# ## What the report compares
#
# Before a release fits anything, it sets aside a random tenth of the people. Their rows are the
# {term}`control rows`: real rows that the synthesizer never sees. The other people are the
# {term}`members <member>`. The report then has three tables to compare, as the diagram shows.

# %% tags=["hide-input"]
page.diagram(
    {
        "real": (0, 1, "The real\ntable", "orange"),
        "members": (1, 1, "Members", "orange"),
        "control": (1, 2, "Control rows", "orange"),
        "model": (1, 0, "Synthesizer", "blue"),
        "synthetic": (2, 0, "Synthetic\ntable", "green"),
        "report": (2, 1, "Measures\nand attacks", "grey"),
        "answers": (3, 1, "Is it safe?\nFit for what?", "grey"),
    },
    [
        ("real", "members"),
        ("real", "control"),
        ("members", "model"),
        ("model", "synthetic"),
        ("synthetic", "report"),
        ("members", "report"),
        ("control", "report"),
        ("report", "answers"),
    ],
    "The report reads the synthetic table (green) and both groups of private rows (orange). Only the members reach the synthesizer.",
)

# %% [markdown]
# Two arrows go from private rows straight into the measures, and no noise is added on the way. So
# the report must be kept as secret as the real table. It is never published.
#
# ## Judging one column
#
# Cut a column into bins. Let $p_b$ be the share of the real rows in bin $b$, and $q_b$ the share of
# the synthetic rows. Recall that the {term}`total variation distance` is
#
# $$
# \mathrm{TVD} = \frac{1}{2} \sum_b |p_b - q_b| .
# $$
#
# It is the share of the rows that would have to move to another bin to make the two
# {term}`histograms <histogram>` equal.
#
# Here are 1,000 made-up bills, and a second sample from the same population. The second sample is
# what a perfect synthesizer would give. We cut both at the same edges, into ten bins that each hold
# a tenth of the first sample.

# %%
rng = np.random.default_rng(0)
bills, second = rng.lognormal(5, 0.5, (2, 1000))
edges = np.quantile(bills, np.arange(1, 10) / 10)


def shares(values):
    bins = np.digitize(values, edges)  # the bin of each value, from 0 to 9
    return np.bincount(bins, minlength=10) / len(values)


def distance(first, other):
    return np.abs(shares(first) - shares(other)).sum() / 2


print("Shares of the second sample:", shares(second))
print(f"Distance between two real samples: {distance(bills, second):.3f}")

# %% [markdown]
# Each share is a little above or below a tenth. So the distance is not zero, although nothing is
# wrong with the second sample. The difference that chance alone makes between two samples of one
# population is called {term}`sampling error`.
#
# How large can it be? If both samples come from one population, it is an accident which bill is in
# which sample. So we may put all the bills together, divide them again at random into two halves,
# and measure the distance between the halves. Repeating this shows what chance can do. The method
# is called a {term}`permutation test`.

# %%
pooled = np.append(bills, second)
by_chance = []
for _ in range(1000):
    shuffled = rng.permutation(pooled)
    by_chance.append(distance(shuffled[:1000], shuffled[1000:]))
by_chance = np.array(by_chance)

print(f"By chance: {by_chance.mean():.3f} on average, and {by_chance.max():.3f} at most")
print(f"Divisions with a distance above 0.05: {np.mean(by_chance > 0.05):.0%}")

# %% [markdown]
# Our distance is an ordinary one among these. And a fixed limit such as 0.05 would reject about
# half of all perfect tables of this size. So the report asks two things before it names a fault.
#
# 1. The difference must be larger than chance could explain. This protects a small table, whose
#    sampling error is large.
# 2. What remains after the average of chance is subtracted must be large enough to matter. This
#    protects a large table, in which even a harmless difference is beyond chance.
#
# For our bills, subtract the average of chance from the distance that we measured. Only about one
# row in a hundred remains, so the second sample passes on both counts.
#
# ### A small distance is not enough
#
# Let a generator get just five of the bills badly wrong. We measure the distance again, and also
# the mean bill.

# %%
spoiled = second.copy()
spoiled[:5] = 150_000
print(f"Distance: {distance(bills, spoiled):.3f}")
print(f"Mean: {spoiled.mean():.0f}, where the real one is {bills.mean():.0f}")

# %% [markdown]
# The distance has hardly changed, because at most five rows have moved to another bin. The distance
# does not ask how far they moved. But the mean is now several times too large, so anyone who adds
# up the bills is badly misled.
#
# The reverse can happen too: the mean is right, and a group of people is missing. Let a generator
# make no bill from 140 to 150. It puts each of those bills a little lower or a little higher.

# %%
in_band = (second > 140) & (second < 150)
holed = np.where(in_band, second + rng.choice([-10, 10], 1000), second)
print(f"Distance: {distance(bills, holed):.3f}")
print(f"Mean: {holed.mean():.0f}, where the real one is {bills.mean():.0f}")
for name, values in {"real": bills, "synthetic": holed}.items():
    print(f"Bills from 140 to 150, {name}: {np.sum((values > 140) & (values < 150))}")

# %% [markdown]
# The distance and the mean look ordinary, because the bins are wider than the fault. But a user who
# studies such bills finds none. We call this a *hole*. The report searches every band that holds 3%
# of the real rows, and raises an alarm if one keeps under a quarter of its share.
#
# The distance also overlooks a rare class that has vanished, a few codes that do not exist, and
# prices that have stopped ending in .99. So the report checks the values of each column too. It
# also compares the 1st and 99th *percentiles*, the numbers below which 1% and 99% of the rows lie.
#
# The folded cell asks for the report's judgement of four columns: the second sample, the two
# spoiled ones, and a rare diagnosis that the generator has lost. The report calls a column *fit* if
# it is good enough to use. This has nothing to do with fitting a model.

# %% tags=["hide-input"]
diagnosis = np.where(rng.random(1000) < 0.02, "rare", "common")
copies = {"second sample": second, "five wrong": spoiled, "a hole": holed}
toy = pd.DataFrame(dict.fromkeys(copies, bills) | {"diagnosis": diagnosis})
judged = gather(Case(toy, pd.DataFrame(copies | {"diagnosis": "common"})), Question())
sections.column_verdicts(judged)

# %% [markdown]
# The second sample is fit. One spoiled column fails for its mean, and the other for its hole. The
# diagnosis fails because it has become a constant. The distance alone would have passed all four.
# In a whole report, the name of each column is a link to bars that show its fault.
#
# ## Judging whole rows
#
# Every column can be right while the rows are wrong. Here are 100 real and 100 synthetic people,
# counted by age and pay. In both tables half are young, and half have low pay. But only in the real
# table do the young usually earn less.

# %%
kinds = ["young, low pay", "young, high pay", "old, low pay", "old, high pay"]
counts = pd.DataFrame({"real": [40, 10, 10, 40], "synthetic": [25, 25, 25, 25]}, index=kinds)
counts

# %% [markdown]
# One way to see the fault is to take the total variation distance over this {term}`cross-table`.
# Each of its four shares is off by 0.15, so the distance is $4 \times 0.15 / 2 = 0.3$. The report
# does this for tables of three columns, and calls the mean the {term}`three-way error`.
#
# A second way looks at all the columns at once. Mix the two tables, and ask a {term}`classifier`
# for the chance that a row is synthetic. This chance is the row's *propensity*. In our toy, 65 rows
# are young with low pay, and 25 of them are synthetic. So the best answer for such a row is
# $25/65 \approx 0.385$. If the tables were alike, the best answer would be $1/2$ for every row.
#
# ```{admonition} Definition: pMSE
# :class: note
# Mix equally many real and synthetic rows, $N$ in all. Let $c_i$ be a classifier's chance that row
# $i$ is synthetic. The propensity mean squared error, or {term}`pMSE`, is
#
# $$
# \mathrm{pMSE} = \frac{1}{N} \sum_{i=1}^{N} \left( c_i - \frac{1}{2} \right)^2 .
# $$
# ```
#
# It is 0 when the classifier cannot tell the tables apart. It is $1/4$ when the classifier is
# always sure, since each $c_i$ is then 0 or 1. Rows of one kind share a propensity, so the next
# cell weights each kind by its number of rows.

# %%
mixed = counts["real"] + counts["synthetic"]
propensity = counts["synthetic"] / mixed
pmse = (mixed * (propensity - 0.5) ** 2).sum() / mixed.sum()
print(f"pMSE: {pmse:.3f}")
propensity.to_frame("propensity")

# %% [markdown]
# The two kinds that are rare in real life have a high propensity: such a row is probably synthetic.
# Note that pMSE is a small number even for this large fault, because it is a mean of squares.
#
# A real table has too many kinds of row to count. So the report trains a classifier on half of the
# mixed rows, and takes its answers on the other half. On its own training rows, a classifier could
# tell even two real samples apart by remembering them.
#
# ## Members and controls
#
# The question of safety needs a comparison too. An attacker guesses the income of 1,000 members,
# and is right for 820. Is that alarming? The same attack on 1,000 control rows is right for 810.
# The table cannot have leaked those people, since it was made without them. So nearly all of the
# success is knowledge about people in general.
#
# Recall that what the table gave away about its members is the {term}`excess`, $p_m - p_c$. Here
# $p_m$ is the share of successes among $n_m$ members, and $p_c$ the share among $n_c$ control rows.
# In our example it is $0.82 - 0.81 = 0.01$.
#
# Both shares have sampling error. A share $p$ among $n$ independent people has variance $p(1-p)/n$.
# The two groups are different people, so the variance of the difference is the sum of the two
# variances. Its square root is the {term}`standard error`:
#
# $$
# s = \sqrt{\frac{p_m (1 - p_m)}{n_m} + \frac{p_c (1 - p_c)}{n_c}} .
# $$
#
# The difference is close to normally distributed, and a normal value lies within 1.96 standard
# deviations of its mean 95% of the time. So a 95% {term}`confidence interval` is
# $p_m - p_c \pm 1.96\, s$.

# %%
p_members, p_control, people = 0.82, 0.81, 1000
variance = p_members * (1 - p_members) / people + p_control * (1 - p_control) / people
print(f"Excess: {p_members - p_control:.3f} ± {1.96 * np.sqrt(variance):.3f}")

# %% [markdown]
# The interval covers zero, so there is no evidence of a leak. The report uses a refined form of
# this interval, which also works for shares near 0 and 1. [The next page](07_attacks.ipynb) builds
# the attacks themselves.
#
# ## A report
#
# We can now read a whole report. The next cell releases the real table with the default
# synthesizer, [`LogLinear`](05_measure_then_model.ipynb), and shows how its report opens. The
# {term}`target` is the column that users of the table will want to predict. We name no secret
# column, so the report attacks the target as its secret too. With `one_row_each` we state that each
# row is a different person. The two answers come first. Below them, "held back" means the control
# rows.


# %%
def report(table, target, epsilon):
    made = release(table, epsilon=epsilon, one_row_each=True, target=target, seed=0)
    return made.assess().metrics


metrics = page.stored(report, table=task.train, target=task.target, epsilon=epsilon)
sections.verdict(metrics)

# %% [markdown]
# **The first answer is "no", and rightly so.** We gave the release a {term}`seed`, so that this
# page can be repeated. Whoever knows the seed can remove the noise. A real release has no seed, and
# its first answer rests on its guarantee. If no attack finds a leak, nothing else needs a warning,
# and $\varepsilon$ is at most 3, the answer is then:
#
# > Yes. It has a privacy guarantee, and nothing that we checked speaks against it.
#
# The reasons would state $\varepsilon$ and $\delta$. What is graded is the *total* of all the
# releases of these people, which privtab keeps in a journal. A total is "strong" up to 1, and
# "moderate" up to 3. Above that it is "weak", and the answer is at best "with conditions". From 8
# upwards the answer is "no". So three releases at $\varepsilon = 3$ get three different answers.
#
# **Read the second answer by its rows**, since a table can serve one use and fail another.
#
# - *Totals of single columns* come from the checks that we tried on the bills. The row names any
#   column that needs care.
# - *Cross-tables* are judged by the three-way error, which stands between two baselines. A second
#   real sample shows the error that chance alone makes. The report has no such sample of the full
#   size, so it calculates what our random divisions would give. Columns that were shuffled have no
#   links at all. Our table is much nearer to the first. But a good average can hide one bad pair of
#   columns. So the report also looks for a cell that is doubled or halved, and names the worst.
#   Each table that you ask for with `keep` gets a grade of its own.
# - *Models that predict* are trained once on synthetic rows and once on real rows, and tested on
#   the control rows. Each {term}`AUROC` comes with an interval, because the test rows are a sample
#   too. The grade names its target, and says nothing of other targets. A column that only restates
#   the target is left out, since with it even a poor table would train a perfect model.
# - *Significance tests* ask whether an effect in a regression is more than chance: that is, whether
#   its confidence interval excludes zero. They are never called fit. They treat the synthetic rows
#   as real observations, so they know nothing of the noise. A valid interval
#   [comes from the noisy tables](12_intervals.ipynb).
#
# The opening ends with advice, and with its cost. A second release spends the {term}`budget` again,
# and deleting the first gives nothing back. So each total includes the steps above it. The advice
# comes from the private rows, so a choice that follows it is outside $\varepsilon$. Make only
# changes that you could also justify from public knowledge.
#
# ### The evidence on safety
#
# The evidence follows the answers. It names many attacks, and the next page builds most of them.
# For now, you need only three: *exact copies*, which looks for a person's whole row, and Part I's
# TCAP and CSMIA.
#
# In the chart of attacks, each grey bar runs from the attack's success on the control rows to its
# success against a full copy of the data. The black dot is its success on the members, against our
# table. A leak would move a dot away from the control, towards the copy.

# %%
sections.attacks(metrics)

# %% [markdown]
# No attack finds a leak: every dot stays close to its control. Look at {term}`TCAP`. Its success is
# high, and would be alarming if it stood alone. But it is about as high on the control rows.
#
# A failed attack is good news only if the attack could have succeeded. So each one is first tried
# on a full copy of the data, which is the worst possible leak. Such a trial is called a *positive
# control*. {term}`CSMIA` fails it: against the copy, it does about as well on the control rows as
# on the members. So it has no bar, and its line in the tables reads "says nothing".
#
# Three details in those tables need a word. The {term}`keys` are the columns that the attacker
# knows. We named none, so the report takes the first six columns apart from the secret. *Replicated
# uniques* counts the people whose keys occur once in the real table and once in the synthetic one.
# And CSMIA needs a model that has the secret as an *input*. Our secret is the target itself, so the
# report trains a model that predicts another column.
#
# ### The evidence on links
#
# The evidence opens with the pairs of columns whose link is bent far, if there are any. Those with
# the target come first. Then a chart has a dot for each pair. It compares the pair's
# [association](../synthesis/03_associations.ipynb) in the real and the synthetic table. For two
# numbers it uses Spearman's correlation, which is Pearson's correlation of their ranks.

# %%
sections.associations(metrics)

# %% tags=["remove-input"]
utility = metrics["utility"]
page.quote(told_apart=f"{utility['propensity']['accuracy']:.0%}")

# %% [markdown]
# Most dots lie near the line, so most links keep their strength. The table below the chart names
# the pairs that changed most: warn any user who studies those, or a pair that is bent.
#
# The last table gives our two measures of whole rows. Do not be surprised that the control rows,
# which are real, have a three-way error too. They are few, so their sampling error is large. The
# classifier labels {glue:text}`told_apart` of the rows correctly, where guessing gives 50%. The
# full report also shows each column, a regression, and the most exposed groups. It ends with a place
# to sign, below a *hash* of the real file: a short code that changes if any cell of the file does.
#
# ## A table that should not be signed
#
# A report that praises every table is of no use, so now we spoil a table on purpose. We take real
# rows that the "generator" never saw, and sort every column on its own. Each column keeps exactly
# its values, so every histogram is right. But the rows are absurd: the youngest people have the
# smallest value of everything else too. `assess` writes the report for a table that was made by any
# tool.


# %%
def report_on_sorted_columns(table, target):
    members, control, fresh = split(table[:6000], [1 / 3] * 3, seed=0)
    in_order = fresh.apply(lambda column: column.sort_values().to_numpy())
    return assess(members, in_order, holdout=control, target=target).metrics


sections.verdict(page.stored(report_on_sorted_columns, table=task.train, target=task.target))

# %% [markdown]
# The totals are fit, and a report that looked only at single columns would praise this table. Its
# cross-tables are worse than having no links at all, so the report calls it not fit for use. With
# the option `--check`, the command would also [report a failure](../../book/tables.md#the-verdict)
# to the script that ran it, which could then stop the publication.
#
# The first answer is also worth reading. No attack succeeds, since the table holds no member. Still
# the answer is only "with conditions", because the report knows of no guarantee.
#
# Where does "fit" end? The next table lists all the thresholds. They are conventions, not theorems,
# so each has its reason. The table is for reference, and you need read only its first row.

# %%
sections.thresholds(metrics)

# %% [markdown]
# Read the first row as an example. After sampling error is subtracted, a histogram may have up to
# 5% of its rows in a wrong bin and still be fit. Above 20% it is not fit. Between the two it may be
# used with care. In the other rows, "a multiple, or the reverse" means that 1.1 times too large and
# 1.1 times too small count the same. A limit of 0 means that any amount at all calls for care.
# The list below the table has the rules that join these grades into an answer.
#
# ## Would it notice a leak?
#
# We test the other answer in the same way, with a table whose leak we know. Cut the real rows into
# three equal parts: members, control rows, and a fresh sample that serves as the synthetic table.
# Then replace a share of that sample by members' own rows. The folded cell does this for five
# shares, and counts the runs in which each of six attacks raises an alarm.


# %% tags=["hide-input"]
def planted(table, target, leak, seed):
    members, control, fresh = split(table[:15_000], [1 / 3] * 3, seed=seed)
    copied = round(leak * len(members))
    synthetic = pd.concat([members[:copied], fresh[copied:]])
    risk = assess(members, synthetic, holdout=control, target=target).metrics["risk"]
    scores = {
        "exact copies": risk["exact_copies"],
        "close records": risk["distance"],
        "membership": risk["membership"],
        "TCAP": risk["attributes"][target]["tcap"],
        "disclosure": risk["attributes"][target]["disclosed"],
        "CSMIA": risk["attributes"][target]["csmia"],
    }
    return pd.DataFrame(
        {"attack": name, "excess": score["excess"], "alarm": score["leak"]}
        for name, score in scores.items()
    )


leaks = pd.concat(
    page.stored(planted, table=task.train, target=task.target, leak=leak, seed=seed).assign(
        leak=leak
    )
    for leak in (0, 0.1, 0.25, 0.5, 1)
    for seed in range(seeds)
)
alarms = leaks.pivot_table("alarm", "attack", "leak", "sum", sort=False)
alarms.rename(columns="{:.0%}".format).rename_axis(
    columns=f"alarms in {seeds} runs, by share leaked"
)

# %% [markdown]
# With nothing leaked, no attack raises an alarm. From a tenth upwards, every attack but CSMIA
# raises one in every run. The figure shows the size of each excess.

# %% tags=["hide-input"]
for (name, own), marker in zip(leaks.groupby("attack", sort=False), "os^DPv", strict=True):
    excess = own.groupby("leak")["excess"]
    plt.plot(excess.mean(), marker=marker, label=name)
    plt.fill_between(excess.mean().index, excess.min(), excess.max(), alpha=0.2)
plt.gca().set(xlabel="Share of the members copied into the table", ylabel="Excess over the control")
plt.legend()
page.show("The excess of each attack, by the size of the leak. Bands span the seeds.")

# %% [markdown]
# Exact copies, close records and disclosure rise with the leak, and their three lines lie almost on
# top of each other. *Close records* sorts all the people by their distance to the nearest synthetic
# row. It takes the nearest tenth, and asks whether members are in it more often than control rows.
# Membership rises too. Its excess ends near 0.5, because it is an AUROC less the 0.5 of guessing.
#
# TCAP jumps at once and then has no room to rise. It counts only the people about whom the attacker
# makes a guess. With no leak they are few, so its excess there is mostly chance, and its band is
# wide. The keys are so detailed that nearly every match is a leaked row, whether few rows leaked or
# many. *Disclosure* counts the same right answers as a share of everyone, so it shows the size of
# the leak.
#
# CSMIA hardly moves even for a full copy. It sees only a small model trained on the table, and that
# model remembers no one.
#
# ## What can go wrong
#
# The scores are averages. Here is the same experiment with a table that copies just one member in a
# thousand.

# %%
few = page.stored(planted, table=task.train, target=task.target, leak=0.001, seed=0)
few.set_index("attack")

# %% [markdown]
# This table passes them all. Each excess is so small that sampling error could explain it. Yet
# those few people are fully exposed. A report can show that a table is unsafe. Only a guarantee
# covers every person and every attack.
#
# ## Summary
#
# - A column needs a right mean, right tails, valid values and no hole, as well as a small distance.
# - A difference is a fault only if it is beyond sampling error, and large enough to matter.
# - Right columns do not make right rows. The three-way error and pMSE look at the links.
# - Read the excess over the control, not the raw success of an attack.
# - An attack that cannot detect a full copy says nothing.
# - The report catches a leak of a tenth of the rows, and misses a leak of a few.
# - It is computed from private rows, so it stays private.

# %% tags=["remove-input"]
from privtab.report.attacks import named_scores

attacks, crossed = named_scores(metrics["risk"]), utility["three_way"]
tcap, csmia = (attacks[f"{name} on {task.target}"] for name in ("TCAP", "CSMIA"))
changes = [pair["error"] for pair in utility["associations"] if pair["real"] is not None]
faults = {name: each["faults"] for name, each in judged["verdict"]["columns"].items()}
sizes = leaks.pivot_table("excess", "attack", "leak")
page.expect(
    {
        "TCAP jumps at once and then has no room to rise": sizes.loc["TCAP", 0.1]
        > 0.5 * sizes.loc["TCAP", 1],
        "CSMIA hardly moves even for a full copy": sizes.loc["CSMIA", 1] < 0.1,
        "passes them all": ~few["alarm"],
        "The report catches a leak of a tenth of the rows": leaks.query("leak == 0.1")[
            "alarm"
        ].any(),
        "and misses a leak of a few": ~few["alarm"],
        "would reject about half of all perfect tables": 0.35 < np.mean(by_chance > 0.05) < 0.65,
        "Our table is much nearer to the first": crossed["synthetic"] < crossed["independent"] / 2,
        "No attack finds a leak": not any(score.get("leak") for score in attacks.values()),
        "But it is about as high on the control rows": abs(tcap.get("excess", 1)) < 0.1,
        "So it has no bar, and its line in the tables reads": csmia["blind"],
        "One spoiled column fails for its mean, and the other for its hole": [
            "its mean" in faults["five wrong"][0],
            "a hole" in faults["a hole"][0],
            not faults["second sample"],
        ],
        "The distance and the mean look ordinary": distance(bills, holed) < by_chance.max(),
        "their three lines lie almost on top of each other": (
            sizes.loc[["close records", "disclosure"]] - sizes.loc["exact copies"]
        ).abs()
        < 0.05,
        "Most dots lie near the line": np.median(changes) < 0.03,
        "With nothing leaked, no attack raises an alarm": ~leaks.query("leak == 0")["alarm"],
        "every attack but CSMIA raises one in every run": leaks.query(
            "leak > 0 and attack != 'CSMIA'"
        )["alarm"],
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: release-report-1
# An attack succeeds half of the time. How many members, and as many control rows, does it take to
# detect an excess of one percentage point? Ask that the 95% interval around such an excess just
# excludes zero.
# ```
#
# ```{solution-start} release-report-1
# :class: dropdown
# ```
#
# With $p_m \approx p_c \approx 0.5$ and $n$ people in each group, the variance of the excess is
# $2 \times 0.25 / n$. We need $1.96 \sqrt{0.5 / n} = 0.01$. Solving for $n$ gives
# $n = 0.5 \times (1.96 / 0.01)^2$.

# %%
print(f"People needed in each group: {0.5 * (1.96 / 0.01) ** 2:,.0f}")

# %% [markdown]
# Even then the leak is found only half of the time, since the measured excess is as often below the
# true one as above it. With a few hundred control rows, a clean report says little.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: release-report-2
# A vendor's synthetic table is the real one with every age changed by one. Predict which of these
# scores is fooled, and which is not: exact copies, the distance to the closest row, and membership
# inference. Then try it with `assess`.
# ```
#
# ```{solution-start} release-report-2
# :class: dropdown
# ```


# %%
def nudged(table):
    members, control = split(table[:4000], [0.5, 0.5], seed=0)
    risk = assess(members, members.assign(age=members["age"] + 1), holdout=control).metrics["risk"]
    return {name: risk[name]["excess"] for name in ("exact_copies", "distance", "membership")}


pd.Series(page.stored(nudged, table=task.train)).to_frame("excess")

# %% [markdown]
# Counting exact copies sees nothing, since no row is equal in every column. But each member now has
# a synthetic row that is one year away, and the control rows do not. So the two attacks that use
# distances see the leak at once. The excess of membership is close to its largest possible value,
# 0.5.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: release-report-3
# Write a permutation test for any measure. `measure(a, b)` takes two arrays, and returns a number
# that is larger when they differ more. Put `first` and `second` together, and divide them at random
# into two parts *of the same sizes as before*. Do this `times` times, with the generator `rng`.
# Return the share of the divisions whose measure is at least as large as that of `first` and
# `second`.
# ```


# %% tags=["stub"]
def share_by_chance(first, second, measure, times, rng):
    """The share of random divisions that differ at least as much as `first` and `second` do."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_share_by_chance(answer):
    sizes = set()

    def gap(a, b):
        sizes.add((len(a), len(b)))
        return abs(np.mean(a) - np.mean(b))

    def run(first, second):
        return answer(np.array(first), np.array(second), gap, 600, np.random.default_rng(0))

    found = run([9.0], [0.0, 0.0, 0.0])
    assert sizes == {(1, 3)}, f"Each division must keep the sizes 1 and 3, not {sorted(sizes)}."
    assert abs(run([5.0, 5.0], [5.0, 5.0]) - 1) < 0.01, (
        "If all values are equal, every division is as extreme as the real one, so the share is 1. "
        "Did you count the ties?"
    )
    assert abs(found - 1 / 4) < 0.07, (
        f"One division in 4 puts the 9 alone, but you give {found:.2f}. Shuffle anew each time."
    )
    found = run([0.0, 0.0], [4.0, 4.0])
    assert abs(found - 1 / 3) < 0.07, (
        f"Two divisions in 6 separate the zeros from the fours, but you give {found:.2f}. "
        "Use every value exactly once in each division."
    )
    found = run([1.0], [0.0, 2.0, 9.0])
    assert abs(found - 3 / 4) < 0.07, (
        f"Three divisions in 4 differ at least as much as these, but you give {found:.2f}. "
        "Count those that differ more, too."
    )


page.check(check_share_by_chance, share_by_chance)

# %% [markdown]
# ```{solution-start} release-report-3
# :class: dropdown
# ```
#
# We measure the real division once. Then we shuffle all the values, and cut them at the length of
# the first sample. We try the test on the bills, with the total variation distance as its measure.


# %%
def share_by_chance(first, second, measure, times, rng):
    observed, together = measure(first, second), np.append(first, second)
    as_large = 0
    for _ in range(times):
        mixed = rng.permutation(together)
        as_large += measure(mixed[: len(first)], mixed[len(first) :]) >= observed
    return as_large / times


page.check(check_share_by_chance, share_by_chance)
for name, other in {"the second sample": second, "bills 20% too high": 1.2 * second}.items():
    share = share_by_chance(bills, other, distance, 300, np.random.default_rng(0))
    print(f"{name}: {share:.0%} of the divisions differ as much")

# %% [markdown]
# Chance often gives the distance of the second sample, and almost never that of the raised bills.
# A common mistake is to count only the divisions that differ *more*. Ties are frequent in a column
# with few values. Two equal, constant columns would then get a share of 0, which looks like a sure
# fault.


# %%
def without_ties(first, second, measure, times, rng):
    observed, together = measure(first, second), np.append(first, second)
    divisions = (np.split(rng.permutation(together), [len(first)]) for _ in range(times))
    return np.mean([measure(*parts) > observed for parts in divisions])


page.check(check_share_by_chance, without_ties)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
