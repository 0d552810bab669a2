"""Judge each column by its shape, its mean, its tails and its values."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from privtab.common import thresholds
from privtab.common.thresholds import CARE, FIT, UNFIT
from privtab.data.values.date_format import DateFormat
from privtab.data.values.fields import Field
from privtab.report.case import Metrics
from privtab.report.wording import amount, counted, percent
from privtab.utility.columns import LostTail

Spell = Callable[[float], str]
Figure = dict[str, Any]  # a `label`, its `real` and `synthetic` values in words, and their `bars`
_ROLES = ("real", "synthetic")


class Fault(NamedTuple):
    grade: str
    words: str
    evidence: tuple[Figure, ...] = ()


def judge_column(
    measured: Metrics, field: Field | None, mean_is_wrong: bool, tail: LostTail | None = None
) -> dict[str, Any]:
    """The column's `answer`, its `faults` in words, gravest first, and a line of its `figures`.

    Its `evidence` has the figures behind the faults. `mean_is_wrong` says that chance has been
    ruled out for its mean in some other way, and so does a lost `tail`.
    """
    checks, format = measured["checks"], field.format if field else None
    is_date = isinstance(format, DateFormat)

    def spell(value: float) -> str:
        if isinstance(format, DateFormat):
            return format.spell([value])[0]
        return amount(value, min(checks["mean"]["real_deviation"], abs(value) or math.inf))

    faults = list(_nothing_left(checks["left"]))
    if not any(each.grade == UNFIT for each in faults):  # all else would follow from that
        faults += _values(checks, spell, is_date)
        if "mean" in checks:
            faults += _hole(checks["hole"], spell)
            faults += _mean(checks, spell, is_date, mean_is_wrong or tail is not None, tail)
            faults += _width(checks["width"], spell, is_date)
            faults += _grid(checks["grid"], spell, is_date)
        faults += _shares(checks)
        if checks["shape"]["beyond_chance"] and (piled := measured.get("piled_at_ends", 0)) > 0:
            words = f"{percent(piled)} of its values pile up at its two ends"
            faults.append(Fault(thresholds.PILED.grade(piled), words))
    faults = sorted((f for f in faults if f.grade != FIT), key=lambda f: f.grade != UNFIT)
    return {
        "answer": faults[0].grade if faults else FIT,
        "faults": [each.words for each in faults],
        "figures": _figures(checks, spell),
        "evidence": list({x["label"]: x for each in faults for x in each.evidence}.values()),
    }


def worst_first(utility: Metrics, verdict: Metrics | None) -> list[str]:
    """The columns by their grade, and then by their total variation distance."""
    names = sorted(utility["marginals"], key=lambda name: -utility["marginals"][name]["tvd"])
    if verdict:
        names.sort(key=lambda name: (UNFIT, CARE, FIT).index(verdict["columns"][name]["answer"]))
    return names


def _nothing_left(left: Metrics) -> Iterator[Fault]:
    if "other_rows" in left:
        rows = counted(left["other_rows"], "real row")
        state = "it has become one constant" if left["constant"] else "only one real value is left"
        words = f"{state}, though the value differs in {rows}"
        if not left["values"]:
            words = f"it holds no value, though there is one in {rows}"
        yield Fault(UNFIT if left["beyond_chance"] else CARE, words)


def _values(checks: Metrics, spell: Spell, is_date: bool) -> Iterator[Fault]:
    numeric = "mean" in checks
    if (new := checks.get("invented")) and new["beyond_chance"]:
        limit = thresholds.STRAY_NUMBERS if numeric else thresholds.INVENTED
        example = repr(new["example"])
        if numeric:
            example = spell(new["example"]) if is_date else f"{new['example']:.12g}"
        yield Fault(
            limit.grade(new["value"] - new["by_chance"]),
            f"{percent(new['value'])} of its values are invented, such as {example}",
            (share_figure("invented values", 0, new["value"]),),
        )
    elif numeric and (outside := checks["outside"])["beyond_chance"]:
        yield Fault(
            thresholds.STRAY_NUMBERS.grade(outside["value"]),
            f"{percent(outside['value'])} of its values lie outside the real range",
            _end_figures(("least", "greatest"), checks["range"], spell, is_date),
        )


def _hole(hole: Metrics, spell: Spell) -> Iterator[Fault]:
    if hole:
        band = " to ".join(dict.fromkeys(map(spell, hole["ends"])))
        words = (
            f"it has a hole at {band}, where {percent(hole['real'])} of the real rows are, and "
            f"{percent(hole['synthetic'])} of the synthetic ones"
        )
        yield Fault(UNFIT, words, (share_figure(band, hole["real"], hole["synthetic"]),))


def _grid(grid: Metrics, spell: Spell, is_date: bool) -> Iterator[Fault]:
    if not grid:
        return
    if "day" in grid:
        kind = "on the last day" if grid["day"] < 0 else f"on day {grid['day']}"
        kind += " of a month"
    elif is_date:
        kind = "at the real ones' regular intervals"
    elif grid["offset"]:
        kind = f"in steps of {grid['step']:,.12g} from {grid['offset']:,.12g}"
    else:
        kind = "whole" if grid["step"] == 1 else f"multiples of {grid['step']:,.12g}"
    example = spell(grid["example"]) if is_date else f"{grid['example']:,.12g}"
    yield Fault(
        thresholds.OFF_GRID.grade(grid["real"] - grid["synthetic"]),
        f"{percent(1 - grid['synthetic'])} of its values, such as {example}, are not {kind}; "
        f"{percent(grid['real'])} of the real ones are",
        (share_figure(kind, grid["real"], grid["synthetic"]),),
    )


def _mean(
    checks: Metrics, spell: Spell, is_date: bool, is_wrong: bool, tail: LostTail | None
) -> Iterator[Fault]:
    mean = checks["mean"]
    if not (mean["beyond_chance"] or mean["absurd"] or is_wrong):
        return
    real, made, deviation = mean["real"], mean["synthetic"], mean["real_deviation"]
    grades = [thresholds.MEAN_SHIFT.grade(abs(made - real) / deviation if deviation else math.inf)]
    if mean["one_signed"] and not is_date:
        grades.append(thresholds.MEAN_RATIO.grade(_factor(real, made)))
    grade = max(grades, key=[FIT, CARE, UNFIT].index)
    words = f"its mean is {spell(made)} where the real one is {spell(real)}"
    if tail:
        words += f", since {tail_in_words(tail)}"
    elif not (mean["beyond_chance"] or is_wrong) and grade != FIT:
        grade, words = CARE, f"{words}, because of one or two extreme values"
    ends = _end_figures(("least", "greatest"), checks["range"], spell, is_date)
    yield Fault(grade, words, (_value_figure("mean", real, made, spell, is_date), *ends))


def tail_in_words(tail: LostTail) -> str:
    """Where the real rows of a lost `tail` lie."""
    where = "above the largest" if tail.upper else "below the smallest"
    return f"{tail.rows:,} real rows lie {where} synthetic value"


def _width(width: Metrics, spell: Spell, is_date: bool) -> Iterator[Fault]:
    real, made = (width[role][1] - width[role][0] for role in _ROLES)
    if width["beyond_chance"] and real:
        yield Fault(
            thresholds.WIDTH_RATIO.grade(_factor(real, made)),
            f"its middle 98% run from {_ends(width['synthetic'], spell)}, and the real ones from "
            f"{_ends(width['real'], spell)}",
            _end_figures(("1st percentile", "99th percentile"), width, spell, is_date),
        )


def _shares(checks: Metrics) -> Iterator[Fault]:
    shape, share, gone = checks["shape"], checks.get("share", {}), checks.get("gone", {})
    if gone:
        words = f"{gone['label']!r}, with {counted(gone['rows'], 'real row')}, is "
        words += "nearly gone" if gone["synthetic"] else "gone"
        if more := gone["count"] - 1:
            words += f", and so {'is' if more == 1 else 'are'} {counted(more, 'rarer value')}"
        yield Fault(thresholds.GONE.grade(gone["real"]), words, _bin_figure(gone))
    if shape["beyond_chance"]:
        yield Fault(
            thresholds.MOVED.grade(shape["value"] - shape["by_chance"]),
            f"{percent(shape['value'])} of its rows would have to change to match the real ones "
            f"({_bin(shape['most_changed'])})",
            _bin_figure(shape["most_changed"]),
        )
    if share.get("beyond_chance") and (share["two_valued"] or share["label"] != gone.get("label")):
        limit = thresholds.MEAN_RATIO if share["two_valued"] else thresholds.SHARE_RATIO
        grade = limit.grade(_factor(share["real"], share["synthetic"]))
        yield Fault(grade, _bin(share), _bin_figure(share))


def share_figure(label: str, real: float, made: float) -> Figure:
    """The `real` and the `made` share of the rows, under a `label`."""
    return _value_figure(label, real, made, percent, is_date=False)


def _bin_figure(found: Metrics) -> tuple[Figure]:
    return (share_figure(found["label"], found["real"], found["synthetic"]),)


def _value_figure(label: str, real: float, made: float, spell: Spell, is_date: bool) -> Figure:
    """A bar starts at zero, which means nothing for a date or between signs."""
    longest = 0 if is_date or real * made < 0 else max(abs(real), abs(made))
    bars = [abs(each) / longest if longest else 0 for each in (real, made)]
    return {"label": label, "real": spell(real), "synthetic": spell(made), "bars": bars}


def _end_figures(
    labels: tuple[str, str], ends: Metrics, spell: Spell, is_date: bool
) -> tuple[Figure, ...]:
    each_end = zip(labels, ends["real"], ends["synthetic"], strict=True)
    return tuple(_value_figure(*each, spell, is_date) for each in each_end if each[1] != each[2])


def _figures(checks: Metrics, spell: Spell) -> dict[str, str]:
    """What a user would quote first, from each table."""
    if "mean" in checks:
        mean, width = checks["mean"], checks["width"]
        return {r: f"mean {spell(mean[r])}, from {_ends(width[r], spell)}" for r in _ROLES}
    changed = checks["shape"]["most_changed"]
    return {role: f"{percent(changed[role])} are {changed['label']!r}" for role in _ROLES}


def _factor(first: float, second: float) -> float:
    return max(first / second, second / first) if first * second > 0 else math.inf


def _ends(ends: Any, spell: Spell) -> str:
    return " to ".join(map(spell, ends))


def _bin(found: Metrics) -> str:
    return (
        f"{found['label']!r} has {percent(found['synthetic'])} of the rows, and "
        f"{percent(found['real'])} of the real ones"
    )
