"""Answers as their users get them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import pandas as pd

from privtab.data.reader.rows import Rows
from privtab.queries.answering import Answered, answered, table_of
from privtab.queries.evidence import Evidence
from privtab.queries.question import Question
from privtab.steward.csv_file import write_csv

FORMAT = 1  # of answers.csv


@dataclass(frozen=True)
class Answers:
    parts: Sequence[Answered]
    evidence: Evidence

    @classmethod
    def of(
        cls,
        questions: Sequence[Question],
        evidence: Evidence,
        synthetic: Callable[[], Rows | None] = lambda: None,
    ) -> Self:
        return cls(answered(questions, evidence, synthetic), evidence)

    @cached_property
    def frame(self) -> pd.DataFrame:
        return table_of(self.parts)

    @cached_property
    def text(self) -> pd.DataFrame:
        return self.frame.fillna("").astype(str)

    def write(self, public: Path) -> None:
        """Every form, into a public folder."""
        self.save(public / "answers.csv")

    def save(self, path: Path) -> None:
        """In the form that the suffix names."""
        write_csv(path, self.text, ",")
