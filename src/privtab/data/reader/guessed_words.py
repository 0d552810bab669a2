"""Hold a guess of a file's encoding to a second file, which must have some of the same words."""

import re
from collections.abc import Iterable, Set
from itertools import chain, filterfalse

import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.data.reader.grids import tidy

_WORD = re.compile(r"[A-Za-z\x80-\U0010ffff]+")


def foreign_words(texts: Iterable[str]) -> frozenset[str]:
    """The words of `texts` that are not ASCII, and so depend on the encoding."""
    words = (x for text in filterfalse(str.isascii, texts) for x in _WORD.findall(tidy(text)))
    return frozenset(filterfalse(str.isascii, words))


def words_in(cells: pd.DataFrame) -> frozenset[str]:
    """The `foreign_words` of the names and the `cells` of a text table."""
    return foreign_words(chain(map(str, cells), *(cells[name].unique() for name in cells)))


def require_borne_out(source: str, guessed: Set[str], other: str, cells: pd.DataFrame) -> None:
    """Refuse the `guessed` words of the file `source` if the `cells` of the `other` have none."""
    if guessed and guessed.isdisjoint(words_in(cells)):
        raise PrivtabError(
            f"{source} is not Unicode, and the guess of its encoding may be wrong: it gives "
            f"{sorted(guessed)[:3]}, and {other} has none of its words. Save it as UTF-8."
        )
