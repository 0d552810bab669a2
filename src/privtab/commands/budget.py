"""`privtab budget`."""

import argparse
import math
from typing import TYPE_CHECKING

from privtab.common.errors import PrivtabError

if TYPE_CHECKING:
    from privtab.privacy.journal import Dataset


def add_budget(parser: argparse.ArgumentParser) -> None:
    """Make `parser` the `budget` command."""
    parser.description = (
        "List what the journal has of each data set, or limit the total epsilon of one. It reads "
        "no private row."
    )
    add = parser.add_argument
    add("name", nargs="?", metavar="NAME", help="a data set's name, or its file (default: all)")
    add("--cap", metavar="E", help="refuse a release that would pass this total; 'none' lifts it")
    parser.set_defaults(action=_budget)


def _budget(options: argparse.Namespace) -> None:
    from privtab.common.holding import Holding
    from privtab.privacy import journal

    if options.name is None:
        if options.cap is not None:
            raise PrivtabError("Name the data set: privtab budget NAME --cap E.")
        print("\n\n".join(map(_described, journal.datasets())) or "Nothing has been spent.")
        return
    holding = Holding((), dataset=options.name)
    if options.cap is not None:
        journal.set_cap(holding, _cap(options.cap))
    known = journal.look_up(holding)[0]
    if not (known.entries or known.cap is not None or options.cap):
        raise PrivtabError(
            f"The journal has nothing of {known.name}. `privtab budget` lists it all."
        )
    print(_described(known))


def _cap(text: str) -> float | None:
    try:
        if text == "none" or 0 <= float(text) < math.inf:
            return None if text == "none" else float(text)
    except ValueError:
        pass
    raise PrivtabError(f"--cap must be an epsilon of 0 or more, or 'none', not {text!r}.")


def _described(dataset: "Dataset") -> str:
    from privtab.privacy.totals import total_of, totals_of

    lines = [dataset.name]
    for entry in dataset.entries:
        source = entry.source or "brought in from a ledger"
        facts = [entry.entered, _amount(entry.spent), *[source] * (source != dataset.name)]
        lines.append("  ".join(["", *facts, *["(not finished)"] * (not entry.finished)]))
    if dataset.entries:
        found = totals_of(dataset.releases)
        lines.append(f"  Total: {_amount(found['total'])}, to {found['total_neighbours']}.")
        for kind in found["totals"] if "total_warning" in found else ():
            open_to = f", but {kind['not_hidden_by']} more do not hide it" * bool(
                kind["not_hidden_by"]
            )
            lines.append(f"    To {kind['neighbours']}: {_amount(kind)}{open_to}.")
    else:
        lines.append("  Nothing has been spent under this name.")
    if dataset.cap is not None:
        left = max(0.0, round(dataset.cap - total_of(dataset.releases)["epsilon"], 9))
        lines.append(f"  Cap: epsilon {dataset.cap:g}, of which {left:g} is left.")
    return "\n".join(lines)


def _amount(spent: dict[str, float]) -> str:
    return f"epsilon {spent['epsilon']:g}, delta {spent['delta']:.2g}"
