"""Bring your own table: release it, assess a synthetic copy, compare methods, draft a schema."""

from privtab.data._table_schema import TableSchema
from privtab.steward._assessment import Assessment, assess
from privtab.steward._comparison import compare
from privtab.steward._drafting import draft_schema
from privtab.steward._model import TableModel
from privtab.steward._release import Release, release

__all__ = [
    "Assessment",
    "Release",
    "TableModel",
    "TableSchema",
    "assess",
    "compare",
    "draft_schema",
    "release",
]
