"""Small boosted trees on coded rows, for the measures and attacks that need a quick model."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd

from privtab.utility.coding import Codes, Values

MOST_ROWS = 30_000  # to train on: such small trees gain little from more
MOST_CLASSES = 10  # of a target, since each class costs a tree in every round
_MOST_LEVELS = 60  # rarer categories of a predictor are pooled, to fit XGBoost's 64 bins
_COLUMNS_A_THREAD = 32  # with fewer, threads spend as long waiting for each other as working
_LARGEST_VALUE, _LARGEST_LABEL = 1e30, 1e6  # XGBoost works in single precision, and squares labels


def fit_trees(
    rows: pd.DataFrame, labels: Values | Codes, numeric: Collection[str], classes: int | None
) -> Callable[[pd.DataFrame], Values]:
    """Fit the trees, and return the function that predicts with them.

    Args:
        rows: The predictors, coded as in `CodedTables.values`.
        labels: Each row's number, or the code of its class.
        numeric: The columns that hold numbers. The others hold categories.
        classes: How many classes to predict a chance of, or None to predict a number.
    """
    import xgboost

    kinds = ["q" if name in numeric else "c" for name in rows.columns]
    largest = [_LARGEST_VALUE if name in numeric else _MOST_LEVELS for name in rows.columns]

    def matrix(table: pd.DataFrame) -> Values:
        return table[rows.columns].to_numpy(float).clip(-_LARGEST_VALUE, largest)

    threads = 1 + len(kinds) // _COLUMNS_A_THREAD
    settings: dict[str, Any] = {"max_depth": 4, "eta": 0.2, "max_bin": 64, "min_child_weight": 5}
    if classes == 2:
        settings |= {"objective": "binary:logistic", "base_score": 0.5}
    elif classes:
        settings |= {"objective": "multi:softprob", "num_class": classes, "eta": 0.4}
    rounds = 50 if (classes or 2) == 2 else 20
    labels = labels.clip(-_LARGEST_LABEL, _LARGEST_LABEL)
    data = xgboost.DMatrix(matrix(rows), labels, feature_types=kinds, nthread=threads)
    model = xgboost.train(settings | {"verbosity": 0, "nthread": threads}, data, rounds)

    def predict(table: pd.DataFrame) -> Values:
        found = np.asarray(model.inplace_predict(matrix(table)), float)
        return np.column_stack([1 - found, found]) if classes == 2 else found

    return predict
