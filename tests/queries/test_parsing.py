"""Flags, Python and YAML ask the same questions, and all else is refused with its place."""

import shlex
from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from privtab import PrivtabError
from privtab.cli import make_parser
from privtab.commands.answers import questions_in
from privtab.common.storable import is_same
from privtab.data.values.date_format import DateFormat
from privtab.queries.formula import formula_of, regression_of
from privtab.queries.parsing import read_questions
from privtab.queries.question import Question, Term
from privtab.queries.spelling import flags_of

FILE = """\
questions:
  - by: [region]
    bands: {age: [20, 40.5], born: [2020-01-01]}
    count: yes
    share: paid=<=50K
    quantile: {income: [0.25, 0.75]}
    logit: paid=no ~ age + C(sex, base=F)
"""
FLAGS = (
    "--by region --bands age 20 40.5 --bands born 2020-01-01 --count --share 'paid=<=50K' "
    "--quantile income 0.25 --quantile income 0.75 --logit 'paid=no ~ age + C(sex, base=F)'"
)
SHARED = {"by": ("region", "born"), "bands": {"born": (18262.0,)}, "dated": ("born",)}
MEANT = (
    Question("count", **SHARED),
    Question("share", "paid", "<=50K", **SHARED),
    Question("quantile", "income", quantile=0.25, **SHARED),
    Question("quantile", "income", quantile=0.75, **SHARED),
    Question(
        "logit",
        "paid",
        "no",
        terms=(Term("age"), Term("sex", True, "F")),
        **SHARED | {"bands": {"age": (20.0, 40.5), "born": (18262.0,)}},
    ),
)


def from_flags(words):
    return questions_in(make_parser().parse_args(["estimate", ".", *shlex.split(words)]))


@pytest.fixture
def from_file(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "q.yml").write_bytes(text.encode(encoding))
        return read_questions(tmp_path / "q.yml")

    return read


def test_three_ways_ask_the_same(from_file):
    in_python = read_questions(
        by="region",
        bands={"age": np.array([20, 40.5]), "born": date(2020, 1, 1)},
        count=True,
        share="paid=<=50K",
        quantile={"income": [0.25, 0.75]},
        logit=["paid=no ~ age + C(sex, base=F)"],
    )
    for found in in_python, from_flags(FLAGS), from_file(FILE):
        assert is_same(found, MEANT)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp932"])
def test_a_file_from_windows_reads_the_same(from_file, encoding):
    text = f"# 地域ごとの所得を調べる\n{FILE}".replace("\n", "\r\n").replace("  ", "\t")
    assert is_same(from_file(text, encoding), MEANT)


def test_yaml_keeps_names_as_text(from_file):
    (question,) = from_file("by: [no, 01, 1e3, 2020-01-01, null, 1:30]")
    assert question.by == ("no", "01", "1e3", "2020-01-01", "null", "1:30")


@pytest.mark.parametrize(
    "question",
    [
        *MEANT,
        *read_questions(share="`a=b`=it's", bands={"at": ["09:30"], "n": [-1e-7, -0.0, 1e20]}),
        *read_questions(share="age", bands={"age": [18]}, by="年齢 階級"),
        *read_questions(ols="`y (kg)` ~ C(`1`, base='a`b') - 1"),
    ],
)
def test_the_flags_in_a_note_ask_its_question(question):
    assert is_same(from_flags(flags_of(question)), [question])


def test_bands_join_the_groups_unless_a_statistic_takes_them():
    (mean,) = read_questions(mean="income", bands={"income": [9]})
    (share,) = read_questions(share="age", bands={"age": [9]})
    assert (mean.by, share.by, share.bands) == (("income",), (), {"age": (9,)})


@pytest.mark.parametrize("pattern", ["%d/%m/%Y", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S"])
def test_the_edge_of_a_date_takes_its_columns_unit(pattern):
    (question,), format = read_questions(bands={"day": "2024-02-29"}), DateFormat(pattern)
    (edge,) = question.in_units({"day": format}).bands["day"]
    assert edge == format.parse(["2024-02-29"])[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- by: a\n- meen: b", "q.yml: question 2: Unknown key 'meen'. Did you mean 'mean'"),
        ("- by: a\n  by: b", "given twice, near line 1"),
        ("- by: a\n- mean: b\n- by: [a]", "question 3: It repeats question 1"),
        ("- by: [a, a]", "`by` has 'a' twice"),
        ("- mean: {a: b}", "question 1: `mean` must be a text or a list"),
        ("- mean:", "`mean` has an empty value"),
        ("- count: region", "`count` must be true or false"),
        ("- bands: [age, 20]", "must give a list for each column"),
        ("- bands: {age: []}", "no numbers for 'age'"),
        ("- bands: {age: [40, 20]}", "rising order"),
        ("- bands: {age: [20, 20.0]}", "rising order"),
        ("- bands: {age: [.inf]}", "finite numbers"),
        ("- bands: {age: [nan]}", "finite numbers"),
        ("- bands: {day: [01/02/2024]}", "dates such as 2020-12-31"),
        ("- bands: {day: [2024-02-30]}", "dates such as 2020-12-31"),
        ("- quantile: {a: 90}", "between 0 and 1"),
        ("- share: a=", "COL=VALUE"),
        ("- {by: a, share: a}", "'a' makes the groups"),
        ("- {by: a, ols: y ~ a}", "'a' makes the groups"),
        ("- {mean: a, level: 0.9}", "give --level"),
        ("- by: a\n mean: b", "line 2"),
        ("questions: [{by: a}]\nepsilon: 1", "'epsilon' beside `questions`"),
        ("- mean income", "question 1: Expected keys"),
        ("# nothing", "Expected a list"),
        ("- mean: !!python/object/apply:os.getcwd []\n  by: [[a]]", "`by` must be a text"),
        ("- mean: [" + ",".join(f"c{x}" for x in range(501)) + "]", "limit is 500"),
    ],
)
def test_a_fault_in_a_file_is_named(from_file, text, message):
    with pytest.raises(PrivtabError) as refusal:
        from_file(text)
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("formula", "written"),
    [
        ("y~a+b", "y ~ a + b"),
        ("y ~ 0 + a", "y ~ a - 1"),
        ("y ~ -1 + a", "y ~ a - 1"),
        ("y ~ 1 + a-1", "y ~ a - 1"),
        ("y ~ hours-per-week + q-12 + a.b", "y ~ `hours-per-week` + `q-12` + a.b"),
        ("所得 ~ 年齢 + C( 性別 ) + home town", "所得 ~ 年齢 + C(性別) + `home town`"),
        ("y=>50K ~ C(a, Treatment(reference='x (1)'))", "y=`>50K` ~ C(a, base=`x (1)`)"),
        ("y == 'a ~ b' ~ C(a, base=New York) + C", "y=`a ~ b` ~ C(a, base=`New York`) + C"),
    ],
)
def test_a_formula_is_read(formula, written):
    assert formula_of(regression_of("logit", formula)) == written


@pytest.mark.parametrize(
    "formula",
    [
        *("y ~ a*b", "y ~ a:b", "y ~ log(a)", "y ~ I(a**2)", "y ~ a - b", "y ~ .", "y ~ (1|g)"),
        *("y ~ __import__('os').getcwd()", "log(y) ~ a", "y + z ~ a", "y ~ a +", "y ~", "~ a", "y"),
        *("y ~ a + C(a)", "y ~ y", "y ~ 1", "y=1 ~ a", "y ~ a ~ b", "y ~ `a", "y ~ a`b`", ""),
        *("y ~ C(a)C(b)", "y ~ C(a, levels=[1])", "y ~ " + "a " * 2000),
    ],
)
def test_all_else_is_refused(formula):
    with pytest.raises(PrivtabError, match=r"formula|event"):
        regression_of("ols", formula)


@given(st.text("yab C()~+-=`'01,. ", max_size=25))
def test_any_formula_is_refused_or_reads_back(text):
    try:
        question = regression_of("logit", f"y~{text}")
    except PrivtabError:
        return
    assert is_same(regression_of("logit", formula_of(question)), question)
