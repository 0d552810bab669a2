"""The family of quantiles.

A population's quantile is the least value with that share of the rows at or below it. An interval
also covers a table's quantile by any rule that interpolates between two neighbouring rows.
"""

from privtab.queries.quantiles.answering import answers, of_rows
from privtab.queries.quantiles.measuring import measure, weight

__all__ = ["answers", "measure", "of_rows", "weight"]
