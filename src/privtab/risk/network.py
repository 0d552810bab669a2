"""The classifier that attribute inference attacks: three fully connected layers."""

import secrets
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from privtab.common.errors import PrivtabError, not_fitted, require_positive
from privtab.common.extras import require
from privtab.common.versions import versioned
from privtab.data.values.tables import is_quantity, require_columns
from privtab.utility.coding import design_matrix


@versioned(1)
@dataclass
class NetworkClassifier:
    """ReLU layers and a sigmoid for a target with two classes, trained with Adam.

    Attributes:
        width: The number of units in each of the two hidden layers.
        epochs: How many times training passes over the rows.
        batch_size: The number of rows in a step.
        learning_rate: Adam's step size.

    Example:
        >>> table = pd.DataFrame({"age": [20, 30, 70, 80], "ill": ["no", "no", "yes", "yes"]})
        >>> NetworkClassifier().fit(table, "ill", seed=0).predict(table).tolist()
        ['no', 'no', 'yes', 'yes']
    """

    width: int = 64
    epochs: int = 10
    batch_size: int = 512
    learning_rate: float = 0.005
    _network: Any = field(default=None, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        require_positive(**{f.name: getattr(self, f.name) for f in fields(self) if f.init})

    def fit(self, table: pd.DataFrame, target: str, *, seed: int | None = None) -> Self:
        """Train the network, with no privacy.

        Args:
            table: The training rows. Every column but the target is a feature.
            target: A column with at most two classes and no missing value.
            seed: Makes the training repeatable.

        Returns:
            This classifier.
        """
        require("neural")
        import torch
        from torch import nn

        require_columns(table, [target])
        self._classes = sorted(table[target].dropna().unique())
        if len(self._classes) > 2 or table[target].isna().any() or table.shape[1] < 2:
            raise PrivtabError(f"{target} must have two classes, no gaps, and a column beside it.")
        features = {name: table[name] for name in table.columns if name != target}
        numbers = {name: column for name, column in features.items() if is_quantity(column)}
        self._scales = {name: (each.mean(), each.std() or 1.0) for name, each in numbers.items()}
        self._levels = {n: pd.Index(c.unique()) for n, c in features.items() if n not in numbers}
        inputs = torch.from_numpy(self._encode(table))
        labels = torch.from_numpy((table[target] == self._classes[-1]).to_numpy(np.float32))
        with torch.random.fork_rng():
            torch.manual_seed(secrets.randbits(63) if seed is None else seed)
            self._network = nn.Sequential(
                *(nn.Linear(inputs.shape[1], self.width), nn.ReLU()),
                *(nn.Linear(self.width, self.width), nn.ReLU()),
                *(nn.Linear(self.width, 1), nn.Flatten(0)),
            )
            optimiser = torch.optim.Adam(self._network.parameters(), self.learning_rate, fused=True)
            for _ in range(self.epochs):
                for batch in torch.randperm(len(inputs)).split(self.batch_size):
                    optimiser.zero_grad()
                    logits = self._network(inputs.index_select(0, batch))
                    nn.functional.binary_cross_entropy_with_logits(logits, labels[batch]).backward()
                    optimiser.step()
        return self

    def probabilities(self, table: pd.DataFrame) -> pd.DataFrame:
        """The probability of each class. Pass this method to `csmia` as the model.

        Args:
            table: Rows with the features. A category not seen in training sets none of the inputs.

        Returns:
            A column for each class, with the index of `table`.
        """
        import torch

        if self._network is None:
            raise not_fitted(self)
        require_columns(table, [*self._scales, *self._levels])
        if len(self._classes) == 1:
            return pd.DataFrame(1.0, index=table.index, columns=self._classes)
        with torch.no_grad():
            logits = self._network(torch.from_numpy(self._encode(table))).double().numpy()
        return pd.DataFrame(expit(np.outer(logits, [-1, 1])), table.index, self._classes)

    def predict(self, table: pd.DataFrame) -> pd.Series:
        """The more probable class.

        Args:
            table: Rows with the features.

        Returns:
            A class for each row, with the index of `table`.
        """
        chances = self.probabilities(table)
        return pd.Series(chances.columns[chances.to_numpy().argmax(axis=1)], index=table.index)

    def _encode(self, table: pd.DataFrame) -> NDArray[np.float32]:
        scaled = table.copy(deep=False)
        for name, (mean, deviation) in self._scales.items():
            scaled[name] = np.nan_to_num((table[name].to_numpy(float) - mean) / deviation)
        return design_matrix(scaled, dict.fromkeys(self._scales) | self._levels, np.float32)
