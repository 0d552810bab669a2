"""When an attack's success is more than luck, given how many attacks are tried.

Every test gives `p`: the chance of so much success against a table that was made from other people.
A test that searches many columns or values has already multiplied its `p` by their number.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from privtab.common.thresholds import FALSE_ALARM_CHANCE
from privtab.utility.chance import chance_of_so_few
from privtab.utility.coding import Score, Values
from privtab.utility.scores import REACH

ALPHA = 0.05  # intervals have the customary 95% confidence
NO_CONTROL = "there are no control rows (see --holdout)"
Outcomes = NDArray[Any]  # 1 or 0 for each row attacked; NaN where the attacker makes no guess


def fisher(hits: float, rows: int, other_hits: float, other_rows: int, rows_each: float) -> float:
    """Fisher's exact chance that so many of the hits fall on the members, if luck shares them."""
    cells = np.array([hits, rows - hits, other_hits, other_rows - other_hits])
    hit, missed, other_hit, other_missed = np.rint(cells / rows_each).astype(int)
    return float(chance_of_so_few(missed, hit + missed, other_missed, other_hit + other_missed))


def rate_score(made: Sequence[Outcomes], copied: Sequence[Outcomes], rows_each: float) -> Score:
    """Score an attack that succeeds or fails on each row.

    Args:
        made: Its outcomes on the members, and on the control rows, of which there may be none.
        copied: The same, when a full copy of the members stands in for the synthetic table.
        rows_each: The rows of a person, which intervals and tests count as one.

    Returns:
        The rate on members, `value`, with Wilson's `interval`; or a `reason`. With control rows,
        also the `excess` over their rate, with Newcombe's interval, and its `p`. Both kinds of
        interval stay sound at rates of 0 and 1. `copy_counts` has the hits and the rows of both
        kinds against the copy, and `copy_p` is their `p`.
    """
    members, control, copy, beside = (each[~np.isnan(each * 1.0)] for each in (*made, *copied))
    found: Score = {"rows": len(members), "copy": copy.mean() if len(copy) else None}
    if not (rows := len(members)):
        return found | {"reason": "the attacker makes no guess"}
    found |= rate(members, rows_each)
    if not (others := len(control)):
        return found
    excess = members.mean() - control.mean()
    ours, theirs = (_wilson(each, rows_each) - each.mean() for each in (members, control))
    copy_counts = copy.sum(), len(copy), beside.sum(), len(beside)
    return found | {
        "control": control.mean(),
        "control_rows": others,
        "excess": excess,
        "excess_interval": excess + np.hypot(ours, theirs[::-1]) * [-1, 1],
        "copy_counts": copy_counts,
        "p": fisher(members.mean() * rows, rows, control.mean() * others, others, rows_each),
        "copy_p": fisher(*copy_counts, rows_each),
    }


def rate(outcomes: Outcomes, rows_each: float) -> Score:
    """The share of successes as `value`, with Wilson's `interval` for people of `rows_each`."""
    # Rounding leaves an end at a rate of 0 or 1 a hair off it.
    return {"value": outcomes.mean(), "interval": _wilson(outcomes, rows_each).round(12) + 0.0}


def _wilson(outcomes: Outcomes, rows_each: float) -> Values:
    """It is statsmodels' `proportion_confint`, whose import would add 0.5 s to every release."""
    share, pull = outcomes.mean(), REACH**2 * rows_each / len(outcomes)
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return np.asarray((share + pull / 2 + np.array([-reach, reach])) / (1 + pull))


def mark_leaks(families: Sequence[Sequence[Score]]) -> None:
    """Correct each score's `p` for all the others, in place, and say whether it shows a `leak`.

    The families share `FALSE_ALARM_CHANCE` equally, and so do the tests within one. So naming more
    sensitive columns weakens no other kind of attack. An attack is `blind` if it finds no leak, and
    would find none in a full copy either: it fails its positive control, and says nothing.
    """
    for family in families:
        tested = [score for score in family if "p" in score]
        for score in tested:
            for each in (score, *score.get("found", ())):
                each["p"] = min(1.0, each["p"] * len(families) * len(tested))
                each["leak"] = bool(each["p"] <= FALSE_ALARM_CHANCE)
            if "copy_p" in score:
                score["copy_p"] = min(1.0, score["copy_p"] * len(families) * len(tested))
                score["blind"] = not score["leak"] and bool(score["copy_p"] > FALSE_ALARM_CHANCE)
