"""What a page shows for a check, a diagram and a slider."""

import base64
import io

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageColor

from privtab.compendium import Page
from privtab.compendium.figures import FILLS, draw_diagram


@pytest.fixture
def shown(monkeypatch):
    """Each output from here on, as its content and its note."""
    outputs = []

    def publish(content, metadata):
        outputs.append((content, metadata.get("privtab")))

    monkeypatch.setattr("IPython.display.publish_display_data", publish)
    return outputs


@pytest.fixture
def page(shown):
    with mpl.rc_context(), pd.option_context(*_display_options()):  # a page sets the style
        page = Page("ledger", {"verdict": "any"}, data="none")
        shown.clear()
        yield page
    plt.close("all")


def _display_options():
    names = ("float_format", "max_rows", "max_columns", "max_colwidth", "width")
    return [x for name in names for x in (f"display.{name}", pd.get_option(f"display.{name}"))]


def check_double(answer):
    if answer(3) != 6:  # pytest would add its own words to an `assert`
        raise AssertionError("Twice 3 is <6>.")


def stub(number):
    raise NotImplementedError


@pytest.mark.parametrize(
    ("answer", "outcome", "words"),
    [
        (stub, "unwritten", "Not written yet."),
        (lambda number: number**2, "wrong", "Not right yet. Twice 3 is &lt;6&gt;."),
        (lambda number: number + number, "passed", "Correct"),
    ],
)
def test_a_check_says_what_it_found(page, shown, answer, outcome, words):
    page.check(check_double, answer)
    [(content, note)] = shown
    assert words in content["text/html"] and note == {"check": ["check_double", outcome]}


def test_a_check_lets_a_student_see_their_own_error(page, shown):
    with pytest.raises(ZeroDivisionError):
        page.check(check_double, lambda number: number / 0)
    assert [note for _, note in shown] == [{"check": ["check_double", "wrong"]}]


BOXES = {"a": (0, 0, "Rows", "blue"), "b": (1, 1, "Model", "orange")}


def test_a_diagram_puts_each_box_in_its_row_and_column(page, shown):
    page.diagram(BOXES, [("a", "b")], "Rows make a model.")
    (figure, note), (caption, _) = shown
    assert note == {"alt": "Rows make a model."} and caption["text/plain"] == note["alt"]
    pixels = np.array(Image.open(io.BytesIO(base64.b64decode(figure["image/png"]))).convert("RGB"))
    blue, orange = (
        np.median(np.argwhere(abs(pixels - ImageColor.getrgb(FILLS[fill])).max(axis=2) < 6), axis=0)
        for fill in ("blue", "orange")
    )
    assert (orange - blue > 50).all()  # below, and to the right


def test_opposite_arrows_keep_their_directions_and_their_labels_apart(page):
    figure = draw_diagram(BOXES, [("a", "b", "fit"), ("b", "a", "sample")])
    figure.canvas.draw()
    texts = figure.axes[0].texts
    arrows = [(each.xyann, each.xy) for each in texts if getattr(each, "arrow_patch", None)]
    assert arrows == [((0, 0), (1, 1)), ((1, 1), (0, 0))]
    fit, sample = (each for each in texts if each.get_text() in ("fit", "sample"))
    assert not fit.get_window_extent().overlaps(sample.get_window_extent())


DRAWINGS = {
    "dots": lambda ax, y: ax.plot([1], [y], "o"),
    "scatter": lambda ax, y: ax.scatter([1], [y]),
    "bar": lambda ax, y: ax.bar([1], [y]),
    "sideways bar": lambda ax, y: ax.barh([1], [y]),
    "error bar": lambda ax, y: ax.errorbar([1], [y / 2], abs(y) / 2),
    "reference line": lambda ax, y: ax.axhline(y),
}


@pytest.mark.parametrize("kind", DRAWINGS)
@pytest.mark.parametrize("outside", [20.4, -1])
def test_a_slider_never_hides_a_point(page, kind, outside):
    axes = {}

    def draw(value):
        ax = axes[value] = plt.gca()
        DRAWINGS[kind](ax, value)
        ax.set(xlim=(0, 16), ylim=(16, 0))
        return "A caption."

    page.control("Share", [3, 16, outside], draw)
    assert [(axes[each].get_xlim(), axes[each].get_ylim()) for each in (3, 16)] == 2 * [
        ((0, 16), (16, 0))
    ]
    ax = axes[outside]
    low, high = ax.get_xlim() if kind == "sideways bar" else ax.get_ylim()[::-1]
    assert low < outside < high and low <= 0 and high >= 16


@pytest.mark.parametrize(("height", "top"), [(100, 200), (1000, 1000 * 20**0.04)])
def test_a_slider_widens_no_more_than_it_must(page, height, top):
    ax = plt.gca()

    def draw(_):
        ax.bar([5, 50], [height, 0])  # it starts at 0, which a logarithmic axis never shows
        ax.plot([5, 6], [np.nan, 20])
        ax.axvline(5)
        ax.axvspan(-9, 5)
        ax.set(xlim=(4, 7), yscale="log", ylim=(10, 200))
        return "A caption."

    page.control("Share", [1], draw)
    assert ax.get_xlim() == (4, 7) and ax.get_ylim() == pytest.approx((10, top))
