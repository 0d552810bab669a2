"""`privtab sweep`: one notebook at every point of a grid, gathered into one table and plot."""

import math
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import product
from pathlib import Path

from privtab.common.errors import PrivtabError
from privtab.common.progress import PROGRESS_FILE, announce
from privtab.compendium.keys import digest
from privtab.compendium.page import PROFILE
from privtab.compendium.parameters import injected_values, read_parameters
from privtab.compendium.point import Point, run_point
from privtab.compendium.project import ROOT, Project
from privtab.compendium.run import THREAD_LIMITS, Request
from privtab.compendium.store import FRESH_SINCE, STORED_ONLY
from privtab.compendium.sweep_results import write_results

_MOST_POINTS = 10_000
Outcomes = Iterator[tuple[Point, str | None]]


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
    folder = project.root / "sweeps" / (request.folder if request.name else source.stem)  # type: ignore[operator]
    # One thread each, so that a result does not depend on how many run at once.
    environment = dict.fromkeys(THREAD_LIMITS, "1") | {
        ROOT: str(project.root),
        PROFILE: request.profile,
        PROGRESS_FILE: os.devnull,
        STORED_ONLY: "",
        FRESH_SINCE: str(time.time()) if request.fresh else "",
    }
    declared, points = {name: read_parameters(source)}, {}
    code = source.read_text("utf-8")
    for texts in product(*grid.values()):
        overrides = {**request.overrides, **dict(zip(grid, texts, strict=True))}
        values = injected_values(declared, request.profile, overrides)[name]
        key = digest([code, request.profile, values])
        points[texts] = Point(
            str(source), values, environment, str(folder / "points" / f"{key}.ipynb")
        )
    if len({point.target for point in points.values()}) < len(points):
        raise PrivtabError("The grid lists a value twice.")
    if request.fresh:
        for point in points.values():
            Path(point.target).unlink(missing_ok=True)
    labels = {
        point.target: ", ".join(f"{k}={v}" for k, v in zip(grid, texts, strict=True))
        for texts, point in points.items()
    }
    due = [point for point in points.values() if not Path(point.target).exists()]
    announce(f"{len(points)} points, of which {len(points) - len(due)} are done.")
    outcomes = _on_dask(due, scheduler) if scheduler and due else _locally(due, request.jobs)
    failures = []
    for number, (point, failure) in enumerate(outcomes, 1):
        announce(f"[{number}/{len(due)}] {labels[point.target]} {'FAILED' if failure else 'done'}")
        failures += [f"{labels[point.target]} failed: {failure}"] if failure else []
    finished = {texts: path for texts, p in points.items() if (path := Path(p.target)).exists()}
    if finished:
        write_results(list(grid), finished, folder)
    if failures:
        raise PrivtabError("\n\n".join(failures[:5]) + f"\n\nFinished points are kept in {folder}.")
    return folder


def _locally(points: list[Point], jobs: int) -> Outcomes:
    pool = ThreadPoolExecutor(jobs)
    try:
        pending = {pool.submit(run_point, point): point for point in points}
        yield from ((pending[future], future.result()) for future in as_completed(pending))
    finally:
        pool.shutdown(cancel_futures=True)


def _on_dask(points: list[Point], address: str) -> Outcomes:
    try:
        import distributed
    except ImportError:
        raise PrivtabError("--scheduler needs Dask: run `pip install distributed`.") from None
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PrivtabError(f"No Dask scheduler answers at {address} ({error}).") from None
    with client:
        announce(f"The scheduler has {len(client.nthreads())} workers.")
        pending = dict(zip(client.map(run_point, points, pure=False), points, strict=True))
        for future in distributed.as_completed(pending, loop=client.loop):
            try:
                yield pending[future], future.result()
            except Exception as error:  # such as a point that killed several workers in turn
                yield pending[future], repr(error)
