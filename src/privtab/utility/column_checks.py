"""A column's mean, width and values, each beside the difference that chance could make."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import hypergeom

from privtab.common import thresholds
from privtab.common.thresholds import CHANCE, STANDARD_ERRORS
from privtab.data.values.fields import OTHER
from privtab.utility.binning import BINS
from privtab.utility.chance import chance_distance
from privtab.utility.coding import CodedTables
from privtab.utility.grids import LEAST_ON_A_GRID, grid_left
from privtab.utility.holes import emptiest_band, gone_categories

Values = NDArray[np.float64]
_ENDS = np.array([0.01, 0.99])  # of a column's width: far into its tails, yet safe from typos
_ABSURD = 10  # standard errors of the real rows: a lognormal tail hardly ever reaches so far
_TYPING_ERRORS = 2  # so many absurd values occur in real samples too


def check_column(
    tables: CodedTables, name: str, listed: Collection[str] = (), seconds: int | None = None
) -> dict[str, Any]:
    """Measure one column. A part with `beyond_chance` could hardly come from a second sample.

    Args:
        tables: The rows.
        name: The column.
        listed: Categories that are valid even if no real row has them.
        seconds: The length of one unit, if the column holds dates or times.
    """
    values, binned = tables.values[name].to_numpy(), tables.binned(name, BINS)
    real, made = (
        np.bincount(binned.codes[part], minlength=len(binned.labels))
        for part in (tables.real, tables.synthetic)
    )
    found = {"shape": _shape(real, made, binned.labels)}
    known = _sorted(values[tables.real_and_control])
    seen, drawn = _sorted(values[tables.real]), _sorted(values[tables.synthetic])
    if name in tables.numeric:
        found["left"] = _left(seen, drawn, real.sum(), made.sum())
        if not (len(seen) and len(drawn)):
            return found
        filled = np.array([len(seen), len(drawn)])
        kinds = np.column_stack([filled, [real.sum(), made.sum()] - filled])
        found["gone"] = gone_categories(kinds[0], kinds[1], ["(any value)", binned.labels[-1]])
        found["hole"] = emptiest_band(seen, drawn, real.sum(), made.sum())
        return found | {"grid": grid_left(seen, drawn, seconds)} | _numbers(known, seen, drawn)
    levels = pd.Index(tables.levels[name], dtype=object)
    named = drawn[levels[drawn.astype(int)] != OTHER]
    found["left"] = _left(seen, named, real.sum(), made.sum())
    found["share"] = _worst_share(real, made, binned.labels)
    found["gone"] = gone_categories(real, made, binned.labels)
    unlisted = named[~levels.isin(listed)[named.astype(int)]]
    found["invented"] = _unseen(known, unlisted, len(drawn))
    if "example" in found["invented"]:
        found["invented"]["example"] = levels[int(found["invented"]["example"])]
    return found


def _sorted(values: Values) -> Values:
    return np.sort(values[np.isfinite(values)])


def _shape(real: NDArray[Any], made: NDArray[Any], labels: list[str]) -> dict[str, Any]:
    """The total variation distance, and the bin that gained or lost most."""
    change = made / made.sum() - real / real.sum()
    value, (usual, spread) = np.abs(change).sum() / 2, chance_distance(real, made)
    place = int(np.abs(change).argmax())
    return {
        "value": value,
        "by_chance": usual,
        "beyond_chance": value > usual + STANDARD_ERRORS * spread,
        "most_changed": _bin(real, made, labels, place),
    }


def _bin(real: NDArray[Any], made: NDArray[Any], labels: list[str], place: int) -> dict[str, Any]:
    shares = {"real": real[place] / real.sum(), "synthetic": made[place] / made.sum()}
    return {"label": labels[place]} | shares


def _left(real: Values, made: Values, real_rows: int, made_rows: int) -> dict[str, Any]:
    """How many values the synthetic column has. If one or none, how many real rows have another."""
    distinct = np.unique(made)
    if len(distinct) > 1 or len(np.unique(real)) <= len(distinct):
        return {"values": len(distinct)}
    others = int((~np.isin(real, distinct)).sum())
    chance = (1 + made_rows / real_rows) ** -others  # that all of them fell to the real table
    found = {"values": len(distinct), "constant": len(made) == made_rows, "other_rows": others}
    return found | {"beyond_chance": chance < CHANCE}


def _worst_share(real: NDArray[Any], made: NDArray[Any], labels: list[str]) -> dict[str, Any]:
    """The common category whose share is off by the largest factor, of those beyond chance."""
    two_valued = np.count_nonzero(real) == 2
    places = np.flatnonzero(real > (0 if two_valued else thresholds.COMMON_CATEGORY * real.sum()))
    dealt = hypergeom(real.sum() + made.sum(), (real + made)[places], made.sum())
    places = places[np.minimum(dealt.cdf(made[places]), dealt.sf(made[places] - 1)) < CHANCE / 2]
    if not len(places):
        return {"beyond_chance": False}
    ratios = (made[places] + 0.5) / made.sum() / (real[places] / real.sum())
    worst = places[np.abs(np.log(ratios)).argmax()]
    return _bin(real, made, labels, worst) | {"two_valued": two_valued, "beyond_chance": True}


def _unseen(known: Values, made: Values, rows: int) -> dict[str, Any]:
    """The share of `rows` with a value that is not `known`, beside Good and Turing's forecast."""
    distinct, counts = np.unique(known, return_counts=True)
    new, size = made[~np.isin(made, distinct)], max(len(known), 1)
    if not len(new):
        return {"value": 0.0, "beyond_chance": False}
    once, twice = (counts == 1).sum(), (counts == 2).sum()
    usual = once / size
    spread = np.sqrt((once + 2 * twice + 1) / size**2 + (once + 1) / size / rows)
    return {
        "value": len(new) / rows,
        "by_chance": usual,
        "beyond_chance": len(new) / rows > usual + 2 * STANDARD_ERRORS * spread,  # it is skewed
        "example": pd.Series(new).mode().iloc[0],
    }


def _numbers(known: Values, real: Values, made: Values) -> dict[str, Any]:
    beyond = int(((made < known[0]) | (made > known[-1])).sum())
    # The chance that so many of the most extreme values, half at each end, are all synthetic.
    chance = (beyond + 1) * (len(made) / (len(made) + len(known))) ** beyond
    found = {
        "mean": {
            "real": real.mean(),
            "synthetic": made.mean(),
            "real_deviation": real.std(),
            "one_signed": abs(real.mean()) > thresholds.ONE_SIGNED * np.abs(real).mean(),
            "beyond_chance": _means_differ(real, made),
            "absurd": _absurd(real, made),
        },
        "width": _width(real, made),
        "outside": {"value": beyond / len(made), "beyond_chance": chance < CHANCE},
        "range": {"real": real[[0, -1]], "synthetic": made[[0, -1]]},
    }
    if len(np.unique(known)) <= thresholds.FEW_NUMBERS:
        step = _step(known)
        found["invented"] = _unseen(
            known, (made / step).round() * step if step else made, len(made)
        )
    return found


def _step(known: Values) -> int:
    """What whole numbers were rounded to, such as 1 or 5; 0 for other numbers."""
    if (known != known.round()).any() or np.abs(known).max() > 2**53:
        return 0
    distinct = np.unique(known).astype(np.int64)
    # A few values share a divisor by chance, and two codes such as 10 and 20 are no rounding.
    return int(np.gcd.reduce(distinct)) if len(distinct) > LEAST_ON_A_GRID else 1


def _means_differ(real: Values, made: Values) -> bool:
    """By Student's test and Welch's, since a heavy tail fools each of them in its own way."""
    gap, weight = abs(made.mean() - real.mean()), 1 / len(real) + 1 / len(made)
    if gap <= 1e-9 * abs(real.mean()):
        return False
    pooled = np.append(real, made).var() * weight
    separate = real.var() / len(real) + made.var() / len(made)
    if gap > STANDARD_ERRORS * np.sqrt(max(pooled, separate)):
        return True
    # A few absurd synthetic values widen both margins as fast as they move the mean.
    calm = made[np.argsort(np.abs(made - real.mean()))[:-_TYPING_ERRORS]]
    return len(calm) > 0 and _absurd(real, calm)


def _absurd(real: Values, made: Values) -> bool:
    """Whether the means differ by far more than the real rows' own spread allows."""
    error = real.std() * np.sqrt(1 / len(real) + 1 / len(made))
    spread_is_known = np.sum(real != np.median(real)) >= thresholds.LEAST_ROWS
    return bool(spread_is_known and abs(made.mean() - real.mean()) > _ABSURD * error)


def _width(real: Values, made: Values) -> dict[str, Any]:
    """Both ranges, and whether they differ even at the ends of the percentiles' own intervals."""
    least, most = {}, {}
    for role, values in {"real": real, "synthetic": made}.items():
        doubt = STANDARD_ERRORS * np.sqrt(_ENDS.prod() / len(values)) * np.array([1, -1])
        inner, outer = (np.quantile(values, (_ENDS + way * doubt).clip(0, 1)) for way in (1, -1))
        least[role], most[role] = inner[1] - inner[0], outer[1] - outer[0]
    ends = {"real": np.quantile(real, _ENDS), "synthetic": np.quantile(made, _ENDS)}
    differ = least["real"] > most["synthetic"] or least["synthetic"] > most["real"]
    # A sample of under a hundred rows does not reach the percentiles at all.
    return ends | {"beyond_chance": differ and min(len(real), len(made)) >= 1 / _ENDS[0]}
