# %% [markdown]
# # CSMIA: guessing from a model's confidence
#
# Sometimes no table is published, only a {term}`classifier` that anyone may use. A web page might
# estimate your chance of a high income from your age, your job and your marital status. The
# training rows stay hidden, but they shaped every answer. Can those answers reveal a column of the
# people that the model was trained on?
#
# This is the model attacker of [the first page of this part](01_question.ipynb). We build the
# attack on three people, and then use it against a [logistic regression](04_overlap.ipynb).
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
# ## Running a model backwards
#
# The column that a classifier predicts is its *label*, here income. A *query* is now a question to
# a model, and not to a table: we send a row of inputs, and get back a probability for each label.
# The label with the highest probability is the model's *prediction*, and that probability is its
# *confidence*.
#
# The attacker knows a victim's true label, and every input but one. The missing input, here marital
# status, is the {term}`sensitive column`. The model goes from inputs to a label, and the attacker
# wants to go from the label back to an input. So such an attack is called *model inversion*.
#
# The attacker cannot see inside the model, but can try each possible value. Training made the model
# give the true label a high probability on its training rows. So the value that best agrees with
# the victim's true label is probably the true value. This is the *confidence-score model inversion
# attack*, or {term}`CSMIA`.

# %% tags=["hide-input"]
page.diagram(
    {
        "married": (0, 0, "Known inputs\n+ Married", "orange"),
        "single": (0, 1.2, "Known inputs\n+ Single", "orange"),
        "model": (1, 0.6, "Classifier", "blue"),
        "answers": (2, 0.6, "Two answers", "grey"),
        "label": (3, -0.4, "The victim's\ntrue label", "orange"),
        "guess": (3, 0.6, "The value that\nagrees best", "green"),
    },
    [
        ("married", "model"),
        ("single", "model"),
        ("model", "answers"),
        ("answers", "guess"),
        ("label", "guess"),
    ],
    "CSMIA makes one query for each value of the sensitive column.",
)

# %% [markdown]
# ## Three victims
#
# The paper has no worked example, so here is ours. The attacker asks twice about each of three
# victims, once as Married and once as Single.

# %%
answers = pd.DataFrame({"Married": [0.7, 0.4, 0.3], "Single": [0.2, 0.1, 0.1]}, ["A", "B", "C"])
toy = pd.DataFrame({"name": answers.index, "income": ["high", "low", "high"]}, answers.index)
answers.assign(income=toy["income"])

# %% [markdown]
# Each number is the model's probability of a *high* income for one query. The last column is the
# victim's true income. A number above 0.5 predicts "high". A number such as 0.2 predicts "low",
# with confidence 0.8. The attack has three cases, and each victim shows one.
#
# 1. **One query predicts the true label.** Take it. Victim A has a high income, and only "Married"
#    says so: guess Married.
# 2. **Both do.** Take the more confident. Both queries say that B has a low income, with confidence
#    0.6 and 0.9: guess Single.
# 3. **Neither does.** Take the one that is *less* confident in its mistake. Both wrongly say that C
#    has a low income, with confidence 0.7 and 0.9: guess Married.
#
# With two labels, the three cases are one rule. Write $P(y \mid x, s)$ for the probability that the
# model gives to the true label $y$, when it is sent the known inputs $x$ and the value $s$. The
# guess is
#
# $$
# \hat s = \arg\max_s \; P(y \mid x, s),
# $$
#
# where $\arg\max$ means the value of $s$ that makes this largest. For a victim with a low income,
# the probability of the true label is one minus the number in the table.

# %%
in_truth = answers.where(toy["income"] == "high", 1 - answers)
by_hand = in_truth.idxmax(axis=1)
in_truth.assign(guess=by_hand)

# %% [markdown]
# Now each number is the probability of the victim's *true* label, and the guess is the column with
# the larger one. These are the three guesses that the cases gave. The function `csmia` of privtab
# takes the model as a function from queries to probabilities. The folded cell defines such a
# function, `toy_model`, which only looks up our six answers.


# %% tags=["hide-input"]
def toy_model(queries):
    high = answers.loc[queries["name"], queries["marital_status"].iloc[0]]
    return pd.DataFrame({"low": 1 - high, "high": high})


# %%
attack = {"sensitive": "marital_status", "values": ["Married", "Single"], "target": "income"}
result = csmia(toy_model, toy, **attack)
result

# %% [markdown]
# The function makes the same guesses, and also says which case decided each one.
#
# Take care with one word. There are now two predictions: the classifier predicts income, and the
# attacker predicts marital status. The argument `target` names what the *classifier* predicts, its
# label. The *attacker's* target, in the sense of the last page, is the argument `sensitive`.
#
# ## The third case, read literally
#
# That is the attack of Mehnaz and colleagues, who invented it. The paper words case 3 differently.
# It writes $y$ for the true label, and says, in our translation, "take the value for which the
# probability of $y$ is lower". The two sound alike, since both take the lower of two numbers. But
# low confidence in the wrong label is *high* probability of the true one, so they are opposite
# choices. We run the paper's wording on the same victims.

# %%
literal = csmia(toy_model, toy, **attack, third_case="literal")
literal

# %% [markdown]
# Victims A and B keep their guesses. For C, the true label has the probability 0.3 as Married and
# 0.1 as Single, so this reading guesses Single. It chooses the value that agrees *worse* with what
# the attacker knows.

# %% tags=["hide-input"]
page.claims(
    Claim.holds(
        "Section 2.5",
        "The three cases, read literally, are the attack of Mehnaz et al.",
        literal["guess"].equals(result["guess"]),
        ours=f"for victim C, the literal reading guesses {literal['guess']['C']}, and the original attack {result['guess']['C']}",
    ),
    under="misprints",
)

# %% [markdown]
# We cannot tell from the wording which one the paper's code used, so [the
# experiment](10_network_attack.ipynb) runs both.
#
# ## On Adult
#
# We now attack a real model: a {term}`logistic regression` with four inputs, fitted to 80% of
# {term}`Adult`. Those people are the {term}`members <member>`. The other 20% take no part in the
# training, and serve as {term}`control rows`. As in the paper, the three values that begin with
# `Married` count as Married, and the rest as Single.

# %%
adult = load_adult()
married = adult["marital_status"].str.startswith("Married")
adult["marital_status"] = np.where(married, "Married", "Single")
members, control = split(adult, (0.8, 0.2), seed=seed)
inputs = ["age", "hours_per_week", "sex", "marital_status"]
fit = fit_logit(members, target="income", event=">50K", predictors=inputs)
fit.coefficients[["estimate"]]

# %% [markdown]
# These few {term}`coefficients <coefficient>` are the whole model. The last one is large and
# negative: with the other inputs the same, a single person is much less likely to have a high
# income. The attacker does not see this table, and can only make queries. The next cell defines the
# query, and the accuracy of the attack on a group of victims.


# %%
def regression(queries):
    high = fit.probability(queries)
    return pd.DataFrame({"<=50K": 1 - high, ">50K": high})


def accuracy(victims, **options):
    guesses = csmia(regression, victims, **attack, **options)["guess"]
    return (guesses == victims["marital_status"]).mean()


# %% [markdown]
# We also want {term}`baselines <baseline>` that make no query. One always guesses the more common
# status. The other uses the income, which this attacker knows: it guesses Married for a high
# income, and Single for a low one.

# %%
from_income = np.where(members["income"] == ">50K", "Married", "Single")
scores = pd.Series(
    {
        "CSMIA on members": accuracy(members),
        "CSMIA on control rows": accuracy(control),
        "CSMIA, literal third case": accuracy(members, third_case="literal"),
        "no model: rich means married": (from_income == members["marital_status"]).mean(),
        "no model: majority": members["marital_status"].value_counts(normalize=True).max(),
    }
)

# %% tags=["hide-input"]
bars = plt.barh(scores.index[::-1], scores[::-1])
plt.bar_label(bars, fmt="%.3f", padding=3)
plt.gca().set(xlabel="Accuracy of the guess of marital status", xlim=(0, 1))
page.quote(members=scores.iloc[0], absent=scores.iloc[1], terms=len(fit.coefficients))
page.show("CSMIA against a small logistic regression, beside guesses that use no model.")

# %% [markdown]
# Compare the top bar with the bottom one. The attack does much better than always guessing the more
# common status. The third bar shows that the literal third case makes the attack weaker against
# this model. So the wording can change how safe a model seems. Against [other
# models](10_network_attack.ipynb) it can change it in the opposite direction.
#
# ## What can go wrong
#
# The attack scores {glue:text}`members`, which looks like a leak. Yet a model with
# {glue:text}`terms` coefficients cannot remember tens of thousands of people, and the attack scores
# {glue:text}`absent` on people it never saw. Its {term}`excess` is almost 0.
#
# The fourth bar explains this. The model has learned one fact about marriage, that it goes with a
# higher income. For every victim, the query with Married gives the higher probability of a high
# income. So the attack should guess Married for the rich and Single for the rest. We count how
# often it does.

# %%
same = csmia(regression, members, **attack)["guess"] == from_income
print(f"guesses that equal 'rich means married': {same.sum():,} of {len(same):,}")

# %% [markdown]
# That is all that the attack does. It has recovered a fact about the population, and nothing about
# any one person. A large {term}`neural network` is different, since it has enough weights to fit
# single rows, and its answers can differ between members and others. Only a comparison with control
# rows can show whether they do.
#
# Note also how much this attacker is assumed to know: the label, and every input but one. That is a
# strong {term}`threat model`. It is useful as a test, but few real attackers have it.
#
# ## Summary
#
# - CSMIA tries each value of the hidden column and keeps the one that best explains the known
#   label.
# - Read literally, the paper's third case reverses the original attack's.
# - The attack can succeed on population knowledge alone. Compare it with the same attack on control
#   rows, and with a guess that uses no model.

# %% tags=["remove-input"]
page.expect(
    {
        "The function makes the same guesses": result["guess"].equals(by_hand),
        "The last one is large and negative": fit.coefficients["estimate"].iloc[-1] < -1,
        "does much better than always guessing": scores.iloc[0] > scores.iloc[4] + 0.1,
        "the literal third case makes the attack weaker": scores.iloc[2] < scores.iloc[0],
        "is almost 0": abs(scores.iloc[0] - scores.iloc[1]) < 0.02,
        "That is all that the attack does": same,
    }
)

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
#
# We can make such a model by swapping the two values before each query.


# %%
def reversed_model(queries):
    swapped = queries["marital_status"].map({"Married": "Single", "Single": "Married"})
    return regression(queries.assign(marital_status=swapped))


guesses = csmia(reversed_model, members, **attack)["guess"]
print(f"accuracy against the reversed model: {(guesses == members['marital_status']).mean():.3f}")

# %% [markdown]
# Every guess is reversed, so this is one minus the accuracy above. An attack far *below* one half
# is as informative as one far above, since the attacker can swap its answers. With two values, a
# low accuracy is therefore no sign of safety.
#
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
facts = pd.DataFrame({"accuracy": right, "high income": members["income"] == ">50K"})
facts.groupby(result["case"]).mean().assign(share=result["case"].value_counts(normalize=True))

# %% [markdown]
# Most victims are in case 2, where both queries predict the true label. Case 3 holds the people
# whom the model gets wrong either way. The middle column shows that they are mostly people with a
# high income, for whom the original rule guesses Married. The original rule is right about most of
# them, so reversing it costs accuracy.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: synthesis-csmia-3
# With more than two labels, the three cases are no longer one rule. Write them for one victim.
# `answers` has a row for each value of the sensitive column, and a column of probabilities for each
# label. If one or more queries predict the true label, take the most confident *of those*. If none
# does, take the query that is least confident in its own prediction. Return the value, and the
# number of the case.
# ```


# %% tags=["stub"]
def three_cases(answers, true_label):
    """The pair (guess, case). The guess is one of `answers.index`, and the case is 1, 2 or 3."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_three_cases(answer):
    def ask(*rows):
        table = pd.DataFrame(rows, ["single", "married", "widowed"], ["low", "middle", "high"])
        return tuple(answer(table, "high"))

    assert ask([0.8, 0.1, 0.1], [0.1, 0.2, 0.7], [0.5, 0.3, 0.2]) == ("married", 1), (
        "When exactly one query predicts the true label, return its value and case 1."
    )
    assert ask([0.9, 0.05, 0.05], [0.2, 0.2, 0.6], [0.1, 0.1, 0.8]) == ("widowed", 2), (
        "In case 2, take the most confident of the queries that are right, and ignore the others."
    )
    assert ask([0.3, 0.3, 0.4], [0.5, 0.05, 0.45], [0.8, 0.1, 0.1]) == ("single", 1), (
        "A query that predicts the true label wins, even if another gives it a higher probability."
    )
    assert ask([0.6, 0.05, 0.35], [0.9, 0.05, 0.05], [0.45, 0.4, 0.15]) == ("widowed", 3), (
        "In case 3, take the query whose highest probability is the lowest."
    )
    assert ask([0.1, 0.1, 0.8], [0.2, 0.2, 0.6], [0.9, 0.05, 0.05]) == ("single", 2), (
        "In case 2, the confidence decides, and not the order of the queries."
    )
    assert ask([0.45, 0.4, 0.15], [0.9, 0.05, 0.05], [0.6, 0.05, 0.35]) == ("single", 3), (
        "In case 3, the confidence decides, and not the order of the queries."
    )


page.check(check_three_cases, three_cases)

# %% [markdown]
# ```{solution-start} synthesis-csmia-3
# :class: dropdown
# ```
#
# First find each query's prediction and confidence. The number of right predictions then gives the
# case.


# %%
def three_cases(answers, true_label):
    prediction = answers.idxmax(axis=1)
    confidence = answers.max(axis=1)
    right = confidence[prediction == true_label]
    if len(right) == 1:
        return right.index[0], 1
    if len(right) > 1:
        return right.idxmax(), 2
    return confidence.idxmin(), 3


page.check(check_three_cases, three_cases)

# %% [markdown]
# A common mistake is to keep the short rule for two labels. With three labels, a query can give the
# true label 0.45 and still predict another, while a second query predicts it with only 0.4. The
# short rule takes the first, and CSMIA takes the second.


# %%
def short_rule(answers, true_label):
    hits = (answers.idxmax(axis=1) == true_label).sum()
    return answers[true_label].idxmax(), 3 if hits == 0 else min(hits, 2)


page.check(check_three_cases, short_rule)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
