"""The sections of a report on what an attacker learns."""

from collections.abc import Iterable, Mapping
from html import escape

import numpy as np

from privtab.common.style import COLOURS
from privtab.common.thresholds import FALSE_ALARM_CHANCE, LEAST_AUROC
from privtab.report.attack_words import (
    COLUMN_ATTACKS,
    DESCRIPTIONS,
    MEMBERSHIP_ATTACKS,
    find_sentence,
)
from privtab.report.attacks import named_scores
from privtab.report.case import Metrics
from privtab.report.display import WIDTH, figure, html, number, paragraph, table, wrapped
from privtab.report.wording import Unit, unit_of
from privtab.risk.suspicion import FALSE_POSITIVES

_LISTED = 8  # finds of each search; metrics.json has more
_NONE = "–"


def attacks(metrics: Metrics) -> None:
    """Describe each attack, and show its success between the control rows and a full copy.

    Args:
        metrics: The result of `gather`, or the content of a `metrics.json`.
    """
    scores, unit = named_scores(metrics["risk"]), unit_of(metrics["ledger"])
    searches = {name: scores.pop(name) for name in COLUMN_ATTACKS if name in scores}
    _draw({name: each for name, each in scores.items() if not each.get("blind")}, unit)
    if searches:  # an old file has none, and had another rule
        paragraph(
            "An attack shows a leak when it does better than luck explains. The rule allows for "
            "the number of attacks and columns tried: a table made from other rows would be "
            f"accused in at most {FALSE_ALARM_CHANCE:.0%} of reports. Large tables are attacked "
            "through a random sample of their rows. An attack that would show no leak even in a "
            "full copy says nothing, and is not drawn."
        )
        _searches(searches, unit)
    _membership({name: scores.pop(name) for name in MEMBERSHIP_ATTACKS if name in scores}, unit)
    _rates(scores, unit)
    for name, found in metrics["risk"]["attributes"].items():
        if "majority" in (attack := found["csmia"]):
            paragraph(
                f"CSMIA on {name} queried a model of {attack['label']}. Always guessing the "
                f"commonest value would score {attack['majority']:.3f}."
            )


def _searches(scores: Mapping[str, Metrics], unit: Unit) -> None:
    _introduce("Are real values in the table? Four searches go through the columns.", scores, unit)
    table(
        {
            "search": name,
            "result": f"not measurable: {each['reason']}"
            if "reason" in each
            else f"LEAK: {each['value']:,} found"
            if each["leak"]
            else "none found",
        }
        for name, each in scores.items()
    )
    finds = [
        {"search": name, "what it found": find_sentence(name, found, unit)}
        for name, each in scores.items()
        for found in each.get("found", [])[:_LISTED]
    ]
    if finds:
        table(finds)
    if scores["one-person values"].get("leak") or scores["extremes"].get("leak"):
        paragraph(
            "A repeated value reveals nobody if the synthesizer took it from a public list or a "
            "public bound. The report knows of those only from a release's ledger."
        )


def _membership(scores: Mapping[str, Metrics], unit: Unit) -> None:
    _introduce(
        "Can an attacker tell who was in the data? The AUROC is the chance that a member looks "
        f"more suspicious than a control row: 0.5 is guessing, and below {LEAST_AUROC} it is too "
        "small to count as a leak. An average can hide a few sure catches, so we also test the "
        f"share of members caught while {FALSE_POSITIVES:.0%} of the control rows are wrongly "
        f"accused. Guessing catches {FALSE_POSITIVES:.0%}.",
        scores,
        unit,
    )
    _table(
        scores,
        {
            name: {
                "AUROC": _with_interval(each, "value", "interval"),
                f"caught at {FALSE_POSITIVES:.0%}": _NONE
                if each.get("caught") is None
                else f"{each['caught']:.1%}",
                "AUROC of a full copy": _score(each.get("copy")),
            }
            for name, each in scores.items()
        },
    )


def _rates(scores: Mapping[str, Metrics], unit: Unit) -> None:
    kinds = dict.fromkeys(each["attack"] for each in scores.values())
    _introduce(f"Can an attacker find a {unit.one} in the table, or learn a secret?", kinds, unit)
    _table(
        scores,
        {
            name: {
                "this table": _with_interval(each, "value", "interval"),
                "control": _score(each.get("control")),
                "full copy": _against_copy(each),
                "excess over control": _with_interval(each, "excess", "excess_interval")
                if "excess" in each
                else _NONE,
            }
            for name, each in scores.items()
        },
    )


def _against_copy(score: Metrics) -> str:
    """A copy raises the success on the control rows too, and only the difference is a leak."""
    *_, hits, rows = score.get("copy_counts", (0, 0))
    return _score(score.get("copy")) + (f" (control {number(hits / rows)})" if rows else "")


def _introduce(question: str, names: Iterable[str], unit: Unit) -> None:
    paragraph(question)
    items = (
        f"<li><b>{name[0].upper()}{name[1:]}:</b> "
        f"{escape(DESCRIPTIONS[name].format(one=unit.one, many=unit.many))}.</li>"
        for name in names
    )
    html("<ul>\n" + "\n".join(items) + "\n</ul>")


def _table(scores: Mapping[str, Metrics], cells: Mapping[str, Mapping[str, str]]) -> None:
    verdicts = {True: "LEAK", False: "no", None: _NONE}
    table(
        {
            "attack": name,
            "leak": "says nothing" if each.get("blind") else verdicts[each.get("leak")],
        }
        | dict(cells[name])
        | {"rows attacked": f"{each.get('rows', 0):,}"}
        for name, each in scores.items()
    )


def _score(value: float | None) -> str:
    return _NONE if value is None else number(value)


def _draw(scores: Mapping[str, Metrics], unit: Unit) -> None:
    if not scores:
        return
    caption = (
        f"Each attack on the {unit.many} in the data, with its 95% interval, "
        "between the control rows and a full copy."
    )
    with figure(caption, figsize=(WIDTH, 1.2 + 0.36 * len(scores))) as ax:
        control, copy, value = (
            np.array([each.get(key) for each in scores.values()], float)
            for key in ("control", "copy", "value")
        )
        ends = np.array([each.get("interval", (np.nan, np.nan)) for each in scores.values()], float)
        places = np.arange(len(scores))
        ax.hlines(places, control, copy, color="#dddddd", lw=8)
        ax.plot(
            control, places, "|", ms=18, mew=2.5, color=COLOURS["fresh real"], label="control rows"
        )
        ax.plot(copy, places, "x", ms=8, mew=2, color=COLOURS["paper"], label="a full copy")
        ax.hlines(places, *ends.T, color=COLOURS["real"])
        ax.plot(value, places, "o", color=COLOURS["real"], label="this table")
        ax.set_yticks(places, list(map(wrapped, scores)))
        ax.set(xlabel="Success of the attack", xlim=(-0.03, 1.03), ylim=(len(scores) - 0.5, -0.5))
        ax.figure.legend(loc="outside upper center", ncols=3)


def distances(metrics: Metrics) -> None:
    """Draw how far the members and the control rows are from their closest synthetic row.

    Args:
        metrics: The result of `gather`, or the content of a `metrics.json`.
    """
    caption = (
        "How far real rows are from their closest synthetic row. A leak lifts "
        "the members' curve above the control's."
    )
    styles = {"members": (COLOURS["real"], "-"), "control": (COLOURS["fresh real"], "--")}
    with figure(caption, figsize=(WIDTH, 3)) as ax:
        for role, found in metrics["risk"]["distance"]["percentiles"].items():
            colour, line = styles[role]
            ax.plot(found[:-1], np.linspace(0, 0.99, 100), color=colour, ls=line, label=role)
        ax.set_xlabel("Gower distance, on ranks,\nto the closest synthetic row")
        ax.set_ylabel("Share of rows within it")
        ax.legend()


def groups(metrics: Metrics) -> None:
    """List the groups whose sensitive values are most often looked up correctly.

    Args:
        metrics: The result of `gather`, or the content of a `metrics.json`.
    """
    for name, found in metrics["risk"]["attributes"].items():
        paragraph(f"Groups whose {name} is most often looked up correctly:")
        table(
            {
                "group": each["group"],
                unit_of(metrics["ledger"]).many: f"{each['rows']:,}",
                "share exposed": _with_interval(each, "value", "interval"),
                "in the control rows": number(each["control"]),
            }
            for each in found["groups"]
        )


def _with_interval(score: Metrics, key: str, interval: str) -> str:
    if key not in score:
        return "not measurable" + (f": {score['reason']}" if key == "value" else "")
    return f"{number(score[key])} ({' to '.join(map(number, score[interval]))})"
