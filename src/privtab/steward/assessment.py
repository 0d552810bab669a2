"""The evidence on a synthetic table, from this or any other tool."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd

from privtab.common.files import new_folder
from privtab.common.versions import versioned
from privtab.data.reader.guessed_words import require_borne_out, words_in
from privtab.data.reader.rows import Table, TableLike
from privtab.data.reader.text_table import TextTable
from privtab.data.schema.table_schema import SchemaLike, TableSchema
from privtab.report.case import Case, Question
from privtab.report.evidence import gather
from privtab.report.publishing import publish
from privtab.risk.identifiers import prolific_values, reused_identifiers
from privtab.steward.admission import stated
from privtab.steward.intake import file_named, take_in, take_in_like
from privtab.synthesizers.loglinear.synthesizer import tables_to_keep


@dataclass(frozen=True)
class Assessment:
    """The evidence on one synthetic table. It is computed from private rows with no noise.

    Attributes:
        metrics: The content of `metrics.json`.
    """

    metrics: dict[str, Any] = field(repr=False)
    _case: Case = field(repr=False)
    _question: Question = field(repr=False)

    @classmethod
    def of(cls, case: Case, question: Question) -> Self:
        """Gather the evidence on a `case`, for a `question`."""
        return cls(gather(case, question), case, question)

    @property
    def findings(self) -> list[str]:
        """The evidence in plain words, the gravest first."""
        return [finding["text"] for finding in self.metrics["findings"]]

    @property
    def verdict(self) -> dict[str, Any]:
        """Whether it is `safe`, what it is `fit_for`, its `columns`, and what to change `next`."""
        return dict(self.metrics["verdict"])

    def write(self, folder: str | PathLike[str]) -> None:
        """Make `folder`, with `metrics.json`, `report.ipynb` and `report.html`."""
        with new_folder(Path(folder), private=True) as scratch:
            self._case.save(scratch, self._question)
            publish(self._case, self._question, scratch, self.metrics)


@versioned(4)
def assess(
    real: TableLike,
    synthetic: TableLike,
    *,
    holdout: TableLike | None = None,
    schema: SchemaLike = None,
    target: str | None = None,
    sensitive: Sequence[str] = (),
    keys: Sequence[str] = (),
    keep: Sequence[Sequence[str]] = (),
    decimal: str | None = None,
    dates: str | None = None,
) -> Assessment:
    """Measure the utility and the risk of a synthetic table from any tool. The result is private.

    Args:
        real: The rows that the synthesizer saw. Each table is the path of a file, or a DataFrame.
        synthetic: Its output.
        holdout: Real rows that it never saw. Without them a leak cannot be measured.
        schema: A `TableSchema`, the path of one, or a mapping to `Quantity` and `Categories`.
        target: The column that users will predict.
        sensitive: The columns that must stay secret.
        keys: The columns that an attacker knows.
        keep: The tables that users will make, each a list of columns. Each gets a grade.
        decimal: The decimal mark, "." or ",", where the cells leave it open.
        dates: "dmy" or "mdy", where the cells leave it open.

    Example:
        >>> real = pd.DataFrame({"age": range(20, 60), "ill": ["no", "yes"] * 20})
        >>> assess(real, real).metrics["utility"]["marginal_error"]
        0.0
    """
    question = Question.asked(target, sensitive, keys, tables_to_keep(keep))
    case = open_case(real, synthetic, holdout, stated(schema, decimal, dates), question)
    return Assessment.of(case, question)


def open_case(
    real: TableLike,
    synthetic: TableLike,
    holdout: TableLike | None,
    schema: TableSchema,
    question: Question,
) -> Case:
    source, other = Table.of(real, "real table"), Table.of(synthetic, "synthetic table")
    _require_read_alike(source.text, other.text)
    case = take_in(source, schema, question)
    rows, notes = take_in_like(case, other.text, schema)
    about = {**case.about, **file_named("synthetic_file", other)}
    case = replace(case, synthetic=rows, notes=(*case.notes, *notes), about=about)
    if holdout is not None:
        _require_read_alike(source.text, unseen := Table.of(holdout, "holdout").text)
        rows, notes = take_in_like(case, unseen, schema)
        case = replace(case, control=rows, notes=(*case.notes, *notes))
    for name, each in case.fields.items():
        if each.withheld and name in other.text.cells:
            case = _with_reuse(case, name, source.text.cells[name], other.text.cells[name])
    return case


def _require_read_alike(first: TextTable, second: TextTable) -> None:
    """A wrong guess of an encoding would make the same label differ, and hide a copy."""
    for one, other in (second, first), (first, second):
        if one.origin and one.origin.encoding_guessed and words_in(other):
            require_borne_out(one.source, words_in(one), other)


def _with_reuse(case: Case, name: str, real: pd.Series, synthetic: pd.Series) -> Case:
    """No score covers an identifier or free text, so its values are looked for here."""
    rows, leak = reused_identifiers(real, synthetic)
    if leak:
        text = f"The column {name!r} repeats {rows:,} values that one real row alone holds."
        return case.cautioned([f"{text} Remove it, or fill it with invented values."], alarm=True)
    if share := synthetic.isin(real.cat.categories.difference([""])).mean():
        text = f"{share:.1%} of the synthetic values of {name!r} occur in the real table. Serial "
        text += "numbers and common words do that by chance, but no score covers this column."
        return case.cautioned([text])
    return case


def contradictions(real: pd.DataFrame, synthetic: pd.DataFrame, case: Case) -> list[str]:
    """An alarm for each column that publishes what seems to be one person with many rows.

    Both tables hold text. The `case` says which columns are numbers, and which have a public list.
    """
    alarms = []
    for name, each in case.fields.items():
        if each.format or name in case.declared:
            continue
        if found := prolific_values(real[name], synthetic[name]):
            (value, rows), *more = found.items()
            alarms.append(
                f"The column {name!r} has a different value in nearly every row, as names have. "
                f"But {value[:60]!r} is in {rows:,} rows, and is published"
                f"{f', as are {len(more):,} more' * bool(more)}. If it stands for a person, the "
                "guarantee does not protect them: give that column as --person. If not, give the "
                "column `kind: text` in a --schema."
            )
    return alarms
