"""Which of TabDDPM's weights take up the length of one row's gradient."""

import torch
from torch import Tensor

from privtab.privacy.coins import Coins
from privtab.synthesizers.networks.mixed_diffusion import MixedDiffusion

_OTHER_PARTS = {"label": "time and class", "time": "time and class"}


def squared_lengths(network: MixedDiffusion, row: list[Tensor], coins: Coins) -> dict[str, float]:
    """Of the gradient of one `row`'s loss, for each part of the network. They add up."""
    names, weights = zip(*network.named_parameters(), strict=True)
    gradients = torch.autograd.grad(network.losses(row[0], row[1], row[2], coins).sum(), weights)
    squares = {name: each.square() for name, each in zip(names, gradients, strict=True)}
    by_input = squares.pop("first.weight").sum(0)
    numbers, categories, waves = by_input.tensor_split(
        [network.numbers, network.numbers + len(network.uniform)]
    )
    parts = {
        "reading numbers": numbers.sum(),
        "reading categories": categories.sum(),
        "time and class": waves.sum(),
        "other layers": torch.zeros_like(waves.sum()),
    }
    for name, square in squares.items():
        parts[_OTHER_PARTS.get(name.partition(".")[0], "other layers")] += square.sum()
    return {part: float(total) for part, total in parts.items()}
