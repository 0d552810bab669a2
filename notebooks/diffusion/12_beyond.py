# %% [markdown]
# # Beyond the paper: good data from a small budget
#
# The paper's best result comes from its largest budget, ε = 20. It is 0.020 of {term}`AUROC` below
# real data. A budget of 20 promises very little. How much of that loss can a better design remove,
# at a far smaller budget and with the *whole* pipeline inside it?
#
# We now have the parts of such a design: [a private pipeline](11_end_to_end.ipynb), and [a masking
# model](18_build_masking.ipynb) that starts from noisy histograms. Together they are the library's
# `PrivateDiffusion`. This page adds its last two parts, and then measures on real tables what each
# part is worth.
#
# *Goes past section 6 of [Kobayashi and Kameya](../../book/references.md), and adds the second data
# set that it calls for.*
#
# ```{admonition} You will learn
# :class: tip
# - what makes a diffusion model cheap to train under noise
# - how to favour one column, and how to correct a model's shares at no cost
# - which design choices matter, and which do not
# ```

# %% tags=["parameters"]
dataset = "cardio"  # the table | cardio, adult
rows = 49000  # most rows in each part of the split | 4096..49000 | quick: 5000
seeds = 5  # fits behind each headline figure | 2..25 | quick: 2
side_seeds = 3  # fits behind each of the other figures | 1..25 | quick: 1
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
# In {term}`DP-SGD`, all that a row can teach in one step must fit into one clipped gradient. If the
# network has many jobs, they share that small space. So it should have no job that something
# cheaper can do. The design gives each job to the cheapest tool.
#
# | Job | Tool | Cost in privacy |
# |---|---|---|
# | What each column may hold | A public {term}`schema` | None |
# | Each column's distribution | A noisy {term}`histogram` | One query for each column |
# | The dependence between columns | A network, trained by {term}`masking` | Hundreds of noisy steps |
# | Repairing the network's shares | A correction after training | None |
#
# Recall that each number is cut into at most 16 {term}`bins <bin>`, and that the network only
# {term}`tilts <tilt>` each column's histogram. Two parts are new.
#
# ### Favouring a target
#
# Often the publisher knows which column users will predict, such as a disease. That column is
# called the {term}`target`. A classifier needs one thing from the synthetic table: the right
# probability of the target, given all the other columns. Plain masking seldom asks exactly that
# question. With $d$ columns, it hides just one of them in one question out of $d + 1$, and that one
# is usually not the target. (The first exercise shows why.)
#
# So if the publisher names a `target`, three things change. The target is always revealed last,
# from all the other columns. Each training row gets one more question, which hides the target
# alone. And that question's loss counts for more than any other column's. The paper's model knows
# the target too, since it is conditional on the class.
#
# ### Correcting the shares
#
# {term}`Clipping` shortens the gradients of unusual rows most, so the trained network draws too few
# of them. But the noisy histograms tell us how many there should be. We therefore draw a trial
# sample, and compare the share $q(c)$ of each category or bin $c$ with its share $p(c)$ in the
# noisy histogram. Then we add an *offset* to the network's score for $c$:
#
# $$
# \text{offset}(c) = \log \frac{p(c)}{q(c)}.
# $$
#
# The scores go through a {term}`softmax`, so this multiplies the chance of $c$ by $p(c) / q(c)$,
# before the chances are divided by their sum. Suppose that a rare category should have 10% of the
# rows. The network gives it 2% in one half of the rows, and 8% in the other half. The next cell
# applies the correction three times.

# %%
wanted = np.array([0.9, 0.1])
chances = np.array([[0.98, 0.02], [0.92, 0.08]])  # a line for each half of the rows
for correction in range(4):
    drawn = chances.mean(axis=0)
    halves = f"{chances[0, 1]:.1%} and {chances[1, 1]:.1%}"
    print(f"after {correction} corrections: {drawn[1]:.2%} in all, from {halves}")
    chances = chances * wanted / drawn
    chances /= chances.sum(axis=1, keepdims=True)

# %% [markdown]
# The overall share moves to 10%. The second half still has a much higher chance than the first, so
# the dependence that the network learned is kept. One correction is not quite enough, so the
# library repeats it a few times. It uses only the network and the noisy histograms. It reads no
# private row, so it is {term}`post-processing` and costs no budget.
#
# ## Four designs
#
# We go from a small {term}`DP-TabDDPM` to `PrivateDiffusion` in three changes. The first of them
# has several parts, so it cannot tell us which part helps.
#
# 1. **A small DP-TabDDPM.** It has its quantiles for free, outside the budget.
# 2. **Bins, with Gaussian noise.** This design adds the bins and the histograms, with the network
#    that tilts them and the correction. Its {term}`forward process` is still like TabDDPM's. Each
#    bin is replaced by the {term}`normal score` of its middle, and each category by a one-hot
#    vector. Gaussian noise is added to those numbers, and the network gives the probabilities of
#    the clean bins. This noise makes the questions. It is not the noise of DP-SGD, which all four
#    designs have.
# 3. **Bins, with masking.** This changes only the process, from Gaussian noise to masking. Both
#    designs make two questions from each row.
# 4. **Masking, with the target last.** This changes only whether the target is named.
#
# We chose the defaults on Cardio's {term}`validation rows`, and fixed them before any test row was
# scored. Like the paper's {term}`tuning`, that choice is outside ε for Cardio. For any other table
# the defaults are public knowledge.
#
# To score a design, we train {term}`XGBoost` with fixed settings twice: on the real training rows,
# and on the synthetic rows. Both classifiers are tested on real people whom neither has seen. The
# *gap* is the difference:
#
# $$
# \text{gap} = \text{AUROC}_{\text{real}} - \text{AUROC}_{\text{synthetic}}.
# $$
#
# We also report the {term}`marginal error`, for single columns, and the {term}`association error`,
# for pairs of columns. Both were used for [the paper's results](08_results.ipynb). For all three
# scores, 0 is perfect. The folded cell fits each design at two budgets, with several seeds. It uses
# the paper's δ of 1/49,000, so that the budgets can be compared with the paper's. A real release
# needs a far smaller δ.


# %% tags=["hide-input"]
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


designs = {}
for epsilon in (0.25, 2.0):
    final = default(task, epsilon)
    earlier = {
        "1. small DP-TabDDPM": TabDDPM(
            target=task.target, widths=(32, 32), epsilon=epsilon, delta=final.delta, steps=steps
        ),
        "2. bins, Gaussian noise": replace(final, target=None, process="gaussian"),
        "3. bins, masking": replace(final, target=None),
    }
    designs |= {
        (epsilon, name): repeat(model, task, task.test, side_seeds)
        for name, model in earlier.items()
    }
    designs[epsilon, "4. masking, target last"] = repeat(final, task, task.test, seeds)
designs = pd.concat(designs, names=["epsilon", "design"])
reached = summary(designs, ["epsilon", "design"])
reached

# %% [markdown]
# The first column is the median gap over the seeds, and the next two are the least and the
# greatest. Read downwards within one budget, and the gap shrinks or stays the same at each change.
# The figure shows every seed, so that you can compare the differences with the spread.

# %% tags=["hide-input"]
_, axes = plt.subplots(1, 2, sharey=True, figsize=(7.5, 2.6))
for ax, epsilon in zip(axes, (0.25, 2.0), strict=True):
    for name, runs in designs.xs(epsilon).groupby("design"):
        ax.plot(
            runs["gap"],
            [name] * len(runs),
            "o",
            color=COLOURS["DP-TabDDPM" if "DDPM" in name else "PrivateDiffusion"],
        )
    ax.axvline(0.020, color=COLOURS["paper"], ls="--")
    ax.set(
        title=f"ε = {epsilon:g}",
        xlabel="AUROC lost against real rows",
        xlim=(0, None),
        ylim=(3.5, -0.5),
    )
    ax.locator_params(axis="x", nbins=4)
best = reached.xs("4. masking, target last", level="design")["gap, median"]
blind = reached.xs("3. bins, masking", level="design")["gap, median"]
gaussian = reached.xs("2. bins, Gaussian noise", level="design")["gap, median"]
page.quote(
    gaussian_quarter=gaussian[0.25],
    gaussian_two=gaussian[2.0],
    gap_quarter=best[0.25],
    gap_two=best[2.0],
    blind_quarter=blind[0.25],
    blind_two=blind[2.0],
    seeds=seeds,
    side_seeds=side_seeds,
    real=page.stored(real_auroc, train=task.train, unseen=task.test, target=task.target),
)
page.show(
    "The four designs on the test rows. Each dot is a seed. The dashed line is what the paper's best model loses on Cardio, at ε = 20."
)

# %% [markdown]
# Real rows give an AUROC of {glue:text}`real`. The last design has {glue:text}`seeds` seeds, and
# each of the others has {glue:text}`side_seeds`. The last design loses a median of
# **{glue:text}`gap_quarter` at ε = 0.25** and **{glue:text}`gap_two` at ε = 2**. Its dots lie to
# the left of the dashed line, so it loses less than the paper's best model. (The paper has its own
# split of the rows and its own settings of XGBoost. That is why we compare gaps, and not AUROCs.)
#
# Without knowing the target it loses {glue:text}`blind_quarter` and {glue:text}`blind_two`. So a
# large part of the gain comes from naming the target. The same network under Gaussian noise loses
# {glue:text}`gaussian_quarter` and {glue:text}`gaussian_two`. So masking helps at the smaller
# budget, and the two processes are about equal at the larger one. The evidence for masking is
# modest: there are few seeds, and the ranges of the two designs nearly meet.
#
# ## Which choices matter?
#
# An {term}`ablation` changes one thing at a time, and measures what is lost. We do this at ε =
# 0.25, where mistakes show most. We score on the *validation* rows, because we are comparing
# settings, and the test rows must stay unused for that.
#
# In the list below, a "draw" is one masked question made from a row. The last change keeps a
# running average of the weights during training, called an exponential moving average (EMA), and
# uses it in place of the final weights.

# %%
chosen = default(task, 0.25)
changes = {
    "default": {},
    "no target": {"target": None},
    "almost no budget for histograms": {"histogram_share": 0.002},
    "4 bins per number, not 16": {"cells": 4},
    "width 256, not 48": {"width": 256},
    "batch 256, not 1024": {"batch_size": 256},
    "1 draw per row, not 2": {"draws": 1},
    "average of weights (EMA 0.99)": {"ema": 0.99},
}

# %% tags=["hide-input"]
ablation = pd.concat(
    {
        name: repeat(replace(chosen, **change), task, task.validation, side_seeds)
        for name, change in changes.items()
    },
    names=["change"],
)
summary(ablation, "change")

# %% [markdown]
# Compare each line with the first. A difference is worth believing only if it is large beside the
# range from "min" to "max".
#
# - Naming the target matters most for AUROC, and the histograms matter most for the marginals. With
#   almost no budget, the histograms are very noisy, and the correction then moves the samples
#   towards wrong shares.
# - Fewer bins lose detail that the classifier needs. With four bins, quite different blood
#   pressures look the same to the network.
# - A wider network is worse on associations at this budget. Every weight gets its own noise, so
#   more weights bring more noise. Yet width did no harm to [DP-TabDDPM at ε =
#   2](09_conclusion.ipynb), which is another network under far less noise.
# - The smaller batch, the single draw and the weight average make no difference beyond the spread
#   over seeds.
#
# ## The same defaults on a second table
#
# Settings that were chosen on one table tend to look too good on that table. The fair test is a
# table that played no part in the choice. By default that is {term}`Adult`, a table from a census,
# in which the target is whether a person's income is high. We change nothing but the schema and the
# name of the target.

# %% tags=["hide-input"]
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
# With nothing changed, the gap is {glue:text}`other_quarter` at ε = 0.25 and {glue:text}`other_two`
# at ε = 2. Adult is harder: it has fewer rows, many more categories, and a target that depends on
# rare, exact values of capital gain. So do not expect Cardio's gaps on your own table. The gap
# depends on the table as well as on the method.
#
# ## What can go wrong
#
# Favouring a target is not free. In the table of designs, the last one has *worse* associations
# than the third, because the target's loss takes up part of every clipped gradient. A high AUROC on
# the named target says little about predicting any other column. If you do not know what users will
# do, leave `target` out.
#
# ## Summary
#
# - Let histograms carry the marginals, and spend DP-SGD on dependence alone.
# - Masking seems a little better than Gaussian noise when the budget is very small, on the evidence
#   of a few seeds. Naming the target helps more.
# - On Cardio, with the target named and a public schema, ε = 0.25 predicts better than the paper's
#   ε = 20, with preprocessing inside the budget.
# - The defaults were chosen on Cardio, and the gaps on Adult are larger.

# %% tags=["remove-input"]
effects, links = summary(ablation, "change"), reached["association error"].unstack()
page.expect(
    {
        "the gap shrinks or stays the same at each change": reached["gap, median"]
        .unstack()
        .diff(axis=1)
        .iloc[:, 1:]
        < 0.002,
        "Its dots lie to the left of the dashed line": designs.xs(
            "4. masking, target last", level="design"
        )["gap"]
        < 0.020,
        "the ranges of the two designs nearly meet": abs(
            reached["gap, max"].iloc[2] - reached["gap, min"].iloc[1]
        )
        < 0.003,
        "masking helps at the smaller budget": blind[0.25] < gaussian[0.25],
        "the two processes are about equal at the larger one": abs(blind[2.0] - gaussian[2.0])
        < 0.003,
        "Naming the target matters most for AUROC": effects["gap, median"].idxmax() == "no target",
        "the histograms matter most for the marginals": "histograms"
        in effects["marginal error"].idxmax(),
        "is worse on associations at this budget": effects.loc[
            "width 256, not 48", "association error"
        ]
        > effects.loc["default", "association error"],
        "Fewer bins lose detail that the classifier needs": effects.loc[
            "4 bins per number, not 16", "gap, median"
        ]
        > effects.loc["default", "gap, median"],
        "make no difference beyond the spread over seeds": (
            effects["gap, median"].iloc[-3:] - effects.loc["default", "gap, median"]
        ).abs()
        <= (effects["gap, max"] - effects["gap, min"]).max(),
        "Adult is harder": (transferred["gap, median"] > best) == (second == "adult"),
        "associations than the third": links.iloc[:, 3] > links.iloc[:, 2],
        "Masking seems a little better than Gaussian noise": blind[0.25] < gaussian[0.25],
        "Naming the target helps more": blind - best > gaussian - blind,
        "ε = 0.25 predicts better than the paper's": dataset == "cardio" and best[0.25] < 0.020,
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: diffusion-beyond-1
# Under masking, one uniform time $t$ is drawn for the row, and each of $d$ columns is hidden with
# probability $t$. Show by simulation that every number of hidden columns, from 0 to $d$, is equally
# likely. With 12 columns and no named target, how often does a question hide one particular column
# and nothing else?
# ```
#
# ```{solution-start} diffusion-beyond-1
# :class: dropdown
# ```
#
# We simulate five columns. Each row gets six uniform numbers: its time, and one number for each
# column. A column is hidden if its number is below the time.

# %%
coins = np.random.default_rng(0).random((100_000, 6))
hidden = (coins[:, 1:] < coins[:, :1]).sum(axis=1)
for count, share in enumerate(np.bincount(hidden) / len(hidden)):
    print(f"{count} hidden: {share:.1%} of the rows")

# %% [markdown]
# Each share is about one sixth. The time is as likely to fall in any place among the $d + 1$
# uniform numbers, and its place is the number of hidden columns. So training covers each stage of
# sampling equally.
#
# With 12 columns, exactly one is hidden with chance $1/13$, and it is our particular column with
# chance $1/12$. That is one question in 156, which is why a target gets a question of its own.
#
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


def noise_needed(count):
    def training(noise):
        return [Gaussian(noise, 0.02, count)]  # 0.02 is the sampling rate

    return noise_for_budget(0.25, 1 / 49000, training, "rdp")


for count in (600, 1200):
    print(f"{count} steps: noise multiplier {noise_needed(count):.1f}")

# %% [markdown]
# Each step is a new noisy answer, so twice the steps need about $\sqrt 2$ times the noise. Draws
# are added up *before* the row's gradient is clipped, so the row's influence on a step stays the
# same. More draws make that one gradient less random, and they cost only computing time.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-beyond-3
# Write the correction for one column. `scores` has a line for each row of a trial sample, with the
# network's score for each category, before the softmax. Find one offset for each category, the same
# for all the rows, so that the mean probabilities are within 0.001 of `wanted`. The network may be
# very sure about some rows, so repeat the correction as often as is needed.
# ```


# %% tags=["stub"]
def find_offsets(scores, wanted):
    """An array with one offset for each category. It will be added to every line of `scores`."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_find_offsets(answer):
    from scipy.special import softmax

    cases = {
        "rows that are all alike": (np.log([[0.7, 0.2, 0.1]] * 4), [0.5, 0.3, 0.2]),
        "rows that differ greatly": (
            np.array([[4.0, 0, 0], [0, 3, 0], [2, 0, -1]]),
            [0.3, 0.3, 0.4],
        ),
    }
    for name, (scores, goal) in cases.items():
        offsets = answer(scores.copy(), np.array(goal))
        assert np.shape(offsets) == (3,), "Return one offset for each category."
        reached = softmax(scores + offsets, axis=1).mean(axis=0)
        assert np.abs(reached - goal).max() < 0.0011, (
            f"For {name}, the shares should be {goal}, but yours are {reached.round(3).tolist()}. "
            "Apply the softmax to each row, take the mean, correct, and repeat."
        )


page.check(check_find_offsets, find_offsets)

# %% [markdown]
# ```{solution-start} diffusion-beyond-3
# :class: dropdown
# ```
#
# Each turn computes the shares that the present offsets give, and adds the logarithm of the ratio.
# We stop when the shares are close enough.


# %%
def find_offsets(scores, wanted, most_turns=1000):
    offsets = np.zeros(len(wanted))
    for _ in range(most_turns):
        chances = np.exp(scores + offsets)
        chances /= chances.sum(axis=1, keepdims=True)
        drawn = chances.mean(axis=0)
        if np.abs(drawn - wanted).max() < 0.001:
            break
        offsets += np.log(wanted / drawn)
    return offsets


page.check(check_find_offsets, find_offsets)

# %% [markdown]
# A common mistake is to correct only once. That is exact if all the rows have the same
# probabilities. But a row about which the network is nearly sure hardly moves, so one correction
# falls short.


# %%
def corrected_once(scores, wanted):
    return find_offsets(scores, wanted, most_turns=1)


page.check(check_find_offsets, corrected_once)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
