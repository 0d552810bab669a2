"""What a holder sees of `query`. The intervals themselves are tested in tests/queries."""

import json
import os
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from privtab import PrivtabError
from privtab.cli import main
from privtab.data import Categories
from privtab.privacy import journal
from privtab.steward import estimate, query, refit
from privtab.steward.answers import files

SCHEMA = """
public: true
columns:
  state: {kind: category, values: ['01', NA, 東京, unseen]}
  age: {kind: number, low: 0, high: 110}
  ill: {kind: category, values: ['no', 'yes']}
"""
STATED = "people.csv --epsilon 4 --one-row-each"
FILES = ["README.md", "answers.csv", "answers.svg", "answers.xlsx", "ledger.json", "log.npz"]


@pytest.fixture(autouse=True)
def table(people, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = np.arange(len(people))
    table = people.assign(
        patient=[f"P{each // 3:04}" for each in rows],
        mail=[f"someone{each}@example.org" for each in rows],
        seen=(pd.Timestamp("2024-01-01") + pd.to_timedelta(rows % 366, "D")).strftime("%d/%m/%Y"),
        note="a",
        blank="",
        dose=np.where(rows % 10, rows.astype(str), "see notes"),
    )
    table.to_csv("people.csv", index=False)
    Path("s.yml").write_text(SCHEMA)
    return table


def run(words):
    return main(["query", *shlex.split(words)])


def saved(folder="out"):
    texts = dict.fromkeys(["state", "age", "seen", "column", "note"], str)
    blanks = {name: [""] for name in files.NUMBERS}
    return pd.read_csv(
        f"{folder}/public/answers.csv", dtype=texts, keep_default_na=False, na_values=blanks
    )


def spent():
    return sum(each.epsilon for each in journal.datasets())


def test_a_query_answers_and_publishes_only_what_it_used(table, capsys):
    asked = "--by state age --bands age 40 --mean 'weight (kg)' --median 'weight (kg)'"
    assert run(f"{STATED} --schema s.yml {asked} --level 0.999 -o out") == 0
    answers, screen = saved(), capsys.readouterr().out
    assert (os.listdir("out"), sorted(os.listdir("out/public"))) == (["public"], FILES)
    assert ",".join(answers) == "state,age,statistic,column,estimate,low,high,note"
    bands = np.where(table["age"] < 40, "under 40", "40 and over")
    real = table.groupby(["state", bands])["weight (kg)"].agg(["mean", "median"]).stack()
    found = answers.set_index(["state", "age", "statistic"]).loc[real.index]
    assert np.median(abs(found["estimate"] - real)) < 1.5 and (found["low"] < found["high"]).any()
    assert "unseen" in set(answers["state"]) and "under 40" in screen
    assert "Spent epsilon 4 " in screen and spent() == 4
    public = b"".join(path.read_bytes() for path in Path("out/public").iterdir())
    assert not [name for name in (b"smokes", b"patient", b"example.org") if name in public]
    pd.testing.assert_frame_equal(estimate("out", level=0.999), answers, check_dtype=False)
    with pytest.raises(PrivtabError, match="`estimate` gives them again"):
        refit("out/public")


def test_without_a_terminal_it_prints_the_command_that_works(capsys):
    assert run("people.csv --epsilon 1 --logit 'ill ~ smokes' -o out") == 1
    (line,) = [x for x in capsys.readouterr().err.splitlines() if x.startswith("  privtab ")]
    assert not spent() and main(shlex.split(line)[1:]) == 0
    assert list(saved()["column"]) == ["Intercept", "smokes=yes"]
    assert saved()["note"].str.startswith("ill ~ smokes.").all()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--mean Agee", "no column 'Agee'. Did you mean 'age'?"),
        ("--sum smokes", "'smokes' holds text, such as"),
        ("--sum seen", "'seen' holds dates"),
        ("--ols 'ill ~ age'", "no linear regression"),
        ("--bands smokes 3", "no bands of numbers"),
        ("--bands seen 2024", "no bands of numbers"),
        ("--bands age 2024-01-01", "no bands of dates"),
        ("--bands age 20 --bands age 30", "twice"),
        ("--by mail", "like an identifier"),
        ("--logit 'ill ~ mail'", "like an identifier"),
        ("--by 'weight (kg)'", "--bands 'weight (kg)' 20"),
        ("--mean blank", "'blank' is empty"),
        ("--by note", "their own column 'note'"),
        ("--logit 'state ~ age'", "Name the event, as in 'state=01 ~"),
        ("--logit 'ill ~ C(state, base=Tokyo)'", "no value 'Tokyo'"),
        ("--share ill=Yes --schema s.yml", "list for 'ill' has no value 'Yes'. Did you mean 'yes'"),
        ("--level 95", "such as 0.9 for 90%"),
        ("--quantile age", "no numbers for 'age'"),
        ("--questions absent.yml", "no such file"),
        ("--epsilon 0", "above 0"),
        ("--count -o people.csv", "not an empty folder"),
        ("--count -o people.csv/out", "not a writable folder"),
        (f"--bands age {' '.join(map(str, range(999)))} --bands seen "
         + " ".join(f"{year}-01-01" for year in range(1900, 2024)), "limit is 100,000"),
    ],
    ids=lambda text: text[:30],
)  # fmt: skip
def test_a_fault_is_refused_before_anything_is_spent(flags, message, capsys):
    assert run(f"{STATED} {flags}") == 1
    said = capsys.readouterr().err
    assert message in said and "No budget was spent." in said
    assert not spent() and sorted(os.listdir()) == ["people.csv", "s.yml"]


@pytest.mark.parametrize("patients", [0, 1, 19])
def test_whether_a_query_runs_does_not_show_that_a_rare_value_occurs(patients):
    table = pd.DataFrame({"diagnosis": ["cold", "flu"] * 500 + ["rare"] * patients})
    asked = {"epsilon": 1, "one_row_each": True, "share": "diagnosis=rare", "seed": 0}
    with pytest.raises(PrivtabError, match="'rare'"):
        query(table, **asked)
    listed = {"diagnosis": Categories(("cold", "flu", "rare"))}
    assert query(table, schema=listed, **asked)["high"].item() < 0.05


def test_an_ambiguous_decimal_mark_is_asked_for(capsys):
    Path("people.csv").write_text("pay;team\n" + "1.200;a\n2.400;b\n" * 500)
    assert run(f"{STATED} --mean pay -o out") == 1 and "--decimal" in capsys.readouterr().err
    assert not spent() and run(f"{STATED} --mean pay --decimal , -o out") == 0
    assert saved()["estimate"].item() == pytest.approx(1800, rel=0.2)


def test_a_column_that_is_not_asked_about_can_put_the_mark_in_doubt(capsys):
    Path("people.csv").write_text("pay\thours\n" + "1.200\t7,5\n2.400\t8,25\n" * 500)
    assert run(f"{STATED} --mean pay") == 1 and "--decimal" in capsys.readouterr().err
    assert run(f"{STATED} --mean hours") == 0


def test_many_numbers_with_many_rows_each_are_codes():
    towns = pd.DataFrame({"town": np.arange(13_000, 13_250).repeat(60)})
    assert len(query(towns, epsilon=4, one_row_each=True, by="town", seed=0)) == 250


def test_a_person_keeps_a_few_rows_and_is_no_group(table, capsys):
    unit = {"person": "patient", "max_rows": 2, "epsilon": 8, "seed": 0}
    assert query(table, **unit, output="out")["estimate"].item() == pytest.approx(2000, abs=5)
    assert "1,000 of 3,000 rows were dropped" in capsys.readouterr().err
    assert json.loads(Path("out/public/ledger.json").read_bytes())["person"] == "patient"
    with pytest.raises(PrivtabError, match="tells people apart"):
        query(table, **unit, by="patient")
    with pytest.raises(PrivtabError, match="whom a row stands for"):
        query(table, epsilon=1)


def test_queries_of_other_columns_add_up_under_one_cap(table, capsys):
    for name in ("ill", "smokes"):
        query(table, epsilon=1, one_row_each=True, by=name, output=name)
    (known,) = journal.datasets()
    assert json.loads(Path("smokes/public/ledger.json").read_bytes())["total"]["epsilon"] == 2
    assert main(["budget", "them", "--cap", "6"]) == 0 and known.epsilon == 2
    flags = f"{STATED} --dataset them --previous smokes/public/ledger.json"
    assert (run(f"{flags} -o a"), run(f"{flags} -o b")) == (0, 1)
    said = capsys.readouterr()
    assert "total epsilon is 6" in said.out and "over its cap of 6" in said.err


def test_a_large_delta_is_warned_of(capsys):
    assert run(f"{STATED} --by state --delta 0.001") == 0
    assert "delta should be well below" in capsys.readouterr().err


def test_the_holder_is_told_of_values_that_are_not_used(capsys):
    Path("s.yml").write_text(SCHEMA.replace("NA, ", ""))
    assert run(f"{STATED} --by state --mean dose --schema s.yml -o out") == 0
    said = capsys.readouterr().err
    assert "'state' has gaps or categories that its schema lacks" in said
    assert "'dose' has text that is no number, such as 'see notes', in about 10%" in said
    assert list(saved()["state"]) == ["01", "東京", "unseen"]


def test_dates_are_spelled_as_their_column_does():
    asked = {"bands": {"seen": "2024-07-01"}, "median": "seen", "seed": 0}
    answers = query("people.csv", epsilon=20, one_row_each=True, **asked)
    assert list(answers["seen"]) == ["before 01/07/2024", "01/07/2024 and later"]
    medians = pd.to_datetime(answers["estimate"], format="%d/%m/%Y")
    assert (abs(medians - pd.to_datetime(["2024-03-27", "2024-09-30"])).dt.days < 10).all()


def test_a_failure_after_spending_keeps_the_measurements(monkeypatch, capsys):
    def stop(*_):
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(files, "answered", stop)
        assert run(f"{STATED} --by ill -o out") == 1
    said = capsys.readouterr().err
    assert "`privtab estimate out --level 0.95`" in said and "Epsilon 4 was spent" in said
    assert estimate("out")["estimate"].sum() == pytest.approx(3000, abs=30)
    assert run(f"{STATED} --by ill -o out") == 1 and spent() == 4
    assert "`privtab estimate out` answers from it" in capsys.readouterr().err
