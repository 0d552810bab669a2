"""A folder of Parquet files gives just what its rows give in memory, or a refusal that says why."""

import datetime as dt
import os
from collections import Counter
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from privtab import PrivtabError
from privtab.data.reader import capping, read_text_table
from privtab.data.reader.folders import folder
from privtab.data.reader.folders.values import numbers_of
from privtab.data.reader.grids import tidy
from privtab.data.reader.large import FolderRows, read_table
from privtab.data.reader.rows import Rows, Table
from privtab.data.values.date_format import DateFormat
from privtab.data.values.number_format import NumberFormat
from privtab.data.values.python_types import text_of
from privtab.privacy.randomness import Randomness
from privtab.privacy.unit import Unit

FORMATS = [
    NumberFormat(),
    NumberFormat(decimal=",", thousands="."),
    *map(DateFormat, ["%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%d/%m/%Y", "%Y%m%d"]),
]
TEXTS = st.text(" 01.,-e$='\"a\t\r\n\0\u200b\u3000\u0301é東か\u3099１", max_size=6)
TEXTS |= st.sampled_from(["NA", "n/a", "1.234", "007", '="01"', "'=A1", "2024-01-31", "9" * 40])
MOMENTS = st.datetimes(dt.datetime(1700, 1, 1), dt.datetime(2200, 1, 1))
COLUMNS = [
    (pa.int8(), st.integers(-128, 127)),
    (pa.int64(), st.integers(-(2**63), 2**63 - 1)),
    (pa.uint64(), st.integers(0, 2**64 - 1)),
    (pa.float64(), st.floats() | st.integers(-9999, 9999).map(lambda x: x * 0.001)),
    (pa.float32(), st.floats(width=32)),
    (pa.float16(), st.floats(width=16).map(np.float16)),
    (pa.decimal128(30, 9), st.decimals(-(10**20), 10**20, places=9)),
    (pa.decimal128(9, 2), st.decimals(-(10**6), 10**6, places=2)),
    (pa.bool_(), st.booleans()),
    (pa.date32(), st.dates()),
    (pa.timestamp("us"), st.datetimes()),
    (pa.timestamp("ns"), MOMENTS),
    (pa.timestamp("us", "Asia/Tokyo"), MOMENTS),
    (pa.timestamp("ms", "America/New_York"), MOMENTS),
    (pa.time64("us"), st.times()),
    (pa.duration("us"), st.timedeltas(dt.timedelta(-999), dt.timedelta(999))),
    (pa.string(), TEXTS),
    (pa.large_string(), TEXTS),
    (pa.dictionary(pa.int8(), pa.string()), TEXTS),
    (pa.binary(), st.binary(max_size=3)),
    (pa.null(), st.none()),
]


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(folder, "BATCH_ROWS", 64)


def save(path, table, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(table), path, **options)


def rows_of(path, *names):
    return FolderRows(Table.of(read_table(path, names)))


def reading(rows):
    """A line for each row. Lists add up, so this is a part that can be summed."""
    texts = rows.encode("x", None, lambda texts, _: texts)
    numbers = [map(repr, rows.numbers("x", each) + 0.0) for each in FORMATS]
    return list(zip(texts, rows.unread("x", FORMATS[0]), *numbers, strict=True))


@pytest.mark.parametrize(("kind", "values"), COLUMNS, ids=[str(kind) for kind, _ in COLUMNS])
@settings(max_examples=8, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_a_value_is_read_as_in_memory_whatever_file_it_is_in(tmp_path_factory, kind, values, data):
    path = tmp_path_factory.mktemp("values")
    table = pa.table({"x": pa.array(data.draw(st.lists(values | st.none(), min_size=9)), kind)})
    save(path / "whole.parquet", table)
    cut, size = data.draw(st.integers(0, len(table))), data.draw(st.integers(1, 9))
    save(path / "parts/a.parquet", table[:cut], row_group_size=size)
    save(path / "parts/b.parquet", table[cut:], use_dictionary=False)
    held, streamed = Rows(Table.of(path / "whole.parquet")), rows_of(path / "parts")
    assert streamed.summed(reading) == reading(held)
    assert streamed.tally("x", str) == held.tally("x", str)
    assert streamed.combinations(["x"]) == held.combinations(["x"])


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_fractions_are_rounded_as_their_texts_are(kind):
    rng = np.random.default_rng(0)
    powers = 10.0 ** np.arange(-12, 20)
    spread = rng.normal(size=40_000) * rng.choice(powers, 40_000)
    halves = rng.integers(10**13, 10**15, 5000) / rng.choice([2, 4, 8], 5000)
    near = powers[:, None] * (1 + np.arange(-30, 30) * np.finfo(kind).eps)
    values = np.concatenate([spread, halves, near.ravel()]).astype(kind)
    expected = NumberFormat().parse(map(text_of, values))
    assert np.mean(values != np.array(expected)) > 0.4
    assert numbers_of([pa.array(values)], NumberFormat()).tolist() == expected


def test_every_character_is_tidied_as_in_memory(tmp_path):
    letters = [chr(x) for x in (*range(0x3200), *range(0x9F00, 0xA000), *range(0xF900, 0x10000))]
    texts = [*letters, *(f"か{each}" for each in letters)]
    save(tmp_path / "a.parquet", {"x": texts})
    found = folder.Folder.at(tmp_path).whole(len(texts))["x"]
    assert found.tolist() == list(map(tidy, texts))


def test_what_pandas_wrote_is_read_as_in_memory(tmp_path):
    frame = pd.DataFrame(
        {
            "month": pd.period_range("2024-01", periods=3, freq="M"),
            "size": pd.array([1, None, 2**60 + 1], "Int64"),
            "share": pd.array([0.1, None, 3], "Float32"),
            "arrow": pd.array([0.1, None, 3], "float32[pyarrow]"),
            "paid": pd.array([True, None, False], "boolean"),
            "kind": pd.Categorical(["b", None, "a"], ["unused", "a", "b"]),
            "code": pd.Categorical([1, None, 2]),
        },
        pd.Index(["p", "q", "r"], name="who"),
    )
    frame.to_parquet(tmp_path / "a.parquet")
    held, whole = (read_text_table(each).cells for each in (tmp_path / "a.parquet", tmp_path))
    pd.testing.assert_frame_equal(whole, held, check_like=True)


def test_a_folder_as_tools_write_it(tmp_path):
    save(tmp_path / "pref=01/year=2020/part-0.parquet", {"n": np.int8([1, 2]), "x": ["a", "b"]})
    save(tmp_path / "pref=01/year=2021/000000_0", {"x": [None], "n": [3.0], "more": [[1]]})
    save(tmp_path / "pref=a%2Fb/year=2021/deep/0.parquet", {"x": ["a"], "n": [2**40]})
    save(tmp_path / "pref=__HIVE_DEFAULT_PARTITION__/year=2021/0.parquet", {"x": ["c"], "n": [5]})
    save(tmp_path / "pref=02/empty.parquet", {"other": pa.array([], pa.int8())})
    save(tmp_path / "_temporary/0.parquet", {"x": ["z"], "n": [9]})
    for name in "_SUCCESS _metadata .DS_Store .0.parquet.crc README.md failed.parquet".split():
        (tmp_path / name).write_bytes(b"" if name[0] == "f" else b"no table")
    table = read_table(tmp_path, ["pref", "n", "x"])
    assert table.cells[["pref", "year", "n", "x"]].to_numpy().tolist() == [
        ["01", "2020", "1", "a"],
        ["01", "2020", "2", "b"],
        ["01", "2021", "3", ""],
        ["", "2021", "5", "c"],
        ["a/b", "2021", str(2**40), "a"],
    ]
    assert table.notes == (
        "Left out as hidden, or as having no bytes: _temporary, failed.parquet.",
    )
    assert table.at(3) == f"{tmp_path}/pref=01/year=2021/000000_0, row 1"
    assert rows_of(tmp_path).tally("pref", str) == {"01": 3, "": 1, "a/b": 1}


def test_a_huge_row_group_comes_in_batches_and_small_files_are_joined(tmp_path):
    save(tmp_path / "a.parquet", {"x": range(640)})
    for at in range(64):
        save(tmp_path / f"b{at:02}.parquet", {"x": [at]})
    assert rows_of(tmp_path).summed(lambda rows: [len(rows)]) == [64] * 10 + [32] * 2


def damage_a_page(path):
    save(path, {"x": np.arange(1000)}, write_page_checksum=True, compression=None)
    content = bytearray(path.read_bytes())
    content[500] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (partial(save, table={"y": [1]}), "b.parquet has no column 'x', which .*a.parquet has"),
        (partial(save, table={"x": ["01"]}), "numbers in .*a.parquet, but text in .*b.parquet"),
        (partial(save, table={"x": [Decimal("1.00")]}), "numbers in .*, but decimals with 2"),
        (partial(save, table={"x": [[1]]}), "b.parquet: Column 'x' holds lists"),
        (lambda path: path.write_text("x\n1\n"), "b.parquet is not a Parquet file"),
        (lambda path: path.write_bytes(b"PAR1\x15\x04"), "b.parquet: .* cut off"),
        (damage_a_page, "b.parquet: .* damaged"),
        (lambda path: path.symlink_to("a.parquet"), "are one file"),
        (lambda path: path.symlink_to("."), "are one file"),
        (lambda path: path.symlink_to("lost"), "b.parquet is not a Parquet file"),
        (lambda path: path.with_name("_delta_log").mkdir(), "Delta Lake"),
        (lambda path: path.with_name("a.parquet").unlink(), "no Parquet file with any rows"),
    ],
)
def test_a_fault_is_refused_with_its_file(tmp_path, spoil, message):
    save(tmp_path / "a.parquet", {"x": [1, 2]})
    spoil(tmp_path / "b.parquet")
    with pytest.raises(PrivtabError, match=message):
        rows_of(tmp_path, "x")


def test_no_value_fails_in_a_later_pass_than_the_first(tmp_path):
    save(tmp_path / "times/a.parquet", {"x": pa.array([0, 1], pa.time64("ns"))})
    with pytest.raises(PrivtabError, match="nanoseconds"):
        rows_of(tmp_path / "times")
    moments = [dt.datetime(1, 1, 2), dt.datetime(2024, 1, 31), None]
    save(tmp_path / "zoned/a.parquet", {"x": pa.array(moments, pa.timestamp("us", "Asia/Tokyo"))})
    lines = rows_of(tmp_path / "zoned").summed(reading)
    assert lines == reading(Rows(Table.of(tmp_path / "zoned/a.parquet")))
    assert [x[0] for x in lines] == ["0001-01-02 00:00:00+00:00", "2024-01-31 09:00:00+09:00", ""]


@pytest.mark.parametrize("typed", [lambda x: pd.Categorical(x.astype(str)), pd.PeriodIndex])
def test_files_together_may_have_more_values_than_their_codes_allow(tmp_path, typed):
    folder.BATCH_ROWS = 1000
    for year in (2000, 2010):
        months = pd.period_range(str(year), periods=100, freq="M")
        pd.DataFrame({"x": typed(months)}).to_parquet(tmp_path / f"{year}.parquet")
    assert len(rows_of(tmp_path).tally("x", str)) == 200


def test_every_pass_sees_the_same_rows_or_fails(tmp_path):
    save(tmp_path / "a.parquet", {"x": [1, 2]})
    rows = rows_of(tmp_path)
    save(tmp_path / "b.parquet", {"x": [3]})
    assert rows.tally("x", str) == {"1": 1, "2": 1}
    save(tmp_path / "a.parquet", {"x": [1, 3]})
    os.utime(tmp_path / "a.parquet", (0, 0))  # a coarse clock may not have moved
    with pytest.raises(PrivtabError, match=r"a\.parquet: The file has changed"):
        rows.summed(reading)


@pytest.mark.parametrize("most", [1, 3])
def test_a_person_is_capped_across_files_as_in_memory(tmp_path, monkeypatch, most):
    monkeypatch.setattr(capping, "_SHARE_ROWS", 100)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    rng = np.random.default_rng(most)
    who = rng.choice([*map(str, range(200)), " 7", "7\u200b", "N/A", None, *["busy"] * 99], 900)
    table = pa.table({"who": who, "x": range(900)})
    for start in range(0, 900, 150):
        save(tmp_path / f"parts/{start:03}.parquet", table[start : start + 150], row_group_size=70)
    both = read_text_table(tmp_path / "parts"), read_table(tmp_path / "parts", ["who"])
    (held, note), (large, same) = (
        capping.capped_table(each, Unit("who", most), Randomness(5)) for each in both
    )
    rows = FolderRows(Table.of(large))
    assert rows.tally("x", str) == Counter(held.cells["x"]) and len(rows) == len(held.cells)
    assert max(rows.tally("who", str).values()) == most and note == same
    assert os.listdir(tmp_path) == ["parts"]
