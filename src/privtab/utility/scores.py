"""AUROC and R², each with every test row's influence on it, from which its interval follows."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from privtab.utility.coding import Codes, Values

REACH = float(-ndtri(0.025))  # of a 95% interval, in standard errors


def ranks(values: Values | Codes) -> Values:
    """From 1. Equal values share their mean rank."""
    return np.asarray(pd.Series(values).rank(), float)


def placements(inside: Values, outside: Values) -> tuple[Values, Values]:
    """For each row of two groups, the share of the other group that it beats. A tie counts half."""
    ours, theirs = np.split(ranks(np.append(inside, outside)), [len(inside)])
    return (ours - ranks(inside)) / len(outside), (theirs - ranks(outside)) / len(inside)


def auroc(truth: Values, chances: Values) -> tuple[float, Values]:
    """Of each class against the rest, weighted by size. The influences are DeLong's."""
    score, influence = 0.0, np.zeros(len(truth))
    for label in np.unique(truth).astype(int):
        own = truth == label
        wins, losses = placements(chances[own, label], chances[~own, label])
        score += own.mean() * wins.mean()
        influence[own] += own.mean() * (wins - wins.mean()) / len(wins)
        influence[~own] += own.mean() * (1 - losses - wins.mean()) / len(losses)
    return float(score), influence


def r_squared(truth: Values, predicted: Values) -> tuple[float, Values]:
    """The share of the variance that is explained. The influences are the delta method's."""
    errors, deviations = (truth - predicted) ** 2, (truth - truth.mean()) ** 2
    unexplained = errors.sum() / deviations.sum()
    return float(1 - unexplained), (unexplained * deviations - errors) / deviations.sum()


def interval(score: float, influence: Values) -> tuple[float, float]:
    """The 95% interval of a score, or of a difference of two on the same rows."""
    reach = REACH * float(np.linalg.norm(influence))
    return score - reach, score + reach
