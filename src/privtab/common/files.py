"""Where the cache is, and how files get written: whole, or not at all."""

import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from privtab.common.errors import PrivtabError

_HIDDEN = ".privtab-"
_WATCHDOG = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"


def cache_folder() -> Path:
    return Path(os.environ.get("PRIVTAB_CACHE") or user_cache_path("privtab")).resolve()


def printable(name: str) -> str:
    """A file's name as text that can be saved, though its bytes need not be UTF-8."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        # A temporary file would be closed to others. One in a temporary folder follows the umask.
        with tempfile.TemporaryDirectory(prefix=_HIDDEN, dir=path.parent) as folder:
            yield Path(folder, path.name)
            os.replace(Path(folder, path.name), path)
    except (OSError, KeyboardInterrupt) as error:
        vars(error)["unfinished"] = path
        if _HIDDEN not in str(path):  # else `new_folder` gives the name that the user knows
            error.add_note(f"{path} was being written.")
        raise


def write_atomically(path: Path, content: str | bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def require_unused(folder: Path) -> None:
    """Refuse a folder that `new_folder` could not fill. Call this before any budget is spent."""
    _require_empty(folder)
    nearest = next(each for each in (folder, *folder.resolve().parents) if each.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise PrivtabError(f"{folder} cannot be made, since {nearest} is not a writable folder.")
    try:  # permissions do not show a full disk, nor every file system that takes no files
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as trial:
            trial.write(b"trial")
    except OSError as error:
        raise PrivtabError(f"{folder} cannot be written: {error.strerror}.") from None


@contextmanager
def new_folder(folder: Path, *, private: bool = False) -> Iterator[Path]:
    """Yield a scratch folder that becomes `folder` only if the block succeeds.

    With `private`, only the owner may read it, whether or not it existed.
    """
    require_unused(folder)
    named, folder = folder, folder.resolve()
    # A folder that exists is filled from inside: it may be a mount point or a working directory,
    # and its parent may be read-only.
    with _watched_path(folder if folder.exists() else folder.parent) as scratch:
        scratch.mkdir(0o700 if private else 0o777, parents=True)
        try:
            yield scratch
        except (OSError, KeyboardInterrupt) as error:
            _note_loss(error, scratch, named)
            raise
        _require_empty(folder, apart_from=scratch.name)
        if not folder.exists():
            scratch.rename(folder)
            return
        if private:
            # Only its owner may close a folder, so each entry is closed too.
            for path in (*scratch.iterdir(), folder):
                with suppress(PermissionError):
                    path.chmod(path.stat().st_mode & 0o700)
        for entry in list(scratch.iterdir()):
            entry.rename(folder / entry.name)


@contextmanager
def private_scratch() -> Iterator[Path]:
    """A temporary folder for real rows. Only its owner may read it, and it is always removed."""
    with _watched_path(Path(tempfile.gettempdir())) as scratch:
        scratch.mkdir(0o700)
        yield scratch


@contextmanager
def _watched_path(parent: Path) -> Iterator[Path]:
    """An unused name for a folder. Not even a kill leaves real rows, or counts with no ledger."""
    path = parent / f"{_HIDDEN}{uuid.uuid4().hex}"
    # SIGKILL runs no `finally`, but it closes the pipe. Its own session saves the watchdog from a
    # signal to our whole group.
    command = [sys.executable, "-I", "-S", "-c", _WATCHDOG, str(path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as watchdog:
        try:
            yield path
        finally:
            shutil.rmtree(path, ignore_errors=True)
            watchdog.kill()


def _note_loss(error: BaseException, scratch: Path, folder: Path) -> None:
    """Name the unfinished file as the user would have found it. A full disk's error names none."""
    files = [each for each in scratch.rglob("*") if each.is_file()]
    newest = max(files, key=lambda each: each.stat().st_mtime_ns, default=None)
    if (file := vars(error).get("unfinished", newest)) and file.is_relative_to(scratch):
        error.add_note(f"{folder / file.relative_to(scratch)} was being written.")
    error.add_note(f"Nothing was saved in {folder}.")


def _require_empty(folder: Path, apart_from: str = "") -> None:
    harmless = {"lost+found", apart_from}  # a newly formatted disk has the first
    if folder.exists() and (not folder.is_dir() or set(os.listdir(folder)) - harmless):
        raise PrivtabError(f"{folder} exists and is not an empty folder. Choose another with -o.")
