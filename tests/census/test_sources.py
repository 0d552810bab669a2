import gzip
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from privtab import PrivtabError
from privtab.census import Japan, RealTable, read_estat
from privtab.census.estat import with_rests
from privtab.census.japan import FIGURES, PEOPLE, _prefecture_tables
from privtab.cli import main
from privtab.data.reader.text_table import text_table

MIRROR = Path(os.environ.get("PRIVTAB_DATA", "absent"), "census", "jp2020")
# Town 0010 has a suppressed subdivision, and two people beyond the one that is listed.
AREAS = [
    ("-", 1, 12),
    ("0010", 3, 7),
    ("001001", 4, 5),
    ("001002", 4, "X"),
    ("0020", 2, 5),
    ("0030", 2, "-"),
]
BANDS = [f"{age}～{age + 4}歳" for age in range(0, 100, 5)]


def times(count, factor):
    return count if isinstance(count, str) else count * factor


def table_3(areas=AREAS):
    names = [
        "男女",
        "市区町村コード",
        "町丁字コード",
        "地域階層レベル",
        "総数",
        *BANDS,
        "100歳以上",
    ]
    lines = ["1,小地域集計", ",".join(["2", *names, "年齢「不詳」", "（再掲）85歳以上", "-", "-"])]
    for sex, weight in (("総数", 3), ("男", 1), ("女", 2)):
        for code, level, count in areas:
            counts = [times(count, weight * n) for n in (22, *[1] * 22, 4, 9, 9)]
            lines.append(",".join(map(str, [9, sex, "01101", code, level, *counts])))
    return "\r\n".join(lines)


def of_2015(level):
    """A town with subdivisions was then level 2, and they were level 3."""
    return {3: 2, 4: 3}.get(level, level)


def table_3_of_2015():
    own = ["総数（年齢） 1)", *BANDS, "100歳以上", "年齢「不詳」", "（再掲）85歳以上"]
    sexes = [
        cell for sex in ("総数（男女別）", "男", "女") for cell in (sex, *[""] * (len(own) - 1))
    ]
    names = ["市区町村コード", "町丁字コード", "地域識別番号", *own * 3]
    lines = ["1,小地域集計", ",".join(["2,,,", *sexes]), ",".join(["3", *names])]
    for code, level, count in AREAS:
        counts = [times(count, weight * n) for weight in (3, 1, 2) for n in (22, *[1] * 22, 4)]
        lines.append(",".join(map(str, [9, "01101", code.strip("-"), of_2015(level), *counts])))
    return "\r\n".join(lines)


def gis_table(numbered=int):
    wide = str.maketrans("0123456789", "０１２３４５６７８９")
    own = ["の総数、年齢「不詳」含む", *BANDS[:15], "15歳未満", "65歳以上", "75歳以上"]
    labels = [(sex + name).translate(wide) for sex in "男女" for name in own]
    lines = ["KEY_CODE,HYOSYO," + ",".join(f"T{n}" for n in range(38)), ",," + ",".join(labels)]
    for code, level, count in AREAS:
        counts = [times(count, weight * n) for weight in (1, 2) for n in (17, *[1] * 15, 3, 3, 1)]
        lines.append(",".join(map(str, ["01101" + code.strip("-"), numbered(level), *counts])))
    return "\r\n".join(lines)


@pytest.mark.parametrize(
    ("text", "oldest", "bands"),
    [
        (table_3(), "85+", 4),
        (gis_table(), "75+", 1),
        (table_3_of_2015(), "85+", 4),
        (gis_table(of_2015), "75+", 1),
    ],
    ids=["table 3", "gis", "table 3 of 2015", "gis of 2015"],
)
@pytest.mark.parametrize("encoding", ["cp932", "utf-8-sig"])
def test_suppressed_areas_and_total_rows_are_not_counted(tmp_path, text, oldest, bands, encoding):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    table = read_estat(tmp_path / "t.csv")
    assert list(table.hierarchy.codes[2]) == ["011010010+", "01101001001", "011010020", "011010030"]
    assert table.categories["age"][-2:] == [oldest, "unknown"]
    counts = table.counts.reshape(4, 2, -1)
    assert counts[:, 0, 0].tolist() == [2, 5, 5, 0] and counts[:, 1, -1].tolist() == [4, 10, 10, 0]
    assert counts[1, 0, -2] == 5 * bands


def test_the_areas_do_not_depend_on_the_counts(tmp_path):
    tables = []
    for listed in (5, 7):
        with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
            archive.writestr("t.csv", table_3([*AREAS[:2], ("001001", 4, listed), *AREAS[3:]]))
        tables.append(read_estat(tmp_path / "t.zip"))
    assert list(tables[0].hierarchy.codes[2]) == list(tables[1].hierarchy.codes[2])
    assert tables[0].counts[0].any() and not tables[1].counts[0].any()


def test_a_public_geography_gains_the_rest_of_each_town_that_it_divides():
    areas = pd.DataFrame(
        {"Municipality": "1", "town": list("aab"), "subdivision": ["a1", "a2", "b"]}
    )
    completed = with_rests(with_rests(text_table(areas, "areas")))
    assert completed.cells["subdivision"].tolist() == ["a1", "a2", "b", "a+"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (table_3(AREAS[:-2]), "do not add up"),
        (table_3().rpartition("\r\n")[0], "different areas"),
        (table_3([*AREAS, AREAS[-1]]), "listed twice"),
        (table_3([*AREAS, ("0040", 2, "?")]), "not a count"),
        ("a,b\n1,2", "no small-area table"),
    ],
)
def test_a_damaged_table_is_refused(tmp_path, text, cause):
    (tmp_path / "t.csv").write_bytes(text.encode("cp932"))
    with pytest.raises(PrivtabError, match=cause):
        read_estat(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("content", "men"),
    [(table_3().encode("cp932"), 12 * 22), (gzip.compress(gis_table().encode("cp932")), 12 * 17)],
    ids=["table 3", "gis"],
)
def test_the_command_takes_a_table_as_downloaded(tmp_path, monkeypatch, capsys, content, men):
    monkeypatch.chdir(tmp_path)
    Path("download").write_bytes(content)

    def run(flags):
        return main(f"counts download --epsilon 5000 --encoding cp932 {flags}".split())

    def outside(folder):
        return " ".join(json.loads(Path(folder, "ledger.json").read_bytes())["outside"])

    assert run("-o own") == 1 and "--domain-is-public" in capsys.readouterr().err
    assert run("-o own --levels KEY_CODE") == 1 and "Leave out --levels" in capsys.readouterr().err
    assert run("-o own --domain-is-public --by sex") == 0
    counts = pd.read_csv("own/counts.csv", dtype=str)
    assert counts[["sex", "count"]][:2].to_numpy().tolist() == [
        ["male", str(men)],
        ["female", str(2 * men)],
    ]
    assert "geography: taken from the private file" in outside("own")
    counts[["municipality", "town", "subdivision"]].dropna().to_csv("areas.csv", index=False)
    assert run("-o listed --geography areas.csv") == 0
    assert "age" in pd.read_csv("listed/counts.csv") and "private file" not in outside("listed")


@pytest.mark.skipif(not MIRROR.is_dir(), reason="the real tables are not shipped")
@pytest.mark.parametrize(
    ("name", "people"), [("h03_38.csv", 1_334_841), ("tblT001082C27.csv.gz", 8_837_685)]
)
def test_the_real_tables_add_up_to_the_published_population(name, people):
    assert read_estat(MIRROR / name).counts.sum() == people


def test_an_absent_real_table_says_what_to_put_where(tmp_path, monkeypatch):
    monkeypatch.setenv("PRIVTAB_DATA", str(tmp_path))
    with pytest.raises(PrivtabError, match=r"h03_38.csv.*census/jp2020"):
        RealTable("Ehime").load()


def test_the_generator_is_calibrated_to_the_published_totals():
    expected = _prefecture_tables()
    assert PEOPLE.sum() == 126_146_099
    assert expected.sum(axis=(1, 2, 3)) == pytest.approx(PEOPLE)
    published = np.array(FIGURES["thousands_by_age"]) / np.sum(FIGURES["thousands_by_age"])
    assert expected.sum(axis=(0, 3)) / expected.sum() == pytest.approx(published, rel=0.02)
    assert not expected[:, :, :3, :2].any()


def test_a_prefecture_is_the_same_alone_and_differs_by_seed():
    alone, pair = Japan(0, (18,)).load(), Japan(0, (18, 31)).load()
    assert pair.by_level[1].sum(axis=1).tolist() == [766_863, 553_407]
    assert pair.hierarchy.sizes[:3] == [1, 2, 36]
    assert (pair.counts[: len(alone.counts)] == alone.counts).all()
    assert Japan(1, (18,)).load().hierarchy.sizes != alone.hierarchy.sizes
    by_hand = alone.counts.reshape(-1, 2, 18, 3).sum(axis=2).reshape(-1, 6)
    assert (alone.by("sex", "labour").counts == by_hand).all()
