"""Hidden paths for unfinished output, which do not outlive the process even if it is killed.

This file also runs as a script, so it imports the standard library alone.
"""

import shutil
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def scratch_path(folder: Path, suffix: str = "") -> Iterator[Path]:
    """Yield an unused name in `folder`. Whatever has that name afterwards is removed."""
    path = folder.absolute() / f".privtab-{uuid.uuid4().hex}{suffix}"
    # SIGKILL runs no `finally`, but it closes the pipe. Its own session saves the watchdog from a
    # signal to our whole group.
    command = [sys.executable, "-I", "-S", __file__, str(path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as watchdog:
        try:
            yield path
        finally:
            _remove(path)
            watchdog.kill()


def _remove(path: Path) -> None:
    if path.is_file():
        path.unlink()
    shutil.rmtree(path, ignore_errors=True)


if __name__ == "__main__":
    sys.stdin.buffer.read()
    _remove(Path(sys.argv[1]))
