"""A report's answers: is the table safe to publish, what is it fit for, and what comes next?"""

from collections.abc import Mapping
from typing import Any

from privtab.common.thresholds import UNFIT
from privtab.report.advice import next_steps
from privtab.report.case import Case, Metrics
from privtab.report.column_verdicts import judge_column
from privtab.report.fitness import judge_kept, judge_uses, why_useless
from privtab.report.safety import NO, UNKNOWN, judge_safety
from privtab.utility.columns import LostTail

# Exit statuses of `--check`. 1 is any error, and 2 a wrong flag.
NOT_SAFE, NOT_FIT, SAFETY_UNKNOWN = 3, 4, 5


def decide(metrics: Metrics, case: Case, lost_tails: Mapping[str, LostTail]) -> dict[str, Any]:
    """The `verdict` part of the metrics, from all their other parts."""
    columns = {}
    for name, measured in metrics["utility"]["marginals"].items():
        # One absurd value can be a typing error in a real sample, but not in a private release.
        absurd = case.ledger is not None and measured["checks"].get("mean", {}).get("absurd", False)
        columns[name] = judge_column(measured, case.fields.get(name), absurd, lost_tails.get(name))
    uses = judge_uses(metrics, columns)
    verdict = {
        "safe": judge_safety(metrics, case.privacy_notes, case.alarms),
        "useless": why_useless(metrics, uses),
        "fit_for": uses,
        "kept": judge_kept(metrics, columns),
        "columns": columns,
    }
    return verdict | {"next": next_steps(metrics, verdict), "status": _status(verdict)}


def _status(verdict: Metrics) -> int:
    if verdict["safe"]["answer"] == NO:
        return NOT_SAFE
    parts = (*verdict["columns"].values(), *verdict["kept"])
    if verdict["useless"] or any(each["answer"] == UNFIT for each in parts):
        return NOT_FIT
    return SAFETY_UNKNOWN if verdict["safe"]["answer"] == UNKNOWN else 0
