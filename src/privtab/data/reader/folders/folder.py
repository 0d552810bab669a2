"""A table in Parquet files, of which only a batch of rows is held at a time.

All that is computed from it is a sum over batches. So the same code runs in threads or on Dask, and
gives the same whole numbers however the rows are divided among files.
"""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pandas.api.types import union_categoricals

from privtab.common.cluster import in_turn
from privtab.common.errors import PrivtabError
from privtab.common.progress import with_progress
from privtab.data.reader.folders.files import ParquetFile, column_faults, parquet_files
from privtab.data.reader.folders.values import coded_texts
from privtab.data.reader.grids import MOST_COLUMNS, Origin, categorical, require_size

MOST_FOLDER_ROWS = 500_000_000  # the queries' sums stay exact, and a flag for each row fits
BATCH_ROWS = 2**20  # enough to outweigh the work on a list of 200,000 areas
_SAMPLE_ROWS, _SAMPLE_CELLS = 50_000, 1_000_000  # about a second's work on their texts


class Piece(NamedTuple):
    """Neighbouring row groups of a file, the table's rows before them, and which rows are kept."""

    file: ParquetFile
    groups: Sequence[int]
    before: int
    kept: NDArray[np.bool_] | None


@dataclass
class Batch:
    """Some rows, as the chunks of each column. `places` are theirs in the table, from 0."""

    columns: dict[str, list[pa.Array]]
    places: list[NDArray[np.int64]] = field(default_factory=list)

    def __len__(self) -> int:
        return sum(map(len, self.places))

    def cells(self) -> pd.DataFrame:
        """As a `TextTable` has them."""
        coded = {name: coded_texts(chunks) for name, chunks in self.columns.items()}
        texts = {
            name: categorical(each.indices.to_numpy(), np.asarray(each.dictionary))
            for name, each in coded.items()
        }
        return pd.DataFrame(texts, np.concatenate(self.places) + 1)


@dataclass(frozen=True)
class Folder:
    """The files of a folder, or one large file.

    Attributes:
        faults: Each column, with the reason why it cannot be read, if there is one.
        scheduler: The address of the Dask scheduler whose workers make the partial sums.
        kept: Whether each row counts, if some do not.
        found: Counts of these very rows, kept to save a pass.
    """

    files: Sequence[ParquetFile]
    faults: Mapping[str, str | None]
    origin: Origin
    notes: tuple[str, ...]
    scheduler: str | None = None
    kept: NDArray[np.bool_] | None = None
    found: dict[Any, "pd.Series[int]"] = field(default_factory=dict, init=False)

    @classmethod
    def at(cls, path: Path, scheduler: str | None = None) -> Self:
        files, notes = parquet_files(path)
        origin = Origin("folder of Parquet files" if path.is_dir() else "Parquet file")
        folder = cls(files, column_faults(files), origin, tuple(notes), scheduler)
        if len(folder) > MOST_FOLDER_ROWS or len(folder.faults) > MOST_COLUMNS:
            limits = f"{MOST_FOLDER_ROWS:,} rows or {MOST_COLUMNS:,} columns"
            raise PrivtabError(f"{path} is over the limit of {limits}.")
        return folder

    def __len__(self) -> int:
        if self.kept is not None:
            return int(np.count_nonzero(self.kept))
        return self.files[-1].before + sum(self.files[-1].sizes)

    @property
    def starts(self) -> list[tuple[int, str]]:
        return [(each.before, each.name) for each in self.files]

    def require(self, names: Iterable[str]) -> None:
        if fault := next(filter(None, map(self.faults.get, names)), None):
            raise PrivtabError(fault)

    def renamed(self, names: Mapping[str, str]) -> Self:
        """With the columns that are keys of `names` called by its values."""
        stored = {new: old for old, new in names.items()}
        return replace(self, files=[replace(x, stored=x.stored | stored) for x in self.files])

    def whole(self, most_rows: int, names: Sequence[str] = ()) -> pd.DataFrame:
        """Every row's texts, of all the columns unless some are named."""
        self.require(names := names or list(self.faults))
        require_size(len(self), len(names), most_rows)
        parts = self.summed(names, lambda batch: [batch.cells()])
        texts = {name: union_categoricals([each[name] for each in parts]) for name in names}
        return pd.DataFrame(texts, np.concatenate([each.index for each in parts]))

    def head(self, rows: int, names: Sequence[str]) -> Batch:
        """The first `rows`, and perhaps as many more."""
        return next(_batches(chain(*self._stretches()), names, rows, rows))

    def sample(self, used: Sequence[str]) -> pd.DataFrame:
        """Random rows of the `used` columns, which takes a pass, beside the head of the others."""
        sound = [name for name, fault in self.faults.items() if not fault]
        rows = min(len(self), _SAMPLE_ROWS, _SAMPLE_CELLS // len(self.faults))
        cells = self.head(rows, sound).cells()[:rows]
        if used and rows < len(self):
            kept = np.zeros(len(self), bool)
            kept[np.random.default_rng(0).choice(len(self), rows, replace=False)] = True
            drawn = replace(self, kept=kept).whole(rows, used)
            cells = cells.set_axis(drawn.index)
            cells[used] = drawn
        return cells

    def batches(self, names: Sequence[str], label: str) -> Iterator[Batch]:
        """All the rows in order, read on this machine."""
        for stretch in with_progress(self._stretches(), label):
            yield from _batches(stretch, names, BATCH_ROWS // 2, BATCH_ROWS)

    def partial_sums(self, names: Sequence[str], part: Callable[[Batch], Any]) -> Iterator[Any]:
        """One pass: for each stretch of rows in order, the sum of `part` over its batches."""
        stretches = self._stretches()
        sums = in_turn(partial(_summed, names, part), stretches, self.scheduler)
        return with_progress(sums, "Reading the rows", len(stretches))

    def summed(self, names: Sequence[str], part: Callable[[Batch], Any]) -> Any:
        return reduce(operator.add, self.partial_sums(names, part))

    def _stretches(self) -> list[list[Piece]]:
        """Each is a task. A row group can be read only from its start, so it is never divided."""
        stretches = defaultdict[int, list[Piece]](list)
        for file in self.files:
            starts = np.cumsum([file.before, *file.sizes]).tolist()
            tasks = [start // (2 * BATCH_ROWS) for start in starts]
            for task, (*groups,) in groupby(range(len(file.sizes)), tasks.__getitem__):
                start, stop = starts[groups[0]], starts[groups[-1] + 1]
                kept = None if self.kept is None else self.kept[start:stop]
                if stop > start and (kept is None or kept.any()):
                    stretches[task].append(Piece(file, groups, start, kept))
        return list(stretches.values())


def _batches(
    pieces: Iterable[Piece], names: Sequence[str], least: int, step: int
) -> Iterator[Batch]:
    """It reads `step` rows at a time. Each batch but the last has `least`, and none is empty."""
    batch = Batch({name: [] for name in names})
    for piece in pieces:
        done = 0
        for size, columns in piece.file.read(piece.groups, names, step):
            places = np.arange(piece.before + done, piece.before + done + size)
            if piece.kept is not None:
                kept = piece.kept[done : done + size]
                places, columns = places[kept], {k: v.filter(kept) for k, v in columns.items()}
            batch.places.append(places)
            for name, column in columns.items():
                batch.columns[name].append(column)
            done += size
            if len(batch) >= least:
                yield batch
                batch = Batch({name: [] for name in names})
    if len(batch):
        yield batch


def _summed(names: Sequence[str], part: Callable[[Batch], Any], stretch: list[Piece]) -> Any:
    return reduce(operator.add, map(part, _batches(stretch, names, BATCH_ROWS // 2, BATCH_ROWS)))
