"""Commands that execute and render the book."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from privtab.common.errors import PrivtabError

if TYPE_CHECKING:
    from privtab.compendium.run import Request

_KEPT = "Earlier outputs and finished fits are kept."  # said if a run is interrupted


def add_run(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Execute notebooks. With the paper profile and no -p or --name, this updates the published "
        "notebooks and results. Any other run goes to its own folder below runs/."
    )
    add = parser.add_argument
    add("notebooks", nargs="*", metavar="NOTEBOOK", help="a name, path or part (default: all)")
    _add_settings(parser)
    add("--name", help="the run's folder below runs/ (default: made from its settings)")
    stored = parser.add_mutually_exclusive_group().add_argument
    stored("--fresh", action="store_true", help="recompute every stored step")
    stored("--stored-only", action="store_true", help="fail on a step that is not in results/")
    parser.set_defaults(action=_run, kept=_KEPT)


def _add_settings(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--profile", choices=("quick", "paper"), default="paper", help="default: paper")
    add(
        "-p",
        "--parameter",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a parameter in each chosen notebook that has it; write lists as 1,2,5",
    )
    add("--jobs", type=int, default=2, metavar="N", help="notebooks at a time (default: 2)")


def _request(options: argparse.Namespace) -> "Request":
    from privtab.compendium.run import Request

    overrides = dict(options.parameter)
    if len(overrides) < len(options.parameter):
        raise PrivtabError("A parameter is given twice. Write a list as 1,2,5.")
    if options.jobs < 1:
        raise PrivtabError(f"--jobs must be 1 or more, not {options.jobs}.")
    return Request(
        notebooks=options.notebooks,
        profile=options.profile,
        overrides=overrides,
        name=options.name,
        fresh=options.fresh,
        stored_only=options.stored_only,
        jobs=options.jobs,
    )


def _run(options: argparse.Namespace) -> None:
    from privtab.compendium.project import Project
    from privtab.compendium.run import run

    request = _request(options)
    run(Project.find(), request)


def add_sweep(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Execute one notebook at every point of a grid, and gather the numbers that it quotes into "
        "sweeps/NAME/results.csv and results.png. The same command resumes an unfinished sweep."
    )
    add = parser.add_argument
    add("notebooks", nargs=1, metavar="NOTEBOOK", help="a name or path")
    add("--grid", action="append", required=True, metavar="NAME=A,B", help="a parameter's values")
    _add_settings(parser)
    add("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler, not on local processes")
    add("--name", help="the folder below sweeps/ (default: the notebook's name)")
    add("--fresh", action="store_true", help="recompute finished points and stored steps")
    parser.set_defaults(action=_sweep, stored_only=False, kept=_KEPT)


def _sweep(options: argparse.Namespace) -> None:
    from privtab.compendium.project import Project
    from privtab.compendium.sweep import sweep

    grid: dict[str, list[str]] = {}
    for axis in options.grid:
        name, _, values = axis.partition("=")
        if not values or name in grid:
            raise PrivtabError(f"Give each --grid parameter once, as NAME=1,2,5; got {axis!r}.")
        grid[name] = [value.strip() for value in values.split(",")]
    print(
        f"Wrote {sweep(Project.find(), _request(options), grid, options.scheduler) / 'results.csv'}"
    )


def add_build(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--run", metavar="NAME", help="render runs/NAME beside the published book")
    parser.set_defaults(action=_build)


def _build(options: argparse.Namespace) -> None:
    from privtab.compendium.build import build
    from privtab.compendium.project import Project

    print(f"Open {build(Project.find(), options.run)}")


def add_students(parser: argparse.ArgumentParser) -> None:
    parser.description = "Write each page as a notebook with its exercises and no solutions."
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    parser.set_defaults(action=_students)


def _students(options: argparse.Namespace) -> None:
    from privtab.common.files import new_folder
    from privtab.compendium.project import Project
    from privtab.compendium.students import write_students_notebooks

    with new_folder(options.folder) as scratch:
        names = write_students_notebooks(Project.find_or_packaged(), scratch)
    print(f"Wrote {len(names)} notebooks to {options.folder}")


def add_init(parser: argparse.ArgumentParser) -> None:
    parser.description = "Unpack the book, with its notebooks and stored results."
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    parser.set_defaults(action=_init)


def _init(options: argparse.Namespace) -> None:
    from privtab.compendium.unpack import unpack

    unpack(options.folder)
    print(f"Unpacked the book. In {options.folder}, `privtab run` and `privtab build` make it.")
