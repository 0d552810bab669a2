"""`counts` and `query` give the same in memory, on a folder, and on Dask."""

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from privtab import PrivtabError
from privtab.census import PrivateCounts, tabulate
from privtab.cli import main
from privtab.data.reader import large, read_text_table
from privtab.data.reader.folders import distinct, folder
from privtab.data.reader.rows import Table
from privtab.privacy import journal
from privtab.queries.ground import formats
from privtab.steward import query

AREAS = {"levels": ["pref", "town"], "by": ["sex"]}
FLAGS = "--levels pref town --by sex --epsilon 1".split()
QUESTIONS = [
    {"by": "pref", "bands": {"age": [20, 40]}, "count": True, "mean": "pay", "median": "pay"},
    {"levels": ["pref", "town"], "sum": "pay"},
    {"ols": "pay ~ age + sex"},
]


@pytest.fixture(autouse=True)
def small_batches(monkeypatch, tmp_path):
    monkeypatch.setattr(folder, "BATCH_ROWS", 1500)
    monkeypatch.setattr(folder, "_SAMPLE_CELLS", 3000)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with LocalCluster(n_workers=1, threads_per_worker=2, **options) as own:
        yield own


@pytest.fixture
def people():
    rng, size = np.random.default_rng(0), 9000
    town = np.sort(rng.integers(0, 9, size))
    columns = {
        "pref": [f"{each // 3:02}" for each in town],
        "town": town,
        "sex": rng.choice(["f", "m"], size),
        "age": rng.integers(0, 90, size),
        "pay": np.where(rng.random(size) < 0.05, np.nan, rng.lognormal(5, 1, size)),
        "home": rng.integers(0, 3000, size),
    }
    return pd.DataFrame(columns)


def saved(people, name="people"):
    """In Hive's manner, so that the folder has the rows in their order."""
    options = {"basename_template": "part-{i}.parquet", "row_group_size": 700, "use_threads": False}
    people.to_parquet(name, partition_cols=["pref"], index=False, **options)
    return name


@pytest.mark.parametrize("unit", [{"one_row_each": True}, {"person": "home", "max_rows": 2}])
def test_seeded_answers_are_the_same_wherever_they_are_summed(people, cluster, unit):
    asked = {"epsilon": 8, "questions": QUESTIONS, "seed": 1, **unit}
    held, address = query(people, **asked), cluster.scheduler_address
    assert held["low"].notna().sum() > 30
    pd.testing.assert_frame_equal(query(saved(people), **asked), held, check_exact=True)
    before = cluster.scheduler.n_tasks
    on_dask = query("people", scheduler=address, **asked)
    pd.testing.assert_frame_equal(on_dask, held, check_exact=True)
    assert cluster.scheduler.n_tasks > before + 10


def test_seeded_counts_are_the_same_wherever_they_are_summed(people, cluster, monkeypatch):
    def released(rows, **more):
        table = tabulate(rows, **AREAS, domain_is_public=True, **more)
        assert table.counts.ravel().tolist() == people.groupby(["town", "sex"]).size().tolist()
        return [each.tolist() for each in PrivateCounts(1).release(table, seed=3).by_level]

    people.rename(columns=str.upper).to_parquet("one.parquet")
    monkeypatch.setattr(large, "_HELD_ROWS", 100)
    assert released(people) == released(saved(people)) == released("one.parquet")
    assert released(people) == released("people", scheduler=cluster.scheduler_address)


def test_a_worker_that_is_lost_changes_no_sum(people, cluster):
    table = large.read_table(saved(people), [], scheduler=cluster.scheduler_address)
    sums = table.folder.partial_sums(["age"], len)
    first = next(sums)
    with Client(cluster) as client:
        client.restart_workers(list(client.nthreads()))
    assert first + sum(sums) == len(people)


def test_counts_cap_a_person_across_files(people):
    table = tabulate(saved(people), **AREAS, domain_is_public=True, person="home", max_rows=2)
    assert table.counts.sum() == people["home"].value_counts().clip(upper=2).sum()


def test_the_commands_know_a_folder_by_its_path(people, tmp_path, capsys):
    assert main(["budget", saved(people), "--cap", "2.5"]) == 0
    assert (
        main(["counts", "people", *FLAGS, "--domain-is-public", "--one-row-each", "-o", "a"]) == 0
    )
    assert "folder of Parquet files" in capsys.readouterr().out
    asked = ["query", "people/", "--epsilon", "1", "--mean", "pay", "--one-row-each"]
    assert main(asked) == 0 and (tmp_path / "people-answers/public/answers.csv").exists()
    assert main([*asked, "-o", "b"]) != 0
    assert [(x.name, len(x.entries)) for x in journal.datasets()] == [(str(tmp_path / "people"), 2)]


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("town", 77, "row {row}: town '77' is not in the geography"),
        ("town", 0, "row {row}: town '0' has two parents"),
        ("sex", None, "row {row}: 'sex' is missing"),
        ("sex", "x", "row {row}: sex 'x' is not among the public categories"),
    ],
)
def test_a_fault_in_the_last_row_is_named_with_its_file(people, column, value, message):
    lists = {"geography": people[["pref", "town"]].drop_duplicates()}
    people.loc[len(people) - 1, column] = value
    message = "pref=02/part-0.parquet, " + message.format(row=(people["pref"] == "02").sum())
    with pytest.raises(PrivtabError, match=message):
        tabulate(saved(people), **AREAS, **lists, categories={"sex": ["f", "m"]})


def test_cells_that_repeat_or_add_up_are_refused_across_files(people):
    cells = people.groupby(["pref", "town", "sex", "age"]).size().reset_index(name="n")
    asked = AREAS | {"by": ["sex", "age"], "count": "n", "domain_is_public": True}
    assert tabulate(saved(cells), **asked).counts.sum() == len(people)
    both = cells.groupby(["pref", "town", "age"])["n"].sum().reset_index().assign(sex="z")
    with pytest.raises(PrivtabError, match="sex 'z' is the sum of 'f', 'm'"):
        tabulate(saved(pd.concat([cells, both]), "totals"), **asked)
    folder.BATCH_ROWS = 100
    saved(cells[:1], "people/zz")
    with pytest.raises(PrivtabError, match=r"zz/pref=00/part-0\.parquet, row 1: a duplicate"):
        tabulate("people", **asked)


def test_values_beyond_the_sample_are_seen_before_anything_is_spent(people, monkeypatch):
    people.loc[len(people) - 1, "sex"] = "x"
    asked = {"epsilon": 1, "one_row_each": True}
    with pytest.raises(PrivtabError, match="'sex' has 3"):
        query(saved(people), logit="sex ~ age", **asked)
    assert not journal.datasets()
    with pytest.raises(PrivtabError, match="Fewer than 20 rows have 'x'"):
        query("people", share="sex=x", **asked)
    with pytest.raises(PrivtabError, match="'pay' has over 1,000 different values"):
        distinct.distinct(large.read_table("people", []).folder, ["pay"], 1000)


def test_a_person_who_repeats_only_in_other_files_is_noticed(people, capsys):
    ids = np.arange(len(people))
    ids[-1] = ids[0]
    tabulate(saved(people.assign(person_id=ids)), **AREAS, domain_is_public=True)
    assert "'person_id' repeats, up to 2 times" in capsys.readouterr().err


def test_the_rows_of_a_folder_are_no_public_geography(people):
    with pytest.raises(PrivtabError, match="holds the rows of people"):
        tabulate(saved(people), levels="town", geography=people)


def test_the_times_of_a_large_table_are_learned_without_their_texts(people, monkeypatch):
    monkeypatch.setattr(formats, "_MANY_ROWS", 1000)
    monkeypatch.setattr(large.FolderRows, "tally", None)
    people["born"] = pd.Timestamp("1990") + pd.to_timedelta(np.arange(9000) * 20.5, "h")
    answers = query(saved(people), epsilon=50, one_row_each=True, bands={"born": ["2000-01-01"]})
    assert answers["estimate"][0] == pytest.approx((people["born"] < "2000").sum(), abs=2)


def test_a_file_that_starts_with_gaps_is_judged_by_all_its_rows(people):
    people["pay"] = people["pay"].where(people["age"] >= 60)
    people.sort_values("age").to_parquet("one.parquet")
    pay = large.read_table(".", ["pay"]).cells["pay"]
    assert len(pay) < 1000
    assert (pay != "").mean() == pytest.approx(people["pay"].notna().mean(), abs=0.06)


def test_a_scheduler_needs_parquet(people):
    people.to_csv("people.csv", index=False)
    for table in people, "people.csv":
        with pytest.raises(PrivtabError, match="needs the path of a Parquet file"):
            query(table, epsilon=1, one_row_each=True, scheduler="unused")


def test_other_commands_read_a_folder_whole(people):
    cells = Table.of(saved(people)).text.cells
    pd.testing.assert_frame_equal(cells, Table.of(people).text.cells, check_like=True)
    with pytest.raises(PrivtabError, match=r"people: .* over the limit of 1,000 rows"):
        read_text_table("people", most_rows=1000)
