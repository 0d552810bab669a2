"""A report with alarms in real Chromium: on a phone, on a small laptop and on paper."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from privtab.cli import main
from privtab.steward import assess

LONG = "systolic_blood_pressure_at_the_first_visit_<b>"
SIZES = {"phone": (390, 664), "laptop": (1366, 657), "paper": (718, 1047)}
FAULTS = """() => ({
    sideways: document.documentElement.scrollWidth > innerWidth,
    cut: [...document.querySelectorAll('.output')]
        .filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.innerText),
    small: [...document.querySelectorAll('main *')]
        .filter(each => parseFloat(getComputedStyle(each).fontSize) < 10)
        .map(each => each.innerText),
    // A figure's labels are 10 points at 150 dots to the inch.
    labels: [...document.images]
        .filter(each => 10 / 72 * 150 * each.width / each.naturalWidth < 10).map(each => each.alt),
    narrow: [...document.querySelectorAll('td')]
        .filter(each => each.innerText.length > 60 && each.offsetWidth < 120)
        .map(each => each.innerText),
    dead: [...document.links].filter(each => !document.getElementById(each.hash.slice(1)))
        .map(each => each.hash),
})"""


def people(seed):
    rng = np.random.default_rng(seed)
    age = rng.integers(20, 80, 1500)
    ill = np.where(rng.random(1500) < age / 100, "yes", "no")
    table = {"age": age, "ward": rng.choice(["east", "west", "north"], 1500), "ill": ill}
    return pd.DataFrame(table | {LONG: rng.integers(100, 200, 1500)})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = people(1).assign(ward="east")
    made[LONG] = made[LONG].mask(made[LONG].between(140, 149), made[LONG] + 30)
    folder = tmp_path_factory.mktemp("report") / "out"
    found = assess(people(0), made, holdout=people(2), target="ill", keep=[["age", LONG]])
    found.write(folder)
    return folder


@pytest.fixture
def report(tab, folder):
    tab.goto((folder / "report.html").as_uri())
    return tab


def on(page, medium):
    page.emulate_media(media="print" if medium == "paper" else "screen")
    page.set_viewport_size(dict(zip(("width", "height"), SIZES[medium], strict=True)))


@pytest.mark.parametrize("medium", SIZES)
def test_both_answers_come_first_and_all_is_legible(report, medium):
    on(report, medium)
    for answer in ("Is it safe to publish?", "What is it fit for?"):
        expect(report.locator(".answer", has_text=answer)).to_be_in_viewport(ratio=1)
    faults = report.evaluate(FAULTS)
    assert not any(faults.values()), faults


def test_an_alarm_links_to_evidence_that_shows_it(report):
    on(report, "phone")
    assert report.locator("nav a").all_inner_texts() == report.locator("h2").all_inner_texts()
    assert report.locator(".column summary").all_inner_texts()[:2] == [
        f"{name} not fit" for name in ("ward", LONG)
    ]
    report.get_by_role("link", name=LONG, exact=True).first.click()
    hole = report.locator(":target tbody tr").first
    expect(hole).to_be_in_viewport(ratio=1)
    assert hole.locator("td").all_inner_texts()[::2] == ["140 to 149", "0%"]
    real, made = (bar.bounding_box()["width"] for bar in hole.locator("div").all())
    assert real > 50 and made == 0


def test_an_alarm_prints_darkest(report):
    on(report, "paper")
    ink = """each => {
        const style = getComputedStyle(each);
        return [style.color, parseFloat(style.borderTopWidth), +style.fontWeight];
    }"""
    alarm, warning, good = (
        report.locator(f".finding.{level}").first.evaluate(ink)
        for level in ("alarm", "warning", "good")
    )
    assert alarm[0] == "rgb(0, 0, 0)" and alarm[1] > warning[1] and alarm[2] > warning[2] > good[2]


def test_a_report_whose_table_is_gone_is_left_as_it_was(folder, capsys):
    before = {path: path.read_bytes() for path in folder.glob("*.*")}
    (folder / "tables" / "real.parquet").unlink()
    assert main(["report", str(folder)]) == 1
    assert "real.parquet is missing" in capsys.readouterr().err
    assert before == {path: path.read_bytes() for path in folder.glob("*.*")}
