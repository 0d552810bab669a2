# %% [markdown]
# # Three synthesizers: CTGAN, TVAE and CopulaGAN
#
# Neural networks like inputs that are smooth, bell-shaped and balanced. Columns of a real table
# are spiky, skewed and lopsided. How do the three synthesizers bridge the gap?
#
# *Covers section 2.1 of [Taniguchi](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - how a GAN and a variational autoencoder each learn to write rows
# - what mode-specific normalisation, training-by-sampling and the copula transform do to a column
# - which columns defeat these transforms
# ```

# %% tags=["parameters"]
quantity = "age"  # the numeric column to transform | age, hours_per_week, fnlwgt
category = "workclass"  # the categorical column to sample | workclass, race, education

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from ctgan.data_sampler import DataSampler
from ctgan.data_transformer import SpanInfo
from rdt.transformers import ClusterBasedNormalizer, GaussianNormalizer
from scipy import stats

from privtab.compendium import Page
from privtab.data import load_adult

page = Page("synthesis/02_synthesizers", globals(), data="UCI Adult")
adult = load_adult()
rows = adult.sample(2000, random_state=0)

# %% [markdown]
# ## Two ways to learn a table
#
# A **generative adversarial network** (GAN) has a *generator*, which turns random numbers into
# rows, and a *critic*, which tries to tell those rows from real ones. Each is trained against the
# other. A **variational autoencoder** (VAE) has an *encoder*, which squeezes a real row into a
# few noisy numbers, and a *decoder*, which rebuilds the row from them. New rows come from
# decoding fresh noise.
#
# | | Learner | Numbers | Categories |
# |---|---|---|---|
# | CTGAN | GAN | mode-specific normalisation | training-by-sampling |
# | TVAE | VAE | mode-specific normalisation | drawn as they come |
# | CopulaGAN | GAN | copula transform, then as CTGAN | training-by-sampling |
#
# None of the three promises any privacy.
#
# ## Mode-specific normalisation
#
# Take working hours with two humps, or *modes*: part time around 20 with standard deviation 2,
# and full time around 40 with standard deviation 5. Describe 45 hours by its mode, full time, and
# by its place within that mode, $(45 - 40) / (4 \times 5) = 0.25$. In general, a value $x$ that
# is assigned to mode $m$, with mean $\mu_m$ and standard deviation $\sigma_m$, becomes
#
# $$
# \left( m, \; \frac{x - \mu_m}{4 \sigma_m} \right).
# $$
#
# The modes come from a mixture of up to ten Gaussians. We let SDV's own transformer find them,
# and check the formula against its output.

# %%
normaliser = ClusterBasedNormalizer()
encoded = normaliser.fit_transform(rows[[quantity]], quantity)
mixture, kept = normaliser._bgm_transformer, normaliser.valid_component_indicator
means, spreads = mixture.means_[kept, 0], np.sqrt(mixture.covariances_[kept, 0, 0])

mode = encoded[f"{quantity}.component"].astype(int)
within = ((rows[quantity] - means[mode]) / (4 * spreads[mode])).clip(-0.99, 0.99)
np.testing.assert_allclose(within, encoded[f"{quantity}.normalized"])

# %% tags=["hide-input"]
_, (left, right) = plt.subplots(1, 2)
grid = np.linspace(rows[quantity].min(), rows[quantity].max(), 400)
left.hist(rows[quantity], bins=37, density=True, color="#cccccc")
for weight, mean, spread in zip(mixture.weights_[kept], means, spreads, strict=True):
    left.plot(grid, weight * stats.norm.pdf(grid, mean, spread))
left.set(xlabel=quantity, ylabel="Density", title="The column and its modes")
right.hist([within[mode == each] for each in range(len(means))], bins=30, stacked=True)
right.set(xlabel="Place within the mode", ylabel="Rows", title="What the network sees")
page.show(f"Mode-specific normalisation of {quantity}. Each colour is one mode.")

# %% [markdown]
# Whatever the column's shape, the network gets one choice among modes and one bell-shaped number.
#
# ## Training-by-sampling
#
# With 999 rows of one category and 9 of another, a batch of 100 rows often has none of the rare
# kind, and the generator forgets it. CTGAN picks a category first, and then a real row that has
# it. A category with $n_c$ rows is picked with probability
#
# $$
# p_c = \frac{\log(n_c + 1)}{\sum_{c'} \log(n_{c'} + 1)},
# $$
#
# so our two categories get $\log 1000 : \log 10$, or three picks to one.

# %%
counts = adult[category].value_counts()
picked = np.log(counts + 1) / np.log(counts + 1).sum()

one_hot = pd.get_dummies(adult[category])[counts.index].to_numpy(float)
sampler = DataSampler(one_hot, [[SpanInfo(len(counts), "softmax")]], log_frequency=True)
np.testing.assert_allclose(picked, sampler._discrete_column_category_prob[0])

# %% tags=["hide-input"]
shares = pd.DataFrame({"share of rows": counts / counts.sum(), "share of picks": picked})
shares[::-1].plot.barh(xlabel="Share", ylabel="")
boost = shares["share of picks"] / shares["share of rows"]
page.quote(rarest=counts.index[-1], rarest_rows=counts.iloc[-1], boost=round(boost.iloc[-1]))
page.show(
    f"Training-by-sampling on {category}: rare categories are picked far more often than they occur."
)

# %% [markdown]
# The rarest category, {glue:text}`rarest`, has {glue:text}`rarest_rows` rows. When this column is
# the one chosen, each of them is shown {glue:text}`boost` times as often as under plain sampling.
# That helps the generator, and it should worry us: the network studies the most unusual people
# the hardest.
#
# ## The copula transform
#
# A value at the 84th percentile of its column is replaced by the 84th percentile of a standard
# normal, which is about 1. With $F$ a distribution fitted to the column and $\Phi$ the normal
# distribution function,
#
# $$
# z = \Phi^{-1}(F(x)).
# $$
#
# If $F$ fits, $z$ is standard normal, and the network has only the dependence between columns
# left to learn. That dependence is called the *copula*. CopulaGAN fits a beta distribution for
# $F$.


# %%
def normal_scores(name):
    transformer = GaussianNormalizer(distribution="beta")
    library = transformer.fit_transform(rows[[name]], name)[name]
    fitted = stats.beta(**transformer._univariate._params)
    scores = stats.norm.ppf(fitted.cdf(rows[name]))
    inside = np.abs(scores) < 5  # the library clips the far tails
    np.testing.assert_allclose(scores[inside], library[inside], atol=1e-6)
    return fitted, library


fitted, scores = normal_scores(quantity)


# %% tags=["hide-input"]
def plot_scores(ax, scores, title):
    ax.hist(scores, bins=25, density=True, color="#cccccc")
    line = np.linspace(-4, 4, 200)
    ax.plot(line, stats.norm.pdf(line), label="standard normal")
    ax.set(xlabel="Normal score", ylabel="Density", title=title)
    ax.legend()


_, (left, right) = plt.subplots(1, 2)
left.hist(rows[quantity], bins=37, density=True, color="#cccccc")
left.plot(grid[2:], fitted.pdf(grid[2:]))
left.set(xlabel=quantity, ylabel="Density", title="The column and its fitted beta")
plot_scores(right, scores, "After the transform")
page.show(f"The copula transform of {quantity}.")

# %% [markdown]
# ## What can go wrong
#
# A transform maps equal values to equal values, so it cannot spread out a spike.

# %% tags=["hide-input"]
plot_scores(plt.gca(), normal_scores("capital_gain")[1], "capital_gain after the copula transform")
page.quote(zero=f"{adult['capital_gain'].eq(0).mean():.0%}")
page.show("The copula transform fails on a column that is mostly one value.")

# %% [markdown]
# In Adult, {glue:text}`zero` of capital gains are exactly zero, and the result is nothing like a
# normal. A network that outputs continuous numbers will blur such a spike. Note too that every
# transform here was fitted to the real rows: the modes, the category list and the range are facts
# about the private table.
#
# ## Summary
#
# - CTGAN and TVAE encode a number as a mode and a place within it.
# - The two GANs over-sample rare categories while they train. TVAE does not, so it can lose them.
# - CopulaGAN first maps each number towards a normal distribution.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: synthesis-synthesizers-1
# Invert mode-specific normalisation: recover the column from `mode` and `within`. For which rows
# can this fail?
# ```
#
# ```{solution-start} synthesis-synthesizers-1
# :class: dropdown
# ```

# %%
recovered = within * 4 * spreads[mode] + means[mode]
clipped = within.abs() >= 0.99
np.testing.assert_allclose(recovered[~clipped], rows[quantity][~clipped])

# %% [markdown]
# It is exact except for values that were clipped, which lie about four standard deviations or
# more from their mode.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: synthesis-synthesizers-2
# Under plain sampling, how likely is a batch of 500 rows to hold no one from the rarest country
# of origin?
# ```
#
# ```{solution-start} synthesis-synthesizers-2
# :class: dropdown
# ```

# %%
rarest = adult["native_country"].value_counts(normalize=True).iloc[-1]
print(f"{(1 - rarest) ** 500:.1%}")

# %% [markdown]
# Nearly every batch misses that country. TVAE trains this way, so expect it to drop rare
# categories.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
