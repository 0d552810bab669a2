"""How often the intervals of `estimate` and of `query` cover a population's value.

Each real table stands for a population, and each release or query is of a fresh sample of it. The
truth is from pandas and statsmodels. A stopped run goes on where it was, unless `--again` is given.
"""

import argparse
import tempfile
import warnings
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import ndtri

from privtab.common.errors import PrivtabError
from privtab.data.sets.catalogue import load_adult, load_cardio
from privtab.data.sets.nist import load_nist
from privtab.privacy.ledger_file import read_log
from privtab.queries.answering import answered, table_of
from privtab.queries.evidence import Evidence
from privtab.queries.parsing import read_questions
from privtab.steward import query, release

NIST = "PUMA AGEP SEX MSP RAC1P NPF OWN_RENT EDU PINCP POVPIP DEYE DENSITY".split()
TABLES = {
    "adult": load_adult,
    "cardio": load_cardio,
    "nist2018": lambda: load_nist(2018)[NIST],
    "nist2019": lambda: load_nist(2019)[NIST],
}
KINDS = "share", "mean", "regression", "count", "sum", "quantile"
FEW_VALUES, MOST_VALUES = 20, 60  # a column of numbers has more; a column of groups has no more
SMALL = 0.05  # of the rows, in a small group


class Table:
    def __init__(self, text):
        self.text = text.astype(str).astype("category")
        self.numbers = self.text.apply(
            lambda x: pd.to_numeric(x.cat.categories, "coerce").to_numpy(float)[x.cat.codes]
        )


class Population(Table):
    def __init__(self, text):
        super().__init__(text)
        self.amounts = [x for x in text if self.numbers[x].nunique() > FEW_VALUES]
        self.amounts = [x for x in self.amounts if self.numbers[x].notna().mean() > 0.5]
        self.labels = [x for x in text if 1 < self.text[x].nunique() <= MOST_VALUES]
        self.labels = [x for x in self.labels if x not in self.amounts]

    def question(self, kind, rng):
        """The arguments of a random question. One in three is about one column."""
        if kind == "regression":
            return self._regression(rng)
        column = str(rng.choice(self.labels if kind == "share" else self.amounts))
        others = [x for x in self.labels + self.amounts if x != column]
        extra = rng.choice([0, 1, 2], p=[1 / 3, 0.6, 1 / 15]) + (kind == "count")
        by = rng.choice(others, min(extra, 2), replace=False).tolist()
        asked = {"by": by, "bands": {x: self._edges(x, rng) for x in by if x in self.amounts}}
        if kind == "share":
            return asked | {"share": f"{column}={self._value(column, rng)}"}
        if kind == "quantile":
            return asked | {"quantile": {column: [rng.choice([0.1, 0.25, 0.5, 0.75, 0.9]).item()]}}
        return asked | {kind: True if kind == "count" else column}

    def _value(self, column, rng):
        """Rare values are drawn more often than their rows would be."""
        odds = self.text[column].value_counts().drop("", errors="ignore") ** 0.5
        return rng.choice(odds.index, p=odds / odds.sum())

    def _edges(self, column, rng):
        edges = self.numbers[column].quantile(rng.uniform(0.05, 0.95, rng.integers(1, 4)))
        return sorted({float(f"{each:.2g}") for each in edges})

    def _regression(self, rng):
        size = rng.choice([2, 3, 4], p=[0.6, 0.3, 0.1])
        outcome, *names = rng.choice(self.labels + self.amounts, size, replace=False).tolist()
        terms = (x if x in self.amounts else f"C({x}, base='{self.base(x)}')" for x in names)
        if outcome in self.amounts:
            return {"ols": f"{outcome} ~ {' + '.join(terms)}"}
        return {"logit": f"{outcome}='{self.base(outcome)}' ~ {' + '.join(terms)}"}

    def base(self, column):
        return self.text[column].value_counts().drop("", errors="ignore").index[0]


def named(text, listed):
    """As the answers name the values. Without `(other)`, each keeps its own name."""
    names = text.cat.categories.to_series().replace("", "(missing)")
    if "(other)" in listed:
        names = names.where(names.isin([*listed, "(missing)"]), "(other)")
    return text.map(names).astype("category")


def groups_of(table, question, lines):
    """The rows of each line's group."""
    keys = []
    for name in question.by:
        if edges := [f"{x:.12g}" for x in question.bands.get(name, ())]:
            between = (f"{low} to under {high}" for low, high in pairwise(edges))
            names = np.array([f"under {edges[0]}", *between, f"{edges[-1]} and over", "(missing)"])
            values = table.numbers[name]
            places = np.searchsorted(question.bands[name], values, side="right")
            keys.append(pd.Categorical(names)[np.where(values.isna(), -1, places)])
        else:
            keys.append(named(table.text[name], set(lines[name])))
    if not keys:
        return [np.arange(len(table.text))] * len(lines)
    found = table.text.groupby(keys, observed=True).indices
    wanted = lines[list(question.by)].to_numpy().tolist()
    return [found.get(tuple(x) if x[1:] else x[0], np.arange(0)) for x in wanted]


def usual(table, question, lines, rows, z):
    """For each line: the estimate, the usual interval, and the share of the rows that it has."""
    if question.terms:
        return usual_regression(table, question, lines, z)
    if question.statistic == "share":
        text = table.text[question.column]
        values = np.where(text == "", np.nan, text == question.value)
    else:
        values = table.numbers.get(question.column, pd.Series(1.0, table.text.index)).to_numpy()
    found = np.full((len(lines), 4), np.nan)
    for line, group in zip(found, groups_of(table, question, lines), strict=True):
        own = values[group][~np.isnan(values[group])]
        line[3] = len(group) / len(values)
        if question.statistic in ("count", "sum"):
            error = z * np.sqrt((own**2).sum() - own.sum() ** 2 / len(values))
            line[:3] = (own.sum() + np.array([0, -error, error])) * rows / len(values)
        elif len(own) and question.statistic in ("share", "mean"):
            line[:3] = own.mean() + np.array([0, -z, z]) * own.std() / np.sqrt(len(own))
        elif len(own):
            error = z * np.sqrt(question.quantile * (1 - question.quantile) / len(own))
            shares = np.clip(question.quantile + np.array([0, -error, error]), 0, 1)
            line[:3] = np.quantile(own, shares, method="inverted_cdf")
    return found


def usual_regression(table, question, lines, z):
    design = {"Intercept": pd.Series(1.0, table.text.index)}
    for term in question.terms:
        if not term.categorical:
            design[term.column] = table.numbers[term.column]
            continue
        own = lines["column"][lines["column"].str.startswith(f"{term.column}=")]
        text = named(table.text[term.column], {term.base, *own.str[len(term.column) + 1 :]})
        for value in sorted(set(text.unique()) - {term.base, "(missing)"}):
            design[f"{term.column}={value}"] = (text == value).where(text != "(missing)") * 1.0
    design, outcome = pd.DataFrame(design).astype(float), table.numbers[question.column]
    if question.statistic == "logit":
        text = table.text[question.column]
        outcome = (text == question.value).where(text != "").astype(float)
    try:
        if question.statistic == "logit":
            fit = sm.GLM(outcome, design, sm.families.Binomial(), missing="drop").fit(
                cov_type="HC0", maxiter=25
            )
        else:
            fit = sm.OLS(outcome, design, missing="drop").fit(cov_type="HC0")
    except ValueError:  # no row is whole
        return np.full((len(lines), 4), np.nan)
    rows = design.eq(1).mean().where(design.columns.str.contains("="), 1)
    found = pd.concat(
        [fit.params, fit.params - z * fit.bse, fit.params + z * fit.bse, rows], axis=1
    )
    return found.reindex(lines["column"]).to_numpy()


def judged(question, lines, population, sample, synthetic, options):
    """A line for each answer. Only those that have an interval need their truth."""
    found = lines[["low", "high"]].astype(float)
    found = found.assign(subject=question.column or question.by[0], columns=len(question.columns))
    if found["low"].isna().all():
        return found
    arguments = question, lines, len(sample.text), ndtri((1 + options.level) / 2)
    real = usual(sample, *arguments)
    truth = real if options.register else usual(population, *arguments)
    rows = usual(synthetic, *arguments) if synthetic else real * np.nan
    found = found.assign(truth=truth[:, 0], part=truth[:, 3], real_width=real[:, 2] - real[:, 1])
    return found.assign(estimate=lines["estimate"], rows_low=rows[:, 1], rows_high=rows[:, 2])


def run(population, kind, text, folder, seed, options):
    sample, synthetic, found = Table(text), None, []
    if not options.query:
        if not folder.exists():
            with tempfile.TemporaryDirectory() as scratch:
                text.to_csv(path := Path(scratch, "sample.csv"), index=False)
                settings = {"one_row_each": True, "header_row": 1, "seed": seed}
                release(path, epsilon=options.epsilon, **settings).write(folder, report=False)
        evidence = Evidence(read_log(folder / "public/log.npz"), options.level, options.register)
        synthetic = Table(read_text(folder / "public/synthetic.csv"))
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    for number in range(-(-options.questions // options.samples)):
        (question,) = read_questions(None, **(asked := population.question(kind, rng)))
        try:
            if options.query:
                settings = {"level": options.level, "register": options.register}
                settings |= {"epsilon": options.epsilon, "seed": 1000 * seed + number}
                used = text[list(question.columns)]
                lines = query(used, one_row_each=True, **settings, **asked)
            else:
                lines = table_of(answered([question], evidence))
        except PrivtabError:  # as for numbers that were measured in bands, and asked for by value
            lines = pd.DataFrame({"low": [np.nan], "high": [np.nan]})
        own = judged(question, lines, population, sample, synthetic, options)
        found.append(own.assign(question=f"{seed} {asked}"))
    return pd.concat(found)


def summary(lines):
    answered = lines["low"].notna().groupby([lines["columns"] > 1, lines["question"]]).mean()
    answered = answered.groupby(level=0).mean()
    found = {"given, one column": answered.get(False), "given, more": answered.get(True)}
    if "truth" not in lines:
        return pd.Series(found)
    lines = lines.dropna(subset=["low", "truth"])
    truth, slack = lines["truth"], 1e-9 * lines["truth"].abs()
    covers = truth.between(lines["low"] - slack, lines["high"] + slack)
    by_column = covers.groupby(lines["subject"]).agg(["mean", "size"]).query("size >= 30")["mean"]
    widths = ((lines["high"] - lines["low"]) / lines["real_width"])[lines["real_width"] > 0]
    rows = truth.between(lines["rows_low"], lines["rows_high"])[lines["rows_low"].notna()]
    return pd.Series(
        found
        | {"intervals": len(lines), "cover": covers.mean()}
        | {"small groups": covers[lines["part"] < SMALL].mean(), "worst column": by_column.min()}
        | {"width": widths.median(), "synthetic rows cover": rows.mean()}
    )


def read_text(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    tables = ["adult:10000", "cardio:20000", "nist2019:25000"]
    parser.add_argument("tables", nargs="*", default=tables, help="NAME:ROWS, or CSV:ROWS")
    parser.add_argument("--kinds", nargs="+", default=KINDS, choices=KINDS)
    parser.add_argument("--questions", type=int, default=200, help="of each kind, for each table")
    parser.add_argument("--samples", type=int, default=10, help="of each table")
    parser.add_argument("--epsilon", type=float, default=1)
    parser.add_argument("--level", type=float, default=0.95)
    parser.add_argument("--register", action="store_true")
    parser.add_argument("--query", action="store_true", help="a query for each question")
    parser.add_argument("--again", action="store_true", help="keep only the releases")
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "covering"))
    options, found = parser.parse_args(), {}
    warnings.simplefilter("ignore")
    options.folder.mkdir(exist_ok=True)
    settings = options.questions, options.samples, options.level, options.register, options.query
    for table in options.tables:
        source, rows = table.rsplit(":", 1)
        whole = TABLES[source]().astype(str) if source in TABLES else read_text(source)
        population, name = Population(whole), Path(source).name.split(".")[0]
        for seed, kind in product(range(options.samples), options.kinds):
            folder = options.folder / f"{name}-{rows}-{options.epsilon:g}-{seed}"
            path = Path("-".join(map(str, (folder, kind, *settings))) + ".csv")
            if options.again or not path.exists():
                text = whole.sample(int(rows), replace=True, random_state=seed, ignore_index=True)
                run(population, kind, text, folder, seed, options).to_csv(path, index=False)
            found.setdefault((kind, name), []).append(pd.read_csv(path))
    report = {key: summary(pd.concat(each, ignore_index=True)) for key, each in found.items()}
    print(pd.DataFrame(report).T.sort_index().astype(float).round(3).to_string())


if __name__ == "__main__":
    main()
