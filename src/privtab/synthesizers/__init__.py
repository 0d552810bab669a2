"""Generators of synthetic tables, all with `fit(table)` and `sample(rows)`."""

from typing import TYPE_CHECKING

from privtab.common.lazy import lazy_exports
from privtab.synthesizers.independent import IndependentMarginals
from privtab.synthesizers.interface import Synthesizer, synthesize
from privtab.synthesizers.sdv import CTGAN, TVAE, CopulaGAN

if TYPE_CHECKING:
    from privtab.synthesizers.cart import CART
    from privtab.synthesizers.loglinear.synthesizer import LogLinear
    from privtab.synthesizers.marginals.marginal_based import AIM, MST
    from privtab.synthesizers.networks.mixed_diffusion import kept_signal
    from privtab.synthesizers.networks.private_diffusion import PrivateDiffusion
    from privtab.synthesizers.networks.private_gan import PrivateGAN
    from privtab.synthesizers.networks.tabddpm import TabDDPM

__getattr__ = lazy_exports(
    __name__,
    {
        "AIM": "marginals.marginal_based",
        "CART": "cart",
        "LogLinear": "loglinear.synthesizer",
        "MST": "marginals.marginal_based",
        "PrivateDiffusion": "networks.private_diffusion",
        "PrivateGAN": "networks.private_gan",
        "TabDDPM": "networks.tabddpm",
        "kept_signal": "networks.mixed_diffusion",
    },
)
__all__ = [
    "AIM",
    "CART",
    "CTGAN",
    "MST",
    "TVAE",
    "CopulaGAN",
    "IndependentMarginals",
    "LogLinear",
    "PrivateDiffusion",
    "PrivateGAN",
    "Synthesizer",
    "TabDDPM",
    "kept_signal",
    "synthesize",
]
