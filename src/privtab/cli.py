"""The `privtab` command."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence

from privtab import PrivtabError, __version__
from privtab.commands import answers, book, budget, counts, plan, sample, tables
from privtab.commands.output import discard


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack a column's script
        sys.stdout.reconfigure(errors="backslashreplace")
    options = make_parser().parse_args(arguments)
    options.typed = list(sys.argv[1:] if arguments is None else arguments)
    gc.set_threshold(1_000_000)  # collections slow the loading of libraries, and free little
    atexit.register(gc.freeze)  # and a last one slows the exit
    if arguments is None and options.typed[0] in ("release", "assess", "report"):
        # XGBoost loads scikit-learn if it can, which takes a fifth of a small release.
        sys.modules.setdefault("sklearn", None)  # type: ignore[arg-type]
    if options.action.__module__ != book.__name__:  # a table's products are too small to share,
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # and waiting threads spin
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl-C
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        status = int(options.action(options) or 0)
        print(end="", flush=True)
        return status
    except BrokenPipeError:  # a reader such as `head` has enough
        discard(sys.stdout)
        return 0
    except (PrivtabError, OSError, MemoryError) as error:
        _tell(f"privtab: {_cause(error)}", error)
        return 1
    except KeyboardInterrupt as error:
        _tell(f"\nprivtab: interrupted. {getattr(options, 'kept', '')}".rstrip(), error)
        return 130


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno:
        is_own = not error.filename or ".privtab-" in str(error.filename)  # a note names that file
        return f"{'' if is_own else f'{error.filename}: '}{os.strerror(error.errno)}."
    return "There is not enough memory." if isinstance(error, MemoryError) else str(error)


def _tell(message: str, error: BaseException) -> None:
    """The notes say what was saved and spent."""
    print(message, *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="privtab", description="An executable book on releasing tables safely."
    )
    parser.add_argument("--version", action="version", version=f"privtab {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    of_tables = tables.release, sample.sample, tables.report, tables.assess, tables.compare
    of_book = book.run, book.build, book.sweep, book.students, book.init
    of_figures = answers.query, answers.estimate, counts.counts
    for add_command in plan.plan, *of_tables, tables.schema, *of_figures, budget.budget, *of_book:
        add_command(commands)
    return parser
