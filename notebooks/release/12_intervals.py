# %% [markdown]
# # Intervals that cover
#
# An analyst downloads our synthetic rows, and reports a share "with 95% confidence". Her program
# does not know that the rows are synthetic. How often is she right? And if the answer is "seldom",
# what should we give her instead?
#
# We need {term}`confidence intervals <confidence interval>` and the {term}`logistic regression` of
# [the page on overlap](../synthesis/04_overlap.ipynb), and the steps of
# [the default synthesizer](05_measure_then_model.ipynb).
#
# *Goes beyond [Taniguchi](../../book/references.md), who judges synthetic rows by their intervals.
# The section on multiple imputation follows [Räisä and others](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - why an interval from synthetic rows misses, and why more rows do not help
# - to compute a valid interval from one noisy table, for a share and for a regression
# - when a release can give no interval, and which question to add
# - how multiple imputation reaches the same goal with many synthetic tables
# ```

# %% tags=["parameters"]
epsilon = 1.0  # the budget of each release of Adult | 0.25..20
sample_rows = 10000  # people in each fresh sample | 3000..100000 | quick: 3000
samples = 20  # fresh samples that the default releases | 2..200 | quick: 2
runs = 1000  # fresh samples for each method that we build by hand | 100..10000 | quick: 200
repeats = 200  # fresh samples of the toy | 5..2000 | quick: 5
seeds = 5  # runs of each method on the paper's regression | 1..20 | quick: 1
epochs = 300  # passes of CTGAN over the rows | 1..5000 | quick: 5
train_rows = 36178  # rows for the paper's regression | 1000..36178 | quick: 2000

# %%
from textwrap import fill

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import special, stats

from privtab.compendium import COLOURS, Page
from privtab.data import Categories, load_adult, load_task, split
from privtab.privacy import rho_of_epsilon
from privtab.steward import estimate, query, release
from privtab.synthesizers import CTGAN, synthesize
from privtab.utility import fit_logit, interval_overlap

page = Page("release/12_intervals", globals(), data="UCI Adult, with a public schema, and a toy")
adult, schema = load_adult(), load_task("adult").schema
rng = np.random.default_rng(0)

# %% [markdown]
# ## The harm
#
# A 95% interval makes a promise about repeated samples: 95 of 100 such intervals contain the value
# of the population. The share that really do is their {term}`coverage`. To measure it we must know
# the population, so we pretend that {term}`Adult` is one. We draw {glue:text}`sample_rows` people
# from it, release them with the default method at $\varepsilon$ = {glue:text}`epsilon`, and repeat
# all this {glue:text}`samples` times.
#
# Our analyst wants some shares and means, for everybody and by group. She uses the textbook's
# interval: the mean, plus or minus 1.96 {term}`standard errors <standard error>`. The standard error
# is the standard deviation of the values, divided by the square root of their number. A share is
# the mean of ones and zeros, so the same formula serves for it. The formula needs some dozens of
# people, so we leave out any group that has less than 0.5% of them.

# %%
columns = "age workclass education marital_status occupation race sex hours_per_week income".split()
population = adult[columns]
statistics = [{"share": "income=>50K"}, {"mean": "age"}, {"mean": "hours_per_week"}]
groupings = [{}, {"by": "sex"}, {"by": "race"}, {"by": "marital_status"}, {"by": "workclass"}]
wanted = [statistic | grouping for statistic in statistics for grouping in groupings]


def textbook(table, share=None, mean=None, by=None):
    """The estimate and its standard error in each group."""
    column, _, value = (mean or share).partition("=")
    values = (table[column] == value if share else table[column]).astype(float)
    groups = table[by].astype(str) if by else pd.Series("all", table.index)
    return values.groupby(groups).agg(estimate="mean", error="sem", people="size")


# %% tags=["hide-input"]
def with_ends(found):
    middle, reach = found["estimate"], 1.96 * found["error"]
    return pd.DataFrame({"estimate": middle, "low": middle - reach, "high": middle + reach})


def fresh_release(population, schema, size, epsilon, seed, **more):
    sample = population.sample(size, replace=True, random_state=seed, ignore_index=True)
    own = {name: schema[name] for name in sample}
    return sample, release(
        sample, epsilon=epsilon, one_row_each=True, schema=own, seed=seed, **more
    )


def intervals_of_a_release(seed, **setting):
    sample, made = fresh_release(**setting, seed=seed)
    tables = {
        "real rows": sample,
        "synthetic rows": made.synthetic,
        "ten times as many": made.model.sample(10 * len(sample), seed=seed),
    }
    found = {}
    for place, question in enumerate(wanted):
        for source, table in tables.items():
            found[source, place] = with_ends(textbook(table, **question))
        given = estimate(made, **question)
        groups = given[question["by"]] if "by" in question else ["all"]
        found["estimate", place] = given.set_axis(groups)[["estimate", "low", "high"]]
    return pd.concat(found, names=["source", "question", "group"]).reset_index()


setting = {"population": population, "schema": schema, "size": sample_rows, "epsilon": epsilon}
truths = pd.concat(dict(enumerate(textbook(population, **each) for each in wanted)))
truths = truths.loc[truths["people"] > len(population) / 200, "estimate"]
lines = pd.concat(
    page.stored(intervals_of_a_release, **setting, seed=seed).assign(seed=seed)
    for seed in range(samples)
)
lines = lines.merge(truths.rename("truth").rename_axis(["question", "group"]).reset_index())
lines["covers"] = lines["truth"].between(lines["low"], lines["high"])
lines["width"] = lines["high"] - lines["low"]


def draw_intervals(sources, question, group):
    _, axes = plt.subplots(1, len(sources), figsize=(7.5, 3), sharex=True, sharey=True)
    for ax, source in zip(axes, sources, strict=True):
        own = lines.query("source == @source and question == @question and group == @group")
        colours = np.where(own["covers"], "#0072B2", "#D55E00")
        ax.hlines(own["seed"], own["low"], own["high"], colors=colours, lw=2.5)
        ax.axvline(own["truth"].iloc[0], color="black", lw=1)
        ax.set(title=f"{source}: {own['covers'].sum()} of {len(own)} cover", yticks=[])
    axes[0].set_ylabel("One line for each sample")
    plt.gcf().supxlabel("Mean hours of work in a week, among women", size=10)


of_rows = ["real rows", "synthetic rows", "ten times as many"]
draw_intervals(of_rows, 11, "Female")
page.quote(sample_rows=sample_rows, epsilon=f"{epsilon:g}", samples=samples, figures=len(truths))
page.show(
    "One figure's 95% intervals. The black line is the population's value, and an orange interval misses it."
)

# %% [markdown]
# The intervals from synthetic rows are as narrow as the real ones, but they are in the wrong place.
# Nothing in one such interval warns the analyst. She may think that more data will help, and rows
# from the model are free. But ten times as many rows only make her more certain of the *model's*
# value. Her intervals shrink to a third of their width, and miss more often.
#
# That was one of her {glue:text}`figures` figures. Here is the coverage of them all.

# %% tags=["hide-input"]
by_sample = lines.groupby(["source", "seed"])["covers"].mean().unstack().loc[of_rows]
harm = by_sample.agg(["mean", "min", "max"], axis=1)
harm.columns = ["coverage", "worst sample", "best sample"]
made = lines.query("source == 'synthetic rows'")
errors = (made["estimate"] - made["truth"]).groupby([made["question"], made["group"]])
usual = lines.query("source == 'real rows'").groupby(["question", "group"])["width"].mean() / 3.92
biases, scatters = errors.mean().abs() / usual, errors.std() / usual
page.quote(
    rows_cover=f"{harm['coverage']['synthetic rows']:.0%}",
    scatter=f"{scatters.median():.1f}",
    most_bias=f"{biases.max():.0f}",
    biased=int((biases > 2).sum()),
    of_bias=f"{(of_bias := 1 - (scatters**2).sum() / (biases**2 + scatters**2).sum()):.0%}",
)
harm.rename_axis(None).map("{:.0%}".format)

# %% [markdown]
# The real rows keep the promise. With synthetic rows, "95%" means {glue:text}`rows_cover`.
#
# Two kinds of error cause this. The first is scatter. From one release to the next, a typical
# figure varies {glue:text}`scatter` times as much as its standard error says. The second is
# {term}`bias`, an error that is the same in every release. It is more than two standard errors for
# {glue:text}`biased` of the figures, and {glue:text}`most_bias` for the worst. If we add up
# the squared errors of all the figures, bias makes {glue:text}`of_bias` of the sum.
#
# ## Where the error comes from
#
# A whole synthesizer is too large to see through, so we take one figure and one small table. The
# figure is the share of high incomes among people under 30. The table has these shares of the
# population:

# %%
ages = pd.cut(adult["age"], [0, 29, 34, 99], labels=["under 30", "30 to 34", "35 or more"])
shares = pd.crosstab(ages, adult["income"], normalize=True)
shares

# %% [markdown]
# A release divides its budget among many tables. We give this one a twentieth of $\rho$, and add
# {term}`Gaussian noise` with the standard deviation $\sigma = \sqrt{1 / (2\rho_\text{table})}$. The
# function `measure` draws a fresh sample from given shares, counts it, and adds the noise. It
# accepts a whole stack of tables, so that we can repeat an experiment without a loop.

# %%
sigma = np.sqrt(20 / (2 * rho_of_epsilon(epsilon, 1e-9)))


def measure(shares, people, sigma, rng):
    """`shares` has one flat table in each row."""
    counts = rng.multinomial(people, shares)
    return counts + rng.normal(0, sigma, counts.shape)


stack = np.tile(shares.to_numpy().ravel(), (runs, 1))
noisy = measure(stack, sample_rows, sigma, rng).reshape(runs, 3, 2)
print(f"sigma = {sigma:.0f} people")
pd.DataFrame(noisy[0].round().astype(int), shares.index, shares.columns)

# %% [markdown]
# Synthetic rows follow a *model* that is made from such a table. Here are four models. Each is a
# simple form of one thing that the default does, and each has a good reason.
#
# | Model | What it does | Why a synthesizer does it |
# |---|---|---|
# | Noise only | Takes the noisy counts as they are | Privacy |
# | Shrinking | Moves them a tenth of the way to the {term}`forecast` | {term}`Shrinkage` lowers the mean error of the cells |
# | Wide band | Joins the first two age groups | Fewer cells have less noise in all |
# | No link | Treats age and income as independent | The budget cannot pay for every table |


# %%
def no_link(table):
    by_age, by_income = table.sum(axis=-1, keepdims=True), table.sum(axis=-2, keepdims=True)
    return by_age * by_income / by_age.sum(axis=-2, keepdims=True)


def wide_band(table):
    """Everybody under 35 gets the same chance of a high income."""
    return np.concatenate([no_link(table[..., :2, :]), table[..., 2:, :]], axis=-2)


models = {
    "noise only": lambda table: table,
    "shrinking": lambda table: 0.9 * table + 0.1 * no_link(table),
    "wide band": wide_band,
    "no link": no_link,
}


def young_and_rich(table):
    return table[..., 0, 1] / table[..., 0, :].sum(axis=-1)


truth = young_and_rich(shares.to_numpy())
causes = {}
for name, model in models.items():
    table = model(noisy.clip(0.5))
    share, people = young_and_rich(table), table[:, 0].sum(axis=1)
    covers = np.abs(share - truth) < 1.96 * np.sqrt(share * (1 - share) / people)
    causes[name] = {"mean": share.mean(), "scatter": share.std(), "coverage": covers.mean()}
causes = pd.DataFrame(causes).T
print(f"the population's share: {truth:.1%}")
causes.map("{:.1%}".format)

# %% [markdown]
# With noise only, the share is right on average. The interval is just too narrow, because it allows
# for sampling and not for noise. The other three models are wrong on average. People of 30 to 34
# earn more than younger people, so the wide band lends their incomes to the young. With no link,
# the young are as rich as everybody else.
#
# ### A bootstrap cannot see what the model lacks
#
# Perhaps a simulation can find the size of the error. We do not have the population, but we have a
# model of it. So pretend that the model *is* the population. Draw a sample from it, add noise, make
# a new model, and see how far the new share is from the model's own. Repeat this many times, and
# use the typical distance as the standard error. This is the {term}`parametric bootstrap`.


# %%
def bootstrap_error(table, model):
    world = np.tile(table.ravel() / table.sum(), (100, 1))
    again = model(measure(world, sample_rows, sigma, rng).reshape(-1, 3, 2).clip(0.5))
    return np.sqrt(np.mean((young_and_rich(again) - young_and_rich(table)) ** 2))


for name, model in models.items():
    tables = model(noisy.clip(0.5))
    reach = 1.96 * np.array([bootstrap_error(table, model) for table in tables])
    causes.loc[name, "with a bootstrap"] = np.mean(np.abs(young_and_rich(tables) - truth) < reach)
causes[["coverage", "with a bootstrap"]].map("{:.0%}".format)

# %% [markdown]
# The bootstrap mends the first two, because noise and shrinking also happen in its pretended world.
# It does not mend the last two. In a world where age and income are independent, a model with no
# link is perfect, so the simulation finds no bias. The fault is invisible from inside the model.
#
# We conclude that an interval must not rest on the model at all. Fortunately a release has
# something better. Its noisy tables are published, they have no bias, and we know exactly how their
# noise was drawn.
#
# ## A share from one noisy table
#
# Suppose that the young have the noisy counts $y_1 = 150$ with a high income, and $y_0 = 2850$
# without. The estimate is $p = 150 / 3000 = 5\%$. How wrong can it be?
#
# Each count has two independent errors. From sample to sample, a count of $y$ people varies with a
# variance of about $y$, as a {term}`Poisson <Poisson distribution>` count does. The noise adds the
# variance $\sigma^2$. Now ask what one more person does to the share, with $n = y_0 + y_1$. A rich
# one raises it by $(1 - p) / n$, and any other lowers it by $p / n$. A factor multiplies a variance
# by its square, so
#
# $$
# \text{variance of } p = \frac{(1 - p)^2 \, (y_1 + \sigma^2) + p^2 \, (y_0 + \sigma^2)}{n^2}.
# $$
#
# With $\sigma = 0$ this is the textbook's $p(1 - p)/n$, and the standard error is 0.40%. With
# $\sigma = 26$, we add 676 to each count, and the standard error becomes 0.92%.


# %%
def share_interval(without, with_it, sigma):
    people = without + with_it
    share = with_it / people
    spread = (1 - share) ** 2 * (with_it + sigma**2) + share**2 * (without + sigma**2)
    reach = 1.96 * np.sqrt(spread) / people
    return share - reach, share + reach


low, high = share_interval(noisy[:, 0, 0], noisy[:, 0, 1], sigma)
share_covers = np.mean((low < truth) & (truth < high))
print(f"the first sample: {low[0]:.1%} to {high[0]:.1%}")
print(f"coverage in {runs:,} samples: {share_covers:.1%}")

# %% [markdown]
# The promise is kept. The interval is wider than the analyst's, and that extra width is the real
# price of privacy. She paid that price before too, but she could not see it.
#
# ## A regression from one noisy table
#
# A regression seems to need rows. But people with the same predictors and the same outcome are
# interchangeable, so it needs only their number. We explain a high income by three yes-or-no
# predictors. Their table with the outcome has 16 cells.

# %%
coded = pd.DataFrame(
    {
        "male": adult["sex"] == "Male",
        "degree": adult["education"].isin(["Bachelors", "Masters", "Prof-school", "Doctorate"]),
        "long hours": adult["hours_per_week"] > 40,
        "rich": adult["income"] == ">50K",
    }
).astype(int)
cells = coded.value_counts().sort_index().reset_index()
terms = ["Intercept", "male", "degree", "long hours"]
x, outcome = cells.assign(Intercept=1)[terms].to_numpy(), cells["rich"].to_numpy()
cells.head(4)

# %% [markdown]
# Cell $c$ has the count $y_c$, the outcome $o_c$, and a list of predictors $x_c$ that starts with a
# 1 for the intercept. Given the coefficients, the model gives it a chance $p_c$ of a high income.
# One person in that cell pulls the coefficients in the direction
#
# $$
# s_c = (o_c - p_c) \, x_c ,
# $$
#
# which is called the person's *score*. A rich person with $p_c = 0.2$ pulls hard, with 0.8, and asks
# for larger coefficients. A poor person in the same place pulls the other way, with 0.2. The best
# fit is where all the pulls cancel:
#
# $$
# \sum_c y_c \, s_c = 0 .
# $$
#
# These are the {term}`score equations`, one for each coefficient. The counts appear only as
# weights. So we can put in the *noisy* counts, even negative ones. Their noise is zero on average,
# and so it is in the sum.
#
# To solve the equations we need to know how fast the total pull falls when the coefficients rise.
# That is the matrix $H = \sum_c y_c \, p_c (1 - p_c) \, x_c x_c^\top$, where $x_c x_c^\top$ is an
# {term}`outer product`. *Newton's method* divides the pull that is left by $H$, moves the
# coefficients by that much, and repeats.


# %%
def fit(counts, x, outcome):
    """The coefficients and the inverse of H, for one table of counts or for a stack of them."""
    b = np.zeros((*counts.shape[:-1], x.shape[1]))
    for _ in range(8):
        p = special.expit(b @ x.T)
        pull = (counts * (outcome - p)) @ x
        h = np.einsum("...c,ci,cj->...ij", counts * p * (1 - p), x, x)
        inverse = np.linalg.pinv(h, hermitian=True)  # unlike `inv`, it accepts a useless table
        b = b + (inverse @ pull[..., None])[..., 0]
    return b, inverse


true_b, _ = fit(cells["count"].to_numpy(), x, outcome)
from_rows = fit_logit(coded, target="rich", event=1, predictors=terms[1:]).coefficients["estimate"]
pd.DataFrame({"from 16 counts": true_b, "from all the rows": from_rows})

# %% [markdown]
# The 16 counts give the same coefficients as all the rows. For the interval we reason as we did for
# the share. The count $y_c$ has the variance $y_c + \sigma^2$. One more person in its cell adds
# $s_c$ to the pull, and so moves the coefficients by $H^{-1} s_c$. Adding over the cells gives
#
# $$
# \text{variance} = H^{-1} \Bigl( \sum_c (y_c + \sigma^2) \, s_c s_c^\top \Bigr) H^{-1} .
# $$
#
# The formula is called the {term}`sandwich`, since the middle lies between two equal slices. Its
# diagonal has the variance of each coefficient. Privacy adds only the $\sigma^2$.


# %%
def sandwich(counts, x, outcome, sigma):
    """The coefficients, and their standard errors."""
    b, inverse = fit(counts, x, outcome)
    scores = (outcome - special.expit(b @ x.T))[..., None] * x
    moves = scores @ inverse  # what one more person in each cell does
    return b, np.sqrt(((counts + sigma**2).clip(0)[..., None] * moves**2).sum(axis=-2))


stack = np.tile(cells["count"] / len(adult), (runs, 1))
noisy_cells = measure(stack, sample_rows, sigma, rng)
tested, widths = {}, {}
for name, assumed in {"noise ignored": 0, "noise in the sandwich": sigma}.items():
    b, error = sandwich(noisy_cells, x, outcome, assumed)
    tested[name], widths[name] = (np.abs(b - true_b) < 1.96 * error).mean(axis=0), np.median(error)
tested = pd.DataFrame(tested, terms)
page.quote(wider=f"{widths['noise in the sandwich'] / widths['noise ignored']:.1f}", runs=runs)
page.quote(chance=f"{196 * np.sqrt(0.95 * 0.05 / runs):.1f}")
tested.map("{:.1%}".format)

# %% [markdown]
# With the noise in the sandwich, every coefficient is covered about 95% of the time. (In
# {glue:text}`runs` samples, chance alone moves a coverage by up to {glue:text}`chance` points.) The
# intervals are {glue:text}`wider` times as wide as those that ignore the noise. Notice that every
# cell adds its $\sigma^2$, even an empty one. A regression on many columns has a table of very many
# cells, and then it is better to measure only the sums that the equations need.
#
# ## Bands give bounds
#
# A table holds a number only as a {term}`band`, such as "40 to 49 hours". What is the mean number of
# hours? It is tempting to put everyone at the middle of their band. But most people in that band
# work exactly 40 hours, and the table cannot tell us so.
#
# What it does tell us is a pair of bounds. The mean is least if everyone is at the low end of their
# band, and greatest if everyone is at the high end. We compute both, and widen each by its own
# error. The formula for that error is the one for a share, with the band's value in place of the 1
# or 0.


# %%
def mean_interval(counts, values, sigma):
    people = counts.sum(axis=-1)
    mean = counts @ values / people
    spread = ((counts + sigma**2) * (values - mean[..., None]) ** 2).sum(axis=-1)
    return mean - 1.96 * np.sqrt(spread) / people, mean + 1.96 * np.sqrt(spread) / people


hours, banded = adult["hours_per_week"], {}
for band in (20, 10, 5, 1):
    starts = np.arange(0, 100, band)
    stack = np.tile(np.bincount(hours // band) / len(hours), (runs, 1))
    counts = measure(stack, sample_rows, sigma, rng)
    ends = {
        "middles": mean_interval(counts, starts + (band - 1) / 2, sigma),
        "bounds": (
            mean_interval(counts, starts, sigma)[0],
            mean_interval(counts, starts + band - 1, sigma)[1],
        ),
    }
    for name, (low, high) in ends.items():
        covers = np.mean((low < hours.mean()) & (hours.mean() < high))
        banded[band, name] = {"coverage": covers, "width": np.median(high - low)}
banded = pd.DataFrame(banded).T.rename_axis(["hours in a band", None]).unstack(sort=False)
shown = {"coverage": banded["coverage"].map("{:.0%}".format), "width": banded["width"].round(1)}
pd.concat(shown, axis=1).astype(str)

# %% [markdown]
# With wide bands the middles fail, and the bounds cover at the price of a band's width. Narrow
# bands need no such allowance, but they are many, and each brings its own noise. So no size of band
# gives a narrow interval here. [The next page](13_answers.ipynb) measures a mean in a better way,
# with no bands.
#
# ## The same with the library
#
# `estimate` does all this for an outside analyst. It reads only a release's public files, so it
# costs no budget. It finds every noisy table that says something about her question, and
# {term}`weights them by their noise <inverse-variance weighting>`. On the command line:
#
# ```bash
# privtab estimate out/public --by sex --mean hours_per_week
# ```
#
# We gave it the analyst's {glue:text}`figures` figures in each release of the first experiment.

# %% tags=["hide-input"]
given = lines.query("source == 'estimate'").assign(answered=lambda t: t["width"].notna())
given["times real"] = (
    given["width"] / 3.92 / usual[pd.MultiIndex.from_frame(given[["question", "group"]])].to_numpy()
)
given["groups"] = [wanted[each].get("by", "everybody") for each in given["question"]]
answered = given[given["answered"]]
by_grouping = pd.DataFrame(
    {
        "has an interval": given.groupby("groups", sort=False)["answered"].mean(),
        "coverage": answered.groupby("groups")["covers"].mean(),
        "width over the real one": answered.groupby("groups")["times real"].median(),
    },
    given["groups"].unique(),
)
page.quote(
    estimate_covers=f"{answered['covers'].mean():.0%}",
    estimate_worst=f"{answered.groupby('seed')['covers'].mean().min():.0%}",
    answered=f"{given['answered'].mean():.0%}",
    estimate_width=f"{answered['times real'].median():.0f}",
)
formats = dict(zip(by_grouping, ["{:.0%}".format, "{:.0%}".format, "{:.1f}".format], strict=True))
by_grouping.transform(formats).replace({"nan%": "", "nan": ""})

# %% [markdown]
# Of the intervals that it gives, {glue:text}`estimate_covers` cover, and
# {glue:text}`estimate_worst` in the worst release. They are wide: a typical one is
# {glue:text}`estimate_width` times as wide as on the real rows, because the release spent its budget
# on many other things. And only {glue:text}`answered` of the figures get an interval at all.
#
# ### No interval, and the question that mends it
#
# A figure for everybody always gets one, since every single column is measured. A figure by group
# needs a table with both columns. If the release never measured it, its rows know the link only from
# the model, and no honest interval exists. `estimate` then says so.


# %% tags=["hide-input"]
def answers_of_a_release(question, declared, seed, **setting):
    _, made = fresh_release(**setting, seed=seed, questions=[question] if declared else None)
    found = (
        estimate(made, **question).set_index(question["by"]).drop(columns=["statistic", "column"])
    )
    return found.assign(rows=textbook(made.synthetic, **question)["estimate"]).reset_index()


question = {"mean": "hours_per_week", "by": "race"}


def by_race(declared, seed):
    own = {"question": question, "declared": declared, "seed": seed}
    return page.stored(answers_of_a_release, **setting, **own).set_index("race")


before = by_race(False, 0)
print(fill(before["note"].iloc[0], 70))
before[["estimate", "low", "high"]].map("{:.1f}".format).replace("nan", "")

# %% [markdown]
# The estimates come from the synthetic rows, and are good only for exploring. The cure must come before
# the release. The holder *declares* the question, and the release measures it
# inside the same budget:
#
# ```python
# asked = [{"mean": "hours_per_week", "by": "race"}]
# made = release(table, epsilon=1, one_row_each=True, questions=asked)
# made.answers
# ```

# %% tags=["hide-input"]
race_truth = textbook(population, **question)["estimate"]
mended = [by_race(True, seed).assign(population=race_truth) for seed in range(samples // 2)]
after = pd.concat(mended)
declared_covers = after["population"].between(after["low"], after["high"])
page.quote(mended=len(mended), covered=int(declared_covers.sum()), declared=len(after))
mended[0][["estimate", "low", "high", "rows", "population"]].map("{:.1f}".format)

# %% [markdown]
# Every group has an interval. A small group has a wide one, which may be all that the schema allows. And
# a 95% interval still misses at times: in {glue:text}`mended` such releases, {glue:text}`covered` of the
# {glue:text}`declared` intervals covered. The column `rows` is the mean of the new synthetic rows. They lie
# inside the intervals, because they were fitted to this measurement too. The price is that the other tables
# get less of the budget.
#
# ## Multiple imputation
#
# Our intervals use the noisy tables, and leave the synthetic rows aside. There is another way, in
# which the analyst keeps her rows and her usual program. She gets *many* synthetic tables, which
# differ as much as our knowledge is uncertain. This is {term}`multiple imputation`. {term}`NAPSU-MQ` is a
# private method of this kind, and we build a small version on its authors' own toy.
#
# The toy has 2,000 people, two fair coins as predictors, and an outcome whose true coefficients are
# 1 and 0, with no intercept. Its whole table has 8 cells, and we measure it once with Gaussian noise.
# (They hide a change of one row, where this book hides one added row. So their noise is $\sqrt 2$ times
# ours at the same $\varepsilon$.)

# %%
toy = pd.MultiIndex.from_product([[0, 1]] * 3, names=["a", "b", "outcome"]).to_frame(index=False)
toy_x, toy_outcome, toy_b = toy[["a", "b"]].to_numpy(), toy["outcome"].to_numpy(), np.array([1, 0])
chance = special.expit(toy_x @ toy_b)
toy_shares, toy_people = np.where(toy_outcome, chance, 1 - chance) / 4, 2000


def toy_sigma(epsilon):
    return np.sqrt(1 / (2 * rho_of_epsilon(epsilon, 1 / toy_people**2)))


seen = measure(toy_shares, toy_people, toy_sigma(0.1), rng)
print(
    f"at ε = 0.1, sigma is {toy_sigma(0.1):.0f}, and the noisy counts are",
    *seen.round().astype(int),
)

# %% [markdown]
# Which populations could have given these counts? Go back through the two steps that made them.
# First undo the noise: the sample's true count was the noisy one, give or take $\sigma$, and it was
# not negative. Then undo the sampling: a count of $k$ comes from a population that expects about
# $k \pm \sqrt{k}$, which a *gamma distribution* describes. If all counts were equally plausible
# beforehand, these two draws give one population from the {term}`posterior`. (NAPSU-MQ needs a
# longer computation, because it joins several tables in one {term}`log-linear model`.)


# %%
def plausible_shares(noisy, sigma, m, rng):
    not_negative = stats.truncnorm(-noisy / sigma, np.inf, loc=noisy, scale=sigma)
    expected = rng.gamma(not_negative.rvs((m, len(noisy)), rng) + 1)
    return expected / expected.sum(axis=1, keepdims=True)


worlds = plausible_shares(seen, toy_sigma(0.1), 100, rng)
estimates, errors = sandwich(rng.multinomial(toy_people, worlds), toy_x, toy_outcome, 0)
pd.DataFrame({"first coefficient": estimates[:4, 0], "its standard error": errors[:4, 0]})

# %% [markdown]
# We drew $m = 100$ populations, and one synthetic table from each. These are the analyst's results
# on four of them. Each table alone claims a small error, but the tables disagree by more than that.
# The disagreement is the information that one table lacked.
#
# Let $\bar q$ be the mean of the $m$ estimates, and $B$ their variance. Part of $B$ is only the
# chance of drawing synthetic rows, which says nothing about the population. That part is $\bar u$,
# the mean of the squared standard errors, and we subtract it. We add $B / m$, because $\bar q$ is a
# mean of only $m$ values:
#
# $$
# T = \Bigl(1 + \frac1m\Bigr) B - \bar u, \qquad \text{interval} = \bar q \pm t \sqrt{T}.
# $$
#
# If $T$ comes out negative, we use $\bar u$ in its place. And since $T$ is itself uncertain, $t$ is
# somewhat more than 1.96. It comes from Student's $t$ distribution, with
# $(m - 1) \, (1 - \bar u / ((1 + 1/m) B))^2$ *degrees of freedom*.


# %%
def combine(estimates, errors):
    m = len(estimates)
    between, within = (1 + 1 / m) * estimates.var(axis=0, ddof=1), (errors**2).mean(axis=0)
    variance = np.where(between > within, between - within, within)
    freedom = (m - 1) * (1 - within / between) ** 2
    reach = stats.t.ppf(0.975, freedom) * np.sqrt(variance)
    return estimates.mean(axis=0) - reach, estimates.mean(axis=0) + reach


low, high = combine(estimates, errors)
b, error = sandwich(seen, toy_x, toy_outcome, toy_sigma(0.1))
print(f"100 tables:   {low[0]:.2f} to {high[0]:.2f}")
print(f"the sandwich: {b[0] - 1.96 * error[0]:.2f} to {b[0] + 1.96 * error[0]:.2f}")

# %% [markdown]
# The two methods reach nearly the same interval by different roads. To compare them properly, we
# give both the same noisy table in each of {glue:text}`repeats` fresh samples. We add two shortcuts
# that a holder might try: one synthetic table, and 100 tables from the one best model, with no
# posterior. The last method is the library's `query`, which spends the same $\varepsilon$ on this
# regression alone.


# %% tags=["hide-input"]
def toy_by_hand(epsilon, repeats):
    rng, sigma, found = np.random.default_rng(0), toy_sigma(epsilon), []

    def plain(counts, sigma=0):
        b, error = sandwich(counts, toy_x, toy_outcome, sigma)
        return b - 1.96 * error, b + 1.96 * error

    def imputed(worlds):
        return combine(*sandwich(rng.multinomial(toy_people, worlds), toy_x, toy_outcome, 0))

    for counts in rng.multinomial(toy_people, toy_shares, repeats):
        noisy = counts + rng.normal(0, sigma, len(counts))
        best = noisy.clip(1) / noisy.clip(1).sum()
        ends = {
            "real rows": plain(counts),
            "one table": plain(rng.multinomial(toy_people, best)),
            "100 tables, no posterior": imputed(np.tile(best, (100, 1))),
            "multiple imputation": imputed(plausible_shares(noisy, sigma, 100, rng)),
            "sandwich": plain(noisy, sigma),
        }
        found += [(name, *each) for name in ends for each in zip(toy_b, *ends[name], strict=True)]
    return pd.DataFrame(found, columns=["method", "truth", "low", "high"])


def toy_by_query(epsilon, repeats):
    rng, found = np.random.default_rng(1), []
    told = {"schema": {name: Categories((0, 1)) for name in toy}, "one_row_each": True}
    for seed in range(repeats):
        table = toy.sample(toy_people, replace=True, weights=toy_shares, random_state=rng)
        given = query(table, epsilon=epsilon, logit="outcome ~ a + b - 1", seed=seed, **told)
        found.append(given[["low", "high"]].assign(method="query", truth=toy_b))
    return pd.concat(found, ignore_index=True)


trials = pd.concat(
    page.stored(step, epsilon=each, repeats=repeats).assign(epsilon=each)
    for each in (0.1, 0.3, 1.0)
    for step in (toy_by_hand, toy_by_query)
)
trials["covers"] = trials["truth"].between(trials["low"], trials["high"])
trials["width"] = trials["high"] - trials["low"]
grouped = trials.groupby(["method", "epsilon"], sort=False)
toy_covers, toy_widths = grouped["covers"].mean().unstack(), grouped["width"].median().unstack()
toy_widths = toy_widths / toy_widths.loc["real rows"]
page.quote(repeats=repeats, toy_chance=f"{196 * np.sqrt(0.95 * 0.05 / (2 * repeats)):.0f}")
shown = {"coverage": toy_covers.map("{:.0%}".format), "width": toy_widths.map("{:.1f}".format)}
pd.concat(shown, axis=1).rename(columns="{}".format).rename_axis(index=None, columns=[None, "ε"])

# %% [markdown]
# The widths are medians, as multiples of the width on the real rows. Chance moves each coverage by
# up to {glue:text}`toy_chance` points.
#
# One table fails, most of all at a small budget. Many tables without a posterior do not help. They
# differ only by the chance of drawing rows, so $T$ is near zero and the degrees of freedom are too.
# The width is then an accident: too small in some samples, and far too large in others.
#
# Multiple imputation and the sandwich both cover, and are about equally wide. That is no surprise,
# since both use all that the same 8 counts can tell. `query` is narrower at the smallest budget. Its
# formula is no better, but its noise is: for a single table,
# [Laplace noise is much smaller](13_answers.ipynb#which-noise) than Gaussian noise.
#
# NAPSU-MQ's authors also tried a regression on Adult, with ten measured pairs of columns. We read
# these figures from their plots, so they are approximate. Their own intervals covered 93 to 97%.

# %% tags=["hide-input"]
theirs = page.published("napsu_adult").set_index("epsilon").rename(index="{:g}".format)
pd.DataFrame(
    {
        "coverage of one synthetic table": theirs["one_table"].map("{:.0%}".format),
        "NAPSU-MQ's width over the real one": theirs["width"].map("{:g}".format),
    }
).T.rename_axis(columns="ε")

# %% [markdown]
# The pattern is the toy's. [The benchmarks](../../book/benchmarks.md#intervals-of-regressions) run our method on that
# regression, with their kind of neighbours.
#
# Which way is better? Multiple imputation lets the analyst use any program, but she must run it $m$
# times and know the rule. It also shares the bootstrap's blindness. Its posterior allows for noise,
# and not for links that its model lacks, so it still gives an interval for a link that was never
# measured. An interval from the noisy tables needs a special program, but that program knows when to
# refuse.
#
# ## Back to the first paper
#
# Taniguchi judged synthesizers by [one regression](../synthesis/08_utility.ipynb), with 28
# coefficients, and by the overlap of its intervals with the real ones, the {term}`CIO`. CTGAN did
# best, and it has no guarantee. We declare that regression at $\varepsilon$ = {glue:text}`epsilon`, on
# the same rows, and score the synthetic rows and the intervals. We also ask `query`, which makes no
# rows. We leave out a coefficient that even the real rows cannot estimate. Any other that gets no
# interval scores 0, so CTGAN's score differs a little from that of Part I.

# %% tags=["hide-input"]
train = split(adult, (0.8, 0.2), seed=0)[0].head(train_rows)
predictors = ["workclass", "education", "race", "age", "hours_per_week"]
formula = f"income=<=50K ~ {' + '.join(predictors)}"


def on_rows(table, train):
    fitted = fit_logit(
        table, target="income", event="<=50K", predictors=predictors, reference=train
    )
    return fitted.coefficients[["lower", "upper"]].set_axis(["low", "high"], axis=1)


def as_terms(answers):
    return answers.set_index(answers["column"].str.replace(r"=(.*)", r"[\1]", regex=True))[
        ["low", "high"]
    ]


def paper_s_regression(table, schema, epsilon, seed):
    told = {"epsilon": epsilon, "one_row_each": True, "schema": schema, "seed": seed}
    made = release(table, questions=[{"logit": formula}], control=0, **told)
    found = {
        "release: rows": on_rows(made.synthetic, table),
        "release: intervals": as_terms(made.answers),
        "query": as_terms(query(table, logit=formula, **told)),
    }
    return pd.concat(found, names=["method", "term"]).reset_index()


real, ends = on_rows(train, train).replace(np.inf, np.nan).dropna(), {}
for seed in range(seeds):
    ends["CTGAN: rows", seed] = on_rows(
        page.stored(synthesize, model=CTGAN(epochs), table=train, seed=seed), train
    )
    ours = page.stored(paper_s_regression, table=train, schema=schema, epsilon=epsilon, seed=seed)
    for method, own in ours.groupby("method", sort=False):
        ends[method, seed] = own.set_index("term")[["low", "high"]]


def judged(own):
    own = own.reindex(real.index)
    widths = (own["high"] - own["low"]) / (real["high"] - real["low"])
    bounded = np.isfinite(widths)
    holds = real.mean(axis=1).between(own["low"], own["high"])
    return {
        "CIO": np.nan_to_num(interval_overlap(real, own)).mean(),
        "Has two ends": bounded.mean(),
        "If so, holds the\nreal estimate": holds[bounded].mean(),
        "If so, width over\nthe real one": widths[bounded].median(),
    }


scored = pd.DataFrame({key: judged(own) for key, own in ends.items()}).T
scored = scored.rename_axis(["method", "seed"])
_, axes = plt.subplots(1, 4, figsize=(7.5, 2.6), sharey=True)
for ax, name in zip(axes, scored, strict=True):
    for method, own in scored[name].groupby("method", sort=False):
        colour = COLOURS["CTGAN" if "CTGAN" in method else "LogLinear"]
        ax.plot(own, [method] * len(own), "o", color=colour, alpha=0.6, clip_on=False)
    ax.set(xlabel=name, xlim=(0, None if "width" in name else 1), ylim=(3.5, -0.5))
cio = scored.groupby("method").mean()
page.quote(
    two_ends=f"{cio['Has two ends']['release: intervals']:.0%}",
    cio_ctgan=f"{cio['CIO']['CTGAN: rows']:.2f}",
    cio_rows=f"{cio['CIO']['release: rows']:.2f}",
    cio_intervals=f"{cio['CIO']['release: intervals']:.2f}",
)
page.show("The paper's regression, with a dot for each run. Only CTGAN has no guarantee.")

# %% [markdown]
# The mean CIO is {glue:text}`cio_ctgan` for CTGAN, {glue:text}`cio_rows` for our rows, and
# {glue:text}`cio_intervals` for our intervals. So a guarantee need not cost anything on the paper's
# own measure. But our release was told the regression, and CTGAN was not. The paper's own run of CTGAN
# scored 0.56, which is more than any of our runs of it.
#
# Now look at the other panels. CIO rewards an interval for being *like* the real one, and not for
# being true. Intervals from rows have about the right width, and often miss. Ours are wider, and
# nearly always hold the real estimate. But only {glue:text}`two_ends` of the release's have two ends. The
# others have an infinite end or none, because the noise hides a rare category. If that is the reference
# category, all the coefficients of its column suffer. An interval that contains the real one, and is $k$ times as
# wide, scores $(1 + 1/k) / 2$. So an honest interval that is three times as wide gets 0.67, and a
# useless one still gets 0.5. [Part I's stricter score](../synthesis/11_beyond.ipynb) punishes width
# more, and so likes an honest interval even less. Neither can replace coverage, with the width beside it.
#
# ## What can go wrong
#
# **Repairing the counts first.** A negative count looks absurd, and it is tempting to set it to zero.
# But the negative noise was there to cancel the positive noise. We count a group of 200 people who are
# spread over 20 cells.

# %%
spread_out = rng.poisson(10, (runs, 20)) + rng.normal(0, sigma, (runs, 20))
totals = {
    "as measured": spread_out.sum(axis=1),
    "negatives set to 0": spread_out.clip(0).sum(axis=1),
}
reach = 1.96 * np.sqrt(200 + 20 * sigma**2)
for name, total in totals.items():
    print(f"{name}: mean {total.mean():.0f}, coverage {np.mean(np.abs(total - 200) < reach):.0%}")

# %% [markdown]
# The repair invents people. Compute with the counts as they were measured, and tidy only the result.
#
# **Groups that are smaller than the noise.** Our formulas divide by the noisy size of a group, and
# treat that size as nearly right. If it could be zero, they fail, and the score equations may have no
# solution at all. The library turns the question
# round: it keeps every value that the noisy counts cannot rule out. The interval can then be as wide
# as all that is possible, which is the honest answer.
#
# **A sample that is not random.** An interval allows for chance and for noise. If a survey missed the
# poor, no formula here brings them back.
#
# ## Summary
#
# - An interval from one synthetic table ignores the noise and the model's bias. More rows make it worse.
# - A bootstrap from the model cannot see a link or a detail that the model lacks.
# - Noisy tables have no bias, and known noise. Use their counts as weights, and add $\sigma^2$ to the
#   variance of each. Bands give bounds.
# - Where nothing was measured, give no interval. Declare the questions that matter before the release.
# - Multiple imputation gives about the same intervals from many synthetic tables, if its model holds.

# %% tags=["remove-input"]
women = (
    lines.query("question == 11 and group == 'Female'")
    .groupby("source")[["covers", "width"]]
    .mean()
)
of_made, of_log = cio.filter(like="rows", axis=0), cio.loc[["release: intervals", "query"]]
valid = toy_covers.loc[["multiple imputation", "sandwich"]]
page.expect(
    {
        "as narrow as the real ones, but they are in the wrong place": women["covers"][
            "synthetic rows"
        ]
        < 0.6
        and abs(women["width"]["synthetic rows"] / women["width"]["real rows"] - 1) < 0.2,
        "and miss more often": women["covers"]["ten times as many"]
        < women["covers"]["synthetic rows"],
        "The real rows keep the promise": harm["coverage"].iloc[0] > 0.92,
        "More rows make it worse": harm["coverage"].is_monotonic_decreasing,
        "the share is right on average": abs(causes["mean"].iloc[0] - truth) < 0.002,
        "The other three models are wrong on average": causes["mean"].iloc[1:] > truth + 0.01,
        "The bootstrap mends the first two": causes["with a bootstrap"].iloc[:2] > 0.92,
        "It does not mend the last two": causes["with a bootstrap"].iloc[2:] < 0.5,
        "The promise is kept": abs(share_covers - 0.95) < 0.025,
        "The 16 counts give the same coefficients": np.allclose(true_b, from_rows),
        "every coefficient is covered about 95% of the time": abs(tested.iloc[:, 1] - 0.95) < 0.025,
        "With wide bands the middles fail": banded["coverage", "middles"][[20, 10]] < 0.5,
        "the bounds cover": banded["coverage", "bounds"] > 0.92,
        "A figure for everybody always gets one": by_grouping["has an interval"]["everybody"] == 1,
        "`estimate` then says so": before["low"].isna(),
        "Every group has an interval": np.isfinite(after["low"]),
        "They lie inside the intervals": mended[0]["rows"].between(
            mended[0]["low"], mended[0]["high"]
        ),
        "One table fails": toy_covers.loc["one table"] < 0.9,
        "Many tables without a posterior do not help": toy_covers.iloc[2, 0] < 0.9
        and toy_widths.iloc[2, -1] > 2,
        "Multiple imputation and the sandwich both cover": valid > 0.92,
        "are about equally wide": np.allclose(*toy_widths.loc[valid.index].to_numpy(), rtol=0.15),
        "is narrower at the smallest budget": toy_widths[0.1]["query"]
        < toy_widths[0.1]["sandwich"],
        "a guarantee need not cost anything on the paper's own measure": cio["CIO"].idxmin()
        == "CTGAN: rows",
        "Intervals from rows have about the right width, and often miss": of_made.iloc[:, 2] < 0.85,
        "nearly always hold the real estimate": of_log.iloc[:, 2] > 0.9,
        "have an infinite end or none": of_log["Has two ends"] < 1,
        "more than any of our runs of it": scored["CIO"]["CTGAN: rows"] < 0.56,
        "The repair invents people": totals["negatives set to 0"].mean() > 250,
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: release-intervals-1
# How large must a count be before the noise makes its interval only 10% wider? Find it for this page's
# $\sigma$, and for a release with twice the $\varepsilon$.
# ```
#
# ```{solution-start} release-intervals-1
# :class: dropdown
# ```
#
# The variance grows from $y$ to $y + \sigma^2$. So we need $(y + \sigma^2) / y = 1.1^2$, which gives
# $y = \sigma^2 / 0.21$.

# %%
for budget in (epsilon, 2 * epsilon):
    variance = 20 / (2 * rho_of_epsilon(budget, 1e-9))
    print(f"ε = {budget:g}: about {round(variance / 0.21, -1):,.0f} people")

# %% [markdown]
# Twice the budget serves groups of about a quarter of the size. For larger groups, privacy is almost
# free: the sample's own error is the larger one.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: release-intervals-2
# A hundred synthetic tables are a burden. Would five do? For the noisy counts `seen`, make the
# interval of the first coefficient 200 times with each of $m$ = 5, 20 and 100. Compare the widths.
# ```
#
# ```{solution-start} release-intervals-2
# :class: dropdown
# ```

# %%
for m in (5, 20, 100):
    many = rng.multinomial(toy_people, plausible_shares(seen, toy_sigma(0.1), m * 200, rng))
    low, high = combine(*sandwich(many.reshape(m, 200, -1), toy_x, toy_outcome, 0))
    least, most = np.quantile((high - low)[:, 0], [0.1, 0.9])
    print(f"m = {m}: 8 of 10 widths are from {least:.1f} to {most:.1f}")

# %% [markdown]
# The noisy counts were the same every time, so all this variation is the method's own. Five tables say
# little about $B$. The interval is then usually wider, and its width is a matter of luck.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: release-intervals-3
# With one yes-or-no predictor, the coefficient is
# $\log y_{11} - \log y_{10} - \log y_{01} + \log y_{00}$, where the first index is the predictor and the
# second is the outcome. Without noise, [its variance](../synthesis/04_overlap.ipynb) is the sum of one
# over each count. Find its standard error when each count has Gaussian noise. Do not call `sandwich`.
# Hint: one more person changes $\log y$ by about $1 / y$.
# ```


# %% tags=["stub"]
def coefficient_error(counts, sigma):
    """The standard error. `counts` is an array of the four noisy counts, which are positive."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_coefficient_error(answer):
    found = answer(np.array([80.0, 20, 50, 50]), 0)
    assert np.isclose(found, 0.1025**0.5), (
        f"Without noise, counts of 80, 20, 50 and 50 give 0.32, not {found:.2f}. "
        "Return a standard error, and not a variance."
    )
    found = answer(np.full(4, 100.0), 10)
    assert np.isclose(found, 0.08**0.5), (
        f"Noise with sigma 10 doubles the variance of a count of 100. Four such counts give 0.28, not {found:.2f}."
    )
    assert np.isclose(answer(np.array([400.0, 100, 100, 25]), 5), 0.10765625**0.5), (
        "The same noise does more harm to a small count. Treat each count on its own."
    )


page.check(check_coefficient_error, coefficient_error)

# %% [markdown]
# ```{solution-start} release-intervals-3
# :class: dropdown
# ```
#
# Each count has the variance $y + \sigma^2$, and the factor $1 / y$ multiplies that by its square.


# %%
def coefficient_error(counts, sigma):
    return np.sqrt(np.sum((counts + sigma**2) / counts**2))


page.check(check_coefficient_error, coefficient_error)

# %% [markdown]
# This is the sandwich for a table of four cells. A common mistake is to put $y + \sigma^2$ into the old
# formula. Noise then acts like more people, and makes the interval *narrower*.


# %%
def noise_as_people(counts, sigma):
    return np.sqrt(np.sum(1 / (counts + sigma**2)))


page.check(check_coefficient_error, noise_as_people)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
