"""Exact answers about probabilistic circuits, with evidence.

The names in `__all__` are the public API. Every other submodule is private, and may change.
"""

import lazy_loader

__version__ = "0.1.0"

# __init__.pyi lists the names. Each is imported at its first use, so that commands start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
