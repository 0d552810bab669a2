"""An attack's rate of success on members, beside that on control rows and against a full copy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

ALPHA = 0.05  # intervals have the customary 95% confidence
Outcomes = NDArray[Any]  # 1 or 0 for each row attacked; NaN where the attacker makes no guess


def rate_score(
    members: Outcomes,
    control: Outcomes,
    copy: Outcomes,
    copy_control: Outcomes | None = None,
    *,
    rows_each: float = 1,
) -> dict[str, Any]:
    """Score an attack that succeeds or fails on each row.

    Args:
        members: Its outcomes on rows that the synthesizer saw.
        control: Its outcomes on real rows that the synthesizer never saw. There may be none.
        copy: Its outcomes on members, when the real table stands in for the synthetic one.
        copy_control: Its outcomes on the control rows then. By default they are as in `control`.
        rows_each: The rows of a person, which the intervals count as one.

    Returns:
        The rate on members, `value`, with Wilson's `interval`; or a `reason`. With control rows,
        also the `excess` over their rate, with Newcombe's interval. Both kinds of interval stay
        sound at rates of 0 and 1. `copy_counts` has the hits and the rows of both kinds against
        the copy.
    """
    from statsmodels.stats.proportion import confint_proportions_2indep

    outcomes = members, control, copy, control if copy_control is None else copy_control
    members, control, copy, beside = (each[~np.isnan(each * 1.0)] for each in outcomes)
    found: dict[str, Any] = {"rows": len(members), "copy": copy.mean() if len(copy) else None}
    if not len(members):
        return found | {"reason": "the attacker makes no guess"}
    found |= rate(members, rows_each)
    if not len(control):
        return found
    counts = np.array([members.sum(), len(members), control.sum(), len(control)]) / rows_each
    return found | {
        "control": control.mean(),
        "control_rows": len(control),
        "excess": members.mean() - control.mean(),
        "excess_interval": confint_proportions_2indep(*counts, "newcomb", alpha=ALPHA),
        "copy_counts": (copy.sum(), len(copy), beside.sum(), len(beside)),
    }


def rate(outcomes: Outcomes, rows_each: float = 1) -> dict[str, Any]:
    """The share of successes as `value`, with Wilson's `interval` for people of `rows_each`."""
    from statsmodels.stats.proportion import proportion_confint

    ends = proportion_confint(
        outcomes.sum() / rows_each, len(outcomes) / rows_each, ALPHA, "wilson"
    )
    # Rounding leaves an end at a rate of 0 or 1 a hair off it.
    return {"value": outcomes.mean(), "interval": np.round(ends, 12) + 0.0}
