"""`privtab sweep`: one notebook at every point of a grid, gathered into one table and plot."""

import math
from collections.abc import Mapping, Sequence
from contextlib import closing
from itertools import product
from pathlib import Path

from privtab.common.errors import PrivtabError
from privtab.common.progress import announce
from privtab.compendium.jobs import THREAD_LIMITS, Job, Tally, locally, on_dask
from privtab.compendium.keys import digest
from privtab.compendium.parameters import injected_values, read_parameters
from privtab.compendium.project import Project
from privtab.compendium.run import Request
from privtab.compendium.sweep_results import write_results

_MOST_POINTS = 10_000


def sweep(
    project: Project, request: Request, grid: Mapping[str, Sequence[str]], scheduler: str | None
) -> Path:
    """Finished points are kept, so the same command resumes. Returns the sweep's folder."""
    notebooks = project.select(request.notebooks)
    if len(notebooks) != 1:
        raise PrivtabError(f"A sweep takes one notebook, not {', '.join(notebooks)}.")
    if both := sorted(set(grid) & set(request.overrides)):
        raise PrivtabError(f"{both[0]} is both in the grid and set by -p.")
    if math.prod(map(len, grid.values())) > _MOST_POINTS:
        raise PrivtabError(f"A sweep may have at most {_MOST_POINTS:,} points.")
    name, source = notebooks[0], project.source(notebooks[0])
    folder = project.root / "sweeps" / ((request.name and request.folder) or source.stem)
    # One thread each, so that a result does not depend on how many run at once.
    environment = request.environment(project) | dict.fromkeys(THREAD_LIMITS, "1")
    declared, code, points = {name: read_parameters(source)}, source.read_text("utf-8"), {}
    for texts in product(*grid.values()):
        point = dict(zip(grid, texts, strict=True))
        values = injected_values(declared, request.profile, {**request.overrides, **point})[name]
        label = ", ".join(f"{axis}={text}" for axis, text in point.items())
        target = folder / "points" / f"{digest([code, request.profile, values])}.ipynb"
        points[texts] = Job(label, source, values, environment, target)
    if len({job.target for job in points.values()}) < len(points):
        raise PrivtabError("The grid lists a value twice.")
    if request.fresh:
        for job in points.values():
            job.target.unlink(missing_ok=True)
    due = [job for job in points.values() if not job.target.exists()]
    announce(f"{len(points)} points, of which {len(points) - len(due)} are done.")
    tally = Tally(len(due))
    outcomes = on_dask(due, scheduler) if scheduler and due else locally(due, request.jobs)
    with closing(outcomes):
        for job, error in outcomes:
            tally.add(job, error)
    if finished := {texts: job.target for texts, job in points.items() if job.target.exists()}:
        write_results(list(grid), finished, folder)
    if tally.failures:
        kept = f"Finished points are kept in {folder}."
        raise PrivtabError("\n\n".join([*tally.failures[:5], kept]))
    return folder
