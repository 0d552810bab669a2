"""Keep at most K rows of each person, whichever files of a folder they lie in.

Each row's person and coin are sorted into temporary files by a hash of the person. All of one
person's rows then meet in one file, which fits in memory. The result is a flag for each row, so
every pass sees the same rows.
"""

import math
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from privtab.common.cluster import in_turn
from privtab.common.compiled import compiled
from privtab.common.errors import PrivtabError
from privtab.common.files import private_scratch
from privtab.common.progress import with_progress
from privtab.data.reader.arrow_values import are_gaps, coded_texts
from privtab.data.reader.folder import Folder
from privtab.data.reader.people import dropped_note, dropped_words, people_of, require_person
from privtab.data.reader.text_table import TextTable
from privtab.privacy.randomness import Randomness
from privtab.privacy.unit import Unit

_SHARE_ROWS, _MOST_SHARES = 2**20, 200  # some systems let a process open only 256 files
_LINES = pa.schema({"person": pa.string(), "coin": pa.float64(), "place": pa.int32()})


def capped_table(table: TextTable, unit: Unit, coins: Randomness) -> tuple[TextTable, str]:
    """The rows that are kept, which the same `coins` make the same in memory and in a folder.

    Also returns a note on the others, for the holder.
    """
    assert unit.person
    if table.folder:
        require_person(table, unit.person)
        folder, note = _capped(table.folder, unit, coins)
        return replace(table, folder=folder, counted={}), note
    people = people_of(table, unit.person)
    kept = unit.kept(people, coins.uniform(len(people)))
    return replace(table, cells=table.cells[kept]), dropped_note(people, unit)


def _capped(folder: Folder, unit: Unit, coins: Randomness) -> tuple[Folder, str]:
    kept, people, over = np.zeros(len(folder), bool), 0, 0
    with private_scratch() as scratch:
        shares = min(math.ceil(len(folder) / _SHARE_ROWS), _MOST_SHARES)
        paths = [scratch / str(at) for at in range(shares)]
        if (unknown := _sort(folder, unit, coins, paths)) == len(folder):
            raise PrivtabError(f"The person column {unit.person!r} is empty.")
        found = in_turn(partial(_kept_of, unit), paths)
        for places, sizes in with_progress(found, "Choosing each person's rows", shares):
            kept[places] = True
            people, over = people + len(sizes), over + np.count_nonzero(sizes > unit.max_rows)
    excess = len(folder) - unknown - int(np.count_nonzero(kept))
    note = dropped_words(unit, len(folder), excess, unknown, over, people)
    return replace(folder, kept=kept), note


def _sort(folder: Folder, unit: Unit, coins: Randomness, paths: list[Path]) -> int:
    """Returns the number of rows that are nobody's."""
    assert unit.person
    unknown = 0
    with ExitStack() as stack:
        files = [stack.enter_context(pa.ipc.new_stream(str(each), _LINES)) for each in paths]
        for batch in folder.batches([unit.person], "Finding each person's rows"):
            people, drawn = coded_texts(batch.columns[unit.person]), coins.uniform(len(batch))
            codes, texts = people.indices.to_numpy(), people.dictionary.cast(pa.string())
            is_known = ~are_gaps(texts)[codes]
            unknown += len(batch) - int(np.count_nonzero(is_known))
            # So that one person cannot fill a file. The extra row shows that they had too many.
            at = np.flatnonzero(is_known & _within(codes, drawn, unit.max_rows + 1))
            _, ends, content = texts.buffers()
            ends = np.frombuffer(ends, np.int32, len(texts) + 1)
            hashes = _hashes(ends, np.frombuffer(content, np.uint8))
            shares = (hashes % len(paths)).astype(np.uint8)[codes[at]]
            at = at[np.argsort(shares, kind="stable")]
            places = np.concatenate(batch.places)[at]
            lines = pa.record_batch([texts.take(codes[at]), drawn[at], places], schema=_LINES)
            sizes = np.bincount(shares, minlength=len(paths))
            for file, stop, size in zip(files, sizes.cumsum(), sizes, strict=True):
                file.write(lines[stop - size : stop])
    return unknown


def _kept_of(unit: Unit, path: Path) -> tuple[NDArray[Any], NDArray[Any]]:
    """The places of the kept rows in one file, and how many rows each of its people has there."""
    with pa.OSFile(str(path)) as file:
        lines = pa.ipc.open_stream(file).read_all()
    codes = lines["person"].combine_chunks().dictionary_encode().indices.to_numpy()
    kept = _within(codes, lines["coin"].to_numpy(), unit.max_rows)
    return lines["place"].to_numpy()[kept], np.bincount(codes)


def _within(people: NDArray[Any], coins: NDArray[Any], most: int) -> NDArray[np.bool_]:
    """Only the people who have too many rows are sorted."""
    kept = np.asarray(np.bincount(people)[people] <= most)
    kept[~kept] = Unit(max_rows=most).kept(people[~kept], coins[~kept])
    return kept


@compiled
def _hashes(ends: NDArray[Any], content: NDArray[Any]) -> NDArray[Any]:
    """FNV-1a of each text. People with one hash only share a file, and are still told apart."""
    hashes = np.empty(len(ends) - 1, np.uint32)
    for text in range(len(hashes)):
        state = 2166136261
        for byte in content[ends[text] : ends[text + 1]]:
            state = (state ^ byte) * 16777619 & 0xFFFFFFFF
        hashes[text] = state >> 8
    return hashes
