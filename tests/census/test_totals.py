import numpy as np
import pandas as pd
import pytest

from privtab import PrivtabError
from privtab.census import tabulate

LEVELS = ["city", "town"]
AGES = [f"{age}-{age + 9}" for age in range(0, 60, 10)]


def cells(counts=None, towns=10):
    rows = [(f"c{t % 2}", f"t{t}", s, a) for t in range(towns) for s in "fm" for a in AGES]
    table = pd.DataFrame(rows, columns=[*LEVELS, "sex", "age"])
    return table.assign(n=counts or np.random.default_rng(0).poisson(20, len(table)))


def summed(table, *keys):
    return table.groupby(list(keys), as_index=False, sort=False)["n"].sum()


def with_sum(table, where=None, **labels):
    parts = table if where is None else table.query(where)
    sums = summed(parts.assign(**labels), *table.columns.drop("n"))
    return pd.concat([table, sums])


def count(table, **options):
    by = [name for name in ("sex", "age") if name in table]
    options = {"domain_is_public": True, "local_codes": True, "count": "n"} | options
    return tabulate(table, levels=LEVELS, by=by, **options)


def one_city(*people, last="z"):
    towns = [*(f"t{place}" for place in range(len(people) - 1)), last]
    return pd.DataFrame({"city": "c", "town": towns, "n": people})


@pytest.mark.parametrize("column", ["city", "town", "sex", "age"])
@pytest.mark.parametrize("label", ["総数", "OVERALL", "99"])
@pytest.mark.parametrize("counts", [None, 500])
def test_a_total_is_refused_by_name(column, label, counts):
    with pytest.raises(PrivtabError, match=f"{column} '{label}'.* is the sum of"):
        count(with_sum(cells(counts), **{column: label}).sample(frac=1, random_state=0))


YOUNG, OLD = "age < '3'", "'3' < age < '9'"
SPARSE = cells().assign(n=lambda table: table["n"] // 22).query("n > 0")
TOWNS = summed(cells(), *LEVELS).assign(n=lambda table: table["n"] ** 2)
SUMS = {
    "omitted zeros": with_sum(SPARSE, sex="z"),
    "a subtotal": with_sum(cells(), "age in ['0-9', '30-39']", age="z"),
    "nested": with_sum(
        with_sum(with_sum(cells(), YOUNG, age="x"), OLD, age="y"), "age>'9'", age="z"
    ),
    "some towns": with_sum(cells(), "town in ['t0', 't4']", town="z"),
    "in one city alone": with_sum(cells(), "city == 'c0'", sex="z"),
    "all sexes and ages at once": with_sum(cells(), sex="z", age="z"),
    "no categories": with_sum(TOWNS, town="z"),
    "round numbers": one_city(*[1000] * 10, 10_000),
}


@pytest.mark.parametrize("case", SUMS)
def test_other_kinds_of_sum(case):
    with pytest.raises(PrivtabError, match="'z'"):
        count(SUMS[case].sample(frac=1, random_state=0))


def test_subtotals_of_one_cell_are_known_by_their_place():
    groups = np.random.default_rng(0).integers(300, 900, (8, 4))
    people = np.column_stack([groups, groups.sum(axis=1)]).ravel()
    with pytest.raises(PrivtabError, match="'z'"):
        count(one_city(*people))


@pytest.mark.parametrize("people", [(1, 1, 2), (40, 40), (480, 510, 1000)])
def test_a_label_settles_what_the_numbers_leave_open(people):
    assert count(one_city(*people)).counts.sum() == sum(people)
    with pytest.raises(PrivtabError, match="'Total'"):
        count(one_city(*people, last="Total"))


def test_public_lists_and_rows_of_people_are_no_way_round():
    table = with_sum(summed(cells(), *LEVELS, "sex"), sex="z")
    lists = {"geography": TOWNS[LEVELS], "categories": {"sex": ["f", "m", "z"]}}
    people = table.reset_index(drop=True).pipe(lambda x: x.loc[x.index.repeat(x.pop("n"))])
    for rows, options in ((table, lists), (people, {"count": None})):
        with pytest.raises(PrivtabError, match="sex 'z' is the sum of 'f', 'm'"):
            count(rows, **options)
    assert count(table, not_a_total=["z"]).counts.sum() == table["n"].sum()


@pytest.mark.parametrize(
    "table",
    [
        cells(500),
        cells().assign(n=lambda table: table.groupby(["town", "age"])["n"].transform("first")),
        cells().assign(n=lambda table: 100 * (1 + table.index % 6)),
        one_city(1000, 2000, 3000),
        one_city(300, 700, last="Total"),
        one_city(7, last="Total"),
    ],
    ids=["all equal", "couples", "steps", "round", "a kind named total", "only child"],
)
def test_honest_sums_pass(table):
    assert count(table).counts.sum() == table["n"].sum()


@pytest.mark.parametrize(("mean", "base"), [(1, 1), (5, 1), (30, 1), (1, 10)])
def test_many_small_families_add_up_by_chance(mean, base):
    towns = np.arange(1500)
    people = base * np.random.default_rng(0).poisson(mean * (1 + (towns % 3 == 0)))
    assert sum((people[::3] == people[1::3] + people[2::3]) & (people[::3] > 0)) > 10
    table = pd.DataFrame({"city": towns // 3, "town": towns, "n": people})
    assert count(table).counts.sum() == people.sum()


@pytest.mark.parametrize("hours", [cells().assign(sex="f"), cells(7.5)])
def test_amounts_are_sent_to_a_release_of_rows(hours):
    with pytest.raises(PrivtabError, match=r"number of people.*privtab release") as refusal:
        count(hours)
    assert "add" not in str(refusal.value).lower()
