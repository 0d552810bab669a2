"""The places in a report to which its answers link. Most are headings of `report.toml`."""

from collections.abc import Iterable


def of_heading(title: str) -> str:
    """As Jupyter names it, so that a link works in the notebook too."""
    return title.replace(" ", "-")


def of_column(name: str, names: Iterable[str]) -> str:
    """By its place among the `names`, since a name may hold any character."""
    return f"column-{list(names).index(name) + 1}"


SAFETY, FITNESS = "safety", "fitness"
OF_USES = {
    "totals": of_heading("Every column"),
    "cross_tables": of_heading("Links between columns"),
    "models": of_heading("Models fitted to the table"),
    "significance_tests": "regression",
}
