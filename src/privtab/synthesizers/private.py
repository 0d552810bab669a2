"""What every end-to-end private synthesizer does before and after its own model."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from privtab.common.errors import PrivtabError, not_fitted, require_positive
from privtab.data.schema import Categories, Column, Schema
from privtab.data.tables import is_quantity, require_columns
from privtab.privacy.domain import learn_domain
from privtab.privacy.ledger import BudgetLedger, Charge, check_budget
from privtab.privacy.randomness import Randomness
from privtab.synthesizers.archive import (
    Arrays,
    FilePath,
    portable_settings,
    read_archive,
    write_archive,
)
from privtab.synthesizers.cells import UNKNOWN, Cells, Codes, bin_count, bins_of

_COUNT_SHARE, _DOMAIN_SHARE = 0.01, 0.25  # of epsilon
_MOST_CELLS = 5_000


@dataclass
class Opening:
    """The first charges: the row count, and whatever the schema leaves out.

    Later settings depend on their answers, so they add to the rest by plain composition, which
    allows that.
    """

    rows: float
    columns: dict[str, Column]
    charges: list[Charge]
    epsilon_left: float
    delta_left: float


@dataclass(kw_only=True)
class PrivateSynthesizer:
    epsilon: float
    delta: float = 1e-9
    schema: Schema | None = None  # public knowledge; columns left out are learned under the budget
    cells: int = 16  # most cells of a quantity
    _cells: dict[str, Cells] = field(default_factory=dict, init=False, repr=False, compare=False)
    _arrays: Arrays = field(default_factory=dict, init=False, repr=False, compare=False)
    _ledger: BudgetLedger | None = field(default=None, init=False, repr=False, compare=False)
    _rows: float = field(default=0.0, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        check_budget(self.epsilon, self.delta)
        require_positive(delta=self.delta or 0, cells=self.cells)
        for name, column in (self.schema or {}).items():
            if not isinstance(column, Column):
                raise PrivtabError(f"schema[{name!r}] must be a Quantity or Categories.")

    @property
    def ledger(self) -> BudgetLedger:
        if self._ledger is None:
            raise not_fitted(self)
        return self._ledger

    def sample(self, rows: int | None = None, *, seed: int | None = None) -> pd.DataFrame:
        """By default as many rows as the noisy count, since the true count is private."""
        return self._sample(rows, seed)

    def save(self, path: FilePath) -> None:
        """The file holds only what the ledger covers: no seed, exact count or loss."""
        write_archive(path, type(self).__name__, self._header(self.ledger), self._arrays)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        return cls._from_stored(*read_archive(path, cls.__name__))

    @classmethod
    def _from_stored(cls, header: Mapping[str, Any], arrays: Arrays) -> Self:
        model = cls(**header["settings"])
        model._ledger, model._arrays = model._restore(header), arrays
        model.schema = {name: model._cells[name].column for name in header["public"]} or None
        return model

    def _generate(self, rows: int, rng: np.random.Generator, **options: Any) -> Codes:
        """A cell for each row and column."""
        raise NotImplementedError

    def _sample(self, rows: int | None, seed: int | None, **options: Any) -> pd.DataFrame:
        if self._ledger is None:
            raise not_fitted(self)
        rows = round(self._rows) if rows is None else rows
        require_positive(rows=rows)
        rng = np.random.default_rng(seed)
        codes = self._generate(rows, rng, **options)
        columns = zip(self._cells.items(), codes.T, strict=True)
        return pd.DataFrame({name: cells.decode(drawn, rng) for (name, cells), drawn in columns})

    def _open(self, table: pd.DataFrame, randomness: Randomness) -> Opening:
        self._ledger = None
        public = dict(self.schema or {})
        _check_table(table, public)
        epsilon = _COUNT_SHARE * self.epsilon
        self._rows = max(1.0, float(np.rint(len(table) + randomness.laplace(1)[0] / epsilon)))
        charges = [Charge("row count", f"Laplace, scale {1 / epsilon:.3g}", epsilon)]
        if unknown := [name for name in table.columns if name not in public]:
            share = _DOMAIN_SHARE * self.epsilon, self.delta / 2
            public |= learn_domain(table, unknown, *share, randomness)
            charges.append(Charge("bounds and categories", "Gaussian with a threshold", *share))
        return Opening(
            self._rows,
            {name: public[name] for name in table.columns},
            charges,
            self.epsilon - sum(charge.epsilon for charge in charges),
            self.delta - sum(charge.delta for charge in charges),
        )

    def _measure_histograms(
        self, table: pd.DataFrame, opening: Opening, sigma: float, randomness: Randomness
    ) -> None:
        """A row adds 1 to at most one bin of each column: sensitivity sqrt(columns) in all."""
        self._cells = {}
        for name, column in opening.columns.items():
            bins, size = bins_of(column, table[name]), bin_count(column)
            counts = np.bincount(bins[bins != UNKNOWN], minlength=size)
            noisy = np.rint(counts + sigma * randomness.normal(size))
            self._cells[name] = Cells.from_histogram(column, noisy, sigma, self.cells)
        sizes = {name: len(cells.shares) for name, cells in self._cells.items()}
        if sum(sizes.values()) > _MOST_CELLS:
            widest = max(sizes, key=sizes.__getitem__)
            raise PrivtabError(
                f"The columns have more than {_MOST_CELLS:,} cells; {widest!r} has "
                f"{sizes[widest]:,}. Drop it or group its categories."
            )

    def _encode(self, table: pd.DataFrame) -> Codes:
        return np.column_stack([cells.encode(table[name]) for name, cells in self._cells.items()])

    def _closed_ledger(self, charges: list[Charge], seed: int | None) -> BudgetLedger:
        outside = ["Column names and kinds are taken as public."]
        if self.schema:
            outside.append(f"The schema of {', '.join(self.schema)} is taken as public.")
        outside.append("The settings are taken as chosen without looking at these rows.")
        return BudgetLedger(tuple(charges), tuple(outside), experiment=seed is not None)

    def _settings(self) -> dict[str, Any]:
        return portable_settings(self, without="schema")

    def _header(self, ledger: BudgetLedger) -> dict[str, Any]:
        return {
            "settings": self._settings(),
            "public": list(self.schema or {}),
            "noisy_rows": self._rows,
            "cells": {name: cells.to_dict() for name, cells in self._cells.items()},
            "ledger": ledger.to_dict(),
        }

    def _restore(self, header: Mapping[str, Any]) -> BudgetLedger:
        self._rows = header["noisy_rows"]
        self._cells = {name: Cells.from_dict(each) for name, each in header["cells"].items()}
        return BudgetLedger.from_dict(header["ledger"])


def _check_table(table: pd.DataFrame, schema: Schema) -> None:
    require_columns(table, schema)
    for name, values in table.items():
        column = schema.get(str(name))
        if not isinstance(name, str):
            raise PrivtabError(f"Column names must be text, not {name!r}.")
        if values.dtype.kind in "mM":
            raise PrivtabError(f"{name!r} holds dates or times: convert it to numbers or text.")
        if column is None:
            continue
        if not isinstance(column, Categories) and not is_quantity(values):
            raise PrivtabError(f"The schema says that {name!r} is a quantity, but it holds text.")
        # A warning to the data's holder. An error would let one row decide whether there is output.
        if (bins_of(column, values) == UNKNOWN).any():
            message = f"{name!r} has gaps or categories that its schema lacks; they are ignored."
            warnings.warn(message, stacklevel=2)
