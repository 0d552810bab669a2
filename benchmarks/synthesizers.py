"""The default synthesizer: against a published AIM on NIST's benchmark, and on large tables."""

import argparse
import json
import multiprocessing
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from _peers import Peer

from privtab import PrivtabError
from privtab.common.methods import METHODS
from privtab.data import Categories, Quantity, load_nist, nist_schema
from privtab.data.schema.table_schema import TableSchema
from privtab.privacy import journal
from privtab.steward import release
from privtab.synthesizers.table_model import method_named
from privtab.utility import k_marginal

journal.PRACTICE.set()
# Of the AIMs on PyPI, dpmm's keeps the paper's estimator, warm start and junction-tree size limit.
AIM = Peer("aim", "dpmm==0.1.9")
BUDGET = {"epsilon": 1.0, "delta": 1e-9}
BINS = 32  # of equal width, as in the AIM paper
SHAPES = ("50000x15", "500000x15", "50000x300")


def clocks():
    """Wall seconds, and processor seconds with those of finished child processes."""
    return np.array([time.perf_counter(), sum(os.times()[:4])])


def ours(table, schema):
    started = clocks()
    made = release(table, one_row_each=True, **BUDGET, schema=schema, control=0, rows=len(table))
    return *(clocks() - started), k_marginal(table, made.synthetic)


def groups_of(domain):
    """The values that each of the peer's codes stands for. They follow from the schema alone."""
    if isinstance(domain, Categories):
        return [[value] for value in domain.values]
    values = np.arange(int(domain.low), int(domain.high) + 1)
    bins = (values - values[0]) * BINS // len(values)
    return [values[bins == each].astype(str) for each in np.unique(bins)]


def peer(table, schema, python):
    groups = {name: groups_of(field.domain) for name, field in schema.columns.items()}
    codes = {
        name: table[name].map({value: code for code, group in enumerate(own) for value in group})
        for name, own in groups.items()
    }
    settings = BUDGET | {"domain": {name: len(own) for name, own in groups.items()}}
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(codes).to_csv(Path(folder, "codes.csv"), index=False)
        Path(folder, "settings.json").write_text(json.dumps(settings))
        seconds = AIM.run(python, folder)
        made = pd.read_csv(Path(folder, "made.csv"))
    rng = np.random.default_rng()
    for name, own in groups.items():
        sizes = np.array([len(group) for group in own])
        places = (np.cumsum(sizes) - sizes)[made[name]] + rng.integers(sizes[made[name]])
        made[name] = np.concatenate(own)[places]
    return *seconds, k_marginal(table, made)


def race(options):
    try:
        table = load_nist(options.year, "demographic").iloc[:, : options.columns]
    except PrivtabError as error:
        print(f"Skipped NIST's benchmark. {error}")
        return
    schema = TableSchema({name: nist_schema().columns[name] for name in table}, public=True)
    contenders = {METHODS[0]: lambda: ours(table, schema)}
    if options.aim_python:
        contenders["dpmm's AIM"] = lambda: peer(table, schema, options.aim_python)
    else:
        AIM.say_skipped()
    print(f"NIST {options.year}, {len(table):,} rows x {table.shape[1]} columns, {BUDGET}")
    line = "{}: {:.1f} s, {:.1f} processor s, k-marginal {:.1f}".format
    found = {name: [] for name in contenders}
    for run in range(options.runs):  # in turns, so that a busy machine slows both alike
        for name, contender in contenders.items():
            found[name].append(contender())
            print(line(f"  run {run + 1}, {name}", *found[name][-1]), flush=True)
    medians = [np.median(each, axis=0) for each in found.values()]
    for name, median in zip(found, medians, strict=True):
        print(line(f"{name}, median", *median))
    if options.aim_python:
        wall, processor, _ = medians[1] / medians[0]
        print(
            f"The peer takes {wall:.1f}x the wall time and {processor:.1f}x the processor time. "
            f"Our score minus its score: {medians[0][2] - medians[1][2]:+.1f}"
        )


def linked_table(rows, width):
    """Each column follows two earlier ones. Two in five are numbers, of which one is skewed."""
    # The links have their own generator, so that they are the same for any number of rows.
    links, rng = np.random.default_rng(0), np.random.default_rng(1)
    latent, table, schema = [], {}, {}
    for place in range(width):
        value = rng.standard_normal(rows, np.float32)
        for parent in links.permutation(place)[:2]:
            value += links.uniform(0.5, 1.2) * latent[parent]
        latent.append(value := value / value.std())
        name = f"c{place}"
        if place % 5 == 0:
            table[name] = np.clip(45 + 15 * value, 0, 110).astype(int)
            schema[name] = Quantity(0, 110)
        elif place % 5 == 1:
            table[name] = np.minimum(np.exp(6 + value.astype(float)), 50_000).round(2)
            schema[name] = Quantity(0, 50_000, step=0.01)
        else:
            labels = [f"v{code}" for code in range(links.choice([2, 3, 5, 8, 16, 40]))]
            cuts = np.sort(links.standard_normal(len(labels) - 1))
            table[name] = pd.Categorical.from_codes(np.searchsorted(cuts, value), labels)
            schema[name] = Categories(tuple(labels))
    return pd.DataFrame(table), schema


def fit_and_sample(rows, width, with_schema):
    table, schema = linked_table(rows, width)
    synthesizer = method_named(METHODS[0])(**BUDGET, schema=schema if with_schema else None)
    started = clocks()
    synthesizer.fit(table)
    fitted = clocks()
    made = synthesizer.sample(rows)
    sampled = clocks()
    peak = max(
        resource.getrusage(who).ru_maxrss
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    # A column that the budget could not learn costs no time, which would flatter the method.
    return fitted - started, sampled - fitted, peak / 2**20, int((made.nunique() > 1).sum())


def scale(options):
    known = "no schema" if options.no_schema else "a public schema"
    print(f"{METHODS[0]} on generated tables, with {known}, {BUDGET}")
    found = {}
    for shape in options.shapes:
        rows, width = map(int, shape.split("x"))
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            job = fresh.submit(fit_and_sample, rows, width, not options.no_schema)
            fit, sample, peak, varied = job.result()
        found[rows, width] = np.array([fit[0], fit[0] + sample[0]])
        print(
            f"{rows:,} x {width}: fit {fit[0]:.1f} s ({fit[1]:.1f} processor s), "
            f"sample {sample[0]:.1f} s ({sample[1]:.1f}), {peak:.2f} GiB, {varied} columns vary",
            flush=True,
        )
    for (rows, width), seconds in found.items():
        if (10 * rows, width) in found:
            fit, both = found[10 * rows, width] / seconds
            print(f"Ten times {rows:,} rows: {fit:.1f}x the time to fit, {both:.1f}x with sampling")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=("nist", "scale"), help="by default both")
    AIM.add_option(parser)
    parser.add_argument("--runs", type=int, default=3, help="nist: runs of each contender")
    parser.add_argument("--year", type=int, choices=(2018, 2019), default=2019, help="nist")
    parser.add_argument("--columns", type=int, default=10, help="nist: keep only the first few")
    parser.add_argument("--shapes", nargs="+", default=SHAPES, help="scale: each as ROWSxCOLUMNS")
    parser.add_argument("--no-schema", action="store_true", help="scale: learn the columns too")
    options = parser.parse_args()
    if options.part != "scale":
        race(options)
    if options.part != "nist":
        scale(options)
