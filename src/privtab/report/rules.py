"""Rules between columns that the real rows keep and the synthetic ones break."""

from collections.abc import Iterator
from itertools import combinations, permutations
from typing import Any

import numpy as np

from privtab.report.coding import OTHER, Coded

_EXCEPTIONS = 0.002  # real tables have typing errors
_LEAST_BROKEN, _LEAST_EXPECTED = 0.002, 15
_ROWS, _MOST_SUMMED = 100_000, 30
Rule = tuple[str, float, float]  # its words, and the share of real and synthetic rows that break it


def broken_rules(coded: Coded) -> list[dict[str, Any]]:
    most = _ROWS if len(coded.names) <= 60 else _ROWS // 10
    real, synthetic = (coded.sample(part, most) for part in (coded.real, coded.synthetic))
    rules = [*_combinations(coded, real, synthetic), *_arithmetic(coded, real, synthetic)]
    return [
        {"rule": words, "real": kept, "synthetic": broken}
        for words, kept, broken in sorted(rules, key=lambda rule: -rule[2])
        if broken > _LEAST_BROKEN + 3 * kept
    ][:50]


def _combinations(coded: Coded, real: Any, synthetic: Any) -> Iterator[Rule]:
    """Pairs of values that chance would often bring together, and that the real rows keep apart."""
    bins = {name: coded.binned(name, 10 if name in coded.numeric else 40) for name in coded.names}
    codes = {name: (each.codes[real], each.codes[synthetic]) for name, each in bins.items()}
    for first, second in combinations(coded.names, 2):
        rows, columns = bins[first].labels, bins[second].labels
        seen, made = (
            np.bincount(a * len(columns) + b, minlength=len(rows) * len(columns)).reshape(
                len(rows), -1
            )
            for a, b in zip(codes[first], codes[second], strict=True)
        )
        expected = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / len(real)
        barred = (expected >= _LEAST_EXPECTED) & (seen <= _EXCEPTIONS * expected)
        barred &= np.outer(np.array(rows) != OTHER, np.array(columns) != OTHER)
        if (broken := made * barred).any():
            row, column = np.unravel_index(broken.argmax(), broken.shape)
            words = f"{first} = {rows[row]} does not go with {second} = {columns[column]}"
            if more := int(np.count_nonzero(broken)) - 1:
                words += f" (and {more} more such pair{'s' * (more > 1)})"
            yield words, seen[barred].sum() / len(real), broken.sum() / len(synthetic)


def _arithmetic(coded: Coded, real: Any, synthetic: Any) -> Iterator[Rule]:
    names = [name for name in coded.numeric if coded.distinct[name] > 2]
    seen, made = (
        {k: coded.values[k].to_numpy()[rows] for k in names} for rows in (real, synthetic)
    )
    shuffled = {name: np.roll(values, 1) for name, values in seen.items()}
    for low, high in permutations(names, 2):
        kept = np.mean(seen[low] > seen[high])
        # An order that shuffled rows keep too is only a difference of scale.
        if kept <= _EXCEPTIONS and np.sum(
            shuffled[low] > seen[high]
        ) >= _LEAST_EXPECTED + 10 * kept * len(real):
            yield f"{low} is at most {high}", kept, np.mean(made[low] > made[high])
    for total in names[:_MOST_SUMMED]:
        for a, b in combinations((name for name in names[:_MOST_SUMMED] if name != total), 2):
            if _misses(seen, total, a, b, 100) > 0.02:
                continue
            kept, telling = (
                _misses(seen, total, a, b),
                _misses(seen | {a: shuffled[a]}, total, a, b),
            )
            if kept <= _EXCEPTIONS and telling > 0.1:
                yield f"{total} is {a} plus {b}", kept, _misses(made, total, a, b)


def _misses(columns: dict[str, Any], total: str, a: str, b: str, rows: int | None = None) -> float:
    whole = columns[total][:rows]
    return float(
        np.mean(abs(columns[a][:rows] + columns[b][:rows] - whole) > 1e-6 * (1 + abs(whole)))
    )
