"""`public/README.md`: what the users of a synthetic table need to know.

Its two inputs, the model and the ledger, are computed from the log, so it reveals nothing more.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from privtab.columns.discovery import COMMON
from privtab.common import strength
from privtab.common.documents import document
from privtab.data.values.fields import OTHER
from privtab.steward.resolution import columns_table, shares_of
from privtab.synthesizers.loglinear.noisy_tables import cross_tables
from privtab.synthesizers.table_model import TableModel, contents_of


def readme(model: TableModel, record: Mapping[str, Any]) -> str:
    """The Markdown for the users of a release, from its `model` and its ledger's `record`."""
    contents = contents_of(model)
    tables = cross_tables(contents)
    thresholds = (x.threshold for x in model.ledger.charges if x.purpose == COMMON.purpose)
    has_other = any(OTHER in each.labels for each in contents.columns.values())
    others = {k: shares_of(v)[OTHER] for k, v in contents.bands.items() if k in contents.columns}
    links: dict[tuple[str, ...], list[int]] = {}
    for number, groups in (tables or {}).items():
        links.setdefault(tuple(groups), []).append(number)
    facts = {
        "strength": strength,
        "withheld": [name for name, field in model.fields.items() if field.withheld],
        "columns_table": columns_table(contents, tables),
        "has_tables": tables is not None,
        "threshold": next(thresholds, None) if has_other else None,
        "other_shares": sorted(filter(lambda x: x[1], others.items()), key=lambda x: -x[1]),
        "listed": any(not (OTHER in x.column.labels or x.ordered) for x in contents.bands.values()),
        "links": list(links.items()),
    }
    template = Path(__file__).with_name("readme.md.jinja")
    return document(template, model=model, record=record, contents=contents, OTHER=OTHER, **facts)
