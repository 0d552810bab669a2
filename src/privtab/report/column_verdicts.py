"""Judge each column by its shape, its mean, its tails and its values."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from privtab.common.documents import counted
from privtab.common.thresholds import CARE, FIT, GRADES, LIMITS, UNFIT
from privtab.data.values.date_format import DateFormat
from privtab.data.values.fields import Field
from privtab.report.case import Metrics
from privtab.report.wording import amount, percent

Figure = dict[str, Any]  # a `label`, its `real` and `synthetic` values in words, and their `bars`
_ROLES = ("real", "synthetic")


class Fault(NamedTuple):
    grade: str
    words: str
    evidence: Sequence[Figure] = ()


class _Scale(NamedTuple):
    """How values are written, and drawn as bars."""

    spell: Callable[[float], str]
    is_date: bool = False

    def span(self, ends: Sequence[float]) -> str:
        return " to ".join(map(self.spell, ends))

    def figure(self, label: str, real: float, made: float) -> Figure:
        """A bar starts at zero, which means nothing for a date or between signs."""
        longest = 0 if self.is_date or real * made < 0 else max(abs(real), abs(made))
        bars = [abs(each) / longest if longest else 0 for each in (real, made)]
        spelled = {"real": self.spell(real), "synthetic": self.spell(made)}
        return {"label": label, **spelled, "bars": bars}

    def ends(self, found: Metrics, labels: Sequence[str] = ("least", "greatest")) -> list[Figure]:
        each_end = zip(labels, found["real"], found["synthetic"], strict=True)
        return [self.figure(*each) for each in each_end if each[1] != each[2]]


def judge_column(
    measured: Metrics, field: Field | None, mean_is_wrong: bool, tail: str | None = None
) -> dict[str, Any]:
    """The column's `answer`, its `faults` in words, gravest first, and a line of its `figures`.

    Its `evidence` has the figures behind the faults. `mean_is_wrong` says that chance has been
    ruled out for its mean in some other way, and so does a lost `tail`.
    """
    checks = measured["checks"]
    scale, faults = _scale(checks, field), list(_nothing_left(checks["left"]))
    if not any(each.grade == UNFIT for each in faults):  # all else would follow from that
        faults += _values(checks, scale)
        if "mean" in checks:
            faults += _hole(checks["hole"], scale)
            faults += _mean(checks, scale, mean_is_wrong or tail is not None, tail)
            faults += _width(checks["width"], scale)
            faults += _grid(checks["grid"], scale)
        faults += _shares(checks, measured.get("piled_at_ends", 0))
    faults = sorted((f for f in faults if f.grade != FIT), key=lambda f: f.grade != UNFIT)
    return {
        "answer": faults[0].grade if faults else FIT,
        "faults": [each.words for each in faults],
        "figures": {role: _summary(checks, scale, role) for role in _ROLES},
        "evidence": list({x["label"]: x for each in faults for x in each.evidence}.values()),
    }


def worst_first(utility: Metrics, verdict: Metrics | None) -> list[str]:
    """The columns by their grade, and then by their total variation distance."""
    names = sorted(utility["marginals"], key=lambda name: -utility["marginals"][name]["tvd"])
    if verdict:
        names.sort(key=lambda name: GRADES.index(verdict["columns"][name]["answer"]))
    return names


def _scale(checks: Metrics, field: Field | None) -> _Scale:
    if field and isinstance(dates := field.format, DateFormat):
        return _Scale(lambda value: dates.spell([value])[0], is_date=True)
    return _Scale(lambda x: amount(x, min(checks["mean"]["real_deviation"], abs(x) or math.inf)))


def _summary(checks: Metrics, scale: _Scale, role: str) -> str:
    """What a user would quote first, from the table in this `role`."""
    if "mean" in checks:
        return f"mean {scale.spell(checks['mean'][role])}, from {scale.span(checks['width'][role])}"
    changed = checks["shape"]["most_changed"]
    return f"{percent(changed[role])} are {changed['label']!r}"


def _nothing_left(left: Metrics) -> Iterator[Fault]:
    if "other_rows" in left:
        rows = counted(left["other_rows"], "real row")
        state = "it has become one constant" if left["constant"] else "only one real value is left"
        words = f"{state}, though the value differs in {rows}"
        if not left["values"]:
            words = f"it holds no value, though there is one in {rows}"
        yield Fault(UNFIT if left["beyond_chance"] else CARE, words)


def _values(checks: Metrics, scale: _Scale) -> Iterator[Fault]:
    numeric = "mean" in checks
    if (new := checks.get("invented")) and new["beyond_chance"]:
        limit, example = LIMITS["stray_numbers" if numeric else "invented"], repr(new["example"])
        if numeric:
            example = scale.spell(new["example"]) if scale.is_date else f"{new['example']:.12g}"
        words = f"{percent(new['value'])} of its values are invented, such as {example}"
        figure = _share({"label": "invented values", "real": 0, "synthetic": new["value"]})
        yield Fault(limit.grade(new["value"] - new["by_chance"]), words, figure)
    elif numeric and (outside := checks["outside"])["beyond_chance"]:
        grade = LIMITS["stray_numbers"].grade(outside["value"])
        words = f"{percent(outside['value'])} of its values lie outside the real range"
        yield Fault(grade, words, scale.ends(checks["range"]))


def _hole(hole: Metrics, scale: _Scale) -> Iterator[Fault]:
    if hole:
        band = " to ".join(dict.fromkeys(map(scale.spell, hole["ends"])))
        words = f"it has a hole at {band}, where {percent(hole['real'])} of the real rows are, "
        words += f"and {percent(hole['synthetic'])} of the synthetic ones"
        yield Fault(UNFIT, words, _share({**hole, "label": band}))


def _grid(grid: Metrics, scale: _Scale) -> Iterator[Fault]:
    if not grid:
        return
    if "day" in grid:
        kind = f"on day {grid['day']}" if grid["day"] >= 0 else "on the last day"
        kind += " of a month"
    elif scale.is_date:
        kind = "at the real ones' regular intervals"
    elif grid["offset"]:
        kind = f"in steps of {grid['step']:,.12g} from {grid['offset']:,.12g}"
    else:
        kind = "whole" if grid["step"] == 1 else f"multiples of {grid['step']:,.12g}"
    example = scale.spell(grid["example"]) if scale.is_date else f"{grid['example']:,.12g}"
    words = f"{percent(1 - grid['synthetic'])} of its values, such as {example}, are not {kind}; "
    words += f"{percent(grid['real'])} of the real ones are"
    grade = LIMITS["off_grid"].grade(grid["real"] - grid["synthetic"])
    yield Fault(grade, words, _share({**grid, "label": kind}))


def _mean(checks: Metrics, scale: _Scale, is_wrong: bool, tail: str | None) -> Iterator[Fault]:
    mean = checks["mean"]
    if not (mean["beyond_chance"] or mean["absurd"] or is_wrong):
        return
    real, made, deviation = mean["real"], mean["synthetic"], mean["real_deviation"]
    grade = LIMITS["mean_shift"].grade(abs(made - real) / deviation if deviation else math.inf)
    if mean["one_signed"] and not scale.is_date:
        grade = min(grade, LIMITS["mean_ratio"].grade(_factor(real, made)), key=GRADES.index)
    words = f"its mean is {scale.spell(made)} where the real one is {scale.spell(real)}"
    if tail:
        words += f", since {tail}"
    elif not (mean["beyond_chance"] or is_wrong) and grade != FIT:
        grade, words = CARE, f"{words}, because of one or two extreme values"
    yield Fault(grade, words, [scale.figure("mean", real, made), *scale.ends(checks["range"])])


def _width(width: Metrics, scale: _Scale) -> Iterator[Fault]:
    real, made = (width[role][1] - width[role][0] for role in _ROLES)
    if width["beyond_chance"] and real:
        words = f"its middle 98% run from {scale.span(width['synthetic'])}, "
        words += f"and the real ones from {scale.span(width['real'])}"
        ends = scale.ends(width, ("1st percentile", "99th percentile"))
        yield Fault(LIMITS["width_ratio"].grade(_factor(real, made)), words, ends)


def _shares(checks: Metrics, piled: float) -> Iterator[Fault]:
    shape, share, gone = checks["shape"], checks.get("share", {}), checks.get("gone", {})
    if gone:
        words = f"{gone['label']!r}, with {counted(gone['rows'], 'real row')}, is "
        words += "nearly gone" if gone["synthetic"] else "gone"
        if more := gone["count"] - 1:
            words += f", and so {'is' if more == 1 else 'are'} {counted(more, 'rarer value')}"
        yield Fault(LIMITS["gone"].grade(gone["real"]), words, _share(gone))
    if shape["beyond_chance"]:
        grade = LIMITS["moved"].grade(shape["value"] - shape["by_chance"])
        worst = shape["most_changed"]
        words = f"{percent(shape['value'])} of its rows would have to change to match the real ones"
        yield Fault(grade, f"{words} ({_bin(worst)})", _share(worst))
    if share.get("beyond_chance") and (share["two_valued"] or share["label"] != gone.get("label")):
        limit = LIMITS["mean_ratio" if share["two_valued"] else "share_ratio"]
        grade = limit.grade(_factor(share["real"], share["synthetic"]))
        yield Fault(grade, _bin(share), _share(share))
    if shape["beyond_chance"] and piled > 0:
        words = f"{percent(piled)} of its values pile up at its two ends"
        yield Fault(LIMITS["piled"].grade(piled), words)


def _share(found: Metrics) -> list[Figure]:
    return [_Scale(percent).figure(found["label"], found["real"], found["synthetic"])]


def _bin(found: Metrics) -> str:
    real, made = (percent(found[role]) for role in _ROLES)
    return f"{found['label']!r} has {made} of the rows, and {real} of the real ones"


def _factor(first: float, second: float) -> float:
    return max(first / second, second / first) if first * second > 0 else math.inf
