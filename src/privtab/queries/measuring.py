"""Share a budget among questions, and have the curator measure them."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from privtab.common.progress import with_progress
from privtab.privacy.curator import Curator
from privtab.queries.families import family_of
from privtab.queries.known import Ground
from privtab.queries.question import Question


def jobs_of(questions: Sequence[Question]) -> list[list[Question]]:
    """Questions that one measurement can serve, such as a sum and its mean, are kept together.

    A count needs no job where the table of a sum has the same groups.
    """
    jobs = defaultdict[Hashable, list[Question]](list)
    for each in questions:
        model = each.terms and (each.statistic, each.value, each.intercept, repr(each.terms))
        groups = each.levels, each.by, tuple(each.bands.items())
        jobs[family_of(each), each.statistic == "share", each.column, model, groups].append(each)
    amounts = {key[-1] for key, job in jobs.items() if job[0].statistic in ("sum", "mean")}
    return [
        job for key, job in jobs.items() if job[0].statistic != "count" or key[-1] not in amounts
    ]


def measure(curator: Curator, questions: Sequence[Question], ground: Ground, cost: float) -> None:
    jobs = jobs_of(questions)
    weights = [family_of(job[0]).weight(job) for job in jobs]
    for job, weight in with_progress(list(zip(jobs, weights, strict=True)), "Measuring"):
        groups = [ground.grouping(name, job[0]) for name in job[0].by]
        family_of(job[0]).measure(curator, job, groups, ground, cost * weight / sum(weights))
