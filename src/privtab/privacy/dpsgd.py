"""DP-SGD in one backward pass, for networks of Linear and Embedding layers.

A Linear layer's gradient for one row is the outer product of the layer's output gradient and its
input, so its norm is the product of their norms, and the clipped sum over rows is one matrix
product. No per-row gradient is ever formed.
"""

import math
from collections.abc import Callable

from privtab.common.extras import require

require("neural")

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.autograd.graph import GradientEdge, get_gradient_edge

from privtab.common.errors import PrivtabError
from privtab.common.versions import versioned
from privtab.privacy.randomness import Randomness

Layer = nn.Linear | nn.Embedding


@versioned(1)
class DPSGD:
    """Sets each parameter's `.grad` to a clipped, noised sum over a Poisson batch.

    A layer's input has rows on its first axis. Further axes, such as several noise draws, belong
    to the row: their gradients are summed before clipping.

    Args:
        network: Made of plain Linear and Embedding layers, each called once.
        clip: The largest norm of one row's gradient.
        noise_multiplier: The noise's standard deviation, divided by `clip`.
        sample_rate: The chance that a row joins a batch.
    """

    def __init__(
        self, network: nn.Module, *, clip: float, noise_multiplier: float, sample_rate: float
    ) -> None:
        if not (0 < clip < math.inf and 0 < noise_multiplier < math.inf and 0 < sample_rate <= 1):
            raise PrivtabError(
                "clip and noise_multiplier must be above 0, and sample_rate in (0, 1]; "
                f"got {clip}, {noise_multiplier} and {sample_rate}."
            )
        self.clip, self.noise_multiplier, self.sample_rate = clip, noise_multiplier, sample_rate
        self._layers = _layers_of(network)
        self._parameters = [each for layer in self._layers for each in layer.parameters()]
        self._buffer = torch.empty(0)
        # Once it has freed a block this large, glibc keeps a step's memory for the next step.
        # Getting it back from the system each time costs a tenth of the step.
        torch.empty(31 * 2**20, dtype=torch.uint8)

    def step(
        self,
        losses: Callable[[Tensor], Tensor],
        rows: int,
        randomness: Randomness,
        *,
        people: NDArray[np.intp] | None = None,
    ) -> None:
        """Set the gradients of one step.

        An empty batch still gets its noise: skipping it would reveal that it was empty.

        Args:
            losses: Gives one loss for each place in a batch, a function of that row alone.
            rows: The number of rows in the table.
            randomness: The source of the batch and the noise.
            people: Each row's person, numbered from 0. A person's rows then share one coin. The
                noise must be K times larger if a person can have K rows.
        """
        first = self._parameters[0]
        units = rows if people is None else int(people.max(initial=-1)) + 1
        batch = randomness.poisson_batch(units, self.sample_rate)
        if people is not None:
            batch = np.flatnonzero(np.isin(people, batch, kind="table"))
        sums = self.clipped_sum(losses, torch.from_numpy(batch).to(first.device))
        sizes = [each.numel() for each in self._parameters]
        noises = self.noise(sum(sizes), randomness).to(first).split(sizes)
        for parameter, total, noise in zip(self._parameters, sums, noises, strict=True):
            parameter.grad = total.add_(noise.view_as(total))

    def noise(self, size: int, randomness: Randomness) -> Tensor:
        """`size` draws of the Gaussian noise of one step, from `randomness`."""
        # The normal quantile function, written with erfinv because torch vectorises that.
        scale = math.sqrt(2) * self.noise_multiplier * self.clip
        return torch.from_numpy(randomness.uniform(size)).mul_(2).sub_(1).erfinv_().mul_(scale)

    def clip_factors(self, norms: Tensor) -> Tensor:
        """What each gradient of these `norms` is multiplied by, to be no longer than the bound."""
        return (self.clip / norms).clamp_(max=1.0)

    def clipped_sum(self, losses: Callable[[Tensor], Tensor], batch: Tensor) -> list[Tensor]:
        """For each parameter, the sum over `batch` of the gradients of `losses`, clipped by row."""
        if not len(batch):
            return [torch.zeros_like(each) for each in self._parameters]
        traces = self._trace(losses, batch)
        norms = torch.stack([_squared_norms(*trace) for trace in traces]).sum(0).sqrt_()
        if not math.isfinite(norms.sum()):
            raise PrivtabError("Training diverged: a gradient is not finite. Lower learning_rate.")
        factors = self.clip_factors(norms).view(-1, 1, 1)
        return [total for trace in traces for total in self._weighted_sums(*trace, factors)]

    def _weighted_sums(
        self, layer: Layer, given: Tensor, gradient: Tensor, factors: Tensor
    ) -> list[Tensor]:
        if isinstance(layer, nn.Embedding):
            scaled = (gradient * factors).flatten(0, 1)
            return [torch.zeros_like(layer.weight).index_add_(0, given.flatten(), scaled)]
        factors = factors.expand(-1, gradient.shape[1], 1).reshape(-1, 1)
        given, gradient = given.flatten(0, 1), gradient.flatten(0, 1)
        if given.shape[1] >= gradient.shape[1]:  # scale whichever side is narrower
            scaled = torch.mul(gradient, factors, out=self._scratch(gradient, gradient.shape[1]))
            sums = [scaled.T @ given, scaled.sum(0)]
        else:  # a column of ones beside the input gives the bias from the same product
            scaled = self._scratch(given, given.shape[1] + 1)
            torch.mul(given, factors, out=scaled[:, :-1])
            scaled[:, -1:] = factors
            both = gradient.T @ scaled
            sums = [both[:, :-1].contiguous(), both[:, -1].contiguous()]
        return sums[: 1 + (layer.bias is not None)]

    def _scratch(self, rows: Tensor, width: int) -> Tensor:
        """One buffer, reused: fresh memory would cost more than the multiplication."""
        size = len(rows) * width
        if len(self._buffer) < size or self._buffer.dtype != rows.dtype:
            self._buffer = rows.new_empty(size * 5 // 4)
        return self._buffer[:size].view(len(rows), width)

    def _trace(
        self, losses: Callable[[Tensor], Tensor], batch: Tensor
    ) -> list[tuple[Layer, Tensor, Tensor]]:
        """Each layer with its input and output gradient, shaped [row, draw, width]."""
        seen: dict[nn.Module, tuple[Tensor, GradientEdge]] = {}

        def record(layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
            if layer in seen or len(output) != len(batch):
                raise PrivtabError(
                    "DP-SGD needs each layer called once, with rows on the first axis. "
                    "Put several draws of a row on a second axis."
                )
            seen[layer] = inputs[0].detach(), get_gradient_edge(output)  # lets the output be freed

        hooks = [layer.register_forward_hook(record) for layer in self._layers]
        try:
            loss = losses(batch)
        finally:
            for hook in hooks:
                hook.remove()
        if loss.shape != (len(batch),) or len(seen) < len(self._layers):
            raise PrivtabError(
                f"DP-SGD needs every layer used, and one loss per row; got {tuple(loss.shape)}."
            )
        inputs, outputs = zip(*(seen[layer] for layer in self._layers), strict=True)
        gradients = torch.autograd.grad(loss.sum(), outputs)
        traces = []
        for layer, given, gradient in zip(self._layers, inputs, gradients, strict=True):
            gradient = gradient.reshape(len(batch), -1, gradient.shape[-1])
            traces.append((layer, given.reshape(*gradient.shape[:2], -1), gradient))
        return traces


def _layers_of(network: nn.Module) -> list[Layer]:
    layers: list[Layer] = []
    for module in network.modules():
        mixes_rows = isinstance(module, nn.modules.batchnorm._BatchNorm)
        if type(module) is nn.Linear or (type(module) is nn.Embedding and _is_plain(module)):
            layers.append(module)
        elif mixes_rows or list(module.parameters(recurse=False)):
            raise PrivtabError(f"DP-SGD handles plain Linear and Embedding layers, not {module}.")
    parameters = [each for layer in layers for each in layer.parameters()]
    if not layers or len(set(parameters)) < len(parameters):
        raise PrivtabError("DP-SGD needs at least one layer, and no weights shared between layers.")
    return layers


def _is_plain(layer: nn.Embedding) -> bool:
    return layer.padding_idx is None and layer.max_norm is None and not layer.scale_grad_by_freq


def _squared_norms(layer: Layer, given: Tensor, gradient: Tensor) -> Tensor:
    """Over draws k and l, the squared norm is the sum of (input k . input l)(grad k . grad l)."""
    if isinstance(layer, nn.Embedding):
        inputs = (given == given.mT).to(gradient.dtype)
    else:
        inputs = _gram(given) + (layer.bias is not None)
    return (inputs * _gram(gradient)).sum((1, 2)).clamp_(min=0)


def _gram(vectors: Tensor) -> Tensor:
    if vectors.shape[1] == 1:
        return torch.linalg.vector_norm(vectors, dim=2, keepdim=True).square_()  # type: ignore[no-any-return]
    return vectors @ vectors.mT
