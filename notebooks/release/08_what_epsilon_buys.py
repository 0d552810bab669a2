# %% [markdown]
# # What ε buys
#
# An attack on average people seldom tells a private generator from an ordinary one. So why pay for
# a guarantee? The guarantee is about *every* person, and the people who need it most are the
# unusual ones. On this page we follow one unusual person, and ask of each generator: does its
# release show that she was in the data?
#
# You need [the definition of differential privacy](../diffusion/01_privacy.ipynb), the two rates of
# [a membership attack](07_attacks.ipynb), and [CART](09_cart.ipynb). If you have come straight
# here, read as far as the words "This is what $\varepsilon$ buys". For that, you need only know
# that a *generator*, or synthesizer, learns from a real table and makes an artificial one. Of the
# five that we try, only `LogLinear` has a guarantee.
#
# *The game follows [Stadler, Oprisanu and Troncoso](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - how one person shows through a synthetic table that has no guarantee
# - to play a membership game, and to turn its result into a lower bound on $\varepsilon$
# - what such a game can prove, and what it cannot
# ```

# %% tags=["parameters"]
rows = 49000  # most training rows of the full Adult tables | 2000..49000 | quick: 2000
seeds = 3  # full tables from each generator | 1..25 | quick: 1
epochs = 300  # of the SDV synthesizers | 1..5000 | quick: 5
others = 500  # other people in the game's table | 400..5000
epsilons = [1.0, 8.0, 100.0]  # budgets of the private releases | 1..1000 | quick: [8.0]
shadows = 100  # releases of each world that the attacker learns from | 2..1000 | quick: 2
games = 200  # releases of each world that it is scored on | 2..10000 | quick: 2

# %%
from dataclasses import asdict
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import beta

from privtab.compendium import COLOURS, Page
from privtab.data import Categories, load_adult, split
from privtab.risk import membership_game
from privtab.steward import release
from privtab.synthesizers import CART, CTGAN, TVAE, CopulaGAN, LogLinear, synthesize

page = Page("release/08_what_epsilon_buys", globals(), data="Adult, and a toy")

# %% [markdown]
# ## One woman in Adult
#
# Among the training rows of Adult, exactly one person was born in the Netherlands. Here is a part
# of her row.

# %%
COUNTRY = "Holand-Netherlands"  # as the data spell it
train = split(load_adult(), (0.8, 0.2), seed=0)[0]
is_her = train["native_country"] == COUNTRY
train.loc[is_her, ["age", "sex", "occupation", "native_country", "income"]]

# %% [markdown]
# A generator can learn the name of that country only from her row. So if the name is in a synthetic
# table, she was in the real one. Adult is public, and this does her no harm. In a table of a
# clinic's patients, the same fact would tell the people who know her that she is a patient.
#
# The folded cell counts the rows with her country in
# [Part I's synthetic tables](../synthesis/07_synthesis.ipynb), in tables from CART, and in tables
# from our default private synthesizer, [`LogLinear`](05_measure_then_model.ipynb). Each column of
# the output is one run, with its own seed.


# %% tags=["hide-input"]
def rows_from_her_country(model, table, seed):
    return int((synthesize(model, table, seed)["native_country"] == COUNTRY).sum())


counts = {seed: {} for seed in range(seeds)}
for seed in range(seeds):
    inputs = {"table": train[:rows], "seed": seed}
    for kind in (CTGAN, CopulaGAN, TVAE):
        synthetic = page.stored(synthesize, model=kind(epochs), **inputs)
        counts[seed][kind.__name__] = int((synthetic["native_country"] == COUNTRY).sum())
    for name, model in {"CART": CART(), "LogLinear, ε = 1": LogLinear(epsilon=1.0)}.items():
        counts[seed][name] = page.stored(rows_from_her_country, model=model, **inputs)
counts = pd.DataFrame(counts).rename_axis(columns="seed")
page.quote(ctgan_least=int(counts.loc["CTGAN"].min()), ctgan_most=int(counts.loc["CTGAN"].max()))
counts

# %% [markdown]
# Any number above zero reveals her. CTGAN turns one woman into {glue:text}`ctgan_least` to
# {glue:text}`ctgan_most` rows, because its training gives extra weight to rare categories.
# CopulaGAN does the same, and CART copies her country in some runs. An attack that averages over
# thousands of people notices none of this.
#
# The zeros prove less. {term}`TVAE` has no guarantee, and it loses rare categories only by
# accident. A generator might also hide her country, and still reveal her through some other number.
# We need a test that looks at everything that is published.
#
# ## The game by hand
#
# Imagine two *worlds*. In one, the table holds her row. In the other it does not, and every other
# row is the same. These are the {term}`neighbouring tables` of the definition of privacy. The
# attacker knows all the rows and the whole program. It sees one release, and must say which world
# made it. This is the {term}`membership game`.

# %% tags=["hide-input"]
page.diagram(
    {
        "with": (0, 0, "The table\nwith her", "orange"),
        "without": (0, 1.6, "The table\nwithout her", "orange"),
        "program": (1, 0.8, "The program\nruns on one", "blue"),
        "release": (2, 0.8, "One release", "green"),
        "attacker": (3, 0.8, "The attacker:\nin or out?", "grey"),
    },
    [("with", "program"), ("without", "program"), ("program", "release"), ("release", "attacker")],
    "One game. The attacker knows both tables and the program, but not which table was used, nor the random numbers that the program drew.",
)

# %% [markdown]
# The attacks of the earlier pages looked at one release and many people. This game looks at one
# person and many releases. That is why it can say something about *her*.
#
# Start with a release of one number: how many people were born in her country. The true count is 1
# or 0. We add [Laplace noise](../census/01_pure_dp.ipynb) of scale 1, so $\varepsilon = 1$. Here
# are six releases from each world. They are seeded, as is everything on this page, so they are
# experiments and not private releases.

# %%
rng = np.random.default_rng(0)


def noisy_counts(true_count, releases):
    return true_count + rng.laplace(0, 1, releases)


pd.DataFrame({"with her": noisy_counts(1, 6), "without her": noisy_counts(0, 6)}).T

# %% [markdown]
# The counts with her are larger on average, but the two worlds overlap. No single number here tells
# us its world for certain. The attacker needs a rule: say "in" if the count is above a *threshold*.
# To choose it, the attacker runs the program itself, many times in each world. These practice runs
# are called {term}`shadow releases <shadow release>`.
#
# A rule has two rates. The true-positive rate, or {term}`TPR`, is how often it says "in" when she
# is in. The false-positive rate, or {term}`FPR`, is how often it says "in" when she is out. The
# next cell measures both for five thresholds, on 1,000 shadow releases of each world.

# %%
shadow_in, shadow_out = noisy_counts(1, 1000), noisy_counts(0, 1000)
rules = []
for threshold in range(-1, 4):
    tpr, fpr = np.mean(shadow_in > threshold), np.mean(shadow_out > threshold)
    rules.append({"threshold": threshold, "TPR": tpr, "FPR": fpr, "ratio": tpr / fpr})
pd.DataFrame(rules).set_index("threshold")

# %% [markdown]
# A higher threshold makes fewer false accusations, and also fewer true ones. Look at the last
# column, the TPR divided by the FPR. It rises at first, and then stops rising. However high the
# threshold is, true accusations are not even three times as frequent as false ones.
#
# That is no accident. Differential privacy says that no event is more than $e^\varepsilon$ times as
# likely in one world as in the other, apart from a small allowance $\delta$. "The attacker says in"
# is such an event. Its chance is the TPR in one world, and the FPR in the other. So for every
# attacker and every rule,
#
# $$
# \mathrm{TPR} \le e^\varepsilon \, \mathrm{FPR} + \delta .
# $$
#
# **This is what $\varepsilon$ buys.** Here $e^\varepsilon = 2.72$, and $\delta$ is 0. An attacker
# who wrongly accuses her in 1% of the releases can rightly accuse her in at most 2.72% of them. For
# Laplace noise, the true ratio equals that limit from a threshold of 1 onwards. So a measured ratio
# is about as often above the limit as below it. That is chance, and it is larger at high
# thresholds, which leave few cases to count.
#
# ### From an attack to a lower bound
#
# We can also read the formula backwards. Solving it for $\varepsilon$ gives
#
# $$
# \varepsilon \ge \log \frac{\mathrm{TPR} - \delta}{\mathrm{FPR}} .
# $$
#
# A successful attack thus proves that $\varepsilon$ is *at least* some value, which we call its
# *lower bound*. This is the idea of [Part II's audit](../diffusion/14_attacks.ipynb). But we have
# only measured the rates, and we have just seen that a measured ratio can be too high. Two
# precautions keep chance out of the proof.
#
# 1. We fix the threshold, here at 1, and then score it on *new* releases. If we chose the best of
#    many thresholds and scored it on the same releases, we would be choosing the luckiest.
# 2. We use the lowest TPR and the highest FPR that could reasonably give our counts. These are the
#    {term}`Clopper–Pearson limits`.
#
# What is "reasonably"? Suppose that the attacker says "in" in $k$ of $n$ games with her. The lower
# limit is the TPR at which $k$ or more successes have a chance of only 2.5%. Any smaller TPR would
# make our result a rare piece of luck. The upper limit of the FPR is defined in the same way, from
# the other side. Each is wrong with a chance of 2.5% at most, so both are right with a chance of at
# least 95%. SciPy's `beta.ppf` computes them, as it did in Part II.

# %%
n = 1000
right = np.sum(noisy_counts(1, n) > 1)
wrong = np.sum(noisy_counts(0, n) > 1)
least_tpr = beta.ppf(0.025, right, n - right + 1)
most_fpr = beta.ppf(0.975, wrong + 1, n - wrong)
print(f"In {n:,} games of each world: {right} true and {wrong} false positives")
print(f"TPR is at least {least_tpr:.3f}, and FPR is at most {most_fpr:.3f}")
print(f"So epsilon is at least {np.log(least_tpr / most_fpr):.2f}, with 95% confidence")

# %% [markdown]
# Each limit is a little less favourable to the attacker than the measured rate. The lower bound is
# a little below the true $\varepsilon$ of 1, as it should be. A bound above 1 would be evidence
# that the program breaks its promise.
#
# ## The game on whole pipelines
#
# A real release is a folder of files, and not one number. We call everything from the input file to
# the published folder a *pipeline*. The library's `membership_game` takes a pipeline as a function,
# and runs it in both worlds. Its attacker does what we did, with one more step at the start.
#
# 1. It turns every public file into numbers, which we call *clues*. They are: how many synthetic
#    rows resemble her, every number and word in the {term}`ledger`, the content of the model, and
#    how far the noisy counts that would include her are above the counts of the other people.
# 2. A {term}`classifier` learns from the shadow releases which clues matter. It gives a release a
#    *score*, which is its estimate of the chance that she is in. This score takes the place of our
#    noisy count.
# 3. It fixes a threshold on the shadow releases, and is then scored on new ones.
#
# The game needs hundreds of releases, so we make the table small: two columns of Adult, with her
# and {glue:text}`others` other people. Every pipeline publishes the same number of rows in both
# worlds. Otherwise the attacker could simply count them. Here are two pipelines. Each reads a file,
# and writes into a folder named `public`.

# %%
columns = ["sex", "native_country"]
table, person = train.loc[~is_her, columns][:others], train.loc[is_her, columns].iloc[0]
page.quote(others=others, games=games)


def cart(file, folder, seed):
    (folder / "public").mkdir(parents=True)
    synthetic = CART().fit(pd.read_csv(file), seed=seed).sample(others, seed=seed)
    synthetic.to_csv(folder / "public" / "synthetic.csv", index=False)


def private(file, folder, seed, **settings):
    stated = {"one_row_each": True, "header_row": 1}
    made = release(file, **stated, control=0, rows=others, seed=seed, **settings)
    made.write(folder, report=False)


# %% [markdown]
# `private` is what `privtab release` does. It sets no {term}`control rows` aside, so that her row
# is always used.
#
# We also plant two leaks, to see whether the game finds them. Both are mistakes that a careful
# person could make, and both pipelines still claim $\varepsilon = 1$. The first reads the list of
# countries from the private rows, and passes it on as public knowledge. The second knows that
# $\delta$ should be well below one over the number of rows $n$. So it sets $\delta = 1/n^2$, with
# the exact $n$. Before you read on, ask yourself where each mistake could show.


# %%
def listed_countries(file, folder, seed, epsilon):
    countries = sorted(pd.read_csv(file)["native_country"].unique())
    private(file, folder, seed, epsilon=epsilon, schema={"native_country": Categories(countries)})


def delta_from_rows(file, folder, seed, epsilon):
    private(file, folder, seed, epsilon=epsilon, delta=1 / len(pd.read_csv(file)) ** 2)


# %% tags=["hide-input"]
def play(pipeline, settings, shadows, games, seed):
    sizes = {"shadows": shadows, "games": games, "delta": 1 / others**2}
    return asdict(membership_game(partial(pipeline, **settings), table, person, **sizes, seed=seed))


# %% [markdown]
# The folded function `play` passes one pipeline to `membership_game`. Each game uses the largest
# $\delta$ that any of the pipelines claims. The folded cells play it for CART, for the two leaks,
# and for our own pipeline at several budgets. A large leak shows quickly, so the planted leaks get
# a quarter of the releases.
#
# In the table, the {term}`AUROC` is the chance that a release with her scores above a release
# without her. Its 95% interval follows it. The figure shows the scores themselves.

# %% tags=["hide-input"]
full = {"shadows": shadows, "games": games}
short = {name: max(count // 4, 2) for name, count in full.items()}
LEAKS = {"leak: listed countries": listed_countries, "leak: δ from the rows": delta_from_rows}
OURS = {f"LogLinear, ε = {epsilon:g}": epsilon for epsilon in sorted(epsilons)}
entries = {"CART": (cart, {}, full)}
entries |= {name: (leak, {"epsilon": 1.0}, short) for name, leak in LEAKS.items()}
entries |= {name: (private, {"epsilon": epsilon}, full) for name, epsilon in OURS.items()}
played = pd.DataFrame(
    [
        page.stored(play, pipeline=pipeline, settings=settings, **sizes, seed=0)
        | {"claim": settings.get("epsilon", np.inf), "games": sizes["games"]}
        for pipeline, settings, sizes in entries.values()
    ],
    index=list(entries),
)
played[["games", "auroc", "lower", "upper", "caught"]].set_axis(
    ["games in each world", "AUROC", "95% from", "to", "TPR at 1% FPR"], axis=1
)

# %% tags=["hide-input"]
lines = -(-len(played) // 3)
_, axes = plt.subplots(lines, 3, figsize=(7.5, 2.3 * lines + 0.4), sharex=True, squeeze=False)
for ax in axes.flat[len(played) :]:
    ax.set_visible(False)
for ax, (name, game) in zip(axes.flat, played.iterrows(), strict=False):
    bins = np.linspace(0, 1, 26)
    ax.hist(game["outside"], bins, color=COLOURS["independent"], alpha=0.6, label="without her")
    ax.hist(game["inside"], bins, color=COLOURS["paper"], histtype="step", lw=1.8, label="with her")
    ax.set_title(name)
plt.setp(axes[-1], xlabel="The attacker's score")
plt.setp(axes[:, 0], ylabel="Releases")
plt.figlegend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=2)
tight, loose = played.loc[list(OURS)].iloc[0], played.loc[list(OURS)].iloc[-1]
page.quote(
    cart_caught=f"{played.loc['CART', 'caught']:.0%}",
    cart_auroc=f"{played.loc['CART', 'auroc']:.2f}",
    private_epsilon=f"{tight['claim']:g}",
    private_caught=f"{tight['caught']:.1%}",
    private_auroc=f"{tight['auroc']:.2f}",
    huge_epsilon=f"{loose['claim']:g}",
    huge_caught=f"{loose['caught']:.0%}",
)
page.show("The scores of the two worlds. Where they overlap, the attacker cannot tell them apart.")

# %% [markdown]
# In each panel, the grey bars are the releases without her, and the orange line shows those with
# her. A score that only one world gives is a sure answer.
#
# **CART exposes her.** The attacker is sure of her in {glue:text}`cart_caught` of the releases.
# Those are the releases in which she was a {term}`donor` of the country. The last page predicted
# this share: it is about $1 - 1/e$.
#
# **A small budget hides her.** At $\varepsilon$ = {glue:text}`private_epsilon` the same attacker,
# with more files to read, has an AUROC of {glue:text}`private_auroc`, where guessing gives 0.5. At
# 1% false positives it finds her in {glue:text}`private_caught` of the releases. That share rests
# on a handful of games, so it is rough.
#
# **A huge budget does not.** The two worlds move apart as the budget grows. A middle budget shows
# in the AUROC first: the attacker is right more often than a guess, but is seldom sure. That
# describes this attacker only. The guarantee at such a budget would allow far more. At
# $\varepsilon$ = {glue:text}`huge_epsilon` the attacker finds her in {glue:text}`huge_caught` of
# them. So the attacker is able to read our files, and it is the noise that stops it. The words
# "differentially private" mean little without the value of $\varepsilon$.
#
# ## Did each pipeline keep its promise?
#
# The next figure draws the TPR against the FPR, for every threshold. A curve on the diagonal is
# guessing, and a curve through the top left corner is a perfect attack. The shaded region is what
# the claimed $\varepsilon$ forbids.
#
# Its border has two straight parts. The steep one is our formula. The other comes from the event
# "the attacker says out", which has the chance $1 - \mathrm{FPR}$ without her, and
# $1 - \mathrm{TPR}$ with her. The definition limits this event too:
#
# $$
# 1 - \mathrm{FPR} \le e^\varepsilon (1 - \mathrm{TPR}) + \delta .
# $$
#
# Move the slider to a planted leak, and see its curve run through the forbidden region.


# %% tags=["hide-input"]
def draw_curve(name):
    game, rates = played.loc[name], np.append(0, np.geomspace(1e-6, 1, 600))
    cuts = np.append(np.unique(game["inside"] + game["outside"])[::-1], -1)
    fpr, tpr = ([np.mean(np.array(game[x]) > cut) for cut in cuts] for x in ("outside", "inside"))
    plt.figure(figsize=(6.5, 3.8))
    if game["claim"] < np.inf:
        factor = np.exp(min(game["claim"], 50))
        limit = np.minimum(factor * rates, 1 - (1 - rates) / factor)
        plt.fill_between(rates, limit, 1, color=COLOURS["paper"], alpha=0.2, label="forbidden by ε")
    plt.plot([0, 1], [0, 1], ":", color=COLOURS["independent"], label="guessing")
    plt.plot(fpr, tpr, color=COLOURS["real"], label="the attacker")
    plt.gca().set(xlabel="False positive rate", ylabel="True positive rate", title=name)
    plt.legend(loc="lower right")
    claim = f"claims ε = {game['claim']:g}" if game["claim"] < np.inf else "claims no ε"
    return f"This pipeline {claim}. The game proves that ε is at least {game['lower_bound']:.2f}."


page.control("Pipeline", list(played.index), draw_curve, start=1 + len(LEAKS))

# %% [markdown]
# A curve can touch the region by chance. The lower bound allows for chance, as it did in our toy,
# so the next table uses it for the verdict. A claim is *refuted* if the lower bound is above it.
# The *ceiling* is the bound that a perfect attacker would get from so many games. The last column
# names the clue that best separated the shadow releases. It means nothing where the attack failed.
# A clue is named by its file, and then by its place in that file. For example, "charges 3 mechanism
# number 1" is a number in the description of one charge's noise. CART makes no claim, so there is
# nothing to refute.

# %% tags=["hide-input"]
page.quote(
    ceiling=f"{tight['ceiling']:.1f}",
    cart_bound=f"{played.loc['CART', 'lower_bound']:.1f}",
    leak_bound=f"{played.loc[list(LEAKS), 'lower_bound'].min():.1f}",
    private_bound=f"{tight['lower_bound']:.2f}",
    huge_bound=f"{loose['lower_bound']:.1f}",
)
verdicts = played.assign(refuted=played["lower_bound"] > played["claim"])
assert not verdicts.loc[list(OURS), "refuted"].any()
shown = verdicts[["claim", "lower_bound", "ceiling", "refuted", "clue"]]
shown = shown.assign(claim=shown["claim"].map("{:g}".format).replace("inf", "none"))
shown.rename(columns={"claim": "claimed ε", "lower_bound": "lower bound"})

# %% [markdown]
# Both planted leaks are caught: they claim 1, and the game proves at least {glue:text}`leak_bound`.
# Look at where the clues are: in the ledger, and not in the synthetic rows. In the first leak, one
# more country changes how the budget is divided, and so the scale of the noise that the ledger
# prints. In the second, the printed $\delta$ gives the number of rows. This is why a guarantee must
# cover the whole folder.
#
# Part II's experiments follow their paper, and compute $\delta = 1/n$ from the table in the same
# way. That is harmless only because the sizes of Adult and Cardio are public. For your own table,
# choose a fixed $\delta$, such as the default of $10^{-9}$.
#
# Our own pipeline stays below its claim at every budget. CART's $\varepsilon$ is at least
# {glue:text}`cart_bound`. In truth it is infinite, since her country can never appear without her:
# the true FPR of that attack is 0.
#
# ## What can go wrong
#
# **A game cannot refute a large claim.** Suppose that the attacker makes no false accusation in any
# game. Its true FPR could still be small and positive, so the upper limit is above zero. With
# {glue:text}`games` games in each world, even a perfect attacker proves only {glue:text}`ceiling`.
# Our releases with a larger budget than that could not have failed. Only the smallest budget was
# really tested.
#
# **A low bound is not a proof of privacy.** It says that this attacker failed, on this person, in
# this small table. A slightly wrong scale of noise would pass, and so would a leak in a column of
# dates. The guarantee comes from the proof, and the game looks for mistakes in the program.
#
# **The game gives the attacker more than real life does.** A real attacker seldom knows every other
# row, and most people are less unusual than she is. But the attack on CART needs no other row at
# all: it is enough to search the table for her country.
#
# ## Summary
#
# - Generators without a guarantee can publish a value that belongs to one person.
# - $\varepsilon$ limits every attacker, on every person: TPR $\le e^\varepsilon$ FPR $+\ \delta$.
# - A membership game with shadow releases gives a lower bound on $\varepsilon$. It finds leaks in
#   any public file, but only up to its ceiling.
# - A small $\varepsilon$ hides an unusual person, and a huge one does not.

# %% tags=["remove-input"]
page.expect(
    {
        "CTGAN turns one woman into": counts.loc["CTGAN"].max() > 1,
        "CopulaGAN does the same": counts.loc["CopulaGAN"].max() > 1,
        "CART copies her country in some runs": counts.loc["CART"].max() > 0,
        "CART exposes her": played.loc["CART", "caught"] > 0.2,
        "The last page predicted this share": abs(played.loc["CART", "caught"] - 0.63) < 0.1,
        "A small budget hides her": tight["claim"] <= 2 and tight["lower"] < 0.55,
        "A huge budget does not": loose["claim"] >= 20 and loose["caught"] > 0.1,
        "Both planted leaks are caught": verdicts.loc[list(LEAKS), "refuted"],
        "Only the smallest budget was really tested": list(
            verdicts.loc[list(OURS)].eval("claim < ceiling")
        )
        == [True] + [False] * (len(OURS) - 1),
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: release-buys-1
# Write `ceiling(games)`, the lower bound of an attacker who is right in every game. How many games
# in each world would it take to refute a claim of $\varepsilon = 8$?
# ```
#
# ```{solution-start} release-buys-1
# :class: dropdown
# ```
#
# An attacker with a TPR of $t$ wins all $n$ games with the chance $t^n$. The lower limit makes this
# chance 2.5%, so it is $t = 0.025^{1/n}$. By the same argument, the upper limit of the FPR is
# $1 - t$. The bound is the logarithm of their ratio.


# %%
def ceiling(games):
    least_tpr = 0.025 ** (1 / games)  # a lower TPR would seldom win every game
    return np.log(least_tpr / (1 - least_tpr))


sizes = np.arange(1, 100_000)
print(f"{games} games prove at most {ceiling(games):.1f}")
print(f"Refuting 8 takes {sizes[ceiling(sizes) > 8][0]:,} games")

# %% [markdown]
# Each further unit of $\varepsilon$ needs $e$ times as many games. So test a program at a small
# budget, where a leak stands out.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: release-buys-2
# An office publishes the count of each country, with no noise, but leaves out every count below 10.
# It also publishes the total. Write this as a pipeline, and play the game. Is she safe?
# ```
#
# ```{solution-start} release-buys-2
# :class: dropdown
# ```
#
# The pipeline has no randomness, so a few shadow releases are enough.


# %%
def suppressed(file, folder, seed):
    found = pd.read_csv(file)["native_country"].value_counts()
    shown = pd.concat([found[found >= 10], pd.Series({"total": found.sum()})])
    (folder / "public").mkdir(parents=True)
    shown.to_json(folder / "public" / "counts.json")


game = membership_game(suppressed, table, person, shadows=3, games=50, seed=0)
print(f"AUROC {game.auroc:.2f}, epsilon at least {game.lower_bound:.1f}, from {game.clue!r}")

# %% [markdown]
# No. Her country is never shown, but the exact total is one larger with her, and the attacker names
# that clue. It wins every game, so its bound is the ceiling for 50 games. Against an attacker who
# knows the other rows, any exact number that her row changes is enough.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: release-buys-3
# In Part II's project you turned two rates into a bound. Now write the whole game, with its choice
# of a threshold, for a program that releases one number. `program(true_count, releases)` returns an
# array of so many releases, as `noisy_counts` does. In `audit(program, n)`, draw `n` shadow
# releases of each world. Among the thresholds 0, 0.5, 1, …, 3, choose the one with the highest
# lower bound on those. Then return its lower bound on `n` new releases of each world. Take
# $\delta = 0$, and return 0 if the attack proves nothing. Take care when there are no true
# positives, or when every release is a false positive: the limits are then 0 and 1.
# ```


# %% tags=["stub"]
def audit(program, n):
    """A lower bound on the program's epsilon, with 95% confidence. It is never negative."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_audit(answer):
    noise = np.random.default_rng(0)
    found = answer(lambda count, releases: np.full(releases, float(count)), 200)
    assert abs(found - 3.98) < 0.02, (
        f"A count with no noise must reach the ceiling, 3.98 for 200 games. You give {found:.2f}. Use both Clopper–Pearson limits, at 2.5% each."
    )
    found = answer(lambda count, releases: np.full(releases, 0.7), 200)
    assert found == 0, f"A constant proves nothing, so return 0. You give {found:.2f}."
    found = answer(lambda count, releases: count + noise.laplace(0, 0.5, releases), 20_000)
    assert 1.7 < found < 2.05, (
        f"Laplace noise of scale 0.5 has ε = 2. A good threshold proves nearly that, but you give {found:.2f}."
    )

    drawn = {0: 0, 1: 0}

    def lucky_at_first(count, releases):
        """After 200 releases of each world, only a higher threshold tells them apart."""
        places = drawn[count] + np.arange(releases)
        drawn[count] += releases
        return np.where(places < 200, count, count + 2.2)

    assert answer(lucky_at_first, 200) == 0, (
        "A threshold that worked only on the shadow releases proves nothing. Choose it on those, and score it on new releases."
    )


page.check(check_audit, audit)

# %% [markdown]
# ```{solution-start} release-buys-3
# :class: dropdown
# ```
#
# One helper turns a threshold and two sets of releases into a bound. We call it on the shadow
# releases to choose the threshold, and once more on new releases for the answer.


# %%
def bound(inside, outside, threshold):
    n = len(inside)
    right, wrong = np.sum(inside > threshold), np.sum(outside > threshold)
    if right == 0 or wrong == n:
        return 0.0
    least_tpr = beta.ppf(0.025, right, n - right + 1)
    most_fpr = beta.ppf(0.975, wrong + 1, n - wrong)
    return max(0.0, np.log(least_tpr / most_fpr))


def audit(program, n):
    inside, outside = program(1, n), program(0, n)
    best = max(np.arange(0, 3.5, 0.5), key=lambda threshold: bound(inside, outside, threshold))
    return bound(program(1, n), program(0, n), best)


page.check(check_audit, audit)

# %% [markdown]
# A common mistake is to return the best bound that was found on the shadow releases. Each of the
# seven bounds has its own chance of being too high, and the maximum picks the luckiest. The 95% is
# then no longer assured, and an honest program may be accused.


# %%
def best_on_shadows(program, n):
    inside, outside = program(1, n), program(0, n)
    return max(bound(inside, outside, threshold) for threshold in np.arange(0, 3.5, 0.5))


page.check(check_audit, best_on_shadows)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
