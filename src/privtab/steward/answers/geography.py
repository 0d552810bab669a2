"""The public list of areas for a question's levels."""

from collections.abc import Sequence
from os import PathLike

import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.data.reader.rows import Rows
from privtab.data.reader.text_table import TextTable, noted, text_table
from privtab.queries.areas import PathVote
from privtab.queries.question import Question, columns_in

GeographyLike = str | PathLike[str] | pd.DataFrame | None


def public_areas(
    geography: GeographyLike, questions: Sequence[Question], private: TextTable | None = None
) -> pd.DataFrame | None:
    """The texts of the levels' columns. It may not be the `private` table in disguise."""
    if geography is None:
        return None
    from privtab.census.public_lists import read_geography, refuse_private_rows, with_names
    from privtab.census.tabulation import hierarchy_of

    if not (levels := list(dict.fromkeys(name for each in questions for name in each.levels))):
        raise PrivtabError("A geography lists the areas of --levels. Name those columns too.")
    if isinstance(geography, pd.DataFrame):
        areas = text_table(geography, "the geography")
    else:
        areas = noted(read_geography(geography, levels, private))
    hierarchy_of(areas, levels, local_codes=True)
    if private:
        refuse_private_rows(areas, "geography", levels, private, columns_in(questions))
    return with_names(areas, levels).cells[levels]


def require_within(areas: pd.DataFrame, questions: Sequence[Question], rows: Rows) -> None:
    """A row in no area would be missing from every total. The refusal is for the holder alone."""
    for levels in {each.levels for each in questions if each.levels}:
        counts = PathVote(levels).exact(rows)
        if outside := counts.keys() - set(areas[list(levels)].itertuples(False, None)):
            raise PrivtabError(
                f"The geography lacks the area of {sum(counts[x] for x in outside):,} rows, such "
                f"as {dict(zip(levels, min(outside), strict=True))}. Add it, or check that both "
                "files spell their codes alike, with the same leading zeros."
            )
