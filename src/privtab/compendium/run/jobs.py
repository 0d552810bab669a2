"""Execute many notebooks side by side, on this machine or on Dask, and report their progress."""

import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from privtab.common.cluster import dask_client
from privtab.common.errors import PrivtabError
from privtab.common.files import write_atomically
from privtab.common.progress import PROGRESS_FILE, duration
from privtab.compendium.run.execute import execute

_SECONDS_BETWEEN_LOGGED_BARS = 30


@dataclass(frozen=True)
class Job:
    """One execution of a notebook. It saves itself, so a lost driver loses no finished job."""

    label: str
    source: Path
    values: Mapping[str, Any]
    environment: Mapping[str, str]
    target: Path

    def run(self, progress: str, stop: Future[None]) -> None:
        environment = {**self.environment, PROGRESS_FILE: progress}
        write_atomically(self.target, execute(self.source, self.values, environment, stop))


# Each job as it ends, with its failure. Closing the generator stops the rest.
Outcomes = Generator[tuple[Job, BaseException | None], None, None]


def run_jobs(
    *stages: Sequence[Job], on: int | str, keep: Callable[[Job], None] = lambda job: None
) -> list[str]:
    """Count jobs aloud as they end, `keep` each that succeeds, and return the others' messages.

    They run `on` so many local kernels, or on the Dask scheduler at that address. A stage waits
    for the one before, and is left out if all of that one failed.
    """
    failures, ended, total, started = [], count(1), sum(map(len, stages)), time.time()
    for jobs in filter(None, stages):
        with closing(_locally(jobs, on) if isinstance(on, int) else _on_dask(jobs, on)) as outcomes:
            for job, error in outcomes:
                if error:
                    failures.append(f"{job.label} failed: {error}")
                else:
                    keep(job)
                outcome, elapsed = "FAILED" if error else "done", duration(time.time() - started)
                _print(f"[{next(ended)}/{total}] {job.label} {outcome} ({elapsed} so far)")
        if len(failures) == len(jobs):
            break
    return failures


def _locally(jobs: Sequence[Job], at_once: int) -> Outcomes:
    """Each job has a kernel of its own, which a thread waits on."""
    stop, last_bar = Future[None](), time.time()
    with (
        tempfile.TemporaryDirectory() as folder,
        open(f"{folder}/log", "w+", encoding="utf-8", errors="replace", newline="") as progress,
        ThreadPoolExecutor(at_once) as pool,
    ):
        try:
            pending = {pool.submit(job.run, progress.name, stop): job for job in jobs}
            while pending:
                done, _ = wait(pending, timeout=0.5, return_when="FIRST_COMPLETED")
                for line in filter(str.strip, re.split(r"[\r\n]", progress.read())):
                    if "%|" not in line:
                        _print(line)
                    elif sys.stderr.isatty():
                        _print(line, end="")
                    elif time.time() - last_bar > _SECONDS_BETWEEN_LOGGED_BARS:
                        last_bar = time.time()
                        _print(f"  {line}")
                yield from ((pending.pop(future), future.exception()) for future in done)
        finally:
            stop.cancel()
            pool.shutdown(cancel_futures=True)


def _on_dask(jobs: Sequence[Job], address: str) -> Outcomes:
    with dask_client(address) as client:
        import distributed

        _print(f"The scheduler has {len(client.nthreads())} workers.")
        pending = dict(zip(client.map(_on_worker, jobs, pure=False), jobs, strict=True))
        for future in distributed.as_completed(pending, loop=client.loop):
            yield pending[future], future.exception()


def _on_worker(job: Job) -> None:
    if not job.source.exists():
        advice = "Workers need the book's folder at that path."
        raise PrivtabError(f"this worker cannot see {job.source}. {advice}")
    if not job.target.exists():  # a worker that was lost may have finished it
        job.run(os.devnull, Future())


def _print(line: str, end: str = "\n") -> None:
    erase = "\r\x1b[K" if sys.stderr.isatty() else ""
    print(erase + line, end=end, file=sys.stderr, flush=True)
