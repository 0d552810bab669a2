"""What to change next, and what each change costs in epsilon."""

from collections.abc import Iterator
from typing import Any

from privtab.common.strength import NOMINAL, WEAK, strength_of
from privtab.common.thresholds import CARE, LEAST_CONTROL, UNFIT, UNKNOWN
from privtab.privacy.totals import total_of
from privtab.report.case import Metrics
from privtab.report.fitness import columns_with
from privtab.report.safety import NO
from privtab.report.wording import listing

Step = dict[str, Any]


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
        steps.append(_chosen("Make the table with another generator, such as 'privtab release'."))
    return steps


def _free(change: str) -> Step:
    return {"change": change, "epsilon": 0.0, "cost": "None."}


def _chosen(change: str, spent: float = 0.0) -> Step:
    cost = f"The epsilon that you choose{f', on top of {spent:.4g}' * bool(spent)}."
    return {"change": change, "epsilon": None, "cost": cost}


def _paid(change: str, epsilon: float, spent: float, total: float) -> Step:
    cost = f"Epsilon {epsilon:.4g}{f' on top of {spent:.4g}' * bool(spent)}."
    cost += f" The total becomes {total:.4g}: {strength_of(total).name}."
    return {"change": change, "epsilon": round(epsilon, 6), "total": total, "cost": cost}


def _total(ledger: Metrics, *more: float) -> float:
    """With `more` releases at these epsilons. An experiment adds nothing."""
    own = more if ledger["experiment"] else (ledger["epsilon"], *more)
    releases = [{"epsilon": each, "delta": 0.0, "invariant": None} for each in own]
    return round(total_of([*ledger["previous"], *releases])["epsilon"], 6)


def _for_safety(metrics: Metrics, safe: Metrics) -> Iterator[Step]:
    ledger = metrics["ledger"]
    if ledger is None:
        if safe["answer"] == UNKNOWN and metrics["rows"]["control"] < LEAST_CONTROL:
            yield _free("Fit the generator to a part of the rows, and give the rest as --holdout.")
        yield _chosen("For a table with a guarantee, make it with 'privtab release'.")
        return
    strength = strength_of(spent := _total(ledger))
    if ledger["experiment"]:
        yield _free("Publish nothing of this experiment. Only a release with no seed is private.")
    elif safe["answer"] == NO and strength != NOMINAL:
        yield _free(
            "Look for the cause: a person with several rows, or a schema that was copied from the "
            "rows. Under a sound guarantee, an attack's alarm can also be chance."
        )
    if strength in (WEAK, NOMINAL):
        yield _free(
            f"Stop at the total of {spent:.4g}: 'privtab budget' can set a cap. Deleting this "
            "release refunds nothing, and one with a smaller epsilon would add to the total too."
        )


def _at_no_cost(ledger: Metrics | None, verdict: Metrics) -> Iterator[Step]:
    if unfit := columns_with(verdict["columns"], UNFIT):
        then = "and assess the rest" if verdict["useless"] else "or warn users of each"
        yield _free(f"Remove the unusable columns ({listing(unfit)}), {then}.")
    if ledger and "noisy_tables_format" in ledger:
        yield _free("For figures that need a margin of error, point users to noisy_tables.csv.")


def _release_again(metrics: Metrics, verdict: Metrics) -> Iterator[Step]:
    """The changes that need no more noise come as one step, since one release can make them all.

    None is advised if the total is weak already, or if it would leave no useful guarantee.
    """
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
    offers = []
    if changes:
        offers.append((f"Release again with these changes. {'. '.join(changes)}.", 1))
    grades = [uses[use] for use in ("totals", "cross_tables", "models")]
    grades += [*verdict["kept"], *verdict["columns"].values()]
    if any(each["answer"] == UNFIT for each in grades):
        start = "If that is not enough, release once more" if offers else "Release again"
        larger = f"--epsilon {2 * ledger['epsilon']:.4g}"
        offers.append((f"{start} with {larger}, for about half the noise.", 2))
    if strength_of(_total(ledger)) in (WEAK, NOMINAL):
        return
    followed: list[float] = []
    for change, factor in offers:
        spent, epsilon = _total(ledger, *followed), factor * ledger["epsilon"]
        followed.append(epsilon)
        if strength_of(total := _total(ledger, *followed)) == NOMINAL:
            yield _chosen(
                f"A further release at epsilon {epsilon:.4g} would leave no useful guarantee. If "
                "users need only a few tables, 'privtab counts' needs less.",
                spent,
            )
            return
        yield _paid(change, epsilon, spent, total)
