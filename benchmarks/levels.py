"""`query --levels` beside summing the smallest areas, and beside measuring each level apart.

The table is made up, and is a register, so that every error is the method's own.
"""

import argparse
import time

import numpy as np
import pandas as pd

from privtab.data import Categories, Quantity
from privtab.data.reader.rows import Rows, Table
from privtab.data.schema.table_schema import as_schema
from privtab.queries.answering import answered, table_of
from privtab.queries.asking import ask
from privtab.queries.evidence import Evidence
from privtab.queries.parsing import read_questions

LEVELS, STATISTICS = ["region", "district", "town"], {"count": True, "sum": "pay", "mean": "pay"}


def made_up(rows, towns):
    """Areas differ in size, in their number of children and in pay, which has a long tail."""
    rng = np.random.default_rng(0)
    districts = rng.integers(towns // 20, size=towns)
    regions = rng.integers(10, size=towns // 20)[districts]
    geography = pd.DataFrame(dict(zip(LEVELS, (regions, districts, range(towns)), strict=True)))
    sizes, rates = rng.lognormal(0, 0.7, towns), rng.normal(10, 0.3, towns)
    town = rng.choice(towns, rows, p=sizes / sizes.sum())
    people = geography.astype(str).iloc[town].assign(pay=rng.lognormal(rates[town], 0.8).round())
    return people.assign(pay=people["pay"].clip(upper=5e6)), geography.astype(str)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"rows": 600_000, "towns": 2000, "repeats": 20, "epsilon": 1.0}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    options = parser.parse_args()
    people, geography = made_up(options.rows, options.towns)
    table, epsilon = Table.of(people), options.epsilon
    lists = {name: Categories(tuple(geography[name].unique())) for name in LEVELS}
    rows, schema = Rows(table), as_schema(lists | {"pay": Quantity(0, 5e6)})

    def answers(epsilon, seed, **groups):
        asked = read_questions(**groups, **STATISTICS)
        areas = geography if "levels" in groups else None
        log = ask(rows, table.heading, asked, schema, epsilon, None, seed, areas).log
        return table_of(answered(asked, Evidence(log, register=True))).assign(whole="")

    def reconciled(seed):
        lines = answers(epsilon, seed, levels=LEVELS)
        depths = (lines[LEVELS] != "").sum(axis=1)
        return {name: lines[depths == at] for at, name in enumerate(["whole", *LEVELS])}

    def apart(seed):
        each = epsilon / (1 + len(LEVELS))
        return {x: answers(each, seed, by=x) for x in LEVELS} | {"whole": answers(each, seed)}

    def summed(seed):
        towns = answers(epsilon, seed, by="town")
        wide = towns.merge(geography).pivot(index=["whole", *LEVELS], columns="statistic")
        found = {"town": towns}
        for name in ("whole", *LEVELS[:-1]):
            own = wide["estimate"].astype(float).groupby(name).sum()
            own = own.assign(mean=own["sum"] / own["count"]).stack().reset_index(name="estimate")
            found[name] = own.assign(low=np.nan, high=np.nan)
        return found

    lines = []
    for method in (reconciled, summed, apart):
        start = time.process_time()
        for seed in range(options.repeats):
            for name, found in method(seed).items():
                groups = people.assign(whole="").groupby(name)["pay"]
                truth = groups.agg(count="size", sum="sum", mean="mean").stack().rename("truth")
                found = found.join(truth, on=[name, "statistic"], how="inner")
                lines.append(found.assign(method=method.__name__, level=name, seed=seed))
        print(f"{method.__name__}: {(time.process_time() - start) / options.repeats:.1f} s a run")
    found = pd.concat(lines)
    found["error %"] = 100 * (found["estimate"] / found["truth"] - 1).abs()
    covers = found["truth"].between(found["low"], found["high"]).where(found["low"].notna())
    found["covers %"] = 100 * covers.astype(float)
    found["half %"] = 50 * (found["high"] - found["low"]) / found["truth"]
    runs = found.groupby(["statistic", "level", "method", "seed"], sort=False)
    runs = runs.agg({"error %": "median", "covers %": "mean", "half %": "median"})
    figures = runs.groupby(level=[0, 1, 2], sort=False).agg(["mean", "sem"])
    print(figures.sort_index(level=[0, 1], sort_remaining=False).round(3).to_string())


if __name__ == "__main__":
    main()
