import pytest

from privtab.steward import fitting
from privtab.synthesizers import PrivateDiffusion


@pytest.fixture
def brief(monkeypatch):
    """The whole pipeline, with little training."""

    def quick(**options):
        return PrivateDiffusion(**options | {"steps": 5, "accountant": "rdp"})

    monkeypatch.setattr(fitting, "method_named", lambda name: quick)
