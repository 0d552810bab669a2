"""The randomness that privacy rests on: the operating system's for a release, a seed otherwise."""

import math
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from privtab.common.errors import PrivtabError

_RELEASES_REFUSED = ContextVar("releases_refused", default=False)


@contextmanager
def experiments_only() -> Iterator[None]:
    """Guards the cache: a release must not be stored, nor be answered from a store."""
    token = _RELEASES_REFUSED.set(True)
    try:
        yield
    finally:
        _RELEASES_REFUSED.reset(token)


class Randomness:
    """The source of all noise. Without a seed, every draw comes from operating-system entropy.

    That entropy is read through OpenSSL's cryptographic generator, which the system seeds and
    reseeds, and which is ten times as fast as a system call for each draw.

    Args:
        seed: None for a release. A number gives a repeatable experiment, with no guarantee.
        stream: Numbers that name independent sequences of one seed.
    """

    def __init__(self, seed: int | None, *stream: int) -> None:
        if seed is None and _RELEASES_REFUSED.get():
            raise PrivtabError("A release is never cached. Give a seed, or run it directly.")
        if seed is not None and seed < 0:
            raise PrivtabError(f"A seed must be 0 or more, not {seed}.")
        self.seeded = seed is not None
        self._generator = None if seed is None else np.random.default_rng([seed, *stream])

    def bytes(self, count: int) -> bytes:
        """`count` random bytes."""
        return ssl.RAND_bytes(count) if self._generator is None else self._generator.bytes(count)

    def integer(self) -> int:
        """A seed for randomness that the guarantee does not rest on."""
        return int.from_bytes(self.bytes(8)) >> 1

    def uniform(self, count: int) -> NDArray[np.float64]:
        """`count` numbers, uniform strictly between 0 and 1."""
        # 52 random bits as the mantissa of a float from 1 to 2, then shifted by half a unit.
        bits = np.frombuffer(self.bytes(8 * count), "<u8") >> 12
        bits |= 0x3FF0000000000000
        values: NDArray[np.float64] = bits.view("<f8")
        values -= 1 - 2.0**-53
        return values

    def normal(self, count: int) -> NDArray[np.float64]:
        """`count` draws from the standard normal distribution, in floating point."""
        return np.asarray(ndtri(self.uniform(count)))

    def poisson_batch(self, rows: int, rate: float) -> NDArray[np.intp]:
        """The places, among `rows`, that join a batch. Each has its own coin, with chance `rate`.

        The chance is rounded down, so it is never more than the accountant assumes.
        """
        coins = np.frombuffer(self.bytes(4 * rows), "<u4")
        return np.arange(rows) if rate >= 1 else np.flatnonzero(coins < math.floor(rate * 2**32))
