"""What the users of a release of counts need to know, from its ledger and noisy answers alone."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from privtab.census.margins import Margins
from privtab.census.measurement import Measurements
from privtab.census.table import Array, Hierarchy
from privtab.common.markdown import code, prose, table
from privtab.common.strength import certainty, strength_of

CAUTIONS = (
    "Do not read a small count as a fact about people. A 0 may hide someone; a 3 may be nobody.",
    "Do not add up areas of different levels. Each level already holds everyone.",
    "Do not add up many small areas where a larger area is given. Small areas tend to gain people "
    "and large ones to lose them, and that bias adds up.",
    "Do not rank small areas or test differences between them as if the counts were exact.",
    "Do not conclude that an unusual place, such as a care home, does not exist. Noise can hide or "
    "invent a group that is not several times its size, and small groups tend to come out too "
    "small. Check the noisy measurements.",
)
_MARGINS = (
    "Each count has a low and a high end. About 9 counts in 10 have their true value between the "
    "two, whether that value is small or large, usual or not. The count need not be in the middle. "
    "Do not add the ends up: the range of a sum is narrower than the sum of the ranges."
)


class Public(NamedTuple):
    """The parts of a release. None of them is private."""

    hierarchy: Hierarchy
    categories: Mapping[str, Sequence[str]]
    by_level: list[Array]
    measurements: Measurements
    margins: list[Margins] | None


def readme(release: Public, record: Mapping[str, Any], files: Mapping[str, str]) -> str:
    """The Markdown of `README.md`. `files` has the names of the counts and the measurements."""
    header, *rows = error_rows(release, code)
    blocks = [
        "# Counts with added noise",
        *introduction(release, code),
        table(
            ("File", "Holds"),
            (
                (code(files["counts"]), "The counts. An area's codes are blank below its level"),
                (code(files["measurements"]), "The noisy measurements, which have no bias"),
                ("`ledger.json`", "What each measurement cost in privacy"),
            ),
        ),
        "## The errors",
        *errors(release),
        table(header, [list(map(str, row)) for row in rows]),
        "## What not to do",
        "\n".join(f"- {each}" for each in CAUTIONS),
        "## The guarantee",
        *guarantee(release, record, prose),
    ]
    return "\n\n".join(blocks) + "\n"


def introduction(release: Public, quote: Callable[[str], str]) -> Iterator[str]:
    """`quote`, here and below, keeps a user's text from being read as markup."""
    if release.measurements.ledger.experiment:
        yield "THIS IS A SEEDED EXPERIMENT, WITH NO GUARANTEE OF PRIVACY. DO NOT PUBLISH IT."
    names = ", ".join(map(quote, [*release.hierarchy.levels, *release.categories]))
    yield (
        f"These are counts by {names}. They come to {int(release.by_level[0].sum()):,} in all. "
        "privtab added random errors (noise) to the true counts, to protect the people in them. It "
        "then estimated whole numbers that are not negative, and that add up from level to level."
    )


def errors(release: Public) -> Iterator[str]:
    yield (
        "A cell is one combination of categories in one area. The table below gives the standard "
        "deviation of the noise in a measured cell. The published counts usually err less, since "
        "they combine several measurements. An area with few parts is measured through them. "
        "Other cells that were not measured are inferred from their area's size and its parent."
    )
    yield _MARGINS if release.margins else "The publisher did not ask for a range for each count."


def error_rows(release: Public, quote: Callable[[str], str]) -> list[list[str]]:
    rows = [["Level", "Areas", "Noise in a cell", *["Mean high less low"] * bool(release.margins)]]
    exact = release.measurements.invariant
    for depth, noisy in enumerate(release.measurements.cells):
        deviations = np.sqrt(noisy.variances[np.isfinite(noisy.scales)])
        ends = (deviations.min(), deviations.max()) if len(deviations) else ()
        noise = " to ".join(dict.fromkeys(f"{each:,.1f}" for each in ends)) or "not measured"
        if not depth and exact is not None and exact.size == noisy.values.size:
            noise = "exact"
        name = quote(release.hierarchy.levels[depth - 1]) if depth else "whole territory"
        rows.append([name, f"{len(noisy.scales):,}", noise])
        if release.margins:
            rows[-1].append(f"{release.margins[depth].mean_width:,.1f}")
    return rows


def guarantee(
    release: Public, record: Mapping[str, Any], quote: Callable[[str], str]
) -> Iterator[str]:
    ledger = release.measurements.ledger
    budget = f"epsilon {ledger.epsilon:g} and delta {ledger.delta:.3g}"
    if ledger.experiment:
        yield f"There is none. The noise is as large as in a release with {budget}."
        return
    # Under an invariant, what is hidden is a move, which is a removal and an addition.
    epsilon = ledger.epsilon * (1 if release.measurements.invariant is None else 2)
    yield (
        f"The counts are differentially private, with {budget}. They would have been about as "
        f"likely to come out as they did after this change to the data: {quote(ledger.neighbours)}."
    )
    yield (
        f"The guarantee is {strength_of(epsilon).name}. Someone who knows all the other data, and "
        f"thinks that change 50% likely, can become {certainty(epsilon)} sure about it."
    )
    if record["previous"]:
        total = record["total"]
        yield (
            "Releases of the same people add up. With the earlier ones that the publisher "
            f"knows of, the total is epsilon {total['epsilon']:g} and delta {total['delta']:.3g}. "
            f"It is for this change to the data: {quote(record['total_neighbours'])}."
        )
    yield "These are the conditions of the guarantee. What they call public is not protected."
    yield from map(quote, (*ledger.outside, *filter(None, [record.get("total_warning")])))
