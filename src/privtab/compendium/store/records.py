"""The stored form of one result: `<step>/<key>.json`, and a compressed table beside it if long."""

import json
import lzma
import platform
import sys
import time
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.common.files import write_atomically

FORMAT = 1
_LONGEST_PLAIN_TABLE = 20_000  # values
_LIBRARIES = ("numpy", "pandas", "torch", "sdv", "opacus", "statsmodels", "xgboost", "numba")


@dataclass(frozen=True)
class Record:
    path: Path

    @property
    def name(self) -> str:
        return f"{self.path.parent.name}/{self.path.name}"

    @property
    def table_path(self) -> Path:
        return self.path.with_suffix(".table.xz")

    def header(self) -> dict[str, Any]:
        try:
            header: dict[str, Any] = json.loads(self.path.read_bytes())
            version = header["format"]
        except (ValueError, KeyError, TypeError) as error:
            raise self._damaged(error) from None
        if version > FORMAT:
            raise PrivtabError(f"{self.path} has format {version}: it needs a newer privtab.")
        return header

    def value(self) -> Any:
        header = self.header()
        if "value" in header:
            return header["value"]
        try:
            columns = header["table"] or json.loads(lzma.decompress(self.table_path.read_bytes()))
        except (OSError, lzma.LZMAError) as error:
            raise self._damaged(error) from None
        return pd.DataFrame({name: pd.Series(own, dtype=kind) for name, kind, own in columns})

    def write(self, key: Any, value: Any, seconds: float) -> None:
        libraries = {name: _version(name) for name in _LIBRARIES if name in sys.modules}
        header = {"format": FORMAT, "key": key, "made": time.time(), "seconds": round(seconds, 2)}
        header["libraries"] = {"python": platform.python_version()} | libraries
        if not isinstance(value, pd.DataFrame):
            header["value"] = value
        elif value.size <= _LONGEST_PLAIN_TABLE:
            header["table"] = _columns(value)
        else:
            header["table"] = None
            write_atomically(self.table_path, lzma.compress(_json(_columns(value)).encode()))
        # Written last: a record exists only once it is whole.
        lines = [f" {_json(name)}: {_json(item)}" for name, item in header.items()]
        write_atomically(self.path, "{\n" + ",\n".join(lines) + "\n}\n")

    def copy_to(self, path: Path) -> None:
        if self.table_path.exists():
            write_atomically(Record(path).table_path, self.table_path.read_bytes())
        write_atomically(path, self.path.read_bytes())

    def _damaged(self, error: Exception) -> PrivtabError:
        return PrivtabError(f"{self.path} is damaged ({error}). Restore it, or delete it.")


def _version(library: str) -> str:
    return str(getattr(sys.modules[library], "__version__", None) or metadata.version(library))


def _columns(table: pd.DataFrame) -> list[Any]:
    if any(table.index.names):
        table = table.reset_index()
    return [[name, str(column.dtype), column.tolist()] for name, column in table.items()]


def _json(value: Any) -> str:
    return json.dumps(value, default=_plain, ensure_ascii=False)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, pd.Timestamp):
        return value.isoformat()
    raise PrivtabError(
        f"A {type(value).__name__} cannot be stored: return a DataFrame, "
        "or numbers, text and arrays in lists and dicts."
    )
