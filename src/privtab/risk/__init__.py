"""What an attacker can learn about the real rows."""

from typing import TYPE_CHECKING

from privtab._lazy import lazy_exports
from privtab.risk._csmia import csmia
from privtab.risk._network import NetworkClassifier
from privtab.risk._tcap import TCAP, tcap, tcap_grid

if TYPE_CHECKING:
    from privtab.risk._audit import audit, epsilon_lower_bound
    from privtab.risk._membership import membership_inference

__getattr__ = lazy_exports(
    __name__,
    {"audit": "_audit", "epsilon_lower_bound": "_audit", "membership_inference": "_membership"},
)
__all__ = [
    "TCAP",
    "NetworkClassifier",
    "audit",
    "csmia",
    "epsilon_lower_bound",
    "membership_inference",
    "tcap",
    "tcap_grid",
]
