"""All 96 TCAP combinations on Adult, beside a plain pandas version."""

from itertools import combinations

import numpy as np
import pandas as pd
from _timing import median_seconds

from privtab.data import load_adult, split
from privtab.risk import tcap_grid

COLUMNS = ["workclass", "relationship", "race", "marital_status", "sex", "income"]


def pandas_grid(real, synthetic):
    scores = []
    for count in (3, 4, 5):
        for keys in map(list, combinations(COLUMNS, count)):
            for target in (name for name in COLUMNS if name not in keys):
                groups = synthetic.groupby(keys)[target].agg(["nunique", "first"])
                matched = real.merge(groups[groups["nunique"] == 1].reset_index(), on=keys)
                scores.append((matched[target] == matched["first"]).mean())
    return scores


adult = load_adult()[COLUMNS]
real = split(adult, (0.8, 0.2), seed=0)[0]
synthetic = adult.sample(len(real), replace=True, random_state=0)
large = [pd.concat([table] * 10) for table in (real, synthetic)]
np.testing.assert_allclose(
    tcap_grid(real, synthetic, columns=COLUMNS)["pooled"], pandas_grid(real, synthetic)
)
seconds = median_seconds(
    {
        "ours": lambda: tcap_grid(real, synthetic, columns=COLUMNS),
        "pandas": lambda: pandas_grid(real, synthetic),
        "large": lambda: tcap_grid(*large, columns=COLUMNS),
    },
    rounds=3,
)
print(f"TCAP, 96 combinations, {len(real):,} rows: {seconds['ours']:.3f} s")
print(
    f"  pandas groupby: {seconds['pandas']:.2f} s, {seconds['pandas'] / seconds['ours']:.0f}x ours"
)
print(f"  ten times the rows: {seconds['large'] / seconds['ours']:.1f}x the time")
