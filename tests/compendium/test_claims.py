from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu

from privtab import PrivtabError
from privtab.compendium import Claim, MainClaim
from privtab.compendium.claims import claims_html, unpaired
from privtab.compendium.site.pages import strike_out_failures


@pytest.mark.parametrize(
    ("paper", "ours", "tolerance", "verdict"),
    [
        ("0.17", 0.174, 0, "reproduced"),
        ("0.170", 0.174, 0, "differs"),
        ("0.170", 0.174, 0.01, "reproduced"),
        ("0.549", [0.49, 0.50, 0.51], 0, "reproduced"),
        ("0.552", [0.49, 0.50, 0.51], 0, "differs"),
        ("0.56", [0.26, 0.35, 0.41], 0, "cannot be tested"),
        ("0.30", [0.26, 0.35, 0.41], 0, "cannot be tested"),
        ("0.5", [np.nan], 0, "cannot be tested"),
    ],
)
def test_a_value_s_verdict_follows_its_rule(paper, ours, tolerance, verdict):
    assert Claim.value("", "", paper, ours, tolerance=tolerance).verdict == verdict


def test_an_interval_stays_in_range_and_counts_only_if_it_is_narrow():
    wide = Claim.value("", "", "4", [3, 3, 6], within=(0, 14))
    assert wide.why.startswith("4 is inside 0.0 to 13.1.") and wide.verdict == "cannot be tested"
    narrow = Claim.value("", "", "0.00", [0, 0.01, 0], within=(0, 1))
    assert narrow.why == "0.00 is inside 0.000 to 0.037." and narrow.verdict == "reproduced"


@pytest.mark.parametrize(
    ("ours", "verdict"),
    [
        ({"a": [1, 1, 0], "b": 1.5, "other": 0}, "reproduced"),
        ({"a": [1, 1, 1, 0, 0]}, "differs"),
        ({"a": [1, 1, 1], "b": [3]}, "differs"),
        ({"a": [1], "b": [np.nan]}, "cannot be tested"),
    ],
)
def test_a_main_claim_needs_two_runs_in_three_in_each_judged_case(ours, verdict):
    words = dict.fromkeys(["name", "where", "statement", "measure"], "")
    assert MainClaim(**words, ours=ours, at_least=1, at_most=2, beside=["other"]).verdict == verdict
    with pytest.raises(PrivtabError, match="could not fail"):
        MainClaim(**words, ours=ours)


def test_words_that_a_run_does_not_bear_out_are_struck_out():
    note = {"privtab": {"expected": {"A wins (mostly)": False, "B is last": True}}}
    cells = [
        {"cell_type": "markdown", "source": "So A\nwins (mostly). B is last."},
        {"cell_type": "code", "source": "A wins (mostly)", "outputs": [{"metadata": note}]},
    ]
    strike_out_failures(cells)
    assert (
        cells[0]["source"]
        == "So <del>A\nwins (mostly)</del> *(this run does not show it)*. B is last."
    )
    assert cells[1]["source"] == "A wins (mostly)"


def test_a_fourth_run_differs_5_times_in_100():
    runs = np.random.default_rng(0).normal(size=(2000, 4))
    verdicts = [Claim.value("", "", f"{run[0]:.6f}", run[1:]).verdict for run in runs]
    assert np.mean(np.array(verdicts) == "differs") == pytest.approx(0.05, abs=0.015)


def test_a_stand_in_can_confirm_a_claim_and_cannot_refute_it():
    words = dict.fromkeys(["name", "where", "statement", "measure"], "")
    verdicts = [
        MainClaim(**words, ours={"": run}, at_least=1, stand_in=True).verdict for run in (2, 0)
    ]
    assert verdicts == ["reproduced", "cannot be tested"]


def test_unpaired_runs_give_the_mann_whitney_count_however_they_are_numbered():
    rng = np.random.default_rng(0)
    runs = pd.DataFrame(rng.normal(size=(5, 2)), columns=["a", "b"]).rename_axis("seed")
    expected = mannwhitneyu(runs["a"], runs["b"]).statistic
    for table in (runs, runs.apply(rng.permutation)):
        pairs = unpaired(table)
        assert (len(pairs), (pairs["a"] > pairs["b"]).sum()) == (25, expected)


def test_unpaired_keeps_the_measures_of_one_run_together():
    runs = pd.DataFrame({"a": [1, 2], "b": [3, 4], "c": [5, 6]}).rename_axis("seed")
    combined = unpaired(pd.concat({"x": runs, "y": 10 * runs}, names=["measure"]))
    assert len(combined.loc["x"].drop_duplicates()) == 8
    assert combined.loc["y"].equals(10 * combined.loc["x"])


def test_combinations_of_runs_do_not_narrow_an_interval():
    combined = np.repeat([10.0, 11.0, 12.0], 9)
    assert Claim.value("", "", "13.5", combined).verdict == "differs"
    assert Claim.value("", "", "13.5", combined, seeds=3).verdict != "differs"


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
