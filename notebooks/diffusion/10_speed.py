# %% [markdown]
# # Making DP-SGD fast
#
# Clipping needs the length of each row's gradient. The obvious way is to build every one of those
# gradients, which takes the batch size times the network's memory. Can we get the lengths without
# the gradients?
#
# *Goes past [Kobayashi and Kameya](../../book/references.md): this is how the book affords the
# experiments of their section 5.*
#
# ```{admonition} You will learn
# :class: tip
# - to get per-row norms and the clipped sum from one backward pass
# - to clip correctly when a row has several noise draws
# - how many reverse steps sampling needs
# ```

# %% tags=["parameters"]
dataset = "cardio"  # the table | cardio, adult
rows = 49000  # most rows in each part of the split | 4096..49000 | quick: 5000
steps = 1500  # training steps | 1..100000 | quick: 50
seeds = 2  # fits of each model | 1..25 | quick: 1

# %%
import time
import warnings

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
import torch
from opacus import GradSampleModule

from privtab.compendium import COLOURS, Page
from privtab.data import load_task
from privtab.privacy import DPSGD
from privtab.synthesizers import PrivateDiffusion, TabDDPM
from privtab.utility import fidelity, prediction_scores

page = Page("diffusion/10_speed", globals(), data=f"random tensors, and {dataset}")
task = load_task(dataset, rows=rows)
warnings.simplefilter("ignore", UserWarning)  # torch's notice about Opacus's hooks

# %% [markdown]
# ## A gradient is an outer product
#
# A linear layer with input $a = (3, 4)$ and output gradient $g = (1, 2, 2)$ has the weight
# gradient $g a^\top$, a table of six numbers. Its length is
# $\lVert g \rVert \, \lVert a \rVert = 3 \times 5 = 15$, which we know without writing the table
# down. Once each row has its clipping factor $c_i$, the clipped sum is one matrix product, the
# same one that ordinary training computes:
#
# $$
# \lVert g_i a_i^\top \rVert = \lVert g_i \rVert \, \lVert a_i \rVert, \qquad
# \sum_i c_i \, g_i a_i^\top = (c \odot G)^\top A.
# $$

# %%
torch.manual_seed(0)
layer, inputs = torch.nn.Linear(4, 3, bias=False).double(), torch.randn(8, 4).double()

outputs = layer(inputs)
(gradients,) = torch.autograd.grad(outputs.square().sum(), outputs)
factors = (1 / (gradients.norm(dim=1) * inputs.norm(dim=1))).clamp(max=1)
by_hand = (factors[:, None] * gradients).T @ inputs

fast = DPSGD(layer, clip=1, noise_multiplier=1, sample_rate=1)
torch.testing.assert_close(
    fast.clipped_sum(lambda batch: layer(batch).square().sum(1), inputs)[0], by_hand
)

# %% [markdown]
# Opacus builds every gradient by default, so it makes a good oracle.


# %%
def opacus_sum(batch):
    wrapped = GradSampleModule(layer, loss_reduction="sum")
    wrapped(batch).square().sum().backward()
    each = layer.weight.grad_sample
    wrapped.to_standard_module()
    return (each / each.flatten(1).norm(dim=1).clamp(min=1)[:, None, None]).sum(0)


torch.testing.assert_close(opacus_sum(inputs), by_hand)

# %% [markdown]
# Opacus's *ghost clipping* uses the same norms, but then runs a second backward pass. We keep
# each layer's $G$ and $A$, and need only one. [The benchmarks](../../book/benchmarks.md) time all
# of these.
#
# ## Several draws of one row
#
# A diffusion loss is noisy, because it depends on a random corruption. Averaging over $K$
# corruptions of each row steadies it at no cost in privacy, provided that we clip the row's
# *total* gradient. Its length comes from two small Gram matrices:
#
# $$
# \Bigl\lVert \sum_k g_k a_k^\top \Bigr\rVert^2 = \sum_{k, l} (g_k \cdot g_l)(a_k \cdot a_l).
# $$

# %%
draws = torch.randn(8, 5, 4).double()  # row, draw, feature
[total] = fast.clipped_sum(lambda batch: layer(batch).square().sum((1, 2)), draws)
torch.testing.assert_close(total, opacus_sum(draws))

# %% [markdown]
# ## What can go wrong
#
# It is tempting to stack the draws as if they were rows. Each is then clipped alone, and one
# person can move the sum several times as far as the noise was made for.

# %%
person = 10 * torch.ones(1, 5, 4).double()
[right] = fast.clipped_sum(lambda batch: layer(batch).square().sum((1, 2)), person)
[wrong] = fast.clipped_sum(lambda batch: layer(batch).square().sum(1), person[0])
print(f"one person's pull: {right.norm():.1f} when clipped whole, {wrong.norm():.1f} draw by draw")

# %% [markdown]
# ## Fewer reverse steps
#
# Sampling calls the network once per reverse step, and almost nothing else takes time. So
# `sample(reverse_steps=...)` trades quality for speed. We try it on TabDDPM without privacy, and
# on the [masking model](12_beyond.ipynb) at ε = 2, which needs at most one step per column.


# %%
def cost_of_strides(model, counts, seed):
    model.fit(task.train, seed=seed)
    found = []
    for count in counts:
        started = time.process_time()
        table = model.sample(20_000, seed=seed, reverse_steps=count)
        cost = {"reverse steps": count, "seconds": time.process_time() - started}
        found.append(
            cost
            | {"AUROC": prediction_scores(table, task.validation, task.target)["AUROC"]}
            | fidelity(task.train, table)
        )
    return pd.DataFrame(found)


masking = PrivateDiffusion(
    epsilon=2.0, delta=1 / 49000, schema=task.schema, target=task.target, steps=min(steps, 600)
)
models = {
    "TabDDPM": (TabDDPM(target=task.target, steps=steps), [100, 25, 10, 4]),
    "PrivateDiffusion": (masking, [task.train.shape[1], 6, 3]),
}
runs = pd.concat(
    [
        page.stored(cost_of_strides, model=model, counts=counts, seed=seed).assign(method=name)
        for name, (model, counts) in models.items()
        for seed in range(seeds)
    ],
    ignore_index=True,
)
runs.groupby(["method", "reverse steps"], sort=False).median()

# %% tags=["hide-input"]
_, axes = plt.subplots(1, 3, figsize=(8, 3))
for ax, score in zip(axes, ["AUROC", "marginal error", "association error"], strict=True):
    sns.lineplot(
        runs,
        x="reverse steps",
        y=score,
        hue="method",
        palette=COLOURS,
        marker="o",
        errorbar=("pi", 100),
        legend=ax is axes[1],
        ax=ax,
    )
    ax.set(xscale="log", xlabel="Reverse steps")
axes[1].legend(title=None)
page.show("The price of fewer reverse steps. Bands span the seeds.")

# %% [markdown]
# The seconds are processor time for 20,000 rows on the machine that made the stored result. For
# TabDDPM, a quarter of the steps takes about a quarter of the time, keeps the AUROC and the
# associations, and blurs the marginals a little. The masking model keeps its marginals with any
# number of steps, but columns that are revealed together lose their link with each other.
#
# ## Summary
#
# - For linear layers, norms and the clipped sum follow from inputs and output gradients.
# - Several draws of a row must be clipped together.
# - Fewer reverse steps cost marginals and associations before they cost AUROC.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: diffusion-speed-1
# A layer with a bias has one more gradient, $g$ itself. Show that this equals appending a 1 to
# the input.
# ```
#
# ```{solution-start} diffusion-speed-1
# :class: dropdown
# ```

# %%
a, g = torch.tensor([3.0, 4]), torch.tensor([1.0, 2, 2])
whole = torch.cat([torch.outer(g, a).flatten(), g]).norm()
assert torch.isclose(whole, g.norm() * (a.square().sum() + 1).sqrt())

# %% [markdown]
# The squared length is $\lVert g \rVert^2 (\lVert a \rVert^2 + 1)$.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-speed-2
# For a layer of 256 by 256 and a batch of 2,048, how much memory do the per-row gradients take,
# and how much do $G$ and $A$?
# ```
#
# ```{solution-start} diffusion-speed-2
# :class: dropdown
# ```

# %%
print(f"{2048 * 256 * 256 * 4 / 2**20:.0f} MiB against {2048 * (256 + 256) * 4 / 2**20:.0f} MiB")

# %% [markdown]
# Writing and reading that memory is what makes the obvious method slow.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
