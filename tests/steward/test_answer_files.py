"""Rounding loses nothing that matters, and a user's text stays text in every form."""

import math
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from privtab.data import Categories
from privtab.data.values.date_format import DateFormat
from privtab.privacy.log import Log
from privtab.queries.answer import Answer
from privtab.queries.answering import Answered
from privtab.queries.evidence import Evidence
from privtab.queries.question import Question
from privtab.steward import query
from privtab.steward.answers.chart import chart
from privtab.steward.answers.files import Answers
from privtab.steward.answers.rounding import plain, rounded

HOSTILE = ["=1+1", "@x", "007", "<script>x</script>", "a\x07b", "$x$ & $y$", "東京", "#N/A", "1e3"]
MEAN = Question("mean", "pay", by=("team",))
SVG = "{http://www.w3.org/2000/svg}"


def written(lines, folder, question=MEAN):
    Answers([Answered(question, lines)], Evidence(Log(1, None))).write(folder)
    return ElementTree.parse(folder / "answers.svg")


@given(st.floats(-1e9, 1e9), st.floats(1e-3, 1e6), st.floats(0, 1), st.integers(-9, 9))
def test_ends_go_outwards_by_little(low, width, place, power):
    low, width = low * 10.0**power, (width + abs(low) * 1e-8) * 10.0**power
    line = Answer((), "", low + place * width, low, low + width)
    (found,), fuzz = rounded(Answered(MEAN, [line])).lines, 1e-5 * width
    assert found.low - fuzz <= line.low and line.high <= found.high + fuzz
    assert found.low <= found.estimate <= found.high and found.high - found.low < 1.011 * width
    assert abs(found.estimate - line.estimate) < 0.003 * width


@pytest.mark.parametrize(
    ("statistic", "figures", "texts"),
    [
        ("mean", (52_314.159, 48_021.7, 56_603.2), "52310 48020 56610"),
        ("share", (0.123456, 0.1, 0.30000000000000004), "0.1235 0.1 0.3"),
        ("ols", (-1.2345e-7, -2e-7, 1e-9), "-0.0000001234 -0.0000002 0.000000001"),
        ("count", (1234.6, 1200.9, 1270.1), "1235 1200 1271"),
        ("median", (1_234_567.25,) * 3, "1234567.25 1234567.25 1234567.25"),
        ("mean", (57987.69496738, 57987.69496653, 73545.07), "57990 57980 73550"),
        ("mean", (0, -3.5e-13, 130_637.17), "0 0 130700"),
        ("mean", (math.nan, 12.3456, 14.5678), " 12.34 14.57"),
        ("median", (40, 40, 1e9), "40 40 1000000000"),
        ("median", (40, -math.inf, 45.5), "40 -inf 45.5"),
        ("mean", (2019.53219, math.nan, math.nan), "2019.53  "),
        ("mean", (math.nan,) * 3, "  "),
    ],
)
def test_digits_follow_the_interval(statistic, figures, texts):
    (line,) = rounded(Answered(Question(statistic), [Answer((), "", *figures)])).lines
    assert " ".join(map(plain, line[2:5])) == texts


def test_rounded_sums_add_up_and_stay_near():
    leaves = np.random.default_rng(0).uniform(0, 1000, (3, 400)).round() + 0.004  # all round down
    sums = {("", ""): leaves.sum()} | {(f"c{at}", ""): x.sum() for at, x in enumerate(leaves)}
    sums |= {(f"c{city}", f"t{town}"): x for (city, town), x in np.ndenumerate(leaves)}
    lines = [Answer(group, "pay", x, x - 5, x + 5) for group, x in sums.items()]
    part = rounded(Answered(Question("sum", "pay", levels=("city", "town")), lines))
    found = pd.Series({line.group: line.estimate for line in part.lines})
    assert (found - pd.Series(sums)).abs().max() < 0.011
    for city in ("c0", "c1", "c2"):
        assert found[city].drop("").sum() == pytest.approx(found[city, ""], abs=1e-6)
    assert found[:, ""].drop("").sum() == pytest.approx(found["", ""], abs=1e-6)


def test_text_stays_text_and_numbers_numbers(tmp_path):
    lines = [Answer((text,), "pay", -1.5, -math.inf, 1200.25, text) for text in HOSTILE]
    drawn, table = written(lines, tmp_path), pd.read_csv(tmp_path / "answers.csv", na_filter=False)
    assert list(table["team"]) == ["'=1+1", "'@x", *HOSTILE[2:]]
    assert table.loc[0, "estimate":"high"].tolist() == [-1.5, -math.inf, 1200.25]
    _, *rows = openpyxl.load_workbook(tmp_path / "answers.xlsx")["Answers"].rows
    assert [row[0].value for row in rows] == [x.replace("\x07", "_x0007_") for x in HOSTILE]
    assert {"".join(cell.data_type for cell in row) for row in rows} == {"sssnsns"}
    texts = {each.text for each in drawn.iter(f"{SVG}text")}
    assert {x.replace("\x07", "�") for x in HOSTILE} < texts
    assert "@font-face" in drawn.find(f"{SVG}style").text


def test_a_hostile_name_stays_text_in_the_readme(tmp_path):
    name = "[a](http://b.example) <b>\n# c"
    table, schema = pd.DataFrame({name: ["x"] * 99}), {name: Categories(("x",))}
    query(table, epsilon=1, one_row_each=True, by=name, schema=schema, output=tmp_path)
    html = MarkdownIt().enable("table").render((tmp_path / "public/README.md").read_text())
    page = BeautifulSoup(html, "html.parser")
    assert not page(["a", "b"]) and len(page("h1")) == 1 and "[a](http://b.example)" in page.text


FIGURES = st.floats(-1e200, 1e200) | st.sampled_from([math.nan, math.inf, -math.inf])


@given(st.lists(st.lists(FIGURES, min_size=3, max_size=3), max_size=3), st.booleans())
def test_any_figures_can_be_drawn(figures, dated):
    lines = [Answer(("a",), "pay", *np.sort(each)[[1, 0, 2]].tolist()) for each in figures]
    answers = Answers([rounded(Answered(MEAN, lines, DateFormat() if dated else None))], None)
    drawn = ElementTree.fromstring(chart(answers.parts, []))
    assert len(list(drawn.iter(f"{SVG}g"))) == len(answers.frame) == len(figures)
    assert not [each for each in drawn.iter() if "nan" in str(each.attrib)]


def test_the_chart_is_to_scale_and_a_wild_interval_runs_off(tmp_path):
    figures = [(10, 9, 11), (20, 19, 21), (15, 14, 16), (18, -900, 900), (12, math.nan, math.nan)]
    drawn = written([Answer((str(at),), "pay", *x) for at, x in enumerate(figures)], tmp_path)
    dots = list(drawn.iter(f"{SVG}circle"))
    places = np.array([float(each.get("cx")) for each in dots])
    assert np.ptp(places) > 300 and [each.get("class") for each in dots][-2:] == [
        "sound",
        "unsound",
    ]
    assert 10 + 10 * (places - places[0]) / np.ptp(places) == pytest.approx(
        [x[0] for x in figures], abs=0.01
    )


def test_too_many_lines_leave_out_only_the_workbook(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("privtab.steward.answers.files._MOST_WORKBOOK_LINES", 1)
    written([Answer((name,), "pay", 5, 4, 6) for name in "ab"], tmp_path)
    assert {each.suffix for each in tmp_path.iterdir()} == {".csv", ".svg"}
    assert "answers.xlsx is not written" in capsys.readouterr().err


def test_each_level_has_its_own_panel(tmp_path):
    lines = [Answer(x, "", 5, 4, 6) for x in [("", ""), ("c", ""), ("c", "a"), ("c", "b")]]
    drawn = written(lines, tmp_path, Question("count", levels=("city", "town")))
    titles = [each.text for each in drawn.iterfind(f"{SVG}text[@class='title']")]
    assert titles == ["Count", "Count, by city", "Count, by city and town"]
    assert len(list(drawn.iter(f"{SVG}circle"))) == 4


def test_a_long_chart_says_what_it_left_out(tmp_path):
    drawn = written([Answer((str(at),), "pay", 5, 5, 5) for at in range(2003)], tmp_path)
    assert "3 more lines" in list(drawn.iter(f"{SVG}text"))[-1].text
