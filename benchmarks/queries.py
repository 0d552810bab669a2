"""Mean and median income by area, beside OpenDP and smartnoise-sql.

All get the same file, public areas and epsilon 1, for adding or removing a row. The peers get the
public bounds, and also narrower ones that were chosen by eye. Every run draws fresh noise.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from _peers import Peer

from privtab.data import load_nist

OPENDP, SNSQL = Peer("opendp", "opendp[polars]"), Peer("snsql", "smartnoise-sql==1.0.10")
PUBLIC, BY_EYE = (-10_000, 1_500_000), (0, 500_000)
FLAGS = "--epsilon 1 --one-row-each --header-row 1 --schema schema.yml --by PUMA"
TIMED = 3  # runs, of which the median is shown


def printed(*arguments):
    """By our python, with a journal of its own."""
    own = os.environ | {"PRIVTAB_JOURNAL": tempfile.mkdtemp(dir=".")}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=own, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def ours(*arguments):
    return json.loads(printed(Path(__file__).with_name("_privtab.py"), *arguments).splitlines()[-1])


def command():
    """It also writes the log, the ledger, a workbook and a chart."""
    asked = "--mean", "PINCP", "--median", "PINCP", "-o", Path(tempfile.mkdtemp(dir="."), "out")
    printed("-m", "privtab", "query", "people.csv", *FLAGS.split(), *asked)


def process_seconds(work):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    work()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def errors(runs, truth):
    """The mean relative error over the areas: its mean over the runs, and standard error."""
    found = {}
    for name in truth.columns.intersection(runs.columns):
        exact = truth[name].to_numpy()
        each = np.abs(np.vstack(runs[name]) / exact - 1).mean(axis=1)
        found[name] = f"{each.mean():.3%} ± {each.std(ddof=1) / len(each) ** 0.5:.3%}"
        if f"{name} low" in runs:
            low, high = (np.vstack(runs[f"{name} {end}"]) for end in ("low", "high"))
            found[name] += f", covers {np.mean((low <= exact) & (exact <= high)):.1%}"
    return found


def compare(table, contenders, runs):
    table.to_csv("people.csv", index=False)
    incomes = pd.to_numeric(table["PINCP"], errors="coerce").groupby(table["PUMA"])
    truth = incomes.agg(["mean", "median"])
    columns = {
        "PUMA": {"kind": "category", "values": list(truth.index)},
        "PINCP": {"kind": "number", "low": PUBLIC[0], "high": PUBLIC[1], "missing": True},
    }
    columns["PINCP"] |= {"decimals": 0, "gap": "N"}
    Path("schema.yml").write_text(yaml.safe_dump({"format": 3, "public": True, "columns": columns}))
    lines, once = {}, {"privtab query": command}
    for name, (run, *grid) in contenders.items():
        found = pd.DataFrame(run("people.csv", runs, *grid, *truth.index))
        lines[name] = errors(found, truth) | {"warm call, s": found["seconds"][1:].median()}
        once[name] = partial(run, "people.csv", 1, *grid, *truth.index)
    # They take turns, so that a busy machine slows them all alike.
    times = [{name: process_seconds(work) for name, work in once.items()} for _ in range(TIMED)]
    shown = pd.DataFrame(lines).T.reindex(once)
    shown["process, s"] = pd.DataFrame(times).median()
    print(f"\n{len(table):,} rows, {runs} runs")
    print(shown.to_string(na_rep="", float_format="{:.3f}".format), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    SNSQL.add_option(parser)
    parser.add_argument(
        "--year", type=int, default=2019, help="of NIST's table; 2018 is for tuning"
    )
    parser.add_argument("--runs", type=int, default=30, help="on NIST's own rows")
    parser.add_argument("--rows", type=int, default=1_000_000, help="of a resample; 0 for none")
    options = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    opendp = partial(OPENDP.run, sys.executable)
    contenders = {
        "privtab.steward.query": (ours, *PUBLIC, 0),
        "OpenDP, public bounds, steps of 500": (opendp, *PUBLIC, 500),
        "OpenDP, by eye, steps of 100": (opendp, *BY_EYE, 100),
    }
    if options.snsql_python:
        snsql = partial(SNSQL.run, os.path.abspath(options.snsql_python))
        contenders["smartnoise-sql, public bounds"] = snsql, *PUBLIC, 0
        contenders["smartnoise-sql, by eye"] = snsql, *BY_EYE, 0
    else:
        SNSQL.say_skipped()
    table = load_nist(options.year)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        compare(table, contenders, options.runs)
        if options.rows:
            best = {name: each for name, each in contenders.items() if "public" not in name}
            compare(table.sample(options.rows, replace=True, random_state=0), best, TIMED + 1)


if __name__ == "__main__":
    main()
