"""`privtab sweep`: one notebook at every point of a grid, gathered into one table and plot."""

import base64
import math
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from privtab.common.errors import PrivtabError
from privtab.common.files import write_atomically
from privtab.common.progress import announce
from privtab.common.style import apply_style, png_of
from privtab.compendium.outputs import notebook_notes
from privtab.compendium.parameters import injected_values, read_parameters
from privtab.compendium.project import Project
from privtab.compendium.run.jobs import Job, run_jobs
from privtab.compendium.run.pages import THREAD_LIMITS, Request
from privtab.compendium.store.keys import digest

_MOST_POINTS, _MOST_PANELS = 10_000, 12


def sweep_page(request: Request, axes: Sequence[str], scheduler: str | None) -> Path:
    """Finished points are kept, so the same command resumes. Returns the table's file."""
    project, fixed = Project.find(), dict(request.parameter)
    grid = _grid(axes, fixed)
    name, *others = project.select(request.notebooks)
    if others:
        raise PrivtabError(f"A sweep takes one notebook, not {', '.join([name, *others])}.")
    source = project.source(name)
    folder = project.root / "sweeps" / (request.name or source.stem)
    # One thread each, so that a result does not depend on how many run at once.
    environment = request.environment(project) | dict.fromkeys(THREAD_LIMITS, "1")
    declared, code, points = {name: read_parameters(source)}, source.read_text("utf-8"), {}
    for texts in product(*grid.values()):
        point = dict(zip(grid, texts, strict=True))
        values = injected_values(declared, request.profile, fixed | point)[name]
        label = ", ".join(f"{axis}={text}" for axis, text in point.items())
        target = folder / "points" / f"{digest([code, request.profile, values])}.ipynb"
        points[texts] = Job(label, source, values, environment, target)
    if len({job.target for job in points.values()}) < len(points):
        raise PrivtabError("The grid lists a value twice.")
    due = [job for job in points.values() if request.fresh or not job.target.exists()]
    for job in due:
        job.target.unlink(missing_ok=True)
    announce(f"{len(points)} points, of which {len(points) - len(due)} are done.")
    failures = run_jobs(due, on=scheduler or request.jobs)
    if finished := {texts: job.target for texts, job in points.items() if job.target.exists()}:
        _gather(list(grid), finished, folder)
    if failures:
        raise PrivtabError("\n\n".join([*failures[:5], f"Finished points are kept in {folder}."]))
    return folder / "results.csv"


def _grid(axes: Sequence[str], fixed: Mapping[str, str]) -> dict[str, list[str]]:
    grid = {}
    for axis in axes:
        name, _, values = axis.partition("=")
        if not values or name in grid:
            raise PrivtabError(f"Give each --grid parameter once, as NAME=1,2,5; got {axis!r}.")
        if name in fixed:
            raise PrivtabError(f"{name} is both in the grid and set by -p.")
        grid[name] = [value.strip() for value in values.split(",")]
    if math.prod(map(len, grid.values())) > _MOST_POINTS:
        raise PrivtabError(f"A sweep may have at most {_MOST_POINTS:,} points.")
    return grid


def _gather(names: Sequence[str], points: Mapping[tuple[str, ...], Path], folder: Path) -> None:
    """The numbers that each point's page quotes, as one tidy table and one plot."""
    notes = [(texts, note) for texts in points for note in notebook_notes(points[texts], "numbers")]
    rows = [(*texts, *number) for texts, note in notes for number in note.items()]
    table = pd.DataFrame(rows, columns=[*names, "measure", "value"])
    write_atomically(folder / "results.csv", table.to_csv(index=False))
    if rows:
        write_atomically(folder / "results.png", base64.b64decode(png_of(_plot(table, names))))


def _plot(table: pd.DataFrame, names: Sequence[str]) -> Figure:
    """The first parameter runs along the axis, the others make lines, and seeds are dots."""
    apply_style()
    across, *others = [name for name in names if name != "seed"] or ["seed"]
    order = list(table[across].unique())
    table = table.assign(place=table[across].map(order.index))
    lines = [", ".join(f"{name}={row[name]}" for name in others) for _, row in table.iterrows()]
    panels = list(table.assign(line=lines).groupby("measure", sort=False))[:_MOST_PANELS]
    columns = min(len(panels), 3)
    rows = -(-len(panels) // columns)
    figure = Figure((1 + 3 * columns, 0.6 + 2.5 * rows))
    for number, (measure, own) in enumerate(panels, 1):
        ax = figure.add_subplot(rows, columns, number)
        for label, line in own.groupby("line", sort=False):
            (drawn,) = ax.plot(line.groupby("place")["value"].mean(), label=label)
            ax.plot(line["place"], line["value"], "o", color=drawn.get_color(), alpha=0.6)
        ax.set_xticks(range(len(order)), order)
        ax.set(xlabel=across, ylabel=measure)
    if others:
        figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
