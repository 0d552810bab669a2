# %% [markdown]
# # Build it: private bounds and categories
#
# Before a generator can train, it must know what each column may hold. Which categories exist? How
# small and how large can a number be? The answers are called the column's {term}`domain`. Most
# programs read the domain from the rows, with `unique()`, `min()` and `max()`. That step comes
# before {term}`DP-SGD` begins, so DP-SGD does not protect it. Can we learn a domain privately?
#
# We need the [Gaussian mechanism and δ](../census/02_approximate_dp.ipynb), and the budget $\rho$
# of [zCDP](../census/04_zcdp.ipynb). This page has no neural network.
#
# ```{admonition} You will learn
# :class: tip
# - how an exact maximum or a rare category gives a person away
# - to publish the common categories, with a threshold that you derive from δ
# - to find the bounds of a number from noisy counts
# - what this costs, and who is left out
# ```

# %% tags=["parameters"]
epsilon = 1.0  # the budget for learning both columns | 0.5..10
delta = 1e-6  # the δ of the guarantee | 1e-12..0.0001

# %%
import re
from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import norm

from privtab.compendium import Page
from privtab.privacy import rho_of_epsilon
from privtab.synthesizers import PrivateDiffusion

page = Page("diffusion/17_build_domain", globals(), data="a generated table of workers")

# %% [markdown]
# ## The harm
#
# We invent a survey of 5,000 workers in a town. Each has a `job` and a weekly `pay`. The last row
# is the town's only judge, who earns far more than anyone else. We also make the
# {term}`neighbouring table <neighbouring tables>` in which she did not take part.

# %%
rng = np.random.default_rng(0)
staff = {"nurse": 2200, "clerk": 1500, "driver": 900, "cook": 310, "baker": 80, "pilot": 9}
jobs = rng.permutation(np.repeat(list(staff), list(staff.values())))
pay = rng.lognormal(np.log(400), 0.22, len(jobs)).round().astype(int)
without_her = pd.DataFrame({"job": jobs, "pay": pay})
with_her = pd.concat([without_her, pd.DataFrame({"job": ["judge"], "pay": [9750]})])

for name, table in {"without her": without_her, "with her": with_her}.items():
    print(f"{name}: pay from {table['pay'].min()} to {table['pay'].max()}")
    print("   jobs:", ", ".join(sorted(table["job"].unique())))

# %% [markdown]
# The output is the domain as an ordinary program would read it. It shows two leaks. The list of
# jobs says that the judge took part. The maximum is not a summary of many people: it is her pay,
# exactly.
#
# Would anyone see the domain? Yes. It is saved inside the model, and it shapes the samples. A
# generator can write "judge" only if that word is on its list. So one such row in the synthetic
# table proves that she was in the real one.
#
# Recall that {term}`differential privacy` limits the *ratio* of the chances of an output under two
# neighbouring tables. Here the chance of "judge" is positive with her, and zero without her. No
# finite ε bounds that ratio, however much noise the training adds. Nor can δ cover it, since δ
# allows only a very rare failure, and this one is likely.
#
# The best cure is to use no rows at all. A questionnaire may list the possible jobs, and a law may
# set the least pay. A statement of each column's domain is called a {term}`schema`, and one that
# comes from such public knowledge costs no budget. The rest of this page is for the columns where
# we have no such knowledge.
#
# ## The plan
#
# We make three queries, and every one is a {term}`histogram`: a list of counts, where each row is
# counted in at most one place.

# %% tags=["hide-input"]
page.diagram(
    {
        "job": (0, 0, "The private jobs", "orange"),
        "counts": (0, 1, "1. A noisy count of\neach job that occurs", "blue"),
        "threshold": (0, 2, "Drop the counts\nbelow a threshold", "grey"),
        "list": (0, 3, "A list of categories", "green"),
        "pay": (1, 0, "The private pay", "orange"),
        "powers": (1, 1, "2. Noisy counts between\nthe powers of two", "blue"),
        "zoom": (1, 2, "3. Noisy counts in finer bins,\nwhere the rows lie", "blue"),
        "bounds": (1, 3, "A lower and an upper bound", "green"),
    },
    [
        ("job", "counts"),
        ("counts", "threshold"),
        ("threshold", "list"),
        ("pay", "powers"),
        ("powers", "zoom"),
        ("zoom", "bounds"),
    ],
    "Learning a domain. Only the three blue steps read the rows, and each of them adds noise.",
)

# %% [markdown]
# Adding or removing a row changes one count of a histogram by one, so its {term}`sensitivity` is 1.
# Gaussian noise with standard deviation $\sigma$ on every count then costs $1 / (2 \sigma^2)$ of
# the {term}`zCDP` budget $\rho$. If each of the three queries gets a third of the budget,
#
# $$
# \sigma = \sqrt{\frac{1}{2 \, (\rho / 3)}}.
# $$
#
# We convert our $(\varepsilon, \delta)$ into $\rho$ with only half of δ. The next section needs the
# other half, which we call $\delta_t$. All the noise on this page comes from a seed, so that you
# can repeat it. That makes the page an experiment. A real release must use secret noise.

# %%
delta_t = delta / 2
rho = rho_of_epsilon(epsilon, delta - delta_t)
sigma = np.sqrt(1 / (2 * rho / 3))
print(f"the budget: epsilon = {epsilon:g}, delta = {delta:g}")
print(f"rho = {rho:.4f}, and each count gets noise with sigma = {sigma:.1f} rows")

# %% [markdown]
# Noise of that size is nothing beside 2,200 nurses, and it is large beside one judge.
#
# ## Categories: noise is not enough
#
# Here is a first attempt. We count each job, and add noise to each count.


# %%
def noisy_counts(values):
    counts = values.value_counts().sort_index()
    return counts + rng.normal(0, sigma, len(counts))


attempt = noisy_counts(with_her["job"])
pd.DataFrame({"true count": with_her["job"].value_counts(), "noisy count": attempt.round()}).astype(
    int
)

# %% [markdown]
# The noise hides the judge's *count*. But the table still has a line called "judge", and without
# her it would have no such line. The Gaussian mechanism assumes that both neighbouring tables give
# the same list of counts. That holds when the list is public, because a job that nobody holds then
# gets a noisy zero. We cannot give a noisy zero to every word that somebody might type.
#
# So we add a second step. We publish a value only if its noisy count reaches a {term}`threshold`
# $\tau$. A value that passes is called a {term}`common value`. How high must $\tau$ be?
#
# ## The threshold, from δ
#
# Add one person to a table. There are two cases.
#
# 1. **Somebody else already holds her value.** Both tables give the same list, and one count
#    differs by one. This is the ordinary Gaussian mechanism. Dropping the small counts afterwards
#    is {term}`post-processing`, which costs nothing.
# 2. **She alone holds her value.** The list has one more line, with a true count of 1. If that line
#    is dropped, the output has the same distribution as without her. If it is published, she is
#    exposed.
#
# We cannot make the exposure impossible, since Gaussian noise can take any value. But a rare
# failure is what δ allows. Write $Z$ for a standard normal draw, so that her noisy count is
# $1 + \sigma Z$. We require
#
# $$
# P(1 + \sigma Z \ge \tau) = \delta_t.
# $$
#
# Let $\Phi(z)$ be the chance that $Z$ is below $z$. The left side is
# $1 - \Phi((\tau - 1) / \sigma)$. Solving for the threshold gives
#
# $$
# \tau = 1 + \sigma \, \Phi^{-1}(1 - \delta_t).
# $$
#
# For example, take $\sigma = 10$ and $\delta_t = 10^{-6}$. A normal draw exceeds 4.75 once in a
# million times, so $\tau = 1 + 47.5 = 48.5$. Except with chance $\delta_t$, the method behaves like
# the Gaussian mechanism. So we add $\delta_t$ to the δ of the noise, and the two halves make our
# whole δ.
#
# In SciPy, `norm.isf(p)` is $\Phi^{-1}(1 - p)$.


# %%
def threshold(sigma, chance):
    return 1 + sigma * norm.isf(chance)


def common_values(values):
    noisy = noisy_counts(values)
    return noisy[noisy >= tau]


tau = threshold(sigma, delta_t)
common = common_values(with_her["job"])
print(f"threshold: {tau:.1f} rows")
print("published:", common.round().astype(int).to_dict())

# %% [markdown]
# The judge is gone, and so are the nine pilots. The large groups are all there, with nearly the
# right counts. A synthesizer can put all the dropped values under one shared label, such as
# "(other)".
#
# A chance of one in millions is too small to test by simulation. So we test the formula with larger
# chances. We draw the noisy count of a value that one person holds, a million times, and see how
# often it passes.

# %%
alone = 1 + rng.normal(0, sigma, 1_000_000)
for chance in (0.1, 0.01, 0.001):
    limit = threshold(sigma, chance)
    print(f"allowed {chance}: threshold {limit:.1f}, passed {np.mean(alone >= limit):.4f}")

# %% [markdown]
# Each measured share is close to the allowed chance. Notice also how slowly the threshold rises. A
# chance that is a hundred times smaller needs a threshold less than three times as high.
#
# Which groups get through? A value that $m$ people hold is published with probability
# $\Phi((m - \tau) / \sigma)$. The next figure draws that for three budgets.

# %% tags=["hide-input"]
holders = np.geomspace(1, 1000, 300)
plt.figure(figsize=(7, 3))
for budget in (4, 1, 0.25):
    noise = np.sqrt(3 / (2 * rho_of_epsilon(budget, delta - delta_t)))
    passing = norm.cdf((holders - threshold(noise, delta_t)) / noise)
    plt.semilogx(holders, passing, label=f"ε = {budget:g}")
plt.xticks([1, 10, 100, 1000], ["1", "10", "100", "1,000"])
plt.gca().set(xlabel="People who hold the value", ylabel="Chance that it is published")
plt.legend()
page.show("The chance that a category is published, by the size of its group.")

# %% [markdown]
# Each curve passes one half at its threshold. A group of half that size is published only rarely,
# and a group of twice that size almost always is. A smaller budget moves the curve to the right, so
# more groups are lost. The size of the table appears nowhere in the formula. What matters is how
# many people hold a value, and not what share of the table they are.
#
# ## Bounds: why not a noisy maximum?
#
# For a number, it is tempting to add noise to the maximum. But one new row can raise the maximum by
# any amount, so its sensitivity is unlimited. [Clamping](../foundations/02_sensitivity.ipynb) would
# limit it, but clamping needs bounds, and bounds are what we are looking for.
#
# So we change the question. We do not ask for the largest value. We ask *where many values lie*,
# and counts can answer that. We cut the number line into intervals, called {term}`bins <bin>`, and
# count the rows in each.
#
# The bins must be chosen without looking at the rows. We do not know whether the values are near 10
# or near ten million, so bins of equal width would be either too coarse or too many. Instead we put
# the edges at the powers of two: 0, 1, 2, 4, 8 and so on. Only 41 such bins cover every value from
# 0 to about a million million, and each bin ends at only twice the value where it starts (except
# the first). In pandas, a list of bins is an `IntervalIndex`.

# %%
edges = np.append(0, 2 ** np.arange(41))
powers = pd.IntervalIndex.from_breaks(edges, closed="left")  # a bin includes its left edge


def noisy_histogram(values, bins):
    places = bins.get_indexer(values)  # each value's bin, or -1 if it is in none
    counts = np.bincount(places[places >= 0], minlength=len(bins))
    return pd.Series(counts + rng.normal(0, sigma, len(bins)), bins)


first = noisy_histogram(with_her["pay"], powers)
first.iloc[6:16].round().astype(int).rename_axis("pay").to_frame("noisy count")

# %% [markdown]
# These are ten of the bins. The label `[256, 512)` means from 256 up to, but not including, 512. A
# few bins hold nearly all the people, whom we shall call *the crowd*. The others show small
# positive or negative counts, which are noise. The judge is in the bin from 8,192 to 16,384, and
# nothing sets that bin apart from the empty ones.
#
# This list of bins is public, and the empty bins get noise too. So the whole histogram may be
# published, and no $\delta_t$ is needed. We still want a threshold, but now for *accuracy*. We say
# that a bin *stands out* if its noisy count is above this threshold. If an empty bin near a million
# stood out by chance, our upper bound would be useless. With $B$ bins, we allow each a chance of
# $\beta / B$ to pass by mistake. The chance that any of them does is then at most $\beta$:
#
# $$
# \tau_{\text{bins}} = \sigma \, \Phi^{-1}(1 - \beta / B).
# $$


# %%
def standing_out(noisy, beta=0.001):
    return noisy[noisy > sigma * norm.isf(beta / len(noisy))]


def bounds(kept):
    return int(kept.index.left.min()), int(kept.index.right.max())


occupied = standing_out(first)
print(f"{len(occupied)} bins stand out, so the bounds are {bounds(occupied)}")

# %% [markdown]
# These bounds are private, but rough. The lowest bin and the highest bin are wide, and the crowd
# may fill only a small part of each.
#
# ## Zooming in
#
# The third query cuts each occupied bin into eight pieces, and counts again. Its bins depend on
# the answer to the second query. That is allowed, because that answer is already noisy and paid
# for: {term}`composition` covers queries that are chosen from earlier answers. All the pieces
# form one histogram, so together they cost the same as one count.


# %%
def pieces_of(bins):
    pieces = []
    for wide in bins:
        cuts = np.linspace(wide.left, wide.right, 9)
        pieces += pairwise(cuts)  # each cut with the next one: eight (start, end) pairs
    return pd.IntervalIndex.from_tuples(pieces, closed="left")


second = noisy_histogram(with_her["pay"], pieces_of(occupied.index))
fine = standing_out(second)
low, high = bounds(fine)
inside = with_her["pay"].between(low, high).mean()
print(f"the bounds are now {low} and {high}, and they hold {inside:.1%} of the rows")

# %% [markdown]
# The bounds are tighter, and they still hold nearly everybody. (We computed that share from the
# private rows, to judge the method. A real release would not publish it.) The next figure shows
# both histograms.

# %% tags=["hide-input"]
_, (left, right) = plt.subplots(1, 2, figsize=(7.5, 3))
left.bar(range(len(first)), first, color=np.where(powers.isin(occupied.index), "C0", "#999999"))
left.set_xticks([1, 11, 21, 31, 41], ["1", "$2^{10}$", "$2^{20}$", "$2^{30}$", "$2^{40}$"])
left.set(title="Powers of two", xlabel="Pay", ylabel="Noisy count")
colours = np.where(second.index.isin(fine.index), "C0", "#999999")
right.bar(second.index.mid, second, 0.9 * second.index.length, color=colours)
for bound in (low, high):
    right.axvline(bound, color="black", ls=":")
right.set(title="After one zoom", xlabel="Pay")
page.show("Two noisy histograms. Blue bins stand out from the noise. Dotted lines are the bounds.")

# %% [markdown]
# On the left, we find the crowd among values of every size. On the right, we see its shape. The
# bins double in width at 256 and again at 512, and a wider bin holds more rows. The grey bins at
# the ends hold a few real people, but too few to tell from noise.
#
# ## Does it hide her?
#
# We repeat the whole method 100 times on each of the two neighbouring tables, with fresh noise each
# time. An attacker would look for the word "judge", or for a higher upper bound.


# %%
def learn_domain(table):
    wide = standing_out(noisy_histogram(table["pay"], powers))
    narrow = standing_out(noisy_histogram(table["pay"], pieces_of(wide.index)))
    return list(common_values(table["job"]).index), bounds(narrow)


seen = {}
for name, table in {"without her": without_her, "with her": with_her}.items():
    domains = [learn_domain(table) for _ in range(100)]
    lists, ranges = zip(*domains, strict=True)  # the 100 lists of jobs, and the 100 pairs of bounds
    seen[name] = pd.Series([f"upper bound {pair[1]}" for pair in ranges]).value_counts()
    seen[name]["judge is listed"] = sum("judge" in listed for listed in lists)
seen = pd.DataFrame(seen).fillna(0).astype(int)
seen

# %% [markdown]
# Each entry counts runs, out of 100. The judge is never listed, and the upper bounds are much the
# same with her and without her. This test only illustrates the guarantee. The guarantee itself
# comes from the argument above, which covers every table and every attack.
#
# ## The same with the library
#
# Each of the library's end-to-end private synthesizers begins with these steps, for every column
# that has no schema. We use `PrivateDiffusion`, which [the next page](11_end_to_end.ipynb)
# explains. One training step is enough here, since we look only at the domain. The fitted model
# records each query that it made, and we print the record for the common values.

# %%
model = PrivateDiffusion(epsilon=epsilon, delta=delta, steps=1).fit(with_her, seed=0)
synthetic = model.sample(5000, seed=0)
record = model.ledger.to_frame().loc["common values", "mechanism"]
print(record)
print("jobs:", ", ".join(sorted(synthetic["job"].unique())))
print(f"pay from {synthetic['pay'].min()} to {synthetic['pay'].max()}")

# %% tags=["remove-input"]
its_sigma, its_threshold = (
    float(re.search(rf"{word} ([\d.,]*\d)", record)[1].replace(",", "")) for word in ("sigma", "of")
)
page.quote(
    our_threshold=f"{tau:.0f}",
    library_threshold=f"{its_threshold:.0f}",
    by_formula=f"{threshold(its_sigma, delta_t / 4) + 1:.1f}",
)

# %% [markdown]
# The library also drops the judge, and its largest pay is far below hers. It writes no "(other)"
# here. That label gets a noisy count too, and the ten people who have it are too few to stand out.
# Its lower bound need not match ours: it may keep a wide bin whole, and draw values from anywhere
# inside it.
#
# Its threshold is {glue:text}`library_threshold` rows, where ours was {glue:text}`our_threshold`.
# It is higher mainly because the library must keep most of the budget for later steps, so its
# $\sigma$ is larger.
#
# You can check its threshold with our formula, after two changes. First, the library may use a
# threshold twice in each column: for the values, and for their format. Two columns make four uses,
# so each gets $\delta_t / 4$. Second, its noise is *discrete Gaussian* noise, which has the same
# bell shape but takes only whole values. To be safe with such noise, it adds 1 to the threshold. So
# `threshold(sigma, delta_t / 4) + 1`, with the printed $\sigma$, gives {glue:text}`by_formula`,
# which it rounds up.
#
# The library adds several things that real tables need.
#
# - **Common numbers.** It looks for common values in every column. If many people earn exactly 0,
#   then 0 is kept exactly, and is not spread over a bin.
# - **Formats.** Whether a column holds dates, or numbers with two decimals, is also a fact about
#   the rows. It is decided by noisy counts too.
# - **Any sign and any scale.** Its powers of two include negative numbers and fractions. It zooms
#   up to five times, wherever one bin holds more than an eighth of the rows that it is looking for.
# - **Thin stretches.** Our test erases every bin that is small, even if many small bins lie side by
#   side. The library counts once more, with a few wide bins beyond each end, and judges neighbours
#   together. A column with a long tail gets more of the budget for that count.
# - **Round values.** If pay comes in whole thousands, noisy counts find that too, and the drawn
#   values are whole thousands.
#
# ## What can go wrong
#
# **Small groups disappear.** The pilots are real people, and our domain says that they do not
# exist. Nobody can study them in the synthetic table. This is not a fault of our code: without a
# public list, every private method must almost always hide a value that only one or two people
# hold. The smaller the budget, the larger the groups that it must hide. If a small group matters,
# list it in a public schema. Its count is still noisy, but it keeps its name.
#
# **Totals shrink.** Values beyond the bounds are cut off, and a few large values can be much of a
# total. The next cell measures this for our table, and for one in which 20 people earn what the
# judge does.

# %%
unequal = without_her.copy()
unequal.loc[:19, "pay"] = 9750
lost = {}
for name, table in {"one high earner": with_her, "20 high earners": unequal}.items():
    _, (least, most) = learn_domain(table)
    lost[name] = 1 - table["pay"].clip(least, most).sum() / table["pay"].sum()
    print(f"{name}: clamping to the bounds loses {lost[name]:.1%} of all pay")

# %% [markdown]
# Twenty people are still too few to stand out, yet they hold a noticeable part of all the pay. Take
# care with totals of incomes or of hospital bills in any private table.
#
# **The order can leak.** `unique()` lists values in the order in which they first appear, and
# `value_counts()` sorts them by their *true* counts. Both orders are private. That is why
# `noisy_counts` sorts by name.
#
# **Nothing may pass.** In a very small table, no count reaches the threshold. The program must then
# stop, or ask for a schema. To use the exact minimum and maximum "only in that case" would bring
# the leak back.
#
# ## Summary
#
# - A domain that is read exactly from the rows makes ε infinite. Use a public schema where you can.
# - With no public list, add noise to the counts and drop those below
#   $\tau = 1 + \sigma \, \Phi^{-1}(1 - \delta_t)$. This spends $\delta_t$ as well as $\rho$.
# - For bounds, count the rows between the powers of two, and then zoom in. The bins are public, so
#   this threshold serves only accuracy.
# - A private domain describes the crowd. It loses rare categories and extreme values.

# %% tags=["remove-input"]
page.expect(
    {
        "The judge is gone, and so are the nine pilots": not {"judge", "pilot"} & set(common.index),
        "nothing sets that bin apart from the empty ones": bounds(occupied)[1] <= 8192,
        "The bounds are tighter, and they still hold nearly everybody": inside > 0.95
        and high - low < np.ptp(bounds(occupied)),
        "The judge is never listed": seen.loc["judge is listed"] == 0,
        "the upper bounds are much the same": (seen["with her"] - seen["without her"]).abs() < 25,
        "The library also drops the judge, and its largest pay is far below hers": "judge"
        not in set(synthetic["job"])
        and synthetic["pay"].max() < 4000,
        "the ten people who have it are too few to stand out": "(other)"
        not in set(synthetic["job"]),
        "It is higher mainly because": its_threshold > tau and its_sigma > 1.2 * sigma,
        "which it rounds up": abs(threshold(its_sigma, delta_t / 4) + 1.5 - its_threshold) < 0.55,
        "Twenty people are still too few to stand out": lost["20 high earners"] > 0.05,
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: diffusion-build-domain-1
# A colleague wants to keep smaller groups. She can make $\delta_t$ a thousand times larger, or she
# can make ε four times larger. Which lowers the threshold more? What does each change mean for a
# person who holds a value alone?
# ```
#
# ```{solution-start} diffusion-build-domain-1
# :class: dropdown
# ```

# %%
finer = np.sqrt(3 / (2 * rho_of_epsilon(4 * epsilon, delta - delta_t)))
print(f"now:                     {tau:.0f} rows")
print(f"1,000 times the delta_t: {threshold(sigma, 1000 * delta_t):.0f} rows")
print(f"4 times the epsilon:     {threshold(finer, delta_t):.0f} rows")

# %% [markdown]
# The larger ε helps more. The threshold is proportional to $\sigma$, but it grows only like the
# square root of $\log(1 / \delta_t)$. The larger $\delta_t$ is also dangerous. It is the chance of
# exposing *each* person who holds a value alone. In a column of 5,000 different names, a $\delta_t$
# of 1 in 2,000 would publish two or three names on average. So keep δ far below one over the number
# of rows.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-build-domain-2
# Derive the threshold for Laplace noise of scale $b$. Such noise exceeds a positive number $x$ with
# chance $\tfrac12 e^{-x / b}$. Does the method then have pure ε-differential privacy, with no δ?
# ```
#
# ```{solution-start} diffusion-build-domain-2
# :class: dropdown
# ```
#
# The lone value passes if its noise exceeds $\tau - 1$. Set
# $\tfrac12 e^{-(\tau - 1) / b} = \delta_t$, and solve:
#
# $$
# \tau = 1 + b \log \frac{1}{2 \delta_t}.
# $$
#
# We check it with $b = 3$ and a chance of 0.01.

# %%
limit = 1 + 3 * np.log(1 / (2 * 0.01))
passed = np.mean(1 + rng.laplace(0, 3, 1_000_000) >= limit)
print(f"threshold {limit:.1f}, passed {passed:.4f}")

# %% [markdown]
# The share that passes is close to 0.01. The method is not pure. The δ does not come from the shape
# of the noise. It comes from an output, the lone value's name, that is possible with the person and
# impossible without her.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-build-domain-3
# Each person now lists the languages that they speak, so one person can change several counts.
# Write a private method for the common languages. Remove the repeats from each person's list, and
# keep its first $k$ languages. Work out the L2 sensitivity, and from it the $\sigma$ that costs
# `rho`. Choose the threshold so that the chance of publishing *any* language that this person alone
# speaks is at most `delta_t`.
# ```


# %% tags=["stub"]
def common_languages(people, k, rho, delta_t, rng):
    """A dict from each published language to its noisy count, in alphabetical order.

    `people` has a list of languages for each person. Draw the noise from `rng`.
    """
    raise NotImplementedError


# %% tags=["hide-input"]
def check_common_languages(answer):
    coins = np.random.default_rng(1)
    people = [["Welsh", "Welsh", "Ainu", "Thai"]] * 50 + [["Thai"]] * 30
    exact = answer(people, 2, 1e6, 0.01, coins)
    assert {name: round(count) for name, count in exact.items()} == {
        "Ainu": 50,
        "Thai": 30,
        "Welsh": 50,
    }, (
        "With almost no noise, each person must count once for each of their first k different languages."
    )
    assert list(exact) == sorted(exact), "The order of the result is private unless you sort it."
    people = [["Thai"]] * 60 + [["a", "b", "c", "d"]]
    runs = [answer(people, 4, 0.125, 0.2, coins) for _ in range(1500)]
    noise = np.array([run["Thai"] for run in runs]) - 60
    assert 3.6 < noise.std() < 4.4, (
        f"With k = 4 and rho = 0.125, sigma should be 4, but yours is about {noise.std():.1f}."
    )
    assert abs(np.abs(noise).mean() / noise.std() - 0.8) < 0.03, "The noise must be Gaussian."
    exposed = np.mean([len(run) > 1 for run in runs])
    assert exposed < 0.25, (
        f"A person with four languages of her own was exposed in {exposed:.0%} of the runs, "
        "but delta_t allows 20%. Each of her languages is another chance to fail."
    )
    assert exposed > 0.12, "Your threshold is safe, but much higher than it needs to be."


page.check(check_common_languages, common_languages)

# %% [markdown]
# ```{solution-start} diffusion-build-domain-3
# :class: dropdown
# ```
#
# One person changes at most $k$ counts, each by one, so the L2 sensitivity is $\sqrt k$ and
# $\sigma = \sqrt{k / (2 \rho)}$. She may be the only speaker of all $k$ of her languages. Each then
# gets a chance of $\delta_t / k$, so that the chances add up to at most $\delta_t$.


# %%
def common_languages(people, k, rho, delta_t, rng):
    counts = {}
    for languages in people:
        for language in list(dict.fromkeys(languages))[:k]:
            counts[language] = counts.get(language, 0) + 1
    noise = np.sqrt(k / (2 * rho))
    least = threshold(noise, delta_t / k)
    published = {}
    for language in sorted(counts):
        noisy = counts[language] + rng.normal(0, noise)
        if noisy >= least:
            published[language] = noisy
    return published


page.check(check_common_languages, common_languages)

# %% [markdown]
# A common mistake is to enlarge the noise, but to give each language the whole of $\delta_t$. The
# next cell makes that mistake by multiplying the chance by $k$ again.


# %%
def with_the_whole_delta(people, k, rho, delta_t, rng):
    return common_languages(people, k, rho, k * delta_t, rng)


page.check(check_common_languages, with_the_whole_delta)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
