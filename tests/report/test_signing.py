"""What the one who signs relies on: the unit, the totals, the attacks and the saved tables."""

import copy
import hashlib
import json

import numpy as np
import pandas as pd
import pytest

from privtab import __version__
from privtab.common.cautions import Caution
from privtab.common.errors import PrivtabError
from privtab.common.notebook_output import collected
from privtab.data import Categories
from privtab.privacy.ledger_file import current_record
from privtab.report import Case, Question, gather, sections
from privtab.report.attacks import named_scores
from privtab.risk.identifiers import prolific_values
from privtab.steward import assess, release
from privtab.steward.readme import readme

NAMES = [f"Person {each}" for each in range(1200)]
EARLIER = {"id": "a", "epsilon": 6, "delta": 0}


def people(seed, rows=600):
    rng = np.random.default_rng(seed)
    ill = rng.choice(["no", "yes"], rows).astype(object)
    return pd.DataFrame({"pay": rng.normal(5e4, 9e3, rows), "age": rng.random(rows), "ill": ill})


def verdict_of(synthetic=None, **ledger):
    record = current_record({"delta": 1e-9, "experiment": False, "invariant": None} | ledger)
    made = people(1) if synthetic is None else synthetic
    return gather(Case(people(0), made, people(2), ledger=record), Question())["verdict"]


@pytest.fixture
def shown():
    with collected([]) as blocks:
        yield lambda: "".join(each["data"].get("text/html", "") for each in blocks)


def test_a_name_that_contradicts_one_row_each_is_an_alarm():
    table = pd.DataFrame({"name": NAMES + ["Ann Smith"] * 300, "ill": ["no", "yes"] * 750})
    made = release(table, epsilon=3, one_row_each=True)
    safe = made.assess().verdict["safe"]
    assert "Ann Smith" in set(made.synthetic["name"]) and safe["answer"] == "no"
    assert any("'Ann Smith'" in x["text"] for x in safe["points"] if x["level"] == "alarm")


@pytest.mark.parametrize(
    ("real", "published"),
    [
        (NAMES + ["Unknown"] * 300, "Unknown"),
        (NAMES + ["Ann Smith"] * 3, "(other)"),
        (["east"] * 600 + ["west"] * 600 + NAMES[:9], "east"),
        (np.random.default_rng(0).zipf(1.3, 5000).astype(str), "1"),
    ],
)
def test_a_gap_a_namesake_and_a_common_code_contradict_nothing(real, published):
    assert not prolific_values(pd.Series(real).astype("category"), pd.Series([published]))


def test_a_second_release_is_graded_by_the_journal_s_total():
    table, schema = people(0, 40)[["ill"]], {"ill": Categories(("no", "yes"))}
    options = {"epsilon": 3, "one_row_each": True, "schema": schema, "control": 0}
    verdicts = [release(table, **options).assess().verdict["safe"]["points"] for _ in range(3)]
    own = [next(x for x in points if "guarantee is" in x["text"]) for points in verdicts]
    assert [each["level"] for each in own] == ["good", "warning", "alarm"]


def test_a_total_of_nine_fails_the_check_and_no_advice_calls_a_new_release_free():
    verdict = verdict_of(epsilon=3, previous=[EARLIER])
    assert (verdict["safe"]["answer"], verdict["status"]) == ("no", 3)
    (step,) = verdict["next"]
    assert "Stop at the total of 9" in step["change"] and "refunds nothing" in step["change"]


@pytest.mark.parametrize(
    ("facts", "totals"),
    [
        ({}, [2, 4]),
        ({"experiment": True}, [1, 3]),
        (
            {"previous": [EARLIER | {"epsilon": 0.25, "person": None, "invariant": "total"}]},
            [4.5],
        ),
    ],
)
def test_each_total_includes_the_steps_before_it(facts, totals):
    steps = verdict_of(people(1).assign(ill="no"), epsilon=1, **facts)["next"]
    assert [each["total"] for each in steps if each["epsilon"]] == totals


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        ({"person": None, "one_row_each": True}, "for one person,"),
        ({"person": "household"}, "for one 'household' with all its rows"),
        ({"neighbours": "add or remove one person, with all the rows of their 'home'"}, "'home'"),
    ],
)
def test_only_people_are_called_people(facts, words):
    text = " ".join(each["text"] for each in verdict_of(epsilon=1, **facts)["safe"]["points"])
    assert words in text and ("people" in text) == ("one_row_each" in facts)


def test_an_attack_that_misses_a_full_copy_says_nothing(shown):
    real = people(0, 3000)
    on_copy, on_fresh = (
        gather(Case(real, made, people(2)), Question("ill")) for made in (real, people(1, 3000))
    )
    missed = {name for name, x in named_scores(on_copy["risk"]).items() if x.get("blind")}
    blind = {name for name, x in named_scores(on_fresh["risk"]).items() if x.get("blind")}
    assert "CSMIA on ill" in blind == missed and "exact copies" not in blind
    assert "says nothing: CSMIA on ill" in on_fresh["verdict"]["safe"]["points"][-1]["text"]
    sections.attacks(on_fresh)
    assert 'CSMIA on ill</td><td data-label="leak">says nothing' in shown()


def test_a_table_that_no_attack_can_test_is_not_called_safe():
    real, made, held = (people(seed)[["ill"]] for seed in range(3))
    assert gather(Case(real, made, held), Question())["verdict"]["safe"]["answer"] == "cannot tell"


@pytest.mark.parametrize("harm", ["is missing", "cannot be read"])
@pytest.mark.parametrize(
    "name", ["real.parquet", "synthetic.parquet", "control.parquet", "question.json", "case.json"]
)
def test_a_case_that_lacks_a_file_is_refused(name, harm, tmp_path):
    Case(people(0), people(1), people(2)).save(tmp_path, Question("ill", keep=(("pay", "age"),)))
    assert Question.saved_in(tmp_path) == Question("ill", keep=(("pay", "age"),))
    path = tmp_path / "tables" / name
    path.unlink() if harm == "is missing" else path.write_bytes(path.read_bytes()[:20])
    with pytest.raises(PrivtabError, match=f"{name} {harm}"):
        Case.load(tmp_path)


def test_an_old_case_keeps_its_alarms_and_misses_its_control(tmp_path):
    notes = ["Alarm: names were copied.", "Warning: delta is large."]
    Case(people(0), people(1), people(2)).cautioned(notes).save(tmp_path)
    path = tmp_path / "tables" / "case.json"
    newer = ("files", "alarms", "cautions")
    facts = {k: v for k, v in json.loads(path.read_bytes()).items() if k not in newer}
    path.write_text(json.dumps(facts))
    case = Case.load(tmp_path)
    assert [*case.alarms, *case.privacy_notes] == notes and len(case.alarms) == 1
    found = [(x["level"], x["text"]) for x in gather(case, Question())["findings"]]
    assert {("alarm", "Names were copied."), ("warning", "Delta is large.")} <= set(found)
    (tmp_path / "metrics.json").write_text(json.dumps({"rows": {"control": 600}}))
    (tmp_path / "tables" / "control.parquet").unlink()
    with pytest.raises(PrivtabError, match=r"control\.parquet is missing"):
        Case.load(tmp_path)


def test_a_note_s_level_is_a_field_that_is_saved(tmp_path):
    notes = ("Warning: is the name of a file.", Caution("a rule is broken."))
    Case(people(0, 40), people(1, 40), notes=notes).save(tmp_path)
    metrics = gather(copy.deepcopy(Case.load(tmp_path)), Question())
    assert metrics["notes"] == ["Warning: is the name of a file.", "Warning: a rule is broken."]
    found = [(each["level"], each["text"]) for each in metrics["findings"]]
    assert {("note", notes[0]), ("warning", "A rule is broken.")} <= set(found)


def test_the_hash_is_in_the_report_and_in_nothing_public(shown, tmp_path):
    people(0)[["ill"]].to_csv(file := tmp_path / "real.csv", index=False)
    digest = hashlib.sha256(file.read_bytes()).hexdigest()
    made = release(file, epsilon=2, one_row_each=True, header_row=1)
    made.write(tmp_path / "out", report=False)
    sections.signature(made.assess().metrics)
    assert all(each in shown() for each in (digest, f"privtab {__version__}", "Signature"))
    assert not any(digest[:16].encode() in x.read_bytes() for x in tmp_path.glob("out/public/*"))
    page = readme(made.model, made._record)
    assert all(each in page for each in ("Source of the real table", "Contact", "survey weight"))
    about = assess(str(file), tmp_path / "out/public/synthetic.csv", holdout=file).metrics["about"]
    assert about["file_sha256"] == digest != about["synthetic_file_sha256"]
