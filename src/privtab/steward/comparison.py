"""The privacy-utility frontier of one table."""

from collections.abc import Sequence
from importlib.util import find_spec
from itertools import product
from typing import Any

import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.common.progress import announce
from privtab.data.inference import Conventions
from privtab.data.reader import TextTable
from privtab.privacy.ledger import check_budget
from privtab.report.case import Case, Question
from privtab.report.evidence import headline
from privtab.steward.fitting import fit_table
from privtab.steward.intake import SchemaLike, as_text_table, take_in
from privtab.steward.model import method_named
from privtab.steward.releasing import set_aside
from privtab.synthesizers.independent import IndependentMarginals

_CONTROL = 0.2


def compare(
    table: pd.DataFrame | TextTable,
    *,
    epsilons: Sequence[float] = (0.5, 2.0, 8.0),
    methods: Sequence[str] | None = None,
    seeds: int = 1,
    delta: float = 1e-9,
    schema: SchemaLike = None,
    target: str | None = None,
    sensitive: Sequence[str] = (),
    keys: Sequence[str] = (),
    decimal: str | None = None,
    dates: str | None = None,
) -> pd.DataFrame:
    """Headline scores of seeded experiments, with a copy and shuffled columns as landmarks.

    The result is private, and choosing a method or a budget from it is outside epsilon.
    """
    methods = methods or ["PrivateDiffusion", *(["MST"] if find_spec("mbi") else [])]
    if seeds < 1 or not len(epsilons):
        raise PrivtabError("Give one or more epsilons, and 1 or more seeds.")
    for method, epsilon in product(methods, epsilons):
        method_named(method)
        check_budget(epsilon, delta)
    intake = take_in(as_text_table(table, "table"), schema, Conventions(decimal, dates))
    question = Question.asked(target, sensitive, keys)
    intake.require(question)
    members, control = set_aside(intake.rows, _CONTROL, seed=0)

    def scores(synthetic: pd.DataFrame) -> dict[str, Any]:
        return headline(Case(members, synthetic, control, intake.fields), question)

    runs, found = list(product(methods, epsilons, range(seeds))), []
    for number, (method, epsilon, seed) in enumerate(runs, 1):
        announce(f"[{number}/{len(runs)}] {method} at epsilon {epsilon:g}")
        label: dict[str, Any] = {"method": method, "epsilon": epsilon, "seed": seed}
        try:
            model = fit_table(
                members,
                intake.fields,
                **label,
                delta=delta,
                target=target,
                kept_share=1,
            )
        except PrivtabError as error:  # a budget too small to learn anything is a result too
            found.append(label | {"failure": str(error)})
        else:
            found.append(label | scores(model._draw(len(members), seed)))
    if all("failure" in each for each in found):
        raise PrivtabError(found[-1]["failure"])
    shuffled = IndependentMarginals().fit(members).sample(len(members), seed=0)
    for name, synthetic in {"independent": shuffled, "real": members}.items():
        found.append({"method": name, "seed": 0} | scores(synthetic))
    return pd.DataFrame(found)
