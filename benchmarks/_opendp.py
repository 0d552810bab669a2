"""Mean and median income by area in OpenDP. `_answering.py` has the arguments."""

import runpy
from pathlib import Path

import opendp.prelude as dp
import polars as pl

dp.enable_features("contrib")


def read(path):
    types = {"PUMA": pl.String, "PINCP": pl.Float64}
    return pl.read_csv(path, columns=list(types), schema_overrides=types, null_values="N")


def answer(table, areas, low, high, step):
    """It gives a quarter of epsilon to the sum, a quarter to the count, and half to the median."""
    context = dp.Context.compositor(
        data=table.drop_nulls().lazy(),
        privacy_unit=dp.unit_of(contributions=1),
        privacy_loss=dp.loss_of(epsilon=1.0),
        split_evenly_over=1,
        margins=[dp.polars.Margin(max_length=2_000_000)],
    )
    income = pl.col("PINCP").cast(int).fill_null(0)
    total, median = income.dp.sum((low, high)), income.dp.median(list(range(low, high + 1, step)))
    query = context.query().group_by("PUMA")
    query = query.agg(total.alias("sum"), dp.len(signed=True), median.alias("median"))
    found = query.with_keys(pl.LazyFrame({"PUMA": areas})).release().collect().sort("PUMA")
    return {"mean": list(found["sum"] / found["len"]), "median": list(found["median"])}


runpy.run_path(Path(__file__).with_name("_answering.py"))["serve"](read, answer)
