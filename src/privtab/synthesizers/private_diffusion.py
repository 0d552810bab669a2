"""The book's default synthesizer: a diffusion model whose budget covers the whole pipeline."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import torch

from privtab.common.errors import PrivtabError, require_positive
from privtab.common.versions import versioned
from privtab.data.tables import require_columns
from privtab.privacy.accounting import Gaussian
from privtab.privacy.randomness import Randomness
from privtab.synthesizers.archive import FilePath
from privtab.synthesizers.cell_network import CellDenoiser
from privtab.synthesizers.cells import Codes
from privtab.synthesizers.corruptions import GaussianNoise, Masking
from privtab.synthesizers.interface import chunk_sizes
from privtab.synthesizers.private_network import PrivateNetwork
from privtab.synthesizers.training import (
    Checkpoint,
    Schedule,
    initialised,
    resolve_device,
    set_weights,
    train,
    weights_of,
)

_WEIGHTS_STREAM = 2


@versioned(1)
@dataclass(kw_only=True)
class PrivateDiffusion(PrivateNetwork):
    """(epsilon, delta)-private for one row added or removed. See `ledger` after `fit`."""

    target: str | None = None  # a column that users will predict; it gets extra care
    steps: int = 600
    batch_size: int = 1024
    learning_rate: float = 0.02
    width: int = 48
    clip: float = 10.0
    process: Literal["masking", "gaussian"] = "masking"
    draws: int = 2  # corruptions of each row in a step; they cost time, not privacy
    waves: int = 5  # smooth features of a quantity
    ema: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(draws=self.draws, waves=self.waves)
        if self.process not in ("masking", "gaussian"):
            raise PrivtabError(f"process must be 'masking' or 'gaussian', not {self.process!r}.")
        if self.process == "gaussian" and self.target is not None:
            raise PrivtabError("Only the masking process can favour a target.")
        if not 0 <= self.ema < 1:
            raise PrivtabError(f"ema must be at least 0 and below 1, not {self.ema}.")

    def fit(
        self, table: pd.DataFrame, *, seed: int | None = None, checkpoint: FilePath | None = None
    ) -> Self:
        """Without a seed this is a release. With one it is an experiment, and the ledger says so.

        With `checkpoint`, an interrupted fit continues from that file, and a finished one is
        returned as it was.
        """
        self._ledger, device = None, resolve_device(self.device)
        require_columns(table, [] if self.target is None else [self.target])
        saved = Checkpoint(checkpoint, table, [self._settings(), self.schema, seed])
        if saved.header:
            training, ledger = Gaussian(*saved.header["accountant"]), self._restore(saved.header)
        else:
            training, ledger = self._prepare(table, seed)
            saved.save(self._header(ledger) | {"accountant": training}, {})
        network, process = self._build(Randomness(seed, _WEIGHTS_STREAM).integer())
        codes = torch.from_numpy(self._encode(table)).to(device)

        def losses(batch: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
            return process.losses(codes[batch], self.draws, generator)

        schedule = Schedule(
            steps=training.steps,
            sample_rate=training.sample_rate,
            expected_batch=training.sample_rate * self._rows,
            learning_rate=self.learning_rate,
            noise_multiplier=training.noise_multiplier,
            clip=self.clip,
            ema=self.ema,
        )
        train(network, losses, len(table), schedule, seed, saved)
        self._arrays, self._ledger = weights_of(network), ledger
        return self

    def sample(
        self, rows: int | None = None, *, seed: int | None = None, reverse_steps: int | None = None
    ) -> pd.DataFrame:
        """Fewer `reverse_steps` are faster and cruder. Masking takes one per column at most."""
        require_positive(reverse_steps=1 if reverse_steps is None else reverse_steps)
        return self._sample(rows, seed, steps=reverse_steps)

    def _generate(self, rows: int, rng: np.random.Generator, **options: Any) -> Codes:
        network, process = self._build(0)
        set_weights(network, self._arrays)
        generator = torch.Generator(resolve_device(self.device)).manual_seed(
            int(rng.integers(2**62))
        )
        with torch.no_grad():
            parts = [process.generate(n, options["steps"], generator) for n in chunk_sizes(rows)]
        return torch.cat(parts).cpu().numpy()

    def _build(self, seed: int) -> tuple[CellDenoiser, Masking | GaussianNoise]:
        columns = list(self._cells.values())
        network = initialised(lambda: CellDenoiser(columns, self.width, self.waves), seed)
        network.to(resolve_device(self.device))
        if self.process == "gaussian":
            return network, GaussianNoise(network, columns)
        last = None if self.target is None else list(self._cells).index(self.target)
        return network, Masking(network, last)
