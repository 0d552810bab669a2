"""Of two tables that differ by one row, either one is refused or the other rows read the same."""

import datetime
import random
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest

from privtab import PrivtabError
from privtab.data.reader.grids import Layout
from privtab.data.reader.text_table import read_text_table, text_table

COLUMNS = {
    "age": ["31", "4", "67", "", "NA"],
    "town": ["Leeds", "York", "Port A", ""],
    "note": ["", "", "a, b", "a;b", "one\ntwo", 'a 32" TV', "Total"],
    "pay": ["1,5", "20,25", "3"],
    "seen": ["2024-01-31", "2023-07-04"],
}
ACCENTED = {
    "ascii": ["cook", "clerk"],
    "utf-8": ["Zoé", "東京", "cook"],
    "cp1252": ["Müller", "Muñoz", "£750"],
    "cp932": ["東京都", "大阪府", "会社員"],
}
ODD_CELLS = [
    *[
        "",
        "",
        "x",
        "7",
        "kg",
        "Total",
        "Source: us",
        "# x",
        "HIV",
        "é",
        "£5",
        "女性",
        "sep=;",
        "a:",
    ],
    *['"', '""', '"x', 'x"', '"x"', '",', ",", ";", "\t", "|", "'", "\\", "\ufeff"],
]
ODD_BYTES = [b"\xe9", b"\x81\x40", b"\xff\xfe", b"\0", b"\x1a", b"\xc3", "女性".encode("cp932")]


def outcome(read):
    try:
        return read()
    except PrivtabError:
        return None


def same_but_for(smaller, larger, place):
    """Whether both were read. If so, they must agree on all but row number `place`."""
    if smaller is None or larger is None:
        return False
    assert list(larger.cells) == list(smaller.cells) and larger.separator == smaller.separator
    assert getattr(larger.origin, "header_row", None) == getattr(smaller.origin, "header_row", None)
    others = larger.cells.drop(index=place, errors="ignore")
    assert others.to_numpy().tolist() == smaller.cells.to_numpy().tolist()
    return True


def random_table(rng, words):
    """The rows above the data, the data, a layout, and one more row of anything."""
    columns = COLUMNS | {"job": words}
    names = rng.sample(list(columns), rng.choice([1, 2, 2, 3, 5]))
    rows = [[rng.choice(columns[name]) for name in names] for _ in range(rng.choice([1, 3, 8, 40]))]
    rows += rng.choice([[], [], [["Total", *["9"] * (len(names) - 1)]], [["Port B"], ["Port C"]]])
    top = [
        *rng.choice([[], [], [["A survey"], []], [["# by us"]]]),
        names + [""] * rng.choice([0, 0, 2]),
    ]
    layout = rng.choice([{}, {}, {}, {"header_row": len(top)}, {"header_row": 0}])
    odd = [rng.choice(ODD_CELLS) for _ in range(rng.choice([1, 2, len(names), len(top[-1]), 7]))]
    extra = rng.choice([odd, odd, odd, names, ["kg"] * len(names), ["Total", "12"]])
    return [] if layout.get("header_row") == 0 else top, rows, Layout(**layout), extra


def places(rng, top, rows):
    return len(top) + rng.choice([0, len(rows), rng.randint(0, len(rows))])


@pytest.mark.parametrize("encoding", ACCENTED)
def test_delimited_files(tmp_path, encoding):
    path, compared = tmp_path / "table.csv", 0

    def read(lines, layout):
        path.write_bytes(b"\n".join(lines) + b"\n")
        table = outcome(lambda: read_text_table(path, layout, confirming=True))
        # The holder confirms an old encoding only if it is the true one.
        misread = table and table.origin.encoding_guessed and table.origin.encoding != encoding
        return None if misread else table

    for seed in range(200):
        rng = random.Random(f"{encoding} {seed}")
        top, rows, layout, extra = random_table(rng, ACCENTED[encoding])
        separator = rng.choice(",,;\t|")
        # Some programs leave a quote inside a cell as it is.
        special = separator + "\n" + rng.choice(['"', '"', ""])

        def spelled(cell, special=special):
            return '"' + cell.replace('"', '""') + '"' if set(cell) & set(special) else cell

        lines = [separator.join(map(spelled, row)).encode(encoding) for row in top + rows]
        cells = [rng.choice(ODD_BYTES) if rng.random() < 0.1 else cell.encode() for cell in extra]
        added = rng.choice([separator] * 5 + list(",;\t")).encode().join(cells)
        place = places(rng, top, rows)
        larger = read([*lines[:place], added, *lines[place:]], layout)
        compared += same_but_for(read(lines, layout), larger, place + 1)
    assert compared > 40


@pytest.mark.parametrize("own", [["Ann,f,HIV"], ["Ann;f", "Ann;f"], ["Ann,f,"]])
@pytest.mark.parametrize("times", [2, 300])
@pytest.mark.parametrize("other", ["Bo,m", "Bo,m;x", "Bo"])
def test_one_person_s_rows_cannot_change_the_columns_of_a_file_with_no_header(
    tmp_path, own, times, other
):
    (tmp_path / "table.csv").write_text("\n".join(own * times + [other] * 20))
    (tmp_path / "others.csv").write_text("\n".join([other] * 20))
    tables = [
        outcome(lambda name=name: read_text_table(tmp_path / name, Layout(header_row=0)))
        for name in ("table.csv", "others.csv")
    ]
    assert any(table is None for table in tables) and (tables[1] or other == "Bo,m;x")


def test_workbooks(tmp_path):
    path, compared = tmp_path / "table.xlsx", 0

    def read(rows, layout, notes):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append([int(cell) if cell.isdigit() else cell or None for cell in row])
        for row in notes:
            book.create_sheet().append(row)
        book.save(path)
        return outcome(lambda: read_text_table(path, layout, confirming=True))

    for seed in range(100):
        rng = random.Random(seed)
        top, rows, layout, extra = random_table(rng, ACCENTED["utf-8"])
        notes = rng.choice([[], [], [["Read me"]], [["author", "us"]]])
        place, rows = places(rng, top, rows), top + rows
        larger = read([*rows[:place], extra, *rows[place:]], layout, notes)
        compared += same_but_for(read(rows, layout, notes), larger, place + 1)
    assert compared > 40


VALUES = [
    [1, 0, 7, 10**15 + 1, 2**53],
    [1.0, 0.0, -0.0, 0.1, 1e16],
    [True, False],
    [Decimal("1.0"), Decimal("1.00"), Decimal(1)],
    [datetime.date(2024, 1, 31), datetime.datetime(2024, 1, 31), pd.Timestamp("2024-01-31 09:30")],
    ["1", "a", "a\0b", "a\0c", " a", ""],
    [None, np.nan, pd.NA, pd.NaT],
]


def test_dataframes():
    compared, anything = 0, [*(value for values in VALUES for value in values), [1, 2]]
    for seed in range(300):
        rng = random.Random(seed)
        kinds = rng.sample(VALUES, 3)
        rows = [[rng.choice(kind) for kind in kinds] for _ in range(rng.choice([1, 6]))]
        place = places(rng, [], rows)
        tables = rows, [*rows[:place], rng.choices(anything, k=3), *rows[place:]]
        # Left to itself, pandas picks each dtype from all the rows.
        frames = [pd.DataFrame(each, dtype=object if seed % 2 else None) for each in tables]
        read = [outcome(lambda frame=frame: text_table(frame, "table")) for frame in frames]
        compared += same_but_for(*read, place + 1)
    assert compared > 200


def test_equal_values_keep_their_own_text():
    cells = pd.DataFrame({"x": [True, 1, 1.0, Decimal("1.0"), Decimal("1.00"), -0.0, 0.0]})
    expected = ["True", "1", "1", "1.0", "1.00", "0", "0"]
    assert text_table(cells, "table").cells["x"].tolist() == expected
