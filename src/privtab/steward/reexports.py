"""Names that `privtab.steward` offers from other packages. A lazy stub cannot reach outside."""

from privtab.data.schema.table_schema import TableSchema
from privtab.synthesizers.loglinear.forecast import plan_table
from privtab.synthesizers.table_model import TableModel

__all__ = ["TableModel", "TableSchema", "plan_table"]
