"""`privtab sweep`, on local processes and on a real local Dask cluster."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client, LocalCluster

from privtab.cli import main

PAGE = """# %% tags=["parameters"]
scale = 1.0  # a scale | 0..100
seed = 0  # a seed | 0..100

# %%
import time
from pathlib import Path

import numpy as np

from privtab.compendium import Page

page = Page("toy", globals(), data="none")


def log(line):
    with open("log", "a") as file:
        print(line, file=file)


def draw(seed):
    log(f"draw {seed}")
    return np.random.default_rng(seed).random()


log(f"start {scale:g} {seed}")
while scale == 2 and Path("hold").exists():
    time.sleep(0.05)
assert scale < 50, "too large"
page.quote(value=scale * page.stored(draw, seed=seed), share="25%", words="no number")
page.close()
"""
GRID = ["sweep", "toy", "--grid", "scale=1,2", "--grid", "seed=0"]
LOG, HOLD = Path("notebooks/log"), Path("notebooks/hold")
FIRST_DRAW = 0.6369616873


@pytest.fixture(autouse=True)
def book(tmp_path, monkeypatch):
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "notebooks/toy.py").write_text(PAGE)
    (tmp_path / "_toc.yml").write_text("root: notebooks/toy\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PRIVTAB_CACHE", str(tmp_path / "cache"))


def results(name="toy"):
    return pd.read_csv(f"sweeps/{name}/results.csv")


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def one_done_and_one_held():
    return (
        LOG.exists() and "start 2 0" in LOG.read_text() and any(Path("sweeps").rglob("[!.]*.ipynb"))
    )


def drive(*more):
    return subprocess.Popen([sys.executable, "-m", "privtab", *GRID, *more], start_new_session=True)


def test_points_that_share_a_cache_compute_a_step_once():
    assert main([*GRID, "--jobs", "2"]) == 0
    assert results().to_numpy().tolist() == [
        [1, 0, "share", 0.25],
        [1, 0, "value", pytest.approx(FIRST_DRAW)],
        [2, 0, "share", 0.25],
        [2, 0, "value", pytest.approx(2 * FIRST_DRAW)],
    ]
    assert LOG.read_text().count("draw") == 1
    assert Path("sweeps/toy/results.png").read_bytes().startswith(b"\x89PNG")


def test_a_killed_driver_loses_no_finished_point():
    HOLD.touch()
    driver = drive("--jobs", "1")
    wait_until(one_done_and_one_held)
    os.killpg(driver.pid, signal.SIGKILL)
    driver.wait()
    HOLD.unlink()
    assert main(GRID) == 0
    assert LOG.read_text().count("start 1 0") == 1 and len(results()) == 4


def test_dask_survives_a_killed_worker_and_equals_a_serial_run():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False},
    }
    HOLD.touch()
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        driver = drive("--scheduler", cluster.scheduler_address)
        try:
            wait_until(one_done_and_one_held)
            wait_until(lambda: sum(map(len, client.processing().values())) == 1)
            busy = [worker for worker, tasks in client.processing().items() if tasks]
            os.kill(client.run(os.getpid, workers=busy)[busy[0]], signal.SIGKILL)
            wait_until(lambda: LOG.read_text().count("start 2 0") == 2)
        finally:
            HOLD.unlink()
            assert driver.wait(180) == 0
    assert LOG.read_text().count("start 1 0") == 1
    assert main([*GRID, "--jobs", "1", "--name", "serial", "--fresh"]) == 0
    pd.testing.assert_frame_equal(results(), results("serial"))


def test_a_failed_point_is_named_and_the_rest_are_gathered(capsys):
    assert main(["sweep", "toy", "--grid", "scale=1,99"]) == 1
    assert "scale=99 failed" in capsys.readouterr().err and set(results()["scale"]) == {1}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--grid scael=1", "Did you mean scale?"),
        ("--grid scale=1,200", "from 0 to 100"),
        ("--grid scale=3,3.0", "twice"),
        ("--grid scale", "NAME=1,2,5"),
        ("--grid seed=1 -p seed 2", "both"),
    ],
)
def test_a_bad_grid_is_refused_before_anything_runs(capsys, arguments, message):
    assert main(["sweep", "toy", *arguments.split()]) == 1
    assert message in capsys.readouterr().err and not LOG.exists()
