"""The folder that `counts` writes, and the property that it shows nothing but noisy answers."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from privtab import PrivtabError
from privtab.census import CountTable, Hierarchy, PrivateCounts
from privtab.census.workbook import require_fit
from privtab.cli import main
from privtab.privacy.curator import Curator

PEOPLE = "city,town,sex,job\n" + "01,0101,f,=1+1\n" * 30 + "01,0102,m,#N/A\n" * 4
COMMAND = "counts in.csv --levels city town --by sex job --geography towns.csv --categories k.csv"
COMMAND += " --one-row-each"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text(PEOPLE)
    Path("towns.csv").write_text("city,town\n01,0101\n01,0102\n02,0201\n")
    Path("k.csv").write_text("sex,job\nf,=1+1\nm,#N/A\n")


def run(flags):
    return main(f"{COMMAND} {flags}".split())


def sheets(path):
    return {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(path)}


def test_a_workbook_has_areas_down_and_categories_across():
    assert run("--epsilon 5000 --format xlsx -o out") == 0
    found = sheets("out/counts.xlsx")
    assert found["Counts"][:3] == [
        (None, None, "sex", "f", "f", "m", "m", None),
        (None, None, "job", "=1+1", "#N/A", "=1+1", "#N/A", None),
        ("level", "city", "town", *["count"] * 4, "total"),
    ]
    assert found["Counts"][3] == ("whole territory", None, None, 30, 0, 0, 4, 34)
    assert found["Counts"][7] == ("town", "01", "0102", 0, 0, 0, 4, 4)
    assert list(found) == ["Counts", "About"] and "epsilon 5000" in str(found["About"])
    sheet = openpyxl.load_workbook("out/counts.xlsx")["Counts"]
    assert sheet.freeze_panes == "D4" and sheet["D2"].data_type == sheet["E2"].data_type == "s"


def test_every_format_has_the_same_margins(random_table):
    release = PrivateCounts(1).release(random_table(3, depth=2), seed=0, margins=True)
    for format in ("csv", "parquet", "xlsx"):
        release.write(format, format=format)
    ends = np.hstack([release.bounds(depth) for depth in range(3)])
    book = sheets("xlsx/counts.xlsx")
    frames = pd.read_csv("csv/counts.csv"), pd.read_parquet("parquet/counts.parquet")
    for name, end in zip(("low", "high"), ends, strict=True):
        assert [list(row[3:]) for row in book[name.title()][2:]] == end.tolist()
        assert all((each[name] == end.ravel()).all() for each in (*frames, release.to_frame()))
    assert "DO NOT PUBLISH" in Path("csv/README.md").read_text() and "DO NOT" in str(book["About"])


def test_odd_names_stay_text():
    hierarchy = Hierarchy(("<b>a|b",), ([0, 2],), (np.array(["\x07", "_x0041_"]),))
    PrivateCounts(1).release(CountTable(hierarchy, {}, [[5], [7]])).write("out", format="xlsx")
    written = [row[1] for row in sheets("out/counts.xlsx")["Counts"][2:]]
    assert written == ["_x0007_", "_x005F_x0041_"]  # as the format spells them
    assert "| `<b>a`&#124;`b` | 2 |" in Path("out/README.md").read_text()


def test_too_wide_a_workbook_is_refused_before_anything_is_spent(monkeypatch, capsys):
    Path("k.csv").write_text("sex,job\nf,=1+1\nm,#N/A\n" + "".join(f",{n}\n" for n in range(8200)))
    monkeypatch.setattr(Curator, "__init__", lambda *_, **__: pytest.fail("budget was spent"))
    assert run("--epsilon 1 --format xlsx -o out") == 1
    assert "the limit is 16,384" in capsys.readouterr().err and not Path("out").exists()


@pytest.mark.parametrize(
    ("areas", "values", "what"),
    [(1_048_574, ["x"], "rows"), (200_000, "x" * 60, "cells"), (2, ["x" * 40_000], "characters")],
    ids=["rows", "cells", "characters"],
)
def test_the_other_limits_of_a_workbook(areas, values, what):
    with pytest.raises(PrivtabError, match=what):
        require_fit(Hierarchy(("town",), ([0, areas],)), {"kind": values})


def test_the_readme_states_the_guarantee_and_the_noise():
    assert run("--epsilon 1 -o first") == 0
    flags = "--estimator paper --invariant table --previous first/ledger.json"
    assert run(f"--epsilon 0.5 {flags} -o out") == 0
    text = Path("out/README.md").read_text()
    deviation = 0.5**0.5 / np.sinh(1 / 8)  # of discrete Laplace noise at scale 2 / 0.5
    facts = ("epsilon 0.5 and", "move one person", "73% sure", "total is epsilon 3 ", "| exact |")
    assert all(each in text for each in (*facts, f"| `town` | 3 | {deviation:.1f} |"))


def check_neighbours(row, flags, monkeypatch):
    """One more row moves each query by 1 at most. Given the same answers, no file changes."""
    asked, replayed = [], []

    def watch(name):
        real = getattr(Curator, name)

        def watched(self, purpose, query, *rest):
            exact, noisy = np.array(query.exact(self._rows)), real(self, purpose, query, *rest)
            if not Path("first").exists():
                asked.append((exact, noisy))
                return noisy
            before, answer = asked[len(replayed)]
            assert np.abs(exact - before).sum() <= 1, "the sensitivity is above 1"
            replayed.append(purpose)
            self.log.entries[-1] = answer
            return answer

        monkeypatch.setattr(Curator, name, watched)

    def content(path):
        if path.suffix == ".json":
            return json.loads(path.read_bytes()) | {"id": ""}
        return sheets(path) if path.suffix == ".xlsx" else path.read_bytes()

    watch("count")
    watch("count_groups")
    assert run(f"--epsilon 1 {flags} -o first") == 0
    Path("in.csv").write_text(PEOPLE + row)
    monkeypatch.setenv("PRIVTAB_JOURNAL", str(Path("other world").absolute()))
    assert run(f"--epsilon 1 {flags} -o second") == 0
    assert len(replayed) == len(asked) > 3 and Path("second/README.md").exists()
    for path in sorted(Path("second").iterdir()):
        assert content(path) == content(Path("first", path.name)), f"{path.name} changed"


@pytest.mark.parametrize("row", ["02,0201,m,=1+1", "01,0101,f,=1+1"])
@pytest.mark.parametrize(
    "flags",
    ["--margins", "--margins --format xlsx", "--estimator paper --delta 1e-8 --noise gaussian"],
)
def test_one_more_row_changes_nothing_but_the_answers(row, flags, monkeypatch):
    check_neighbours(row, flags, monkeypatch)


def test_the_property_catches_an_exact_figure_in_the_folder(monkeypatch):
    release = PrivateCounts.release

    def leaking(self, table, **options):
        table = replace(table, assumed=(f"There are {table.counts.sum()} rows.",))
        return release(self, table, **options)

    monkeypatch.setattr(PrivateCounts, "release", leaking)
    with pytest.raises(AssertionError, match=r"(README\.md|ledger\.json) changed"):
        check_neighbours("02,0201,m,=1+1", "", monkeypatch)


def test_large_measurements_are_held_in_less_memory_with_the_same_result(monkeypatch):
    table = CountTable(Hierarchy(("town",), ([0, 6],)), {}, [[30_000], [30_000], *[[7]] * 4])
    plain = PrivateCounts(1).release(table, seed=0, margins=True)
    monkeypatch.setattr("privtab.privacy.curator._LARGE", 0)
    compact = PrivateCounts(1).release(table, seed=0, margins=True)
    assert [each.values.itemsize for each in compact.measurements.cells] == [4, 2]
    plain.write("plain")
    compact.write("compact")
    for name in ("counts.csv", "measurements.csv"):
        assert Path("plain", name).read_bytes() == Path("compact", name).read_bytes()


def test_a_workbook_is_spooled_where_a_kill_leaves_nothing(random_table, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    spooled, save = [], openpyxl.Workbook.save

    def watched(book, path):
        spooled.extend(each.parent.name for each in tmp_path.rglob("openpyxl.*"))
        save(book, path)

    monkeypatch.setattr(openpyxl.Workbook, "save", watched)
    PrivateCounts(1).release(random_table(0), seed=0).write(tmp_path / "out", format="xlsx")
    assert spooled and all(name.startswith(".privtab-") for name in spooled)
    assert not list(tmp_path.rglob("openpyxl.*")) and tempfile.gettempdir() == str(temporary)
