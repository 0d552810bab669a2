"""The numbers that each point's page quotes, as one tidy table and one plot."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from privtab.common.files import write_atomically
from privtab.common.style import apply_style, png_of
from privtab.compendium.outputs import notebook_notes

_MOST_PANELS = 12


def write_results(
    names: Sequence[str], points: Mapping[tuple[str, ...], Path], folder: Path
) -> None:
    rows = [
        (*texts, measure, value)
        for texts, path in points.items()
        for numbers in notebook_notes(path, "numbers")
        for measure, value in numbers.items()
    ]
    table = pd.DataFrame(rows, columns=[*names, "measure", "value"])
    write_atomically(folder / "results.csv", table.to_csv(index=False))
    if rows:
        write_atomically(folder / "results.png", base64.b64decode(png_of(_plot(table, names))))


def _plot(table: pd.DataFrame, names: Sequence[str]) -> Figure:
    """The first parameter runs along the axis, the others make lines, and seeds are dots."""
    apply_style()
    across, *others = [name for name in names if name != "seed"] or ["seed"]
    order = list(table[across].unique())
    table = table.assign(place=table[across].map(order.index))
    lines = [", ".join(f"{name}={row[name]}" for name in others) for _, row in table.iterrows()]
    panels = list(table.assign(line=lines).groupby("measure", sort=False))[:_MOST_PANELS]
    columns = min(len(panels), 3)
    rows = -(-len(panels) // columns)
    figure = Figure((1 + 3 * columns, 0.6 + 2.5 * rows))
    for number, (measure, own) in enumerate(panels, 1):
        ax = figure.add_subplot(rows, columns, number)
        for label, line in own.groupby("line", sort=False):
            (drawn,) = ax.plot(line.groupby("place")["value"].mean(), label=label)
            ax.plot(line["place"], line["value"], "o", color=drawn.get_color(), alpha=0.6)
        ax.set_xticks(range(len(order)), order)
        ax.set(xlabel=across, ylabel=measure)
    if others:
        figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
