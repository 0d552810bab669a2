"""The intervals of regressions, beside the published ones of NAPSU-MQ and of the first paper.

NAPSU-MQ's neighbours replace one row, which is two of our steps. So where its budget is epsilon and
1/n², ours is half of that epsilon, and the delta that group privacy turns into 1/n².
"""

import argparse
import math
import time

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from scipy.special import expit

from privtab.data import load_adult, load_task, split
from privtab.data.schema.table_schema import TableSchema
from privtab.steward import query, release
from privtab.utility import fit_logit, interval_overlap

EPSILONS = 0.1, 0.3, 0.5, 1
NAPSU_WIDTHS = dict(zip(EPSILONS, (16, 4, 2.6, 1.6), strict=True))  # read off its figure
NAPSU_MODEL = "income='>50K' ~ age + C(race, base='White') + C(sex, base='Female')"
PAPER = {"target": "income", "event": "<=50K"}
PAPER["predictors"] = ["workclass", "education", "race", "age", "hours_per_week"]


def replacing_one(epsilon, rows):
    return {"epsilon": epsilon / 2, "delta": 1 / rows**2 / (1 + math.exp(epsilon / 2))}


def schema_of(table, **numbers):
    """Public lists and bounds for the columns of text and for the `numbers`."""
    lists = {x: {"values": sorted(table[x].unique())} for x in table.select_dtypes(object)}
    columns = {x: {"kind": "category"} | own for x, own in lists.items()}
    columns |= {x: {"kind": "number"} | own for x, own in numbers.items()}
    return TableSchema.from_yaml(f"public: true\ncolumns: {columns}")


def ends_of(answers, terms):
    """A line without an interval has bounded nothing."""
    ends = answers.set_index("column").reindex(terms)[["low", "high"]].astype(float)
    return ends.fillna({"low": -np.inf, "high": np.inf})


def covers(ends, truth):
    return (ends["low"] <= truth) & (truth <= ends["high"])


def timed(work, *arguments, **settings):
    started = time.process_time()
    return work(*arguments, one_row_each=True, **settings), time.process_time() - started


def toy(repeats):
    """Two fair bits, with the coefficients 1 and 0."""
    truth, bit = pd.Series({"x1": 1.0, "x2": 0.0}), {"low": 0, "high": 1, "decimals": 0}
    for epsilon in EPSILONS:
        found = []
        for seed in range(repeats):
            rng = np.random.default_rng([seed, round(10 * epsilon)])
            table = pd.DataFrame(rng.integers(2, size=(2000, 2)), columns=truth.index)
            table["y"] = np.where(rng.random(2000) < expit(table @ truth), "yes", "no")
            settings = replacing_one(epsilon, 2000) | {"schema": schema_of(table, x1=bit, x2=bit)}
            answers, _ = timed(query, table, logit="y ~ x1 + x2 - 1", seed=seed, **settings)
            ends = ends_of(answers, truth.index)
            found.append(ends.assign(covers=covers(ends, truth)))
        found = pd.concat(found)
        widths = found["high"] - found["low"]
        figures = {"covers": found["covers"].mean(), "unbounded": np.isinf(widths).mean()}
        yield {"epsilon": epsilon} | figures | {"width": widths.median()}


def napsu_adult():
    """Its ten columns. Ages are the middles of five equal bins, and the target is their fit."""
    table = load_adult().drop(columns=["fnlwgt", "native_country", "occupation", "relationship"])
    table["age"] = pd.cut(table["age"], 5, labels=False) * 14.6 + 24.3
    table["hours_per_week"] = pd.cut(table["hours_per_week"], 5, labels=list("abcde")).astype(str)
    for name in ("capital_gain", "capital_loss"):
        table[name] = np.where(table[name] > 0, "some", "none")
    return table.round(1)


def napsu_fit(table):
    formula = "rich ~ age + C(race, Treatment('White')) + sex"
    fit = smf.logit(formula, table.assign(rich=1 * (table["income"] == ">50K"))).fit(disp=False)
    found = pd.DataFrame({"truth": fit.params, "width": fit.conf_int().diff(axis=1)[1]})
    names = found.index.str.replace(r"^(?:C\()?(\w+).*\[T\.(.*)\]$", r"\1=\2", regex=True)
    return found.set_axis(names)


def napsu(repeats, command, fresh=False):
    """A width is the median over the seven coefficients, and then over the repeats, as there."""
    whole = napsu_adult()
    real = napsu_fit(whole)
    schema = schema_of(whole, age={"low": 24.3, "high": 82.7, "decimals": 1})
    for epsilon in EPSILONS:
        settings = replacing_one(epsilon, len(whole)) | {"schema": schema}
        settings |= {"questions": [{"logit": NAPSU_MODEL}]}
        settings |= {"control": 0} if command is release else {}
        runs = []
        for seed in range(repeats):
            seed += 1000 * EPSILONS.index(epsilon)
            table = whole.sample(frac=1, replace=fresh, random_state=seed)
            answers, seconds = timed(command, table, seed=seed, **settings)
            ends = ends_of(answers.answers if command is release else answers, real.index)
            widths = (ends["high"] - ends["low"]) / real["width"]
            runs.append((covers(ends, real["truth"]), widths, seconds))
        covered, widths, seconds = map(np.array, zip(*runs, strict=True))
        yield {
            "epsilon": epsilon,
            "covers": covered.mean(),
            "worst coefficient": covered.mean(0).min(),
            "unbounded": np.isinf(widths).mean(),
            "width": np.median(np.median(widths, 1)),
            "widest run": np.median(widths, 1).max(),
            "NAPSU-MQ": NAPSU_WIDTHS[epsilon],
            "seconds": np.median(seconds),
        }


def paper(repeats):
    """The book's split of Adult, with all its columns. A coefficient that is lost scores 0."""
    table = split(load_adult(), (0.8, 0.2), seed=0)[0]
    real, whole = (fit_logit(x, **PAPER).coefficients for x in (table, load_adult()))
    terms = real.index.str.replace(r"\[(.*)\]", r"=\1", regex=True)
    bases = table[PAPER["predictors"][:3]].min()
    categories = (f"C({name}, base='{base}')" for name, base in bases.items())
    questions = [{"logit": f"income='<=50K' ~ {' + '.join(categories)} + age + hours_per_week"}]
    for name, schema in {"the book's": load_task("adult").schema, "none": None}.items():
        runs = []
        for seed in range(repeats):
            settings = {"epsilon": 1, "schema": schema, "questions": questions, "seed": seed}
            found, seconds = timed(release, table, control=0, **settings)  # CTGAN sees every row
            ends, is_given = ends_of(found.answers, terms), terms.isin(found.answers["column"])
            overlaps = pd.Series(interval_overlap(real[["lower", "upper"]], ends))[is_given]
            fit = fit_logit(found.synthetic, **PAPER, reference=table).coefficients
            of_rows = pd.Series(interval_overlap(real[["lower", "upper"]], fit[["lower", "upper"]]))
            runs.append(
                {
                    "coefficients": is_given.sum(),
                    "CIO": overlaps.mean(),
                    "CIO, lost as 0": overlaps.sum() / len(terms),
                    "rows' CIO": of_rows.mean(),
                    "rows', lost as 0": of_rows.sum() / len(terms),
                    "covers": covers(ends, whole["estimate"].to_numpy())[is_given].mean(),
                    "seconds": seconds,
                }
            )
        for figure, values in pd.DataFrame(runs).agg(["mean", "min", "max"]).iterrows():
            yield {"schema": name, "figure": figure} | dict(values)


def main():
    studies = {
        "toy": (toy, 200),
        "query": (lambda repeats: napsu(repeats, query), 100),
        "fresh": (lambda repeats: napsu(repeats, query, fresh=True), 100),
        "release": (lambda repeats: napsu(repeats, release), 20),
        "paper": (paper, 10),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=studies, choices=studies)
    parser.add_argument("--repeats", type=int)
    options = parser.parse_args()
    for name in options.only:
        study, repeats = studies[name]
        found = pd.DataFrame(study(options.repeats or repeats))
        print(f"\n{name}\n{found.round(3).to_string(index=False)}", flush=True)


if __name__ == "__main__":
    main()
