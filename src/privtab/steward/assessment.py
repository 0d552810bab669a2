"""The evidence on a synthetic table, from this or any other tool."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd

from privtab.common.files import new_folder
from privtab.common.versions import versioned
from privtab.data.inference import Conventions
from privtab.data.reader import TextTable
from privtab.report.case import Case, Question
from privtab.report.evidence import gather
from privtab.report.publishing import publish
from privtab.steward.intake import SchemaLike, as_text_table, take_in, take_in_like


@dataclass(frozen=True)
class Assessment:
    """Computed from private rows with no noise. `metrics` is the content of `metrics.json`."""

    metrics: dict[str, Any] = field(repr=False)
    _case: Case = field(repr=False)
    _question: Question = field(repr=False)

    @classmethod
    def of(cls, case: Case, question: Question) -> Self:
        return cls(gather(case, question), case, question)

    @property
    def findings(self) -> list[str]:
        return [finding["text"] for finding in self.metrics["findings"]]

    def write(self, folder: str | PathLike[str]) -> None:
        """Make `folder`, with `metrics.json`, the executed notebook and `report.html`."""
        write_report(self._case, self._question, Path(folder))


@versioned(1)
def assess(
    real: pd.DataFrame | TextTable,
    synthetic: pd.DataFrame | TextTable,
    *,
    holdout: pd.DataFrame | TextTable | None = None,
    schema: SchemaLike = None,
    target: str | None = None,
    sensitive: Sequence[str] = (),
    keys: Sequence[str] = (),
    decimal: str | None = None,
    dates: str | None = None,
) -> Assessment:
    """`real` is what the synthesizer saw, and `holdout` is real rows that it never saw."""
    question = Question.asked(target, sensitive, keys)
    case = open_case(real, synthetic, holdout, schema, question, Conventions(decimal, dates))
    return Assessment.of(case, question)


def open_case(
    real: pd.DataFrame | TextTable,
    synthetic: pd.DataFrame | TextTable,
    holdout: pd.DataFrame | TextTable | None,
    schema: SchemaLike,
    question: Question,
    conventions: Conventions,
) -> Case:
    real, synthetic = as_text_table(real, "real table"), as_text_table(synthetic, "synthetic table")
    intake = take_in(real, schema, conventions)
    intake.require(question)
    made = take_in_like(intake, synthetic, conventions)
    notes, control = [*intake.notes, *made.notes], None
    if holdout is not None:
        held = take_in_like(intake, as_text_table(holdout, "holdout"), conventions)
        notes, control = notes + list(held.notes), held.rows
    for name, each in intake.fields.items():
        if each.withheld and name in synthetic.cells:
            known = real.cells[name].cat.categories.difference([""])
            if share := synthetic.cells[name].isin(known).mean():
                notes.append(
                    f"Warning: {share:.1%} of the synthetic values of {name!r} ({each.kind}) occur "
                    "in the real table. No score below covers this column."
                )
    return Case(intake.rows, made.rows, control, intake.fields, tuple(notes))


def write_report(case: Case, question: Question, folder: Path) -> None:
    with new_folder(folder, private=True) as scratch:
        case.save(scratch)
        publish("report", scratch, question.parameters())
