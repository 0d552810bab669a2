# %% [markdown]
# # How far can one run be trusted?
#
# We have ranked several methods by their scores, often with only two or three seeds. When you
# compare settings of your own, you must decide how many runs you need, and which step to repeat.
# That depends on where the chance in a score comes from.
#
# On this page, a *trial* is one fit of one model, with its scores. A set of trials over a grid of
# settings is called a {term}`sweep`. The page runs a single trial, so that you can repeat it as a
# sweep.
#
# We use the models and the scores of [the comparison of designs](12_beyond.ipynb).
#
# *Runs the protocol of section 4 of [Kobayashi and Kameya](../../book/references.md), one fit at a
# time. [Sweeps](../../book/sweeps.md) has the commands.*
#
# ```{admonition} You will learn
# :class: tip
# - the three sources of chance in one score
# - which of them you remove by repeating which step
# - why the best of many runs overstates a method
# ```

# %% tags=["parameters"]
dataset = "cardio"  # the table | cardio, adult
rows = 49000  # most rows in each part of the split | 4096..49000 | quick: 5000
method = "PrivateDiffusion"  # the synthesizer | PrivateDiffusion, DP-TabDDPM
epsilon = 2.0  # privacy budget | 0.05..100
seed = 0  # of the fit | 0..1000000
samples = 9  # tables sampled from the fit | 1..100 | quick: 2
steps = 600  # training steps | 1..1000000 | quick: 30
batch_size = 1024  # rows in a step, on average | 16..4096
clip = 10.0  # clipping norm; the paper has 0.1 and 1 | 0.001..1000
part = "validation"  # the rows to score on | validation, test

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import norm

from privtab.compendium import COLOURS, Page
from privtab.data import load_task
from privtab.synthesizers import PrivateDiffusion, TabDDPM
from privtab.utility import fidelity, prediction_scores

page = Page("diffusion/15_trial", globals(), data=dataset)
task = load_task(dataset, rows=rows)

# %% [markdown]
# ## Three kinds of chance
#
# Suppose that one setting gives an {term}`AUROC` of 0.802, and another gives 0.799. Is the first
# one better? We cannot say until we know how much the score moves when nothing is changed. Chance
# enters at three places.

# %% tags=["hide-input"]
page.diagram(
    {
        "fit": (0, 0, "1. Fit\nthe model", "blue"),
        "sample": (1, 0, "2. Sample\na table", "blue"),
        "test": (2, 0, "3. Test\na classifier", "blue"),
        "score": (3, 0, "One score", "green"),
        "noise": (0, 1.2, "The noise\nand the batches", "grey"),
        "rows": (1, 1.2, "Which rows\nare drawn", "grey"),
        "people": (2, 1.2, "Which people\nare tested", "grey"),
    },
    [
        ("fit", "sample"),
        ("sample", "test"),
        ("test", "score"),
        ("noise", "fit"),
        ("rows", "sample"),
        ("people", "test"),
    ],
    "One trial. Each grey box is a source of chance in the score.",
)

# %% [markdown]
# A score moves with the fit's noise, with the rows that are sampled, and with the people that it is
# tested on. The three are nearly independent, so their variances add. If their standard deviations
# are $\sigma_1$, $\sigma_2$ and $\sigma_3$, that of the score is
#
# $$
# \sigma = \sqrt{\sigma_1^2 + \sigma_2^2 + \sigma_3^2}.
# $$
#
# As an example, suppose that they are 0.003, 0.001 and 0.005. Then $\sigma$ is about 0.006, and the
# difference between 0.802 and 0.799 says little.
#
# Averaging reduces a source only if we repeat the step where it enters. Take $f$ fits, sample $m$
# tables from each, and test them all on the same people. The mean score then has
#
# $$
# \sigma = \sqrt{\frac{\sigma_1^2}{f} + \frac{\sigma_2^2}{f m} + \sigma_3^2}.
# $$
#
# The next cell compares three plans, with the standard deviations of our example.

# %%
for fits, tables in [(1, 1), (1, 9), (9, 1)]:
    method_only = 0.003**2 / fits + 0.001**2 / (fits * tables)
    whole = method_only + 0.005**2
    plan = f"fits: {fits}, tables from each: {tables}"
    print(f"{plan} -> sd {whole**0.5:.4f}; on fixed test people {method_only**0.5:.4f}")

# %% [markdown]
# Sampling more tables from one fit shrinks only the smallest of the three parts, and gains almost
# nothing. Nine fits do much more. No plan reduces the third part. But when two methods are tested
# on the *same* people, an easy set of people helps both, so much of that part cancels in their
# difference. The last number of each line leaves it out.
#
# ## One fit, several tables
#
# Now we run one real trial. We fit one model, sample several tables from it, and score each table.
# This measures the second source alone. The next cell sets up the model from the page's parameters.

# %%
settings = {
    "epsilon": epsilon,
    "delta": 1 / len(task.train),
    "target": task.target,
    "steps": steps,
    "batch_size": batch_size,
    "clip": clip,
}
if method == "DP-TabDDPM":
    model = TabDDPM(**settings)
else:
    model = PrivateDiffusion(**settings, schema=task.schema)
print(f"{method} on {dataset}, with epsilon = {epsilon:g} and {steps} training steps")

# %% [markdown]
# The folded cell runs the trial. It gives the least, the median and the greatest of each score over
# the sampled tables.


# %% tags=["hide-input"]
def trial(model, train, unseen, target, seed, samples):
    model.fit(train, seed=seed)
    tables = (model.sample(len(train), seed=100 * seed + each) for each in range(samples))
    return pd.DataFrame(
        prediction_scores(table, unseen, target) | fidelity(train, table) for table in tables
    )


scores = page.stored(
    trial,
    model=model,
    train=task.train,
    unseen=getattr(task, part),
    target=task.target,
    seed=seed,
    samples=samples,
)
page.quote(**scores.median().rename(lambda name: name.replace(" ", "_")))
scores.agg(["min", "median", "max"]).T

# %% [markdown]
# The first six lines are [the classifier's scores](05_xgboost.ipynb), where higher is better. The
# last two are the {term}`marginal error` and the {term}`association error`, where lower is better.
# In every line, the least and the greatest are close together. The figure shows two of the scores
# for each table.

# %% tags=["hide-input"]
plt.figure(figsize=(4.5, 3))
plt.plot(scores["AUROC"], scores["F1"], "o", color=COLOURS[method])
plt.gca().set(xlabel="AUROC", ylabel="F1")
plt.locator_params(nbins=4)
page.show("A dot per table sampled from one fit. Note how narrow the axes are.")

# %% [markdown]
# The median AUROC is {glue:text}`AUROC`. The dots fill the picture only because its axes are so
# narrow. It is tempting to report this small spread as the uncertainty of the method. That would be
# wrong, because all these tables share one fit. If that fit was lucky, they are all lucky together.
#
# We have already seen the chance in the fit. In [the figure of the four
# designs](12_beyond.ipynb#four-designs), each dot is a new fit. The dots of one design spread much
# further at the small budget, and for the weaker designs, than the dots here do. So the fit's part
# must be measured for each method and budget.
#
# To measure it, run this page again with other seeds. A sweep does that for every combination of
# the values that you list, and collects each run's median scores in one table. The last exercise
# turns repeated fits into an estimate of $\sigma_1$. This terminal command makes nine fits, with
# three seeds at each of three budgets:
#
# ```bash
# privtab sweep trial --grid epsilon=1,2,5 --grid seed=0,1,2
# ```
#
# ## What can go wrong
#
# A sweep invites us to report its best run. Suppose that we try many settings that are all equally
# good, and that each score has the fit's standard deviation of 0.003. The best score then belongs
# to the luckiest run. We simulate 10,000 such sweeps, and see how far the winner lies above the
# truth.

# %%
rng = np.random.default_rng(0)
for tried in (1, 5, 50):
    luck = rng.normal(0, 0.003, (10_000, tried))
    print(f"best of {tried:2}: too high by {abs(luck.max(axis=1).mean()):.3f} of AUROC, on average")

# %% [markdown]
# One run is right on average. The best of 50 is too high by more than twice the standard deviation,
# although no setting is better than any other. That is larger than several of the differences
# between methods in this part. The effect is called the {term}`winner's curse`.
#
# So choose on the {term}`validation rows`, and only then score the one choice on the test rows,
# with new fits. This is why the page scores on the validation rows by default.
#
# On private data the choosing is also outside $\varepsilon$. Each fit spends its own budget, and
# the choice between them reads their exact scores. So do your {term}`tuning` on a public table that
# resembles the private one, and fit the private table once.
#
# ## Summary
#
# - A score has three sources of chance: the fit, the sampled rows and the test people.
# - Repeat the fit, not only the sampling.
# - The winner of a sweep needs a fresh test.

# %% tags=["remove-input"]
page.expect({"the least and the greatest are close together": scores.max() - scores.min() < 0.02})

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: diffusion-trial-1
# Two methods differ by 0.002 in AUROC, and a fit's standard deviation is 0.003. How many seeds of
# each give a 95% interval that narrow?
# ```
#
# ```{solution-start} diffusion-trial-1
# :class: dropdown
# ```
#
# With $n$ seeds of each, the difference of the two means has the standard deviation
# $0.003 \sqrt{2 / n}$. A 95% {term}`confidence interval` reaches 1.96 of these to each side. We set
# that reach equal to 0.002, and solve for $n$.

# %%
needed = 2 * (norm.isf(0.025) * 0.003 / 0.002) ** 2
print(f"{np.ceil(needed):.0f} seeds of each method")

# %% [markdown]
# Three seeds cannot rank methods that close. The number grows with the square of the precision, so
# half the difference needs four times the seeds.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-trial-2
# The paper's grid has 4 budgets, 3 batch sizes, 2 clipping norms and 9 seeds. Each combination is
# one trial. If a trial takes two minutes on one processor core, how many hours does the grid take
# on 2 cores, and on 64?
# ```
#
# ```{solution-start} diffusion-trial-2
# :class: dropdown
# ```

# %%
combinations = 4 * 3 * 2 * 9
for cores in (2, 64):
    print(f"{combinations} trials on {cores} cores: {combinations * 2 / 60 / cores:.1f} hours")

# %% [markdown]
# No trial needs another's result, so the time is divided by the number of cores. Each new setting
# *multiplies* the number of trials, so a grid soon becomes too large. Changing one setting at a
# time is much cheaper, but it misses settings that help only together.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-trial-3
# A sweep gives an array of scores, with a line for each fit and a column for each table sampled
# from it. Estimate $\sigma_1$, the standard deviation of the fit, and $\sigma_2$, that of the
# sampling. Take care: the mean of a line still holds some of the chance of sampling. Use sample
# variances, with `ddof=1`. If your estimate of a variance is negative, return 0 for it.
# ```


# %% tags=["stub"]
def sources_of_chance(scores):
    """The pair (sd of the fit, sd of the sampling), from an array of shape (fits, tables)."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_sources_of_chance(answer):
    coins = np.random.default_rng(1)
    simulated = coins.normal(0, 1, (20_000, 1)) + coins.normal(0, 2, (20_000, 3))
    of_fit, of_sampling = answer(simulated)
    assert abs(of_sampling - 2) < 0.05, (
        f"The sampling has sd 2 in the test, but you found {of_sampling:.2f}. "
        "Average the variances within the lines, and then take the root."
    )
    assert abs(of_fit - 1) < 0.05, (
        f"The fit has sd 1 in the test, but you found {of_fit:.2f}. "
        "How much of the variance of a line's mean comes from the sampling?"
    )
    assert answer(np.array([[1.0, 3.0], [3.0, 1.0]]))[0] == 0, (
        "When all the fits have the same mean, return 0 for the fit."
    )
    assert np.allclose(answer(np.array([[0.0, 2.0], [4.0, 6.0]])), np.sqrt([7, 2])), (
        "The lines (0, 2) and (4, 6) give the variances 7 and 2. Use ddof=1 for both."
    )


page.check(check_sources_of_chance, sources_of_chance)

# %% [markdown]
# ```{solution-start} diffusion-trial-3
# :class: dropdown
# ```
#
# Within a line the fit is fixed, so the variance there estimates $\sigma_2^2$. The mean of a line
# of $m$ tables has the variance $\sigma_1^2 + \sigma_2^2 / m$. We subtract the second part to get
# the first.


# %%
def sources_of_chance(scores):
    tables = scores.shape[1]
    within = scores.var(axis=1, ddof=1).mean()
    between = scores.mean(axis=1).var(ddof=1)
    of_fit = max(0.0, between - within / tables)
    return np.sqrt(of_fit), np.sqrt(within)


page.check(check_sources_of_chance, sources_of_chance)

# %% [markdown]
# A common mistake is to take the spread of the lines' means as the spread of the fit. That blames
# the fit for some of the sampling's chance.


# %%
def without_subtracting(scores):
    return scores.mean(axis=1).std(ddof=1), np.sqrt(scores.var(axis=1, ddof=1).mean())


page.check(check_sources_of_chance, without_subtracting)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
