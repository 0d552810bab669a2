"""Sliders that need no kernel: a cell draws every position, and the built page shows one."""

from collections.abc import Mapping, MutableMapping
from html import escape
from typing import Any

from privtab.common.notebook_output import NOTE


def activate_controls(cell: MutableMapping[str, Any]) -> None:
    """In a notebook a control is a still figure. In the book it becomes a slider."""
    for output in cell.get("outputs", []):
        if control := output.get("metadata", {}).get(NOTE, {}).get("control"):
            output["data"], output["metadata"] = {"text/html": _html(control)}, {}


def _html(control: Mapping[str, Any]) -> str:
    frames = [
        f'<div class="frame" data-value="{escape(frame["value"])}"'
        f"{'' if place == control['start'] else ' hidden'}>"
        f'<img alt="{escape(frame["text"])}" src="data:image/png;base64,{frame["png"]}">'
        f"<p>{escape(frame['text'])}</p></div>"
        for place, frame in enumerate(control["frames"])
    ]
    value = escape(control["frames"][control["start"]]["value"])
    return (
        f'<div class="control"><label>{escape(control["label"])} '
        f'<input type="range" min="0" max="{len(frames) - 1}" value="{control["start"]}" '
        f'aria-valuetext="{value}" autocomplete="off"> <output>{value}</output></label>'
        f"{''.join(frames)}</div>"
    )
