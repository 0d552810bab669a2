"""What earlier releases stored of a report, in today's form. Only this file may parse a note."""

from collections.abc import Mapping
from typing import Any


def current_case(facts: Mapping[str, Any], had_control: bool) -> dict[str, Any]:
    """An old `case.json` lists no files, and gives the level of a note by its first word."""
    parts = (note.partition(": ") for note in facts["notes"])
    cautions = [(words, head.lower()) for head, _, words in parts if head in ("Warning", "Alarm")]
    on_safety = facts.get("privacy_notes", ())
    alarms = [note for note in on_safety if note.startswith("Alarm: ")]
    files = ["real.parquet", "synthetic.parquet", *["control.parquet"] * had_control]
    lacking = {"control_people": (), "declared": {}, "about": {}, "files": files, "alarms": alarms}
    conditions = [note for note in on_safety if note not in alarms]
    return {**lacking, **facts, "cautions": cautions, "privacy_notes": conditions}
