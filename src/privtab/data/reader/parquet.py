"""Read a Parquet file."""

import io
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute

from privtab.common.errors import PrivtabError
from privtab.data.reader.grids import Grid, Layout, Origin, frame_texts, require_bytes, require_size

PARQUET = rb"PAR1([\x00-\x1f]|\Z)"  # how a file starts
NESTED = "lists or records"
_ROWS_AT_ONCE = 1000


def read_parquet(content: bytes, _: Layout, most_rows: int) -> Grid:
    """The grid of a Parquet file of at most `most_rows` rows, with any named index in front."""
    file = open_parquet(io.BytesIO(content))
    require_size(file.metadata.num_rows, file.metadata.num_columns, most_rows)
    for field in file.schema_arrow:
        if pa.types.is_nested(field.type):
            raise PrivtabError(
                f"Column {field.name!r} holds {NESTED}. Give each value its own column."
            )
    _require_unpacked_size(content, file.metadata)
    frame = frame_of(file.read())
    return Grid(frame_texts(frame), Origin("Parquet file"), names=list(map(str, frame.columns)))


def open_parquet(source: Any, **settings: Any) -> "pa.parquet.ParquetFile":
    from pyarrow.parquet import ParquetFile

    # In nanoseconds, Spark's year 9999 would overflow to 1816.
    return ParquetFile(source, coerce_int96_timestamp_unit="us", **settings)


def frame_of(table: pa.Table | pa.RecordBatch) -> pd.DataFrame:
    # As floats, long integers would lose digits as soon as one is missing.
    frame: pd.DataFrame = table.to_pandas(integer_object_nulls=True)
    levels = [name for name in frame.index.names if name and name not in frame]
    return frame.reset_index(levels) if levels else frame


def _require_unpacked_size(content: bytes, about: "pa.parquet.FileMetaData") -> None:
    """A text is stored once however many rows hold it, so its copies are counted unmade."""
    groups = [about.row_group(place) for place in range(about.num_row_groups)]
    require_bytes(sum(group.total_byte_size for group in groups))
    require_bytes(size := about.num_rows * sum(column.length for column in about.schema))
    for place, column in enumerate(about.schema):
        if column.physical_type != "BYTE_ARRAY":
            continue
        # Arrow cannot give the delta encodings as a dictionary.
        delta = any("DELTA" in name for each in groups for name in each.column(place).encodings)
        file = open_parquet(io.BytesIO(content), read_dictionary=None if delta else [place])
        rows = _ROWS_AT_ONCE if delta else max(about.num_rows, 1)
        for batch in file.reader.iter_batches(rows, range(len(groups)), [place]):
            texts = batch[0]
            if pa.types.is_dictionary(texts.type):
                lengths = pyarrow.compute.binary_length(texts.dictionary).take(texts.indices)
                size += lengths.sum().as_py() or 0
            else:
                size += texts.nbytes
            require_bytes(size)
