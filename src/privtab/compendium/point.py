"""One point of a sweep, in a process of its own, which saves its own result."""

import json
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from privtab.common.errors import PrivtabError
from privtab.common.files import write_atomically


@dataclass(frozen=True)
class Point:
    source: str
    values: dict[str, Any]
    environment: dict[str, str]
    target: str


def run_point(point: Point) -> str | None:
    """Why it failed, or None. A Dask worker's threads share an environment, hence the process."""
    if Path(point.target).exists():  # a worker that was lost may have finished it
        return None
    if not Path(point.source).exists():
        return (
            f"this worker cannot see {point.source}. Workers need the book's folder at that path."
        )
    command = [sys.executable, "-m", __name__]
    done = subprocess.run(command, input=json.dumps(asdict(point)), capture_output=True, text=True)
    return (done.stderr.strip() or "it was killed.") if done.returncode else None


if __name__ == "__main__":
    from privtab.common.execute import execute

    given = Point(**json.load(sys.stdin))
    try:
        write_atomically(
            Path(given.target), execute(Path(given.source), given.values, given.environment)
        )
    except PrivtabError as error:
        sys.exit(str(error))
