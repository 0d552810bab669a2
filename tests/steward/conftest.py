import pytest

from privtab.synthesizers import LogLinear, PrivateDiffusion
from privtab.synthesizers.loglinear import balancing, measuring, synthesizer
from privtab.synthesizers.networks import private_diffusion


@pytest.fixture
def brief(monkeypatch):
    """The whole pipeline, with little training and fitting."""
    check = PrivateDiffusion.__post_init__

    def shortened(self):
        self.steps, self.batch_size = 3, 100
        check(self)

    monkeypatch.setattr(PrivateDiffusion, "__post_init__", shortened)
    monkeypatch.setattr(private_diffusion, "_CALIBRATION_GAINS", (1.0,))
    check_tables = LogLinear.__post_init__

    def in_few_rounds(self):
        self.rounds = 2
        check_tables(self)

    monkeypatch.setattr(LogLinear, "__post_init__", in_few_rounds)
    monkeypatch.setattr(measuring, "_LAST_RATES", (0.5, 0.2))
    monkeypatch.setattr(synthesizer, "_MOST_PARTICLES", 4000)
    monkeypatch.setattr(balancing, "_MOST_PASSES", 2)
