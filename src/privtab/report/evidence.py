"""Gather every measure of a case. Each has a value or a `reason`."""

import json
import math
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from privtab.common.files import write_atomically
from privtab.common.versions import versioned
from privtab.data.tables import require_columns
from privtab.report import analyses, attacks, resemblance
from privtab.report.case import Case, Question
from privtab.report.coding import Coded
from privtab.report.findings import findings
from privtab.report.rules import broken_rules

FORMAT = 1
_DEFAULT_KEYS = 6


@versioned(1)
def gather(case: Case, question: Question) -> dict[str, Any]:
    """The content of `metrics.json`. It is computed from private rows, with no noise."""
    coded, pairs, plan = _prepare(case, question)
    marginals = resemblance.marginals(coded)
    metrics = {
        "format": FORMAT,
        "rows": {name: _length(getattr(case, name)) for name in ("real", "synthetic", "control")},
        "question": plan,
        "columns": {name: str(field) for name, field in case.fields.items()},
        "notes": list(case.notes),
        "ledger": case.ledger,
        "utility": {
            "marginal_error": np.mean([each["tvd"] for each in marginals.values()]),
            "marginals": marginals,
            "association_error": pairs["error"].mean(),
            "associations": pairs.to_dict("records"),
            "three_way": resemblance.three_way(coded),
            "propensity": resemblance.propensity(coded),
            "overlap": analyses.overlap(coded, plan["target"], _related(pairs, plan["target"])),
            "classification": analyses.prediction(coded, plan["classify"]),
            "regression": analyses.prediction(coded, plan["regress"]),
            "rules": broken_rules(coded),
        },
        "risk": _risk(coded, pairs, plan),
    }
    plain: dict[str, Any] = _plain(metrics)
    return {"findings": findings(plain)} | plain


@versioned(1)
def headline(case: Case, question: Question) -> dict[str, Any]:
    """The few scores that a frontier shows, for the target and the first sensitive column."""
    coded, pairs, plan = _prepare(case, question)
    plan["sensitive"] = plan["sensitive"][:1]
    risk, predicted = _risk(coded, pairs, plan), analyses.prediction(coded, plan["target"])
    secret: dict[str, Any] = next(iter(risk["attributes"].values()), {"tcap": {}, "csmia": {}})
    found = {
        "marginal error": np.mean([each["tvd"] for each in resemblance.marginals(coded).values()]),
        "association error": pairs["error"].mean(),
        "three-way error": resemblance.three_way(coded).get("synthetic"),
        "prediction": predicted.get("synthetic"),
        "exact copies": risk["exact_copies"]["value"],
        "membership": risk["membership"].get("value"),
        "TCAP": secret["tcap"].get("value"),
        "TCAP excess": secret["tcap"].get("excess"),
        "CSMIA": secret["csmia"].get("value"),
        "CSMIA excess": secret["csmia"].get("excess"),
    }
    return {name: math.nan if value is None else float(value) for name, value in found.items()}


def write_metrics(metrics: dict[str, Any], folder: str | PathLike[str]) -> None:
    text = json.dumps(metrics, indent=1, ensure_ascii=False, allow_nan=False)
    write_atomically(Path(folder, "metrics.json"), text + "\n")


def _prepare(case: Case, question: Question) -> tuple[Coded, pd.DataFrame, dict[str, Any]]:
    named = [*filter(None, [question.target]), *question.sensitive, *question.keys]
    require_columns(case.real, named, "real table")
    require_columns(case.synthetic, case.real.columns, "synthetic table")
    coded = Coded(case)
    return coded, resemblance.associations(coded), _plan(coded, question)


def _plan(coded: Coded, question: Question) -> dict[str, Any]:
    """Fill what was not asked. Outcomes tend to stand last in a table, and keys first."""
    varied = [name for name in coded.names if coded.distinct[name] > 1]
    numbers = [name for name in varied if name in coded.numeric]
    classes = [n for n in varied if n not in numbers and coded.distinct[n] <= analyses.MOST_CLASSES]
    free = [name for name in varied if name not in question.keys]
    target = question.target or next(reversed(classes or numbers or varied), None)
    is_number = target in coded.numeric
    sensitive = list(question.sensitive) or ([target] if target in free else free[-1:])
    keys = list(question.keys) or [n for n in varied if n not in sensitive][:_DEFAULT_KEYS]
    return {
        "target": target,
        "classify": next(reversed(classes), None) if is_number else target,
        "regress": target if target in numbers else next(reversed(numbers), None),
        "sensitive": sensitive,
        "keys": keys,
        "assumed": [name for name, value in vars(question).items() if not value],
    }


def _risk(coded: Coded, pairs: pd.DataFrame, plan: dict[str, Any]) -> dict[str, Any]:
    attributes = {}
    for secret in plan["sensitive"]:
        label = plan["target"] if plan["target"] != secret else None
        label = label or next(iter(_related(pairs, secret)), None)
        attributes[secret] = attacks.attribution(coded, plan["keys"], secret)
        attributes[secret]["csmia"] = attacks.model_inversion(coded, secret, label)
    return {
        "exact_copies": attacks.exact_copies(coded),
        "replicated_uniques": attacks.replicated_uniques(coded, plan["keys"]),
        **attacks.distances(coded),
        "attributes": attributes,
    }


def _related(pairs: pd.DataFrame, name: str | None) -> list[str]:
    """The other columns, from the most associated with this one."""
    own = pairs[((pairs["first"] == name) | (pairs["second"] == name)) & pairs["real"].notna()]
    strength = own["real"].abs() ** np.where(own["measure"] == "eta squared", 0.5, 1)
    own = own.loc[strength.sort_values(ascending=False, kind="stable").index]
    return list(own["first"].where(own["first"] != name, own["second"]))


def _length(table: pd.DataFrame | None) -> int:
    return 0 if table is None else len(table)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return float(f"{value:.7g}") if math.isfinite(value) else None
    return value
