"""`privtab query` and `privtab estimate`."""

import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from privtab.commands import flags
from privtab.commands.flags import command, flag, given
from privtab.commands.output import new_output, print_total, require_new, unfailing_output
from privtab.common.errors import PrivtabError

if TYPE_CHECKING:
    from privtab.queries.question import Question


@command(
    flags.TABLE + flags.EPSILON + flags.DELTA + flags.SCHEMA,
    flag("-o --output DIR", "a new or empty folder (default: NAME-answers)"),
    flags.QUESTION + flags.INTERVALS + flags.UNIT + flags.JOURNAL + flags.READING,
)
@unfailing_output()
def query(options: Namespace) -> None:
    """answer questions about a table, with intervals

    Spend a budget on counts, shares, sums, means, quantiles and regressions by group. The answers
    are differentially private, and public/ may be published.
    """
    from privtab.commands.holder import doubts_about, settle
    from privtab.commands.reading import read
    from privtab.privacy import journal
    from privtab.steward import querying
    from privtab.steward.admission import stated
    from privtab.steward.question_checks import require_columns

    with journal.telling_the_cost():
        options.output = new_output(options, "answers")
        names = list(dict.fromkeys(name for each in questions_in(options) for name in each.columns))
        options.schema = stated(options.schema, options.decimal, options.dates)
        table = read(options, confirming=True)
        require_columns(names, list(map(str, table.cells)), table.source)
        settle(options, table, names, names, doubts_about(table.cells))
        answers = querying.query(table, **given(options, querying.query))
        print(answers.to_string(index=False))
        print_total(json.loads((options.output / "public" / "ledger.json").read_bytes()))


@command(
    flag("folder DIR", "the output folder of a release or a query, or its public/"),
    flag("-o --output FILE", "a new .csv, .xlsx or .svg file (default: print CSV)", type=Path),
    flags.QUESTION + flags.INTERVALS,
)
def estimate(options: Namespace) -> None:
    """answer questions from a public folder

    Answer questions, with intervals, from all that a release or a query measured. It reads no
    private row, and spends no budget.
    """
    from privtab.steward.csv_file import stream_csv
    from privtab.steward.estimating import estimated

    require_new(options.output)
    intervals = {
        x: getattr(options, x) for x in ("level", "register") if getattr(options, x) is not None
    }
    answers = estimated(options.folder, questions_in(options), **intervals)
    if options.output:
        answers.save(options.output)
        print(f"Wrote {options.output}.")
    else:
        stream_csv(sys.stdout.buffer, answers.text, ",")


def questions_in(options: Namespace) -> "tuple[Question, ...]":
    """Those that the flags ask. It leaves the flags in the form of Python's arguments."""
    from privtab.queries.parsing import KEYS, read_questions

    for key in ("bands", "quantile"):
        lists: dict[str, list[str]] = {}
        for name, *numbers in getattr(options, key):
            if key == "bands" and name in lists:
                raise PrivtabError(f"--bands is given twice for {name!r}.")
            lists.setdefault(name, []).extend(numbers)
        setattr(options, key, lists)
    return read_questions(options.questions, **{key: getattr(options, key, ()) for key in KEYS})
