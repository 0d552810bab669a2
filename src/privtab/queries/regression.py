"""The family of regression."""

from collections.abc import Sequence

from privtab.data.reader.rows import Rows
from privtab.privacy.curator import Curator
from privtab.queries.answer import Answer
from privtab.queries.evidence import Evidence
from privtab.queries.known import Ground
from privtab.queries.question import Question
from privtab.queries.tally import Dimension


def weight(job: Sequence[Question]) -> float:
    raise NotImplementedError


def measure(
    curator: Curator,
    job: Sequence[Question],
    groups: Sequence[Dimension],
    ground: Ground,
    cost: float,
) -> None:
    raise NotImplementedError


def answers(question: Question, evidence: Evidence) -> list[Answer]:
    raise NotImplementedError


def of_rows(question: Question, rows: Rows, evidence: Evidence) -> list[Answer]:
    raise NotImplementedError
