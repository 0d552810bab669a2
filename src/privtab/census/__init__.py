"""Private counts on a hierarchy of areas."""

from privtab.census._comparison import compare_methods
from privtab.census._estat import read_estat
from privtab.census._japan import Japan
from privtab.census._output import CountRelease
from privtab.census._projection import project
from privtab.census._real_tables import RealTable
from privtab.census._release import PrivateCounts
from privtab.census._split import Split
from privtab.census._table import CountTable, Hierarchy, level_errors
from privtab.census._tabulation import tabulate
from privtab.census._top_down import PaperTopDown

__all__ = [
    "CountRelease",
    "CountTable",
    "Hierarchy",
    "Japan",
    "PaperTopDown",
    "PrivateCounts",
    "RealTable",
    "Split",
    "compare_methods",
    "level_errors",
    "project",
    "read_estat",
    "tabulate",
]
