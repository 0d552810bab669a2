"""The one learner of a report: small boosted trees on coded rows."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

MOST_ROWS = 30_000
_MOST_LEVELS = 60
Predictor = Callable[[pd.DataFrame], NDArray[np.float64]]


def fit_trees(
    rows: pd.DataFrame, labels: NDArray[Any], numeric: Collection[str], classes: int | None
) -> Predictor:
    """It predicts a number if `classes` is None, and otherwise a chance for each class."""
    import xgboost

    kinds = ["q" if name in numeric else "c" for name in rows.columns]

    def matrix(table: pd.DataFrame, **more: Any) -> Any:
        cells = table[rows.columns].to_numpy(float).clip(-1e30, 1e30)
        cells = np.where(np.array(kinds) == "c", np.minimum(cells, _MOST_LEVELS), cells)
        return xgboost.DMatrix(cells, feature_types=kinds, enable_categorical=True, **more)

    settings: dict[str, Any] = {"max_depth": 4, "eta": 0.2, "max_bin": 64, "min_child_weight": 5}
    if classes == 2:
        settings |= {"objective": "binary:logistic", "base_score": 0.5}
    elif classes:
        settings |= {"objective": "multi:softprob", "num_class": classes, "eta": 0.4}
    rounds = 50 if (classes or 2) == 2 else 20
    model = xgboost.train(settings | {"verbosity": 0}, matrix(rows, label=labels), rounds)

    def predict(table: pd.DataFrame) -> NDArray[np.float64]:
        found = np.asarray(model.predict(matrix(table)), float)
        return np.column_stack([1 - found, found]) if classes == 2 else found

    return predict
