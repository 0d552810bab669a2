"""A function for each section of a report. Each displays part of `gather`'s result."""

import numpy as np

from privtab.common.style import BLUE, COLOURS, GREY
from privtab.privacy.ledger_file import current_record
from privtab.report import anchors
from privtab.report.attack_sections import attacks, distances, groups
from privtab.report.case import Metrics
from privtab.report.column_sections import column_verdicts, marginals
from privtab.report.display import WIDTH, figure, html, number, paragraph, short, table, wrapped
from privtab.report.fitness import judge_model
from privtab.report.frontier import frontier
from privtab.report.verdict_sections import finding_list, signature, thresholds, verdict
from privtab.report.wording import percent

__all__ = [
    "analyses",
    "associations",
    "attacks",
    "column_verdicts",
    "columns",
    "distances",
    "findings",
    "frontier",
    "groups",
    "ledger",
    "losses",
    "marginals",
    "signature",
    "thresholds",
    "verdict",
]
_LISTED = 12  # of the worst pairs or rules; metrics.json has more
_COLUMN_FACTS = {"gap_like": "NA or ?, kept as a category", "out_of_range": "out of the real range"}
_TABLES = {"real": (COLOURS["real"], -1), "synthetic": (BLUE, 1)}  # colour, and side of a tick


def findings(metrics: Metrics, *, links: bool = False) -> None:
    """Show the findings, gravest first, then the numbers of rows and the question asked.

    Args:
        metrics: The result of `gather`, or the content of a `metrics.json`.
        links: Whether to link to the evidence, which the rest of a whole report must show.
    """
    finding_list(metrics["findings"], links=links)
    plan, rows = metrics["question"], metrics["rows"]
    text = (
        f"Rows: {rows['real']:,} real, {rows['synthetic']:,} synthetic, "
        f"{rows['control']:,} control. "
        f"Target: {plan['target'] or 'none'}. Sensitive: {', '.join(plan['sensitive']) or 'none'}. "
        f"Keys: {', '.join(plan['keys']) or 'none'}."
    )
    if flags := [f"--{name}" for name in plan["assumed"]]:
        text += f" Some of these were guessed: set them with {', '.join(flags)}."
    paragraph(text)


def associations(metrics: Metrics) -> None:
    """Show the links that are bent, the strength of all links, the three-way error and pMSE.

    Args:
        metrics: The result of `gather`, or the content of a `metrics.json`.
    """
    utility = metrics["utility"]
    _bent_links(metrics)
    if pairs := [each for each in utility["associations"] if each["real"] is not None]:
        caption = "A dot per pair of columns. On the line, the strength of their link is kept."
        with figure(caption, figsize=(WIDTH, 3.6)) as ax:
            for measure, marker in {"Spearman": "o", "eta squared": "s", "Cramér's V": "^"}.items():
                own = [(p["real"], p["synthetic"]) for p in pairs if p["measure"] == measure]
                ax.plot(*np.reshape(own, (-1, 2)).T, marker, alpha=0.7, label=measure)
            ax.axline((0, 0), slope=1, color=GREY, ls=":")
            ax.set(xlabel="Real association", ylabel="Synthetic association")
            ax.legend()
        table(
            {"pair that changed most": f"{each['first']} and {each['second']}"}
            | {role: number(each[role]) for role in _TABLES}
            for each in sorted(pairs, key=lambda each: -each["error"])[:5]
        )
    triples, propensity = utility["three_way"], utility["propensity"]
    scores = {
        "Three-way error: synthetic rows": triples.get("synthetic"),
        "Three-way error: independent columns": triples.get("independent"),
        "Three-way error: control rows (fewer, so noisier)": triples.get("control"),
        "pMSE (0 is alike, 0.25 is always told apart)": propensity.get("pmse"),
        "Accuracy at telling synthetic from real (0.5 is guessing)": propensity.get("accuracy"),
    }
    table({"measure": name, "value": number(value)} for name, value in scores.items())


def _bent_links(metrics: Metrics) -> None:
    """A user's own pairs come first, since a wide table has many others."""
    if not (bent := metrics["utility"].get("bent_pairs")):
        return
    plan, kept = metrics["question"], [set(x["names"]) for x in metrics["utility"]["kept_tables"]]
    target = None if "target" in plan["assumed"] else plan["target"]

    def is_asked(pair: Metrics) -> bool:
        names = {pair["given"], pair["column"]}
        return target in names or any(names <= each for each in kept)

    others = [each for each in bent if not is_asked(each)]
    paragraph("Pairs of columns whose link is bent far, each by its worst cell:")
    table(
        {
            "among the rows where": f"{each['given']} is {short(each['among'], 48)}",
            "the share where": f"{each['column']} is {short(each['value'], 48)}",
        }
        | {role: percent(each[role]) for role in _TABLES}
        for each in (*list(filter(is_asked, bent))[:_LISTED], *others[:_LISTED])
    )


def analyses(metrics: Metrics) -> None:
    """Show how models fitted to synthetic rows predict, and how their intervals overlap.

    Args:
        metrics: The result of `gather`, or the content of a `metrics.json`.
    """
    utility = metrics["utility"]
    for task in ("classification", "regression"):
        if "reason" in (found := utility[task]):
            paragraph(f"No {task}: {found['reason']}.")
            continue
        seen = " The synthesizer saw these, which flatters it." * (found["tested_on"] == "real")
        words = f"{found['measure']} {found['synthetic']:.3f}, and {found['real']:.3f} when real."
        if "real_interval" in found:  # the first release's metrics lack it
            words = judge_model(found)[1]
        paragraph(
            f"{task.capitalize()} of {found['target']}. {words} It was tested on "
            f"{found['test_rows']:,} {found['tested_on']} rows.{seen}"
        )
    html(f'<div id="{anchors.OF_USES["significance_tests"]}"></div>')
    if "reason" in (overlap := utility["overlap"]):
        paragraph(f"No interval overlap: {overlap['reason']}.")
        return
    terms = overlap["terms"]
    caption = (
        f"95% intervals of a logistic regression of {overlap['event']}. "
        "Their mean overlap (CIO) is "
        f"{overlap['mean']:.2f}; a term that cannot be estimated "
        "from the synthetic rows counts as 0."
    )
    with figure(caption, figsize=(WIDTH, 1.2 + 0.38 * len(terms))) as ax:
        places = np.arange(len(terms))
        for role, (colour, side) in _TABLES.items():
            ends = np.array([term[role] for term in terms], float)
            ax.hlines(places + 0.15 * side, *ends.T, color=colour, lw=3, label=role)
            ax.plot(ends.mean(axis=1), places + 0.15 * side, "|", color=colour)
        labels = [
            f"{each['term']} ({each['status']})".removesuffix(" (estimated)") for each in terms
        ]
        ax.set_yticks(places, list(map(wrapped, labels)))
        ax.set(xlabel="Log odds (a number is in\nstandard deviations)", ylim=(len(terms), -1))
        ax.figure.legend(loc="outside upper center", ncols=2)


def losses(metrics: Metrics) -> None:
    """List the categories that were lost, and the rules between columns that were broken.

    Args:
        metrics: The result of `gather`, or the content of a `metrics.json`.
    """
    utility = metrics["utility"]
    paragraph("Categories of the real table that the synthetic one lacks:")
    table(
        {
            "column": name,
            "lost": lost["count"],
            "share of real rows": f"{lost['rows']:.2%}",
            "commonest": ", ".join(map(short, lost["first"])),
        }
        for name, found in utility["marginals"].items()
        if (lost := found.get("lost")) and lost["count"]
    )
    paragraph("Rules that the real rows keep and the synthetic ones break:")
    table(
        {"rule": each["rule"]}
        | {f"{role} rows that break it": f"{each[role]:.2%}" for role in _TABLES}
        for each in utility["rules"][:_LISTED]
    )


def columns(metrics: Metrics) -> None:
    """List how each column was read, and its shares of missing and out-of-range values.

    Args:
        metrics: The result of `gather`, or the content of a `metrics.json`.
    """
    found = metrics["utility"]["marginals"]
    table(
        {"column": name, "read as": metrics["columns"].get(name, "")}
        | {
            f"missing, {role}": f"{found[name]['missing'][role]:.1%}" if name in found else ""
            for role in _TABLES
        }
        | {
            label: f"{found[name][key]:.1%}" if key in found.get(name, {}) else ""
            for key, label in _COLUMN_FACTS.items()
        }
        for name in metrics["columns"] or found
    )


def ledger(metrics: Metrics) -> None:
    """List what the privacy budget was spent on, and what is outside the guarantee.

    Args:
        metrics: The result of `gather`, or the content of a `metrics.json`.
    """
    if metrics["ledger"] is None:
        paragraph("This table came without a ledger.")
        return
    record = current_record(metrics["ledger"])
    total = {"purpose": "total", "mechanism": record["kind"]} | record
    table(
        {key: each[key] for key in ("purpose", "mechanism")}
        | {key: f"{each[key]:.3g}" for key in ("epsilon", "delta")}
        for each in (*record["charges"], total)
    )
    if earlier := record["previous"]:
        rows = {f"other release {each['id'][:8]}": each for each in earlier}
        rows |= {"this release": record, "total of all releases": record["total"]}
        table(
            {"spent by": name} | {key: f"{each[key]:.3g}" for key in ("epsilon", "delta")}
            for name, each in rows.items()
        )
        paragraph(f"The total is for this change to the table: {record['total_neighbours']}.")
    paragraph(" ".join(record["outside"]))
