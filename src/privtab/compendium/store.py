"""Expensive steps: read from the published results or the cache, or computed into the cache."""

import dataclasses
import os
import statistics
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from textwrap import shorten
from typing import Any, Self

from filelock import FileLock

from privtab.common.errors import PrivtabError
from privtab.common.files import cache_folder
from privtab.common.progress import announce
from privtab.compendium.keys import describe, digest
from privtab.compendium.project import Project
from privtab.compendium.records import Record
from privtab.privacy.randomness import experiments_only

STORED_ONLY = "PRIVTAB_STORED_ONLY"
FRESH_SINCE = "PRIVTAB_FRESH_SINCE"


@dataclass(frozen=True)
class Store:
    published: Path
    cache: Path
    stored_only: bool = False
    # A fresh run trusts what it made itself, so that pages which share a fit train it once.
    fresh_since: float = 0.0

    @classmethod
    def of(cls, project: Project) -> Self:
        return cls(
            project.results,
            cache_folder() / "results",
            stored_only=bool(os.environ.get(STORED_ONLY)),
            fresh_since=float(os.environ.get(FRESH_SINCE) or 0),
        )

    def fetch(self, step: Callable[..., Any], inputs: Mapping[str, Any], notebook: str) -> Record:
        key = step_key(step, inputs)
        name = f"{step.__name__.strip('<>')}/{digest(key)}.json"
        published, cached = Record(self.published / name), Record(self.cache / name)
        if published.path.exists() and not self.fresh_since:
            return published
        label = _label(step, inputs)
        if self.stored_only:
            raise PrivtabError(
                f"No stored result for {label}. Make it with `privtab run {notebook}`"
                f"{self._cost(published.path.parent)}."
            )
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
                Record(self.cache / name).copy_to(Record(self.published / name))

    def unneeded(self, read: Collection[str]) -> list[str]:
        """Published results that are neither in `read` nor another seed of one that is."""
        keys = {
            f"{path.parent.name}/{path.name}": _without_seed(Record(path).header()["key"])
            for path in sorted(self.published.glob("*/*.json"))
        }
        needed = {key for name, key in keys.items() if name in read}
        return [name for name, key in keys.items() if key not in needed]

    def retire_all_but(self, read: Collection[str]) -> None:
        """Move unneeded results to the cache: they may have cost hours."""
        for name in self.unneeded(read):
            Record(self.published / name).copy_to(Record(self.cache / name))
            Record(self.published / name).remove()

    def _cost(self, folder: Path) -> str:
        seconds = [Record(path).header()["seconds"] for path in folder.glob("*.json")]
        if not seconds:
            return " (this step has not been timed yet)"
        return f" (such a step took {duration(statistics.median(seconds))})"


def step_key(step: Callable[..., Any], inputs: Mapping[str, Any]) -> dict[str, Any]:
    return {"step": describe(step), "inputs": describe(dict(sorted(inputs.items())))}


def _without_seed(key: Mapping[str, Any]) -> str:
    return digest([key["step"], {**key["inputs"], "seed": None}])


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


def _label(step: Callable[..., Any], inputs: Mapping[str, Any]) -> str:
    shown = [
        _settings_label(value)
        if dataclasses.is_dataclass(value)
        else f"{name}={shorten(str(value), 40)}"
        for name, value in inputs.items()
        if isinstance(value, str | int | float) or dataclasses.is_dataclass(value)
    ]
    return f"{step.__name__}({', '.join(shown)})"


def _settings_label(settings: Any) -> str:
    epsilon = getattr(settings, "epsilon", None)
    return type(settings).__name__ + (f" at epsilon {epsilon:g}" if epsilon else "")
