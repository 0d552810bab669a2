"""With the private rows deleted, the log of counts alone gives the same release again."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from privtab import PrivtabError
from privtab.census import CountTable, Hierarchy, PrivateCounts, Split
from privtab.census.estimation import ESTIMATORS
from privtab.census.measurement import LevelCounts
from privtab.cli import main
from privtab.common.storable import is_same
from privtab.privacy import journal
from privtab.privacy.ledger_file import read_log, write_record
from privtab.privacy.unit import Unit
from privtab.steward import refit

# One city is measured through its only town, and another through its three.
TREE = Hierarchy(("city", "town"), ([0, 3], [0, 1, 4, 30]))
KINDS = {"sex": ("f", "m"), "age": np.array(["young", "old", "=older"], object)}
TABLE = CountTable(TREE, KINDS, np.random.default_rng(0).poisson(9, (30, 6)))
METHODS = [
    *(PrivateCounts(1, estimator=each) for each in (*ESTIMATORS, "paper")),
    *(PrivateCounts(e, invariant=each) for e in (0.05, 1) for each in ("total", "table")),
    PrivateCounts(0.05),  # buys a noisy population, and leaves the towns' cells unmeasured
    PrivateCounts(0.1, 1e-8, noise="gaussian"),
    PrivateCounts(1, 1e-8, noise="gaussian", invariant="table", estimator="paper"),
    PrivateCounts(1, 1e-8),
    PrivateCounts(1, 0.1),
    PrivateCounts(1, split=Split(3, 0.5, 0, unusual_places=False)),
    PrivateCounts(1, merge_only_children=False),
]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def from_the_log_alone():
    Path("log").mkdir()
    shutil.copy("out/log.npz", "log")
    entered = Path(os.environ[journal.FOLDER], journal.FILE).read_bytes()
    again = refit("log")
    assert Path(os.environ[journal.FOLDER], journal.FILE).read_bytes() == entered
    return again


def check_same_files(again, **options):
    again.write("again", **options)
    for path in Path("out").iterdir():
        first, second = path, Path("again", path.name)
        if path.suffix == ".json":
            first, second = (json.loads(x.read_bytes()) | {"id": ""} for x in (first, second))
            assert first == second and not first["experiment"]
        elif path.suffix == ".npz":
            assert is_same(read_log(first), read_log(second))
        elif path.suffix == ".xlsx":
            first, second = (pd.read_excel(x, sheet_name=None) for x in (first, second))
            assert list(first) == list(second) and all(first[x].equals(second[x]) for x in first)
        else:
            assert first.read_bytes() == second.read_bytes(), path.name


@pytest.mark.parametrize("unit", [Unit(), Unit("patient", 2)], ids=["row", "person"])
@pytest.mark.parametrize("method", METHODS)
def test_a_real_release_is_made_again_exactly(method, unit):
    first = method.release(replace(TABLE, unit=unit), margins=True)
    first.write("out")
    again = from_the_log_alone()
    for depth, table in enumerate(first.by_level):
        assert np.array_equal(again.by_level[depth], table)
        assert np.array_equal(again.bounds(depth), first.bounds(depth))
    assert again.ledger == first.ledger
    check_same_files(again)


@pytest.mark.parametrize("format", ["csv", "parquet", "xlsx"])
def test_the_command_s_folder_is_made_again_in_every_format(format):
    rows = [f"{n % 2:02},町{n % 6},{'fm'[n % 5 > 1]},p{n % 70}" for n in range(200)]
    Path("in.csv").write_text("\n".join(["city,town,sex,who", *rows]), "utf-8")
    flags = "--levels city town --by sex --domain-is-public --person who --max-rows 2 --epsilon 1"
    assert main(f"counts in.csv {flags} --dataset clinic --format {format} -o out".split()) == 0
    Path("in.csv").unlink()
    again = from_the_log_alone()
    assert again.margins is None and again.hierarchy.codes[0].tolist() == ["00", "01"]
    check_same_files(again, format=format)
    assert not any(x in Path("out/log.npz").read_bytes() for x in (b"in.csv", b"clinic"))


def test_a_new_process_needs_no_other_import():
    release = PrivateCounts(1).release(TABLE)
    release.write("out")
    program = "from privtab.steward import refit; print(refit('out').by_level[-1].tolist())"
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert json.loads(printed) == release.by_level[-1].tolist()


def test_a_level_is_one_entry_which_the_measurements_share():
    found = PrivateCounts(1).release(TABLE, seed=0).measurements
    entries = found.log.entries
    asked = [LevelCounts(depth, totals) for depth in range(3) for totals in (False, True)]
    assert is_same([each.query for each in entries], asked)
    assert all(x.values is y.answer for x, y in zip(found.cells, entries[::2], strict=True))


@pytest.mark.parametrize(
    ("invariant", "same_as"),
    [
        (None, lambda counts: counts + 1),
        ("total", lambda counts: counts[::-1, ::-1]),
        ("table", lambda counts: counts[::-1]),
    ],
)
def test_the_log_has_nothing_of_the_table_but_noisy_answers_and_its_invariant(invariant, same_as):
    method, tables = PrivateCounts(1, invariant=invariant), (TABLE.counts, same_as(TABLE.counts))
    logs = [method.release(replace(TABLE, counts=x), seed=0).measurements.log for x in tables]
    blank = [replace(x, entries=[replace(y, answer=()) for y in x.entries]) for x in logs]
    assert is_same(*blank) and not is_same(*logs)


@pytest.fixture
def log():
    return PrivateCounts(1, invariant="table").release(TABLE, seed=0).measurements.log


def refitted(log):
    write_record(Path(), log, {})
    return refit(".")


def with_towns(log, **changed):
    *earlier, towns, totals = log.entries
    return replace(log, entries=[*earlier, replace(towns, **changed), totals])


def with_facts(log, **changed):
    return replace(log, public=replace(log.public, **changed))


def test_the_counts_follow_the_answers_in_the_log(log):
    other = with_towns(log, answer=log.entries[-2].answer[::-1])
    assert not np.array_equal(refitted(log).by_level[-1], refitted(other).by_level[-1])


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        (lambda log: replace(log, entries=log.entries[:-1]), "no entry for 'totals of level 2"),
        (lambda log: with_towns(log, answer=np.zeros((29, 6), int)), "damaged.*do not fit"),
        (lambda log: with_towns(log, scale=np.ones(2)), "damaged.*do not fit"),
        (lambda log: with_facts(log, categories={"sex": ["f"]}), "damaged.*fit"),
        (lambda log: with_facts(log, exact=np.ones((2, 3), int)), "damaged.*invariant"),
        (lambda log: with_facts(log, estimator="other"), "damaged"),
        (lambda log: with_facts(log, version=1), "PrivateCounts has changed"),
    ],
)
def test_a_log_that_does_not_fit_is_refused(log, changed, message):
    with pytest.raises(PrivtabError, match=message):
        refitted(changed(log))
