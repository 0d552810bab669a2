"""A paper's checkable statement, our measurement, and the verdict that follows from them."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from html import escape
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

REPRODUCED, DIFFERS, UNTESTABLE = "reproduced", "differs", "cannot be tested"
# A wider interval would agree with almost anything.
_WIDEST = 0.25  # of the quantity's range, or else of the value on either side


@dataclass(frozen=True)
class Claim:
    """A paper's statement, our measurement, and the verdict. Make one with a class method.

    Attributes:
        where: Its place in the paper, such as "Table 3".
        statement: What is claimed, in words.
        paper: The paper's value, as printed.
        ours: Our value, as the page shows it.
        rule: How the two were compared.
        verdict: "reproduced", "differs" or "cannot be tested".
        why: The evidence for the verdict.

    Example:
        >>> Claim.value("Table 3", "The AUROC", "0.80", [0.79, 0.80, 0.81]).verdict
        'reproduced'
        >>> Claim.holds("Section 5", "A beats B", [True, False, False], ours="once").why
        'True in 1 of 3.'
    """

    where: str
    statement: str
    paper: str
    ours: str
    rule: str
    verdict: str
    why: str

    @classmethod
    def value(
        cls,
        where: str,
        statement: str,
        paper: str,
        ours: ArrayLike,
        *,
        tolerance: float = 0.0,
        within: tuple[float, float] = (-math.inf, math.inf),
        seeds: int | None = None,
    ) -> Self:
        """A number of the paper's against ours.

        Args:
            where: Its place in the paper.
            statement: What is claimed.
            paper: The number as the paper prints it. Its digits set the precision.
            ours: One exact value, or one per run. Several are judged by their 95% prediction
                interval.
            tolerance: Allows for a difference that our runs do not vary, such as the split.
            within: The least and the greatest value that the quantity can take.
            seeds: How many independent runs lie behind `ours`, if that comes from `unpaired`.
        """
        runs = np.atleast_1d(np.asarray(ours, dtype=float))
        runs = runs[np.isfinite(runs)]
        if not len(runs):
            return cls.untestable(where, statement, paper, "No run gave a value.")
        decimals = -int(Decimal(paper).as_tuple().exponent)
        mean, count = runs.mean(), seeds or len(runs)
        digits = max(decimals, 3) if decimals else int(count > 1)
        summary, rule, reach = f"{mean:.{digits}f}", "equal to the printed digits", 0.0
        if count > 1:
            # The paper made one run, so ask where one more run of ours could fall.
            reach = stdtrit(count - 1, 0.975) * runs.std(ddof=1) * np.sqrt(1 + 1 / count)
            summary += f" ({runs.min():.{digits}f} to {runs.max():.{digits}f}, {count} runs)"
            rule = "inside our 95% prediction interval"
        if tolerance:
            rule = f"{rule}, widened by {tolerance:g}" if count > 1 else f"within {tolerance:g}"
        too_wide = count > 1 and reach > _WIDEST * abs(float(paper))
        reach += tolerance + 0.5 * 10.0**-decimals
        agrees = abs(float(paper) - mean) <= reach + 1e-12
        low, high = max(mean - reach, within[0]), min(mean + reach, within[1])
        if count > 1 and math.isfinite(span := within[1] - within[0]):
            too_wide = high - low > _WIDEST * span
        interval = f"{low:.{digits}f} to {high:.{digits}f}"
        why = f"{paper} is {'inside' if agrees else 'outside'} {interval}."
        if count == 1 and not tolerance:
            why = f"Ours rounds to {mean:.{decimals}f}."
        verdict = REPRODUCED if agrees else DIFFERS
        if agrees and too_wide:
            verdict, why = UNTESTABLE, f"{why} Our runs vary too much for that to count."
        return cls(where, statement, paper, summary, rule, verdict, why)

    @classmethod
    def holds(
        cls, where: str, statement: str, outcomes: ArrayLike, *, ours: str, every: bool = False
    ) -> Self:
        """A comparison that is true or false in each run.

        Args:
            where: Its place in the paper.
            statement: What is claimed.
            outcomes: Whether it held, in each run.
            ours: What we found, in words.
            every: Demand it of every run, and not only of most.
        """
        held = np.atleast_1d(np.asarray(outcomes, dtype=bool))
        if not held.size:
            return cls.untestable(where, statement, "true", "No run gave a value.")
        agrees = held.all() if every else held.mean() > 0.5
        rule = "true in every case" if every or held.size == 1 else "true in most runs"
        why = f"True in {held.sum()} of {held.size}."
        return cls(where, statement, "true", ours, rule, REPRODUCED if agrees else DIFFERS, why)

    @classmethod
    def group(cls, where: str, statement: str, cells: Iterable["Claim"]) -> Self:
        """A block of a table. A 95% interval misses now and then, so 1 value in 10 may differ.

        Args:
            where: Its place in the paper.
            statement: What is claimed.
            cells: A claim for each value in the block.
        """
        cells = list(cells)
        missed = [cell for cell in cells if cell.verdict == DIFFERS]
        agreed = sum(cell.verdict == REPRODUCED for cell in cells)
        verdict = REPRODUCED if agreed > len(cells) / 2 else UNTESTABLE
        verdict = DIFFERS if len(missed) > len(cells) // 10 else verdict
        named = [f"{cell.statement} (paper {cell.paper}, ours {cell.ours})" for cell in missed[:3]]
        more = f"; and {len(missed) - 3} more" if len(missed) > 3 else ""
        why = f"Missed: {'; '.join(named)}{more}." if missed else "None missed."
        unsettled = len(cells) - agreed - len(missed)
        ours = f"{agreed} agree, {len(missed)} differ, {unsettled} unsettled"
        rules = ", or ".join(dict.fromkeys(cell.rule for cell in cells))
        rule = f"most values agree and at most 1 in 10 differs; each is {rules}"
        return cls(where, statement, f"{len(cells)} values", ours, rule, verdict, why)

    @classmethod
    def untestable(cls, where: str, statement: str, paper: str, why: str) -> Self:
        """A claim that we have no way to check.

        Args:
            where: Its place in the paper.
            statement: What is claimed.
            paper: The paper's value.
            why: What stands in the way.
        """
        return cls(where, statement, paper, "none", "none applies", UNTESTABLE, why)


def unpaired(runs: pd.DataFrame) -> pd.DataFrame:
    """Every way to take one run of each method, since their seeds have only a number in common.

    Args:
        runs: A column for each method, and an index that has the level "seed".

    Returns:
        The same columns and levels, where "seed" numbers the combinations.
    """
    combinations = pd.DataFrame(product(runs.index.unique("seed"), repeat=runs.shape[1]))
    columns = []
    for place, name in enumerate(runs.columns):
        chosen = combinations[place].rename_axis("number").reset_index(name="seed")
        rows = chosen.merge(runs[name].reset_index(), on="seed")
        columns.append(rows.assign(seed=rows["number"]).set_index(runs.index.names)[name])
    return pd.concat(columns, axis=1).sort_index().set_axis(runs.columns, axis=1)


def badge(verdict: str) -> str:
    return f'<b class="verdict {escape(verdict.split()[0])}">{escape(verdict)}</b>'


def claims_html(claims: Iterable[Mapping[str, Any]], anchor: str = "") -> str:
    """A list and not a table, so that the words have the page's whole width, on a phone too."""
    items = []
    for claim in claims:
        text = {name: escape(str(value)) for name, value in claim.items()}
        paper = "" if claim["paper"] == "true" else f"Paper: {text['paper']}. "
        ours = "" if claim["ours"] == "none" else f"Ours: {text['ours']}."
        rule = "" if claim["rule"] == "none applies" else f" Rule: {text['rule']}."
        items.append(
            f"<li>{badge(claim['verdict'])} {text['statement']} <small>{text['where']}</small>"
            f"<br>{paper}{ours}<br><small>{text['why']}{rule}</small></li>"
        )
    named = f' id="{escape(anchor)}"' if anchor else ""
    return f'<ul class="claims"{named}>\n' + "\n".join(items) + "\n</ul>"
