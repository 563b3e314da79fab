"""Exact answers about probabilistic circuits, with evidence.

The names in `__all__` are the public API. Every submodule is private, and may change.
"""

from circuitcheck.api import convert, load, save
from circuitcheck.errors import (
    CircuitCheckError,
    CircuitCheckWarning,
    InputError,
    LimitError,
    PreconditionError,
)
from circuitcheck.formats import load_vtree, save_vtree
from circuitcheck.ir.builder import CircuitBuilder, Expression
from circuitcheck.ir.circuit import Circuit, Node
from circuitcheck.ir.cnf import CNF
from circuitcheck.ir.variables import Variables
from circuitcheck.ir.vtree import Vtree
from circuitcheck.limits import Progress
from circuitcheck.rank.result import RankInterrupted, RankResult
from circuitcheck.rank.separation import separation_rank

__version__ = "0.1.0"

__all__ = [
    "CNF",
    "Circuit",
    "CircuitBuilder",
    "CircuitCheckError",
    "CircuitCheckWarning",
    "Expression",
    "InputError",
    "LimitError",
    "Node",
    "PreconditionError",
    "Progress",
    "RankInterrupted",
    "RankResult",
    "Variables",
    "Vtree",
    "convert",
    "load",
    "load_vtree",
    "save",
    "save_vtree",
    "separation_rank",
]
