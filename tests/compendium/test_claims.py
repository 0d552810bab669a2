from dataclasses import asdict

import numpy as np
import pytest

from privtab.compendium import Claim
from privtab.compendium.claims import claims_html


@pytest.mark.parametrize(
    ("paper", "ours", "tolerance", "verdict"),
    [
        ("0.17", 0.174, 0, "reproduced"),
        ("0.170", 0.174, 0, "differs"),
        ("0.170", 0.174, 0.01, "reproduced"),
        ("0.549", [0.49, 0.50, 0.51], 0, "reproduced"),
        ("0.552", [0.49, 0.50, 0.51], 0, "differs"),
        ("0.56", [0.26, 0.35, 0.41], 0, "cannot be tested"),
        ("0.30", [0.26, 0.35, 0.41], 0, "reproduced"),
        ("0.5", [np.nan], 0, "cannot be tested"),
    ],
)
def test_a_value_s_verdict_follows_its_rule(paper, ours, tolerance, verdict):
    assert Claim.value("", "", paper, ours, tolerance=tolerance).verdict == verdict


def test_a_fourth_run_differs_5_times_in_100():
    runs = np.random.default_rng(0).normal(size=(2000, 4))
    verdicts = [Claim.value("", "", f"{run[0]:.6f}", run[1:]).verdict for run in runs]
    assert np.mean(np.array(verdicts) == "differs") == pytest.approx(0.05, abs=0.015)


def test_comparisons_and_blocks():
    assert Claim.holds("", "", [True, True, False], ours="").verdict == "reproduced"
    assert Claim.holds("", "", [True, False], ours="").verdict == "differs"
    assert Claim.holds("", "", [True, True, False], ours="", every=True).verdict == "differs"
    hit, miss = Claim.value("", "hit", "1", 1), Claim.value("", "miss", "1", 2)
    assert Claim.group("", "", [hit] * 9 + [miss]).verdict == "reproduced"
    assert Claim.group("", "", [hit] * 8 + [miss] * 2).verdict == "differs"


def test_text_stays_text():
    html = claims_html([asdict(Claim.untestable("", "<b>x</b>", "<=50K", ""))])
    assert "&lt;b&gt;x" in html and "<b>x" not in html
