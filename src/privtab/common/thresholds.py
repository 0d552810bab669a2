"""Every threshold of a report's verdict, with its reason.

They are conventions about what a user would notice, and no theorems. A difference counts against
a table only if it is beyond chance *and* beyond its threshold. The scale of epsilon is in
`common/strength.py`.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

FIT, CARE, UNFIT, UNKNOWN = "fit", "with care", "not fit", "cannot tell"


@dataclass(frozen=True)
class Limit:
    """Above `care` users need a warning, and above `unfit` they would be misled."""

    measure: str
    care: float
    unfit: float
    reason: str

    def grade(self, value: float) -> str:
        return UNFIT if value > self.unfit else CARE if value > self.care else FIT


# Of one false finding in one check. A table has several checks for each of up to 300 columns.
CHANCE = 0.0005
STANDARD_ERRORS = NormalDist().inv_cdf(1 - CHANCE / 2)

MOVED = Limit(
    "Share of rows in the wrong cell of a histogram or cross-table, beyond sampling error",
    0.05,
    0.2,
    "No published percentage can then be off by more than so many points.",
)
MEAN_RATIO = Limit(
    "A mean, or a share in a column of two values, as a multiple of the real one or the reverse",
    1.1,
    1.5,
    "A total that is a tenth off needs a footnote. One that is a third too low changes decisions.",
)
SHARE_RATIO = Limit(
    "In a column of more categories, the share of one with over 1% of the rows, likewise",
    1.5,
    4.0,
    "One category among several spoils only its own count, so it gets more room.",
)
GONE = Limit(
    "Share of the real rows in a category that keeps under a quarter of its share",
    0.0,
    0.01,
    "Users would think that the group does not exist. A guarantee has to hide the rarest ones.",
)
HOLE = Limit(
    "Share of the real rows in a band of numbers that keeps under a quarter of its share",
    0.03,
    0.03,
    "Whoever studies that band finds almost nobody, though the mean may be right.",
)
OFF_GRID = Limit(
    "Share of values that leave the real grid, such as whole numbers or firsts of a month",
    0.02,
    math.inf,
    "Grouping and joining by value then fail, but a user can round them.",
)
PILED = Limit(
    "Share of values at the two ends of their range, beyond the real share",
    0.05,
    math.inf,
    "They show as false spikes in any histogram.",
)
MEAN_SHIFT = Limit(
    "Shift of a mean, in real standard deviations",
    0.2,
    0.8,
    "Cohen's small and large effects. It serves dates and signed numbers, which have no ratio.",
)
WIDTH_RATIO = Limit(
    "Distance from the 1st to the 99th percentile, as a multiple of the real one or the reverse",
    1.5,
    4.0,
    "Beyond it, the share of rows past any high or low limit is badly wrong.",
)
INVENTED = Limit(
    "Share of rows with a category that no real row has and no schema lists",
    0.005,
    0.05,
    "Such rows fail every join with a list of codes.",
)
STRAY_NUMBERS = Limit(
    "Share of rows with a number outside the real range, or between the few real values",
    0.02,
    0.5,
    "A near miss still serves a mean, so numbers get more room than categories.",
)
LINKS_LOST = Limit(
    "Error of cross-tables, as a share of that of shuffled columns",
    0.5,
    0.9,
    "At 1, the table knows no more about the links than if its columns were shuffled.",
)
BENT = Limit(
    "In two columns, a cell with 0.5% of the rows, as a multiple of the real one or the reverse",
    2.0,
    math.inf,
    "A rate that is doubled in one group misleads, however good the typical table is.",
)
SKILL_LOST = Limit(
    "Share of a model's lead over guessing that is lost by training on synthetic rows",
    0.1,
    0.5,
    "A tenth is about what the choice of a model changes. At half, most of the signal is gone.",
)
OVERLAP_LOST = Limit(
    "Share of a regression's confidence intervals that does not overlap the real ones",
    0.0,
    0.5,
    "A second real sample misses by about 0.3. One regression cannot vouch for all tests.",
)
COLUMNS_LOST = Limit(
    "Share of the columns that are not fit",
    0.0,
    0.5,
    "When most columns mislead, removing them leaves another table.",
)
LIMITS = (
    *(MOVED, MEAN_RATIO, SHARE_RATIO, GONE, HOLE, MEAN_SHIFT, WIDTH_RATIO, INVENTED),
    *(STRAY_NUMBERS, OFF_GRID, PILED, COLUMNS_LOST, LINKS_LOST, BENT, SKILL_LOST, OVERLAP_LOST),
)

# The most chance that any attack calls a harmless table a leak. Bonferroni's bound is loose for
# attacks that agree and for small counts, so the real chance is about half of it.
FALSE_ALARM_CHANCE = 0.04
# Every useful table leans a little towards its members, a private one too, and enough suspects
# would always show it. Below this an attacker hardly beats a coin; sure catches are tested apart.
LEAST_AUROC = 0.55

LEAST_ROWS = 100  # with fewer, a percentage has a margin of ten points, and nothing is vouched for
LEAST_CONTROL = 200  # with fewer control rows, an attack's excess of 0.1 can pass for chance
COPIES = 0.05  # of the real rows: with no control rows, so many copies beyond chance are an alarm
LEAST_KEPT = 0.25  # of its share: a band or a category with less is all but gone
LEAST_BENT = 0.005  # of the real or the synthetic rows: a smaller cell is a small group
GIVEN_AWAY = 0.9  # of a target's variance: a column that explains so much restates it
COMMON_CATEGORY = 0.01  # of the rows: a rarer one counts only if it is gone
FEW_NUMBERS = 50  # a column with no more values may hold codes or a price list
ONE_SIGNED = 0.5  # least mean over mean size; below it the signs cancel, and ratios say little
LOST_TAIL = 0.25  # of the real mean: a tail that moves it by more is named as the cause
LOST_TAIL_CHANCE = 0.005  # laxer than CHANCE, since a handful of rows can carry a mean
LEAST_LINKS = 0.02  # of the rows: if shuffling the columns moves fewer, there are no links to keep
LEAST_SKILL = 0.02  # of AUROC or R²: a model with less of a lead over guessing predicts nothing
