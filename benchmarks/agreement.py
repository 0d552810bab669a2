"""What declared questions do to a release's rows: income by area, and the cost to all the rest."""

import argparse
import time

import pandas as pd

from privtab.data import load_nist, nist_schema
from privtab.data.schema.table_schema import TableSchema
from privtab.steward import release
from privtab.utility.coding import CodedTables
from privtab.utility.joint import cross_table_errors, three_way_error
from privtab.utility.summary import ranked_errors

COLUMNS = "PUMA AGEP SEX MSP RAC1P NPF OWN_RENT EDU PINCP POVPIP DEYE DENSITY".split()
QUESTIONS = {
    "none": None,
    "one count": [{"count": True}],
    "income by area": [{"by": "PUMA", "mean": "PINCP", "median": "PINCP"}],
}


def typed(text):
    numbers = ["AGEP", "PINCP", "POVPIP", "DENSITY"]
    return text.assign(**{name: pd.to_numeric(text[name], errors="coerce") for name in numbers})


def figures(real, made):
    """An error is in percent, and the mean over the areas."""
    rows = typed(made.synthetic)
    tables = CodedTables(real, rows, None)
    yield "three-way", 100 * three_way_error(cross_table_errors(tables))["synthetic"]
    yield "worst column", 100 * ranked_errors(tables, 2000)[0].max()
    for statistic in "mean", "median":
        truth, own = (each.groupby("PUMA")["PINCP"].agg(statistic) for each in (real, rows))
        yield f"{statistic}: rows", 100 * (own / truth - 1).abs().mean()
        if made.answers is not None and "PUMA" in made.answers:
            lines = made.answers[made.answers["statistic"] == statistic].set_index("PUMA")
            apart = (own / lines["estimate"] - 1).abs()
            yield f"{statistic}: answers", 100 * (lines["estimate"] / truth - 1).abs().mean()
            yield f"{statistic}: rows from answers", 100 * apart.mean()
            yield f"{statistic}: in the worst area", 100 * apart.max()
            inside = own.between(lines["low"], lines["high"])
            yield f"{statistic}: rows inside the intervals", 100 * inside.mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--year", type=int, default=2019)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    table = load_nist(options.year)[COLUMNS]
    public = TableSchema({name: nist_schema().columns[name] for name in COLUMNS}, public=True)
    for title, schema in {"No schema": None, "NIST's schema": public}.items():
        runs = []
        for seed in range(options.seeds):
            for name, questions in QUESTIONS.items():
                started, given = time.process_time(), {"schema": schema, "questions": questions}
                made = release(table, epsilon=1, one_row_each=True, seed=seed, **given)
                seconds = time.process_time() - started
                runs.append({"asked": name, "seconds": seconds} | dict(figures(typed(table), made)))
        found = pd.DataFrame(runs).groupby("asked", sort=False).agg(["mean", "min", "max"])
        print(f"\n{title}\n{found.stack(future_stack=True).T.round(1).to_string()}", flush=True)


if __name__ == "__main__":
    main()
