"""The places in a report to which its answers link. Most are headings of `report.toml`."""

from collections.abc import Iterable

from privtab.report.wording import entries


def of_heading(title: str) -> str:
    """As Jupyter names it, so that a link works in the notebook too."""
    return title.replace(" ", "-")


def of_column(name: str, names: Iterable[str]) -> str:
    """By its place among the `names`, since a name may hold any character."""
    return f"column-{list(names).index(name) + 1}"


SAFETY, FITNESS = "safety", "fitness"
OF_USES = {use: of_heading(each["see"]) for use, each in entries("uses").items()}
