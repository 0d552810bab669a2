# %% [markdown]
# # Opacus and its accountants
#
# DP-SGD takes thousands of noisy steps. What is the $\varepsilon$ of them all together?
#
# *Covers section 2.3 of [Kobayashi and Kameya](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - to make a PyTorch model private with Opacus
# - what a privacy *accountant* does, and why accountants disagree
# - how to go from a budget to a noise level or a number of steps
# ```

# %% tags=["parameters"]
dataset = "cardio"  # the table | cardio, adult
noise_multiplier = 3.2  # noise, in units of the clipping norm | 0.8..50
batch_size = 1024  # expected rows in a batch | 64..8192

# %%
import warnings

import numpy as np
import pandas as pd
import torch
from opacus import PrivacyEngine
from torch.utils.data import DataLoader, TensorDataset

from privtab.compendium import Page
from privtab.data import load_task
from privtab.privacy import Gaussian, epsilon_spent, noise_for_budget

page = Page("diffusion/03_opacus", globals(), data=dataset)
task = load_task(dataset)
delta, rate = 1 / len(task.train), batch_size / len(task.train)
# Opacus warns that its seeded noise is for experiments, which is what this page is.
warnings.simplefilter("ignore", UserWarning)

# %% [markdown]
# ## Four steps by hand
#
# Add noise of standard deviation 10 to the same count four times. The mean of the four answers
# has noise $10 / \sqrt 4 = 5$, and it holds all that they reveal. So four steps cost the same as
# one step with half the noise: the cost grows like the *square root* of the number of steps.

# %%
four, one = epsilon_spent([Gaussian(10, steps=4)], delta), epsilon_spent([Gaussian(5)], delta)
assert np.isclose(four, one, rtol=0.01)
page.quote(four=f"{four:.2f}", added=f"{4 * epsilon_spent([Gaussian(10)], delta):.2f}")

# %% [markdown]
# That is ε = {glue:text}`four`, where adding up the four budgets gives {glue:text}`added`.
# Sampling helps too, since a row that is seldom in the batch is seldom at risk. For $T$ steps at
# rate $q$ with ample noise, roughly
#
# $$
# \varepsilon \propto \frac{q \sqrt{T}}{\sigma}.
# $$
#
# An **accountant** turns this into a proven bound. Opacus's *RDP* accountant adds up Rényi
# divergences, which is quick and a little loose. Its default, *PRV*, convolves the distribution
# of the privacy loss numerically, and is nearly exact.

# %% tags=["hide-input"]
steps = [1, 10, 30, 100, 300, 1000]
curves = pd.DataFrame(
    {
        name: [
            epsilon_spent([Gaussian(noise_multiplier, rate, count)], delta, name.lower())
            for count in steps
        ]
        for name in ("RDP", "PRV")
    },
    steps,
)
curves.plot(marker="o", xlabel="Steps", ylabel="ε spent")
page.quote(saving=f"{1 - curves['PRV'].iloc[-1] / curves['RDP'].iloc[-1]:.0%}")
page.show(
    f"The same training run under two accountants (σ = {noise_multiplier:g}, batch {batch_size})."
)

# %% [markdown]
# PRV certifies an ε that is {glue:text}`saving` smaller for the very same run.
#
# ## Opacus in use
#
# `make_private` wraps a model, its optimiser and its loader. The training loop does not change.

# %%
torch.manual_seed(0)
numbers = torch.tensor(task.train.select_dtypes("number").to_numpy(np.float32)).abs().log1p()
labels = torch.tensor(
    task.train[task.target].eq(task.train[task.target].max()).to_numpy(np.float32)
)
model, engine = torch.nn.Linear(numbers.shape[1], 1), PrivacyEngine()
model, optimiser, loader = engine.make_private(
    module=model,
    optimizer=torch.optim.AdamW(model.parameters()),
    data_loader=DataLoader(TensorDataset(numbers, labels), batch_size),
    noise_multiplier=noise_multiplier,
    max_grad_norm=1.0,
)
for inputs, truth in loader:
    optimiser.zero_grad()
    torch.nn.functional.binary_cross_entropy_with_logits(model(inputs)[:, 0], truth).backward()
    optimiser.step()

[(noise, used_rate, taken)] = engine.accountant.history
ours = epsilon_spent([Gaussian(noise, used_rate, taken)], delta)
assert abs(engine.get_epsilon(delta) - ours) < 0.015  # Opacus's default precision is 0.01
page.quote(taken=taken, ours=f"{ours:.2f}")

# %% [markdown]
# One pass took {glue:text}`taken` steps and spent ε = {glue:text}`ours`. The book's
# `epsilon_spent` calls these same accountants, with a precision that suits small budgets as well.
#
# ## What can go wrong
#
# The accountant must be told the rate that the sampler really uses. Opacus derives it from the
# loader's length, not from the batch size that you asked for:

# %%
awkward = DataLoader(TensorDataset(torch.zeros(1001)), batch_size=1000)
print(f"asked for a rate of {1000 / 1001:.3f}; Opacus samples at {1 / len(awkward):.3f}")

# %% [markdown]
# Opacus is consistent with itself, but an ε computed elsewhere from "batch over rows" describes
# another mechanism. Our trainer hands one explicit rate to both the sampler and the accountant.
#
# ## Summary
#
# - The cost of DP-SGD grows with the square root of the steps, and falls with the noise and with
#   sparser sampling.
# - Report the accountant with the ε: the same run has different bounds.
# - The sampler and the accountant must share one rate.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: diffusion-opacus-1
# What noise multiplier gives ε = 1 over 500 steps? Check the answer.
# ```
#
# ```{solution-start} diffusion-opacus-1
# :class: dropdown
# ```

# %%
found = noise_for_budget(1.0, delta, lambda noise: [Gaussian(noise, rate, 500)])
print(f"σ = {found:.1f} spends ε = {epsilon_spent([Gaussian(found, rate, 500)], delta):.2f}")

# %% [markdown]
# Opacus offers this as `make_private_with_epsilon`. The paper goes the other way: it fixes the
# noise and counts steps.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-opacus-2
# Predict the effect on ε of making both the batch and the noise four times as large. Then compute
# it.
# ```
#
# ```{solution-start} diffusion-opacus-2
# :class: dropdown
# ```

# %%
for scale in (1, 4):
    larger = Gaussian(scale * noise_multiplier, min(1, scale * rate), 500)
    print(f"{scale} times: ε = {epsilon_spent([larger], delta):.2f}")

# %% [markdown]
# Almost none, as $q / \sigma$ is unchanged. The noise per row in the batch is unchanged too, so a
# larger batch only averages away more sampling noise, at the cost of time.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
