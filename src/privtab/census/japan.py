"""A seeded, made-up Japan: real totals, dealt down a random geography of uneven, unlike areas."""

from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import yaml

from privtab.census.table import Array, CountTable, Hierarchy
from privtab.common.compiled import compiled, in_threads
from privtab.common.errors import PrivtabError
from privtab.common.versions import versioned

FIGURES = yaml.safe_load(Path(__file__).with_suffix(".yml").read_bytes())
PEOPLE, _MUNICIPALITY_COUNTS, _PERCENT_OLD = np.transpose(list(FIGURES["prefectures"].values()))
_LEVELS = ("prefecture", "municipality", "town", "block")
_AGES = (*(f"{age}-{age + 4}" for age in range(0, 85, 5)), "85+")
_LABOUR = ("employed", "unemployed", "not in labour force")
_AGE_BANDS = np.arange(len(_AGES))
_FITTING_ROUNDS = 20  # of iterative proportional fitting, which settles in a few


@versioned(1)
@dataclass(frozen=True)
class Japan:
    """A seeded, made-up Japan: real prefectures and totals, over random smaller areas.

    People under 15 count as not in the labour force. Unknown ages and statuses are spread over the
    known ones, in proportion.

    Args:
        seed: Decides the areas, and who lives in each.
        prefectures: Their codes, 1 to 47. Each is the same alone as in the whole.

    Example:
        >>> tottori = Japan(prefectures=(31,)).load()
        >>> tottori.hierarchy.levels
        ('prefecture', 'municipality', 'town', 'block')
        >>> int(tottori.counts.sum())
        553407
    """

    seed: int = 0
    prefectures: tuple[int, ...] = tuple(range(1, 48))

    def __post_init__(self) -> None:
        object.__setattr__(self, "prefectures", tuple(sorted(set(self.prefectures))))
        if not self.prefectures or not set(self.prefectures) <= set(range(1, 48)) or self.seed < 0:
            raise PrivtabError("Prefecture codes run from 1 to 47, and a seed is 0 or more.")

    @classmethod
    def smallest(cls, count: int, *, seed: int = 0) -> Self:
        """The `count` least populous prefectures, made from `seed`, for a quicker experiment."""
        if not 1 <= count <= len(PEOPLE):
            raise PrivtabError(f"Japan has 1 to 47 prefectures to choose, not {count}.")
        return cls(seed, tuple((np.argsort(PEOPLE)[:count] + 1).tolist()))

    def load(self) -> CountTable:
        """Generate the `CountTable`, by `sex`, `age` and `labour`. Its counts are read-only."""
        return _generate(self)


@lru_cache(maxsize=1)
def _generate(japan: Japan) -> CountTable:
    parts = in_threads(partial(_prefecture, japan.seed, _prefecture_tables()), japan.prefectures)
    families = [np.concatenate(each) for each in zip(*(sizes for sizes, _ in parts), strict=True)]
    starts = [np.append(0, np.cumsum(each)) for each in (np.array([len(parts)]), *families)]
    counts = np.concatenate([counts for _, counts in parts], dtype=np.int32)
    counts.setflags(write=False)  # it is shared by every caller
    categories = {"sex": ("male", "female"), "age": _AGES, "labour": _LABOUR}
    return CountTable(Hierarchy(_LEVELS, tuple(starts)), categories, counts)


def _prefecture_tables() -> Array:
    """Expected people by prefecture, sex, age and status, fitted to the margins in turn."""
    nation = np.array(FIGURES["thousands_by_age"], float)
    nation *= PEOPLE.sum() / nation.sum()
    old = _AGES.index("65-69") <= _AGE_BANDS
    table = PEOPLE[:, None, None] * np.ones_like(nation)
    for _ in range(_FITTING_ROUNDS):
        table *= nation / table.sum(axis=0)
        for group, share in ((old, _PERCENT_OLD / 100), (~old, 1 - _PERCENT_OLD / 100)):
            factors = PEOPLE * share / table[..., group].sum(axis=(1, 2))
            table[..., group] *= factors[:, None, None]
    from_15 = np.dstack([FIGURES["employed"], FIGURES["unemployed"]]) / 100
    active = np.pad(from_15, ((0, 0), (3, 0), (0, 0)))
    return np.asarray(table[..., None] * np.dstack([active, 1 - active.sum(axis=2)]))


def _prefecture(seed: int, tables: Array, code: int) -> tuple[list[Array], Array]:
    rng, expected = np.random.default_rng([seed, code]), tables[code - 1]
    people, municipalities = int(PEOPLE[code - 1]), int(_MUNICIPALITY_COUNTS[code - 1])
    counts = rng.multinomial(people, expected.ravel() / expected.sum())[None].astype(np.int32)
    families: list[Array] = []
    for division in map(FIGURES["divisions"].get, _LEVELS[1:]):
        sizes = counts.sum(axis=1)
        usual = division["children"] * sizes ** division["growth"]
        children = np.ceil(usual * rng.lognormal(0, division["scatter"], len(sizes)) - 0.5).clip(1)
        families.append(children.astype(np.int64) if families else np.array([municipalities]))
        counts = _divide(counts, families[-1], division, rng)
    return families, counts.astype(np.uint16 if counts.max() < 2**16 else np.int32)


def _divide(counts: Array, children: Array, division: Any, rng: np.random.Generator) -> Array:
    """The numbers here and in `_patterns` shape a made-up country, and were chosen by eye."""
    starts, areas = np.append(0, np.cumsum(children)), int(children.sum())
    weights = rng.gamma(division["unevenness"], size=areas) + 0.01
    weights[rng.random(areas) < division["empty"]] = 1e-12
    shares = weights / np.repeat(np.add.reduceat(weights, starts[:-1]), children)
    sizes = (shares * np.repeat(counts.sum(axis=1), children)).clip(10)
    # The dispersion shrinks with size, more slowly than chance would.
    strength = division["variation"] * (sizes / 500) ** -0.2
    patterns = _patterns()
    tilts = (rng.standard_normal((areas, len(patterns))) * strength[:, None]) @ patterns
    smallness = -np.log((shares * np.repeat(children, children)).clip(0.01))
    older = np.tile(np.tanh((_AGE_BANDS - 12) / 3) / 2 + 0.2, 2)
    tilts += np.outer(division["ageing"] * smallness, older)
    weights = np.exp(tilts)
    weights *= (shares / weights.mean(axis=1))[:, None]
    employment = np.exp(0.3 * strength[:, None] * rng.standard_normal((areas, 3)))
    return _deal(counts, starts, weights, employment, rng)


def _patterns() -> Array:
    """The ways in which an area's mix differs, as rows over sex × age, of unit variance in all."""

    def bump(centre: float, width: float) -> Array:
        return np.asarray(np.exp(-(((_AGE_BANDS - centre) / width) ** 2) / 2))

    both_sexes = [
        0.55 * np.tanh((_AGE_BANDS - 11) / 4),  # an old place
        0.95 * (bump(0, 1.2) + 0.7 * bump(6.3, 1.0)),  # new homes: infants and their parents
        0.7 * (bump(2.2, 1.0) + 0.55 * bump(8.5, 1.0)),  # school years
        0.85 * bump(4.2, 0.9),  # students and first jobs
        1.0 * bump(17.3, 0.9),  # a care home
        *(0.36 * bump(centre, 0.9) for centre in range(1, 18, 2)),  # homes sold to one cohort
    ]
    one_sex = [0.4 * bump(4.5, 1.5), 0.25 * bump(9, 2.5)]  # dormitories and workplaces
    rows = [np.tile(row, 2) for row in both_sexes] + [np.append(row, -row) for row in one_sex]
    table = np.vstack([*rows, 0.22 * np.eye(2 * len(_AGE_BANDS))])
    return np.asarray(table / np.sqrt((table**2).sum(axis=0).mean()))


@compiled
def _deal(
    counts: Array, starts: Array, weights: Array, employment: Array, rng: np.random.Generator
) -> Array:
    """Send each parent's people of each cell to its children: a multinomial draw."""
    dealt = np.zeros((starts[-1], counts.shape[1]), np.int32)
    running = np.empty(np.diff(starts).max())
    for parent in range(len(counts)):
        first, size = starts[parent], starts[parent + 1] - starts[parent]
        for cell in range(counts.shape[1]):
            left, total = int(counts[parent, cell]), 0.0
            if left == 0:
                continue
            for child in range(size):
                total += weights[first + child, cell // 3] * employment[first + child, cell % 3]
                running[child] = total
            child = size - 1
            while left > 4 * child > 0:  # in bulk while that is quicker than one by one
                taken = rng.binomial(left, 1 - running[child - 1] / running[child])
                dealt[first + child, cell] = taken
                left, child = left - taken, child - 1
            if child == 0:
                dealt[first, cell] = left
                continue
            for _ in range(left):
                point = rng.random() * running[child]
                dealt[first + np.searchsorted(running[:child], point), cell] += 1
    return dealt
