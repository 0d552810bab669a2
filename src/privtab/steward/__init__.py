"""Bring your own table: plan a budget, release, assess a copy, compare methods, draft a schema."""

from privtab.data.schema.table_schema import TableSchema
from privtab.steward.assessment import Assessment, assess
from privtab.steward.comparison import compare
from privtab.steward.drafting import draft_schema
from privtab.steward.releasing import Release, release
from privtab.synthesizers.loglinear.forecast import plan_table
from privtab.synthesizers.table_model import TableModel

__all__ = [
    "Assessment",
    "Release",
    "TableModel",
    "TableSchema",
    "assess",
    "compare",
    "draft_schema",
    "plan_table",
    "release",
]
