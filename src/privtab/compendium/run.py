"""`privtab run`: check the request, execute notebooks side by side, keep what succeeds."""

import multiprocessing
import os
import re
import sys
import tempfile
import time
from collections.abc import Mapping
from concurrent.futures import Future, ProcessPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

from privtab.common.errors import PrivtabError
from privtab.common.execute import execute
from privtab.common.files import write_atomically
from privtab.common.progress import PROGRESS_FILE
from privtab.compendium.keys import digest
from privtab.compendium.ledger import RUN
from privtab.compendium.outputs import notebook_notes
from privtab.compendium.page import PROFILE
from privtab.compendium.parameters import injected_values, read_parameters
from privtab.compendium.project import LEDGER, ROOT, Project
from privtab.compendium.records import Record
from privtab.compendium.store import FRESH_SINCE, STORED_ONLY, Store, duration

THREAD_LIMITS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS")


@dataclass(frozen=True)
class Request:
    notebooks: list[str] = field(default_factory=list)
    profile: str = "paper"
    overrides: Mapping[str, str] = field(default_factory=dict)
    name: str | None = None
    fresh: bool = False
    stored_only: bool = False
    jobs: int = 2

    @property
    def folder(self) -> str | None:
        """The run's folder below `runs/`, or None for the published run."""
        if self.name is not None:
            if not re.fullmatch(r"\w[\w.+=-]{0,99}", self.name):
                raise PrivtabError(f"Name a run with letters, digits and _.+=-, not {self.name!r}.")
            return self.name
        words = [self.profile, *(f"{k}={v}" for k, v in sorted(self.overrides.items()))]
        name = re.sub(r"[^\w.=-]+", "+", "-".join(words))
        if len(name) > 100:
            name = f"{name[:80]}-{digest(words)}"
        return None if name == "paper" else name


def run(project: Project, request: Request) -> None:
    selected, folder = project.select(request.notebooks), request.folder
    # The ledger goes last, so that it never lags behind the pages.
    ledger = [name for name in project.notebooks() if name == LEDGER]
    pages = [name for name in selected if name != LEDGER]
    declared = {name: read_parameters(project.source(name)) for name in pages + ledger}
    values = injected_values(declared, request.profile, request.overrides)
    with tempfile.NamedTemporaryFile("w+", encoding="utf-8", newline="") as progress:
        session = _Session(project, request, values, progress)
        failures = session.execute(pages)
        if len(failures) < len(pages) or not pages:
            failures += session.execute(ledger)
    if failures:
        raise PrivtabError(
            "\n\n".join(failures) + "\n\nEarlier outputs and all finished fits are kept."
        )
    if folder is None and not request.notebooks:
        executed = map(project.executed, pages)
        used = {name for path in executed for name in _results_read_by(path)}
        Store.of(project).retire_all_but(used)
    print(f"Done. Render it with: privtab build{f' --run {folder}' if folder else ''}")


def _results_read_by(notebook: Path) -> list[str]:
    return [name for names in notebook_notes(notebook, "results") for name in names]


class _Session:
    def __init__(
        self, project: Project, request: Request, values: Mapping[str, Any], progress: Any
    ) -> None:
        self._project, self._request, self._values = project, request, values
        self._progress: TextIO = progress
        self._started = self._last_bar = time.time()
        self._finished = 0
        self._environment = {
            ROOT: str(project.root),
            PROFILE: request.profile,
            RUN: request.folder or "",
            PROGRESS_FILE: progress.name,
            STORED_ONLY: "1" if request.stored_only else "",
            FRESH_SINCE: str(self._started) if request.fresh else "",
        }

    def execute(self, notebooks: list[str]) -> list[str]:
        """Execute and save the notebooks. Returns a message for each that failed."""
        jobs = max(1, min(self._request.jobs, len(notebooks)))
        threads = str(max(1, (os.cpu_count() or 1) // jobs))
        environment = self._environment | {k: os.environ.get(k, threads) for k in THREAD_LIMITS}
        pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"))
        pending: dict[Future[str], str] = {
            pool.submit(execute, self._project.source(name), self._values[name], environment): name
            for name in notebooks
        }
        failures = []
        try:
            while pending:
                done, _ = wait(pending, timeout=0.5, return_when="FIRST_COMPLETED")
                self._relay_progress()
                for future in done:
                    name = pending.pop(future)
                    if error := future.exception():
                        failures.append(f"{name} failed: {error}")
                    else:
                        self._save(name, future.result())
                    self._report(name, "FAILED" if error else "done")
        except BaseException:
            for worker in multiprocessing.active_children():
                worker.kill()  # a kernel exits when its parent does
            raise
        finally:
            pool.shutdown(cancel_futures=True)
        return failures

    def _save(self, name: str, text: str) -> None:
        target = self._project.executed(name, self._request.folder)
        write_atomically(target, text)
        if self._request.folder is None:
            store = Store.of(self._project)
            new = [
                result
                for result in _results_read_by(target)
                if not (store.published / result).exists()
                or (self._request.fresh and Record(store.cache / result).path.exists())
            ]
            store.publish(new)

    def _report(self, name: str, outcome: str) -> None:
        self._finished += 1
        elapsed = duration(time.time() - self._started)
        self._print(f"[{self._finished}/{len(self._values)}] {name} {outcome} ({elapsed} so far)")

    def _relay_progress(self) -> None:
        for line in re.split(r"[\r\n]", self._progress.read()):
            if "%|" not in line:
                if line.strip():
                    self._print(line)
            elif sys.stderr.isatty():
                self._print(line, end="")
            elif time.time() - self._last_bar > 30:  # a log gets a bar now and then
                self._last_bar = time.time()
                self._print(f"  {line}")

    def _print(self, line: str, end: str = "\n") -> None:
        erase = "\r\x1b[K" if sys.stderr.isatty() else ""
        print(erase + line, end=end, file=sys.stderr, flush=True)
