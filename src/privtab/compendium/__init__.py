"""What a notebook needs in order to be a page of the book."""

from privtab._style import COLOURS
from privtab.compendium._claims import Claim
from privtab.compendium._ledger import read_ledger, show_ledger
from privtab.compendium._page import Page

__all__ = ["COLOURS", "Claim", "Page", "read_ledger", "show_ledger"]
