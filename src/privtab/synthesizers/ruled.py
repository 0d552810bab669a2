"""Draw rows that keep a schema's rules, from any model of cells. It reads no private row.

Dropping the rows that break a rule would make their values rarer: fewer men, and fewer people in
the maternity ward. So the others are weighted until each column has its shares again.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from privtab.data.columns import Codes, Column
from privtab.data.derivations import Draft, Lookup, Total
from privtab.data.derived import Derived
from privtab.data.fields import OTHER
from privtab.data.number_line import Values
from privtab.data.rule_reading import Mask
from privtab.synthesizers.cells import Cells

_FEWEST_ROWS = 4000  # of a pool; weights from fewer would be mostly chance
_MOST_ROWS = 200_000  # that are chosen from one pool, for memory
_MOST_DOUBLINGS = 3  # of a pool; then its rows are repeated
_REPEATS = 0.01  # the share of rows that may repeat another's cells, before a pool is doubled
_PASSES, _WIDE_PASSES = 30, 3  # of raking, over the columns with rules and over all
_HEAVIEST = 50  # times an equal weight; where shares cannot be met, a few rows would take it all
_TOTAL_BINS = 10


def ruled_text(
    derived: Derived,
    columns: Mapping[str, Column],
    cells: Mapping[str, Cells],
    generate: Callable[[int], Codes],
    rows: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """`rows` rows of the user's `columns`. `generate` draws the model's `cells`."""
    names = list(dict.fromkeys(name for rule in derived.rules for name in rule.columns))
    drawn = {key for name in names for key in derived.drawn_for(name)}
    ruled = [place for place, key in enumerate(cells) if key in drawn]

    def pool(size: int) -> tuple[Codes, Draft]:
        codes = generate(size)
        texts = {name: np.full(size, "", object) for name in names}
        for place, (key, own) in enumerate(cells.items()):
            if key in drawn:
                # To a rule, a rare value is not yet a gap.
                named = replace(own, column=replace(own.column, rest=OTHER))
                texts[key] = named.decode(codes[:, place], rng).to_numpy(object)
        draft = Draft(columns, texts, np.ones(size, bool))
        derived.complete(draft, rng)
        for _, broken in derived.breaks(draft):
            draft.valid &= ~broken
        return codes, draft

    def some(size: int) -> pd.DataFrame:
        pools = [pool(max(size, _FEWEST_ROWS))]
        while True:
            codes = np.concatenate([each for each, _ in pools])
            valid = np.concatenate([draft.valid for _, draft in pools])
            computed = _computed_cells(derived, [draft for _, draft in pools])
            raked = [*ruled, *range(len(cells), len(cells) + len(computed))]
            expected = size * _weights(np.column_stack([codes, *computed]), valid, raked)
            repeats = (expected - 1).clip(min=0).sum() if valid.any() else size
            if repeats <= _REPEATS * size or len(pools) > _MOST_DOUBLINGS:
                break
            pools.append(pool(len(codes)))
        # Evenly spaced picks, so that a row is taken as often as its weight says, within one.
        ends = np.cumsum(expected)
        picks = (np.arange(size) + rng.random()) * (ends[-1] / size)
        picks = rng.permutation(np.searchsorted(ends, picks, side="right"))
        texts = {k: np.concatenate([draft.texts[k] for _, draft in pools])[picks] for k in names}
        texts = {k: np.where(v == OTHER, columns[k].rest, v) for k, v in texts.items()}
        if not valid.any():
            _empty_offenders(derived, Draft(columns, texts, valid[picks]))
        for place, (key, own) in enumerate(cells.items()):
            if key not in drawn:
                texts[key] = own.decode(codes[picks, place], rng).to_numpy(object)
        return pd.DataFrame(texts, dtype=object)

    parts = [some(min(_MOST_ROWS, rows - start)) for start in range(0, rows, _MOST_ROWS)]
    return pd.concat(parts, ignore_index=True)


def _computed_cells(derived: Derived, drafts: Sequence[Draft]) -> list[Codes]:
    """The shares to keep that are in no cell of the model: a total's size, and the drawn gaps."""
    found = []
    for name, step in derived.steps.items():
        if isinstance(step, Total):
            values = pd.Series(np.concatenate([draft.values(name) for draft in drafts]))
            found.append(np.ceil(_TOTAL_BINS * values.rank(pct=True).fillna(0).to_numpy()))
        elif isinstance(step, Lookup):
            texts = np.concatenate([draft.texts[name] for draft in drafts])
            found.append(texts == derived.levels[name].field.gap)
    return [each.astype(np.int64) for each in found]


def _weights(codes: Codes, valid: Mask, ruled: Sequence[int]) -> Values:
    """Raking: the most even weights that give the valid rows the shares of all rows."""
    if valid.all() or not valid.any():
        return np.full(len(valid), 1 / len(valid))
    wanted = [np.bincount(column) / len(valid) for column in codes.T]
    kept = np.ascontiguousarray(codes[valid].T)
    weights = np.full(kept.shape[1], 1 / kept.shape[1])
    for place in [*ruled] * _PASSES + [*range(len(kept)), *ruled] * _WIDE_PASSES:
        found = np.bincount(kept[place], weights, len(wanted[place]))
        weights *= wanted[place][kept[place]] / found[kept[place]]
        weights = (weights / weights.sum()).clip(1e-9 / len(weights), _HEAVIEST / len(weights))
    everyone = np.zeros(len(valid))
    everyone[valid] = weights / weights.sum()
    return everyone


def _empty_offenders(derived: Derived, draft: Draft) -> None:
    """The last resort, when no drawn row keeps the rules: say nothing in the cells to blame."""
    for name in derived.steps:
        if line := draft.columns[name].line:
            outside = (draft.values(name) < line.low) | (draft.values(name) > line.high)
            draft.put(name, np.where(outside, draft.columns[name].field.gap, draft.texts[name]))
    for blank in (None, OTHER):  # a rule may forbid a gap too, but none can forbid "(other)"
        for name, broken in derived.breaks(draft):
            text = blank or draft.columns[name].field.gap
            draft.put(name, np.where(broken, text, draft.texts[name]))
