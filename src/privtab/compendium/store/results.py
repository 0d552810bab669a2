"""Expensive steps: read from the published results or the cache, or computed into the cache."""

import dataclasses
import os
import statistics
import time
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from textwrap import shorten
from typing import Any, Self

from filelock import FileLock

from privtab.common.errors import PrivtabError
from privtab.common.files import cache_folder
from privtab.common.progress import announce, duration
from privtab.compendium.store.keys import digest, step_key
from privtab.compendium.store.records import Record
from privtab.privacy.randomness import experiments_only

STORED_ONLY, FRESH_SINCE = "PRIVTAB_STORED_ONLY", "PRIVTAB_FRESH_SINCE"


@dataclasses.dataclass(frozen=True)
class Store:
    published: Path
    cache: Path
    stored_only: bool = False
    # A fresh run trusts what it made itself, so that pages which share a fit train it once.
    fresh_since: float = 0.0

    @classmethod
    def of(cls, book: Path) -> Self:
        asked = bool(os.environ.get(STORED_ONLY)), float(os.environ.get(FRESH_SINCE) or 0)
        return cls(book / "results", cache_folder() / "results", *asked)

    def fetch(self, step: Callable[..., Any], inputs: Mapping[str, Any], notebook: str) -> Record:
        key = step_key(step, inputs)
        name = f"{step.__name__.strip('<>')}/{digest(key)}.json"
        published, cached = Record(self.published / name), Record(self.cache / name)
        if published.path.exists() and not self.fresh_since:
            return published
        label = f"{step.__name__}({', '.join(filter(None, map(_label, inputs, inputs.values())))})"
        if self.stored_only:
            remedy = f"Make it with `privtab run {notebook}` ({_cost(published.path.parent)})"
            raise PrivtabError(f"No stored result for {label}. {remedy}.")
        cached.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(cached.path.with_suffix(".lock")):
            if not (cached.path.exists() and cached.header()["made"] >= self.fresh_since):
                announce(f"  {notebook}: computing {label}")
                started = time.perf_counter()
                with experiments_only():
                    value = step(**inputs)
                cached.write(key, value, time.perf_counter() - started)
        return cached

    def publish(self, names: Collection[str], *, replace: bool = False) -> None:
        """Copy results from the cache. Those already published stay, unless `replace` is set."""
        for name in names:
            if replace or not (self.published / name).exists():
                Record(self.cache / name).copy_to(self.published / name)

    def unneeded(self, read: Collection[str]) -> list[str]:
        """Published results that are neither in `read` nor another seed of one that is."""
        keys = {}
        for record in map(Record, sorted(self.published.glob("*/*.json"))):
            key = record.header()["key"]
            keys[record.name] = digest([key["step"], {**key["inputs"], "seed": None}])
        needed = {key for name, key in keys.items() if name in read}
        return [name for name, key in keys.items() if key not in needed]

    def retire_all_but(self, read: Collection[str]) -> None:
        """Move unneeded results to the cache: they may have cost hours."""
        for name in self.unneeded(read):
            record = Record(self.published / name)
            record.copy_to(self.cache / name)
            record.path.unlink()
            record.table_path.unlink(missing_ok=True)


def _cost(step: Path) -> str:
    if seconds := [Record(path).header()["seconds"] for path in step.glob("*.json")]:
        return f"such a step took {duration(statistics.median(seconds))}"
    return "this step has not been timed yet"


def _label(name: str, value: Any) -> str:
    """An input in a few words, or none if it is a table or the like."""
    if dataclasses.is_dataclass(value):
        epsilon = getattr(value, "epsilon", None)
        return type(value).__name__ + (f" at epsilon {epsilon:g}" if epsilon else "")
    return f"{name}={shorten(str(value), 40)}" if isinstance(value, str | int | float) else ""
