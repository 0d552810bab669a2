"""Spend the budget in rounds: choose tables, count them with noise, and refit the model."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from privtab.columns.queries import Axis, CrossTable
from privtab.common.progress import with_progress
from privtab.data.values.number_line import Values
from privtab.privacy.curator import Curator
from privtab.privacy.log import Measurement
from privtab.synthesizers.loglinear.candidates import Candidates, Scores
from privtab.synthesizers.loglinear.estimates import Estimates
from privtab.synthesizers.loglinear.particles import Particles
from privtab.synthesizers.loglinear.views import LEVELS, Clique, Layout, Views

_KEPT_SHARE = 0.4  # of the tables' budget, for those that the user named
_TARGET_SHARE = 0.3  # of the rest, for the target's pairs; a weak link helps, and is seldom chosen
# Tables for each column, at the usual budget. They grow with the root of the signal: the rows for
# each unit of noise, if there were one table for each column.
_TABLES_AT_USUAL_SIGNAL, _USUAL_SIGNAL, _FEWEST_TABLES, _MOST_TABLES = 2.0, 1000, 0.8, 8.0
_CHOICE_SHARE = 0.05  # of the usual budget, with 10 columns; more candidates need a surer choice
_RATES_OF_A_ROUND = (0.7, 0.7, 0.7, 0.7, 0.35, 0.2)
_FORECAST_STEPS, _FORECAST_RATE = 3, 0.2
_LAST_RATES = 0.7 * np.linspace(1, 0, 24) ** 2 + 0.03  # falling, so that chance averages out


def named_tables(
    kept: Sequence[Clique], predicting: Sequence[Clique]
) -> list[tuple[str, Sequence[Clique], float]]:
    """Those that the user asked for, in turn, each with its purpose and its share of the rest."""
    return [
        ("tables to keep", kept, _KEPT_SHARE),
        ("the target's tables", predicting, _TARGET_SHARE),
    ]


def shared_budget(views: Views, cliques: Sequence[Clique], budget: float) -> Values:
    weights = np.sqrt([math.prod(views.shape(each)) for each in cliques])
    return np.asarray(budget * weights / weights.sum())


def tables_to_choose(rows: float, scale: float, columns: int) -> float:
    """`scale` is that of the noise if there were one table for each column."""
    per_column = _TABLES_AT_USUAL_SIGNAL * math.sqrt(rows / scale / _USUAL_SIGNAL)
    return columns * min(max(per_column, _FEWEST_TABLES), _MOST_TABLES, columns - 1)


def cost_of_a_choice(budget: float, tables: float, columns: int) -> float:
    return float(_CHOICE_SHARE * (columns / 10) ** (1 / 3) * budget / tables)


@dataclass(frozen=True)
class Measuring:
    curator: Curator
    axes: Sequence[Axis]  # one for each view
    model: Particles
    estimates: Estimates
    candidates: Candidates

    def run(self, kept: Sequence[Clique], predicting: Sequence[Clique], rounds: int) -> None:
        """Measure the given tables and then those of each round, until the budget is spent."""
        account, views = self.curator.account, self.model.views
        for purpose, cliques, share in named_tables(kept, predicting):
            budgets = zip(cliques, shared_budget(views, cliques, share * account.left), strict=True)
            self._learn_from([self._measure(purpose, clique, rho) for clique, rho in budgets])
        scale = self.curator.scale(account.left / views.columns)
        tables = tables_to_choose(self.estimates.rows, scale, views.columns)
        rounds = min(rounds, round(tables))
        for left in with_progress(range(rounds, 0, -1), "Measuring tables"):
            self._learn_from(self._round(account.left / left, tables / rounds, last=left == 1))
        for rate in with_progress(_LAST_RATES, "Fitting the model"):
            self.model.step(rate)

    def _round(self, budget: float, tables: float, last: bool) -> list[tuple[Clique, Measurement]]:
        """The choices of a round share no pair and few columns, whose error would count twice."""
        account, columns = self.curator.account, self.model.views.columns
        choosing = cost_of_a_choice(budget, tables, columns)
        usual, stop = budget / tables - choosing, account.left - budget + budget / tables / 2
        candidates, rows = self.candidates, self.estimates.rows
        candidates.extend(self.estimates.measured, rows)
        costs, batches = candidates.offer(self.model, rows, self.curator.scale(usual))
        allowed, answers, uses = np.ones(len(costs), bool), [], Counter[int]()
        while True:
            among = np.flatnonzero(allowed)
            query, purpose = Scores(batches, among), "choice of tables"
            chosen = among[self.curator.choose(purpose, query, choosing) if among[1:].size else 0]
            own = [view // LEVELS for view in candidates.cliques[chosen]]
            uses.update(own)
            full = [column for column in own if uses[column] >= 3 * tables / columns]
            allowed &= np.isin(candidates.columns, own).sum(axis=1) < 2
            allowed &= ~np.isin(candidates.columns, full).any(axis=1)
            rho = min(usual * costs[chosen], account.left / (1 if last else 2))
            if last and (account.left - rho <= stop or not allowed.any()):
                rho = account.left
            answers.append(self._measure("chosen tables", candidates.cliques[chosen], rho))
            if account.left <= stop or not allowed.any():
                return answers

    def _measure(self, purpose: str, clique: Clique, rho: float) -> tuple[Clique, Measurement]:
        query = CrossTable([self.axes[view] for view in clique])
        return clique, self.curator.count(purpose, query, self.curator.scale(rho))

    def _learn_from(self, answers: list[tuple[Clique, Measurement]]) -> None:
        if not answers:
            return
        model, layout = self.model, Layout(self.model.views, [clique for clique, _ in answers])
        forecasts = layout.split(model.tables(layout, _FORECAST_STEPS, _FORECAST_RATE))
        for (clique, found), shares in zip(answers, forecasts, strict=True):
            covered, unit = self.candidates.covered(clique), 1 / model.groups.shape[1]
            self.estimates.add(clique, found.answer / covered, found.scale / covered, shares, unit)
        model.aim(self.estimates.targets())
        for rate in _RATES_OF_A_ROUND:
            model.step(rate)
