# %% [markdown]
# # Making DP-SGD fast
#
# Ordinary training computes one gradient for a whole batch. [DP-SGD](02_dpsgd.ipynb) must clip each row's gradient, so it needs
# the length of every one. The obvious way is to build all those gradients, which takes the batch size times the network's memory.
# For a million weights and a batch of 4,096, that is 16 gigabytes at every step. Private training then becomes so slow that people
# try too few settings and too few seeds.
#
# Can we get the lengths without the gradients? We can, with a little algebra on one layer. The result is exactly the same clipped
# sum, so the guarantee does not change. We need the [layers of a network](../synthesis/12_build_gan.ipynb). At the end we turn to the other slow part
# of a diffusion model, its [reverse process](04_tabddpm.ipynb).
#
# **This page is optional.** It uses more algebra than the others, and you can follow the later pages without it.
#
# *Goes past [Kobayashi and Kameya](../../book/references.md): this is how the book affords the
# experiments of their section 5.*
#
# ```{admonition} You will learn
# :class: tip
# - to get per-row norms and the clipped sum from one pass through the network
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
# A *matrix* is a table of numbers. A linear layer keeps its weights in a matrix $W$, where $W_{jk}$ is the weight from input $k$ to output $j$.
# With the inputs $a$, output $j$ is the sum over $k$ of $W_{jk} a_k$. To
# find gradients, PyTorch works backwards from the loss, layer by layer. This is the *backward pass*. On reaching our layer, it
# knows how fast the loss changes with each output. We call that vector the *output gradient* $g$.
#
# Now raise the weight $W_{jk}$ a little. Output $j$ rises $a_k$ times as much, and the loss rises $g_j$ times as much as that.
# So the gradient of this weight is $g_j a_k$. The matrix of all these products is called the {term}`outer product` of the two
# vectors, and is written $g a^\top$. The sign $\top$ exchanges rows and columns, so $g$ runs down the matrix and $a$ runs across it.
#
# Its squared length is the sum of all the $g_j^2 a_k^2$. That sum is the sum of the $g_j^2$ times the sum of the $a_k^2$. So
#
# $$
# \lVert g a^\top \rVert = \lVert g \rVert \, \lVert a \rVert.
# $$
#
# Take the input $a = (3, 4)$, of length 5, and the output gradient $g = (1, 2, 2)$, of length 3.

# %%
a, g = torch.tensor([3.0, 4]), torch.tensor([1.0, 2, 2])
matrix = torch.outer(g, a)
print(matrix.numpy())
print(
    f"length of the matrix: {matrix.norm():.0f}; product of the lengths: {g.norm() * a.norm():.0f}"
)

# %% [markdown]
# The gradient is a matrix of six numbers, and its length is 15. We knew that length without writing the matrix down. For a layer
# with 256 inputs and 256 outputs, we read 512 numbers in place of 65,536.
#
# ## The clipped sum is one matrix product
#
# Row $i$ of a batch has its own $a_i$ and $g_i$. {term}`Clipping` multiplies its gradient by a factor $c_i$, which we can now
# compute from two lengths and the {term}`clipping norm` $C$:
#
# $$
# c_i = \min\Bigl(1, \frac{C}{\lVert g_i \rVert \, \lVert a_i \rVert}\Bigr).
# $$
#
# We still need the sum of the clipped gradients. To scale an outer product, it is enough to scale one of its two vectors. So
# let the matrix $A$ have the rows $a_i$, and let $\bar G$ have the rows $c_i g_i$. Then
#
# $$
# \sum_i c_i \, g_i a_i^\top = \bar G^\top A.
# $$
#
# The right side is a *matrix product*, written `G.T @ A` in code. Its entry $(j, k)$ multiplies column $j$ of $\bar G$ by column $k$ of $A$, row by
# row, and adds up the results. That is exactly the sum on the left. It is the same product that ordinary training computes with every $c_i = 1$. We try it on a layer with four
# inputs and three outputs, a batch of eight rows, and $C = 1$. As a toy loss we take the sum of the squared outputs.
# `torch.autograd.grad` returns the output gradients.

# %%
torch.manual_seed(0)
layer, inputs = torch.nn.Linear(4, 3, bias=False).double(), torch.randn(8, 4).double()

outputs = layer(inputs)
loss = outputs.square().sum()
gradients = torch.autograd.grad(loss, outputs)[0]  # a row g for each row of the batch
lengths = gradients.norm(dim=1) * inputs.norm(dim=1)
factors = (1 / lengths).clamp(max=1)
by_hand = (factors[:, None] * gradients).T @ inputs
print("lengths:", lengths.numpy().round(2))
print("factors:", factors.numpy().round(2))

# %% [markdown]
# There is one length and one factor for each row. A row that is longer than 1 gets the factor that shortens it to 1.
#
# A fast method must be tested against an obvious one. {term}`Opacus` builds every row's gradient by default, and keeps them in
# `grad_sample`. The folded function `opacus_sum` clips and adds those directly. We also ask the book's `DPSGD`, which uses the fast method.


# %% tags=["hide-input"]
def opacus_sum(batch):
    wrapped = GradSampleModule(layer, loss_reduction="sum")
    wrapped(batch).square().sum().backward()
    each = layer.weight.grad_sample  # a whole matrix for each row
    wrapped.to_standard_module()
    return (each / each.flatten(1).norm(dim=1).clamp(min=1)[:, None, None]).sum(0)


# %%
fast = DPSGD(layer, clip=1, noise_multiplier=1, sample_rate=1)
[library] = fast.clipped_sum(lambda batch: layer(batch).square().sum(1), inputs)
sums = {"by hand": by_hand, "Opacus": opacus_sum(inputs), "DPSGD": library}
for name, total in sums.items():
    print(f"{name:<8} first row of the sum: {total[0].numpy().round(3)}")

# %% [markdown]
# All three methods give the same sum.
#
# A real network has several layers, and a row's gradient must be clipped as a whole. Its squared length is the sum of the layers'
# squared lengths. So we keep each layer's inputs $A$ and output gradients $G$, compute one factor for each row, and use it in every
# layer.

# %% tags=["hide-input"]
page.diagram(
    {
        "forward": (0, 0, "Forward pass:\nkeep each A", "blue"),
        "backward": (0, 1.1, "Backward pass:\nkeep each G", "blue"),
        "lengths": (1, 0.55, "Each row's length,\nover all layers", "orange"),
        "factors": (2, 0.55, "Each row's\nfactor", "orange"),
        "sums": (3, 0.55, "One product\nfor each layer", "green"),
    },
    [
        ("forward", "backward"),
        ("forward", "lengths"),
        ("backward", "lengths"),
        ("lengths", "factors"),
        ("factors", "sums"),
    ],
    "The clipped sum from one forward and one backward pass. No row's gradient is ever built.",
)

# %% [markdown]
# Opacus has an option called {term}`ghost clipping`, which finds the lengths in the same way. It then runs a second backward pass,
# on the losses multiplied by their factors. We keep each layer's $G$ and $A$, and need only one.
# [The benchmarks](../../book/benchmarks.md) time all of these.
#
# ## Several draws of one row
#
# A diffusion loss is noisy, because it depends on a random timestep and random diffusion noise. We call one such choice a *draw*.
# Averaging over $K$ draws of each row steadies the loss. (Here $K$ counts draws, and not categories.) It costs nothing in privacy, provided that we clip the row's *total*
# gradient. One person then still moves the sum by at most $C$.
#
# The total is a sum of $K$ outer products, so its length is no longer a product of two lengths. Let $a_k$ and $g_k$ now be the
# vectors of draw $k$. Multiplying out the square gives one term for each pair of draws:
#
# $$
# \begin{aligned}
# &\Bigl\lVert \sum_k g_k a_k^\top \Bigr\rVert^2 \\
# &\quad = \sum_{k, l} (g_k \cdot g_l)(a_k \cdot a_l).
# \end{aligned}
# $$
#
# The matrix of all the dot products $a_k \cdot a_l$ is called a {term}`Gram matrix`. It has only $K \times K$ entries, however wide
# the layer is. We test the formula on one row with five draws. Then we give `DPSGD` a batch with five draws of each row.

# %%
five_a, five_g = torch.randn(5, 4).double(), torch.randn(5, 3).double()
from_gram = ((five_g @ five_g.T) * (five_a @ five_a.T)).sum().sqrt()
print(
    f"length from Gram matrices: {from_gram:.3f}; built in full: {(five_g.T @ five_a).norm():.3f}"
)

draws = torch.randn(8, 5, 4).double()  # row, draw, feature
[total] = fast.clipped_sum(lambda batch: layer(batch).square().sum((1, 2)), draws)
agrees = torch.allclose(total, opacus_sum(draws))
print("with five draws, DPSGD agrees with Opacus:", agrees)

# %% [markdown]
# Both tests pass. Notice the shape of `draws`. The first axis is still the row, and that is how `DPSGD` knows which draws belong to
# one person.
#
# ## Fewer reverse steps
#
# TabDDPM calls its network once per reverse step, and almost nothing else in sampling takes time. We need not visit every timestep. The step
# back uses only the kept signal now and at an earlier time, so it can jump from timestep 100 to 96, then to 92, and so on. A longer
# jump trusts one guess for longer. So `sample(reverse_steps=...)` trades quality for speed.
#
# We try it on TabDDPM without privacy. We also try the book's `PrivateDiffusion` at ε = 2. That is a *masking* model, which
# [a later page](18_build_masking.ipynb) builds. Here you need to know only that it starts from an empty row, and fills in some of the
# columns at each reverse step. So it needs at most one step per column.
#
# The folded cell fits each model, and draws 20,000 rows with each number of steps. It reports the median over the seeds of the time,
# the {term}`AUROC` on the validation rows, the {term}`marginal error` and the {term}`association error`.


# %% tags=["hide-input"]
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

# %% [markdown]
# The seconds are processor time for 20,000 rows on the machine that made the stored result. A higher AUROC is better, and lower
# errors are better. The figure draws the three measures of quality. Read each panel from right to left, towards fewer steps.

# %% tags=["hide-input"]
_, axes = plt.subplots(1, 3, figsize=(7.5, 3))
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
    ax.set_xticks([3, 10, 30, 100], ["3", "10", "30", "100"])
axes[1].get_legend().remove()
plt.gcf().legend(*axes[1].get_legend_handles_labels(), loc="outside lower center", ncols=2)
page.show("The price of fewer reverse steps. Bands span the seeds.")

# %% [markdown]
# For TabDDPM, a quarter of the steps takes about a quarter of the time, keeps the AUROC and the
# associations, and blurs the marginals a little. With still fewer steps, both errors grow quickly, while the AUROC falls only slightly.
# A user who checked the AUROC alone would not notice the damage.
#
# The masking model keeps its marginals with any number of steps, but columns that are revealed together lose their link with each other.
# Each of them is drawn without seeing the others.
#
# You may be surprised that the private model has the higher AUROC. The two are different kinds of model, and this TabDDPM is small and
# briefly trained. So the gap says nothing about the cost of privacy. Here, compare each line only with itself.
#
# ## What can go wrong
#
# With several draws of each row, it is tempting to stack the draws as if they were rows. The code is simpler, and the network trains well.
# But each draw is then clipped alone, and one person can move the sum several times as far as the noise was made for. We measure this for
# one person with five large, equal draws.

# %%
person = 10 * torch.ones(1, 5, 4).double()
[right] = fast.clipped_sum(lambda batch: layer(batch).square().sum((1, 2)), person)
[wrong] = fast.clipped_sum(lambda batch: layer(batch).square().sum(1), person[0])
print(f"one person moves the sum by {right.norm():.1f} when clipped whole")
print(f"one person moves the sum by {wrong.norm():.1f} when clipped draw by draw")

# %% [markdown]
# The true {term}`sensitivity` is five times the clipping norm, so the reported ε would be false. No error message warns of this. Test
# any fast method by measuring how far one person can move its sum.
#
# The fast method also needs its own formula for each kind of layer. `DPSGD` knows linear layers and embeddings, and refuses a network with
# any other weights.
#
# ## Summary
#
# - For linear layers, norms and the clipped sum follow from inputs and output gradients.
# - Several draws of a row must be clipped together.
# - Fewer reverse steps cost marginals and associations before they cost AUROC.

# %% tags=["remove-input"]
strides = runs.groupby(["method", "reverse steps"]).median().loc["TabDDPM"]
page.expect(
    {
        "All three methods give the same sum": [torch.allclose(s, by_hand) for s in sums.values()],
        "Both tests pass": agrees and torch.isclose(from_gram, (five_g.T @ five_a).norm()).item(),
        "both errors grow quickly, while the AUROC falls only slightly": (
            strides.loc[4] / strides.loc[25]
        )[["marginal error", "association error"]].min()
        > 2
        and strides.loc[25, "AUROC"] - strides.loc[4, "AUROC"] < 0.02,
        "keeps the AUROC and the associations": abs(
            strides.loc[25, "AUROC"] - strides.loc[100, "AUROC"]
        )
        < 0.01
        and strides.loc[25, "association error"] < 1.3 * strides.loc[100, "association error"],
        "the private model has the higher AUROC": runs.groupby("method")["AUROC"].median().idxmax()
        == "PrivateDiffusion",
        "blurs the marginals a little": 1
        < strides.loc[25, "marginal error"] / strides.loc[100, "marginal error"]
        < 2.5,
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: diffusion-speed-1
# Most layers add a further weight $b$ to each output. PyTorch calls it the *bias*, which here does not mean an error. Its gradient is $g$ itself.
# Show that having a bias equals appending a 1 to the input.
# ```
#
# ```{solution-start} diffusion-speed-1
# :class: dropdown
# ```
#
# The bias is added to the output, so it acts like a weight whose input is always 1. Its gradient is therefore $g \times 1$. We compare
# the two ways of counting on the page's example.

# %%
separate = torch.cat([torch.outer(g, a).flatten(), g]).norm()
appended = g.norm() * torch.cat([a, torch.ones(1)]).norm()
print(f"weights and bias: {separate:.3f}; with a 1 appended to the input: {appended:.3f}")

# %% [markdown]
# The two agree. The squared length is $\lVert g \rVert^2 (\lVert a \rVert^2 + 1)$.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-speed-2
# For a layer of 256 by 256 and a batch of 2,048, how much memory do the per-row gradients take,
# and how much do $G$ and $A$? A number takes 4 bytes.
# ```
#
# ```{solution-start} diffusion-speed-2
# :class: dropdown
# ```
#
# Each row has $256 \times 256$ numbers in its gradient, but only $256 + 256$ in its two vectors. A mebibyte (MiB) is $2^{20}$ bytes.

# %%
print(f"all the gradients: {2048 * 256 * 256 * 4 / 2**20:.0f} MiB")
print(f"G and A:           {2048 * (256 + 256) * 4 / 2**20:.0f} MiB")

# %% [markdown]
# The gradients take 128 times as much, for a single layer. Writing and reading that memory is what makes the obvious method slow.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-speed-3
# Write the fast clipped sum for a network of several linear layers with biases. `layers` is a list of pairs `(A, G)`: a layer's inputs
# and its output gradients, each with one row for each person. Return a list of pairs: each layer's clipped sum for its weights, of shape
# (outputs, inputs), and for its bias. Do not build any row's gradient.
# ```


# %% tags=["stub"]
def fast_clipped_sums(layers, clip):
    """For each pair (A, G), the pair (sum for the weights, sum for the bias)."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_fast_clipped_sums(answer):
    # The gradient is (2, 2) for the weights and 1 for the bias, so its length is 3.
    one = (torch.tensor([[2.0, 2]]), torch.tensor([[1.0]]))
    [(weights, bias)] = answer([one], 1.0)
    assert weights.shape == (1, 2) and bias.shape == (1,), (
        "Return (outputs, inputs) and (outputs,)."
    )
    length = torch.cat([weights.flatten(), bias]).norm()
    assert abs(length - 1) < 1e-4, (
        f"One person moved the sum by {length:.3f}, with a norm of 1. Did you count the bias?"
    )
    # With a second layer whose gradient has length 4, the whole length is 5.
    two = (torch.tensor([[1.0, 1, 1]]), torch.tensor([[2.0]]))
    [(_, first), (_, second)] = answer([one, two], 1.0)
    assert abs(first - 0.2) < 1e-4 and abs(second - 0.4) < 1e-4, (
        "Layers of lengths 3 and 4 make a gradient of length 5. Use its one factor in both."
    )
    batch = (torch.tensor([[2.0, 2], [0, 1]]), torch.tensor([[2.0], [1]]))
    [(weights, bias)] = answer([batch], 3.0)
    assert torch.allclose(weights, torch.tensor([[2.0, 3]])) and abs(bias - 2) < 1e-4, (
        "With a norm of 3, a row of length 6 is halved, and a row shorter than 3 is left alone."
    )
    [(weights, bias)] = answer([(torch.tensor([[2.0, -2]]), torch.tensor([[3.0, -4]]))], 3.0)
    assert torch.allclose(bias, torch.tensor([0.6, -0.8])), (
        "Inputs (2, -2) and output gradients (3, -4) have the length 3 × 5. Square, and then add."
    )


page.check(check_fast_clipped_sums, fast_clipped_sums)

# %% [markdown]
# ```{solution-start} diffusion-speed-3
# :class: dropdown
# ```
#
# The first loop adds up the squared lengths, with the 1 for the bias from the first exercise. The second scales $G$, and takes one
# product for each layer.


# %%
def fast_clipped_sums(layers, clip, bias_input=1):
    squares = 0
    for given, gradient in layers:
        squares = squares + gradient.square().sum(1) * (given.square().sum(1) + bias_input)
    factors = (clip / squares.sqrt()).clamp(max=1)
    sums = []
    for given, gradient in layers:
        scaled = factors[:, None] * gradient
        sums.append((scaled.T @ given, scaled.sum(0)))
    return sums


page.check(check_fast_clipped_sums, fast_clipped_sums)

# %% [markdown]
# A common mistake is to leave the bias out of the length, although it is still trained. The lengths are then too small, and one person can
# exceed the clipping norm.


# %%
def forgetting_the_bias(layers, clip):
    return fast_clipped_sums(layers, clip, bias_input=0)


page.check(check_fast_clipped_sums, forgetting_the_bias)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
