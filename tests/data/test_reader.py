"""A file as people really save it gives the same table as a clean one, or a clear message."""

import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest

from privtab import PrivtabError
from privtab.data.grids import Layout
from privtab.data.reader import read_text_table

ROWS = [
    ["area", "name", "age"],
    ["01101", "Zoé", "31"],
    ["13101", "Muñoz, J", "4"],
    ["00007", "NA", "?"],
]


def text(separator=",", end="\n", rows=ROWS):
    return (
        end.join(separator.join(f'"{c}"' if separator in c else c for c in row) for row in rows)
        + end
    )


def read(tmp_path, content, **layout):
    path = tmp_path / "table.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    cells = read_text_table(path, Layout(**layout)).cells
    return [list(cells.columns), *cells.to_numpy().tolist()]


@pytest.mark.parametrize(
    "content",
    [
        text(),
        text(";", "\r\n"),
        text("\t"),
        text("|", "\r"),
        "sep=;\n" + text(";"),
        "Survey of 2020\n\n" + text(),
        "# a comment\n# another\n" + text("\t"),
        text(end="\n\n"),
        f"```csv\n{text()}```\n",
        text(rows=[ROWS[0], ["code", "", "years"], *ROWS[1:]]),
        text(end=",,\n") + ",,,,\n",
        text() + "\nSource: the town hall\n",
        text().replace("01101", '="01101"').replace(",31", ",  31 "),
        gzip.compress(text().encode(), mtime=0),
        *(text().encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "latin-1", "cp850")),
    ],
)
def test_ordinary_forms_give_the_clean_table(tmp_path, content):
    assert read(tmp_path, content) == ROWS


@pytest.mark.parametrize("encoding", ["cp932", "euc_jp", "utf-8"])
def test_japanese_encodings(tmp_path, encoding):
    rows = [["年齢", "地域"], ["３０", "東京都"], ["41", "大阪府"]]
    assert read(tmp_path, text(rows=rows).encode(encoding)) == rows


def test_a_workbook_s_table_is_found_behind_its_notes(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    for row in ROWS:
        sheet.append(row)
    sheet["A2"], sheet["A2"].number_format = 1101, "00000"
    book.save(tmp_path / "book.xlsx")
    assert read(tmp_path, (tmp_path / "book.xlsx").read_bytes()) == ROWS
    book.copy_worksheet(sheet)
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(PrivtabError, match=r"--sheet.*Data Copy"):
        read_text_table(tmp_path / "book.xlsx")


def test_parquet(tmp_path):
    assert read(tmp_path, pd.DataFrame(ROWS[1:], columns=ROWS[0]).to_parquet()) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,a\n1,2\n", "More than one column"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "Row 3"),
        ('a,b\n1,"2\n3,4\n', "never closed"),
        ("39,x,5\n50,y,3\n38,x,9\n", "--header-row"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR" + bytes(range(256)), "not a text file"),
    ],
)
def test_a_bad_file_gets_its_cause(tmp_path, content, message):
    with pytest.raises(PrivtabError, match=message):
        read(tmp_path, content)


def test_a_file_without_a_header(tmp_path):
    assert read(tmp_path, "39,x\n50,y\n", header_row=0)[:2] == [
        ["column 1", "column 2"],
        ["39", "x"],
    ]


def test_damaged_files_are_read_or_refused(tmp_path, mutations):
    table = pd.DataFrame(ROWS[1:], columns=ROWS[0])
    table.to_excel(tmp_path / "book.xlsx", index=False)
    samples = [
        text().encode(),
        text(";").encode("utf-16"),
        table.to_parquet(),
        (tmp_path / "book.xlsx").read_bytes(),
    ]
    outcomes = []
    for content in (each for sample in samples for each in mutations(sample, 120)):
        try:
            outcomes.append(len(read(tmp_path, content)) > 1)
        except PrivtabError:
            outcomes.append(False)
    assert 0.1 < np.mean(outcomes) < 0.9
