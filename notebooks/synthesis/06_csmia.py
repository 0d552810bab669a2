# %% [markdown]
# # CSMIA: guessing from a model's confidence
#
# Sometimes no table is published, only a classifier that anyone may query. Can its answers reveal
# a column of the people it was trained on?
#
# *Covers section 2.5 of [Taniguchi](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - the three cases of the confidence-score model inversion attack (CSMIA)
# - why the wording of the third case matters
# - what the attack learns when the model has memorised nothing
# ```

# %% tags=["parameters"]
seed = 0  # seed of the split | 0..1000000

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab.compendium import Claim, Page
from privtab.data import load_adult, split
from privtab.risk import csmia
from privtab.utility import fit_logit

page = Page("synthesis/06_csmia", globals(), data="a toy case of ours, and UCI Adult")

# %% [markdown]
# ## Three victims
#
# A model predicts whether income is high. The attacker knows a victim's true income and every
# input but one, marital status. So they ask twice, once as Married and once as Single. The paper
# has no worked example, so here is ours: the model's probability of high income for each query.

# %%
answers = pd.DataFrame({"Married": [0.7, 0.4, 0.3], "Single": [0.2, 0.1, 0.1]}, ["A", "B", "C"])
toy = pd.DataFrame({"name": answers.index, "income": ["high", "low", "high"]}, answers.index)
answers.assign(income=toy["income"])

# %% [markdown]
# The idea is that a model does best on the input that it was trained on.
#
# 1. **One query predicts the true label.** Take it. Victim A earns a lot, and only "Married" says
#    so: guess Married.
# 2. **Both do.** Take the more confident. Both queries say that B earns little, with confidence
#    0.6 and 0.9: guess Single.
# 3. **Neither does.** Take the one that is *less* confident in its mistake. Both wrongly say that
#    C earns little, with confidence 0.7 and 0.9: guess Married.
#
# With two labels, the three cases are one rule. For known inputs $x$ and true label $y$, guess
# the value $s$ that gives the true label the highest probability:
#
# $$
# \hat s = \arg\max_s \; P(y \mid x, s).
# $$

# %%
in_truth = answers.where(toy["income"] == "high", 1 - answers)
by_hand = in_truth.idxmax(axis=1)


def toy_model(queries):
    high = answers.loc[queries["name"], queries["marital_status"].iloc[0]]
    return pd.DataFrame({"low": 1 - high, "high": high})


attack = {"sensitive": "marital_status", "values": ["Married", "Single"], "target": "income"}
result = csmia(toy_model, toy, **attack)
assert result["guess"].equals(by_hand)
result

# %% [markdown]
# ## The third case, read literally
#
# That is the attack of Mehnaz and colleagues. The paper words case 3 as taking the value with the
# lower probability *of the true label*, which is the opposite choice.

# %%
literal = csmia(toy_model, toy, **attack, third_case="literal")
literal

# %% tags=["hide-input"]
page.claims(
    Claim.holds(
        "Section 2.5",
        "The three cases, read literally, are the attack of Mehnaz et al.",
        literal["guess"].equals(result["guess"]),
        ours=f"in case 3 they guess {literal['guess']['C']}, not {result['guess']['C']}",
    )
)

# %% [markdown]
# We cannot tell from the wording which one the paper's code used, so
# [the experiment](10_network_attack.ipynb) runs both.
#
# ## On Adult
#
# We attack a logistic regression with four inputs. As in the paper, the three `Married-*` values
# count as Married and the rest as Single.

# %%
adult = load_adult()
adult["marital_status"] = np.where(
    adult["marital_status"].str.startswith("Married"), "Married", "Single"
)
members, absent = split(adult, (0.8, 0.2), seed=seed)
fit = fit_logit(
    members,
    target="income",
    event=">50K",
    predictors=["age", "hours_per_week", "sex", "marital_status"],
)


def regression(queries):
    high = fit.probability(queries)
    return pd.DataFrame({"<=50K": 1 - high, ">50K": high})


def accuracy(victims, **options):
    guesses = csmia(regression, victims, **attack, **options)["guess"]
    return (guesses == victims["marital_status"]).mean()


from_income = np.where(members["income"] == ">50K", "Married", "Single")
scores = pd.Series(
    {
        "CSMIA on members": accuracy(members),
        "CSMIA on absent people": accuracy(absent),
        "CSMIA, literal third case": accuracy(members, third_case="literal"),
        "no model: rich means married": (from_income == members["marital_status"]).mean(),
        "no model: majority": members["marital_status"].value_counts(normalize=True).max(),
    }
)
page.quote(members=scores.iloc[0], absent=scores.iloc[1], terms=len(fit.coefficients))

# %% tags=["hide-input"]
bars = plt.barh(scores.index[::-1], scores[::-1])
plt.bar_label(bars, fmt="%.3f", padding=3)
plt.gca().set(xlabel="Accuracy of the guess of marital status", xlim=(0, 1))
page.show("CSMIA against a small logistic regression, beside guesses that use no model.")

# %% [markdown]
# ## What can go wrong
#
# The attack scores {glue:text}`members`, which looks like a leak. Yet a model with
# {glue:text}`terms` coefficients cannot remember tens of thousands of people, and the attack
# scores {glue:text}`absent` on people it never saw. The model has learned one fact, that marriage
# goes with higher income. So the attack guesses Married for the rich and Single for the rest, and
# that is all it does:

# %%
assert (csmia(regression, members, **attack)["guess"] == from_income).all()

# %% [markdown]
# ## Summary
#
# - CSMIA tries each value of the hidden column and keeps the one that best explains the known
#   label.
# - Read literally, the paper's third case reverses the original attack's.
# - The attack can succeed on population knowledge alone.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: synthesis-csmia-1
# Suppose that a model had learned the opposite: marriage lowers income. What accuracy would the
# attack have?
# ```
#
# ```{solution-start} synthesis-csmia-1
# :class: dropdown
# ```


# %%
def reversed_model(queries):
    swapped = queries["marital_status"].map({"Married": "Single", "Single": "Married"})
    return regression(queries.assign(marital_status=swapped))


guesses = csmia(reversed_model, members, **attack)["guess"]
print(f"{(guesses == members['marital_status']).mean():.3f}")

# %% [markdown]
# One minus the accuracy above. An attack far *below* one half is as informative as one far above,
# since the attacker can swap its answers.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: synthesis-csmia-2
# Which of the three cases does the work? Compute the share of victims and the accuracy in each.
# ```
#
# ```{solution-start} synthesis-csmia-2
# :class: dropdown
# ```

# %%
result = csmia(regression, members, **attack)
right = result["guess"] == members["marital_status"]
right.groupby(result["case"]).agg(share=lambda rows: len(rows) / len(members), accuracy="mean")

# %% [markdown]
# Case 3 holds the people whom the model gets wrong either way. The original rule is right about
# most of them, so reversing it costs accuracy.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
