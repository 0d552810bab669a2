"""`privtab sample`: more rows from a published model."""

import io
import os
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from privtab.cli import main
from privtab.common.archive import read_archive, write_archive
from privtab.data.reader.text_table import read_text_table
from privtab.steward import TableModel, release, releasing

pytestmark = pytest.mark.usefixtures("brief")
V1 = Path(__file__).parents[1] / "released" / "v1"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(V1 / "model.npz", tmp_path)


def test_rows_are_written_like_the_release_s_own(monkeypatch, capsysbinary):
    Path("in.csv").write_text("名前;sum\n" + "東京;=1+1\n" * 500, "utf-8")
    monkeypatch.setattr(releasing, "publish", lambda *_: None)
    release(
        read_text_table("in.csv"), one_row_each=True, header_row=1, epsilon=50, rows=7, seed=0
    ).write("out")
    expected = ("\ufeff名前;sum\r\n" + "東京;'=1+1\r\n" * 7).encode()
    assert Path("out/public/synthetic.csv").read_bytes() == expected
    for model in ("out", "out/public", "out/public/model.npz"):
        assert main(["sample", model, "--rows", "7"]) == 0
        said = capsysbinary.readouterr()
        assert said.out == expected and b"seeded experiment" in said.err
    assert main("sample out --rows 7 -o more.csv".split()) == 0
    assert main("sample out --rows 8 -o more.csv".split()) == 1
    assert Path("more.csv").read_bytes() == expected


@pytest.mark.parametrize("name", ["model", "PrivateDiffusion"])
def test_a_first_release_s_files_give_rows_with_commas(name, capsys):
    assert main(["sample", str(V1 / f"{name}.npz")]) == 0
    made, then = pd.read_csv(io.StringIO(capsys.readouterr().out)), pd.read_csv(V1 / f"{name}.csv")
    assert made.dtypes.equals(then.dtypes)
    assert len(made) == TableModel.load(V1 / f"{name}.npz").noisy_rows


def test_a_reader_may_stop_early(monkeypatch):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe:
        monkeypatch.setattr(sys, "stdout", pipe)
        assert main("sample model.npz --rows 5".split()) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["model.npz", "--rows", "0"], "from 1 to 5,000,000"),
        (["model.npz", "--rows", "5000001"], "from 1 to 5,000,000"),
        (["absent.npz"], "No such file"),
        ([V1 / "tables"], "has no model.npz"),
        ([V1 / "ledger.json"], "not a whole"),
        ([V1 / "checkpoint.npz"], "holds a checkpoint"),
        ([V1 / "TabDDPM.npz"], "holds a TabDDPM"),
    ],
)
def test_a_wrong_request_is_refused(arguments, message, capsys):
    assert main(["sample", *map(str, arguments), "-o", "more.csv"]) == 1
    assert message in capsys.readouterr().err and not Path("more.csv").exists()


@pytest.mark.parametrize(
    "damage",
    [
        lambda header, arrays: (header, {}),
        lambda header, arrays: (header, dict.fromkeys(arrays, np.zeros(977))),
        lambda header, arrays: (header | {"separator": "ab"}, arrays),
        lambda header, arrays: (header | {"noisy_table_rows": "many"}, arrays),
        lambda header, arrays: (header | {"cells": []}, arrays),
    ],
)
def test_a_damaged_model_is_called_so(damage, capsys):
    write_archive("model.npz", "TableModel", *damage(*read_archive("model.npz", "TableModel")))
    assert main(["sample", "model.npz"]) == 1
    assert "model.npz is damaged" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("shape", "content"), [((10**13,), b""), ((2**24,), bytes(2**24))], ids=["claimed", "packed"]
)
def test_a_model_with_a_huge_array_is_refused(shape, content, tmp_path, capsys):
    with zipfile.ZipFile(path := tmp_path / "huge.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        array, about = io.BytesIO(), {"descr": "|u1", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(array, about)
        archive.writestr("header.npy", array.getvalue() + content)
    assert main(["sample", str(path)]) == 1
    said = capsys.readouterr().err
    assert "not a whole privtab" in said and ("would unpack" in said) == bool(content)
