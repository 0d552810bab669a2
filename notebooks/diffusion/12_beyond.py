# %% [markdown]
# # Beyond the paper: good data from a small budget
#
# The paper's best model, at ε = 20, is 0.020 of AUROC below real data. Can we match that at ε =
# 0.25, and come within 0.008 at ε = 2, with the *whole* pipeline inside the budget?
#
# *Goes past section 6 of [Kobayashi and Kameya](../../book/references.md), and adds the second
# data set that it calls for.*
#
# ```{admonition} You will learn
# :class: tip
# - what makes a diffusion model cheap to train under noise
# - how masking works as a forward process
# - which design choices matter, and which do not
# ```

# %% tags=["parameters"]
dataset = "cardio"  # the table | cardio, adult
rows = 49000  # most rows in each part of the split | 4096..49000 | quick: 5000
seeds = 5  # fits behind each headline figure | 2..25 | quick: 2
side_seeds = 3  # fits behind each attempt and ablation | 1..25 | quick: 1
steps = 600  # training steps | 1..100000 | quick: 30

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab.compendium import COLOURS, Page
from privtab.data import load_task
from privtab.synthesizers import PrivateDiffusion, TabDDPM, synthesize
from privtab.utility import fidelity, prediction_scores

second = "adult" if dataset == "cardio" else "cardio"
page = Page("diffusion/12_beyond", globals(), data=f"{dataset} and {second}, with public schemas")
task = load_task(dataset, rows=rows)

# %% [markdown]
# ## Spend the noise on dependence alone
#
# DP-SGD adds noise to every weight, so the network should have few weights and no job that
# something cheaper can do. `PrivateDiffusion` starts from the
# [noisy histograms](11_end_to_end.ipynb), which already give each column's distribution $p_j$. It
# cuts each number into at most 16 *cells*, and the network only tilts the histogram:
#
# $$
# P(\text{column } j \text{ is in cell } c \mid \text{the rest})
# \;\propto\; p_j(c) \, \exp\bigl( \theta_j(\text{the rest}) \cdot \phi_j(c) \bigr).
# $$
#
# Here $\phi_j(c)$ is a handful of smooth features of the cell, and $\theta_j$ is the network's
# output. With three equally common cells, one feature $(-1, 0, 1)$ and a tilt of $\log 2$, the
# chances become $1 : 2 : 4$. With no tilt, we get the histogram back.

# %%
prior, feature = np.full(3, 1 / 3), np.array([-1, 0, 1])
tilted = prior * np.exp(np.log(2) * feature)
assert np.allclose(tilted / tilted.sum(), np.array([1, 2, 4]) / 7)

# %% [markdown]
# ## Masking instead of Gaussian noise
#
# Under Gaussian noise, a lightly noised column gives itself away and teaches nothing, while a
# heavily noised row has lost the other columns too. The useful case, one column hidden and the
# rest clear, never occurs. A *masking* process makes it the rule: it hides whole cells at random.
# The reverse process reveals the columns one at a time, each drawn given those already revealed.

# %% tags=["hide-input"]
rng = np.random.default_rng(0)
row, order = task.train.iloc[0, :8], rng.permutation(8)
hidden = np.array([order < count for count in (0, 2, 4, 6, 8)])
plt.figure(figsize=(7.5, 2.3))
plt.imshow(hidden, cmap="Greys", vmax=3, aspect="auto")
for (level, column), is_hidden in np.ndenumerate(hidden):
    plt.text(
        column,
        level,
        "?" if is_hidden else str(row.iloc[column])[:9],
        ha="center",
        va="center",
        size=8,
    )
plt.xticks(range(8), row.index, size=8)
plt.yticks([0, 4], ["clean", "all hidden"])
plt.grid(False)
page.show(
    "Masking diffusion on part of one row. Training goes down the picture, and sampling goes up."
)

# %% [markdown]
# If the publisher names a `target` that users will predict, it is revealed last, from all the
# other columns, and its loss counts for more. The paper's model knows the target too, since it is
# conditional on the class.
#
# One step follows the training. Clipping shortens the gradients of unusual rows most, so the trained
# network draws too few of them. We therefore draw a trial sample, compare each cell's share with the
# noisy histogram, and add the logarithm of their ratio to that cell's score. This is repeated a few
# times. It reads no private row, so it costs no budget.
#
# ## Four attempts
#
# We chose the defaults on Cardio's *validation* rows and fixed them before any test row was
# scored. Like the paper's tuning, that choice is outside ε for Cardio; for any other table the
# defaults are public knowledge. The classifier is XGBoost with fixed settings, and the *gap* is
# its AUROC on real training rows less its AUROC on synthetic ones.


# %%
def measure(model, train, unseen, target, seed):
    table = synthesize(model, train, seed)
    return {"AUROC": prediction_scores(table, unseen, target)["AUROC"]} | fidelity(train, table)


def real_auroc(train, unseen, target):
    return prediction_scores(train, unseen, target)["AUROC"]


def repeat(model, task, unseen, count):
    data = {"train": task.train, "unseen": unseen, "target": task.target}
    runs = pd.DataFrame(
        [page.stored(measure, model=model, seed=seed, **data) for seed in range(count)]
    )
    return runs.assign(gap=page.stored(real_auroc, **data) - runs["AUROC"])


def default(task, epsilon):
    return PrivateDiffusion(
        epsilon=epsilon, delta=1 / 49000, schema=task.schema, target=task.target, steps=steps
    )


def summary(runs, by):
    gaps = runs.groupby(by, sort=False)["gap"].agg(["median", "min", "max"]).add_prefix("gap, ")
    return gaps.join(runs.groupby(by, sort=False)[["marginal error", "association error"]].median())


attempts = {}
for epsilon in (0.25, 2.0):
    final = default(task, epsilon)
    earlier = {
        "1. small DP-TabDDPM": TabDDPM(
            target=task.target, widths=(32, 32), epsilon=epsilon, delta=final.delta, steps=steps
        ),
        "2. cells, Gaussian noise": replace(final, target=None, process="gaussian", draws=1),
        "3. cells, masking": replace(final, target=None),
    }
    attempts |= {
        (epsilon, name): repeat(model, task, task.test, side_seeds)
        for name, model in earlier.items()
    }
    attempts[epsilon, "4. masking, target last"] = repeat(final, task, task.test, seeds)
attempts = pd.concat(attempts, names=["epsilon", "attempt"])
reached = summary(attempts, ["epsilon", "attempt"])
reached

# %% tags=["hide-input"]
_, axes = plt.subplots(1, 2, sharey=True, figsize=(7.5, 2.6))
for ax, (epsilon, goal) in zip(axes, {0.25: 0.020, 2.0: 0.008}.items(), strict=True):
    for name, runs in attempts.xs(epsilon).groupby("attempt"):
        ax.plot(
            runs["gap"],
            [name] * len(runs),
            "o",
            color=COLOURS["DP-TabDDPM" if "DDPM" in name else "PrivateDiffusion"],
        )
    ax.axvline(goal, color=COLOURS["paper"], ls="--")
    ax.set(
        title=f"ε = {epsilon:g}",
        xlabel="AUROC lost against real rows",
        xlim=(0, None),
        ylim=(3.5, -0.5),
    )
best = reached.xs("4. masking, target last", level="attempt")["gap, median"]
blind = reached.xs("3. cells, masking", level="attempt")["gap, median"]
page.quote(
    gap_quarter=best[0.25],
    gap_two=best[2.0],
    blind_quarter=blind[0.25],
    blind_two=blind[2.0],
    seeds=seeds,
    real=page.stored(real_auroc, train=task.train, unseen=task.test, target=task.target),
)
page.show(
    "The four attempts on the test rows. Each dot is a seed, and the dashed line is the goal."
)

# %% [markdown]
# Real rows give {glue:text}`real`. Over {glue:text}`seeds` seeds, the last attempt loses a median
# of **{glue:text}`gap_quarter` at ε = 0.25** and **{glue:text}`gap_two` at ε = 2**, which meets
# both goals. Without knowing the target it loses {glue:text}`blind_quarter` and
# {glue:text}`blind_two`, which misses both. Neither Gaussian
# attempt meets either. The first attempt also has its quantiles for free, outside the budget.
#
# ## Which choices matter?
#
# We change one thing at a time at ε = 0.25, and score on the *validation* rows.

# %%
chosen = default(task, 0.25)
changes = {
    "default": {},
    "no target": {"target": None},
    "almost no budget for histograms": {"histogram_share": 0.002},
    "4 cells per number, not 16": {"cells": 4},
    "width 256, not 48": {"width": 256},
    "batch 256, not 1024": {"batch_size": 256},
    "1 draw per row, not 2": {"draws": 1},
    "average of weights (EMA 0.99)": {"ema": 0.99},
}
ablation = pd.concat(
    {
        name: repeat(replace(chosen, **change), task, task.validation, side_seeds)
        for name, change in changes.items()
    },
    names=["change"],
)
summary(ablation, "change")

# %% [markdown]
# Naming the target matters most for AUROC, and the histograms matter most for the marginals. A
# wider network is worse on associations, and fewer cells lose detail that the classifier needs.
# The smaller batch, the single draw and the weight average make no difference beyond the spread
# over seeds.
#
# ## The same defaults on a second table

# %%
other = load_task(second, rows=rows)
transfer = pd.concat(
    {
        epsilon: repeat(default(other, epsilon), other, other.test, side_seeds)
        for epsilon in (0.25, 2.0)
    },
    names=["epsilon"],
)
transferred = summary(transfer, "epsilon")
page.quote(
    other_quarter=transferred["gap, median"][0.25], other_two=transferred["gap, median"][2.0]
)
transferred

# %% [markdown]
# With nothing changed, the gap is {glue:text}`other_quarter` at ε = 0.25 and
# {glue:text}`other_two` at ε = 2. Adult is harder: it has fewer rows, many more categories, and a
# target that depends on rare, exact values of capital gain.
#
# ## What can go wrong
#
# Favouring a target is not free. In the table of attempts, the last one has *worse*
# associations than the third, because the target's loss takes up part of every clipped gradient.
# A high AUROC on the named target says little about predicting any other column. If you do not
# know what users will do, leave `target` out.
#
# ## Summary
#
# - Let histograms carry the marginals, and spend DP-SGD on dependence alone.
# - Masking gives each step a cleaner signal than Gaussian noise does.
# - On Cardio, ε = 0.25 now predicts better than the paper's ε = 20, with preprocessing inside the
#   budget.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: diffusion-beyond-1
# Under masking, one uniform time $t$ is drawn for the row, and each of $d$ columns is hidden with
# probability $t$. Show by simulation that every number of hidden columns, from 0 to $d$, is
# equally likely.
# ```
#
# ```{solution-start} diffusion-beyond-1
# :class: dropdown
# ```

# %%
coins = rng.random((100_000, 6))
pd.Series((coins[:, 1:] < coins[:, :1]).sum(axis=1)).value_counts(
    normalize=True
).sort_index().round(2).to_frame().T

# %% [markdown]
# The time is as likely to fall in any place among the $d + 1$ uniform numbers. So training covers
# each stage of sampling equally.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-beyond-2
# Why are two draws per row free in privacy, when two passes over the data are not? Compare the
# noise that the same budget needs for 600 and for 1,200 steps.
# ```
#
# ```{solution-start} diffusion-beyond-2
# :class: dropdown
# ```

# %%
from privtab.privacy import Gaussian, noise_for_budget

for count in (600, 1200):
    noise = noise_for_budget(
        0.25, 1 / 49000, lambda noise, n=count: [Gaussian(noise, 0.02, n)], "rdp"
    )
    print(f"{count} steps: noise multiplier {noise:.1f}")

# %% [markdown]
# Each step is a new noisy answer, so twice the steps need about $\sqrt 2$ times the noise. Draws
# are added up *before* the row's gradient is clipped, so the row's influence on a step stays the
# same.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
