"""What each attack does, and what a leak means, in words for a reader who must decide."""

from privtab.common.thresholds import LEAST_AUROC
from privtab.report.case import Metrics
from privtab.report.wording import Unit
from privtab.risk.suspicion import FALSE_POSITIVES

# By the name that a reader sees, the key in the `risk` part of the metrics.
MEMBERSHIP_ATTACKS = {
    "membership inference": "membership",
    "neighbour density": "density",
    "marginal ratio": "marginal_ratio",
    "value match": "value_match",
}
COLUMN_ATTACKS = {
    "one-person values": "lone_values",
    "extremes": "extremes",
    "copied values": "copied_values",
    "exact counts": "exact_counts",
}
# {one} and {many} are the words of a `Unit`.
DESCRIPTIONS = {
    "exact copies": "the share of {many} whose whole row is in the synthetic table",
    "replicated uniques": "the share whose keys are unique in both tables",
    "close records": "the share who are among the tenth of {many} nearest to a synthetic row",
    "TCAP": "how often a secret is right, when all synthetic rows with a {one}'s keys agree on it",
    "disclosure": "those right answers as a share of everyone, with or without such agreement",
    "CSMIA": "how often a secret is recovered from a model trained on the synthetic rows",
    "membership inference": "suspects {many} who are nearer to a synthetic row than to a real one",
    "neighbour density": "suspects {many} whose nearest rows are mostly synthetic",
    "marginal ratio": "suspects {many} whose values, alone or in pairs, are unusually common in "
    "the synthetic table",
    "value match": "suspects {many} whose rare values occur in the synthetic table",
    "one-person values": "a value that one {one} alone holds, repeated in many synthetic rows",
    "extremes": "the least or greatest number of a column, held by one {one} and repeated",
    "copied values": "a column whose rare values reappear more often than chance explains",
    "exact counts": "a column in which every value is exactly as frequent as in the real table",
}
_CLUES = {
    "membership inference": "the distance to the nearest synthetic row",
    "neighbour density": "how many synthetic rows resemble a {one}",
    "marginal ratio": "how common a {one}'s combinations of values are in the table",
    "value match": "which of a {one}'s rare values occur in the table",
}
_SUCCESSES = {
    "exact copies": "The table holds the whole row of",
    "replicated uniques": "One synthetic row alone matches the known facts of",
    "close records": "A synthetic row lies very close to",
    "TCAP": "Where a look-up gives a guess of {secret}, it is right for",
    "disclosure": "A look-up by the known facts reveals the {secret} of",
    "CSMIA": "A model trained on the table reveals the {secret} of",
}
_MOST_NAMED = 3  # finds of one attack: a board needs examples, and the report lists more


def sentences(score: Metrics, unit: Unit) -> list[str]:
    """What one of `named_scores` found. There is nothing to say unless it is a leak."""
    if not score.get("leak"):
        return []
    if (name := score["attack"]) in COLUMN_ATTACKS:
        named = [find_sentence(name, each, unit) for each in score["found"][:_MOST_NAMED]]
        if more := score["value"] - len(named):
            named[-1] += f" The search for {name} found {more:,} more."
        return named
    if name in MEMBERSHIP_ATTACKS:
        return [f"From {_CLUES[name].format(one=unit.one)}, an attacker {_feats(score, unit)}."]
    return [
        f"{_SUCCESSES[name].format(secret=score.get('secret'))} {_share(score['value'])} of the "
        f"{unit.many} in the data, against {_share(score['control'])} of outsiders."
    ]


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
