"""Have the holder state what is public and whom a row stands for: in a dialogue, or by flags."""

import argparse
import os
import shlex
import sys
from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, TextIO

from privtab.commands.reading import layout_of
from privtab.common.errors import PrivtabError

if TYPE_CHECKING:
    import pandas as pd

    from privtab.common.holding import Holding
    from privtab.data.reader.text_table import TextTable

ANSWERS_FORMAT = 1
_OFTEN = 20  # rows; in a column of names, fewer may be namesakes
_NO_HEADER = "If the file has no header, give --header-row 0."


def add_holder(parser: argparse.ArgumentParser) -> None:
    """Add the flags that state the unit, and those that say whose budget is spent."""
    add = parser.add_argument_group("whom a row stands for (asked in a terminal)").add_argument
    add("--one-row-each", action="store_true", help="each row is a different person")
    add("--person", metavar="COL", help="the column that tells people apart; never published")
    add(
        "--max-rows",
        type=int,
        metavar="K",
        help="with --person, rows kept of each; K times the noise",
    )
    add = parser.add_argument_group("the journal of the budget").add_argument
    add("--dataset", metavar="NAME", help="what the journal calls these people (default: the path)")
    words = "ledger.json of releases of the same people that were made elsewhere"
    add("--previous", nargs="+", action="extend", default=[], metavar="FILE", help=words)


def settle(
    options: argparse.Namespace,
    table: "TextTable",
    names: Sequence[str],
    given: Collection[str],
    *,
    doubts: Sequence[str],
    more: Sequence[str] = (),
) -> "Holding":
    """Show what is taken as public, and put the holder's answers into `options`, or refuse.

    `names` will be published, and `given` are those that the holder has written out. `more` are
    further lines to show, and `doubts` are signs that a person has several rows.
    """
    from privtab.data.reader.people import Cap
    from privtab.data.reader.statements import stated_holding, unstated

    cap = Cap.asked(options.person, options.max_rows, options.one_row_each)
    guessed = unstated(table, layout_of(options), {*names} <= {*given})
    has_unit = bool(cap or options.one_row_each)
    screen = _screen() if guessed or not has_unit else None
    shown = ["These are taken as public:", *(f"  {x}" for x in (*_facts(table, names), *more))]
    doubts = () if cap else doubts
    if screen:
        print(*shown, sep="\n", file=screen)
        _hold_dialogue(_Dialogue(screen), options, table, names, has_unit, doubts)
    elif guessed or not has_unit:
        raise PrivtabError(_refusal(options.typed, guessed, has_unit, [*shown, *doubts]))
    else:
        print(*shown, *doubts, sep="\n")
    return stated_holding(table, layout_of(options), options.dataset, options.one_row_each)


def doubts_about(cells: "pd.DataFrame") -> list[str]:
    """Signs that a person has several rows, shown while the holder can still act on them."""
    import pandas as pd

    from privtab.columns.repeats import repeat_warnings

    doubts = list(repeat_warnings(cells))
    for name, column in cells.items():
        sizes = column.value_counts()
        often = pd.Series([x for x in sizes.index[sizes >= _OFTEN] if any(map(str.isalpha, x))])
        if often.empty or not (sizes == 1).any():
            continue
        from privtab.risk.identifiers import prolific_values  # slow to import, and seldom needed

        for value, rows in list(prolific_values(column, often).items())[:1]:
            doubts.append(
                f"Warning: {name!r} has a different value in nearly every row, but {value[:60]!r} "
                f"in {rows:,}. If that is a person, --one-row-each does not protect them."
            )
    return doubts


def _facts(table: "TextTable", names: Sequence[str]) -> list[str]:
    assert table.origin
    return [
        f"The file: {'; '.join(table.origin.phrases())}",
        f"The column names: {', '.join(map(repr, names))}",
    ]


def _screen() -> TextIO | None:
    """Where a question would be seen, if there is someone to answer it."""
    if not (sys.stdin and sys.stdin.isatty()):
        return None
    return next((each for each in (sys.stdout, sys.stderr) if each and each.isatty()), None)


class _Dialogue:
    def __init__(self, screen: TextIO) -> None:
        self._screen = screen

    def say(self, text: str, end: str = "\n") -> None:
        print(text, end=end, file=self._screen, flush=True)

    def ask(self, question: str) -> str:
        self.say(question, end=" ")
        try:
            return input().strip()
        except EOFError:
            raise PrivtabError("The question was not answered.") from None

    def agrees(self, question: str) -> bool:
        """There is no default, so that a stray Enter confirms nothing."""
        while (answer := self.ask(f"{question} [y/n]").lower()) not in ("y", "yes", "n", "no"):
            pass
        return answer.startswith("y")


def _hold_dialogue(
    dialogue: _Dialogue,
    options: argparse.Namespace,
    table: "TextTable",
    names: Sequence[str],
    has_unit: bool,
    doubts: Sequence[str],
) -> None:
    from privtab.data.reader.statements import stated_holding
    from privtab.privacy import journal

    origin = table.origin
    assert origin
    holding = stated_holding(table, layout_of(options), options.dataset, False)
    if remark := journal.look_up(holding)[1]:
        dialogue.say(remark)
    facts = asdict(origin) | {"columns": list(table.cells)}
    del facts["encoding_guessed"], facts["sheet_chosen"]  # how a fact was found does not change it
    answers = journal.remembered(holding)
    if (answers.get("format"), answers.get("facts")) != (ANSWERS_FORMAT, facts):
        answers = {"format": ANSWERS_FORMAT, "facts": facts, "names": [], "unit": None}
    if {*names} <= {*answers["names"]}:
        dialogue.say("You have confirmed these before.")
    elif not dialogue.agrees("Are they right, with no person's data among them?"):
        raise PrivtabError(
            f"{_NO_HEADER} If it is in another row, give that row. See also --encoding and --sheet."
        )
    answers["names"] = sorted({*names, *answers["names"]})
    options.header_row, options.sheet = origin.header_row, origin.sheet
    options.encoding = origin.encoding if origin.encoding_guessed else options.encoding
    if not has_unit and (unit := answers["unit"]) and (unit["person"] or not doubts):
        flags = f"--person {unit['person']} --max-rows {unit['max_rows']}"
        dialogue.say(f"As you answered before: {flags if unit['person'] else '--one-row-each'}.")
    else:
        for doubt in doubts:
            dialogue.say(doubt)
        answers["unit"] = answers["unit"] if has_unit else _ask_unit(dialogue, table)
    if not has_unit:
        vars(options).update(answers["unit"], one_row_each=answers["unit"]["person"] is None)
    journal.remember(holding, answers)


def _ask_unit(dialogue: _Dialogue, table: "TextTable") -> dict[str, Any]:
    from privtab.data.reader.people import Cap

    if dialogue.agrees("Is each row a different person?"):
        return {"person": None, "max_rows": None}
    question = "Which column tells people apart? It is never published. (Enter if none does.)"
    while (person := dialogue.ask(question)) not in table.cells:
        if not person:
            raise PrivtabError(
                "A person's rows can be protected together only if a column tells whose they are. "
                "Add such a column, or keep one row of each person."
            )
        dialogue.say(f"The columns are {', '.join(map(repr, table.cells))}.")
    dialogue.say("K rows of a person need K times the noise. Choose K without looking at the rows.")
    while True:
        most = dialogue.ask("How many rows to keep of each, at most?")
        try:
            Cap.asked(person, int(most))
        except ValueError as error:
            dialogue.say(str(error) if isinstance(error, PrivtabError) else "Give a whole number.")
        else:
            return {"person": person, "max_rows": int(most)}


def _refusal(
    typed: Sequence[str], guessed: dict[str, Any], has_unit: bool, shown: list[str]
) -> str:
    lines, flags = (
        ["There is no terminal to ask in, so flags must state what is public.", *shown],
        [],
    )
    for name, value in guessed.items():
        flags += [f"--{name.replace('_', '-')}", str(value)]
    if "header_row" in guessed:
        lines.append(
            f"The names are published, so check that they are no person's data. {_NO_HEADER}"
        )
    if not has_unit:
        flags.append("--one-row-each")
        lines.append(
            "If a person can have several rows, give --person COL --max-rows K in place of "
            "--one-row-each."
        )
    end = typed.index("--") if "--" in typed else len(typed)
    command = " ".join(map(_quoted, ["privtab", *typed[:end], *flags, *typed[end:]]))
    return "\n".join([*lines, "If all of this is so, run:", f"  {command}"])


def _quoted(word: str) -> str:
    """A name that is not UTF-8 cannot be printed, so the shell is given its bytes."""
    if any("\udc80" <= each <= "\udcff" for each in word):
        return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(word)) + "'"
    return shlex.quote(word)
