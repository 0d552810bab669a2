"""Our k-marginal score beside that of NIST's own package, for copies of the 2019 table."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from _peers import Peer

from privtab import PrivtabError
from privtab.data import load_nist, nist_schema
from privtab.data.sets.nist import DICTIONARY
from privtab.data.sets.sources import open_pinned
from privtab.utility import k_marginal

SDNIST = Peer("sdnist", "sdnist==2.3.0")
TOLERANCE = 0.005


def write_sdnist_folder(root, real, dictionary):
    """The files that sdnist would download. Beside the rows and the dictionary, they hold types."""
    schema = {}
    for name, entry in DICTIONARY.items():
        has_n = real[name].eq("N").any()
        ranked = entry.kind == "number" and name not in ("NOC", "NPF")
        dtype = "object" if has_n or name == "PUMA" else "float64" if name == "DENSITY" else "int64"
        schema[name] = {"dtype": dtype}
        schema[name] |= (
            {"min": int(entry.domain.low)} if ranked else {"values": sorted(set(real[name]))}
        )
        schema[name] |= {"has_null": True, "null_value": "N"} if has_n else {}
    areas = {area: {"name": area} for area in schema["PUMA"]["values"]}
    (root / "national").mkdir()
    real.to_csv(root / "national" / "national2019.csv", index=False)
    (root / "national" / "national2019.json").write_text(json.dumps({"schema": schema}))
    (root / "data_dictionary.json").write_bytes(dictionary)
    (root / "mappings.json").write_text(json.dumps({"PUMA": areas}))
    (root / "config.json").write_text("{}")


def drawn_evenly(real, rng):
    """Numbers that no real row has, which try the edges of every bin."""
    table = real.copy()
    for name, entry in DICTIONARY.items():
        if entry.kind == "number":
            drawn = rng.integers(
                int(entry.domain.low), int(entry.domain.high) + 1, len(real)
            ).astype(str)
            table[name] = real[name].where(rng.random(len(real)) < 0.7, drawn)
    return table.assign(DENSITY=np.geomspace(16.3, 52_864.7, len(real)).round(1).astype(str))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("csv", nargs="*", type=Path, help="more synthetic tables to score")
SDNIST.add_option(parser)
options = parser.parse_args()
if not options.sdnist_python:
    SDNIST.say_skipped()
    sys.exit()
try:
    real, earlier = load_nist(2019), load_nist(2018)
    dictionary = open_pinned("nist/data_dictionary.json").read()
except PrivtabError as error:
    print(f"Skipped NIST's score. {error}")
    sys.exit()

rng = np.random.default_rng(0)
tables = {
    "2018": earlier,
    "shuffled columns": real.apply(rng.permutation),
    "numbers drawn evenly": drawn_evenly(real, rng),
}
tables |= {str(path): pd.read_csv(path, dtype=str, na_filter=False) for path in options.csv}
cases = {
    (name, features): table[columns]
    for name, table in tables.items()
    for features in ("demographic", "simple", "all")
    if set(columns := list(nist_schema(features).columns)) <= set(table)
}
if unscored := tables.keys() - {name for name, _ in cases}:
    sys.exit(f"Not even the demographic columns are in {', '.join(unscored)}.")
with tempfile.TemporaryDirectory() as folder:
    write_sdnist_folder(Path(folder), real, dictionary)
    paths = [Path(folder, f"{place}.csv") for place in range(len(cases))]
    for path, table in zip(paths, cases.values(), strict=True):
        table.to_csv(path, index=False)
    theirs = SDNIST.run(options.sdnist_python, folder, *paths)

worst = 0.0
for ((name, features), table), peer in zip(cases.items(), theirs, strict=True):
    ours = k_marginal(real[table.columns], table)
    line = f"{name}, {features}: ours {ours:.4f}, sdnist {peer['score']:.4f}"
    if tuple(peer["shape"]) == table.shape:
        worst = max(worst, abs(ours - peer["score"]))
    else:  # sdnist leaves out a row with a gap and a column with a bad value; we count them
        line += ", not comparable: it kept {:,} rows x {} columns".format(*peer["shape"])
    print(line)
print(f"Largest difference: {worst:.1e}")
sys.exit(f"The scores differ by more than {TOLERANCE}." if worst > TOLERANCE else 0)
