"""Where the cache is, and how files get written."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from privtab.common.errors import PrivtabError
from privtab.common.scratch import scratch_path

_UNFINISHED = " was being written."


def cache_folder() -> Path:
    return Path(os.environ.get("PRIVTAB_CACHE") or user_cache_path("privtab")).resolve()


def printable(name: str) -> str:
    """A file's name as text that can be saved, though its bytes need not be UTF-8."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with scratch_path(path.parent, "".join(path.suffixes[-2:])) as scratch:
        try:
            yield scratch
        except (OSError, KeyboardInterrupt) as error:
            error.add_note(f"{path}{_UNFINISHED}")
            raise
        scratch.replace(path)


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
    with scratch_path(folder if folder.exists() else folder.parent) as scratch:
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


def _note_loss(error: BaseException, scratch: Path, folder: Path) -> None:
    """Name the unfinished file as the user would have found it. A full disk's error names none."""
    notes = getattr(error, "__notes__", [])
    files = [each for each in scratch.rglob("*") if each.is_file()]
    if files and not any(note.endswith(_UNFINISHED) for note in notes):
        notes.append(f"{max(files, key=lambda each: each.stat().st_mtime_ns)}{_UNFINISHED}")
    notes = [note.replace(str(scratch), str(folder)) for note in notes]
    error.__notes__ = [*notes, f"Nothing was saved in {folder}."]


def _require_empty(folder: Path, apart_from: str = "") -> None:
    harmless = {"lost+found", apart_from}  # a newly formatted disk has the first
    if folder.exists() and (not folder.is_dir() or set(os.listdir(folder)) - harmless):
        raise PrivtabError(f"{folder} exists and is not an empty folder. Choose another with -o.")
