"""Curators that draw no noise, so that the code of a release also plans one and repeats one."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from privtab.common.errors import PrivtabError
from privtab.common.storable import is_same
from privtab.privacy.curator import Curator, Kind
from privtab.privacy.discrete import require_scale
from privtab.privacy.ledger import BudgetLedger
from privtab.privacy.log import Array, Choice, Choices, Log, Measurement, Query, Training
from privtab.privacy.randomness import Randomness
from privtab.privacy.unit import ROW, Unit

Asking = TypeVar("Asking", Measurement, Choices)


class Noiseless(Curator):
    """It prices and charges as any curator does. What it gives has no guarantee."""

    def _noised(self, exact: Array, scale: float, randomness: Randomness) -> Array:
        return exact

    def _winner(self, scores: Array, rate: Any) -> int:
        return int(scores.argmax())


class Rehearsal(Noiseless):
    """It gives the `expected` answers."""

    def __init__(
        self,
        expected: Callable[[Query], Any],
        epsilon: float,
        delta: float | None,
        max_rows: int | None,
        open_votes: int = 0,
    ) -> None:
        unit = ROW if max_rows is None else Unit.asked("person", max_rows)
        super().__init__(expected, Log(epsilon, delta, unit, open_votes), seed=0)

    def count_groups(self, purpose: str, query: Query, scales: Array, stream: Any) -> Measurement:
        require_scale(scales.max(where=np.isfinite(scales), initial=1))
        return Measurement(purpose, 0, query, np.zeros((len(scales), 0)), self.gaussian, scales)

    def _exact(self, query: Query) -> Any:
        return self._rows(query)


class Replay(Curator):
    """It answers from a finished log, which must hold the same queries in the same order.

    The answers come with the scales that they really had, so rounding on another processor does
    not lead a method astray.
    """

    def __init__(self, log: Log) -> None:
        if any(isinstance(each, Training) for each in log.entries):
            raise PrivtabError("A network cannot be fitted again: its gradients are not published.")
        super().__init__(None, log, seed=0)
        self.log, self._unread = replace(log, entries=self._entries), iter(log.entries)

    def count(self, purpose: str, query: Query, *_: Any, **__: Any) -> Measurement:
        return self._logged(self._same(self._next(Measurement, purpose), query))

    common = count_groups = count

    def choose(self, purpose: str, query: Query, cost: float) -> int:
        return self._logged(self._next(Choice, purpose)).winner

    def choose_each(self, purpose: str, query: Query, cost: float, prior: Array) -> Array:
        return self._logged(self._same(self._next(Choices, purpose), query)).winners

    def ledger(self) -> BudgetLedger:
        if next(self._unread, None):
            raise _departs("more entries")
        return super().ledger()

    def _next(self, kind: type[Kind], purpose: str) -> Kind:
        entry = next(self._unread, None)
        if not (isinstance(entry, kind) and entry.purpose == purpose):
            raise _departs(f"no entry for {purpose!r}")
        self.account.spent = np.full_like(self.account.spent, entry.spent)
        return entry

    @staticmethod
    def _same(entry: Asking, query: Query) -> Asking:
        if not is_same(query, entry.query):
            raise _departs(f"another query for {entry.purpose!r}")
        return replace(entry, query=query)


def _departs(what: str) -> PrivtabError:
    return PrivtabError(f"The log has {what}: it is damaged, or from another version of privtab.")


def require_rows(rows: float, most: int) -> None:
    if not 1 <= rows <= most:
        raise PrivtabError(f"The number of rows must be from 1 to {most:,}, not {rows:,}.")
