"""Commands that execute and render the book."""

import argparse

from privtab._errors import PrivtabError


def add_run(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Execute notebooks. With the paper profile and no -p or --name, this updates the published "
        "notebooks and results. Any other run goes to its own folder below runs/."
    )
    add = parser.add_argument
    add("notebooks", nargs="*", metavar="NOTEBOOK", help="a name, path or part (default: all)")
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
    add("--name", help="the run's folder below runs/ (default: made from its settings)")
    add("--jobs", type=int, default=2, metavar="N", help="notebooks at a time (default: 2)")
    stored = parser.add_mutually_exclusive_group().add_argument
    stored("--fresh", action="store_true", help="recompute every stored step")
    stored("--stored-only", action="store_true", help="fail on a step that is not in results/")
    parser.set_defaults(action=_run)


def _run(options: argparse.Namespace) -> None:
    from privtab.compendium._project import Project
    from privtab.compendium._run import Request, run

    overrides = dict(options.parameter)
    if len(overrides) < len(options.parameter):
        raise PrivtabError("A parameter is given twice. Write a list as 1,2,5.")
    if options.jobs < 1:
        raise PrivtabError(f"--jobs must be 1 or more, not {options.jobs}.")
    request = Request(
        notebooks=options.notebooks,
        profile=options.profile,
        overrides=overrides,
        name=options.name,
        fresh=options.fresh,
        stored_only=options.stored_only,
        jobs=options.jobs,
    )
    run(Project.find(), request)


def add_build(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--run", metavar="NAME", help="render runs/NAME beside the published book")
    parser.set_defaults(action=_build)


def _build(options: argparse.Namespace) -> None:
    from privtab.compendium._build import build
    from privtab.compendium._project import Project

    print(f"Open {build(Project.find(), options.run)}")
