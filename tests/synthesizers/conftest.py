import re

import numpy as np
import pytest


def labelled(column, label):
    if column.dtype.kind not in "if":
        return column.isin(label.split(" | ")).to_numpy()
    closed = re.sub(r"from (\S+)", r"\1 to inf", label.replace("up to", "-inf to"))
    ranges = (each.split(" to ") for each in closed.split(" | ") if each not in ("", "(other)"))
    found = [column.between(float(ends[0]), float(ends[-1])) for ends in ranges]
    return np.any([*found, column.isna() & (label == "")], axis=0)


@pytest.fixture
def rows_in_cells():
    """Count a table's rows in each cell of noisy tables, by the labels that their users read."""

    def count(table, cells):
        axes = [zip(cells[f"column_{n}"], cells[f"value_{n}"], strict=True) for n in (1, 2, 3)]
        keys = [[each for each in own if each[0]] for own in zip(*axes, strict=True)]
        masks = {(k, v): labelled(table[k], v) for k, v in set().union(*keys)}
        return np.array([np.all([masks[each] for each in own], axis=0).sum() for own in keys])

    return count
