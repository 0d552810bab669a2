"""SDV's three neural synthesizers at SDV's defaults. None is differentially private."""

import secrets
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from privtab.common.errors import PrivtabError, require_positive
from privtab.common.extras import require
from privtab.common.progress import progress_stream
from privtab.common.versions import versioned
from privtab.data.values.tables import is_quantity
from privtab.synthesizers.interface import NotPrivate

_TABLE = "table"
_PAC = 10  # rows that a GAN's critic judges together


@dataclass
class _SDVSynthesizer(NotPrivate):
    epochs: int = 300
    batch_size: int = 500

    _sdv_class: ClassVar[str]
    _is_gan: ClassVar[bool] = True

    def __post_init__(self) -> None:
        require_positive(epochs=self.epochs, batch_size=self.batch_size)
        if self._is_gan and self.batch_size % _PAC:
            raise PrivtabError(
                f"batch_size must be a multiple of the critic's pac, {_PAC}, not {self.batch_size}."
            )

    def _learn(self, table: pd.DataFrame, seed: int | None) -> None:
        require("book", only="sdv")
        from sdv import single_table
        from sdv.metadata import Metadata

        # Explicit kinds: left to guess, SDV invents addresses for a column named "state".
        kinds = {name: "numerical" if is_quantity(table[name]) else "categorical" for name in table}
        columns = {name: {"sdtype": kind} for name, kind in kinds.items()}
        plain = table.astype(dict.fromkeys(table.select_dtypes("category"), object))
        with _seeded(seed), progress_stream() as stream, redirect_stderr(stream):
            metadata = Metadata.load_from_dict({"tables": {_TABLE: {"columns": columns}}})
            kind = getattr(single_table, self._sdv_class)
            model = kind(metadata, epochs=self.epochs, batch_size=self.batch_size, verbose=True)
            model.fit({_TABLE: plain})
        if not np.isfinite(model.get_loss_values().select_dtypes("float")).all(axis=None):
            raise PrivtabError(f"{type(self).__name__} diverged: its loss is not finite.")
        self._fitted = model

    def _drawn(self, table: pd.DataFrame, rows: int, seed: int | None) -> pd.DataFrame:
        with _seeded(seed) as chosen:
            # Otherwise SDV samples from one constant seed of its own.
            self._fitted.reset_sampling()
            self._fitted._set_random_state(chosen)
            made: pd.DataFrame = self._fitted.sample(num_rows=rows)[_TABLE]
        return made.astype(table.dtypes)


@versioned(1)
class CTGAN(_SDVSynthesizer):
    """A conditional GAN with mode-specific normalisation (Xu et al., 2019).

    Args:
        epochs: Passes over the rows.
        batch_size: Rows in a step. A multiple of 10, the critic's pac.
    """

    _sdv_class = "CTGANSynthesizer"


@versioned(1)
class TVAE(_SDVSynthesizer):
    """A variational autoencoder on CTGAN's encoding (Xu et al., 2019).

    Args:
        epochs: Passes over the rows.
        batch_size: Rows in a step.
    """

    _sdv_class = "TVAESynthesizer"
    _is_gan = False


@versioned(1)
class CopulaGAN(_SDVSynthesizer):
    """CTGAN after each quantity has been mapped to a normal score.

    Args:
        epochs: Passes over the rows.
        batch_size: Rows in a step. A multiple of 10, the critic's pac.
    """

    _sdv_class = "CopulaGANSynthesizer"


@contextmanager
def _seeded(seed: int | None) -> Iterator[int]:
    """SDV takes no seed, so seed the global generators and put them back afterwards."""
    import torch

    chosen = secrets.randbits(32) if seed is None else seed
    numpy_state = np.random.get_state()  # noqa: NPY002
    with torch.random.fork_rng(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # SDV's advice on saving metadata, and its own deprecations
        np.random.seed(chosen)  # noqa: NPY002
        torch.manual_seed(chosen)
        torch.set_flush_denormal(True)  # decayed weights turn denormal, which slows a CPU badly
        try:
            yield chosen
        finally:
            torch.set_flush_denormal(False)
            np.random.set_state(numpy_state)  # noqa: NPY002
