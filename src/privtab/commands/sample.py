"""`privtab sample`."""

import sys
from argparse import Namespace
from pathlib import Path

from privtab.commands.flags import NEW_FILE, ROWS, command, flag
from privtab.commands.output import require_new
from privtab.common.errors import PrivtabError


@command(flag("model MODEL", "model.npz, or the folder of a release", type=Path), ROWS, NEW_FILE)
def sample(options: Namespace) -> None:
    """draw more rows from a model

    Draw more rows from a published model, written like synthetic.csv. It spends no budget.
    """
    from privtab.common.archive import damaged
    from privtab.steward.csv_file import check_rows, stream_csv, write_csv
    from privtab.synthesizers.table_model import TableModel

    require_new(options.output)
    places = options.model / "public" / "model.npz", options.model / "model.npz"
    path = next(filter(Path.is_file, places), options.model)
    if path.is_dir():
        raise PrivtabError(f"{path} is not the output folder of a release: it has no model.npz.")
    model = TableModel.load(path)
    rows = model.noisy_rows if options.rows is None else options.rows
    with damaged(path):  # a model's arrays are first used here
        check_rows(rows)
        text = model.sample(rows)
    if model.ledger.experiment:
        print(f"Warning: {path} is a seeded experiment, with no guarantee.", file=sys.stderr)
    if options.output:
        require_new(options.output)  # again, since sampling can take minutes
        write_csv(options.output, text, model.separator)
        print(f"Wrote {rows:,} rows to {options.output}.")
    else:
        stream_csv(sys.stdout.buffer, text, model.separator)
