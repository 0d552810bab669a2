"""Would an analyst reach the same answers from the synthetic rows?"""

from typing import Any

import numpy as np
import pandas as pd

from privtab.report.boosting import MOST_ROWS, fit_trees
from privtab.report.coding import Coded
from privtab.utility.logit import fit_logit
from privtab.utility.overlap import interval_overlap

MOST_CLASSES = 10
_PREDICTORS, _LEVELS = 6, 5


def prediction(coded: Coded, target: str | None) -> dict[str, Any]:
    """Train on synthetic rows and on real ones; test both on other real rows."""
    if target is None or len(coded.names) < 2:
        return {"reason": "there is no suitable target and predictor"}
    real, test = (
        coded.sample(coded.real, 5 * MOST_ROWS // 4),
        coded.sample(coded.control, MOST_ROWS),
    )
    if not coded.has_control:
        real, test = np.split(real, [4 * len(real) // 5])
    labels, classes = coded.values[target].to_numpy(), None
    if target not in coded.numeric:
        binned = coded.binned(target, MOST_CLASSES)
        labels, classes = binned.codes.astype(float), len(binned.labels)
    else:  # XGBoost works in single precision
        labels = (labels - np.nanmean(labels[coded.real])) / np.nanstd(labels[coded.real])
    test = test[~np.isnan(labels[test])]
    if len(np.unique(labels[test])) < 2:
        return {
            "target": target,
            "reason": "the test rows have fewer than two values of the target",
        }
    features = coded.values.drop(columns=target)
    found: dict[str, Any] = {"target": target, "measure": "AUROC" if classes else "R²"}
    for role, rows in {"real": real, "synthetic": coded.sample(coded.synthetic, MOST_ROWS)}.items():
        rows = rows[~np.isnan(labels[rows])][:MOST_ROWS]
        if not len(rows):
            return {"target": target, "reason": f"the {role} rows have no value of the target"}
        predict = fit_trees(
            features.iloc[rows], labels[rows].clip(-1e6, 1e6), coded.numeric, classes
        )
        found[role] = _score(labels[test], predict(features.iloc[test]))
    return found | {"tested_on": "control" if coded.has_control else "real", "test_rows": len(test)}


def _score(truth: Any, predicted: Any) -> float:
    """R² of numbers. For chances, the AUROC of each class against the rest, weighted by size."""
    from sklearn.metrics import r2_score, roc_auc_score

    if predicted.ndim == 1:
        return float(r2_score(truth, predicted))
    seen = np.unique(truth).astype(int)
    return float(roc_auc_score(truth[:, None] == seen, predicted[:, seen], average="weighted"))


def overlap(coded: Coded, target: str | None, related: list[str]) -> dict[str, Any]:
    """Overlap of the 95% intervals of one logistic regression, on the most related columns."""
    if target is None or not related:
        return {"reason": "there is no suitable target and predictor"}
    halves, values = coded.binned(target, 2), coded.values
    columns: dict[str, Any] = {"event": halves.codes == 0}
    for place, name in enumerate(related[:_PREDICTORS]):  # places, so that no name can clash
        if name in coded.numeric:
            real = values[name][coded.real]
            columns[f"{place}"] = ((values[name] - real.mean()) / real.std()).fillna(0)
        else:  # the commonest level sorts first, and is the reference
            columns[f"{place}"] = coded.binned(name, _LEVELS).codes.astype(str)
    table = pd.DataFrame(columns)
    real_rows, synthetic_rows = (
        table.iloc[coded.sample(part, 100_000)] for part in (coded.real, coded.synthetic)
    )
    if real_rows["event"].nunique() < 2:
        return {"reason": "the target has one value"}
    model = {"target": "event", "event": True, "predictors": list(table.columns[1:])}
    first, second = (
        fit_logit(rows, **model, reference=real_rows).coefficients[1:]  # type: ignore[arg-type]
        for rows in (real_rows, synthetic_rows)
    )
    scores = interval_overlap(first[["lower", "upper"]], second[["lower", "upper"]])
    terms = []
    for score, (term, ours), (_, theirs) in zip(
        scores, first.iterrows(), second.iterrows(), strict=True
    ):
        if ours["status"] == "estimated":
            number, _, level = str(term).rstrip("]").partition("[")
            name = related[int(number)]
            label = f"{name} = {coded.binned(name, _LEVELS).labels[int(level)]}" if level else name
            ends = {"real": list(ours.iloc[1:3]), "synthetic": list(theirs.iloc[1:3])}
            fitted = theirs["status"] == "estimated"
            terms.append(
                {"term": label, "status": theirs["status"], "overlap": score if fitted else 0.0}
                | ends
            )
    if not terms:
        return {"reason": "the regression cannot be fitted to the real rows"}
    event = f"{target} = {halves.labels[0]}"
    return {"event": event, "mean": np.mean([each["overlap"] for each in terms]), "terms": terms}
