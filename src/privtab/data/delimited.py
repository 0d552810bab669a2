"""Cut a CSV or TSV file into cells, so that no row can change how another is cut."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

import pyarrow as pa
import pyarrow.compute

from privtab.common.errors import PrivtabError
from privtab.data.decoding import decode
from privtab.data.grids import Grid, Layout, cells_of, in_blocks, require_size
from privtab.data.header import COMMENT_MARKS, SEARCHED_ROWS
from privtab.data.origin import Origin

_SEPARATORS = "\t|;,"  # a tie goes to the first, since commas also occur inside names
_QUOTE_ADVICE = (
    "Mend the line, or give --quotes literal if quotes in this file are ordinary characters"
)


def read_delimited(content: bytes, layout: Layout, most_rows: int) -> Grid:
    """The cells of a text file of at most `most_rows` lines, read as `layout` says."""
    require_size(max(content.count(b"\n"), content.count(b"\r")), 1, most_rows)
    text, encoding = decode(content, layout.encoding)
    separator = {"tab": "\t", "\\t": "\t"}.get(layout.separator or "", layout.separator)
    if hint := re.match(r'"?sep=(.)"?(?=[\r\n])', text):  # Excel's way to name the separator
        separator, text = separator or hint[1], text[hint.end() :]
    if separator and (len(separator) > 1 or separator in '"\r\n'):
        raise PrivtabError(f"A separator is one character, or 'tab', not {separator!r}.")
    separator = separator or _header_separator(text, layout.header_row)
    require_size(1, text.count(separator) // (text.count("\n") + text.count("\r") + 1))
    quoted = '"' in text and layout.quotes != "literal"
    rows = _quoted_rows(text, separator, checked=layout.quotes is None)
    cells, lengths = cells_of(in_blocks(rows) if quoted else _split(text, separator), most_rows)
    guessed = not (layout.encoding or encoding.startswith("utf"))
    notes = (f"Read as {encoding} (see --encoding).",) * guessed
    origin = Origin("delimited text", None, encoding, guessed, separator)
    return Grid(cells, origin, notes, lengths)


def _lines(text: str) -> io.TextIOWrapper:
    # StringIO would hold four bytes for each character.
    return io.TextIOWrapper(io.BytesIO(text.encode(errors="replace")), "utf-8", newline="")


def _header_separator(text: str, header_row: int | None) -> str:
    """Only the header's line is shown to the sniffer."""
    first = max((header_row or 0) - 1, 0)
    lines = [
        re.sub('"[^"]*"|["\']', "x", line[:10_000])  # a quoted separator separates nothing
        for line in islice(_lines(text), first, first + SEARCHED_ROWS)
        if header_row or not line.lstrip('"').startswith(COMMENT_MARKS)
    ]
    lines = [line for line in lines if set(line) & set(_SEPARATORS)]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    # Without a header the first line is someone's row, so it does not decide alone.
    deciding = lines[: 2 if header_row == 0 else 1]
    found = {sniffer.sniff(line, _SEPARATORS).delimiter for line in deciding}
    if len(found) > 1:
        raise PrivtabError("The first two rows have different separators. Give --separator.")
    return found.pop() if found else ","


def _split(text: str, separator: str) -> Iterator[pa.Array]:
    """Without quotes, a line is a row. Splitting it is much faster than parsing it."""
    file = _lines(text)
    while lines := file.readlines(2**20):
        yield pyarrow.compute.split_pattern(pa.array(lines, pa.large_string()), separator)


def _quoted_rows(text: str, separator: str, *, checked: bool) -> Iterator[list[str]]:
    lines: list[str] = []  # those of the current row

    def recorded() -> Iterator[str]:
        for line in _lines(text):
            lines.append(line)
            yield line

    reader = csv.reader(
        recorded(), delimiter=separator, skipinitialspace=separator != " ", strict=True
    )
    # An inch mark or a ditto mark, which would close a quote left open in any row above it.
    closing = re.compile(rf'(?:[^"]++|"")*+"(?:{re.escape(separator)}|[\r\n]|$)')
    try:
        for row in reader:
            swallows = len(lines) > 1 and _look_like_rows(lines, separator, len(row))
            if checked and (swallows or closing.match(lines[0])):
                raise PrivtabError(
                    f"Line {reader.line_num - len(lines[1:])} has a stray quote, which can join "
                    f"rows into one cell. {_QUOTE_ADVICE}, or --quotes enclose if the file is "
                    "right as it is."
                )
            lines.clear()
            yield row
    except csv.Error as error:
        raise PrivtabError(
            f"Line {reader.line_num - len(lines[1:])} has a quote that is never closed at the end "
            f"of a cell, or a cell that is too long ({error}). {_QUOTE_ADVICE}."
        ) from None


def _look_like_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether most of the lines that quotes joined have just the cells of a whole row."""
    whole = sum(line.count(separator) == width - 1 for line in lines)
    return whole >= 2 and whole > len(lines) / 2 and (width > 1 or len(lines) > 5)
