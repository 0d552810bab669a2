"""What `tabulate` and its command refuse, and tell the holder, about the roles of columns."""

import pandas as pd
import pytest

from privtab import PrivtabError
from privtab.census import tabulate
from privtab.cli import main

VISITS = pd.DataFrame({"town": ["a", "b", "b"] * 30, "patient_id": [*range(45)] * 2})


@pytest.mark.parametrize(
    ("roles", "cause"),
    [
        ({"levels": []}, "one or more levels"),
        ({"levels": ["town"], "by": ["town"]}, "each column one role"),
        ({"levels": ["town"], "count": "town"}, "each column one role"),
        ({"levels": ["town"], "by": ["count"]}, "its own column 'count'"),
    ],
)
def test_clashing_roles_are_refused(roles, cause):
    with pytest.raises(PrivtabError, match=cause):
        tabulate(VISITS, **roles, domain_is_public=True)


@pytest.mark.parametrize(
    ("unit", "note"),
    [({}, "'patient_id' repeats"), ({"person": "patient_id", "max_rows": 1}, "45 of 90 rows")],
)
def test_a_note_on_people_is_a_warning_at_the_caller(unit, note):
    with pytest.warns(UserWarning, match=note) as caught:
        tabulate(VISITS, levels=["town"], domain_is_public=True, **unit)
    assert [each.filename for each in caught] == [__file__]


@pytest.mark.parametrize(
    ("unit", "note"),
    [("--one-row-each", "'patient_id' repeats"), ("--person patient_id --max-rows 1", "45 of 90")],
)
def test_the_command_prints_that_note_once(unit, note, tmp_path, monkeypatch, capsys, recwarn):
    monkeypatch.chdir(tmp_path)
    VISITS.to_csv("in.csv", index=False)
    flags = f"--levels town --domain-is-public --header-row 1 --epsilon 1 {unit}"
    assert main(["counts", "in.csv", "-o", "out", *flags.split()]) == 0
    assert "".join(capsys.readouterr()).count(note) == 1
    assert not [each for each in recwarn if note in str(each.message)]
