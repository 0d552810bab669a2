"""Methods behind the privtab book. Importing this package loads neither torch nor SDV."""

from privtab.common.errors import PrivtabError

__all__ = ["PrivtabError"]
__version__ = "0.2.0"
