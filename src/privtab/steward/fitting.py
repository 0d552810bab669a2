"""Spend one budget on a typed table: its size, its bounds and categories, and a model.

Each step's share may depend on earlier noisy answers. The shares add up to the budget whatever
those answers are, which plain composition allows.
"""

import math
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.data.fields import Field
from privtab.data.schema import Categories, Column, Quantity
from privtab.data.table_schema import bounded
from privtab.privacy.domain import column_of, narrowed, noise_and_threshold, visible_keys
from privtab.privacy.ledger import BudgetLedger, Charge
from privtab.privacy.randomness import Randomness
from privtab.privacy.zcdp import rho_of_epsilon
from privtab.steward.binning import binned
from privtab.steward.model import TableModel, method_named

_COUNT_SHARES = (0.01, 0.08)  # the second only for a table too small for the first
_DOMAIN_SHARES = (0.1, 0.25, 0.35, 0.5)
_NARROWING_SHARE = 0.05
_CELLS, _MOST_LEARNED_CATEGORIES = 4500, 200
_STREAM = 7
_BINS, _SMALL_SIGNAL, _SIGNAL_PER_BIN = 128, 250, 6
_SMALL_DIFFUSION = {"histogram_share": 0.5, "steps": 200, "learning_rate": 0.01}


def fit_table(
    rows: pd.DataFrame,
    fields: Mapping[str, Field],
    *,
    epsilon: float,
    delta: float,
    method: str,
    target: str | None,
    kept_share: float,
    seed: int | None,
) -> TableModel:
    """`rows` is a `kept_share` of the table, by a coin per row."""
    randomness, charges = Randomness(seed, _STREAM), list[Charge]()
    count = _noisy_count(len(rows), epsilon, randomness, charges)
    public = {name: field.domain for name, field in fields.items() if field.domain}
    schema: dict[str, Column] = dict(public)
    octaves: dict[str, pd.Series] = {}
    if unknown := [str(name) for name in rows if name not in public]:
        learned, octaves = _learned(
            rows[unknown], fields, count, (epsilon, delta), randomness, charges
        )
        schema |= learned
    if not any(isinstance(each, Quantity) or each.values for each in schema.values()):
        _, threshold = noise_and_threshold(max(len(unknown), 1), epsilon / 2, delta / 2)
        raise PrivtabError(
            f"No bounds or categories could be learned for {unknown}: at this epsilon a value "
            f"needs about {threshold:,.0f} rows to be seen. Give them from public knowledge with "
            "--schema (`privtab schema` drafts one), use fewer columns, or raise epsilon."
        )
    options = _settings(
        method,
        {name: schema[name] for name in fields if name in schema},
        octaves,
        count,
        epsilon - sum(charge.epsilon for charge in charges),
        delta - sum(charge.delta for charge in charges),
    )
    if method == "PrivateDiffusion" and target in schema:
        options["target"] = target
    synthesizer = method_named(method)(**options)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*its schema lacks")  # the report lists what was lost
        synthesizer.fit(rows[list(options["schema"])], seed=seed)  # type: ignore[attr-defined]
    for charge in synthesizer.ledger.charges:
        renamed = "row count, for the model" if charge.purpose == "row count" else charge.purpose
        charges.append(replace(charge, purpose=renamed))
    outside = ["Column names, kinds and formats are taken as public."]
    if public:
        outside.append(f"The bounds and categories of {', '.join(public)} were declared public.")
    outside.append("The settings are taken as chosen without looking at these rows.")
    ledger = BudgetLedger(tuple(charges), tuple(outside), experiment=seed is not None)
    return TableModel(fields, ledger, max(1, round(count / kept_share)), synthesizer)


def _settings(
    method: str,
    schema: dict[str, Column],
    octaves: dict[str, pd.Series],
    count: float,
    epsilon: float,
    delta: float,
) -> dict[str, Any]:
    """From public and noisy facts alone. A small table gets fewer bins and more budget for them."""
    # Rows per standard deviation of a histogram's noise, if it had the whole budget.
    signal = count * math.sqrt(2 * rho_of_epsilon(epsilon, delta) / len(schema))
    small = signal < _SMALL_SIGNAL
    bins = max(3, round(signal / _SIGNAL_PER_BIN)) if small else _BINS
    return {
        "epsilon": epsilon,
        "delta": delta,
        "schema": {
            name: binned(each, bins, octaves.get(name)) if isinstance(each, Quantity) else each
            for name, each in schema.items()
        },
        "cells": min(16, _CELLS // len(schema) - 1),
    } | (_SMALL_DIFFUSION if small and method == "PrivateDiffusion" else {})


def _noisy_count(rows: int, epsilon: float, randomness: Randomness, charges: list[Charge]) -> float:
    for share, purpose in zip(_COUNT_SHARES, ("row count", "row count, more closely"), strict=True):
        scale = 1 / (share * epsilon)
        count = rows + scale * float(randomness.laplace(1)[0])
        charges.append(Charge(purpose, f"Laplace, scale {scale:.3g}", share * epsilon))
        if count > 20 * scale:
            break
    return max(1, round(count))


def _learned(
    rows: pd.DataFrame,
    fields: Mapping[str, Field],
    count: float,
    budget: tuple[float, float],
    randomness: Randomness,
    charges: list[Charge],
) -> tuple[dict[str, Column], dict[str, pd.Series]]:
    """The columns, and the noisy counts by power of two of those with wide bounds."""
    epsilon, delta, names = budget[0], budget[1] / 2, list(rows.columns)
    for share in _DOMAIN_SHARES:  # the least that shows a category of 1%
        _, threshold = noise_and_threshold(len(names), share * epsilon, delta)
        if threshold <= count / 100:
            break
    mechanism = f"Gaussian, with a threshold of {threshold:,.0f} rows"
    charges.append(Charge("bounds and categories", mechanism, share * epsilon, delta))
    most = min(_MOST_LEARNED_CATEGORIES, _CELLS // len(fields) - 1)
    visible = visible_keys(rows, names, share * epsilon, delta, randomness)
    found = {
        name: column_of((noisy if fields[name].format else noisy.nlargest(most)).index, rows[name])
        for name, noisy in visible.items()
    }
    ranges = {name: each for name, each in found.items() if isinstance(each, Quantity)}
    close = [name for name, each in ranges.items() if 0 < each.high <= 4.1 * each.low]
    if close:
        each_epsilon = _NARROWING_SHARE * epsilon / len(close)
        mechanism = f"Laplace, scale {1 / each_epsilon:.3g}"
        charges.append(Charge("closer bounds", mechanism, _NARROWING_SHARE * epsilon))
    for name, wide in ranges.items():
        low, high = wide.low, wide.high
        if name in close:
            low, high = narrowed(rows[name], wide, each_epsilon, randomness)
        if (low, high) != (wide.low, wide.high):
            del visible[name]
        found[name] = bounded(fields[name], low, high, wide.missing)
    # Where only the gaps were common enough to be seen, the values are still unknown.
    return {k: v for k, v in found.items() if not isinstance(v, Categories) or v.values}, visible
