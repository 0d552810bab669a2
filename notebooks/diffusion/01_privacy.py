# %% [markdown]
# # Differential privacy
#
# We have seen [rows without names](../foundations/01_linkage.ipynb) fail, and then
# [exact counts](../census/03_reconstruction.ipynb). Noise stopped one attack, but a failed attack
# says nothing about the next one. Can a release be protected against *every* attack, whatever the
# attacker already knows?
#
# It can, if we change the question. So far we have looked at a release and asked whether it seems
# safe. Now we look at the *procedure* that makes the release, and ask how much one person can
# influence it. This page builds that idea from two coins. The rest of the book depends on it.
#
# *Covers section 2.1 of [Kobayashi and Kameya](../../book/references.md). The $\delta$ of that
# section has [its own page](../census/02_approximate_dp.ipynb).*
#
# ```{admonition} You will learn
# :class: tip
# - how a coin protects an answer and still lets us count
# - the definition of differential privacy, and what its $\varepsilon$ promises
# - why no later calculation can weaken the promise
# - what it does not promise
# ```

# %% tags=["parameters"]
dataset = "cardio"  # the table | cardio, adult
epsilon = 1.0  # privacy budget of the survey | 0.01..20

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab.compendium import Page
from privtab.data import load_task

page = Page("diffusion/01_privacy", globals(), data=dataset)
task = load_task(dataset)
secret = task.train[task.target].eq(task.train[task.target].max()).to_numpy()
rng = np.random.default_rng(0)

# %% [markdown]
# ## The harm
#
# We use {term}`Cardio`, a real table of medical examinations. The array `secret` holds one fact for
# each person: whether they have heart disease. We shall say "ill" and "healthy". (If you choose the
# table `adult`, the secret is a high income.) A hospital publishes the number of ill people. Then
# one person leaves, and it publishes the number again.

# %%
leaver = secret.argmax()  # the position of the first True: a person who is ill
before, after = secret.sum(), np.delete(secret, leaver).sum()
print(f"ill, among all {len(secret):,} people: {before:,}")
print(f"ill, after one person has left: {after:,}")
print(f"the count fell by {before - after}, so that person is ill")

# %% [markdown]
# This is the {term}`differencing attack` again, and the size of the table did not help. Had the
# count stayed the same, we would have learned that the person is healthy.
#
# Would rounding help? Suppose that we round to the nearest hundred. Then 149 becomes 100 and 151
# becomes 200, so somewhere between them one person changes the result. Any fixed rule that says
# something about the data has such a point, and an attacker who knows the other rows may find you
# there. Any protection against that attacker has to involve chance.
#
# ## Randomised response
#
# Ask each person to toss two coins in private, and to lie only if both show heads. Then ask: "Are
# you ill?" This way of asking is called {term}`randomised response`. These are the chances of each
# answer:
#
# | The truth | Says "yes" | Says "no" |
# |---|---|---|
# | ill | 3/4 | 1/4 |
# | healthy | 1/4 | 3/4 |
#
# Everyone can now deny their answer, since it may have come from the coins. A "yes" is still
# evidence of illness, but it is limited evidence. It is 3 times as likely from an ill person as
# from a healthy one. A "no" is 3 times as likely from a healthy person. No answer has a ratio
# above 3.
#
# Can we still learn anything? Let $s$ be the true share of ill people, and $p$ the chance of
# telling the truth, here $3/4$. A "yes" comes from an ill person who tells the truth, or from a
# healthy person who lies. So the expected share $y$ of "yes" answers is
#
# $$
# y = p \, s + (1 - p)(1 - s).
# $$
#
# We observe the share of "yes" answers, put it in the place of $y$, and solve for $s$. The hat
# marks an estimate:
#
# $$
# \hat s = \frac{y - (1 - p)}{2p - 1}.
# $$
#
# If 40% say "yes", the estimate is $(0.40 - 0.25) / 0.5 = 0.30$. Let us try it on a group in which
# exactly 30% are ill. In the code, `honest` is $p$, and `rng` is NumPy's generator of random
# numbers. `rng.random(n)` draws $n$ numbers evenly between 0 and 1, and each is above 3/4 with
# probability 1/4.


# %%
def respond(truth, honest):
    lies = rng.random(len(truth)) > honest
    return np.where(lies, ~truth, truth)  # the opposite for a liar, the truth for the rest


def estimate_share(answers, honest):
    return (answers.mean() - (1 - honest)) / (2 * honest - 1)


group = np.arange(10_000) < 3_000  # 3,000 times True, then 7,000 times False
answers = respond(group, 3 / 4)
print(f"people who lied: {(answers != group).mean():.1%}")
print(f"people who said yes: {answers.mean():.1%}")
print(f"estimated share of ill people: {estimate_share(answers, 3 / 4):.1%}")

# %% [markdown]
# About a quarter of the answers are false, and we do not know which. Yet the estimate is close to
# 30%, because we know how many lies to expect. We have learned about the group, and little about
# any one member.
#
# ## The definition
#
# What protected each person was the limit of 3 on a ratio of chances. To demand such a limit of any
# procedure, we need two terms.
#
# A {term}`mechanism` is a random procedure that reads a table and gives an output. The output can
# be a number, a list of answers or a whole new table. We assume that the attacker knows exactly how
# the mechanism works. Only the table and the random draws are secret.
#
# Two tables are {term}`neighbours <neighbouring tables>` if they differ in one person. Think of
# them as two worlds, one with your data and one without. The attacker sees one output, and tries to
# tell which world it came from.

# %% tags=["hide-input"]
page.diagram(
    {
        "with": (0, 0, "Table D\nwith you", "blue"),
        "without": (0, 1.2, "Table D′\nwithout you", "blue"),
        "one": (1, 0, "Mechanism", "green"),
        "other": (1, 1.2, "The same\nmechanism", "green"),
        "output": (2, 0.6, "One\noutput", "grey"),
        "attacker": (3, 0.6, "Attacker:\nD or D′?", "orange"),
    },
    [
        ("with", "one"),
        ("without", "other"),
        ("one", "output"),
        ("other", "output"),
        ("output", "attacker"),
    ],
    "If every output is about as likely in both worlds, the attacker can do little better than guess.",
)

# %% [markdown]
# ```{admonition} Definition: differential privacy
# A mechanism $M$ has $\varepsilon$-{term}`differential privacy` ($\varepsilon$-DP) if, for all
# neighbours $D$ and $D'$, and for every set $S$ of outputs,
#
# $$
# P[M(D) \in S] \le e^{\varepsilon} \, P[M(D') \in S].
# $$
# ```
#
# Read it piece by piece.
#
# - $S$ is any event that you might fear, such as "the output makes my insurer raise my price".
#   $P[M(D) \in S]$ is the chance of that event when the table is $D$. The chance comes from the
#   mechanism's random draws alone.
# - $e^\varepsilon$ is the limit on the ratio. Your data can make the event at most $e^\varepsilon$
#   times as likely. For a small $\varepsilon$ this is about $1 + \varepsilon$, so
#   $\varepsilon = 0.1$ allows about 10% more.
# - "For all neighbours" covers every person, however unusual, and every possible set of other rows.
#   It also lets us exchange $D$ and $D'$, so the limit holds in both directions.
#
# The number $\varepsilon$ is called the privacy {term}`budget`. A smaller $\varepsilon$ means more
# privacy. At $\varepsilon = 0$ the output does not depend on the data at all. The exact count has
# no finite $\varepsilon$: its output is certain in one world, and impossible in the other.
#
# ### Two meanings of "differ in one person"
#
# We can *add or remove* a person's row, or we can *replace* it with another row. Randomised
# response hides a replacement: everyone sees that you answered, but not what is true of you. The
# coins have $e^\varepsilon = 3$, so $\varepsilon = \ln 3 \approx 1.1$.
#
# This book adds or removes a row, unless it says otherwise. That also hides whether you took part.
# Replacing is removing and then adding, which gives the factor $e^\varepsilon$ twice. So a
# mechanism with the budget $\varepsilon$ for adding or removing has at most $2\varepsilon$ for
# replacing. Always ask which meaning a stated budget has. For example, the paper of Kobayashi and
# Kameya, which Part II follows, defines neighbours by replacing a row. But its software, Opacus,
# computes $\varepsilon$ for adding or removing one.
#
# ## What the attacker learns
#
# The definition speaks of outputs. What does it say about an attacker's beliefs? Suppose that the
# attacker sees the output $o$. The {term}`privacy loss` of that output is the logarithm of the
# ratio of its two chances:
#
# $$
# L(o) = \ln \frac{P[M(D) = o]}{P[M(D') = o]}.
# $$
#
# A positive loss is evidence for $D$, a negative loss is evidence for $D'$, and a loss of 0 is no
# evidence. So $\varepsilon$-DP says that the loss always lies between $-\varepsilon$ and
# $\varepsilon$.
#
# Beliefs are easiest to update as {term}`odds`. A probability $b$ has the odds $b / (1 - b)$, so
# 10% is odds of 1 to 9. Bayes' rule gives the attacker's belief in each world, after the output
# $o$:
#
# $$
# \begin{aligned}
# P[D \mid o] &= P[o \mid D] \, P[D] \,/\, P[o], \\
# P[D' \mid o] &= P[o \mid D'] \, P[D'] \,/\, P[o].
# \end{aligned}
# $$
#
# Here $P[D]$ is the belief before, and $P[o \mid D]$ is the chance of the output in the world $D$.
# Divide the first line by the second, and $P[o]$ cancels. The left side becomes the odds after. The
# right side is the ratio of the two chances, which is $e^L$, times the odds before:
#
# $$
# \text{odds after} = e^{L} \times \text{odds before}.
# $$
#
# Take the two coins, where a row is replaced: you are ill in $D$, and healthy in $D'$. A "yes" has
# $e^L = (3/4) / (1/4) = 3$. An attacker thinks that you are ill with probability 10%, and hears you
# say "yes". The odds go from 1 to 9 up to 3 to 9, which is a probability of 25%. The next cell does
# this for several budgets, with the largest loss that each allows.


# %%
def belief_after(belief, loss):
    odds = np.exp(loss) * belief / (1 - belief)
    return odds / (1 + odds)


beliefs = {}
for belief in (0.01, 0.1, 0.5):
    beliefs[f"from {belief:.0%}"] = {f"{e:g}": belief_after(belief, e) for e in (0.1, 1, 3, 10)}
pd.DataFrame(beliefs).rename_axis("ε").map("{:.3%}".format)

# %% [markdown]
# Each column is an attacker's belief before the release, and each entry is the most that it can
# become. At $\varepsilon = 0.1$ beliefs hardly move. At $\varepsilon = 1$ they move, but an
# attacker who was unsure is still unsure. At $\varepsilon = 10$ a suspicion of 1% may become near
# certainty. The budget is in an exponent, so 10 is not "ten times weaker" than 1: its ratio is
# about 22,000 in place of 2.7.
#
# Notice that we never said what the attacker knows. They may know every other row.
# {term}`Background knowledge` changes the odds before, but not the limit on the factor. This is
# what {term}`k-anonymity` lacked.
#
# Notice also what the odds are about. They compare two tables that are the same in every row but
# yours. So the limit is on the evidence that comes from *your row*. An attacker may still learn
# about you from other people's rows, as we shall see under "What can go wrong".
#
# ## The price of privacy
#
# Randomised response can meet any budget. We need $p / (1 - p) = e^\varepsilon$, so each person
# tells the truth with probability
#
# $$
# p = \frac{e^\varepsilon}{1 + e^\varepsilon}.
# $$
#
# The next cell surveys all the people of the real table in this way, with the page's parameter
# `epsilon`.


# %%
def survey(truth, epsilon):
    honest = np.exp(epsilon) / (1 + np.exp(epsilon))
    return estimate_share(respond(truth, honest), honest)


estimate = survey(secret, epsilon)
print(f"true share {secret.mean():.3f}, estimated share {estimate:.3f}")

# %% [markdown]
# At ε = {glue:text}`epsilon` the survey estimates {glue:text}`estimate`; the truth is
# {glue:text}`truth`. One survey may be lucky. The figure gives the mean error of 40 surveys, for a
# range of budgets and for three numbers of people.

# %% tags=["hide-input"]
page.quote(truth=secret.mean(), estimate=estimate, epsilon=f"{epsilon:g}")
budgets, curves = np.geomspace(0.05, 5, 12), []
for people in (500, 5_000, len(secret)):
    errors = [
        np.mean([abs(survey(secret[:people], each) - secret[:people].mean()) for _ in range(40)])
        for each in budgets
    ]
    curves.append(errors)
    plt.loglog(budgets, errors, "o-", label=f"{people:,} people")
plt.gca().set(xlabel="Privacy budget ε", ylabel="Mean error of the estimated share")
plt.legend()
page.show("Randomised response: more privacy costs accuracy, and more people restore it.")

# %% [markdown]
# Both axes are logarithmic: each labelled step is a factor of ten, and an error of $10^{-2}$ is one
# percentage point. Every line falls to the right, since a larger budget means fewer lies. A larger
# survey has a smaller error at every budget, and each of its people has the same protection.
# Differential privacy suits questions about many people, and it is meant to fail for questions
# about a few.
#
# Here each person adds their own randomness, and trusts nobody. That is called the
# {term}`local model`. In the rest of the book, a trusted {term}`curator`, such as a hospital or a
# census office, holds the true table and adds noise only to what it publishes. That is the
# {term}`central model`, and it needs far less noise.
#
# ## Post-processing is free
#
# We did not publish the raw answers: we computed an estimate from them. Could that step, or some
# cleverer one, reveal more than $\varepsilon$ allows? It cannot. Any work on a private output that
# does not read the table again is called {term}`post-processing`, and its result is
# $\varepsilon$-DP too.
#
# The proof is short. It is a standard one, from the textbook of
# [Dwork and Roth](../../book/references.md).
# Let $f$ be the later calculation, and $S$ a set of its results. Let $T$ be the
# set of outputs that $f$ sends into $S$. The result lands in $S$ exactly when the output lands in
# $T$, and the definition holds for every set, including $T$:
#
# $$
# \begin{aligned}
# P[f(M(D)) \in S] &= P[M(D) \in T] \\
# &\le e^\varepsilon \, P[M(D') \in T] \\
# &= e^\varepsilon \, P[f(M(D')) \in S].
# \end{aligned}
# $$
#
# If $f$ is itself random, this holds for each outcome of its random draws, and so for their
# average.
#
# This has two uses. We may round a private output, draw it, or build a model from it and sample
# that model without limit, all at no cost. And *an attack is post-processing too*. So the limit
# holds for attacks that nobody has invented yet.
#
# ## What can go wrong
#
# **Facts about everyone are not hidden.** Suppose that a private study finds that smokers often
# have heart disease. An insurer who knows that you smoke may now raise your price. Differential
# privacy does not prevent this, because the same would have happened without your row. It limits
# only the *extra* risk of taking part.
#
# **The budget is used up.** Ask the same person again and again, with new coins, and the majority
# of the answers gives them away. The promise of $\varepsilon$ is for one use of the data.
# [A later page](../foundations/04_composition.ipynb) adds up the cost of several.
#
# **The random draws must stay secret.** This page drew its coins from a generator with a fixed
# *seed*, a starting number that makes the draws repeatable. An attacker who knows the seed can toss
# the same coins.

# %%
our_coins = np.random.default_rng(7).random(len(secret)) > 3 / 4
published = np.where(our_coins, ~secret, secret)

their_coins = np.random.default_rng(7).random(len(secret)) > 3 / 4
guesses = np.where(their_coins, ~published, published)
print(f"secrets guessed by believing the answers: {(published == secret).mean():.0%}")
print(f"secrets guessed with the seed: {(guesses == secret).mean():.0%}")

# %% [markdown]
# With the seed, the attacker undoes every lie. We therefore call a run with a seed an
# {term}`experiment`. The pages of this book are experiments, so that you can repeat them. A real
# release must take its randomness from the operating system, and must never record it.
#
# ## Summary
#
# - Differential privacy is a property of a mechanism, not of one output. It bounds how much one
#   person can change the chance of any output, by the factor $e^\varepsilon$.
# - The privacy loss is the evidence in one output. An attacker's odds between two neighbours change
#   by at most the factor $e^\varepsilon$, whatever they knew before.
# - Processing a private output is free. Reading the table again is not.
# - A smaller budget costs accuracy, and more people restore it.
#
# [The next page](../foundations/02_sensitivity.ipynb) asks how much noise a curator needs.

# %% tags=["remove-input"]
page.expect(
    {
        "the estimate is close to 30%": abs(estimate_share(answers, 3 / 4) - 0.3) < 0.03,
        "A larger survey has a smaller error at every budget": np.diff(curves, axis=0) < 0,
    }
)

# %% [markdown]
# ## Exercises

# %% [markdown]
# ```{exercise}
# :label: diffusion-privacy-1
# An attacker starts at even odds (a belief of 50%) on whether you are in the data. How sure can
# they become at the budgets that Kobayashi and Kameya use, which are 2, 5, 10 and 20? What is
# the largest budget that keeps their belief at 60% or less?
# ```

# %% [markdown]
# ```{solution-start} diffusion-privacy-1
# :class: dropdown
# ```
#
# The odds start at 1 and can grow to $e^\varepsilon$. As a probability, that is
# $e^\varepsilon / (1 + e^\varepsilon)$.

# %%
greatest = {f"{each:g}": f"{belief_after(0.5, each):.9f}" for each in (2, 5, 10, 20)}
pd.Series(greatest).rename_axis("ε").to_frame("greatest belief")

# %% [markdown]
# At ε = 10 or 20 the theorem allows near certainty. Any protection there rests on attacks being
# weaker than the worst case. That may well be so, but it has to be tested, and the definition no
# longer shows it.
#
# A belief of 60% is odds of 1.5 to 1, so it needs $\varepsilon \le \ln 1.5 \approx 0.41$. None of the
# four budgets promises that.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-privacy-2
# A colleague proposes a simpler survey. Toss one coin. On heads, say "yes" whatever the truth is.
# On tails, tell the truth. "Every yes can be denied," they say. Find the privacy loss of each
# answer. Is this survey differentially private?
# ```

# %% [markdown]
# ```{solution-start} diffusion-privacy-2
# :class: dropdown
# ```
#
# An ill person always says "yes". A healthy person says "yes" half of the time. We update a belief
# of 50% with each answer.

# %%
for answer, (if_ill, if_healthy) in {"yes": (1.0, 0.5), "no": (0.0, 0.5)}.items():
    print(f"after '{answer}', the belief in illness is {if_ill / (if_ill + if_healthy):.0%}")

# %% [markdown]
# A "yes" has the small loss $\ln 2$. But a "no" is impossible for an ill person, so it proves
# health, and its loss is infinite in size. No $\varepsilon$ holds. You may feel that health needs
# no hiding, but the definition does not guess which facts are harmful. It asks for a limit on every
# output, in both directions.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-privacy-3
# Write a function that finds the $\varepsilon$ of any survey. It gets a table of chances, like the
# one on this page: a row for each possible truth, and a column for each possible answer. Any truth
# may be replaced by any other. Return the smallest $\varepsilon$ that holds, or `np.inf` if there
# is none. Take care with answers that nobody ever gives.
# ```


# %% tags=["stub"]
def epsilon_of(chances):
    """The smallest ε of a survey. `chances[i, j]` is the chance of answer j when the truth is i."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_epsilon_of(answer):
    cases = [
        ([[0.75, 0.25], [0.25, 0.75]], np.log(3), "Return the natural logarithm of the ratio."),
        ([[0.9, 0.1], [0.5, 0.5]], np.log(5), "Try every answer, in both directions."),
        ([[0.5, 0.5], [0.2, 0.8], [0.8, 0.2]], np.log(4), "Compare every pair of truths."),
        ([[0.3, 0.7], [0.3, 0.7]], 0.0, "Answers that ignore the truth reveal nothing."),
        ([[1.0, 0.0], [0.5, 0.5]], np.inf, "An answer that rules out a truth has no limit."),
        ([[0.0, 0.6, 0.4], [0.0, 0.4, 0.6]], np.log(1.5), "Skip an answer that is never given."),
    ]
    for chances, expected, hint in cases:
        with np.errstate(all="ignore"):
            found = answer(np.array(chances))
        assert np.isclose(found, expected), (
            f"For {chances}, ε is {expected:.2f}, but you found {found:.2f}. {hint}"
        )


page.check(check_epsilon_of, epsilon_of)

# %% [markdown]
# ```{solution-start} diffusion-privacy-3
# :class: dropdown
# ```
#
# For one answer, the worst pair of truths is the one that makes it most likely and the one that
# makes it least likely. So we need only the largest and the smallest number in each column. We need
# not try sets of answers: if each answer keeps the limit, then so does a sum of them.


# %%
def epsilon_of(chances):
    worst = 0.0
    for column in chances.T:
        if column.max() == 0:
            continue
        if column.min() == 0:
            return np.inf
        worst = max(worst, np.log(column.max() / column.min()))
    return worst


page.check(check_epsilon_of, epsilon_of)

# %% [markdown]
# A common mistake is to divide the first row by the second, and never the second by the first. It
# happens to work for the two coins, whose table is symmetric.


# %%
def one_direction(chances):
    return np.log(chances[0] / chances[1]).max()


page.check(check_epsilon_of, one_direction)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
