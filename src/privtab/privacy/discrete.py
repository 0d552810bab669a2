"""Exact discrete Laplace and Gaussian noise, by inverting their distribution functions.

A draw compares a uniform number with the distribution function, whose values are bracketed in
integer arithmetic. The first 31 bits nearly always settle the comparison. When they do not, more
bits are drawn and the brackets narrowed, so no tail is cut off and no mass is rounded.
"""

import bisect
from dataclasses import dataclass
from decimal import Context, Decimal
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from privtab.common.compiled import compiled
from privtab.common.errors import PrivtabError
from privtab.privacy.randomness import Randomness

LARGEST_SCALE = 20_000  # the table of brackets grows with the scale
_BASE_BITS = 64  # of the ratio between neighbouring masses; rounding it adds under 1e-9 to a scale
_FAST_BITS = 31  # of a 32-bit word; the other bit is the sign
_GUIDE_SHIFT = _FAST_BITS - 14  # a guide of 2^14 entries fits the processor's fastest cache
_MANY = 5000  # draws; a small query has fewer, and so starts without the compiler
_UNSETTLED = -(2**31)  # no draw is this large, so it can mark one that needs more bits


def require_scale(scale: float) -> None:
    if not 0 < scale <= LARGEST_SCALE:
        raise PrivtabError(
            f"The noise's scale must be above 0 and at most {LARGEST_SCALE:,}, not {scale:,.6g}. "
            "Raise epsilon."
        )


def discrete_laplace(
    scale: float, count: int, randomness: Randomness | None = None
) -> NDArray[np.int32]:
    """Exact integer noise k, with mass in proportion to exp(-|k| / scale).

    Args:
        scale: A count with this noise is (1 / scale)-differentially private.
        count: The number of draws.
        randomness: By default, the operating system's.

    Example:
        >>> discrete_laplace(2.0, 1000, Randomness(0)).dtype
        dtype('int32')
    """
    return _draw(_law(scale, gaussian=False), count, randomness or Randomness(None))


def discrete_gaussian(
    scale: float, count: int, randomness: Randomness | None = None
) -> NDArray[np.int32]:
    """Exact integer noise k, with mass in proportion to exp(-k² / (2 scale²)).

    Args:
        scale: A count with this noise is 1 / (2 scale²)-zCDP.
        count: The number of draws.
        randomness: By default, the operating system's.
    """
    return _draw(_law(scale, gaussian=True), count, randomness or Randomness(None))


@dataclass(frozen=True)
class _Law:
    """Mass in proportion to q^|k| or q^(k²), where q = base / 2^64."""

    base: int
    gaussian: bool


@lru_cache(maxsize=256)
def _law(scale: float, *, gaussian: bool) -> _Law:
    require_scale(scale)
    context, exact = Context(prec=60), Decimal(max(float(scale), 0.001))
    width = context.multiply(2, context.multiply(exact, exact)) if gaussian else exact
    ratio = context.exp(context.divide(-1, width))
    # Rounded up, so that the noise is never less than was asked for.
    return _Law(int(context.multiply(ratio, 2**_BASE_BITS)) + 2, gaussian)


@lru_cache(maxsize=8)
def _brackets(law: _Law, bits: int) -> tuple[list[int], list[int]]:
    """Lower and upper bounds on 2^bits × P(|noise| <= k), for k = 0, 1, ..."""
    precision = bits + 96
    low_sums, _ = _partial_sums(law, precision, bits + 8, sign=1)
    high_sums, tail = _partial_sums(law, precision, bits + 8, sign=-1)
    least, most = low_sums[-1], high_sums[-1] + tail
    pairs = list(zip(low_sums, high_sums, strict=False))
    return (
        [(low << bits) // most for low, _ in pairs],
        [-((-high << bits) // least) for _, high in pairs],
    )


def _partial_sums(law: _Law, precision: int, needed: int, *, sign: int) -> tuple[list[int], int]:
    """Running totals of the mass in fixed point, rounded down (sign 1) or up, and the rest."""

    def times(left: int, right: int) -> int:
        return sign * (sign * left * right >> precision)

    one = 1 << precision
    ratio = law.base << (precision - _BASE_BITS)
    decay = times(ratio, ratio) if law.gaussian else one
    sums, weight = [one], 2 * ratio
    while True:
        ratio = times(ratio, decay)
        tail = weight * one // (one - ratio) + 1  # no later ratio is larger than this one
        if tail <= one >> needed:
            return sums, tail
        sums.append(sums[-1] + weight)
        weight = times(weight, ratio)


@lru_cache(maxsize=64)
def _fast_table(law: _Law) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int32]]:
    """Magnitude k is certain for words in starts[k]..ends[k] - 1; the guide shortens the search."""
    lows, highs = _brackets(law, _FAST_BITS)
    beyond = 1 << (_FAST_BITS + 1)
    starts, ends = np.array([0, *highs[:-1], beyond]), np.array([*lows, beyond])
    marks = np.arange(0, 1 << _FAST_BITS, 1 << _GUIDE_SHIFT)
    return starts, ends, np.searchsorted(ends, marks, side="right").astype(np.int32)


def _draw(law: _Law, count: int, randomness: Randomness) -> NDArray[np.int32]:
    words = np.frombuffer(randomness.bytes(4 * count), "<u4")
    noise = np.empty(count, np.int32)
    if (_look_up if count < _MANY else _look_up_many)(words, *_fast_table(law), noise):
        for place in np.flatnonzero(noise == _UNSETTLED):
            word = int(words[place])
            noise[place] = (1 - 2 * (word & 1)) * _settle(law, word >> 1, randomness)
    return noise


def _look_up(
    words: NDArray[np.uint32],
    starts: NDArray[np.int64],
    ends: NDArray[np.int64],
    guide: NDArray[np.int32],
    noise: NDArray[np.int32],
) -> int:
    unsettled = 0
    for place in range(len(words)):
        word = np.int64(words[place])
        uniform = word >> 1
        magnitude = guide[uniform >> _GUIDE_SHIFT]
        while ends[magnitude] <= uniform:
            magnitude += 1
        noise[place] = (1 - 2 * (word & 1)) * magnitude
        if uniform < starts[magnitude]:
            noise[place] = _UNSETTLED
            unsettled += 1
    return unsettled


_look_up_many = compiled(_look_up)


def _settle(law: _Law, uniform: int, randomness: Randomness) -> int:
    """The magnitude for a uniform number whose first bits fell on a bracket."""
    bits = _FAST_BITS
    while True:
        uniform, bits = uniform << 32 | int.from_bytes(randomness.bytes(4)), bits + 32
        lows, highs = _brackets(law, bits)
        magnitude = bisect.bisect_right(lows, uniform)
        if magnitude < len(lows) and (magnitude == 0 or highs[magnitude - 1] <= uniform):
            return magnitude
