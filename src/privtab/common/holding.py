"""Which data set some private rows belong to, and what their holder has stated about them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Holding:
    """It travels with the rows to their curator. The first three fields are never published.

    Attributes:
        columns: The names of all the columns.
        path: The file that the rows were read from.
        dataset: The holder's own name for them.
        one_row_each: The holder has stated that no person is in the table twice.
        confirmed: The facts about the file that the holder has stated or confirmed, in words.
    """

    columns: tuple[str, ...]
    path: str | None = None
    dataset: str | None = None
    one_row_each: bool = False
    confirmed: tuple[str, ...] = ()
