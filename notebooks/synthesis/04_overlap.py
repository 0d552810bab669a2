# %% [markdown]
# # Confidence-interval overlap
#
# An analyst fits a regression to the synthetic table. Would they have reached the same conclusion
# on the real one?
#
# *Covers section 2.3 and Figure 2 of [Taniguchi](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - to compute the confidence-interval overlap (CIO) of a coefficient
# - what score a perfect synthesizer would get
# - how a failed fit can earn a good score
# ```

# %% tags=["parameters"]
halvings = 30  # random halvings of Adult | 2..200 | quick: 3

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab.compendium import COLOURS, Claim, Page
from privtab.data import load_adult, split
from privtab.utility import fit_logit, interval_overlap

page = Page("synthesis/04_overlap", globals(), data="the paper's toy intervals, and UCI Adult")

# %% [markdown]
# ## Two intervals
#
# A 95% *confidence interval* is the range of values of a coefficient that the data support. In
# the paper's example the real table gives $[1, 5]$ and the synthetic one $[3, 7]$. They share
# $[3, 5]$, which is half of each, so the overlap is a half.

# %% tags=["hide-input"]
plt.figure(figsize=(7.5, 1.7))
plt.hlines(["synthetic", "real"], [3, 1], [7, 5], colors=[COLOURS["CTGAN"], COLOURS["real"]], lw=6)
plt.axvspan(3, 5, color="#dddddd", zorder=0)
plt.gca().set(xlabel="Value of the coefficient", ylim=(-0.6, 1.6))
page.show("The paper's Figure 2: two intervals, with the shared part in grey.")

# %% [markdown]
# For a real interval $[l_r, u_r]$ and a synthetic one $[l_s, u_s]$, let $w$ be the length that
# they share. Then
#
# $$
# w = \max\bigl(0, \min(u_r, u_s) - \max(l_r, l_s)\bigr), \qquad
# \mathrm{CIO} = \frac{1}{2} \left( \frac{w}{u_r - l_r} + \frac{w}{u_s - l_s} \right).
# $$
#
# Karr and colleagues, who proposed the measure, let it go negative for disjoint intervals. We
# follow the paper and stop at zero.


# %%
def overlap(real, synthetic):
    shared = max(0, min(real[1], synthetic[1]) - max(real[0], synthetic[0]))
    return (shared / (real[1] - real[0]) + shared / (synthetic[1] - synthetic[0])) / 2


assert overlap((1, 5), (3, 7)) == interval_overlap((1, 5), (3, 7))
page.claims(Claim.value("Section 2.3", "CIO of [1, 5] and [3, 7]", "0.5", overlap((1, 5), (3, 7))))

# %% [markdown]
# Slide the synthetic interval. Watch the very wide one keep its score while the others lose theirs.


# %% tags=["hide-input"]
def draw_overlap(centre):
    intervals = {"real": (1, 5)} | {
        name: (centre - reach, centre + reach)
        for name, reach in (("as wide", 2), ("narrow", 0.5), ("very wide", 8))
    }
    plt.figure(figsize=(7.5, 2))
    colours = [COLOURS["real"], *[COLOURS["CTGAN"]] * 3]
    plt.hlines(list(intervals), *np.transpose(list(intervals.values())), colors=colours, lw=6)
    plt.axvspan(1, 5, color="#dddddd", zorder=0)
    plt.gca().set(xlabel="Value of the coefficient", xlim=(-6, 18), ylim=(3.6, -0.6))
    scores = [f"{name}, {overlap((1, 5), ends):.2f}" for name, ends in list(intervals.items())[1:]]
    return f"Overlap of synthetic intervals centred on {centre}: {'; '.join(scores)}."


page.control("Synthetic estimate", range(3, 11), draw_overlap, start=2)

# %% [markdown]
# ## What would a perfect synthesizer score?
#
# A perfect synthesizer draws new people from the same population. We can imitate one by cutting
# Adult in half and calling one half synthetic. The model is a *logistic regression*, which
# explains the log odds of an event by a weighted sum of columns.

# %%
adult = load_adult()
model = {
    "target": "income",
    "event": "<=50K",
    "predictors": ["age", "hours_per_week", "sex", "race"],
}


def intervals(table):
    return fit_logit(table, **model, reference=adult).coefficients[["lower", "upper"]]


halves = [split(adult, (0.5, 0.5), seed=seed) for seed in range(halvings)]
scores = np.array([interval_overlap(intervals(a), intervals(b)) for a, b in halves])
page.quote(mean=scores.mean(), low=scores.mean(axis=1).min(), high=scores.mean(axis=1).max())

# %% tags=["hide-input"]
plt.hist(scores.ravel(), bins=np.linspace(0, 1, 21), color=COLOURS["fresh real"])
plt.gca().set(xlabel="CIO of one coefficient", ylabel="Coefficients")
page.show(f"Overlap between two real halves of Adult, over {halvings} random halvings.")

# %% [markdown]
# Real data against real data scores {glue:text}`mean` on average, and from {glue:text}`low` to
# {glue:text}`high` across halvings. That is the ceiling for a synthesizer that draws *new*
# people. A score near 1 suggests copying.
#
# ## What can go wrong
#
# Keep the real interval at $[1, 5]$ and let the synthetic one grow around it.

# %% tags=["hide-input"]
widths = np.geomspace(0.04, 40_000, 200)
plt.semilogx(widths, interval_overlap((1, 5), 3 + np.outer(widths, [-0.5, 0.5])))
plt.gca().set(xlabel="Width of the synthetic interval", ylabel="CIO", ylim=(0, 1.05))
page.show(
    "CIO against a real interval of width 4 with the same centre. It never falls below one half."
)

# %% [markdown]
# An interval that says nothing at all still covers the real one, so the first term of the formula
# is 1. Such intervals do occur. If every synthetic row of some category has the same outcome, its
# coefficient runs off to infinity, which is called **separation**. The paper notices this flaw
# and leaves the remedy to future work; [we take it up](11_beyond.ipynb).
#
# ## Summary
#
# - CIO is the shared length as a fraction of each interval, averaged.
# - A fresh real sample scores well short of 1.
# - Any interval that contains the other scores at least a half, however useless it is.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: synthesis-overlap-1
# Derive the expected CIO of two independent estimates with the same standard error, and check it
# by simulation.
# ```
#
# ```{solution-start} synthesis-overlap-1
# :class: dropdown
# ```

# %%
gap = np.sqrt(2) * np.random.default_rng(0).standard_normal((200_000, 1))
simulated = interval_overlap([-1.96, 1.96], gap + np.array([-1.96, 1.96])).mean()
print(f"formula {1 - 2 / np.sqrt(np.pi) / 3.92:.3f}, simulated {simulated:.3f}")

# %% [markdown]
# In standard errors, each interval is $2 \times 1.96$ wide and the estimates differ by
# $2 / \sqrt{\pi}$ on average. The overlap is one minus their ratio, apart from the rare disjoint
# case.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: synthesis-overlap-2
# A synthesizer gets a coefficient 10% too small. Does CIO punish that equally in small and large
# tables? Take a true coefficient of 1 with standard error $5 / \sqrt{n}$.
# ```
#
# ```{solution-start} synthesis-overlap-2
# :class: dropdown
# ```

# %%
reach = pd.Series({n: 1.96 * 5 / np.sqrt(n) for n in (500, 5_000, 50_000)})
reach.map(lambda half: overlap((1 - half, 1 + half), (0.9 - half, 0.9 + half))).to_frame("CIO")

# %% [markdown]
# No. Intervals shrink as the table grows, so the same bias scores worse. CIO cannot be compared
# between tables of different sizes.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
