# %% [markdown]
# # Set-up: data, budgets and tuning
#
# Before the results: which rows play which role, how long each private run may train, and how the
# settings are chosen.
#
# *Covers section 4 of [Kobayashi and Kameya](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - the roles of the training, validation and test rows
# - how many steps the paper's twelve private settings allow
# - the median-F1 protocol, and what it costs in privacy
# ```

# %% tags=["parameters"]
dataset = "cardio"  # the table | cardio, adult
rows = 49000  # most rows in each part of the split | 4096..49000 | quick: 5000
width = 48  # units in each of the denoiser's two hidden layers | 4..2048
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
# The Cardio table records a medical examination of each person, and whether they have
# cardiovascular disease. The rows are split 7:1:2. Generators learn from the **training** rows,
# settings are chosen on the **validation** rows, and the **test** rows are used only to report.

# %%
delta = 1 / len(task.train)
page.quote(train=len(task.train), validation=len(task.validation), test=len(task.test))
task.train.head(3)

# %% [markdown]
# That gives {glue:text}`train`, {glue:text}`validation` and {glue:text}`test` rows. The paper
# sets $\delta$ to one over the number of training rows, and we follow it throughout this part.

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
    )
)

# %% [markdown]
# ## Twelve budgets
#
# The paper reports three settings for each of four budgets. Training stops when the budget is
# reached, so each setting implies a number of steps.


# %%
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
settings.assign(steps=steps, epochs=(steps * settings["batch_size"] // len(task.train)))

# %% [markdown]
# Every setting trains for between {glue:text}`fewest` and {glue:text}`most` steps. A smaller
# budget means more noise in each step, not a shorter run.
#
# ## The median-F1 protocol
#
# Suppose that three seeds give F1 scores of 0.71, 0.72 and 0.76. Reporting the best rewards luck,
# so the paper reports the run with the median score, 0.72. It uses the median twice when it
# tunes. A *trial* of settings $\theta$ scores the median over model seeds $j$; each Optuna
# *study* $i$ finds its best trial; and the study with the median best supplies the settings:
#
# $$
# \operatorname*{median}_{i} \; \max_{\theta \in \text{study } i} \;
# \operatorname*{median}_{j} \; F_1(\theta, j).
# $$
#
# XGBoost is tuned on the real rows first. Then TabDDPM is tuned without privacy, and its settings
# serve the private runs as well.

# %%
protocol = {"task": task, "studies": studies, "repeats": repeats}
boosting = page.stored(tune_classifier, trials=trials, **protocol)
base = TabDDPM(target=task.target, widths=(width, width), steps=600)
denoiser = page.stored(
    tune_tabddpm, model=base, classifier=boosting["settings"], trials=diffusion_trials, **protocol
)

history = pd.DataFrame(boosting["history"])
best = history.loc[history.groupby("study")["F1"].idxmax()].sort_values("F1", kind="stable")
assert best["learning_rate"].iloc[(studies - 1) // 2] == boosting["settings"]["learning_rate"]
pd.Series(
    boosting["settings"] | {"TabDDPM learning_rate": denoiser["settings"]["learning_rate"]}
).map("{:.4g}".format).to_frame("chosen")

# %% tags=["hide-input"]
_, axes = plt.subplots(1, 2, sharey=True)
for ax, (name, tuned) in zip(axes, {"XGBoost": boosting, "TabDDPM": denoiser}.items(), strict=True):
    for study, found in pd.DataFrame(tuned["history"]).groupby("study"):
        ax.semilogx(found["learning_rate"], found["F1"], "o", label=f"study {study}")
    ax.set(title=name, xlabel="Learning rate")
    ax.tick_params(axis="x", which="minor", labelbottom=False)
axes[0].set_ylabel("Validation F1")
axes[0].legend()
page.quote(
    studies=studies, repeats=repeats, trials=trials, diffusion_trials=diffusion_trials, width=width
)
page.show("Every tuning trial. The scores of different settings lie close together.")

# %% [markdown]
# ## What ran, and what we assumed
#
# | | The paper | Here |
# |---|---|---|
# | Optuna studies | 9 | {glue:text}`studies` |
# | Seeds in a trial | 9 | {glue:text}`repeats` |
# | Trials in a study | not stated | {glue:text}`trials` for XGBoost, {glue:text}`diffusion_trials` for TabDDPM |
# | What is tuned | not stated | XGBoost's size, depth, rate and subsample; TabDDPM's rate, over 600 steps |
# | Denoiser | not stated | two hidden layers of {glue:text}`width`, 100 timesteps, one-hot inputs |
# | Accountant | Opacus's | Opacus's default, PRV, at a rate of batch size over rows |
#
# The denoiser is small enough for two processor cores, and far smaller than the one that
# TabDDPM's authors use on this table. The paper's whole protocol is a command away, and takes
# some hours:
#
# ```bash
# privtab run diffusion/results -p studies 9 -p repeats 9 -p seeds 9 -p samples 9
# ```
#
# ## What can go wrong
#
# Tuning reads real rows without noise, and its outcome shapes the released model. No accountant
# sees it, so the stated $\varepsilon$ holds only if the settings are treated as public. The paper
# also picks its twelve rows by their *test* F1, which makes their scores a little optimistic. We
# take its rows as given, and select nothing on the test rows.
#
# ## Summary
#
# - Train on one part, choose on a second, report on a third.
# - A budget, a batch size and a noise level together fix the number of steps.
# - Medians guard against lucky seeds; they do not make tuning private.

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

# %%
noise = np.random.default_rng(0).normal(0, 0.005, (10_000, 24))
print(f"{noise.max(axis=1).mean():.3f}")

# %% [markdown]
# About two standard deviations. The paper's top three settings of each budget differ by about
# that much in F1, so their order means little.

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

# %%
print(f"{1 - (1 - delta) ** len(task.train):.0%}")

# %% [markdown]
# More likely than not. That is why our own synthesizers default to $\delta = 10^{-9}$.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
