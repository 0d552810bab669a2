"""Commands for a user's own table: release, assess, compare and schema."""

import argparse
import json
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from privtab.commands.holder import add_holder, doubts_about, settle
from privtab.commands.reading import add_layout, layout_of, noted, read
from privtab.commands.spending import print_total, spending, unfailing_output
from privtab.common.errors import PrivtabError
from privtab.common.methods import METHODS


def add_release(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Make a differentially private synthetic copy of a table. public/ may be published; "
        "private/ holds the report on it, and may not."
    )
    add = parser.add_argument
    add("file", metavar="FILE", help="a table in text, Excel, Parquet, Stata, SPSS or SAS")
    add("--epsilon", type=float, required=True, metavar="E", help="the whole budget")
    add("--delta", type=float, default=1e-9, metavar="D", help="default: 1e-9")
    add("--method", choices=METHODS, default=METHODS[0], help=f"default: {METHODS[0]}")
    add("--rows", type=int, metavar="N", help="rows to generate (default: a noisy count)")
    add(
        "--control",
        type=float,
        default=0.1,
        metavar="SHARE",
        help="set aside for the report (default: 0.1)",
    )
    add("--device", default="cpu", metavar="NAME", help="for a network: cpu (default), cuda, auto")
    _add_keep(parser)
    add_holder(parser)
    _add_check(parser)
    _add_shared(parser, "release")
    parser.set_defaults(action=_release)


def add_report(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Write the report of a release again, from its saved tables. It spends no budget."
    )
    parser.add_argument("folder", type=Path, metavar="DIR", help="the output folder of a release")
    _add_check(parser)
    parser.set_defaults(action=_report)


def add_assess(parser: argparse.ArgumentParser) -> None:
    parser.description = "Report on the utility and risk of a synthetic table from any tool."
    add = parser.add_argument
    add("file", metavar="REAL", help="the rows that the synthesizer saw")
    add("synthetic", metavar="SYNTHETIC", help="its output")
    add("--holdout", metavar="FILE", help="real rows that it never saw; needed to measure a leak")
    words = "the columns of a table that users will make, to grade; repeat it for each"
    add("--keep", nargs="+", action="append", default=[], metavar="COL", help=words)
    _add_check(parser)
    _add_shared(parser, "assessment")
    parser.set_defaults(action=_assess)


def add_compare(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Draw the privacy-utility frontier of a table. The result is private, and choosing from "
        "it is outside epsilon."
    )
    add = parser.add_argument
    add("file", metavar="FILE", help="a table in text, Excel, Parquet, Stata, SPSS or SAS")
    add(
        "--epsilons",
        type=float,
        nargs="+",
        default=[0.5, 2.0, 8.0],
        metavar="E",
        help="default: 0.5 2 8",
    )
    add(
        "--methods",
        nargs="+",
        choices=METHODS,
        help="default: LogLinear PrivateDiffusion",
    )
    add("--seeds", type=int, default=1, metavar="N", help="fits of each setting (default: 1)")
    add("--delta", type=float, default=1e-9, metavar="D", help="default: 1e-9")
    _add_keep(parser)
    _add_shared(parser, "comparison")
    parser.set_defaults(action=_compare)


def add_schema(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Draft a schema from the private rows. A release skips each entry until you have replaced "
        "it by public knowledge, and deleted its `draft: true`."
    )
    parser.add_argument("file", metavar="FILE", help="a table, as for release")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="a new file (default: print)"
    )
    add_layout(parser, conventions=True)
    parser.set_defaults(action=_schema)


def _add_check(parser: argparse.ArgumentParser) -> None:
    words = "exit with 3 if it is not safe, 4 if it or a column is unusable, 5 if safety is unknown"
    parser.add_argument("--check", action="store_true", help=words)


def _add_keep(parser: argparse.ArgumentParser) -> None:
    words = "the columns of a table that users will make; repeat it for each (LogLinear only)"
    parser.add_argument("--keep", nargs="+", action="append", default=[], metavar="COL", help=words)


def _add_shared(parser: argparse.ArgumentParser, noun: str) -> None:
    add = parser.add_argument
    add(
        "-o",
        "--output",
        type=Path,
        metavar="DIR",
        help=f"a new or empty folder (default: NAME-{noun})",
    )
    add("--schema", metavar="FILE", help="kinds, bounds and categories; see `privtab schema`")
    add("--target", metavar="COL", help="the column that users will predict")
    add("--sensitive", nargs="+", default=[], metavar="COL", help="the columns to keep secret")
    add("--keys", nargs="+", default=[], metavar="COL", help="the columns that an attacker knows")
    add_layout(parser, conventions=True)
    parser.set_defaults(noun=noun)


def _folder(options: argparse.Namespace) -> Path:
    from privtab.common.files import require_unused

    stem = os.fsencode(Path(options.file).name.partition(".")[0]).decode(errors="replace")
    folder = options.output or Path(f"{stem}-{options.noun}")
    if (folder / "public" / "ledger.json").exists():
        raise PrivtabError(
            f"{folder} is not an empty folder: it holds a finished release. `privtab report "
            f"{folder}` writes its report. Releasing into another folder spends epsilon again."
        )
    require_unused(folder)
    return Path(folder)


def _picked(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    shared = ("schema", "target", "keep", "sensitive", "keys", "decimal", "dates")
    return {name: getattr(options, name) for name in (*shared, *names)}


def _release(options: argparse.Namespace) -> int:
    from privtab.data.schema.table_schema import public_part
    from privtab.steward.intake import stated
    from privtab.steward.releasing import names_given, release

    with spending():
        folder, schema = _folder(options), stated(options.schema, options.decimal, options.dates)
        table = read(options.file, layout_of(options), confirming=True)
        declared = [
            f"From the schema, {name}: {field}{', with its bounds or values' * bool(field.domain)}"
            for name, field in public_part(schema).columns.items()
        ]
        declared += [f"From the schema, the rule {rule}" for rule in schema.rules]
        named = [options.target, options.person, options.sensitive, options.keys, *options.keep]
        given, doubts = names_given(schema, *named), doubts_about(table.cells)
        settle(options, table, list(table.cells.columns), given, doubts=doubts, more=declared)
        print(f"Fitting {options.method} to {options.file}...")
        picked = _picked(options, "epsilon", "delta", "method", "rows", "control", "device")
        picked |= _picked(options, "one_row_each", "person", "max_rows", "dataset", "previous")
        picked |= _picked(options, "header_row", "encoding", "sheet") | {"schema": schema}
        made = release(table, **picked)
        print("The columns of the release:")
        for name, field in made.model.fields.items():
            print(f"  {name}: {field}{' (left empty)' * (name in made.model.left_empty)}")
        made.write(folder)
        print_total(json.loads((folder / "public" / "ledger.json").read_bytes()))
        status = _print_findings(folder / "private")
        print(f"Only {folder / 'public'} may be published, and only if the answers above allow it.")
    return status if options.check else 0


@unfailing_output()
def _report(options: argparse.Namespace) -> int:
    from privtab.steward.releasing import finish_report

    status = _print_findings(finish_report(options.folder))
    return status if options.check else 0


@unfailing_output()
def _assess(options: argparse.Namespace) -> int:
    from privtab.report import Question
    from privtab.steward.assessment import open_case, write_report
    from privtab.steward.intake import stated

    folder = _folder(options)
    question = Question.asked(options.target, options.sensitive, options.keys, options.keep)
    real = read(options.file, layout_of(options))
    synthetic = _read_other(options.synthetic, options)
    holdout = _read_other(options.holdout, options) if options.holdout else None
    schema = stated(options.schema, options.decimal, options.dates)
    write_report(open_case(real, synthetic, holdout, schema, question), question, folder)
    status = _print_findings(folder)
    return status if options.check else 0


def _read_other(path: str, options: argparse.Namespace) -> Any:
    """Another tool may have written this file, so the flags apply only if it is unclear without."""
    from privtab.data.reader.grids import Layout
    from privtab.data.reader.text_table import read_text_table

    layout = layout_of(options) if options.header_row == 0 else Layout()
    try:
        table = read_text_table(path, layout)
    except PrivtabError:
        return read(path, layout_of(options))
    if options.encoding and table.origin and table.origin.encoding_guessed:
        return read(path, replace(layout, encoding=options.encoding))
    return noted(table)


@unfailing_output()
def _compare(options: argparse.Namespace) -> None:
    from privtab.common.files import new_folder
    from privtab.report.publishing import publish
    from privtab.steward import compare

    folder, table = _folder(options), read(options.file, layout_of(options))
    runs = compare(table, **_picked(options, "epsilons", "methods", "seeds", "delta"))
    with new_folder(folder, private=True) as scratch:
        runs.to_csv(scratch / "frontier.csv", index=False)
    publish("comparison", folder, {})
    shown = [
        "method",
        "epsilon",
        "seed",
        "three-way error",
        "prediction",
        "best membership",
        "leaks",
    ]
    print(runs[shown].round(3).to_string(index=False, na_rep=""))
    print(f"Open {folder / 'report.html'}. It is private, and choosing from it is outside epsilon.")


def _schema(options: argparse.Namespace) -> None:
    from privtab.steward import draft_schema

    table = read(options.file, layout_of(options))
    schema = draft_schema(table, decimal=options.decimal, dates=options.dates)
    if options.output is None:
        sys.stdout.buffer.write(schema.to_yaml().encode())  # UTF-8, like the file
    else:
        schema.write(options.output)
        print(f"Wrote {options.output}. It describes private rows until you have edited it.")


def _print_findings(folder: Path) -> int:
    """The answers come last, where a terminal leaves them in view. Returns the verdict's status."""
    from privtab.report.fitness import fitness_in_brief

    metrics = json.loads((folder / "metrics.json").read_bytes())
    for finding in metrics["findings"]:
        print(f"[{finding['level']}] {finding['text']}")
    verdict, safe = metrics["verdict"], metrics["verdict"]["safe"]
    answer, reason, _ = fitness_in_brief(verdict)
    print(f"\nIs it safe to publish? {safe['answer'].capitalize()}. {safe['reason']}")
    print(f"What is it fit for? {answer.capitalize()}. {reason}")
    for step in verdict["next"]:
        print(f"Next: {step['change']} Cost: {step['cost']}")
    print(f"Open {folder / 'report.html'}")
    return int(verdict["status"])
