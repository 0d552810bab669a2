# %% [markdown]
# # Can this synthetic table be published?
#
# **Keep this report private.** It is computed from the real rows, with no noise.

# %% tags=["parameters"]
target: str | None = None  # the column that users will predict
sensitive: list[str] = []  # the columns that must stay secret
keys: list[str] = []  # the columns that an attacker knows
keep: list[list[str]] = []  # the tables that users will make

# %%
import gc

gc.set_threshold(100_000)  # the libraries then load and draw faster

from privtab.report import Case, Question, gather, sections, write_metrics

metrics = gather(Case.load("."), Question.asked(target, sensitive, keys, keep))
write_metrics(metrics, ".")

# %%
sections.verdict(metrics, links=True)

# %% [markdown]
# ## Every column
#
# Each is judged by its shares, its mean, its tails and its values. A number shows its mean and its
# 1st to 99th percentile. A category shows the value whose share changed most.

# %%
sections.column_verdicts(metrics, links=True)

# %% [markdown]
# ### The evidence on each column
#
# The worst come first. Numbers are in bins of about equal real counts.

# %%
sections.marginals(metrics)

# %% [markdown]
# ## What an attacker learns
#
# Each attack is run on the *members*, whose rows the synthesizer saw, and on *control* rows that it
# never saw. Success on the control is knowledge about the population, which any useful table
# gives. Only the **excess** over the control was learned about the members themselves.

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

# %% [markdown]
# ## All findings

# %%
sections.findings(metrics, links=True)

# %% [markdown]
# ## The thresholds
#
# These are conventions about what a user would notice. If your users need more, judge by the
# figures above.

# %%
sections.thresholds(metrics)

# %% [markdown]
# ## Approval
#
# The hash shows which file was read. It can confirm a guess of that file, so keep it private too.
# This report's notebook, `report.ipynb`, is in the same folder. Running it again reads the saved
# tables, fits no synthesizer and spends no budget.

# %%
sections.signature(metrics)
