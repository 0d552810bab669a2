"""What a notebook needs in order to be a page of the book."""

import lazy_loader

from privtab.common.extras import require

require("book")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

#: The colour of each method and data set, by name, so that it is the same in every figure.
COLOURS: dict[str, str]
