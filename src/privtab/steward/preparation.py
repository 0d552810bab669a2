"""Set a table up for fitting: the rows that a synthesizer gets, and those kept for the report."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from privtab.columns.filled import refuse_filled
from privtab.common.errors import PrivtabError
from privtab.data.reader.people import dropped_note, people_of
from privtab.data.reader.rows import Table, TableLike
from privtab.data.reader.text_table import TextTable
from privtab.data.schema.table_schema import TableSchema, bounded, skipped_note
from privtab.data.values.domains import Quantity
from privtab.data.values.fields import Field
from privtab.privacy.randomness import Randomness
from privtab.privacy.unit import ROW, Unit
from privtab.report.case import Case, Question
from privtab.steward.intake import Intake, take_in, take_in_like
from privtab.synthesizers.loglinear.synthesizer import tables_to_keep
from privtab.synthesizers.table_model import TableModel, method_named, table_model

Mask = NDArray[np.bool_]
Kept = Sequence[Sequence[str]]
_CONTROL_STREAM, _CAP_STREAM = 8, 9


@dataclass(frozen=True)
class Preparation:
    """`fit` uses the members and the user's own statements. The exact reading serves the report."""

    members: Table
    schema: TableSchema
    target: str | None
    intake: Intake
    case: Case
    keep: Kept = ()

    @classmethod
    def of(
        cls,
        table: TableLike | Table,
        schema: TableSchema,
        question: Question,
        control: float,
        seed: int | None,
        unit: Unit = ROW,
        keep: Kept = (),
    ) -> Self:
        """Whatever is wrong with the request is refused here, before any budget is spent."""
        whole = Table.of(table)
        whole = replace(whole, heading=replace(whole.heading, unit=unit, share=1 - control))
        if unit.person:
            whole = _by_person(whole, unit.person)
            schema = replace(schema, columns={**schema.columns, unit.person: Field("identifier")})
        intake = take_in(whole.text, schema, by_person=unit.person is not None)
        intake.require(question, [name for each in keep for name in each])
        refuse_filled(whole.text, schema)
        members, aside = _parts(whole, control, seed)
        if not members.any():
            raise PrivtabError("The table has too few rows: none was left. Give --control 0.")
        real, others = (intake.rows[part].reset_index(drop=True) for part in (members, aside))
        case = intake.case(whole, schema)
        notes = case.notes
        if whole.people is not None:
            notes = (
                f"{dropped_note(whole.people, unit)} The report measures the kept rows.",
                *notes,
            )
        if skipped := skipped_note(schema):
            notes = (skipped, *notes)
        case = replace(case, real=real, control=others if len(others) else None, notes=notes)
        if whole.people is not None:
            case = replace(case, control_people=tuple(whole.people[aside].tolist()))
        return cls(
            whole.where(members),
            _spelling_sets_step(schema),
            question.target,
            intake,
            case,
            keep,
        )

    def fit(
        self, method: str, epsilon: float, delta: float, seed: int | None, device: str = "cpu"
    ) -> TableModel:
        kind = method_named(method)
        settings: dict[str, Any] = {"target": self.target, "device": device, "keep": self.keep}
        settings = {
            each.name: settings[each.name] for each in fields(kind) if each.name in settings
        }
        synthesizer = kind(epsilon=epsilon, delta=delta, schema=self.schema, **settings)
        with warnings.catch_warnings():  # the report says all of these
            warnings.filterwarnings("ignore", ".*(its schema lacks|left empty|the rule `)")
            synthesizer.fit(self.members, seed=seed)
        return table_model(synthesizer)

    def case_of(self, synthetic: pd.DataFrame) -> Case:
        """Synthetic text is read back as its users will read it."""
        text = TextTable(synthetic.astype("category"), "The synthetic table")
        return replace(
            self.case, synthetic=take_in_like(self.intake, text, self.schema.conventions).rows
        )


def kept_for(methods: Sequence[str], keep: Kept) -> Kept:
    """The tables to keep, which at least one of the methods must be able to use."""
    tables = tables_to_keep(keep)
    if tables and not any(x.name == "keep" for each in methods for x in fields(method_named(each))):
        raise PrivtabError(
            f"Only LogLinear can keep tables, not {' or '.join(methods)}. "
            "Use that method, or leave --keep out."
        )
    return tables


def _by_person(table: Table, person: str) -> Table:
    """The person column is emptied, so that no query can read it."""
    people, cells = people_of(table.text, person), table.text.cells.copy(deep=False)
    cells[person] = pd.Categorical.from_codes(np.zeros(len(cells), int), pd.Index([""]))
    return replace(table, text=replace(table.text, cells=cells), people=people)


def _parts(table: Table, control: float, seed: int | None) -> tuple[Mask, Mask]:
    """The members and the control rows. Each unit has its own coins, and changes no other's."""
    coins, people = Randomness(seed, _CONTROL_STREAM), table.people
    if people is None:
        aside = coins.uniform(len(table)) < control
        return ~aside, aside
    kept = table.heading.unit.kept(people, Randomness(seed, _CAP_STREAM).uniform(len(table)))
    aside = coins.uniform(people.max() + 1)[people] < control
    return kept & ~aside, kept & aside


def _spelling_sets_step(schema: TableSchema) -> TableSchema:
    """In a release, a `Quantity` that keeps the default step gives the bounds alone."""
    columns = dict(schema.columns)
    for name, each in columns.items():
        if isinstance(own := each.domain, Quantity) and own.step == 1 and not each.format:
            columns[name] = replace(each, domain=bounded(None, own.low, own.high, own.missing))
    return replace(schema, columns=columns)
