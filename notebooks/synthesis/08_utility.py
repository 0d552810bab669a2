# %% [markdown]
# # Utility: how much of the real table survives?
#
# A synthetic table is worth publishing only if people can learn from it what they would have
# learned from the real one. Recall that how much of this use it keeps is called its
# {term}`utility`. No single number measures it, because users ask different things. We ask at three
# depths: single columns, pairs of columns, and a regression that an analyst might run.
#
# You need [the measures of association](03_associations.ipynb), and
# [the overlap of intervals](04_overlap.ipynb). We use the tables of
# [the last page](07_synthesis.ipynb): `train` and `held_out` are real, and
# `synthetic[method, seed]` is one synthetic table.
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
seeds = 5  # fits of each synthesizer | 2..20 | quick: 2
epochs = 300  # passes of a synthesizer over the rows | 1..5000 | quick: 5
train_rows = 36178  # real rows to train on | 1000..36178 | quick: 2000
splits = 200  # random 80% splits for the check of Table 7 | 5..5000 | quick: 10

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from sklearn.metrics import f1_score

from privtab.compendium import COLOURS, Claim, MainClaim, Page
from privtab.compendium.claims import unpaired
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
# A column's {term}`marginal` is the share of the rows in each of its categories. A column of
# numbers is first cut into 16 bins of equal width, which then serve as its categories. Let there be
# $m$ categories. Write $p_c$ for the real share of category $c$, and $q_c$ for its synthetic share.
# The paper scores their mean absolute error, or {term}`MAE`:
#
# $$
# \mathrm{MAE} = \frac{1}{m} \sum_{c=1}^{m} |p_c - q_c|.
# $$
#
# Take four real people: two work on a farm, one in a shop, and one at a desk. Of four synthetic
# people, three work on a farm, and one in a shop. The next cell lists the shares and their
# differences.

# %%
real = pd.DataFrame({"job": ["farm", "farm", "shop", "desk"]})
fake = pd.DataFrame({"job": ["farm", "farm", "farm", "shop"]})
p = real["job"].value_counts(normalize=True)
q = fake["job"].value_counts(normalize=True).reindex(p.index, fill_value=0)
gaps = (p - q).abs()

print(f"MAE by hand: {gaps.mean():.3f}")
print(f"MAE by privtab: {marginal_errors(real, fake).loc['job', 'mae']:.3f}")
pd.DataFrame({"real": p, "synthetic": q, "difference": gaps})

# %% [markdown]
# Two of the three shares are off by a quarter, so the MAE is $0.5 / 3$. The lost category, desk,
# counts with a share of 0.
#
# A related measure takes half of the sum, in place of the mean. It is the
# {term}`total variation distance`:
#
# $$
# \mathrm{TVD} = \frac{1}{2} \sum_{c=1}^{m} |p_c - q_c|.
# $$
#
# Here it is 0.25, and it has a plain meaning. One synthetic person in four would have to change,
# from farm to desk, to make the marginal right. We follow the paper and use MAE. The first exercise
# compares the two.
#
# The folded cell scores every column of every synthetic table, and draws the errors.

# %% tags=["hide-input"]
marginals = pd.concat(
    {key: marginal_errors(train, table) for key, table in synthetic.items()},
    names=["method", "seed"],
).reset_index()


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

# %% [markdown]
# A shorter bar is better. The thin line on a bar runs from the best seed to the worst. Where the
# lines of two synthesizers overlap, another seed could change their order.
#
# The paper counts the columns on which each synthesizer has the least error. We do the same for
# each seed.

# %% tags=["hide-input"]
mae = marginals.pivot(index=["seed", "column"], columns="method", values="mae")[methods]
best = mae.idxmin(axis=1).unstack()
wins = pd.DataFrame({method: best.eq(method).sum(axis=1) for method in methods})
wins.rename_axis(columns="columns won by")

# %% [markdown]
# Each row divides the table's columns among the three synthesizers. The paper's counts are 4, 4 and
# 6. TVAE wins the most columns in most of our seeds. But the counts move with the seed, and no
# synthesizer wins everywhere, which is also the paper's reading.
#
# ## Pairs of columns
#
# Right marginals are not enough. Independent columns have nearly perfect marginals, and no links at
# all. So we next ask whether each link has kept its strength. For each pair of columns we take the
# measure that suits it:
#
# - {term}`Cramér's V` for two categories;
# - {term}`Pearson's correlation` for two numbers;
# - {term}`eta squared` for a category and a number.
#
# The error of a pair is the absolute difference between its real and its synthetic value. If the
# real correlation is 0.10 and the synthetic one is 0.06, the error is 0.04. The three measures have
# different scales, so we average the errors of each kind separately.

# %% tags=["hide-input"]
pairs = pd.concat(
    {key: association_errors(train, table) for key, table in synthetic.items()},
    names=["method", "seed"],
)
by_kind = pairs.groupby(["method", "seed", "measure"], sort=False)["error"].mean().reset_index()
bars_with_range(by_kind, "measure", "error", ["Cramér's V", "Pearson", "eta squared"])
plt.gca().set(xlabel="", ylabel="Mean absolute error")
page.show(
    "The paper's Figure 4 on our runs: error of the associations. Bars are means and lines the range over seeds."
)

# %% [markdown]
# Compare the three bars within a group. Their heights differ, but their thin lines overlap: the
# best seed of each synthesizer beats the worst seed of every other.
#
# The paper names a winner for each kind, and adds that the differences are not large, since the
# links and their errors are both small. To test the ranking, we compute the claimed winner's
# *lead*: the error of its better rival, less its own error. A positive lead means that it won.
#
# Which runs should we compare? The paper compares one run of each synthesizer. Seed 0 of CTGAN has
# nothing to do with seed 0 of TVAE, so a comparison seed by seed would depend on how we numbered
# the runs. We therefore take *every* combination of one run of each. Five seeds of three
# synthesizers give $5 \times 5 \times 5 = 125$ combinations, although they still rest on five runs
# of each. In the picture each dot is one combination, and the claim holds in the green region.

# %% tags=["hide-input"]
errors = by_kind.pivot(index=["measure", "seed"], columns="method", values="error")
contests = unpaired(errors)


def ranking(where, statement, method, winners):
    shares = (f"{name} in {share:.0%}" for name, share in winners.value_counts(True).items())
    return Claim.holds(where, statement, winners == method, ours=", ".join(shares))


def lead(kind, method):
    return contests.loc[kind].drop(columns=method).min(axis=1) - contests.loc[kind, method]


page.main_claim(
    MainClaim(
        name="associations",
        where="Sections 4.4.1 and 5",
        statement="CTGAN best keeps the links between categories, and CopulaGAN those between numbers, though not by much.",
        measure="Error of the better rival, less the error of the claimed winner",
        ours={
            "CTGAN, on Cramér's V": lead("Cramér's V", "CTGAN"),
            "CopulaGAN, on Pearson": lead("Pearson", "CopulaGAN"),
        },
        at_least=0,
        reasons={
            "reproduced": "The same synthesizers win in most combinations of our runs.",
            "differs": "The paper itself warns that the differences are not large, and our runs agree with that warning. They are so small that the winner changes from run to run. Only the ranking differs. The paper prints no values that we could draw.",
        },
    )
)

# %% [markdown]
# The paper's text makes several smaller statements about its two figures. The next table checks
# each of them in the same way. Such tables are a record for readers who check the
# paper, and you may skip them. A printed number *agrees* if it lies in our *prediction interval*,
# the range in which one more run of ours should fall. It is *unsettled* if that range is too wide
# to test anything. [The ledger](../ledger.ipynb) gives the rules.

# %% tags=["hide-input"]
winners = {"Cramér's V": "CTGAN", "Pearson": "CopulaGAN", "eta squared": "TVAE"}
maes = unpaired(mae)
least = maes.idxmin(axis=1).unstack()
by_measure = errors.groupby("measure")
between = by_measure.mean().max(axis=1) - by_measure.mean().min(axis=1)
within = (by_measure.max() - by_measure.min()).max(axis=1)
figure3 = [
    *(
        Claim.value(
            "",
            f"columns won by {method}",
            count,
            least.eq(method).sum(axis=1),
            within=(0, train.shape[1]),
            seeds=seeds,
        )
        for method, count in zip(methods, "446", strict=True)
    ),
    ranking("", "TVAE is best on native country", "TVAE", least["native_country"]),
    *(
        ranking(
            "",
            f"CopulaGAN is worst on {name}",
            "CopulaGAN",
            maes.xs(name, level="column").idxmax(axis=1),
        )
        for name in ("income", "sex")
    ),
]
figure4 = [
    *(
        ranking("", f"{method} is best on {kind}", method, contests.loc[kind].idxmin(axis=1))
        for kind, method in winners.items()
    ),
    *(
        ranking("", f"CTGAN is worst on {kind}", "CTGAN", contests.loc[kind].idxmax(axis=1))
        for kind in ("Pearson", "eta squared")
    ),
]
page.claims(
    Claim.group("Figure 3", "The rankings on single columns that the text reports", figure3),
    Claim.group("Figure 4", "The rankings on pairs of columns that the text reports", figure4),
    Claim.holds(
        "Section 4.4.1",
        "The synthesizers differ little on pairs of columns (we ask for no more than seeds do)",
        between <= within,
        ours=f"their means differ by up to {between.max():.3f}, and seeds by up to {within.max():.3f}",
        every=True,
    ),
    Claim.untestable(
        "Section 4.1",
        "The heights of the bars in Figures 3 and 4",
        "not printed",
        "Our copy of the paper lacks the images, so we test what its prose says of them.",
    ),
    under="associations",
)

# %% [markdown]
# The differences between synthesizers are no larger than those between seeds of one synthesizer, so
# rankings from a single run should not be relied on.
#
# ## A regression
#
# An analyst seldom stops at pairs. A typical question is: among people of the same age and
# education, does the kind of employer matter for income? A {term}`logistic regression` answers it,
# with a coefficient and a {term}`confidence interval` for each effect.
#
# The paper regresses income on workclass, education, race, age and hours of work, which makes 28
# coefficients. A number, such as age, has one coefficient. A categorical column has one for each
# category but the first. Recall that this first one is the reference category, against which the
# others are measured. There is also one constant, the intercept. So the count is 6 for workclass,
# 15 for education, 4 for race, 1 each for age and hours, and 1 for the intercept.
#
# The signs in the paper's Table 7 show that the modelled event is the *low* income. A negative
# coefficient therefore means a better chance of a high income.
#
# ### Do we have the paper's data?
#
# Table 7 also prints the intervals of the regression on the real rows. No synthesizer is involved
# in those, so they are a good test of our data and our model.
#
# We cannot expect equal numbers, because the paper's split is not published. But if our rows and
# model are right, its split is just one of the possible random splits. Each end of each of its
# real-data intervals should then lie within the spread that random 80% splits give. The folded cell
# fits the regression on many such splits.

# %% tags=["hide-input"]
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
examples = {"paper": printed["lower"], "our least": low["lower"], "our greatest": high["lower"]}
examples = pd.DataFrame(examples).loc[["age", "education[Masters]", "workclass[Private]"]]
examples.rename_axis("lower end of the interval")

# %% [markdown]
# The output shows the test for three of the ends. The paper's value should lie between our least
# and our greatest. Of the {glue:text}`ends` ends, {glue:text}`inside` lie within the range of
# {glue:text}`splits` splits.
#
# Even real data is fragile here. Recall that a coefficient is {term}`separated <separation>` when
# everyone in its category has the same outcome. Its interval is then unbounded. One person with
# only preschool education has a high income, and {glue:text}`separated` of the splits leave that
# person out. In those, the Preschool coefficient is separated.
#
# ### Real against synthetic
#
# Now we fit the same regression to the training rows, and to every synthetic table. The dictionary
# `model` holds its event and its five predictors, and `**model` passes them as arguments. For each
# coefficient we compute the {term}`CIO`, the overlap of its real and its synthetic interval. It is
# 1 for equal intervals, and 0 for intervals that do not meet.

# %%
real_fit = fit_logit(train, **model)
bounds = real_fit.coefficients[["lower", "upper"]]

fits, overlaps = {}, {}
for key, table in synthetic.items():
    fits[key] = fit_logit(table, **model, reference=train)
    overlaps[key] = interval_overlap(bounds, fits[key].coefficients[["lower", "upper"]])
overlaps = pd.DataFrame(overlaps, bounds.index).rename_axis(columns=["method", "seed"])

# %% [markdown]
# Before we average the overlaps, let us look at the intervals. A picture with one row of intervals
# for each coefficient is called a *forest plot*. Age and hours have a panel of their own, because
# the effect of one year or one hour is small.

# %% tags=["hide-input"]
page.quote(preschool=real_fit.coefficients["status"].get("education[Preschool]", "missing"))
_, axes = plt.subplots(
    2, 3, figsize=(7.5, 9.5), sharey="row", sharex="row", height_ratios=[26, 2.4]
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
                    ms=4 if marker == "x" else 6.5,
                    mew=1 if marker == "x" else 0,
                    color="black",
                    transform=ax.get_yaxis_transform(),
                )
        ax.set_yticks(rows, terms, size=8)
        ax.set_ylim(len(terms) - 0.4, -0.6)
    axes[0, column].set(title=method, xlim=(-6, 9))
    axes[1, column].locator_params(axis="x", nbins=2)
    axes[1, column].set_xlabel("Log odds of low income")
page.show(
    "The paper's Table 7 as a forest plot. Grey bands are the real 95% intervals; coloured lines are the synthetic ones, one per seed. ∞ marks a separated coefficient and × one that could not be estimated."
)

# %% [markdown]
# Read one row at a time. Where a coloured line lies on the grey band, an analyst would draw the
# same conclusion from both tables. Where it lies beside the band, the analyst would report a wrong
# effect, with a narrow interval that gives no warning. The black marks are coefficients that
# failed, and most of them are in TVAE's panel. They are not values: each seed simply has its own
# position for them, at the right of the row.
#
# One grey band fills its whole row. On our own split, the real Preschool coefficient is
# {glue:text}`preschool`. Any finite synthetic interval lies inside that band, and gets a CIO of one
# half. We chose the split before looking, and keep it.
#
# The paper's Table 6 summarises the overlaps of each table. It also asks how well each regression
# *predicts*, by a score called {term}`F1`. For one class, such as high income, let $P$ be the share
# of the predictions of that class that are right. Let $R$ be the share of that class's people who
# are found. They are called {term}`precision` and {term}`recall`, and
#
# $$
# F_1 = \frac{2 P R}{P + R} .
# $$
#
# Suppose that a model predicts a high income for 10 people, and 8 of them have one, out of 16 who
# do. Then $P = 0.8$, $R = 0.5$ and $F_1 = 0.8 / 1.3 = 0.62$. F1 is near 1 only if both are. The
# paper's values fit the *macro* F1, the mean over the two classes, which we measure on the held-out
# rows.


# %%
def macro_f1(fit):
    return f1_score(held_out["income"] == "<=50K", fit.probability(held_out) > 0.5, average="macro")


table6 = overlaps.agg(["min", "median", "max", "mean", "std"]).T
table6["zeros"] = overlaps.eq(0).sum()
table6["F1"] = [macro_f1(fit) for fit in fits.values()]
table6

# %% [markdown]
# Each row is one synthetic table. The first five columns describe its overlaps, and `zeros` counts
# the intervals that miss the real ones.
#
# Mean CIO is {glue:text}`cio_CTGAN` for CTGAN, {glue:text}`cio_TVAE` for TVAE and
# {glue:text}`cio_CopulaGAN` for CopulaGAN; the paper has 0.56, 0.16 and 0.40. TVAE is last on
# average, as in the paper. None comes near the 0.71 that [we derived for a fresh real
# sample](04_overlap.ipynb), and in every run some intervals miss the real ones altogether.
#
# F1 differs much less between the synthesizers. A prediction depends mostly on the common
# categories, while the mean CIO gives a rare category the same weight as a common one. So a table
# can be good enough for prediction, and still mislead someone who reads the coefficients.
# [Part IV](../release/12_intervals.ipynb) gives this regression intervals that can be trusted.
#
# ## What can go wrong
#
# A mean over coefficients hides the ones that failed. The next cell counts the coefficients of each
# fit by their status.

# %%
status = pd.DataFrame({key: fit.coefficients["status"].value_counts() for key, fit in fits.items()})
status = status.fillna(0).astype(int).rename_axis(columns=["method", "seed"])
status.T

# %% [markdown]
# An *estimated* coefficient is an ordinary one. The others failed in one of three ways.
#
# - A *missing* category has no rows, and so no coefficient. A mean that skips it makes the
#   synthesizer that lost it look better than it is.
# - A *separated* one has an unbounded interval, which CIO rewards with a half.
# - `no reference` means that the reference category was itself lost. The other categories of that
#   column then have nothing to be measured against. The intercept fails with them, since it
#   describes a person in the reference categories.
#
# Our table of overlaps follows the paper: it skips what is missing, and rewards what is separated.
# [A stricter score](11_beyond.ipynb) does neither.
#
# ## The paper's claims on the regression
#
# The paper's main finding here is that TVAE is much worse than the GANs. We ask for a gap of at
# least 0.1 in mean CIO. Each dot compares one run of a GAN with one run of TVAE, in every
# combination. The diamond is the paper's run.

# %% tags=["hide-input"]
printed6 = page.published("taniguchi_table6").set_index("method")
mean_cio = table6["mean"].unstack("method")
failures = status.drop("estimated").sum()["TVAE"]
page.quote(**{f"cio_{method}": mean_cio[method].mean() for method in methods})
gans = ["CTGAN", "CopulaGAN"]
leads = {name: unpaired(mean_cio[["TVAE", name]]).diff(axis=1)[name] for name in gans}
page.main_claim(
    MainClaim(
        name="tvae-regression",
        where="Table 6 and section 5",
        statement="TVAE keeps a regression much worse than the two GANs do.",
        measure="Mean CIO of a GAN, less that of TVAE",
        ours=leads,
        paper=(printed6.loc[gans, "mean"] - printed6.loc["TVAE", "mean"]).to_dict(),
        at_least=0.1,
        reasons={
            "reproduced": f"TVAE loses rare categories, so many of its coefficients cannot be estimated. The gap reaches 0.1 in {(leads['CTGAN'] >= 0.1).mean():.0%} of our pairs of runs for CTGAN, and {(leads['CopulaGAN'] >= 0.1).mean():.0%} for CopulaGAN, where we ask for two thirds. Our gaps are smaller on average than the paper's.",
            "differs": "On average TVAE is last, as in the paper, because it loses rare categories. But the GANs also miss many intervals in our runs. Their lead is smaller than the paper's, and in too many pairs of runs it is slight or absent.",
        },
    )
)

# %% [markdown]
# The last tables compare the other printed values with our runs, and check the paper's tables
# against each other. The first is about the synthesizers, and the second about the real rows. In
# the third, "ours" is no run of ours: it is the mean that we recompute from the paper's own
# overlaps.

# %% tags=["hide-input"]
statistics = [
    Claim.value("", f"{method}, {name}", f"{value:.2f}", table6.loc[method, name], within=(0, 1))
    for (method, name), value in printed6.loc[methods].stack().items()
]
statistics.append(Claim.value("", "real rows, F1", "0.66", macro_f1(real_fit), tolerance=0.01))
zeros = [
    Claim.value("", method, count, table6.loc[method, "zeros"], within=(0, len(bounds)))
    for method, count in zip(methods, ("4", "16", "9"), strict=True)
]
page.claims(
    Claim.group("Table 6", "F1 and the statistics of CIO", statistics),
    Claim.group("Table 7", "The numbers of coefficients with no overlap", zeros),
    ranking(
        "Section 4.4.2",
        "CTGAN has the highest mean CIO",
        "CTGAN",
        unpaired(mean_cio).idxmax(axis=1),
    ),
    Claim.holds(
        "Section 4.4.2",
        "Some of TVAE's coefficients are missing or unbounded",
        failures > 0,
        ours=f"by seed, {', '.join(map(str, failures))} of {len(bounds)}",
    ),
    under="tvae-regression",
)
page.claims(
    Claim.holds(
        "Table 7",
        "The ends of the real-data intervals lie within the spread over random 80% splits",
        inside.to_numpy().ravel(),
        ours=f"{splits} splits",
        every=True,
    ),
    under="checks",
)
page.claims(
    Claim.value(
        "Tables 6 and 7",
        "CopulaGAN's mean CIO is the mean of its column in Table 7",
        "0.40",
        table7["CopulaGAN"].mean(),
    ),
    under="misprints",
)

# %% [markdown]
# ## Summary
#
# - Utility has several depths. A table can keep its columns and its predictions, and still give
#   wrong coefficients.
# - The paper's real-data intervals match ours, so we have its data and its model.
# - On average TVAE keeps the regression worst, because it loses categories.
# - Most finer rankings change with the seed.

# %% tags=["remove-input"]
page.expect(
    {
        "no synthesizer wins everywhere": wins < train.shape[1],
        "The differences between synthesizers are no larger than those between seeds of one synthesizer": between
        <= within,
        "TVAE wins the most columns in most of our seeds": wins.idxmax(axis=1).eq("TVAE").mean()
        > 0.5,
        "but their thin lines overlap": by_measure.min().max(axis=1) < by_measure.max().min(axis=1),
        "most of them are in TVAE's panel": failures.sum()
        > status.drop("estimated").to_numpy().sum() / 2,
        "One grey band fills its whole row": np.isinf(bounds["upper"]).sum() == 1,
        "F1 differs much less between the synthesizers": np.ptp(
            table6["F1"].groupby("method").mean()
        )
        < np.ptp(mean_cio.mean()) / 2,
        "TVAE is last on average": mean_cio.mean().idxmin() == "TVAE",
        "in every run some intervals miss the real ones altogether": table6["zeros"] > 0,
        "The paper's real-data intervals match ours": inside,
        "On average TVAE keeps the regression worst": mean_cio.mean().idxmin() == "TVAE",
        "Most finer rankings change with the seed": (
            errors.idxmin(axis=1).groupby("measure").nunique() > 1
        ).mean()
        > 0.5,
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: synthesis-utility-1
# MAE divides by the number of categories, and the total variation distance does not. Rank the
# columns by each measure. Which columns move? The table `marginals` has both, as `mae` and `tvd`.
# ```
#
# ```{solution-start} synthesis-utility-1
# :class: dropdown
# ```
#
# Rank 1 is the column with the largest error. We show the two columns that move most in each
# direction.

# %%
ranks = marginals.groupby("column")[["mae", "tvd"]].mean().rank(ascending=False).astype(int)
ranks.assign(moved=ranks["mae"] - ranks["tvd"]).sort_values("moved").iloc[[0, 1, -2, -1]]

# %% [markdown]
# The two formulas give $\mathrm{MAE} = 2 \, \mathrm{TVD} / m$. So with the same share of wrong
# rows, a column with 2 categories has 20 times the MAE of one with 40. Under MAE, columns with two
# categories look bad and columns with many look good. MAE can compare synthesizers on one column,
# but not one column with another.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: synthesis-utility-2
# Recompute the overlaps of the paper's Table 7 from its printed intervals. Where do they differ
# most from the printed overlaps, and why? `table7` holds that table, with a row for each
# coefficient. For CopulaGAN, the columns `CopulaGAN_lower` and `CopulaGAN_upper` hold the interval,
# and `CopulaGAN` holds the printed overlap. The real interval is in `real_lower` and `real_upper`.
# ```
#
# ```{solution-start} synthesis-utility-2
# :class: dropdown
# ```
#
# We take CopulaGAN's column, and show the two largest differences.

# %%
real_ends = table7[["real_lower", "real_upper"]]
recomputed = interval_overlap(real_ends, table7[["CopulaGAN_lower", "CopulaGAN_upper"]])
(table7["CopulaGAN"] - recomputed).abs().nlargest(2).to_frame("difference")

# %% [markdown]
# They differ most at `hours_per_week`, whose interval is so narrow that three decimals leave one
# significant digit of its width. The rest agree, which confirms that we read the formula as the
# paper does.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: synthesis-utility-3
# Write `binned_mae(real, made, bins)`, the MAE of one column of numbers. The first two arguments
# are arrays, which may differ in length. Cut the range of the *real* values into `bins` bins of
# equal width. A synthetic value outside that range counts in the nearest end bin. Do not call
# `marginal_errors`.
# ```


# %% tags=["stub"]
def binned_mae(real, made, bins):
    """The mean absolute error between the shares of the two arrays in the real range's bins."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_binned_mae(answer):
    values = np.array([0.0, 3, 5, 8])
    found = answer(values, np.tile(values, 3), 4)
    assert np.isclose(found, 0), (
        f"Repeating an array changes no share, but you give {found:g}. Compare shares, not counts."
    )
    found = answer(values, values + 100, 4)
    assert np.isclose(found, 0.375), (
        f"If every value is 100 too large, all fall into the last bin, and the MAE is 0.375. You give {found:g}. Use the real bins for both arrays, and lose no value."
    )
    found = answer(values, np.array([-5, 1, 3, 3.5]), 4)
    assert np.isclose(found, 0.25), (
        f"Shares of (0.5, 0.5, 0, 0) against four quarters have an MAE of 0.25. You give {found:g}. Empty bins count too."
    )
    found = answer(np.array([0.0, 1, 2, 10]), np.array([3.0, 4, 4, 9]), 2)
    assert np.isclose(found, 0), "The bins must have equal widths, not equal numbers of rows."
    found = answer(np.array([10.0, 11, 12, 20]), np.array([13.0, 14, 16, 19]), 2)
    assert np.isclose(found, 0.25), "The first bin starts at the least real value, and not at 0."


page.check(check_binned_mae, binned_mae)

# %% [markdown]
# ```{solution-start} synthesis-utility-3
# :class: dropdown
# ```
#
# The edges come from the real values alone. `np.histogram` drops any value outside its edges, so we
# first move such values to the nearest end.


# %%
def binned_mae(real, made, bins):
    low, high = real.min(), real.max()
    edges = np.linspace(low, high, bins + 1)
    shares = []
    for values in (real, made):
        counts, _ = np.histogram(np.clip(values, low, high), edges)
        shares.append(counts / len(values))
    return np.abs(shares[0] - shares[1]).mean()


page.check(check_binned_mae, binned_mae)

# %% [markdown]
# A common mistake is to let each array choose its own bins. The first bin then means different
# values in the two arrays. A synthesizer that added 100 years to every age would get a perfect
# score.


# %%
def with_own_bins(real, made, bins):
    p = np.histogram(real, bins)[0] / len(real)
    q = np.histogram(made, bins)[0] / len(made)
    return np.abs(p - q).mean()


page.check(check_binned_mae, with_own_bins)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
