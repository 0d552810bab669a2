"""Wall time and peak memory of the commands, on Adult resampled to each size."""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np

from privtab.data import load_adult

STATED = "--one-row-each", "--header-row", "1"


def measure(*arguments):
    started = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, "-m", "privtab", *arguments], **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return np.array([time.perf_counter() - started, usage.ru_maxrss / 2**20])


adult, rng = load_adult(), np.random.default_rng(0)
print(f"privtab --help: {min(measure('--help')[0] for _ in range(5)):.2f} s")
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    os.environ["PRIVTAB_JOURNAL"] = os.path.join(folder, "journal")
    found = {}
    for rows in (50_000, 100_000, 1_000_000):
        for name, size in {"real": rows, "holdout": rows // 10}.items():
            table = adult.sample(size, replace=True, random_state=rng)
            table.assign(rent=rng.lognormal(6, 0.5, size).round(2)).to_csv(
                f"{name}.csv", index=False
            )
        made = f"r{rows}/public/synthetic.csv"
        found["release", rows] = measure(
            "release", "real.csv", "--epsilon", "2", *STATED, "-o", f"r{rows}"
        )
        found["assess", rows] = measure(
            "assess", "real.csv", made, "--holdout", "holdout.csv", "-o", f"a{rows}"
        )
    os.chdir("..")
for (command, rows), (seconds, memory) in sorted(found.items()):
    print(f"privtab {command}, {rows:,} rows x 15 columns: {seconds:.0f} s, {memory:.2f} GiB")
for command in ("release", "assess"):
    time_ratio, memory_ratio = found[command, 1_000_000] / found[command, 100_000]
    print(
        f"{command}, ten times the rows: {time_ratio:.1f}x the time, {memory_ratio:.1f}x the memory"
    )
