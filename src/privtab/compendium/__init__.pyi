from .claims import Claim as Claim
from .ledger import read_ledger as read_ledger
from .ledger import show_ledger as show_ledger
from .main_claim import MainClaim as MainClaim
from .page import COLOURS as COLOURS
from .page import Page as Page
