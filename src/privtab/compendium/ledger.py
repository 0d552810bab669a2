"""Gather the claims that the executed notebooks hold, for the book's page of claims."""

import dataclasses
import json
import os
from collections.abc import Iterator
from html import escape
from typing import Any

import pandas as pd

from privtab.common.notebook_output import show_html
from privtab.compendium.claims import Claim, claims_html
from privtab.compendium.main_claim import claim_of, show_main_claim
from privtab.compendium.outputs import notebook_notes
from privtab.compendium.project import CLAIMS_PAGE, RUN, Project

_ORIGIN = ["part", "page", "title", "profile"]
_FIELDS = [field.name for field in dataclasses.fields(Claim)]
_NONE = "<p>No claims to show.</p>"


def read_ledger() -> pd.DataFrame:
    """One row per detailed claim, with the part, page and profile that it comes from.

    The column `under` names the main claim that it supports, or is "misprints" or "checks".
    """
    rows = [origin | claim for origin, claims in _notes("claims") for claim in claims]
    return pd.DataFrame(rows, columns=[*_ORIGIN, *_FIELDS, "under"]).fillna({"under": ""})


def read_main_claims() -> pd.DataFrame:
    """One row per main claim, by name, with its origin."""
    claims = [(origin, claim_of(record)) for origin, record in _notes("main claim")]
    rows = [origin | {"verdict": claim.verdict, "claim": claim} for origin, claim in claims]
    return pd.DataFrame(rows, [each.name for _, each in claims], [*_ORIGIN, "verdict", "claim"])


def show_main_claims(claims: pd.DataFrame) -> None:
    """Display `claims`, rows of `read_main_claims()`, each with a link to its evidence."""
    for name, row in claims.iterrows():
        show_main_claim(row["claim"], evidence=f"Evidence: {_link(row, f'#claim-{name}')}.")


def show_ledger(claims: pd.DataFrame) -> None:
    """Display `claims`, rows of `read_ledger()`, page by page under links to their evidence."""
    show_html(_lists(claims) or _NONE, {})


def show_details(main: pd.DataFrame, details: pd.DataFrame) -> None:
    """Display `details`, folded under those of the `main` claims that they support."""
    blocks = [
        f'<details class="support"><summary>{escape(claim.statement)}</summary>{lists}</details>'
        for claim in main["claim"]
        if (lists := _lists(details[details["under"] == claim.name]))
    ]
    show_html("\n".join(blocks) or _NONE, {})


def _notes(kind: str) -> Iterator[tuple[dict[str, str], Any]]:
    project = Project.find(os.environ.get(RUN), or_packaged=True)
    for page in project.notebooks():
        path = project.executed(page)
        if page != CLAIMS_PAGE and path.exists() and (notes := notebook_notes(path, kind)):
            heading = json.loads(path.read_bytes())["cells"][0]["source"][0].strip("# \n")
            place = page.partition("/")[0], page, heading, notebook_notes(path, "profile")[0]
            yield from ((dict(zip(_ORIGIN, place, strict=True)), note) for note in notes)


def _lists(claims: pd.DataFrame) -> str:
    blocks = []
    for (_, under), rows in claims.groupby(["page", "under"], sort=False):
        blocks.append(f"<p>From {_link(rows.iloc[0], f'#details-{under}' if under else '')}:</p>")
        blocks.append(claims_html(dict(row) for _, row in rows[_FIELDS].iterrows()))
    return "\n".join(blocks)


def _link(origin: Any, anchor: str) -> str:
    address = f"{origin['page']}.html{anchor}"
    profile = "" if origin["profile"] == "paper" else f" (profile: {escape(origin['profile'])})"
    return f'<a href="{escape(address)}">{escape(origin["title"])}</a>{profile}'
