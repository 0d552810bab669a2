"""What to change next, and what each change costs in epsilon."""

from collections.abc import Iterator
from typing import Any

from privtab.common.strength import NOMINAL, WEAK, strength_of
from privtab.common.thresholds import CARE, LEAST_CONTROL, UNFIT, UNKNOWN
from privtab.privacy.totals import total_of
from privtab.report.case import Metrics
from privtab.report.fitness import columns_with
from privtab.report.safety import NO
from privtab.report.wording import entries, fill, listing

Step = dict[str, Any]
_ADVICE = entries("advice")


def next_steps(metrics: Metrics, verdict: Metrics) -> list[Step]:
    """Each `change`, with the `epsilon` that it adds (None if it is yours to choose) and `cost`.

    A step with a price has the `total` that follows from it and from the steps before it.
    """
    ledger = metrics["ledger"]
    steps = list(_for_safety(metrics, verdict["safe"]))
    if verdict["safe"]["answer"] != NO and verdict["fit_for"]["totals"]["answer"] != UNFIT:
        steps += _at_no_cost(ledger, verdict)
    if ledger is not None:
        steps += _release_again(metrics, verdict)
    elif verdict["useless"] and verdict["safe"]["answer"] != NO:
        steps.append(_chosen("other_generator"))
    return steps


def _free(name: str, /, **fields: Any) -> Step:
    return {"change": fill(_ADVICE[name], **fields), "epsilon": 0.0, "cost": "None."}


def _chosen(name: str, /, spent: float = 0.0, **fields: Any) -> Step:
    cost = f"The epsilon that you choose{f', on top of {spent:.4g}' * bool(spent)}."
    return _free(name, **fields) | {"epsilon": None, "cost": cost}


def _total(ledger: Metrics, *more: float) -> float:
    """With `more` releases at these epsilons. An experiment adds nothing."""
    own = more if ledger["experiment"] else (ledger["epsilon"], *more)
    releases = [{"epsilon": each, "delta": 0.0, "invariant": None} for each in own]
    return round(total_of([*ledger["previous"], *releases])["epsilon"], 6)


def _for_safety(metrics: Metrics, safe: Metrics) -> Iterator[Step]:
    ledger = metrics["ledger"]
    if ledger is None:
        if safe["answer"] == UNKNOWN and metrics["rows"]["control"] < LEAST_CONTROL:
            yield _free("hold_out")
        yield _chosen("get_a_guarantee")
        return
    strength = strength_of(spent := _total(ledger))
    if ledger["experiment"]:
        yield _free("experiment")
    elif safe["answer"] == NO and strength != NOMINAL:
        yield _free("find_the_cause")
    if strength in (WEAK, NOMINAL):
        yield _free("stop", total=spent)


def _at_no_cost(ledger: Metrics | None, verdict: Metrics) -> Iterator[Step]:
    if unfit := columns_with(verdict["columns"], UNFIT):
        yield _free("remove_columns", names=unfit, useless=verdict["useless"])
    if ledger and "noisy_tables_format" in ledger:
        yield _free("noisy_tables")


def _release_again(metrics: Metrics, verdict: Metrics) -> Iterator[Step]:
    """The changes that need no more noise come as one step, since one release can make them all.

    None is advised if the total is weak already, or if it would leave no useful guarantee.
    """
    ledger, uses, changes = metrics["ledger"], verdict["fit_for"], _changes(metrics, verdict)
    if strength_of(_total(ledger)) in (WEAK, NOMINAL):
        return
    offers = {"release_with_changes": ledger["epsilon"]} if changes else {}
    grades = [uses[use] for use in ("totals", "cross_tables", "models")]
    grades += [*verdict["kept"], *verdict["columns"].values()]
    if any(each["answer"] == UNFIT for each in grades):
        offers["double_epsilon"] = 2 * ledger["epsilon"]
    followed: list[float] = []
    for name, epsilon in offers.items():
        spent, total = _total(ledger, *followed), _total(ledger, *followed, epsilon)
        if strength_of(total) == NOMINAL:
            yield _chosen("no_further_release", spent, epsilon=epsilon)
            return
        cost = f"Epsilon {epsilon:.4g}{f' on top of {spent:.4g}' * bool(spent)}. "
        cost += f"The total becomes {total:.4g}: {strength_of(total).name}."
        change = fill(_ADVICE[name], changes=changes, epsilon=epsilon)
        yield {"change": change, "epsilon": round(epsilon, 6), "total": total, "cost": cost}
        followed.append(epsilon)


def _changes(metrics: Metrics, verdict: Metrics) -> list[str]:
    ledger, uses, utility = metrics["ledger"], verdict["fit_for"], metrics["utility"]
    poor = [*columns_with(verdict["columns"], UNFIT), *columns_with(verdict["columns"], CARE)]
    changes = []
    if unlisted := [name for name in poor if name not in metrics["declared"]]:
        changes.append(f"Give public bounds or categories for {listing(unlisted)} in a --schema")
    if rules := [each for each in utility["rules"] if each["declarable"]]:
        changes.append(f"Declare the rules that you know to hold, such as: {rules[0]['rule']}")
    if uses["cross_tables"]["answer"] in (CARE, UNFIT):
        changes.append("Leave out the columns that users can do without")
        if ledger.get("method") != "LogLinear":
            changes.append("Use the default --method")
        elif not verdict["kept"]:
            changes.append("Name the tables that matter with --keep")
    is_poor = uses["models"]["answer"] == UNFIT or (changes and uses["models"]["answer"] == CARE)
    if is_poor and "target" in metrics["question"]["assumed"]:
        changes.append("Name the column to predict with --target")
    is_biased = UNFIT in (uses["cross_tables"]["answer"], uses["significance_tests"]["answer"])
    if changes and is_biased and "answers" not in metrics:
        changes.append(
            "Declare the means by group and the regressions that users need with --questions, or "
            "answer only those with 'privtab query'"
        )
    return changes
