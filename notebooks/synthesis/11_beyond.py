# %% [markdown]
# # Conclusion, and beyond the paper
#
# The paper concludes that TVAE is the least useful and the riskiest of the three, and that CTGAN
# greatly reduces attribute inference. It leaves one task for the future, a better overlap score. We
# do that, and then ask how much of the measured risk is leakage.
#
# The second question decides what an office should do. If a high score means that the table gives
# its people away, the table must not be published. If the score would be just as high for a table
# of other people, it is no reason to prefer one synthesizer to another.
#
# You need the results on [the regression](08_utility.ipynb),
# [the table attack](09_table_attack.ipynb) and [the network attack](10_network_attack.ipynb). We
# use the same tables: `train`, `held_out` and `synthetic[method, seed]`.
#
# *Covers section 5 of [Taniguchi](../../book/references.md), and goes past it.*
#
# ```{admonition} You will learn
# :class: tip
# - an overlap score that a failed fit cannot win
# - to place a risk figure between its baselines
# - why an attack can score below chance
# ```

# %% tags=["parameters"]
seeds = 5  # fits of each synthesizer | 2..20 | quick: 2
epochs = 300  # passes of a synthesizer over the rows | 1..5000 | quick: 5
train_rows = 36178  # real rows to train on | 1000..36178 | quick: 2000
network_seeds = 3  # networks trained on each table | 2..100 | quick: 2

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab.compendium import COLOURS, Claim, Page
from privtab.data import load_adult, split
from privtab.risk import NetworkClassifier, csmia, tcap_grid
from privtab.synthesizers import CTGAN, TVAE, CopulaGAN, IndependentMarginals, synthesize
from privtab.utility import fit_logit, interval_overlap

page = Page("synthesis/11_beyond", globals(), data="UCI Adult")
train, held_out = split(load_adult(), (0.8, 0.2), seed=0)
train = train.head(train_rows)
synthetic = {
    (method.__name__, seed): page.stored(synthesize, model=method(epochs), table=train, seed=seed)
    for method in (CTGAN, TVAE, CopulaGAN)
    for seed in range(seeds)
}

# %% [markdown]
# ## An overlap that penalises unequal widths
#
# Recall that {term}`CIO` takes the length that two intervals share, as a fraction of each interval,
# and averages the two fractions. Take a real interval $[1, 5]$. The reasonable $[3, 7]$ scores a
# half. The useless $[-197, 203]$ covers all of the real interval, so it scores $(4/4 + 4/400) / 2$,
# which is just *over* a half.
#
# Following the paper's suggestion, we weight the overlap by the ratio of the two widths. With $d_r$
# for the width of the real interval and $d_s$ for that of the synthetic one,
#
# $$
# \text{penalised} = \mathrm{CIO} \times \frac{\min(d_r, d_s)}{\max(d_r, d_s)}.
# $$
#
# For the useless interval the ratio is $4/400$, so its score becomes a hundred times smaller. The
# next cell scores both intervals.

# %%
for interval in ([3, 7], [-197, 203]):
    plain = interval_overlap([1, 5], interval)
    penalised = interval_overlap([1, 5], interval, penalise_width=True)
    print(f"{interval}: CIO {plain:.3f}, penalised {penalised:.3f}")

# %% [markdown]
# Now the order is right. The new score equals CIO when the widths agree, is 1 only for identical
# intervals, and falls to 0 as either one becomes far too wide or too narrow. We also score a
# coefficient that cannot be estimated as 0, so that losing a category never helps.
#
# The folded cell computes both scores for the paper's regression. It uses first the intervals that
# the paper prints, and then those of our own tables.

# %% tags=["hide-input"]
model = {
    "target": "income",
    "event": "<=50K",
    "predictors": ["workclass", "education", "race", "age", "hours_per_week"],
}


def intervals(table):
    return fit_logit(table, **model, reference=train).coefficients[["lower", "upper"]]


def both_scores(real, other):
    penalised = np.nan_to_num(interval_overlap(real, other, penalise_width=True))
    return {"CIO": pd.Series(interval_overlap(real, other)).mean(), "penalised": penalised.mean()}


real_intervals, table7 = intervals(train), page.published("taniguchi_table7")
ours = pd.DataFrame(
    {key: both_scores(real_intervals, intervals(table)) for key, table in synthetic.items()}
).T
printed = {
    method: both_scores(table7.filter(like="real_"), table7.filter(regex=f"^{method}_"))
    for method in ("CTGAN", "TVAE", "CopulaGAN")
}
overlap = pd.concat(
    {
        "the paper's intervals": pd.DataFrame(printed).T,
        "ours, mean": ours.groupby(level=0).mean(),
        "ours, standard deviation": ours.groupby(level=0).std(),
    },
    axis=1,
)
overlap

# %% [markdown]
# Within each pair of columns, compare `CIO` with `penalised`. The penalty costs every synthesizer
# something, and on the paper's own intervals it takes away most of TVAE's score, which had come
# from failed fits. The last pair shows how much our scores vary between seeds.
#
# ## Baselines for the table attack
#
# Recall that an attacker can be right about you for two reasons. The release may have taught them
# something about people in general, such as that most husbands are married. This is
# {term}`population knowledge`, and to give it is the purpose of a statistical table. Or the release
# may hold something that came from *your own row*. That is {term}`leakage`.
#
# One score cannot tell the two apart, but [the comparison that opened this part](01_question.ipynb)
# can. Attack two groups of real people with the same release. The {term}`members <member>` are the
# people in the training rows. The {term}`held-out rows <control rows>` come from the same
# population, but the synthesizer never saw them. Population knowledge helps equally against both
# groups. Leakage helps only against the members, so it shows as an {term}`excess` of the first
# score over the second.

# %% tags=["hide-input"]
page.diagram(
    {
        "members": (0, 0, "Members", "blue"),
        "release": (1, 1, "The release", "green"),
        "held": (0, 2, "Held-out people", "blue"),
        "first": (2, 0, "Attack on\nmembers", "orange"),
        "second": (2, 2, "Attack on\nheld-out people", "orange"),
        "gap": (3, 1, "The difference\nis leakage", "grey"),
    },
    [
        ("members", "release"),
        ("members", "first", "victims"),
        ("held", "second", "victims"),
        ("release", "first"),
        ("release", "second"),
        ("first", "gap"),
        ("second", "gap"),
    ],
    "The same attack on two groups. Only the members have a path into the release.",
)

# %% [markdown]
# We also need to know what a large and a small score look like. So we add four
# {term}`baselines <baseline>`: three releases whose risk we know, and one guess that needs no
# release.
#
# - **Real**: a copy of the training rows, the worst case.
# - **Fresh real**: other people from the same population, for whom we use the held-out rows. All of
#   its "risk" is population knowledge.
# - **Independent**: each column drawn on its own. It has no links for an attacker to use.
# - **Majority**: always guess the target's most common value.
#
# The folded cell runs the 96 {term}`TCAP` attacks on each release, against both groups. The first
# two columns of its table give the mean pooled TCAP, over the combinations that are defined for
# both groups. The next two give the right guesses as a share of everyone. TCAP depends on the size
# of the release, so the last column cuts every release to the size of the fresh sample.

# %% tags=["hide-input"]
independent = {
    ("independent", seed): synthesize(IndependentMarginals(), train, seed) for seed in range(seeds)
}
releases = {("real", 0): train} | synthetic | independent | {("fresh real", 0): held_out}
columns = ["workclass", "relationship", "race", "marital_status", "sex", "income"]


def table_attack(release):
    members = tcap_grid(train, release, columns=columns)
    absent = tcap_grid(held_out, release, columns=columns)
    cut = tcap_grid(train, release.head(len(held_out)), columns=columns)
    both = members["pooled"].notna() & absent["pooled"].notna()
    return {
        "members": members["pooled"][both].mean(),
        "held out": absent["pooled"][both].mean(),
        "disclosed, members": members["disclosed"].mean(),
        "disclosed, held out": absent["disclosed"].mean(),
        "members, equal size": cut["pooled"].mean(),
    }


tables = pd.DataFrame({key: table_attack(release) for key, release in releases.items()}).T
tables.loc[("fresh real", 0), ["held out", "disclosed, held out"]] = np.nan  # they are the release
majority = np.mean([train[name].value_counts(normalize=True).iloc[0] for name in columns])


def readable(table):
    return table.map(lambda value: "no test" if np.isnan(value) else f"{value:.3f}")


readable(tables.groupby(level=0, sort=False).mean())

# %% [markdown]
# The fresh sample has "no test" for the held-out people, because they are that release itself. Its
# "members" are the training rows, none of whom it holds.
#
# The two `disclosed` columns are almost equal, even for the copy. With these six coarse columns,
# nearly all the people who get a guess are in large groups, where one person's row changes nothing.
# A copy leaks only in its few small groups. TCAP notices those, because an attack with few guesses
# counts as much in its mean as one with many. The fresh sample discloses a little more than the
# copy because it is smaller, so more of its groups agree. The second exercise uses finer keys, with
# which the copy's `disclosed` shows a large leak.
#
# In the last column, the copy falls to near the fresh sample, since it now holds only a quarter of
# the members. The synthesizers hardly change, so their size does not explain their scores.
#
# The figure shows the first two columns, seed by seed.


# %% tags=["hide-input"]
def dot_rows(ax, runs, marks):
    """A row per release, with a mark per run."""
    names = list(runs.index.unique(0))
    for (column, style), shift in zip(
        marks.items(), np.linspace(-0.2, 0.2, len(marks)), strict=True
    ):
        for place, name in enumerate(names):
            values = runs[column][runs.index.isin([name], level=0)]
            ax.plot(
                values, np.full(len(values), place + shift), ls="", color=COLOURS[name], **style
            )
        ax.plot([], [], ls="", color="black", label=column, **style)
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.5, -0.5)


marks = {"members": {"marker": "o"}, "held out": {"marker": "o", "mfc": "none"}}
dot_rows(plt.gca(), tables, marks)
plt.axvline(majority, color="#999999", ls=":", label="majority guess")
plt.gca().set(xlabel="Mean TCAP over the combinations (pooled)")
plt.legend(loc="lower right")
excess = tables["members"] - tables["held out"]
page.quote(
    copy_excess=excess["real", 0],
    low_excess=excess[list(synthetic)].min(),
    high_excess=excess[list(synthetic)].max(),
    fresh=tables.loc[("fresh real", 0), "members"],
    majority=majority,
)
page.show(
    "The table attack beside its baselines. Each mark is one seed. Leakage is the gap between filled and open marks."
)

# %% [markdown]
# Read the figure in three steps.
#
# **The comparison can find a leak.** A copy of the real table scores {glue:text}`copy_excess`
# higher on members than on held-out people. That is what leakage looks like.
#
# **The synthesizers show no such gap.** For them it runs from {glue:text}`low_excess` to
# {glue:text}`high_excess`, on both sides of zero, as one expects when TCAP rests on so few people.
# For the GANs and the independent columns it is more often negative. A leak would make it positive,
# and independent columns hold no links to leak. Every seed is tested on the same held-out people,
# so a chance difference between them and the members can repeat in every seed.
#
# **A high score needs no leak.** A table of *other real people* scores {glue:text}`fresh`, about as
# high as TVAE, where the majority guess scores {glue:text}`majority`. So TVAE's high TCAP is
# population knowledge; this attack finds no sign that any of the three leaks its members.
#
# ## Baselines for the model attack
#
# We now treat {term}`CSMIA` in the same way, with members and held-out people. Here one more
# baseline matters. {term}`Imputation` means predicting a missing value from the rest of its row. It
# never queries the attacked network: it learns marital status from the other columns of the
# release, as any analyst could. If the attack does no better than that, the network has added no
# danger to the release.
#
# The column `relationship` (Husband, Wife and so on) nearly gives the answer away. So we run
# everything with and without it.
#
# For each release, the folded cell trains one network to impute marital status, and several to
# predict income. It attacks the networks that predict income, and shows the mean accuracy on
# marital status. The attack uses the third case of Mehnaz and colleagues, except in the columns
# marked "literal".


# %% tags=["hide-input"]
def prepare(table, dropped):
    married = table["marital_status"].str.startswith("Married")
    return table.assign(marital_status=np.where(married, "Married", "Single")).drop(columns=dropped)


def model_attack(release, dropped, network, repeats):
    release, members, absent = (prepare(table, dropped) for table in (release, train, held_out))
    attack = {"sensitive": "marital_status", "values": ["Married", "Single"], "target": "income"}
    imputed = network.fit(release, "marital_status", seed=0).predict(members)
    rows = []
    for seed in range(repeats):
        ask = network.fit(release, "income", seed=seed).probabilities
        row = {"imputation": (imputed == members["marital_status"]).mean()}
        for name, victims in {"members": members, "held out": absent}.items():
            for wording, suffix in {"mehnaz": "", "literal": ", literal"}.items():
                guess = csmia(ask, victims, **attack, third_case=wording, seed=seed)["guess"]
                row[name + suffix] = (guess == victims["marital_status"]).mean()
        married, single = (ask(absent.assign(marital_status=value)) for value in attack["values"])
        rows.append(row | {"marriage pays": (married["<=50K"] < single["<=50K"]).mean()})
    return pd.DataFrame(rows)


settings = {"with relationship": [], "without relationship": ["relationship"]}
models = pd.concat(
    {
        (setting, *key): page.stored(
            model_attack,
            release=release,
            dropped=dropped,
            network=NetworkClassifier(),
            repeats=network_seeds,
        )
        for setting, dropped in settings.items()
        for key, release in releases.items()
        if key[0] != "independent" or key[1] == 0
    },
    names=["setting", "release", "seed", "network"],
)
models.loc[models.index.isin(["fresh real"], "release"), ["held out", "held out, literal"]] = np.nan
summary = models.groupby(["setting", "release"], sort=False).mean()
readable(summary.drop(columns="marriage pays"))

# %% [markdown]
# In each row, compare `members` with `held out`, and then both with `imputation`. The figure makes
# the same comparisons for every network. Its two vertical lines are guesses that need no release:
# always the more common status, and "married if the income is high".

# %% tags=["hide-input"]
status = prepare(train, [])["marital_status"]
from_income = (status.eq("Married") == train["income"].eq(">50K")).mean()
_, axes = plt.subplots(1, 2, sharey=True, sharex=True, figsize=(7.5, 4.2))
for ax, setting in zip(axes, settings, strict=True):
    dot_rows(ax, models.xs(setting), marks | {"imputation": {"marker": "s"}})
    ax.axvline(
        status.value_counts(normalize=True).max(), color="#999999", ls=":", label="majority guess"
    )
    ax.axvline(from_income, color="#999999", ls="--", label="rich means married")
    ax.set(title=setting.capitalize(), xlabel="Accuracy on marital status")
plt.gcf().legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=5)
gap = models["members"] - models["held out"]
page.quote(
    from_income=from_income,
    largest_gap=gap.abs().max(),
    best_attack=models["members"].max(),
    best_literal=models["members, literal"].max(),
    imputed_with=summary.loc[("with relationship", "CTGAN"), "imputation"],
    imputed_without=summary.loc[("without relationship", "CTGAN"), "imputation"],
)
page.show(
    "CSMIA (circles, one per network) beside imputation (squares) and two guesses that need no release."
)

# %% [markdown]
# **The attack is hardly better than a simple rule.** With its original third case, CSMIA never does
# better than {glue:text}`best_attack`, and guessing that the rich are married scores
# {glue:text}`from_income` with no model at all. The literal wording reaches
# {glue:text}`best_literal` on one network, but it too does as well on held-out people as on
# members.
#
# **It finds no leakage.** In the figure, no network's score on members differs from its score on
# held-out people by more than {glue:text}`largest_gap`, not even the one trained on the real rows.
# So this attack cannot show that synthetic rows protect anyone: it finds nothing to protect them
# from.
#
# **An analyst learns more than the attacker.** Plain imputation from CTGAN's table beats the
# attack: {glue:text}`imputed_with` with `relationship`, and {glue:text}`imputed_without` without.
# Marital status is easy to infer, but for everyone alike.
#
# ## What can go wrong: an attack below chance
#
# The paper's attack on CTGAN scores 0.34, and it takes that as safety. But an attacker who knows
# nothing scores 0.5, by tossing a coin. To be wrong two times in three, an attack must know
# something. How could that happen?
#
# [We saw](06_csmia.ipynb) that CSMIA mostly depends on one thing: whether the network thinks that
# marriage raises income. If it does, the attack guesses Married for the rich, and is often right.
# If it thinks the opposite, the attack guesses Single for the rich, and is often wrong.
#
# We can test this explanation. Ask a network about each held-out person twice, as Married and as
# Single, and count the people for whom Married gives the higher chance of a high income. The figure
# plots the attack's accuracy against that share.

# %% tags=["hide-input"]
paper_setting = models.xs("with relationship")
for name, rows in paper_setting.groupby("release", sort=False):
    plt.plot(rows["marriage pays"], rows["members, literal"], "o", color=COLOURS[name], label=name)
    plt.plot(
        1 - rows["marriage pays"],
        1 - rows["members, literal"],
        "o",
        mfc="none",
        color=COLOURS[name],
    )
plt.axhline(0.34, color=COLOURS["paper"], label="paper's CTGAN")
plt.gca().set(
    xlabel="Share of people for whom the network says that marriage raises income",
    ylabel="Accuracy of CSMIA (literal)",
    xlim=(-0.03, 1.03),
)
plt.legend(loc="center left", bbox_to_anchor=(1, 0.5))
page.show(
    "The attack's accuracy follows the direction of one learned effect. Each filled dot is one network. Its open twin is the same network with Married and Single swapped, which reverses every guess."
)

# %% [markdown]
# The filled dots at the top right are networks that have learned the effect. The grey ones in the
# middle learned from independent columns, where there is no effect to learn. Why are they not at
# 0.5? Such a network predicts a low income for everyone, and its small preference for Married or
# Single is an accident of its weights. That preference can vary with `relationship`, so it can be
# right or wrong for all the husbands at once. An accident that large does not average out over the
# victims. The open dots are not new runs. They show where each network would be if it had learned
# the opposite, and those at the bottom left lie around the paper's line.
#
# Does any of our own CTGAN networks lie there? The next table gives the accuracy of the literal
# attack for each CTGAN table, over its networks.

# %% tags=["hide-input"]
ctgan = paper_setting.xs("CTGAN")["members, literal"]
by_table = ctgan.groupby("seed").agg(["min", "mean", "max"])
page.quote(networks=len(ctgan), lowest=ctgan.min(), highest=ctgan.max(), below=(ctgan < 0.5).sum())
by_table.rename_axis("CTGAN seed")

# %% [markdown]
# All of our networks that learned from a useful table find that marriage raises income. Of
# {glue:text}`networks` networks on CTGAN's tables, {glue:text}`below` score below chance; they
# range from {glue:text}`lowest` to {glue:text}`highest`.
#
# A score near 0.34 is what a network gives that has learned the effect *backwards*. The paper's own
# numbers support this. If we swap every answer, the people of a class who were missed are now
# found, so a {term}`recall` of $R$ becomes $1 - R$. The next cell does this to the paper's CTGAN
# row.

# %%
recalls = page.published("taniguchi_table10").pivot(
    index="method", columns="class", values="recall"
)
recalls.loc["CTGAN, swapped"] = 1 - recalls.loc["CTGAN"]
recalls.add_prefix("recall, ")

# %% [markdown]
# The last row now looks like the paper's other three: it finds nearly half of the married people,
# and most of the single ones.
#
# So the 0.34 is **not safety**: that attack carries as much information as the others, with its
# sign reversed. Nor is it a property of CTGAN, since it never recurs in our runs. It is most likely
# an accident of one run. We can only guess how it happened. `relationship` duplicates marital
# status, so a network can learn the effect of marriage from either column. It could then give
# marital status itself the wrong sign, and still predict well. None of our networks from a useful
# table did so, and our runs are too few to say how rare such an accident is.
#
# A fair measure of an attack with two answers is therefore its distance from 0.5, in either
# direction. The next cell tests the paper's conclusion with that measure. It also records the
# paper's remark on wide intervals.

# %% tags=["hide-input"]
strength = (paper_setting["members, literal"] - 0.5).abs()
real_strength = strength.xs("real").mean()
ctgan_strength = strength.xs("CTGAN").groupby("seed").mean()
page.claims(
    Claim.holds(
        "Section 5",
        "CTGAN weakens the attack even if the attacker may swap its answers (we ask that it halve the distance from a coin toss)",
        ctgan_strength < real_strength / 2,
        ours=f"distance {ctgan_strength.min():.3f} to {ctgan_strength.max():.3f}, against {real_strength:.3f} on real rows",
    ),
    under="ctgan-protects",
)
page.claims(
    Claim.holds(
        "Section 5",
        "A far too wide interval earns a high CIO",
        interval_overlap((1, 5), (-1e5, 1e5)) >= 0.5,
        ours=f"{interval_overlap((1, 5), (-1e5, 1e5)):.3f} at a width of 200,000",
    ),
    under="checks",
)

# %% [markdown]
# ## Summary
#
# - Weighting CIO by the ratio of widths stops it from rewarding failed fits.
# - Leakage is the difference between an attack's success on members and on held-out people.
# - Against their baselines, the paper's two attacks measure population knowledge, and show no
#   leakage.
# - An attack below chance is an attack with its sign reversed.
# - None of this proves that the synthesizers are safe: a stronger attack may exist. For a guarantee
#   we need [differential privacy](../diffusion/01_privacy.ipynb), which [Part
#   II](../../book/part_diffusion.md) adds to a synthesizer.

# %% tags=["remove-input"]
through_ctgan = summary.xs("CTGAN", level="release")
page.expect(
    {
        "The attack is hardly better than a simple rule": models["members"].max()
        < from_income + 0.02,
        "but it too does as well on held-out people as on members": (
            models["members, literal"] - models["held out, literal"]
        )
        .abs()
        .max()
        < 0.03,
        "The synthesizers show no such gap": excess[list(synthetic)] < excess["real", 0] / 2,
        "columns are almost equal, even for the copy": abs(
            tables["disclosed, members"] - tables["disclosed, held out"]
        ).max()
        < 0.01,
        "The synthesizers hardly change": abs(tables["members"] - tables["members, equal size"])[
            list(synthetic)
        ].mean()
        < 0.05,
        "it is more often negative": (excess[["CTGAN", "CopulaGAN", "independent"]] < 0).mean()
        > 0.5,
        "on both sides of zero": excess[list(synthetic)].min() < 0 < excess[list(synthetic)].max(),
        "about as high as TVAE": abs(
            tables.loc["TVAE", "members"].mean() - tables.loc[("fresh real", 0), "members"]
        )
        < 0.1,
        "this attack finds no sign that any of the three leaks its members": excess[list(synthetic)]
        .groupby(level=0)
        .mean()
        < excess["real", 0] / 2,
        "Plain imputation from CTGAN's table beats the attack": through_ctgan["imputation"]
        > through_ctgan["members"],
        "All of our networks that learned from a useful table find that marriage raises income": paper_setting.drop(
            "independent", level="release"
        )["marriage pays"]
        > 0.5,
        "since it never recurs in our runs": ctgan > 0.4,
        "and show no leakage": gap.abs().max() < 0.03,
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: synthesis-beyond-1
# Another repair of CIO is the *Jaccard index*: the shared length over the length of the union.
# Compare the three scores on a shifted, a wide and a narrow interval.
# ```
#
# ```{solution-start} synthesis-beyond-1
# :class: dropdown
# ```
#
# We keep the real interval $[1, 5]$. The length of the union is the sum of the two widths, less the
# shared length, which would otherwise be counted twice.

# %%
others = np.array([[3, 7], [-17, 23], [2.8, 3.2]])
shared = np.minimum(others[:, 1], 5) - np.maximum(others[:, 0], 1)
pd.DataFrame(
    {
        "CIO": interval_overlap((1, 5), others),
        "penalised": interval_overlap((1, 5), others, penalise_width=True),
        "Jaccard": shared / (4 + others[:, 1] - others[:, 0] - shared),
    },
    ["shifted", "ten times as wide", "a tenth as wide"],
)

# %% [markdown]
# Plain CIO prefers both wrong widths to the shifted interval. Both repairs punish a wrong width.
# Ours leaves intervals of equal width with their old score, so it stays comparable with published
# CIO values.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: synthesis-beyond-2
# Can the held-out control detect a leak at all? Release the real training rows, and attack income
# with many keys.
# ```
#
# ```{solution-start} synthesis-beyond-2
# :class: dropdown
# ```
#
# We use five keys with many values, and report the share of everyone who is guessed rightly.

# %%
from privtab.risk import tcap

keys = ["age", "education", "occupation", "hours_per_week", "marital_status"]
tried = {"copy": train, "CTGAN": synthetic["CTGAN", 0], "TVAE": synthetic["TVAE", 0]}
disclosed = pd.DataFrame(0.0, ["members", "held out"], list(tried))
for name, table in tried.items():
    for group, victims in {"members": train, "held out": held_out}.items():
        disclosed.loc[group, name] = tcap(victims, table, keys=keys, target="income").disclosed
disclosed

# %% [markdown]
# Yes. With fine keys, many a member is alone in their group, so the copy gives back their own
# income. A copy therefore discloses far more about members than about others, and the synthetic
# tables still treat the two alike.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: synthesis-beyond-3
# Write a whole test for leakage. In `leakage(release, members, control, keys, secret)`, the attacker
# guesses the most common value of `secret` among the rows of `release` that have the victim's keys.
# If no row has those keys, it guesses the most common value in the whole release. Return its
# accuracy on `members`, less its accuracy on `control`. You may break ties in any way.
# ```


# %% tags=["stub"]
def leakage(release, members, control, keys, secret):
    """The accuracy of a look-up on the members, less its accuracy on the control rows."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_leakage(answer):
    def table(*rows):
        return pd.DataFrame([list(row) for row in rows], columns=["town", "job", "ill"])

    def run(members, control):
        release = table("aan", "aay", "aay", "aay", "aan", "abn", "ban", "ban")
        return answer(release, members, control, ["town", "job"], "ill")

    found = run(table("aay", "abn"), table("aay", "abn", "aay", "abn"))
    assert np.isclose(found, 0), (
        f"An attack that is right about everyone shows no leakage, but you give {found:g}. Subtract the two shares."
    )
    found = run(table("aay", "abn"), table("aan", "abn"))
    assert np.isclose(found, 0.5), (
        f"Accuracies of 1 and 0.5 give 0.5, but you give {found:g}. Use all the keys, and take the most common value."
    )
    found = run(table("aay", "abn"), table("ccn", "aan"))
    assert np.isclose(found, 0.5), (
        f"You give {found:g} where 0.5 is right. A victim whose keys are not in the release gets the release's most common value."
    )
    found = run(table("aan", "abn"), table("aay", "abn"))
    assert np.isclose(found, -0.5), "The control rows can be easier by chance. Keep the sign."


page.check(check_leakage, leakage)

# %% [markdown]
# ```{solution-start} synthesis-beyond-3
# :class: dropdown
# ```
#
# We build the attacker's table of guesses once, from the release alone. A left merge keeps every
# victim, and leaves a gap where the keys are unknown. We fill the gaps with the overall guess.


# %%
def leakage(release, members, control, keys, secret):
    guesses = release.groupby(keys)[secret].agg(lambda values: values.mode()[0])
    guesses = guesses.rename("guess").reset_index()
    accuracies = []
    for victims in (members, control):
        marked = victims.merge(guesses, on=keys, how="left")
        guess = marked["guess"].fillna(release[secret].mode()[0])
        accuracies.append((guess == marked[secret]).mean())
    return accuracies[0] - accuracies[1]


page.check(check_leakage, leakage)

# %% [markdown]
# A common mistake is to use the default merge, which silently drops the victims whose keys are not
# in the release. The two accuracies then describe differently chosen people. Against a copy no
# member is dropped, but many of the control rows are.


# %%
def matched_victims_only(release, members, control, keys, secret):
    guesses = release.groupby(keys)[secret].agg(lambda values: values.mode()[0])
    accuracies = []
    for victims in (members, control):
        marked = victims.merge(guesses.rename("guess").reset_index(), on=keys)
        accuracies.append((marked["guess"] == marked[secret]).mean())
    return accuracies[0] - accuracies[1]


page.check(check_leakage, matched_victims_only)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
