import json
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from privtab import PrivtabError, census, risk, synthesizers, utility
from privtab.census import PrivateCounts
from privtab.compendium.store.keys import describe, step_key
from privtab.compendium.store.records import Record
from privtab.compendium.store.results import Store
from privtab.report import gather
from privtab.steward import assess, release
from privtab.synthesizers import CTGAN, TVAE, PrivateDiffusion, synthesize
from privtab.utility import fidelity

calls = []


def double(value):
    calls.append(value)
    time.sleep(0.02)
    return 2 * value


@pytest.fixture
def store(tmp_path):
    calls.clear()
    return Store(tmp_path / "results", tmp_path / "cache")


def fetch(store, value):
    return store.fetch(double, {"value": value}, "page").value()


def test_a_step_is_computed_once_even_by_rivals(store):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fetch, [store] * 4, [1, 1, 1, 2])) == [2, 2, 2, 4]
    assert sorted(calls) == [1, 2]


def test_a_fresh_run_recomputes_once(store):
    fetch(store, 1)
    fresh = replace(store, fresh_since=time.time())
    assert [fetch(fresh, 1), fetch(fresh, 1), len(calls)] == [2, 2, 2]


def test_stored_only_reads_published_results_and_names_the_remedy(store):
    record, strict = store.fetch(double, {"value": 1}, "page"), replace(store, stored_only=True)
    with pytest.raises(PrivtabError, match="privtab run page"):
        fetch(strict, 1)
    store.publish([record.path.relative_to(store.cache)])
    assert fetch(strict, 1) == 2
    with pytest.raises(PrivtabError, match=r"double\(value=2\).*such a step took 0 s"):
        fetch(strict, 2)


def test_further_seeds_of_a_result_that_is_read_stay_published(store):
    def draw(size, seed):
        return size + seed

    names = {}
    for size, seed in [(1, 0), (1, 7), (2, 0), (2, 7)]:
        record = store.fetch(draw, {"size": size, "seed": seed}, "page")
        names[size, seed] = record.path.relative_to(store.cache).as_posix()
    store.publish(names.values())
    shutil.rmtree(store.cache)
    store.retire_all_but({names[1, 0]})
    for folder, size in ((store.published, 1), (store.cache, 2)):
        assert set(folder.glob("*/*")) == {folder / names[size, seed] for seed in (0, 7)}


def test_a_release_is_never_cached(store, people):
    inputs = {"model": PrivateDiffusion(epsilon=1), "table": people, "seed": None}
    with pytest.raises(PrivtabError, match="never cached"):
        store.fetch(synthesize, inputs, "page")
    assert not list(store.cache.glob("*/*.json"))


def test_data_settings_seed_and_version_each_change_the_key(people, monkeypatch):
    inputs = {"model": CTGAN(), "table": people, "seed": 0}
    edited = people.copy()
    edited.loc[1500, "state"] = "1"
    changes = [{}, {"model": CTGAN(5)}, {"model": TVAE()}, {"table": edited}, {"seed": 1}]
    keys = [str(step_key(synthesize, inputs | change)) for change in changes]
    assert keys[0] == str(step_key(synthesize, inputs | {"table": people.copy()}))
    monkeypatch.setattr(CTGAN, "METHOD_VERSION", 99)
    assert len({*keys, str(step_key(synthesize, inputs))}) == 6


@pytest.fixture
def key(tmp_path):
    def of_cell(source):
        path = tmp_path / f"{abs(hash(source))}.py"
        path.write_text(source)
        variables = {"__name__": "__main__"}
        exec(compile(source, path, "exec"), variables)
        return step_key(variables["step"], {})

    return of_cell


def test_a_notebook_function_is_keyed_by_its_code_and_the_variables_it_reads(key):
    source = "scale = 2\ndef helper():\n    return scale\ndef step():\n    return helper() + 1\n"
    assert key(source) == key(source.replace("+ 1", "+ (1)  # a remark") + "unused = 3\n")
    assert key(source) != key(source.replace("+ 1", "+ 2"))
    assert key(source) != key(source.replace("scale = 2", "scale = 3"))


def test_a_step_that_assesses_a_release_is_keyed_by_the_report_s_version(key, monkeypatch):
    source = "from privtab.steward import release\ndef step():\n    return release(None).assess()\n"
    before = key(source)
    monkeypatch.setattr(gather, "METHOD_VERSION", 99)
    assert key(source) != before


@pytest.mark.parametrize("copies", [1, 5000])
def test_a_table_comes_back_as_it_went_in(tmp_path, copies):
    table = pd.DataFrame(
        {"code": ["01101", "NA", None], "年齢": [1, 2, 3], "x": [0.1, np.nan, np.inf]}
    )
    table = pd.concat([table] * copies, ignore_index=True)
    record = Record(tmp_path / "step.json")
    record.write({}, table, 0)
    pd.testing.assert_frame_equal(record.value(), table)


@pytest.mark.parametrize(
    ("text", "message"), [("{", "damaged"), ('{"format": 99}', "newer privtab")]
)
def test_an_unreadable_record_is_named(tmp_path, text, message):
    (tmp_path / "step.json").write_text(text)
    with pytest.raises(PrivtabError, match=message):
        Record(tmp_path / "step.json").value()


def test_a_key_survives_moving_the_code(monkeypatch):
    methods = [CTGAN, TVAE, assess, fidelity, PrivateCounts]
    before = [describe(method) for method in methods]
    for method in methods:
        monkeypatch.setattr(method, "__module__", "privtab.elsewhere")
    assert [describe(method) for method in methods] == before
    assert all(re.fullmatch(r"\w+ v\d+", name) for name in before)


def test_every_stored_key_names_methods_as_they_are_today():
    results = Path(__file__).parents[2] / "results"
    keys = " ".join(json.dumps(Record(path).header()["key"]) for path in results.glob("*/*.json"))
    packages = (census, risk, synthesizers, utility)
    today = [getattr(package, name) for package in packages for name in package.__all__]
    named = set(re.findall(r'"(\w+ v\d+)"', keys))
    assert len(named) > 10 and named <= set(map(describe, today))


def test_a_reader_s_own_module_may_carry_the_version(monkeypatch):
    monkeypatch.setattr(shutil, "METHOD_VERSION", 3, raising=False)
    assert describe(shutil.copy) == "copy v3"


@pytest.mark.parametrize(("method", "inputs"), [("LogLinear", {}), ("MST", {"method": "MST"})])
def test_a_release_s_key_has_its_synthesizer_s_version(method, inputs, monkeypatch):
    before = step_key(release, inputs)
    monkeypatch.setattr(getattr(synthesizers, method), "METHOD_VERSION", 99)
    assert step_key(release, inputs) != before
