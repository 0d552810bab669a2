"""Commands that execute and render the book."""

from argparse import Namespace
from pathlib import Path

from privtab.commands.flags import command, flag, given

_KEPT = "Earlier outputs and finished fits are kept."  # said if a run is interrupted
_NEW_FOLDER = flag("folder DIR", "a new or empty folder")
_SETTINGS = [
    *flag("--profile quick|paper", "default: paper"),
    *flag(
        "-p --parameter PAIR",
        "set a parameter in each chosen notebook that has it; write lists as 1,2,5",
        nargs=2,
        action="append",
        metavar=("NAME", "VALUE"),
    ),
    *flag("--jobs N", "notebooks at a time (default: 2)"),
]


@command(
    flag("notebooks NOTEBOOK...", "a name, path or part (default: all)", nargs="*"),
    _SETTINGS,
    flag("--name NAME", "the run's folder below runs/ (default: made from its settings)"),
    flag("--fresh", "recompute every stored step"),
    flag("--stored-only", "fail on a step that is not in results/"),
)
def run(options: Namespace) -> None:
    """execute notebooks

    Execute notebooks. With the paper profile and no -p or --name, this updates the published
    notebooks and results. Any other run goes to its own folder below runs/.
    """
    options.kept = _KEPT
    from privtab.compendium.run.pages import Request, run_pages

    run_pages(Request(**given(options, Request)))


@command(
    flag("notebooks NOTEBOOK", "a name or path", nargs=1),
    flag("--grid NAME=A,B", "a parameter's values", action="append", required=True),
    _SETTINGS,
    flag("--scheduler ADDRESS", "run on this Dask scheduler, not on local processes"),
    flag("--name NAME", "the folder below sweeps/ (default: the notebook's name)"),
    flag("--fresh", "recompute finished points and stored steps"),
)
def sweep(options: Namespace) -> None:
    """execute a notebook over a grid

    Execute one notebook at every point of a grid, and gather the numbers that it quotes into
    sweeps/NAME/results.csv and results.png. The same command resumes an unfinished sweep.
    """
    options.kept = _KEPT
    from privtab.compendium.run.pages import Request
    from privtab.compendium.run.sweep import sweep_page

    request = Request(**given(options, Request))
    print(f"Wrote {sweep_page(request, options.grid, options.scheduler)}")


@command(flag("--run NAME", "render runs/NAME beside the published book"))
def build(options: Namespace) -> None:
    """render the executed notebooks to HTML"""
    from privtab.compendium.project import Project
    from privtab.compendium.site.build import build_site

    print(f"Open {build_site(Project.find(options.run and Path(options.run).name))}")


@command(_NEW_FOLDER)
def students(options: Namespace) -> None:
    """write notebooks without solutions

    Write each page as a notebook with its exercises and no solutions.
    """
    from privtab.compendium.site.downloads import write_handouts

    print(f"Wrote {write_handouts(options.folder)} notebooks to {options.folder}")


@command(_NEW_FOLDER)
def init(options: Namespace) -> None:
    """unpack a copy of the book

    Unpack the book, with its notebooks and stored results.
    """
    from privtab.compendium.site.installation import unpack

    unpack(options.folder)
    print(f"Unpacked the book. In {options.folder}, `privtab run` and `privtab build` make it.")
