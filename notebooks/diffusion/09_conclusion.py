# %% [markdown]
# # Conclusion: why do our small budgets do better?
#
# The paper concludes that privacy and quality trade off, and that predictions hold up from
# ε = 10. [Our runs](08_results.ipynb) agree at large budgets, but lose far less than the paper's
# at small ones. The paper does not state its network, so its size is our first suspect.
#
# *Covers section 6 of [Kobayashi and Kameya](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - how the size of a network interacts with DP noise
# - what the reproduction does and does not establish
# ```

# %% tags=["parameters"]
dataset = "cardio"  # the table | cardio, adult
rows = 49000  # most rows in each part of the split | 4096..49000 | quick: 5000
widths = [48, 192, 512]  # widths of the denoiser | 4..4096 | quick: [16, 64]
seeds = 2  # fits of each network | 1..25 | quick: 1
steps = 300  # training steps | 1..100000 | quick: 30

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from privtab.compendium import COLOURS, Page
from privtab.data import load_task
from privtab.synthesizers import TabDDPM
from privtab.utility import fidelity, prediction_scores

page = Page("diffusion/09_conclusion", globals(), data=dataset)
task = load_task(dataset, rows=rows)

# %% [markdown]
# ## Counting weights
#
# Two hidden layers of 48 units are joined by $48^2 = 2{,}304$ weights, and two of 1,024 by about
# a million. TabDDPM's authors use six layers of up to 1,024 on Cardio. The clipped signal in a
# batch of $\beta$ rows is at most $\beta C$ long whatever the network, while the noise on $d$
# weights has length about $\sigma C \sqrt d$:
#
# $$
# \frac{\text{noise}}{\text{signal}} \;\ge\; \frac{\sigma \sqrt d}{\beta}.
# $$

# %%
noise = np.random.default_rng(0).normal(0, 3.2, 1024**2)
assert np.isclose(np.linalg.norm(noise) / 1024, 3.2 * np.sqrt(1024**2) / 1024, rtol=0.01)

# %% [markdown]
# So at the paper's first setting, a million weights get a step that is over three times as much
# noise as signal, at best.
#
# ## The experiment
#
# We vary only the width, at ε = 2 and without privacy. To keep wide networks affordable, the runs
# are short and draw 10,000 rows in 25 reverse steps. Scores are on the validation rows.


# %%
def short_run(model, seed):
    table = model.fit(task.train, seed=seed).sample(10_000, seed=seed, reverse_steps=25)
    return prediction_scores(table, task.validation, task.target) | fidelity(task.train, table)


runs = pd.DataFrame(
    [
        {"method": method, "width": width}
        | page.stored(
            short_run,
            seed=seed,
            model=TabDDPM(
                target=task.target,
                widths=(width, width),
                steps=steps,
                epsilon=epsilon,
                delta=1 / len(task.train),
            ),
        )
        for method, epsilon in {"TabDDPM": None, "DP-TabDDPM": 2.0}.items()
        for width in widths
        for seed in range(seeds)
    ]
)
runs.groupby(["method", "width"], sort=False)[
    ["AUROC", "marginal error", "association error"]
].median()

# %% tags=["hide-input"]
_, axes = plt.subplots(1, 2)
for ax, score in zip(axes, ["AUROC", "marginal error"], strict=True):
    sns.pointplot(
        runs,
        x="width",
        y=score,
        hue="method",
        palette=COLOURS,
        errorbar=("pi", 100),
        dodge=True,
        legend=ax is axes[1],
        ax=ax,
    )
    ax.set_xlabel("Width of the hidden layers")
axes[1].legend(title=None)
page.show("Quality against network width, with and without privacy. Lines span the seeds.")

# %% [markdown]
# **The guess fails.** Up to the widest network that we can afford, width *helps*, with privacy as
# well as without. Noise in directions that the loss does not care about does little harm, so the
# length of the noise overstates its cost. Width alone does not explain the paper's collapse,
# although its network may be deeper and far larger than any here.
#
# ## What can go wrong
#
# A plausible formula is not a finding, and we are left without a proven cause. Three candidates
# remain: a much deeper network; a learning rate tuned without privacy and then reused with it;
# and the reference code's habit of feeding categories in as logarithms (0 or $-69$), which would
# take up most of a clipped gradient. We cannot tell them apart without the paper's code.
#
# ## Summary
#
# - The paper's main finding holds: DP-SGD can train a tabular diffusion model that predicts
#   nearly as well as real rows.
# - Its collapse at ε = 2 and 5 is not inherent in the method. We did not find what causes it.
# - It leaves three tasks: [another data set](12_beyond.ipynb),
#   [other generators](13_rivals.ipynb) and [attacks](14_attacks.ipynb). The rest of this part
#   takes them up, after making training [fast](10_speed.ipynb) and
#   [private end to end](11_end_to_end.ipynb).

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: diffusion-conclusion-1
# By the formula, what batch would give a million weights the noise-to-signal ratio that 5,000
# weights have with a batch of 1,024?
# ```
#
# ```{solution-start} diffusion-conclusion-1
# :class: dropdown
# ```

# %%
print(f"{1024 * np.sqrt(1e6 / 5000):,.0f} rows")

# %% [markdown]
# That is a large part of the table in every step, and at the same σ the budget would then last
# about 200 times fewer steps.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-conclusion-2
# Would choosing the width without privacy have picked the best private width?
# ```
#
# ```{solution-start} diffusion-conclusion-2
# :class: dropdown
# ```

# %%
runs.groupby(["method", "width"])["marginal error"].median().unstack().idxmin(axis=1).to_frame(
    "width with the least marginal error"
)

# %% [markdown]
# Not by this score. But the differences without privacy are within the spread over seeds, so that
# choice would have been a coin toss. A private model is best tuned with the noise switched on,
# and on public data.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
