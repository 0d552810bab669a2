# %% [markdown]
# # Results: what does privacy cost?
#
# We train XGBoost on real rows, on TabDDPM's rows, and on DP-TabDDPM's rows under each of the
# paper's twelve settings, and test each on real rows.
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
seeds = 3  # fits of each model; the paper has 9 | 2..25 | quick: 2
samples = 1  # tables sampled from each fit; the paper has 9 | 1..25
plain_steps = 5000  # training steps without privacy | 1..1000000 | quick: 200
width = 48  # units in each of the denoiser's two hidden layers | 4..2048
studies = 3  # Optuna seeds; the paper has 9 | 1..25 | quick: 1
repeats = 1  # seeds behind each trial's median F1; the paper has 9 | 1..25
trials = 8  # trials in a study of XGBoost | 1..1000 | quick: 3
diffusion_trials = 3  # trials in a study of TabDDPM | 1..1000 | quick: 1

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab.compendium import COLOURS, Claim, Page
from privtab.data import load_task
from privtab.synthesizers import TabDDPM
from privtab.utility import fidelity, prediction_scores, tune_classifier, tune_tabddpm

page = Page("diffusion/08_results", globals(), data=dataset)
task = load_task(dataset, rows=rows)
protocol = {"task": task, "studies": studies, "repeats": repeats}
boosting = page.stored(tune_classifier, trials=trials, **protocol)
base = TabDDPM(target=task.target, widths=(width, width), steps=600)
denoiser = page.stored(
    tune_tabddpm, model=base, classifier=boosting["settings"], trials=diffusion_trials, **protocol
)

# %% [markdown]
# ## A floor for F1
#
# If a share $p$ of people are ill and we call everyone ill, precision is $p$ and recall is 1, so
#
# $$
# F_1^{\text{always positive}} = \frac{2p}{1 + p}.
# $$
#
# With half of them ill that is two thirds, for a classifier that has learned nothing.

# %%
positive = task.test[task.target].eq(task.test[task.target].max()).mean()
floor = 2 * positive / (1 + positive)
all_ill = task.train.assign(**{task.target: task.test[task.target].max()})
assert np.isclose(floor, prediction_scores(all_ill, task.test, task.target)["F1"])
page.quote(floor=floor, seeds=seeds, samples=samples)

# %% [markdown]
# ## The experiment
#
# Each model is fitted {glue:text}`seeds` times, and each fit is sampled {glue:text}`samples`
# time(s). As in the paper, a row of the tables shows the run with the median F1.
# [The previous page](07_setup.ipynb) lists our assumptions.

# %%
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


printed = page.published("kobayashi_tables")
plain = replace(base, steps=plain_steps, **denoiser["settings"])
models = {1: plain} | {
    row.Index: replace(
        plain,
        epsilon=row.epsilon,
        delta=1 / len(task.train),
        batch_size=int(row.batch_size),
        clip=row.clip,
        noise_multiplier=row.noise_multiplier,
    )
    for row in printed.dropna().itertuples()
}
runs = [
    {"row": 0, "seed": seed} | scores
    for seed, scores in enumerate(
        page.stored(score_real, classifier=boosting["settings"], seeds=3 * seeds)
    )
]
for seed in range(seeds):
    for row, model in models.items():
        found = page.stored(
            train_and_score,
            model=model,
            classifier=boosting["settings"],
            seed=seed,
            samples=samples,
        )
        runs += [{"row": row, "seed": seed} | scores for scores in found]
runs = pd.DataFrame(runs)
median_run = (
    runs.sort_values("F1")
    .groupby("row")
    .apply(lambda group: group.iloc[(len(group) - 1) // 2], include_groups=False)
    .infer_objects()
)

# %% [markdown]
# ## Tables 1 and 2: without privacy

# %%
metrics = ["accuracy", "AUROC", "AUPRC", "precision", "recall", "F1"]
names = ["real", "TabDDPM"] + [
    f"ε={r.epsilon:g} β={r.batch_size:g} C={r.clip:g} σ={r.noise_multiplier:g}"
    for r in printed.dropna().itertuples()
]


def beside_paper(chosen):
    both = {"ours": median_run.loc[chosen, metrics], "paper": printed.loc[chosen, metrics]}
    table = pd.concat(both).swaplevel().sort_index().rename(index=dict(enumerate(names)), level=0)
    return table.assign(**{"F1, always positive": floor})


beside_paper([0, 1])

# %% [markdown]
# Real rows give an AUROC of {glue:text}`real`, as in the paper. TabDDPM's rows give
# {glue:text}`plain`. That is a larger loss than the paper's, and our small denoiser is the likely
# reason.
#
# ## Tables 3 to 6: with privacy
#
# Here β is the batch size, $C$ the clipping norm and σ the noise multiplier. The paper's rows are
# for Cardio, whichever table you run.

# %%
beside_paper(printed.index[2:])

# %% tags=["hide-input"]
private = runs.join(printed["epsilon"], on="row").dropna(subset="epsilon")
_, axes = plt.subplots(1, 2, figsize=(7.5, 3.6))
for ax, metric in zip(axes, ["AUROC", "F1"], strict=True):
    ax.semilogx(
        private["epsilon"] * 1.04,
        private[metric],
        "o",
        alpha=0.6,
        color=COLOURS["DP-TabDDPM"],
        label="ours, every run",
    )
    ax.semilogx(
        printed["epsilon"] / 1.04, printed[metric], "D", color=COLOURS["paper"], label="paper"
    )
    ax.axhline(median_run.loc[0, metric], color=COLOURS["real"], lw=1, label="real rows")
    ax.set(xlabel="Privacy budget ε", ylabel=metric)
    ax.set_xticks([2, 5, 10, 20], ["2", "5", "10", "20"])
    ax.minorticks_off()
axes[1].axhline(floor, color="#999999", ls=":", label="always positive")
plt.gcf().legend(*axes[1].get_legend_handles_labels(), loc="outside lower center", ncols=4)
by_budget = private.groupby("epsilon")["AUROC"].median()
page.quote(
    real=median_run.loc[0, "AUROC"],
    plain=median_run.loc[1, "AUROC"],
    at_2=by_budget[2],
    at_20=by_budget[20],
)
page.show("Prediction quality against the budget, for all twelve settings and every seed.")

# %% [markdown]
# At ε = 20 our median AUROC is {glue:text}`at_20`, a little above the paper's. At ε = 2 it is
# still {glue:text}`at_2`, where the paper's classifiers have collapsed to the floor. The
# trade-off is there, but it is gentle. [The next page](09_conclusion.ipynb) looks into the
# difference.
#
# ## Figure 1: the distributions
#
# For each budget we show the paper's first setting, at our median run.

# %% tags=["hide-input"]
shown, real = [1, 2, 5, 8, 11], histograms(task.train)
_, axes = plt.subplots(2, 5, figsize=(8.5, 3.9), sharey="row")
years = (ages[1:] + ages[:-1]) / 2 / (365.25 if dataset == "cardio" else 1)
levels = [level[:5] for level in sorted(set(task.train[category]))]
for (top, bottom), row in zip(axes.T, shown, strict=True):
    colour = COLOURS[printed.loc[row, "trained_on"]]
    top.fill_between(years, real["age"], step="mid", color="#cccccc")
    top.step(years, median_run.loc[row, "age"], where="mid", color=colour, lw=1.3)
    top.set(title=names[row].split()[0], xlabel="Age (years)")
    bottom.bar(levels, real[category], color="#cccccc")
    bottom.bar(levels, median_run.loc[row, category], 0.4, color=colour)
    bottom.set_xlabel(category.capitalize())
for ax in axes[:, 0]:
    ax.set_ylabel("Share of rows")
page.show(
    f"The paper's Figure 1 on our runs: age and {category}, real in grey and synthetic in colour."
)

# %% [markdown]
# ## What can go wrong
#
# A classifier can score well on a table whose columns are distorted, since it needs only the
# boundary between the classes. So we also report the error of the marginals (mean total
# variation) and of the associations, with the spread over seeds.

# %%
errors = (
    runs[runs["row"] > 0]
    .groupby("row")[["AUROC", "marginal error", "association error"]]
    .agg(["min", "max"])
)
errors.rename(index=dict(enumerate(names))).rename_axis(None)

# %% [markdown]
# The associations improve as the budget grows, but the marginals do not: every private run has
# about the same error, a little above the run without privacy. An error that more budget does not
# remove points to clipping's bias, not to the noise. Note too that the marginals look good partly
# because the quantile transform copies them from the private rows,
# [outside the budget](11_end_to_end.ipynb).


# %% tags=["hide-input"]
def cell(row, metric):
    ours = runs[runs["row"] == row].groupby("seed")[metric].median()
    return Claim.value(
        f"Table {printed.loc[row, 'table']}",
        f"{metric} of {names[row]}",
        f"{printed.loc[row, metric]:.3f}",
        ours,
        tolerance=0.01,
    )


by_seed = (
    private.groupby(["seed", "epsilon"])[["AUROC", "F1", "recall", "marginal error"]]
    .mean()
    .unstack()
)
auroc, f1, recall, marginal = (by_seed[name] for name in by_seed.columns.unique(0))
loss = median_run.loc[0, "AUROC"] - auroc
if dataset == "cardio":
    page.claims(
        *(
            Claim.group(
                f"Table {table}",
                f"All six scores: {names[chosen[0]].split()[0]}",
                [cell(row, metric) for row in chosen for metric in metrics],
            )
            for table, chosen in printed.groupby("table").groups.items()
        ),
        *(cell(row, "AUROC") for row in [0, *shown]),
        Claim.holds(
            "Section 5",
            "At ε = 10 and 20, F1 is at least 0.7",
            f1[[10, 20]].min(axis=1) >= 0.7,
            ours=f"{f1[[10, 20]].min(axis=None):.3f} or more",
        ),
        Claim.holds(
            "Section 5",
            "A larger budget gives better predictions (ε = 20 against 2)",
            auroc[20] > auroc[2],
            ours=f"AUROC {auroc[20].mean():.3f} against {auroc[2].mean():.3f}",
        ),
        Claim.holds(
            "Section 5",
            "Recall is higher at ε = 5 than at 10 and 20 (we ask for 0.04; the paper's rise is about twice that)",
            recall[5] > recall[[10, 20]].max(axis=1) + 0.04,
            ours=f"{recall[5].mean():.3f} against {recall[[10, 20]].mean(axis=None):.3f}",
        ),
        Claim.holds(
            "Figure 1",
            "Distributions are worse at ε = 2 than at 20",
            marginal[2] > marginal[20],
            ours=f"marginal error {marginal[2].mean():.3f} against {marginal[20].mean():.3f}",
        ),
        Claim.holds(
            "Section 5",
            "At ε = 2 and 5 the data are hard to use (we ask for a loss of 0.05 in AUROC; the paper's is more)",
            loss[[2, 5]].min(axis=1) >= 0.05,
            ours=f"losses of {loss[2].mean():.3f} and {loss[5].mean():.3f}",
        ),
        Claim.untestable(
            "Section 5",
            "These are the three best settings of each budget",
            "12 settings",
            "The paper does not list the noise multipliers that it tried.",
        ),
    )

# %% [markdown]
# ## Summary
#
# - The paper's AUROC is reproduced on real rows and at its best settings for ε = 10 and 20.
# - Its collapse at ε = 2 and 5 is not: our runs lose little there.
# - An F1 near {glue:text}`floor` means that nothing was learned.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: diffusion-results-1
# How much better than "always positive" are the paper's three F1 scores at ε = 2? Look at their
# recall too.
# ```
#
# ```{solution-start} diffusion-results-1
# :class: dropdown
# ```

# %%
tight = printed.query("epsilon == 2")
tight[["recall", "F1"]].assign(gain=tight["F1"] - floor)

# %% [markdown]
# On Cardio they are within 0.01 of it, and two are below it. Recall near 1 shows why: those
# classifiers call almost everyone ill.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-results-2
# Two settings differ only in the clipping norm, 1.0 and 0.1, and share their seeds. Compare their
# runs, and explain the result.
# ```
#
# ```{solution-start} diffusion-results-2
# :class: dropdown
# ```

# %%
runs[runs["row"].isin([3, 4])].pivot_table("AUROC", "seed", "row").rename(
    columns=dict(enumerate(names))
)

# %% [markdown]
# They are almost the same. When nearly every gradient is longer than the norm, changing it
# rescales signal and noise alike, and AdamW is blind to scale.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
