"""The circuits that the compiler has proved deterministic, where their shape does not show it.

Proving it again from the nodes alone can take far longer than compiling did. The record is kept
by the identity of a graph, which never changes, so a circuit with other nodes or weights does not
inherit it by accident. It is never saved: a claim in a file would have to be checked.
"""

from __future__ import annotations

from weakref import WeakSet

from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.graph import Graph
from circuitcheck.ir.layers import Layers

_deterministic = WeakSet[Graph | Layers]()


def is_proved_deterministic(circuit: Circuit) -> bool:
    return circuit._body in _deterministic


def record_determinism(circuit: Circuit) -> None:
    _deterministic.add(circuit._body)


def inherit_determinism(result: Circuit, source: Circuit) -> Circuit:
    """`result`, which was made from `source` by a step that keeps determinism."""
    if is_proved_deterministic(source):
        record_determinism(result)
    return result
