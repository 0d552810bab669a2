"""One description of a statistic, whether a curator measures it or an analyst estimates it."""

from collections.abc import Iterable, Mapping
from dataclasses import field, replace
from typing import Self

from privtab.common.storable import Storable
from privtab.data.values.date_format import DAY, DateFormat
from privtab.data.values.fields import Format


class Term(Storable):
    """A predictor. Unless it is `categorical`, it is a number if its column holds numbers.

    `base` is the category that the others are compared with: by default the first in sorted order.
    """

    column: str
    categorical: bool = False
    base: str | None = None


class Question(Storable):
    """A statistic in each group.

    Attributes:
        statistic: "count", "share", "sum", "mean", "median", "quantile", "ols" or "logit".
        column: What is summed up, or a regression's outcome. A count has none.
        value: The one category whose share is asked for, or that a logit predicts.
        quantile: The share of the rows below a quantile.
        terms: A regression's predictors.
        intercept: Whether a regression has one.
        by: The columns whose values make the groups.
        bands: For a column of numbers or dates among `by` or `terms`, or that of a share, where
            each band after the first starts.
        dated: The columns whose bands are dates. Their edges count days, until `in_units`.
        levels: Columns of areas, largest first. The groups are repeated in each area of each level.
    """

    statistic: str
    column: str = ""
    value: str | None = None
    quantile: float = 0.5
    terms: tuple[Term, ...] = ()
    intercept: bool = True
    by: tuple[str, ...] = ()
    bands: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    levels: tuple[str, ...] = ()
    dated: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        """All that it reads."""
        own = (*self.levels, *self.by, self.column, *(each.column for each in self.terms))
        return tuple(dict.fromkeys(filter(None, own)))

    def in_units(self, formats: Mapping[str, Format | None]) -> Self:
        """With the edges of dates in the unit of their column's format, as the families need."""
        bands = dict(self.bands)
        for name in self.dated:
            if isinstance(format := formats.get(name), DateFormat):
                bands[name] = tuple(round(each * DAY) / format.seconds for each in bands[name])
        return replace(self, bands=bands, dated=())


def columns_in(questions: Iterable[Question]) -> list[str]:
    """All that they read, each once."""
    return list(dict.fromkeys(name for each in questions for name in each.columns))
