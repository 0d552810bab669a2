import numpy as np
import pytest

from privtab.census import CountTable, Hierarchy


@pytest.fixture(scope="session")
def random_table():
    def make(seed, depth=None):
        rng = np.random.default_rng(seed)
        starts, areas = [], 1
        for level in range(depth or rng.integers(1, 6)):
            children = rng.integers(1 if level else 2, 5, areas)
            starts.append(np.append(0, np.cumsum(children)))
            areas = children.sum()
        cells = rng.choice([1, 2, 7])
        counts = rng.poisson(rng.gamma(0.5, rng.choice([0, 1, 30, 1e5]), (areas, cells)))
        hierarchy = Hierarchy(tuple(f"level{n}" for n in range(len(starts))), tuple(starts))
        return CountTable(hierarchy, {"kind": list("abcdefg"[:cells])}, counts)

    return make
