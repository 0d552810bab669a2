"""Models, checkpoints and logs on disk: a zip of JSON and plain arrays, so loading runs no code."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from privtab.common.errors import PrivtabError
from privtab.common.files import replacing
from privtab.common.versions import settings_of

FORMAT = 3  # of models and checkpoints; see synthesizers/migration.py
FilePath = str | PathLike[str]
Arrays = dict[str, NDArray[Any]]
_FAULTS = ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RuntimeError
_MOST_PACKING = 200  # we compress nothing, and a model that is zipped again shrinks far less


def portable_settings(model: Any, without: str = "") -> dict[str, Any]:
    """The constructor's arguments but for the device, so that a file opens on any machine."""
    return {k: v for k, v in settings_of(model).items() if k not in ("device", without)}


def write_archive(path: FilePath, kind: str, header: Mapping[str, Any], arrays: Arrays) -> None:
    text = json.dumps({"format": FORMAT, "kind": kind, **header}, default=np.generic.item)
    members: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8), **arrays}
    with replacing(Path(path)) as scratch, scratch.open("wb") as file:
        np.savez(file, **members)


def read_archive(
    path: FilePath, kind: str, *other_kinds: str, newest: int = FORMAT
) -> tuple[dict[str, Any], Arrays]:
    with open(path, "rb") as file:
        try:
            unpacked = sum(each.file_size for each in zipfile.ZipFile(file).infolist())
            if unpacked > _MOST_PACKING * Path(path).stat().st_size:
                raise ValueError(f"it would unpack to {unpacked:,} bytes")
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
            header = json.loads(arrays.pop("header").tobytes())
            version, found = int(header["format"]), header["kind"]
        except (*_FAULTS, MemoryError, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise PrivtabError(f"{path} is not a whole privtab {kind} file ({error}).") from None
    if version > newest:
        raise PrivtabError(f"{path} has format {version}: it needs a newer privtab.")
    if found not in (kind, *other_kinds):
        raise PrivtabError(f"{path} holds a {found}, not a {kind}.")
    return header, arrays


@contextmanager
def damaged(path: FilePath) -> Iterator[None]:
    """Blame the file for what goes wrong while its content is used."""
    try:
        yield
    except PrivtabError:
        raise
    except (*_FAULTS, MemoryError) as error:  # the last from a size that was made up
        raise PrivtabError(f"{path} is damaged ({error!r}).") from None
