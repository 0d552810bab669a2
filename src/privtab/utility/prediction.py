"""Train on synthetic rows, test on real ones."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from privtab.common.errors import PrivtabError
from privtab.common.versions import versioned
from privtab.data.tables import is_quantity, require_columns

_DEFAULT_SETTINGS = {"n_estimators": 150, "max_depth": 4, "learning_rate": 0.08}


@versioned(1)
def prediction_scores(
    train: pd.DataFrame,
    test: pd.DataFrame,
    target: str,
    *,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> dict[str, float]:
    """Accuracy, AUROC, AUPRC, precision, recall and F1 of XGBoost, fitted on `train`.

    The target has two classes in `test`, and the later one in sorted order is positive.
    `settings` go to XGBoost. A training table with one class predicts that class.
    """
    from sklearn import metrics
    from xgboost import XGBClassifier

    require_columns(test, [target], "test table")
    require_columns(train, test.columns, "training table")
    train, test = train.dropna(subset=target), test.dropna(subset=target)
    classes = sorted(test[target].unique())
    if len(classes) != 2 or test.shape[1] < 2:
        raise PrivtabError(f"{target} needs two classes (it has {len(classes)}) and a predictor.")
    if not train[target].isin(classes).any():
        raise PrivtabError(f"{target} has none of the classes {classes} in the training table.")
    labels, truth = (table[target].eq(classes[1]).to_numpy() for table in (train, test))
    features = test.drop(columns=target)
    chance = np.full(len(test), labels.mean())
    if 0 < labels.mean() < 1:
        model = XGBClassifier(**_DEFAULT_SETTINGS | dict(settings or {}), random_state=seed)
        model.fit(_matrix(train, features), labels)
        chance = model.predict_proba(_matrix(features, features))[:, 1]
    guess = chance > 0.5
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        truth, guess, average="binary", zero_division=0
    )
    return {
        "accuracy": float((guess == truth).mean()),
        "AUROC": float(metrics.roc_auc_score(truth, chance)),
        "AUPRC": float(metrics.average_precision_score(truth, chance)),
        "precision": float(precision),
        "recall": float(recall),
        "F1": float(f1),
    }


def _matrix(table: pd.DataFrame, like: pd.DataFrame) -> NDArray[np.float32]:
    blocks = []
    for name in like.columns:
        if is_quantity(like[name]):
            blocks.append(table[[name]].to_numpy(float, na_value=np.nan))
        else:
            levels = pd.Index(sorted(like[name].dropna().unique(), key=str))
            codes = levels.get_indexer(pd.Index(table[name]))
            blocks.append(codes[:, None] == np.arange(len(levels) == 2, len(levels)))
    return np.concatenate(blocks, axis=1, dtype=np.float32)
