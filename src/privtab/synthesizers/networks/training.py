"""The training loop of the diffusion models, with checkpoints."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor, nn

from privtab.common.archive import Arrays, FilePath, read_archive, write_archive
from privtab.common.errors import PrivtabError
from privtab.common.progress import with_progress
from privtab.synthesizers.migration import as_hashed

CHECKPOINT_EVERY = 200  # steps


@dataclass(frozen=True)
class Schedule:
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


def resolve_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind = name.partition(":")[0]
    if kind not in ("cpu", "cuda") or (kind == "cuda" and not torch.cuda.is_available()):
        raise PrivtabError(f"Device {name!r} is not available. Use 'auto', 'cpu' or 'cuda'.")
    return torch.device(name)


def initialised(build: Callable[[], nn.Module], seed: int) -> Any:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return build()


def weights_of(network: nn.Module) -> Arrays:
    return {name: each.detach().cpu().numpy().copy() for name, each in network.named_parameters()}


def set_weights(network: nn.Module, arrays: Arrays) -> None:
    with torch.no_grad():
        for name, parameter in network.named_parameters():
            parameter.copy_(torch.from_numpy(arrays[name]))


def train(
    network: nn.Module,
    set_gradients: Callable[[int], None],
    schedule: Schedule,
    checkpoint: Checkpoint,
) -> None:
    parameters = list(network.parameters())
    optimiser = torch.optim.AdamW(parameters, schedule.learning_rate, weight_decay=0, fused=True)
    averages = [each.detach().clone() for each in parameters]
    state = _training_state(parameters, averages, optimiser)
    for name, array in checkpoint.arrays.items():
        state[name].copy_(torch.from_numpy(array))

    for step in with_progress(range(checkpoint.header.get("steps", 0), schedule.steps), "training"):
        set_gradients(step)
        torch._foreach_div_([each.grad for each in parameters], schedule.expected_batch)  # type: ignore[misc]
        optimiser.param_groups[0]["lr"] = schedule.rate_at(step)
        optimiser.step()
        if schedule.ema:
            weight = max(1 - schedule.ema, 1 / (step + 1))
            torch._foreach_lerp_(averages, [each.detach() for each in parameters], weight)
        if (step + 1) % CHECKPOINT_EVERY == 0 or step + 1 == schedule.steps:
            if not all(each.isfinite().all() for each in state.values()):
                raise PrivtabError(
                    "Training diverged: a weight is not finite. Lower learning_rate."
                )
            checkpoint.save({"steps": step + 1}, {k: v.cpu().numpy() for k, v in state.items()})
    if schedule.ema:
        torch._foreach_copy_([each.detach() for each in parameters], averages)


def _training_state(
    parameters: list[nn.Parameter], averages: list[Tensor], optimiser: torch.optim.Optimizer
) -> dict[str, Tensor]:
    state: dict[str, Tensor] = {}
    for index, (parameter, average) in enumerate(zip(parameters, averages, strict=True)):
        moments = {name: torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
        optimiser.state[parameter] = moments | {"step": parameter.new_zeros(())}
        own = optimiser.state[parameter] | {"weight": parameter.detach(), "average": average}
        state |= {f"{index}.{name}": tensor for name, tensor in own.items()}
    return state
