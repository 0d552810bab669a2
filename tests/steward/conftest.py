import numpy as np
import pandas as pd
import pytest

from privtab.steward import TableSchema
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


@pytest.fixture(scope="session")
def stays():
    """A table with every kind of column and of rule, and its schema."""
    rng, rows = np.random.default_rng(0), 3000
    ward, (room, drugs) = rng.integers(0, 2, rows), rng.integers(10, 900, (2, rows)) * 10
    admitted = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 400, rows), "D")
    left = admitted + pd.to_timedelta(rng.integers(0, 800, rows) * 15, "min")
    weight = rng.normal(60, 9, rows) + 10 * ward
    table = {
        "sex": np.where(ward, rng.choice(["m", "f"], rows), "f"),
        "ward": np.where(ward, "medical", "maternity"),
        "floor": ward,
        "admitted": admitted.strftime("%d/%m/%Y"),
        "left": left.strftime("%Y-%m-%d %H:%M"),
        "seen": (admitted + pd.to_timedelta(rng.integers(0, 600, rows), "min")).astype(str),
        "room": room,
        "drugs": drugs,
        "total": room + drugs,
        "weight": np.where(rng.random(rows) < 0.1, "", [f"{each:.1f} kg" for each in weight]),
        "patient": rng.integers(0, rows, rows),
    }
    schema = """
        public: true
        columns:
          sex: {kind: category, values: [f, m]}
          room: {kind: number, low: 0, high: 10000}
        rules:
        - order: [admitted, left]
        - sum: {total: total, parts: [room, drugs]}
        - never: {sex: m, ward: maternity}
        - determines: {from: ward, to: floor}
    """
    return pd.DataFrame(table), TableSchema.from_yaml(schema)
