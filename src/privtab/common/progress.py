"""Progress of long work, kept out of a notebook's outputs when a runner is listening."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TextIO, TypeVar

from tqdm import tqdm

PROGRESS_FILE = "PRIVTAB_PROGRESS"
Item = TypeVar("Item")


@contextmanager
def progress_stream() -> Iterator[TextIO]:
    if path := os.environ.get(PROGRESS_FILE):
        with open(path, "a", encoding="utf-8", buffering=1) as stream:
            yield stream
    else:
        yield sys.stderr


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


def announce(message: str) -> None:
    with progress_stream() as stream:
        print(message, file=stream)


def with_progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """Iterate, with a bar once the work has lasted a few seconds."""
    with progress_stream() as stream:
        yield from tqdm(
            items, label, total, file=stream, delay=3, mininterval=1, leave=False, position=0
        )
