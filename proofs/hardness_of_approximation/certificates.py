"""The certificates of a small decomposable circuit, listed one by one, as in Definition A.4."""

from fractions import Fraction
from functools import reduce
from typing import NamedTuple

from hypothesis import strategies as st

from circuitcheck.strategies import circuits

DRAWN = "smooth, decomposable, deterministic distributions over 2 to 4 variables"
_DOMAINS = [(2, 2), (2, 3), (2, 2, 2), (2, 2, 2, 2)]


def deterministic_circuits(domains=_DOMAINS, **changed):
    """The class of Section 4. Its certificates are the assignments of positive probability."""
    options = {"smooth": True, "decomposable": True, "deterministic": True, "normalised": True}
    return st.one_of([circuits(sizes, **options | changed) for sizes in domains])


class Certificate(NamedTuple):
    """One child of each sum that is reached, and every child of each product.

    An edge is a node's id and a position: that of a sum's child, or of a categorical's value.
    """

    weight: Fraction = Fraction(1)
    values: frozenset = frozenset()
    edges: frozenset = frozenset()
    gates: frozenset = frozenset()

    def joined(self, other):
        sets = (ours | theirs for ours, theirs in zip(self[1:], other[1:], strict=True))
        return Certificate(self.weight * other.weight, *sets)


def certificates(circuit):
    """Those of non-zero weight."""
    below = {}
    for node in circuit.nodes:
        gate = [Certificate(gates=frozenset([node]))]
        if node.type == "product":
            below[node] = reduce(_joined, map(below.get, node.children), gate)
        elif node.type == "indicator":
            below[node] = _joined(gate, _setting(node.variable, node.value))
        else:
            below[node] = []
            for place, weight in enumerate(node.weights):
                edge = [Certificate(weight, edges=frozenset([(node.id, place)]))] if weight else []
                is_sum = node.type == "sum"
                rest = below[node.children[place]] if is_sum else _setting(node.variable, place)
                below[node] += _joined(_joined(gate, edge), rest)
    return below[circuit.root]


def largest_through_each_edge(circuit):
    """The definition of an edge bound. An edge that no certificate uses is left out."""
    largest = {}
    for certificate in certificates(circuit):
        for edge in certificate.edges:
            largest[edge] = max(largest.get(edge, 0), certificate.weight)
    return largest


def _setting(variable, value):
    return [Certificate(values=frozenset([(variable, value)]))]


def _joined(firsts, seconds):
    return [first.joined(second) for first in firsts for second in seconds]
