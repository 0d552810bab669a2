"""What the commands cost, start-up and report included, on Adult resampled to 15 columns.

`privtab release` runs by turns from this tree and from an earlier commit, and their processor times
are compared. With `--scaling`, this tree's wall time and peak memory are measured as rows grow.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from privtab.data import load_adult

ROOT = Path(__file__).resolve().parents[1]
STATED = "--one-row-each", "--header-row", "1"


class Cost(NamedTuple):
    processor: float  # seconds, on all cores, with those of its child processes
    wall: float
    memory: float  # GiB, of the largest process


def measure(source, *arguments):
    """Run the command in `source` as a user would: with default threads, and keeping bytecode."""
    environment = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    environment |= {"PYTHONPATH": str(source), "PRIVTAB_JOURNAL": tempfile.mkdtemp(dir=Path.cwd())}
    command, started = [sys.executable, "-m", "privtab", *arguments], time.perf_counter()
    with open("output.txt", "w") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = subprocess.Popen(command, env=environment, **streams)
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, Path("output.txt").read_text()
    wall = time.perf_counter() - started
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 2**20)


def release(source):
    """An earlier commit may not ask for the holder's statements."""
    shutil.rmtree("out", ignore_errors=True)
    stated = STATED if (source / "privtab/commands/holder.py").exists() else ()
    return measure(source, "release", "real.csv", "--epsilon", "2", *stated, "-o", "out")


def write_table(name, rows, rng):
    table = load_adult().sample(rows, replace=True, random_state=rng)
    table.assign(rent=rng.lognormal(6, 0.5, rows).round(2)).to_csv(name, index=False)


def beside(commit, ours, sizes, repeats):
    Path("earlier").mkdir()
    archive = subprocess.check_output(["git", "archive", commit, "src"], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", "earlier"], input=archive, check=True)
    sources = {"this tree": ours, commit: Path("earlier/src").resolve()}
    for rows in sizes:
        write_table("real.csv", rows, np.random.default_rng(0))
        print(f"privtab release, {rows:,} rows x 15 columns, in processor seconds")
        warm_up = {name: release(source).processor for name, source in sources.items()}
        runs = [[release(each).processor for each in sources.values()] for _ in range(repeats)]
        first = "cold, compiling" if rows == sizes[0] else "warm-up"
        for name, own in zip(sources, zip(*runs, strict=True), strict=True):
            span = f"{min(own):.1f} to {max(own):.1f}"
            print(f"  {name}: {median(own):.1f} ({span}); {first}: {warm_up[name]:.1f}")
        ratios = [new / old for new, old in runs]
        print(f"  ratio: {median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})", flush=True)


def scaling(ours):
    rng, found = np.random.default_rng(0), {}
    for rows in (2_000, 50_000, 100_000, 1_000_000):  # the first compiles
        write_table("real.csv", rows, rng)
        write_table("holdout.csv", rows // 10, rng)
        found["release", rows] = release(ours)
        tables = "real.csv", "out/public/synthetic.csv", "--holdout", "holdout.csv"
        found["assess", rows] = measure(ours, "assess", *tables, "-o", "out/assessment")
    for command in ("release", "assess"):
        for rows in (50_000, 100_000, 1_000_000):
            _, seconds, memory = found[command, rows]
            print(f"privtab {command}, {rows:,} rows: {seconds:.0f} s, {memory:.2f} GiB")
        _, longer, larger = np.divide(found[command, 1_000_000], found[command, 100_000])
        print(f"  ten times the rows: {longer:.1f}x the time, {larger:.1f}x the memory")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("commit", nargs="?", default="238767e", help="default: 238767e")
parser.add_argument("--rows", type=int, nargs="+", default=[2_000, 50_000], help="to compare at")
parser.add_argument("--repeats", type=int, default=5, help="of each, after a warm-up (default: 5)")
parser.add_argument("--scaling", action="store_true", help="up to a million rows; compares nothing")
options = parser.parse_args()
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    ours = Path(folder, "ours")  # a copy with nothing compiled, as the earlier commit has
    shutil.copytree(ROOT / "src", ours, ignore=shutil.ignore_patterns("__pycache__"))
    if options.scaling:
        scaling(ours)
    else:
        beside(options.commit, ours, options.rows, options.repeats)
    print(f"privtab --help: {min(measure(ours, '--help').wall for _ in range(5)):.2f} s")
    os.chdir(ROOT)
