"""`privtab budget`."""

import math
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from privtab.commands.flags import command, flag
from privtab.common.errors import PrivtabError
from privtab.common.holding import Holding

_STATEMENT = Path(__file__).with_name("budget.txt.jinja")


@command(
    flag("name NAME", "a data set's name, or its file (default: all)", nargs="?"),
    flag("--cap E", "refuse a release that would pass this total; 'none' lifts it", type=str),
)
def budget(options: Namespace) -> None:
    """list or limit what is spent

    List what the journal has of each data set, or limit the total epsilon of one. It reads no
    private row.
    """
    from privtab.common.documents import document
    from privtab.privacy import journal
    from privtab.privacy.totals import totals_of

    if options.name is None:
        if options.cap is not None:
            raise PrivtabError("Name the data set: privtab budget NAME --cap E.")
        if not (datasets := journal.datasets()):
            print("Nothing has been spent.")
    else:
        holding = Holding((), dataset=options.name)
        if options.cap is not None:
            journal.amend(holding, cap=None if options.cap == "none" else _epsilon(options.cap))
        datasets = [known := journal.look_up(holding)[0]]
        if not (known.entries or known.cap is not None or options.cap):
            advice = "`privtab budget` lists it all."
            raise PrivtabError(f"The journal has nothing of {known.name}. {advice}")
    for place, each in enumerate(datasets):
        totals = totals_of(each.releases) if each.entries else None
        left = max(0.0, round((each.cap or 0) - each.epsilon, 9))
        statement = document(_STATEMENT, dataset=each, totals=totals, left=left)
        print(f"\n{statement}" if place else statement, end="")


def _epsilon(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    raise PrivtabError(f"--cap must be an epsilon of 0 or more, or 'none', not {text!r}.")
