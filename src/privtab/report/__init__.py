"""What a report's notebook calls: load its tables, gather the evidence, and show each section."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
