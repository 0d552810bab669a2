"""The median-F1 tuning protocol of Kobayashi and Kameya, on validation rows.

Tuning reads the rows without noise, so it is outside any privacy budget.
"""

import statistics
from collections.abc import Callable, Mapping
from dataclasses import Field, replace
from typing import Any, ClassVar, Protocol, Self

import pandas as pd

from privtab.common.errors import require_positive
from privtab.common.extras import require
from privtab.common.progress import with_progress
from privtab.common.versions import versioned
from privtab.data.sets.catalogue import Task
from privtab.utility.prediction import prediction_scores


class Tunable(Protocol):
    """A synthesizer that is a dataclass with a `learning_rate`, such as `TabDDPM`."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    def fit(self, table: pd.DataFrame, *, seed: int | None = None) -> Self: ...

    def sample(self, rows: int, *, seed: int | None = None) -> pd.DataFrame: ...


@versioned(1)
def tune_classifier(task: Task, *, studies: int, trials: int, repeats: int) -> dict[str, Any]:
    """Search for the settings of XGBoost with the best F1 on the validation rows.

    Args:
        task: The training rows, the validation rows and the target.
        studies: How many independent searches to run.
        trials: How many settings each search tries.
        repeats: A trial's F1 is the median over this many seeds.

    Returns:
        The best `settings` of the median study, and the `history` of all trials.
    """
    require_positive(repeats=repeats)

    def objective(trial: Any) -> float:
        trial.suggest_int("n_estimators", 30, 200, log=True)
        trial.suggest_int("max_depth", 2, 7)
        trial.suggest_float("learning_rate", 0.02, 0.4, log=True)
        trial.suggest_float("subsample", 0.5, 1.0)
        return statistics.median(_f1(task.train, task, trial.params, s) for s in range(repeats))

    return _median_study(objective, studies, trials)


@versioned(1)
def tune_tabddpm(
    model: Tunable,
    task: Task,
    classifier: Mapping[str, Any],
    *,
    studies: int,
    trials: int,
    repeats: int,
) -> dict[str, Any]:
    """Search for the learning rate whose synthetic rows train the classifier with the best F1.

    Args:
        model: A `TabDDPM` with all its other settings. Each trial fits one copy of it.
        task: The training rows, the validation rows and the target.
        classifier: The settings of XGBoost, as `tune_classifier` finds them.
        studies: How many independent searches to run.
        trials: How many settings each search tries.
        repeats: A trial's F1 is the median over this many samples from its fit.

    Returns:
        The best `settings` of the median study, and the `history` of all trials.
    """
    require_positive(repeats=repeats)

    def objective(trial: Any) -> float:
        trial.suggest_float("learning_rate", 1e-3, 1e-2, log=True)
        fitted = replace(model, **trial.params).fit(task.train, seed=trial.study.user_attrs["seed"])
        tables = (fitted.sample(len(task.train), seed=seed) for seed in range(repeats))
        return statistics.median(_f1(table, task, classifier, 0) for table in tables)

    return _median_study(objective, studies, trials)


def _f1(table: pd.DataFrame, task: Task, settings: Mapping[str, Any], seed: int) -> float:
    scores = prediction_scores(table, task.validation, task.target, settings=settings, seed=seed)
    return scores["F1"]


def _median_study(objective: Callable[[Any], float], studies: int, trials: int) -> dict[str, Any]:
    """The best trial of the study whose best is the median, not the luckiest."""
    require("book", only="optuna")
    import optuna

    require_positive(studies=studies, trials=trials)
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    finished, history = [], []
    for seed in with_progress(range(studies), "tuning"):
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=max(3, trials // 3))
        study = optuna.create_study(direction="maximize", sampler=sampler)
        study.set_user_attr("seed", seed)
        study.optimize(objective, n_trials=trials)
        finished.append(study)
        history += [{"study": seed, "F1": each.value} | each.params for each in study.trials]
    median = sorted(finished, key=lambda study: study.best_value)[(studies - 1) // 2]
    return {"settings": median.best_params, "history": history}
