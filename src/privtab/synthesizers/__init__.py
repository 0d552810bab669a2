"""Generators of synthetic tables, all with `fit(table)` and `sample(rows)`."""

from typing import TYPE_CHECKING

from privtab._lazy import lazy_exports
from privtab.synthesizers._independent import IndependentMarginals
from privtab.synthesizers._interface import Synthesizer, synthesize
from privtab.synthesizers._sdv import CTGAN, TVAE, CopulaGAN

if TYPE_CHECKING:
    from privtab.synthesizers._marginal_based import AIM, MST
    from privtab.synthesizers._private_diffusion import PrivateDiffusion
    from privtab.synthesizers._private_gan import PrivateGAN
    from privtab.synthesizers._tabddpm import TabDDPM

__getattr__ = lazy_exports(
    __name__,
    {
        "AIM": "_marginal_based",
        "MST": "_marginal_based",
        "PrivateDiffusion": "_private_diffusion",
        "PrivateGAN": "_private_gan",
        "TabDDPM": "_tabddpm",
    },
)
__all__ = [
    "AIM",
    "CTGAN",
    "MST",
    "TVAE",
    "CopulaGAN",
    "IndependentMarginals",
    "PrivateDiffusion",
    "PrivateGAN",
    "Synthesizer",
    "TabDDPM",
    "synthesize",
]
