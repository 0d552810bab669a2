# %% [markdown]
# # The claim ledger
#
# Every checkable statement of the papers, beside what we measured. Each verdict is computed by
# the page that holds the evidence, under one of these rules.
#
# | The paper gives | We call it reproduced when |
# |---|---|
# | A number that involves no chance | Ours rounds to it |
# | A number from one random run | It lies in the 95% prediction interval of our runs: the range where one more run of ours should fall |
# | A block of a table | Most of its values pass, and at most one in ten differs |
# | A ranking or comparison | It holds in most of our runs, or in all cases where it is claimed for all |
#
# Where our runs share something that the paper's did not, such as the split, the rule names a
# fixed allowance for it.
#
# Read the verdicts with care. With three runs a prediction interval is wide, so **reproduced**
# means "consistent with", and the interval is printed for you to judge. If it reaches further
# than a quarter of the value, it would agree with almost anything; a value inside it but outside
# the range of our runs then counts as one that cannot be tested. **Differs** seldom means that
# the paper is wrong: the papers leave settings unstated, and libraries change. **Cannot be
# tested** says what is lacking.

# %% tags=["parameters"]
verdict = "any"  # list only claims with this verdict | any, reproduced, differs, cannot be tested

# %% tags=["hide-input"]
import pandas as pd

from privtab.compendium import Page, read_ledger, show_ledger

page = Page("ledger", globals(), data="the executed pages; each is listed with its own profile")
claims = read_ledger()
papers = {"synthesis": "Taniguchi", "diffusion": "Kobayashi and Kameya", "census": "Ito et al."}
verdicts = ["reproduced", "differs", "cannot be tested"]
counts = pd.crosstab(claims["part"].map(papers), claims["verdict"])
counts = counts.reindex(index=list(papers.values()), columns=verdicts, fill_value=0)
page.quote(
    claims=len(claims),
    reproduced=counts["reproduced"].sum(),
    differs=counts["differs"].sum(),
    untested=counts["cannot be tested"].sum(),
)
listed = claims if verdict == "any" else claims[claims["verdict"] == verdict]

# %% tags=["remove-input"]
ax = counts[::-1].plot.barh(
    stacked=True,
    color=["#56B4E9", "#E69F00", "#cccccc"],
    figsize=(7.5, 1.2 + 0.5 * len(papers)),
    xlabel="Claims",
    ylabel="",
)
for bars in ax.containers:
    ax.bar_label(bars, fmt=lambda count: f"{count:.0f}" if count else "", label_type="center")
ax.legend(ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))
page.show("Verdicts by paper.")

# %% [markdown]
# Of {glue:text}`claims` claims, {glue:text}`reproduced` are reproduced, {glue:text}`differs`
# differ and {glue:text}`untested` cannot be tested.
#
# ## Taniguchi: synthesizers under attribute inference

# %% tags=["remove-input"]
show_ledger(listed[listed["part"] == "synthesis"])

# %% [markdown]
# ## Kobayashi and Kameya: DP-TabDDPM

# %% tags=["remove-input"]
show_ledger(listed[listed["part"] == "diffusion"])

# %% [markdown]
# ## Ito, Terada, Kato and Matsui: zCDP for a census

# %% tags=["remove-input"]
show_ledger(listed[listed["part"] == "census"])

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
