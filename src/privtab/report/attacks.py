"""Each attack runs on the members, on the control rows, and on members against a full copy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from privtab.report.analyses import MOST_CLASSES
from privtab.report.boosting import MOST_ROWS, fit_trees
from privtab.report.coding import Coded, Codes
from privtab.report.scores import NO_CONTROL, Outcomes, ranking_score, rate_score, wilson
from privtab.risk.attribution import attributions, combine_codes
from privtab.risk.distances import closest_distances, gower_points
from privtab.risk.inversion import csmia
from privtab.risk.membership import separation

_MOST_QUERIES, _LEAST_QUERIES, _COMPARISONS = 2500, 500, 1e10
_CLOSE = 0.1  # the share of all queried rows that count as close
_KEY_BINS, _SECRET_BINS, _MOST_VICTIMS, _LEAST_GROUP = 100, 5, 5000, 30


def exact_copies(coded: Coded) -> dict[str, Any]:
    rows = combine_codes(pd.factorize(column)[0] + 1 for _, column in coded.values.items())
    made, seen = (_counts(rows, part) > 0 for part in (coded.synthetic, coded.real))
    score = rate_score(made[coded.real], made[coded.control], seen[coded.real])
    return score | {"synthetic_rows": seen[coded.synthetic].mean()}


def replicated_uniques(coded: Coded, keys: Sequence[str]) -> dict[str, Any]:
    """People who are alone with their keys, and whose keys also occur just once in the output."""
    if not keys:
        return {"reason": "there are no key columns"}
    rows = combine_codes(_key_codes(coded, name) for name in keys)
    alone = _counts(rows, coded.genuine) == 1
    hit = alone & (_counts(rows, coded.synthetic) == 1)
    return rate_score(hit[coded.real], hit[coded.control], alone[coded.real])


def distances(coded: Coded) -> dict[str, dict[str, Any]]:
    """The distance to the closest synthetic row, and membership inference from it."""
    parts = (coded.real, coded.synthetic, coded.control)
    kinds = {name: "category" for name in coded.names if name not in coded.numeric}
    table = coded.values.astype(kinds)
    real, synthetic, control = gower_points([table[part] for part in parts])
    most = int(
        np.clip(_COMPARISONS / max(real.size, synthetic.size), _LEAST_QUERIES, _MOST_QUERIES)
    )
    held = coded.sample(coded.control, 20 * most) - coded.control.start
    asked = min(most, (len(held) + 1) // 2)
    members, others = real[:, coded.sample(coded.real, most)], control[:, held[:asked]]
    near = closest_distances(members, synthetic)
    if asked < 2 or len(near) < 2 or len(held) < 4:
        lacking = {"reason": NO_CONTROL}
        return {"distance": lacking | _quantiles(members=near), "membership": lacking}
    far, far_from_copy = closest_distances(others, synthetic), closest_distances(others, real)
    limit = np.quantile(np.append(near, far), _CLOSE, method="lower")
    close = rate_score(near <= limit, far <= limit, np.ones(1))
    # The attacker's own real rows tell a copied person from one who is merely ordinary.
    reference = np.ascontiguousarray(control[:, held[asked:]])
    usual, usual_far = (closest_distances(each, reference) + 1e-3 for each in (members, others))
    copy = separation(usual / 1e-3, usual_far / (far_from_copy + 1e-3)).auroc
    return {
        "distance": close | {"limit": limit} | _quantiles(members=near, control=far),
        "membership": ranking_score(usual / (near + 1e-3), usual_far / (far + 1e-3), copy),
    }


def attribution(coded: Coded, keys: Sequence[str], secret: str) -> dict[str, Any]:
    """Right guesses over the rows that get one (TCAP), and over all rows.

    With fine keys the first is near 1 after any leak at all, and only the second shows its size.
    """
    if not keys:
        lacking = {"reason": "there are no key columns"}
        return {"tcap": lacking, "disclosed": lacking, "groups": []}
    key = combine_codes(_key_codes(coded, name) for name in keys)
    table = pd.DataFrame({"key": key, "secret": _secret_codes(coded, secret, 1000)})
    found, copy = (
        attributions(table, table[part], keys=["key"], target="secret")
        for part in (coded.synthetic, coded.real)
    )
    score = rate_score(found[coded.real], found[coded.control], copy[coded.real])
    right = found == 1
    return {
        "tcap": score | {"guessed": np.mean(~np.isnan(found[coded.real]))},
        "disclosed": rate_score(right[coded.real], right[coded.control], copy[coded.real] == 1),
        "groups": _exposed_groups(coded, keys, right),
    }


def model_inversion(coded: Coded, secret: str, label: str | None) -> dict[str, Any]:
    """CSMIA on trees that were trained to predict `label` from the synthetic rows."""
    truth = _secret_codes(coded, secret, MOST_CLASSES)
    if label is None or len(np.unique(truth[coded.real])) < 2:
        return {"reason": "it needs a sensitive column that varies, and another to predict"}
    labels = _secret_codes(coded, label, MOST_CLASSES)
    table = coded.values.assign(**{secret: truth, label: labels})
    members, others = (coded.sample(part, _MOST_VICTIMS) for part in (coded.real, coded.control))

    def attack(trained_on: slice, victims: Any) -> Outcomes:
        rows = coded.sample(trained_on, MOST_ROWS)
        features = table.iloc[rows].drop(columns=label)
        predict = fit_trees(features, labels[rows], coded.numeric, max(labels.max() + 1, 2))
        guesses = csmia(
            lambda query: pd.DataFrame(predict(query)),
            table.iloc[victims],
            sensitive=secret,
            values=list(np.unique(truth[coded.genuine])),
            target=label,
            seed=0,
        )
        return np.asarray(guesses["guess"].to_numpy() == truth[victims])

    inside, outside = np.split(attack(coded.synthetic, np.append(members, others)), [len(members)])
    majority = np.bincount(truth[coded.real]).max() / len(truth[coded.real])
    score = rate_score(inside, outside, attack(coded.real, members))
    return score | {"label": label, "majority": majority}


def _exposed_groups(coded: Coded, keys: Sequence[str], right: Outcomes) -> list[dict[str, Any]]:
    """Values of the keys whose people most often get a correct guess from the TCAP attacker."""
    groups = []
    for name in keys:
        binned = coded.binned(name, 5 if name in coded.numeric else 40)
        for code, label in enumerate(binned.labels):
            members, others = (
                right[part][binned.codes[part] == code] for part in (coded.real, coded.control)
            )
            if len(members) >= _LEAST_GROUP and members.any():
                groups.append(
                    {"group": f"{name} = {label}", "rows": len(members), "value": members.mean()}
                    | {
                        "interval": wilson(members),
                        "control": others.mean() if len(others) else None,
                    }
                )
    return sorted(groups, key=lambda group: -group["interval"][0])[:8]  # type: ignore[index]


def _counts(rows: Codes, part: slice | Any) -> Codes:
    """For every row, how many rows of `part` equal it."""
    return np.bincount(rows[part], minlength=rows.max() + 1)[rows]


def _key_codes(coded: Coded, name: str) -> Codes:
    if name in coded.numeric:
        return coded.binned(name, _KEY_BINS).codes
    return coded.binned(name, len(coded.levels[name]) + 1).codes


def _secret_codes(coded: Coded, name: str, most: int) -> Codes:
    return coded.binned(name, _SECRET_BINS if name in coded.numeric else most).codes


def _quantiles(**found: Outcomes) -> dict[str, Any]:
    levels = np.linspace(0, 1, 101)
    return {"percentiles": {name: np.quantile(each, levels) for name, each in found.items()}}
