"""The codes of a public list, from a file with one on each line or from a column of a table."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.data.reader.grids import Grid, Layout
from privtab.data.reader.header import COMMENT_MARKS, SEARCHED_ROWS, find_header
from privtab.data.reader.opening import read_grid

MOST_CODES = 200_000  # twice the size of ICD-10-CM
_MOST_ROWS = 5 * MOST_CODES  # a table may repeat its codes
_WHOLE_LINES = Layout(separator="\x1f")  # no text file has this separator
_OF_CODES = re.compile(r"(.*[ _-])?(codes?|values?|ids?)|.*コード", re.I)
_HEADING = re.compile(rf"{_OF_CODES.pattern}|(.*[ _-])?(name|label|description|title)s?|名称", re.I)
_NO_CODES = (*COMMENT_MARKS, "```")
_MARKS = (r"\d", "[a-z]", "[A-Z]", " ")  # a name tends to differ from the codes in one of these
_ALIKE = 0.98  # of the codes, for the first line to stand out from them


def read_code_list(
    path: Path, name: str, column: str | None, header: bool | None
) -> tuple[list[str], bool]:
    """The distinct codes for the column `name`, in order, and whether the encoding is a guess.

    They are in the file's first column, or in the one that is headed `column`. `header` says
    whether the first line holds names; with None, a first line that is in doubt is refused.
    """
    try:
        grid = read_grid(path, Layout(), _MOST_ROWS)
        if grid.origin.separator and not column and _is_plain_list(grid):
            grid = read_grid(path, _WHOLE_LINES, _MOST_ROWS)
        texts = _named(grid, column) if column else _first(grid, name, header)
        codes = list(dict.fromkeys(filter(None, texts)))
        if not 0 < len(codes) <= MOST_CODES:
            raise PrivtabError(f"It has {len(codes):,} codes. A list needs 1 to {MOST_CODES:,}.")
    except (PrivtabError, OSError) as error:
        advice = "No flag applies to a code list. The surest form is CSV in UTF-8."
        raise PrivtabError(f"{path}: {error} {advice}") from None
    return codes, grid.origin.encoding_guessed


def _is_plain_list(grid: Grid) -> bool:
    """Only a few lines have a separator, so it is a part of their codes: "Korea, South"."""
    return bool(0 < (grid.lengths[grid.filled_rows.index] > 1).mean() < 0.5)


def _named(grid: Grid, column: str) -> list[str]:
    if grid.names is not None and column in grid.names:
        return list(grid.texts[list(grid.names).index(column)])
    for place, row in enumerate(grid.texts[:SEARCHED_ROWS].to_numpy().tolist()):
        if grid.names is None and column in row:
            return [x for x in grid.texts.iloc[place + 1 :, row.index(column)] if x != column]
    raise PrivtabError(f"No column is headed {column!r}.")


def _first(grid: Grid, name: str, header: bool | None) -> list[str]:
    if grid.names is not None or grid.filled_rows.empty:
        return list(grid.texts.iloc[:, :1].to_numpy().ravel())
    leads = enumerate(grid.texts[0][:SEARCHED_ROWS], 1)
    marked = (row for row, text in leads if text.startswith(_NO_CODES))
    first, top = find_header(replace(grid, comments=frozenset(marked)), Layout())
    texts = grid.texts.loc[first:, top.index(next(filter(None, top)))]
    if not (lines := [text for text in texts if text and not text.startswith(_NO_CODES)]):
        return []
    lead, *rest = lines
    likely = [x for x in top if x.casefold() == name.casefold() or _OF_CODES.fullmatch(x)]
    if header is not False and likely and lead not in likely:
        raise PrivtabError(
            f"The first column is headed {lead!r}, but the codes may be under {likely[0]!r}. "
            "Name theirs with `values_column`."
        )
    if header is None:
        header = lead.casefold() == name.casefold() or bool(_HEADING.fullmatch(lead))
        if not header and (any(map(_HEADING.fullmatch, top)) or _stands_out(lead, rest)):
            raise PrivtabError(
                f"Row {first}, {lead!r}, could be a header or a code. Add `values_header: true` "
                "or `values_header: false` to the schema."
            )
    return [code for code in rest if code != lead] if header else [lead, *rest]


def _stands_out(lead: str, rest: list[str]) -> bool:
    codes = pd.Series(rest[:1000], dtype=object)
    return len(codes) > 2 and any(
        (codes.str.contains(mark) != bool(re.search(mark, lead))).mean() > _ALIKE for mark in _MARKS
    )
