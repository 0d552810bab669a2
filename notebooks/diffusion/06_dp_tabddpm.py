# %% [markdown]
# # DP-TabDDPM, as the paper builds it
#
# The paper's method joins the last few pages: train TabDDPM's denoiser with Opacus and AdamW,
# watch the budget, and stop when it is reached.
#
# *Covers section 3 of [Kobayashi and Kameya](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - to write the private training loop with Opacus
# - to stop *before* the budget is passed
# - to save, load and resume a private model
# ```

# %% tags=["parameters"]
dataset = "cardio"  # the table | cardio, adult
rows = 49000  # most rows in each part of the split | 4096..49000 | quick: 5000
epsilon = 0.25  # budget at which the short demonstration stops | 0.1..20 | quick: 0.6
noise_multiplier = 3.2  # noise, in units of the clipping norm | 1..50

# %%
import tempfile
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import torch
from opacus import PrivacyEngine
from torch.utils.data import DataLoader, TensorDataset

from privtab import PrivtabError
from privtab.compendium import COLOURS, Page
from privtab.data import load_task
from privtab.privacy import Gaussian, epsilon_spent, steps_within_budget
from privtab.synthesizers import TabDDPM, kept_signal

page = Page("diffusion/06_dp_tabddpm", globals(), data=dataset)
task = load_task(dataset, rows=rows)
delta = 1 / len(task.train)
warnings.simplefilter("ignore", UserWarning)  # Opacus's reminder that seeded noise is not secure

# %% [markdown]
# ## When to stop
#
# Suppose that the budget is 1, and that the totals after successive steps would be 0.7, 0.9 and
# 1.1. A loop that trains and *then* checks stops at 1.1, and has overspent. The right number of
# steps is two:
#
# $$
# T^* = \max \{ T : \varepsilon(\sigma, q, T, \delta) \le \varepsilon_0 \}.
# $$
#
# The cost does not depend on the data, so $T^*$ is known before training starts.
#
# ## The loop, with Opacus
#
# To keep it readable we train on the numeric columns alone, so that the loss is the Gaussian part
# of [TabDDPM's](04_tabddpm.ipynb).


# %%
def train_with_opacus(table, epsilon, delta, noise_multiplier):
    torch.manual_seed(0)
    ranks = (table.select_dtypes("number").rank() - 0.5) / len(table)
    data, kept = torch.special.ndtri(torch.tensor(ranks.to_numpy("float32"))), kept_signal(100)
    columns, engine = data.shape[1], PrivacyEngine()
    network = torch.nn.Sequential(
        torch.nn.Linear(columns + 1, 32), torch.nn.ReLU(), torch.nn.Linear(32, columns)
    )
    network, optimiser, loader = engine.make_private(
        module=network,
        optimizer=torch.optim.AdamW(network.parameters(), lr=0.02),
        data_loader=DataLoader(TensorDataset(data), batch_size=1024),  # made Poisson by Opacus
        noise_multiplier=noise_multiplier,
        max_grad_norm=1.0,
    )
    allowed = steps_within_budget(
        epsilon, delta, noise_multiplier=noise_multiplier, sample_rate=loader.sample_rate
    )
    losses = []
    while len(losses) < allowed:
        (clean,) = next(iter(loader))
        time, noise = torch.randint(1, 101, (len(clean), 1)), torch.randn_like(clean)
        noisy = kept[time].sqrt() * clean + (1 - kept[time]).sqrt() * noise
        loss = (network(torch.cat([noisy, time / 100], 1)) - noise).square().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return {"losses": losses, "history": engine.accountant.history}


run = page.stored(
    train_with_opacus,
    table=task.train,
    epsilon=epsilon,
    delta=delta,
    noise_multiplier=noise_multiplier,
)
[(noise, rate, taken)] = run["history"]
assert epsilon_spent([Gaussian(noise, rate, taken)], delta) <= epsilon
assert epsilon_spent([Gaussian(noise, rate, taken + 1)], delta) > epsilon

# %% tags=["hide-input"]
_, (left, right) = plt.subplots(1, 2, figsize=(7.5, 3))
counts = sorted({1, 1 + taken // 8, 1 + taken // 3, 1 + 2 * taken // 3, taken, 1 + 4 * taken // 3})
left.plot(range(1, taken + 1), run["losses"], color=COLOURS["DP-TabDDPM"])
right.plot(
    counts,
    [epsilon_spent([Gaussian(noise, rate, count)], delta) for count in counts],
    "o-",
    color=COLOURS["DP-TabDDPM"],
)
right.axhline(epsilon, color="#999999", ls=":")
right.axvline(taken, color="#999999", ls=":")
left.set(xlabel="Step", ylabel="Training loss")
right.set(xlabel="Step", ylabel="ε spent")
page.quote(taken=taken)
page.show(
    "The loss falls while the budget is spent. The dotted lines mark the budget and the last step within it."
)

# %% [markdown]
# Training stopped after {glue:text}`taken` steps. The loss curve is computed from the rows
# without noise, so it must not be published with a real release.
#
# ## The same in the library
#
# `TabDDPM` runs this loop on all columns, with [a faster step](10_speed.ipynb) that is tested
# against Opacus. The fitted model carries a ledger of what it spent.

# %%
settings = {"target": task.target, "delta": delta, "noise_multiplier": noise_multiplier}
with tempfile.TemporaryDirectory() as folder:
    checkpoint, saved = Path(folder, "checkpoint"), Path(folder, "model")
    model = TabDDPM(epsilon=epsilon, **settings).fit(task.train, seed=0, checkpoint=checkpoint)
    model.save(saved)
    assert TabDDPM.load(saved).sample(5, seed=0).equals(model.sample(5, seed=0))
    again = TabDDPM(epsilon=epsilon, **settings).fit(task.train, seed=0, checkpoint=checkpoint)
    assert again.ledger == model.ledger
model.ledger.to_frame()

# %% [markdown]
# A checkpoint holds the weights and the accountant's state. Run the same call after a crash and
# it goes on from there; run it after the end and it takes no further step. So a restart cannot
# spend the budget twice.
#
# ## What can go wrong
#
# The ledger also lists what the ε does *not* cover.

# %%
print(*model.ledger.outside, sep="\n")

# %% [markdown]
# The paper reports no budget for these. [They do leak](11_end_to_end.ipynb).
#
# ## Summary
#
# - DP-TabDDPM is TabDDPM with DP-SGD in place of its optimiser.
# - The number of steps follows from the budget, and is fixed beforehand.
# - Its ε covers the training, and nothing before or after.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: diffusion-dp-tabddpm-1
# What happens if the budget is too small for a single step?
# ```
#
# ```{solution-start} diffusion-dp-tabddpm-1
# :class: dropdown
# ```

# %%
try:
    TabDDPM(epsilon=0.001, **settings).fit(task.train)
except PrivtabError as error:
    print(str(error).partition(",")[0])

# %% [markdown]
# The fit is refused. Returning an untrained network would be private, but it would look like a
# result.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-dp-tabddpm-2
# Double the noise multiplier. How many more steps does the budget allow?
# ```
#
# ```{solution-start} diffusion-dp-tabddpm-2
# :class: dropdown
# ```

# %%
longer = steps_within_budget(epsilon, delta, noise_multiplier=2 * noise, sample_rate=rate)
print(f"{longer / taken:.1f} times as many")

# %% [markdown]
# About four times or a little more. Four steps with twice the noise average to one step with the
# original noise, so the budget fixes the total information, and σ only sets how finely it is
# sliced.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
