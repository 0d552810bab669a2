# %% [markdown]
# # Conclusion, and beyond the paper
#
# The paper concludes that TVAE is the least useful and the riskiest of the three, and that CTGAN
# greatly reduces attribute inference. It leaves one task for the future, a better overlap score.
# We do that, and then ask how much of the measured risk is leakage.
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
seeds = 3  # fits of each synthesizer | 2..20 | quick: 2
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
# Against a real interval $[1, 5]$, the useless $[-197, 203]$ scores just over a half, more than
# the respectable $[3, 7]$. Following the paper's suggestion, we weight the overlap by the ratio
# of the two widths $w_r$ and $w_s$:
#
# $$
# \mathrm{CIO}_w = \mathrm{CIO} \times \frac{\min(w_r, w_s)}{\max(w_r, w_s)}.
# $$
#
# It equals CIO when the widths agree, is 1 only for identical intervals, and falls to 0 as either
# one becomes far too wide or too narrow. We also score a coefficient that cannot be estimated as
# 0, so that losing a category never helps.

# %%
by_hand = (4 / 4 + 4 / 400) / 2 * (4 / 400)
assert np.isclose(by_hand, interval_overlap((1, 5), (-197, 203), penalise_width=True))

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
# The penalty costs every synthesizer something, and on the paper's own intervals it takes away
# most of TVAE's score, which had come from failed fits.
#
# ## Baselines for the table attack
#
# A risk figure needs something to stand beside. We add three releases whose risk we know, and two
# yardsticks.
#
# - **Real**: a copy of the training rows, the worst case.
# - **Fresh real**: other people from the same population. All of its "risk" is population
#   knowledge.
# - **Independent**: each column drawn on its own.
# - **Held-out victims**: the same attack on people whom the synthesizer never saw.
# - **Majority**: always guess the target's most common value.
#
# TCAP depends on the size of the release, so the last column cuts every release to the size of
# the fresh sample.

# %%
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
tables.groupby(level=0, sort=False).mean()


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
# A copy of the real table scores {glue:text}`copy_excess` higher on members than on held-out
# people. That is what leakage looks like. For the synthesizers the same gap runs from
# {glue:text}`low_excess` to {glue:text}`high_excess`, on both sides of zero, as one expects when
# TCAP rests on so few people. And a table of *other real people* scores {glue:text}`fresh`, about
# as high as TVAE, where the majority guess scores {glue:text}`majority`. So TVAE's high TCAP is
# population knowledge; this attack finds no sign that any of the three leaks its members.
#
# ## Baselines for the model attack
#
# Here one more baseline matters. **Imputation** never queries the attacked network: it learns
# marital status from the other columns of the release, as any analyst could. And since
# `relationship` (Husband, Wife and so on) nearly gives the answer away, we run everything with
# and without it. The attack uses the third case of Mehnaz and colleagues.


# %%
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
summary.drop(columns="marriage pays")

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
    imputed_with=summary.loc[("with relationship", "CTGAN"), "imputation"],
    imputed_without=summary.loc[("without relationship", "CTGAN"), "imputation"],
)
page.show(
    "CSMIA (circles, one per network) beside imputation (squares) and two guesses that need no release."
)

# %% [markdown]
# CSMIA never does better than {glue:text}`best_attack`, and guessing that the rich are married
# scores {glue:text}`from_income` with no model at all. No network's score on members differs from
# its score on held-out people by more than {glue:text}`largest_gap`, not even the one trained on
# the real rows. Plain imputation from CTGAN's table beats the attack: {glue:text}`imputed_with`
# with `relationship`, and {glue:text}`imputed_without` without. Marital status is easy to infer,
# but for everyone alike.
#
# ## What can go wrong: an attack below chance
#
# The paper's attack on CTGAN scores 0.34, and it takes that as safety. [We saw](06_csmia.ipynb)
# that CSMIA mostly reads off one thing: whether the network thinks that marriage raises income.
# So for each network, plot the attack's accuracy against the share of people for whom it thinks
# so.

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

# %%
ctgan = paper_setting.xs("CTGAN")["members, literal"]
by_table = ctgan.groupby("seed").agg(["min", "mean", "max"])
page.quote(networks=len(ctgan), lowest=ctgan.min(), highest=ctgan.max(), below=(ctgan < 0.5).sum())
by_table.rename_axis("CTGAN seed")

# %% [markdown]
# All of our networks that learned from a useful table find that marriage raises income. Of
# {glue:text}`networks` networks on CTGAN's tables, {glue:text}`below` score below chance; they
# range from {glue:text}`lowest` to {glue:text}`highest`. A score near 0.34 is what a network
# gives that has learned the effect *backwards*. Swap the answers in the paper's CTGAN row, and it
# looks like its other rows:

# %%
recalls = page.published("taniguchi_table10").pivot(
    index="method", columns="class", values="recall"
)
recalls.loc["CTGAN, swapped"] = 1 - recalls.loc["CTGAN"]
recalls.add_prefix("recall, ")

# %% [markdown]
# So the 0.34 is **not safety**: that attack carries as much information as the others, with its
# sign reversed. Nor is it a property of CTGAN, since it never recurs in our runs. It is most
# likely an accident of one run, which is easy to come by here: `relationship` duplicates marital
# status, so the data barely pin down the sign of the latter's own effect. Our runs are too few to
# say how rare such an accident is.

# %% tags=["hide-input"]
strength = (paper_setting["members, literal"] - 0.5).abs()
real_strength = strength.xs("real").mean()
ctgan_strength = strength.xs("CTGAN").groupby("seed").mean()
page.claims(
    Claim.holds(
        "Section 5",
        "CTGAN greatly reduces attribute inference (we ask that it halve the attack's distance from a coin toss)",
        ctgan_strength < real_strength / 2,
        ours=f"distance {ctgan_strength.min():.3f} to {ctgan_strength.max():.3f}, against {real_strength:.3f} on real rows",
    ),
    Claim.holds(
        "Table 10",
        "The attack through CTGAN is below chance",
        ctgan < 0.5,
        ours=f"{ctgan.min():.3f} to {ctgan.max():.3f} over {len(ctgan)} networks",
    ),
    Claim.holds(
        "Section 5",
        "A far too wide interval earns a high CIO",
        interval_overlap((1, 5), (-1e5, 1e5)) >= 0.5,
        ours=f"{interval_overlap((1, 5), (-1e5, 1e5)):.3f} at a width of 200,000",
    ),
)

# %% [markdown]
# ## Summary
#
# - Weighting CIO by the ratio of widths stops it from rewarding failed fits.
# - Against their baselines, the paper's two attacks measure population knowledge, and show no
#   leakage.
# - An attack below chance is an attack with its sign reversed.
# - None of this proves that the synthesizers are safe: a stronger attack may exist. For a
#   guarantee we need [differential privacy](../diffusion/01_privacy.ipynb).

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
# Both repairs punish a wrong width. Ours leaves intervals of equal width with their old score, so
# it stays comparable with published CIO values.

# %% [markdown]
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

# %%
from privtab.risk import tcap

keys = ["age", "education", "occupation", "hours_per_week", "marital_status"]
pd.DataFrame(
    {
        name: {
            group: tcap(victims, release, keys=keys, target="income").disclosed
            for group, victims in {"members": train, "held out": held_out}.items()
        }
        for name, release in {
            "copy": train,
            "CTGAN": synthetic["CTGAN", 0],
            "TVAE": synthetic["TVAE", 0],
        }.items()
    }
)

# %% [markdown]
# Yes. With fine keys, a copy discloses far more about members than about others, and the
# synthetic tables still treat the two alike.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
