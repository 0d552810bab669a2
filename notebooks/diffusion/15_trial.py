# %% [markdown]
# # One trial, to sweep
#
# The other pages each run a whole experiment. This one fits a single model, so that you can repeat
# it over any grid of settings. How far can one run be trusted?
#
# *Runs the protocol of section 4 of [Kobayashi and Kameya](../../book/references.md), one fit at a
# time. [Sweeps](../../book/sweeps.md) has the commands.*
#
# ```{admonition} You will learn
# :class: tip
# - the three sources of chance in one score
# - why the best of many runs overstates a method
# ```

# %% tags=["parameters"]
dataset = "cardio"  # the table | cardio, adult
rows = 49000  # most rows in each part of the split | 4096..49000 | quick: 5000
method = "PrivateDiffusion"  # the synthesizer | PrivateDiffusion, DP-TabDDPM
epsilon = 2.0  # privacy budget | 0.05..100
seed = 0  # of the fit | 0..1000000
samples = 9  # tables sampled from the fit | 1..100 | quick: 2
steps = 600  # training steps | 1..1000000 | quick: 30
batch_size = 1024  # rows in a step, on average | 16..4096
clip = 10.0  # clipping norm; the paper has 0.1 and 1 | 0.001..1000
part = "validation"  # the rows to score on | validation, test

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import norm

from privtab.compendium import COLOURS, Page
from privtab.data import load_task
from privtab.synthesizers import PrivateDiffusion, TabDDPM
from privtab.utility import fidelity, prediction_scores

page = Page("diffusion/15_trial", globals(), data=dataset)
task = load_task(dataset, rows=rows)

# %% [markdown]
# ## Three kinds of chance
#
# A score moves with the fit's noise, with the rows that are sampled, and with the people that it
# is tested on. Their variances add. With standard deviations of 0.003, 0.001 and 0.005,
#
# $$
# \sigma = \sqrt{0.003^2 + 0.001^2 + 0.005^2} \approx 0.006 .
# $$
#
# Sampling more tables from one fit shrinks only the smallest of these. Here is that part.


# %%
def trial(model, train, unseen, target, seed, samples):
    model.fit(train, seed=seed)
    tables = (model.sample(len(train), seed=100 * seed + each) for each in range(samples))
    return pd.DataFrame(
        prediction_scores(table, unseen, target) | fidelity(train, table) for table in tables
    )


settings = {
    "epsilon": epsilon,
    "delta": 1 / len(task.train),
    "target": task.target,
    "steps": steps,
    "batch_size": batch_size,
    "clip": clip,
}
model = (
    TabDDPM(**settings)
    if method == "DP-TabDDPM"
    else PrivateDiffusion(**settings, schema=task.schema)
)
scores = page.stored(
    trial,
    model=model,
    train=task.train,
    unseen=getattr(task, part),
    target=task.target,
    seed=seed,
    samples=samples,
)
page.quote(**scores.median().rename(lambda name: name.replace(" ", "_")))
scores.agg(["min", "median", "max"])

# %% tags=["hide-input"]
plt.figure(figsize=(4.5, 3))
plt.plot(scores["AUROC"], scores["F1"], "o", color=COLOURS[method])
plt.gca().set(xlabel="AUROC", ylabel="F1")
plt.locator_params(nbins=4)
page.show("A dot per table sampled from one fit. Note how narrow the axes are.")

# %% [markdown]
# The median AUROC is {glue:text}`AUROC`. A sweep gathers the numbers that a page quotes, so this
# command measures the chance in the fit too:
#
# ```bash
# privtab sweep trial --grid epsilon=1,2,5 --grid seed=0,1,2
# ```
#
# ## What can go wrong
#
# Sweep 50 settings that are all equally good, and report the best. With the noise above, it looks
# better than the truth by:

# %%
print(f"{np.random.default_rng(0).normal(0, 0.003, (10_000, 50)).max(axis=1).mean():.3f} of AUROC")

# %% [markdown]
# So choose on the validation rows, and only then score the one choice on the test rows. On private
# data the choosing is also outside $\varepsilon$.
#
# ## Summary
#
# - Repeat the fit, not only the sampling.
# - The winner of a sweep needs a fresh test.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: diffusion-trial-1
# Two methods differ by 0.002 in AUROC, and a fit's standard deviation is 0.003. How many seeds of
# each give a 95% interval that narrow?
# ```
#
# ```{solution-start} diffusion-trial-1
# :class: dropdown
# ```

# %%
int(np.ceil(2 * (norm.isf(0.025) * 0.003 / 0.002) ** 2))

# %% [markdown]
# Three seeds cannot rank methods that close.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-trial-2
# The paper's grid has 4 budgets, 3 batch sizes, 2 clipping norms and 9 seeds. At two minutes a
# point, how many hours does it take on 2 cores, and on 64?
# ```
#
# ```{solution-start} diffusion-trial-2
# :class: dropdown
# ```

# %%
{cores: round(4 * 3 * 2 * 9 * 2 / 60 / cores, 1) for cores in (2, 64)}

# %% [markdown]
# The points are independent, so a cluster divides the time by its size.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
