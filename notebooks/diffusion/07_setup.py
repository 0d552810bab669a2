# %% [markdown]
# # Set-up: data, budgets and tuning
#
# The paper asks how much prediction quality is lost when TabDDPM is trained privately. An experiment can answer such a
# question badly, in ways that are hard to notice. It can choose its settings on the rows that it reports, show its luckiest run, or give
# one method more training than another. So before the results, we fix the rules: which rows play which role, how long each
# private run may train, and how the settings are chosen.
#
# We need [DP-TabDDPM](06_dp_tabddpm.ipynb) and [the test with XGBoost](05_xgboost.ipynb). We also say here where our
# experiment is smaller than the paper's, and what we had to assume.
#
# *Covers section 4 of [Kobayashi and Kameya](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - the roles of the training, validation and test rows
# - how many steps the paper's twelve private settings allow
# - the median-F1 protocol, and what it costs in privacy
# - the two designs of the network that the next pages compare
# ```

# %% tags=["parameters"]
dataset = "cardio"  # the table | cardio, adult
rows = 49000  # most rows in each part of the split | 4096..49000 | quick: 5000
width = 48  # units in each hidden layer of our own design | 4..2048
studies = 3  # Optuna seeds; the paper has 9 | 1..25 | quick: 1
repeats = 1  # seeds behind each trial's median F1; the paper has 9 | 1..25
trials = 8  # trials in a study of XGBoost | 1..1000 | quick: 3
diffusion_trials = 3  # trials in a study of TabDDPM | 1..1000 | quick: 1

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab.compendium import Claim, Page
from privtab.data import load_cardio, load_task
from privtab.privacy import steps_within_budget
from privtab.synthesizers import TabDDPM
from privtab.utility import tune_classifier, tune_tabddpm

page = Page("diffusion/07_setup", globals(), data=dataset)
task = load_task(dataset, rows=rows)

# %% [markdown]
# ## Three parts
#
# The {term}`Cardio` table records a medical examination of each person, and whether they have cardiovascular disease, which
# is disease of the heart or the blood vessels. The rows are split at random in the ratio 7:1:2.
#
# - Generators learn from the **training** rows.
# - Settings are chosen on the {term}`validation rows`.
# - The **test** rows are used only to report.
#
# Why are two parts not enough? If we try many settings and keep the best, the winner is partly the one that was lucky on those
# particular rows. Its score on them is too high. The test rows played no part in the choice, so they give a fair score. Here
# are the first training rows.

# %%
delta = 1 / len(task.train)
task.train.head(3)

# %% tags=["remove-input"]
page.quote(train=len(task.train), validation=len(task.validation), test=len(task.test))

# %% [markdown]
# In Cardio, five of the features are numbers: the age in days, the height in centimetres, the weight in kilograms, and the
# upper and lower blood pressures (`ap_hi` and `ap_lo`). Six are categories, although they are written with digits: gender,
# three levels each of cholesterol and of glucose, and whether the person smokes, drinks alcohol and is active. The last column
# is the class.
#
# The split gives {glue:text}`train`, {glue:text}`validation` and {glue:text}`test` rows. The paper
# sets $\delta$ to one over the number of training rows, and we follow it wherever we compare with the paper. That is larger than
# [we advised](../census/02_approximate_dp.ipynb), so the later pages that build a release use a much smaller δ. Also, a δ that is computed from
# the rows reveals their number. That is harmless here only because this table's size is public. The box below confirms that our
# copy of the table has the size and the columns that the paper describes.

# %% tags=["hide-input"]
cardio = load_cardio()
features = cardio.drop(columns="cardio")
page.claims(
    Claim.group(
        "Section 4.1",
        "Size and columns of the Cardio table",
        [
            Claim.value("", "rows", "70000", len(cardio)),
            Claim.value("", "numeric features", "5", features.select_dtypes("number").shape[1]),
            Claim.value("", "categorical features", "6", features.select_dtypes(object).shape[1]),
        ],
    ),
    under="checks",
)

# %% [markdown]
# ## Twelve settings
#
# The paper reports three settings for each of four budgets: ε = 2, 5, 10 and 20. A setting is a batch size, a
# {term}`clipping norm` and a {term}`noise multiplier`. Training stops when the budget is reached, so each setting implies a
# number of steps. We ask the {term}`accountant` for it. We also convert the steps into {term}`epochs <epoch>`, the number of
# times that an average row is read:
#
# $$
# \text{epochs} = \frac{\text{steps} \times \text{batch size}}{\text{rows}}.
# $$


# %% tags=["hide-input"]
def count_steps(settings, rows):
    return [
        steps_within_budget(
            each.epsilon,
            1 / rows,
            noise_multiplier=each.noise_multiplier,
            sample_rate=each.batch_size / rows,
        )
        for each in settings.itertuples()
    ]


printed = page.published("kobayashi_tables").dropna()
settings = printed[["epsilon", "batch_size", "noise_multiplier"]].astype({"batch_size": int})
steps = page.stored(count_steps, settings=settings, rows=len(task.train))
page.quote(fewest=min(steps), most=max(steps))
shown = pd.DataFrame(
    {
        "ε": printed["epsilon"].map("{:g}".format),
        "batch size": settings["batch_size"],
        "clipping norm": printed["clip"].map("{:.1f}".format),
        "noise multiplier": printed["noise_multiplier"].map("{:.1f}".format),
        "steps": steps,
        "epochs": steps * settings["batch_size"] // len(task.train),
    }
)
shown.set_index("ε")

# %% [markdown]
# Each row is one of the paper's settings, and the last two columns are ours. Every setting trains for between
# {glue:text}`fewest` and {glue:text}`most` steps. So a smaller budget means more noise in each step, not a shorter run. To see
# this, compare rows with the same batch size: with one exception, the noise multiplier falls as the budget grows.
# Two rows at ε = 2 differ only in
# the clipping norm. They have the same number of steps, because the cost does not depend on that norm.
#
# ## The median-F1 protocol
#
# XGBoost and TabDDPM both have settings that training does not learn, such as the depth of the trees or the learning rate.
# Trying several values and keeping the best is called {term}`tuning`. The paper tunes with the library Optuna. One try of some
# settings is a *trial*. A series of trials is a *study*, and within a study Optuna proposes new settings near those that have
# scored well.
#
# Both training and tuning are random. Suppose that three seeds give {term}`F1` scores of 0.71, 0.72 and 0.76. Reporting the best
# rewards luck, so the paper reports the run with the median score, 0.72. Unlike a mean, the median belongs to one real run, whose
# other scores can be reported beside it.
#
# The paper uses the median twice when it tunes. Write $F_1(\theta, j)$ for the validation score of the settings $\theta$ with the
# seed $j$. A trial scores the median over the seeds. Each study $i$ finds its best trial. The study with the median best then
# supplies the settings. Here is an example with three studies of two trials, and three seeds in each trial:
#
# | Study | First trial | Second trial | Best median |
# |---|---|---|---|
# | 0 | 0.60, **0.61**, 0.79 | 0.70, **0.72**, 0.73 | 0.72 |
# | 1 | 0.78, **0.80**, 0.81 | 0.50, **0.51**, 0.52 | 0.80 |
# | 2 | 0.66, **0.67**, 0.68 | 0.64, **0.65**, 0.66 | 0.67 |
#
# Each trial's median is in bold. The lucky 0.79 does not count. The median of the last column is 0.72, so we take the settings of the second
# trial of study 0. As formulas:
#
# $$
# \begin{aligned}
# \text{trial}(\theta) &= \operatorname*{median}_{j} \; F_1(\theta, j), \\
# \text{best}(i) &= \max_{\theta \text{ in study } i} \text{trial}(\theta), \\
# \text{result} &= \operatorname*{median}_{i} \; \text{best}(i).
# \end{aligned}
# $$
#
# XGBoost is tuned on the real rows first. Then TabDDPM is tuned without privacy: a trial fits it, samples a table, and scores the
# tuned XGBoost that is trained on that table. Its settings serve the private runs as well. Here we follow that protocol with a
# small network of our own design, which we describe below. To save time, each of our trials has few seeds, here {glue:text}`repeats`. With one seed,
# the first median does nothing.

# %%
protocol = {"task": task, "studies": studies, "repeats": repeats}
boosting = page.stored(tune_classifier, trials=trials, **protocol)
base = TabDDPM(target=task.target, widths=(width, width), steps=600)
denoiser = page.stored(
    tune_tabddpm, model=base, classifier=boosting["settings"], trials=diffusion_trials, **protocol
)

# %% [markdown]
# Each result holds the chosen settings, and the history of every trial. Let us follow the last two lines of the formula for
# XGBoost. We take the best trial of each study, and sort those by their score.

# %%
history = pd.DataFrame(boosting["history"])
best = history.loc[history.groupby("study")["F1"].idxmax()].sort_values("F1", kind="stable")
best["chosen"] = best["learning_rate"] == boosting["settings"]["learning_rate"]
best.set_index("study")

# %% tags=["remove-input"]
page.quote(tuned_rate=f"{denoiser['settings']['learning_rate']:.4f}")

# %% [markdown]
# The chosen study is the middle one, and not the one with the highest F1. Its row gives XGBoost's settings for the next page: the
# number of trees (`n_estimators`), the most questions on a path through a tree (`max_depth`), the learning rate, and the share of
# the rows that each tree sees (`subsample`). For TabDDPM, the same procedure chose the learning rate {glue:text}`tuned_rate`.
#
# How much does the choice matter? The figure shows every trial.

# %% tags=["hide-input"]
_, axes = plt.subplots(1, 2, sharey=True)
for ax, (name, tuned) in zip(axes, {"XGBoost": boosting, "TabDDPM": denoiser}.items(), strict=True):
    for study, found in pd.DataFrame(tuned["history"]).groupby("study"):
        ax.semilogx(found["learning_rate"], found["F1"], "o", label=f"study {study}")
    ax.set(title=name, xlabel="Learning rate")
    ticks = [0.02, 0.1, 0.4] if name == "XGBoost" else [0.001, 0.003, 0.01]
    ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.minorticks_off()
axes[0].set_ylabel("Validation F1")
axes[0].legend()
page.quote(
    studies=studies, repeats=repeats, trials=trials, diffusion_trials=diffusion_trials, width=width
)
page.show("Every tuning trial. The scores of different settings lie close together.")

# %% [markdown]
# Each dot is a trial, placed by its learning rate. Look at the vertical scale: all the trials lie within a few hundredths of each
# other. So on this table, without privacy and within these ranges, tuning matters little, and our short search probably loses little against a long one. TabDDPM's trials lie
# somewhat below XGBoost's best, since their classifiers learn from synthetic rows.
#
# ## What ran, and what we assumed
#
# Our search is much smaller than the paper's. The paper also leaves some details unstated, and there we had to choose.
#
# | | The paper | Here |
# |---|---|---|
# | Optuna studies | 9 | {glue:text}`studies` |
# | Seeds in a trial | 9 | {glue:text}`repeats` |
# | Trials in a study | not stated | {glue:text}`trials` for XGBoost, {glue:text}`diffusion_trials` for TabDDPM |
# | What is tuned | not stated | XGBoost's size, depth, rate and subsample; TabDDPM's rate, over 600 steps |
# | Accountant | Opacus's | Opacus's default, PRV, at a rate of batch size over rows |
#
# ## Two designs of the network
#
# The paper does not describe its network, except to say that it is TabDDPM's. TabDDPM's authors have
# published their code, with settings that they tuned on this same table without privacy. We call that
# the **original design**, and `TabDDPM.reference()` builds it. We took it from their code, and changed
# nothing to bring our results nearer to the paper's. But we run it at a *reduced size*, and "the original design" on the next
# pages always means this smaller version. **Our design** is the simpler default of
# `TabDDPM()`. The next page runs both.
#
# Our design is close to the network that [we built by hand](16_build_tabddpm.ipynb). Both designs have the same forward process and
# the same loss. The table lists where they differ. You need to remember only two rows, `encoding` and `sampler`. They look like
# small matters of programming, but they will decide the result. The other rows are here so that you can repeat the experiment.
#
# | Option of `TabDDPM` | The original design | Our design |
# |---|---|---|
# | `encoding` of a category | The logarithms of its one-hot vector, 0 and −69 | Its one-hot vector, 1 and 0 |
# | `projection` | A linear layer of 128 before the hidden layers | None |
# | `embeddings` of time and class | The time passes through two learned layers | 16 fixed waves of the time |
# | `sampler` | A guess of a clean number may be any size. A step back adds as much noise as the forward step did | The guess is clamped to the data's range. A step back adds the slightly smaller noise that we derived |
# | `learning_rate` | 0.00056 | As tuned above |
# | `decay_steps`, when that rate reaches 0 | 30,000, so the budget stops training while it is still high | The last step |
# | `widths` | Six layers of 512 to 1,024. **We use two of 128** | Two layers of {glue:text}`width` |
# | `timesteps` | 1,000. **We use 100**, the other value that its authors try | 100 |
#
# Some rows need an explanation. The logarithm of 0 does not exist, so the original code uses that of $10^{-30}$, which is
# about −69. A *projection* is a layer that only takes weighted sums of the inputs, with no ReLU after it. An *embedding* turns
# the timestep or the class into a vector that the network can read, as our {term}`time embedding` did. In both designs the learning rate falls in a
# straight line. The original plans to reach 0 after 30,000 steps, but the budget ends the training long before that.
#
# The two changes in bold let the experiment run on two processor cores.
# [The conclusion](09_conclusion.ipynb) tests what each of them does. Without privacy there is one setting
# to run instead of twelve, so there we can afford four layers of 256, for 20,000 steps. That was the best
# of three small networks on the validation rows. This command uses the paper's numbers of runs, and
# takes some days without a GPU:
#
# ```bash
# privtab run diffusion/results -p studies 9 -p repeats 9 -p seeds 9 -p samples 9
# ```
#
# ## What can go wrong
#
# **Tuning is not private.** It reads real rows without noise, and its outcome shapes the released model. One person's row could
# decide which of two settings wins, and the settings can often be seen in the model. No accountant sees this, so the stated
# $\varepsilon$ holds only if the settings are treated as public. For a real release, tune on a public table that resembles yours,
# or pay for the search from the budget.
#
# **Choosing on the test rows spoils them.** The paper adjusts its noise multipliers while looking at the results, and picks
# its twelve rows by their *test* F1, which makes their scores a little
# optimistic. The first exercise shows how large such an effect can be. We take its rows as given, and select nothing on the test rows.
#
# ## Summary
#
# - Train on one part, choose on a second, report on a third.
# - A budget, a batch size and a noise level together fix the number of steps.
# - Medians guard against lucky seeds; they do not make tuning private.

# %% tags=["remove-input"]
tried = pd.DataFrame(denoiser["history"])["F1"]
page.expect(
    {
        "The chosen study is the middle one": best["chosen"].iloc[(studies - 1) // 2],
        "all the trials lie within a few hundredths of each other": np.ptp([*history["F1"], *tried])
        < 0.04,
        "TabDDPM's trials lie somewhat below XGBoost's best": tried.max() < best["F1"].min(),
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: diffusion-setup-1
# How optimistic is the best of 24 settings that are in truth equally good, if each score has
# noise with standard deviation 0.005?
# ```
#
# ```{solution-start} diffusion-setup-1
# :class: dropdown
# ```
#
# We simulate 10,000 such searches. In each, we take the largest of 24 errors.

# %%
noise = np.random.default_rng(0).normal(0, 0.005, (10_000, 24))
print(f"on average, the best score is too high by {noise.max(axis=1).mean():.3f}")

# %% [markdown]
# That is about two standard deviations, although no setting is really better than another. The paper's top three settings of each budget differ by about
# that much in F1, or by less, so their order means little.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-setup-2
# With $\delta = 1/n$, a mechanism may publish each row whole with probability $\delta$. How
# likely is it to expose at least one person?
# ```
#
# ```{solution-start} diffusion-setup-2
# :class: dropdown
# ```
#
# Each of the $n$ rows stays hidden with probability $1 - \delta$, independently. So all of them stay hidden with probability
# $(1 - 1/n)^n$, which is close to $1/e$.

# %%
print(f"chance that someone is exposed: {1 - (1 - delta) ** len(task.train):.0%}")

# %% [markdown]
# More likely than not, as [the page on δ](../census/02_approximate_dp.ipynb) warned. DP-SGD does not behave like that mechanism, but a guarantee with this δ does not exclude it. A δ should be
# far below $1/n$. That is why our own synthesizers default to $\delta = 10^{-9}$.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-setup-3
# Write the whole median-F1 protocol. `runs` is a table with one row for each run, and the columns `study`, `trial`, `seed` and
# `F1`. Trials are numbered from 0 within each study. Return the study and the trial whose settings the protocol chooses. With an
# even number of studies, take the lower of the two middle ones.
# ```


# %% tags=["stub"]
def choose(runs):
    """The pair (study, trial) that the median-F1 protocol chooses."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_choose(answer):
    scores = {
        (0, 0): [0.60, 0.61, 0.99],
        (0, 1): [0.70, 0.72, 0.73],
        (1, 0): [0.78, 0.80, 0.81],
        (1, 1): [0.50, 0.51, 0.52],
        (2, 0): [0.66, 0.67, 0.68],
        (2, 1): [0.64, 0.65, 0.66],
        (3, 0): [0.74, 0.75, 0.76],
        (3, 1): [0.70, 0.71, 0.72],
    }
    records = [(*key, seed, each[seed]) for key, each in scores.items() for seed in range(3)]
    runs = pd.DataFrame(records, columns=["study", "trial", "seed", "F1"])
    found = tuple(answer(runs[runs["study"] == 0].copy()))
    assert found == (0, 1), (
        "Of trials that score (0.60, 0.61, 0.99) and (0.70, 0.72, 0.73), the second must win. "
        "Use the median of the seeds, and return (study, trial)."
    )
    found = tuple(answer(runs[runs["study"] < 3].copy()))
    assert found == (0, 1), (
        "Of studies whose bests are 0.72, 0.80 and 0.67, take the one with 0.72."
    )
    assert tuple(answer(runs)) == (0, 1), "Of four studies, take the second lowest."
    found = tuple(answer(runs[runs["study"] > 0].copy()))
    assert found == (3, 0), (
        "Of studies whose bests are 0.80, 0.67 and 0.75, take the one with 0.75."
    )
    unlucky = runs[runs["study"] == 0].replace({"F1": {0.70: 0.10}})
    assert tuple(answer(unlucky)) == (0, 1), "One bad seed must not decide. Use the median."


page.check(check_choose, choose)

# %% [markdown]
# ```{solution-start} diffusion-setup-3
# :class: dropdown
# ```
#
# We follow the three lines of the formula. In the last we sort and take the middle place, because the median of an even number of
# scores would belong to no study.


# %%
def choose(runs):
    trials = runs.groupby(["study", "trial"])["F1"].median()
    winners = []
    for _, own in trials.groupby("study"):
        winners.append((own.max(), own.idxmax()))
    winners.sort()
    _, pair = winners[(len(winners) - 1) // 2]
    return pair


page.check(check_choose, choose)

# %% [markdown]
# A common mistake is to take the best trial of all the studies. That is a fair way to search for good settings. But it reports the
# luckiest of several searches, which another researcher who searched once could not expect to match.


# %%
def best_of_all(runs):
    return runs.groupby(["study", "trial"])["F1"].median().idxmax()


page.check(check_choose, best_of_all)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
