import math
from decimal import Decimal, localcontext

import numpy as np
import opendp.prelude as dp
import pytest
from scipy import stats

from privtab import PrivtabError
from privtab.privacy import Randomness, discrete, discrete_gaussian, discrete_laplace

SAMPLERS = {False: discrete_laplace, True: discrete_gaussian}
both = pytest.mark.parametrize("gaussian", [False, True])


def mass(gaussian, scale):
    support = np.arange(-int(40 * scale) - 5, int(40 * scale) + 6)
    weights = np.exp(-(support**2) / (2 * scale**2) if gaussian else -abs(support) / scale)
    return support, weights / weights.sum()


def fit(draws, gaussian, scale):
    support, expected = mass(gaussian, scale)
    seen = np.bincount(draws - support[0], minlength=len(support))
    common = expected * len(draws) > 10
    lumped = [
        np.append(each[common], each[~common].sum()) for each in (seen, expected * len(draws))
    ]
    return stats.chisquare(*lumped).pvalue


@both
@pytest.mark.parametrize("scale", [0.3, 1, 4.7, 250])
def test_draws_follow_the_closed_form(gaussian, scale):
    draws = SAMPLERS[gaussian](scale, 2_000_000, Randomness(0))
    assert fit(draws, gaussian, scale) > 0.001
    assert fit(draws, gaussian, scale * 1.03) < 0.001


@both
def test_secure_draws_agree_with_opendp(gaussian):
    dp.enable_features("contrib")
    domain = dp.vector_domain(dp.atom_domain(T=int))
    metric = dp.l2_distance(T=int) if gaussian else dp.l1_distance(T=int)
    peer = (dp.m.make_gaussian if gaussian else dp.m.make_laplace)(domain, metric, 3.0)
    assert peer.map(1) == pytest.approx(1 / 18 if gaussian else 1 / 3)
    samples = peer([0] * 20_000), SAMPLERS[gaussian](3.0, 200_000)
    table = [np.bincount(np.clip(each, -8, 8) + 8) for each in samples]
    assert stats.chi2_contingency(table).pvalue > 1e-7


@both
@pytest.mark.parametrize("bits", [31, 95])
def test_brackets_hold_the_true_distribution_function_tightly(gaussian, bits):
    law = discrete._law(2.5, gaussian=gaussian)
    lows, highs = discrete._brackets(law, bits)
    with localcontext(prec=120):
        q = Decimal(law.base) / 2**64
        assert 0 < q - (Decimal(-1) / Decimal(12.5 if gaussian else 2.5)).exp() < 2e-19
        weights = [(2 if k else 1) * q ** (k * k if gaussian else k) for k in range(700)]
        for k, (low, high) in enumerate(zip(lows, highs, strict=True)):
            assert low <= sum(weights[: k + 1]) / sum(weights) * 2**bits <= high <= low + 3


class Scripted(Randomness):
    def __init__(self, prefix):
        super().__init__(0)
        self.prefix = prefix

    def bytes(self, count):
        taken, self.prefix = self.prefix[:count], self.prefix[count:]
        return taken + super().bytes(count - len(taken)) if len(taken) < count else taken


def test_the_tail_is_not_cut_off():
    # 127 leading ones put the uniform number within 2^-127 of one.
    (draw,) = discrete_laplace(2.0, 1, Scripted(b"\xff" * 16))
    assert 2 * 127 * math.log(2) - 1 < -draw < 2 * 140 * math.log(2)


def test_a_word_on_a_bracket_is_shared_in_the_right_proportion():
    exact = math.tanh(0.5) * 2**31  # the chance of zero at scale 1
    word = (int(exact) << 1).to_bytes(4, "little")
    draws = discrete_laplace(1.0, 4000, Scripted(word * 4000))
    assert set(draws) == {0, 1}
    assert np.mean(draws == 0) == pytest.approx(exact % 1, abs=0.03)


def test_tiny_scales_work_and_bad_ones_are_refused():
    assert not discrete_gaussian(1e-9, 100).any() and not discrete_laplace(1e-9, 100).any()
    for scale in (0, -1, math.nan, 1e9):
        with pytest.raises(PrivtabError, match="scale"):
            discrete_laplace(scale, 1)


@pytest.mark.parametrize("draw", [discrete.discrete_laplace, discrete.discrete_gaussian])
def test_a_few_draws_are_the_first_of_many(draw):
    """Only the many are compiled."""
    assert np.array_equal(draw(7.0, 1000, Randomness(0)), draw(7.0, 50_000, Randomness(0))[:1000])
