"""A Python that can see the base tier alone does the base's work, and asks for the rest."""

import os
import shlex
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement

from privtab.common.holding import Holding
from privtab.privacy import journal

ROOT = Path(__file__).parents[1]
STATED = "--one-row-each --header-row 1"
COMMANDS = """
import sys
from privtab.cli import main

print([main(line.split()) for line in sys.argv[1:]])
"""
STATEMENTS = """
import sys
import pandas as pd
from privtab import PrivtabError, privacy, risk, steward, synthesizers

table = pd.read_csv("people.csv")
for statement in sys.argv[1:]:
    try:
        exec(statement)
    except ModuleNotFoundError as error:
        assert isinstance(error, PrivtabError), error
        print(error)
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Links to what pip would install for the base, and the metadata of `pyproject.toml`."""
    folder, builder = tmp_path_factory.mktemp("site"), WheelBuilder(str(ROOT))
    (info := folder / f"privtab-{builder.metadata.version}.dist-info").mkdir()
    (info / "METADATA").write_text(builder.config.core_metadata_constructor(builder.metadata))
    due = list(builder.metadata.core.dependencies)
    while due:
        wanted = Requirement(due.pop())
        if wanted.marker and not wanted.marker.evaluate({"extra": ""}):
            continue
        package = distribution(wanted.name)
        for name in {file.parts[0] for file in package.files} - {"..", *os.listdir(folder)}:
            (folder / name).symlink_to(package.locate_file(name))
            due += package.requires or []
    return folder


@pytest.fixture
def base_python(site, people, tmp_path):
    people.head(600).to_csv(tmp_path / "people.csv", index=False)

    def run(code, *arguments):
        environment = os.environ | {"PYTHONPATH": f"{site}{os.pathsep}{ROOT / 'src'}"}
        command = [sys.executable, "-S", "-c", code, *arguments]
        finished = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )
        assert finished.returncode == 0, finished.stderr
        return finished

    return run


def test_the_base_commands_need_nothing_else(base_python, tmp_path):
    commands = [
        "plan --rows 5000 --columns 3 --epsilon 1",
        "schema people.csv -o schema.yml",
        f"release people.csv --epsilon 5 {STATED} --target ill -o out",
        "sample out/public/model.npz -o more.csv",
        f"sample {ROOT / 'tests/released/v1/MST.npz'} -o mst.csv",
        "assess people.csv more.csv -o check",
        "compare people.csv --methods LogLinear --epsilon 5 -o frontier",
        f"counts people.csv --levels state --by ill --epsilon 1 {STATED} --domain-is-public -o n",
        f"query people.csv --epsilon 5 {STATED} --by state --median age --logit ill~smokes -o q",
        "estimate out --by smokes --mean age --ols age~ill -o figures.xlsx",
        "budget",
    ]
    finished = base_python(COMMANDS, *commands)
    assert finished.stdout.endswith(f"{[0] * len(commands)}\n"), finished.stderr
    assert "<img" in (tmp_path / "out/private/report.html").read_text()


def asked(text):
    """Each extra that a message names, with the requirements that its command installs."""
    lines = text.splitlines()
    commands = [shlex.split(line) for line in lines[1::2]]
    assert all(words[:4] == [sys.executable, "-m", "pip", "install"] for words in commands)
    extras = [line.split("`")[1] for line in lines[::2]]
    wanted = [{Requirement(word).name for word in words[4:]} for words in commands]
    return list(zip(extras, wanted, strict=True))


def test_a_command_names_its_extra_before_it_spends(base_python, tmp_path):
    finished = base_python(
        COMMANDS,
        f"release people.csv --epsilon 2 {STATED} --method PrivateGAN -o out",
        f"release people.csv --epsilon 2 {STATED} --method MST -o out",
        f"sample {ROOT / 'tests/released/v1/PrivateDiffusion.npz'} -o more.csv",
        "run",
    )
    said = [x for x in finished.stderr.splitlines() if x.startswith("privtab:") or " pip " in x]
    *methods, (extra, book) = asked("\n".join(said))
    neural, marginals = ("neural", {"opacus", "torch"}), ("marginals", {"jax", "mbi"})
    assert methods == [neural, marginals, neural]
    assert extra == "book" and {"torch", "mbi", "sdv", "papermill"} < book and "privtab" not in book
    assert finished.stdout.endswith("[1, 1, 1, 1]\n") and os.listdir(tmp_path) == ["people.csv"]
    assert not journal.look_up(Holding((), path=str(tmp_path / "people.csv")))[0].releases


def test_python_names_the_extra_too(base_python):
    statements = {
        "from privtab.synthesizers import TabDDPM": "neural",
        "steward.release(table, epsilon=2, one_row_each=True, method='PrivateGAN')": "neural",
        "privacy.DPSGD": "neural",
        "privacy.epsilon_spent([privacy.Gaussian(1.0, 0.1, 9)], 1e-5)": "neural",
        "risk.audit": "neural",
        "risk.NetworkClassifier().fit(table, 'ill')": "neural",
        "synthesizers.AIM(epsilon=2).fit(table)": "marginals",
        "synthesizers.TVAE().fit(table)": "book",
        "from privtab.compendium import Page": "book",
    }
    found = asked(base_python(STATEMENTS, *statements).stdout)
    assert [extra for extra, _ in found] == list(statements.values())


def test_a_report_loads_no_slow_package(base_python):
    code = """
import sys
from privtab.cli import main

assert main() == 0 and "xgboost" in sys.modules
print([name for name in ("scipy.stats", "sklearn") if sys.modules.get(name)])
"""
    command = f"release people.csv --epsilon 5 {STATED} -o out"
    assert base_python(code, *command.split()).stdout.endswith("\n[]\n")


def test_answers_load_no_slow_package(base_python):
    slow = "scipy.stats", "sklearn", "xgboost", "matplotlib", "privtab.synthesizers.private"
    code = f"{COMMANDS}print([name for name in {slow} if name in sys.modules])"
    asked = "--by smokes --mean age --median age --ols age~ill"
    commands = f"query people.csv --epsilon 5 {STATED} {asked} -o out", "estimate out"
    assert base_python(code, *commands).stdout.endswith("\n[0, 0]\n[]\n")
