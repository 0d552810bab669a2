"""Open a table that may be too large to hold, and offer its rows to a curator."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from privtab.common.errors import PrivtabError, concerning
from privtab.data.reader.folders.distinct import TooManyValues, distinct
from privtab.data.reader.folders.files import is_parquet
from privtab.data.reader.folders.folder import Batch, Folder
from privtab.data.reader.folders.values import are_unread, coded_texts, numbers_of
from privtab.data.reader.grids import Layout, naming_damage, plain_name
from privtab.data.reader.parquet import open_parquet
from privtab.data.reader.rows import Key, Rows, Source, Table, tallied_keys
from privtab.data.reader.text_table import TextTable, read_text_table
from privtab.data.values.fields import Format
from privtab.data.values.number_line import Values

_HELD_ROWS, _HELD_BYTES = 1_000_000, 2**27  # a larger Parquet file is quicker to read in batches
_MOST_HELD = 50_000_000  # rows of another kind of file, which take several GiB while they are read


def read_table(
    path: str | PathLike[str],
    used: Iterable[str],
    layout: Layout | None = None,
    scheduler: str | None = None,
) -> TextTable:
    """As `read_text_table`, but a folder or a large Parquet file gives a sample and its `folder`.

    The columns that are `used` must be sound in every file. Any other that is not is left out.
    """
    if not _is_large(file := Path(path), scheduler):
        return read_text_table(path, layout, most_rows=_MOST_HELD, confirming=True)
    folder, asked = Folder.at(file, scheduler), set(map(plain_name, used))
    folder.require(names := [name for name in folder.faults if plain_name(name) in asked])
    cells = folder.sample(names if len(names) >= len(asked) else [])  # a wrong name fails at once
    return TextTable(cells, str(path), folder.notes, None, folder.origin, folder.starts, folder)


def require_folder(table: TextTable, scheduler: str | None) -> None:
    if scheduler and not (table.folder and table.folder.scheduler == scheduler):
        raise PrivtabError("A scheduler needs the path of a Parquet file, or of a folder of them.")


def _is_large(path: Path, scheduler: str | None) -> bool:
    if path.is_dir():
        return True
    if not is_parquet(path):
        return False
    with concerning(path), naming_damage("Parquet"):
        rows = open_parquet(path).metadata.num_rows
    return bool(scheduler) or rows > _HELD_ROWS or path.stat().st_size > _HELD_BYTES


class FolderRows(Rows):
    """What a curator holds of a folder. Only a part that is `summed` may read single rows."""

    def __init__(self, table: Table) -> None:
        """Reads its columns through, so that damage is found before anything is spent."""
        super().__init__(table)
        assert table.text.folder
        self._folder, person = table.text.folder, table.heading.unit.person
        names = [x for x in table.heading.names if x in self._folder.faults and x != person]
        self._folder.summed(names, len)
        self._first = self._folder.head(1, names)

    def __len__(self) -> int:
        return len(self._folder)

    def tally(self, source: Source, key: Callable[[str], Key | None]) -> Counter[Key]:
        """Each text is judged once, unless there are too many to hold."""
        try:
            counts = self._table.text.counts(str(source))
        except TooManyValues:
            return super().tally(source, key)
        return tallied_keys(counts.index, counts.to_numpy(), key)

    def combinations(self, names: Sequence[str]) -> Counter[tuple[str, ...]]:
        texts, counts = distinct(self._folder, names, len(self))
        return Counter(dict(zip(texts.itertuples(False, None), counts.tolist(), strict=True)))

    def summed(self, part: Callable[[Rows], Any]) -> Any:
        part(trial := _BatchRows(self._first))
        return self._folder.summed(sorted(trial.read), partial(_of_batch, part))

    def _coded(self, source: Source) -> tuple[Any, Any]:
        raise RuntimeError("A query reads a folder through `summed` or `tally`.")


def _of_batch(part: Callable[[Rows], Any], batch: Batch) -> Any:
    return part(_BatchRows(batch))


class _BatchRows(Rows):
    """`read` has the names of the columns that have been asked for."""

    def __init__(self, batch: Batch) -> None:
        self._batch, self.read = batch, set[str]()
        self._values, self._kept = {}, WeakKeyDictionary()
        self._numbers: dict[tuple[Source, Format], Values] = {}
        self._texts: dict[Source, tuple[Any, Any]] = {}

    def __len__(self) -> int:
        return len(self._batch)

    def numbers(self, source: Source, format: Format) -> Values:
        if (source, format) not in self._numbers:
            self._numbers[source, format] = numbers_of(self._chunks(source), format)
        return self._numbers[source, format].copy()

    def unread(self, name: str, format: Format) -> NDArray[np.bool_]:
        return are_unread(self._chunks(name), self.numbers(name, format))

    def _coded(self, source: Source) -> tuple[Any, Any]:
        if source not in self._texts:
            texts = coded_texts(self._chunks(source))
            self._texts[source] = texts.indices.to_numpy(), np.asarray(texts.dictionary)
        return self._texts[source]

    def _chunks(self, name: Source) -> Any:
        assert isinstance(name, str)  # a rule's column serves a release alone
        self.read.add(name)
        return self._batch.columns[name]
