"""The random numbers of a model's own process, such as its masks and timesteps."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor

from privtab.privacy.randomness import Randomness

_FLOAT_BITS = 24  # all that a single-precision number below 1 can hold evenly


class Coins:
    """From a seed, or straight from a release's secure source.

    DP-SGD's proof needs each row's coins to be independent of every other row's. Coins from one
    short seed are not: an added row shifts the draws of all the rows after it.
    """

    def __init__(self, source: int | Randomness, device: torch.device) -> None:
        self.device = device
        self._source = (
            torch.Generator(device).manual_seed(source) if isinstance(source, int) else source
        )

    @classmethod
    def of(cls, randomness: Randomness, device: torch.device) -> Self:
        """An experiment has no guarantee to keep, and torch's own generator is faster."""
        return cls(randomness.integer() if randomness.seeded else randomness, device)

    def uniform(self, shape: Sequence[int]) -> Tensor:
        if isinstance(self._source, torch.Generator):
            return torch.rand(tuple(shape), generator=self._source, device=self.device)
        words = np.frombuffer(self._source.bytes(4 * math.prod(shape)), "<u4")
        values = (words >> (32 - _FLOAT_BITS)).astype(np.float32) / 2**_FLOAT_BITS
        return torch.from_numpy(values).view(tuple(shape)).to(self.device)

    def normal(self, shape: Sequence[int]) -> Tensor:
        if isinstance(self._source, torch.Generator):
            return torch.randn(tuple(shape), generator=self._source, device=self.device)
        values = self._source.normal(math.prod(shape)).astype(np.float32)
        return torch.from_numpy(values).view(tuple(shape)).to(self.device)
