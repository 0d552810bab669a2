"""What the README of a release and that of a query share."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from privtab.common import strength
from privtab.common.documents import document
from privtab.privacy.ledger import BudgetLedger


def shared_sections(ledger: BudgetLedger, record: Mapping[str, Any]) -> dict[str, str]:
    """The Markdown of each, by its name."""
    template = Path(__file__).with_name("sections.md.jinja")
    fields = {"ledger": ledger, "record": record, "strength": strength}
    return {name: document(template, name, **fields) for name in ("caution", "source", "guarantee")}


def is_plain(name: str) -> bool:
    """Whether a column can stand in an example's command, as it is and on one line."""
    return name.isprintable() and bool(re.fullmatch(r"\w[^=`]{,60}", name))
