# %% [markdown]
# # XGBoost, and testing on real rows
#
# Many users of a table want to predict one column from the others. Would a model built on
# synthetic rows work on real people?
#
# *Covers section 2.5 of [Kobayashi and Kameya](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - how gradient boosting builds a model from small trees
# - the six scores that the paper reports
# - what "train on synthetic, test on real" can and cannot see
# ```

# %% tags=["parameters"]
dataset = "cardio"  # the table | cardio, adult
rows = 49000  # most rows in each part of the split | 4096..49000 | quick: 5000

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from xgboost import XGBRegressor

from privtab.compendium import Page
from privtab.data import load_task
from privtab.synthesizers import IndependentMarginals, synthesize
from privtab.utility import fidelity, prediction_scores

page = Page("diffusion/05_xgboost", globals(), data=f"toy cases, and {dataset}")
task = load_task(dataset, rows=rows)

# %% [markdown]
# ## Boosting by hand
#
# Four people have outcomes 1, 1, 3 and 7. Start by predicting the mean, 3, which leaves errors of
# $-2, -2, 0, 4$. The best single split of those errors parts the last person from the rest. Add
# half of each side's mean error to the prediction, and repeat on what is left:
#
# $$
# F_{m}(x) = F_{m-1}(x) + \eta \, h_m(x),
# $$
#
# where $h_m$ is a small tree fitted to the current errors and $\eta$ is the learning rate.

# %%
x, y = np.arange(4.0), np.array([1.0, 1, 3, 7])
prediction = np.full(4, y.mean())
for _ in range(3):
    errors = y - prediction
    stumps = [np.where(x < cut, errors[x < cut].mean(), errors[x >= cut].mean()) for cut in x[1:]]
    prediction += 0.5 * min(stumps, key=lambda stump: ((errors - stump) ** 2).sum())

library = XGBRegressor(n_estimators=3, max_depth=1, learning_rate=0.5, reg_lambda=0)
np.testing.assert_allclose(prediction, library.fit(x[:, None], y).predict(x[:, None]), rtol=1e-5)
prediction.round(2)

# %% [markdown]
# XGBoost does this with deeper trees, a penalty on their size, and a loss that suits classes.
#
# ## Six scores
#
# Four scores judge the yes-or-no prediction: accuracy, and
# [precision, recall and F1](../synthesis/10_network_attack.ipynb). Two judge the *ranking* by
# predicted chance. **AUROC** is the probability that a random positive is ranked above a random
# negative. **AUPRC** is the precision averaged over all levels of recall. If two ill people score
# 0.9 and 0.4, and two healthy ones 0.6 and 0.2, three of the four pairs are in order:

# %%
ill, healthy = np.array([0.9, 0.4]), np.array([0.6, 0.2])
assert (ill[:, None] > healthy).mean() == roc_auc_score([1, 1, 0, 0], [*ill, *healthy]) == 0.75

# %% [markdown]
# ## Train on one table, test on real rows
#
# We train on four tables whose worth we know, and always test on real validation rows. In the
# last one, each column is shuffled *within each class*.


# %%
def score(table):
    return prediction_scores(table, task.validation, task.target)


within_class = pd.concat(
    synthesize(IndependentMarginals(), group, seed=0)
    for _, group in task.train.groupby(task.target)
).reset_index(drop=True)
tables = {
    "real": task.train,
    "500 real rows": task.train.head(500),
    "independent columns": synthesize(IndependentMarginals(), task.train, seed=0),
    "independent within class": within_class,
}
scores = pd.DataFrame({name: page.stored(score, table=table) for name, table in tables.items()}).T
scores

# %% tags=["hide-input"]
bars = plt.barh(scores.index[::-1], scores["AUROC"][::-1])
plt.bar_label(bars, fmt="%.3f", padding=3)
plt.axvline(0.5, color="#999999", ls=":")
plt.gca().set(xlabel="AUROC on real rows", xlim=(0, 1))
plt.gcf().set_figheight(2.2)
page.quote(
    real=scores.loc["real", "AUROC"],
    within=scores.loc["independent within class", "AUROC"],
    few=scores.loc["500 real rows", "AUROC"],
    error=fidelity(task.train, within_class)["association error"],
    worst=fidelity(task.train, tables["independent columns"])["association error"],
)
page.show("AUROC of XGBoost by training table. The dotted line is chance.")

# %% [markdown]
# Real rows give {glue:text}`real`, and a mere 500 of them give {glue:text}`few`. Keep that scale
# in mind: a synthetic table that scores less is worth fewer than 500 real rows for this task.
#
# ## What can go wrong
#
# The table that is independent within each class scores {glue:text}`within`, although it has lost
# almost every link between the features. Its association error is {glue:text}`error`, against
# {glue:text}`worst` for wholly independent columns. A good prediction score shows that one
# relationship survived, and no more. So this book reports marginals and associations beside it.
#
# ## Summary
#
# - Boosting adds small trees, each fitted to the errors so far.
# - Train on synthetic rows, and test on real rows that the generator never saw.
# - The score covers one task, not the whole table.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: diffusion-xgboost-1
# Drop two thirds of the positive rows from the training table. Which of AUROC and F1 suffers?
# ```
#
# ```{solution-start} diffusion-xgboost-1
# :class: dropdown
# ```

# %%
positive = task.train[task.target] == task.train[task.target].max()
skewed = task.train[~positive | (task.train.index % 3 == 0)]
pd.DataFrame({"real": scores.loc["real"], "skewed": page.stored(score, table=skewed)}).loc[
    ["AUROC", "recall", "F1"]
]

# %% [markdown]
# F1 does, because the predicted chances shift across the threshold of one half. The ranking
# hardly changes, which makes AUROC the steadier measure.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: diffusion-xgboost-2
# Why must the test rows be unseen by the *generator*? Score a "synthesizer" that returns the
# validation rows themselves.
# ```
#
# ```{solution-start} diffusion-xgboost-2
# :class: dropdown
# ```

# %%
print(f"AUROC {page.stored(score, table=task.validation)['AUROC']:.3f}")

# %% [markdown]
# It beats the real training rows. A generator that memorises would look best on rows that it had
# seen.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
