"""Where the cache is, and how files get written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from privtab.common.errors import PrivtabError
from privtab.common.scratch import scratch_path


def cache_folder() -> Path:
    return Path(os.environ.get("PRIVTAB_CACHE") or user_cache_path("privtab")).resolve()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with scratch_path(path.parent, "".join(path.suffixes[-2:])) as scratch:
        yield scratch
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


@contextmanager
def new_folder(folder: Path, *, private: bool = False) -> Iterator[Path]:
    """Yield a scratch folder that becomes `folder` only if the block succeeds.

    With `private`, only the owner may read it, whether or not it existed.
    """
    require_unused(folder)
    folder = folder.resolve()
    # A folder that exists is filled from inside: it may be a mount point or a working directory,
    # and its parent may be read-only.
    with scratch_path(folder if folder.exists() else folder.parent) as scratch:
        scratch.mkdir(0o700 if private else 0o777, parents=True)
        yield scratch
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


def _require_empty(folder: Path, apart_from: str = "") -> None:
    harmless = {"lost+found", apart_from}  # a newly formatted disk has the first
    if folder.exists() and (not folder.is_dir() or set(os.listdir(folder)) - harmless):
        raise PrivtabError(f"{folder} exists and is not an empty folder. Choose another with -o.")
