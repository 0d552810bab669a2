# %% [markdown]
# # Risk: attacking the synthetic table
#
# An attacker knows three, four or five of a victim's columns, and looks up another in the
# synthetic table. Which synthesizer gives the most away?
#
# *Covers sections 3.4.1, 4.2.1 and 4.4.3 and Tables 5 and 8 of
# [Taniguchi](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - to run [TCAP](05_tcap.ipynb) over every choice of keys and target
# - which reading of TCAP fits the paper's numbers
# - how undefined cases can change a ranking
# ```

# %% tags=["parameters"]
seeds = 3  # fits of each synthesizer | 2..20 | quick: 2
epochs = 300  # passes of a synthesizer over the rows | 1..5000 | quick: 5
train_rows = 36178  # real rows to train on | 1000..36178 | quick: 2000

# %%
from math import comb

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns

from privtab.compendium import COLOURS, Claim, Page
from privtab.data import load_adult, split
from privtab.risk import tcap, tcap_grid
from privtab.synthesizers import CTGAN, TVAE, CopulaGAN, synthesize

page = Page("synthesis/09_table_attack", globals(), data="UCI Adult")
train, held_out = split(load_adult(), (0.8, 0.2), seed=0)
train = train.head(train_rows)
synthetic = {
    (method.__name__, seed): page.stored(synthesize, model=method(epochs), table=train, seed=seed)
    for method in (CTGAN, TVAE, CopulaGAN)
    for seed in range(seeds)
}

# %% [markdown]
# ## Counting the attacks
#
# With three columns $a, b, c$ and two keys there are three attacks: $ab \to c$, $ac \to b$ and
# $bc \to a$. With six columns and $k$ keys there are $\binom{6}{k} (6 - k)$, which for
# $k = 3, 4, 5$ makes $60 + 30 + 6 = 96$.

# %%
columns = ["workclass", "relationship", "race", "marital_status", "sex", "income"]
grid = (
    pd.concat(
        {key: tcap_grid(train, table, columns=columns) for key, table in synthetic.items()},
        names=["method", "seed"],
    )
    .reset_index(["method", "seed"])
    .reset_index(drop=True)
)

first = grid.query("method == 'CTGAN' and seed == 0")
assert len(first) == sum(comb(6, k) * (6 - k) for k in (3, 4, 5))
alone = tcap(train, synthetic["CTGAN", 0], keys=columns[1:], target="workclass")
assert alone.pooled == first["pooled"].iloc[-1]
first.drop(columns=["method", "seed", "key_count"]).tail(3)

# %% tags=["hide-input"]
printed = page.published("taniguchi_table8").set_index(["method", "key_count"])
_, axes = plt.subplots(1, 3, sharey=True, figsize=(7.5, 3.6))
for ax, (method, rows) in zip(axes, grid.groupby("method", sort=False), strict=True):
    sns.boxplot(
        rows, x="key_count", y="pooled", color=COLOURS[method], fill=False, fliersize=2, ax=ax
    )
    ax.plot(
        range(3),
        printed.loc[method, "mean"],
        "D",
        color=COLOURS["paper"],
        label="paper's mean",
        zorder=5,
    )
    ax.set(title=method, xlabel="Number of keys", ylabel="TCAP (pooled)")
axes[1].legend(loc="lower right")
page.show(
    "TCAP over all combinations and seeds. Boxes span the middle half; undefined cases are left out."
)

# %% [markdown]
# ## Table 8 under each reading
#
# The paper's definition allows [two ways to average](05_tcap.ipynb). It also says that TCAP is
# undefined when nothing matches, and yet its table has minima of exactly zero. So we try each
# reading with the undefined cases left out, and with them counted as zero.

# %%
readings = {
    "per synthetic row": grid["per_synthetic"],
    "pooled": grid["pooled"],
    "per synthetic row, undefined as 0": grid["per_synthetic"].fillna(0),
    "pooled, undefined as 0": grid["pooled"].fillna(0),
}
by_run = [grid["method"], grid["key_count"], grid["seed"]]
table8 = {
    name: values.groupby(by_run, sort=False).agg(["min", "max", "mean", "std"]).sort_index()
    for name, values in readings.items()
}
averaged = {
    name: table.groupby(["method", "key_count"]).mean().loc[printed.index]
    for name, table in table8.items()
}
pd.DataFrame({"paper": printed["mean"]} | {name: table["mean"] for name, table in averaged.items()})

# %% [markdown]
# Those are the means, averaged over seeds. To judge the fit we use all four of Table 8's
# statistics: minimum, maximum, mean and standard deviation.

# %%
distance = pd.Series(
    {name: (table - printed).abs().mean(axis=None) for name, table in averaged.items()}
)
closest = distance.idxmin()
page.quote(closest=closest, distance=distance.min())
distance.to_frame("mean distance from Table 8")

# %% [markdown]
# The closest reading is **{glue:text}`closest`**, at a mean distance of {glue:text}`distance`.
# The paper's low means and large spreads with three keys appear only when undefined cases count
# as zero. The way of averaging is less clear: the readings are close, and the verdicts below, which
# allow for each value's spread over seeds, favour pooling. Here is the table under the closest one.

# %%
averaged[closest].join(printed, rsuffix=" (paper)").sort_index(axis=1)

# %% [markdown]
# ## What can go wrong
#
# An average of TCAP does not say how often the attacker gets to guess at all.

# %%
reach = grid.assign(undefined=grid["pooled"].isna(), matched=grid["matched_rows"] / len(train))
reach = reach.groupby("method", sort=False)[["undefined", "matched", "disclosed"]].mean()
page.quote(**{f"matched_{method}": f"{share:.1%}" for method, share in reach["matched"].items()})
reach.set_axis(["combinations undefined", "people given a guess", "people guessed rightly"], axis=1)

# %% [markdown]
# Through CTGAN, the attacker gets a guess about only {glue:text}`matched_CTGAN` of people,
# against {glue:text}`matched_TVAE` through TVAE. TVAE has lost rare values, so more of its groups
# are unanimous. And the GANs look safest with three keys largely because their undefined cases
# were scored as zero.

# %% tags=["hide-input"]
claims = []
for name, table in table8.items():
    cells = [
        Claim.value(
            "",
            f"{method}, {keys} keys, {statistic}",
            f"{value:.3f}",
            table.loc[(method, keys), statistic],
        )
        for (method, keys, statistic), value in printed.stack().items()
    ]
    claims.append(Claim.group("Table 8", f"All statistics, read as: {name}", cells))
means = table8[closest]["mean"].unstack("method")
riskiest = means.idxmax(axis=1)
gap = means["CopulaGAN"] - means["CTGAN"]
hardest = (
    grid.query("method == 'TVAE' and key_count > 3")
    .sort_values("pooled")
    .groupby(["seed", "key_count"])["target"]
    .first()
)
page.claims(
    *claims,
    *(
        Claim.value(
            "Table 8",
            f"Mean TCAP of {method} with 3 keys ({closest})",
            f"{printed.loc[(method, 3), 'mean']:.3f}",
            means.loc[3, method],
        )
        for method in reach.index
    ),
    Claim.holds(
        "Section 4.4.3",
        "TVAE has the highest mean TCAP, with any number of keys",
        riskiest == "TVAE",
        ours=f"highest most often: {riskiest.mode()[0]}",
    ),
    Claim.holds(
        "Section 5",
        "TVAE's mean TCAP is at least 0.8",
        means["TVAE"] >= 0.8,
        ours=f"{means['TVAE'].min():.3f} to {means['TVAE'].max():.3f}",
    ),
    Claim.holds(
        "Section 4.4.3",
        "CopulaGAN is riskier than CTGAN with 3 and 4 keys, and safer with 5",
        (gap[3] > 0) & (gap[4] > 0) & (gap[5] < 0),
        ours=f"differences of {gap.min():.3f} to {gap.max():.3f}",
    ),
    Claim.holds(
        "Section 4.4.3",
        "With 4 or 5 keys, TVAE's lowest TCAP has workclass as its target",
        hardest == "workclass",
        ours=f"most often: {hardest.mode()[0]}",
    ),
)

# %% [markdown]
# ## Summary
#
# - Table 8 needs undefined cases counted as zero. It does not settle which way of averaging was used.
# - TVAE has the highest TCAP, as the paper finds.
# - TCAP rests on few people here, and it does not separate leakage from population knowledge.
#   [Baselines do](11_beyond.ipynb).

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: synthesis-table-attack-1
# Which targets are easiest to guess? Compare each target's mean TCAP with the share of its most
# common value.
# ```
#
# ```{solution-start} synthesis-table-attack-1
# :class: dropdown
# ```

# %%
commonest = train[columns].apply(lambda column: column.value_counts(normalize=True).iloc[0])
grid.pivot_table("pooled", "target", "method").assign(majority=commonest)

# %% [markdown]
# The choice of target moves TCAP more than the choice of synthesizer does. `race` scores about
# what a constant guess would. `marital_status` scores well above that, because `relationship`
# nearly determines it.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: synthesis-table-attack-2
# Let the attacker know age as well. What happens to the share of people who are given a guess
# about income?
# ```
#
# ```{solution-start} synthesis-table-attack-2
# :class: dropdown
# ```

# %%
keys = columns[:-1]
pd.DataFrame(
    {
        label: {
            method: tcap(train, synthetic[method, 0], keys=known, target="income").matched_rows
            / len(train)
            for method in reach.index
        }
        for label, known in {"five keys": keys, "and age": [*keys, "age"]}.items()
    }
)

# %% [markdown]
# Finer keys make smaller groups, and small groups are more often unanimous. Six coarse columns
# understate what an attacker can try.

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()
