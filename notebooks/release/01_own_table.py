# %% [markdown]
# # Releasing your own table
#
# Parts I to III worked on tidy tables whose columns were known in advance. Yours has dates, gaps,
# codes and an identifier. How does it become a release with one honest $\varepsilon$?
#
# *Joins the methods of Parts I and II. The manual for the commands is [Releasing a
# table](../../book/tables.md).*
#
# ```{admonition} You will learn
# :class: tip
# - what a release takes as public, and what it pays for
# - why rare categories vanish, and how a public schema brings them back
# - how several releases add up
# ```

# %% tags=["parameters"]
epsilon = 2.0  # the whole budget | 0.5..20
rows = 8000  # patients in the made-up table | 3000..100000 | quick: 3000

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

from privtab.compendium import COLOURS, Page
from privtab.privacy import rho_of_epsilon
from privtab.steward import TableSchema, draft_schema, release

page = Page("release/01_own_table", globals(), data="a made-up clinic")

# %% [markdown]
# ## A table as it arrives
#
# Every cell is text. One patient has a rare job and an enormous bill.

# %%
rng = np.random.default_rng(0)
age = rng.integers(18, 90, rows)
jobs = {"office": 0.5, "shop": 0.3, "farm": 0.188, "fishing": 0.012}
clinic = pd.DataFrame(
    {
        "patient_id": [f"P{each:05}" for each in range(rows)],
        "visit": (
            pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 366, rows), "D")
        ).strftime("%d/%m/%Y"),
        "ward": rng.choice(["01101", "01102", "13101"], rows),
        "年齢": age.astype(str),
        "job": np.where(age > 67, "retired", rng.choice(list(jobs), rows, p=list(jobs.values()))),
        "bill": np.where(
            rng.random(rows) < 0.15, "?", [f"{each:,}円" for each in rng.poisson(60 * age)]
        ),
    }
)
clinic.loc[0, ["job", "bill"]] = "astronaut", "9,999,999円"
clinic.head(4)

# %% [markdown]
# The first step finds each column's kind and format. These, and the column names, are taken from
# the rows without paying, and are published with the model. One row can decide one: a lone `?`
# would set the mark of a gap. So the command prints them, and a schema can state them instead.

# %%
draft = draft_schema(clinic)
pd.Series({name: str(field) for name, field in draft.columns.items()}).to_frame("read as")

# %% [markdown]
# ## Learning what a column may hold
#
# If "astronaut" appeared in the output, everyone would know that the astronaut came to the clinic.
# So each category's count gets Gaussian noise, and the category is kept only above a threshold
# that one person almost never reaches. With $d$ columns:
#
# $$
# \sigma = \sqrt{\frac{d}{2\rho}}, \qquad \text{threshold} = 1 + \sigma \, \Phi^{-1}\!\Big(1 - \frac{\delta'}{d}\Big).
# $$
#
# By hand: noise of $\sigma = 30$ and odds of one in twenty billion, which is 6.5 standard
# deviations, give about 200 rows. Numbers are treated alike, by their power of two, so an outlier
# sets no bound.


# %%
def threshold(columns, epsilon, delta=1e-9 / 4):
    sigma = np.sqrt(columns / (2 * rho_of_epsilon(epsilon, delta)))
    return 1 + sigma * stats.norm.isf(delta / columns)


def experiment(table, epsilon, schema):
    made = release(table, epsilon=epsilon, schema=schema and TableSchema.from_yaml(schema), seed=0)
    return {
        "head": made.synthetic.head(4).fillna("").to_dict("list"),
        "jobs": made.synthetic["job"].value_counts().to_dict(),
        "charges": made.ledger.to_dict()["charges"],
    }


learned = page.stored(experiment, table=clinic, epsilon=epsilon, schema=None)
pd.DataFrame(learned["head"])

# %% [markdown]
# The output has the same columns and spellings, and the identifier is empty. The seed makes this
# page repeatable; a real release takes none. Its ledger:

# %%
charges = pd.DataFrame(learned["charges"]).set_index("purpose")
domain = charges.loc["bounds and categories"]
needed = threshold(5, domain["epsilon"])
assert f"{needed:,.0f} rows" in domain["mechanism"] and np.isclose(
    charges["epsilon"].sum(), epsilon
)
page.quote(needed=round(needed))
charges.drop(columns="delta")

# %% [markdown]
# A category needed about {glue:text}`needed` rows to be seen, and learning the columns took much
# of the budget. If they are public, because they are printed on the clinic's form, a schema says
# so. Then that budget goes to the model, and a category has only to stand out from the noise of
# its count.

# %%
schema = """
public: true
columns:
  visit: {kind: date, pattern: "%d/%m/%Y", low: 2024-01-01, high: 2024-12-31}
  ward: {kind: category, values: [01101, 01102, 13101]}
  年齢: {kind: number, low: 18, high: 110}
  bill: {kind: number, low: 0, high: 10000, missing: true}
  job: {kind: category, values: [office, shop, farm, fishing, retired]}
"""
declared = page.stored(experiment, table=clinic, epsilon=epsilon, schema=schema)
counts = pd.DataFrame(
    {
        "real": clinic["job"].value_counts(),
        "learned": learned["jobs"],
        "public list": declared["jobs"],
    }
)
counts = counts.fillna(0).sort_values("real")

# %% tags=["hide-input"]
ax = counts.plot.barh(
    color=[COLOURS["real"], "#56B4E9", COLOURS["PrivateDiffusion"]],
    xlabel="Rows",
    ylabel="Job",
    width=0.8,
)
ax.axvline(needed, color=COLOURS["paper"], ls=":", label="threshold")
ax.set_xscale("symlog", linthresh=10)
plt.legend()
page.show(
    "A job below the threshold is lost unless a public list names it. The astronaut is in neither release."
)

# %% [markdown]
# ## What can go wrong
#
# A drafted schema is made from the rows. Declaring it public without editing it publishes what the
# threshold was there to hide.

# %%
print(draft.columns["job"].domain.values)
print("largest bill:", f"{draft.columns['bill'].domain.high:,.0f}")

# %% [markdown]
# That is why a draft says `public: false`, and its bounds and categories are ignored until you
# change that.
#
# ## Summary
#
# - Names, kinds and formats are public. Counts, bounds, categories and gaps are paid for.
# - What is rare is dropped, unless public knowledge lists it.
# - A draft is private until you have replaced its contents by public knowledge.

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: release-own-table-1
# A table has 1,000 rows. If half of $\varepsilon = 2$ goes to the threshold, how many columns can
# it have before even a category of a third of the rows is lost?
# ```
#
# ```{solution-start} release-own-table-1
# :class: dropdown
# ```

# %%
next(columns for columns in range(1, 301) if threshold(columns + 1, 1.0) > 1000 / 3)

# %% [markdown]
# And long before that, most smaller categories are gone. Small, wide tables need a public schema.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: release-own-table-2
# The clinic releases its table four times, and one patient has three rows in it. What is that
# patient's $\varepsilon$?
# ```
#
# ```{solution-start} release-own-table-2
# :class: dropdown
# ```

# %%
4 * 3 * epsilon

# %% [markdown]
# Releases add up, and so do a person's rows. `--previous` totals the first, and a repeated
# identifier draws a warning about the second.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
