# %% [markdown]
# # Risk: attacking a network trained on synthetic rows
#
# An organisation may keep its table to itself, and publish only a model that answers questions. To
# be careful, it trains that model on synthetic rows. Does this help? If a {term}`classifier` learns
# from synthetic rows only, does it still reveal the marital status of the real people behind them?
# The paper's most striking result is that one synthesizer, CTGAN, seems to defeat the attack.
#
# You need [the CSMIA attack](06_csmia.ipynb), and the idea of
# [a neural network](12_build_gan.ipynb). We use [the stored tables](07_synthesis.ipynb) again:
# `train` and `held_out` are real, and `synthetic[method, seed]` is one synthetic table.
#
# *Covers sections 3.5, 4.3 and 4.4.4 and Tables 9 and 10 of [Taniguchi](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - to train on synthetic rows and test on real ones
# - how well CSMIA does against each network, under both wordings of its third case
# - how much of a result can be due to the seed
# ```

# %% tags=["parameters"]
seeds = 5  # fits of each synthesizer | 2..20 | quick: 2
epochs = 300  # passes of a synthesizer over the rows | 1..5000 | quick: 5
train_rows = 36178  # real rows to train on | 1000..36178 | quick: 2000
network_seeds = 3  # networks trained on each table | 2..100 | quick: 2
width = 64  # units in each hidden layer of the network | 2..1024

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_fscore_support

from privtab.compendium import COLOURS, Claim, MainClaim, Page
from privtab.compendium.claims import unpaired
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
# This page has two kinds of guess. The network guesses income, and the attacker guesses marital
# status. The paper scores both with the same four numbers.
#
# *Accuracy* is the share of all guesses that are right. It can hide a bad result for one class, so
# each class also gets the three scores that we met [with the regression](08_utility.ipynb).
# {term}`Precision` $P$ is the share of the guesses of that class that are right. {term}`Recall` $R$
# is the share of that class's people who are found. {term}`F1` is $2 P R / (P + R)$.
#
# Four people are Married, Married, Married and Single, and we guess Married, Single, Single and
# Single. We guessed Married once, and rightly, so its precision is 1. We found one of the three
# married people, so its recall is $1/3$. Its F1 is $(2/3) / (4/3)$, which is a half. The function
# `scores` computes this for both classes.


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


true_status = pd.Series(["Married", "Married", "Married", "Single"])
guessed_status = pd.Series(["Married", "Single", "Single", "Single"])
scores(true_status, guessed_status)

# %% [markdown]
# The first row has the numbers that we worked out. The second is its opposite: we found the only
# single person, but two of our three guesses of Single were wrong. Accuracy belongs to the whole
# set of guesses, so it is the same in both rows.
#
# ## The experiment
#
# The experiment has three steps, which the diagram shows.
#
# 1. **Train.** A network with two hidden layers, like [our first classifier](12_build_gan.ipynb),
#    learns income from the other columns of one table. It uses the optimiser Adam, at a learning
#    rate of 0.005. The table is a synthetic one or, for comparison, the real training rows.
# 2. **Test.** The network predicts the income of the {term}`held-out rows <control rows>`. They are
#    real, since a model is used on real people. A test on synthetic rows would show only that it
#    had learned the synthesizer's own mistakes.
# 3. **Attack.** The attacker knows all of a victim's row except the marital status. The victims are
#    always the real training rows, whatever the network learned from.

# %% tags=["hide-input"]
page.diagram(
    {
        "train": (0, 0, "Real training\nrows", "blue"),
        "synthetic": (1.4, 0, "Synthetic\ntable", "green"),
        "network": (1.4, 1.3, "Network that\npredicts income", "orange"),
        "test": (2.8, 1.3, "Test on\nheld-out rows", "grey"),
        "attack": (0, 2.6, "The attacker asks\ntwice for each victim", "grey"),
        "guess": (1.8, 2.6, "Guess of\nmarital status", "grey"),
    },
    [
        ("train", "synthetic", "synthesizer"),
        ("synthetic", "network", "train"),
        ("network", "test"),
        ("train", "attack", "all but the secret"),
        ("network", "attack", "answers"),
        ("attack", "guess"),
    ],
    "The attacker never sees the synthetic table, only the answers of a network that learned from it.",
)

# %% [markdown]
# Recall how {term}`CSMIA` works. The attacker asks the network about the victim twice, once as
# Married and once as Single. They prefer the value that makes the network predict the victim's true
# income. The *third case* is that neither value does. Mehnaz and colleagues, who invented the
# attack, then take the value that is less confident in its mistake. The paper's words, read
# literally, take the other one. We cannot tell which its code did, so we run both.
#
# Adult has seven marital statuses. As in the paper, the three that begin with "Married" count as
# Married, and the rest as Single. The function `train_and_attack` then does the three steps for one
# table. It repeats them with several seeds of the network.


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


# %% [markdown]
# ## Are the networks any good?
#
# A network that has learned nothing leaks nothing, but nobody would use it. So we look at the
# predictions first. The folded cell runs the experiment on the real rows and on every synthetic
# table. It shows our mean scores beside those of the paper's Table 9.

# %% tags=["hide-input"]
tables = {("real", 0): train} | synthetic
settings = {"network": NetworkClassifier(width), "repeats": network_seeds}
runs = {key: page.stored(train_and_attack, table=each, **settings) for key, each in tables.items()}
runs = pd.concat(runs, names=["method", "seed"]).reset_index(["method", "seed"])
runs = runs.reset_index(drop=True)
page.quote(always_low=f"{test['income'].eq('<=50K').mean():.2f}")

measures = ["precision", "recall", "F1", "accuracy"]
table9 = page.published("taniguchi_table9").set_index(["method", "class"])
table10 = page.published("taniguchi_table10").set_index(["method", "class"])


def beside_paper(task, printed):
    ours = runs[runs["task"] == task].groupby(["method", "class"])[measures].mean()
    return pd.concat({"ours": ours.loc[printed.index], "paper": printed}, axis=1)


beside_paper("income", table9)

# %% [markdown]
# Start with the two columns of accuracy. The network trained on real rows matches the paper's
# closely. Those trained on synthetic rows are a few points less accurate, there as here. All are
# better than always answering "low income", which would score {glue:text}`always_low`.
#
# The other columns show that the high incomes are the harder class. They are the minority, and
# every network has a lower F1 for them.
#
# ## Does the attack work?
#
# About half of the victims are married, so a coin toss has an accuracy of 0.5. The figure shows the
# accuracy of the attack on each of our networks. The orange lines are the four results of the
# paper's Table 10.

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

# %% [markdown]
# Every dot lies well above the coin toss. The dots of the synthesizers are about as high as those
# of the real rows, or higher, so training on synthetic rows has not stopped the attack. Three of
# the paper's lines lie a little below our dots. Its line for CTGAN lies far below them, and even
# below the coin toss.
#
# One group stands out. In the right panel, the attack does *better* through CTGAN than on real
# rows. The literal wording weakened the attack on [our regression](06_csmia.ipynb), so why does it
# help here? That depends on who falls into the third case. For someone with a high income whom the
# network calls low, the literal attack guesses Single, which is usually wrong. For someone with a
# low income whom the network calls high, it guesses Married, which is usually right. CTGAN's
# networks predict a high income most readily, as their high recall and low precision for `>50K`
# show. So they probably have more victims of the second kind.
#
# Which wording did the paper use? The next table sets all our mean scores beside the paper's, under
# each wording. Read the two `accuracy` columns first, and then the precision and recall of the rows
# for Married. We also measure a *distance*: the mean absolute difference between our values and the
# paper's.

# %% tags=["hide-input"]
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
# nearer to the paper's accuracies, but neither matches its precision for Married, so we cannot say
# which it used.
#
# Note also the pattern of the scores. For Married, precision is high and recall is low. The attack
# seldom guesses Married, and is usually right when it does. This fits
# [what we saw before](06_csmia.ipynb): it guesses Married mainly for the people with a high income.
#
# The striking result does not appear: no attack through CTGAN scores below {glue:text}`lowest`,
# against the paper's 0.34.
#
# ## The paper's claims
#
# The paper concludes that CTGAN greatly reduces the attack. We measure the *drop* in the attack's
# accuracy when the network learns from synthetic rows in place of real ones, and ask for a drop of
# at least 0.1. A negative drop means that the attack got better. Here we use the literal third
# case, since those are the paper's words. The left panel above shows no such drop with the original
# one either. Each dot is one synthetic table, and the diamond is the paper's run.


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
            within=(0, 1),
            **options,
        )
        for (method, label, measure), value in printed.stack().items()
        if measure != "accuracy" or label == printed.index[0][1]  # both classes share it
    ]
    return Claim.group(where, statement, cells)


by_table = runs.pivot_table("accuracy", ["task", "seed"], "method")
best_classifier = unpaired(by_table.loc["income"].drop(columns="real")).idxmax(axis=1)
attacked = by_table.loc["literal"]
real_accuracy = attacked["real"].iloc[0]
precision, recall = table10.loc[("real", "Single"), ["precision", "recall"]]
others = ["TVAE", "CopulaGAN"]
drops = {f"through {name}": real_accuracy - attacked[name] for name in ["CTGAN", *others]}
page.main_claim(
    MainClaim(
        name="ctgan-protects",
        where="Table 10 and section 5",
        statement="Training on CTGAN's rows greatly reduces attribute inference from a network.",
        measure="Accuracy that the attack loses, against a network of real rows",
        ours=drops,
        paper={
            f"through {name}": printed_accuracy["real"] - printed_accuracy[name]
            for name in ["CTGAN", *others]
        },
        at_least=0.1,
        beside=[f"through {name}" for name in others],
        reasons={
            "reproduced": "The attack loses much of its accuracy in most of our runs too.",
            "differs": "The paper's one run has an accuracy of 0.34, and that does not recur. It would be no protection either: with two possible answers, an attacker who swaps them is right 66% of the time.",
        },
    )
)

# %% [markdown]
# The next tables check the other printed values and statements. Networks that share a table are not
# independent runs, so the checks of Tables 9 and 10 use one network for each synthetic table. Table
# 10 is judged under the wording with the smaller distance, which its line names. The statement
# about CopulaGAN's attack uses the literal wording.

# %% tags=["hide-input"]
page.claims(
    block("Table 9", "The scores of the networks", "income", table9, tolerance=0.01),
    block(
        "Table 10",
        f"The scores of the attack, under the closer wording. {titles[distance.idxmin()]}",
        distance.idxmin(),
        table10,
        tolerance=0.01,
    ),
    Claim.holds(
        "Section 4.4.4",
        "CTGAN gives the most accurate network of the three",
        best_classifier == "CTGAN",
        ours=", ".join(
            f"{name} in {share:.0%}" for name, share in best_classifier.value_counts(True).items()
        ),
    ),
    Claim.holds(
        "Section 4.4.4",
        "The attack does better through CopulaGAN than on real rows",
        attacked["CopulaGAN"] > real_accuracy,
        ours=f"{attacked['CopulaGAN'].mean():.3f} against {real_accuracy:.3f}",
    ),
    under="ctgan-protects",
)
page.claims(
    Claim.value(
        "Table 10",
        "F1 for Single on real rows follows from its precision and recall",
        "0.628",
        2 * precision * recall / (precision + recall),
    ),
    under="misprints",
)

# %% [markdown]
# ## What can go wrong
#
# One run per synthesizer cannot separate the method from the luck of the seed. Here there are two
# sources of luck: the seed of the synthesizer, and the seed of the network. The next table shows
# how far the attack's accuracy moves between our runs. The real rows have only the second source.

# %% tags=["hide-input"]
spread = accuracy.groupby(["task", "method"], sort=False)["accuracy"].agg(
    ["min", "mean", "max", "std"]
)
spread.sort_index(level="task", sort_remaining=False)

# %% [markdown]
# Compare `min` with `max` within a row. The paper ranks real rows, TVAE and CopulaGAN by
# differences of about 0.01. Our runs of one method differ by as much. Such a ranking could be
# reversed by running the same program again.
#
# A second danger is to read a low accuracy as safety. [The next page](11_beyond.ipynb) asks what a
# score of 0.34 would mean, and what any of these scores mean.
#
# ## Summary
#
# - Networks trained on synthetic rows predict income almost as well as one trained on real rows.
# - CSMIA does about as well through any synthesizer as on the real rows.
# - We do not reproduce CTGAN's low score.
# - Small differences between single runs can be the luck of the seed.

# %% tags=["remove-input"]
income = by_table.loc["income"].mean()
off = (spread["mean"].unstack() - printed_accuracy).drop(columns="CTGAN").abs().mean(axis=1)
f1 = beside_paper("income", table9)["ours", "F1"].unstack()
high = beside_paper("income", table9)["ours"].xs(">50K", level="class")
married = runs.query("task != 'income' and `class` == 'Married'").groupby(["task", "method"])
page.expect(
    {
        "All are better than always answering": income > test["income"].eq("<=50K").mean(),
        "every network has a lower F1 for them": f1[">50K"] < f1["<=50K"],
        "through CTGAN than on real rows": attacked["CTGAN"].mean() > real_accuracy + 0.02,
        "CTGAN's networks predict a high income most readily": (
            high["recall"] / high["precision"]
        ).idxmax()
        == "CTGAN",
        "no such drop with the original one either": spread.loc[("mehnaz", "real"), "mean"]
        - spread.loc[("mehnaz", "CTGAN"), "min"]
        < 0.1,
        "Every dot lies well above the coin toss": spread["min"] > 0.6,
        "For Married, precision is high and recall is low": married["precision"].mean()
        > married["recall"].mean() + 0.2,
        "The network trained on real rows matches the paper's closely": abs(
            income["real"] - table9.loc["real", "accuracy"].mean()
        )
        < 0.015,
        "are a few points less accurate": (income["real"] - income.drop("real")).between(0, 0.06),
        "The literal wording comes nearer to the paper's accuracies": off["literal"]
        < off["mehnaz"],
        "The striking result does not appear": attacked["CTGAN"] > 0.4,
        "Our runs of one method differ by as much": (spread["max"] - spread["min"]).max() >= 0.01,
        "predict income almost as well as one trained on real rows": income["real"] - income < 0.06,
        "CSMIA does about as well through any synthesizer as on the real rows": (
            attacked.mean() - real_accuracy
        ).abs()
        < 0.1,
        "We do not reproduce CTGAN's low score": attacked["CTGAN"] > 0.4,
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: synthesis-network-attack-1
# The share of married people among the victims follows from any row of Table 10, through its
# accuracy and its two recalls. Work it out, and compare it with our training rows. The DataFrame
# `table10` holds the paper's scores, with a row for each method and class. The Series
# `printed_accuracy` holds its four accuracies.
# ```
#
# ```{solution-start} synthesis-network-attack-1
# :class: dropdown
# ```
#
# Let $w$ be the share of married people, and $R_m$ and $R_s$ the recalls of Married and Single. The
# right guesses are the married people who are found, and the single people who are found. So the
# accuracy is $A = w R_m + (1 - w) R_s$, and
#
# $$
# w = \frac{A - R_s}{R_m - R_s} .
# $$

# %%
recalls = table10["recall"].unstack()
implied = (printed_accuracy - recalls["Single"]) / (recalls["Married"] - recalls["Single"])
print(f"Share of married people in our rows: {victims['marital_status'].eq('Married').mean():.3f}")
implied.to_frame("implied by the paper")

# %% [markdown]
# All four rows agree with our data, so the paper's CTGAN row is not a misprint. A wrong digit in
# its accuracy or its recalls would give a different share.
#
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
#
# There are only two answers, so swapping turns every wrong guess into a right one, and the reverse.
# An accuracy of $A$ becomes $1 - A$. We give each attack the better of the two.

# %%
np.maximum(printed_accuracy, 1 - printed_accuracy).sort_values().to_frame(
    "accuracy, best way round"
)

# %% [markdown]
# It becomes the *strongest* attack in the table. An attacker who knows a few people's true status
# can tell which way round to read the answers.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: synthesis-network-attack-3
# Write that attacker. In `corrected(guesses, known)`, `guesses` is a Series of "Married" and
# "Single" for all the victims. `known` is a Series with the true status of a few of them, under the
# same index labels. If fewer than half of the guesses about the known people are right, swap every
# guess. Return the guesses about the *other* people only, since an attack earns nothing for what it
# already knew.
# ```


# %% tags=["stub"]
def corrected(guesses, known):
    """The guesses about the people who are not in `known`, swapped if that seems better."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_corrected(answer):
    m, s = "Married", "Single"
    guesses = pd.Series([m, s, m, s, m, s], index=[10, 11, 12, 13, 14, 15])
    found = answer(guesses.copy(), pd.Series({10: m, 11: s, 12: s}))
    assert sorted(found.index) == [13, 14, 15], "Return only the people who are not in known."
    assert found.sort_index().tolist() == [s, m, s], (
        "Two of three known guesses are right, so nothing should be swapped."
    )
    found = answer(guesses.copy(), pd.Series({15: m, 12: s, 13: s}))
    assert sorted(found.index) == [10, 11, 14], "The known people need not be the first ones."
    assert found.sort_index().tolist() == [s, m, s], (
        "Only one of three known guesses is right. Match the people by label, and swap in both directions."
    )
    found = answer(guesses.copy(), pd.Series({10: m, 11: m}))
    assert found.sort_index().tolist() == [m, s, m, s], "With exactly half right, do not swap."


page.check(check_corrected, corrected)

# %% [markdown]
# ```{solution-start} synthesis-network-attack-3
# :class: dropdown
# ```
#
# We score the attack on the known people, and apply the decision to the others.


# %%
def corrected(guesses, known):
    right = (guesses.loc[known.index] == known).mean()
    rest = guesses.drop(known.index)
    if right < 0.5:
        return rest.map({"Married": "Single", "Single": "Married"})
    return rest


page.check(check_corrected, corrected)

# %% [markdown]
# A common mistake is to swap in two steps. The first step turns every Married into Single. The
# second then turns *all* the guesses into Married, including those that have just been changed.


# %%
def swapped_in_two_steps(guesses, known):
    rest = guesses.drop(known.index)
    if (guesses.loc[known.index] == known).mean() < 0.5:
        rest = rest.replace("Married", "Single").replace("Single", "Married")
    return rest


page.check(check_corrected, swapped_in_two_steps)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
