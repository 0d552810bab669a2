"""The confidence-score model inversion attack (Mehnaz et al., 2022)."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.common.versions import versioned
from privtab.data.tables import require_columns


@versioned(1)
def csmia(
    probabilities: Callable[[pd.DataFrame], pd.DataFrame],
    victims: pd.DataFrame,
    *,
    sensitive: str,
    values: Sequence[object],
    target: str,
    third_case: Literal["mehnaz", "literal"] = "mehnaz",
    seed: int | None = None,
) -> pd.DataFrame:
    """For each victim, the `guess` of the sensitive value and the `case` that decided it.

    `probabilities` is the model: features in, one column per class out. Case 1: one value makes it
    predict the true label. Case 2: several do; take the most confident. Case 3: none does; take the
    least confident in its wrong label (`mehnaz`), or the one that gives the true label the lowest
    probability (`literal`, as Taniguchi words it). Ties fall at random.
    """
    require_columns(victims, [target], "table of victims")
    if third_case not in ("mehnaz", "literal"):
        raise PrivtabError(f"third_case must be 'mehnaz' or 'literal', not {third_case!r}.")
    if len(set(values)) < 2 or sensitive == target:
        raise PrivtabError("The attack needs two or more values of a column other than the target.")
    features, rows = victims.drop(columns=target), np.arange(len(victims))
    confidence, in_truth = np.empty((2, len(victims), len(values)))
    for index, value in enumerate(values):
        query = features.copy()
        query[sensitive] = pd.Series([value] * len(query), index=query.index)
        answer = probabilities(query)
        label, scores = (
            answer.columns.get_indexer(pd.Index(victims[target])),
            answer.to_numpy(float),
        )
        confidence[:, index] = scores.max(axis=1)
        in_truth[:, index] = np.where(label < 0, 0.0, scores[rows, label])  # a class it never saw

    correct = in_truth == confidence
    hits = correct.sum(axis=1)
    when_none = -confidence if third_case == "mehnaz" else -in_truth
    merit = np.where(hits[:, None] > 0, np.where(correct, confidence, -np.inf), when_none)
    tied = merit == merit.max(axis=1, keepdims=True)
    choice = (tied * (1 + np.random.default_rng(seed).random(tied.shape))).argmax(axis=1)
    return pd.DataFrame(
        {
            "guess": pd.Index(list(values))[choice],
            "case": np.select([hits == 1, hits > 1], [1, 2], 3),
        },
        index=victims.index,
    )
