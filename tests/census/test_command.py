import json
from pathlib import Path

import pandas as pd
import pytest

from privtab.census import PrivateCounts, tabulate
from privtab.cli import main

CELLS = "pref,city,sex,n\n01,01101,f,30\n01,01101,m,20\n01,01102,f,5\n13,13101,m,1200\n"
COMMAND = "counts in.csv --levels pref city --by sex -o out --epsilon 5000 --one-row-each"
PUBLIC = "--geography areas.csv --categories kinds.csv"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text(CELLS)
    Path("areas.csv").write_text("pref,city\n01,01101\n01,01102\n13,13101\n13,13102\n")
    Path("kinds.csv").write_text("sex\nm\nf\n=x\n")


def run(flags):
    return main(f"{COMMAND} {flags}".split())


def read(name):
    return pd.read_csv(f"out/{name}.csv", dtype=str, keep_default_na=False)


def test_every_level_and_empty_cell_is_written_with_its_zeros():
    assert run(f"--count n {PUBLIC}") == 0
    counts = read("counts").set_index(["pref", "city", "sex"])["count"].astype(int)
    assert len(counts) == 7 * 3
    assert counts["", "", "m"] == 1220 and counts["01", "", "f"] == 35
    assert counts["01", "01102", "f"] == 5 and counts["13", "13102", "'=x"] == 0
    assert list(read("measurements")) == ["pref", "city", "sex", "noisy_count", "noise_scale"]
    ledger = json.loads(Path("out/ledger.json").read_text())
    assert (ledger["kind"], ledger["delta"], len(ledger["outside"])) == ("release", 0, 2)
    assert "no person is in the data twice" in ledger["outside"][1]
    assert ledger["epsilon"] == pytest.approx(5000)


def test_microdata_parquet_and_omitted_zeros():
    Path("kinds.csv").write_text("variable,value\nsex,m\nsex,f\n")
    assert run(f"{PUBLIC} --format parquet --omit-zeros") == 0
    counts = pd.read_parquet("out/counts.parquet")
    assert counts["count"].min() == 1 and counts["count"].sum() == 3 * 4
    assert counts["city"].dropna().tolist() == ["01101", "01101", "01102", "13101"]


def test_private_lists_need_a_declaration_which_the_ledger_records(capsys):
    assert run("--count n --geography areas.csv") == 1
    assert "--categories" in capsys.readouterr().err and not Path("out").exists()
    assert run("--count n --domain-is-public --invariant total --delta 1e-9 --noise gaussian") == 0
    ledger = json.loads(Path("out/ledger.json").read_text())
    assert ledger["delta"] == 1e-9 and "exact" in ledger["outside"][-1]
    assert sum("--domain-is-public" in line for line in ledger["outside"]) == 2


@pytest.mark.parametrize(
    ("row", "flags", "cause"),
    [
        ("13,01101,f,1", "--domain-is-public", "two parents"),
        ("13,01101,f,1", PUBLIC, "two parents"),
        ("01,01102,f,9", PUBLIC, "duplicate of the cell in row 4"),
        ("01,01102,m,-1", PUBLIC, "negative"),
        ("01,01102,m,2.5", PUBLIC, "fractional"),
        ("01,01102,m,X", PUBLIC, "not a plain number"),
        ("01,01102,m,1.000", PUBLIC, "not a plain number"),
        ("01,,m,1", PUBLIC, "'city' is missing"),
        ("01,1102,m,1", PUBLIC, "leading zeros"),
        ("01,01102,?,1", PUBLIC, "not among the public categories"),
    ],
)
def test_a_faulty_row_is_named(capsys, row, flags, cause):
    Path("in.csv").write_text(CELLS + row)
    assert run(f"--count n {flags}") == 1
    message = capsys.readouterr().err
    assert "in.csv, row 6" in message and cause in message and not Path("out").exists()


def test_what_is_public_is_shown_before_anything_is_spent(capsys, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(PrivateCounts, "release", interrupt)
    assert run(f"{PUBLIC} --invariant total") == 130
    shown = capsys.readouterr().out
    facts = ("utf-8", "separator ','", "header in row 1", "areas.csv: pref (2), city (4)")
    assert all(fact in shown for fact in (*facts, "kinds.csv: m, f, =x", "exact total"))


def test_earlier_releases_are_added_up(capsys):
    assert run(f"{PUBLIC} --epsilon 1 -o first") == 0
    assert run(f"{PUBLIC} --epsilon 2 --previous first/ledger.json first/ledger.json") == 0
    assert "With 1 earlier, the total epsilon is 3." in capsys.readouterr().out


@pytest.mark.parametrize(("label", "written"), [("女", "女"), ("+ve", "'+ve"), ("-Inf", "'-Inf")])
def test_the_output_opens_rightly_in_a_spreadsheet(label, written):
    Path("in.csv").write_text(CELLS.replace(",f,", f",{label},"), encoding="utf-8")
    assert run("--count n --domain-is-public") == 0
    for name in ("counts", "measurements"):
        assert Path(f"out/{name}.csv").read_bytes().startswith(b"\xef\xbb\xbf") == (label == "女")
        assert written in set(read(name)["sex"])


def test_too_many_cells_are_refused_before_they_are_made(capsys):
    rows = [f"{n % 9},{n},{n % 985},{n % 986}" for n in range(1000)]
    Path("in.csv").write_text("\n".join(["pref,city,sex,job", *rows]))
    assert run("--by sex job --domain-is-public") == 1
    assert "the limit is 300,000,000" in capsys.readouterr().err


def test_local_codes_may_repeat():
    Path("in.csv").write_text("pref,city,sex\n01,001,f\n13,001,f\n13,001,f\n")
    assert run("--domain-is-public --local-codes") == 0
    assert read("counts")["count"].tolist() == list("31212")


def test_an_earlier_release_is_never_overwritten(capsys):
    assert run(PUBLIC) == 0
    before = Path("out/counts.csv").read_bytes()
    assert run(f"--count n {PUBLIC}") == 1
    assert "exists" in capsys.readouterr().err and Path("out/counts.csv").read_bytes() == before


def test_dataframes_give_the_same_table_whatever_their_order():
    rows = pd.read_csv("in.csv", dtype={"pref": str, "city": str})
    settings = {"levels": ["pref", "city"], "by": ["sex"], "count": "n", "domain_is_public": True}
    frames = [
        PrivateCounts(1).release(tabulate(each, **settings), seed=0).to_frame()
        for each in (rows, rows[::-1])
    ]
    pd.testing.assert_frame_equal(*frames)
    assert frames[0]["city"].isna().sum() == 6
