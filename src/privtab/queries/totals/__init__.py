"""The family of counts, shares, sums and means.

Each is a sum, or a ratio of sums, of an amount for each row. `shares` and `tails` say what that
amount can be in each bin of a table, and `intervals` bounds its sum.
"""

from privtab.queries.totals.answering import answers, of_rows
from privtab.queries.totals.measuring import knots_for, measure, weight
from privtab.queries.totals.shares import indicators, parts_of

__all__ = ["answers", "indicators", "knots_for", "measure", "of_rows", "parts_of", "weight"]
