"""What every synthesizer owes its user."""

import pandas as pd
import pytest

from privtab import PrivtabError, synthesizers
from privtab.synthesizers import synthesize

PRIVATE = {"epsilon": 20.0, "steps": 5}
QUICK = {
    "IndependentMarginals": {},
    "CART": {},
    "CTGAN": {"epochs": 1},
    "TVAE": {"epochs": 1},
    "CopulaGAN": {"epochs": 1},
    "TabDDPM": {"steps": 5, "batch_size": 100, "timesteps": 10},
    "LogLinear": {"epsilon": 20.0, "rounds": 2},
    "PrivateDiffusion": PRIVATE,
    "PrivateGAN": PRIVATE,
    "MST": {"epsilon": 20.0, "iterations": 50},
    "AIM": {"epsilon": 20.0, "iterations": 50, "rounds_per_column": 0.5},
}
each_method = pytest.mark.parametrize("name", QUICK)


def make(name):
    return getattr(synthesizers, name)(**QUICK[name])


@each_method
def test_seeds_decide_the_table_which_keeps_its_form(name, people):
    table = people[["state", "age", "ill"]][:400]
    first, again = (synthesize(make(name), table, seed=0) for _ in range(2))
    pd.testing.assert_frame_equal(first, again)
    assert first.dtypes.equals(table.dtypes) and len(first) == len(table)
    assert set(first["state"]) <= set(table["state"])
    model = make(name).fit(table, seed=0)
    assert not model.sample(50, seed=1).equals(model.sample(50, seed=2))


@each_method
@pytest.mark.parametrize("column", ["state", "weight (kg)"])
def test_a_single_column_of_either_kind_works(name, column, people):
    table = synthesize(make(name), people[[column]][:300], seed=0)
    assert table[column].dtype == people[column].dtype and table[column].nunique() > 1


@each_method
def test_sampling_before_fitting_is_refused(name):
    with pytest.raises(PrivtabError, match="not fitted"):
        make(name).sample(5)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("CTGAN", {"batch_size": 128}, "multiple of the critic's pac"),
        ("TVAE", {"epochs": 0}, "epochs must be"),
        ("TabDDPM", {"epsilon": 0}, "epsilon must be above 0"),
        ("TabDDPM", {"noise_multiplier": 1.0}, "needs an epsilon"),
        ("PrivateDiffusion", {"epsilon": -1}, "epsilon must be above 0"),
        ("PrivateDiffusion", {"epsilon": float("nan")}, "epsilon must be above 0"),
        ("PrivateDiffusion", {"epsilon": float("inf")}, "not private"),
        ("PrivateDiffusion", {"epsilon": 1, "process": "other"}, "masking"),
        ("LogLinear", {"epsilon": 1, "rounds": 0}, "rounds must be"),
        ("LogLinear", {"epsilon": 1, "cells": 101}, "at most 100"),
        ("LogLinear", {"epsilon": 1, "keep": "age"}, "a list of tables"),
        ("LogLinear", {"epsilon": 1, "keep": [list("abcdefg")]}, "1 to 6 columns"),
        ("PrivateGAN", {"epsilon": 1, "delta": 1}, "strictly between 0 and 1"),
        ("MST", {"epsilon": 1, "delta": 0}, "strictly between 0 and 1"),
        ("AIM", {"epsilon": 1, "schema": {"age": (0, 9)}}, "Quantity or Categories"),
    ],
)
def test_bad_settings_are_refused_at_once(name, settings, message):
    with pytest.raises(PrivtabError, match=message):
        getattr(synthesizers, name)(**settings)
