# %% [markdown]
# # Conclusion: is the collapse the price of privacy?
#
# The paper concludes that privacy and quality trade off, and that its tables are too poor to use at
# ε = 2 and 5. On [the last page](08_results.ipynb), TabDDPM's original design collapsed at those
# budgets too. But our own design, with the same budget and the same noise, did not. So something
# other than the budget is at work. On this page we find it, by changing one thing at a time. The paper does not ask this
# question, so from here on the part goes beyond it.
#
# The answer matters to anyone who must choose a budget. If the collapse is the price of privacy, a useful table needs a weak guarantee. If it
# is a fault of one design, we can repair the design and keep the strong guarantee. We need [clipping](02_dpsgd.ipynb), and the table of
# differences between [the two designs](07_setup.ipynb).
#
# *Covers section 6 of [Kobayashi and Kameya](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - how to find a cause by changing one thing at a time
# - why the scale of an input matters when gradients are clipped
# - what the reproduction does and does not establish
# ```

# %% tags=["parameters"]
dataset = "cardio"  # the table | cardio, adult
rows = 49000  # most rows in each part of the split | 4096..49000 | quick: 5000
seeds = 5  # fits of each network | 1..25 | quick: 1
sample_rows = 10000  # rows drawn from each variant | 200..100000 | quick: 300
widths = [48, 192, 512]  # widths in the test of size | 4..4096 | quick: [16, 64]
steps = 300  # training steps in the test of size | 1..100000 | quick: 30

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab import PrivtabError
from privtab.compendium import COLOURS, Page
from privtab.data import load_task
from privtab.privacy import steps_within_budget
from privtab.synthesizers import TabDDPM
from privtab.utility import fidelity, prediction_scores

page = Page("diffusion/09_conclusion", globals(), data=dataset)
task = load_task(dataset, rows=rows)

# %% [markdown]
# ## A possible cause, by hand
#
# The last page left a clue: at ε = 2, the original design damaged a numeric column much more than a categorical one. So we look for a difference between
# the designs that treats the two kinds unequally.
#
# TabDDPM's published code gives a category to the network as the *logarithm* of its {term}`one-hot` vector.
# The logarithm of 1 is 0. The logarithm of 0 does not exist, so the code uses that of $10^{-30}$,
# which is about $-69$. Here is one row with five numbers and six categorical columns, like Cardio's,
# in both *encodings*, or ways of writing a category as inputs. Two of the columns have three categories, and four have two.

# %%
numbers = np.array([0.5, -1.2, 0.3, 1.5, -0.9])  # normal scores
one_hot = np.concatenate([np.eye(size)[0] for size in (3, 3, 2, 2, 2, 2)])
inputs = {"0 and 1": one_hot, "logarithms": np.log(np.maximum(one_hot, 1e-30))}
pd.DataFrame(inputs).T.round().astype(int)

# %% [markdown]
# The table shows the row's fourteen category inputs. Both lines hold exactly the same information, and differ only in scale. The five numbers are
# {term}`normal scores <normal score>`, so their size is about 1. In the first line the categories have a similar size. In the second they are far
# larger.
#
# Without privacy the scale hardly matters. The optimiser, AdamW, gives each weight a step of its own size, so a weight
# with a small gradient learns as quickly as one with a large gradient.
#
# {term}`DP-SGD` is different. It shortens a row's *whole* gradient to the {term}`clipping norm` $C$, and then adds the same
# noise to every weight. So the weights share one fixed length, and those with a small share are lost
# in the noise. In the first layer, the gradient of a weight is proportional to the input that it
# reads. We saw this for a logistic regression, whose gradient was the row multiplied by the error.
#
# Write $N$ for the sum of the squares of the numeric inputs, and $M$ for that of the category inputs. The share of the layer's squared length that
# goes to the numbers is then
#
# $$
# \frac{N}{N + M}.
# $$
#
# In our row $N = 4.84$. With 0 and 1, $M = 6$. With logarithms, eight inputs are $-69$, so $M$ is about 38,000.

# %%
shares = {name: numbers @ numbers / (numbers @ numbers + x @ x) for name, x in inputs.items()}
for name, share in shares.items():
    print(f"categories as {name}: the numbers get {share:.3%}")

# %% tags=["remove-input"]
page.quote(shorter=round(np.sqrt(shares["0 and 1"] / shares["logarithms"])))

# %% [markdown]
# A length is the square root of a squared length. So with logarithms, the part of this layer's gradient that teaches the network about age, weight and
# blood pressure is about {glue:text}`shorter` times shorter. The noise is the same. And blood pressure is
# what best predicts the disease.
#
# ## One change at a time
#
# That is only an argument, so we test it. The two designs differ in many ways, and comparing them cannot tell us which difference matters. We
# therefore start from the original design, change one thing, and train again. Then we undo that change and try the next. Such an experiment is
# called an {term}`ablation`. We include changes that we do *not* expect to help. If they all helped equally, our explanation would be wrong.
#
# We use the paper's first setting: ε = 2, a batch of 1,024, and a noise multiplier of 3.2. The cell below lists the variants. The first change is
# the encoding. The next four move other parts towards our design. Two more move towards the published network, which has more timesteps and is
# larger than ours. The last two turn privacy off: they take the same steps, with no clipping and no noise.

# %%
private = {"epsilon": 2.0, "delta": 1 / len(task.train), "noise_multiplier": 3.2}
original = TabDDPM.reference(
    target=task.target, widths=(128, 128), timesteps=100, batch_size=1024, **private
)
allowed = steps_within_budget(**private, sample_rate=1024 / len(task.train))
no_privacy = {"epsilon": None, "noise_multiplier": None, "steps": allowed}
changes = {
    "original design": {},
    "categories as 0 and 1": {"encoding": "one-hot"},
    "no projection layer": {"projection": None},
    "fixed embeddings": {"embeddings": "fixed"},
    "learning rate falls to 0": {"decay_steps": None},
    "learning rate of 0.005": {"learning_rate": 0.005},
    "1,000 timesteps": {"timesteps": 1000},
    "three layers of 256": {"widths": (256, 256, 256)},
    "no privacy": no_privacy,
    "no privacy, 0 and 1": no_privacy | {"encoding": "one-hot"},
}

# %% [markdown]
# One more choice needs no new training. The original sampler lets its guess of a clean number be any
# size, while ours *clamps* that guess to the range of the data. (Ours also adds slightly less noise in each step back. We change
# the two together, and call the result the clamped sampler.) So we sample each fitted network in
# both ways. The scores are on the {term}`validation rows`, because we are now choosing among designs. We also measure, for 200 training rows, where in
# the network their gradients go. Without the clamp, a badly trained network can make the numbers grow until
# they overflow. Such a run gives no table, so the cell names it, and the means leave it out.


# %% tags=["hide-input"]
def fit_variant(model, seed, count):
    model.fit(task.train, seed=seed)
    parts = model.gradient_parts(task.train[:200], seed=seed)
    found = {"shares": parts.div(parts.sum(axis=1), axis=0).mean().to_dict()}
    found["length"] = parts.sum(axis=1).median() ** 0.5
    for sampler in ("unclamped", "clamped"):
        model.sampler = sampler
        try:
            table = model.sample(count, seed=seed)
        except PrivtabError:  # the numbers grew until they overflowed
            continue
        found[sampler] = prediction_scores(table, task.validation, task.target)
        found[sampler] |= fidelity(task.train, table)
    return found


def real_score(seed, count):
    table = task.train.sample(min(count, len(task.train)), random_state=seed)
    return prediction_scores(table, task.validation, task.target)["AUROC"]


fits = {
    (name, seed): page.stored(
        fit_variant, model=replace(original, **change), seed=seed, count=sample_rows
    )
    for seed in range(seeds)
    for name, change in changes.items()
}
real = np.mean([page.stored(real_score, seed=seed, count=sample_rows) for seed in range(seeds)])
scores = pd.DataFrame(
    {"variant": name, "seed": seed, "sampler": sampler} | found[sampler]
    for (name, seed), found in fits.items()
    for sampler in ("unclamped", "clamped")
    if sampler in found
)
for (name, seed), found in fits.items():
    if "unclamped" not in found:
        print(f"{name}, seed {seed}: the unclamped sampler overflowed, and gave no table")
means = scores.pivot_table(["AUROC", "marginal error"], "variant", "sampler", sort=False)
means

# %% [markdown]
# Each line is a variant, and each number is a mean over the seeds. A high {term}`AUROC` is good, and a low {term}`marginal error` is good. A mean of
# so few runs can hide a wide spread, so the figure shows every run. A difference between two variants means little unless it is much larger than the distance
# between one variant's dots. With so few dots, even that is only a rough guide.

# %% tags=["hide-input"]
_, axes = plt.subplots(1, 2, sharey=True, figsize=(7.5, 4.2))
styles = {"unclamped": (-0.15, {}), "clamped": (0.15, {"mfc": "none"})}
for ax, score in zip(axes, ["AUROC", "marginal error"], strict=True):
    for sampler, (shift, style) in styles.items():
        own = scores[scores["sampler"] == sampler]
        places = own["variant"].map(list(changes).index) + shift
        ax.plot(
            own[score],
            places,
            "o",
            color=COLOURS["DP-TabDDPM"],
            label=f"{sampler} sampler",
            **style,
        )
    ax.set(xlabel=score, ylim=(len(changes) - 0.5, -0.5))
    ax.set_yticks(range(len(changes)), changes)
axes[0].axvline(real, color=COLOURS["real"], lw=1, label="a sample of real rows")
plt.gcf().legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
auroc = means["AUROC", "unclamped"]
page.quote(
    real=real,
    original=auroc["original design"],
    repaired=auroc["categories as 0 and 1"],
    best_other=auroc.iloc[2:-2].max(),
    more_timesteps=auroc.get("1,000 timesteps", np.nan),
    larger=auroc.get("three layers of 256", np.nan),
    clamped=means.loc["original design", ("AUROC", "clamped")],
)
page.show("Each variant of the original design at ε = 2, with a dot for each seed.")

# %% [markdown]
# Read the filled dots first. They use the original sampler. The vertical line is for a sample of real rows, of the same size as each
# synthetic table. It has an AUROC of {glue:text}`real`, and the original design gives {glue:text}`original`. (Both differ from the last page. Here the
# tables are smaller, XGBoost is not tuned, the scores are on other rows, and we run only the first of the three settings at ε = 2.)
#
# With categories as 0 and 1, and
# nothing else changed, it gives {glue:text}`repaired`. No other change to the private model comes close:
# the best of them gives {glue:text}`best_other`. The right panel shows the same thing for single columns.
#
# We made the original design smaller than the published one in two ways. Did that cause the collapse? With 1,000 timesteps it
# gives {glue:text}`more_timesteps`, and with a larger network it gives {glue:text}`larger`. So neither change brings a repair.
#
# The four other moves towards our design all make the result worse, when each is made alone. We have not studied why. They show that our design is not
# better in every part: while the categories stay logarithms, its other choices do not help.
#
# Now read the hollow dots. Clamping raises the original design to {glue:text}`clamped`, with the same
# network. So the damage has two stages. The network learns the numbers badly, and then the sampler
# magnifies its errors until the numbers reach the ends of their ranges. Clamping stops the second stage,
# but it does not recover all that the network failed to learn.
#
# We met the second stage when [we built TabDDPM](16_build_tabddpm.ipynb): the first step back turns a small error in the guessed noise into a huge
# error in the guessed number. The diagram joins the two stages, and shows where each remedy acts.

# %% tags=["hide-input"]
page.diagram(
    {
        "inputs": (0, 0, "Category inputs\nof −69", "blue"),
        "clip": (1, 0, "Clipping leaves\nlittle for the\nnumbers", "orange"),
        "noise": (2, 0, "Noise hides\ntheir gradient", "orange"),
        "sample": (3, 0, "The sampler\nmagnifies\nthe errors", "orange"),
        "encode": (0, 1.3, "Remedy:\n0 and 1", "green"),
        "clamp": (3, 1.3, "Partial remedy:\nclamp", "green"),
    },
    [
        ("inputs", "clip"),
        ("clip", "noise"),
        ("noise", "sample"),
        ("encode", "inputs"),
        ("clamp", "sample"),
    ],
    "How large inputs lead to the collapse. One remedy acts on the cause, and one on the last stage.",
)

# %% [markdown]
# ## Where a row's clipped gradient goes
#
# Our calculation by hand covered the first layer alone. Here is the whole trained network. We divide its weights into four parts:
# those of the first layer that read the numbers, those that read the categories, those that read the timestep and the class, and all the later
# layers. Each number is a part's mean share of the squared length of a row's gradient, in per cent. Clipping keeps these
# shares, and only changes the total.

# %% tags=["hide-input"]
encodings = {"original design": "logarithms", "categories as 0 and 1": "0 and 1"}
parts = pd.DataFrame({key: found["shares"] for key, found in fits.items()}).T
parts = 100 * parts.groupby(level=0).mean().loc[list(encodings)].rename(encodings)
first = 100 * parts["reading numbers"] / (parts["reading numbers"] + parts["reading categories"])
page.quote(
    first_log=f"{first['logarithms']:.2g}%",
    first_hot=f"{first['0 and 1']:.2g}%",
    numbers_log=f"{parts.loc['logarithms', 'reading numbers']:.2g}%",
    numbers_hot=f"{parts.loc['0 and 1', 'reading numbers']:.2g}%",
    context_log=f"{parts.loc['logarithms', 'time and class']:.2g}%",
    context_hot=f"{parts.loc['0 and 1', 'time and class']:.2g}%",
)
parts

# %% [markdown]
# Each line adds up to 100. Some shares are too small to see on an ordinary axis, so in the figure each labelled tick is ten times the one before.

# %% tags=["hide-input"]
parts.T[::-1].plot.barh(logx=True, figsize=(7.5, 2.6), xlabel="Share of a row's gradient (%)")
page.show("Where the squared length of one row's gradient goes. The scale is logarithmic.")

# %% [markdown]
# The weights that read the numbers get {glue:text}`numbers_log` with logarithms, and
# {glue:text}`numbers_hot` with 0 and 1. The weights for the time and the class get
# {glue:text}`context_log` and {glue:text}`context_hot`. Why did our calculation by hand give far more for 0 and 1? It compared the numbers with the
# categories alone. Of those two parts together, the numbers here get {glue:text}`first_log` with logarithms and {glue:text}`first_hot` with 0 and 1, which
# agrees with it.
#
# So with logarithms the network can hardly
# learn what the numbers are, how noisy they are, or whether the person is ill. In both networks the later
# layers take most of the gradient, but they can only work with what the first layer passes on.
#
# ## How much is the encoding, and how much is privacy?
#
# Four of our variants belong together: two encodings, each with and without privacy. We need all four. With only the two private
# ones, we could not tell whether logarithms are simply a bad encoding, with or without privacy. This table gives
# the AUROC that each loses against the sample of real rows. Its last column is the second minus the first.

# %% tags=["hide-input"]
square = pd.DataFrame(
    {
        "no privacy": auroc[["no privacy", "no privacy, 0 and 1"]].to_numpy(),
        "ε = 2": auroc[list(encodings)].to_numpy(),
    },
    list(encodings.values()),
)
lost = real - square
lost["added by privacy"] = lost["ε = 2"] - lost["no privacy"]
page.quote(
    cost_log=lost.loc["logarithms", "added by privacy"],
    cost_hot=lost.loc["0 and 1", "added by privacy"],
    removed=f"{1 - lost.loc['0 and 1', 'ε = 2'] / lost.loc['logarithms', 'ε = 2']:.0%}",
)
lost

# %% [markdown]
# Read the last column. With logarithms, privacy costs {glue:text}`cost_log` of AUROC. With 0 and 1, the
# same privacy costs {glue:text}`cost_hot`. Without privacy, both encodings lose little. So neither the
# encoding nor privacy does the harm alone: it takes both. Changing the encoding removes
# {glue:text}`removed` of the loss at ε = 2. What remains is the price of privacy, together with that of a
# small network and a short training.
#
# This is a finding of our own, and no verdict on the paper. The paper reports that *its model* is poor at ε = 2, and we found the same. It
# does not claim that every model must be, and it does not look for the cause.
#
# ## Is a large network to blame?
#
# TabDDPM's authors use about five million weights on Cardio, far more than we can train. Noise goes
# on every weight. As [an earlier exercise](02_dpsgd.ipynb) showed, the clipped signal in a batch of $\beta$ rows is at most $\beta C$ long whatever
# the network, while the noise on $d$ weights has a length of about $\sigma C \sqrt d$:
#
# $$
# \frac{\text{noise}}{\text{signal}} \;\ge\; \frac{\sigma \sqrt d}{\beta}.
# $$
#
# Here $\sigma$ is the noise multiplier. A network with a hundred times the weights has ten times the noise, and no more signal.
# So size is a second possible cause. We test it on our own design, whose categories are 0 and 1. To keep wide
# networks affordable, the runs are short and draw 10,000 rows in 25 reverse steps.


# %% tags=["hide-input"]
def short_run(model, seed):
    table = model.fit(task.train, seed=seed).sample(10_000, seed=seed, reverse_steps=25)
    return prediction_scores(table, task.validation, task.target) | fidelity(task.train, table)


short = {"target": task.target, "steps": steps, "epsilon": 2.0, "delta": 1 / len(task.train)}
sizes = pd.DataFrame(
    {"width": width}
    | page.stored(short_run, seed=seed, model=TabDDPM(widths=(width, width), **short))
    for width in sorted(widths)
    for seed in range(seeds)
)
by_width = sizes.groupby("width")[["AUROC", "marginal error"]].agg(["min", "median", "max"])
by_width

# %% [markdown]
# Each line is a width of the two hidden layers, with the least, median and greatest score over the seeds. In this range, a wider network is no
# worse. So the formula does not tell the whole story. A likely reason is that, in a wide network, many changes of the weights cancel each other, and hardly change
# the output. Much of the noise makes only such changes, so its length overstates its cost.
#
# Width therefore has two effects. A wider network can learn more, and it receives more noise. Which effect is larger depends on the model and the budget,
# and must be measured. For another model, [a later page](12_beyond.ipynb) finds that a wider network is worse.
#
# ## What can go wrong
#
# An ablation explains the program on which it was run, and ours is not the authors'. It also uses few seeds, one table and one private setting.
#
# We have shown that the encoding *can* cause such a collapse, and that it causes ours. We have not
# shown that it caused the paper's, because we lack the authors' code. These questions stay open.
#
# - **Did they keep the logarithms?** They say that they added Opacus to TabDDPM, and mention no other
#   change. That is our reason to think so.
# - **Which settings did they use?** They tuned the network, the learning rate and the timesteps
#   without privacy, and do not list the result. We used the published learning rate, with a network
#   far smaller than the published one.
# - **Would 0 and 1 repair their larger network too?** We tested no network of that size.
#
# ## Summary
#
# - In our runs, the collapse at ε = 2 comes from clipping together with badly scaled inputs. Most of
#   it goes away when categories are given as 0 and 1. A sampler that clamps its guesses removes more
#   than half of the loss too, although the network is then no better.
# - A choice that is harmless without privacy can do great harm with it. Give all inputs about the same
#   scale, and do not carry settings over untested.
# - The paper leaves three tasks: [another data set](12_beyond.ipynb),
#   [other generators](13_rivals.ipynb) and [attacks](14_attacks.ipynb). The rest of this part
#   takes them up, after making training [fast](10_speed.ipynb) and
#   [private end to end](11_end_to_end.ipynb).

# %% tags=["remove-input"]
gained = auroc - auroc["original design"]
repair = gained["categories as 0 and 1"]
with_clamp = means.loc["original design", ("AUROC", "clamped")]
medians = by_width["AUROC", "median"]
page.expect(
    {
        "No other change to the private model comes close": gained.iloc[2:-2] < repair / 2,
        "The right panel shows the same thing for single columns": (
            means["marginal error", "unclamped"].iloc[:-2].idxmin() == "categories as 0 and 1"
        ),
        "than half of the loss too": with_clamp - auroc["original design"]
        > lost.loc["logarithms", "ε = 2"] / 2,
        "neither change brings a repair": gained.iloc[-4:-2] < repair / 2,
        "all make the result worse": gained.iloc[2:6] < 0,
        "agrees with it": [0.5 < first[name] / (100 * shares[name]) < 2 for name in shares],
        "Clamping raises the original design": with_clamp > auroc["original design"],
        "it does not recover all that the network failed to learn": (
            with_clamp < auroc["categories as 0 and 1"]
        ),
        "with logarithms the network can hardly": parts.loc["logarithms", "reading numbers"] < 0.1,
        "layers take most of the gradient": parts["other layers"] > 50,
        "Without privacy, both encodings lose little": lost["no privacy"] < 0.03,
        "it takes both": lost.loc["logarithms", "ε = 2"]
        > 2 * (lost.loc["logarithms", "no privacy"] + lost.loc["0 and 1", "ε = 2"]),
        "a wider network is no worse": medians.iloc[-1] > medians.iloc[0] - 0.005,
        "it goes away when categories are given as 0 and 1": (
            repair > lost.loc["logarithms", "ε = 2"] / 2
        ),
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: diffusion-conclusion-1
# Could a smaller clipping norm repair the logarithms? Take the toy row's inputs as its gradient, and
# clip it to lengths of 1 and 0.1. Each time, divide the length of the numbers' part by the scale of
# the noise, $\sigma C$.
# ```
#
# ```{solution-start} diffusion-conclusion-1
# :class: dropdown
# ```

# %%
gradient = np.concatenate([numbers, inputs["logarithms"]])
for clip in (1.0, 0.1):
    clipped = gradient * clip / np.linalg.norm(gradient)
    print(f"C = {clip}: signal over noise is {np.linalg.norm(clipped[:5]) / (3.2 * clip):.4f}")

# %% [markdown]
# The ratio is the same both times, so a smaller norm cannot help. The norm scales the signal and the noise alike. Only a change in the *shares* helps, such as
# another scale for some of the inputs.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-conclusion-2
# A colleague gives the categories as 0 and 1, but gives the first number, age, in days: about 20,000.
# Which share of the first layer's gradient is left for all the other inputs?
# ```
#
# ```{solution-start} diffusion-conclusion-2
# :class: dropdown
# ```

# %%
row = np.concatenate([[20_000], numbers[1:], one_hot])
left = row[1:] @ row[1:] / (row @ row)
print(f"all the other inputs together get one part in {1 / left / 1e6:.0f} million")

# %% [markdown]
# Almost none. Any input on a large scale does the same harm as the logarithms. In a release, the scale
# must come from public knowledge or from noisy answers, since an exact mean or range is private.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-conclusion-3
# Write a test that could have warned of this problem before training. `gradients` has one row for each person in a batch, and one column for
# each weight. `parts` is a dictionary from a name to a list of columns. For each part, return the length of its piece of DP-SGD's clipped sum,
# divided by the typical length of the noise on that piece. For a part with $d$ weights, that is $\sigma C \sqrt d$.
# ```


# %% tags=["stub"]
def signal_over_noise(gradients, parts, clip, noise_multiplier):
    """A dictionary with one ratio for each name in `parts`."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_signal_over_noise(answer):
    found = answer(np.array([[3.0, 4]]), {"a": [0], "b": [1]}, 1.0, 1.0)
    assert np.allclose([found["a"], found["b"]], [0.6, 0.8]), (
        "One gradient (3, 4), with C = 1 and σ = 1, gives 0.6 and 0.8. Clip the whole row first."
    )
    found = answer(np.array([[6.0, 8], [-0.2, 0]]), {"a": [0], "b": [1]}, 2.0, 5.0)
    assert np.allclose([found["a"], found["b"]], [0.1, 0.16]), (
        "Leave short gradients alone, sum the rows before you take a length, and divide by σC."
    )
    found = answer(np.full((3, 4), 0.5), {"all": [0, 1, 2, 3]}, 1.0, 1.0)
    assert np.isclose(found["all"], 1.5), "The noise on four weights is twice as long as on one."


page.check(check_signal_over_noise, signal_over_noise)

# %% [markdown]
# ```{solution-start} diffusion-conclusion-3
# :class: dropdown
# ```
#
# We follow DP-SGD's own order: clip whole rows, then sum them, and only then look at the parts.


# %%
def signal_over_noise(gradients, parts, clip, noise_multiplier):
    lengths = np.linalg.norm(gradients, axis=1, keepdims=True)
    total = (gradients / np.maximum(1, lengths / clip)).sum(axis=0)
    ratios = {}
    for name, columns in parts.items():
        noise = noise_multiplier * clip * np.sqrt(len(columns))
        ratios[name] = np.linalg.norm(total[columns]) / noise
    return ratios


page.check(check_signal_over_noise, signal_over_noise)

# %% [markdown]
# A part whose ratio is far below the others will learn slowly. Run this test on public or invented rows, since on private rows it is itself a leak.
#
# A common mistake is to cut out a part first, and to clip it alone. Each part then seems to have the whole clipping norm for itself, and the
# competition between the parts, which caused the collapse, cannot be seen.


# %%
def part_by_part(gradients, parts, *settings):
    ratios = {}
    for name, columns in parts.items():
        alone = {name: list(range(len(columns)))}
        ratios |= signal_over_noise(gradients[:, columns], alone, *settings)
    return ratios


page.check(check_signal_over_noise, part_by_part)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
