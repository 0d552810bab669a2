import pytest

from privtab.synthesizers import PrivateDiffusion, private_diffusion


@pytest.fixture
def brief(monkeypatch):
    """The whole pipeline, with little training."""
    check = PrivateDiffusion.__post_init__

    def shortened(self):
        self.steps, self.batch_size = 3, 100
        check(self)

    monkeypatch.setattr(PrivateDiffusion, "__post_init__", shortened)
    monkeypatch.setattr(private_diffusion, "_CALIBRATION_GAINS", (1.0,))
