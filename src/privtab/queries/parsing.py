"""Questions as people write them. Flags, Python's arguments and a YAML file have the same keys."""

import math
import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, time
from difflib import get_close_matches
from itertools import pairwise
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

from privtab.common.errors import PrivtabError, concerning
from privtab.data.reader.decoding import decode
from privtab.data.reader.grids import tidy
from privtab.data.schema.yaml_text import parse_yaml
from privtab.data.values.date_format import DAY, DateFormat
from privtab.data.values.number_format import LARGEST
from privtab.data.values.python_types import text_of
from privtab.queries.formula import regression_of, unquoted
from privtab.queries.question import Question

QuestionsLike = str | PathLike[str] | Sequence[Mapping[str, Any]] | None
Names = str | Sequence[str]
Numbers = Mapping[str, Any] | None  # for each column, a number or a list
KEYS = (
    "by",
    "bands",
    "levels",
    "count",
    "share",
    "sum",
    "mean",
    "median",
    "quantile",
    "ols",
    "logit",
)
MOST_QUESTIONS = 500  # statistics; among more, each would get next to none of the budget
MOST_LEVELS = 8  # every split of the budget between them is tried
MOST_EDGES = 1000  # of one column, and so for its quantiles
MOMENTS = DateFormat("%Y-%m-%d %H:%M:%S"), DateFormat("%h:%M:%S")  # each reads other spellings too
_MOST_BYTES = 1 << 20
_SHARE = re.compile(r"(?s)(`[^`]+`|[^=]*)(?:==?(.*))?")
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


def read_questions(questions: QuestionsLike = None, **keys: Any) -> tuple[Question, ...]:
    """The question that the `keys` make, if any is given, and then those of a file or a list."""
    keys = {key: value for key, value in keys.items() if _is_given(value)}
    found = _questions_of(keys) if keys else []
    if isinstance(questions, str | PathLike):
        with concerning(questions):
            found += _listed(_read(Path(questions)))
    elif isinstance(questions, tuple) and all(isinstance(x, Question) for x in questions):
        found += questions  # a command has read them, perhaps from a pipe
    elif questions is not None:
        found += _listed(questions)
    if len(found) > MOST_QUESTIONS:
        raise PrivtabError(f"These are {len(found):,} statistics. The limit is {MOST_QUESTIONS}.")
    return tuple({repr(each): each for each in found}.values())  # two may share their count


def near(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests what may have been meant, if anything is like `name`."""
    folded = {each.casefold(): each for each in known}
    alike = get_close_matches(name.casefold(), folded) or [
        x for x in folded if name.casefold() in x
    ]
    found = [repr(folded[each]) for each in alike[:2]]
    return f" Did you mean {' or '.join(found)}?" * bool(found)


def _read(path: Path) -> Any:
    if not path.exists() or path.is_dir():
        raise PrivtabError("There is no such file of questions.")
    with path.open("rb") as file:
        content = file.read(_MOST_BYTES + 1)
    if len(content) > _MOST_BYTES:
        raise PrivtabError(f"A file of questions may have at most {_MOST_BYTES >> 20} MiB.")
    text = decode(content, None)[0].replace("\xa0", " ")  # as pasted from a web page
    return parse_yaml(re.sub(r"(?m)^[- \t]+", lambda indent: indent[0].expandtabs(2), text))


def _listed(entries: Any) -> list[Question]:
    if isinstance(entries, Mapping) and "questions" in entries:
        if others := [key for key in entries if key != "questions"]:
            raise PrivtabError(f"Unknown key {others[0]!r} beside `questions`.")
        entries = entries["questions"]
    entries = [entries] if isinstance(entries, Mapping) else entries
    if not (isinstance(entries, list | tuple) and 0 < len(entries) <= MOST_QUESTIONS):
        raise PrivtabError(
            f"Expected a list of 1 to {MOST_QUESTIONS} questions, such as "
            "[{by: [region], mean: [income]}]."
        )
    found, numbers = [], dict[str, int]()
    for number, entry in enumerate(entries, 1):
        with concerning(f"question {number}"):
            found += (own := _questions_of(entry))
            if (first := numbers.setdefault(repr(own), number)) != number:
                raise PrivtabError(f"It repeats question {first}.")
        if len(found) > MOST_QUESTIONS:
            break
    return found


def _questions_of(entry: Any) -> list[Question]:
    if not (isinstance(entry, Mapping) and entry):
        raise PrivtabError(f"Expected keys such as `by` and `mean`, not {reprlib.repr(entry)}.")
    for key in entry:
        if key in ("level", "register", "epsilon"):
            raise PrivtabError(f"`{key}` is for all the questions together: give --{key}.")
        if key not in KEYS:
            raise PrivtabError(
                f"Unknown key {key!r}.{near(str(key), KEYS)} The keys are {', '.join(KEYS)}."
            )
    by, levels = _texts(entry, "by"), _texts(entry, "levels")
    edges = {name: _edges(name, own) for name, own in _by_column(entry, "bands").items()}
    statistics = list(_statistics(entry)) or [Question("count")]
    by += tuple(x for x in edges if x not in by and not any(x in _cut(y) for y in statistics))
    found = []
    for each in statistics:
        bands = {name: own for name, (own, _) in edges.items() if name in (*by, *_cut(each))}
        dated = tuple(name for name in bands if edges[name][1])
        found.append(replace(each, by=by, bands=bands, levels=levels, dated=dated))
        _require_distinct(found[-1])
    return found


def _cut(question: Question) -> list[str]:
    """The columns that a statistic itself can take in bands."""
    is_whole_share = question.statistic == "share" and question.value is None
    return [question.column] if is_whole_share else [each.column for each in question.terms]


def _require_distinct(question: Question) -> None:
    """A mean or a quantile within the bands of its own column makes sense. No other pair does."""
    groups = (*question.levels, *question.by)
    if len(question.levels) > MOST_LEVELS:
        raise PrivtabError(f"These are {len(question.levels)} levels. The limit is {MOST_LEVELS}.")
    if twice := [name for name in question.levels if name in question.by]:
        raise PrivtabError(f"{twice[0]!r} is among the levels, so it cannot make other groups too.")
    is_of_amounts = not (question.terms or question.statistic == "share")
    for name in (question.column, *(each.column for each in question.terms)):
        if name in groups and not (is_of_amounts and name in question.bands):
            raise PrivtabError(
                f"{name!r} makes the groups, so it cannot also be in their {question.statistic}."
            )


def _statistics(entry: Mapping[str, Any]) -> Iterator[Question]:
    if (count := _TRUTHS.get(reprlib.repr(entry.get("count", False)).strip("'").lower())) is None:
        raise PrivtabError("`count` must be true or false. To count by a column, put it in `by`.")
    if count:
        yield Question("count")
    for text in _texts(entry, "share"):
        found = _SHARE.fullmatch(text)
        if not (found and found[1].strip()) or found[2] == "":
            raise PrivtabError(f"A share is of COL or of COL=VALUE, not of {text!r}.")
        yield Question("share", unquoted(found[1]), found[2] and unquoted(found[2]))
    for statistic in ("sum", "mean", "median"):
        yield from (Question(statistic, name) for name in _texts(entry, statistic))
    for name, shares in _by_column(entry, "quantile").items():
        for each in shares:
            if not 0 < (share := _number(each)) < 1:
                raise PrivtabError(
                    f"A quantile of {name!r} must lie between 0 and 1, as 0.9 does, not {each}."
                )
            yield Question("quantile", name, quantile=share)
    for statistic in ("ols", "logit"):
        yield from (regression_of(statistic, each) for each in _texts(entry, statistic))


def _texts(entry: Mapping[str, Any], key: str) -> tuple[str, ...]:
    return _scalars(entry.get(key, ()), f"`{key}`")


def _by_column(entry: Mapping[str, Any], key: str) -> dict[str, tuple[str, ...]]:
    example = "{age: [20, 40, 60]}" if key == "bands" else "{income: [0.25, 0.75]}"
    if not isinstance(given := entry.get(key, {}), Mapping):
        raise PrivtabError(f"`{key}` must give a list for each column, as in {example}.")
    names = _scalars(list(given), f"`{key}`")
    found = {
        x: _scalars(y, f"`{key}` of {x!r}") for x, y in zip(names, given.values(), strict=True)
    }
    if empty := [name for name in found if not found[name]]:
        raise PrivtabError(f"`{key}` has no numbers for {empty[0]!r}. Give them as in {example}.")
    return found


def _scalars(given: Any, place: str) -> tuple[str, ...]:
    """As the reader gives a table's names and cells. A lone value stands for a list."""
    is_list = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping)
    texts = dict[str, None]()
    for each in given if is_list else [given]:
        if isinstance(each, bool) or not isinstance(each, str | Real | date | time):
            raise PrivtabError(f"{place} must be a text or a list, not {reprlib.repr(each)}.")
        if not (text := tidy(text_of(each))):
            raise PrivtabError(f"{place} has an empty value.")
        if text in texts:
            raise PrivtabError(f"{place} has {text!r} twice.")
        if len(texts) == MOST_EDGES:
            raise PrivtabError(f"{place} may have at most {MOST_EDGES:,} values.")
        texts[text] = None
    return tuple(texts)


def _edges(name: str, texts: Sequence[str]) -> tuple[tuple[float, ...], bool]:
    """Returns the edges, and whether they are dates or times. A day or month first is refused."""
    edges, dated = list(map(_number, texts)), False
    if any(map(math.isnan, edges)) and all(re.match(r"\d{4}[-/]|\d+:", each) for each in texts):
        moments = MOMENTS[not re.match(r"\d{4}[-/]", texts[0])]
        edges, dated = [each / DAY for each in moments.parse(texts)], True
    if not all(abs(each) < LARGEST for each in edges):
        raise PrivtabError(
            f"The bands of {name!r} must be a list of finite numbers such as 2.5, or of dates such "
            f"as 2020-12-31, not {reprlib.repr(list(texts))}."
        )
    if any(low >= high for low, high in pairwise(edges)):
        raise PrivtabError(f"The bands of {name!r} must be in rising order.")
    return tuple(edges), dated


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _is_given(value: Any) -> bool:
    is_empty = isinstance(value, list | tuple | Mapping) and not value
    return not (value is None or value is False or is_empty)
