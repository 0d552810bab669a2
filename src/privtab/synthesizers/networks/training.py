"""What all our networks share: weights, a device, and a training loop with checkpoints."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from privtab.common.archive import Arrays, FilePath, read_archive, write_archive
from privtab.common.errors import PrivtabError
from privtab.common.progress import with_progress
from privtab.privacy.coins import Coins
from privtab.synthesizers.migration import as_hashed

Module = TypeVar("Module", bound=nn.Module)
CHECKPOINT_EVERY = 200  # steps
ROWS_AT_ONCE = 4096  # of a sample, so that they fit the processor's cache


class Schedule(NamedTuple):
    steps: int
    expected_batch: float
    learning_rate: float  # falls to zero in a straight line
    ema: float = 0.0  # decay of the running average of the weights; 0 keeps the last weights
    decay_steps: int | None = None  # when the learning rate reaches zero, if not at `steps`

    def rate_at(self, step: int) -> float:
        return self.learning_rate * max(0.0, 1 - step / (self.decay_steps or self.steps))


class Checkpoint:
    """A fit in progress. It names the table by a hash, so it is as private as the table.

    It holds every answer that was already paid for and the number of steps taken, so a restart
    continues the same mechanism. Steps after the last save were seen by no one, and are redone.
    """

    def __init__(
        self, path: FilePath | None, table: pd.DataFrame, settings: dict[str, Any], *more: object
    ) -> None:
        self._path = None if path is None else Path(path)
        self.header: dict[str, Any] = {}
        self.arrays: Arrays = {}
        if self._path is None:
            return
        if self._path.exists():
            self.header, self.arrays = read_archive(self._path, "checkpoint")
        rows = pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes()
        described = [list(table.columns), [as_hashed(settings, self.header), *more]]
        self._fit = hashlib.sha256(rows + json.dumps(described, default=repr).encode()).hexdigest()
        if self.header and self.header["fit"] != self._fit:
            raise PrivtabError(
                f"{path} belongs to a fit with other data, settings or seed. A new fit needs "
                "a new checkpoint path, and spends the budget again."
            )

    def save(self, header: Mapping[str, Any], arrays: Arrays) -> None:
        self.header |= header
        if self._path is not None:
            write_archive(self._path, "checkpoint", self.header | {"fit": self._fit}, arrays)


class Network(nn.Module):
    """It reads columns of categories, with so many in each, as one-hots side by side."""

    def __init__(self, sizes: Sequence[int]) -> None:
        super().__init__()
        self.sizes, counts = list(sizes), torch.tensor(sizes, dtype=torch.int64)
        self.starts = nn.Buffer(counts.cumsum(0) - counts)
        # A product with this gives the sum within each column.
        self.membership = nn.Buffer(torch.eye(len(sizes)).repeat_interleave(counts, 0))

    def one_hot(self, codes: Tensor) -> Tensor:
        """An unknown category sets nothing."""
        hot = self.membership.new_zeros((*codes.shape[:-1], len(self.membership)))
        return hot.scatter_(-1, codes.clamp(min=0) + self.starts, (codes >= 0).float())

    def coins(self, rng: np.random.Generator) -> Coins:
        return Coins(int(rng.integers(2**62)), self.starts.device)

    def weights(self) -> Arrays:
        return {name: each.detach().cpu().numpy().copy() for name, each in self.named_parameters()}

    def set_weights(self, arrays: Arrays) -> None:
        for name, parameter in self.named_parameters():
            parameter.detach().copy_(torch.from_numpy(arrays[name]))

    def learn(
        self, set_gradients: Callable[[int], None], plan: Schedule, saved: Checkpoint
    ) -> None:
        parameters, state = list(self.parameters()), dict[str, Tensor]()
        optimiser = torch.optim.AdamW(parameters, plan.learning_rate, weight_decay=0, fused=True)
        weights = [each.detach() for each in parameters]
        averages = [each.clone() for each in weights]
        for at, parameter in enumerate(parameters):
            moments = {name: torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
            optimiser.state[parameter] = moments | {"step": parameter.new_zeros(())}
            own = optimiser.state[parameter] | {"weight": weights[at], "average": averages[at]}
            state |= {f"{at}.{name}": tensor for name, tensor in own.items()}
        for name, array in saved.arrays.items():
            state[name].copy_(torch.from_numpy(array))

        for step in with_progress(range(saved.header.get("steps", 0), plan.steps), "training"):
            set_gradients(step)
            torch._foreach_div_([each.grad for each in parameters], plan.expected_batch)  # type: ignore[misc]
            optimiser.param_groups[0]["lr"] = plan.rate_at(step)
            optimiser.step()
            if plan.ema:
                torch._foreach_lerp_(averages, weights, max(1 - plan.ema, 1 / (step + 1)))
            if (step + 1) % CHECKPOINT_EVERY == 0 or step + 1 == plan.steps:
                require_finite(state.values())
                saved.save({"steps": step + 1}, {k: v.cpu().numpy() for k, v in state.items()})
        if plan.ema:
            torch._foreach_copy_(weights, averages)


def built(build: Callable[[], Module], seed: int, device: str) -> Module:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return build().to(resolve_device(device))


def resolve_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind = name.partition(":")[0]
    if kind not in ("cpu", "cuda") or (kind == "cuda" and not torch.cuda.is_available()):
        raise PrivtabError(f"Device {name!r} is not available. Use 'auto', 'cpu' or 'cuda'.")
    return torch.device(name)


def require_finite(weights: Iterable[Tensor]) -> None:
    if not all(each.isfinite().all() for each in weights):
        raise PrivtabError("Training diverged: a weight is not finite. Lower learning_rate.")
