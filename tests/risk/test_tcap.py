from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sdmetrics.single_table import CategoricalCAP

from privtab import PrivtabError
from privtab.risk import tcap, tcap_grid

value = st.sampled_from(["x", "y", None])
rows = st.lists(st.tuples(value, value, value), min_size=1, max_size=12)


def brute_force(real, synthetic):
    scores, guesses = [], {}
    for *key, target in synthetic:
        if all(row[2] == target for row in synthetic if list(row[:2]) == key):
            guesses[tuple(key)] = target
            if marks := [row[2] == target for row in real if list(row[:2]) == key]:
                scores.append(np.mean(marks))
    marks = [row[2] == guesses[row[:2]] for row in real if row[:2] in guesses]
    if not marks:
        return np.nan, np.nan, 0, 0
    return np.mean(scores), np.mean(marks), len(marks), sum(marks) / len(real)


@given(rows, rows)
def test_tcap_equals_brute_force(real, synthetic):
    tables = (pd.DataFrame(each, columns=["a", "b", "t"]) for each in (real, synthetic))
    found = astuple(tcap(*tables, keys=["a", "b"], target="t"))
    np.testing.assert_allclose(found, brute_force(real, synthetic))


def test_pooled_tcap_is_sdmetrics_cap_when_every_key_is_unanimous(people):
    real, keys = people[:300].astype(str), ["age", "smokes"]
    synthetic = people[300:400].astype(str).drop_duplicates(keys)
    safety = CategoricalCAP.compute(real, synthetic, key_fields=keys, sensitive_fields=["ill"])
    assert tcap(real, synthetic, keys=keys, target="ill").pooled == pytest.approx(1 - safety)


def test_the_grid_equals_single_calls(people):
    real, synthetic = people[:1500], people[1500:]
    grid = tcap_grid(real, synthetic, columns=list(people), key_counts=(2, 4))
    assert len(grid) == 10 * 3 + 5
    for row in grid.itertuples():
        alone = tcap(real, synthetic, keys=row.keys.split(", "), target=row.target)
        np.testing.assert_allclose(row[4:], astuple(alone))


def test_many_wide_keys_do_not_overflow():
    table = pd.DataFrame(np.random.default_rng(0).random((500, 12)))
    assert tcap(table, table, keys=list(range(11)), target=11).matched_rows == 500


@pytest.mark.parametrize("keys", [[], "age", ["ill"], ["age", "age"], ["height"]])
def test_bad_keys_are_refused(people, keys):
    with pytest.raises(PrivtabError):
        tcap(people, people, keys=keys, target="ill")
