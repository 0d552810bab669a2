"""Spend a regression's budget: on its full table if that is small, and otherwise on its score."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from privtab.columns.queries import RowCount
from privtab.common.progress import with_progress
from privtab.data.values.number_line import Values
from privtab.privacy.curator import Curator
from privtab.privacy.log import Measurement
from privtab.queries.known import Ground
from privtab.queries.question import Question
from privtab.queries.regression.design import design_of
from privtab.queries.regression.fitting import MOST_SLOTS, Fit, curvature
from privtab.queries.regression.own import Own
from privtab.queries.regression.ranges import knots_of, reach_of
from privtab.queries.regression.sums import ModelScores, Pairs, measure_sums, number_pairs
from privtab.queries.tally import Dimension, tally

_RANGES, _TABLES, _EARLY = 0.1, 0.25, 0.15  # shares of what is left; the last score gets the rest
_CLEAR = 3000, 100_000, 3_000_000  # rows for a unit of noise, each of which earns an early score
_MOST_CELLS = 1500  # of a group's full table
_MOST_SUMS = 5_000_000  # over all groups
_TABLE_WORTH = 8  # a category's cells that have the noise of one block of the score
_CURVATURE = 10  # an error of 10% in it costs about as much as noise of a third of a sigma


def weight(job: Sequence[Question]) -> float:
    return 1.0 + len(job[0].terms)


def measure(
    curator: Curator,
    job: Sequence[Question],
    groups: Sequence[Dimension],
    ground: Ground,
    cost: float,
) -> None:
    question, kept = job[0], curator.account.left - cost
    purpose, power = f"the regression of {question.column}", 2 - curator.gaussian

    def left() -> float:
        return curator.account.left - kept

    axes, stretches = _axes(curator, question, ground, cost)
    design, count = design_of(question, axes), math.prod(map(len, groups))
    sizes = [len(each.axis) for each in design.variables]
    cells, blocks = math.prod(sizes), len(design.predictors)
    pairs = Pairs(design, tuple(groups), np.ones(math.comb(len(sizes), 2)), 1, False)
    if design.starts[-1] > MOST_SLOTS or count * pairs.width > _MOST_SUMS:
        curator.count(purpose, RowCount(), curator.scale(left()))
        return
    is_small = cells <= min(_MOST_CELLS, _MOST_SUMS / count)
    full = [*groups, *(each.axis for each in design.variables)]
    filled = math.prod(sum(map(bool, each.names)) for each in design.variables)
    if is_small and not stretches and filled / max(sizes) <= _TABLE_WORTH * blocks**power:
        tally(curator, purpose, full, left())
        return
    if is_small and cells <= pairs.width * len(pairs.weights) ** (power - 1) * 2:
        entries = [tally(curator, purpose, full, _TABLES * left())]
    else:
        entries = [measure_sums(curator, purpose, pairs, _TABLES * left())]
    scores = ModelScores(
        design, tuple(groups), np.empty(0), 1, False, np.empty(0), 1, stretches, question
    )
    clarity = ground.rows / count / curator.scale(cost)
    for share in [*(_EARLY for each in _CLEAR if clarity > each), 1]:
        scores = _next_scores(curator, scores, entries, share * left())
        entries.append(measure_sums(curator, purpose, scores, share * left()))


def _axes(
    curator: Curator, question: Question, ground: Ground, cost: float
) -> tuple[dict[str, Dimension], dict[str, Values]]:
    """With the stretches of each number."""
    numbers = [x.column for x in question.terms if ground.is_number(x)]
    numbers = [name for name in numbers if name not in question.bands]
    numbers += [question.column] * (question.statistic == "ols")
    axes, stretches = {}, {}
    for name in (question.column, *(each.column for each in question.terms)):
        if name in numbers:
            known, few = ground.columns[name], max(2 * curator.scale(cost), 0.5)
            price = _RANGES * cost / len(numbers)
            stretches[name] = reach_of(curator, known, ground.rows, price, few)
            axes[name] = knots_of(known, stretches[name])
        else:
            axes[name] = ground.grouping(name, question)
    return axes, stretches


def _next_scores(
    curator: Curator, last: ModelScores, entries: Sequence[Measurement], cost: float
) -> ModelScores:
    """At each group's present estimate, with most weight where noise widens the intervals most."""
    design, count = last.design, math.prod(map(len, last.groups))
    coefficients, clips, needs = np.zeros((count, design.starts[-1])), [1.0], []
    noise = (curator.scale(cost) ** 2) * (1 + len(design.predictors)) ** (2 - curator.gaussian)
    own = Own(curator.log, last, entries)
    for group in with_progress(range(count), "Fitting"):
        fit = Fit(design, own.stand_in(design, group), 1, curator.gaussian, True)
        coefficients[group, list(design.slots)] = fit.coefficients
        clips.append(_clip(fit))
        needs.append(_needs(fit, clips[-1], noise))
    # The sum of need / weight² is least at these weights, for a fixed length or sum.
    weights = np.sum(needs, 0) ** (1 / (3 + curator.gaussian))
    coefficients = np.nan_to_num(coefficients)
    return replace(
        last, weights=weights / weights.max(), coefficients=coefficients, clip=max(clips)
    )


def _clip(fit: Fit) -> float:
    """It leaves whole any outcome in its range, and the residuals of all but about one row."""
    matrix, outcome, population, _ = fit.stand_in
    if not fit.design.outcome.is_number:
        return 1
    sizes = np.abs(outcome - matrix @ fit.coefficients)
    order = np.argsort(-sizes)
    held = sizes[order][np.cumsum(population.smooth[order]) > 1]
    mean = np.average(outcome, weights=population.smooth)
    return float(max(np.abs(outcome - mean).max(), *held[:1], 1))


def _needs(fit: Fit, clip: float, noise: float) -> list[float]:
    """For each block, what a unit of its noise adds to the relative variances of the estimates."""
    design, (matrix, outcome, population, terms) = fit.design, fit.stand_in
    fitted, slope = design.fitted(matrix @ fit.coefficients)
    weights, squares = population.smooth * slope, population.smooth @ (outcome - fitted) ** 2
    spread = squares / weights.sum() / clip**2 if design.outcome.is_number else 1
    informations = [np.bincount(slots, weights * values**2) for slots, values in terms]
    informations = [each[each > 0] for each in informations]
    alone = dict(zip(design.slots, np.linalg.inv(curvature(matrix, weights)).diagonal()))
    for at, each in enumerate(design.predictors, 1):
        if each.is_number:  # what it shares with other predictors tells nothing of it
            informations[at] = np.array([1 / alone[design.starts[at]]])
    needs = [float((1 / (spread * each + noise)).sum()) for each in informations]
    greatest = design.fitted(np.zeros(1))[1][0]
    sizes = [informations[i][0] * informations[j][0] / greatest**2 for i, j in number_pairs(design)]
    sizes += [(squares / clip**2) ** 2] * design.outcome.is_number
    return needs + [1 / (each / _CURVATURE + noise) for each in sizes]
