"""The privacy-utility frontier of one table."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.common.progress import announce
from privtab.data.reader.rows import TableLike
from privtab.data.schema.table_schema import SchemaLike
from privtab.privacy.ledger import check_budget
from privtab.report.case import Question
from privtab.report.evidence import frontier_scores
from privtab.steward.admission import stated
from privtab.steward.preparation import Preparation, kept_for
from privtab.synthesizers.cart import CART
from privtab.synthesizers.independent import IndependentMarginals
from privtab.synthesizers.interface import synthesize

_CONTROL = 0.2  # twice a release's, since only the scores matter here


def compare(
    table: TableLike,
    *,
    epsilons: Sequence[float] = (0.5, 2.0, 8.0),
    methods: Sequence[str] | None = None,
    seeds: int = 1,
    delta: float = 1e-9,
    schema: SchemaLike = None,
    target: str | None = None,
    keep: Sequence[Sequence[str]] = (),
    sensitive: Sequence[str] = (),
    keys: Sequence[str] = (),
    decimal: str | None = None,
    dates: str | None = None,
) -> pd.DataFrame:
    """Headline scores of seeded experiments, beside three landmarks that have no guarantee.

    The landmarks are sequential `CART`, shuffled columns and a full copy. The result is private,
    and choosing a method or a budget from it is outside epsilon.

    Args:
        table: The path of the private file, or a DataFrame.
        epsilons: The budgets to try.
        methods: By default "LogLinear" and "PrivateDiffusion".
        seeds: The number of fits of each setting.
        delta: Of every fit.
        schema: A `TableSchema`, the path of one, or a mapping to `Quantity` and `Categories`.
        target: The column that users will predict.
        keep: The tables that users will make, each a list of columns. Only "LogLinear" uses them.
        sensitive: The columns that must stay secret.
        keys: The columns that an attacker knows.
        decimal: The decimal mark, "." or ",", where the cells leave it open.
        dates: "dmy" or "mdy", where the cells leave it open.
    """
    methods = methods or ["LogLinear", "PrivateDiffusion"]
    if seeds < 1 or not len(epsilons):
        raise PrivtabError("Give one or more epsilons, and 1 or more seeds.")
    for epsilon in epsilons:
        check_budget(epsilon, delta)
    question = Question.asked(target, sensitive, keys, kept_for(methods, keep))
    prepared = Preparation.of(table, stated(schema, decimal, dates), question, _CONTROL, seed=0)
    members, question = prepared.case.real, replace(question, keep=())  # no kept table is scored
    runs, found = list(product(methods, epsilons, range(seeds))), []
    for number, (method, epsilon, seed) in enumerate(runs, 1):
        announce(f"[{number}/{len(runs)}] {method} at epsilon {epsilon:g}")
        label: dict[str, Any] = {"method": method, "epsilon": epsilon, "seed": seed}
        try:
            model = prepared.fit(method, epsilon, delta, seed)
        except PrivtabError as error:  # a budget too small to learn anything is a result too
            found.append(label | {"failure": str(error)})
        else:
            case = prepared.case_of(model.sample(len(members), seed=seed))
            found.append(label | frontier_scores(case, question))
    if all("failure" in each for each in found):
        raise PrivtabError(found[-1]["failure"])
    shuffled = IndependentMarginals().fit(members).sample(len(members), seed=0)
    landmarks = [("CART", seed, synthesize(CART(), members, seed)) for seed in range(seeds)]
    for name, seed, synthetic in [*landmarks, ("independent", 0, shuffled), ("real", 0, members)]:
        scores = frontier_scores(replace(prepared.case, synthetic=synthetic), question)
        found.append({"method": name, "seed": seed} | scores)
    return pd.DataFrame(found)
