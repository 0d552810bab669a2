"""Synthetic rows and noisy tables as CSV that a spreadsheet opens safely."""

import codecs
import csv
import io
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from privtab.common.files import replacing
from privtab.common.spreadsheet import as_text


def write_csv(path: Path, text: pd.DataFrame, separator: str) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        stream_csv(file, text, separator)


def stream_csv(file: BinaryIO, text: pd.DataFrame, separator: str) -> None:
    names, columns = as_text(text.columns), []
    plain = all(map(str.isascii, names))
    for _, cells in text.items():
        places, distinct = pd.factorize(cells)
        columns.append(pd.Index(as_text(distinct), dtype=object)[places])
        plain &= all(map(str.isascii, distinct))
    if not plain:  # without the mark, Excel reads UTF-8 as the local code page
        file.write(codecs.BOM_UTF8)
    encoded = io.TextIOWrapper(file, "utf-8", newline="")
    writer = csv.writer(encoded, delimiter=separator)
    writer.writerow(names)
    writer.writerows(zip(*columns, strict=True))
    encoded.detach()  # flushes, and leaves `file` open
