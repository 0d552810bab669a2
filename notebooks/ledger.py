# %% [markdown]
# # The claim ledger
#
# Do the three papers' findings hold when someone else runs their experiments? This page gives the
# answer for each paper's main claims, and then for the details that support them. Every verdict is
# computed by the page that holds the evidence.
#
# This page is a reference, and uses terms from the whole book. If you are new to the subject, go to
# [Foundations](../book/part_foundations.md), and come back after each part.

# %% tags=["parameters", "hide-input"]
verdict = "any"  # list only claims with this verdict | any, reproduced, differs, cannot be tested

# %% tags=["remove-input"]
from textwrap import fill

import matplotlib.pyplot as plt
import numpy as np

from privtab.compendium import Page, read_ledger, show_ledger
from privtab.compendium.ledger import read_main_claims, show_details, show_main_claims
from privtab.compendium.main_claim import add_legend, draw_claim

page = Page("ledger", globals(), data="the executed pages")
main, details = read_main_claims(), read_ledger()
page.quote(main=len(main), reproduced=main["verdict"].eq("reproduced").sum(), **main["verdict"])
listed, listed_details = (
    each if verdict == "any" else each[each["verdict"] == verdict] for each in (main, details)
)

# %% tags=["remove-input"]
pictured = main["claim"].filter(["ctgan-protects", "large-budgets", "large-delta"])
heights = [0.5 + len(claim.ours) for claim in pictured]
figure = plt.figure(figsize=(7, 2.4 * len(pictured)))
figure.get_layout_engine().set(hspace=0.12)
for ax, claim in zip(
    np.ravel(figure.subplots(len(pictured), height_ratios=heights)), pictured, strict=True
):
    draw_claim(claim, ax)
    ax.set_title(fill(f"{claim.statement} ({claim.verdict.capitalize()})", 58), size=10)
add_legend(figure)
page.show(
    "From each paper, one main claim that we could not reproduce. The green range is what it needs."
)

# %% [markdown]
# Of {glue:text}`main` main claims, {glue:text}`reproduced` are reproduced.
#
# **How to read a picture.** We turn each claim into a quantity, and a range in which that quantity
# must lie. The range is green. A diamond is the paper's value, if it prints one, and each blue dot is
# one of our runs. A claim is **reproduced** if at least two thirds of the blue dots in every row are in
# the range. Grey dots are there for comparison, and are not judged. The papers use words such as
# "greatly", so the exact ranges are ours. The pictures let you judge them with another range in mind.
#
# Where a claim compares methods, we take every combination of one run of each, because their seeds are
# unrelated. Five runs of two methods give 25 dots, but they are still only five runs of each.
#
# **Differs** seldom means that a paper is wrong about its own runs. The papers leave settings
# unstated, and libraries change. A claim **cannot be tested** if our runs miss it with a small model of
# our own choice, in place of one that the paper does not describe. The picture still shows what ours gave.
#
# ## Taniguchi: synthesizers under attribute inference

# %% tags=["remove-input"]
show_main_claims(listed[listed["part"] == "synthesis"])

# %% [markdown]
# ## Kobayashi and Kameya: DP-TabDDPM

# %% tags=["remove-input"]
show_main_claims(listed[listed["part"] == "diffusion"])

# %% [markdown]
# ## Ito, Terada, Kato and Matsui: zCDP for a census

# %% tags=["remove-input"]
show_main_claims(listed[listed["part"] == "census"])

# %% [markdown]
# ## The details
#
# Open a main claim to see the tables, figures and remarks that the paper gives in its support. A
# table can differ in its digits while the claim that rests on it holds. A main claim has the
# stricter rule of two thirds, because readers will act on it. These are the rules for the details.
#
# | The paper gives | We call it reproduced when |
# |---|---|
# | A number that involves no chance | Ours rounds to it |
# | A number from one random run | It lies in our 95% prediction interval: the range where one more run of ours should fall |
# | The median of many runs | Our median is within a stated distance of it |
# | A ranking or comparison | It holds in most combinations of our runs, or in all cases where it is claimed for all |
# | A table or figure | Most of its values pass, and at most one in ten differs |
#
# An interval never leaves the values that its quantity can take. If it covers more than a quarter of
# them, it would agree with almost anything. A value inside it is then *unsettled*, and a table of such
# values **cannot be tested**. For example, a share lies between 0 and 1, so an interval from 0.2 to 0.6
# settles nothing about a printed 0.4. Where our runs share something that the paper's did not, such as the
# choice of the rows to learn from, the rule names a fixed allowance for it.
#
# ### Taniguchi

# %% tags=["remove-input"]
show_details(main[main["part"] == "synthesis"], listed_details)

# %% [markdown]
# ### Kobayashi and Kameya

# %% tags=["remove-input"]
show_details(main[main["part"] == "diffusion"], listed_details)

# %% [markdown]
# ### Ito, Terada, Kato and Matsui

# %% tags=["remove-input"]
show_details(main[main["part"] == "census"], listed_details)

# %% [markdown]
# ## Misprints
#
# In these places a printed value or sentence does not follow from the paper's own figures or sources.
# They are all in the first paper. We list them for readers who work through it.

# %% tags=["remove-input"]
show_ledger(listed_details[listed_details["under"] == "misprints"])

# %% [markdown]
# ## Checks
#
# These are textbook theorems, worked examples and counts of rows. They are not findings of the papers.
# They show that we have the same data and the same definitions.

# %% tags=["remove-input"]
show_ledger(listed_details[listed_details["under"].isin(["checks", ""])])

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
