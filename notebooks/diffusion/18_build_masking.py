# %% [markdown]
# # Build it: masking diffusion
#
# Under {term}`DP-SGD`, a network learns slowly, because every step is noisy. Recall that a
# diffusion model trains on *questions*: we damage a row, and ask the network what it was. So each
# question should teach as much as possible. The hard part of a table is the *dependence* between
# its columns: what one column says about another. Is there a diffusion model whose questions are
# all about dependence?
#
# On this page we build one. It hides values instead of adding noise to them. We need the [denoiser
# and its training loop](16_build_tabddpm.ipynb), and [noisy histograms](17_build_domain.ipynb),
# which are the third step of the last page's pipeline. Our own version is not private. At the end
# we compare it with the library's, which is.
#
# ```{admonition} You will learn
# :class: tip
# - to use masking as a forward process, and why revealing one column at a time reverses it
# - to write its loss, its network, its training loop and its sampling loop
# - how a network can start from the histograms, and learn only the dependence
# ```

# %% tags=["parameters"]
steps = 400  # training steps | 10..100000 | quick: 30
width = 32  # units in the hidden layer | 2..512
epsilon = 2.0  # the budget of the library's model | 0.1..20

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch

from privtab.compendium import Page
from privtab.data import Categories
from privtab.synthesizers import PrivateDiffusion

page = Page("diffusion/18_build_masking", globals(), data="a generated table of patients")

# %% [markdown]
# ## A toy table
#
# We invent 10,000 patients with four categorical columns. Older patients more often have high blood
# pressure. Both age and pressure raise the chance of being ill. One rule is strict: only a patient
# with high pressure takes pills.

# %%
rng = np.random.default_rng(0)
age = rng.choice(3, 10_000, p=[0.4, 0.35, 0.25])
pressure = rng.random(10_000) < np.array([0.1, 0.4, 0.8])[age]
pills = pressure & (rng.random(10_000) < 0.7)
ill = rng.random(10_000) < 0.05 + 0.1 * age + 0.45 * pressure
codes = torch.tensor(np.column_stack([age, pressure, pills, ill]))
labels = {
    "age": ["young", "middle", "old"],
    "pressure": ["normal", "high"],
    "pills": ["no", "yes"],
    "ill": ["no", "yes"],
}
sizes = [len(names) for names in labels.values()]

# %% [markdown]
# The tensor `codes` holds each value as its place in the column's list, so "old" is 2. We shall
# write a hidden value as $-1$. The function `as_table` turns codes back into words, with "?" for a
# hidden value.


# %%
def as_table(codes):
    table = {}
    for column, (name, names) in enumerate(labels.items()):
        words = np.array([*names, "?"])  # the place -1 means the last word, which is "?"
        table[name] = words[codes[:, column].numpy()]
    return pd.DataFrame(table)


real = as_table(codes)
real.head(5)

# %% [markdown]
# These are the first five patients. We shall judge each synthetic table in two ways. The first is
# the share of rows that break the rule, with pills but normal pressure. The second is the
# {term}`total variation distance` between its rows and the real ones. There are
# $3 \times 2 \times 2 \times 2 = 24$ possible rows. Recall that this distance is the share of the
# synthetic rows that would have to change to give all 24 their real shares.
#
# As a baseline, we shuffle each column separately. That keeps every column's histogram, and
# destroys all dependence.


# %%
def judge(table):
    broken = (table["pills"] == "yes") & (table["pressure"] == "normal")
    shares = [each.value_counts(normalize=True) for each in (table, real)]
    distance = shares[0].sub(shares[1], fill_value=0).abs().sum() / 2
    return {"breaks the rule": broken.mean(), "distance": distance}


def show(tables):
    scores = pd.DataFrame({name: judge(table) for name, table in tables.items()}).T
    return scores.map("{:.0%}".format)


shuffled = real.apply(rng.permutation)
show({"real": real, "shuffled columns": shuffled})

# %% [markdown]
# The shuffled table has perfect histograms, and it is still far from the real one. That distance is
# what a network must remove.
#
# ## The forward process: hide values
#
# TabDDPM's {term}`forward process` damages all the columns a little at a time. Early in the
# process, each noisy value is close to its clean one, so the network hardly needs the other
# columns. Late in the process it needs them, but they are destroyed too. A question that teaches
# dependence well has one column unknown while others are known exactly.
#
# {term}`Masking` makes such questions ([Austin and colleagues](../../book/references.md)). For each
# row we draw a time $t$, evenly between 0 and 1. Then we hide each of the row's values with
# probability $t$, independently:
#
# $$
# \tilde x_j =
# \begin{cases}
# \text{?} & \text{with probability } t, \\
# x_j & \text{otherwise.}
# \end{cases}
# $$
#
# Here $x_j$ is the clean value in column $j$, and $\tilde x_j$ is what the network sees. At time 0
# the row is clean. At time 1 everything is hidden, which takes the place of pure noise. A visible
# value is always true, and the network always knows which values are missing.


# %%
def mask(codes, t):
    hidden = torch.rand(codes.shape) < t
    return torch.where(hidden, -1, codes)


torch.manual_seed(0)
torch.set_default_dtype(torch.float64)
times = torch.tensor([[0.0], [0.25], [0.5], [0.75], [1.0]])
as_table(mask(codes[:5], times)).set_axis(pd.Index(times[:, 0].tolist(), name="time"))

# %% [markdown]
# These are the same five patients, each at a different time. Later times tend to hide more. In
# training, the number of hidden values varies from none to all.
#
# ## The reverse process: reveal one value at a time
#
# Suppose that we could give the probabilities of any hidden value, given any visible ones. How
# would we make a row? The {term}`chain rule` of probability says that, for any three columns $a$,
# $b$ and $c$,
#
# $$
# p(a, b, c) = p(a) \, p(b \mid a) \, p(c \mid a, b).
# $$
#
# The sign $\mid$ is read "given". So we draw $a$ from its histogram. We draw $b$ from the rows that
# have this $a$. We draw $c$ from the rows that have this $a$ and this $b$. The rule holds for any
# number of columns, and in any order. Our table is so small that we can find these probabilities by
# counting. We follow one row in two orders.

# %%
wanted = {"age": "old", "pressure": "high", "pills": "yes", "ill": "yes"}
for order in (["age", "pressure", "pills", "ill"], ["ill", "pills", "age", "pressure"]):
    matching, factors = real, []
    for name in order:
        factors.append((matching[name] == wanted[name]).mean())
        matching = matching[matching[name] == wanted[name]]
    terms = [f"{name} {factor:.2f}" for name, factor in zip(order, factors, strict=True)]
    print(" × ".join(terms), f"= {np.prod(factors):.3f}")
print(f"share of such rows in the table: {len(matching) / len(real):.3f}")

# %% [markdown]
# The factors differ between the two orders, but both products equal the row's true share. Look at
# the last factor of the second order. It is 1, because once pills are revealed, the pressure must
# be high. This is how the {term}`reverse process` keeps a rule: each new value is drawn to fit the
# values that are already there.
#
# Counting fails on a real table. With 12 columns, few rows or none match all the visible values. So
# we train a network to give these probabilities.
#
# ## The loss
#
# The {term}`denoiser` reads a masked row. For each column $j$, it gives a probability $q_j(c)$ to
# each category $c$. We score it on the hidden columns only, by the probability that it gave to the
# truth:
#
# $$
# \ell = \sum_{j \text{ hidden}} -\log q_j(x_j).
# $$
#
# Each term is a {term}`cross-entropy`. Recall that it is 0 if the network was sure of the true
# value, and it grows without limit as that probability falls to 0. Suppose that age and pressure
# are hidden, and that the network gives their true values 0.5 and 0.9. The loss is about
# $0.69 + 0.11 = 0.80$.
#
# Why does this loss teach the probabilities that we need? Suppose that 70% of the patients with
# high pressure take pills. The next cell finds the mean loss over those patients for several
# answers.

# %%
for answer in (0.5, 0.6, 0.7, 0.8, 0.99):
    mean_loss = -0.7 * np.log(answer) - 0.3 * np.log(1 - answer)
    print(f"answer {answer:.2f} for pills: mean loss {mean_loss:.3f}")

# %% [markdown]
# The loss is least at the true share, 0.7. A network that is too sure pays heavily for the other
# 30%. This holds in general: the mean loss exceeds its least value by the {term}`KL divergence`
# between the true probabilities and the answer. So training moves the network towards the numbers
# that counting would give.
#
# ## A network that starts from the histograms
#
# An ordinary network starts from random answers, and spends its first steps learning each column's
# histogram. Under DP-SGD that is wasteful, since one noisy count for each category gives the
# histogram far more cheaply. So we build the histogram $p_j$ into the network, and let the network
# only {term}`tilt` it:
#
# $$
# q_j(c) \;\propto\; p_j(c) \, \exp\bigl(\theta_j(c)\bigr).
# $$
#
# Here $\theta_j(c)$ is the network's output for category $c$, and $\propto$ means that we divide by
# the sum over the categories. A positive tilt makes a category more likely than usual. If the
# histogram is $(0.8, 0.2)$ and the tilts are $(0, \log 4)$, the products are $(0.8, 0.8)$, so the
# probabilities become $(0.5, 0.5)$. With all tilts at zero, we get the histogram back. In code,
# this is the {term}`softmax` of $\log p_j + \theta_j$.

# %% tags=["hide-input"]
page.diagram(
    {
        "row": (0, 0, "Masked row\nold, ?, yes, ?", "blue"),
        "inputs": (1, 0, "9 inputs\n001 00 01 00", "blue"),
        "hidden": (2, 0, f"Hidden layer\n{width} units", "orange"),
        "tilts": (2, 1.2, "9 tilts", "orange"),
        "add": (1, 1.2, "Add, then a softmax\nfor each column", "grey"),
        "prior": (0, 1.2, "Logarithms of\nthe histograms", "blue"),
        "out": (1, 2.4, "Probabilities of\neach hidden value", "green"),
    },
    [
        ("row", "inputs"),
        ("inputs", "hidden"),
        ("hidden", "tilts"),
        ("tilts", "add"),
        ("prior", "add"),
        ("add", "out"),
    ],
    "The masking denoiser. Only the orange part is trained. The histograms are fixed beforehand.",
)

# %% [markdown]
# Each visible value enters as a {term}`one-hot` vector, and a hidden value enters as zeros. The
# four columns have nine categories in all, so there are nine inputs and nine tilts. The network
# needs no timestep: the zeros already show how much is hidden. We set the last layer to zero, so
# that the first answers are the histograms.

# %%
histograms = [codes[:, column].bincount() / len(codes) for column in range(4)]
log_shares = torch.cat(histograms).log()
network = torch.nn.Sequential(
    torch.nn.Linear(sum(sizes), width), torch.nn.SiLU(), torch.nn.Linear(width, sum(sizes))
)
torch.nn.init.zeros_(network[2].weight)
torch.nn.init.zeros_(network[2].bias)


def predict(masked):
    """For each column, a tensor of probabilities with a line for each row."""
    inputs = []
    for column, size in enumerate(sizes):
        # Compare each code with 0, 1, ...: 2 gives (0, 0, 1), and -1 gives (0, 0, 0).
        inputs.append(masked[:, [column]] == torch.arange(size))
    scores = log_shares + network(torch.cat(inputs, dim=1).double())
    return [part.softmax(dim=1) for part in scores.split(sizes, dim=1)]


# %% [markdown]
# We ask the untrained network four questions. In each the pressure is hidden, and we want the
# chance that it is high. Beside its answer we put the answer from counting the matching real rows.

# %%
questions = torch.tensor([[-1, -1, -1, -1], [0, -1, -1, -1], [2, -1, -1, 1], [0, -1, 1, -1]])


def answers():
    counted = []
    for question in questions:
        matches = ((codes == question) | (question < 0)).all(dim=1)
        counted.append(codes[matches, 1].double().mean().item())
    chances = predict(questions)[1][:, 1].tolist()
    return as_table(questions).assign(network=chances, counting=counted)


def rounded(table):
    return table.assign(**table[["network", "counting"]].map("{:.2f}".format))


rounded(answers())

# %% [markdown]
# The network gives the same answer to all four, which is the share of high pressure in the whole
# table. That is right for the first question, where nothing is visible. For the others it must
# still learn what the visible values mean.
#
# ## The training loop
#
# `row_losses` makes a new question from each row, and computes the loss formula. The method
# `gather` picks out the probability of each row's true category.


# %%
def row_losses(clean):
    masked = mask(clean, torch.rand(len(clean), 1))
    losses = torch.zeros(len(clean))
    for column, chances in enumerate(predict(masked)):
        of_the_truth = chances.gather(1, clean[:, [column]])[:, 0]
        losses = losses - of_the_truth.log() * (masked[:, column] < 0)
    return losses


# %% [markdown]
# The loop is the one that trained TabDDPM. Before and after it, we measure the mean loss over the
# whole table.

# %%
before = row_losses(codes).mean().item()
optimiser = torch.optim.Adam(network.parameters())
for step in range(steps):
    batch = codes[torch.randint(len(codes), (256,))]
    optimiser.param_groups[0]["lr"] = 0.03 * (1 - step / steps)
    optimiser.zero_grad()
    row_losses(batch).mean().backward()
    optimiser.step()
after = row_losses(codes).mean().item()
print(f"mean loss: {before:.1f} before training, {after:.1f} after {steps} steps")

# %% [markdown]
# The loss falls, but not by much. The first number is the loss of the histograms alone, so the
# whole fall is due to dependence. Most of what remains cannot be removed: no network can know a
# patient's age when everything is hidden. The four questions show the progress more clearly.

# %%
learned = answers()
rounded(learned)

# %% [markdown]
# The network now agrees closely with counting. A young patient seldom has high pressure. But a
# young patient who takes pills almost surely has it, so the network has learned the rule.
#
# ## The sampling loop
#
# We start with everything hidden, and give each row its own random order of the columns. At each
# turn we call the network, and draw the one value whose turn has come. `torch.multinomial` draws a
# category from each line of probabilities. The argument `at_once` reveals several columns in a
# turn, which we shall try later.


# %%
@torch.no_grad()
def sample(rows, at_once=1):
    masked = torch.full((rows, 4), -1)
    shuffles = torch.rand(rows, 4).argsort(dim=1)  # for each row, 0 to 3 in a random order
    turn_of = shuffles // at_once  # when each value is revealed; `// 2` turns 0 1 2 3 into 0 0 1 1
    path = [masked.clone()]
    for turn in range(turn_of.max() + 1):
        for column, chances in enumerate(predict(masked)):
            due = turn_of[:, column] == turn
            masked[due, column] = torch.multinomial(chances, 1)[due, 0]
        path.append(masked.clone())
    return path


path = sample(10_000)
as_table(torch.stack(path)[:, 0]).rename_axis("turn")

# %% [markdown]
# The output follows the first synthetic row through the turns. One value appears at each turn, and
# a value never changes once it is there. TabDDPM called its network at each of 100 timesteps. Here
# four calls are enough, one for each column. Now we judge all 10,000 rows.

# %%
ours = as_table(path[-1])
resampled = real.sample(len(real), replace=True, random_state=0)
show({"shuffled columns": shuffled, "our masking model": ours, "real rows, drawn again": resampled})

# %% [markdown]
# Our model removes nearly all of the distance, and almost never breaks the rule. The last line
# draws 10,000 rows at random from the real table. It shows the distance that chance alone leaves,
# even for a perfect generator.
#
# ## The same with the library
#
# `PrivateDiffusion` is this model, trained with DP-SGD. That is possible because `row_losses` gives
# one loss for each row, which reads no other row. The histograms inside our network do read the
# other rows, so the library uses noisy ones, and pays for them. We give it our lists of categories
# as a public {term}`schema`. The seed makes this fit an {term}`experiment`, and not a release.

# %%
torch.set_default_dtype(torch.float32)  # the library works in single precision
schema = {name: Categories(tuple(names)) for name, names in labels.items()}
model = PrivateDiffusion(epsilon=epsilon, schema=schema, steps=steps, batch_size=256, width=width)
library = model.fit(real, seed=0).sample(10_000, seed=0)
torch.set_default_dtype(torch.float64)
show({"our masking model": ours, f"the library, ε = {epsilon:g}": library})

# %% [markdown]
# Privacy has a small price here. The library's table is a little further from the real one than
# ours is. The figure compares the real and the synthetic share of each possible row.

# %% tags=["hide-input"]
tables = {"Shuffled columns": shuffled, "Our version": ours, "The library": library}
_, axes = plt.subplots(1, 3, sharex=True, sharey=True, figsize=(7.5, 2.8))
for ax, (name, table) in zip(axes, tables.items(), strict=True):
    both = pd.concat([each.value_counts(normalize=True) for each in (real, table)], axis=1)
    ax.axline((0, 0), slope=1, color="#999999", ls=":")
    ax.plot(*both.fillna(0).to_numpy().T, "o", ms=4)
    ax.set(title=name, xlabel="Real share")
axes[0].set_ylabel("Synthetic share")
page.show("A dot for each of the possible rows. On the dotted line, its share is exactly right.")

# %% [markdown]
# The shuffled table is far from the line. Both masking models lie close to it, although the
# library's had to learn through noise. This toy is easy, with many rows and few columns. The
# library adds several things for harder tables.
#
# **Numbers.** It cuts each number into at most 16 {term}`bins <bin>`, using the noisy histogram,
# and treats the bins as categories. (The library calls these bins `cells`.) A separate tilt for
# each bin would ignore their order. So the network gives a few outputs $w$ for the column, and each
# bin $c$ has a few fixed numbers $\phi(c)$, which describe its place in the column. The first falls
# steadily from the lowest bin to the highest, so it can shift the column. The second is high at
# both ends and low in the middle, so it can widen or narrow the column. (The library uses five such
# curves, all cosines.) The tilt is the sum of their products:
#
# $$
# \theta(c) = w \cdot \phi(c).
# $$
#
# Take three equally common bins, with the single numbers $\phi = -1, 0, 1$. The next cell tries
# three outputs.

# %%
for w in (0, np.log(2), -np.log(2)):
    tilted = np.full(3, 1 / 3) * np.exp(w * np.array([-1, 0, 1]))
    print(f"w = {w:5.2f}: low, middle, high = {(tilted / tilted.sum()).round(2)}")

# %% [markdown]
# With $w = \log 2$ the chances become $1 : 2 : 4$. One output moves the whole column up or down, so
# the network can learn "older means higher" as one fact, and not bin by bin.
#
# **Two questions from each row.** It masks each row twice, and the second mask hides exactly what
# the first showed. So every column of the row is asked about once.
#
# **A direct path.** In our diagram, every path from the inputs to the tilts goes through the hidden
# layer. The library adds one more arrow, from the inputs straight to the tilts. A simple link, such
# as "pills mean high pressure", then needs only one weight, and is quick to learn.
#
# **A favoured column, and a correction after training.** [The next page](12_beyond.ipynb) explains
# these two, and measures which of the choices matter.
#
# ## What can go wrong
#
# Each call of the network gives probabilities for *all* the hidden columns. Why not draw them all,
# and finish in one call? We try revealing two columns in a turn, and then all four.

# %%
hurried = {f"{count} at once": as_table(sample(10_000, count)[-1]) for count in (2, 4)}
show({"1 at once": ours} | hurried | {"shuffled columns": shuffled})

# %% [markdown]
# With four at once, the result is no better than shuffled columns. The network gives each column's
# probabilities separately, so values that are drawn in the same turn cannot take account of each
# other. The dependence comes from *feeding each drawn value back in*. The library reveals one
# column in a turn for tables of up to 40 columns. For wider ones it reveals several, and accepts
# this error to save time.
#
# Notice also that a softmax never gives exactly zero. The network makes a forbidden row rare, but
# not impossible. If a rule must hold in every row, something other than training must enforce it.
#
# ## Summary
#
# - Masking hides some values completely, and leaves the others exact. The network guesses the
#   hidden ones, and the loss is their cross-entropy.
# - Sampling reveals one column at a time, each drawn given those already revealed. The chain rule
#   makes this right in any order.
# - The network only tilts each column's histogram, so training is spent on dependence.
# - Values that are revealed in the same turn lose their dependence on each other.

# %% tags=["remove-input"]
mine, theirs, baseline = judge(ours), judge(library), judge(shuffled)
page.expect(
    {
        "The loss falls, but not by much": before / 2 < after < before,
        "The network now agrees closely with counting": (
            learned["network"] - learned["counting"]
        ).abs()
        < 0.05,
        "removes nearly all of the distance, and almost never breaks the rule": mine["distance"]
        < baseline["distance"] / 8
        and mine["breaks the rule"] < 0.005,
        "a little further from the real one than": mine["distance"] < theirs["distance"],
        "Both masking models lie close to it": max(mine["distance"], theirs["distance"]) < 0.07,
        "the result is no better than shuffled columns": judge(hurried["4 at once"])["distance"]
        > baseline["distance"] - 0.03,
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: diffusion-build-masking-1
# Suppose that we always took the most probable category, and never drew one. With the columns
# revealed from left to right, how many different rows could the model make? Find them.
# ```
#
# ```{solution-start} diffusion-build-masking-1
# :class: dropdown
# ```

# %%
row = torch.full((1, 4), -1)
for column in range(4):
    row[0, column] = predict(row)[column].argmax()
as_table(row)

# %% [markdown]
# It makes only this row. Every row starts with everything hidden, so the network gives the same
# first answer, then the same second answer, and so on. In TabDDPM the starting noise differs
# between rows. In a masking model, the draws and the order are the only sources of variety.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-build-masking-2
# Suppose that training always hid exactly one column. The network would become good at guessing one
# value from the other three. Why might sampling still fail? Count how many of the questions of the
# sampling loop are of that kind.
# ```
#
# ```{solution-start} diffusion-build-masking-2
# :class: dropdown
# ```

# %%
for turn, masked in enumerate(path[:-1], start=1):
    print(f"turn {turn}: values hidden in each row: {int((masked[0] < 0).sum())}")

# %% [markdown]
# Only the last turn asks a question of that kind. The earlier turns show the network rows with two,
# three or four hidden values, which it would never have seen. Nothing would make its answers there
# correct. Drawing the time evenly between 0 and 1 trains the network for every turn.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-build-masking-3
# A masking model can also complete rows that are partly known, with no more training. Write
# `fill_in`. Each row may have a different set of hidden values. Keep the visible values, draw the
# hidden ones so that their dependence is kept, and do not change the tensor that you were given.
# Use the `predict` that is passed in, and allow any number of columns.
# ```


# %% tags=["stub"]
def fill_in(masked, predict):
    """A copy of `masked`, with a drawn category in place of each -1."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_fill_in(answer):
    def all_equal(masked):
        """A perfect network for three columns that always agree, and are 1 in 30% of the rows."""
        known = masked.max(dim=1).values
        one = torch.where(known < 0, 0.3, known.double())
        return [torch.stack([1 - one, one], dim=1)] * 3

    torch.manual_seed(1)
    given = torch.tensor([[-1, -1, -1]] * 2000 + [[-1, -1, 1]] * 50 + [[0, 1, 0]] * 50)
    passed = given.clone()
    filled = answer(passed, all_equal)
    assert torch.equal(passed, given), "Work on a copy: `masked.clone()`."
    assert filled.shape == given.shape and (filled >= 0).all(), "Some values are still hidden."
    assert (filled == given)[given >= 0].all(), "A visible value has changed."
    assert (filled[2000:2050] == 1).all(), "The drawn values must depend on the visible ones."
    assert (filled[:2000] == filled[:2000, :1]).all(), (
        "In the test table the three columns always agree, but yours do not. "
        "Call `predict` again after each column."
    )
    share = filled[:2000, 0].double().mean()
    assert 0.25 < share < 0.35, "About 30% of the rows should be 1. Do you draw the category?"
    certain = [torch.eye(4)[[column] * 2] for column in range(4)]
    assert answer(torch.full((2, 4), -1), lambda _: certain).tolist() == [[0, 1, 2, 3]] * 2, (
        "Draw each column from its own probabilities, and allow any number of columns."
    )


page.check(check_fill_in, fill_in)

# %% [markdown]
# ```{solution-start} diffusion-build-masking-3
# :class: dropdown
# ```
#
# The chain rule holds in any order, so we may go from left to right. At each column we draw only
# for the rows in which it is hidden.


# %%
@torch.no_grad()
def fill_in(masked, predict):
    filled = masked.clone()
    for column in range(filled.shape[1]):
        drawn = torch.multinomial(predict(filled)[column], 1)[:, 0]
        hidden = filled[:, column] < 0
        filled[hidden, column] = drawn[hidden]
    return filled


page.check(check_fill_in, fill_in)

# %% [markdown]
# A common mistake is to call the network once, before the loop. Every hidden value then fits the
# visible ones, but the hidden values do not fit each other.


# %%
def with_one_call(masked, predict):
    first_answers = predict(masked)
    return fill_in(masked, lambda _: first_answers)


page.check(check_fill_in, with_one_call)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
