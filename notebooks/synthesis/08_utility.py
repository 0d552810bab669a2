# %% [markdown]
# # Utility: how much of the real table survives?
#
# We ask at three depths: single columns, pairs of columns, and a regression that an analyst might
# run.
#
# *Covers sections 3.3, 4.1, 4.4.1 and 4.4.2, Figures 3 and 4, and Tables 6 and 7 of
# [Taniguchi](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - to score marginals, associations and regression coefficients
# - which of the paper's rankings hold across seeds
# - to recognise a missing category and a separated fit
# ```

# %% tags=["parameters"]
seeds = 3  # fits of each synthesizer | 2..20 | quick: 2
epochs = 300  # passes of a synthesizer over the rows | 1..5000 | quick: 5
train_rows = 36178  # real rows to train on | 1000..36178 | quick: 2000
splits = 200  # random 80% splits for the check of Table 7 | 5..5000 | quick: 10

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from sklearn.metrics import f1_score

from privtab.compendium import COLOURS, Claim, Page
from privtab.data import load_adult, split
from privtab.synthesizers import CTGAN, TVAE, CopulaGAN, synthesize
from privtab.utility import association_errors, fit_logit, interval_overlap, marginal_errors

page = Page("synthesis/08_utility", globals(), data="UCI Adult")
train, held_out = split(load_adult(), (0.8, 0.2), seed=0)
train = train.head(train_rows)
synthetic = {
    (method.__name__, seed): page.stored(synthesize, model=method(epochs), table=train, seed=seed)
    for method in (CTGAN, TVAE, CopulaGAN)
    for seed in range(seeds)
}
methods = ["CTGAN", "TVAE", "CopulaGAN"]

# %% [markdown]
# ## Single columns
#
# A column's *marginal* is the share of rows in each of its $m$ categories; a number is first cut
# into 16 equal bins. The paper scores the mean absolute error between real shares $p$ and
# synthetic shares $q$:
#
# $$
# \mathrm{MAE} = \frac{1}{m} \sum_{c=1}^{m} |p_c - q_c|.
# $$
#
# If half of the real rows are women and a quarter of the synthetic ones are, both shares are off
# by a quarter.

# %%
real, fake = pd.DataFrame({"sex": list("FFMM")}), pd.DataFrame({"sex": list("FMMM")})
by_hand = (real.value_counts(normalize=True) - fake.value_counts(normalize=True)).abs().mean()
assert by_hand == marginal_errors(real, fake).loc["sex", "mae"] == 0.25

marginals = pd.concat(
    {key: marginal_errors(train, table) for key, table in synthetic.items()},
    names=["method", "seed"],
).reset_index()


# %% tags=["hide-input"]
def bars_with_range(data, x, y, order):
    sns.barplot(
        data,
        x=x,
        y=y,
        order=order,
        hue="method",
        palette=COLOURS,
        saturation=1,
        errorbar=("pi", 100),
        err_kws={"linewidth": 1},
    )
    plt.legend(title=None)


plt.figure(figsize=(7.5, 5))
order = marginals.query("method == 'CTGAN'").groupby("column")["mae"].mean().sort_values().index
bars_with_range(marginals, "mae", "column", order)
plt.gca().set(xlabel="Mean absolute error of the shares", ylabel="")
page.show(
    "The paper's Figure 3 on our runs: error of each marginal. Bars are means and lines the range over seeds."
)

# %%
mae = marginals.pivot(index=["seed", "column"], columns="method", values="mae")[methods]
best = mae.idxmin(axis=1).unstack()
wins = pd.DataFrame({method: best.eq(method).sum(axis=1) for method in methods})
wins.rename_axis(columns="columns won by")

# %% [markdown]
# The paper's counts are 4, 4 and 6. Ours move with the seed, and no synthesizer wins everywhere,
# which is also the paper's reading.
#
# ## Pairs of columns
#
# For each pair we take the [measure that suits it](03_associations.ipynb), and average the
# absolute errors by kind.

# %%
pairs = pd.concat(
    {key: association_errors(train, table) for key, table in synthetic.items()},
    names=["method", "seed"],
)
by_kind = pairs.groupby(["method", "seed", "measure"], sort=False)["error"].mean().reset_index()

# %% tags=["hide-input"]
bars_with_range(by_kind, "measure", "error", ["Cramér's V", "Pearson", "eta squared"])
plt.gca().set(xlabel="", ylabel="Mean absolute error")
page.show(
    "The paper's Figure 4 on our runs: error of the associations. Bars are means and lines the range over seeds."
)

# %% tags=["hide-input"]
errors = by_kind.pivot(index=["measure", "seed"], columns="method", values="error")


def ranking(where, statement, method, winners):
    return Claim.holds(where, statement, winners == method, ours=f"by seed: {', '.join(winners)}")


page.claims(
    *(
        Claim.value(
            "Figure 3", f"Columns on which {method} has the least error", count, wins[method]
        )
        for method, count in zip(methods, "446", strict=True)
    ),
    ranking(
        "Figure 3", "TVAE has the least error on native country", "TVAE", best["native_country"]
    ),
    *(
        ranking(
            "Figure 3",
            f"CopulaGAN has the largest error on {name}",
            "CopulaGAN",
            mae.xs(name, level="column").idxmax(axis=1),
        )
        for name in ("income", "sex")
    ),
    *(
        ranking(
            "Figure 4",
            f"{method} has the least error on {kind}",
            method,
            errors.loc[kind].idxmin(axis=1),
        )
        for kind, method in {
            "Cramér's V": "CTGAN",
            "Pearson": "CopulaGAN",
            "eta squared": "TVAE",
        }.items()
    ),
    *(
        ranking(
            "Figure 4",
            f"CTGAN has the largest error on {kind}",
            "CTGAN",
            errors.loc[kind].idxmax(axis=1),
        )
        for kind in ("Pearson", "eta squared")
    ),
    Claim.untestable(
        "Figures 3 and 4",
        "The heights of the bars",
        "not printed",
        "Our copy of the paper lacks the images, so we test what its prose says of them.",
    ),
)

# %% [markdown]
# The differences between synthesizers are no larger than those between seeds of one synthesizer,
# so rankings from a single run should not be relied on.
#
# ## A regression
#
# The paper regresses income on five columns, which makes 28 coefficients. The signs in its Table
# 7 show that the modelled event is the *low* income.
#
# ### Do we have the paper's data?
#
# Its split is not published. If our rows and model are right, each end of each of its real-data
# intervals should lie within the spread that random 80% splits give.

# %%
model = {
    "target": "income",
    "event": "<=50K",
    "predictors": ["workclass", "education", "race", "age", "hours_per_week"],
}


def intervals_over_splits(table, count):
    parts = (split(table, (0.8, 0.2), seed=seed)[0] for seed in range(count))
    fits = (fit_logit(part, **model, reference=table).coefficients for part in parts)
    return pd.concat(fits)[["lower", "upper"]].round(4)


table7 = page.published("taniguchi_table7").set_index("term")
resampled = page.stored(intervals_over_splits, table=load_adult(), count=splits)
ends = resampled.replace([-np.inf, np.inf], np.nan).groupby("term")
printed = table7[["real_lower", "real_upper"]].set_axis(["lower", "upper"], axis=1)
low, high = ends.min().loc[printed.index], ends.max().loc[printed.index]
inside = (low - 0.0005 <= printed) & (printed <= high + 0.0005)  # the paper prints 3 decimals
preschool = resampled.query("term == 'education[Preschool]'")
page.quote(
    inside=inside.to_numpy().sum(),
    ends=inside.size,
    splits=splits,
    separated=f"{np.isinf(preschool['upper']).mean():.0%}",
)

# %% [markdown]
# Of the {glue:text}`ends` ends, {glue:text}`inside` lie within the range of {glue:text}`splits`
# splits. Even real data is fragile here: one person with only preschool education has a high
# income, and the {glue:text}`separated` of splits that leave that person out are separated.
#
# ### Real against synthetic

# %%
fits = {key: fit_logit(table, **model, reference=train) for key, table in synthetic.items()}
real_fit = fit_logit(train, **model)
page.quote(preschool=real_fit.coefficients["status"].get("education[Preschool]", "missing"))
bounds = real_fit.coefficients[["lower", "upper"]]
overlaps = pd.DataFrame(
    {
        key: interval_overlap(bounds, fit.coefficients[["lower", "upper"]])
        for key, fit in fits.items()
    },
    bounds.index,
).rename_axis(columns=["method", "seed"])

# %% tags=["hide-input"]
_, axes = plt.subplots(
    2, 3, figsize=(8.5, 9.5), sharey="row", sharex="row", height_ratios=[26, 2.4]
)
for column, method in enumerate(methods):
    for ax, terms in zip(axes[:, column], (bounds.index[:-2], bounds.index[-2:]), strict=True):
        rows = np.arange(len(terms))
        for row, (lower, upper) in enumerate(bounds.loc[terms].clip(-50, 50).to_numpy()):
            ax.fill_betweenx([row - 0.42, row + 0.42], lower, upper, color="#c8c8c8", lw=0)
        for seed, shift in enumerate(np.linspace(-0.25, 0.25, seeds)):
            found = fits[method, seed].coefficients.loc[terms]
            ax.hlines(rows + shift, found["lower"], found["upper"], COLOURS[method], lw=1.6)
            for statuses, marker in (
                (["separated"], "$∞$"),
                (["missing", "no reference", "collinear", "not converged"], "x"),
            ):
                failed = rows[found["status"].isin(statuses)]
                ax.plot(
                    np.full(len(failed), 0.96 - 0.07 * seed),
                    failed,
                    ls="",
                    marker=marker,
                    ms=5 if marker == "x" else 9,
                    mew=1 if marker == "x" else 0,
                    color="black",
                    transform=ax.get_yaxis_transform(),
                )
        ax.set_yticks(rows, terms, size=8)
        ax.set_ylim(len(terms) - 0.4, -0.6)
    axes[0, column].set(title=method, xlim=(-6, 9))
    axes[1, column].set_xlabel("Log odds of low income")
page.show(
    "The paper's Table 7 as a forest plot. Grey bands are the real 95% intervals; coloured lines are the synthetic ones, one per seed. ∞ marks a separated coefficient and × one that could not be estimated."
)

# %% [markdown]
# On our own split, the real Preschool coefficient is {glue:text}`preschool`. We chose the split
# before looking, and keep it.
#
# The paper's Table 6 summarises each column of overlaps. Its F1 fits the *macro* F1, the mean
# over the two classes, which we measure on the held-out rows.


# %%
def macro_f1(fit):
    return f1_score(held_out["income"] == "<=50K", fit.probability(held_out) > 0.5, average="macro")


table6 = overlaps.agg(["min", "median", "max", "mean", "std"]).T
table6["zeros"] = overlaps.eq(0).sum()
table6["F1"] = [macro_f1(fit) for fit in fits.values()]
table6

# %% [markdown]
# Mean CIO is {glue:text}`cio_CTGAN` for CTGAN, {glue:text}`cio_TVAE` for TVAE and
# {glue:text}`cio_CopulaGAN` for CopulaGAN; the paper has 0.56, 0.16 and 0.40. TVAE is last on average, as in
# the paper. None comes near the score of [a fresh real sample](04_overlap.ipynb), and in every
# run some intervals miss the real ones altogether.
#
# ## What can go wrong
#
# A mean over coefficients hides the ones that failed. Here is every coefficient's status.

# %%
status = pd.DataFrame({key: fit.coefficients["status"].value_counts() for key, fit in fits.items()})
status = status.fillna(0).astype(int).rename_axis(columns=["method", "seed"])
status

# %% [markdown]
# A *missing* category has no coefficient, and a mean that skips it flatters the synthesizer that
# lost it. A *separated* one has an unbounded interval, which CIO rewards with a half.
# `no reference` means that the category against which the others are measured was itself lost.
# The table above follows the paper on both counts; [a stricter score](11_beyond.ipynb) does not.

# %% tags=["hide-input"]
printed6 = page.published("taniguchi_table6").set_index("method")
mean_cio = table6["mean"].unstack("method")
failures = status.drop("estimated").sum()["TVAE"]
page.quote(**{f"cio_{method}": mean_cio[method].mean() for method in methods})
page.claims(
    Claim.holds(
        "Table 7",
        "The ends of the real-data intervals lie within the spread over random 80% splits",
        inside.to_numpy().ravel(),
        ours=f"{splits} splits",
        every=True,
    ),
    Claim.value(
        "Table 6", "F1 of the regression on real data", "0.66", macro_f1(real_fit), tolerance=0.01
    ),
    *(
        Claim.value(
            "Table 6",
            f"Mean CIO of {method}",
            f"{printed6.loc[method, 'mean']:.2f}",
            mean_cio[method],
        )
        for method in methods
    ),
    *(
        Claim.group(
            "Table 6",
            f"F1 and the other CIO statistics of {method}",
            [
                Claim.value("", name, f"{value:.2f}", table6.loc[method, name])
                for name, value in printed6.loc[method].drop("mean").items()
            ],
        )
        for method in methods
    ),
    ranking("Section 4.4.2", "CTGAN has the highest mean CIO", "CTGAN", mean_cio.idxmax(axis=1)),
    ranking("Section 4.4.2", "TVAE has the lowest mean CIO", "TVAE", mean_cio.idxmin(axis=1)),
    *(
        Claim.value(
            "Table 7",
            f"Coefficients of {method} with no overlap",
            count,
            table6.loc[method, "zeros"],
        )
        for method, count in zip(methods, ("4", "16", "9"), strict=True)
    ),
    Claim.holds(
        "Table 7",
        "Some of TVAE's coefficients are missing or unbounded",
        failures > 0,
        ours=f"by seed: {', '.join(map(str, failures))} of {len(bounds)}",
    ),
    Claim.value(
        "Tables 6 and 7",
        "CopulaGAN's mean CIO is the mean of its column in Table 7",
        "0.40",
        table7["CopulaGAN"].mean(),
    ),
)

# %% [markdown]
# ## Summary
#
# - The paper's real-data intervals match ours, so we have its data and its model.
# - On average TVAE keeps the regression worst, because it loses categories.
# - Most finer rankings change with the seed.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: synthesis-utility-1
# MAE divides by the number of categories. Rank the columns by MAE and by *total variation
# distance*, $\frac{1}{2} \sum_c |p_c - q_c|$, the share of rows that would have to change. Which
# columns move?
# ```
#
# ```{solution-start} synthesis-utility-1
# :class: dropdown
# ```

# %%
ranks = marginals.groupby("column")[["mae", "tvd"]].mean().rank(ascending=False).astype(int)
ranks.assign(moved=ranks["mae"] - ranks["tvd"]).sort_values("moved").iloc[[0, 1, -2, -1]]

# %% [markdown]
# Under MAE, columns with two categories look bad and columns with many look good. MAE can compare
# synthesizers on one column, but not one column with another.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: synthesis-utility-2
# Recompute the overlaps of the paper's Table 7 from its printed intervals. Where do they differ
# most from the printed overlaps, and why?
# ```
#
# ```{solution-start} synthesis-utility-2
# :class: dropdown
# ```

# %%
recomputed = interval_overlap(printed, table7[["CopulaGAN_lower", "CopulaGAN_upper"]])
(table7["CopulaGAN"] - recomputed).abs().nlargest(2).to_frame("difference")

# %% [markdown]
# At `hours_per_week`, whose interval is so narrow that three decimals leave one significant digit
# of its width. The rest agree, which confirms that we read the formula as the paper does.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
