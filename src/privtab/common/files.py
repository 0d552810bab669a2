"""Where the cache is, and how files get written."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from privtab.common.errors import PrivtabError


def cache_folder() -> Path:
    return Path(os.environ.get("PRIVTAB_CACHE") or user_cache_path("privtab")).resolve()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def require_unused(folder: Path) -> None:
    """Call this before any budget is spent."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise PrivtabError(f"{folder} exists and is not an empty folder. Choose another with -o.")
    nearest = next(each for each in folder.resolve().parents if each.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise PrivtabError(f"{folder} cannot be made, since {nearest} is not a writable folder.")


@contextmanager
def new_folder(folder: Path, *, private: bool = False) -> Iterator[Path]:
    """Yield a scratch folder that becomes `folder` only if the block succeeds."""
    require_unused(folder)
    folder = folder.resolve()
    scratch = folder.with_name(f".{uuid.uuid4().hex}.{folder.name}")
    scratch.mkdir(0o700 if private else 0o777, parents=True)
    try:
        yield scratch
        require_unused(folder)
        if folder.exists():  # it may be someone's working directory, so it stays
            for entry in list(scratch.iterdir()):
                entry.rename(folder / entry.name)
        else:
            scratch.rename(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
