"""The holder's private record of every real release, by data set, and of the caps on them.

A release is entered before its first noise is drawn, and nothing takes an entry back. A data set
is known by a name, a path or its columns: a hash of its rows would change with one person.
"""

import hashlib
import json
import os
import shlex
import sqlite3
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from sqlite3 import Connection
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any, NamedTuple

from platformdirs import user_data_path

from privtab.common.errors import PrivtabError
from privtab.common.files import printable
from privtab.common.holding import Holding
from privtab.common.progress import announce
from privtab.privacy.totals import Spent, total_of

FOLDER, FILE, FORMAT = "PRIVTAB_JOURNAL", "journal.sqlite3", 1
# Set by a page of the book or a benchmark: a table with no file or name is then only an example.
PRACTICE = Event()
_ENTERED_HERE: list[tuple[float, str]] = []  # each epsilon that this process has spent, and on what
_TABLES = (
    "datasets (name TEXT PRIMARY KEY, cap REAL, answers TEXT)",
    # `source` and `columns` are NULL for a release that was brought in from a ledger.
    "releases (dataset TEXT NOT NULL, id TEXT NOT NULL, entered TEXT NOT NULL, source TEXT,"
    " columns TEXT, finished INTEGER NOT NULL, spent TEXT NOT NULL, PRIMARY KEY (dataset, id))",
)
_WAIT_SECONDS = 60  # another run holds the journal for milliseconds
_ALIKE = 0.8  # of the narrower table's columns: an extract, or an export with a column renamed
_ROUNDING = 1 + 1e-9  # so that 0.1 and 0.2 fit under a cap of 0.3


class Entry(NamedTuple):
    """`source` is None for a release from elsewhere. One that is not `finished` counts too."""

    entered: str
    source: str | None
    finished: bool
    spent: Spent


class Dataset(NamedTuple):
    name: str
    cap: float | None  # on its total epsilon
    answers: dict[str, Any]  # its holder's, to be offered again
    entries: list[Entry]

    @property
    def releases(self) -> list[Spent]:
        return [each.spent for each in self.entries]

    @property
    def epsilon(self) -> float:
        return total_of(self.releases)["epsilon"]


def enter(holding: Holding, spent: Spent) -> str | None:
    """Check the cap and enter a release, as one step. Returns its id, or None in practice."""
    if _is_practice(holding):
        return None
    spent = spent | {"id": uuid.uuid4().hex}  # random, so that it says nothing of the table
    with _transaction() as db:
        known = _dataset(db, _name_of(db, holding))
        total = total_of([*known.releases, spent])["epsilon"]
        if known.cap is not None and total > known.cap * _ROUNDING:
            moved = any(each["invariant"] for each in [*known.releases, spent])
            raise PrivtabError(
                f"Epsilon {spent['epsilon']:g} would bring the total of {known.name} from "
                f"{known.epsilon:g} to {total:g}, over its cap of {known.cap:g}."
                f"{' With an --invariant, every epsilon counts twice.' * moved} "
                f"See `privtab budget {shlex.quote(known.name)}`."
            )
        remark = _remark(db, holding, known)
        _add(db, known.name, [spent], holding)
    _ENTERED_HERE.append((spent["epsilon"], known.name))
    if remark:
        announce(remark)
    return str(spent["id"])


def finish(spent: Spent) -> None:
    """Give an entry its ledger's caveats, which later ledgers carry forward."""
    with _transaction() as db:
        change = "UPDATE releases SET finished = 1, spent = ? WHERE id = ?"
        db.execute(change, (json.dumps(spent), spent["id"]))


def bring_in(holding: Holding, releases: list[Spent]) -> None:
    """Add releases from other ledgers to a data set. One that it has already is not added again."""
    if releases and not _is_practice(holding):
        with _transaction() as db:
            _add(db, _name_of(db, holding), releases)


def beside(release_id: str, brought_in: Iterable[Spent] = ()) -> list[Spent]:
    """All other releases of the data set that this one was entered for, as they stand."""
    with _transaction() as db:
        query = "SELECT dataset FROM releases WHERE id = ? ORDER BY source IS NULL"
        if found := db.execute(query, (release_id,)).fetchone():
            _add(db, found[0], brought_in)
        releases = _dataset(db, found[0]).releases if found else brought_in
    return [each for each in releases if each["id"] != release_id]


def look_up(holding: Holding) -> tuple[Dataset, str | None]:
    """The data set that these rows would be entered for, and any remark that `enter` will make."""
    with _transaction() as db:
        known = _dataset(db, _name_of(db, holding))
        return known, _remark(db, holding, known)


def datasets() -> list[Dataset]:
    with _transaction() as db:
        return [_dataset(db, name) for name in sorted(_names(db))]


def amend(holding: Holding, **changes: Any) -> None:
    """Replace the `cap` or the `answers` of a data set. Its entries cannot be changed."""
    with _transaction() as db:
        name, cap, answers, _ = _dataset(db, _name_of(db, holding))._replace(**changes)
        db.execute("REPLACE INTO datasets VALUES (?, ?, ?)", (name, cap, json.dumps(answers)))


@contextmanager
def telling_the_cost() -> Iterator[None]:
    """Note on whatever stops the block what it had spent by then."""
    before = len(_ENTERED_HERE)
    try:
        yield
    except BaseException as error:
        spent = "Epsilon {:g} was spent on {}, and the journal counts it."
        notes = [spent.format(*each) for each in _ENTERED_HERE[before:]]
        for note in notes or ["No budget was spent."]:
            if note not in getattr(error, "__notes__", ()):  # a command's block holds another
                error.add_note(note)
        raise


@contextmanager
def set_aside() -> Iterator[None]:
    """Use a temporary journal, also in child processes: for releases that nobody will ever see."""
    from unittest.mock import patch  # slow to import

    with TemporaryDirectory() as folder, patch.dict(os.environ, {FOLDER: folder}):
        yield


@contextmanager
def _transaction() -> Iterator[Connection]:
    """It holds the write lock from its start, so what it reads stays true until it commits."""
    folder = Path(os.environ.get(FOLDER) or user_data_path("privtab")).expanduser()
    try:
        _keep_private(folder)
        with closing(sqlite3.connect(folder / FILE, _WAIT_SECONDS, isolation_level=None)) as db:
            db.execute("BEGIN IMMEDIATE")
            if (version := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise PrivtabError(f"{folder / FILE} has format {version}: upgrade privtab.")
            if not version:
                for table in _TABLES:
                    db.execute(f"CREATE TABLE {table}")
                db.execute(f"PRAGMA user_version = {FORMAT}")
            yield db
            db.execute("COMMIT")
    except (OSError, sqlite3.Error) as error:
        raise PrivtabError(
            f"The journal {folder / FILE} cannot be used ({error}). Mend or restore it, or name "
            f"another folder in {FOLDER}."
        ) from None


def _is_practice(holding: Holding) -> bool:
    return PRACTICE.is_set() and not (holding.dataset or holding.path)


def _keep_private(folder: Path) -> None:
    """SQLite gives its side files the database's mode. A folder with other uses is left open."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if not (folder / FILE).exists():
        (folder / FILE).touch(0o600)
    ours = all(name.startswith(FILE) for name in os.listdir(folder))
    for path in [folder / FILE, folder][: 1 + ours]:
        if (mode := path.stat().st_mode) & 0o077:
            path.chmod(mode & 0o700)


def _name_of(db: Connection, holding: Holding) -> str:
    """A `dataset` may be a file's path. A file that was released under a name keeps that name."""
    known = _names(db)
    if holding.dataset is None:
        source = _source(holding)
    elif not (name := printable(holding.dataset).strip()):
        raise PrivtabError("The name of a data set cannot be empty.")
    elif name in known:
        return name
    else:
        source = printable(os.path.realpath(holding.dataset))
        is_table = os.path.isfile(holding.dataset) or _has_parquet(Path(holding.dataset))
        if source not in known and not is_table:
            return name
    query = "SELECT dataset FROM releases WHERE source = ? ORDER BY rowid DESC"
    latest = db.execute(query, (source,)).fetchone()
    return str(latest[0]) if latest and os.path.isabs(source) and source not in known else source


def _has_parquet(folder: Path) -> bool:
    """A name that is also that of some other folder stays a name."""
    return os.path.isdir(folder) and any(folder.rglob("*.parquet"))


def _source(holding: Holding) -> str:
    if (path := holding.path) and (os.path.isfile(path) or os.path.isdir(path)):
        return printable(os.path.realpath(path))  # a pipe has a new one each time
    return f"columns-{hashlib.sha256(json.dumps(sorted(holding.columns)).encode()).hexdigest()[:8]}"


def _names(db: Connection) -> set[str]:
    """Of the data sets that have a release or a cap."""
    query = "SELECT dataset FROM releases UNION SELECT name FROM datasets WHERE cap IS NOT NULL"
    return {name for (name,) in db.execute(query)}


def _dataset(db: Connection, name: str) -> Dataset:
    query = "SELECT cap, answers FROM datasets WHERE name = ?"
    cap, answers = db.execute(query, (name,)).fetchone() or (None, None)
    query = "SELECT entered, source, finished, spent FROM releases WHERE dataset = ? ORDER BY rowid"
    entries = [Entry(a, b, bool(c), json.loads(d)) for a, b, c, d in db.execute(query, (name,))]
    return Dataset(name, cap, json.loads(answers or "{}"), entries)


def _add(db: Connection, name: str, new: Iterable[Spent], holding: Holding | None = None) -> None:
    """Releases with no `holding` are from elsewhere, and so are finished."""
    now = datetime.now().astimezone().isoformat(" ", "seconds")
    source, columns = (_source(holding), json.dumps(holding.columns)) if holding else (None, None)
    rows = [(name, x["id"], now, source, columns, holding is None, json.dumps(x)) for x in new]
    db.executemany("INSERT OR IGNORE INTO releases VALUES (?, ?, ?, ?, ?, ?, ?)", rows)


def _remark(db: Connection, holding: Holding, known: Dataset) -> str | None:
    """On a new data set that has the file, or most of the columns, of a known one."""
    if any(each.source for each in known.entries):
        return None
    own, alike = {name.casefold() for name in holding.columns}, {}
    query = "SELECT DISTINCT dataset, source, columns FROM releases WHERE source IS NOT NULL"
    for name, source, columns in db.execute(query).fetchall():
        theirs = {each.casefold() for each in json.loads(columns)}
        if source == _source(holding) or len(own & theirs) >= _ALIKE * min(len(own), len(theirs)):
            alike[name] = _dataset(db, name).epsilon
    if not alike:
        return None
    latest = list(alike)[-3:]
    named = "; ".join(f"{name}, with a total epsilon of {alike[name]:g}" for name in latest)
    return (
        f"The data set {known.name} is new to the journal, but it looks like {named}. If the "
        f"people are the same, their budgets add up: give --dataset {shlex.quote(latest[-1])} (in "
        "Python, dataset=), and bring in a release under the wrong name with --previous."
    )
