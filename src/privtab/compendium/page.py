"""A notebook's link to the book: its parameters, stored steps, figures, numbers and claims."""

import dataclasses
import math
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from myst_nb import glue

from privtab.common.notebook_output import show, show_figure, show_html, show_paragraph
from privtab.common.progress import duration
from privtab.common.style import COLOURS as COLOURS
from privtab.common.style import apply_style, png_of
from privtab.compendium.claims import Claim, claims_html
from privtab.compendium.figures import Boxes, draw_diagram, reveal_points
from privtab.compendium.main_claim import MainClaim, show_main_claim
from privtab.compendium.parameters import read_parameters
from privtab.compendium.project import PROFILE, Project
from privtab.compendium.store.results import Store
from privtab.privacy import journal


class Page:
    """Checks a notebook's parameters, and says which profile and data made the page.

    Args:
        name: The notebook's path below `notebooks/`, with no suffix, such as "census/04_zcdp".
        variables: The notebook's `globals()`, which hold its parameters.
        data: The data that the page uses, in a few words.

    Attributes:
        quoted: Every value given to `quote` so far, by name.
    """

    def __init__(self, name: str, variables: Mapping[str, Any], *, data: str) -> None:
        journal.PRACTICE.set()  # also where no runner has set anything up, as in JupyterLab
        self._name, self._project = name, Project.find(or_packaged=True)
        self._store = Store.of(self._project.root)
        self._seconds: dict[str, dict[str, float]] = {}  # by step, and then by result
        self.quoted: dict[str, str | float] = {}
        profile = os.environ.get(PROFILE, "paper")
        changed = [
            f"{each.name} = {value}"
            for each in read_parameters(self._project.source(name)).values()
            if (value := each.check(variables[each.name])) != getattr(each, profile)
        ]
        label = profile + (f", with {', '.join(changed)}" if changed else "")
        text = f"Profile: {label}. Data: {data}."
        if label != "paper":
            text += (
                " Numbers and verdicts follow this run. The sentences were written for the"
                " published one, and findings that this run does not bear out are marked."
            )
        apply_style()
        show_paragraph(text, "provenance", {"profile": label})

    def stored(self, step: Callable[..., Any], /, **inputs: Any) -> Any:
        """`step(**inputs)`, computed once for each combination of code, data and settings.

        Args:
            step: A function that returns a DataFrame, or numbers, text and arrays in lists and
                dicts.
            **inputs: Its arguments: numbers, text, tables, arrays, functions or dataclasses.

        Returns:
            The result as it was stored, so arrays and tuples come back as lists.
        """
        record = self._store.fetch(step, inputs, self._name)
        times = self._seconds.setdefault(record.path.parent.name, {})
        times[record.name] = record.header()["seconds"]
        return record.value()

    def published(self, name: str) -> pd.DataFrame:
        """Figures printed in a paper, from the CSV file `name` in `notebooks/published/`."""
        return pd.read_csv(self._project.root / "notebooks" / "published" / f"{name}.csv")

    def quote(self, **values: str | float) -> None:
        """Glue `values` by name for the prose to quote. A sweep gathers those that are numbers."""
        self.quoted |= values
        for name, value in values.items():
            if not isinstance(value, str):
                whole = isinstance(value, int | np.integer)
                value = f"{value:,}" if whole else f"{round(float(value), 3) + 0.0:.3f}"
            glue(name, value, display=False)

    def show(self, caption: str) -> None:
        """Display the current figure above its `caption`, which is its alternative text too."""
        show_figure(plt.gcf(), caption)

    def diagram(self, boxes: Boxes, arrows: Sequence[Sequence[str]], caption: str) -> None:
        """Draw a structure, such as a network or a pipeline, as boxes and arrows.

        Args:
            boxes: By name, each box's column, row, text and colour. Row 0 is the top one. The
                colour is "blue", "orange", "green" or "grey".
            arrows: The names of each arrow's two boxes, and then its label if it has one.
            caption: What the picture shows.
        """
        show_figure(draw_diagram(boxes, arrows), caption)

    def check(self, test: Callable[[Any], None], answer: Any) -> None:
        """Say whether an exercise's answer is right, wrong, or not written yet.

        Args:
            test: Tries the answer, with `assert` statements whose messages say what is wrong.
            answer: The student's function.
        """

        def say(outcome: str, text: str) -> None:  # the book's own tests read the note
            show_paragraph(text, f"check {outcome}", {"check": [test.__name__, outcome]})

        try:
            test(answer)
        except NotImplementedError:
            advice = "Put your code in place of “raise NotImplementedError”."
            say("unwritten", f"Not written yet. {advice}")
        except AssertionError as error:
            say("wrong", f"Not right yet. {error}")
        except Exception:
            say("wrong", "Not right yet. Your code, or what it returned, caused the error below.")
            raise
        else:
            say("passed", "Correct: your answer passes every check.")

    def control(
        self, label: str, values: Sequence[Any], draw: Callable[[Any], str], *, start: int = 0
    ) -> None:
        """Show a figure that gets a slider in the built book.

        Args:
            label: What the slider changes.
            values: Its positions, as numbers or text.
            draw: Makes the figure for one value, and returns its caption. An axis that would cut
                off a point is widened.
            start: The place in `values` of the position that is shown first.
        """
        frames = []
        for value in values:
            text = draw(value)
            shown = value if isinstance(value, str) else f"{value:g}"
            reveal_points(plt.gcf())
            frames.append({"value": shown, "text": text, "png": png_of(plt.gcf(), crop=False)})
        sentences = "\n".join(frame["text"] for frame in frames)
        slider = {"label": label, "start": start, "frames": frames}
        show({"image/png": frames[start]["png"], "text/plain": sentences}, {"control": slider})

    def main_claim(self, claim: MainClaim) -> None:
        """Display `claim` with its picture and verdict, and put it on the page of claims."""
        show_main_claim(claim, note=True)

    def claims(self, *claims: Claim, under: str = "") -> None:
        """Display detailed claims, and enter them on the page of claims.

        Args:
            *claims: The claims.
            under: The name of the main claim that they support, or "misprints" or "checks". A
                page uses each name once.
        """
        records = [dataclasses.asdict(claim) | {"under": under} for claim in claims]
        show_html(claims_html(records, under and f"details-{under}"), {"claims": records})

    def expect(self, findings: Mapping[str, Any]) -> None:
        """Check the page's prose against this run. The built page strikes out what is untrue.

        Args:
            findings: Words copied from the prose, each with whether this run bears them out. An
                array must be true throughout.
        """
        held = {words: bool(np.all(outcome)) for words, outcome in findings.items()}
        if failed := "; ".join(f"“{words}”" for words in held if not held[words]):
            text = f"This run does not bear out these words of the page: {failed}."
            show_paragraph(text, "provenance", {"expected": held})
        else:
            show_html("<span hidden></span>", {"expected": held})

    def close(self) -> None:
        """Say which steps were stored. Call it last, in a cell tagged `nbval-ignore-output`."""
        times = {step: each.values() for step, each in self._seconds.items()}
        steps = [f"{len(s)} × {step} ({duration(sum(s))} in all)" for step, s in times.items()]
        text = "Everything on this page was computed when it ran."
        if steps:
            text = f"Stored steps: {'; '.join(steps)}. The rest was computed when the page ran."
        numbers = {k: n for k, v in self.quoted.items() if (n := _number(v)) is not None}
        results = sorted(name for each in self._seconds.values() for name in each)
        show_paragraph(text, "provenance", {"results": results, "numbers": numbers})


def _number(value: str | float) -> float | None:
    """Also of text such as 21% or 1,024."""
    text = str(value).replace(",", "")
    try:
        number = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None
    return float(f"{number:.9g}") if math.isfinite(number) else None
