# %% [markdown]
# # Which method, at which budget?
#
# **Keep this report private.** It is computed from the private rows with no noise, so choosing a
# method or a budget from it is outside epsilon: no ledger covers that choice. Where that matters,
# compare on public or older data instead. Running `report.ipynb` again fits nothing.

# %% tags=["parameters"]
results = "frontier.csv"  # a row per fit

# %%
import pandas as pd

from privtab.report import sections
from privtab.report.display import table

runs = pd.read_csv(results)
sections.frontier(runs)

# %% [markdown]
# ## The scores
#
# Each is a mean over seeds, against a fifth of the rows that no method saw. Prediction is AUROC for
# a category and R² for a number. An *excess* is an attack's success on members less that on those
# rows. *Best membership* is the highest AUROC of the attacks that guess who was in the data, and
# *leaks* is the number of attacks that raise an alarm. A failed attack is no proof of privacy.
#
# The rows with no epsilon are landmarks, and have no guarantee. `CART` is the usual method of
# statistical offices. It shows what you could get without a guarantee, but every value in its table
# is a real person's value, however rare that is.

# %%
scores = runs.drop(columns="seed").groupby(["method", "epsilon"], sort=False, dropna=False)
means = scores.mean(numeric_only=True).round(3).reset_index()
for shown in (
    ["marginal error", "association error", "three-way error", "prediction"],
    ["exact copies", "membership", "best membership", "caught at 1%", "leaks"],
    ["TCAP", "TCAP excess", "CSMIA", "CSMIA excess", "exposed values"],
):  # one table of them all would fit no page
    table(means.filter(["method", "epsilon", *shown]).fillna("").to_dict("records"))

# %%
if "failure" in runs:
    table(runs[["method", "epsilon", "failure"]].dropna().to_dict("records"))
