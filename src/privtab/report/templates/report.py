# %% [markdown]
# # Can this synthetic table be published?
#
# **Keep this report private.** Its notebook, `report.ipynb`, is in the same folder. Running it
# again reads the saved tables, fits no synthesizer and spends no budget.

# %% tags=["parameters"]
target: str | None = None  # the column that users will predict
sensitive: list[str] = []  # the columns that must stay secret
keys: list[str] = []  # the columns that an attacker knows

# %%
import gc

gc.set_threshold(100_000)  # the libraries then load and draw faster

from privtab.report import Case, Question, gather, sections, write_metrics

metrics = gather(Case.load("."), Question.asked(target, sensitive, keys))
write_metrics(metrics, ".")

# %% [markdown]
# ## Findings

# %%
sections.findings(metrics)

# %% [markdown]
# ## What an attacker learns
#
# Each attack is run on the *members*, whose rows the synthesizer saw, and on *control* rows that it
# never saw. Success on the control is knowledge about people in general, which any useful table
# gives. Only the **excess** over the control was learned about the members themselves.
#
# - **Exact copies:** the share of people whose whole row is in the synthetic table.
# - **Replicated uniques:** the share whose keys are unique in both tables.
# - **Close records:** the share who are among the tenth of people nearest to a synthetic row.
# - **Membership inference:** the AUROC of guessing from that distance who was in the data.
# - **TCAP:** how often a secret is right, when all synthetic rows with a person's keys agree on it.
# - **Disclosure:** those right answers as a share of everyone, with or without such agreement.
# - **CSMIA:** how often a secret is recovered from a model trained on the synthetic rows.
#
# A finding calls it a leak when the excess is above zero with 99.5% confidence. Large tables are
# attacked through a random sample, whose size is in the last column.

# %%
sections.attacks(metrics)
sections.distances(metrics)

# %% [markdown]
# ### The most exposed groups

# %%
sections.groups(metrics)

# %% [markdown]
# ## What a user keeps
#
# ### Each column

# %%
sections.marginals(metrics)

# %% [markdown]
# ### Links between columns

# %%
sections.associations(metrics)

# %% [markdown]
# ### Models fitted to the table

# %%
sections.analyses(metrics)

# %% [markdown]
# ### What was lost or broken

# %%
sections.losses(metrics)

# %% [markdown]
# ## How the table was read

# %%
sections.columns(metrics)

# %% [markdown]
# ## The privacy budget

# %%
sections.ledger(metrics)
