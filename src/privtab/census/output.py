"""A finished release, and its files. Rows are streamed, since there may be hundreds of millions."""

import codecs
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from privtab.census.margins import Margins
from privtab.census.measurement import Measurements, Noisy
from privtab.census.readme import Public, readme
from privtab.census.table import Array, Hierarchy
from privtab.census.workbook import require_fit, write_workbook
from privtab.common.errors import PrivtabError
from privtab.common.files import new_folder
from privtab.common.progress import with_progress
from privtab.common.spreadsheet import as_text
from privtab.privacy.ledger import BudgetLedger
from privtab.privacy.ledger_file import ledger_record, new_id, read_spent, write_ledger

OWN_COLUMNS = ("count", "noisy_count", "noise_scale")
MARGIN_COLUMNS = ("low", "high")
FORMATS = ("csv", "parquet", "xlsx")
_ROWS_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class CountRelease:
    """Private counts for every level of a hierarchy. Everything in it may be published.

    Args:
        hierarchy: The areas.
        categories: The values of each variable.
        by_level: The table of each level, top first, with a row per area and a column per cell.
        measurements: The noisy counts that the tables were estimated from.
        id: Tells this release from others when ledgers are added up.
        margins: The 90% intervals of each level, if they were asked for. `bounds` reads them.
    """

    hierarchy: Hierarchy
    categories: Mapping[str, Sequence[str]]
    by_level: list[Array]
    measurements: Measurements
    id: str = field(default_factory=new_id)
    margins: list[Margins] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "id", self.ledger.id or self.id)  # the journal's, if it has one

    @property
    def ledger(self) -> BudgetLedger:
        """Each charge to the budget, and what is outside it."""
        return self.measurements.ledger

    def bounds(self, depth: int) -> tuple[Array, Array]:
        """The low and the high end of each count's 90% interval.

        Args:
            depth: The level. The whole territory is 0, and the smallest areas are -1.

        Returns:
            Two tables, each in the shape of `by_level[depth]`.
        """
        if not self.margins:
            raise PrivtabError("This release has no margins: ask for them with margins=True.")
        return self.margins[depth].bounds(self.by_level[depth])

    def to_frame(self, *, zeros: bool = True) -> pd.DataFrame:
        """The rows of `counts.csv`.

        Args:
            zeros: Whether cells of 0 get a row.

        Returns:
            A row for each cell of each area. A level below a row's own is missing. With
            margins, `low` and `high` follow `count`.
        """
        rows = _Rows(self, guard_text=False)
        frame: pd.DataFrame = pa.Table.from_batches(rows.counts(zeros), rows.schema()).to_pandas()
        return frame

    def write(
        self,
        folder: str | PathLike[str],
        *,
        format: str = "csv",
        zeros: bool = True,
        previous: Iterable[str | PathLike[str]] = (),
    ) -> None:
        """Make `folder`, with the counts, measurements, ledger and README: all or nothing.

        Args:
            folder: A new or empty folder.
            format: "csv", "parquet", or "xlsx" for a workbook with areas down and categories
                across. Its measurements are in a CSV file.
            zeros: Whether cells of 0 get a row in the counts. In a workbook they are left blank
                if not.
            previous: The ledger files of releases that were made elsewhere. The journal has the
                rest.
        """
        record = ledger_record(self.ledger, self.id, read_spent(previous))
        if format not in FORMATS:
            raise PrivtabError(f"format must be one of {FORMATS}, not {format!r}.")
        if format == "xlsx":
            require_fit(self.hierarchy, self.categories)
        of_rows = "parquet" if format == "parquet" else "csv"
        files = {"counts": f"counts.{format}", "measurements": f"measurements.{of_rows}"}
        rows = _Rows(self, guard_text=of_rows == "csv")
        public = Public(
            self.hierarchy, self.categories, self.by_level, self.measurements, self.margins
        )
        with new_folder(Path(folder)) as scratch:
            if format == "xlsx":
                write_workbook(scratch / files["counts"], public, record, zeros=zeros)
            else:
                rows.write(scratch / files["counts"], rows.schema(), rows.counts(zeros))
            rows.write(
                scratch / files["measurements"], rows.schema(noisy=True), rows.measurements()
            )
            (scratch / "README.md").write_text(readme(public, record, files), "utf-8")
            write_ledger(scratch, record)


class _Rows:
    def __init__(self, release: CountRelease, *, guard_text: bool) -> None:
        self._release, hierarchy = release, release.hierarchy
        guard = as_text if guard_text else list
        codes = hierarchy.codes or [np.arange(size).astype(str) for size in hierarchy.sizes[1:]]
        labels = [*codes, *release.categories.values()]
        self._names = guard([*hierarchy.levels, *release.categories])
        self._labels = [pa.array(guard(list(each)), pa.string()) for each in labels]
        self._is_ascii = all(map(str.isascii, chain(self._names, *labels)))
        self._parents = [hierarchy.parents(depth) for depth in range(1, len(hierarchy.sizes))]
        shape = [len(values) for values in release.categories.values()]
        self._cell_labels = list(np.indices(shape).reshape(len(shape), -1)) if shape else []

    def schema(self, *, noisy: bool = False) -> pa.Schema:
        measured = [("noisy_count", pa.int32()), ("noise_scale", pa.float64())]
        counts = ("count", *(MARGIN_COLUMNS if self._release.margins else ()))
        own = measured if noisy else [(name, pa.int32()) for name in counts]
        return pa.schema([*((name, pa.string()) for name in self._names), *own])

    def write(self, path: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
        is_csv = path.suffix == ".csv"
        open_writer = pyarrow.csv.CSVWriter if is_csv else pyarrow.parquet.ParquetWriter
        with path.open("wb") as file:
            if is_csv and not self._is_ascii:  # without the mark, Excel assumes a legacy encoding
                file.write(codecs.BOM_UTF8)
            with open_writer(file, schema) as writer:
                for batch in batches:
                    writer.write_batch(batch)

    def counts(self, zeros: bool) -> Iterator[pa.RecordBatch]:
        for depth, table in enumerate(self._release.by_level):
            for first, block in _blocks(table, "Writing counts"):
                areas, cells = np.nonzero(np.ones_like(block) if zeros else block)
                columns = [*self._keys(depth, first + areas, cells), block[areas, cells]]
                if margins := self._release.margins:
                    columns += [end[areas, cells] for end in margins[depth].bounds(block, first)]
                yield pa.record_batch(columns, schema=self.schema())

    def measurements(self) -> Iterator[pa.RecordBatch]:
        """A total's categories are blank. A zero is a measurement too, so none is left out."""
        found = self._release.measurements
        for depth, (cells, totals) in enumerate(zip(found.cells, found.totals, strict=True)):
            yield from self._noisy(depth, cells, is_total=False)
            yield from self._noisy(depth, totals, is_total=True)

    def _noisy(self, depth: int, noisy: Noisy, *, is_total: bool) -> Iterator[pa.RecordBatch]:
        for first, block in _blocks(noisy.values, "Writing measurements"):
            measured = np.isfinite(noisy.scales[first : first + len(block), None])
            areas, cells = np.nonzero(np.broadcast_to(measured, block.shape))
            columns = self._keys(depth, first + areas, None if is_total else cells)
            columns += [block[areas, cells], noisy.scales[first + areas]]
            yield pa.record_batch(columns, schema=self.schema(noisy=True))

    def _keys(self, depth: int, areas: Array, cells: Array | None) -> list[pa.Array]:
        places: list[Array | None] = [None] * len(self._parents)
        blank = pa.nulls(len(areas), pa.string())
        for level in reversed(range(depth)):
            places[level], areas = areas, self._parents[level][areas]
        places += [None if cells is None else labels[cells] for labels in self._cell_labels]
        pairs = zip(self._labels, places, strict=True)
        return [blank if place is None else labels.take(place) for labels, place in pairs]


def _blocks(table: Array, label: str) -> Iterator[tuple[int, Array]]:
    step = max(1, _ROWS_AT_ONCE // table.shape[1])
    for first in with_progress(range(0, len(table), step), label):
        yield first, table[first : first + step]
