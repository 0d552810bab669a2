# %% [markdown]
# # Choosing in private: the exponential mechanism
#
# So far every private answer has been a number, and we have added noise to it. But many answers are
# choices. Which day suits most patients? Which diagnosis is the most common? Where should a new
# clinic be built? We cannot add 0.7 to a diagnosis.
#
# This page builds a mechanism that chooses. It usually picks a good candidate, and no one person
# has much influence on which. We need [sensitivity](02_sensitivity.ipynb) and
# [the Laplace mechanism](../census/01_pure_dp.ipynb).
#
# ```{admonition} You will learn
# :class: tip
# - why adding noise to the answer fails for a choice
# - to write the exponential mechanism, and to prove that it is private
# - to draw from it with the Gumbel trick
# - to publish a median privately
# ```

# %% tags=["parameters"]
epsilon = 1.0  # privacy budget of each choice | 0.01..20
people = 200  # people who answer | 20..10000

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab.compendium import Page

page = Page("foundations/03_exponential", globals(), data="a generated poll, and generated incomes")
rng = np.random.default_rng(0)

# %% [markdown]
# ## The harm: a choice leaks too
#
# A clinic will open for one extra evening next month. It asks its patients to mark with a tick (✓)
# every day of the 30 on which they could come. The ticks are private, since they show when each
# patient is away for treatment. The clinic will announce only the chosen day.
#
# In our invented poll of {glue:text}`people` patients (the parameter `people`), each day has its
# own popularity. The array `ticks` has a row for each patient and a column for each day.

# %%
popularity = rng.uniform(0.1, 0.6, 30)
ticks = rng.random((people, 30)) < popularity
votes = ticks.sum(axis=0)
pd.Series(votes).nlargest(5).rename_axis("day").to_frame("patients who can come").T

# %% [markdown]
# These are the five best days, numbered from 0. Why not announce the best one? Suppose that,
# without you, the two best days have the same number of ticks. Then your ticks decide the winner,
# and an attacker who knows the other ticks learns something about yours. One output is certain in
# one world and impossible in the other, so no $\varepsilon$ holds.
#
# Let us try the tool that we have, in two ways.
#
# **Noise on the answer.** The answer is a day's number, from 0 to 29. One person might move the
# winner from the first day to the last, so the {term}`sensitivity` is 29. Noise of that size covers
# the whole month. Even small noise would do harm, because the day after a good day need not be
# good.
#
# **Noise on every count.** We could publish all 30 counts with noise, and take the largest. But one
# person can tick every day, so the {term}`L1 sensitivity` is 30. We would pay for 30 numbers when
# we want only one choice.
#
# We judge a method by its *shortfall*: how many fewer patients can come on the chosen day than on
# the best day. Every method gets the budget `epsilon`, which is {glue:text}`epsilon`.


# %%
def noise_on_answer(votes):
    day = votes.argmax() + rng.laplace(0, 29 / epsilon)
    return int(np.clip(round(day), 0, 29))


def noise_on_counts(votes):
    return (votes + rng.laplace(0, 30 / epsilon, 30)).argmax()


def shortfall(method):
    days = [method(votes) for _ in range(2000)]
    return votes.max() - votes[days].mean()


lost = {"a day at random": votes.max() - votes.mean()}
lost["noise on the answer"] = shortfall(noise_on_answer)
lost["noise on every count"] = shortfall(noise_on_counts)
pd.Series(lost).map("{:.1f}".format).to_frame("mean shortfall (patients)")

# %% [markdown]
# The first row is a {term}`baseline` that ignores the poll. The two other methods are private, but
# both lose many patients. We can do much better.
#
# ## The idea: a lottery that favours good candidates
#
# List the possible answers, which we call *candidates*. Give each candidate $c$ a *score* $q(D, c)$
# that says how good it is for the table $D$. Here the candidates are the days, and a day's score is
# its number of ticks. Let $\Delta$ be the most that one person can change the score of any *one*
# candidate. Here $\Delta = 1$, however many days there are.
#
# Now hold a lottery in which a higher score has a higher chance. One person *adds* at most $\Delta$
# to a score, and we want that to *multiply* a chance by a limited factor. The function that turns
# adding into multiplying is the exponential. So the {term}`exponential mechanism` gives each
# candidate a weight $w$, and picks it in proportion to that weight:
#
# $$
# \begin{aligned}
# w(D, c) &= \exp\Bigl( \frac{\varepsilon \, q(D, c)}{2 \Delta} \Bigr), \\
# P[c] &= \frac{w(D, c)}{W(D)}.
# \end{aligned}
# $$
#
# Here $W(D)$ is the sum of the weights of all candidates. The proof will explain the 2.
#
# Take three candidates with the scores 10, 8 and 4, and let $\varepsilon = 1$. The weights are
# $e^5$, $e^4$ and $e^2$. Only their ratios matter, so we divide by the largest, and get 1, 0.368
# and 0.050. These add up to 1.418. The code does the same, by subtracting the best score first.
# That also keeps `np.exp` from overflowing when the scores are large.


# %%
def chances(scores, epsilon, sensitivity=1):
    weights = np.exp(epsilon * (scores - scores.max()) / (2 * sensitivity))
    return weights / weights.sum()


three = np.array([10, 8, 4])
example = {f"ε = {each:g}": chances(three, each) for each in (0.01, 1, 5)}
pd.DataFrame(example, index=pd.Index(three, name="score"))

# %% [markdown]
# The middle column is our example: $1 / 1.418$ is about 0.705. With a tiny budget, the lottery is
# almost even, and ignores the data. With a large one, the best candidate almost always wins. No
# candidate ever has a chance of exactly 0 (the 0.000 is rounded), and so no output can prove
# anything.
#
# ## The proof
#
# Take {term}`neighbours <neighbouring tables>` $D$ and $D'$, and any candidate $c$. The ratio of
# its two chances has two factors:
#
# $$
# \frac{P[c \mid D]}{P[c \mid D']} = \frac{w(D, c)}{w(D', c)} \times \frac{W(D')}{W(D)}.
# $$
#
# The two scores of $c$ differ by at most $\Delta$. So its two weights differ by a factor of at most
# $e^{\varepsilon / 2}$, which bounds the first factor. The same is true of every other weight, and
# therefore of their sum. That bounds the second factor. Together,
#
# $$
# \frac{P[c \mid D]}{P[c \mid D']} \le e^{\varepsilon/2} \times e^{\varepsilon/2} = e^\varepsilon.
# $$
#
# This is the definition of $\varepsilon$-DP. The 2 is there because a person can act twice: by
# raising one candidate, and by lowering its rivals. We can check the bound. The next cell changes
# the three scores by 1 in several ways, and finds the {term}`privacy loss` of each output at
# $\varepsilon = 1$.

# %%
losses = {}
for change in ([1, 0, 0], [0, 0, 1], [1, 1, 1], [-1, -1, 1]):
    losses[str(change)] = np.log(chances(three + change, 1) / chances(three, 1))
pd.DataFrame(losses, index=pd.Index(three, name="score")).rename_axis(columns="change")

# %% [markdown]
# Each column is one neighbour, and every loss lies between −1 and 1. Raising all the scores
# together changes nothing. The last column comes near the limit, since it raises a weak candidate
# and lowers both rivals.
#
# A patient who joins our poll can only raise scores. Every weight in the table $D$ with that
# patient is then at least as large as in $D'$. So the first factor is at least 1, and the second is
# at most 1. Their product stays between $e^{-\varepsilon/2}$ and $e^{\varepsilon/2}$, and the 2
# could be dropped. We keep it, because the formula with the 2 is safe for every kind of score.
#
# ## How good is the choice?
#
# We return to the clinic. Drawing from the lottery is one call of `rng.choice`.


# %%
def exponential(votes):
    return rng.choice(len(votes), p=chances(votes, epsilon))


lost["exponential mechanism"] = shortfall(exponential)
pd.Series(lost).map("{:.1f}".format).to_frame("mean shortfall (patients)")

# %% [markdown]
# At the same budget, the exponential mechanism loses far fewer patients. In this poll the best day
# has a clear lead, so it almost always wins. In a closer poll the mechanism would often miss the
# best day. But it would then pick a day that is nearly as good, and that is all that the clinic
# needs.
#
# Can an answer that almost never varies be private? It can. With a clear lead, the same day almost
# always wins with you and without you, so it says almost nothing about you. Chance is needed where
# one person could change the winner, and there the lottery is far from certain.
#
# We can say how near. A candidate whose score is $g$ below the best has at most
# $e^{-\varepsilon g / (2\Delta)}$ times the best one's chance. With $K$ candidates, the chance of
# picking any such candidate is at most $K$ times that. Set this equal to a small probability
# $\beta$, and solve for $g$:
#
# $$
# g = \frac{2\Delta}{\varepsilon} \ln \frac{K}{\beta}.
# $$
#
# With 30 days, $\varepsilon = 1$ and $\beta = 0.05$, this is $2 \ln 600 \approx 13$. So at least
# 95% of the time, the shortfall is under 13 patients. The number of candidates is inside a
# logarithm: with a million of them, 13 would grow only to 34.
#
# ## The Gumbel trick
#
# There is a second way to hold the same lottery, and you will often meet it in code. Add a special
# noise to every scaled score, and take the largest:
#
# $$
# \text{noisy score} = \frac{\varepsilon \, q(D, c)}{2\Delta} + G_c.
# $$
#
# Each $G_c$ is an independent draw of *Gumbel noise*, which is $-\ln(-\ln U)$ for a number $U$
# drawn evenly between 0 and 1. This is the {term}`Gumbel trick`.
#
# Why does it work? You can use the trick without the proof, which takes three steps. Imagine a
# race, in which the candidate $c$ with the weight $w_c$ finishes at the time
# $T_c = -\ln(U_c) / w_c$.
#
# 1. The candidate is still running at the time $t$ if $U_c < e^{-w_c t}$. Since $U_c$ is drawn
#    evenly, that has the chance $e^{-w_c t}$.
# 2. In a further short time $h$, this chance is multiplied by $e^{-w_c h} \approx 1 - w_c h$. So a
#    candidate that is still running finishes in that time with the chance $w_c h$, whatever $t$ is.
#    Whenever the race ends, the chances of being the winner are therefore in proportion to the
#    weights: $w_c / W$.
# 3. The smallest time has the largest $-\ln T_c$, which equals $\ln w_c - \ln(-\ln U_c)$. That is
#    the noisy score.
#
# We test this on the three candidates.

# %%
scaled = three / 2  # ε = 1 and Δ = 1
noisy_scores = scaled + rng.gumbel(size=(100_000, 3))
winners = noisy_scores.argmax(axis=1)
compared = {"formula": chances(three, 1), "Gumbel trick": np.bincount(winners) / len(winners)}
pd.DataFrame(compared, index=pd.Index(three, name="score"))

# %% [markdown]
# The shares of 100,000 races agree with the formula. The trick looks like "noise on every count",
# but its noise has the scale $2/\varepsilon$, and not $30/\varepsilon$. It can be so small because
# *only the winner is published*. The noisy scores must stay secret.
#
# ## A private median
#
# The *median* is the middle value: half of the people are below it, and half above. It is a number,
# so could we add Laplace noise? Consider the incomes 0, 0, 0, 300, 300, 300, whose median is 150.
# One more person with 300 moves it to 300. Sensitivity is a worst case over all tables, so the
# noise would need a scale of at least $150 / \varepsilon$, however many people there are.
#
# Treat the median as a choice instead. The candidates are the whole numbers from 0 to 300. A
# candidate is good if it has as many people below it as above it:
#
# $$
# q(D, c) = -\bigl| \text{below}(c) - \text{above}(c) \bigr|.
# $$
#
# Here below$(c)$ is the number of incomes under $c$, and above$(c)$ is the number over it. The best
# possible score is 0. One person changes at most one of the two counts, by 1, so $\Delta = 1$. A
# billionaire has no more influence than anyone else, and we need no {term}`clamping`.


# %%
def median_scores(values, candidates):
    scores = []
    for candidate in candidates:
        below, above = (values < candidate).sum(), (values > candidate).sum()
        scores.append(-abs(below - above))
    return np.array(scores)


incomes = rng.lognormal(3.5, 0.6, people)
candidates = np.arange(301)
scores = median_scores(incomes, candidates)
print(f"true median: {np.median(incomes):.1f}")
for budget in (epsilon / 10, epsilon):
    drawn = rng.choice(candidates, 8, p=chances(scores, budget))
    print(f"eight possible releases at ε = {budget:g}:", *drawn)

# %% [markdown]
# With the whole budget, the releases lie close to the true median, although the candidates run up
# to 300. They may all be the same, for the same reason as in the poll. With a tenth of it, they are
# more scattered. (A real curator would draw only one.) The figure shows why.

# %% tags=["hide-input"]
_, (left, right) = plt.subplots(1, 2)
left.plot(candidates, scores)
left.set(xlabel="Candidate", ylabel="Score")
for colour, each in (("C1", epsilon), ("C2", epsilon / 10)):
    right.plot(candidates, chances(scores, each), color=colour, label=f"ε = {each:g}")
right.axvline(np.median(incomes), color="#555555", ls=":", label="true median")
right.set(xlabel="Candidate (up to 80)", ylabel="Chance of being chosen", xlim=(0, 80))
right.legend()
page.show("Left: the score peaks at the median. Right: the lottery, at two budgets.")

# %% [markdown]
# On the left, the score falls quickly on both sides of the median, because each step passes several
# people. On the right, that fall has become a narrow peak of probability. A tenth of the budget
# gives a wider peak. The mechanism is accurate when many people are near the middle, and vague when
# few are. Laplace noise would have treated every table as the worst one. (This simple score suits
# values that are nearly all different. If very many people have exactly the same value, it can
# prefer a candidate beside the median.)
#
# ## What can go wrong
#
# **Candidates that come from the data.** It seems natural to use the incomes themselves as the
# candidates. But then every output is somebody's exact income, and it is impossible in the world
# without them. The proof needs the same list of candidates for both neighbours.

# %%
chosen = rng.choice(incomes, p=chances(median_scores(incomes, incomes), epsilon))
print(f"published: {chosen:.6f}")
print(f"people with exactly this income: {(incomes == chosen).sum()}")

# %% [markdown]
# The release is one person's exact income. The list must be public, like the cells of a table.
#
# **Publishing the winner's score.** "Day 4 won, with 120 votes" contains an exact count. The
# mechanism protects only the choice. To publish the count, measure it with noise, and pay for that
# too.
#
# **A score with a large sensitivity.** The formula needs the true $\Delta$. A score that is a count
# has a small one. A score such as a correlation may jump when one person joins a small table, so it
# is better to build scores from counts.
#
# **Rounding in the computer.** A very small weight becomes exactly 0 in ordinary arithmetic, and an
# output that should be rare becomes impossible. For real releases, the book's library holds this
# lottery in exact whole-number arithmetic.
#
# ## Summary
#
# - To choose privately, score a public list of candidates, and pick one with a chance in proportion
#   to $\exp(\varepsilon q / (2\Delta))$.
# - The sensitivity $\Delta$ is that of one score. The shortfall grows only with the logarithm of
#   the number of candidates.
# - Adding Gumbel noise to the scaled scores and taking the largest is the same mechanism.
# - A number with a large sensitivity, such as a median, can often be treated as a choice.
#
# In Part II, [two methods](../diffusion/19_build_mst.ipynb) use this mechanism to choose which
# tables to measure.

# %% tags=["remove-input"]
page.quote(people=people, epsilon=f"{epsilon:g}")
page.expect(
    {
        "both lose many patients": min(lost["noise on the answer"], lost["noise on every count"])
        > 0.05 * people,
        "the exponential mechanism loses far fewer patients": 5 * lost["exponential mechanism"]
        < lost["noise on every count"],
        "the best day has a clear lead, so it almost always wins": chances(votes, epsilon).max()
        > 0.95,
        "agree with the formula": np.allclose(*compared.values(), atol=0.006),
        "the releases lie close to the true median": np.abs(drawn - np.median(incomes)) < 5,
    }
)

# %% [markdown]
# ## Exercises

# %% [markdown]
# ```{exercise}
# :label: foundations-exponential-1
# A vote has two candidates, and the score is the number of votes. How large a lead does the winner
# need in order to be chosen 99% of the time, at $\varepsilon = 1$ and at $\varepsilon = 0.1$? Does
# it matter how many people voted?
# ```

# %% [markdown]
# ```{solution-start} foundations-exponential-1
# :class: dropdown
# ```
#
# With a lead of $g$, the ratio of the two weights is $e^{\varepsilon g / 2}$. It must be at least
# 99, so $g \ge (2 / \varepsilon) \ln 99$.

# %%
for budget in (1, 0.1):
    lead = int(np.ceil(2 / budget * np.log(99)))
    chance = chances(np.array([lead, 0]), budget)[0]
    print(f"ε = {budget:g}: a lead of {lead} votes wins with chance {chance:.1%}")

# %% [markdown]
# Only the lead matters, and not the number of voters. Such a lead is large in a class of 30, and
# tiny in a city. Once again, privacy is cheap when there are many people.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: foundations-exponential-2
# A colleague wants to be safe, and lets the median's candidates run from 0 to a million. What does
# that cost, for all the people and for only the first 20, at $\varepsilon = 1$? Find the chance of
# a release above every real income.
# ```

# %% [markdown]
# ```{solution-start} foundations-exponential-2
# :class: dropdown
# ```
#
# Every candidate above the highest income has the same score, $-n$ for $n$ people. So we need not
# score each of them: we multiply one weight by their number.

# %%
for size in (people, 20):
    values = incomes[:size]
    top = int(values.max())
    sensible = np.exp(median_scores(values, np.arange(top + 1)) / 2).sum()
    absurd = (1_000_000 - top) * np.exp(-size / 2)
    print(f"{size} people: an absurd median has the chance {absurd / (absurd + sensible):.1%}")

# %% [markdown]
# With many people, the extra candidates cost nothing, because each has a tiny weight. With 20
# people, their number outweighs their poor score. This is the $\ln K$ of the formula for the
# shortfall.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: foundations-exponential-3
# The median is the *quantile* at $p = 1/2$. The quantile at $p = 0.9$ has nine people below it for
# each one above. Use the score $-|(1 - p) \, \text{below}(c) - p \, \text{above}(c)|$, and work out
# its sensitivity. Write a function that returns the chance of each candidate. It must also work for
# a large table. Do not call `chances`.
# ```


# %% tags=["stub"]
def quantile_chances(values, candidates, p, epsilon):
    """An array with the exponential mechanism's chance for each candidate. Both are arrays."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_quantile_chances(answer):
    values, candidates = np.array([1, 3, 5, 7]), np.array([0, 2, 4, 6, 8])
    found = np.asarray(answer(values, candidates, 0.75, 3.0))
    assert found.shape == (5,), "Return one chance for each candidate."
    assert np.isclose(found.sum(), 1), "The chances must add up to 1."
    assert found.argmax() == 3, "At p = 0.75 the best candidate has three values below, one above."
    step = np.log(found[3] / found[2])
    assert np.isclose(step, 2), (
        f"At p = 0.75 and ε = 3, a score that is 1 higher should multiply the chance by exp(2), "
        f"but yours does by exp({step:.2f}). Check the sensitivity, and the factor 2."
    )
    mirrored = answer(values, candidates, 0.25, 3.0)
    assert np.allclose(mirrored, found[::-1]), (
        "p = 0.25 should mirror p = 0.75. Is Δ right for both?"
    )
    with np.errstate(all="ignore"):
        large = answer(np.arange(100_000), np.array([10, 30_000, 99_000]), 0.5, 1.0)
    assert np.allclose(large, [0, 1, 0]), (
        "All your weights became 0. Subtract the best score first."
    )
    tied = answer(np.array([1, 3, 3, 5, 7]), np.array([1, 3, 5]), 0.75, 3.0)
    assert np.allclose(np.log(tied) - np.log(tied[2]), [-6, -2.5, 0]), (
        "A value that equals the candidate is neither below it nor above it."
    )


page.check(check_quantile_chances, quantile_chances)

# %% [markdown]
# ```{solution-start} foundations-exponential-3
# :class: dropdown
# ```
#
# A new person below the candidate changes the score by at most $1 - p$, and one above it by at most
# $p$. So $\Delta = \max(p, 1 - p)$.


# %%
def quantile_chances(values, candidates, p, epsilon):
    scores = []
    for candidate in candidates:
        below, above = (values < candidate).sum(), (values > candidate).sum()
        scores.append(-abs((1 - p) * below - p * above))
    scores = np.array(scores)
    sensitivity = max(p, 1 - p)
    weights = np.exp(epsilon * (scores - scores.max()) / (2 * sensitivity))
    return weights / weights.sum()


page.check(check_quantile_chances, quantile_chances)

# %% [markdown]
# A high private quantile is one way to choose the bound of a sum without reading it directly from
# the data.
#
# A common mistake is to take the sensitivity as $1/2$, which is right for this score only at the
# median. For any other quantile, the lottery is then too sharp, and is less private than it claims.


# %%
def with_half(values, candidates, p, epsilon):
    below = (values < candidates[:, None]).sum(axis=1)
    above = (values > candidates[:, None]).sum(axis=1)
    return chances(-np.abs((1 - p) * below - p * above), epsilon, sensitivity=0.5)


page.check(check_quantile_chances, with_half)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
