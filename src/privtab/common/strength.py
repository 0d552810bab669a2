"""The one scale on which the guide, a plan, a report and a release's README describe an epsilon."""

import math
from typing import NamedTuple


class Strength(NamedTuple):
    """A range of epsilon, and its name in a sentence such as "the guarantee is strong"."""

    name: str
    up_to: float


# Each end is where an attacker who starts at even odds can become so sure that someone is in the
# data: about three in four, 19 in 20, and, just below 8, all but certain.
STRONG = Strength("strong", 1.0)
MODERATE = Strength("moderate", 3.0)
WEAK = Strength("weak", math.nextafter(8.0, 0))
NOMINAL = Strength("too weak to rule out much", math.inf)
SCALE = (STRONG, MODERATE, WEAK, NOMINAL)
CERTAIN = math.log(9999)  # beyond it, that attacker can become over 99.99% sure


def strength_of(epsilon: float) -> Strength:
    """The range that holds `epsilon`. A ledger's total is a sum of floats, so it is rounded."""
    return next(each for each in SCALE if round(epsilon, 4) <= each.up_to)


def certainty(epsilon: float) -> str:
    """How sure an attacker at even odds can become that someone is in the data, as in "88%"."""
    if epsilon > CERTAIN:
        return "over 99.99%"
    chance = 1 / (1 + math.exp(-epsilon))
    return f"{chance:.2%}" if chance > 0.99 else f"{chance:.0%}"
