"""The widths that `plan_query` forecasts over those of real queries, and what those must buy."""

import json
import tempfile
from itertools import product
from pathlib import Path

import pandas as pd

from privtab.data import Categories, Quantity
from privtab.data.sets.catalogue import load_cardio
from privtab.data.sets.nist import load_nist
from privtab.queries.parsing import read_questions
from privtab.steward import plan_query, query
from privtab.steward.answers.forecasting import SPREAD

BOUNDS = {"AGEP": (0, 99), "PINCP": (-10_000, 1_500_000), "height": (50, 250), "weight": (10, 200)}
NIST = [{"count": True}, {"share": "SEX=2"}, {"mean": "PINCP"}, {"median": "PINCP"}]
NIST += [{"sum": "AGEP"}, {"median": "AGEP"}]
CARDIO = [{"count": True}, {"share": "smoke=1"}, {"mean": "weight"}, {"mean": "height"}]
CARDIO += [{"ols": "weight ~ height"}, {"logit": "cardio ~ weight"}]
PURCHASES = "the number of", "the format of", "the range of", "the groups of"


def real(table, **asked):
    """The median half-width, and the share of the budget that did not go to the answers."""
    with tempfile.TemporaryDirectory() as folder:
        answers = query(table, one_row_each=True, output=Path(folder, "out"), **asked)
        ledger = json.loads(Path(folder, "out", "public", "ledger.json").read_bytes())
    answers = answers[answers["column"] != "Intercept"]
    bought = sum(x["epsilon"] for x in ledger["charges"] if x["purpose"].startswith(PURCHASES))
    return (answers["high"] - answers["low"]).median() / 2, bought / asked["epsilon"]


def compared(table, by, question, epsilon):
    (asked,) = read_questions(by=by, **question)
    schema = {
        x: Quantity(*BOUNDS[x], missing=True) if x in BOUNDS else Categories(sorted(set(table[x])))
        for x in asked.columns
    }
    given, own = {"by": by, "schema": schema, **question}, table[list(asked.columns)]
    spread = own.filter(BOUNDS).apply(pd.to_numeric, errors="coerce").std().to_dict()
    plans = (plan_query(rows=len(own), epsilons=[epsilon], spread=x, **given) for x in ({}, spread))
    forecasts = [each[epsilon].drop(SPREAD, level=0, errors="ignore").iloc[-1] for each in plans]
    runs = pd.DataFrame([real(own, epsilon=epsilon, seed=seed, **given) for seed in range(3)])
    half, bought = runs.mean()
    return *(each / half for each in forecasts), bought


def main():
    tables = (load_nist(2019), "PUMA", NIST), (load_cardio(), "cholesterol", CARDIO)
    lines = {
        (by, str(question), epsilon): compared(table.astype(str), by, question, epsilon)
        for table, by, questions in tables
        for question, epsilon in product(questions, (0.2, 1))
    }
    figures = pd.DataFrame(lines, ["forecast / real", "with the true spread", "bought"]).T
    print(figures.round(3).to_string(), figures.describe().round(2), sep="\n\n")


if __name__ == "__main__":
    main()
