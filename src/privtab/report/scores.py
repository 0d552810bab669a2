"""An attack's score on members, placed between the control rows and a full copy."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from privtab.risk.membership import separation

NO_CONTROL = "there are no control rows (see --holdout)"
_Z = 1.96
_ALARM_Z = 2.81  # 99.5%, since a report makes several comparisons
Outcomes = NDArray[Any]  # 1 or 0 for each row attacked; NaN where the attacker makes no guess


def rate_score(members: Outcomes, control: Outcomes, copy: Outcomes) -> dict[str, Any]:
    members, control, copy = (each[~np.isnan(each * 1.0)] for each in (members, control, copy))
    found: dict[str, Any] = {"rows": len(members), "copy": copy.mean() if len(copy) else None}
    if not len(members):
        return found | {"reason": "the attacker makes no guess"}
    found |= {"value": members.mean(), "interval": wilson(members, _Z)}
    if not len(control):
        return found
    return found | {
        "control": control.mean(),
        "control_rows": len(control),
        "excess": members.mean() - control.mean(),
        "excess_interval": difference(members, control, _Z),
        "leak": difference(members, control, _ALARM_Z)[0] > 0,
    }


def ranking_score(members: Outcomes, control: Outcomes, copy: float) -> dict[str, Any]:
    """The AUROC of a suspicion. Guessing gives a half, which takes the control's place."""
    found = separation(members, control)
    # DeLong's interval collapses when the ranks are all alike; chance alone leaves this much.
    chance = math.sqrt((1 / len(members) + 1 / len(control)) / 12)
    error = max((found.upper - found.auroc) / _Z, (found.auroc - found.lower) / _Z, chance / 4)
    low, high = max(found.auroc - _Z * error, 0), min(found.auroc + _Z * error, 1)
    return {
        "rows": len(members),
        "copy": copy,
        "value": found.auroc,
        "interval": (low, high),
        "control": 0.5,
        "control_rows": len(control),
        "excess": found.auroc - 0.5,
        "excess_interval": (low - 0.5, high - 0.5),
        "leak": found.auroc - _ALARM_Z * max(error, chance) > 0.5,
    }


def wilson(outcomes: Outcomes, z: float = _Z) -> tuple[float, float]:
    count, share = len(outcomes), float(outcomes.mean())
    centre = (share + z * z / (2 * count)) / (1 + z * z / count)
    reach = (
        z * math.sqrt(share * (1 - share) / count + (z / (2 * count)) ** 2) / (1 + z * z / count)
    )
    return min(max(centre - reach, 0.0), share), max(min(centre + reach, 1.0), share)


def difference(first: Outcomes, second: Outcomes, z: float = _Z) -> tuple[float, float]:
    """Newcombe's interval, which stays sound at rates of 0 and 1."""
    a, b = float(first.mean()), float(second.mean())
    (a_low, a_high), (b_low, b_high) = wilson(first, z), wilson(second, z)
    return a - b - math.hypot(a - a_low, b_high - b), a - b + math.hypot(a_high - a, b - b_low)
