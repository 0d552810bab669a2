"""The exponential mechanism, sampled exactly: by rejection, in integer arithmetic.

A candidate whose weight is exp(-x) is proposed in proportion to 2^-k, where k is a whole number of
at most x. It is accepted with chance (2/e)^k exp(k - x), which leaves exp(-x). Among n candidates
that takes at most about n^0.3 proposals, where uniform proposals could take n.
"""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from privtab.privacy.randomness import Randomness

_MOST_HALVINGS = 32  # so that the proposal's weights add up within 64 bits


def exact_choice(scores: NDArray[np.integer[Any]], rate: Fraction, randomness: Randomness) -> int:
    """A place drawn in proportion to exp(`rate` × its score)."""
    # Unsigned, because the gap between two 64-bit scores may not fit a signed number.
    gaps = scores.max().astype(np.uint64) - scores.astype(np.uint64)
    over, under = rate.as_integer_ratio()  # whole numbers are many times as quick as fractions
    starts = [-(-k * under // over) for k in range(1, _MOST_HALVINGS + 1) if k * under < over << 63]
    halvings = np.searchsorted(np.array(starts, np.uint64), gaps, side="right")
    ends = np.cumsum(np.int64(1 << _MOST_HALVINGS) >> halvings)
    while True:
        place = int(np.searchsorted(ends, _below(int(ends[-1]), randomness), side="right"))
        k = int(halvings[place])
        if all(_two_over_e(randomness) for _ in range(k)) and _exp_of_minus(
            rate * int(gaps[place]) - k, randomness
        ):
            return place


def _below(bound: int, randomness: Randomness) -> int:
    """A uniform whole number below `bound`."""
    size = bound.bit_length() // 8 + 2  # the spare byte makes a second try rare
    while True:
        drawn = int.from_bytes(randomness.bytes(size))
        if drawn < 256**size // bound * bound:
            return drawn % bound


def _alternating(x: Fraction, first: int, randomness: Randomness) -> bool:
    """True with chance 1 - x/first + x²/(first (first + 1)) - ..., for x of at most 1.

    That is the chance of an even run of successes, among coins of chance x/first, x/(first + 1)
    and so on (Canonne, Kamath and Steinke, 2020, algorithm 1).
    """
    step = first
    while _below(x.denominator * step, randomness) < x.numerator:
        step += 1
    return (step - first) % 2 == 0


def _two_over_e(randomness: Randomness) -> bool:
    return _alternating(Fraction(1), 3, randomness)  # 2/e = 1 - 1/3 + 1/12 - ...


def _exp_of_minus(x: Fraction, randomness: Randomness) -> bool:
    whole, part = divmod(x, 1)
    ones = (_alternating(Fraction(1), 1, randomness) for _ in range(whole))
    return all(ones) and _alternating(part, 1, randomness)
