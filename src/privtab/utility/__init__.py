"""How much of the real table a synthetic one keeps."""

from privtab.utility._associations import (
    association_errors,
    associations,
    cramers_v,
    eta_squared,
    pearson,
)
from privtab.utility._logit import LogitFit, fit_logit
from privtab.utility._marginals import marginal_errors
from privtab.utility._overlap import interval_overlap

__all__ = [
    "LogitFit",
    "association_errors",
    "associations",
    "cramers_v",
    "eta_squared",
    "fit_logit",
    "interval_overlap",
    "marginal_errors",
    "pearson",
]
