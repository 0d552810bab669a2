"""Bring your own table: plan a budget, release, assess a copy, compare methods, draft a schema."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
