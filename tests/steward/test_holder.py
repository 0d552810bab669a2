"""No name is published that the holder has not confirmed, and no unit is guessed."""

import io
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from privtab import PrivtabError
from privtab.cli import main
from privtab.data import Categories
from privtab.data.reader.text_table import read_text_table
from privtab.privacy import journal
from privtab.steward import draft_schema, release, releasing

pytestmark = pytest.mark.usefixtures("brief")
BODY = "ash,flu\nbirch,cold\n" * 150
COUNTS = "counts in.csv --levels town --domain-is-public --epsilon 9"
RELEASE = "release in.csv --epsilon 9 --rows 5"


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(releasing, "publish", lambda *_: None)
    monkeypatch.setattr("privtab.commands.tables._print_findings", lambda _: 0)
    Path("in.csv").write_text(f"town,illness\n{BODY}")


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def talk(monkeypatch):
    """Run a command in a terminal. Gives its status, the screen, and its ledger."""

    def run(command, *answers):
        keyboard, screen = Terminal("".join(f"{each}\n" for each in answers)), Terminal()
        folder = Path(f"out{len(os.listdir())}")
        with monkeypatch.context() as patch:
            for name, stream in {"stdin": keyboard, "stdout": screen, "stderr": screen}.items():
                patch.setattr(sys, name, stream)
            status = main([*command.split(), "-o", str(folder)])
        assert not keyboard.read(), "a question was not asked"
        ledgers = [json.loads(path.read_bytes()) for path in folder.rglob("ledger.json")]
        return status, screen.getvalue(), ledgers[0] if ledgers else None

    return run


def test_a_query_asks_about_only_the_names_that_it_publishes(talk):
    status, screen, ledger = talk("query in.csv --epsilon 9 --by town", "y", "y")
    assert status == 0 and ledger["one_row_each"] and "illness" not in screen
    assert "The column names: 'town'" in screen and "birch" in screen


def offered(capsys):
    (line,) = [x for x in capsys.readouterr().err.splitlines() if x.startswith("  privtab ")]
    return line.strip()


def test_answers_are_asked_for_once_and_lapse_with_the_facts(talk):
    status, screen, ledger = talk(RELEASE, "", "maybe", "Y", "yes")
    assert status == 0 and "'town', 'illness'" in screen.partition("[y/n]")[0]
    assert ledger["one_row_each"] and "header in row 1" in ledger["outside"][-2]
    assert talk(COUNTS)[2]["total"]["epsilon"] == 18
    Path("in.csv").write_text(f"town,illness\n{BODY}{BODY}")
    assert talk(COUNTS)[0] == 0
    for changed in (f"town,Ada\n{BODY}", f"A title\n\ntown,illness\n{BODY}"):
        Path("in.csv").write_text(changed)
        assert talk(COUNTS)[0] == 1
    assert main([*COUNTS.split(), "-o", "script"]) == 1


def test_the_names_of_a_count_do_not_confirm_the_others(talk):
    assert "illness" not in talk(COUNTS, "y", "y")[1]
    status, screen, _ = talk(RELEASE, "n")
    assert status == 1 and "--header-row 0" in screen and "No budget was spent" in screen
    assert len(journal.datasets()[0].entries) == 1


def test_several_rows_per_person_are_asked_about_and_remembered(talk):
    rows = "".join(f"ash,p{n // 3}\n" for n in range(300))
    Path("in.csv").write_text(f"town,patient\n{rows}")
    assert talk(COUNTS, "y", "n", "")[0] == 1
    assert "'patient' repeats" in talk(COUNTS, "y", "y")[1].partition("different person?")[0]
    ledger = talk(COUNTS, "n", "who", "patient", "two", "0", "2")[2]  # a doubt is asked again
    assert ledger["person"] == "patient" and "At most 2" in ledger["outside"][-1]
    assert talk(COUNTS)[2]["person"] == "patient"


def test_one_person_among_names_is_pointed_out_before_the_question(talk):
    rows = [f"ash,Person {n},{n}.5" for n in range(500)] + ["ash,Ada Byron,0"] * 60
    Path("in.csv").write_text("\n".join(["town,name,pay", *rows]))
    before = talk(COUNTS, "y", "y")[1].partition("different person?")[0]
    assert "'Ada Byron' in 60" in before and "'pay'" not in before


def test_flags_leave_nothing_to_ask(talk):
    assert talk(f"{COUNTS} --one-row-each")[0] == 0
    Path("in.csv").write_text("town,n\nash,5\nbirch,7\n")
    assert talk(f"{COUNTS} --count n")[2]["one_row_each"]


@pytest.mark.parametrize(
    "top", ["Ada Byron,gout", "# town,illness\nAda Byron,gout", ",0\nAda Byron,gout"]
)
def test_a_person_is_never_taken_for_the_header(top, capsys):
    Path("in.csv").write_text(f"{top}\n{BODY}")
    assert main([*RELEASE.split(), "--one-row-each"]) == 1
    with pytest.raises(PrivtabError):
        release("in.csv", epsilon=9, one_row_each=True, seed=0)
    assert os.listdir() == ["in.csv"] and not journal.datasets()


def test_the_refusal_offers_a_command_that_runs(capsys):
    name = "-it's $HOME.csv"
    Path(name).write_bytes(f"Survey\n\n町,病名\n{BODY}".replace("ash", "東京").encode("cp932"))
    assert main(["release", "--epsilon", "9", "--rows", "5", "-o", "a b", "--", name]) == 1
    command = shlex.split(offered(capsys))
    assert command[-7:] == [*"--header-row 3 --encoding cp932 --one-row-each --".split(), name]
    assert not journal.datasets() and main(command[1:]) == 0
    ledger = json.loads(Path("a b/public/ledger.json").read_bytes())
    assert "encoding cp932; header in row 3" in ledger["outside"][-2]


def test_a_file_name_that_is_not_utf_8_is_offered_and_saved(capsys):
    name = os.fsdecode(b"caf\xe9.csv")
    os.rename("in.csv", name)
    assert main(["release", name, "--epsilon", "9", "--rows", "5"]) == 1
    words = subprocess.check_output(["bash", "-c", f"printf '%s\\n' {offered(capsys)}"])
    assert main(os.fsdecode(words).splitlines()[1:]) == 0
    assert len(list(Path().glob("caf*-release/p*/*/case.json"))) == 1
    assert main(["budget"]) == 0 and "caf\\xe9.csv" in capsys.readouterr().out


def test_a_sheet_that_was_picked_must_be_stated(capsys):
    with pd.ExcelWriter("in.xlsx") as book:
        pd.DataFrame({"about": ["notes"]}).to_excel(book, sheet_name="Notes", index=False)
        pd.read_csv("in.csv").to_excel(book, sheet_name="All rows", index=False)
    assert main([*COUNTS.replace("csv", "xlsx").split(), "--one-row-each", "-o", "out"]) == 1
    assert offered(capsys).endswith("-o out --sheet 'All rows'")


def test_names_need_no_flag_if_the_format_or_a_schema_gives_them_all():
    pd.read_csv("in.csv").to_parquet("in.parquet")
    asked = {"epsilon": 9, "one_row_each": True, "rows": 5, "seed": 0}
    part = {"town": Categories(("ash", "birch"))}
    for table, given in [("in.parquet", {}), ("in.csv", {"schema": part, "target": "illness"})]:
        assert list(release(table, **asked, **given).synthetic) == ["town", "illness"]
    for table in ("in.csv", read_text_table("in.csv")):
        for schema in (part, draft_schema("in.csv")):  # a draft has its names from the file
            with pytest.raises(PrivtabError, match="give header_row=1"):
                release(table, **asked, schema=schema)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"header_row": 1}, "State whom a row stands for"),
        ({"header_row": 1, "seed": 0}, "State whom a row stands for"),
        ({"header_row": 1, "one_row_each": "no"}, "State whom a row stands for"),
        ({"header_row": 1, "one_row_each": True, "person": "town", "max_rows": 1}, "either"),
        ({"header_row": 2, "one_row_each": True}, "not read with header_row=2"),
    ],
)
def test_python_needs_the_same_statements(options, message):
    with pytest.raises(PrivtabError, match=message):
        release(read_text_table("in.csv"), epsilon=9, **options)


def test_a_closed_pipe_loses_no_release(monkeypatch):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        patch.setattr(sys, "stderr", pipe)
        assert main([*RELEASE.split(), "--one-row-each", "--header-row", "1", "-o", "out"]) == 0
    assert Path("out/public/synthetic.csv").exists()


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
@pytest.mark.parametrize(
    ("writer", "name", "saved"),
    [
        ("numpy.savez", "out/public/model.npz", "Nothing was saved in out."),
        ("privtab.report.case.Case.save", "out/private/real.parquet", "out/public is complete"),
    ],
)
def test_a_stopped_write_names_the_file_what_was_saved_and_the_cost(
    failure, writer, name, saved, monkeypatch, capsys
):
    def fail(*given, **_):
        for folder in (each for each in given if isinstance(each, Path)):
            (folder / "real.parquet").write_bytes(b"half")
        raise failure(28, "full")

    monkeypatch.setattr(writer, fail)
    assert main([*RELEASE.split(), "--one-row-each", "--header-row", "1", "-o", "out"]) != 0
    said = capsys.readouterr().err
    assert name in said and saved in said and "Epsilon 9 was spent" in said
    assert "Errno" not in said and "fits are kept" not in said and ".privtab-" not in said
    assert Path("out/public/model.npz").exists() == ("complete" in saved)
