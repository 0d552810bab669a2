"""What an attacker can learn about the real rows."""

from privtab.risk._csmia import csmia
from privtab.risk._network import NetworkClassifier
from privtab.risk._tcap import TCAP, tcap, tcap_grid

__all__ = ["TCAP", "NetworkClassifier", "csmia", "tcap", "tcap_grid"]
