"""A logistic regression whose coefficients line up across tables, and whose failures are named."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from privtab.common.errors import PrivtabError
from privtab.common.versions import versioned
from privtab.data.values.tables import is_quantity, require_columns

_INTERCEPT = "Intercept"  # as statsmodels names it


@dataclass(frozen=True)
class LogitFit:
    """A fitted logistic regression, as `fit_logit` returns it.

    Attributes:
        coefficients: A row per term: `estimate`, the 95% `lower` and `upper`, and `status`. The
            status is `estimated`; `separated` (a category, or its base level, has one outcome only,
            so the interval is unbounded); `missing` (the table lacks the category); `no reference`
            (it lacks the base level); `collinear`; or `not converged`.
    """

    coefficients: pd.DataFrame
    _levels: dict[str, list[str] | None]
    _weights: pd.Series

    def probability(self, table: pd.DataFrame) -> NDArray[np.float64]:
        """The fitted probability of the event.

        Args:
            table: Rows with the predictors. An unseen category counts as the base level.

        Returns:
            A probability for each row.
        """
        return np.asarray(expit(_design(table, self._levels) @ self._weights))


@versioned(1)
def fit_logit(
    table: pd.DataFrame,
    *,
    target: str,
    event: object,
    predictors: Sequence[str],
    reference: pd.DataFrame | None = None,
) -> LogitFit:
    """Fit a logistic regression of `target == event`, leaving out rows with a missing value.

    Args:
        table: The rows to fit.
        target: The column of the outcome.
        event: The value of `target` whose probability is modelled.
        predictors: Columns of numbers give one term each, and others a term per category.
        reference: The table that lists the categories, by default `table` itself. The first in
            sorted order is the base level. Pass the real table here when fitting a synthetic one,
            so that the terms line up.

    Returns:
        The fit. A term that cannot be estimated is named by its status, and raises no error.

    Example:
        >>> table = pd.DataFrame({"smokes": ["no"] * 4 + ["yes"] * 4, "ill": list("nnnynyyy")})
        >>> fit = fit_logit(table, target="ill", event="y", predictors=["smokes"])
        >>> fit.coefficients["estimate"].round(2).to_dict()
        {'Intercept': -1.1, 'smokes[yes]': 2.2}
    """
    reference = table if reference is None else reference
    require_columns(table, [target, *predictors])
    require_columns(reference, [target, *predictors], "reference table")
    if not (reference[target] == event).any():
        raise PrivtabError(f"{target} never equals {event!r} in the reference table.")
    levels = {name: _sorted_levels(reference[name]) for name in predictors}
    table = table.dropna(subset=[target, *predictors])
    design, outcome = _design(table, levels), np.asarray(table[target] == event, dtype=float)
    status = pd.Series("estimated", index=design.columns)
    weights = pd.Series(0.0, index=design.columns)
    rows = _drop_separated(table, outcome, levels, status, weights)
    free = _choose_free_terms(design[rows], table, levels, status)

    coefficients = pd.DataFrame(np.nan, design.columns, ["estimate", "lower", "upper"])
    fitted = _maximise_likelihood(design.loc[rows, free], outcome[rows])
    if fitted is None:
        status[status == "estimated"] = "not converged"
    else:
        coefficients.loc[free] = fitted
        weights[free] = fitted[:, 0]
    coefficients.loc[status != "estimated"] = np.nan
    coefficients.loc[status == "separated", ["lower", "upper"]] = [-np.inf, np.inf]
    return LogitFit(coefficients.assign(status=status).rename_axis("term"), levels, weights)


def _sorted_levels(column: pd.Series) -> list[str] | None:
    return None if is_quantity(column) else sorted(column.dropna().astype(str).unique())


def _term(name: str, level: str) -> str:
    return f"{name}[{level}]"


def _design(table: pd.DataFrame, levels: dict[str, list[str] | None]) -> pd.DataFrame:
    """Built by hand, since a formula would trip over column names such as `weight (kg)`."""
    if _INTERCEPT in levels:
        raise PrivtabError(f"Rename the column {_INTERCEPT!r}: the constant term has that name.")
    terms = {_INTERCEPT: np.ones(len(table))}
    for name, known in levels.items():
        if known is None:
            terms[name] = table[name].to_numpy(float)
        else:
            codes = pd.Index(known).get_indexer(pd.Index(table[name].astype(str)))
            terms |= {_term(name, level): 1.0 * (codes == i) for i, level in enumerate(known) if i}
    return pd.DataFrame(terms)


def _drop_separated(
    table: pd.DataFrame,
    outcome: NDArray[np.float64],
    levels: dict[str, list[str] | None],
    status: pd.Series,
    weights: pd.Series,
) -> NDArray[np.bool_]:
    """A category with one outcome is fitted perfectly, so the rest is estimated without it."""
    rows, before = np.ones(len(table), dtype=bool), -1
    labels = {name: table[name].astype(str).to_numpy() for name, known in levels.items() if known}
    while rows.sum() != before:
        before = int(rows.sum())
        for name, column in labels.items():
            base, *others = levels[name] or []
            rates = pd.Series(outcome[rows]).groupby(column[rows]).mean()
            for level, rate in rates[rates.isin([0, 1])].items():
                rows &= column != level
                if level == base:
                    status[[_INTERCEPT, *(_term(name, other) for other in others)]] = "separated"
                elif level in others:
                    status[_term(name, str(level))] = "separated"
                    weights[_term(name, str(level))] = 50.0 if rate else -50.0  # all but infinite
    return rows


def _choose_free_terms(
    design: pd.DataFrame,
    table: pd.DataFrame,
    levels: dict[str, list[str] | None],
    status: pd.Series,
) -> list[str]:
    """The terms that can be estimated. Marks in `status` those that cannot be compared."""
    gram = design.to_numpy().T @ design.to_numpy()
    scale = np.sqrt(np.maximum(gram.diagonal(), 1e-300))
    gram /= np.outer(scale, scale)
    free: list[int] = []
    for index, term in enumerate(design.columns):
        trial = np.ix_([*free, index], [*free, index])
        if np.linalg.matrix_rank(gram[trial], tol=1e-11, hermitian=True) > len(free):
            free.append(index)
        elif status[term] == "estimated":
            status[term] = "collinear"
    for name, known in levels.items():
        if known:
            present = set(table[name].astype(str))
            if known[0] not in present:
                status[[_INTERCEPT, *(_term(name, level) for level in known[1:])]] = "no reference"
            status[[_term(name, level) for level in known[1:] if level not in present]] = "missing"
    return list(design.columns[free])


def _maximise_likelihood(
    design: pd.DataFrame, outcome: NDArray[np.float64]
) -> NDArray[np.float64] | None:
    from statsmodels.discrete.discrete_model import Logit

    if design.empty or np.ptp(outcome) == 0:
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the caller gets a status instead
        try:
            fit = Logit(outcome, design.to_numpy(), check_rank=False).fit(disp=False)
        except np.linalg.LinAlgError:
            return None
        result = np.column_stack([fit.params, fit.conf_int()])
    return result if fit.mle_retvals["converged"] and np.isfinite(result).all() else None
