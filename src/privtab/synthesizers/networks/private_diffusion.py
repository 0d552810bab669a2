"""A diffusion model whose budget covers the whole pipeline."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Self

import pandas as pd
import torch

from privtab.columns.queries import Examples
from privtab.common.archive import FilePath, portable_settings
from privtab.common.errors import PrivtabError, require_positive
from privtab.common.versions import versioned
from privtab.data.reader.rows import Table
from privtab.privacy.accounting import Gaussian
from privtab.privacy.coins import Coins
from privtab.synthesizers.migration import migrated
from privtab.synthesizers.networks.denoisers import GaussianNoise, Masking
from privtab.synthesizers.networks.private_network import PrivateNetwork
from privtab.synthesizers.networks.training import Checkpoint, Schedule, built, resolve_device

_CALIBRATION_ROWS = 8192  # enough to see a tenth of a band that holds 1 row in 50
_CALIBRATION_GAINS = (0.8, 0.8, 0.6, 0.4, 0.3)  # falling, to average out the sampling error
_CALIBRATION_STEPS = 16  # of the reverse process; more would be slow on a wide table
_CALIBRATION_PRIOR = 10  # rows added to both counts, so that a rare band's chance does not jump


@versioned(3)
@dataclass(kw_only=True)
class PrivateDiffusion(PrivateNetwork):
    """A diffusion model that is (epsilon, delta)-private for one row added or removed.

    A table that is small for its budget gives the histograms at least half of what is left once
    its columns are known, and trains for at most 200 steps at a learning rate of at most 0.01.

    Args:
        epsilon: The whole budget, from reading the columns to the last training step.
        delta: The allowance beyond the bound. Keep it well below one over the rows.
        schema: Public knowledge of the columns: a `TableSchema`, the path of one, or a mapping
            to `Quantity` and `Categories`. What it leaves out is learned under the budget.
        cells: The most groups into which the network's view of a number is cut.
        steps: Of DP-SGD.
        batch_size: On average. It shrinks to the noisy row count.
        learning_rate: At the start. It falls to zero in a straight line.
        width: Of the hidden layer.
        clip: The largest norm of one row's gradient.
        histogram_share: Of the budget that is left once the columns are known.
        device: "cpu", "cuda" or "auto".
        target: A column that users will predict. It gets extra care.
        process: "masking" hides whole values, and "gaussian" adds noise to them.
        draws: Corruptions of each row in a step. They cost time, not privacy.
        waves: Smooth features of a number.
        ema: The decay of a running average of the weights. With 0 the last weights are kept.

    Example:
        >>> table = pd.DataFrame({"age": range(20, 70), "ill": ["no", "yes"] * 25}).sample(
        ...     2000, replace=True, random_state=0
        ... )
        >>> model = PrivateDiffusion(epsilon=4, steps=10).fit(table)
        >>> model.sample(100).shape, round(model.ledger.epsilon, 6)
        ((100, 2), 4.0)
    """

    target: str | None = None
    learning_rate: float = 0.02
    width: int = 48
    clip: float = 10.0
    process: Literal["masking", "gaussian"] = "masking"
    draws: int = 2
    waves: int = 5
    ema: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(draws=self.draws, waves=self.waves)
        if self.process not in ("masking", "gaussian"):
            raise PrivtabError(f"process must be 'masking' or 'gaussian', not {self.process!r}.")
        if self.process == "gaussian" and self.target is not None:
            raise PrivtabError("Only the masking process can favour a target.")
        if not 0 <= self.ema < 1:
            raise PrivtabError(f"ema must be at least 0 and below 1, not {self.ema}.")

    def fit(
        self,
        table: pd.DataFrame | Table,
        *,
        seed: int | None = None,
        checkpoint: FilePath | None = None,
    ) -> Self:
        """Spend the whole budget on learning the columns and the model.

        Args:
            table: The private rows.
            seed: None for a release. With a seed it is an experiment, and the ledger says so.
            checkpoint: A private file from which an interrupted fit continues. A finished fit is
                returned as it was.
        """
        resolve_device(self.device)
        curator, heading = self._admit(table, seed)
        if self.target is not None and self.target not in heading.names:
            raise PrivtabError(f"The table has no column {self.target!r}.")
        rules = [rule.to_dict() for rule in self._public_schema.rules]
        rows = table.text.cells if isinstance(table, Table) else table
        settings = portable_settings(self, without="schema")
        saved = Checkpoint(checkpoint, rows, settings, self.schema, seed, *rules)
        if saved.header:
            ledger = self._restore(migrated(saved.header))
            curator.resume_training(Gaussian(*saved.header["accountant"]))
        else:
            training, rate = self._plan_training(curator, heading)
            ledger = self._closed(curator)
            saved.save(self._header(ledger) | {"accountant": training, "learning_rate": rate}, {})
        own, network = self._contents, built(self._network, curator.log.public.seed, self.device)
        losses = partial(network.losses, draws=self.draws)
        set_gradients = curator.gradients(network, Examples(own.axes()), losses, self.clip)
        _, share, steps = saved.header["accountant"]
        rate = saved.header.get("learning_rate", self.learning_rate)
        network.learn(set_gradients, Schedule(steps, share * own.rows, rate, self.ema), saved)
        own.arrays, self._ledger = network.weights() | {"offsets": _calibrated(network)}, ledger
        return self

    def sample(
        self, rows: int | None = None, *, seed: int | None = None, reverse_steps: int | None = None
    ) -> pd.DataFrame:
        """Draw synthetic rows, at no cost in privacy.

        Args:
            rows: By default the noisy count, since the true count is private.
            seed: Makes the sample repeatable. It has no bearing on the guarantee.
            reverse_steps: Fewer are faster and cruder. Masking takes one for each column at most,
                and by default 40 at most.
        """
        require_positive(reverse_steps=1 if reverse_steps is None else reverse_steps)
        return self._contents.typed(self._text(rows, seed, steps=reverse_steps))

    def _network(self) -> Masking | GaussianNoise:
        own, columns = self._contents, list(self._contents.bands.values())
        if self.process == "gaussian":
            return GaussianNoise(columns, self.width, self.waves)
        # Under rules, the target may be computed. It is then the last of its inputs that counts.
        keys = () if self.target is None else own.derived.drawn_for(self.target)
        last = next((list(own.bands).index(key) for key in keys[::-1] if key in own.bands), None)
        return Masking(columns, self.width, self.waves, last)


@torch.no_grad()
def _calibrated(network: Masking | GaussianNoise) -> Any:
    """Offsets to the logits that make samples follow the noisy histograms. It reads no row.

    Clipping shrinks the gradients of unusual rows most, so a trained network draws too few of them.
    """
    coins = Coins(0, network.starts.device)
    wanted = _CALIBRATION_ROWS * network.log_prior.exp() + _CALIBRATION_PRIOR
    for gain in _CALIBRATION_GAINS:
        codes = network.generate(_CALIBRATION_ROWS, coins, _CALIBRATION_STEPS) + network.starts
        drawn = codes.flatten().bincount(minlength=len(wanted)) + _CALIBRATION_PRIOR
        network.offsets.add_(gain * (wanted / drawn).log())
    return network.offsets.cpu().numpy()
