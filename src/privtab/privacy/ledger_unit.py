"""What a ledger says of the unit that it protects. No statement here depends on a row."""

from collections.abc import Iterator
from dataclasses import replace

from privtab.common.holding import Holding
from privtab.data.reader.people import Cap
from privtab.privacy.ledger import BudgetLedger

# What is exact, and the smallest change to the people that leaves it as it is.
INVARIANTS = {
    "total": ("The total number of people", "another area or category"),
    "table": ("The table of the whole territory", "another area"),
}


def change(person: str | None, invariant: str | None) -> str:
    """In words, the change to a table that a guarantee hides."""
    who = f"one person, with all the rows of their {person!r}" if person else "one person"
    if invariant:
        return f"move {who}{',' * bool(person)} to {INVARIANTS[invariant][1]}"
    return f"add or remove {who}" if person else BudgetLedger.neighbours


def with_unit(
    ledger: BudgetLedger, cap: Cap | None, holding: Holding, invariant: str | None
) -> BudgetLedger:
    """K is no part of the unit, so releases with different caps protect the same people."""
    person = cap.person if cap else None
    neighbours, outside = change(person, invariant), [*ledger.outside, *_stated(cap, holding)]
    if invariant:  # an exact figure shows whether a person was added; a move removes and adds one
        what = INVARIANTS[invariant][0].replace("people", "kept rows" if cap else "people")
        neighbours += f", at an epsilon of up to {2 * ledger.epsilon:g}"
        outside.append(
            f"{what} is exact. It is outside the guarantee, so adding or removing a person is not "
            f"hidden. What is hidden is to {neighbours}, which is twice the budget."
        )
    return replace(
        ledger,
        outside=tuple(outside),
        neighbours=neighbours,
        person=person,
        one_row_each=holding.one_row_each,
        invariant=invariant,
    )


def _stated(cap: Cap | None, holding: Holding) -> Iterator[str]:
    if holding.confirmed:
        yield f"The holder confirmed how the file is read: {'; '.join(holding.confirmed)}."
    if cap:
        yield (
            f"A person is taken to be the rows with one value of {cap.person!r}. At most "
            f"{cap.max_rows:,} of them were kept, at random, and no row without such a value. "
            "Every figure describes the kept rows."
        )
    elif holding.one_row_each:
        yield (
            "The holder stated that no person is in the data twice. A person who is in it k times "
            "gets about k times the epsilon."
        )
    else:
        yield (
            "Warning: the guarantee protects one row, not a person with several. A person with k "
            "rows gets about k times the epsilon."
        )
