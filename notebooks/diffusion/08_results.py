# %% [markdown]
# # Results: what does privacy cost?
#
# A hospital that releases a synthetic table must choose a budget. A small ε protects its patients well, but a table that
# teaches nothing is not worth releasing. How much prediction quality is lost at each budget? The paper finds that a great deal
# is lost at ε = 2 and 5, and little at 10 and 20. On this page we repeat its experiment.
#
# We train XGBoost on real rows, on TabDDPM's rows, and on DP-TabDDPM's rows under each of the
# paper's twelve settings, and test each on real rows. We do this for
# [both designs of the network](07_setup.ipynb): the original one, on which the paper builds, and ours.
# We need [the six scores](05_xgboost.ipynb), above all {term}`AUROC` and {term}`F1`.
#
# *Covers section 5, Tables 1 to 6 and Figure 1 of
# [Kobayashi and Kameya](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - how prediction quality depends on the privacy budget
# - why each F1 needs the score of "always positive" beside it
# - where our runs agree with the paper's, and where they do not
# ```

# %% tags=["parameters"]
dataset = "cardio"  # the table | cardio, adult
rows = 49000  # most rows in each part of the split | 4096..49000 | quick: 5000
seeds = 3  # fits of each model; the paper has 9 | 1..25 | quick: 1
samples = 1  # tables sampled from each fit; the paper has 9 | 1..25
reference_width = 128  # units in a hidden layer of the original design | 4..2048 | quick: 16
reference_steps = 20000  # its training steps without privacy | 1..1000000 | quick: 100
plain_steps = 5000  # our design's training steps without privacy | 1..1000000 | quick: 200
width = 48  # units in each hidden layer of our own design | 4..2048
studies = 3  # Optuna seeds; the paper has 9 | 1..25 | quick: 1
repeats = 1  # seeds behind each trial's median F1; the paper has 9 | 1..25
trials = 8  # trials in a study of XGBoost | 1..1000 | quick: 3
diffusion_trials = 3  # trials in a study of TabDDPM | 1..1000 | quick: 1

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab.compendium import COLOURS, Claim, MainClaim, Page
from privtab.compendium.claims import DIFFERS, UNTESTABLE, unpaired
from privtab.data import load_task
from privtab.synthesizers import TabDDPM
from privtab.utility import fidelity, prediction_scores, tune_classifier, tune_tabddpm

page = Page("diffusion/08_results", globals(), data=dataset)
task = load_task(dataset, rows=rows)

# %% [markdown]
# ## The experiment
#
# One *run* follows the diagram from left to right. It fits a generator to the training rows, and samples a table of the same
# size. It then trains the tuned XGBoost on that table, and scores it on the test rows. It also compares the synthetic columns
# with the real ones.

# %% tags=["hide-input"]
page.diagram(
    {
        "train": (0, 0, "Real\ntraining rows", "blue"),
        "model": (1, 0, "Generator:\ndesign, setting\nand seed", "orange"),
        "made": (2, 0, "Synthetic\ntable", "orange"),
        "boost": (3, 0, "XGBoost", "green"),
        "errors": (1, 1.3, "Errors of the columns", "grey"),
        "scores": (3, 1.3, "Six scores on\nthe test rows", "grey"),
    },
    [
        ("train", "model"),
        ("model", "made"),
        ("made", "boost"),
        ("boost", "scores"),
        ("train", "errors"),
        ("made", "errors"),
    ],
    "One run of the experiment. The grey boxes are what we measure.",
)

# %% [markdown]
# Each of the two designs runs without privacy, and with each of the twelve private settings. Training is random, so each model is
# fitted {glue:text}`seeds` times, which gives {glue:text}`tables` synthetic tables. The paper has 81 tables for each model, so its figures are
# steadier than ours. As in the paper, a row of the tables below shows the run with the median F1.
#
# The folded cell carries out all these runs. They take hours, so the book keeps their scores. You do not need its code to read the
# results.

# %% tags=["hide-input"]
protocol = {"task": task, "studies": studies, "repeats": repeats}
boosting = page.stored(tune_classifier, trials=trials, **protocol)
base = TabDDPM(target=task.target, widths=(width, width), steps=600)
denoiser = page.stored(
    tune_tabddpm, model=base, classifier=boosting["settings"], trials=diffusion_trials, **protocol
)
page.quote(seeds=seeds, tables=seeds * samples)

category = {"cardio": "cholesterol", "adult": "race"}[dataset]
ages = np.linspace(task.train["age"].min(), task.train["age"].max(), 31)


def histograms(table):
    shares = table[category].value_counts(normalize=True).reindex(sorted(set(task.train[category])))
    return {
        "age": np.histogram(table["age"], ages)[0] / len(table),
        category: shares.fillna(0).to_numpy(),
    }


def train_and_score(model, classifier, seed, samples):
    model.fit(task.train, seed=seed)
    tables = (model.sample(len(task.train), seed=100 * seed + each) for each in range(samples))
    return [
        prediction_scores(table, task.test, task.target, settings=classifier)
        | fidelity(task.train, table)
        | histograms(table)
        for table in tables
    ]


def score_real(classifier, seeds):
    return [
        prediction_scores(task.train, task.test, task.target, settings=classifier, seed=seed)
        for seed in range(seeds)
    ]


def with_each_setting(model):
    return {
        row.Index: replace(
            model,
            epsilon=row.epsilon,
            delta=1 / len(task.train),
            batch_size=int(row.batch_size),
            clip=row.clip,
            noise_multiplier=row.noise_multiplier,
        )
        for row in printed.dropna().itertuples()
    }


printed = page.published("kobayashi_tables")  # row 0 is real data, and row 1 has no privacy
ours = replace(base, steps=plain_steps, **denoiser["settings"])
original = TabDDPM.reference(target=task.target, widths=(reference_width,) * 2, timesteps=100)
# Without privacy there is only one setting to run, so we can afford a larger network.
original_plain = replace(
    original,
    widths=(2 * reference_width,) * 4,
    batch_size=1024,
    steps=reference_steps,
    decay_steps=None,
)
designs = {
    "original": {1: original_plain} | with_each_setting(original),
    "ours": {1: ours} | with_each_setting(ours),
}
scoring = {"classifier": boosting["settings"], "samples": samples}
runs = [
    {"design": design, "row": row, "seed": seed} | scores
    for design, models in designs.items()
    for seed in range(seeds)
    for row, model in models.items()
    for scores in page.stored(train_and_score, model=model, seed=seed, **scoring)
]
real_runs = page.stored(score_real, classifier=boosting["settings"], seeds=3 * seeds)
runs += [{"design": "ours", "row": 0, "seed": seed} | each for seed, each in enumerate(real_runs)]
runs = pd.DataFrame(runs).join(printed["epsilon"], on="row")
median_run = (
    runs.sort_values("F1")
    .groupby(["design", "row"])
    .apply(lambda group: group.iloc[(len(group) - 1) // 2], include_groups=False)
    .infer_objects()
)

# %% [markdown]
# ## Tables 1 and 2: without privacy
#
# We first check the generator alone. If TabDDPM made poor tables even without privacy, we could not blame privacy for anything
# later. In the table, the first group is XGBoost trained on real rows, and the second is XGBoost trained on TabDDPM's rows. "Paper"
# marks the published scores. The other lines are our runs: of the real rows, of the original design, and of our own, simpler design.

# %% tags=["hide-input"]
metrics = ["accuracy", "AUROC", "AUPRC", "precision", "recall", "F1"]
names = ["real", "TabDDPM"] + [
    f"ε={r.epsilon:g} β={r.batch_size:g} C={r.clip:g} σ={r.noise_multiplier:g}"
    for r in printed.dropna().itertuples()
]


def beside_paper(chosen):
    table = pd.concat([pd.concat({"paper": printed}), median_run.loc[list(designs)]])[metrics]
    table = table.swaplevel().sort_index(level=0, sort_remaining=False).loc[list(chosen)]
    sources = {"original": "original design", "ours": "our design"}
    lines = [
        (names[row], "our run" if (row, source) == (0, "ours") else sources.get(source, source))
        for row, source in table.index
    ]
    return table.set_axis(pd.MultiIndex.from_tuples(lines))


real = median_run.loc[("ours", 0), "AUROC"]
lost = real - runs.groupby(["design", "row", "seed"])["AUROC"].median()
page.quote(real=real, plain=lost["original", 1].mean(), plain_ours=lost["ours", 1].mean())
beside_paper([0, 1])

# %% [markdown]
# Each model's row stands under the paper's. Real rows give an AUROC of {glue:text}`real`. Without privacy,
# the original design loses {glue:text}`plain` of it, as a mean over the seeds, and our much smaller
# design loses {glue:text}`plain_ours`. The paper's model loses 0.001. So all three predict almost as well
# as real rows.
#
# One caution applies to the original design. Its run without privacy has a larger network, and more steps, than its private
# runs. So a small part of its losses below is due to size. [The next page](09_conclusion.ipynb) compares networks of equal size.
#
# ## A baseline for F1
#
# Before we read the private results, we need to know what a useless classifier scores. For AUROC that is 0.5. For F1 it is much
# higher than one might think. Suppose that a share $p$ of people are ill, and that we predict "ill" for everyone. A share $p$ of our predictions
# are right, so the {term}`precision` is $p$. We find every ill person, so the {term}`recall` is 1. Then
#
# $$
# F_1^{\text{always positive}} = \frac{2p}{1 + p}.
# $$
#
# With half of them ill that is two thirds, for a classifier that has learned nothing. We check the formula with a training table
# in which everyone is ill.

# %%
ill = task.test[task.target].max()  # the label that means "ill"
positive = (task.test[task.target] == ill).mean()
floor = 2 * positive / (1 + positive)

all_ill = task.train.assign(**{task.target: ill})
useless = prediction_scores(all_ill, task.test, task.target)
print(f"{positive:.1%} of the test rows are positive, so the formula gives {floor:.3f}")
print(f"the useless table scores F1 {useless['F1']:.3f} and AUROC {useless['AUROC']:.3f}")

# %% tags=["remove-input"]
page.quote(floor=floor)

# %% [markdown]
# The AUROC shows that this table is worthless, but its F1 looks respectable. This F1 is our *baseline*, because anyone can reach it
# with no data. A classifier can still score below it, if it predicts "ill" too seldom.
#
# ## Tables 3 to 6: with privacy
#
# The figure holds the main result. The budget grows from left to right, so privacy is strongest on the left of each panel. Each
# diamond is one of the paper's settings, and each dot is one of our runs. The solid line is the score of real rows. The marks are
# moved slightly sideways so that they do not cover each other.

# %% tags=["hide-input"]
private = runs.dropna(subset="epsilon")
colours = {"original": COLOURS["DP-TabDDPM"], "ours": COLOURS["TabDDPM"]}
_, axes = plt.subplots(1, 2, figsize=(7.5, 3.8))
for ax, metric in zip(axes, ["AUROC", "F1"], strict=True):
    ax.semilogx(
        printed["epsilon"] / 1.12, printed[metric], "D", color=COLOURS["paper"], label="paper"
    )
    for (design, colour), shift in zip(colours.items(), (1, 1.12), strict=True):
        own = private[private["design"] == design]
        label = "our design" if design == "ours" else "original design"
        ax.plot(own["epsilon"] * shift, own[metric], "o", alpha=0.6, color=colour, label=label)
    ax.axhline(median_run.loc[("ours", 0), metric], color=COLOURS["real"], lw=1, label="real rows")
    ax.set(xlabel="Privacy budget ε", ylabel=metric)
    ax.set_xticks([2, 5, 10, 20], ["2", "5", "10", "20"])
    ax.minorticks_off()
axes[1].axhline(floor, color="#999999", ls=":", label="always positive")
plt.gcf().legend(*axes[1].get_legend_handles_labels(), loc="outside lower center", ncols=3)
by_budget = private.groupby(["design", "epsilon"])["AUROC"].median()
printed_by_budget = printed.groupby("epsilon")["AUROC"].median()
page.quote(
    **{f"{design}_{epsilon:g}": value for (design, epsilon), value in by_budget.items()},
    **{f"paper_{epsilon:g}": value for epsilon, value in printed_by_budget.items()},
)
page.show("Prediction quality against the budget, for all twelve settings and every seed.")

# %% [markdown]
# Read the left panel first. At ε = 2, the original design collapses: its median AUROC is
# {glue:text}`original_2`, where the paper has {glue:text}`paper_2` and guessing gives 0.5. It recovers as
# the budget grows, to {glue:text}`original_5` at ε = 5 and {glue:text}`original_20` at ε = 20. The paper has
# {glue:text}`paper_5` and {glue:text}`paper_20`. So we see the paper's curve.
#
# Our design does not collapse. With the same budget, batch and noise, it reaches {glue:text}`ours_2` at
# ε = 2, and {glue:text}`ours_20` at ε = 20. [The next page](09_conclusion.ipynb) finds out why.
#
# The right panel agrees less well. On average, the original design's F1 is lower than the paper's at every budget.
# AUROC asks only whether ill people get higher scores than healthy ones. F1 also depends on how many
# scores pass the threshold of one half. A distorted table moves all the scores up or down together. Most
# of the paper's classifiers at the small budgets predict "ill" for nearly everyone, which keeps F1 near its baseline.
# Our runs of the original design err in both directions. On average they predict "ill" too seldom, which lowers F1 greatly.
# The paper also chose its twelve settings for
# their high F1, with its own network.
#
# Here are the same results as numbers, for comparison with the paper's four tables. Each group of three lines is one setting: β is
# the batch size, $C$ the {term}`clipping norm` and σ the {term}`noise multiplier`. (If you change this page's `dataset`, the paper's lines
# still describe Cardio.) Remember that "always positive" has an F1 of {glue:text}`floor`.

# %% tags=["hide-input"]
beside_paper(printed.index[2:])

# %% [markdown]
# You need not read every number. Follow the recall column at ε = 2. The paper's classifiers have a high recall, and a precision little
# above one half, which is how a classifier looks when it predicts "ill" for nearly everyone. Then follow the lines marked "our design" down the table.
# They change little from the smallest budget to the largest.
#
# ## Figure 1: the distributions
#
# A score says that a table is poor, but not what is wrong with it. So, like the paper, we look at two columns: a number, the age, and a
# category, the level of cholesterol. Grey is the real table. The first panel of each row has no privacy. For each budget we show the
# paper's first setting, at each design's median run.

# %% tags=["hide-input"]
shown, truth = [1, 2, 5, 8, 11], histograms(task.train)
_, axes = plt.subplots(2, 5, figsize=(7.5, 4.2), sharey="row")
years = (ages[1:] + ages[:-1]) / 2 / (365.25 if dataset == "cardio" else 1)
levels = [level[:5] for level in sorted(set(task.train[category]))]
for (top, bottom), row in zip(axes.T, shown, strict=True):
    top.fill_between(years, truth["age"], step="mid", color="#cccccc")
    bottom.bar(levels, truth[category], color="#cccccc", label="real")
    for (design, colour), width_of_bar in zip(colours.items(), (-0.3, 0.3), strict=True):
        made, label = (
            median_run.loc[design, row],
            "our design" if design == "ours" else "original design",
        )
        top.step(years, made["age"], where="mid", color=colour, lw=1.3)
        bottom.bar(levels, made[category], width_of_bar, align="edge", color=colour, label=label)
    top.set(title=names[row].split()[0], xlabel="Age (years)", ylim=(0, 3 * max(truth["age"])))
    bottom.set_xlabel(category.capitalize())
for ax in axes[:, 0]:
    ax.set_ylabel("Share of rows")
plt.gcf().legend(*bottom.get_legend_handles_labels(), loc="outside lower center", ncols=3)
at_ends = [median_run.loc["original", row]["age"] for row in (2, 11)]
page.quote(**{f"ends_{e}": f"{x[0] + x[-1]:.0%}" for e, x in zip((2, 20), at_ends, strict=True)})
page.quote(ends_real=f"{truth['age'][0] + truth['age'][-1]:.0%}")
page.show(
    f"The paper's Figure 1 on our runs: age and {category}. A line that leaves a panel is cut off."
)

# %% [markdown]
# At ε = 2, the original design puts {glue:text}`ends_2` of its people in the youngest or the oldest of
# the 30 age groups, where the real table has {glue:text}`ends_real`. Its network guesses the noise
# badly, so the reverse process runs off to the extremes. At ε = 20 that share is {glue:text}`ends_20`.
# The spike near the age of 40 has the same cause. Almost nobody in Cardio is younger than 39, so a very low normal score
# gives about that age, and only the very lowest give less.
#
# At ε = 2, the lower panel is much less damaged than the upper one. So the collapse is much worse in this number than in this category. Keep
# that in mind, because it points to the cause. The category is not perfect either: at every budget, the original design gives too many people
# the highest level. That error does not shrink as the budget grows, but each panel shows only one run. Our design stays near the real table in both rows.
#
# ## What can go wrong
#
# A classifier can score well on a table whose columns are distorted, since it needs only the
# boundary between the classes. So we also report two errors.
#
# The {term}`marginal error` is the share of rows that must change for a column's histogram to be right, as a mean over the columns. Let
# $r_k$ and $s_k$ be the real and the synthetic shares of category $k$. A number is first cut into bins, by its rank among the real values.
# For one column, the error is the {term}`total variation distance` of [Part I](../synthesis/08_utility.ipynb):
#
# $$
# \frac{1}{2} \sum_k \lvert r_k - s_k \rvert.
# $$
#
# For example, the real shares 75%, 15% and 10%, and the synthetic shares 60%, 20% and 20%, give 15%.
#
# The {term}`association error` is the mean error of the links between pairs of columns. Both errors are 0 for a copy of the real table.
# Here are their least and greatest values over the settings and seeds.

# %% tags=["hide-input"]
made = runs[runs["row"] > 0].fillna({"epsilon": np.inf})
errors = made.groupby(["design", "epsilon"])[["AUROC", "marginal error", "association error"]]
errors.agg(["min", "max"]).rename(
    index=lambda e: "no privacy" if e == np.inf else f"{e:g}", level=1
).rename(index={"original": "original design", "ours": "our design"}, level=0)

# %% [markdown]
# Even at ε = 20, where its AUROC looks healthy, the original design has a marginal error several times
# that of its run without privacy, which has the larger network. A user who wanted a histogram, and not a classifier, would be misled.
# Look at the least values as well as the greatest: at ε = 2, two runs of the original design can differ
# more than two budgets do. One run of a collapsed model tells you little.
#
# ## The paper's claims
#
# We judge the claims on the original design, since the paper builds on it. We turn each claim into a measure, and a range in which
# the claim holds. That range is shaded in the pictures. Each dot is one seed: its mean over the budget's three settings. Grey dots show our
# own design for comparison, and do not count towards the verdict.
#
# Below each picture are the detailed comparisons with the printed numbers. In them, "ours" means our run of the *original* design.
#
# One limit matters here. The paper tunes its network, and does not say which one it found. Ours is small, and is our own choice. Where our
# network reaches the paper's score, it shows that the score can be reached. Where it misses, the cause may be our network, so we say
# that the value *cannot be tested*. The first claim is about TabDDPM without privacy.

# %% tags=["hide-input"]
scores = ["AUROC", "F1", "recall", "marginal error"]
by_seed = private.groupby(["design", "epsilon", "seed"])[scores].mean()
auroc, f1, recall, marginal = (by_seed.loc["original", name].unstack("epsilon") for name in scores)
paper = printed.groupby("epsilon")[["AUROC", "F1"]].mean()
printed_real = printed.loc[0, "AUROC"]


def with_our_network(claim):
    if claim.verdict != DIFFERS:
        return claim
    why = f"{claim.why} The paper does not describe its network, and ours may be the cause."
    return replace(claim, verdict=UNTESTABLE, why=why)


def table_claim(number):
    """The distances are about twice the standard error between two test sets of 14,000 rows."""
    chosen = printed.index[printed["table"] == number]
    cells = [
        Claim.value(
            "",
            f"{metric} of {names[row]}",
            f"{printed.loc[row, metric]:.3f}",
            median_run.loc[("original" if row else "ours", row), metric],
            tolerance=0.01 if metric in ("accuracy", "AUROC") else 0.015,
            within=(0, 1),
        )
        for row in chosen
        for metric in metrics
    ]
    claim = Claim.group(f"Table {number}", f"All six scores: {names[chosen[0]].split()[0]}", cells)
    return claim if number == 1 else with_our_network(claim)


def span(values):
    return f"{values.min(axis=None):.3f} to {values.max(axis=None):.3f}"


def judge(*details, **claim):
    if dataset == "cardio":
        page.main_claim(MainClaim(**claim))
        page.claims(*details, under=claim["name"])


judge(
    table_claim(1),
    table_claim(2),
    name="without-privacy",
    where="Tables 1 and 2",
    statement="Without privacy, TabDDPM's rows predict as well as real rows do.",
    measure="AUROC lost against real rows",
    ours={"original design": lost["original", 1], "our design": lost["ours", 1]},
    paper={"original design": printed_real - printed.loc[1, "AUROC"]},
    at_most=0.005,
    stand_in=True,
    beside=["our design"],
    reasons={
        "reproduced": f"Our network is far smaller than TabDDPM's published one, and loses a little more than the paper's. It passes narrowly: our runs lose {span(lost['original', 1])}, and the line of 0.005 is ours.",
        "cannot be tested": "Our runs lose a little, where the paper loses almost nothing. The paper does not describe its network, and ours is far smaller than TabDDPM's published one.",
    },
)

# %% [markdown]
# The second claim is about the two large budgets. We judge it by F1, the score by which the paper chooses its settings. Our small
# network misses it. TabDDPM's authors use about five million weights on this table, and we have not trained a private network of that size.
# So the miss is no evidence against the paper.

# %% tags=["hide-input"]
judge(
    table_claim(5),
    table_claim(6),
    Claim.untestable(
        "Section 5",
        "These are the three best settings of each budget",
        "12 settings",
        "The paper does not list the noise multipliers that it tried.",
    ),
    name="large-budgets",
    where="Tables 5 and 6",
    statement="At ε = 10 and 20, predictions stay near those of real rows, with an F1 of 0.7 or more.",
    measure="F1 on real test rows",
    ours={f"ε = {epsilon}": f1[epsilon] for epsilon in (10, 20)}
    | {"our design, at both": by_seed.loc["ours", "F1"].loc[[10, 20]]},
    paper={f"ε = {epsilon}": paper.loc[epsilon, "F1"] for epsilon in (10, 20)},
    at_least=0.7,
    stand_in=True,
    beside=["our design, at both"],
    reasons={
        "reproduced": "The original design recovers at these budgets, as in the paper.",
        "cannot be tested": f"The paper does not describe its network, and it chose its settings for their F1 with that network. Ours is a small one of our own choice. Its AUROC recovers at these budgets, as in the paper, but its F1 is only {span(f1[[10, 20]])}, because its classifiers call too few people ill. Our other design reaches {span(by_seed.loc['ours', 'F1'].loc[[10, 20]])}, so an F1 of 0.7 can be reached at these budgets.",
    },
)

# %% [markdown]
# The third is about the two small budgets. Here F1 would mislead, because of its high baseline, so we measure the AUROC that is lost.
# The paper gives no number for "too poor", so we ask for a loss of at least 0.05. For scale, [training on only 500 real rows](05_xgboost.ipynb) lost
# about that much. At ε = 5 our runs are only a little past this line: they are far better than at ε = 2, but still poor.

# %% tags=["hide-input"]
recalls = unpaired(recall[[5, 10, 20]])
best_loss = printed_real - printed.query("epsilon == 2")["AUROC"].max()
judge(
    table_claim(3),
    table_claim(4),
    with_our_network(
        Claim.holds(
            "Section 5",
            "Recall is higher at ε = 5 than at 10 and 20 (we ask for 0.04; the paper's rise is about twice that)",
            recalls[5] > recalls[[10, 20]].max(axis=1) + 0.04,
            ours=f"{recall[5].mean():.3f} against {recall[[10, 20]].mean(axis=None):.3f}",
        )
    ),
    name="collapse",
    where="Tables 3 and 4",
    statement="At ε = 2 and 5, DP-TabDDPM's rows are too poor to use.",
    measure="AUROC lost against real rows, as a mean over three settings",
    ours={f"ε = {epsilon}": real - auroc[epsilon] for epsilon in (2, 5)},
    paper={f"ε = {epsilon}": printed_real - paper.loc[epsilon, "AUROC"] for epsilon in (2, 5)},
    at_least=0.05,
    reasons={
        "reproduced": f"With TabDDPM's original design, our runs collapse at ε = 2 too. At ε = 5 the claim passes narrowly: our runs lose {span(real - auroc[5])}, and the line of 0.05 is ours. Each diamond is the mean of the paper's three settings. At ε = 2 that is a loss of {printed_real - paper.loc[2, 'AUROC']:.3f}, while its best setting loses {best_loss:.3f}.",
        "differs": "Our runs lose much less than the paper's at one of these budgets, or at both.",
    },
)

# %% [markdown]
# The last is the trade-off itself. We measure how much AUROC is gained by going from the smallest budget to the largest. Here each dot
# compares one run at ε = 20 with one at ε = 2, in every combination.

# %% tags=["hide-input"]
ends = unpaired(by_seed["AUROC"].unstack("epsilon")[[2, 20]])
gain, marginals = ends[20] - ends[2], unpaired(marginal[[2, 20]])
judge(
    Claim.holds(
        "Figure 1",
        "Distributions are worse at ε = 2 than at 20",
        marginals[2] > marginals[20],
        ours=f"marginal error {marginal[2].mean():.3f} against {marginal[20].mean():.3f}",
    ),
    name="trade-off",
    where="Sections 5 and 6",
    statement="Stronger privacy makes clearly worse tables.",
    measure="AUROC at ε = 20, less AUROC at ε = 2",
    ours={"original design": gain["original"], "our design": gain["ours"]},
    paper={"original design": paper.loc[20, "AUROC"] - paper.loc[2, "AUROC"]},
    at_least=0.05,
    beside=["our design"],
    reasons={
        "reproduced": "The original design shows a steep trade-off, as in the paper. Ours shows a gentle one.",
        "differs": "In our runs the budget makes much less difference than in the paper.",
    },
)

# %% [markdown]
# ## Summary
#
# - With TabDDPM's original design, we see the paper's collapse at ε = 2, and its recovery in AUROC.
# - Its F1 at the large budgets stays below the paper's. Our network is not the paper's, so that tests nothing.
# - A simpler design keeps most of its quality at all four budgets.
# - An F1 near {glue:text}`floor` can be had without learning anything. Read AUROC and the errors of the
#   columns beside it.

# %% tags=["remove-input"]
worst, least = errors.max(), errors.min()
plain_error = worst.loc[("original", np.inf), "marginal error"]
ours_private = median_run.loc["ours"].dropna(subset="epsilon")
moved = pd.DataFrame(
    {
        column: [np.abs(made - truth[column]).sum() / 2 for made in median_run[column].dropna()]
        for column in ("age", category)
    },
    median_run["age"].dropna().index,
)
page.expect(
    {
        "its F1 looks respectable": np.isclose(floor, useless["F1"]) and floor > 0.6,
        "They change little from the smallest budget to the largest": np.ptp(ours_private["AUROC"])
        < 0.02,
        "the original design gives too many people the highest level": [
            median_run.loc["original", row][category][-1] > truth[category][-1] for row in shown[1:]
        ],
        "the lower panel is much less damaged than the upper one": moved.loc[("original", 2), "age"]
        > 3 * moved.loc[("original", 2), category],
        "Our design stays near the real table in both rows": moved.loc["ours"].loc[shown] < 0.1,
        "So all three predict almost as well as real rows": lost[:, 1] < 0.015,
        "At ε = 2, the original design collapses": real - by_budget["original", 2] > 0.1,
        "It recovers as the budget grows": np.diff(by_budget["original"]) > 0,
        "our runs are only a little past this line": (real - auroc[5]).between(0.05, 0.08),
        "err in both directions": private.query("design == 'original'")["recall"].max() > 0.85,
        "So we see the paper's curve": (by_budget["original"] - printed_by_budget).abs() < 0.06,
        "Our design does not collapse": real - by_budget["ours"] < 0.03,
        "the original design's F1 is lower than the paper's at every budget": f1.mean()
        < paper["F1"],
        "too seldom, which lowers F1 greatly": recall.mean() < median_run.loc["ours", 0]["recall"],
        "has a marginal error several times that of its run without privacy": marginal[20]
        > 3 * plain_error,
        "two runs of the original design can differ more than two budgets do": (worst - least).loc[
            ("original", 2), "AUROC"
        ]
        > by_budget["original", 20] - by_budget["original", 5],
        "so the reverse process runs off to the extremes": at_ends[0][0] + at_ends[0][-1]
        > 3 * (truth["age"][0] + truth["age"][-1]),
        "we see the paper's collapse at ε = 2, and its recovery in AUROC": auroc[20] - auroc[2]
        > 0.1,
        "keeps most of its quality at all four budgets": real - by_budget["ours"] < 0.03,
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: diffusion-results-1
# How much better than "always positive" are the paper's three F1 scores at ε = 2? Look at their
# recall too. The table `printed` holds the paper's results, with the columns `epsilon`, `recall` and `F1`. The baseline is in `floor`.
# ```
#
# ```{solution-start} diffusion-results-1
# :class: dropdown
# ```

# %%
tight = printed.query("epsilon == 2")
tight = tight.assign(gain=tight["F1"] - floor).rename(index=dict(enumerate(names)))
tight[["recall", "F1", "gain"]]

# %% [markdown]
# The last column is each F1 minus the baseline. On Cardio they are within 0.01 of it, and two are below it. Recall near 1 shows why: those
# classifiers predict "ill" for almost everyone. So F1 alone hides how much was lost at this budget.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-results-2
# Two settings differ only in the clipping norm, 1.0 and 0.1, and share their seeds. Compare their
# runs, and explain the result. The table `runs` has a line for each of our runs, with the columns `design`, `seed` and `AUROC`. Its column `row`
# is 3 or 4 for these two settings. Hint: the optimiser, AdamW, divides each weight's gradient by that gradient's usual size.
# ```
#
# ```{solution-start} diffusion-results-2
# :class: dropdown
# ```

# %%
runs[runs["row"].isin([3, 4])].pivot_table("AUROC", ["design", "seed"], "row").rename(
    columns=dict(enumerate(names))
)

# %% [markdown]
# Each line gives one seed's AUROC under both norms. In our design they are almost the same. When nearly every gradient is longer than the
# norm, changing it rescales signal and noise alike. The optimiser, AdamW, divides each gradient by its usual size, so it takes the same
# steps at either scale. That holds for the original design too, but its collapsed tables are so unstable that a tiny difference can change
# the classifier.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-results-3
# A distorted table can move all of a classifier's probabilities down. Its ranking is still good, but the threshold of one half gives a poor F1.
# Write a function that repairs this. Given some people's true labels and probabilities, return the threshold with the greatest F1. We predict
# "ill" for everyone at or above the threshold. The probabilities may lie very close together.
# ```


# %% tags=["stub"]
def best_threshold(truth, chance):
    """The threshold with the greatest F1. `truth` is an array of booleans."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_best_threshold(answer):
    truth = np.array([False, True, False, True, False, True])
    chance = np.array([0.1, 0.3, 0.2, 0.9, 0.6, 0.4])
    count = np.sum(chance >= answer(truth.copy(), chance.copy()))
    assert count == 4, (
        f"Of these six people, the four highest give the best F1, 6/7. Your threshold takes {count}."
    )
    rising, ill = np.arange(1, 8) / 10, np.array([1, 1, 0, 0, 0, 0, 1]) == 1
    assert answer(ill, rising.copy()) <= 0.1, (
        "With a poor ranking, the best F1 can be that of 'always positive'. Maximise F1, not "
        "accuracy, and try the lowest probability too."
    )
    close = 0.3012 + chance / 10_000
    assert np.sum(close >= answer(truth, close.copy())) == 4, (
        "The same ranking must choose the same people, however close the probabilities are."
    )


page.check(check_best_threshold, best_threshold)

# %% [markdown]
# ```{solution-start} diffusion-results-3
# :class: dropdown
# ```
#
# The predictions change only when the threshold passes someone's probability. So we try each of those. The formula for F1 simplifies to twice the
# number of ill people found, over the number predicted to be ill plus the number who are ill. This form never divides by zero here.


# %%
def f1_at(threshold, truth, chance):
    predicted = chance >= threshold
    found = np.sum(predicted & truth)
    return 2 * found / (predicted.sum() + truth.sum())


def best_threshold(truth, chance):
    candidates = np.unique(chance)
    values = [f1_at(threshold, truth, chance) for threshold in candidates]
    return candidates[np.argmax(values)]


page.check(check_best_threshold, best_threshold)

# %% [markdown]
# The lowest candidate is "always positive", so on these people the result is never below the baseline. But the repair needs real labels, which the
# user of a synthetic table may not have.
#
# A common mistake is to try a fixed list of thresholds, such as 0, 0.01, 0.02 and so on. A poor table can put all the probabilities between two of them.


# %%
def from_a_list(truth, chance):
    return max(np.arange(101) / 100, key=lambda threshold: f1_at(threshold, truth, chance))


page.check(check_best_threshold, from_a_list)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
