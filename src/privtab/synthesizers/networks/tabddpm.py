"""TabDDPM (Kotelnikov et al., 2023), with DP-SGD as Kobayashi and Kameya add it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from scipy.special import ndtr, ndtri

from privtab.common.archive import (
    Arrays,
    FilePath,
    damaged,
    portable_settings,
    read_archive,
    write_archive,
)
from privtab.common.errors import PrivtabError, not_fitted, require_positive
from privtab.common.holding import Holding
from privtab.common.versions import versioned
from privtab.data.values.tables import is_quantity, require_columns
from privtab.privacy import Gaussian, epsilon_spent, journal, noise_for_budget, steps_within_budget
from privtab.privacy.coins import Coins
from privtab.privacy.curator import TRAINING_STREAM
from privtab.privacy.dpsgd import DPSGD
from privtab.privacy.ledger import BudgetLedger, Charge, check_budget
from privtab.privacy.randomness import Randomness
from privtab.privacy.totals import spent_by
from privtab.synthesizers.networks import training
from privtab.synthesizers.networks.mixed_diffusion import MixedDiffusion, Settings

_LEVELS = np.linspace(0, 1, 1001)
_OUTSIDE = (
    "The quantiles of each number, its least and greatest value included, are exact.",
    "The lists of categories, the class shares and the row count are exact.",
    "Any tuning of the settings is not charged.",
)
_CHOICES = {
    "encoding": ("one-hot", "log"),
    "embeddings": ("fixed", "learned"),
    "sampler": ("clamped", "unclamped"),
}
# From the code that Kotelnikov et al. published, and their settings for the Cardio table.
_REFERENCE: dict[str, Any] = {
    "encoding": "log",
    "projection": 128,
    "embeddings": "learned",
    "sampler": "unclamped",
    "widths": (512, 1024, 1024, 1024, 1024, 1024),
    "timesteps": 1000,
    "steps": 30_000,
    "decay_steps": 30_000,
    "batch_size": 4096,
    "learning_rate": 5.6e-4,
}


@versioned(1)
@dataclass(kw_only=True)
class TabDDPM(Settings):
    """The second paper's diffusion model, for experiments. For a release use `LogLinear`.

    With `epsilon`, only the training is private: quantiles and categories are read exactly, as
    `ledger.outside` says. The defaults are our own design; `reference` gives the original one.

    Args:
        target: The class on which generation is conditional.
        widths: Of the hidden layers.
        timesteps: Of the forward process.
        steps: Of training, unless `noise_multiplier` is given.
        batch_size: On average.
        learning_rate: At the start. It falls to zero in a straight line.
        epsilon: The budget of the training. None trains without privacy.
        delta: The allowance beyond the bound.
        noise_multiplier: If given, training stops before the budget is passed. Otherwise it is
            the least noise that `steps` steps allow.
        clip: The largest norm of one row's gradient.
        device: "cpu", "cuda" or "auto".
        encoding: How the network sees a category: "one-hot" as 1 and 0, or "log" as their
            logarithms, 0 and -69.
        projection: The width of a linear layer before the hidden ones, where the time and the
            class are added. With None they are added in the first hidden layer.
        embeddings: "fixed" gives the network 16 waves of the time, and a small vector for the
            class. "learned" passes waves through two layers of their own, and starts the class's
            vector ten times as large.
        sampler: "clamped" keeps each guess of a clean number inside the range of the data.
            "unclamped" does not, and adds as much noise in a reverse step as the forward step did.
        decay_steps: The step at which the learning rate reaches zero. None means the last step.
            With a larger number, training stops while the rate is still high.
    """

    def __post_init__(self) -> None:
        self._facts: dict[str, Any] = {}
        self._arrays: Arrays = {}
        self.widths = tuple(self.widths)
        names = ["timesteps", "steps", "batch_size", "learning_rate", "clip"]
        optional = ("noise_multiplier", "projection", "decay_steps")
        names += [name for name in optional if getattr(self, name) is not None]
        require_positive(widths=min(self.widths, default=0), **{n: getattr(self, n) for n in names})
        check_budget(1.0 if self.epsilon is None else self.epsilon, self.delta)
        if self.noise_multiplier is not None and self.epsilon is None:
            raise PrivtabError("noise_multiplier needs an epsilon at which to stop.")
        for name, (one, other) in _CHOICES.items():
            if (given := getattr(self, name)) not in (one, other):
                raise PrivtabError(f"{name} must be {one!r} or {other!r}, not {given!r}.")

    @classmethod
    def reference(cls, **changes: Any) -> Self:
        """The design of TabDDPM's authors, with their settings for the Cardio table.

        Its network has about five million weights, so give smaller `widths` if you have no GPU.

        Args:
            **changes: Any arguments of `TabDDPM`, which replace the authors' values.

        Example:
            >>> TabDDPM.reference(widths=(128, 128)).encoding
            'log'
        """
        return cls(**_REFERENCE | changes)

    @property
    def ledger(self) -> BudgetLedger | None:
        """None for a model trained without privacy."""
        stored = self._fitted_facts()["ledger"]
        return BudgetLedger.from_dict(stored) if stored else None

    def fit(
        self, table: pd.DataFrame, *, seed: int | None = None, checkpoint: FilePath | None = None
    ) -> Self:
        """Train the model.

        Args:
            table: Rows with no gaps, dates or infinite values.
            seed: Makes the fit repeatable.
            checkpoint: A private file from which an interrupted fit continues.
        """
        self._arrays, device = {}, training.resolve_device(self.device)
        self._check(table)
        saved = training.Checkpoint(checkpoint, table, portable_settings(self), seed)
        if not saved.header:
            saved.save({"facts": self._exact_facts(table) | self._plan(table, seed)}, {})
        self._facts = saved.header["facts"]
        noise, rate, steps = self._facts["accountant"]
        network = self._network(Randomness(seed).integer())
        encoded = [part.to(device) for part in self._encode(table)]
        dpsgd = noise and DPSGD(network, clip=self.clip, noise_multiplier=noise, sample_rate=rate)

        def set_gradients(step: int) -> None:
            # A stream for each step, so that a resumed experiment equals an unbroken one.
            randomness = Randomness(seed, TRAINING_STREAM, step)
            coins = Coins.of(randomness, device)

            def losses(batch: torch.Tensor) -> torch.Tensor:
                return network.losses([part.index_select(0, batch) for part in encoded], coins)

            if dpsgd:
                dpsgd.step(losses, len(table), randomness)
            else:
                network.zero_grad()
                batch = torch.from_numpy(randomness.poisson_batch(len(table), rate))
                losses(batch.to(device)).sum().backward()

        plan = training.Schedule(steps, self.batch_size, self.learning_rate, 0, self.decay_steps)
        network.learn(set_gradients, plan, saved)
        self._arrays = network.weights()
        return self

    def sample(
        self, rows: int, *, seed: int | None = None, reverse_steps: int | None = None
    ) -> pd.DataFrame:
        """Draw synthetic rows.

        Args:
            rows: How many.
            seed: Makes the sample repeatable.
            reverse_steps: Fewer than `timesteps` are faster and cruder.
        """
        shares, rng = self._fitted_facts()["shares"], np.random.default_rng(seed)
        steps = self.timesteps if reverse_steps is None else reverse_steps
        require_positive(rows=rows, reverse_steps=steps)
        network = self._network()
        coins, labels = network.coins(rng), rng.choice(len(shares), rows, p=shares)
        chunks = torch.from_numpy(labels).to(coins.device).split(training.ROWS_AT_ONCE)
        parts = [network.generate(chunk, steps, coins) for chunk in chunks]
        numbers, codes = (torch.cat(part).cpu().numpy() for part in zip(*parts, strict=True))
        if not np.isfinite(numbers).all():
            raise PrivtabError("The model diverged: its samples are not finite.")
        return self._decode(numbers, np.column_stack([codes, labels]))

    def gradient_parts(self, table: pd.DataFrame, *, seed: int | None = None) -> pd.DataFrame:
        """The squared length of each row's gradient, in each part of the fitted network.

        Clipping shortens all parts by one factor, so their shares say where a row's budget goes.
        This reads the rows exactly, and is for study alone.

        Args:
            table: A few hundred of the training rows.
            seed: Makes the timesteps and the noise repeatable.
        """
        require_columns(table, list(self._fitted_facts()["kinds"]))
        network = self._network()
        coins = network.coins(np.random.default_rng(seed))
        rows = zip(*(part.to(coins.device).split(1) for part in self._encode(table)), strict=True)
        return pd.DataFrame([network.gradient_parts(network.losses(x, coins).sum()) for x in rows])

    def save(self, path: FilePath) -> None:
        """Write the model to `path`. It holds exact quantiles, so it is as private as the table."""
        header = {"settings": portable_settings(self), "facts": self._fitted_facts()}
        write_archive(path, "TabDDPM", header, self._arrays)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """The model that was saved at `path`. Loading runs no code from the file."""
        header, arrays = read_archive(path, "TabDDPM")
        with damaged(path):
            model = cls(**header["settings"])
            model._facts, model._arrays = header["facts"], arrays
        return model

    def _fitted_facts(self) -> dict[str, Any]:
        if not self._arrays:
            raise not_fitted(self)
        return self._facts

    def _check(self, table: pd.DataFrame) -> None:
        require_columns(table, [] if self.target is None else [self.target])
        if self.batch_size > len(table):
            raise PrivtabError(
                f"batch_size, {self.batch_size}, is larger than the table's {len(table)} rows."
            )
        if list(table.columns) == [self.target]:
            raise PrivtabError("The table needs a column besides the target.")
        for name, values in table.items():
            if not isinstance(name, str) or values.dtype.kind in "mM":
                raise PrivtabError(f"{name!r}: TabDDPM needs text names, and no dates or times.")
            if values.isna().any() or (is_quantity(values) and np.isinf(values).any()):
                raise PrivtabError(
                    f"{name!r} has missing or infinite values, which TabDDPM does not model. "
                    "Fill them, or use PrivateDiffusion."
                )

    def _plan(self, table: pd.DataFrame, seed: int | None) -> dict[str, Any]:
        rate, noise, steps = self.batch_size / len(table), self.noise_multiplier, self.steps
        if self.epsilon is None:
            return {"accountant": [None, rate, steps], "ledger": None}
        budget = self.epsilon, self.delta
        if noise is None:
            noise = noise_for_budget(*budget, lambda noise: [Gaussian(noise, rate, steps)])
        else:
            steps = steps_within_budget(*budget, noise_multiplier=noise, sample_rate=rate)
        spent = epsilon_spent([Gaussian(noise, rate, steps)], self.delta)
        how = f"DP-SGD, {steps} steps, rate {rate:.3g}, noise {noise:.3g}"
        charge = Charge("training", how, spent, self.delta)
        ledger = BudgetLedger((charge,), _OUTSIDE, seed is not None)
        holding = Holding(tuple(table.columns))
        if seed is None and (entry := journal.enter(holding, spent_by(ledger))):
            journal.finish(spent_by(ledger := replace(ledger, id=entry)))
        return {"accountant": [noise, rate, steps], "ledger": ledger.to_dict()}

    def _exact_facts(self, table: pd.DataFrame) -> dict[str, Any]:
        """Read from the private rows with no noise, as in the reference implementation."""
        quantiles = {
            name: np.quantile(values.to_numpy(float), _LEVELS).tolist()
            for name, values in table.items()
            if is_quantity(values) and name != self.target
        }
        classes = table[self.target] if self.target else pd.Series([0])
        shares = classes.astype(object).value_counts(normalize=True, sort=False)
        others = [name for name in table if name not in (*quantiles, self.target)]
        return {
            "kinds": {name: str(kind) for name, kind in table.dtypes.items()},
            "quantiles": quantiles,
            "categories": {name: table[name].unique().tolist() for name in others},
            "classes": shares.index.tolist(),
            "shares": shares.tolist(),
        }

    def _network(self, seed: int = 0) -> MixedDiffusion:
        """With the weights of the fit, once it has ended."""
        sizes = [len(values) for values in self._facts["categories"].values()]
        shape = len(self._facts["quantiles"]), sizes, len(self._facts["classes"])
        network = training.built(partial(MixedDiffusion, *shape, self), seed, self.device)
        if self._arrays:
            network.set_weights(self._arrays)
        return network

    def _lists(self) -> dict[str, list[Any]]:
        """The values of each column of categories, and last those of the target."""
        classes = {} if self.target is None else {self.target: self._facts["classes"]}
        return dict(self._facts["categories"]) | classes

    def _encode(self, table: pd.DataFrame) -> list[torch.Tensor]:
        """Each row's numbers, categories and class."""
        numbers = np.empty((len(table), len(self._facts["quantiles"])), np.float32)
        for index, (name, points) in enumerate(self._facts["quantiles"].items()):
            # From both ends, so that a repeated value lands in the middle of its run.
            values, falling = table[name].to_numpy(float), -np.array(points[::-1])
            level = np.interp(values, points, _LEVELS) + 1 - np.interp(-values, falling, _LEVELS)
            numbers[:, index] = ndtri((level / 2).clip(1e-7, 1 - 1e-7))
        codes = np.zeros((len(table), len(self._facts["categories"]) + 1), np.int64)
        for index, (name, listed) in enumerate(self._lists().items()):
            codes[:, index] = pd.Index(listed).get_indexer(pd.Index(table[name]))
        return [torch.tensor(part) for part in (numbers, codes[:, :-1], codes[:, -1])]

    def _decode(self, numbers: Any, codes: Any) -> pd.DataFrame:
        kinds, quantiles, columns = self._facts["kinds"], self._facts["quantiles"], {}
        for scores, (name, points) in zip(numbers.T, quantiles.items(), strict=True):
            values = np.interp(ndtr(scores.astype(float)), _LEVELS, points)
            columns[name] = values.round() if "int" in kinds[name].lower() else values
        for index, (name, listed) in enumerate(self._lists().items()):
            columns[name] = np.array(listed, dtype=object)[codes[:, index]]
        return pd.DataFrame({name: columns[name] for name in kinds}).astype(kinds)
