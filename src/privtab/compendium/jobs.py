"""Execute many notebooks side by side, on this machine or on Dask, and report their progress."""

import os
import re
import sys
import tempfile
import time
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from privtab.common.errors import PrivtabError
from privtab.common.execute import execute
from privtab.common.extras import require
from privtab.common.files import write_atomically
from privtab.common.progress import PROGRESS_FILE
from privtab.compendium.store import duration

THREAD_LIMITS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS")
_SECONDS_BETWEEN_LOGGED_BARS = 30


@dataclass(frozen=True)
class Job:
    """One execution of a notebook. It saves itself, so a lost driver loses no finished job."""

    label: str
    source: Path
    values: Mapping[str, Any]
    environment: Mapping[str, str]
    target: Path

    def run(self, progress: str = os.devnull, stop: Future[None] | None = None) -> None:
        environment = {**self.environment, PROGRESS_FILE: progress}
        write_atomically(self.target, execute(self.source, self.values, environment, stop=stop))


# Each job as it ends, with its failure. Closing the generator stops the rest.
Outcomes = Generator[tuple[Job, BaseException | None], None, None]


class Tally:
    """Counts jobs aloud as they end, and keeps a message for each that failed."""

    def __init__(self, total: int) -> None:
        self._total, self._ended, self._started = total, 0, time.time()
        self.failures: list[str] = []

    def add(self, job: Job, error: BaseException | None) -> None:
        self._ended += 1
        self.failures += [f"{job.label} failed: {error}"] if error else []
        outcome, elapsed = "FAILED" if error else "done", duration(time.time() - self._started)
        _print(f"[{self._ended}/{self._total}] {job.label} {outcome} ({elapsed} so far)")


def locally(jobs: Sequence[Job], at_once: int) -> Outcomes:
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


def on_dask(jobs: Sequence[Job], address: str) -> Outcomes:
    require("cluster")
    import distributed

    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PrivtabError(f"No Dask scheduler answers at {address} ({error}).") from None
    with client:
        _print(f"The scheduler has {len(client.nthreads())} workers.")
        pending = dict(zip(client.map(_on_worker, jobs, pure=False), jobs, strict=True))
        for future in distributed.as_completed(pending, loop=client.loop):
            yield pending[future], future.exception()


def _on_worker(job: Job) -> None:
    if not job.source.exists():
        raise PrivtabError(
            f"this worker cannot see {job.source}. Workers need the book's folder at that path."
        )
    if not job.target.exists():  # a worker that was lost may have finished it
        job.run()


def _print(line: str, end: str = "\n") -> None:
    erase = "\r\x1b[K" if sys.stderr.isatty() else ""
    print(erase + line, end=end, file=sys.stderr, flush=True)
