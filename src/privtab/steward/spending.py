"""Tell the holder what the journal has counted."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from privtab.common.documents import document
from privtab.privacy import journal
from privtab.privacy.totals import totals_of


def statement(dataset: journal.Dataset) -> str:
    """The entries of a data set, its totals and its cap."""
    totals = totals_of(dataset.releases) if dataset.entries else None
    left = max(0.0, round((dataset.cap or 0) - dataset.epsilon, 9))
    template = Path(__file__).with_name("statement.txt.jinja")
    return document(template, dataset=dataset, totals=totals, left=left)


@contextmanager
def telling_the_cost() -> Iterator[None]:
    """Note on whatever stops the block what it had spent by then."""
    before = len(journal.ENTERED_HERE)
    try:
        yield
    except BaseException as error:
        spent = "Epsilon {:g} was spent on {}, and the journal counts it."
        notes = [spent.format(*each) for each in journal.ENTERED_HERE[before:]]
        for note in notes or ["No budget was spent."]:
            if note not in getattr(error, "__notes__", ()):  # a command's block holds another
                error.add_note(note)
        raise
