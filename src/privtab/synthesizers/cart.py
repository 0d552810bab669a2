"""Sequential CART (Reiter, 2005), the default method of R's synthpop. It has no guarantee."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from privtab.common.errors import PrivtabError
from privtab.common.versions import versioned
from privtab.data.values.tables import is_quantity
from privtab.synthesizers.independent import copied
from privtab.synthesizers.interface import NotPrivate

Array = NDArray[Any]
_LEAST_GAIN = 1e-8  # synthpop's `cp`: only a split that explains nothing is refused
_MOST_CLASSES = 100  # a tree stores a count of each class in each node, so the rest share a class


class _Column:
    """A real column as trees read it.

    Attributes:
        codes: Ranks or categories. 0 is a gap.
        outcome: What is to be predicted: a class for each row, or a matrix of numbers.
    """

    def __init__(self, column: pd.Series, min_leaf: int) -> None:
        if column.dtype.kind in "mM":
            column = (column - column.min()).dt.total_seconds()
        self.ordered = is_quantity(column)
        try:
            self.codes = codes = pd.factorize(column, sort=self.ordered)[0] + 1
        except TypeError:
            raise PrivtabError(f"{column.name!r} must hold numbers, dates or text.") from None
        if self.ordered:
            numbers = column.to_numpy(float, na_value=np.nan)
            known = np.isfinite(numbers)
            numbers = np.where(known, numbers, np.median(numbers[known]) if known.any() else 0)
            # Being empty is a second outcome, so that gaps keep their links too.
            both = np.column_stack([numbers / (np.abs(numbers).max() or 1), ~known])
            self.outcome = (both - both.mean(0)) / np.where(both.std(0) > 0, both.std(0), 1)
        else:
            counts = np.bincount(codes)
            places = np.argsort(np.argsort(-counts, kind="stable"))
            self.outcome = np.minimum(places[codes], _MOST_CLASSES)
            # A category too small to fill a leaf, such as a name, must not say who it is.
            self.codes = np.where(counts[codes] < min_leaf, len(counts), codes)

    def feature(self, outcome: Array) -> Array:
        """A number for each row, such that a cut on it is a good split for `outcome`.

        scikit-learn splits numbers only. So categories are ranked by their mean outcome, which
        finds the best split exactly for one number or two classes. With more, they are ranked
        along the first principal component of the means (Coppersmith, Hong and Hosking, 1999).
        """
        if self.ordered:
            return self.codes.astype(np.float32)
        counts = np.bincount(self.codes)
        if outcome.ndim == 1:
            sums = np.zeros((len(counts), outcome.max() + 1))
            np.add.at(sums, (self.codes, outcome), 1)
        else:
            sums = np.column_stack([np.bincount(self.codes, each) for each in outcome.T])
        means = sums / np.maximum(counts, 1)[:, None] - sums.sum(0) / counts.sum()
        axis = np.linalg.eigh(means.T @ (means * counts[:, None]))[1][:, -1]
        # Its sign and its last digits depend on the processor.
        scores = np.round(means @ axis * np.sign(axis[np.argmax(np.abs(axis).round(9))]), 9)
        return np.unique(scores, return_inverse=True)[1][self.codes].astype(np.float32)


class _Tree:
    """One column's tree, with what it knows of each real row."""

    def __init__(self, column: _Column, earlier: list[_Column], min_leaf: int, seed: Any) -> None:
        self._features = np.column_stack([each.feature(column.outcome) for each in earlier])
        self._model = (DecisionTreeRegressor if column.ordered else DecisionTreeClassifier)(
            min_samples_leaf=min_leaf,
            min_samples_split=3 * min_leaf,  # as in rpart, which synthpop calls
            min_impurity_decrease=_LEAST_GAIN,
            random_state=seed,
        )
        with warnings.catch_warnings():  # names and codes are classes, however many there are
            warnings.filterwarnings("ignore", "The number of unique classes")
            self._leaves = self._model.fit(self._features, column.outcome).apply(self._features)

    def donors(self, earlier: Array, rng: np.random.Generator) -> Array:
        """For each new row, a real row of its leaf. `earlier` has its donors so far."""
        reached = self._model.apply(np.take_along_axis(self._features, earlier, axis=0))
        order = np.argsort(self._leaves, kind="stable")
        first, stop = np.searchsorted(self._leaves[order], [reached, reached + 1])
        return np.asarray(order[rng.integers(first, stop)])


@versioned(1)
@dataclass
class CART(NotPrivate):
    """Draws each column from a tree on the columns to its left. It is not private.

    The first column is resampled. Each later value is copied from a real row, the donor, in the
    leaf that the new row reaches. So every value is a real one, however rare it is. Numbers and
    dates are quantities, all other columns are categories, and gaps are kept.

    Attributes:
        min_leaf: The fewest real rows in a leaf. The default is that of synthpop.

    Example:
        >>> table = pd.DataFrame({"age": range(40), "adult": [False] * 18 + [True] * 22})
        >>> made = CART().fit(table).sample(100)
        >>> bool((made["adult"] == (made["age"] >= 18)).all())
        True
    """

    min_leaf: int = 5

    def __post_init__(self) -> None:
        if not isinstance(self.min_leaf, int | np.integer) or self.min_leaf < 1:
            raise PrivtabError(f"min_leaf must be a whole number above 0, not {self.min_leaf!r}.")

    def _learn(self, table: pd.DataFrame, seed: int | None) -> None:
        rng = np.random.default_rng(seed)
        columns = [_Column(column, self.min_leaf) for _, column in table.items()]
        self._trees = [
            _Tree(columns[at], columns[:at], self.min_leaf, rng.integers(2**32))
            for at in range(1, len(columns))
        ]

    def _drawn(self, table: pd.DataFrame, rows: int, seed: int | None) -> pd.DataFrame:
        rng = np.random.default_rng(seed)
        donors = rng.integers(len(table), size=(rows, 1))
        for tree in self._trees:
            donors = np.column_stack([donors, tree.donors(donors, rng)])
        return copied(table, donors.T)
