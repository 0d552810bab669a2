"""Find the Parquet files of a folder, see that they are one table, and read them in batches."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from privtab.common.errors import PrivtabError, concerning
from privtab.common.progress import with_progress
from privtab.data.reader.folders.values import kind_of, plain_column
from privtab.data.reader.grids import NO_TABLE, naming_damage
from privtab.data.reader.parquet import NESTED, PARQUET, open_parquet

_HIDDEN = re.compile(r"\.|_[^=]*$|.*(\.crc|_\$folder\$)$")  # such as _SUCCESS, but not _id=1
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
_HIVE_GAP = "__HIVE_DEFAULT_PARTITION__"
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_BUFFER_BYTES = 2**20  # without a buffer, Arrow holds a row group's whole column


@dataclass(frozen=True)
class ParquetFile:
    """One file of a table.

    Attributes:
        name: What messages call it.
        path: Absolute, so that a worker finds it.
        stamp: Its size and time of change, when it was found.
        before: The table's rows in earlier files.
        sizes: The rows of each row group.
        kinds: What each column holds, in words.
        keys: The columns that its path gives, as `pref=01/` does.
        coded: The columns of text that are stored as codes, and are quickest to read so.
        stored: The file's name for each column that is called by another.
    """

    name: str
    path: str
    stamp: tuple[int, int]
    before: int
    sizes: Sequence[int]
    kinds: Mapping[str, str | None]
    keys: Mapping[str, str]
    coded: Sequence[str]
    stored: dict[str, str] = field(default_factory=dict)

    def read(
        self, groups: Sequence[int], names: Sequence[str], rows: int
    ) -> Iterator[tuple[int, dict[str, pa.Array]]]:
        """The columns `names` of these row `groups`, up to so many `rows` at a time."""
        own = {name: self.stored.get(name, name) for name in names}
        inside = [name for name in own.values() if name not in self.keys]
        due = sum(self.sizes[at] for at in groups)
        settings = {"buffer_size": _BUFFER_BYTES, "page_checksum_verification": True}
        with self._unchanged(), naming_damage("Parquet"):
            file = open_parquet(self.path, read_dictionary=self.coded, pre_buffer=False, **settings)
            for batch in file.iter_batches(rows, groups, inside, use_threads=False):
                batch.validate(full=True)
                due -= len(batch)
                yield len(batch), {name: self._column(batch, own[name]) for name in names}
            if due:
                raise ValueError("its footer gives another number of rows")

    def _column(self, batch: pa.RecordBatch, name: str) -> pa.Array:
        if name in self.keys:
            return pa.DictionaryArray.from_arrays(np.zeros(len(batch), np.int32), [self.keys[name]])
        return plain_column(batch, name)

    @contextmanager
    def _unchanged(self) -> Iterator[None]:
        """One person would cost more than the budget if two passes saw different rows."""
        with concerning(self.name):
            try:
                yield
            finally:
                if not os.path.exists(self.path):
                    raise PrivtabError("The file is gone, or a worker cannot see it at this path.")
                if _stamp(self.path) != self.stamp:
                    raise PrivtabError("The file has changed since it was first read.")


def parquet_files(path: Path) -> tuple[list[ParquetFile], list[str]]:
    """The files in or at `path` that have rows, in order of their names, and notes on others."""
    files, skipped, before, seen = [], list[Path](), 0, dict[Path, Path]()
    for each in with_progress(_walk(path, skipped) if path.is_dir() else [path], "Finding files"):
        if (first := seen.setdefault(each.resolve(), each)) != each:
            raise PrivtabError(f"{each} and {first} are one file, whose rows would count twice.")
        with concerning(each), naming_damage("Parquet"):
            file = _described(each, each.relative_to(path).parts[:-1], before)
        before += sum(file.sizes)
        files += [file] * any(file.sizes)
    if not files:
        raise PrivtabError(f"{path} has no Parquet file with any rows.")
    more = f" and {len(skipped) - 3:,} more" if skipped[3:] else ""
    named = ", ".join(str(each.relative_to(path)) for each in skipped[:3])
    return files, [f"Left out as hidden, or as having no bytes: {named}{more}."] * bool(skipped)


def column_faults(files: Sequence[ParquetFile]) -> dict[str, str | None]:
    """Every column of any file, with the reason why it cannot be read, if there is one."""
    names = dict.fromkeys(name for file in files for name in file.kinds)
    return {name: _fault(name, files) for name in names}


def _fault(name: str, files: Sequence[ParquetFile]) -> str | None:
    if lacking := next((x for x in files if name not in x.kinds), None):
        having = next(x for x in files if name in x.kinds)
        return f"{lacking.name} has no column {name!r}, which {having.name} has."
    kinds = {x.kinds[name]: x.name for x in reversed(files) if x.kinds[name]}
    if NESTED in kinds:
        return f"{kinds[NESTED]}: Column {name!r} holds {NESTED}. Give each value its own column."
    if len(kinds) > 1:  # the text 01 and the number 1 would be two areas
        where = ", but ".join(f"{kind} in {file}" for kind, file in reversed(kinds.items()))
        return f"Column {name!r} holds {where}. Save it as one type."
    return None


def _walk(folder: Path, skipped: list[Path]) -> Iterator[Path]:
    """What may hold rows, and yet is left out, is added to `skipped`."""
    for path in sorted(folder.iterdir()):
        if path.name in _LOGS:
            raise PrivtabError(
                f"{folder} is a {_LOGS[path.name]} table, whose files also hold rows that were "
                "replaced. Export it to a new folder of plain Parquet files."
            )
        if _HIDDEN.match(path.name) or NO_TABLE.search(path.name):
            skipped += [path] * (path.is_dir() or path.suffix in (".parquet", ".csv"))
        elif path.is_dir():
            yield from _walk(path, skipped)
        elif path.is_file() and not path.stat().st_size:
            skipped.append(path)
        elif is_parquet(path):
            yield path
        else:
            raise PrivtabError(
                f"{path} is not a Parquet file, and a folder is read whole. Move it elsewhere, or "
                "save it as Parquet."
            )


def is_parquet(path: Path) -> bool:
    if not path.is_file():  # a pipe can be read only once
        return False
    with path.open("rb") as file:
        return bool(re.match(PARQUET, file.read(5)))


def _described(path: Path, folders: Sequence[str], before: int) -> ParquetFile:
    stamp, file = _stamp(path), open_parquet(path)
    about, fields = file.metadata, file.schema_arrow
    if len({*fields.names}) < len(fields):
        raise PrivtabError("Two columns have the same name.")
    kinds = {x.name: kind_of(x.type) for x in fields if not _UNNAMED_INDEX.fullmatch(x.name)}
    pairs = (map(unquote, each.split("=", 1)) for each in folders if "=" in each)
    keys = {name: "" if text == _HIVE_GAP else text for name, text in pairs if name not in kinds}
    groups = [about.row_group(place) for place in range(about.num_row_groups)]
    coded = [
        column.path
        for place, column in enumerate(about.schema)
        if kinds.get(column.path) == "text" and all(_is_coded(x.column(place)) for x in groups)
    ]
    sizes = [each.num_rows for each in groups]
    kinds |= dict.fromkeys(keys, "text")
    return ParquetFile(str(path), str(path.resolve()), stamp, before, sizes, kinds, keys, coded)


def _is_coded(chunk: "pa.parquet.ColumnChunkMetaData") -> bool:
    """A text that is written out takes over four bytes. Arrow cannot give deltas as codes."""
    is_small = chunk.total_uncompressed_size < 4 * chunk.num_values
    return is_small and chunk.has_dictionary_page and "DELTA" not in "".join(chunk.encodings)


def _stamp(path: str | Path) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns
