"""A fitted release: a private synthesizer, and how to spell its output like the user's table."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from privtab import synthesizers
from privtab.common.errors import PrivtabError
from privtab.common.methods import METHODS
from privtab.data.fields import Field
from privtab.data.table_schema import field_from_dict, field_to_dict
from privtab.privacy.ledger import BudgetLedger
from privtab.synthesizers.archive import FilePath, read_archive, write_archive
from privtab.synthesizers.private import PrivateSynthesizer

_MOST_REVERSE_STEPS = 40


def method_named(name: str) -> type[PrivateSynthesizer]:
    if name not in METHODS:
        raise PrivtabError(f"No method {name!r}. Choose from {', '.join(METHODS)}.")
    method: type[PrivateSynthesizer] = getattr(synthesizers, name)
    return method


@dataclass(frozen=True)
class TableModel:
    """All of it may be published, and sampling from it costs no more privacy."""

    fields: Mapping[str, Field]
    ledger: BudgetLedger
    noisy_rows: int
    _synthesizer: PrivateSynthesizer

    @property
    def left_empty(self) -> list[str]:
        """Columns whose bounds or categories the budget could not learn."""
        modelled = self._synthesizer.schema or {}
        return [k for k, field in self.fields.items() if k not in modelled and not field.withheld]

    def sample(self, rows: int | None = None, *, seed: int | None = None) -> pd.DataFrame:
        """Cells as text, spelled like those of the original table."""
        return self._spell(self._draw(rows, seed))

    def save(self, path: FilePath) -> None:
        synthesizer = self._synthesizer
        header = synthesizer._header(self.ledger) | {
            "method": type(synthesizer).__name__,
            "fields": {k: field_to_dict(replace(v, domain=None)) for k, v in self.fields.items()},
            "noisy_table_rows": self.noisy_rows,
        }
        write_archive(path, "TableModel", header, synthesizer._arrays)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """The file holds JSON and plain arrays. Loading runs no code from it."""
        header, arrays = read_archive(path, "TableModel")
        try:
            synthesizer = method_named(header["method"])._from_stored(header, arrays)
            fields = {name: field_from_dict(each) for name, each in header["fields"].items()}
            return cls(fields, synthesizer.ledger, header["noisy_table_rows"], synthesizer)
        except (KeyError, TypeError, AttributeError) as error:
            raise PrivtabError(f"{path} is damaged ({error!r}).") from None

    def _draw(self, rows: int | None, seed: int | None) -> pd.DataFrame:
        rows = self.noisy_rows if rows is None else rows
        drawn = self._synthesizer._sample(rows, seed, steps=_MOST_REVERSE_STEPS)
        kinds = {k: float if v.format else object for k, v in self.fields.items() if not v.withheld}
        return drawn.reindex(columns=list(kinds)).astype(kinds)

    def _spell(self, drawn: pd.DataFrame) -> pd.DataFrame:
        modelled = self._synthesizer.schema or {}
        columns = {k: self.fields[k].spell(drawn[k]) for k in modelled}
        return pd.DataFrame(columns).reindex(columns=list(self.fields), fill_value="")
