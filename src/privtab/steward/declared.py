"""The questions that a release declares: their refusals, and their answers."""

from dataclasses import replace

import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.data.reader.rows import Table
from privtab.data.reader.text_table import TextTable
from privtab.data.schema.table_schema import TableSchema
from privtab.privacy.unit import Unit
from privtab.queries.evidence import Evidence
from privtab.queries.parsing import QuestionsLike, read_questions
from privtab.queries.question import Question
from privtab.report.case import Case
from privtab.steward import answer_files
from privtab.steward.answer_files import Answers
from privtab.steward.question_checks import check_questions
from privtab.synthesizers.table_model import TableModel, contents_of


def checked(
    questions: QuestionsLike, table: TextTable, schema: TableSchema, unit: Unit
) -> tuple[Question, ...]:
    """Whatever is wrong with them is refused here, before any budget is spent."""
    found = read_questions(questions)
    if levels := next((each.levels for each in found if each.levels), None):
        raise PrivtabError(
            f"A release has no levels of areas. Ask for by: [{', '.join(levels)}] in their place, "
            "and its rows add up over them. `privtab query` takes --levels."
        )
    check_questions(found, table, schema, unit.person)
    return found


def answered(
    case: Case, members: Table, model: TableModel, text: pd.DataFrame
) -> tuple[Case, Answers]:
    log = contents_of(model).log
    answers = Answers.of(log.public.questions, Evidence(log))
    record = {**(case.ledger or {}), "answers_format": answer_files.FORMAT}
    return replace(case, ledger=record), answers
