"""A `metrics.json` of any release, in the form that the sections show."""

from copy import deepcopy
from typing import Any

from privtab.privacy.ledger_file import current_record
from privtab.report.attack_words import COLUMN_ATTACKS, MEMBERSHIP_ATTACKS
from privtab.report.case import Metrics
from privtab.report.fitness import USES, judge_model


def current_metrics(stored: Metrics) -> dict[str, Any]:
    """What an old file lacks is empty, and its `verdict` may be None. Models get `in_words`."""
    metrics: dict[str, Any] = {"verdict": None} | deepcopy(dict(stored))
    metrics["ledger"] = metrics["ledger"] and current_record(metrics["ledger"])
    metrics["utility"] = {"bent_pairs": [], "kept_tables": []} | metrics["utility"]
    for key in (MEMBERSHIP_ATTACKS | COLUMN_ATTACKS).values():
        metrics["risk"].setdefault(key, {"reason": "this file is older than the attack"})
    for model in metrics["utility"]["classification"], metrics["utility"]["regression"]:
        if "real_interval" in model:
            model["in_words"] = judge_model(model)[1]
        elif "reason" not in model:
            words = "{measure} {synthetic:.3f}, and {real:.3f} when real."
            model["in_words"] = words.format_map(model)
    for finding in metrics["findings"]:
        finding.setdefault("see", "")
    if verdict := metrics["verdict"]:
        verdict.setdefault("kept", [])
        for point in verdict["safe"]["points"]:
            point.setdefault("see", "")
        for use, graded in verdict["fit_for"].items():
            graded.setdefault("name", USES[use])
        for column in verdict["columns"].values():
            column.setdefault("evidence", [])
    return metrics
