import pandas as pd
import pytest

from privtab import PrivtabError
from privtab.data import Categories, Quantity, load_adult, load_cardio, load_task, split


def test_adult_has_its_documented_complete_rows():
    adult = load_adult()
    assert adult.shape == (45_222, 14)
    assert adult["income"].value_counts().to_dict() == {"<=50K": 34_014, ">50K": 11_208}


def test_cardio_has_its_documented_rows():
    cardio = load_cardio()
    assert cardio.shape == (70_000, 12)
    assert cardio["cardio"].eq("1").sum() == 34_979


@pytest.mark.parametrize("name", ["adult", "cardio"])
def test_a_public_schema_lists_every_column_and_category(name):
    task = load_task(name)
    assert list(task.schema) == list(task.train)
    for column, values in task.train.select_dtypes(object).items():
        assert set(values) <= set(task.schema[column].values)


def test_split_puts_each_row_in_one_part():
    parts = split(pd.DataFrame({"id": range(100)}), (0.7, 0.1, 0.2), seed=0)
    assert [len(part) for part in parts] == [70, 10, 20]
    assert sorted(pd.concat(parts)["id"]) == list(range(100))


@pytest.mark.parametrize(
    "bad",
    [
        lambda: split(pd.DataFrame({"a": [1]}), (0.5, 0.6), seed=0),
        lambda: load_task("iris"),
        lambda: Quantity(5, 1),
        lambda: Quantity(0, float("inf")),
        lambda: Categories(("a", "a")),
        lambda: Categories("ab"),
        lambda: Categories((None,)),
    ],
)
def test_bad_input_is_refused(bad):
    with pytest.raises(PrivtabError):
        bad()
