"""One of the few claims that a paper rests on: a rule, our runs, a verdict and a picture."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from textwrap import fill
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from privtab.common.errors import PrivtabError
from privtab.common.notebook_output import show_figure, show_html
from privtab.common.style import BLUE, COLOURS, GREY
from privtab.compendium.claims import DIFFERS, REPRODUCED, UNTESTABLE, badge

_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:e-\d+)?")


@dataclass(frozen=True, kw_only=True)
class MainClaim:
    """A paper's main claim, as a range in which a measured quantity must lie.

    It is reproduced if, in every judged case, at least two thirds of our runs lie in the range.

    Attributes:
        name: A short name, such as "tvae-tcap". Details are filed under it.
        where: Its place in the paper.
        statement: The claim, in a sentence.
        measure: The quantity, in words. It labels the picture's axis.
        ours: For each case, such as a budget, the quantity in each of our runs.
        paper: For each case in which the paper prints it, the paper's value.
        at_least: The lower end of the range, if it has one.
        at_most: The upper end of the range, if it has one.
        beside: Cases that are drawn for comparison, and not judged.
        stand_in: Our runs use a weaker model in place of one that the paper does not describe. A
            miss could then be ours, so its verdict is "cannot be tested", and not "differs".
        reasons: What to tell the reader under each verdict that the claim can have.

    Example:
        >>> claim = MainClaim(
        ...     name="small-loss", where="Table 2", statement="Synthetic rows predict well.",
        ...     measure="AUROC lost", ours={"Cardio": [0.009, 0.008, 0.010]}, at_most=0.005,
        ... )
        >>> claim.verdict
        'differs'
    """

    name: str
    where: str
    statement: str
    measure: str
    ours: Mapping[str, ArrayLike]
    paper: Mapping[str, float] = field(default_factory=dict)
    at_least: float | None = None
    at_most: float | None = None
    beside: Sequence[str] = ()
    stand_in: bool = False
    reasons: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.at_least is None and self.at_most is None:
            raise PrivtabError(f"{self.name} could not fail: give at_least or at_most.")

    @property
    def verdict(self) -> str:
        """One of "reproduced", "differs" and "cannot be tested"."""
        counts = _counts(self).values()
        if not counts or not all(runs for _, runs in counts):
            return UNTESTABLE
        if all(3 * inside >= 2 * runs for inside, runs in counts):
            return REPRODUCED
        return UNTESTABLE if self.stand_in else DIFFERS


def record_of(claim: MainClaim) -> dict[str, Any]:
    """Plain values, from which `claim_of` makes the claim again."""
    return vars(claim) | {
        "ours": {case: _runs(claim, case).round(6).tolist() for case in claim.ours},
        "paper": {case: round(float(value), 6) for case, value in claim.paper.items()},
    }


def claim_of(record: Mapping[str, Any]) -> MainClaim:
    """A notebook's file sorts the cases as text, which would put ε = 10 before ε = 2."""

    def by_number(case: str) -> tuple[str, list[float]]:
        return _NUMBER.sub("", case), [float(each) for each in _NUMBER.findall(case)]

    ours = {case: record["ours"][case] for case in sorted(record["ours"], key=by_number)}
    return MainClaim(**{**record, "ours": ours})


def show_main_claim(claim: MainClaim, *, evidence: str = "", note: bool = False) -> None:
    """The sentence, the picture, the verdict and why. `evidence` is a link, in HTML."""
    heading = (
        f'<p class="main-claim" id="claim-{escape(claim.name)}">{badge(claim.verdict)} '
        f"<b>{escape(claim.statement)}</b> <small>{escape(claim.where)}</small></p>"
    )
    show_html(heading, {"main claim": record_of(claim)} if note else {})
    figure, ax = plt.subplots(figsize=(6.4, 1.25 + 0.4 * len(claim.ours)))
    draw_claim(claim, ax)
    add_legend(figure)
    found = "; ".join(f"{case}: {n} of {runs}" for case, (n, runs) in _counts(claim).items())
    show_figure(figure, f"The claim needs {_range(claim)}. Our runs in that range: {found}.")
    show_html(f"<p>{escape(claim.reasons.get(claim.verdict, ''))} {evidence}</p>", {})


def draw_claim(claim: MainClaim, ax: Axes) -> None:
    """A row for each case, with the paper's value above our runs."""
    for place, case in enumerate(claim.ours):
        runs, colour = _runs(claim, case), GREY if case in claim.beside else BLUE
        label = "ours, for comparison" if case in claim.beside else "our runs"
        crowded = len(runs) > 20  # such dots would hide each other on one line
        heights = place + 0.18 + crowded * 0.05 * (np.arange(len(runs)) % 7 - 3)
        ax.plot(runs, heights, "o", ms=3 if crowded else 6, color=colour, alpha=0.75, label=label)
        if case in claim.paper:
            ax.plot(claim.paper[case], place - 0.14, "D", color=COLOURS["paper"], label="paper")
    ends = [end for end in (claim.at_least, claim.at_most) if end is not None]
    ax.update_datalim([(end, 0) for end in ends])
    ax.margins(x=0.15)
    left, right = ax.get_xlim()
    low, high = _ends(claim)
    ax.axvspan(max(low, left), min(high, right), color="#e3f1e6", zorder=0, label="claim holds")
    ax.set(xlim=(left, right), ylim=(len(claim.ours) - 0.5, -0.5), xlabel=fill(claim.measure, 56))
    ax.set_yticks(range(len(claim.ours)), [fill(case, 22) for case in claim.ours])
    ax.grid(axis="y", visible=False)


def add_legend(figure: Figure) -> None:
    marks: dict[str, Any] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        marks |= dict(zip(labels, handles, strict=True))
    layout: dict[str, Any] = {"loc": "outside lower center", "ncols": 4, "handletextpad": 0.3}
    figure.legend(marks.values(), list(marks), **layout)


def _runs(claim: MainClaim, case: str) -> Any:
    runs = np.ravel(np.asarray(claim.ours[case], dtype=float))
    return runs[np.isfinite(runs)]


def _ends(claim: MainClaim) -> tuple[float, float]:
    low, high = claim.at_least, claim.at_most
    return -np.inf if low is None else low, np.inf if high is None else high


def _counts(claim: MainClaim) -> dict[str, tuple[int, int]]:
    """For each judged case, the runs in the range, and all runs."""
    low, high = _ends(claim)
    judged = {case: _runs(claim, case) for case in claim.ours if case not in claim.beside}
    return {case: (sum((low <= runs) & (runs <= high)), len(runs)) for case, runs in judged.items()}


def _range(claim: MainClaim) -> str:
    ends = {"at least": claim.at_least, "at most": claim.at_most}
    return " and ".join(f"{words} {end:g}" for words, end in ends.items() if end is not None)
