"""Whether a synthetic table is safe to publish, from its guarantee and from the attacks."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from privtab.common import thresholds
from privtab.common.cautions import Caution
from privtab.common.strength import MODERATE, NOMINAL, STRONG, certainty, strength_of
from privtab.report import anchors
from privtab.report.attacks import leak_sentences, named_scores, strongest_membership
from privtab.report.case import Metrics
from privtab.report.wording import capital, counted, listing, percent, unit_of

LEVELS = ("alarm", "warning", "good", "note")
YES, CONDITIONAL, UNKNOWN, NO = "yes", "with conditions", "cannot tell", "no"
_WORDS = {
    YES: "It has a privacy guarantee, and nothing that we checked speaks against it.",
    CONDITIONAL: "No leak was found, but whoever signs must accept each warning on privacy.",
    UNKNOWN: "It has no useful guarantee, and the attacks could not test it.",
    NO: "Do not publish this table.",
}


class Finding(NamedTuple):
    level: str  # one of `LEVELS`
    text: str
    see: str = ""  # the anchor of its evidence


def judge_safety(
    metrics: Metrics, conditions: Sequence[str], alarms: Sequence[str] = ()
) -> dict[str, Any]:
    """The `answer`, its `reason`, and the `points` that it rests on, each a `Finding`."""
    ledger = metrics["ledger"]
    points = [
        *(noted("alarm", text) for text in alarms),
        _guarantee(ledger),
        *_attacks(metrics, guaranteed=ledger is not None),
        *(noted("warning", text) for text in conditions),
    ]
    points.sort(key=lambda point: LEVELS.index(point.level))
    if points[0].level == "alarm":
        answer = NO
    elif ledger is None and not _tested(metrics):
        answer = UNKNOWN
    else:
        answer = CONDITIONAL if points[0].level == "warning" else YES
    return {"answer": answer, "reason": _WORDS[answer], "points": [x._asdict() for x in points]}


def noted(level: str, note: str) -> Finding:
    """A report shows the `level` beside a note, so a caution does not repeat it."""
    return Finding(level, capital(note.words) if isinstance(note, Caution) else note)


def _guarantee(ledger: Metrics | None) -> Finding:
    if ledger is None:
        return Finding(
            "warning",
            "No privacy guarantee is known for this table. Attacks can show that a table leaks, "
            "but never that it does not.",
        )
    if ledger["experiment"]:
        text = "This is a seeded experiment. Whoever knows the seed can remove its noise."
        return Finding("alarm", text, anchors.BUDGET)
    unit = "person" if ledger["one_row_each"] else "row"
    whole = f"one {unit}"
    if person := ledger["person"]:
        unit, whole = repr(person), f"one {person!r} with all its rows"
    text = f"The release is differentially private for {whole}, with {_budget(ledger)}."
    if earlier := len(ledger["previous"]):
        text += f" With {counted(earlier, 'other release')}, the total is"
        text += f" {_budget(ledger['total'])}."
    strength = strength_of(epsilon := ledger["total"]["epsilon"])
    text += (
        f" This guarantee is {strength.name}: someone who starts at even odds can become "
        f"{'up to ' * (strength != NOMINAL)}{certainty(epsilon)} sure that a given {unit} is in "
        "the data."
    )
    level = {STRONG: "good", MODERATE: "good", NOMINAL: "alarm"}.get(strength, "warning")
    return Finding(level, text, anchors.BUDGET)


def _budget(ledger: Metrics) -> str:
    return f"epsilon {ledger['epsilon']:.4g} and delta {ledger['delta']:.3g}"


def _attacks_that_are(metrics: Metrics, *, blind: bool) -> list[str]:
    scores = named_scores(metrics["risk"])
    return [name for name, score in scores.items() if score.get("blind") is blind]


def _tested(metrics: Metrics) -> bool:
    enough = metrics["rows"]["control"] >= thresholds.LEAST_CONTROL
    return bool(enough and _attacks_that_are(metrics, blind=False))


def _attacks(metrics: Metrics, guaranteed: bool) -> Iterator[Finding]:
    """A guarantee holds whether or not attacks could be run, so their absence is then a note."""
    risk, control, unit = metrics["risk"], metrics["rows"]["control"], unit_of(metrics["ledger"])
    untested = "note" if guaranteed else "warning"
    leaks, copies = leak_sentences(risk, unit), risk["exact_copies"]
    yield from (Finding("alarm", sentence, anchors.ATTACKS) for sentence in leaks)
    if leaks:
        chance = f"{thresholds.FALSE_ALARM_CHANCE:.0%}"
        text = f"A harmless table raises such an alarm in at most {chance} of reports."
        yield Finding("note", text)
    if not control:
        text = "Membership and excess risk are not measurable without control rows"
        flag = "--control" if metrics["ledger"] else "--holdout"
        yield Finding(untested, f"{text} (see {flag}).")
        if not guaranteed and _too_many_copies(copies, metrics["rows"]):
            found, usual = percent(copies["value"]), percent(copies["real_twins"])
            text = f"{found} of the real rows occur in the synthetic table, though only {usual}"
            yield Finding("alarm", f"{text} have a twin among the real rows.", anchors.ATTACKS)
    elif not leaks:
        text = "No attack could detect even a full copy of these rows, so the attacks say nothing."
        if able := _attacks_that_are(metrics, blind=False):
            text = (
                f"{counted(len(able), 'attack')} could detect a full copy. None does clearly "
                f"better on the {unit.many} in the data than on {control:,} real rows that were "
                "held back."
            )
            if control < thresholds.LEAST_CONTROL:
                text += " So few could hide a large leak."
            elif (strongest := strongest_membership(risk)) and strongest[0] in able:
                reach = strongest[1]["interval"][1]
                text += (
                    f" Guessing who was in the data scores at most {reach:.2f}; a coin scores 0.5."
                )
            if blind := _attacks_that_are(metrics, blind=True):
                text += f" What could not detect one says nothing: {listing(blind)}."
        yield Finding("good" if _tested(metrics) else untested, text, anchors.ATTACKS)


def _too_many_copies(copies: Metrics, rows: Metrics) -> bool:
    """A longer synthetic table matches more by chance, at most in proportion to its length."""
    usual = copies["real_twins"] * max(1, rows["synthetic"] / rows["real"])
    margin = thresholds.STANDARD_ERRORS * math.sqrt(3 * usual / rows["real"])  # twins come in pairs
    return bool(copies["value"] > usual + margin + thresholds.COPIES)
