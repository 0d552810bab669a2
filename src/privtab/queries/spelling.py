"""A question in the words that ask it."""

import shlex
from collections.abc import Sequence

import numpy as np

from privtab.data.values.date_format import DAY
from privtab.queries.formula import formula_of, quoted
from privtab.queries.parsing import MOMENTS
from privtab.queries.question import Question

_TITLES = {"count": "Count", "ols": "Linear regression ", "logit": "Logistic regression "}


def statistic_of(question: Question) -> str:
    """As `answers.csv` has it."""
    is_quantile = question.statistic == "quantile"
    return f"quantile {question.quantile:.12g}" if is_quantile else question.statistic


def subject_of(question: Question) -> str:
    """A formula, a column, or a column with its value. A count has none."""
    if question.terms:
        return formula_of(question)
    if question.statistic != "share":
        return question.column
    column = quoted(question.column) if "=" in question.column else question.column
    return f"{column}={question.value}" if question.value else column


def title_of(question: Question) -> str:
    """Such as "Mean of income, by region and sex"."""
    subject, groups = subject_of(question), (*question.levels, *question.by)
    title = _TITLES.get(question.statistic) or f"{statistic_of(question).capitalize()} of "
    title += subject
    named = " and ".join(filter(None, [", ".join(groups[:-1]), *groups[-1:]]))
    return f"{title}, by {named}" if groups else title


def flags_of(question: Question) -> str:
    """As a shell takes them."""
    words = []
    for flag, names in ("--levels", question.levels), ("--by", question.by):
        words += [flag, *names] * bool(names)
    for name, edges in question.bands.items():
        words += ["--bands", name, *_edges(edges, name in question.dated)]
    words += filter(None, [f"--{question.statistic}", subject_of(question)])
    words += [f"{question.quantile:.12g}"] * (question.statistic == "quantile")
    return shlex.join(words)


def _edges(edges: Sequence[float], dated: bool) -> list[str]:
    if not dated:
        return [
            np.format_float_positional(each, trim="-") for each in edges
        ]  # -1e-07 reads as a flag
    moments = MOMENTS[all(0 < each < 1 for each in edges)]
    return [each.removesuffix(" 00:00:00") for each in moments.spell(x * DAY for x in edges)]
