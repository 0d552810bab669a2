"""A private synthetic copy of a table, with its model and ledger."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.common.files import new_folder, replacing
from privtab.common.methods import METHODS
from privtab.common.versions import versioned
from privtab.data.inference import Conventions
from privtab.data.reader import TextTable
from privtab.data.spreadsheet import as_text
from privtab.privacy.ledger import BudgetLedger, check_budget
from privtab.privacy.ledger_file import ledger_record, new_id, read_spent, write_ledger
from privtab.privacy.randomness import Randomness
from privtab.report.case import Case, Question
from privtab.report.publishing import publish
from privtab.steward.assessment import Assessment
from privtab.steward.fitting import fit_table
from privtab.steward.intake import (
    MOST_ROWS,
    Intake,
    SchemaLike,
    as_text_table,
    take_in,
    with_types_of,
)
from privtab.steward.model import TableModel, method_named

_CONTROL_STREAM = 8


@dataclass(frozen=True)
class Release:
    """`synthetic`, `model` and `ledger` may be published. The object also holds private rows."""

    synthetic: pd.DataFrame = field(repr=False)
    model: TableModel = field(repr=False)
    _text: pd.DataFrame = field(repr=False)
    _separator: str = field(repr=False)
    _case: Case = field(repr=False)
    _question: Question = field(repr=False)

    @property
    def ledger(self) -> BudgetLedger:
        return self.model.ledger

    @property
    def total(self) -> dict[str, float]:
        """The `epsilon` and `delta` of this release and the previous ones together."""
        return dict(self._record["total"])

    @property
    def notes(self) -> tuple[str, ...]:
        return self._case.notes

    def assess(self) -> Assessment:
        """Against the control rows. The result is private."""
        return Assessment.of(self._case, self._question)

    def write(self, folder: str | PathLike[str]) -> None:
        """Make `public/` and `private/`. The release is saved before its report is attempted."""
        with new_folder(Path(folder)) as scratch:
            _write_csv(scratch / "public" / "synthetic.csv", self._text, self._separator)
            self.model.save(scratch / "public" / "model.npz")
            write_ledger(scratch / "public", self._record)
            (scratch / "private").mkdir(mode=0o700)
            self._case.save(scratch / "private")
        try:
            publish("report", Path(folder, "private"), self._question.parameters())
        except PrivtabError as error:
            raise PrivtabError(
                f"{folder}/public is complete, but its report failed: {error}"
            ) from None

    @property
    def _record(self) -> dict[str, Any]:
        return dict(self._case.ledger or {})


@versioned(1)
def release(
    table: pd.DataFrame | TextTable,
    *,
    epsilon: float,
    delta: float = 1e-9,
    schema: SchemaLike = None,
    target: str | None = None,
    sensitive: Sequence[str] = (),
    keys: Sequence[str] = (),
    method: str = METHODS[0],
    rows: int | None = None,
    control: float = 0.1,
    previous: Iterable[str | PathLike[str]] = (),
    decimal: str | None = None,
    dates: str | None = None,
    seed: int | None = None,
) -> Release:
    """(epsilon, delta)-private for one row added or removed. With a seed it is an experiment.

    `control` is the chance that a row is set aside for the report. `previous` names the ledger
    files of earlier releases of the same people.
    """
    check_budget(epsilon, delta)
    method_named(method)
    if not 0 <= control <= 0.5:
        raise PrivtabError(f"control must be from 0 to 0.5, not {control}.")
    if rows is not None and not 0 < rows <= MOST_ROWS:
        raise PrivtabError(f"rows must be from 1 to {MOST_ROWS:,}, not {rows}.")
    spent = read_spent([previous] if isinstance(previous, str | PathLike) else previous)
    intake = take_in(as_text_table(table, "table"), schema, Conventions(decimal, dates))
    question = Question.asked(target, sensitive, keys)
    intake.require(question)
    members, others = set_aside(intake.rows, control, seed)
    model = fit_table(
        members,
        intake.fields,
        epsilon=epsilon,
        delta=delta,
        method=method,
        target=target,
        kept_share=1 - control,
        seed=seed,
    )
    drawn = model._draw(rows, seed)
    text = model._spell(drawn)
    record = ledger_record(model.ledger, new_id(), spent) | {
        "method": method,
        "columns": {name: str(each) for name, each in intake.fields.items()},
        "left_empty": model.left_empty,
    }
    notes = (*intake.notes, *_cautions(model, intake, delta))
    case = Case(members, drawn, others if len(others) else None, intake.fields, notes, record)
    synthetic = with_types_of(table, text) if isinstance(table, pd.DataFrame) else text
    return Release(synthetic, model, text, intake.separator, case, question)


def set_aside(rows: pd.DataFrame, share: float, seed: int | None) -> list[pd.DataFrame]:
    """By a coin per row, so that one row's presence changes no other row's part."""
    aside = Randomness(seed, _CONTROL_STREAM).uniform(len(rows)) < share
    if aside.all():
        raise PrivtabError("The table has too few rows: none was left to fit. Give --control 0.")
    return [rows[part].reset_index(drop=True) for part in (~aside, aside)]


def _cautions(model: TableModel, intake: Intake, delta: float) -> list[str]:
    notes = []
    if unlearned := [name for name in model.left_empty if intake.rows[name].notna().any()]:
        notes.append(
            "Warning: left empty, since no value was common enough to be learned: "
            f"{', '.join(unlearned)}. "
            "Give their bounds or categories in a public --schema, or raise epsilon."
        )
    if delta * len(intake.rows) > 0.1:
        notes.append("Warning: delta should be well below one over the number of rows.")
    return notes


def _write_csv(path: Path, text: pd.DataFrame, separator: str) -> None:
    names, columns = as_text(text.columns), []
    plain = all(map(str.isascii, names))
    for _, cells in text.items():
        places, distinct = pd.factorize(cells)
        columns.append(pd.Index(as_text(distinct), dtype=object)[places])
        plain &= all(map(str.isascii, distinct))
    # Without the mark, Excel reads UTF-8 as the local code page.
    encoding = "utf-8" if plain else "utf-8-sig"
    with replacing(path) as scratch, scratch.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(names)
        writer.writerows(zip(*columns, strict=True))
