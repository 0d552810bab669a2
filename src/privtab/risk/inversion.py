"""The confidence-score model inversion attack (Mehnaz et al., 2022)."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.common.versions import versioned
from privtab.data.values.tables import require_columns
from privtab.risk.attribution import SECRET_BINS
from privtab.risk.significance import Outcomes, rate_score
from privtab.risk.suspicion import suspects_of
from privtab.utility.boosting import MOST_CLASSES, MOST_ROWS, fit_trees
from privtab.utility.coding import CodedTables, Codes, Score, sample

_MOST_VICTIMS = 5000  # from each table, which fixes an excess to within 0.02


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
    """Guess each victim's sensitive value by trying every value on a model.

    Case 1: one value makes the model predict the victim's true label; take it. Case 2: several do;
    take the most confident. Case 3: none does; see `third_case`. Ties fall at random.

    Args:
        probabilities: The model. It takes rows of features, and gives a column for each class.
        victims: What the attacker knows: the features and the true label. If the sensitive column
            is there, its values are not read.
        sensitive: The feature to guess.
        values: The values that it may have.
        target: The column of the label that the model predicts.
        third_case: `mehnaz` takes the value that is least confident in its wrong label. `literal`
            takes the one that gives the true label the lowest probability, as Taniguchi words it.
        seed: Makes the breaking of ties repeatable.

    Returns:
        For each victim, the `guess` and the `case` that decided it.

    Example:
        >>> def model(rows):
        ...     ill = rows["smokes"].map({"no": 0.2, "yes": 0.9})
        ...     return pd.DataFrame({"well": 1 - ill, "ill": ill})
        >>> victims = pd.DataFrame({"health": ["ill", "well"]})
        >>> csmia(model, victims, sensitive="smokes", values=["no", "yes"], target="health")
          guess  case
        0   yes     1
        1    no     1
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
        label = answer.columns.get_indexer(pd.Index(victims[target]))
        scores = answer.to_numpy(float)
        confidence[:, index] = scores.max(axis=1)
        in_truth[:, index] = np.where(label < 0, 0.0, scores[rows, label])  # a class it never saw

    correct = in_truth == confidence
    hits = correct.sum(axis=1)
    when_none = -confidence if third_case == "mehnaz" else -in_truth
    merit = np.where(hits[:, None] > 0, np.where(correct, confidence, -np.inf), when_none)
    tied = merit == merit.max(axis=1, keepdims=True)
    choice = (tied * (1 + np.random.default_rng(seed).random(tied.shape))).argmax(axis=1)
    case = np.select([hits == 1, hits > 1], [1, 2], 3)
    return pd.DataFrame({"guess": pd.Index(list(values))[choice], "case": case}, victims.index)


def inversion_attack(tables: CodedTables, secret: str, label: str | None) -> Score:
    """Recover `secret` by CSMIA from trees that predict `label`, trained on the synthetic rows.

    Returns:
        The `rate_score` of right guesses, with the `label`, and the `majority`: the score of always
        guessing the commonest value. Or a `reason`.
    """
    binned = tables.columns[secret].binned(SECRET_BINS, MOST_CLASSES)
    truth, (real, _, control) = binned.codes, binned.counts
    if label is None or np.count_nonzero(real) < 2:
        return {"reason": "it needs a sensitive column that varies, and another to predict"}
    labels = tables.columns[label].binned(SECRET_BINS, MOST_CLASSES).codes
    table = tables.values.assign(**{secret: truth, label: labels})
    victims, members = suspects_of(tables, _MOST_VICTIMS)
    values = np.flatnonzero(real + control).tolist()
    ask = partial(csmia, sensitive=secret, values=values, target=label, seed=0)

    def attack(published: Codes) -> list[Outcomes]:
        rows = sample(published, MOST_ROWS)
        features = table.iloc[rows].drop(columns=label)
        predict = fit_trees(features, labels[rows], tables.numeric, max(labels.max() + 1, 2))
        guesses = ask(lambda query: pd.DataFrame(predict(query)), table.iloc[victims])["guess"]
        return np.split(guesses.to_numpy() == truth[victims], [members])

    score = rate_score(attack(tables.synthetic), attack(tables.real), tables.rows_each)
    return score | {"label": label, "majority": real.max() / real.sum()}
