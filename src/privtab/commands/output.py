"""The messages of a command whose result cannot be had a second time."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO


@contextmanager
def unfailing_output() -> Iterator[None]:
    """A message that cannot be shown neither stops the work nor changes its exit status."""
    out, err = (stream and _Unfailing(stream) for stream in (sys.stdout, sys.stderr))
    with redirect_stdout(out), redirect_stderr(err):
        yield


def print_total(record: Mapping[str, Any]) -> None:
    """Say what a release's ledger `record` adds up to, if there are earlier ones."""
    if earlier := record["previous"]:
        print(f"With {len(earlier)} earlier, the total epsilon is {record['total']['epsilon']:g}.")
        if any(each["invariant"] for each in (record, *earlier)):
            print(f"That is twice the budgets, as it is to {record['total_neighbours']}.")


def discard(stream: TextIO) -> None:
    """Send the rest of a broken `stream` nowhere, so that Python's last flush of it passes."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class _Unfailing:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            discard(self._stream)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
