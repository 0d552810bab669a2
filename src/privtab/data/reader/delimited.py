"""Cut a CSV or TSV file into texts, so that no row can change how another is cut."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute

from privtab.common.errors import PrivtabError
from privtab.data.reader import grids
from privtab.data.reader.decoding import decode
from privtab.data.reader.grids import Grid, Layout, Origin, in_blocks, require_size, texts_of
from privtab.data.reader.header import COMMENT_MARKS, SEARCHED_ROWS

_SEPARATORS = "\t|;,"  # a tie goes to the first, since commas also occur inside names
# A mark in these separates nothing, as in `insured (0=no; 1=yes)`.
_ENCLOSED = re.compile(r'"[^"]*"|\([^()\t]*\)|\[[^][\t]*\]|（[^（）\t]*）')
# Such as `# of visits,age`. Prose has a space after its comma, or a colon before it.
_NAMES_WITH_A_HASH = re.compile(r"# [^:=]*(\t|[|;,](?! |\d{3}))")
_QUOTE_ADVICE = (
    "Mend the line, or give --quotes literal if quotes in this file are ordinary characters"
)


def within_limits(pieces: Iterable[bytes], most_rows: int) -> Iterator[bytes]:
    """Pass on the `pieces` of a text, until it is over `most_rows` or another limit."""
    marks = b"\n\r" + _SEPARATORS.encode()
    counts, line = np.zeros(len(marks), np.int64), 0  # `line` is the length of the last one so far
    for piece in pieces:
        ends = [at for end in b"\n\r" for at in (piece.find(end), piece.rfind(end)) if at >= 0]
        if line + min(ends, default=len(piece)) > grids.MOST_LINE_BYTES:
            raise PrivtabError(f"A line is over the limit of {grids.MOST_LINE_BYTES >> 20} MiB.")
        line = len(piece) - 1 - max(ends) if ends else line + len(piece)
        counts += [np.count_nonzero(np.frombuffer(piece, np.uint8) == mark) for mark in marks]
        require_size(int(counts[:2].max()), 1, most_rows)
        if counts[2:].max() > grids.MOST_TEXTS:
            raise PrivtabError(f"The file is over the limit of {grids.MOST_TEXTS:,} cells.")
        yield piece


def read_delimited(content: bytes, layout: Layout, most_rows: int) -> Grid:
    """The grid of a text file of at most `most_rows` lines, read as `layout` says."""
    text, encoding = decode(content, layout.encoding)
    if (at := text.find("\0")) >= 0:
        line = text.count("\n", 0, at) + 1
        raise PrivtabError(
            f"Line {line} has a NUL byte: it is damaged, or this is a binary file, not a text "
            "file. If it is UTF-16, give --encoding utf-16-le."
        )
    separator = {"tab": "\t", "\\t": "\t"}.get(layout.separator or "", layout.separator)
    if hint := re.match(r'"?sep=(.)"?(?=[\r\n])', text):  # Excel's way to name the separator
        separator, text = separator or hint[1], text[hint.end() :]
    if separator and (len(separator) > 1 or separator in '"\r\n'):
        raise PrivtabError(f"A separator is one character, or 'tab', not {separator!r}.")
    comments = frozenset(_comment_lines(text) if layout.header_row is None else ())
    if not separator and layout.header_row == 0:
        separator = _shared_separator(text)
    separator = separator or _header_separator(text, layout.header_row or 1, comments)
    require_size(1, text.count(separator) // (text.count("\n") + text.count("\r") + 1))
    quoted = '"' in text and layout.quotes != "literal"
    rows = _quoted_rows(text, separator, checked=layout.quotes is None)
    texts, lengths = texts_of(in_blocks(rows) if quoted else _split(text, separator), most_rows)
    guessed = not (layout.encoding or encoding.startswith("utf"))
    origin = Origin("delimited text", None, encoding, guessed, separator)
    return Grid(texts, origin, lengths=lengths, comments=comments)


def _lines(text: str) -> io.TextIOWrapper:
    # StringIO would hold four bytes for each character.
    return io.TextIOWrapper(io.BytesIO(text.encode(errors="replace")), "utf-8", newline="")


def _comment_lines(text: str) -> Iterator[int]:
    """The numbers of the comment lines above the first other line that has a separator."""
    for number, line in _top_lines(text, 1):
        line = line.rstrip(f"{_SEPARATORS} \r\n")
        if line.startswith(COMMENT_MARKS) and not _NAMES_WITH_A_HASH.match(line):
            yield number
        elif set(line) & set(_SEPARATORS):
            return


def _header_separator(text: str, first: int, comments: frozenset[int]) -> str:
    """The strongest mark in the first line that has any. No other line has a say."""
    for line in (line for number, line in _top_lines(text, first) if number not in comments):
        if "\t" in line:  # which no name holds
            return "\t"
        if set(line) & set(_SEPARATORS):
            return max(_SEPARATORS, key=partial(_strength, line))
    return ","


def _shared_separator(text: str) -> str:
    """Without a header every line is someone's row, so all of them must agree."""
    text = re.sub('"[^"]*"', "x", text).replace("\r", "\n")
    used = [mark for mark in _SEPARATORS if mark in text]
    shared = [mark for mark in used if not re.search(rf"(?m)^(?! *$)[^{mark}\n]++$", text)]
    if len(shared) > 1:
        raise PrivtabError(f"Every row holds both of {shared[:2]}. Give --separator.")
    # If none is shared, the rows differ in length, and the odd one is refused by its number.
    return max(shared or used, key=text.count, default=",")


def _top_lines(text: str, first: int) -> Iterator[tuple[int, str]]:
    """Numbered lines from the `first`, without what they have in quotes or brackets."""
    for number, line in islice(enumerate(_lines(text), 1), first - 1, first + SEARCHED_ROWS):
        yield number, _ENCLOSED.sub("x", line[:10_000])


def _strength(line: str, mark: str) -> tuple[int, int]:
    """A mark before a space is more likely punctuation, as in `weight, kg`."""
    return line.count(mark) - line.count(f"{mark} "), line.count(mark)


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
    """Whether most of the lines that quotes joined have just the separators of a whole row."""
    whole = sum(line.count(separator) == width - 1 for line in lines)
    return whole >= 2 and whole > len(lines) / 2 and (width > 1 or len(lines) > 5)
