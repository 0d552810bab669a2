"""What each attack does, and what a leak means, in words for a reader who must decide."""

import tomllib
from pathlib import Path

from privtab.common.thresholds import LEAST_AUROC
from privtab.report.case import Metrics
from privtab.report.wording import Unit
from privtab.risk.suspicion import FALSE_POSITIVES

_ATTACKS = tomllib.loads(Path(__file__).with_name("attacks.toml").read_text("utf-8"))
# By the name that a reader sees, the key in the `risk` part of the metrics.
ROW_ATTACKS, MEMBERSHIP_ATTACKS, COLUMN_ATTACKS, SECRET_ATTACKS = (
    {name: each["key"] for name, each in _ATTACKS.items() if each["kind"] == kind}
    for kind in ("row", "membership", "column", "secret")
)
_MOST_NAMED = 3  # finds of one attack: a board needs examples, and the report lists more


def description(name: str, unit: Unit) -> str:
    """What the attack `name` does."""
    return str(_ATTACKS[name]["does"].format(**unit._asdict()))


def sentences(score: Metrics, unit: Unit) -> list[str]:
    """What one of `named_scores` found. There is nothing to say unless it is a leak."""
    if not score.get("leak"):
        return []
    if (name := score["attack"]) in COLUMN_ATTACKS:
        named = [find_sentence(name, each, unit) for each in score["found"][:_MOST_NAMED]]
        if more := score["value"] - len(named):
            named[-1] += f" The search for {name} found {more:,} more."
        return named
    words = _ATTACKS[name]["leak"].format(one=unit.one, secret=score.get("secret"))
    if name in MEMBERSHIP_ATTACKS:
        return [f"From {words}, an attacker {_feats(score, unit)}."]
    found, usual = _share(score["value"]), _share(score["control"])
    return [f"{words} {found} of the {unit.many} in the data, against {usual} of outsiders."]


def _feats(score: Metrics, unit: Unit) -> str:
    feats, caught = [], score.get("caught")
    if score["value"] >= LEAST_AUROC or caught is None:
        feats.append(
            f"tells a {unit.one} in the data from an outsider {score['value']:.0%} of the time, "
            "where guessing gives 50%"
        )
    if caught is not None:
        feats.append(
            f"picks out {caught:.1%} of the {unit.many} in the data while wrongly accusing at most "
            f"{FALSE_POSITIVES:.0%} of outsiders"
        )
    return ", and ".join(feats)


def find_sentence(name: str, found: Metrics, unit: Unit) -> str:
    """One leak that the attack `name`, of `COLUMN_ATTACKS`, found."""
    column = found["column"]
    if name == "exact counts":
        return (
            f"Each of the {found['values']:,} values of {column} occurs exactly as often as in the "
            f"real table, so whoever knows the other {unit.owners} values can work out the last "
            "one's."
        )
    if name == "copied values":
        chance = "far more than chance explains"
        if found["control"] is not None:
            chance = f"against {_share(found['control'])} for outsiders"
        return (
            f"The table copies real values of {column}: of {found['rows']:,} {unit.many} with a "
            f"value of their own, it holds that of {_share(found['value'])}, {chance}."
        )
    value, times = found["value"], f"the table holds it {found['count']:,} times"
    if name == "extremes":
        return f"One {unit.one} alone has the {found['end']} {column}, {value}, and {times}."
    return f"One {unit.one} alone has the {column} '{value}', and {times}."


def _share(value: float) -> str:
    return f"{value:.2%}" if 0 < value < 0.01 else f"{value:.1%}"
