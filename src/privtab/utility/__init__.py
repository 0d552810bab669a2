"""How much of the real table a synthetic one keeps."""

from privtab.utility._associations import (
    association_errors,
    associations,
    cramers_v,
    eta_squared,
    pearson,
)
from privtab.utility._fidelity import fidelity
from privtab.utility._logit import LogitFit, fit_logit
from privtab.utility._marginals import marginal_errors
from privtab.utility._overlap import interval_overlap
from privtab.utility._prediction import prediction_scores
from privtab.utility._tuning import tune_classifier, tune_tabddpm

__all__ = [
    "LogitFit",
    "association_errors",
    "associations",
    "cramers_v",
    "eta_squared",
    "fidelity",
    "fit_logit",
    "interval_overlap",
    "marginal_errors",
    "pearson",
    "prediction_scores",
    "tune_classifier",
    "tune_tabddpm",
]
