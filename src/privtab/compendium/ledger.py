"""Gather the claims that the executed notebooks hold."""

import dataclasses
import json
import os
from html import escape

import pandas as pd
from IPython.display import publish_display_data

from privtab.compendium.claims import Claim, claims_html
from privtab.compendium.outputs import notebook_notes
from privtab.compendium.project import LEDGER, Project

RUN = "PRIVTAB_RUN"
_FIELDS = [field.name for field in dataclasses.fields(Claim)]


def read_ledger() -> pd.DataFrame:
    """One row per claim, with the part, page and profile that it comes from."""
    project, rows = Project.find_or_packaged(), []
    for notebook in project.notebooks():
        path = project.latest(notebook, os.environ.get(RUN))
        if notebook == LEDGER or not path.exists():
            continue
        heading = json.loads(path.read_bytes())["cells"][0]["source"][0]
        for claims in notebook_notes(path, "claims"):
            origin = {
                "part": notebook.partition("/")[0],
                "page": notebook,
                "title": heading.strip("# \n"),
                "profile": notebook_notes(path, "profile")[0],
            }
            rows += [origin | claim for claim in claims]
    return pd.DataFrame(rows, columns=["part", "page", "title", "profile", *_FIELDS])


def show_ledger(claims: pd.DataFrame) -> None:
    """Display `claims`, rows of `read_ledger()`, page by page under links to their evidence."""
    blocks = []
    for page, rows in claims.groupby("page", sort=False):
        link = f'<a href="{escape(str(page))}.html">{escape(rows["title"].iloc[0])}</a>'
        blocks.append(f"<p><b>{link}</b> (profile: {escape(rows['profile'].iloc[0])})</p>")
        blocks.append(claims_html(dict(row) for _, row in rows[_FIELDS].iterrows()))
    publish_display_data({"text/html": "\n".join(blocks) or "<p>No claims to show.</p>"})
