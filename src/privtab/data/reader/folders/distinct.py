"""The different texts in some columns of a folder, found by Arrow in one pass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from privtab.common.errors import PrivtabError
from privtab.data.reader.folders.folder import Batch, Folder
from privtab.data.reader.folders.values import coded_texts, row_texts

MOST_VALUES = 250_000  # of a column that makes groups; a column of amounts passes it in seconds


class TooManyValues(PrivtabError):
    """Found within the first few batches, before they fill the memory."""


@dataclass(frozen=True)
class _Distinct:
    """A line for each combination: its texts, its number of rows, and the place of the first."""

    names: Sequence[str]
    most: int
    lines: pa.Table

    def __add__(self, other: "_Distinct") -> "_Distinct":
        return replace(self, lines=pa.concat_tables([self.lines, other.lines])).merged()

    def merged(self) -> "_Distinct":
        keys = self.lines.column_names[:-2]
        lines = self.lines.group_by(keys, False).aggregate([("rows", "sum"), ("first", "min")])
        if len(lines) > self.most:
            raise TooManyValues(
                f"{' by '.join(map(repr, self.names))} has over {self.most:,} different values, "
                "which are too many groups. Use wider ones, such as bands."
            )
        texts = {key: lines[key].cast(pa.large_string()) for key in keys}
        sums = {"rows": lines["rows_sum"], "first": lines["first_min"]}
        return replace(self, lines=pa.table(texts | sums))


def distinct(
    folder: Folder, names: Sequence[str], most: int = MOST_VALUES, among: Sequence[str] = ()
) -> tuple[pd.DataFrame, "pd.Series[int]"]:
    """The first row with each combination of these columns' texts, and how many rows have it.

    With `among`, only those texts of a lone column are counted.
    """
    found = folder.summed(names, partial(_of_batch, names, most, pa.array(among)))
    lines = found.lines.sort_by("first")
    index = lines["first"].to_numpy() + 1
    texts = {x: lines[at].combine_chunks().dictionary_encode() for at, x in enumerate(names)}
    return pa.table(texts).to_pandas().set_axis(index), pd.Series(lines["rows"], index)


def counts_in(folder: Folder, name: str, among: Sequence[str] = ()) -> "pd.Series[int]":
    """How many rows have each text of one column. It is read only once."""
    if (key := (name, *among)) not in folder.found:
        texts, counts = distinct(folder, [name], among=among)
        folder.found[key] = counts.set_axis(texts[name].astype(object))
    return folder.found[key]


def _of_batch(names: Sequence[str], most: int, among: pa.Array, batch: Batch) -> _Distinct:
    columns, places = batch.columns, np.concatenate(batch.places)
    if len(among):
        texts = row_texts(columns[names[0]])
        is_among = pc.is_in(texts, among)
        coded, places = {"0": texts.filter(is_among)}, places[np.asarray(is_among)]
    else:
        coded = {str(at): coded_texts(columns[name]) for at, name in enumerate(names)}
    sums = {"rows": np.ones(len(places), np.int64), "first": places}
    return _Distinct(names, most, pa.table(coded | sums)).merged()
