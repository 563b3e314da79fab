"""Circuits and sequence models in PyTorch. docs/learning.md is the manual.

The names in `__all__` are public. Each is imported at its first use, so the data readers need no
PyTorch, and the rest say which extra to install.
"""

from typing import Any

import lazy_loader

from circuitcheck.errors import needing

_find, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    with needing("torch"):
        return _find(name)
