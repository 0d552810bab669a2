"""The answers to several questions, as one table."""

from collections.abc import Sequence

import pandas as pd

from privtab.queries.evidence import Evidence
from privtab.queries.families import family_of
from privtab.queries.question import Question

COLUMNS = ("statistic", "column", "estimate", "low", "high", "note")


def answer(questions: Sequence[Question], evidence: Evidence) -> pd.DataFrame:
    """A question leaves empty each column of groups that is not among its own."""
    groups = list(dict.fromkeys(name for each in questions for name in (*each.levels, *each.by)))
    lines = [
        dict.fromkeys(groups, "")
        | dict(zip(question.by, line.group, strict=True))
        | {"statistic": question.statistic}
        | line._asdict()
        for question in questions
        for line in family_of(question).answers(question, evidence)
    ]
    return pd.DataFrame(lines, columns=[*groups, *COLUMNS])
