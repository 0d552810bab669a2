# %% [markdown]
# # Differential privacy
#
# Part I measured how well particular attacks did. A failed attack says nothing about the next
# one. Can a release be protected against *every* attack?
#
# *Covers section 2.1 of [Kobayashi and Kameya](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - how a coin protects an answer and still lets us count
# - what $\varepsilon$ and $\delta$ promise
# - why the promise weakens each time the data are used
# ```

# %% tags=["parameters"]
dataset = "cardio"  # the table | cardio, adult
epsilon = 1.0  # privacy budget of the survey | 0.01..20

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

from privtab.compendium import Page
from privtab.data import load_task
from privtab.privacy import Gaussian, epsilon_spent

page = Page("diffusion/01_privacy", globals(), data=dataset)
task = load_task(dataset)
secret = task.train[task.target].eq(task.train[task.target].max()).to_numpy()
rng = np.random.default_rng(0)

# %% [markdown]
# ## The harm
#
# Exact counts look harmless. But publish the number of people with a positive label, let one
# person leave, and publish it again:

# %%
int(secret.sum() - secret[1:].sum())

# %% [markdown]
# The difference is that person's label: 1 if positive, 0 if not. Any protection has to involve
# chance.
#
# ## Randomised response
#
# Ask each person to toss two coins in private, and to lie only if both show heads. An ill person
# says "yes" with probability $3/4$ and a healthy one with probability $1/4$. A "yes" makes
# illness only 3 times as likely as before, in odds, so everyone can deny their answer.
#
# **Differential privacy** (DP) generalises that ratio. Two tables are *neighbours* if they differ
# in one person. A random mechanism $M$ is $\varepsilon$-DP if, for all neighbours $D, D'$ and
# every set $S$ of outputs,
#
# $$
# P[M(D) \in S] \le e^{\varepsilon} \, P[M(D') \in S].
# $$
#
# The coins have $e^\varepsilon = 3$. A smaller $\varepsilon$, the *privacy budget*, means more
# privacy. For any budget, tell the truth with probability
# $p = e^\varepsilon / (1 + e^\varepsilon)$. The lies cancel on average, so the true share can be
# estimated.


# %%
def survey(truth, epsilon):
    honest = expit(epsilon)
    answers = truth ^ (rng.random(len(truth)) > honest)
    return (answers.mean() - (1 - honest)) / (2 * honest - 1)


assert np.isclose(expit(np.log(3)), 3 / 4)
page.quote(truth=secret.mean(), estimate=survey(secret, epsilon), epsilon=f"{epsilon:g}")

# %% tags=["hide-input"]
budgets = np.geomspace(0.05, 5, 12)
for people in (500, 5_000, len(secret)):
    errors = [
        np.mean([abs(survey(secret[:people], each) - secret[:people].mean()) for _ in range(40)])
        for each in budgets
    ]
    plt.loglog(budgets, errors, "o-", label=f"{people:,} people")
plt.gca().set(xlabel="Privacy budget ε", ylabel="Mean error of the estimated share")
plt.legend()
page.show("Randomised response: more privacy costs accuracy, and more people buy it back.")

# %% [markdown]
# At ε = {glue:text}`epsilon` the survey estimates {glue:text}`estimate`; the truth is
# {glue:text}`truth`.
#
# ## Gaussian noise, and $\delta$
#
# A trusted curator can do better: count exactly, then add noise once. One person changes a count
# by at most 1, which is called its *sensitivity*. With Gaussian noise, the ratio of the two
# neighbours' densities is unbounded far out in the tail, so no $\varepsilon$ holds.
# **$(\varepsilon, \delta)$-DP** allows a little probability to break the bound:
#
# $$
# P[M(D) \in S] \le e^{\varepsilon} \, P[M(D') \in S] + \delta.
# $$

# %%
sigma, outputs = 1.5, np.linspace(-8, 14, 22_001)
with_person, without = stats.norm.pdf(outputs, 1, sigma), stats.norm.pdf(outputs, 0, sigma)
delta = np.trapezoid(np.maximum(with_person - np.exp(1.0) * without, 0), outputs)

assert np.isclose(epsilon_spent([Gaussian(sigma)], delta), 1.0, atol=0.02)
page.quote(delta=delta)

# %% tags=["hide-input"]
plt.plot(outputs, with_person, label="with the person")
plt.plot(outputs, without, label="without")
plt.plot(outputs, np.e * without, ":", color="#555555", label="the bound: e × without")
plt.fill_between(
    outputs,
    np.e * without,
    with_person,
    where=with_person > np.e * without,
    color="#D55E00",
    label="δ",
)
plt.gca().set(
    xlabel="Noisy count, less the count without the person",
    ylabel="Density",
    xlim=(-4, 7),
    ylim=(0, 0.35),
)
plt.legend()
page.show(
    "Gaussian noise of standard deviation 1.5 at ε = 1. The shaded sliver that breaks the bound has area δ."
)

# %% [markdown]
# Here $\delta$ = {glue:text}`delta`, large enough to see and far too large to use. It should be
# well below one over the number of people.
#
# Two facts make DP practical. **Post-processing**: whatever is computed from a private output
# alone is just as private, so a private model may be sampled without limit. **Composition**:
# several uses of the data cost at most the sum of their budgets.
#
# The paper defines neighbours by *replacing* a row. Its library, Opacus, accounts for *adding or
# removing* one, and so does this book. Replacing is removing and then adding, so its
# $\varepsilon$ can be twice as large.
#
# ## What can go wrong
#
# Ask the same person again and again, and the majority of the answers gives them away.

# %%
pd.Series(
    {times: stats.binom.sf(times // 2, times, 3 / 4) for times in (1, 5, 25, 101)}
).rename_axis("times asked").to_frame("chance that the majority is true")

# %% [markdown]
# Training a network reads each row hundreds of times. The next two pages show how to afford that.
#
# ## Summary
#
# - DP bounds how much one person can change the chance of any output.
# - $\varepsilon$ is the bound, and $\delta$ the probability allowed beyond it.
# - Budgets add up over uses; processing a private output is free.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: diffusion-privacy-1
# An attacker starts at even odds on whether you are in the data. How sure can they become at the
# paper's budgets?
# ```
#
# ```{solution-start} diffusion-privacy-1
# :class: dropdown
# ```

# %%
pd.Series({each: f"{expit(each):.9f}" for each in (0.25, 1, 2, 5, 10, 20)}).rename_axis(
    "ε"
).to_frame("greatest belief")

# %% [markdown]
# At ε = 10 or 20 the theorem allows near certainty. Any protection there rests on attacks being
# weaker than the worst case.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-privacy-2
# Compare the error of randomised response with that of a curator who adds Laplace noise of scale
# $1 / \varepsilon$ to the count.
# ```
#
# ```{solution-start} diffusion-privacy-2
# :class: dropdown
# ```

# %%
local = np.mean([abs(survey(secret, epsilon) - secret.mean()) for _ in range(100)]) * len(secret)
print(
    f"coins: {local:.0f} people; curator: {np.abs(rng.laplace(0, 1 / epsilon, 10_000)).mean():.1f}"
)

# %% [markdown]
# The curator adds noise once, and the coins add it once per person. That is the price of trusting
# no one.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
