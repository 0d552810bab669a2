"""The sections of a report that give its answers, and the place to sign them."""

from collections.abc import Iterable, Mapping
from html import escape

from privtab.common import thresholds as limits
from privtab.common.thresholds import UNFIT
from privtab.report import anchors
from privtab.report.case import Metrics
from privtab.report.column_sections import as_sentences, worst_first
from privtab.report.display import OLD, badge, html, level_of, linked, paragraph, table
from privtab.report.fitness import fitness_in_brief, graded_uses

_FILES = {"file": "Real table", "synthetic_file": "Synthetic table"}
_RULES = (
    "A fault of a column or of a table counts only if a second real sample would show it less than "
    f"about once in {1 / limits.CHANCE:,.0f} times. The gravest fault gives the grade.",
    "A column that has become a constant is not fit. Totals need care if any column does, and a "
    "table needs care if it has an unusable column.",
    "The target's model gives the grade for models. It is at best “with care” if no target was "
    "named, or if a model of a second column is not fit. A model gets no column that explains "
    f"{limits.GIVEN_AWAY:.0%} of its target, and no row that lacks the target.",
    "Significance tests are not fit if one of them ends differently, with estimates that are far "
    f"apart. With under {limits.LEAST_ROWS} rows, nothing is called fit.",
)


def verdict(metrics: Metrics, *, links: bool = False) -> None:
    """Show the two answers, what the report is about, the reasons, and what to change.

    Args:
        metrics: The result of `gather`, or the content of a `metrics.json`.
        links: Whether to link to the evidence, which the rest of a whole report must show.
    """
    if "verdict" not in metrics:
        paragraph(OLD)
        return
    found, safe = metrics["verdict"], metrics["verdict"]["safe"]
    answers = {
        "Is it safe to publish?": (safe["answer"], safe["reason"], safe["answer"], anchors.SAFETY),
        "What is it fit for?": (*fitness_in_brief(found), anchors.FITNESS),
    }
    boxes = (
        f'<div class="answer {level_of(grade)}"><p class="question">{question}</p>'
        f"<p><strong>{escape(answer[0].upper() + answer[1:])}.</strong> {escape(reason)} "
        f"{linked('Why?', anchor) * links}</p></div>"
        for question, (answer, reason, grade, anchor) in answers.items()
    )
    html(f'<div class="answers">{"".join(boxes)}</div>{anchors.CONTENTS * links}')
    _facts(subject(metrics))
    _question("The reasons on safety", anchors.SAFETY * links)
    finding_list(safe["points"], links=links)
    _question("The grade of each use", anchors.FITNESS * links)
    table(
        {"use": linked(each["name"], anchors.OF_USES[use] * links)}
        | {"answer": badge(each["answer"]), "why": each["reason"]}
        for use, each in graded_uses(found)
    )
    _question("Which columns are unusable?")
    columns = found["columns"]
    table(
        {"column": linked(name, anchors.of_column(name, columns) * links)}
        | {"why": as_sentences(columns[name]["faults"][:1])}
        for name in worst_first(metrics)
        if columns[name]["answer"] == UNFIT
    )
    _question("What should change next?")
    if not found["next"]:
        paragraph("Nothing.")
        return
    table({"change": each["change"], "cost in privacy": each["cost"]} for each in found["next"])
    if metrics["ledger"]:
        paragraph(
            "Each total includes the steps above it. This advice was read from the private rows. "
            "No ledger covers a choice that you make because of it, so keep to changes that you "
            "could also defend from public knowledge."
        )


def thresholds(metrics: Metrics) -> None:
    """List the thresholds and the rules of the verdict, with their reasons.

    Args:
        metrics: The result of `gather`, or the content of a `metrics.json`.
    """
    if "verdict" not in metrics:
        paragraph(OLD)
        return
    table(
        {
            "measure": each["measure"],
            "with care above": f"{each['care']:g}",
            "not fit above": "never" if each["unfit"] is None else f"{each['unfit']:g}",
            "why": each["reason"],
        }
        for each in metrics["thresholds"]
    )
    html("<ul>" + "".join(f"<li>{each}</li>" for each in _RULES) + "</ul>")


def signature(metrics: Metrics) -> None:
    """Show exactly what is approved, and a form for whoever approves it.

    Args:
        metrics: The result of `gather`, or the content of a `metrics.json`.
    """
    if "verdict" not in metrics:
        paragraph(OLD)
        return
    about, ledger, found = metrics["about"], metrics["ledger"] or {}, metrics["verdict"]
    facts = subject(metrics) | {
        f"SHA-256 of the {label.lower()}'s file": about.get(f"{key}_sha256", "")
        for key, label in _FILES.items()
    }
    facts["Id in ledger.json"] = ledger.get("id", "")
    facts["Report made by"] = f"privtab {about.get('version', 'of an unknown version')}"
    facts["Safe to publish"] = found["safe"]["answer"]
    facts["Fit for"] = fitness_in_brief(found)[0]
    _facts({name: text for name, text in facts.items() if text})
    duties = ["I have read each alarm and warning, and accept it."]
    if ledger:
        duties.append("The source and the contact are filled in, in public/README.md.")
    html(
        '<div class="signature">'
        + "".join(f"<p>☐ {each}</p>" for each in duties)
        + "<p>☐ Publish. &emsp; ☐ Do not publish.</p>"
        + "".join(f'<p class="blank">{each}</p>' for each in ("Name and role", "Date", "Signature"))
        + "</div>"
    )


def subject(metrics: Metrics) -> dict[str, str]:
    """The files, the date and the method, by their labels."""
    about, rows, ledger = metrics["about"], metrics["rows"], metrics["ledger"]
    method = "another tool, or one that left no ledger"
    if ledger:
        method = f"{ledger.get('method', 'privtab')}, at epsilon {ledger['epsilon']:g}"
    held = f", and {rows['control']:,} held back" * bool(rows["control"])
    sizes = f"{rows['real']:,} rows{held}", f"{rows['synthetic']:,} rows"
    files = {
        label: f"{about.get(key) or 'not from a file'} ({size})"
        for (key, label), size in zip(_FILES.items(), sizes, strict=True)
    }
    return files | {"Date": about.get("date", "not recorded"), "Method": method}


def finding_list(found: Iterable[Metrics], *, links: bool = False) -> None:
    """Show sentences, each behind its `level`. With `links`, each leads to its evidence."""
    items = [
        f'<li><b class="finding {each["level"]}">{each["level"]}</b> {escape(each["text"])} '
        f"{linked('Evidence', each['see']) if links and each.get('see') else ''}</li>"
        for each in found
    ]
    html('<ul class="findings">\n' + "\n".join(items) + "\n</ul>")


def _facts(facts: Mapping[str, str]) -> None:
    lines = (f"<b>{name}:</b> {escape(text)}" for name, text in facts.items())
    html(f'<p class="subject">{"<br>".join(lines)}</p>')


def _question(text: str, anchor: str = "") -> None:
    place = f' id="{anchor}"' * bool(anchor)
    html(f'<p class="question"{place}>{text}</p>')
