# %% [markdown]
# # Is synthetic data safe to publish?
#
# A hospital or a statistics office holds a table about people, and others want to study it. A
# *synthesizer* learns the table's patterns and writes new rows that belong to no one. Can an
# attacker still use those rows to learn something about a real person?
#
# *Covers section 1 and Figure 1 of [Taniguchi](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - why removing names does not protect a table
# - what *attribute inference* is, and what the attacker is assumed to know
# - why an attack's success means little without a baseline
# ```

# %% tags=["parameters"]
known_columns = 5  # columns that the attacker knows about a victim | 1..8

# %%
import matplotlib.pyplot as plt
import pandas as pd

from privtab.compendium import Page
from privtab.data import load_adult, split

page = Page("synthesis/01_question", globals(), data="the paper's toy table, and UCI Adult")

# %% [markdown]
# ## Five people, no names
#
# The paper's toy table has no names in it.

# %%
toy = page.published("taniguchi_table2")
toy

# %% [markdown]
# Suppose you know that your neighbour, a divorced man, is in this table. The columns that you
# know are the **keys**. The column that you want, here income, is the **target**. One row has
# your neighbour's keys, so you learn his income.

# %%
toy.query("marriage == 'Divorced' and sex == 'Male'")

# %% [markdown]
# That is **attribute inference**: from a release $R$ and a victim's keys $k$, the attacker makes
# a guess $\hat t = A(R, k)$ of the victim's target $t$. The attack's accuracy over $n$ victims is
#
# $$
# \frac{1}{n} \sum_{i=1}^{n} \mathbf{1}\left[ A(R, k_i) = t_i \right].
# $$
#
# ## The same attack on real people
#
# Adult is an extract of the 1994 US Current Population Survey. How many of its rows does a short
# list of everyday facts single out?

# %%
adult = load_adult()
facts = [
    "age",
    "sex",
    "race",
    "education",
    "occupation",
    "marital_status",
    "hours_per_week",
    "native_country",
]
alone = pd.Series(
    {count: (~adult.duplicated(facts[:count], keep=False)).mean() for count in range(1, 9)}
)

plt.bar([fact.replace("_", "\n") for fact in facts], 100 * alone)
plt.gca().set(xlabel="Facts known, adding one at a time", ylabel="Rows singled out (%)")
page.show("The share of Adult's rows that no other row matches, as the attacker learns more.")

# %% tags=["remove-input"]
page.quote(rows=len(adult), alone=f"{alone[8]:.0%}")

# %% [markdown]
# Among {glue:text}`rows` people, eight ordinary facts single out {glue:text}`alone`. The table
# cannot be published as it stands, and so people turn to synthetic rows.
#
# ## The threat model
#
# A *threat model* says what the attacker has. This part studies two attackers.
#
# | | Sees | Knows about the victim | Wants | Measure |
# |---|---|---|---|---|
# | Table attacker | the synthetic table | three to five keys | one more column | [TCAP](05_tcap.ipynb) |
# | Model attacker | the answers of a classifier | all columns but one | that column | [CSMIA](06_csmia.ipynb) |
#
# Neither sees the real table or the inside of the synthesizer.

# %% tags=["hide-input"]
boxes = {
    "real": (0.0, 1.0, "Real table"),
    "synthesizer": (0.0, 0.0, "Synthesizer"),
    "synthetic": (0.0, -1.0, "Synthetic table"),
    "real model": (1.0, 1.0, "Classifier trained\non real rows"),
    "model": (1.0, 0.0, "Classifier trained\non synthetic rows"),
    "csmia": (2.0, 0.5, "Model attacker\n(CSMIA)"),
    "tcap": (2.0, -1.0, "Table attacker\n(TCAP)"),
    "guess": (2.85, -0.25, "Guess of the\nvictim's target"),
}
arrows = [
    ("real", "synthesizer"),
    ("synthesizer", "synthetic"),
    ("real", "real model"),
    ("synthetic", "model"),
    ("real model", "csmia"),
    ("model", "csmia"),
    ("synthetic", "tcap"),
    ("csmia", "guess"),
    ("tcap", "guess"),
]
ax, drawn = plt.gca(), {}
for name, (x, y, text) in boxes.items():
    fill = "#f6d9c4" if x >= 2 else "#d6e8f5"
    drawn[name] = ax.text(
        x, y, text, ha="center", va="center", bbox={"boxstyle": "round,pad=0.5", "fc": fill}
    )
for start, end in arrows:
    ends = {"patchA": drawn[start].get_bbox_patch(), "patchB": drawn[end].get_bbox_patch()}
    ax.annotate(
        "",
        boxes[end][:2],
        boxes[start][:2],
        arrowprops={"arrowstyle": "-|>", "color": "black", **ends},
    )
ax.set(xlim=(-0.4, 3.25), ylim=(-1.4, 1.4))
ax.axis("off")
page.show(
    "The system under study, after the paper's Figure 1. Blue is the data holder's side; orange is the attacker's."
)

# %% [markdown]
# ## What can go wrong
#
# An attack can succeed when nothing has leaked. Publish one half of Adult, and guess each
# victim's income as the most common one among published rows with the same keys. Then attack the
# other half, whose rows were never published.

# %%
published, absent = split(adult, (0.5, 0.5), seed=0)


def lookup_accuracy(victims, keys):
    rate = published["income"].eq(">50K").groupby([published[key] for key in keys]).mean()
    guess = victims.join(rate.rename("rate"), on=keys)["rate"] > 0.5
    return (guess == victims["income"].eq(">50K")).mean()


accuracy = {
    "members": lookup_accuracy(published, facts[:known_columns]),
    "absent": lookup_accuracy(absent, facts[:known_columns]),
    "majority": absent["income"].eq("<=50K").mean(),
}
page.quote(**accuracy, leak=accuracy["members"] - accuracy["absent"])
pd.Series(accuracy, name="accuracy").to_frame()

# %% [markdown]
# The attack is right about {glue:text}`members` of the people in the release. It is also right
# about {glue:text}`absent` of the people who are *not* in it, and always answering "low income"
# scores {glue:text}`majority`. Only the gap between members and absent people, {glue:text}`leak`,
# comes from having one's own row published. The rest is **population knowledge**, which a useful
# table is meant to convey. [The last page of this part](11_beyond.ipynb) puts such baselines
# beside every risk figure.
#
# ## Summary
#
# - A few ordinary columns single people out.
# - Attribute inference guesses a hidden column from known ones, through a table or a model.
# - Leakage is the attack's success on members, less its success on people who were never in the
#   data.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: synthesis-question-1
# Predict how the gap between members and absent people changes as the attacker learns more
# columns. Then compute it.
# ```
#
# ```{solution-start} synthesis-question-1
# :class: dropdown
# ```

# %%
pd.DataFrame(
    {
        count: {
            "members": lookup_accuracy(published, facts[:count]),
            "absent": lookup_accuracy(absent, facts[:count]),
        }
        for count in (2, 4, 6, 8)
    }
).rename_axis(columns="keys")

# %% [markdown]
# The gap widens. With many keys a member mostly matches only their own row, while an absent
# person matches no one.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: synthesis-question-2
# A table is *k-anonymous* if every combination of keys occurs at least $k$ times. Find a group of
# the toy table that has two rows and still gives its target away, with `age > 40` and `sex` as
# keys.
# ```
#
# ```{solution-start} synthesis-question-2
# :class: dropdown
# ```

# %%
toy.groupby([toy["age"] > 40, "sex"])["income"].agg(["size", "nunique"])

# %% [markdown]
# Both women over 40 have the same income. Hiding in a group is no help when the whole group
# shares the secret. TCAP is built on this observation.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
