# %% [markdown]
# # DP-SGD in a dozen lines
#
# A network learns by following gradients, and each gradient is computed from private rows. How
# can training be made private?
#
# *Covers section 2.2 of [Kobayashi and Kameya](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - why each row's gradient is clipped, and why noise is added to the sum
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
# ## Three gradients
#
# Three people have gradients $(0.6, 0)$, $(0, 0.8)$ and $(3, 4)$. The third has length 5 and
# would dominate the sum, and no fixed amount of noise could hide a person whose gradient can be
# any size. So we *clip*: shrink any gradient longer than $C = 1$ to that length. The third
# becomes $(0.6, 0.8)$, and the sum is $(1.2, 1.6)$. Now one person moves the sum by at most $C$,
# and Gaussian noise can hide them:
#
# $$
# \tilde g = \frac{1}{\beta} \left( \sum_{i \in B} g_i \min\Bigl(1, \frac{C}{\lVert g_i \rVert}\Bigr)
# + \mathcal N(0, \sigma^2 C^2 I) \right).
# $$
#
# $\sigma$ is the *noise multiplier*. Each row joins the batch $B$ by its own coin, with
# probability $q$, which is called *Poisson sampling*. $\beta$ is the batch's expected size, since
# its actual size is private.


# %%
def clipped(gradients, clip):
    return gradients / np.maximum(1, np.linalg.norm(gradients, axis=1, keepdims=True) / clip)


toy = np.array([[0.6, 0], [0, 0.8], [3, 4]])
assert np.allclose(clipped(toy, 1).sum(axis=0), [1.2, 1.6])

# %% tags=["hide-input"]
rng = np.random.default_rng(0)
_, (left, right) = plt.subplots(1, 2, figsize=(7.5, 3.6))
for arrows, colour, label in ((toy, "#bbbbbb", "as computed"), (clipped(toy, 1), "C0", "clipped")):
    left.quiver(
        [0] * 3,
        [0] * 3,
        *arrows.T,
        color=colour,
        angles="xy",
        scale_units="xy",
        scale=1,
        width=0.012,
        label=label,
    )
left.add_patch(plt.Circle((0, 0), 1, fill=False, ls=":"))
left.set(xlim=(-1.2, 4.2), ylim=(-1.2, 4.2), title="Clipping")
for people, label in ((toy, "with the third person"), (toy[:2], "without")):
    right.plot(
        *(clipped(people, 1).sum(axis=0) + rng.normal(0, 1, (300, 2))).T,
        ".",
        alpha=0.6,
        label=label,
    )
right.set(title="Noisy sums, σ = 1", ylim=(-3, 6))
for ax in (left, right):
    ax.set(aspect="equal", xlabel="First weight", ylabel="Second weight")
    ax.legend(loc="upper left")
page.show(
    "Clipping bounds one person's pull on the sum, and noise then makes the two cases overlap."
)

# %% [markdown]
# ## The whole algorithm
#
# We fit a logistic regression of the label on two columns, each scaled by round public numbers.

# %%
scales = {
    "cardio": {"age": (20_000, 2_500), "ap_hi": (125, 20)},
    "adult": {"age": (40, 15), "hours_per_week": (40, 12)},
}[dataset]
scaled = [
    ((task.train[name] - centre) / spread).clip(-4, 4) for name, (centre, spread) in scales.items()
]
x = np.column_stack([np.ones(len(task.train)), *scaled])
y = task.train[task.target].eq(task.train[task.target].max()).to_numpy(float)


def row_gradients(weights, rows):
    return (expit(x[rows] @ weights) - y[rows])[:, None] * x[rows]


def dp_sgd(clip, noise_multiplier, rate=0.01, steps=400):
    weights, path = np.zeros(3), []
    for _ in range(steps):
        batch = rng.random(len(x)) < rate
        total = clipped(row_gradients(weights, batch), clip).sum(axis=0)
        total += rng.normal(0, noise_multiplier * clip, 3)
        weights = weights - 0.5 / min(clip, 1) * total / (rate * len(x))
        path.append(weights)
    return np.array(path)


# %% [markdown]
# The book's own `DPSGD` gives the same clipped sum.

# %%
layer = torch.nn.Linear(3, 1, bias=False).double()
inputs, labels = torch.tensor(x), torch.tensor(y)


def losses(rows):
    return torch.nn.functional.binary_cross_entropy_with_logits(
        layer(inputs[rows])[:, 0], labels[rows], reduction="none"
    )


library = DPSGD(layer, clip=clip, noise_multiplier=noise_multiplier, sample_rate=0.01)
by_hand = clipped(row_gradients(layer.weight.detach().numpy()[0], np.arange(500)), clip).sum(axis=0)
np.testing.assert_allclose(library.clipped_sum(losses, torch.arange(500))[0][0], by_hand)

# %% tags=["hide-input"]
plain, private = dp_sgd(1e6, 0), dp_sgd(clip, noise_multiplier)
for index, name in enumerate(scales, start=1):
    plt.plot(plain[:, index], color=f"C{index - 1}", lw=1, ls=":")
    plt.plot(private[:, index], color=f"C{index - 1}", label=name)
plt.gca().set(xlabel="Step", ylabel="Weight")
plt.legend()
spent = epsilon_spent([Gaussian(noise_multiplier, 0.01, 400)], 1 / len(x))
page.quote(spent=f"{spent:.2f}")
page.show("Training with DP-SGD (solid) and without privacy (dotted).")

# %% [markdown]
# The private run cost ε = {glue:text}`spent`; [the next page](03_opacus.ipynb) explains that
# number. Three weights are cheap, because the noise is shared by hundreds of rows in each batch.
#
# ## What can go wrong
#
# Clipping does harm even with no noise. The longest gradients belong to the people whom the model
# gets wrong, so clipping silences them, and the model grows too sure of itself.

# %%
pd.DataFrame(
    {each: dp_sgd(each, 0)[200:].mean(axis=0) for each in (1e6, 1, 0.3)}, ["intercept", *scales]
).set_axis(["no clipping", "C = 1", "C = 0.3"], axis=1)

# %% [markdown]
# Noise averages out over steps, but this bias does not. In a generator it shows as rare values
# becoming rarer.
#
# ## Summary
#
# - DP-SGD samples a batch by coins, clips each row's gradient, sums, and adds noise.
# - The clipping norm sets the sensitivity, and the noise is a multiple of it.
# - A small norm biases the model; a large one brings more noise.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: diffusion-dpsgd-1
# Why not clip the batch's *sum* instead of each row? Find how far one person can turn the clipped
# sum of the toy batch.
# ```
#
# ```{solution-start} diffusion-dpsgd-1
# :class: dropdown
# ```

# %%
outlier = np.vstack([toy[:2], [[-600, -800]]])
for name, batch in {"without": toy[:2], "with": outlier}.items():
    print(name, clipped(batch.sum(axis=0, keepdims=True), 1)[0].round(2))

# %% [markdown]
# One person can reverse it. The whole batch then carries no more signal than that person, so
# noise that hides them hides everything.

# %% [markdown]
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

# %%
pd.Series(
    {weights: 3.2 * np.sqrt(weights) / 1024 for weights in (3, 5_000, 5_000_000)}
).rename_axis("weights").to_frame("noise over signal")

# %% [markdown]
# The ratio grows as the square root of the number of weights. How much that matters in practice
# is [a question for experiment](09_conclusion.ipynb).

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
