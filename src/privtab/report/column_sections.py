"""The evidence on each column, as bars that are text, and so legible on any screen and on paper."""

from collections.abc import Iterable, Sequence
from html import escape

from privtab.common.style import BLUE, GREY
from privtab.common.thresholds import CARE, FIT, UNFIT
from privtab.report import anchors
from privtab.report.case import Metrics
from privtab.report.display import OLD, Markup, badge, html, linked, paragraph, short, table
from privtab.report.wording import percent

_COLOURS = {"real": GREY, "synthetic": BLUE}


def column_verdicts(metrics: Metrics, *, links: bool = False) -> None:
    """List every column with its judgement, the worst first.

    Args:
        metrics: The result of `gather`, or the content of a `metrics.json`.
        links: Whether each name links to its bars, which `marginals` must show on the same page.
    """
    if "verdict" not in metrics:
        paragraph(OLD)
        return
    columns = metrics["verdict"]["columns"]
    table(
        {
            "column": linked(name, anchors.of_column(name, columns) * links),
            "answer": badge(columns[name]["answer"]),
            "why": _why(columns[name]),
        }
        for name in worst_first(metrics)
    )


def marginals(metrics: Metrics) -> None:
    """Show each column's faults and its two histograms, the worst first. A fit one is folded.

    Args:
        metrics: The result of `gather`, or the content of a `metrics.json`.
    """
    measured, judged = (
        metrics["utility"]["marginals"],
        metrics.get("verdict", {}).get("columns", {}),
    )
    cards = []
    for name in worst_first(metrics):
        own, found = measured[name], judged.get(name, {})
        longest = max(*own["real"], *own["synthetic"])
        bins = (
            _row(label, map(percent, shares), [each / longest for each in shares])
            for label, *shares in zip(own["labels"], own["real"], own["synthetic"], strict=True)
        )
        faults = [
            _row(each["label"], (each["real"], each["synthetic"]), each["bars"])
            for each in found.get("evidence", ())
        ]
        cards.append(
            f'<details class="column" id="{anchors.of_column(name, measured)}"'
            f"{' open' * (found.get('answer') != FIT)}><summary><b>{escape(name)}</b> "
            f"{badge(found['answer']) if found else ''}</summary>"
            f"<p>{escape(as_sentences(found.get('faults', ())))}</p>"
            f"{_bars('what is wrong', faults) * bool(faults)}{_bars('share of rows', bins)}"
            "</details>"
        )
    html('<div class="cards">\n' + "\n".join(cards) + "\n</div>")


def worst_first(metrics: Metrics) -> list[str]:
    """The columns by their grade, and then by their total variation distance."""
    measured, judged = (
        metrics["utility"]["marginals"],
        metrics.get("verdict", {}).get("columns", {}),
    )
    ranks = {name: (UNFIT, CARE, FIT).index(each["answer"]) for name, each in judged.items()}
    return sorted(measured, key=lambda name: (ranks.get(name, 0), -measured[name]["tvd"]))


def as_sentences(faults: Iterable[str]) -> str:
    """A column's `faults`, each with a capital and a full stop."""
    return " ".join(f"{each[0].upper()}{each[1:]}." for each in faults)


def _why(column: Metrics) -> Markup:
    figures = (f"{role.title()}: {short(text, 90)}." for role, text in column["figures"].items())
    faults = escape(as_sentences(column["faults"]))
    return Markup(f'{faults} <span class="figures">{escape(" ".join(figures))}</span>')


def _bars(title: str, rows: Iterable[str]) -> str:
    roles = "".join(
        f'<th style="border-bottom: 3px solid {colour}">{role}</th>'
        for role, colour in _COLOURS.items()
    )
    head = f'<tr><th>{title}</th>{roles}<th style="width: 28%"></th></tr>'
    return f'<table class="bars"><thead>{head}</thead><tbody>{"".join(rows)}</tbody></table>'


def _row(label: str, texts: Iterable[str], lengths: Sequence[float]) -> str:
    # A printer leaves backgrounds out, but draws borders.
    bars = "".join(
        f'<div style="border-top: 6px solid {colour}; width: {length:.1%}"></div>'
        for colour, length in zip(_COLOURS.values(), lengths, strict=True)
    )
    cells = "".join(f"<td>{escape(text)}</td>" for text in (short(label, 48), *texts))
    return f"<tr>{cells}<td>{bars}</td></tr>"
