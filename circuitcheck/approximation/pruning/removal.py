"""`prune`: remove the edges whose bounds are under a threshold, and account for the mass."""

from __future__ import annotations

import bisect
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from circuitcheck._notebook import Shown
from circuitcheck.approximation.operands import named
from circuitcheck.approximation.pruning.bounds import MaxProduct, require_prunable, share_of
from circuitcheck.approximation.pruning.thresholding import at_or_above
from circuitcheck.approximation.tables import cell_count
from circuitcheck.engine.floating.single import FloatPass
from circuitcheck.engine.floating.weights import relative_error
from circuitcheck.engine.rationals import Maxima, Ratio
from circuitcheck.engine.tracing import traced
from circuitcheck.errors import InputError, PreconditionError, quoted
from circuitcheck.ir.arrays import Bools, Indices, offsets_of
from circuitcheck.ir.circuit import Circuit, require_circuit
from circuitcheck.ir.graph import CATEGORICAL, INNER, SUM, subgraphs
from circuitcheck.ir.names import NumberedIds
from circuitcheck.ir.variables import is_integer
from circuitcheck.ir.weights import WeightLike, WeightPool, exact as exactly
from circuitcheck.limits import Budget, Listener, timed
from circuitcheck.queries.results import brief
from circuitcheck.transform.carrying import carried
from circuitcheck.transform.reweighting import total_mass

DEFAULT_MAX_EDGES = 1_000_000


@dataclass(frozen=True, repr=False, kw_only=True)
class PruneResult(Shown):
    """`circuit` gives each surviving assignment its old output, and the others zero.

    Thresholds and masses are shares of the original's total mass.
    """

    threshold: Fraction
    edges_removed: int
    """The original's edges and non-zero leaf entries that no heavy assignment uses."""
    mass_removed: Fraction
    tv: Fraction
    """The total variation between the two, each normalised. It equals `mass_removed`."""
    survivors_below_threshold: bool
    lightest: dict[str, int]
    """The least probable survivor, from name to index."""
    lightest_share: Fraction
    nodes: int
    edges: int
    _circuit: Circuit

    @property
    def circuit(self) -> Circuit:
        return self._circuit

    def __repr__(self) -> str:
        return (
            f"<PruneResult: {self.edges_removed} edges and {brief(self.mass_removed)} "
            "of the mass removed>"
        )


def prune(
    circuit: Circuit,
    threshold: WeightLike | None = None,
    *,
    max_tv: WeightLike | None = None,
    exact: bool = False,
    max_edges: int = DEFAULT_MAX_EDGES,
    time_limit: float | None = None,
    progress: Listener = None,
) -> PruneResult:
    """Remove each edge that no assignment of probability `threshold` or more uses.

    Nothing at or above the threshold is lost, but lighter assignments may survive. With `exact`,
    none does; that can make the circuit larger, and raises `BudgetError` past `max_edges`. The
    default threshold is 1 / (2 * the number of assignments). `max_tv` chooses the threshold
    instead: the one with the smallest result within that total variation.

    It needs a decomposable, deterministic circuit with no negative weight, and keeps those
    properties, smoothness and the vtree.

    >>> from circuitcheck import CircuitBuilder
    >>> b = CircuitBuilder(["x", "y"])
    >>> coins = b.build(b.bernoulli("x", "7/10") * b.bernoulli("y", "7/10"))
    >>> prune(coins).lightest_share, prune(coins, exact=True).mass_removed
    (Fraction(9, 100), Fraction(9, 100))
    """
    require_circuit(circuit)
    if max_tv is not None and (threshold is not None or exact):
        raise InputError("a largest total variation goes with neither a threshold nor exact.")
    if not (is_integer(max_edges) and max_edges >= 0):
        raise InputError(f"the most edges must be a whole number, not {quoted(max_edges)}.")
    allowed = None if max_tv is None else _share(max_tv, "largest total variation", True)
    least = Fraction(1, 2 * cell_count(circuit))
    least = least if threshold is None else _share(threshold, "threshold", False)

    with timed(time_limit, progress) as budget:
        require_prunable(circuit, "pruning", time_limit, budget)
        pruner = Pruner(circuit, budget)
        least = least if allowed is None else pruner.threshold_within(allowed)
        result = without(circuit, pruner.light_slots(least))
        removed = size_of(circuit) - size_of(result)
        row, lightest = _lightest(result, pruner.mass, budget)
        if exact and lightest < least:
            result = at_or_above(result, least * pruner.mass, max_edges, budget)
            row, lightest = _lightest(result, pruner.mass, budget)
        lost = 1 - total_mass(result, budget) / pruner.mass
    return PruneResult(
        threshold=least,
        edges_removed=removed,
        mass_removed=lost,
        tv=lost,
        survivors_below_threshold=lightest < least,
        lightest=row,
        lightest_share=lightest,
        nodes=len(result.nodes),
        edges=result.edge_count,
        _circuit=carried(result, circuit),
    )


def _share(given: WeightLike, name: str, may_be_zero: bool) -> Fraction:
    try:
        share = exactly(given)
    except InputError:
        share = Fraction(-1)
    if not (0 < share <= 1 or (may_be_zero and share == 0)):
        raise InputError(
            f"the {name} is a share of the total mass, {'from' if may_be_zero else 'above'} 0 and "
            f"up to 1, such as 1e-6 or 1/8; not {quoted(given)}."
        )
    return share


class Pruner:
    """One circuit's edge bounds, which serve every threshold."""

    def __init__(self, circuit: Circuit, budget: Budget) -> None:
        self._circuit, self._budget = circuit, budget
        self.mass = total_mass(circuit, budget)
        self._semiring = MaxProduct(circuit, budget)
        self._heaviest = share_of(self._semiring.largest[-1], self.mass)

    def light_slots(self, threshold: Fraction) -> Bools:
        if threshold > self._heaviest:
            raise PreconditionError(
                f"the threshold {brief(threshold)} would remove everything: the most probable "
                f"assignment has {brief(self._heaviest)} of the mass."
            )
        semiring = self._semiring
        output = semiring.ratio_of(threshold * self.mass)
        is_light = np.zeros(len(semiring.graph.targets), np.bool_)
        is_light[[s for s, bound in semiring.slot_bounds() if semiring.exceeds(output, bound)]] = 1
        return is_light

    def ranked(self) -> tuple[list[Fraction], Indices]:
        """The thresholds that differ in effect, rising, and where each slot's bound is in them."""
        shares = {slot: share_of(bound, self.mass) for slot, bound in self._semiring.slot_bounds()}
        # Rounding keeps the order, so long fractions are compared only where floats tie.
        keys = {slot: (float(share), share) for slot, share in shares.items()}
        thresholds, places = (
            [Fraction(0)],
            np.full(len(self._semiring.graph.targets), len(keys) + 1),
        )
        for slot in sorted(keys, key=keys.__getitem__):
            thresholds += [shares[slot]] * (shares[slot] != thresholds[-1])
            places[slot] = len(thresholds) - 2
        return thresholds[1:] or [self._heaviest], places

    def threshold_within(self, tv: Fraction) -> Fraction:
        """A higher threshold removes more edges and more mass, so bisection finds the last."""
        circuit, budget = self._circuit, self._budget
        thresholds, places = self.ranked()
        whole, error = FloatPass(circuit, budget=budget).root(), relative_error(circuit._scalars())

        def is_too_far(place: int) -> bool:
            result = without(circuit, places < place)
            lost = 1 - FloatPass(result, budget=budget).root().over(whole).to_float()
            if abs(lost - tv) > 4 * error + 1e-15:
                return lost > tv
            return 1 - total_mass(result, budget) / self.mass > tv

        return thresholds[bisect.bisect_left(range(len(thresholds)), True, key=is_too_far) - 1]


def without(circuit: Circuit, slots: Bools) -> Circuit:
    """A sum loses these edges, and a categorical gets zeros there. Nodes keep their ids.

    The table of weights is left alone, since other edges may share an entry.
    """
    graph, pool = circuit._scalars(), WeightPool()
    entries = pool.include(graph.weights)[graph.slot_weights]
    entries[slots] = pool.add(0)
    kept = ~slots | (graph.kinds[graph.owners()] != SUM)
    cut = replace(
        graph,
        offsets=offsets_of(kept.view(np.int8))[graph.offsets],
        targets=graph.targets[kept],
        slot_weights=entries[kept],
        weights=pool.table(),
    )
    result, nodes = next(subgraphs(cut, [[graph.root]]))
    ids = (
        NumberedIds(nodes, np.zeros_like(nodes))
        if circuit._ids is None
        else circuit._ids.take(nodes)
    )
    return Circuit(result, circuit.variables, ids).annotated(vtree=circuit.vtree)


def size_of(circuit: Circuit) -> int:
    """Its edges, and the non-zero entries of its categoricals."""
    graph = circuit._scalars()
    kinds, is_zero = graph.kinds[graph.owners()], graph.weights.is_zero()[graph.slot_weights]
    return int((np.isin(kinds, INNER) | ((kinds == CATEGORICAL) & ~is_zero)).sum())


class _Minima(Maxima):
    """Each sum keeps its least term that is not zero."""

    def exceeds(self, one: Ratio, other: Ratio) -> bool:
        return super().exceeds(other, one)


def _lightest(circuit: Circuit, mass: Fraction, budget: Budget) -> tuple[dict[str, int], Fraction]:
    everywhere = np.ones(circuit._node_count, np.bool_)
    minima = _Minima(circuit, everywhere)
    least = minima.root(budget)
    unset = np.full(len(circuit.variables), -1, np.int32)
    row = np.maximum(traced(circuit._scalars(), minima.choices, everywhere, unset), 0)
    return named(circuit.variables, row), share_of(least, mass)
