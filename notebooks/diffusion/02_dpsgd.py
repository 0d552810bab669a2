# %% [markdown]
# # DP-SGD: training a model privately
#
# A hospital trains a model on its patients, and publishes only the model's weights. The weights look
# like meaningless numbers, and they contain no rows. But every one of them was computed from private
# rows. Can they reveal a patient's diagnosis? They can, and we begin by reading diagnoses from a model.
# Then we repair the training, one step at a time. The result is the standard way to train a network with
# differential privacy, and the rest of this part depends on it.
#
# We need [gradient descent](../synthesis/12_build_gan.ipynb),
# [logistic regression](../synthesis/04_overlap.ipynb),
# [sensitivity](../foundations/02_sensitivity.ipynb), the
# [Gaussian mechanism](../census/02_approximate_dp.ipynb) and
# [composition](../foundations/04_composition.ipynb).
#
# *Covers section 2.2 of [Kobayashi and Kameya](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - how the weights of a model can reveal one person
# - why each row's gradient is clipped, why noise is added to the sum, and why batches are random
# - to write differentially private stochastic gradient descent (DP-SGD) yourself
# - how clipping biases what is learned
# ```

# %% tags=["parameters"]
dataset = "cardio"  # the table | cardio, adult
clip = 1.0  # greatest norm of a row's gradient | 0.001..1000
noise_multiplier = 10.0  # noise, in units of the clipping norm | 0.5..1000

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from scipy.special import expit

from privtab.compendium import Page
from privtab.data import load_task
from privtab.privacy import DPSGD, Gaussian, epsilon_spent

page = Page("diffusion/02_dpsgd", globals(), data=dataset)
task = load_task(dataset)

# %% [markdown]
# ## A model that leaks
#
# This part of the book uses the {term}`Cardio` table. Each row is one person's medical examination. We
# want to predict whether the person is *ill*, with a disease of the heart or the blood vessels. The column to
# be predicted is called the *class*. One person's value in it is that person's *label*: 1 for ill, and 0 for
# healthy. We predict it from two columns: the age in days, and `ap_hi`, the upper blood pressure.
#
# The pages of this part load the table as an object called `task`. Its rows are split into three tables.
# Models learn from `task.train`. The rows of `task.validation` and `task.test` are kept for scoring them.
# `task.target` is the name of the class column. (It has nothing to do with an attacker's target.)
#
# The folded cell scales the columns. From the age it subtracts 20,000 days, and divides by 2,500. For the pressure
# it uses 125 and 20. We chose these round numbers without reading the table. A column's true mean would be
# one more fact about the private rows. We limit each scaled value to between −4 and 4, because
# the table has a few impossible blood pressures. We also add a column of ones, whose weight is the intercept.
# The results are an array `x` of inputs, and an array `y` of labels.

# %% tags=["hide-input"]
scales = {
    "cardio": {"age": (20_000, 2_500), "ap_hi": (125, 20)},
    "adult": {"age": (40, 15), "hours_per_week": (40, 12)},
}[dataset]
inputs = pd.DataFrame({"intercept": 1.0}, index=task.train.index)
for name, (centre, spread) in scales.items():
    inputs[name] = ((task.train[name] - centre) / spread).clip(-4, 4)
x = inputs.to_numpy()
y = task.train[task.target].eq(task.train[task.target].max()).to_numpy(float)
inputs.assign(label=y.astype(int)).head(3)

# %% [markdown]
# These are the first three people. A negative input means younger, or a lower pressure, than our round
# number.
#
# Our model is a {term}`logistic regression`, which is a network with no hidden layer. Person $i$ has
# inputs $x_i$ and label $y_i$. The model multiplies each input by its weight, and adds up the products. With
# weights $w$, we write that sum as $w \cdot x_i$, and call it a *dot product*. It is the {term}`log odds` of being
# ill. The first line below turns it into a probability $p_i$. The {term}`loss` is minus the logarithm of the
# probability that the model gives to the true label. The second line is the gradient $g_i$ of this one person's loss:
#
# $$
# \begin{aligned}
# p_i &= \frac{1}{1 + e^{-w \cdot x_i}}, \\
# g_i &= (p_i - y_i) \, x_i.
# \end{aligned}
# $$
#
# To see why, take an ill person, whose loss is $-\log p_i$. If the log odds rise a little, $p_i$ rises
# $p_i (1 - p_i)$ times as much. So the loss has the slope $-(1 - p_i)$, which is $p_i - y_i$. For a healthy person,
# the same steps give $p_i$, which is again $p_i - y_i$. Finally, raising one weight raises the log odds in
# proportion to its input. That gives the factor $x_i$. Later on this page, PyTorch confirms the formula.
#
# So a person's gradient is that person's own row, multiplied by the model's error. This should worry us.
# {term}`Gradient descent` subtracts such gradients from the weights, so the weights are a weighted sum of
# private rows. In the code, `expit` is the function in the first line of the formula.


# %%
def row_gradients(weights, x, y):
    errors = expit(x @ weights) - y
    return errors[:, None] * x  # one row for each person, one column for each weight


# %% [markdown]
# To see the danger, we invent a small clinic with the first 2,000 people. Most of them live in the city.
# The first 100 come from 100 different villages. The clinic records the village as a {term}`one-hot`
# vector, so each village has its own input and its own weight. We train with no privacy.

# %%
# A row for each person and a column for each village, with 1 at (0, 0), (1, 1), ..., (99, 99).
villages = np.eye(2000, 100)
clinic_x, clinic_y = np.hstack([x[:2000], villages]), y[:2000]

leaky = np.zeros(3 + 100)  # our three weights, and then one for each village
for _ in range(100):
    leaky -= 0.5 * row_gradients(leaky, clinic_x, clinic_y).mean(axis=0)

village_weights = leaky[3:]
first = pd.DataFrame({"weight": village_weights[:6], "its patient is ill": clinic_y[:6] == 1})
first.rename_axis("village")

# %% [markdown]
# The table shows the weights of six villages. They are tiny, and they hardly change any prediction. But
# look at their signs. A village's weight starts at 0, and only one person's gradient ever moves it. It
# moves up if that person is ill, and down if not.
#
# Suppose that an attacker knows who in each village went to the clinic. The attacker guesses "ill"
# wherever the weight is positive.


# %%
def attack(weights):
    guesses = weights[3:] > 0
    return np.mean(guesses == clinic_y[:100])


print(f"diagnoses guessed correctly: {attack(leaky):.0%}")

# %% [markdown]
# The attacker reads every diagnosis correctly. We made this leak easy to see, with a weight for each
# person. A large network has no such labelled weights. But it has thousands of weights, and it can use
# some of them to fit a single unusual row. We want a guarantee that holds for any model.
#
# ## Where to put the noise
#
# We could train as usual, and add noise to the final weights. For that we need their {term}`sensitivity`:
# the most that one person can change them. For a network, nobody knows a useful bound. A small change in
# an early step can lead the later steps to quite different weights.
#
# A single step is much simpler. It reads the rows in just one place, where it adds up their gradients. We
# know how to release a sum privately: bound each person's contribution, and add noise. If every such sum
# is private, the weights are private too, because they are computed from those sums alone. This method is
# {term}`DP-SGD`, for differentially private stochastic gradient descent. *Stochastic* means that each step
# uses a random {term}`batch` of rows. The diagram shows one step.

# %% tags=["hide-input"]
page.diagram(
    {
        "rows": (0, 0, "Private\nrows", "blue"),
        "batch": (1, 0, "Draw a\nrandom batch", "blue"),
        "each": (2, 0, "One gradient\nfor each row", "blue"),
        "clip": (3, 0, "Clip each\ngradient", "blue"),
        "noise": (3, 1.3, "Sum, and\nadd noise", "orange"),
        "weights": (2, 1.3, "Move the\nweights", "green"),
        "model": (0.5, 1.3, "Published\nmodel", "green"),
    },
    [
        ("rows", "batch"),
        ("batch", "each"),
        ("each", "clip"),
        ("clip", "noise"),
        ("noise", "weights"),
        ("weights", "batch", "next step"),
        ("weights", "model", "at the end"),
    ],
    "One step of DP-SGD. The blue boxes must stay secret. The green ones come after the noise.",
)

# %% [markdown]
# ## Clip each gradient
#
# Take a model with two weights, and three people with gradients $(0.6, 0)$, $(0, 0.8)$ and $(3, 4)$. The
# *length*, or *norm*, $\lVert g \rVert$ of a gradient is the square root of the sum of its squares. The
# third has length 5, and would dominate the sum. Another person's could have length 5,000. No fixed amount
# of noise can hide a person whose gradient can be any size.
#
# So we choose a greatest length $C$, the {term}`clipping norm`. {term}`Clipping` shortens any longer
# gradient to that length, and keeps its direction. ({term}`Clamping` limits one number. Clipping limits the length of a
# whole vector. NumPy's function `clip` does the first, in spite of its name.) The clipped gradient is
#
# $$
# \bar g_i = \frac{g_i}{\max\bigl(1, \, \lVert g_i \rVert / C\bigr)}.
# $$
#
# We apply it to the three people, with $C = 1$.


# %%
def clipped(gradients, clip):
    lengths = np.linalg.norm(gradients, axis=1, keepdims=True)
    return gradients / np.maximum(1, lengths / clip)


toy = np.array([[0.6, 0], [0, 0.8], [3, 4]])
for before, after in zip(toy, clipped(toy, 1), strict=True):
    print(f"{before} has length {np.linalg.norm(before):.1f}, and becomes {after}")
print("sum of the clipped gradients:", clipped(toy, 1).sum(axis=0))

# %% [markdown]
# The two short gradients are unchanged, and the third is divided by 5. Now add or remove any one person.
# The other people's clipped gradients stay as they were, so the sum moves by a length of at most $C$. In
# other words, the sum has L2 sensitivity $C$. We did not have to know anything about the model or the
# data. We *forced* the bound to be true.
#
# ## Add noise to the sum
#
# Clipping alone does not stop our attacker, because it does not change the sign of a village's gradient.
# It only tells us how much noise is enough. We now use the {term}`Gaussian mechanism`: add independent
# normal noise to every entry of the sum. Gaussian noise suits a gradient, since it needs a bound only on
# the length, however many weights there are.
#
# We give the noise the standard deviation $\sigma C$. The number $\sigma$ is the {term}`noise multiplier`.
# It says how large the noise is beside the most that one person can contribute. So the privacy of a step
# depends on $\sigma$, and not on $C$. If we double $C$, we double both the person and the noise.
#
# The left panel below draws the clipping. The right panel draws 300 noisy sums with the third person, and
# 300 without.

# %% tags=["hide-input"]
rng = np.random.default_rng(0)
_, (left, right) = plt.subplots(1, 2, figsize=(7.5, 3.6))
in_data_units = {"angles": "xy", "scale_units": "xy", "scale": 1, "width": 0.012}
for arrows, colour, label in ((toy, "#bbbbbb", "as computed"), (clipped(toy, 1), "C0", "clipped")):
    left.quiver([0] * 3, [0] * 3, *arrows.T, color=colour, label=label, **in_data_units)
left.add_patch(plt.Circle((0, 0), 1, fill=False, ls=":"))
left.set(xlim=(-1.2, 4.2), ylim=(-1.2, 4.2), title="Clipping")
for people, label in ((toy, "with the third person"), (toy[:2], "without")):
    sums = clipped(people, 1).sum(axis=0) + rng.normal(0, 1, (300, 2))
    right.plot(*sums.T, ".", alpha=0.6, label=label)
right.set(title="Noisy sums, σ = 1", xlim=(-4, 6), ylim=(-3.5, 6.5))
for ax in (left, right):
    ax.set(aspect="equal", xlabel="First weight", ylabel="Second weight")
    ax.legend(loc="upper left")
page.show(
    "Clipping bounds one person's effect on the sum, and noise then makes the two cases overlap."
)

# %% [markdown]
# On the left, every clipped gradient lies within the dotted circle of radius $C$. On the right, the centres
# of the two clouds are a distance $C$ apart. An attacker sees only one dot. Most dots could have come from
# either cloud, so the attacker cannot be sure whether the third person took part.
#
# With three people, the noise also hides most of the signal. But the noise is added once, to the sum. With
# 500 people whose gradients agree, the sum is hundreds of times longer, and the noise is the same. This is
# why DP-SGD can learn what many people share, while it hides what one person has alone.
#
# ## Draw the batch at random
#
# Ordinary training shuffles the rows, and cuts them into batches of equal size. DP-SGD instead tosses a
# coin for each row at each step. The row joins the batch with a probability $q$, the
# {term}`sampling rate`. This is called {term}`Poisson sampling`. Here are five batches from our table.

# %%
sizes = [int((rng.random(len(x)) < 0.01).sum()) for _ in range(5)]
print(f"expected size: {0.01 * len(x):.0f}; actual sizes: {sizes}")

# %% [markdown]
# The size changes from step to step. We accept that for two reasons. First, the coins are independent. If
# one person joins the table, nobody else is pushed out of a batch, so the sum still moves by at most $C$.
# Second, a person is absent from most batches, and the attacker does not know from which. That lowers
# the privacy cost greatly, as [the next page](03_opacus.ipynb) shows.
#
# ## The whole algorithm
#
# One detail remains. To turn the sum into a mean, we must not divide by the batch's actual size, since that
# is an exact count of private rows. We divide by its *expected* size, $\beta = q n$. Here $n$ is the number
# of rows in the table, which we treat as public. That is a shortcut, which the paper takes too. Strictly, $n$ is
# also a private count, and [a later page](11_end_to_end.ipynb) replaces it with a noisy one.
#
# With a batch $B$, standard normal noise $z$ for every
# weight, and a learning rate $\eta$, one step is
#
# $$
# \begin{aligned}
# \tilde g &= \frac{1}{\beta} \Bigl( \sum_{i \in B} \bar g_i + \sigma C z \Bigr), \\
# w &\leftarrow w - \eta \, \tilde g.
# \end{aligned}
# $$
#
# The function below repeats this step, and keeps the weights after each one. A small $C$ makes every step
# short, so we raise the learning rate to make up for it.


# %%
def dp_sgd(x, y, clip, noise_multiplier, rate=0.01, steps=400):
    weights, path = np.zeros(x.shape[1]), []
    learning_rate = 0.5 / min(clip, 1)
    for _ in range(steps):
        batch = rng.random(len(x)) < rate  # a coin for each row
        gradients = row_gradients(weights, x[batch], y[batch])
        total = clipped(gradients, clip).sum(axis=0)
        total += rng.normal(0, noise_multiplier * clip, len(weights))
        weights = weights - learning_rate * total / (rate * len(x))
        path.append(weights)
    return np.array(path)


# %% [markdown]
# Why is this private? Each noisy sum is a Gaussian mechanism. Its gradients depend on the present weights,
# but those came from earlier noisy sums, and {term}`composition` allows a question to depend on earlier
# answers. Moving the weights is {term}`post-processing`, which costs nothing. So the guarantee covers the
# weights after *every* step, and every prediction or synthetic row that is later made from them.
#
# The coins and the noise must stay secret. Ours come from a fixed seed, so that you can repeat the page.
# That makes each run here an {term}`experiment`, and not a private release.
#
# ## The attack again
#
# We train the clinic's model twice more: with clipping alone, and with clipping and noise. We use $C$ = {glue:text}`clip` and
# $\sigma$ = {glue:text}`sigma`. The clinic is small, so we use a sampling rate of 0.1. For each model we report the attack's success, and the share of
# correct predictions for people whom the clinic never saw.

# %%
models = {
    "no privacy": leaky,
    "clipping alone": dp_sgd(clinic_x, clinic_y, clip, 0, rate=0.1)[-1],
    "DP-SGD": dp_sgd(clinic_x, clinic_y, clip, noise_multiplier, rate=0.1)[-1],
}
outcome = pd.DataFrame(index=list(models))
for name, weights in models.items():
    outcome.loc[name, "attack is right"] = attack(weights)
    outcome.loc[name, "model is right"] = np.mean((x[2000:] @ weights[:3] > 0) == y[2000:])
outcome.map("{:.0%}".format)

# %% tags=["remove-input"]
clinic_spent = epsilon_spent([Gaussian(noise_multiplier, 0.1, 400)], 1e-5)
page.quote(
    clip=f"{clip:g}",
    sigma=f"{noise_multiplier:g}",
    clinic_spent=f"{clinic_spent:.1f}",
    attacked=f"{outcome.loc['DP-SGD', 'attack is right']:.0%}",
)

# %% [markdown]
# Clipping alone protects nobody. With noise, the attack is right for {glue:text}`attacked` of the villages,
# which is close to tossing a coin. Yet the model predicts about as well as before. It has kept the link
# between blood pressure and illness, which 2,000 people share, and lost the facts about single people.
#
# One failed attack proves nothing about other attacks. The guarantee does: this run has
# ε = {glue:text}`clinic_spent` at δ = 0.00001. The next page explains how that number is computed.
#
# Now we train on the whole table, without the villages, and watch the two weights. For the run without
# privacy we set the noise to 0, and the clipping norm so high that it never acts.

# %%
plain = dp_sgd(x, y, clip=1e6, noise_multiplier=0)
private = dp_sgd(x, y, clip, noise_multiplier)

# %% tags=["hide-input"]
for index, name in enumerate(scales, start=1):
    plt.plot(plain[:, index], color=f"C{index - 1}", lw=1, ls=":")
    plt.plot(private[:, index], color=f"C{index - 1}", label=name)
plt.gca().set(xlabel="Step", ylabel="Weight")
plt.legend()
spent = epsilon_spent([Gaussian(noise_multiplier, 0.01, 400)], 1 / len(x))
page.quote(spent=f"{spent:.2f}")
page.show("Training with DP-SGD (solid) and without privacy (dotted).")

# %% [markdown]
# Both runs rise quickly, and then stay near one level. The private run cost only
# ε = {glue:text}`spent`, at δ = $1 / n$. That is far less than the clinic's ε, although σ and the steps are the same.
# The main reason is the sampling rate, which is now 0.01, so each person is read a tenth as often.
#
# Three weights are cheap, because the noise is shared by hundreds of
# rows in each batch. But the solid lines settle above the dotted ones. Noise alone would move them up and
# down, and not always up. We return to this below.
#
# ## The same with the library
#
# For a network, we have no short formula for each row's gradient. The book's `DPSGD` class gets them from
# PyTorch. It needs the network, and a function that returns one loss for each row. We give it our logistic
# regression as a single linear layer, and compare its clipped sum with ours on 500 rows.
#
# PyTorch calls our loss *binary cross-entropy*, and it calls log odds *logits*. With `reduction="none"` it returns each
# row's loss, and not their mean. The layer needs no added constant (`bias=False`), since `x` has a column of ones.

# %%
torch.manual_seed(0)
layer = torch.nn.Linear(3, 1, bias=False).double()


def losses(rows):
    scores, labels = layer(torch.tensor(x)[rows])[:, 0], torch.tensor(y)[rows]
    return torch.nn.functional.binary_cross_entropy_with_logits(scores, labels, reduction="none")


library = DPSGD(layer, clip=clip, noise_multiplier=noise_multiplier, sample_rate=0.01)
sums = library.clipped_sum(losses, torch.arange(500))  # a list, with a sum for each layer
theirs = sums[0].flatten().numpy()
gradients = row_gradients(layer.weight.detach().numpy()[0], x[:500], y[:500])
by_hand = clipped(gradients, clip).sum(axis=0)
print("by hand:", by_hand.round(3), "\nlibrary:", theirs.round(3))

# %% [markdown]
# The two sums are equal. The library also draws the batch and the noise, and it works for networks with
# many layers.
#
# ## What can go wrong
#
# **Clipping does harm even with no noise.** To separate the two effects, we train with three clipping norms
# and no noise at all. The table gives each weight's mean over the last 200 steps.

# %%
settled = pd.DataFrame(index=inputs.columns)
for name, norm in {"no clipping": 1e6, "C = 1": 1, "C = 0.3": 0.3}.items():
    settled[name] = dp_sgd(x, y, norm, 0)[200:].mean(axis=0)
settled.map("{:.2f}".format)

# %% [markdown]
# The smaller the norm, the larger the weights of the two columns. Recall that a gradient is the row
# multiplied by the model's error. So the longest gradients belong to the people whom the model gets wrong,
# such as healthy people with high blood pressure. Clipping weakens exactly these people, and the model grows
# too sure of itself.
#
# An error that always has the same direction is a *bias*. Noise averages out over steps, but this bias does
# not. In a generator it shows as rare values becoming rarer. A large $C$ avoids the bias, but the noise
# $\sigma C$ grows with it. No choice of $C$ avoids both.
#
# **The guarantee covers only what passes through the noise.** A printed training loss, or a column's exact
# mean that is used for scaling, reads the rows directly. Each is a separate leak.
#
# **A row's loss must read no other row.** Some layers, such as *batch normalisation*, scale each row by the
# mean of its batch. One person then changes everyone's gradient, and the sensitivity is no longer $C$.
#
# ## Summary
#
# - The weights of a model are computed from private rows, and can reveal them.
# - DP-SGD samples a batch by coins, clips each row's gradient, sums, and adds noise.
# - The clipping norm sets the sensitivity, and the noise is a multiple of it.
# - A small norm biases the model; a large one brings more noise.

# %% tags=["remove-input"]
success, quality = outcome["attack is right"], outcome["model is right"]
page.expect(
    {
        "The attacker reads every diagnosis correctly": success["no privacy"] == 1,
        "Clipping alone protects nobody": success["clipping alone"] == 1,
        "which is close to tossing a coin": abs(success["DP-SGD"] - 0.5) < 0.15,
        "the model predicts about as well as before": quality["DP-SGD"]
        > quality["no privacy"] - 0.02,
        "the solid lines settle above the dotted ones": (private - plain)[200:, 1:].mean(axis=0)
        > 0,
        "The two sums are equal": np.allclose(theirs, by_hand),
        "The smaller the norm, the larger the weights of the two columns": np.diff(settled[1:]) > 0,
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: diffusion-dpsgd-1
# Why not clip the batch's *sum* instead of each row? It would be much quicker. Start from the first two
# gradients of `toy`, and find how far one more person can turn their clipped sum.
# ```
#
# ```{solution-start} diffusion-dpsgd-1
# :class: dropdown
# ```
#
# We add a person with a very long gradient that points the opposite way.

# %%
outlier = np.vstack([toy[:2], [[-600, -800]]])
for name, batch in {"without": toy[:2], "with": outlier}.items():
    print(name, "that person:", clipped(batch.sum(axis=0, keepdims=True), 1)[0].round(2))

# %% [markdown]
# One person can reverse it. So the sensitivity is $2C$, while the clipped sum itself is never longer than
# $C$, however many people are in the batch. The whole batch then carries no more signal than that person,
# so noise that hides them hides everything.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-dpsgd-2
# Noise goes on every weight. For a batch of 1,024 and $\sigma = 3.2$, compare the length of the
# noise with the greatest possible length of the signal, for networks of different sizes.
# ```
#
# ```{solution-start} diffusion-dpsgd-2
# :class: dropdown
# ```
#
# With $d$ weights, the noise has $d$ entries of variance $\sigma^2 C^2$, so its length is about
# $\sigma C \sqrt d$. The signal is longest when all $\beta$ gradients agree, and then has length $\beta C$.
# The ratio is $\sigma \sqrt d / \beta$.

# %%
for count in (3, 5_000, 5_000_000):
    print(f"{count:>9,} weights: noise / signal = {3.2 * np.sqrt(count) / 1024:.3f}")

# %% [markdown]
# The ratio grows as the square root of the number of weights. With three weights the noise is negligible.
# With five million, it is longer than any possible signal. How much that matters in practice
# is [a question for experiment](09_conclusion.ipynb).
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-dpsgd-3
# A network keeps its weights in several arrays, so each row's gradient comes in several pieces. Write
# DP-SGD's noisy mean $\tilde g$ for this case. `pieces` is a list of arrays. Each has one row for each person
# in the batch, and one column for each weight of its layer. Return a list with one array
# for each layer. One person must move all the sums *together* by a length of at most `clip`. Your function
# must also work for an empty batch.
# ```


# %% tags=["stub"]
def noisy_mean(pieces, clip, noise_multiplier, expected_size, rng):
    """For each array of shape (rows, weights), the private mean gradient, of shape (weights,)."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_noisy_mean(answer):
    rng = np.random.default_rng(1)
    # The first person's gradient has length 5, and the second's has length 1.
    pieces = [np.array([[3.0, 0], [0, 0.6]]), np.array([[4.0], [0.8]])]
    found = answer([piece.copy() for piece in pieces], 2.0, 0.0, 2, rng)
    shapes = [np.shape(each) for each in found]
    assert shapes == [(2,), (1,)], "Return one array for each layer, without the axis of rows."
    assert np.allclose(found[0], [0.6, 0.3]) and np.allclose(found[1], [1.2]), (
        "With pieces (3, 0) and (4), and a norm of 2, a person must become (1.2, 0) and (1.6). "
        "Measure one length over all the layers, and leave short gradients alone."
    )
    found = answer(pieces, 2.0, 0.0, 4, rng)
    assert np.allclose(found[1], [0.6]), "Divide by the expected size, not by the actual size."
    for rows in (0, 9):
        layers = answer([np.full((rows, 5000), 1e-9) for _ in range(2)], 2.0, 3.0, 4, rng)
        for layer in layers:
            assert abs(np.std(layer) - 1.5) < 0.1, (
                f"With {rows} rows, the noise is wrong. Each entry of each sum needs one draw, "
                "with standard deviation noise_multiplier × clip, before the division."
            )
            assert abs(np.abs(layer).mean() / np.std(layer) - 0.8) < 0.03, (
                "The noise must be Gaussian, with mean 0. The accountant holds for no other shape."
            )
        assert abs(np.corrcoef(*layers)[0, 1]) < 0.1, "Each layer needs its own draws of noise."


page.check(check_noisy_mean, noisy_mean)

# %% [markdown]
# ```{solution-start} diffusion-dpsgd-3
# :class: dropdown
# ```
#
# We pass over the layers twice. The first pass adds up each row's squares, which gives one length and one
# factor for each row. The second applies that factor in every layer. An empty batch has sums of zero, and
# still gets its noise. If we skipped that step, we would reveal that the batch was empty.


# %%
def noisy_mean(pieces, clip, noise_multiplier, expected_size, rng):
    squares = 0
    for piece in pieces:
        squares = squares + (piece**2).sum(axis=1)
    factors = 1 / np.maximum(1, np.sqrt(squares) / clip)
    means = []
    for piece in pieces:
        total = (factors[:, None] * piece).sum(axis=0)
        noise = rng.normal(0, noise_multiplier * clip, total.shape)
        means.append((total + noise) / expected_size)
    return means


page.check(check_noisy_mean, noisy_mean)

# %% [markdown]
# A common mistake is to clip each layer separately to the length $C$. With $L$ layers, one person can then
# contribute a length of $C \sqrt L$, and the noise is too small for the stated ε. The model still trains
# well, so only a test finds this fault.


# %%
def layer_by_layer(pieces, *settings):
    return [noisy_mean([piece], *settings)[0] for piece in pieces]


page.check(check_noisy_mean, layer_by_layer)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
