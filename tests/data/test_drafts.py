import stat
from dataclasses import replace

import pandas as pd
import pytest

from privtab import PrivtabError
from privtab.columns.inspection import inspect_fields
from privtab.data.reader.text_table import text_table
from privtab.data.schema.table_schema import TableSchema, public_part, skipped_note
from privtab.steward import draft_schema

PEOPLE = pd.DataFrame(
    {
        "id": [f"P{n}" for n in range(40)],
        "note": [f"seen on ward {n}" for n in range(40)],
        "age": range(20, 300, 7),
        "day": ["01/02/2024", "03/04/2024"] * 20,
    }
)
OLD = "format: 1\npublic: false\ncolumns:\n  id: {kind: identifier}\n  age: {kind: number%s}\n"
OLD_ADVICE = "# A draft is made from private rows: each entry may describe a single person.\n"
BOUNDS = ", low: 3, high: 97"


@pytest.fixture(scope="module")
def draft():
    return draft_schema(PEOPLE, dates="dmy")


def used(text):
    return list(public_part(TableSchema.from_yaml(text)).columns)


def test_no_entry_counts_while_it_has_its_mark(draft):
    assert [draft.columns[name].kind for name in ("id", "note")] == ["identifier", "text"]
    text = draft.to_yaml()
    assert "format: 3" in text and used(text) == used(f"{text}public: true\n") == []
    for schema in (draft, draft.declared_public(), TableSchema(dict(draft.columns), public=True)):
        assert not public_part(schema).columns and "id, note, age, day" in skipped_note(schema)


def test_an_entry_counts_once_its_own_mark_is_gone(draft):
    assert used(draft.to_yaml().replace("age: {draft: true, ", "age: {")) == ["age"]
    assert list(public_part(draft.declared_public("note")).columns) == ["note"]
    assert skipped_note(draft.declared_public(*PEOPLE)) is None


def test_a_drafted_order_of_dates_does_not_lift_the_refusal(draft):
    with pytest.raises(PrivtabError, match="--dates dmy"):
        inspect_fields(text_table(PEOPLE, "t"), draft)


def test_a_draft_s_file_is_its_owner_s_alone(draft, tmp_path):
    draft.write(path := tmp_path / "schema.yml")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600 and TableSchema.read(path) == draft
    closed = replace(draft, public=False)
    assert TableSchema.from_yaml(closed.to_yaml()) == closed


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (OLD_ADVICE + OLD % BOUNDS, []),
        (OLD % BOUNDS, ["id"]),
        (OLD_ADVICE + OLD % "", ["id", "age"]),
        (OLD_ADVICE + OLD.replace("false", "true") % BOUNDS, ["id", "age"]),
        ("format: 2\ncolumns: {age: {kind: number, low: 0, high: 9}}", []),
    ],
    ids=["unedited", "hand-written", "edited", "public", "format 2"],
)
def test_older_schemas_mean_what_they_meant_unless_they_are_unedited_drafts(text, names):
    assert used(text) == names
