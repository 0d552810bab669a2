"""A file as people really save it gives the same table as a clean one, or a clear message."""

import datetime
import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet
import pyreadstat
import pytest
import xlwt

from privtab import PrivtabError
from privtab.common.spreadsheet import as_text, without_guard
from privtab.data.reader.grids import Layout
from privtab.data.reader.text_table import read_text_table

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


def opened(tmp_path, content, **layout):
    path = tmp_path / "table.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_text_table(path, Layout(**layout))


def read(tmp_path, content, **layout):
    cells = opened(tmp_path, content, **layout).cells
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
        text() + "\x1a",
        f"```csv\n{text()}```\n",
        "Exported:,2024-01-31\n" + text(),
        text(rows=[*ROWS[:2], ROWS[0], ["Total", "", "35"], *ROWS[2:]]),
        text(rows=[["", *row] for row in ROWS]),
        text(end=",,\n") + ",,,,\n",
        text() + "\nSource: the town hall\n",
        text().replace("01101", '="01101"').replace(",31", ",  31 "),
        gzip.compress(text().encode(), mtime=0),
        *(text().encode(name) for name in ("utf-8-sig", "utf-16", "utf-32", "latin-1")),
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
        ("a;b\n1,2\n3,4\n", "--separator"),
        ("name\nA\nSmith, J\nB\n", "Row 3 has more cells"),
        ("Who,,What,\nsex,age,job,pay\nf,31,cook,5\n", "--header-rows 2"),
        (text().encode("utf-16-le"), "--encoding utf-16-le"),
        (b"a,b\n1,2\n\x81,\x90\n", "Line 3 is not valid utf-8"),
        (b"%PDF-1.7\n1 0 obj,x\n", "binary file"),
        (b"SQLite format 3\0\x10\0\x01", "binary file"),
        (b"PK\x03\x04 and no more", "not a sound zip or .xlsx file"),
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


@pytest.mark.parametrize(
    "row",
    [
        lambda n: f"{n},Person {n},{30 + n},{50 + n}000,{'flu' if n else 'HIV'}",
        lambda n: f"2024-03-{n % 28 + 1:02},{'flu' if n else 'HIV'}",
        lambda n: f"{n % 28 + 1} Jan 2024,{'flu' if n else 'HIV'}",
        lambda n: f"${n + 5}.50,{'flu' if n else 'HIV'}",
        lambda n: f"{'fm'[n % 2]},{'flu' if n else 'HIV'}",
        lambda n: f"{'fm'[n % 2]},{n or 'NA'}",
        lambda n: "clerk,north",
        lambda n: f"{n}",
    ],
)
def test_a_person_s_row_does_not_pass_for_the_header(tmp_path, row):
    content = "\n".join(map(row, range(40)))
    with pytest.raises(PrivtabError, match="--header-row 0"):
        read(tmp_path, content)
    assert len(opened(tmp_path, content, header_row=0).cells) == 40


def test_names_that_the_holder_confirms_may_be_numbers(tmp_path):
    (tmp_path / "wide.csv").write_text("town,2020,2021\nA,1,2\n")
    table = read_text_table(tmp_path / "wide.csv", confirming=True)
    assert list(table.cells) == ["town", "2020", "2021"] and table.origin.header_row == 1


@pytest.mark.parametrize("header", ["q1,q2", "0-4,65+", "年齢,体重（kg）", "#,weight"])
def test_odd_names_are_still_names(tmp_path, header):
    assert read(tmp_path, f"{header}\n1,2\n3,4\n")[0] == header.split(",")


@pytest.mark.parametrize("layout", [{}, {"header_row": 1}])
def test_names_come_from_one_line(tmp_path, layout):
    table = opened(tmp_path, "sex,ill,,\nf,HIV,ring,soon\n" + "m,flu,,\nf,flu,,\n" * 9, **layout)
    assert list(table.cells) == ["sex", "ill"] and len(table.cells) == 19
    assert "Column 3 has no name" in table.notes[0]


def test_names_come_from_two_lines_when_asked(tmp_path):
    table = opened(tmp_path, "id,Seen,,age\n,I,II,\n1,y,n,30\n", header_rows=2)
    assert list(table.cells) == ["id", "Seen I", "Seen II", "age"]
    assert table.origin.phrases() == (
        "delimited text",
        "encoding utf-8",
        "separator ','",
        "header in rows 1 to 2",
    )


@pytest.mark.parametrize(
    ("content", "rows", "note"),
    [
        ("town,job\n" + "A,cook\n" * 9 + "Port A,\nPort B,\n", 11, "The last row, 12"),
        ("town,pay\n,euros\n" + "A,5\n" * 9, 10, "--header-rows 2"),
        ("town,job,pay\n" + "A,cook,5\n" * 9 + "B,co", 10, "Row 11 was cut short"),
        ("name,job,pay\nLee,cook,5\nSmith, J,cook,\nWu,cook,3", 3, "Row 3 was longer than most"),
        ("town,pay\nA,5\nTotal,5\nB,3\nTotal,3\n", 2, "Row 3 and 1 more were skipped as a total"),
        ("firm,job\nShell,cook\nTotal,clerk\nShell,", 3, "The last row"),
    ],
)
def test_a_row_is_kept_or_skipped_for_what_it_holds(tmp_path, content, rows, note):
    table = opened(tmp_path, content)
    assert len(table.cells) == rows and any(note in each for each in table.notes)


@pytest.mark.parametrize(
    "lines",
    [
        ['A,"odd jobs', *["B,cook"] * 20, 'A,TVs of 32"'],
        ['A,"odd jobs', 'A,TVs of 32"'],
        ['A,"', 'B,"'],
        ['A,TVs of 32"'],
        ['A,"odd jobs', "B,cook"],
    ],
)
def test_a_stray_quote_is_refused_with_its_line(tmp_path, lines):
    content = "\n".join(["town,job", "A,cook", *lines])
    with pytest.raises(PrivtabError, match=r"Line 3 .*--quotes literal"):
        read(tmp_path, content)
    assert read(tmp_path, content, quotes="literal")[2:] == [line.split(",") for line in lines]


def test_line_breaks_and_quotes_inside_quotes(tmp_path):
    rows = [["1 High St\nLeeds", 'a 32" TV'], ["York", "came,\nsaw\n\nleft"], ['"Hull"', ""]]
    frame = pd.DataFrame(rows, columns=["home\ntown", "note"])
    assert read(tmp_path, frame.to_csv(index=False)) == [list(frame), *rows]
    assert read(tmp_path, 'a,b\nx,"1\ny,2"\n', quotes="enclose")[1:] == [["x", "1\ny,2"]]


def test_pounds_are_not_japanese(tmp_path):
    lines = [f"Shop {n % 7},£{500 + 3 * n}\n" for n in range(150)]
    table = opened(tmp_path, "".join(["payee,sum\n", *lines]).encode("cp1252"))
    assert table.cells["sum"][2] == "£500" and table.origin.encoding_guessed


@pytest.mark.parametrize("encoding", ["cp850", "utf-16-le"])
def test_any_encoding_can_be_named(tmp_path, encoding):
    assert read(tmp_path, text().encode(encoding), encoding=encoding) == ROWS


def test_an_old_workbook(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    cells = [(1101, "00000"), (datetime.date(2024, 1, 31), "D/M/YY"), (31, "0"), (True, "General")]
    for place, (value, style) in enumerate(cells):
        sheet.write(0, place, "abcd"[place])
        sheet.write(1, place, value, xlwt.easyxf(num_format_str=style))
    book.save(file := io.BytesIO())
    assert read(tmp_path, file.getvalue()) == [list("abcd"), ["01101", "2024-01-31", "31", "True"]]


@pytest.mark.parametrize(
    ("writer", "name"), [("write_dta", "Stata"), ("write_sav", "SPSS"), ("write_xport", "SAS")]
)
def test_statistical_packages(tmp_path, writer, name):
    frame = pd.DataFrame({"area": ["01101", ""], "pay": [0, np.nan], "sex": [1, 2]})
    labels = {} if name == "SAS" else {"variable_value_labels": {"sex": {1: "f", 2: "m"}}}
    getattr(pyreadstat, writer)(frame, str(tmp_path / "saved"), **labels)
    table = read_text_table(tmp_path / "saved")
    first, second = "fm" if labels else "12"
    assert table.cells.to_numpy().tolist() == [["01101", "0", first], ["", "", second]]
    assert list(table.cells) == list(frame) and table.origin.format == f"{name} file"
    assert table.origin.header_row is None and not table.origin.encoding_guessed


def test_stata_s_narrow_floats_keep_their_spelling(tmp_path):
    frame = pd.DataFrame({"kg": np.float32([61.3, np.nan])})
    frame.to_stata(file := io.BytesIO(), write_index=False)
    assert read(tmp_path, file.getvalue()) == [["kg"], ["61.3"], [""]]


def test_a_gap_does_not_round_a_parquet_column_s_integers(tmp_path):
    table = pyarrow.table({"id": [2**60 + 1, None]})
    pyarrow.parquet.write_table(table, file := io.BytesIO())
    assert read(tmp_path, file.getvalue()) == [["id"], [str(2**60 + 1)], [""]]


def test_files_over_a_limit_are_refused_by_name(tmp_path):
    with pytest.raises(PrivtabError, match="limit of 5,000,000 rows"):
        read(tmp_path, gzip.compress(b"1,2\n" * 2**20) * 64)
    with pytest.raises(PrivtabError, match="limit of 2,000 columns"):
        read(tmp_path, "a," * 3000 + "\n1\n")
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", "<worksheet/>")
        archive.infolist()[0].file_size = 3 * 10**9
    with pytest.raises(PrivtabError, match="limit of 1 GiB"):
        read(tmp_path, file.getvalue())


def test_text_that_a_spreadsheet_would_run_is_guarded():
    formulas = ["=1", "@a", "+ve", "-Inf", "+A", "-1+2", "-.e", "+cmd|' /C calc'!A0"]
    plain = ["", "-", "--", "+", "-1", "-.5", "+1.5e-3", "-£3", "-1,5 €", "-3 kg", "A+"]
    guarded = as_text(formulas + plain)
    assert guarded == [f"'{cell}" for cell in formulas] + plain
    assert list(map(without_guard, guarded)) == formulas + plain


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
