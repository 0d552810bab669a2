# %% [markdown]
# # Rivals: a private GAN, MST and AIM
#
# Is diffusion the right tool at all? A method can look good beside its own earlier versions, and
# still lose to something simpler. So we compare it with a private GAN, and with two methods that
# have no neural network. All four get the same tables and the same budgets.
#
# We have built [a GAN](../synthesis/12_build_gan.ipynb), [the masking
# model](18_build_masking.ipynb), and [MST and AIM](19_build_mst.ipynb). The scores are those of
# [the comparison of designs](12_beyond.ipynb).
#
# *Takes up the comparison that section 6 of [Kobayashi and Kameya](../../book/references.md) leaves
# for the future.*
#
# ```{admonition} You will learn
# :class: tip
# - how to make a GAN private, and which of its networks needs noise
# - which method wins on which measure
# - what a model made of pairs cannot express
# ```

# %% tags=["parameters"]
datasets = ["cardio", "adult"]  # the tables | cardio, adult | quick: ["cardio"]
rows = 49000  # most rows in each part of the split | 4096..49000 | quick: 5000
epsilons = [0.25, 2.0]  # privacy budgets | 0.01..100 | quick: [2.0]
seeds = 2  # fits of each method | 1..25 | quick: 1
steps = 600  # training steps of the networks | 1..100000 | quick: 30
rounds_per_column = 1.5  # most rounds of AIM | 0.1..16 | quick: 0.25

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab.compendium import COLOURS, Page
from privtab.data import Categories, load_task
from privtab.synthesizers import AIM, MST, PrivateDiffusion, PrivateGAN, synthesize
from privtab.utility import fidelity, prediction_scores

page = Page("diffusion/13_rivals", globals(), data=f"{' and '.join(datasets)}, with public schemas")

# %% [markdown]
# ## The four methods
#
# We have built three of them. The fourth is a GAN, which we have so far trained only without
# privacy.
#
# - **`PrivateDiffusion`** is the {term}`masking` model, trained by {term}`DP-SGD`.
# - **{term}`MST`** privately selects the pairs of columns that form a maximum {term}`spanning tree`
#   of dependence, and measures their {term}`cross-tables <cross-table>`.
# - **{term}`AIM`** works in rounds. Each round privately selects the pair that the model so far
#   gets most wrong, measures it, and fits again.
#
# MST and AIM are called *marginal-based* methods, since they see the rows only through a few
# {term}`marginals <marginal>`. Ours follow McKenna and colleagues, and use their `mbi` library to
# fit a model to the noisy marginals.
#
# ### The private GAN
#
# Recall that a {term}`GAN` has two networks. The generator turns random numbers into rows. The
# {term}`critic <discriminator>` learns to tell those rows from real ones. Which of the two must be
# trained with noise? To answer, follow the arrows from the private rows.

# %% tags=["hide-input"]
page.diagram(
    {
        "random": (0, 0, "Random numbers", "grey"),
        "generator": (0, 1.2, "Generator", "green"),
        "fake": (1, 0.6, "Synthetic rows", "green"),
        "critic": (2, 1.2, "Critic", "blue"),
        "real": (2, -0.3, "The private rows", "orange"),
    },
    [
        ("random", "generator"),
        ("generator", "fake"),
        ("fake", "critic"),
        ("real", "critic", "clipped, noisy\ngradients"),
        ("critic", "generator", "how to look more real"),
    ],
    "A private GAN. Only one arrow leaves the private rows, and only that arrow needs noise.",
)

# %% [markdown]
# Only the critic reads the real rows, so we train it by DP-SGD. The generator learns only
# from the critic. Its training is therefore {term}`post-processing`, and it needs no noise
# of its own. (Like the masking model, our generator also starts from the noisy histograms. They are
# paid for separately, and the diagram leaves them out.)
#
# That sounds economical, but the route is indirect. The budget pays to train a network that we
# throw away. The generator learns about the rows only from a teacher that is noisy and keeps
# changing. In the masking model, the budget trains the very network that makes the rows.
#
# ## A fair comparison
#
# Two private methods can differ for reasons that have nothing to do with their ideas. One may be
# given its bounds for free, for example, while the other pays for them. So all the methods here
# share [the same pipeline](11_end_to_end.ipynb): the same public {term}`schema`, the same way of
# cutting numbers into {term}`bins <bin>`, and the same kind of {term}`ledger`. Each is private
# {term}`end to end`, with the same ε, and with the paper's δ. The next cell shows their settings.


# %%
def rivals(task, epsilon):
    budget = {"epsilon": epsilon, "delta": 1 / 49000, "schema": task.schema}
    return {
        "PrivateDiffusion": PrivateDiffusion(**budget, target=task.target, steps=steps),
        "PrivateGAN": PrivateGAN(**budget, steps=steps),
        "MST": MST(**budget),
        "AIM": AIM(**budget, rounds_per_column=rounds_per_column),
    }


# %% [markdown]
# We judge each synthetic table in three ways, because users want different things.
#
# - The {term}`AUROC` is that of a classifier which learns the {term}`target` from the synthetic
#   rows, and is tested on real people. Higher is better.
# - The {term}`marginal error` says how wrong the histograms of single columns are. Lower is better.
# - The {term}`association error` says how wrong the links between pairs of columns are. Lower is
#   better.
#
# The table gives the median over the seeds.


# %% tags=["hide-input"]
def measure(model, train, unseen, target, seed):
    table = synthesize(model, train, seed)
    return {"AUROC": prediction_scores(table, unseen, target)["AUROC"]} | fidelity(train, table)


runs = []
for dataset in datasets:
    task = load_task(dataset, rows=rows)
    data = {"train": task.train, "unseen": task.test, "target": task.target}
    for epsilon in epsilons:
        for name, model in rivals(task, epsilon).items():
            label = {"data": dataset, "epsilon": epsilon, "method": name}
            runs += [
                label | page.stored(measure, model=model, seed=seed, **data)
                for seed in range(seeds)
            ]
runs = pd.DataFrame(runs)
medians = runs.groupby(["data", "epsilon", "method"], sort=False).median()
medians

# %% [markdown]
# Compare the four lines within one table and one budget. AUROCs from different tables cannot be
# compared, since one target is easier to predict than the other. The figure shows every seed. Where
# two dots of one colour are far apart, that method's median is uncertain.

# %% tags=["hide-input"]
_, axes = plt.subplots(len(datasets), 3, figsize=(7.5, 0.6 + 2.4 * len(datasets)), squeeze=False)
for row, (dataset, own) in zip(axes, runs.groupby("data", sort=False), strict=True):
    for ax, score in zip(row, medians.columns, strict=True):
        for shift, (name, found) in zip(
            np.linspace(-0.24, 0.24, 4), own.groupby("method", sort=False), strict=True
        ):
            ax.plot(
                found["epsilon"].map(epsilons.index) + shift,
                found[score],
                "o",
                color=COLOURS[name],
                label=name,
            )
        ax.set_xticks(range(len(epsilons)), [f"ε = {epsilon:g}" for epsilon in epsilons])
        ax.set(title=dataset.capitalize(), ylabel=score)
plt.gcf().legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4)
page.show(
    "Four private synthesizers, a dot per seed. Higher AUROC is better, and lower errors are better."
)

# %% [markdown]
# Each row of panels is a table, and each column of panels is a score. The GAN has the largest
# errors in every case, although on Adult at ε = 2 it predicts better than MST. Some of the other
# dots are close together, so the next cell names the method with the best median in each case.

# %% tags=["hide-input"]
by_setting = medians.unstack("method")
marginals = by_setting["marginal error"]
ratios = marginals[["MST", "AIM"]].div(marginals["PrivateDiffusion"], axis=0)
page.quote(least=f"{ratios.min(axis=None):.0%}", most=f"{ratios.max(axis=None):.0%}")
pd.DataFrame(
    {
        score: (by_setting[score] * (1 if score == "AUROC" else -1)).idxmax(axis=1)
        for score in medians
    }
).add_prefix("best ")

# %% [markdown]
# No method is best at everything. Only two methods ever come first. AIM never does, but the table
# of medians shows that it is often second.
#
# **The marginal-based methods win on single columns**, at each budget and on each table. MST is
# first and AIM is second, and their error is {glue:text}`least` to {glue:text}`most` of the
# diffusion model's. This fits how they work. Every cross-table that they measure also measures its
# two columns again.
#
# The diffusion model leads on prediction and on associations. On Cardio AIM is close behind, and
# on Adult the lead is clearer. At ε = 2 there, AIM's association error is more than twice as large.
# Remember that there are few seeds.
#
# MST gains little in AUROC from the larger budget. Its limit is the tree, and not the noise. In a
# tree, the target depends directly on only the few columns that share an edge with it, while a good
# prediction needs many columns. We saw the same limit when [our own tree lost the effect of
# smoking](19_build_mst.ipynb#where-a-tree-fails).
#
# The private GAN never wins. That is a result about this GAN, with these settings, and not a proof
# about every private GAN.
#
# Two things favour the diffusion model here. It is told which column will be predicted. And our AIM
# is a small one, with pairs only and far fewer rounds than the original, so that it finishes in a
# minute. A full AIM may be as good as the diffusion model. The book's default synthesizer,
# [`LogLinear`](../release/05_measure_then_model.ipynb), also measures marginals, and [a page of
# Part IV](../release/03_frontier.ipynb) compares it with all four.
#
# ## What can go wrong
#
# AIM repaired a tree by adding more pairs. But a model made of pairs cannot hold a pattern that
# needs three columns. Let `c` be 1 exactly when two coin flips `a` and `b` differ. There are four
# possible rows, all equally likely. The next cell lists them, and then counts them by `a` and `c`.

# %%
coins = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "c": [0, 1, 1, 0]})
print(coins.to_string(index=False))
pd.crosstab(coins["a"], coins["c"])

# %% [markdown]
# The cross-table is flat: knowing `a` says nothing about `c`. The same is true of the other two
# pairs. Every pair of the three is independent, although any two columns fix the third.
#
# We make 5,000 such rows, and give them to two synthesizers at ε = 2. Then we count the synthetic
# rows that keep the rule. Three independent coins would keep it half of the time.


# %% tags=["hide-input"]
def rule_kept(model):
    flips = pd.DataFrame(np.random.default_rng(0).integers(2, size=(5000, 2)), columns=["a", "b"])
    table = synthesize(model, flips.assign(c=flips["a"] ^ flips["b"]), seed=0)
    return (table["c"] == table["a"] ^ table["b"]).mean()


budget = {"epsilon": 2.0, "schema": dict.fromkeys("abc", Categories((0, 1)))}
toys = {"MST": MST(**budget), "PrivateDiffusion": PrivateDiffusion(**budget, steps=steps)}
pd.Series({name: page.stored(rule_kept, model=model) for name, model in toys.items()}).to_frame(
    "share of rows that keep the rule"
)

# %% [markdown]
# MST keeps the rule no more often than chance, at any budget. For the network the difficulty is
# different. Some weights would express the rule exactly, but our training did not find them, and it
# does only a little better than chance. Until the network uses both inputs together, neither of
# them lowers its loss. So its gradients are small at the start, beside the noise of DP-SGD. AIM
# could learn it if it were offered triples; ours is offered pairs.
#
# Notice that the marginal error and the association error would both call these synthetic tables
# excellent. They look only at single columns and at pairs. If an analysis depends on three columns
# together, test that analysis itself.
#
# ## Summary
#
# - In a private GAN only the critic needs noise, but the generator then learns only
#   indirectly.
# - For one-way counts, MST and AIM are the better tools.
# - For prediction, the masking diffusion model is ahead of our small AIM, and well ahead of MST and
#   the GAN.
# - No method here is good at a rule that shows in no pair of columns.

# %% tags=["remove-input"]
page.expect(
    {
        "on Adult at ε = 2 it predicts better than MST": medians["AUROC"].get(
            ("adult", 2.0, "PrivateGAN"), 0
        )
        > medians["AUROC"].get(("adult", 2.0, "MST"), 1),
        "AIM's association error is more than twice as large": medians["association error"].get(
            ("adult", 2.0, "AIM"), 0
        )
        > 2 * medians["association error"].get(("adult", 2.0, "PrivateDiffusion"), 1),
        "The GAN has the largest errors in every case": [
            by_setting[score].idxmax(axis=1) == "PrivateGAN"
            for score in ("marginal error", "association error")
        ],
        "MST gains little in AUROC from the larger budget": by_setting["AUROC", "MST"]
        .groupby("data")
        .agg(np.ptp)
        < 0.03,
        "On Cardio AIM is close behind": (
            by_setting["AUROC", "PrivateDiffusion"] - by_setting["AUROC", "AIM"]
        ).get("cardio", 1)
        < 0.015,
        "Only two methods ever come first": len(
            {*by_setting["AUROC"].idxmax(axis=1), *marginals.idxmin(axis=1)}
            | {*by_setting["association error"].idxmin(axis=1)}
        )
        == 2,
        "MST is first and AIM is second": (marginals["MST"] < marginals["AIM"])
        & (ratios["AIM"] < 1),
        "The marginal-based methods win on single columns": ratios < 1,
        "The diffusion model leads on prediction": by_setting["AUROC"].idxmax(axis=1)
        == "PrivateDiffusion",
        "and on associations": by_setting["association error"].mean().idxmin()
        == "PrivateDiffusion",
        "The private GAN never wins": [
            (by_setting[score] * (1 if score == "AUROC" else -1)).idxmax(axis=1) != "PrivateGAN"
            for score in medians
        ],
        "the masking diffusion model is ahead of our small AIM": by_setting["AUROC"].idxmax(axis=1)
        == "PrivateDiffusion",
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: diffusion-rivals-1
# A tree has measured two tables of shares. Of all people, the young have low and high pressure in
# shares of 0.4 and 0.1, and the old in shares of 0.2 and 0.3. People with low pressure are well and
# ill in shares of 0.45 and 0.15, and those with high pressure in shares of 0.1 and 0.3. In this
# chain, what is the chance of illness for the old and for the young? What does the chain assume
# about two people of different ages with the same pressure?
# ```
#
# ```{solution-start} diffusion-rivals-1
# :class: dropdown
# ```
#
# The chance of illness is $0.15 / 0.6 = 0.25$ with low pressure, and $0.3 / 0.4 = 0.75$ with high
# pressure. We average these two with each age's own mix of pressures.

# %%
pressure_given_age = pd.DataFrame([[0.8, 0.2], [0.4, 0.6]], ["young", "old"], ["low", "high"])
(pressure_given_age @ np.array([0.25, 0.75])).to_frame("chance of illness")

# %% [markdown]
# The chain implies a link between age and illness that was never measured. It assumes that two
# people with the same pressure run the same risk, whatever their ages. Any direct effect of age is
# lost, which is why a tree predicts less well than a richer model.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-rivals-2
# A tree over $d$ columns has $d - 1$ pairs. Why not measure all pairs instead? With 12 columns, how
# much more noise would each get from the same budget?
# ```
#
# ```{solution-start} diffusion-rivals-2
# :class: dropdown
# ```
#
# If $k$ marginals share a budget $\rho$, each gets noise with $\sigma = \sqrt{k / (2 \rho)}$. A
# tree has 11 pairs, and all the pairs are $12 \times 11 / 2 = 66$.

# %%
print(f"{np.sqrt((12 * 11 / 2) / 11):.1f} times as much")

# %% [markdown]
# Gaussian noise grows with the square root of the number of marginals, so this cost is moderate.
# The second difficulty is the fit. With every pair joined, the exact method of `mbi` would need the
# full joint table, which is far too large to fit.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-rivals-3
# With several scores there may be no single winner, but some methods can still be ruled out. One
# method *beats* another if it is at least as good on every score, and better on at least one. Write
# a function that returns the methods which no other beats.
# ```


# %% tags=["stub"]
def unbeaten(scores, higher_is_better):
    """A list of names. `scores` has a line for each method, and a column for each score.

    `higher_is_better` lists the columns in which higher is better. In the others, lower is.
    """
    raise NotImplementedError


# %% tags=["hide-input"]
def check_unbeaten(answer):
    def run(lines):
        scores = pd.DataFrame(lines, index=["AUROC", "error"]).T
        return set(answer(scores, ["AUROC"]))

    assert run({"a": [0.8, 0.1], "b": [0.7, 0.2]}) == {"a"}, (
        "A higher AUROC and a lower error should win. Check the direction of each score."
    )
    assert run({"a": [0.9, 0.3], "b": [0.8, 0.2], "c": [0.7, 0.1]}) == {"a", "b", "c"}, (
        "A method can be unbeaten although it is not the best on any one score."
    )
    assert run({"a": [0.8, 0.1], "b": [0.8, 0.2]}) == {"a"}, (
        "A method that is equal on one score and worse on another is beaten."
    )
    assert run({"a": [0.8, 0.1], "b": [0.8, 0.1]}) == {"a", "b"}, (
        "Two equal methods do not beat each other."
    )
    scores = pd.DataFrame({"error": [0.1, 0.2], "F1": [0.7, 0.6], "recall": [0.9, 0.8]}, ["a", "b"])
    assert set(answer(scores, ["F1", "recall"])) == {"a"}, (
        "Take the directions from higher_is_better, for any number of scores."
    )


page.check(check_unbeaten, unbeaten)

# %% [markdown]
# ```{solution-start} diffusion-rivals-3
# :class: dropdown
# ```
#
# First we change the sign of the errors, so that higher is better everywhere. Then we compare each
# method with all the lines at once.


# %%
def unbeaten(scores, higher_is_better):
    signs = [1 if name in higher_is_better else -1 for name in scores.columns]
    merits = scores * signs
    kept = []
    for name, own in merits.iterrows():
        as_good = (merits >= own).all(axis=1)
        better = (merits > own).any(axis=1)
        if not (as_good & better).any():
            kept.append(name)
    return kept


page.check(check_unbeaten, unbeaten)
for (dataset, epsilon), own in medians.groupby(["data", "epsilon"], sort=False):
    print(f"{dataset}, ε = {epsilon:g}:", ", ".join(unbeaten(own.droplevel([0, 1]), ["AUROC"])))

# %% [markdown]
# Each line lists the methods that a user could reasonably choose, going by the medians. AIM can be
# on a list without winning any score, because it is a compromise between the other two. A common
# mistake is to return only the winner of each score, which loses such compromises.


# %%
def winners_only(scores, higher_is_better):
    return [
        own.idxmax() if name in higher_is_better else own.idxmin() for name, own in scores.items()
    ]


page.check(check_unbeaten, winners_only)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
