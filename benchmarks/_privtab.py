"""Mean and median income by area, with intervals. `_answering.py` has the arguments."""

import pandas as pd
from _answering import serve

from privtab.steward import query


def read(path):
    return pd.read_csv(path, usecols=["PUMA", "PINCP"], na_values="N")


def answer(table, *_):
    asked = {"by": "PUMA", "mean": "PINCP", "median": "PINCP", "schema": "schema.yml"}
    found = query(table, epsilon=1, one_row_each=True, **asked).sort_values("PUMA")
    return {
        f"{statistic}{'' if name == 'estimate' else ' ' + name}": own[name].tolist()
        for statistic, own in found.groupby("statistic")
        for name in ("estimate", "low", "high")
    }


serve(read, answer)
