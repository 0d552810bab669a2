"""A chart puts each value where its axis says, whatever its labels hold."""

import base64
import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from fontTools.ttLib import TTFont

from privtab.report import charts
from privtab.report.plotting import numbers


def drawn(scores):
    return ElementTree.fromstring(base64.b64decode(charts.attacks(scores)))


def place(svg, text, axis):
    return next(float(x.get(axis)) for x in svg.findall("{*}text") if x.text == text)


def test_a_score_stands_above_its_tick_and_beside_its_name():
    scores = {"first": {"value": 0.2, "interval": [0, 0.4]}, "unmeasured": {}, "last": {"value": 1}}
    svg = drawn(scores)
    dots = [(float(x.get("x")), float(x.get("y"))) for x in svg.findall(".//{*}use[@x]")]
    pairs = ("0.2", "first"), ("1", "last")
    assert np.allclose(dots, [(place(svg, x, "x"), place(svg, y, "y")) for x, y in pairs], atol=0.5)
    assert dots[0][1] < dots[1][1]
    (interval,) = svg.findall(".//{*}polyline")
    ends = [float(point.split(",")[0]) for point in interval.get("points").split()]
    assert ends == pytest.approx([place(svg, each, "x") for each in ("0", "0.4")], abs=0.5)


def test_a_label_stays_text_and_brings_its_japanese_letters():
    labels = ["</text><script>", "a\x00&\ud800", "年齢ｱ = a", " "]
    svg = drawn({each: {} for each in labels})
    assert {"</text><script>", "a�&�", "年齢ｱ = a"} <= {x.text for x in svg.findall("{*}text")}
    (font,) = re.findall("base64,([^)]+)", svg.find("{*}style").text)
    assert set(TTFont(io.BytesIO(base64.b64decode(font))).getBestCmap()) == set(map(ord, "年齢ｱ"))


@pytest.mark.parametrize("values", [[], [None], [0, 0], [1e-9], [-0.07, 0.72], [-3e8, None, 4]])
def test_an_axis_holds_its_values_and_a_few_ticks(values):
    axis = numbers(values)
    assert all(0 < axis.share(each) < 1 for each in values if each is not None)
    assert 2 <= len(axis.ticks) <= 7 and all(0 <= axis.share(tick) <= 1 for tick in axis.ticks)
    assert [float(text.replace("−", "-")) for (text,) in axis.ticks.values()] == pytest.approx(
        list(axis.ticks), rel=1e-9, abs=0
    )
