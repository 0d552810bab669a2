import pytest

from privtab.steward import _fitting
from privtab.synthesizers import PrivateDiffusion


@pytest.fixture
def brief(monkeypatch):
    """The whole pipeline, with little training."""

    def quick(**options):
        return PrivateDiffusion(**options | {"steps": 5, "accountant": "rdp"})

    monkeypatch.setattr(_fitting, "method_named", lambda name: quick)
