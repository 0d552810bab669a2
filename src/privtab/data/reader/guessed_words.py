"""Hold a guess of a file's encoding to a second file, which must have some of the same words."""

import re
from collections.abc import Iterable, Set
from itertools import chain, filterfalse

from privtab.common.errors import PrivtabError
from privtab.data.reader.grids import tidy
from privtab.data.reader.text_table import TextTable

_WORD = re.compile(r"[A-Za-z\x80-\U0010ffff]+")


def foreign_words(texts: Iterable[str]) -> frozenset[str]:
    """The words of `texts` that are not ASCII, and so depend on the encoding."""
    words = (x for text in filterfalse(str.isascii, texts) for x in _WORD.findall(tidy(text)))
    return frozenset(filterfalse(str.isascii, words))


def words_in(table: TextTable) -> frozenset[str]:
    """The `foreign_words` of the names and the rows of `table`."""
    texts = (column.unique() for _, column in table.cells.items())
    return foreign_words(chain(map(str, table.cells), *texts))


def require_borne_out(source: str, guessed: Set[str], other: TextTable) -> None:
    """Refuse the `guessed` words of the file `source` if the `other` table has none of them."""
    if guessed and guessed.isdisjoint(words_in(other)):
        raise PrivtabError(
            f"{source} is not Unicode, and the guess of its encoding may be wrong: it gives "
            f"{sorted(guessed)[:3]}, and {other.source} has none of its words. Save it as UTF-8."
        )
