"""Output appears whole or not at all, wherever it is asked for."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from privtab import PrivtabError
from privtab.common.files import new_folder, replacing, require_unused

# `privtab counts`, held still once its noised counts are on disk and before its ledger is.
HELD_COUNTS = """
import sys, time
from privtab.cli import main

def hold(event, arguments):
    if event == "open" and str(arguments[0]).endswith(".json") and ".privtab-" in str(arguments[0]):
        print("held", flush=True)
        time.sleep(600)

sys.addaudithook(hold)
flags = "--levels town --by sex --epsilon 1 --domain-is-public --one-row-each -o out"
main(["counts", "people.csv", *flags.split()])
"""


def fill(folder, **options):
    with new_folder(folder, **options) as scratch:
        (scratch / "tables").mkdir()
        (scratch / "tables/real.csv").write_text("rows")
        (scratch / "notes.txt").write_text("notes")


@pytest.mark.parametrize("exists", [False, True])
def test_killed_counts_leave_nothing_behind(tmp_path, still_running, exists):
    (tmp_path / "people.csv").write_text("town,sex\n" + "a,f\na,m\nb,f\n" * 9)
    if exists:
        (tmp_path / "out").mkdir()
    before = set(tmp_path.rglob("*"))
    command = [sys.executable, "-c", HELD_COUNTS]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, start_new_session=True
    ) as process:
        assert b"held\n" in process.stdout
        written, family = list(tmp_path.rglob("counts.csv")), psutil.Process(process.pid).children()
        os.killpg(process.pid, signal.SIGKILL)
    assert written and not still_running(family)
    assert set(tmp_path.rglob("*")) == before


def test_an_empty_mount_point_below_a_read_only_parent_is_filled(tmp_path, monkeypatch):
    (mount := tmp_path / "mount").mkdir()
    (mount / "lost+found").mkdir()
    rename = Path.rename

    def rename_within_a_device(source, target):
        if (mount in source.parents) != (mount in target.parents) or target == mount:
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", rename_within_a_device)
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path) != tmp_path)
    os.utime(tmp_path, (0, 0))
    fill(mount)
    assert sorted(os.listdir(mount)) == ["lost+found", "notes.txt", "tables"]
    assert tmp_path.stat().st_mtime == 0
    with pytest.raises(PrivtabError, match="not a writable folder"):
        require_unused(tmp_path / "new")


def test_a_read_only_empty_folder_is_refused_before_the_work(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path) != tmp_path)
    with pytest.raises(PrivtabError, match="not a writable folder"):
        require_unused(tmp_path)


@pytest.mark.parametrize("exists", [False, True])
def test_a_private_folder_is_closed_to_others(tmp_path, exists):
    if exists:
        (tmp_path / "out").mkdir(0o755)
    fill(tmp_path / "out", private=True)
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o700


def test_private_entries_are_closed_in_a_folder_that_another_user_owns(tmp_path, monkeypatch):
    chmod = Path.chmod

    def chmod_what_is_ours(path, mode):
        if path == tmp_path:
            raise PermissionError
        chmod(path, mode)

    monkeypatch.setattr(Path, "chmod", chmod_what_is_ours)
    fill(tmp_path, private=True)
    assert [path.stat().st_mode & 0o077 for path in tmp_path.iterdir()] == [0, 0]


@pytest.mark.parametrize("writer", [new_folder, replacing])
def test_a_failure_leaves_nothing(tmp_path, writer):
    with pytest.raises(KeyboardInterrupt), writer(tmp_path / "out") as scratch:
        scratch.touch()
        raise KeyboardInterrupt
    assert not os.listdir(tmp_path)


def test_a_folder_that_was_filled_meanwhile_is_not_overwritten(tmp_path):
    with pytest.raises(PrivtabError, match="not an empty"), new_folder(tmp_path) as scratch:
        (scratch / "ledger.json").write_text("ours")
        (tmp_path / "ledger.json").write_text("theirs")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["theirs"]
