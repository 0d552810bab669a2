"""Mean income by area in smartnoise-sql, which has no median. `_answering.py` has the arguments."""

import runpy
from pathlib import Path

import pandas as pd
import snsql


def read(path):
    return pd.read_csv(path, usecols=["PUMA", "PINCP"], na_values="N")


def answer(table, areas, low, high, _):
    """Its epsilon is for each of the sum and the count. So the mean has half of 1, as in OpenDP."""
    people = {"row_privacy": True, "censor_dims": False, "PUMA": {"type": "string"}}
    people["PINCP"] = {"type": "int", "lower": low, "upper": high}
    reader = snsql.from_df(
        table.dropna(), privacy=snsql.Privacy(epsilon=0.25), metadata={"": {"": {"people": people}}}
    )
    sql = "SELECT PUMA, AVG(PINCP) FROM people GROUP BY PUMA"
    found = dict(reader.execute(sql)[1:])
    assert reader.odometer.spent[0] <= 0.5
    return {"mean": [found[area] for area in areas]}


runpy.run_path(Path(__file__).with_name("_answering.py"))["serve"](read, answer)
