"""Spend a whole budget on questions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from privtab.common.storable import Storable
from privtab.data.reader.rows import Heading, Rows
from privtab.data.schema.table_schema import TableSchema
from privtab.data.values.fields import Field
from privtab.privacy.account import Account
from privtab.privacy.curator import Curator
from privtab.privacy.log import Log
from privtab.queries.answer import reach
from privtab.queries.buying import buy
from privtab.queries.families import family_of
from privtab.queries.measuring import jobs_of, measure
from privtab.queries.needs import needs_of
from privtab.queries.question import Question

_PURCHASE = 0.25  # of a table's weight: about what a column's groups or its range cost


class Asked(Storable):
    """The public facts in the log of a `query`. `columns` are those that the schema states."""

    heading: Heading
    columns: Mapping[str, Field]
    questions: tuple[Question, ...]


def ask(
    rows: Rows,
    heading: Heading,
    questions: Sequence[Question],
    schema: TableSchema,
    epsilon: float,
    delta: float | None,
    seed: int | None,
) -> Curator:
    """Returns the curator, with its finished log. `schema` holds only what is public."""
    curator = Curator(rows, empty_log(heading, questions, schema, epsilon, delta), seed=seed)
    ground = buy(curator, questions, schema, heading.separator)
    measure(curator, questions, ground, curator.account.left)
    return curator


def empty_log(
    heading: Heading,
    questions: Sequence[Question],
    schema: TableSchema,
    epsilon: float,
    delta: float | None,
) -> Log:
    """With the noise that gives the narrower intervals, and no delta unless it is of use."""
    used = tuple(dict.fromkeys(name for each in questions for name in each.columns))
    stated = {name: each for name, each in schema.columns.items() if name in used}
    facts = Asked(Heading(used, unit=heading.unit, share=heading.share), stated, tuple(questions))
    assumed = ["The column names, and a file's encoding, separator and header line, are public."]
    if stated:
        assumed.append(f"What the schema says of {', '.join(stated)} is declared public.")
    assumed.append("The questions and settings are taken as chosen without looking at these rows.")
    pure = Log(epsilon, None, heading.unit, public=facts, assumed=assumed)
    if not delta:
        return pure
    needs = needs_of(questions, schema).values()
    votes = sum(each.votes_on_labels + each.votes_on_format for each in needs)
    gaussian = replace(pure, delta=delta, open_votes=votes)
    tables = sum(family_of(job[0]).weight(job) for job in jobs_of(questions))
    tables += _PURCHASE * sum(each.votes_on_labels or each.outline for each in needs)
    normal, laplace = tables / (2 * Account(gaussian).budget), 2 * (tables / epsilon) ** 2
    if reach(0.95, normal) < reach(0.95, 0, laplace):
        return gaussian
    return replace(gaussian, laplace=True) if votes else pure
