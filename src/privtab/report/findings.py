"""The verdict and the rest of the evidence as one list of sentences, each with a level."""

from collections.abc import Iterable, Iterator, Mapping

from privtab.common.cautions import Caution
from privtab.common.thresholds import CARE, FIT, UNFIT, UNKNOWN
from privtab.report import anchors
from privtab.report.case import Metrics
from privtab.report.column_verdicts import tail_in_words
from privtab.report.fitness import columns_with, graded_uses
from privtab.report.safety import CONDITIONAL, LEVELS, NO, YES, Finding, noted
from privtab.report.wording import amount, counted, listing, percent, unit_of
from privtab.utility.columns import LostTail

_LEVELS = {FIT: "good", CARE: "warning", UNFIT: "alarm", UNKNOWN: "note"}
_LEVELS |= {YES: "good", CONDITIONAL: "warning", NO: "alarm"}
_MOST_ALARMS = 8  # on single columns; the others are named together


def findings(
    metrics: Metrics, tails: Mapping[str, LostTail], notes: Iterable[str]
) -> list[dict[str, str]]:
    """Each `Finding` on these measures, lost tails and notes on the reading, gravest first."""
    verdict = metrics["verdict"]
    found = [
        *(Finding(**point) for point in verdict["safe"]["points"]),
        *_fitness(verdict),
        *_lookups(metrics),
        *_losses(metrics["utility"], tails),
        *(noted(x.level if isinstance(x, Caution) else "note", x) for x in notes),
        Finding("note", "A failed attack is no proof of privacy: a better attack may succeed."),
        Finding(
            "note",
            "This report is computed from the private rows, with no noise. Do not publish it.",
        ),
    ]
    ordered = sorted(dict.fromkeys(found), key=lambda each: LEVELS.index(each.level))
    return [each._asdict() for each in ordered]


def level_of(answer: str) -> str:
    """The level of a finding whose colour an `answer` has."""
    return _LEVELS[answer]


def _fitness(verdict: Metrics) -> Iterator[Finding]:
    if verdict["useless"]:
        yield Finding("alarm", f"Not fit for use. {verdict['useless']}", anchors.FITNESS)
    unfit = columns_with(columns := verdict["columns"], UNFIT)
    for name in unfit[:_MOST_ALARMS]:
        text = f"The column {name} is unusable: {columns[name]['faults'][0]}."
        yield Finding("alarm", text, anchors.of_column(name, columns))
    if more := unfit[_MOST_ALARMS:]:
        yield Finding("alarm", f"Also unusable: {', '.join(more)}.", anchors.OF_USES["totals"])
    for use, found in graded_uses(verdict):
        level = level_of(found["answer"])
        if level == "alarm" and found not in verdict["kept"]:  # nobody has asked for this use
            level = "warning"
        text = f"{found['name']}: {found['answer']}. {found['reason']}"
        yield Finding(level, text, anchors.OF_USES[use])


def _lookups(metrics: Metrics) -> Iterator[Finding]:
    risk, copies = metrics["risk"], metrics["risk"]["exact_copies"]
    many = unit_of(metrics["ledger"]).many
    if copies["value"] and not copies.get("leak"):
        text = f"{percent(copies['value'])} of the real rows occur in the synthetic table"
        if "control" in copies:
            text += f", and so do {percent(copies['control'])} of the control rows."
        else:
            text += ". Common rows can match by chance."
        yield Finding("note", text, anchors.ATTACKS)
    for name, attacks in risk["attributes"].items():
        if "value" in (tcap := attacks["tcap"]):
            text = (
                f"Someone who knows {listing(metrics['question']['keys'])} can look up a guess of "
                f"{name} for {tcap['rows']:,} of the {metrics['rows']['real']:,} {many}, and is "
                f"right for {round(tcap['value'] * tcap['rows']):,} of those."
            )
            if "control" in tcap:
                right = round(tcap["control"] * tcap["control_rows"])
                text += f" Among {many} outside the data: {right:,} of {tcap['control_rows']:,}."
            yield Finding("note", text, anchors.ATTACKS)


def _losses(utility: Metrics, tails: Mapping[str, LostTail]) -> Iterator[Finding]:
    columns = utility["marginals"]
    for name, tail in tails.items():
        yield Finding(
            "warning",
            f"The tail of {name} was lost: {tail_in_words(tail)}, and the mean is "
            f"{amount(tail.synthetic_mean, 0)} where the real one is {amount(tail.real_mean, 0)}. "
            "A larger epsilon or more rows would keep more of it.",
            anchors.of_column(name, columns),
        )
    lost = {k: v["lost"]["count"] for k, v in columns.items() if v.get("lost", {}).get("count")}
    if lost:
        named = [f"{count} of {name}" for name, count in lost.items()]
        yield Finding("warning", f"Categories were lost: {listing(named)}.", anchors.LOSSES)
    if rules := utility["rules"]:
        yield Finding(
            "warning",
            f"The table breaks {counted(len(rules), 'rule')} that the real rows keep. The worst, "
            f"in {percent(rules[0]['synthetic'])} of rows: {rules[0]['rule']}.",
            anchors.LOSSES,
        )
