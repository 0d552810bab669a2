# %% [markdown]
# # Attacks that need no model
#
# An attacker who downloads a synthetic table has no model and no training log. What can they still
# learn about the people in the data? And when we try a dozen attacks, how do we tell a real leak
# from a lucky one? The report's answer on safety rests on these attacks, so we build them here, one
# at a time.
#
# You need the members and control rows of [the last page](02_report.ipynb). It helps to have seen
# [the membership attack of Part II](../diffusion/14_attacks.ipynb).
#
# *Goes beyond the papers.*
#
# ```{admonition} You will learn
# :class: tip
# - how to build five attacks: value match, marginal ratio, neighbour density, one-person values and
#   extremes
# - why an AUROC near 0.5 can hide people who are fully exposed
# - what a p-value says
# - how to correct for trying many attacks, and how to check that the correction works
# ```

# %% tags=["parameters"]
rows = 49000  # most training rows | 2000..49000 | quick: 2000
generators = ["CTGAN", "TVAE", "CopulaGAN"]  # from SDV | CTGAN, TVAE, CopulaGAN | quick: ["TVAE"]
epochs = 300  # of the SDV synthesizers | 1..5000 | quick: 5
epsilons = [2.0, 8.0]  # budgets of the private releases | 0.25..100 | quick: [8.0]
seeds = 3  # tables of each kind | 1..25 | quick: 1
trials = 100  # fresh samples for each size of control | 2..2000 | quick: 2

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import norm, poisson

from privtab import synthesizers
from privtab.compendium import COLOURS, Page
from privtab.data import load_adult, split
from privtab.report import Question, attack_table
from privtab.steward import release
from privtab.synthesizers import synthesize

page = Page("release/07_attacks", globals(), data="a toy town, and Adult")

# %% [markdown]
# ## A toy town
#
# Each person has an age, a street and a yearly pay. The {term}`members <member>` are the 1,000
# people whose rows the synthesizer saw. The {term}`control rows` are 1,000 other people. Our
# synthesizer is careless: one row in ten is a member's own row, and the rest are new people.


# %%
def town(people, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": rng.integers(20, 80, people),
            "street": [f"street {each}" for each in rng.integers(0, 60, people)],
            "pay": rng.lognormal(12, 0.5, people).round(),
        }
    )


members, control, strangers = town(1000, seed=0), town(1000, seed=1), town(1000, seed=2)
synthetic = pd.concat([members[:100], strangers[100:]], ignore_index=True)
everyone = pd.concat([members, control], ignore_index=True)
is_member = everyone.index < len(members)
everyone.head(3)

# %% [markdown]
# `everyone` holds the 2,000 real people, with the members first. We take the role of a strong
# attacker, who knows all these rows, but not who was in the data. That fact can be the secret: the
# data may be the patients of one clinic.
#
# Guessing it is called {term}`membership inference`. Such an attack gives each person a number,
# which we call their *suspicion*. It works if members get higher numbers than other people. We use
# `is_member` only to score an attack, and never inside one. Every attack on membership has the shape
# of this diagram. They differ only in the formula for the suspicion.

# %% tags=["hide-input"]
page.diagram(
    {
        "members": (0, 0, "Members", "orange"),
        "control": (0, 2, "Control rows", "orange"),
        "everyone": (1, 1.3, "Everyone's rows,\nwith no labels", "orange"),
        "synthetic": (2, 0, "Synthetic table", "green"),
        "attack": (2, 1.3, "A suspicion for\neach person", "blue"),
        "score": (3, 1.3, "Do members\nscore higher?", "grey"),
    },
    [
        ("members", "synthetic", "synthesizer"),
        ("members", "everyone"),
        ("control", "everyone"),
        ("everyone", "attack"),
        ("synthetic", "attack"),
        ("attack", "score"),
    ],
    "An attack on membership. Only the members have a path into the synthetic table.",
)

# %% [markdown]
# ## Value match
#
# The simplest attack looks for a person's exact pay in the synthetic table.

# %%
found = everyone["pay"].isin(synthetic["pay"])
print(f"Members whose pay is found:      {found[is_member].mean():.1%}")
print(f"Control rows whose pay is found: {found[~is_member].mean():.1%}")

# %% [markdown]
# The pay of a member is found far more often. The few matches in the control are chance: two people
# can earn the same.
#
# A match of a common value says almost nothing. If 40 people have your age, any of them could have
# put that age in the table, so you get only $1/40$ of the suspicion. If nobody else has your pay,
# you get all of it. We add this up over the columns:
#
# $$
# s_{\text{match}}(x) = \sum_j \frac{m_j(x)}{n_j(x)} .
# $$
#
# Here $x$ is a person's row. The number $m_j(x)$ is 1 if their value in column $j$ occurs in the
# synthetic table, and 0 otherwise. And $n_j(x)$ is the number of real people who hold that value.

# %%
match = 0
for name in everyone.columns:
    occurs = everyone[name].isin(synthetic[name])
    holders = everyone.groupby(name)[name].transform("size")
    match = match + occurs / holders

examples = {0: "a copied member", 600: "another member", 1600: "a control row"}
match[list(examples)].rename(examples).to_frame("suspicion")

# %% [markdown]
# The copied member gets a whole point for the pay, and a little for the age and the street. The
# other two get only the little. So the attack finds a member who was copied, and knows nothing of
# the others.
#
# ## AUROC, and true positives at 1%
#
# We need a score for the whole attack. Recall that the {term}`AUROC` is the chance that a random
# member has a higher suspicion than a random control row, where a tie counts as a half. Guessing
# gives 0.5. We can predict ours by hand. A tenth of the members beat nearly every control row, and
# the rest beat half of them. That gives $0.1 \times 1 + 0.9 \times 0.5 = 0.55$.
#
# A real attacker does not need everyone. They want to be *sure* about a few. So they accuse only
# the people whose suspicion is above a threshold. Recall that the {term}`TPR` is the share of
# members who are accused, and the {term}`FPR` is that of the control rows.
#
# We set the threshold so that only 1% of the control rows pass it. The TPR is then called the
# {term}`true-positive rate at 1%`, or the share *caught*. Guessing catches 1%. The next cell
# computes both scores.


# %%
def judge(suspicion):
    suspicion = np.round(np.asarray(suspicion), 9)  # so that rounding errors break no ties
    inside, outside = suspicion[is_member], suspicion[~is_member]
    wins = inside[:, None] > outside  # every member against every control row
    ties = inside[:, None] == outside
    threshold = np.quantile(outside, 0.99, method="higher")
    return {"AUROC": wins.mean() + ties.mean() / 2, "caught": (inside > threshold).mean()}


pd.DataFrame([judge(match)], index=["value match"])

# %% [markdown]
# The AUROC is close to our prediction, and so close to guessing, because nine members in ten were
# not copied. The share caught shows what that average hides: about a tenth of the members are
# picked out, and almost nobody else. This is why the report gives both numbers.
#
# ## The marginal ratio
#
# A synthesizer can leak without copying any rare value. Many of them count small tables, such as
# age by street, and then draw rows that fit the counts. Such a table is a {term}`marginal`. If you
# are the only person aged 43 in your street, that cell of the table is filled only when you are a
# member.
#
# So compare the synthetic count $n_s$ of a person's cell with its count $n_r$ among everyone. There
# are twice as many real rows as synthetic ones, so we double the first count:
#
# $$
# s_{\text{ratio}}(x) = \log \frac{2\, n_s + 1}{n_r + 1} .
# $$
#
# Adding 1 to both keeps the logarithm finite when a cell is empty. Suppose that you are alone in
# your cell, so $n_r = 1$. If one synthetic row is there too, your suspicion is $\log(3/2)$, which
# is positive. If none is, it is $\log(1/2)$, which is negative. We attack our table, and also one
# that keeps the members' counts of age by street exactly.


# %%
def count_in(table, columns):
    """For each real person, the number of rows of `table` in the same cell."""
    cells = pd.MultiIndex.from_frame(everyone[columns])
    return table.value_counts(columns).reindex(cells, fill_value=0).to_numpy()


made = count_in(synthetic, ["age", "street"])
real = count_in(everyone, ["age", "street"])
ratio = np.log((2 * made + 1) / (real + 1))
faithful = count_in(members, ["age", "street"])  # a table that keeps every count of the members
faithful_ratio = np.log((2 * faithful + 1) / (real + 1))
pd.DataFrame([judge(ratio), judge(faithful_ratio)], index=["our table", "the members' counts"])

# %% [markdown]
# On the members' own counts, the AUROC is high: this is the leak that the attack is made for. On
# our table it is a little above guessing, but the share caught is no better than guessing. One
# marginal is weak evidence, since a stranger often fills the same cell. The logarithm lets us
# collect more: independent ratios multiply, so their logarithms add. The library adds up the log
# ratios of every column and every pair of columns, with numbers cut into 100 bins.
#
# ## Neighbour density
#
# A synthesizer may also change each copied row a little, so that no value matches. Its rows still
# gather around the members. So put the synthetic rows and everyone else's rows together, and find
# the 20 rows that are nearest to a person. How many of them are synthetic? These rows are the
# person's *neighbours*, a word that here has nothing to do with neighbouring tables.
#
# We need a distance between two rows. Age and pay have different units, so we first replace each
# number by its *rank*: the share of the rows that have this value or less. The distance is then the
# difference of the ranks of age, plus that of pay, plus 1 if the streets differ. For example, two
# people in one street, with ranks 0.30 and 0.35 in age and 0.80 and 0.60 in pay, are
# $0.05 + 0.20 + 0 = 0.25$ apart.
#
# The function below fills an array of distances, with a line for each real person and a column for
# each row. In NumPy, `a[:, None] - b` gives the difference of every `a` from every `b`. We then
# sort each line, and keep its first 20.

# %%


def neighbours_are_synthetic(table):
    both = pd.concat([table, everyone], ignore_index=True)
    start = len(table)  # the real people begin at this row of `both`
    streets = pd.factorize(both["street"])[0]  # a number for each street
    distance = (streets[start:, None] != streets).astype(float)
    for name in ("age", "pay"):
        ranks = both[name].rank(pct=True).to_numpy()
        distance += np.abs(ranks[start:, None] - ranks)
    np.fill_diagonal(distance[:, start:], np.inf)  # nobody is their own neighbour
    nearest = distance.round(9).argsort(axis=1, kind="stable")[:, :20]
    return nearest < start


is_synthetic = neighbours_are_synthetic(synthetic)
print("Which of a copied member's 20 nearest rows are synthetic?", is_synthetic[0].astype(int))

# %% [markdown]
# The first entry is 1: the nearest row of this member is the synthetic copy. The others are a
# mixture. A near row says more than a far one, so the nearest counts 1, the second $1/2$, the third
# $1/3$, and so on. With $z_i = 1$ if the $i$-th nearest row is synthetic, and 0 otherwise,
#
# $$
# s_{\text{density}}(x) = \sum_{i=1}^{20} \frac{z_i}{i} .
# $$
#
# We attack our table, and also a second one: every member's row, with the pay raised by 1%.

# %%
weights = 1 / np.arange(1, 21)
density = (is_synthetic * weights).sum(axis=1)
moved = neighbours_are_synthetic(members.assign(pay=members["pay"] * 1.01))
moved_density = (moved * weights).sum(axis=1)
pd.DataFrame([judge(density), judge(moved_density)], index=["our table", "every member, moved"])

# %% [markdown]
# The attack is weak on our table, where few members have a copy, and a copy is only one row among
# 20. It does far better when every member has a synthetic row nearby, although their pay no longer
# matches.
#
# ## The library
#
# `attack_table` runs the report's attacks on DataFrames. It adds the attack of
# [Part II](../diffusion/14_attacks.ipynb), `membership inference`, which uses the distance to the
# nearest synthetic row. That name is too general, since all four are membership attacks. In the
# text we call this one the *attack by distance*. The output's column `leak` says whether the
# success is more than luck, by a test that we explain below.

# %%
MEMBERSHIP = ["membership inference", "neighbour density", "marginal ratio", "value match"]
toy = attack_table(members, synthetic, control)
print(f"Our value match has an AUROC of {judge(match)['AUROC']:.3f}")
toy.loc[MEMBERSHIP, ["value", "caught", "leak"]].rename(columns={"value": "AUROC"})

# %% [markdown]
# Its value match equals ours. Its density differs slightly, since it takes ranks among the real
# rows alone. Its marginal ratio uses more tables than our one, and catches more people. No attack
# is best on every table, so the report runs them all.
#
# ## One person's value
#
# Now suppose that one member is the only astronaut, and that the synthetic table has 12 astronauts.
# Any reader learns that an astronaut was in the data. Yet this changes the rate of an attack by one
# person in 1,000, and no comparison of rates can see that.
#
# We test the count instead. Call a table *harmless* if it is a fresh sample of the town, made
# without the members. Could a harmless table have 12 astronauts? Only if astronauts are fairly
# common. But then it is strange that the members have only one, and the control has none.
#
# We need a number for "strange". Start with a simpler case: a coin shows 9 heads in 10 tosses. Is
# it fair? Of the 1,024 equally likely results of a fair coin, 10 have 9 heads, and one has 10. So a
# fair coin gives a result at least this strong with the chance $11/1024$, or about 0.01. That
# chance is the p-value. It is small, so we doubt the coin. For us, a harmless table takes the place
# of the fair coin.
#
# ```{admonition} Definition: p-value
# :class: note
# The {term}`p-value` of a result is the chance that a harmless table gives a result at least as
# strong. If that chance depends on something unknown, we take its largest value. A small p-value is
# evidence of a leak. It is not the chance that the table is harmless.
# ```
#
# Our result is a pattern of three counts: one member, no control row, and 12 synthetic rows. More
# synthetic rows would be a stronger result. Its chance depends on an unknown $\lambda$, the average
# number of astronauts among 1,000 people. When each of many people has a small chance of something,
# their count follows the {term}`Poisson distribution`, which we met in Part III:
#
# $$
# P(\text{count} = k) = \frac{\lambda^k e^{-\lambda}}{k!} .
# $$
#
# With $\lambda = 1$, a count of 0 and a count of 1 both have the chance $e^{-1} \approx 0.37$. The
# members, the control and a harmless table are independent samples, so we multiply the chances of
# our three events. The next cell does this for several values of $\lambda$. It writes small numbers
# with powers of ten: `3.7e-01` is 0.37.

# %%
usual = np.array([0.5, 1, 2, 4, 6, 10])
chances = pd.DataFrame(
    {
        "one member": poisson.pmf(1, usual),
        "no control row": poisson.pmf(0, usual),
        "12 or more synthetic": poisson.sf(11, usual),
    },
    pd.Index(usual, name="λ"),
)
chances.assign(together=chances.prod(axis=1)).map("{:.1e}".format)

# %% [markdown]
# No $\lambda$ explains all three. A small one makes 12 synthetic astronauts unlikely, and a large
# one makes the real counts unlikely. The largest number in the last column is our p-value, apart
# from the values of $\lambda$ that we skipped. It is about one in a million. We chose to test the
# astronaut only after we saw the table, and we shall allow for that below. But so small a chance is
# strong evidence of a leak.
#
# **Extremes** are the same test for the least and the greatest number of a column. Many
# synthesizers move any number that is out of range to the nearest end of the real range. Rows then
# pile up on the exact pay of the richest member. Let us put both leaks into a table of strangers,
# and print what the library finds.

# %%
odd_members = members.assign(job="clerk")
odd_members.loc[0, "job"] = "astronaut"

odd_table = strangers.assign(job="clerk")
odd_table.loc[:11, "job"] = "astronaut"  # 12 rows
odd_table.loc[20:39, "pay"] = members["pay"].max()  # 20 rows

odd = attack_table(odd_members, odd_table, control.assign(job="clerk"))
for finding in odd.query("leak")["finding"]:
    print(finding)

# %% [markdown]
# It finds both, and names the column and the value. But a repeated value is not always a leak. The
# synthesizer may have taken it from a public list of jobs, or from a public bound. So the report
# ignores:
#
# - columns that a release's {term}`ledger` declares public, and the label "(other)";
# - round numbers, such as 0 or 5,000, which anyone might choose as a bound;
# - a number that is repeated no more than the numbers beside it, such as an age of 90 that appears
#   12 times when 89 does too;
# - a category that is repeated no more than one that no member holds, such as 12 astronauts beside
#   15 pilots, when no member is a pilot.
#
# Two more searches look at whole columns. **Copied values** is the value match for one column, so
# it can name the column. **Exact counts** notices a column in which every value is exactly as
# frequent as among the members. That happens when someone only shuffles a column. It is a leak even
# when all the values are common: whoever knows the other 999 ages can subtract them to find yours.
# This is the {term}`differencing attack` again. These four searches also work with no control rows.
#
# ## Trying many attacks
#
# Suppose that we raise an alarm whenever a p-value is below 0.05. One test then accuses a harmless
# table one time in 20. But a report makes more than a dozen tests, and some of them search every
# column. With 14 independent tests, the chance that none raises an alarm is
# $0.95^{14} \approx 0.49$. So half of all harmless tables would be accused.
#
# The cure is {term}`Bonferroni's correction`: multiply each p-value by the number of tests, $m$,
# before comparing it with the limit $\alpha$. One test then raises a false alarm with a chance of
# at most $\alpha / m$. The chance that at least one of several events happens is at most the sum of
# their chances. So
#
# $$
# P(\text{any false alarm}) \le m \times \frac{\alpha}{m} = \alpha .
# $$
#
# The left side is called the *family-wise error*. The argument did not use independence, so it
# holds even when the tests depend on each other.
#
# Let us simulate 10,000 reports on harmless tables. By its definition, the p-value of such a table
# is below 0.05 in at most 5% of the cases, below 0.5 in at most half of them, and so on. We take
# the worst case, in which these shares are reached. The p-value is then a uniform random number
# between 0 and 1.

# %%
p = np.random.default_rng(0).random((10_000, 14))  # a row for each report
least_p = p.min(axis=1)
print(f"Some p is below 0.05:      {np.mean(least_p < 0.05):.0%} of reports")
print(f"Some 14 × p is below 0.04: {np.mean(14 * least_p < 0.04):.0%} of reports")

# %% [markdown]
# Without the correction about half of the reports raise an alarm, as we computed. With it, the
# share stays at the limit that we chose.
#
# The report's limit is 4%. It gives 1% to each of four groups: attacks on whole rows and on
# membership, attacks on secrets, searches for values, and extremes. Within a group it corrects for
# the attacks, columns and values tried. The limit is strict because a false alarm has a cost:
# someone makes a second release, and spends the {term}`budget` again.
#
# Does it hold on real data? The folded cells cut a sample of Adult into members, control rows and a
# fresh sample, which serves as the synthetic table. Any alarm is then a false one. A release sets
# aside only a tenth as its control, so we try that size too.

# %% tags=["hide-input"]
adult = load_adult()
question = Question("income", ("marital_status",), ("age", "sex", "race", "education"))


def least_p_values(table, control_rows, trials):
    found = []
    for seed in range(trials):
        drawn = table.sample(2000 + control_rows, random_state=seed)
        scores = attack_table(drawn[:1000], drawn[1000:2000], drawn[2000:], question=question)
        found.append(scores["p"].min())
    return found


least = {
    size: np.array(page.stored(least_p_values, table=adult, control_rows=size, trials=trials))
    for size in (1000, 110)
}
alarms = pd.Series({size: int((each <= 0.04).sum()) for size, each in least.items()})
page.quote(false_alarms=int(alarms.sum()), fresh_samples=2 * trials)
alarms.rename_axis("control rows").to_frame(f"alarms in {trials} fresh samples")

# %% tags=["hide-input"]
limits = np.linspace(0, 0.5, 251)
for (size, each), line in zip(least.items(), ("-", "--"), strict=True):
    shares = (each <= limits[:, None]).mean(axis=1)
    plt.step(limits, shares, line, where="post", label=f"{size:,} control rows")
plt.plot(limits, limits, ":", color=COLOURS["real"], label="the promise")
plt.axvline(0.04, color=COLOURS["independent"], lw=1)
plt.gca().set(xlabel="Limit on the corrected p-value", ylabel="Share of fresh samples accused")
plt.legend()
page.show("False alarms at each limit. The vertical line is the report's limit of 4%.")

# %% [markdown]
# There were {glue:text}`false_alarms` false alarms in {glue:text}`fresh_samples` runs. So few
# events give only a rough rate, and the two sizes share their members, so they are not independent.
#
# The figure repeats the count for other limits than 4%. The correction promises that the share
# accused is at most the limit, which is the dotted line. The right side of the figure rests on more
# events. There the curves lie well under the promise, because several attacks look at the same
# evidence, and because tests of small counts are cautious.
#
# ## Real generators
#
# Now we attack the {term}`SDV` tables of [Part I](../synthesis/07_synthesis.ipynb), which have no
# guarantee, and the default private release. We add three tables whose answer we know. One is a
# fresh sample, for which we cut the training rows in half. In the other two, one column of that
# sample is replaced by the members' own column, shuffled. That column is `fnlwgt`, a survey weight
# with many rare values, or `race`, which has five common ones.
#
# The two folded cells make these tables with several seeds, and run `attack_table` on each.

# %% tags=["hide-input"]
train, held = split(adult, (0.8, 0.2), seed=0)
case = {"train": train[:rows], "held": held[:rows]}


def attack(table, train, held):
    return attack_table(train, table, held, question=question).reset_index()


def attack_release(epsilon, seed, train, held):
    made = release(train, epsilon=epsilon, one_row_each=True, target="income", control=0, seed=seed)
    return attack(made.synthetic, train, held)


def attack_sample(shuffled, seed, train, held):
    inside, fresh = split(train[: len(train) // 2 * 2], (0.5, 0.5), seed=seed)
    rng = np.random.default_rng(seed)
    table = fresh.assign(**{name: rng.permutation(inside[name]) for name in shuffled})
    return attack(table, inside, held)


# %% tags=["hide-input"]
samples = {"fresh sample": [], "shuffled fnlwgt": ["fnlwgt"], "shuffled race": ["race"]}
runs = {}
for seed in range(seeds):
    for name, shuffled in samples.items():
        runs[name, seed] = page.stored(attack_sample, shuffled=shuffled, seed=seed, **case)
    for name in generators:
        model = getattr(synthesizers, name)(epochs)
        table = page.stored(synthesize, model=model, table=case["train"], seed=seed)
        runs[name, seed] = page.stored(attack, table=table, **case)
    for epsilon in epsilons:
        name = f"LogLinear, ε = {epsilon:g}"
        runs[name, seed] = page.stored(attack_release, epsilon=epsilon, seed=seed, **case)
runs = pd.concat(runs, names=["table", "seed"]).reset_index(["table", "seed"])

best = runs[runs["attack"].isin(MEMBERSHIP)].groupby(["table", "seed"], sort=False)
best = best[["value", "caught"]].max().rename(columns={"value": "best AUROC"})
summary = best.groupby("table", sort=False).agg(["min", "max"])
accused = runs.groupby(["table", "seed"], sort=False)["leak"].any()
summary["with a leak", f"of {seeds}"] = accused.groupby("table", sort=False).sum()
summary

# %% [markdown]
# Each row gives the best of the four membership attacks, from its lowest seed to its highest. Only
# the shuffled `fnlwgt` is far from guessing. But the last column, which counts the seeds with any
# alarm, accuses other tables too. To see why, we count the seeds in which each attack found a leak.
# The table leaves out the attacks that never did.

# %%
flagged = runs.pivot_table("leak", "table", "attack", "sum", sort=False)
flagged.loc[:, flagged.any()]

# %% [markdown]
# The alarms on the SDV tables come from the two searches for one person's value. Here is what they
# say.

# %%
named = runs[runs["leak"] & runs["table"].isin(generators)]
for run in named.itertuples():
    print(f"{run.table}, seed {run.seed}: {run.finding}")

# %% tags=["remove-input"]
ordinary, private = best.loc[generators], best.loc[[f"LogLinear, ε = {e:g}" for e in epsilons]]
page.quote(
    ordinary_auroc=ordinary["best AUROC"].max(),
    private_auroc=private["best AUROC"].max(),
    fresh_accused=int(accused["fresh sample"].sum()),
    fresh_tried=seeds,
)

# %% [markdown]
# **The averages see nothing, and the counts see a person.** No membership attack on an SDV table
# passes an AUROC of {glue:text}`ordinary_auroc`. Yet CTGAN and CopulaGAN publish the country of the
# only member from the Netherlands, dozens of times. CTGAN also publishes the exact `fnlwgt` of one
# member. TVAE loses rare categories, so it passes. This changes the picture of
# [Part I](../synthesis/11_beyond.ipynb). Its two attacks found no leak in these same tables,
# because they measured only averages.
#
# **A shuffled column is found every time.** The rare values of `fnlwgt` show who was in the data.
# The common values of `race` do not, and only the exact counts notice them.
#
# **The private releases raise no alarm.** Their best AUROC, {glue:text}`private_auroc`, is even
# higher than SDV's, and it grows with $\varepsilon$. That is expected: a faithful table is a little
# closer to its members than to other people, and $\varepsilon$ limits by how much. With enough
# suspects, a test would always detect that. So the report calls an AUROC a leak only from 0.55
# upwards. The share caught is tested at any AUROC. A private release can still raise an alarm, and
# one will on [the frontier](03_frontier.ipynb). That page makes its own tables, and its attacker
# also knows each person's occupation.
#
# **False alarms do happen.** Of {glue:text}`fresh_tried` fresh samples, the report accuses
# {glue:text}`fresh_accused`, by the look-up of marital status, which the table above calls
# `disclosure of marital_status`. A fresh sample is made of other people, so this is luck. The same
# luck appears under "shuffled fnlwgt", which has the same rows in the other columns. Before you act
# on an alarm, read how large the {term}`excess` is.
#
# ## What can go wrong
#
# The report can show that a table is unsafe. It cannot show that a table is safe. Here is a table
# that holds the richest member's whole row, once, among strangers.

# %%
one_copy = pd.concat([members.nlargest(1, "pay"), strangers[1:]])
print("leaks found:", attack_table(members, one_copy, control)["leak"].sum())

# %% [markdown]
# No attack raises an alarm. That person is fully exposed, and no test can tell one match from luck.
# The attacks also miss:
#
# - a rare *combination* of common values, unless many people are exposed in that way;
# - a rare value that two or three people share, or that one person has in several rows;
# - one person's value that is round, or that the table repeats only a few times;
# - a shuffled column with only two values, whose counts can be equal by chance;
# - whatever needs more than the table, such as the trained model or a second release.
#
# They can also accuse wrongly. The control must be set aside *at random*. If it comes from another
# year or another clinic, it differs from the members, and that difference looks like a leak.
#
# [The next page](09_cart.ipynb) builds a popular synthesizer that the value match defeats.
#
# ## Summary
#
# - Read the true-positive rate at 1% beside the AUROC. An average hides a few sure catches.
# - One person's value cannot move a rate, but its count can be tested.
# - Correct for every attack, column and value tried, and check the correction on fresh samples.
# - Ordinary generators can publish one person's value while every average looks harmless.
# - A clean report is no proof. Only a guarantee covers every person and every attack.

# %% tags=["remove-input"]
page.expect(
    {
        "There the curves lie well under the promise": [
            (each <= 0.5).mean() < 0.5 for each in least.values()
        ],
        "On the members' own counts, the AUROC is high": judge(faithful_ratio)["AUROC"] > 0.8,
        "It does far better when every member": judge(moved_density)["AUROC"] > 0.7,
        "The averages see nothing": ordinary["best AUROC"] < 0.55,
        "CTGAN and CopulaGAN publish the country of the only member from the Netherlands": {
            "CTGAN",
            "CopulaGAN",
        }
        <= set(named.query("attack == 'one-person values'")["table"]),
        "CTGAN also publishes the exact": "CTGAN"
        in set(named.query("attack == 'extremes'")["table"]),
        "TVAE loses rare categories, so it passes": "TVAE" in generators
        and not accused["TVAE"].any(),
        "A shuffled column is found every time": accused[["shuffled fnlwgt", "shuffled race"]],
        "The private releases raise no alarm": ~accused.filter(like="LogLinear"),
        "is even higher than SDV's": private["best AUROC"].max() > ordinary["best AUROC"].max(),
        "by the look-up of marital status": accused["fresh sample"].any(),
        "The same luck appears under": accused["fresh sample"].any(),
        "Its value match equals ours": np.isclose(
            toy.loc["value match", "value"], judge(match)["AUROC"], atol=1e-4
        ),
        "and catches more people": toy.loc["marginal ratio", "caught"] > judge(ratio)["caught"],
        "and it grows with": private["best AUROC"]
        .groupby("table", sort=False)
        .mean()
        .is_monotonic_increasing,
        "the share caught is no better than guessing": judge(ratio)["caught"] <= 0.01,
        "is far from guessing": (summary["best AUROC", "max"] > 0.6)
        == (summary.index == "shuffled fnlwgt"),
        "The alarms on the SDV tables come from the two searches": set(named["attack"])
        == {"one-person values", "extremes"},
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: release-attacks-1
# A vendor adds a random whole number from 1 to 9 to every pay in the toy's synthetic table. This
# defeats the exact match of pay. Write an attack that still works: `near_match(people, table)`
# returns an array with a suspicion for each row of `people`. It must catch at least 8% of the
# members at 1% false positives. Hint: accept a pay that is near, and use another column to rule out
# chance.
# ```


# %% tags=["stub"]
def near_match(people, table):
    """A suspicion for each row of `people`, from a synthetic `table` whose pay has small noise."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_near_match(answer):
    rng = np.random.default_rng(0)
    noisy = synthetic.assign(pay=synthetic["pay"] + rng.integers(1, 10, len(synthetic)))
    order = rng.permutation(len(everyone))  # so that a row's place does not give the answer
    found = np.asarray(answer(everyone.iloc[order].reset_index(drop=True), noisy), dtype=float)
    assert found.shape == (len(everyone),), "Return one number for each row of people."
    assert not np.isnan(found).any(), (
        "Some suspicions are missing. Give a low one to a person with no match."
    )
    caught = judge(found[np.argsort(order)])["caught"]
    assert caught >= 0.08, (
        f"You catch {caught:.1%} of the members, and 8% are needed. A nearer pay must give a higher suspicion, and strangers with a near pay must be ruled out."
    )


page.check(check_near_match, near_match)

# %% [markdown]
# ```{solution-start} release-attacks-1
# :class: dropdown
# ```
#
# We look only at the synthetic rows in the person's street, and find the nearest pay among them. A
# small gap is suspicious, so we return its negative.


# %%
def near_match(people, table):
    gaps = np.abs(people["pay"].to_numpy()[:, None] - table["pay"].to_numpy())
    same_street = people["street"].to_numpy()[:, None] == table["street"].to_numpy()
    gaps = np.where(same_street, gaps, 1e9)  # a row in another street is never the nearest
    return -gaps.min(axis=1)


page.check(check_near_match, near_match)

# %% [markdown]
# Small noise on one column hides nobody. A common mistake is to use the pay alone. Among 1,000
# synthetic rows, many a control row also has a pay within 9 of its own. The threshold for 1% must
# then be so strict that most copied members fail it.


# %%
def nearest_pay(people, table):
    gaps = np.abs(people["pay"].to_numpy()[:, None] - table["pay"].to_numpy())
    return -gaps.min(axis=1)


page.check(check_near_match, nearest_pay)

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: release-attacks-2
# Two attacks have an AUROC of 0.55. The first is sure about a tenth of the members, and guesses for
# the rest. In the second, suspicions are normal with standard deviation 1, and the mean of the
# members is slightly higher. What share does each catch at 1% false positives?
# ```
#
# ```{solution-start} release-attacks-2
# :class: dropdown
# ```
#
# The first catches its tenth, and 1% of the other nine tenths by luck.
#
# For the second, let the members' mean be higher by $d$. A member's suspicion less a control row's
# is normal with mean $d$ and variance 2. It is positive with the chance 0.55, which fixes $d$. The
# threshold is the number that 1% of standard normal values exceed.

# %%
shift = np.sqrt(2) * norm.ppf(0.55)
threshold = norm.ppf(0.99)
print(f"Sure of a tenth: {0.1 + 0.9 * 0.01:.1%} caught")
print(f"Slightly higher: {1 - norm.cdf(threshold - shift):.1%} caught")

# %% [markdown]
# The same AUROC can mean real harm to a tenth of the people, or almost no harm to anyone.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: release-attacks-3
# A colleague searches each of 50 columns for copied values. The least p-value is 0.003, and the
# colleague reports a leak in that column. Do you agree? What could settle the question?
# ```
#
# ```{solution-start} release-attacks-3
# :class: dropdown
# ```
#
# Not yet. The corrected p-value is $50 \times 0.003 = 0.15$, which is far above 0.04. A harmless
# table can give such a result in *some* column about one time in seven.
#
# New evidence could settle it. Name that one column in advance, and test it on members and control
# rows that the first search did not use. That is a single test, so it needs no correction. Testing
# the same rows again would only repeat the same luck.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
