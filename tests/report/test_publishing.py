"""A report is written with no kernel, and its notebook gives the same outputs in one."""

import json
import sys

import matplotlib as mpl
import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

from privtab.report import Case, Question
from privtab.report.evidence import frontier_scores
from privtab.report.publishing import publish_comparison
from privtab.steward import assess

NAME = "年齢 '{0}' \"\nimport os"


def people(seed):
    rng = np.random.default_rng(seed)
    age = rng.integers(20, 80, 300)
    return pd.DataFrame({NAME: age, "ill": np.where(rng.random(300) < age / 100, "yes", "no")})


def write_assessment(folder):
    made = assess(people(0), people(1), holdout=people(2), target="ill", keep=[[NAME, "ill"]])
    made.write(folder)


def write_comparison(folder):
    scores = frontier_scores(Case(people(0), people(1), people(2)), Question("ill"))
    runs = [{"method": "LogLinear", "epsilon": 2.0} | scores, {"method": "real"} | scores]
    runs.append({"method": "LogLinear", "epsilon": 0.1, "failure": "<b>too small"})
    publish_comparison(pd.DataFrame(runs).assign(seed=0), folder)


@pytest.mark.parametrize("write", [write_assessment, write_comparison])
def test_running_the_notebook_changes_no_output(write, tmp_path, monkeypatch):
    with monkeypatch.context() as bare, mpl.rc_context({"axes.facecolor": "red"}):
        for name in ("IPython", "IPython.display", "nbformat", "jupyter_client"):
            bare.setitem(sys.modules, name, None)
        write(folder := tmp_path / "out")
        assert mpl.rcParams["axes.facecolor"] == "red"  # the user's, which a report does not use
    assert "<b>too" not in (folder / "report.html").read_text("utf-8")
    saved = {path: path.read_bytes() for path in folder.glob("*.json")}
    written = json.loads((folder / "report.ipynb").read_bytes())
    nbformat.validate(notebook := nbformat.from_dict(written))
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    nbclient.NotebookClient(notebook, kernel).execute(cwd=str(folder), cleanup_kc=True)
    before, after = ([x.get("outputs") for x in each["cells"]] for each in (written, notebook))
    assert before == after and "image/" in str(before)
    assert saved == {path: path.read_bytes() for path in saved}
