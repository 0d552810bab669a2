"""Private counts on a hierarchy of areas.

An area's table has one *cell* for each combination of categories, such as women aged 30 to 34. Its
*mix* is the share of its people in each cell. Areas with the same parent are *siblings*.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
