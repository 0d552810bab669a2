# %% [markdown]
# # DP-TabDDPM, as the paper builds it
#
# A diffusion model is trained to rebuild real rows from noisy ones, so it can memorise a row and produce it again.
# The noise of the forward process does not prevent this. The network is scored against the clean row, and its
# gradients carry that row into the weights.
#
# The paper's remedy joins the last few pages. It trains [TabDDPM's denoiser](16_build_tabddpm.ipynb) with
# [DP-SGD](02_dpsgd.ipynb), watches the budget with [Opacus's accountant](03_opacus.ipynb), and stops when the budget
# is reached. The result is called {term}`DP-TabDDPM`. On this page we write its training loop, and ask exactly what
# its ε covers.
#
# *Covers section 3 of [Kobayashi and Kameya](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - to write the private training loop with Opacus
# - to stop *before* the budget is passed
# - to save, load and resume a private model
# - which parts of the method its ε does not cover
# ```

# %% tags=["parameters"]
dataset = "cardio"  # the table | cardio, adult
rows = 49000  # most rows in each part of the split | 4096..49000 | quick: 5000
epsilon = 0.25  # budget at which the short demonstration stops | 0.1..20 | quick: 0.6
noise_multiplier = 3.2  # noise, in units of the clipping norm | 1..50

# %%
import contextlib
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
# ## Why the two methods fit together
#
# {term}`DP-SGD` asks one thing of a model: the loss must be a sum of losses that each read one row. TabDDPM's loss has
# this form. Each row gets its own {term}`timestep` and its own noise, and the {term}`denoiser` is scored on that row
# alone. So we can clip each row's gradient and add noise to the sum, with no other change.
#
# There are now two kinds of noise, and it is important to keep them apart.
#
# | | Diffusion noise | Privacy noise |
# |---|---|---|
# | It is added to | Each training row | The sum of the clipped gradients |
# | Its purpose | To make questions for the denoiser | To hide each person |
# | Its size is set by | The timestep | The noise multiplier and the clipping norm |
# | The accountant counts it | No | Yes |
#
# The reverse process reads no rows, so it is {term}`post-processing`. A million synthetic rows cost no more
# than ten. But the method also keeps a few exact facts about the columns, to encode the rows and to decode the samples.
# They are the lower path of the diagram, and no noise protects them. We return to them at the end of the page.

# %% tags=["hide-input"]
page.diagram(
    {
        "rows": (0, 0, "Private\nrows", "blue"),
        "train": (1, 0, "DP-SGD, until\nε is reached", "orange"),
        "weights": (2, 0, "Denoiser's\nweights", "green"),
        "sample": (3, 0, "Reverse\nprocess", "green"),
        "facts": (1, 1.3, "Quantiles, categories\nand class shares", "blue"),
        "made": (3, 1.3, "Synthetic\nrows", "grey"),
    },
    [
        ("rows", "train"),
        ("train", "weights"),
        ("weights", "sample"),
        ("sample", "made"),
        ("rows", "facts"),
        ("facts", "train"),
        ("facts", "made", "with no noise"),
    ],
    "DP-TabDDPM. Only the upper path from the private rows passes through privacy noise.",
)

# %% [markdown]
# ## When to stop
#
# The paper fixes the {term}`noise multiplier`, and trains for as long as the {term}`budget` allows. Suppose that the
# budget is 1, and that the totals after successive steps would be 0.7, 0.9 and 1.1. A loop that trains and *then*
# checks stops at 1.1, and has overspent. The right number of steps is two.
#
# In general, write $\varepsilon(S)$ for the {term}`accountant's <accountant>` total after $S$ steps, and
# $\varepsilon_0$ for the budget. (We write $S$ for steps of training here, because $T$ now counts the timesteps.) We take the largest number of steps that fits:
#
# $$
# S^* = \max \{ S : \varepsilon(S) \le \varepsilon_0 \}.
# $$
#
# The total depends on the noise multiplier, the {term}`sampling rate` and δ, but not on the values in the rows. So
# $S^*$ is known before training starts, and the book's `steps_within_budget` finds it. With little noise, even the
# first step can cost more than a small budget. The folded cell confirms that ours allows at least three.

# %% tags=["hide-input"]
page.quote(sigma=f"{noise_multiplier:g}")
three_steps = epsilon_spent([Gaussian(noise_multiplier, 1024 / len(task.train), 3)], delta)
print(f"Three steps cost ε = {three_steps:.2f}, and the budget is {epsilon:g}.")
if epsilon < three_steps:
    epsilon = round(three_steps + 0.01, 2)
    print(f"That is too little, so this page goes on with ε = {epsilon:g}.")

# %% [markdown]
# This budget is much smaller than the paper's, so that the training is short. The noise multiplier is {glue:text}`sigma`, and δ is one over
# the number of rows.
#
# ## The loop, with Opacus
#
# To keep the loop readable we train on the numeric columns alone. The loss is then the squared error of the guessed
# noise, as [we derived it](16_build_tabddpm.ipynb). The function has five parts, which its comments number.
#
# 1. **Encode the rows.** Each number becomes a {term}`normal score`. We turn its rank into a share between 0 and 1,
#    and `ndtri` finds the standard normal value with that share below it. It is PyTorch's name for SciPy's `norm.ppf`.
# 2. **Build a small denoiser.** It has one input for each column, and one for the timestep. It returns a guess of the
#    noise in each column.
# 3. **Make it private.** `make_private` replaces the network, the optimiser and the loader.
# 4. **Count the steps** that the budget allows, at the rate that the new loader really uses.
# 5. **Train.** Each turn draws a new batch: `next(iter(loader))` tosses fresh coins every time. It gives each row a timestep, `time`,
#    looks up its kept signal, adds diffusion noise, and takes one step. The clipping and the privacy noise
#    happen inside `optimiser.step()`.


# %%
def train_with_opacus(table, epsilon, delta, noise_multiplier):
    torch.manual_seed(0)
    # 1. Encode the rows.
    ranks = (table.select_dtypes("number").rank() - 0.5) / len(table)
    data, kept = torch.special.ndtri(torch.tensor(ranks.to_numpy("float32"))), kept_signal(100)
    columns, engine = data.shape[1], PrivacyEngine()
    # 2. Build a small denoiser.
    network = torch.nn.Sequential(
        torch.nn.Linear(columns + 1, 32), torch.nn.ReLU(), torch.nn.Linear(32, columns)
    )
    # 3. Make it private.
    network, optimiser, loader = engine.make_private(
        module=network,
        optimizer=torch.optim.AdamW(network.parameters(), lr=0.02),
        data_loader=DataLoader(TensorDataset(data), batch_size=1024),  # made Poisson by Opacus
        noise_multiplier=noise_multiplier,
        max_grad_norm=1.0,
    )
    # 4. Count the steps.
    allowed = steps_within_budget(
        epsilon, delta, noise_multiplier=noise_multiplier, sample_rate=loader.sample_rate
    )
    # 5. Train.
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


# %% [markdown]
# We run it, and read the accountant's record. Then we ask what the run cost, and what one more step would have cost.

# %%
run = page.stored(
    train_with_opacus,
    table=task.train,
    epsilon=epsilon,
    delta=delta,
    noise_multiplier=noise_multiplier,
)
[(noise, rate, taken)] = run["history"]
costs = [epsilon_spent([Gaussian(noise, rate, count)], delta) for count in (taken, taken + 1)]
print(f"after {taken} steps: ε = {costs[0]:.4f}")
print(f"after {taken + 1} steps: ε = {costs[1]:.4f}")

# %% [markdown]
# The first total is within the budget, and the second is not. So the loop stopped at exactly the right step. The figure
# shows the loss and the cost during the run.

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
# Training stopped after {glue:text}`taken` steps. On the left, the loss falls although every step is noisy. It does not
# approach zero, but neither does the loss of a perfect denoiser. On the right, the cost rises like a square root, and
# crosses the budget just after our last step.
#
# The loss curve is computed from the rows without noise, so it must not be published with a real release. For the same
# reason, it must not decide when to stop.
#
# ## The same in the library
#
# `TabDDPM` runs this loop on all columns, categories included, with [a faster step](10_speed.ipynb) that is tested
# against Opacus. Giving it an `epsilon` turns privacy on. The fitted model carries a {term}`ledger`, which is a list of
# what it spent. (The book's ledger of the papers' claims is a different thing.) We also give it a file for a {term}`checkpoint`, which we explain below.

# %%
folder = tempfile.TemporaryDirectory()
checkpoint, saved = Path(folder.name, "checkpoint"), Path(folder.name, "model")

settings = {"target": task.target, "delta": delta, "noise_multiplier": noise_multiplier}
model = TabDDPM(epsilon=epsilon, **settings).fit(task.train, seed=0, checkpoint=checkpoint)
model.ledger.to_frame()

# %% [markdown]
# The ledger has one charge, for the training, and then the total. Its number of steps can differ a little from ours,
# because Opacus rounds the sampling rate and the library does not. The total is marked as an {term}`experiment`, because
# we gave a seed. Anyone who knows the seed can compute the noise, so a real release must not have one.
#
# ## Saving and resuming
#
# A long private run can be interrupted. To start again from nothing is dangerous: if anyone saw the first run's weights,
# the costs of both runs add up. A checkpoint holds the weights and the number of steps taken. (It also holds
# exact facts about the table, so keep it as secret as the table.)
# Run the same call after a crash
# and it goes on from there; run it after the end and it takes no further step. So a restart cannot spend the budget twice.
# The steps after the last checkpoint are lost and taken again. That is safe only because nobody saw their results. The last exercise
# asks what to do if somebody did.
#
# We try the second case. We also save the finished model, load it, and compare their rows.

# %%
again = TabDDPM(epsilon=epsilon, **settings).fit(task.train, seed=0, checkpoint=checkpoint)
model.save(saved)
loaded = TabDDPM.load(saved)
folder.cleanup()

same_ledger = again.ledger == model.ledger
same_rows = loaded.sample(5, seed=0).equals(model.sample(5, seed=0))
print("the repeated call has the same ledger:", same_ledger)
print("the loaded model makes the same rows: ", same_rows)

# %% [markdown]
# Both answers are yes. A saved model can make more rows at any later time, with no further training.
#
# ## What can go wrong
#
# An ε is a statement about everything that reads the rows. Ours counted only the gradients. The ledger also lists what the
# ε does *not* cover.

# %%
print(*model.ledger.outside, sep="\n")

# %% [markdown]
# The third line is a subject of [the next page](07_setup.ipynb). The first two lines are the lower path of the diagram.
# To turn normal scores back into blood pressures, the model keeps
# the column's *quantiles*: the values below which given shares of the rows lie. The last quantile is the greatest value, which
# is one person's exact measurement. Likewise, a category that only one person has is in the list only if that person is in
# the table. No amount of noise in the gradients hides these facts, and the saved file contains them.
#
# Part 1 of our own loop has the same fault. A rank depends on all the rows, so one more person slightly changes everyone's
# input. The accountant assumes that the other rows stay as they are.
#
# The paper reports no budget for these facts. The later page [Private from end to end](11_end_to_end.ipynb) shows that they do leak, and
# repairs the method. Until then we
# follow the paper, so that we can compare our results with its own.
#
# ## Summary
#
# - DP-TabDDPM is TabDDPM with DP-SGD in place of its optimiser.
# - The number of steps follows from the budget, and is fixed beforehand.
# - Its ε covers the gradients of the training. It does not cover the exact facts that encode the rows and decode the samples.

# %% tags=["remove-input"]
page.expect(
    {
        "The first total is within the budget, and the second is not": costs[0]
        <= epsilon
        < costs[1],
        "the loss falls although every step is noisy": run["losses"][-1] < run["losses"][0],
        "Both answers are yes": same_ledger and same_rows,
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: diffusion-dp-tabddpm-1
# What happens if the budget is too small for a single step? What *should* happen? Try `TabDDPM` with ε = 0.001.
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
# The fit is refused. Returning an untrained network would spend nothing, but it would look like a
# result. Its rows would even have realistic values, since those come from the exact quantiles. To train within such a budget,
# raise the noise multiplier.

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
print(f"{longer} steps in place of {taken}: {longer / taken:.1f} times as many")

# %% tags=["remove-input"]
page.expect(
    {
        "About four times or a little more": 3.8 <= longer / taken <= 6,
    }
)

# %% [markdown]
# About four times or a little more. Four steps with twice the noise average to one step with the
# original noise, so the budget fixes the total information, and the noise multiplier only sets into how many
# steps it is divided. This agrees with the rule $q \sqrt{S} / \sigma$ of [the page on accountants](03_opacus.ipynb).

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-dp-tabddpm-3
# Write a loop that keeps to its budget even if it crashes. `step()` takes one noisy step and publishes the new weights. It
# may crash *after* publishing them. `cost(count)` is the ε of that many steps. `record` is a dictionary that survives a crash,
# like a checkpoint, and it is empty on the first call. After a crash, your function is called again with the same record.
# Over all the calls, take as many steps as the budget allows, and no more. If it allows none at all, raise `ValueError`.
# ```


# %% tags=["stub"]
def train_within(budget, cost, step, record):
    """Call step() as often as the budget allows, counting the steps of earlier calls too."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_train_within(answer):
    def published(budget, crashes):
        made, record = [], {}

        def step():
            made.append(1)
            assert len(made) < 100, "Your loop does not stop."
            if len(made) in crashes:
                raise InterruptedError

        for _ in range(len(crashes) + 1):
            with contextlib.suppress(InterruptedError):
                answer(budget, lambda count: count**0.5, step, record)
        return len(made)

    for budget in (3.0, 3.1):
        count = published(budget, [])
        assert count == 9, f"A budget of {budget} allows 9 steps here, but you took {count}."
    count = published(3.0, [2, 5])
    assert count == 9, (
        f"With two crashes, {count} steps were published, where the budget allows 9. "
        "A step that crashes has still been published. When do you record it?"
    )
    for budget, crashes, allowed in [(1.0, [], 1), (3.0, [9], 9)]:
        count = None
        with contextlib.suppress(ValueError):
            count = published(budget, crashes)
        assert count == allowed, (
            "Raise ValueError only if the whole budget allows no step. A budget of exactly one step "
            "is enough, and a call after the last step has nothing left to do."
        )
    try:
        published(0.5, [])
    except ValueError:
        return
    raise AssertionError("Raise ValueError if the budget is too small for one step.")


page.check(check_train_within, train_within)

# %% [markdown]
# ```{solution-start} diffusion-dp-tabddpm-3
# :class: dropdown
# ```
#
# The order is: check, record, and only then act. We ask for the cost of the *next* step, and write that step into the record
# before we take it. At worst, a crash then wastes a step that we had paid for.


# %%
def train_within(budget, cost, step, record):
    if cost(1) > budget:
        raise ValueError("The budget is too small for one step.")
    record.setdefault("steps", 0)
    while cost(record["steps"] + 1) <= budget:
        record["steps"] += 1
        step()


page.check(check_train_within, train_within)

# %% [markdown]
# A common mistake is to count a step after it has finished. Without a crash, that gives the right number of steps. But each crash leaves
# one published step that nobody has paid for.


# %%
def count_afterwards(budget, cost, step, record):
    record.setdefault("steps", 0)
    while cost(record["steps"] + 1) <= budget:
        step()
        record["steps"] += 1


page.check(check_train_within, count_afterwards)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
