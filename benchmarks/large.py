"""`counts` and `query` on a made-up census of Japan's size, in a folder of Parquet files.

Each runs as a user would run it. Beside them, Arrow makes the same groups with no privacy.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

PREFECTURES, CITIES, TOWNS, FILE_ROWS = 47, 1900, 220_000, 2_000_000
AGES = [f"{age}-{age + 4}" for age in range(0, 100, 5)]
SCHEMA = """public: true
columns:
  sex: {kind: category, values: [female, male]}
  age: {kind: number, low: 0, high: 99}
  income: {kind: number, low: 0, high: 100000}
"""
COUNTS = "counts --levels pref city town --by sex age_group --format parquet"
LISTS = "--geography {0}/towns.csv --categories {0}/categories.csv"
BY_AGE = "query --by pref age --bands age 20 40 60 --count --mean income --median income"
RUNS = {
    "counts": f"{COUNTS} {LISTS} --one-row-each",
    "query": f"{BY_AGE} --schema {{0}}/schema.yml --one-row-each",
    "no-schema": f"{BY_AGE} --one-row-each",
    "levels": "query --levels pref city --by sex --count --sum income --one-row-each",
    "ols": "query --ols income~age+sex --one-row-each",
    "logit": "query --logit sex=male~age+income --one-row-each",
    "own-lists": f"{COUNTS} --domain-is-public --one-row-each",
    "counts-person": f"{COUNTS} {LISTS} --person household --max-rows 3",
    "query-person": f"{BY_AGE} --person household --max-rows 3",
}
# Streaming, with exact counts and means, and Arrow's approximate median.
PEER = """import sys, pyarrow.acero as ac, pyarrow.compute as pc, pyarrow.dataset as ds
people, age = ds.dataset(sys.argv[2]), pc.field("age")
if sys.argv[1] == "counts":
    used = keys = ["pref", "city", "town", "sex", "age_group"]
    columns, sums = {x: pc.field(x) for x in keys}, [([], "hash_count_all", None, "n")]
else:
    used, keys = ["pref", "age", "income"], ["pref", "band"]
    columns = {x: pc.field(x) for x in used} | {"band": pc.min_element_wise(age / 20, 3)}
    sums = [("income", f"hash_{x}", None, x) for x in ("count", "mean", "approximate_median")]
ac.Declaration.from_sequence([
    ac.Declaration("scan", ac.ScanNodeOptions(people, columns=used, fragment_readahead=1)),
    ac.Declaration("project", ac.ProjectNodeOptions(list(columns.values()), list(columns))),
    ac.Declaration("aggregate", ac.AggregateNodeOptions(sums, keys)),
]).to_table()
"""


def write_census(folder, rows):
    """The rows are in no order, so every file has nearly every town, and households are split."""
    rng = np.random.default_rng(0)
    prefs, cities = (
        np.sort(np.append(np.arange(parents), rng.integers(0, parents, children - parents)))
        for parents, children in ((PREFECTURES, CITIES), (CITIES, TOWNS))
    )
    towns = pd.DataFrame({"pref": [f"{x + 1:02}" for x in prefs[cities]]})
    towns["city"] = towns["pref"] + [f"{x:04}" for x in cities]
    towns["town"] = towns["city"] + [f"{x:06}" for x in range(TOWNS)]
    areas, sizes = pa.table(towns), rng.lognormal(0, 1.2, TOWNS)
    homes = rng.choice(TOWNS, rows * 4 // 9, p=sizes / sizes.sum()).astype(np.int32)
    (folder / "people").mkdir(parents=True)
    for part, start in enumerate(range(0, rows, FILE_ROWS)):
        size = min(FILE_ROWS, rows - start)
        household, male = rng.integers(0, len(homes), size), rng.integers(0, 2, size)
        town, age = homes[household], (100 * rng.beta(1.3, 1.5, size)).astype(np.int8)
        usual = 5.3 + 0.3 * male + 0.01 * prefs[cities[town]] - ((age - 50) / 40) ** 2
        income = (rng.lognormal(usual, 0.8) * (age >= 15)).round(2)
        own = {
            "household": household,
            "sex": pa.array(["female", "male"]).take(male),
            "age": age,
            "age_group": pa.array(AGES).take(age // 5),
            "income": pa.array(income, mask=rng.random(size) < 0.02),
        }
        table = pa.table({name: areas[name].take(town) for name in towns} | own)
        pq.write_table(table, folder / "people" / f"part-{part:03}.parquet")
    towns.to_csv(folder / "towns.csv", index=False)
    lists = pd.DataFrame({"sex": pd.Series(["female", "male"]), "age_group": pd.Series(AGES)})
    lists.to_csv(folder / "categories.csv", index=False)
    (folder / "schema.yml").write_text(SCHEMA)


def measure(name, arguments, scratch):
    environment = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")}
    environment["PRIVTAB_JOURNAL"] = str(scratch / name)
    started, log = time.perf_counter(), scratch / "output.txt"
    with log.open("w") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = subprocess.Popen([sys.executable, *arguments], env=environment, **streams)
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, log.read_text()
    wall, processor = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    memory = usage.ru_maxrss / 2**20
    print(f"{name}: {wall:.0f} s, {processor:.0f} s of processor, {memory:.2f} GiB", flush=True)


names = [*RUNS, "arrow-counts", "arrow-query"]
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?", type=Path, help="keeps the census, or has it already")
parser.add_argument("--rows", type=int, default=126_000_000, help="to write (default: 126,000,000)")
parser.add_argument("--only", nargs="*", choices=names, default=names, help="default: all")
options = parser.parse_args()
with tempfile.TemporaryDirectory() as temporary:
    scratch = Path(temporary)
    folder = options.folder or scratch / "census"
    if not (folder / "schema.yml").exists():
        # In a process of its own, since a child's peak memory starts from its parent's.
        if not os.fork():
            write_census(folder, options.rows)
            os._exit(0)
        assert os.wait()[1] == 0
    files = list((folder / "people").iterdir())
    print(f"{sum(pq.read_metadata(x).num_rows for x in files):,} rows in {len(files)} files")
    for name in options.only:
        if name not in RUNS:
            measure(name, ["-c", PEER, name.removeprefix("arrow-"), folder / "people"], scratch)
            continue
        command, *flags = (each.format(folder) for each in RUNS[name].split())
        flags += ["--epsilon", "1", "-o", scratch / "out"]
        measure(name, ["-m", "privtab", command, folder / "people", *flags], scratch)
        shutil.rmtree(scratch / "out")
