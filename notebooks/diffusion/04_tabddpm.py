# %% [markdown]
# # TabDDPM: diffusion for tables
#
# It is easy to turn a row into noise, a little at a time. A *diffusion model* learns to undo one
# small step, and then makes new rows by starting from pure noise.
#
# *Covers section 2.4 of [Kobayashi and Kameya](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - the forward and reverse processes for a number and for a category
# - what the network is trained to predict
# - to fit and sample TabDDPM
# ```

# %% tags=["parameters"]
dataset = "cardio"  # the table | cardio, adult
rows = 49000  # most rows in each part of the split | 4096..49000 | quick: 5000
steps = 1500  # training steps | 1..1000000 | quick: 100

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab.compendium import Page
from privtab.data import load_task
from privtab.synthesizers import TabDDPM, kept_signal

page = Page("diffusion/04_tabddpm", globals(), data=f"toy columns, and {dataset}")
task, rng = load_task(dataset, rows=rows), np.random.default_rng(0)

# %% [markdown]
# ## A number: Gaussian diffusion
#
# Take $x_0 = 2$, keep 64% of the signal's variance, and draw the noise $e = -0.5$. The noisy
# value is $0.8 \times 2 + 0.6 \times (-0.5) = 1.3$. In general, after $t$ of $T$ steps,
#
# $$
# x_t = \sqrt{\bar\alpha_t} \, x_0 + \sqrt{1 - \bar\alpha_t} \, e, \qquad e \sim \mathcal N(0, 1),
# $$
#
# where the kept signal $\bar\alpha_t$ falls from 1 to 0 along a squared cosine.

# %%
T = 100
curve = np.cos((np.arange(T + 1) / T + 0.008) / 1.008 * np.pi / 2) ** 2
kept = np.maximum(curve / curve[0], 1e-7)
np.testing.assert_allclose(kept, kept_signal(T), atol=1e-6)

# %% [markdown]
# To go back, we need a guess of $x_0$ from $x_t$, or equally of the noise $e$. That guess is the
# network's job. For a toy column that is $-2$ or $2$ with equal chance, the best guess has a
# formula, so we can watch the reverse process with no network. Each step moves towards the guess
# and adds a little fresh noise.


# %%
def best_guess(noisy, t):
    return 2 * np.tanh(2 * np.sqrt(kept[t]) * noisy / (1 - kept[t]))


def step_back(noisy, guess, t):
    lost, spread = 1 - kept[t] / kept[t - 1], (1 - kept[t - 1]) / (1 - kept[t])
    mean = guess * np.sqrt(kept[t - 1]) * lost / (1 - kept[t]) + noisy * np.sqrt(1 - lost) * spread
    return mean + np.sqrt(lost * spread) * rng.standard_normal(noisy.shape)


forward, reverse = [rng.choice([-2.0, 2.0], 2000)], [rng.standard_normal(2000)]
for t in range(1, T + 1):
    step = kept[t] / kept[t - 1]
    forward.append(np.sqrt(step) * forward[-1] + np.sqrt(1 - step) * rng.standard_normal(2000))
    reverse.append(step_back(reverse[-1], best_guess(reverse[-1], T + 1 - t), T + 1 - t))
assert np.allclose(np.abs(reverse[-1]), 2) and abs(np.mean(reverse[-1])) < 0.2

# %% tags=["hide-input"]
_, (left, right) = plt.subplots(1, 2, sharey=True)
left.plot(np.array(forward)[:, :30], lw=0.6, color="C0", alpha=0.7)
right.plot(np.arange(T, -1, -1), np.array(reverse)[:, :30], lw=0.6, color="C1", alpha=0.7)
left.set(title="Forward: data to noise", xlabel="Timestep", ylabel="Value")
right.set(title="Reverse: noise to data", xlabel="Timestep", xlim=(T + 3, -3))
page.show("Thirty paths of Gaussian diffusion on a column with two values.")

# %% [markdown]
# Move the timestep to watch the two values melt into noise, and the best guess lose its nerve.


# %% tags=["hide-input"]
def draw_step(t):
    _, (left, right) = plt.subplots(1, 2, figsize=(7.5, 2.6))
    values = np.linspace(-4, 4, 41)
    left.hist(forward[t], values, density=True)
    left.set(xlabel="Noisy value", ylabel="Density", ylim=(0, 1.2))
    right.plot(values, best_guess(values, t), color="C1")
    right.set(xlabel="Noisy value", ylabel="Best guess of the clean one", ylim=(-2.2, 2.2))
    right_sign = np.mean(np.sign(forward[t]) == np.sign(forward[0]))
    return f"At step {t}, {kept[t]:.0%} of the signal is kept, and {right_sign:.0%} of values have their first sign."


page.control("Timestep", [10, 20, 35, 50, 60, 70, 80, 90, 100], draw_step, start=2)

# %% [markdown]
# ## A category: multinomial diffusion
#
# A category cannot be nudged, so it is *replaced*. With probability $\bar\alpha_t$ it is kept,
# and otherwise redrawn evenly from all $K$ categories. With $K = 3$ and $\bar\alpha_t = 0.7$, it
# still has its first value with probability $0.7 + 0.3 / 3 = 0.8$. Writing categories as one-hot
# vectors, and $\alpha_t = \bar\alpha_t / \bar\alpha_{t-1}$, Bayes' rule gives the step back:
#
# $$
# P(x_{t-1} \mid x_t, x_0) \;\propto\;
# \Bigl( \alpha_t x_t + \frac{1 - \alpha_t}{K} \Bigr) \odot
# \Bigl( \bar\alpha_{t-1} x_0 + \frac{1 - \bar\alpha_{t-1}}{K} \Bigr).
# $$

# %%
shares = np.array([0.75, 0.15, 0.10])
blurred = kept[:, None] * shares + (1 - kept[:, None]) / 3
restored = [np.full(3, 1 / 3)]
for t in range(T, 0, -1):
    step = kept[t] / kept[t - 1]
    back = (step * np.eye(3) + (1 - step) / 3) * blurred[t - 1]  # a row for each noisy category
    restored.append(restored[-1] @ (back / back.sum(axis=1, keepdims=True)))
np.testing.assert_allclose(restored[-1], shares, atol=1e-5)

# %% tags=["hide-input"]
_, (left, right) = plt.subplots(1, 2, sharey=True, figsize=(7.5, 2.8))
left.stackplot(range(T + 1), blurred.T, labels=["first", "second", "third"])
right.stackplot(range(T, -1, -1), np.array(restored).T)
left.set(
    title="Forward: to even shares",
    xlabel="Timestep",
    ylabel="Share of rows",
    xlim=(0, T),
    ylim=(0, 1),
)
right.set(title="Reverse: back to the data", xlabel="Timestep", xlim=(T, 0))
plt.gcf().legend(loc="outside right center", title="Category")
page.show("Multinomial diffusion on a column with three categories.")

# %% [markdown]
# ## Both at once
#
# TabDDPM first maps each number to a normal score by its quantiles. One network then sees the
# whole noisy row, the timestep and the class. It predicts the noise in each number and the clean
# value of each category, which is how it learns the links between columns. A row's loss at a
# random timestep is
#
# $$
# L = \operatorname{mean}(e - \hat e)^2 + \frac{T}{\text{categorical columns}} \sum_{\text{columns}}
# \mathrm{KL}(\text{true step back} \,\Vert\, \text{predicted step back}),
# $$
#
# where KL is the Kullback-Leibler divergence. To sample, it draws a class and runs the reverse
# process.

# %%
pair = list(task.train.select_dtypes("number").columns[[0, -2 if dataset == "cardio" else -1]])


def fit_and_sample(model):
    model.fit(task.train, seed=0)
    return {
        count: model.sample(1000, seed=0, reverse_steps=count)[[*pair, task.target]].to_dict("list")
        for count in (100, 2)
    }


samples = page.stored(fit_and_sample, model=TabDDPM(target=task.target, steps=steps))
tables = {
    "real": task.train.head(1000),
    "TabDDPM": pd.DataFrame(samples["100"]),
    "TabDDPM, 2 reverse steps": pd.DataFrame(samples["2"]),
}

# %% tags=["hide-input"]
_, axes = plt.subplots(1, 3, sharex=True, sharey=True, figsize=(7.5, 3))
for ax, (name, table) in zip(axes, tables.items(), strict=True):
    for label, group in table.groupby(task.target):
        ax.plot(*group[pair].to_numpy().T, ".", ms=3, alpha=0.6, label=f"{task.target} = {label}")
    ax.set(title=name, xlabel=pair[0], ylim=task.train[pair[1]].quantile([0.005, 0.998]))
axes[0].set_ylabel(pair[1])
plt.gcf().legend(
    *ax.get_legend_handles_labels(), loc="outside lower center", ncols=2, markerscale=3
)
page.show("Two columns of a thousand rows, coloured by class.")

# %% [markdown]
# The middle panel has the real table's bands at round values, and its link with the class.
#
# ## What can go wrong
#
# The right panel takes the reverse process in two strides. Near pure noise, a small error in the
# predicted noise is a huge error in the guessed row, and a long stride leaves no later steps to
# correct it, so the rows land at the extremes. [A later page](10_speed.ipynb) measures how few
# will do.
#
# ## Summary
#
# - Numbers are blurred with Gaussian noise, and categories by random replacement.
# - One network learns to undo both, given the class.
# - Training is plain regression on one row at a time, which is what DP-SGD needs.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: diffusion-tabddpm-1
# Run the toy reverse process with a lazy denoiser that always guesses the mean, zero. What comes
# out?
# ```
#
# ```{solution-start} diffusion-tabddpm-1
# :class: dropdown
# ```

# %%
values = rng.standard_normal(2000)
for t in range(T, 0, -1):
    values = step_back(values, np.zeros(2000), t)
print(f"standard deviation {values.std():.3f}")

# %% [markdown]
# Every path ends at zero, a value that the data never takes. All of the data's shape lives in how
# the guess depends on the noisy input.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-tabddpm-2
# At which timestep does a category with three values first have a less than even chance of
# showing its true value?
# ```
#
# ```{solution-start} diffusion-tabddpm-2
# :class: dropdown
# ```

# %%
int(np.argmax(kept + (1 - kept) / 3 < 0.5))

# %% [markdown]
# About two thirds of the way. Before that, the noisy category is the best clue to itself, and the
# network has little reason to study the other columns.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
