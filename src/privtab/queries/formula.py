"""A regression's formula, such as `paid=yes ~ age + C(region, base=North) - 1`. Nothing is run."""

import re

from privtab.common.errors import PrivtabError
from privtab.queries.question import Question, Term

_QUOTED = r"""`[^`]+`|'[^']+'|"[^"]+\""""
# Spaces and hyphens may stand between a name's words, but the end of `age-1` drops the intercept.
_BARE = r"[\w.]++(?:(?: |-(?!\s*1\s*(?:[-+]|$)))[\w.]++)*+"
_NAME = rf"(?P<name>{_QUOTED}|{_BARE})"
_OUTCOME = re.compile(rf"\s*{_NAME}\s*(?:==?(?P<value>\s*(?:{_QUOTED})\s*|[^~]+))?~")
_BASE = rf"(?P<base>{_QUOTED}|[^()]+?)"
_TERMS = (
    re.compile(rf"C\(\s*{_NAME}\s*(?:,\s*base\s*=\s*{_BASE}\s*)?\)"),
    re.compile(rf"C\(\s*{_NAME}\s*,\s*Treatment\((?:reference\s*=)?\s*{_BASE}\s*\)\s*\)"),
    re.compile(_NAME),
)
_SIGN = re.compile(r"\s*(?:([-+])\s*|\Z)")
_LONGEST = 2000  # characters; room for the most predictors that a budget could measure
_GRAMMAR = (
    "Write it like 'y ~ a + C(b) + C(c, base=North)', with '- 1' for no intercept, and an unusual "
    "name in `backticks`. For an interaction or a transformation, add a column to the table."
)


def regression_of(statistic: str, formula: str) -> Question:
    if len(formula) > _LONGEST:
        raise PrivtabError(f"A formula may have at most {_LONGEST:,} characters.")
    if not (outcome := _OUTCOME.match(formula)):
        raise PrivtabError(f"The formula {formula!r} must start with one column and ~. {_GRAMMAR}")
    column, value = unquoted(outcome["name"]), outcome["value"] and unquoted(outcome["value"])
    if value is not None and (statistic != "logit" or not value):
        raise PrivtabError(f"In {formula!r}: only a logit names its event, as in 'paid=yes ~ age'.")
    terms, intercept = _predictors(formula, formula[outcome.end() :].strip())
    names = [column, *(each.column for each in terms)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise PrivtabError(f"The formula {formula!r} has {twice[0]!r} twice.")
    if not terms:
        raise PrivtabError(f"The formula {formula!r} has no predictor. Ask for a mean or a share.")
    return Question(statistic, column, value, terms=tuple(terms), intercept=intercept)


def formula_of(question: Question) -> str:
    """A text that `regression_of` reads back."""
    terms = []
    for each in question.terms:
        name, base = quoted(each.column), f", base={quoted(each.base)}" if each.base else ""
        terms.append(f"C({name}{base})" if each.categorical else name)
    event = f"={quoted(question.value)}" if question.value else ""
    return (
        f"{quoted(question.column)}{event} ~ {' + '.join(terms)}{' - 1' * (not question.intercept)}"
    )


def quoted(text: str) -> str:
    if re.fullmatch(r"[^\W\d][\w.]*", text):
        return text
    mark = next((each for each in "`\"'" if each not in text), "`")
    return f"{mark}{text}{mark}"


def unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if re.fullmatch(_QUOTED, text) else text


def _predictors(formula: str, rest: str) -> tuple[list[Term], bool]:
    """Returns the terms in `rest`, and whether there is an intercept."""
    terms, intercept = [], True
    rest = rest if rest.startswith("-") else f"+{rest}"
    while rest:
        sign = _SIGN.match(rest)
        found = sign and next(filter(None, (x.match(rest, sign.end()) for x in _TERMS)), None)
        if not (sign and found) or found[0] == "." or (sign[1] == "-" and found[0] != "1"):
            place = rest.strip().removeprefix("+").strip()
            where = f"at {place!r}" if place else "at its end"
            raise PrivtabError(f"The formula {formula!r} cannot be read {where}. {_GRAMMAR}")
        if found[0] in ("0", "1"):
            intercept &= sign[1] + found[0] == "+1"
        else:
            parts = found.groupdict()
            base = parts.get("base") and unquoted(parts["base"])
            terms.append(Term(unquoted(parts["name"]), "base" in parts, base))
        rest = rest[found.end() :]
    return terms, intercept
