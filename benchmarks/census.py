"""A release of all Japan, and its parts beside a per-node solver, OpenDP and NumPy."""

import os
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import opendp.prelude as dp
from _timing import median_seconds
from scipy.optimize import minimize

from privtab.census import Japan, PrivateCounts, project
from privtab.privacy import discrete_gaussian, discrete_laplace, journal

journal.PRACTICE.set()
rng = np.random.default_rng(0)


def wall(work):
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def release_seconds(source):
    table = source.load()
    started = time.process_time()
    release, seconds = wall(lambda: PrivateCounts(1.0).release(table, margins=True))
    print(f"  {len(table.counts):,} blocks x {table.counts.shape[1]} cells: {seconds:.1f} s")
    print(f"    CPU time of all threads: {time.process_time() - started:.1f} s")
    return release, seconds / len(table.counts)


def by_solver(noisy, total):
    return minimize(
        lambda x: (((x - noisy) ** 2).sum(), 2 * (x - noisy)),
        np.full(len(noisy), total / len(noisy)),
        jac=True,
        bounds=[(0, None)] * len(noisy),
        constraints={"type": "eq", "fun": lambda x: x.sum() - total, "jac": np.ones_like},
        method="SLSQP",
    ).x


PrivateCounts(1.0).release(Japan.smallest(1).load(), margins=True)  # compile
print(f"A release with secure noise and margins, from arrays to arrays, on {os.cpu_count()} cores:")
small = release_seconds(Japan.smallest(14))[1]
release, large = release_seconds(Japan())
print(f"  ten times the blocks: {10 * large / small:.1f}x the time")
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
print(f"  peak memory, with the generator and its table: {peak:.2f} GiB")
with tempfile.TemporaryDirectory() as folder:
    _, seconds = wall(lambda: release.write(Path(folder, "out"), format="parquet", zeros=False))
    size = sum(path.stat().st_size for path in Path(folder, "out").iterdir())
    print(f"  writing Parquet without zeros: {seconds:.0f} s, {size / 1e6:.0f} MB")

noisy, totals = rng.laplace(1, 4, (10, 108)), rng.integers(1, 30, 108)
solved = lambda: np.transpose(list(map(by_solver, noisy.T, totals)))  # noqa: E731
np.testing.assert_allclose(project(noisy, totals), solved(), atol=1e-3)
seconds = median_seconds({"ours": lambda: project(noisy, totals), "solver": solved}, rounds=7)
print(
    f"Projection of 10 siblings x 108 cells: SLSQP takes {seconds['solver'] / seconds['ours']:.0f}x"
)

dp.enable_features("contrib")
space = dp.vector_domain(dp.atom_domain(T=int))
peers = {
    "Laplace": (
        discrete_laplace,
        dp.m.make_laplace(space, dp.l1_distance(T=int), 4.0),
        rng.laplace,
    ),
    "Gaussian": (
        discrete_gaussian,
        dp.m.make_gaussian(space, dp.l2_distance(T=int), 4.0),
        rng.normal,
    ),
}
for name, (ours, opendp, floating) in peers.items():
    seconds = median_seconds(
        {
            "ours": lambda draw=ours: draw(4.0, 2_000_000),
            "OpenDP": lambda draw=opendp: draw([0] * 20_000),
            "NumPy": lambda draw=floating: draw(0, 4.0, 2_000_000),
        },
        rounds=5,
    )
    print(
        f"Discrete {name}: {2 / seconds['ours']:.0f} million a second; OpenDP takes "
        f"{100 * seconds['OpenDP'] / seconds['ours']:.0f}x, NumPy's floats "
        f"{seconds['NumPy'] / seconds['ours']:.2f}x"
    )
