"""The family of `ols` and `logit`.

A coefficient is the root of the model's score, which is a total over the rows. `measuring` buys
tables and scores, `population` estimates any total from them, and `fitting` keeps each value of a
coefficient whose score could be zero.
"""

from privtab.queries.regression.answering import answers, fits, of_rows
from privtab.queries.regression.measuring import excess_of, measure, weight

__all__ = ["answers", "excess_of", "fits", "measure", "of_rows", "weight"]
