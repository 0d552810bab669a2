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
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any
from unittest.mock import patch

from platformdirs import user_data_path

from privtab.common.errors import PrivtabError
from privtab.common.files import printable
from privtab.common.holding import Holding
from privtab.common.progress import announce
from privtab.privacy.totals import Spent, total_of

FOLDER, FILE, FORMAT = "PRIVTAB_JOURNAL", "journal.sqlite3", 1
# Set by a page of the book or a benchmark: a table with no file or name is then only an example.
PRACTICE = Event()
_TABLES = (
    "datasets (name TEXT PRIMARY KEY, cap REAL, answers TEXT)",
    # `source` and `columns` are NULL for a release that was brought in from a ledger.
    "releases (dataset TEXT NOT NULL, id TEXT NOT NULL, entered TEXT NOT NULL, source TEXT,"
    " columns TEXT, finished INTEGER NOT NULL, spent TEXT NOT NULL, PRIMARY KEY (dataset, id))",
)
_WAIT_SECONDS = 60  # another run holds the journal for milliseconds
_ALIKE = 0.8  # of the narrower table's columns: an extract, or an export with a column renamed
_ROUNDING = 1 + 1e-9  # so that 0.1 and 0.2 fit under a cap of 0.3
_entered_here: list[str] = []  # in words, what this process has spent


@dataclass(frozen=True)
class Entry:
    """`source` is None for a release from elsewhere. One that is not `finished` counts too."""

    entered: str
    source: str | None
    finished: bool
    spent: Spent


@dataclass(frozen=True)
class Dataset:
    name: str
    cap: float | None
    entries: list[Entry]

    @property
    def releases(self) -> list[Spent]:
        return [each.spent for each in self.entries]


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
                f"{total_of(known.releases)['epsilon']:g} to {total:g}, over its cap of "
                f"{known.cap:g}.{' With an --invariant, every epsilon counts twice.' * moved} "
                f"See `privtab budget {shlex.quote(known.name)}`."
            )
        remark = _remark(db, holding, known)
        _add(db, known.name, spent, holding)
    _entered_here.append(f"Epsilon {spent['epsilon']:g} was spent on {known.name}")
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
            name = _name_of(db, holding)
            for each in releases:
                _add(db, name, each)


def beside(release_id: str, brought_in: Iterable[Spent] = ()) -> list[Spent]:
    """All other releases of the data set that this one was entered for, as they stand."""
    with _transaction() as db:
        query = "SELECT dataset FROM releases WHERE id = ? ORDER BY source IS NULL"
        if not (found := db.execute(query, (release_id,)).fetchone()):
            return [each for each in brought_in if each["id"] != release_id]
        for each in brought_in:
            _add(db, found[0], each)
        return [each for each in _dataset(db, found[0]).releases if each["id"] != release_id]


def look_up(holding: Holding) -> tuple[Dataset, str | None]:
    """The data set that these rows would be entered for, and any remark that `enter` will make."""
    with _transaction() as db:
        known = _dataset(db, _name_of(db, holding))
        return known, _remark(db, holding, known)


def datasets() -> list[Dataset]:
    """Those that have a release or a cap."""
    with _transaction() as db:
        names = db.execute("SELECT name FROM datasets ORDER BY name").fetchall()
        every = [_dataset(db, name) for (name,) in names]
    return [each for each in every if each.entries or each.cap is not None]


def set_cap(holding: Holding, cap: float | None) -> None:
    """Limit a data set's total epsilon. None lifts the limit."""
    with _transaction() as db:
        db.execute("UPDATE datasets SET cap = ? WHERE name = ?", (cap, _listed(db, holding)))


def remember(holding: Holding, answers: Mapping[str, Any]) -> None:
    """Keep what the holder answered about a data set, in place of any earlier answers."""
    with _transaction() as db:
        change = "UPDATE datasets SET answers = ? WHERE name = ?"
        db.execute(change, (json.dumps(answers), _listed(db, holding)))


def remembered(holding: Holding) -> dict[str, Any]:
    with _transaction() as db:
        query = "SELECT answers FROM datasets WHERE name = ? AND answers IS NOT NULL"
        found = db.execute(query, (_name_of(db, holding),)).fetchone()
    return dict(json.loads(found[0])) if found else {}


@contextmanager
def set_aside() -> Iterator[None]:
    """Use a temporary journal, also in child processes: for releases that nobody will ever see."""
    with TemporaryDirectory() as folder, patch.dict(os.environ, {FOLDER: folder}):
        yield


@contextmanager
def telling_the_cost() -> Iterator[None]:
    """Note on whatever stops the block what it had spent by then."""
    before = len(_entered_here)
    try:
        yield
    except BaseException as error:
        notes = [f"{each}, and the journal counts it." for each in _entered_here[before:]]
        for note in notes or ["No budget was spent."]:
            if note not in getattr(error, "__notes__", ()):  # a command's block holds another
                error.add_note(note)
        raise


@contextmanager
def _transaction() -> Iterator[sqlite3.Connection]:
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


def _name_of(db: sqlite3.Connection, holding: Holding) -> str:
    """A `dataset` may be a file's path. A file that was released under a name keeps that name."""
    used = "SELECT dataset FROM releases UNION SELECT name FROM datasets WHERE cap IS NOT NULL"
    known = {name for (name,) in db.execute(used)}
    if holding.dataset is None:
        source = _source(holding)
    elif not (name := printable(holding.dataset).strip()):
        raise PrivtabError("The name of a data set cannot be empty.")
    elif name in known:
        return name
    else:
        source = printable(os.path.realpath(holding.dataset))
        if source not in known and not os.path.isfile(holding.dataset):
            return name
    query = "SELECT dataset FROM releases WHERE source = ? ORDER BY rowid DESC"
    latest = db.execute(query, (source,)).fetchone()
    return str(latest[0]) if latest and os.path.isabs(source) and source not in known else source


def _source(holding: Holding) -> str:
    if holding.path and os.path.isfile(holding.path):  # a pipe has a new path each time
        return printable(os.path.realpath(holding.path))
    return f"columns-{hashlib.sha256(json.dumps(sorted(holding.columns)).encode()).hexdigest()[:8]}"


def _listed(db: sqlite3.Connection, holding: Holding) -> str:
    db.execute("INSERT OR IGNORE INTO datasets (name) VALUES (?)", (name := _name_of(db, holding),))
    return name


def _dataset(db: sqlite3.Connection, name: str) -> Dataset:
    cap = db.execute("SELECT max(cap) FROM datasets WHERE name = ?", (name,)).fetchone()[0]
    query = "SELECT entered, source, finished, spent FROM releases WHERE dataset = ? ORDER BY rowid"
    rows = db.execute(query, (name,))
    return Dataset(name, cap, [Entry(a, b, bool(c), json.loads(d)) for a, b, c, d in rows])


def _add(db: sqlite3.Connection, name: str, spent: Spent, holding: Holding | None = None) -> None:
    now = datetime.now().astimezone().isoformat(" ", "seconds")
    source, columns = (_source(holding), json.dumps(holding.columns)) if holding else (None, None)
    row = name, spent["id"], now, source, columns, holding is None, json.dumps(spent)
    db.execute("INSERT OR IGNORE INTO datasets (name) VALUES (?)", (name,))
    db.execute("INSERT OR IGNORE INTO releases VALUES (?, ?, ?, ?, ?, ?, ?)", row)


def _remark(db: sqlite3.Connection, holding: Holding, known: Dataset) -> str | None:
    """On a new data set that has the file, or most of the columns, of a known one."""
    if any(each.source for each in known.entries):
        return None
    own, alike = {name.casefold() for name in holding.columns}, {}
    query = "SELECT DISTINCT dataset, source, columns FROM releases WHERE source IS NOT NULL"
    for name, source, columns in db.execute(query).fetchall():
        theirs = {each.casefold() for each in json.loads(columns)}
        if source == _source(holding) or len(own & theirs) >= _ALIKE * min(len(own), len(theirs)):
            alike[name] = total_of(_dataset(db, name).releases)["epsilon"]
    if not alike:
        return None
    latest = list(alike)[-3:]
    named = "; ".join(f"{name}, with a total epsilon of {alike[name]:g}" for name in latest)
    return (
        f"The data set {known.name} is new to the journal, but it looks like {named}. If the "
        f"people are the same, their budgets add up: give --dataset {shlex.quote(latest[-1])} (in "
        "Python, dataset=), and bring in a release under the wrong name with --previous."
    )
