"""What a notebook needs in order to be a page of the book."""

from privtab.common.style import COLOURS
from privtab.compendium.claims import Claim
from privtab.compendium.ledger import read_ledger, show_ledger
from privtab.compendium.page import Page

__all__ = ["COLOURS", "Claim", "Page", "read_ledger", "show_ledger"]
