"""`privtab run`, `privtab build` and nbval, on a book of one page."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import Future
from pathlib import Path

import psutil
import pytest

from privtab.cli import main
from privtab.compendium.run.execute import execute

PAGE = """# %% [markdown]
# # Toy

# %% tags=["parameters"]
size = 3  # a size | 1..100 | quick: 2
rates = [0.5]  # some rates | 0..1
ending = "well"  # how the page ends | well, badly, never

# %%
import time

from privtab.compendium import Claim, Page

page = Page("part/01_toy", globals(), data="none")


def cube(size):
    return size**3 + 1000


print("result", page.stored(cube, size=size))
page.claims(Claim.value("Table 1", "The cube", "1027", page.stored(cube, size=size)))

# %%
assert ending != "badly", "it ended badly"
time.sleep(200 * (ending == "never"))

# %% tags=["nbval-ignore-output"]
page.close()
"""
EXECUTED = Path("notebooks/part/01_toy.ipynb")


def privtab(*arguments, **options):
    command = [sys.executable, "-m", "privtab", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    root = tmp_path_factory.mktemp("book")
    (root / "notebooks/part").mkdir(parents=True)
    (root / "book").mkdir()
    (root / EXECUTED).with_suffix(".py").write_text(PAGE)
    shutil.copy(Path(__file__).parents[2] / "notebooks/conftest.py", root / "notebooks")
    (root / "book/index.md").write_text("# Front\n")
    (root / "_config.yml").write_text('execute: {execute_notebooks: "off"}\n')
    (root / "_toc.yml").write_text(
        "format: jb-book\nroot: book/index\nchapters:\n- file: notebooks/part/01_toy\n"
    )
    finished = privtab("run", cwd=root, env=os.environ | {"PRIVTAB_CACHE": str(root / "cache")})
    assert finished.returncode == 0, finished.stderr
    return root


@pytest.fixture
def book(published, tmp_path, monkeypatch):
    root = shutil.copytree(published, tmp_path / "book", ignore=shutil.ignore_patterns("cache"))
    monkeypatch.chdir(root)
    monkeypatch.setenv("PRIVTAB_CACHE", str(root / "cache"))
    return root


def outputs(root):
    paths = [root / EXECUTED, *root.glob("results/*/*")]
    return {path.relative_to(root): path.read_bytes() for path in paths}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run -p sise 2", "Did you mean size?"),
        ("run -p size 2.5", "a whole number from 1 to 100"),
        ("run -p size 0", "a whole number from 1 to 100"),
        ("run -p rates 0.1,nan", "each a number from 0 to 1"),
        ("run -p ending soon", "one of well, badly, never"),
        ("run -p size 2 -p size 3", "given twice"),
        ("run --fresh --stored-only", "not both"),
        ("run nothing", "Choose from: part/01_toy"),
        ("run --name ../elsewhere", "Name a run with"),
        ("build --run absent", "No run named"),
    ],
)
def test_a_bad_request_is_refused_before_anything_runs(book, capsys, arguments, message):
    assert main(arguments.split()) == 1
    assert message in capsys.readouterr().err
    assert not (book / "cache").exists() and not (book / "runs").exists()


def test_published_results_rebuild_the_same_file_with_no_cache(book, published):
    assert privtab("run", "--stored-only").returncode == 0
    assert outputs(book) == outputs(published) and not (book / "cache").exists()


def test_a_reader_s_run_is_kept_and_rendered_apart(book, published):
    assert privtab("run", "toy", "--profile", "quick", "-p", "rates", "0.1,1").returncode == 0
    assert privtab("build", "--run", "quick-rates=0.1+1").returncode == 0
    html = (book / "_build/runs/quick-rates=0.1+1" / EXECUTED).with_suffix(".html").read_text()
    assert "result 1008" in html and "Profile: quick, with rates = [0.1, 1.0]" in html
    assert ">differs<" in html
    assert outputs(book) == outputs(published)


def test_a_failed_run_keeps_the_outputs_and_the_fit(book, published):
    source = (book / EXECUTED).with_suffix(".py")
    source.write_text(PAGE.replace('ending = "well"', 'ending = "badly"').replace("= 3", "= 4"))
    finished = privtab("run")
    assert finished.returncode == 1 and "it ended badly" in finished.stderr
    assert outputs(book) == outputs(published)
    [fit] = book.glob("cache/results/cube/*.json")
    assert json.loads(fit.read_text())["value"] == 1064


@pytest.mark.parametrize(("blow", "status"), [(signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_keeps_the_outputs_and_leaves_no_process(
    book, published, still_running, blow, status
):
    source = (book / EXECUTED).with_suffix(".py")
    source.write_text(PAGE.replace('ending = "well"', 'ending = "never"'))
    command = [sys.executable, "-m", "privtab", "run", "--fresh"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert any("computing cube" in line for line in process.stderr)
        family = psutil.Process(process.pid).children(recursive=True)
        assert any("ipykernel_launcher" in each.cmdline() for each in family)
        process.send_signal(blow)
        assert process.wait(60) == status
    assert not still_running(family)
    assert outputs(book) == outputs(published)


def test_kernels_never_reopen_a_file_that_windows_would_lock(book, monkeypatch):
    """There, a file that is deleted on closing cannot be opened by a second process."""
    monkeypatch.delattr(tempfile, "NamedTemporaryFile")
    before = dict(os.environ)
    assert main(["run", "--fresh"]) == 0
    assert dict(os.environ) == before and Path.cwd() == book


def test_a_user_s_own_kernel_is_not_used(book, monkeypatch):
    (spec := book / "jupyter/kernels/python3").mkdir(parents=True)
    (spec / "kernel.json").write_text('{"argv": ["false"], "display_name": "x", "language": "x"}')
    monkeypatch.setenv("JUPYTER_PATH", str(book / "jupyter"))
    (page := book / "which.py").write_text("import os, sys\nprint(sys.prefix, os.environ['GIVEN'])")
    [cell] = json.loads(execute(page, {}, {"GIVEN": "$HOME"}, Future()))["cells"]
    assert cell["outputs"][0]["text"] == [f"{sys.prefix} $HOME\n"]


@pytest.mark.parametrize(("number", "status"), [("1027", 0), ("1028", 1)])
def test_nbval_fails_on_a_changed_number(book, number, status):
    notebook = book / EXECUTED
    notebook.write_text(notebook.read_text().replace("result 1027", f"result {number}"))
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "notebooks"]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    assert finished.returncode == status, finished.stdout
    assert ("Cell outputs differ" in finished.stdout) == bool(status)


def test_a_sphinx_warning_fails_the_build(book):
    (book / "book/index.md").write_text("# Front\n\n[dead](absent.md)\n")
    finished = privtab("build")
    assert finished.returncode == 1 and "absent.md" in finished.stderr
    assert not (book / "_build/html").exists()


def test_the_light_parts_load_neither_torch_nor_sdv():
    modules = "cli data utility risk privacy synthesizers".split()
    code = "".join(f"import privtab.{name};" for name in modules)
    code += "import sys; print({'torch', 'sdv'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
