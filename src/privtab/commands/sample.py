"""`privtab sample`."""

import argparse
import os
import sys
from pathlib import Path

from privtab.common.errors import PrivtabError


def add_sample(parser: argparse.ArgumentParser) -> None:
    """Make `parser` the `sample` command."""
    parser.description = (
        "Draw more rows from a published model, written like synthetic.csv. It spends no budget."
    )
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="model.npz, or the output folder of a release")
    add("--rows", type=int, metavar="N", help="rows to generate (default: the noisy count)")
    add("-o", "--output", type=Path, metavar="FILE", help="a new file (default: print)")
    parser.set_defaults(action=_sample)


def _sample(options: argparse.Namespace) -> None:
    from privtab.steward.csv_file import stream_csv, write_csv
    from privtab.steward.releasing import check_rows
    from privtab.synthesizers.archive import damaged
    from privtab.synthesizers.table_model import TableModel

    _require_new(options.output)
    path = _model_file(options.model)
    model = TableModel.load(path)
    rows = model.noisy_rows if options.rows is None else options.rows
    with damaged(path):  # a model's arrays are first used here
        check_rows(rows)
        text = model.sample(rows)
    if model.ledger.experiment:
        print(f"Warning: {path} is a seeded experiment, with no guarantee.", file=sys.stderr)
    if options.output:
        _require_new(options.output)  # again, since sampling can take minutes
        write_csv(options.output, text, model.separator)
        print(f"Wrote {rows:,} rows to {options.output}.")
        return
    stream_csv(sys.stdout.buffer, text, model.separator)


def _require_new(path: Path | None) -> None:
    if path and os.path.lexists(path):
        raise PrivtabError(f"{path} exists, and is kept. Choose another name.")


def _model_file(path: Path) -> Path:
    if not path.is_dir():
        return path
    for each in (path / "public" / "model.npz", path / "model.npz"):
        if each.is_file():
            return each
    raise PrivtabError(f"{path} is not the output folder of a release: it has no model.npz.")
