"""Notice that people may have several rows. This reads them with no noise, for their holder."""

import re
import shlex
from collections.abc import Collection, Iterator

import pandas as pd

from privtab.columns.voting import name_hint
from privtab.common.cautions import Caution
from privtab.data.reader.folders.distinct import counts_in
from privtab.data.reader.folders.folder import Folder
from privtab.data.values.fields import GAP_MARKS

# By its values alone, a number that recurs could as well be a price or a code.
_WHO = (
    "(?:person|patient|subject|participant|respondent|individual|member|customer|client|user|"
    "student|pupil|employee|worker|resident|applicant|claimant|beneficiary|donor|account|"
    "患者|個人|会員|顧客)"
)
_PERSON = re.compile(rf"^{_WHO}$|{_WHO}(?:id|no|nr|nbr|num|number|key|code|ref|name|コード)$")
_MOST_LEVELS = 20  # a column with no more values is a category, whatever its name
_MOST_ROWS_OF_A_KEY = 100  # on average; beyond it, a name such as `ward_id` is that of a code


def repeat_warnings(
    cells: pd.DataFrame, identifiers: Collection[str] = (), folder: Folder | None = None
) -> Iterator[Caution]:
    """For columns that are named like a person's key, or whose values look like `identifiers`.

    If `cells` are a sample of a `folder`, their keys are looked for in all of its files.
    """
    for name in map(str, cells):
        hint, personal = name_hint(name), _PERSON.search(re.sub(r"[\W_]", "", name.lower()))
        if not (personal or hint == "identifier" or (name in identifiers and not hint)):
            continue
        counts = cells[name].value_counts()
        if folder:
            counts = counts_in(folder, name, list(counts.index))
        counts = counts[(counts > 0) & ~counts.index.str.lower().isin(GAP_MARKS)]
        is_key = len(counts) > _MOST_LEVELS and (personal or counts.mean() < _MOST_ROWS_OF_A_KEY)
        if is_key and counts.max() > 1:
            yield Caution(
                f"the identifier {name!r} repeats, up to {counts.max()} times. A "
                "guarantee for one row gives a person with k rows about k times the epsilon. To "
                f"protect people, release with --person {shlex.quote(name)} --max-rows K."
            )
