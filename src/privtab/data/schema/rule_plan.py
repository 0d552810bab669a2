"""Which columns can be computed from which, as the rules alone say."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import pairwise
from typing import Self

from privtab.common.errors import PrivtabError
from privtab.data.schema.rules import Determines, Order, Rule, Sum
from privtab.data.values.fields import Field

Graph = dict[str, tuple[str, ...]]  # for each column, those that come before it


@dataclass(frozen=True)
class RulePlan:
    steps: tuple[str, ...]  # every column with a rule, after those that it may be computed from
    earlier: Graph  # all that must not be above a column, through any chain of orders
    by_offset: tuple[str, ...]  # the columns that may be modelled by their offset from earlier ones
    parts: Graph
    sources: Graph  # all that determine a column, the nearest first
    mutual: frozenset[str]  # the columns that determine their nearest source in turn
    groups: tuple[tuple[str, ...], ...]  # of columns that must be all numbers or all dates

    @classmethod
    def of(cls, rules: Sequence[Rule], fields: Mapping[str, Field]) -> Self:
        """Refuses rules that go round in a circle, or that compute a column in two ways."""
        orders = [rule for rule in rules if isinstance(rule, Order)]
        sums = [rule for rule in rules if isinstance(rule, Sum)]
        earlier = _closed(_graph(pair for rule in orders for pair in pairwise(rule.columns)))
        within = _closed(_graph((part, rule.total) for rule in sums for part in rule.parts))
        for graph, what in ((earlier, "come before itself"), (within, "be a part of itself")):
            if circle := [name for name in graph if name in graph[name]]:
                raise PrivtabError(f"The rules contradict each other: {circle[0]!r} would {what}.")
        parts: Graph = {}
        for rule in sums:
            if set(parts.setdefault(rule.total, rule.parts)) != set(rule.parts):
                raise _unsupported(f"{rule.total!r} is the total of two sums")
        sources, mutual = _sources([r for r in rules if isinstance(r, Determines)], fields)
        linked = {name for to in sources for name in (to, *sources[to])}
        if both := [name for name in parts if name in linked]:
            raise _unsupported(f"{both[0]!r} is a total, and is in a `determines` rule")
        needs = {name: () for rule in rules for name in rule.columns} | parts | sources
        by_offset = []
        for name in earlier:
            # A source needs bins of its own, and no column can be computed from itself.
            if name not in linked and name not in parts:
                wider = needs | {name: earlier[name]}
                if name not in _reached(wider, name):
                    needs = wider
                    by_offset.append(name)
        compared: list[Rule] = [*orders, *sums]
        pairs = [pair for rule in compared for pair in pairwise(rule.columns)]
        alike = _closed(_graph([*pairs, *((b, a) for a, b in pairs)]))
        groups = dict.fromkeys(tuple(sorted(group)) for group in alike.values())
        steps = tuple(TopologicalSorter(needs).static_order())
        return cls(steps, earlier, tuple(by_offset), parts, sources, mutual, tuple(groups))

    def stated_kind(self, group: Sequence[str], fields: Mapping[str, Field]) -> str | None:
        """Gives "number" or "date" if the schema settles it for a group."""
        kinds = (fields[name].kind for name in group if name in fields)
        return "number" if set(group) & set(self.parts) else next(kinds, None)


def _sources(
    rules: Sequence[Determines], fields: Mapping[str, Field]
) -> tuple[Graph, frozenset[str]]:
    """Columns that determine each other are laid in a line, so that each has one nearest source."""
    direct = _graph(rule.columns for rule in rules)
    names = list(dict.fromkeys(name for rule in rules for name in rule.columns))
    above = {name: {name, *_reached(direct, name)} for name in names}
    sources: Graph = {}
    mutual: set[str] = set()
    for name in sorted(names, key=lambda name: len(above[name])):
        if name in sources:
            continue
        ring = [each for each in names if above[each] == above[name]]
        # The first is modelled, and a category keeps its rare values better than a number.
        ring.sort(key=lambda each: each in fields and fields[each].kind != "category")
        outer = [each for to in ring for each in direct.get(to, ()) if each not in ring]
        line = max(((each, *sources[each]) for each in outer), key=len, default=())
        if apart := [each for each in outer if each not in line]:
            raise _unsupported(
                f"{name!r} is determined by {line[0]!r} and by {apart[0]!r}, and neither of those "
                "determines the other"
            )
        for each in ring:
            sources[each], line = line, (each, *line)
        mutual.update(ring[1:])
    return {name: line for name, line in sources.items() if line}, frozenset(mutual)


def _unsupported(what: str) -> PrivtabError:
    return PrivtabError(f"This combination of rules is not supported: {what}. Drop one of them.")


def _graph(pairs: Iterable[Sequence[str]]) -> Graph:
    graph: Graph = {}
    for before, after in pairs:
        graph[after] = (*graph.get(after, ()), before)
    return graph


def _reached(graph: Graph, name: str) -> tuple[str, ...]:
    found, waiting = dict[str, None](), [name]
    while waiting:
        new = dict.fromkeys(each for each in graph.get(waiting.pop(), ()) if each not in found)
        found |= new
        waiting += new
    return tuple(found)


def _closed(graph: Graph) -> Graph:
    return {name: _reached(graph, name) for name in graph}
