"""Black-box membership inference: do synthetic rows lie closer to training rows than to others?

The distance is Gower's, with each number replaced by its rank among the real values. On planted
leaks that is stronger on average than Gower's on the values, or Euclid's on the ranks.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from privtab.common.errors import PrivtabError
from privtab.common.versions import versioned
from privtab.data.values.tables import require_columns
from privtab.risk.distances import Points, closest_distances, gower_points, nearest_distances
from privtab.risk.rates import rate_score
from privtab.risk.significance import NO_CONTROL, Repeats
from privtab.risk.suspicion import auroc_score, caught, score_beside_copy
from privtab.utility.binning import ranked
from privtab.utility.coding import CodedTables, Rows

Values = NDArray[np.float64]
_OFFSET = 1e-3  # added to distances, so that a copy's ratio is finite
_NEIGHBOURS = 20  # as in the data plagiarism index: enough for a share, and still local
# Suspects from each table: 2,500 fix an AUROC to within 0.02. A large table gets fewer, so that a
# search compares about 1e10 values, which takes seconds.
_MOST_SUSPECTS, _LEAST_SUSPECTS, _COMPARISONS = 2500, 500, 1e10
_CONTROL_ROWS = 20  # most per suspect: a larger reference would only slow the search
_CLOSE = 0.1  # the share of all suspects that count as close: the nearest, yet enough for a rate


@dataclass(frozen=True)
class Membership:
    """How well an attack tells the members from other people.

    Attributes:
        auroc: The chance that a member looks more suspicious than another person. Guessing is 0.5.
        lower: The lower end of the 95% interval of `auroc`, by DeLong's method.
        upper: Its upper end.
        caught: The share of members caught while accusing at most 1% of the others.
    """

    auroc: float
    lower: float
    upper: float
    caught: float


@versioned(2)
def membership_inference(
    members: pd.DataFrame, others: pd.DataFrame, synthetic: pd.DataFrame, *, reference: pd.DataFrame
) -> Membership:
    """Suspect a row that is nearer to the synthetic table than to the attacker's own real rows.

    Args:
        members: Real rows that the synthesizer saw.
        others: Real rows that it never saw.
        synthetic: The rows that it made.
        reference: More real rows that it never saw, apart from `others`. They tell a copied row
            from one that is merely ordinary.

    Returns:
        The attack's `auroc`, with its interval from `lower` to `upper`, and the share `caught`.

    Example:
        >>> people = pd.DataFrame(np.random.default_rng(0).random((300, 3)))
        >>> members, others, reference = people[:100], people[100:200], people[200:]
        >>> membership_inference(members, others, members, reference=reference).auroc
        1.0
    """
    tables = {"members": members, "others": others, "reference": reference, "synthetic": synthetic}
    for role, table in tables.items():
        require_columns(table, members.columns, f"table of {role} rows")
    if min(len(members), len(others)) < 2:
        raise PrivtabError("The attack needs at least two members and two others.")
    *suspects, known, made = _rank_points([table[members.columns] for table in tables.values()])
    inside, outside = (
        _suspicion(closest_distances(each, known), closest_distances(each, made))
        for each in suspects
    )
    score = auroc_score(inside, outside)
    lower, upper = score["interval"]
    return Membership(score["value"], lower, upper, caught(inside, outside)[0] / len(inside))


def distance_attacks(tables: CodedTables, people: Sequence[int] = ()) -> dict[str, dict[str, Any]]:
    """Score three attacks that share one search for the nearest rows.

    `people` numbers the person of each control row, if one can have several.

    Returns:
        Under `distance`, the `rate_score` of being among the nearest tenth of the suspects, and the
        `percentiles` of their distances. Under `membership`, the `suspicion_score` of
        `membership_inference`, for which the control rows are divided into the others and the
        reference. Under `density`, that of having synthetic rows for neighbours.
    """
    parts = (tables.real, tables.control, tables.synthetic)
    real, control, synthetic = _rank_points([tables.typed[part] for part in parts])
    affordable = _COMPARISONS / max(real.size, synthetic.size)
    most = int(np.clip(affordable, _LEAST_SUSPECTS, _MOST_SUSPECTS))
    members = real[:, tables.sample(tables.real, most)]
    places, cut = _divided_control(tables, people, most)
    others, reference = control[:, places[:cut]], control[:, places[cut:]]
    if min(members.shape[1], cut, reference.shape[1]) < 2:
        near, lacking = closest_distances(members, synthetic), {"reason": NO_CONTROL}
        distance = lacking | _percentiles(members=near)
        return {"distance": distance, "membership": lacking, "density": lacking}

    # The density needs no reference of its own, so a small control lends it more suspects.
    suspects, inside = np.hstack([members, control[:, places[:most]]]), members.shape[1]
    to_made, to_real, to_control = (
        nearest_distances(suspects, each, _NEIGHBOURS + 1) for each in (synthetic, real, control)
    )
    to_people = np.sort(np.hstack([to_real, to_control]))[:, 1:]  # the first is the suspect
    near, far = to_made[:inside, 0], to_made[inside : inside + cut, 0]
    limit = np.quantile(np.append(near, far), _CLOSE, method="lower")
    close = rate_score(
        near <= limit,
        far <= limit,
        np.ones(inside),
        to_real[inside : inside + cut, 0] == 0,
        rows_each=tables.rows_each,
    )
    usual = closest_distances(np.hstack([members, others]), reference)
    ratios = [_suspicion(usual, each[: inside + cut, 0]) for each in (to_made, to_real)]
    densities = [_density(each, to_people) for each in (to_made, to_real)]
    repeats = Repeats.of(people)
    return {
        "distance": close | {"limit": limit} | _percentiles(members=near, control=far),
        "membership": score_beside_copy(ratios, inside, repeats),
        "density": score_beside_copy(densities, inside, repeats),
    }


def _divided_control(tables: CodedTables, people: Sequence[int], most: int) -> tuple[Rows, int]:
    """The places of control rows, and where they divide into the suspects and the reference."""
    places = tables.sample(tables.control, _CONTROL_ROWS * most) - tables.control.start
    cut = min(most, (len(places) + 1) // 2)
    if len(people):  # a suspect whose own other rows were in the reference would look innocent
        turns = np.random.default_rng(0).permutation(max(people) + 1)[np.take(people, places)]
        places, turns = places[np.argsort(turns, kind="stable")], np.sort(turns)
        cut = int(np.searchsorted(turns, turns[min(cut, len(turns) - 1)]))
    return places, cut


def _density(to_synthetic: Values, to_people: Values) -> Values:
    """The synthetic rows among the nearest rows of both kinds. The i-th nearest counts 1 / i.

    It is the data plagiarism index of Ward et al. (2024), with weights that break its many ties.
    """
    order = np.argsort(np.hstack([to_synthetic, to_people]), kind="stable")[:, :_NEIGHBOURS]
    return np.asarray((order < to_synthetic.shape[1]) @ (1 / np.arange(1, _NEIGHBOURS + 1)))


def _rank_points(tables: list[pd.DataFrame]) -> list[Points]:
    """The last table is the synthetic one. All the others set the ranks, so none is favoured."""
    rows = pd.concat([table for table in tables if len(table)], ignore_index=True)
    ends = np.cumsum([len(table) for table in tables[:-1]])
    (points,) = gower_points([ranked(rows, rows[: ends[-1]])])
    return np.hsplit(points, ends)


def _suspicion(to_reference: Values, to_synthetic: Values) -> Values:
    return (to_reference + _OFFSET) / (to_synthetic + _OFFSET)


def _percentiles(**found: Values) -> dict[str, Any]:
    return {"percentiles": {name: np.percentile(each, range(101)) for name, each in found.items()}}
