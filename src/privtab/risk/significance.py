"""When an attack's success is more than luck, given how many attacks are tried.

Every test gives `p`: the chance of so much success against a table that was made from other people.
A test that searches many columns or values has already multiplied its `p` by their number.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.stats import hypergeom

from privtab.common.thresholds import FALSE_ALARM_CHANCE

Score = dict[str, Any]
NO_CONTROL = "there are no control rows (see --holdout)"


@dataclass(frozen=True)
class Repeats:
    """How many rows a person has. A test counts people, as if all the rows of one were alike.

    Attributes:
        mean: The number of rows that the person behind a random row has (Kish's design effect).
        most: The number that the person with most rows has.
    """

    mean: float = 1.0
    most: int = 1

    @classmethod
    def of(cls, people: Sequence[int]) -> Self:
        """From the number of each control row's person, or from nothing if each has one row."""
        if not len(people):
            return cls()
        sizes = np.unique(people, return_counts=True)[1]
        return cls(float(sizes @ sizes / sizes.sum()), int(sizes.max()))


def fisher(
    hits: float, rows: int, control_hits: float, control_rows: int, repeats: Repeats
) -> float:
    """Fisher's exact chance that so many of the hits fall on the members, if luck shares them."""
    cells = np.array([hits, rows - hits, control_hits, control_rows - control_hits])
    hit, missed, other_hit, _ = people = np.rint(cells / repeats.mean).astype(int)
    return float(hypergeom.sf(hit - 1, people.sum(), hit + other_hit, hit + missed)) if hit else 1.0


def with_p(score: Score, repeats: Repeats) -> Score:
    """A `rate_score` with its `p`, and the `copy_p` of a full copy, if it has control rows."""
    if "control" not in score:
        return score
    rows, others = score["rows"], score["control_rows"]
    p = fisher(score["value"] * rows, rows, score["control"] * others, others, repeats)
    hits, rows, other_hits, others = score["copy_counts"]
    return score | {"p": p, "copy_p": fisher(hits, rows, other_hits, others, repeats)}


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
