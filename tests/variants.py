"""Run pages at `quick` with one parameter changed: each choice, and both ends of each cheap range.

python tests/variants.py              # all of them, in about an hour
python tests/variants.py --sample 6   # the same few each time, as `make test` does
"""

import argparse
import random
import tempfile
from pathlib import Path

from privtab.compendium.parameters import read_parameters
from privtab.compendium.project import Project
from privtab.compendium.run.jobs import Job, run_jobs
from privtab.compendium.run.pages import THREAD_LIMITS, Request

PROJECT = Project(Path(__file__).parents[1])
# These say how much work to do, so their upper ends take from minutes to days.
AMOUNTS = set(
    "blocks cardio_epochs diffusion_trials epochs games grid_seeds halvings library_epochs members "
    "network_seeds others plain_steps prefectures reference_steps reference_width repeats rounds "
    "rounds_per_column rows runs sample_rows samples seeds shadows side_seeds splits steps studies "
    "train_rows trials width widths".split()
)
# The book ships results of these tables, but not the tables.
NOT_SHIPPED = {"Ehime", "Osaka", "NIST", "nist"}


def values_to_try(parameter, everything):
    low, is_range, high = parameter.allowed.partition("..")
    ends = [low] if parameter.name in AMOUNTS else [low, high]
    texts = ends if is_range else parameter.allowed.split(", ")
    values = [parameter.parse(text) for text in texts if everything or text not in NOT_SHIPPED]
    return [value for value in values if value != parameter.quick]


def variants(*, everything=True):
    """Each is a page, the changed parameter with its value, and the values of all parameters."""
    for page in PROJECT.notebooks():
        parameters = read_parameters(PROJECT.source(page))
        quick = {name: each.quick for name, each in parameters.items()}
        for name, parameter in parameters.items():
            for value in values_to_try(parameter, everything):
                yield page, f"{name}={value}", quick | {name: value}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, help="run this many, and none that needs a download")
    sample = parser.parse_args().sample
    chosen = list(variants(everything=not sample))
    if sample:
        chosen = random.Random(0).sample(chosen, sample)
    environment = Request(profile="quick").environment(PROJECT) | dict.fromkeys(THREAD_LIMITS, "1")
    with tempfile.TemporaryDirectory() as folder:
        jobs = [
            Job(f"{page} {change}", PROJECT.source(page), values, environment, Path(folder, str(n)))
            for n, (page, change, values) in enumerate(chosen)
        ]
        failures = run_jobs(jobs, on=2)
    raise SystemExit("\n\n".join(failures) or 0)


if __name__ == "__main__":
    main()
