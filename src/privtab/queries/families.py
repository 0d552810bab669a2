"""The three families of statistics. Each measures its questions, and answers them from a log."""

from collections.abc import Sequence
from typing import Protocol

from privtab.data.reader.rows import Rows
from privtab.privacy.curator import Curator
from privtab.queries import quantiles, regression, totals
from privtab.queries.answer import Answer
from privtab.queries.evidence import Evidence
from privtab.queries.known import Ground
from privtab.queries.question import Question
from privtab.queries.tally import Dimension


class Family(Protocol):
    """A *job* is the questions of one family about the same columns in the same groups."""

    def weight(self, job: Sequence[Question]) -> float:
        """Its claim on the budget, where a table of counts has 1."""

    def measure(
        self,
        curator: Curator,
        job: Sequence[Question],
        groups: Sequence[Dimension],
        ground: Ground,
        cost: float,
    ) -> None:
        """Spend `cost`, in the unit of the curator's account."""

    def answers(self, question: Question, evidence: Evidence) -> list[Answer]:
        """A line for each group. Those that the log does not determine have no interval."""

    def of_rows(self, question: Question, rows: Rows, evidence: Evidence) -> list[Answer]:
        """The same lines with no interval, from rows that may be read freely."""


def family_of(question: Question) -> Family:
    if question.statistic in ("ols", "logit"):
        return regression
    return quantiles if question.statistic in ("median", "quantile") else totals
