"""`privtab run`: check the request, execute notebooks side by side, keep what succeeds."""

import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass

from privtab.common.errors import PrivtabError
from privtab.compendium.outputs import copy_overview, results_read_by
from privtab.compendium.parameters import injected_values, read_parameters
from privtab.compendium.project import CLAIMS_PAGE, PROFILE, ROOT, RUN, Project
from privtab.compendium.run.jobs import Job, run_jobs
from privtab.compendium.store.keys import digest
from privtab.compendium.store.results import FRESH_SINCE, STORED_ONLY, Store

THREAD_LIMITS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS")


@dataclass(frozen=True)
class Request:
    """The flags of `privtab run` and `privtab sweep`."""

    notebooks: Sequence[str] = ()
    profile: str = "paper"
    parameter: Sequence[tuple[str, str]] = ()
    name: str | None = None
    fresh: bool = False
    stored_only: bool = False
    jobs: int = 2

    def __post_init__(self) -> None:
        if len(dict(self.parameter)) < len(self.parameter):
            raise PrivtabError("A parameter is given twice. Write a list as 1,2,5.")
        if self.jobs < 1:
            raise PrivtabError(f"--jobs must be 1 or more, not {self.jobs}.")
        if self.fresh and self.stored_only:
            raise PrivtabError("Give --fresh or --stored-only, not both.")
        if self.name is not None and not re.fullmatch(r"\w[\w.+=-]{0,99}", self.name):
            raise PrivtabError(f"Name a run with letters, digits and _.+=-, not {self.name!r}.")

    @property
    def folder(self) -> str | None:
        """The run's folder below `runs/`, or None for the published run."""
        words = [self.profile, *(f"{name}={text}" for name, text in sorted(self.parameter))]
        name = re.sub(r"[^\w.=-]+", "+", "-".join(words))
        if len(name) > 100:
            name = f"{name[:80]}-{digest(words)}"
        return self.name or (None if name == "paper" else name)

    def environment(self, project: Project) -> dict[str, str]:
        """How a page learns of the request."""
        return {
            ROOT: str(project.root),
            RUN: project.run or "",
            PROFILE: self.profile,
            STORED_ONLY: "1" if self.stored_only else "",
            FRESH_SINCE: str(time.time()) if self.fresh else "",
        }


def run_pages(request: Request) -> None:
    project = Project.find(request.folder)
    pages = [name for name in project.select(request.notebooks) if name != CLAIMS_PAGE]
    # The page of claims goes last, so that it never lags behind the others.
    last = [name for name in project.notebooks() if name == CLAIMS_PAGE]
    declared = {name: read_parameters(project.source(name)) for name in pages + last}
    values = injected_values(declared, request.profile, dict(request.parameter))
    threads = max(1, (os.cpu_count() or 1) // min(request.jobs, len(pages) or 1))
    limits = {name: os.environ.get(name, str(threads)) for name in THREAD_LIMITS}
    environment, store = request.environment(project) | limits, Store.of(project.root)

    def job_of(name: str) -> Job:
        return Job(name, project.source(name), values[name], environment, project.target(name))

    def publish(job: Job) -> None:
        if not project.run:
            store.publish(results_read_by(job.target), replace=request.fresh)
            if job.label == CLAIMS_PAGE:
                copy_overview(job.target, project.root)

    stages = [list(map(job_of, names)) for names in (pages, last)]
    if failures := run_jobs(*stages, on=request.jobs, keep=publish):
        kept = "Earlier outputs and all finished fits are kept."
        raise PrivtabError("\n\n".join([*failures, kept]))
    if not (project.run or request.notebooks):
        store.retire_all_but(results_read_by(*map(project.target, pages)))
    print(f"Done. Render it with: privtab build{f' --run {project.run}' if project.run else ''}")
