"""Generators of synthetic tables, all with `fit(table)` and `sample(rows)`."""

from privtab.synthesizers._independent import IndependentMarginals
from privtab.synthesizers._interface import Synthesizer, synthesize
from privtab.synthesizers._sdv import CTGAN, TVAE, CopulaGAN

__all__ = ["CTGAN", "TVAE", "CopulaGAN", "IndependentMarginals", "Synthesizer", "synthesize"]
