"""Edge bounds: for each edge, the largest output among the assignments that use it.

An assignment to a decomposable, deterministic circuit has one path, and its output is the product
of the weights on that path. So a pass up and a pass down, with max for plus, give the bounds.
"""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from circuitcheck._notebook import Shown
from circuitcheck.approximation.operands import require_distribution
from circuitcheck.engine.backward import backward
from circuitcheck.engine.numbers import Exact
from circuitcheck.engine.rationals import ZERO, Ratio, Rationals
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.graph import CATEGORICAL, SUM
from circuitcheck.limits import DEFAULT_SEARCH_SECONDS, Budget, Listener, timed
from circuitcheck.queries.results import brief
from circuitcheck.structure.decomposability import StructureError, require_decomposable
from circuitcheck.structure.determinism import find_nondeterminism
from circuitcheck.transform.reweighting import total_mass

_SLOTS_PER_STEP = 1 << 8


@dataclass(frozen=True, repr=False, kw_only=True, slots=True)
class EdgeBound:
    """Of the sum `node` to `child`, or of a categorical's entry, for which `child` is None.

    `position` counts the children or the values from 0. `bound` is a share of the total mass.
    """

    node: str
    position: int
    child: str | None
    bound: Fraction
    float: builtins.float

    def __repr__(self) -> str:
        return f"<EdgeBound: {brief(self.bound)} at place {self.position} of {self.node!r}>"


@dataclass(frozen=True, repr=False, kw_only=True)
class EdgeBoundsResult(Shown):
    """A bound times `mass` is an output of the circuit."""

    bounds: tuple[EdgeBound, ...]
    mass: Fraction

    def __repr__(self) -> str:
        return f"<EdgeBoundsResult: {len(self.bounds)} edges>"


def edge_bounds(
    circuit: Circuit, *, time_limit: float | None = None, progress: Listener = None
) -> EdgeBoundsResult:
    """For each weighted edge, the largest probability among the assignments that use it.

    It needs a decomposable, deterministic circuit with no negative weight, and takes linear time.

    >>> from circuitcheck import CircuitBuilder
    >>> b = CircuitBuilder(["x", "y"])
    >>> coins = b.build(b.bernoulli("x", "7/10") * b.bernoulli("y", "7/10"))
    >>> min(edge.bound for edge in edge_bounds(coins).bounds)
    Fraction(21, 100)
    """
    with timed(time_limit, progress) as budget:
        require_prunable(circuit, "finding edge bounds", time_limit, budget)
        graph, mass, found = circuit._scalars(), total_mass(circuit, budget), {}
        owners, ids = graph.owners().data, list(circuit._all_ids())
        for slot, ratio in MaxProduct(circuit, budget).slot_bounds():
            node, share = owners[slot], share_of(ratio, mass)
            child = ids[graph.targets[slot]] if graph.kinds[node] == SUM else None
            position = slot - graph.offsets.item(node)
            found[slot] = EdgeBound(
                node=ids[node], position=position, child=child, bound=share, float=float(share)
            )
    return EdgeBoundsResult(bounds=tuple(found[slot] for slot in sorted(found)), mass=mass)


def require_prunable(
    circuit: Circuit, purpose: str, time_limit: float | None, budget: Budget
) -> None:
    """Without a time limit, only the search for a collision is bounded."""
    require_distribution(circuit, purpose)
    circuit.variables._require_count(purpose)
    require_decomposable(circuit, purpose, budget)
    search = budget.at_most(DEFAULT_SEARCH_SECONDS) if time_limit is None else budget
    if collision := find_nondeterminism(circuit, search):
        raise StructureError(
            f"{purpose} needs a deterministic circuit, but {collision}. If its table is small, "
            "`compile` gives one for the same function.",
            collision,
        )


def share_of(ratio: Ratio, mass: Fraction) -> Fraction:
    return Exact(*ratio).over(Exact(mass.numerator, 0, mass.denominator)).fraction()


class MaxProduct(Rationals):
    """The semiring in which a sum is its largest term. `largest` has the value of each node."""

    def __init__(self, circuit: Circuit, budget: Budget) -> None:
        super().__init__(circuit)
        self._budget = budget
        self.largest = self.values(budget)

    def leaf(self, variable: int, values: Sequence[int], weights: Sequence[int]) -> Ratio:
        return self._max(map(self.weight, weights))

    def sum(self, terms: list[Ratio], weights: Sequence[int]) -> Ratio:
        return self._max(self.weighted(terms, weights))

    def _max(self, terms: Iterable[Ratio]) -> Ratio:
        best = ZERO
        for term in terms:
            if term is not ZERO and (best is ZERO or self.exceeds(term, best)):
                best = term
        return best

    def slot_bounds(self) -> Iterator[tuple[int, Ratio]]:
        """Each slot of a sum or a categorical, with its bound as an output."""
        graph, largest = self.graph, self.largest
        kinds, offsets = graph.kinds.data, graph.offsets.data
        targets, weights = graph.targets.data, graph.slot_weights.data
        everything = np.ones(len(graph), np.bool_)
        for node, outer in backward(graph, self, largest, everything, self._budget):
            if (kind := kinds[node]) in (SUM, CATEGORICAL):
                for slot in range(offsets[node], offsets[node + 1]):
                    if slot % _SLOTS_PER_STEP == 0:
                        self._budget.step(
                            "bounding the edges", len(targets) - offsets[node], len(targets)
                        )
                    factors = [self.weight(weights[slot]), outer]
                    below = [largest[targets[slot]]] if kind == SUM else []
                    yield slot, self.product(factors + below)
