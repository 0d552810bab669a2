"""Each format is read as its own program shows it, and what is no table is named as such."""

import datetime as dt
import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlwt

from privtab import PrivtabError
from privtab.data.reader import grids
from privtab.data.reader.grids import Layout
from privtab.data.reader.opening import sheet_names
from privtab.data.reader.statements import require_stated
from privtab.data.reader.text_table import read_text_table


@pytest.fixture
def opened(tmp_path):
    def table(content, **layout):
        (tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_text_table(tmp_path / "file", Layout(**layout))

    return table


@pytest.fixture
def saved(tmp_path):
    def content(writer, columns, **settings):
        getattr(pyreadstat, writer)(pd.DataFrame(columns), str(tmp_path / "saved"), **settings)
        return (tmp_path / "saved").read_bytes()

    return content


def columns(table):
    return table.cells.astype(object).to_dict("list")


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def parquet(table, **settings):
    pq.write_table(pa.table(table), file := io.BytesIO(), **settings)
    return file.getvalue()


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("separator", "names", "row"),
    [
        (",", ["age", "insured (0=no; 1=yes)"], ["3", "0;1"]),
        (",", ["age", "insured [yes|no]"], ["3", "yes|no"]),
        (",", ["age", "sex", "yes|no"], ["3", "f", "yes|no"]),
        (",", ["age", "0=no; 1=yes; 9=other"], ["3", "0"]),
        (";", ["age", "weight, kg, rounded"], ["3", "1,5"]),
        ("\t", ["age", "town,county,state"], ["3", "a,b,c"]),
        (",", ["# of visits", "sex"], ["3", "f"]),
        (";", ["# name", "sex", "age"], ["Ann", "f", "90+"]),
        (",", ["[id]", "<b>x</b>"], ["3", "f"]),
    ],
)
def test_marks_inside_names(opened, separator, names, row):
    table = opened("\n".join(separator.join(each) for each in (names, row, row)))
    assert columns(table) == {name: [cell] * 2 for name, cell in zip(names, row, strict=True)}


@pytest.mark.parametrize("comment", ["# by us, today", "# 1,200 rows", "# units: kg;cm", "# x,,"])
def test_prose_is_still_a_comment(opened, comment):
    assert list(opened(f"Survey\n{comment}\na,b,c\n1,2,3\n").cells) == list("abc")


@pytest.mark.parametrize("content", ["# name, dx\nAnn, flu\nBo, HIV\n", "# of pets\ncat\ndog\n"])
def test_a_comment_that_could_be_the_names_is_not_skipped(opened, content):
    with pytest.raises(PrivtabError, match=r"Row 1 could be a comment.*--header-row 1"):
        opened(content)
    assert len(opened(content, header_row=1).cells) == 2


def test_the_header_of_a_series_is_no_title(opened):
    content = pd.Series(["HIV", "flu"], ["Ann", "Bo"], name="dx").to_csv()
    assert columns(opened(content)) == {"dx": ["HIV", "flu"]}


def test_without_a_header_a_sheet_s_rows_must_be_alike(opened):
    with pytest.raises(PrivtabError, match="Row 4 has more cells"):
        opened(workbook([["Bo", 3]] * 3 + [["Ann", 4, "HIV"]] * 2), header_row=0)


@pytest.mark.parametrize("damage", [b"\xe9", "東京都の会社員です".encode("cp932") * 9])
@pytest.mark.parametrize("place", [1, 2])
def test_a_damaged_row_does_not_change_the_encoding_unnoticed(opened, damage, place):
    lines = [b"name,age", "Zoé,3".encode()]
    lines.insert(place, damage + b",4")
    table = opened(content := b"\n".join(lines))
    assert "looks garbled" in table.notes[0]
    with pytest.raises(PrivtabError, match=r"encoding=.*which is a guess"):
        require_stated(table, Layout(header_row=1), ())
    with pytest.raises(PrivtabError, match=f"Line {place + 1} is not valid utf-8"):
        opened(content, encoding="utf-8")


def test_an_old_encoding_is_a_guess_until_it_is_stated(opened):
    content = b"name,age\n" + b"Bo,3\n" * 9999 + "Zoé,4\n".encode("cp1252")
    guessed, stated = opened(content), opened(content, encoding="Windows-1252")
    assert guessed.origin.encoding == stated.origin.encoding == "cp1252"
    assert guessed.origin.encoding_guessed and "cp1252. If ['Zoé']" in guessed.notes[0]
    assert not stated.origin.encoding_guessed and not stated.notes


@pytest.mark.parametrize("content", ["a,b\nx,1\n", workbook([["a", "b"], ["x", 1]])], ids=type)
def test_a_zip_of_one_table(opened, content):
    extras = dict.fromkeys(["out/", "README.txt", "__MACOSX/out/._licences.csv", "form.pdf"], "")
    table = opened(zipped(extras | {"out/licences.csv": content}))
    assert columns(table) == {"a": ["x"], "b": ["1"]} and table.origin.member == "out/licences.csv"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped({"a.csv": "a,b\n1,2", "b.csv": "a,b\n1,2"}), r"one table.*'a.csv', 'b.csv'"),
        (zipped({"mimetype": "application/vnd.oasis.opendocument.spreadsheet"}), "OpenDocument"),
        (gzip.compress(b"a,b\n1,2\n")[:-9], "gzip file: it is cut off, damaged"),
        ('[{"age": 3, "sex": "f"}]', "is JSON"),
        ('{"age": 3}\n{"age": 4}\n', "is JSON"),
        ('\ufeff[\n  ["age"],\n  [3]\n]'.encode("utf-16-le"), "is JSON"),
        ('\n<html xmlns:x="urn:excel"><table><tr><td>a,b', "is HTML"),
        ("<TABLE><TR><TD>a", "is HTML"),
        ('<?xml version="1.0"?>\n<Workbook>', "is XML"),
        (parquet({"a": [[1, 2]]}), "'a' holds lists"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_is_no_table_is_named(opened, content, message):
    with pytest.raises(PrivtabError, match=message):
        opened(content)


def test_only_a_sound_workbook_has_sheets(tmp_path):
    book = workbook([["a", "b"]])
    cases = {book: ["Sheet"], zipped({"a.xlsx": book}): ["Sheet"], book[:99]: [], b"a,b\n": []}
    for content, names in cases.items():
        (tmp_path / "file").write_bytes(content)
        assert sheet_names(tmp_path / "file") == names


def test_a_cell_cannot_declare_the_encoding(opened):
    assert columns(opened("a,b\ncharset=cp1252,Zoé\n"))["b"] == ["Zoé"]


def test_a_parquet_file_that_is_cut_off_anywhere(opened):
    content = parquet({"a": ["x", "y"]})
    for size in range(4, len(content), 7):
        with pytest.raises(PrivtabError, match="Parquet file: it is cut off"):
            opened(content[:size])


def test_labels_of_missing_answers_and_shared_labels(opened, saved):
    labels = {"v": {1: "Ford", 2: "Newtown", 3: "Newtown ", 8: "do not know", 9: "refused"}}
    about = {"variable_value_labels": labels, "missing_ranges": {"v": [{"lo": 7, "hi": 9}]}}
    table = opened(saved("write_sav", {"v": [1, 2, 4, 7, 8, 9, np.nan]}, **about))
    assert columns(table)["v"] == ["Ford", "Newtown (2)", "4", "", "do not know", "refused", ""]


def test_stata_s_missing_answers_keep_their_labels(opened, saved):
    labels = {"v": {1: "yes", "a": "refused", "b": "not asked"}}
    about = {"variable_value_labels": labels, "missing_user_values": {"v": list("abc")}}
    table = opened(saved("write_dta", {"v": [1, "a", "b", "c"], "w": list("abcd")}, **about))
    assert columns(table) == {"v": ["yes", "refused", "not asked", ""], "w": list("abcd")}


DAYS = (dt.date(2024, 7, 1) - dt.date(1960, 1, 1)).days
SPSS_SECONDS = (dt.date(2024, 7, 1) - dt.date(1582, 10, 14)).days * 86_400
TIMES = {
    "write_dta": [
        ("%tdDD/NN/CCYY", DAYS, "2024-07-01"),
        ("%-td", -1, "1959-12-31"),
        ("%tcCCYY-NN-DD_HH:MM", (DAYS * 24 + 9) * 3_600_000, "2024-07-01 09:00:00"),
        ("%tcHH:MM", 9 * 3_600_000, "09:00:00"),
        ("%tw", 64 * 52 + 26, "2024-07-01"),
        ("%tmMon_CCYY", 64 * 12 + 6, "2024-07"),
        ("%tq", 64 * 4 + 2, "2024-07"),
        ("%th", 64 * 2 + 1, "2024-07"),
        ("%ty", 2024, "2024"),
        ("%9.0g", DAYS, str(DAYS)),
    ],
    "write_sav": [
        ("MOYR8", SPSS_SECONDS, "2024-07"),
        ("EDATE10", SPSS_SECONDS, "2024-07-01"),
        ("DATETIME20", SPSS_SECONDS + 61, "2024-07-01 00:01:01"),
        ("TIME8", 26 * 3600, "26:00:00"),
        ("DOLLAR8", 5, "5"),
    ],
    "write_xport": [
        ("MONYY7.", DAYS, "2024-07-01"),
        ("YYMMDD10.", DAYS, "2024-07-01"),
        ("DATETIME20.", DAYS * 86_400 + 61, "2024-07-01 00:01:01"),
        ("DTDATE9.", DAYS * 86_400, "2024-07-01"),
        ("TIME8.", 26 * 3600, "26:00:00"),
        ("DAYGROUP8.", 5, "5"),
    ],
}


@pytest.mark.parametrize("writer", TIMES)
def test_dates_with_any_display_format(opened, saved, writer):
    cases = {f"c{place}": case for place, case in enumerate(TIMES[writer])}
    values = {name: [value, np.nan] for name, (_, value, _) in cases.items()} | {"n": [1, 2]}
    content = saved(writer, values, variable_format={name: case[0] for name, case in cases.items()})
    expected = {name: [case[2], ""] for name, case in cases.items()}
    assert columns(opened(content)) == expected | {"n": ["1", "2"]}


@pytest.mark.parametrize(
    ("writer", "settings"),
    [("write_dta", {"version": 12}), ("write_sav", {}), ("write_xport", {})],
)
def test_a_statistical_file_in_an_old_encoding(opened, saved, writer, settings):
    content = saved(writer, {"ZZZZ": ["QQQQQQ", "x"]}, **settings)
    content = content.replace(b"QQQQQQ", "東京都".encode("cp932"))
    content = content.replace(b"ZZZZ", "地域".encode("cp932"))
    stated, guessed = opened(content, encoding="cp932"), opened(content)
    assert columns(stated) == columns(guessed) == {"地域": ["東京都", "x"]}
    assert guessed.origin.encoding_guessed and not stated.origin.encoding_guessed
    with pytest.raises(PrivtabError, match="not valid utf-8"):
        opened(content, encoding="utf-8")


@pytest.mark.parametrize("writer", ["write_dta", "write_sav"])
@pytest.mark.parametrize("layout", [{}, {"encoding": "utf-8"}])
def test_a_statistical_file_in_unicode(opened, saved, writer, layout):
    labels = {"sex": {1: "女"}}
    content = saved(writer, {"town": ["東京"], "sex": [1]}, variable_value_labels=labels)
    table = opened(content, **layout)
    assert columns(table) == {"town": ["東京"], "sex": ["女"]} and not table.origin.encoding_guessed


def test_parquet_s_own_types(opened):
    table = {
        "until": pa.array([dt.datetime(9999, 12, 31), None], pa.timestamp("us")),
        "sex": ["é".encode(), b"m"],
    }
    content = parquet(table, use_deprecated_int96_timestamps=True, store_schema=False)
    assert columns(opened(content)) == {"until": ["9999-12-31", ""], "sex": ["é", "m"]}
    stays = pd.DataFrame({"stay": pd.to_timedelta(["26h", "-1.5s", "0s", None])})
    assert columns(opened(stays.to_parquet())) == {"stay": ["93600 s", "-1.5 s", "0 s", ""]}


@pytest.mark.parametrize("drop", [False, True])
@pytest.mark.parametrize("ids", [range(2), [7, 3]])
def test_a_parquet_index_is_one_column(opened, ids, drop):
    frame = pd.DataFrame({"id": ids, "sex": ["f", "m"]}).set_index("id", drop=drop)
    assert columns(opened(frame.to_parquet())) == {"id": [*map(str, ids)], "sex": ["f", "m"]}


SHOWN = [
    (600001, r"000\-0000", "060-0001"),
    (600001, r"[<=999]000;[<=9999]000\-00;000\-0000", "060-0001"),
    (60, r"[<=999]000;[<=9999]000\-00;000\-0000", "060"),
    (2125550123, r"[<=9999999]###\-####;\(###\)\ ###\-####", "(212) 555-0123"),
    (42, '"No. "0000', "No. 0042"),
    (123456, "0000", "123456"),
    (1234, "#,##0.00", "1234"),
    (1234567, r"#\ ##0", "1234567"),
    (1234, '0" kg"', "1234"),
    (0.126, "0%", "0.126"),
    (26 / 24, "[h]:mm", "26:00"),
    (8.5 / 24, "[h]:mm", "8:30"),
    (1500.25 / 24, "[h]:mm:ss", "1500:15:00"),
    (26 / 24, "h:mm", "02:00:00"),
]


def test_excel_s_formats_of_codes_and_times(opened):
    new, old = openpyxl.Workbook(), xlwt.Workbook()
    sheet = old.add_sheet("Data")
    sheet.write(0, 0, new.active.cell(1, 1, "x").value)
    for row, (value, style, _) in enumerate(SHOWN, 1):
        new.active.cell(row + 1, 1, value).number_format = style
        sheet.write(row, 0, value, xlwt.easyxf(num_format_str=style))
    for book in (new, old):
        book.save(file := io.BytesIO())
        assert columns(opened(file.getvalue()))["x"] == [text for *_, text in SHOWN]


def copies(**settings):
    texts = pa.DictionaryArray.from_arrays(np.zeros(20_000, np.int32), ["x" * 1000])
    table = {"a": texts.cast(pa.string())}
    return parquet(table, compression="zstd", store_schema=False, **settings)


MIB = 2**20


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gzip.compress(b"a\n") + gzip.compress(b"x" * MIB) * 1000, "A line is over"),
        (lambda: zipped({"a.csv": b"x" * 9 * MIB}), "A line is over"),
        (lambda: gzip.compress((b"," * 1999 + b"\n") * 500) * 335, "limit of 3,000,000 cells"),
        (copies, "once unpacked"),
        (lambda: copies(use_dictionary=False), "once unpacked"),
        (lambda: copies(use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY"), "once unpacked"),
    ],
)
def test_a_small_file_that_unpacks_to_too_much_is_refused_first(opened, monkeypatch, make, message):
    content = make()
    monkeypatch.setattr(grids, "MOST_BYTES", 16 * MIB)
    monkeypatch.setattr(grids, "MOST_TEXTS", 3_000_000)
    with pytest.raises(PrivtabError, match=message):
        opened(content)


def test_a_workbook_s_copies_of_one_text_count_towards_its_size(opened, monkeypatch):
    content = workbook([["x" * 30_000]] * 50)
    monkeypatch.setattr(grids, "MOST_BYTES", MIB)
    with pytest.raises(PrivtabError, match="once unpacked"):
        opened(content)


@pytest.mark.parametrize("name", ["klingon", "hex"])
def test_an_encoding_that_does_not_exist(opened, saved, name):
    for content in ("a,b\nx,1\n", saved("write_sav", {"a": ["x"]})):
        with pytest.raises(PrivtabError, match="no encoding named"):
            opened(content, encoding=name)
