"""A fitted synthesizer as a release publishes it: one that writes the text of the user's table."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Self

import pandas as pd

from privtab.columns.bands import Bands
from privtab.columns.column import Column
from privtab.common.archive import FilePath, damaged, read_archive, write_archive
from privtab.common.errors import PrivtabError
from privtab.common.methods import METHODS
from privtab.common.versions import version_of
from privtab.data.values.fields import Field
from privtab.privacy.ledger import BudgetLedger
from privtab.privacy.log import Log
from privtab.privacy.without_rows import Replay
from privtab.rules.derived import Derived
from privtab.synthesizers.loglinear.noisy_tables import TableShape, cross_tables
from privtab.synthesizers.loglinear.synthesizer import LogLinear
from privtab.synthesizers.private import PrivateSynthesizer


def method_named(name: str) -> type[PrivateSynthesizer]:
    if name not in METHODS:
        raise PrivtabError(f"No method {name!r}. Choose from {', '.join(METHODS)}.")
    method: type[PrivateSynthesizer] = getattr(import_module("privtab.synthesizers"), name)
    return method


@dataclass(frozen=True)
class TableModel:
    """All of it may be published, and sampling from it costs no more privacy.

    Attributes:
        fields: Each column's kind and format, as the schema gave them or the votes found them.
        ledger: What the fit spent, and what it took as public.
        noisy_rows: The noisy number of rows in the whole table, or of those that a cap kept.
        separator: That of the original file, or a comma.
    """

    fields: Mapping[str, Field]
    ledger: BudgetLedger
    noisy_rows: int
    _synthesizer: PrivateSynthesizer
    separator: str = ","

    @property
    def left_empty(self) -> list[str]:
        """The columns, other than identifiers, of which the budget could learn no value."""
        modelled = self._synthesizer._modelled_for
        return [k for k, field in self.fields.items() if not modelled(k) and not field.withheld]

    @property
    def noisy_tables(self) -> pd.DataFrame | None:
        """The counts that "LogLinear" measured, with their noise scales. None for other methods."""
        return self._synthesizer.noisy_tables if isinstance(self._synthesizer, LogLinear) else None

    def sample(self, rows: int | None = None, *, seed: int | None = None) -> pd.DataFrame:
        """Draw rows as text, spelled like those of the original table.

        Args:
            rows: By default `noisy_rows`.
            seed: Makes the sample repeatable. It has no bearing on the guarantee.
        """
        return self._synthesizer._text(self.noisy_rows if rows is None else rows, seed)

    def save(self, path: FilePath) -> None:
        """Write the model to `path`, as JSON and plain arrays."""
        synthesizer = self._synthesizer
        own = {"method": type(synthesizer).__name__, "noisy_table_rows": self.noisy_rows}
        own["separator"] = self.separator
        write_archive(
            path, "TableModel", synthesizer._header(self.ledger) | own, synthesizer._arrays
        )

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """The model that a release, or a private synthesizer's own `save`, wrote to `path`.

        Loading runs no code from the file.
        """
        header, arrays = read_archive(path, "TableModel", *METHODS)
        with damaged(path):
            if header["kind"] in METHODS:
                synthesizer = method_named(header["kind"])._from_stored(header, arrays)
                rows = round(synthesizer._rows)
            else:
                synthesizer = method_named(header["method"])._from_stored(header, arrays)
                rows = int(header["noisy_table_rows"])
            separator = header.get("separator", ",")
            if not (isinstance(separator, str) and len(separator) == 1):
                raise ValueError("the separator is not one character")
            return cls(_fields(synthesizer), synthesizer.ledger, rows, synthesizer, separator)


def table_model(synthesizer: PrivateSynthesizer) -> TableModel:
    """Of a synthesizer that has just been fitted."""
    assert synthesizer._log
    heading, ledger = synthesizer._log.public.heading, synthesizer.ledger
    rows = max(1, round(synthesizer._rows / heading.share))
    return TableModel(_fields(synthesizer), ledger, rows, synthesizer, heading.separator or ",")


def refitted(log: Log) -> TableModel:
    """The model that a log's answers give, by the code that first fitted it."""
    fit, curator = log.public, Replay(log)
    kind = method_named(fit.method)
    if fit.version != version_of(kind):
        raise PrivtabError(f"{fit.method} has changed: refit with the privtab that wrote this log.")
    return table_model(kind(**fit.settings, schema=fit.schema)._fitted(curator, fit.heading, None))


def log_of(model: TableModel) -> Log:
    assert model._synthesizer._log
    return model._synthesizer._log


def with_types(model: TableModel, text: pd.DataFrame) -> pd.DataFrame:
    """Rows of `model.sample`, as the synthesizer itself would give them."""
    return model._synthesizer._typed(text)


@dataclass(frozen=True)
class Contents:
    """What a model knows of its columns. A column is `in` it unless it is left empty."""

    columns: Mapping[str, Column]  # the user's
    bands: Mapping[str, Bands]  # of those that are modelled, and of the offsets that rules add
    derived: Derived
    fitted_rows: float  # noisy
    tables: list[TableShape] | None  # None if the method publishes none

    def __contains__(self, name: str) -> bool:
        return any(key in self.bands for key in self.derived.drawn_for(name))


def contents_of(model: TableModel) -> Contents:
    own, tables = model._synthesizer, None
    if isinstance(own, LogLinear):
        tables = cross_tables(own._arrays, list(own._bands))
    return Contents(own._columns, own._bands, own._derived, own._rows, tables)


def _fields(synthesizer: PrivateSynthesizer) -> dict[str, Field]:
    return {name: column.field for name, column in synthesizer._columns.items()}
