# %% [markdown]
# # Risk: attacking a network trained on synthetic rows
#
# If a classifier learns from synthetic rows only, does it still reveal the marital status of the
# real people behind them?
#
# *Covers sections 3.5, 4.3 and 4.4.4 and Tables 9 and 10 of
# [Taniguchi](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - to train on synthetic rows and test on real ones
# - how well [CSMIA](06_csmia.ipynb) does against each network, under both wordings of its third
#   case
# - how much of a result can be due to the seed
# ```

# %% tags=["parameters"]
seeds = 3  # fits of each synthesizer | 2..20 | quick: 2
epochs = 300  # passes of a synthesizer over the rows | 1..5000 | quick: 5
train_rows = 36178  # real rows to train on | 1000..36178 | quick: 2000
network_seeds = 3  # networks trained on each table | 2..100 | quick: 2
width = 64  # units in each hidden layer of the network | 2..1024

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_fscore_support

from privtab.compendium import COLOURS, Claim, Page
from privtab.data import load_adult, split
from privtab.risk import NetworkClassifier, csmia
from privtab.synthesizers import CTGAN, TVAE, CopulaGAN, synthesize

page = Page("synthesis/10_network_attack", globals(), data="UCI Adult")
train, held_out = split(load_adult(), (0.8, 0.2), seed=0)
train = train.head(train_rows)
synthetic = {
    (method.__name__, seed): page.stored(synthesize, model=method(epochs), table=train, seed=seed)
    for method in (CTGAN, TVAE, CopulaGAN)
    for seed in range(seeds)
}

# %% [markdown]
# ## Scoring a guess
#
# Four people are Married, Married, Married and Single, and we guess Married, Single, Single and
# Single. For the class Married, *precision* $P$ is the share of such guesses that are right, 1
# of 1. *Recall* $R$ is the share of married people found, 1 of 3. *F1* combines them, and is a
# half here:
#
# $$
# F_1 = \frac{2 P R}{P + R}.
# $$


# %%
def scores(truth, guess):
    classes = sorted(set(truth))
    precision, recall, f1, _ = precision_recall_fscore_support(
        truth == classes[1], guess == classes[1], zero_division=0
    )
    table = {
        "precision": precision,
        "recall": recall,
        "F1": f1,
        "accuracy": (truth == guess).mean(),
    }
    return pd.DataFrame(table, pd.Index(classes, name="class"))


example = scores(pd.Series(["Married"] * 3 + ["Single"]), pd.Series(["Married"] + ["Single"] * 3))
assert np.allclose(example.loc["Married"], [1, 1 / 3, 1 / 2, 1 / 2])
example

# %% [markdown]
# ## The experiment
#
# A network of three fully connected layers learns income from the other columns, with Adam at a
# learning rate of 0.005. We test it on held-out real rows, then attack it. The victims are always
# the real training rows, whatever the network learned from.


# %%
def married_or_single(table):
    married = table["marital_status"].str.startswith("Married")
    return table.assign(marital_status=np.where(married, "Married", "Single"))


victims, test = married_or_single(train), married_or_single(held_out)
attack = {"sensitive": "marital_status", "values": ["Married", "Single"], "target": "income"}


def train_and_attack(table, network, repeats):
    found = {}
    for seed in range(repeats):
        network.fit(married_or_single(table), "income", seed=seed)
        found[seed, "income"] = scores(test["income"], network.predict(test))
        for wording in ("mehnaz", "literal"):
            guesses = csmia(network.probabilities, victims, **attack, third_case=wording, seed=seed)
            found[seed, wording] = scores(victims["marital_status"], guesses["guess"])
    return pd.concat(found, names=["network_seed", "task"])


runs = (
    pd.concat(
        {
            key: page.stored(
                train_and_attack,
                table=table,
                network=NetworkClassifier(width),
                repeats=network_seeds,
            )
            for key, table in ({("real", 0): train} | synthetic).items()
        },
        names=["method", "seed"],
    )
    .reset_index(["method", "seed"])
    .reset_index(drop=True)
)

# %% [markdown]
# ## Table 9: are the networks any good?

# %%
measures = ["precision", "recall", "F1", "accuracy"]
table9 = page.published("taniguchi_table9").set_index(["method", "class"])
table10 = page.published("taniguchi_table10").set_index(["method", "class"])


def beside_paper(task, printed):
    ours = runs[runs["task"] == task].groupby(["method", "class"])[measures].mean()
    return pd.concat({"ours": ours.loc[printed.index], "paper": printed}, axis=1)


beside_paper("income", table9)

# %% [markdown]
# The network trained on real rows matches the paper's closely. Those trained on synthetic rows
# are a few points less accurate, there as here.
#
# ## Table 10: does the attack work?

# %% tags=["hide-input"]
accuracy = runs[runs["class"] == "Married"]
printed_accuracy = table10.xs("Married", level="class")["accuracy"]
_, axes = plt.subplots(1, 2, sharey=True, figsize=(7.5, 3.8))
titles = {"mehnaz": "Third case of Mehnaz et al.", "literal": "Third case read literally"}
for ax, (wording, title) in zip(axes, titles.items(), strict=True):
    for place, (method, rows) in enumerate(
        accuracy[accuracy["task"] == wording].groupby("method", sort=False)
    ):
        ax.plot(
            place + np.linspace(-0.25, 0.25, len(rows)),
            rows["accuracy"],
            "o",
            ms=4,
            color=COLOURS[method],
        )
    ax.hlines(
        printed_accuracy, np.arange(4) - 0.35, np.arange(4) + 0.35, COLOURS["paper"], label="paper"
    )
    ax.axhline(0.5, color="#999999", ls=":", label="coin toss")
    ax.set_xticks(range(4), printed_accuracy.index)
    ax.set(title=title, xlabel="The network learned from")
axes[0].set_ylabel("Accuracy of the attack")
axes[1].legend(loc="lower right")
page.show(
    "CSMIA on marital status. Each dot is one network; the networks of one table stand together."
)

# %%
distance = pd.Series(
    {
        wording: (beside_paper(wording, table10)["ours"] - table10)
        .drop("CTGAN", level="method")
        .abs()
        .mean(axis=None)
        for wording in titles
    }
)
page.quote(
    mehnaz=distance["mehnaz"],
    literal=distance["literal"],
    lowest=accuracy.query("method == 'CTGAN'")["accuracy"].min(),
)
pd.concat({wording: beside_paper(wording, table10) for wording in titles}, names=["third case"])

# %% [markdown]
# Leaving CTGAN aside, the mean distance from the paper's table is {glue:text}`mehnaz` with the
# original third case and {glue:text}`literal` with the literal one. The literal wording comes
# nearer to the paper's accuracies, but neither matches its precision for Married, so we cannot
# say which it used. The striking result does not appear: no attack through CTGAN scores below
# {glue:text}`lowest`, against the paper's 0.34.
#
# ## What can go wrong
#
# One run per synthesizer cannot separate the method from the luck of the seed.

# %%
spread = accuracy.groupby(["task", "method"], sort=False)["accuracy"].agg(
    ["min", "mean", "max", "std"]
)
spread.sort_index(level="task", sort_remaining=False)

# %% [markdown]
# The paper ranks real rows, TVAE and CopulaGAN by differences of about 0.01. Our runs of one
# method differ by as much. [The next page](11_beyond.ipynb) asks what a score of 0.34 would mean,
# and what any of these scores mean.


# %% tags=["hide-input"]
def independent_runs(task, method, label, measure):
    """One network per table, since networks that share a table are not independent runs."""
    rows = runs[(runs["task"] == task) & (runs["method"] == method) & (runs["class"] == label)]
    return (
        rows[measure]
        if method == "real"
        else rows[rows["network_seed"] == rows["seed"] % network_seeds][measure]
    )


def block(where, statement, task, printed, **options):
    cells = [
        Claim.value(
            "",
            f"{method}, {label}, {measure}",
            f"{value:.3f}",
            independent_runs(task, method, label, measure),
            **options,
        )
        for (method, label, measure), value in printed.drop(columns="accuracy").stack().items()
    ]
    return Claim.group(where, statement, cells)


by_table = runs.pivot_table("accuracy", ["task", "seed"], "method")
best_classifier = by_table.loc["income"].drop(columns="real").idxmax(axis=1)
attacked = by_table.loc["literal"]
real_accuracy = attacked["real"].iloc[0]
precision, recall = table10.loc[("real", "Single"), ["precision", "recall"]]
page.claims(
    *(
        Claim.value(
            "Table 9",
            f"Accuracy of the network trained on {method} rows",
            f"{value:.3f}",
            independent_runs("income", method, ">50K", "accuracy"),
            tolerance=0.01,
        )
        for method, value in table9.xs(">50K", level="class")["accuracy"].items()
    ),
    block("Table 9", "Precision, recall and F1 of the networks", "income", table9, tolerance=0.01),
    Claim.holds(
        "Section 4.4.4",
        "CTGAN gives the most accurate network of the three",
        best_classifier == "CTGAN",
        ours=f"by seed: {', '.join(best_classifier)}",
    ),
    *(
        Claim.value(
            "Table 10",
            f"Accuracy of CSMIA, literal third case, {method} rows",
            f"{value:.3f}",
            independent_runs("literal", method, "Married", "accuracy"),
        )
        for method, value in printed_accuracy.items()
    ),
    *(
        block("Table 10", f"Precision, recall and F1 of the attack. {title}", wording, table10)
        for wording, title in titles.items()
    ),
    Claim.value(
        "Table 10",
        "F1 for Single on real rows follows from its precision and recall",
        "0.628",
        2 * precision * recall / (precision + recall),
    ),
    Claim.holds(
        "Section 4.4.4",
        "The attack does better through CopulaGAN than on real rows",
        attacked["CopulaGAN"] > real_accuracy,
        ours=f"{attacked['CopulaGAN'].mean():.3f} against {real_accuracy:.3f}",
    ),
)

# %% [markdown]
# ## Summary
#
# - Networks trained on synthetic rows predict income almost as well as one trained on real rows.
# - CSMIA does about as well through any synthesizer as on the real rows.
# - We do not reproduce CTGAN's low score.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: synthesis-network-attack-1
# The share of married people among the victims follows from any row of Table 10, through its
# accuracy and its two recalls. Work it out, and compare it with our training rows.
# ```
#
# ```{solution-start} synthesis-network-attack-1
# :class: dropdown
# ```

# %%
recalls = table10["recall"].unstack()
implied = (printed_accuracy - recalls["Single"]) / (recalls["Married"] - recalls["Single"])
print(f"ours: {victims['marital_status'].eq('Married').mean():.3f}")
implied.to_frame("implied by the paper")

# %% [markdown]
# Accuracy is the mean of the two recalls, weighted by the classes' shares. All four rows agree
# with our data, so the paper's CTGAN row is not a misprint.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: synthesis-network-attack-2
# Swap every answer of the paper's attack on CTGAN. What accuracy results, and how does it rank in
# Table 10?
# ```
#
# ```{solution-start} synthesis-network-attack-2
# :class: dropdown
# ```

# %%
np.maximum(printed_accuracy, 1 - printed_accuracy).sort_values().to_frame(
    "accuracy, best way round"
)

# %% [markdown]
# It becomes the *strongest* attack in the table. An attacker who knows a few people's true status
# can tell which way round to read the answers.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
