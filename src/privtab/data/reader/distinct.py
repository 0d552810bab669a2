"""The different texts in some columns of a folder, found by Arrow in one pass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from privtab.common.errors import PrivtabError
from privtab.data.reader.arrow_values import coded_texts
from privtab.data.reader.folder import Batch, Folder

MOST_VALUES = 1_000_000  # of a column that makes groups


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
            raise PrivtabError(
                f"{' by '.join(map(repr, self.names))} has over {self.most:,} different values, "
                "which are too many groups."
            )
        texts = {key: lines[key].cast(pa.large_string()) for key in keys}
        sums = {"rows": lines["rows_sum"], "first": lines["first_min"]}
        return replace(self, lines=pa.table(texts | sums))


def distinct(
    folder: Folder, names: Sequence[str], most: int = MOST_VALUES
) -> tuple[pd.DataFrame, "pd.Series[int]"]:
    """The first row with each combination of these columns' texts, and how many rows have it."""
    lines = folder.summed(names, partial(_of_batch, names, most)).lines.sort_by("first")
    index = lines["first"].to_numpy() + 1
    texts = {x: lines[at].combine_chunks().dictionary_encode() for at, x in enumerate(names)}
    return pa.table(texts).to_pandas().set_axis(index), pd.Series(lines["rows"], index)


def _of_batch(names: Sequence[str], most: int, batch: Batch) -> _Distinct:
    texts = {str(at): coded_texts(batch.columns[name]) for at, name in enumerate(names)}
    sums = {"rows": np.ones(len(batch), np.int64), "first": np.concatenate(batch.places)}
    return _Distinct(names, most, pa.table(texts | sums)).merged()
