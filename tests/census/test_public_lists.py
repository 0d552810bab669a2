import numpy as np
import pandas as pd
import pytest

from privtab import PrivtabError
from privtab.census import tabulate
from privtab.census.public_lists import listed_values, read_categories, read_geography
from privtab.cli import main
from privtab.data.reader.grids import Layout
from privtab.data.reader.text_table import read_text_table

RNG = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {
        "name": [f"p{n}" for n in range(201)],
        "town": [*RNG.choice(["Ash", "Birch"], 200), "Hermitage"],
        "sex": RNG.choice(["f", "m"], 201),
    }
)
TOWNS = pd.DataFrame({"town": ["Ash", "Birch", "Elm", "Hermitage"]})
SEXES = pd.DataFrame({"sex": ["f", "m"]})


def count(rows=PEOPLE, **options):
    options = {"by": ["sex"], "geography": TOWNS, "categories": SEXES.to_dict("list")} | options
    return tabulate(rows, levels=["town"], **options)


def workbook(path, **sheets):
    with pd.ExcelWriter(path) as book:
        for name, sheet in sheets.items():
            sheet.to_excel(book, sheet_name=name, index=False)
    return path


@pytest.mark.parametrize("by", [["sex"], []])
@pytest.mark.parametrize(
    "listed",
    [PEOPLE, PEOPLE[::-1], PEOPLE[["town"]], PEOPLE[60:], PEOPLE.rename(columns=str.upper)],
    ids=["itself", "reordered", "a column", "older", "capitals"],
)
def test_the_private_rows_are_no_geography(listed, by):
    with pytest.raises(PrivtabError, match=r"public --geography.*--domain-is-public"):
        count(geography=listed, by=by)


def test_nor_are_they_categories_nor_are_private_cells_a_list():
    with pytest.raises(PrivtabError, match="public --categories"):
        count(categories={"sex": PEOPLE["sex"]})
    cells = PEOPLE.value_counts("town").reset_index(name="n")
    with pytest.raises(PrivtabError, match="holds the rows of the table"):
        count(cells, geography=cells, by=[], count="n")
    assert count(cells, geography=cells[["town"]], by=[], count="n").counts.sum() == 201


@pytest.mark.parametrize(
    "listed",
    [
        TOWNS.loc[[0] * 9 + [1, 2, 3]].assign(postcode=range(12)),
        TOWNS.merge(SEXES, how="cross"),
        pd.concat([TOWNS] * 3),
        TOWNS.loc[[0, 0, 1, 2, 3]],
        TOWNS.rename(columns=str.title),
    ],
    ids=["finer", "crossed", "even", "a line twice", "another case"],
)
def test_a_public_list_may_repeat_itself(listed):
    assert count(geography=listed).counts.tolist() == count().counts.tolist()


def test_one_workbook_holds_the_rows_and_every_list(tmp_path):
    ages = pd.DataFrame({"variable": "Age", "value": ["young", "old", "older"]})
    sheets = {"notes": pd.DataFrame(), "people": PEOPLE, "areas": TOWNS.rename(columns=str.upper)}
    path = workbook(tmp_path / "all.xlsx", **sheets, sexes=SEXES, ages=ages)
    private = read_text_table(path, Layout(sheet="people"))
    assert read_geography(path, ["town"], private).cells["town"].tolist() == list(TOWNS["town"])
    lists = read_categories(path, ["sex", "age"], private)
    assert listed_values(lists, "sex") == ["f", "m"]
    assert listed_values(lists, "age") == ["young", "old", "older"]


def test_the_command_refuses_a_link_to_its_file_and_reads_one_workbook(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    PEOPLE.to_csv("people.csv", index=False)
    (tmp_path / "link.csv").symlink_to("people.csv")
    workbook("lists.xlsx", areas=TOWNS, sexes=SEXES)
    command = "counts people.csv --levels town --by sex --epsilon 1 --one-row-each -o out".split()
    assert main([*command, "--geography", "lists.xlsx", "--categories", "link.csv"]) == 1
    assert "link.csv holds the rows of people.csv" in capsys.readouterr().err
    assert main([*command, "--geography", "lists.xlsx", "--categories", "lists.xlsx"]) == 0
    assert set(pd.read_csv("out/counts.csv")["town"].dropna()) == set(TOWNS["town"])


def test_sheets_that_disagree_or_lack_the_columns_are_named(tmp_path):
    path = workbook(tmp_path / "lists.xlsx", old=TOWNS[:3], new=TOWNS)
    with pytest.raises(PrivtabError, match=r"'old' and .*'new' give different lists"):
        read_geography(path, ["town"])
    with pytest.raises(PrivtabError, match=r"No sheet has the columns \['ward'\]"):
        read_geography(path, ["ward"])


def test_a_list_that_cannot_be_read_is_told_that_no_flag_reaches_it(tmp_path):
    (path := tmp_path / "towns.csv").write_text("town\nAsh,Birch\n")
    with pytest.raises(PrivtabError, match="save this list as CSV"):
        read_geography(path, ["town"])
    with pytest.raises((PrivtabError, OSError)) as missing:
        read_geography(tmp_path / "absent.csv", ["town"])
    assert "save this list" not in str(missing.value)
