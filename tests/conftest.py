import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

from privtab.data import Categories, Quantity
from privtab.privacy import journal

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def journal_of_shared_fixtures(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(journal.FOLDER, str(tmp_path_factory.mktemp("journal")))
        yield


@pytest.fixture(autouse=True)
def journal_folder(tmp_path_factory, monkeypatch):
    """Each test starts with an empty journal, and none touches the user's."""
    folder = tmp_path_factory.mktemp("journal")
    monkeypatch.setenv(journal.FOLDER, str(folder))
    journal.PRACTICE.clear()
    return folder


@pytest.fixture
def people():
    """A small table in which illness depends on age and smoking."""
    rng, rows = np.random.default_rng(0), 3000
    age, smokes = rng.integers(20, 80, rows), rng.random(rows) < 0.3
    ill = rng.random(rows) < 1 / (1 + np.exp(-(age - 55) / 6 - 1.5 * smokes))
    return pd.DataFrame(
        {
            "age": age,
            "weight (kg)": rng.normal(60 + age / 5, 8).round(1),
            "state": rng.choice(["01", "NA", "東京"], rows, p=[0.6, 0.3, 0.1]),
            "smokes": np.where(smokes, "yes", "no"),
            "ill": np.where(ill, "yes", "no"),
        }
    )


@pytest.fixture
def schema():
    return {
        "age": Quantity(0, 110),
        "weight (kg)": Quantity(20, 200, 0.1),
        "state": Categories(("01", "NA", "東京")),
        "smokes": Categories(("no", "yes")),
        "ill": Categories(("no", "yes")),
    }


@pytest.fixture
def mutations():
    """Seeded damage to a file: bytes changed, dropped or repeated, and stray punctuation."""

    def mutate(content, count):
        rng, marks = np.random.default_rng(0), b"\"',;\t\n\r:[]{}&*!#-.0e% "
        for _ in range(count):
            damaged = bytearray(content)
            for _ in range(rng.integers(1, 4)):
                at, size = rng.integers(len(damaged) + 1), rng.integers(0, 6)
                new = [
                    b"",
                    rng.bytes(1),
                    bytes([rng.choice(list(marks))]),
                    damaged[at : at + 12] * 2,
                ]
                damaged[at : at + size] = new[rng.integers(4)]
            yield bytes(damaged)

    return mutate


@pytest.fixture
def raw_markup():
    """What JupyterLab would show of the book's markup, in the text of a notebook's file."""
    code_or_formula = r"(?s)```(?!\{)\w*\n.*?```|\$\$.*?\$\$|(?<!\\)\$[^$]+\$"
    markup = re.compile(
        r"\{[\w:-]+\}`|(?:```|:::)\{?|^:[\w-]+:|^\(\S+\)=|^% |\]\((?!http)|page\.quoted\[", re.M
    )

    def scan(notebook):
        cells = json.loads(notebook)["cells"]
        texts = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown"]
        texts = [re.sub(code_or_formula, "", text) for text in texts]
        return [text[hit.start() :][:60] for text in texts for hit in markup.finditer(text)]

    return scan
