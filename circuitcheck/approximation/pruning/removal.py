"""`prune`: remove the edges whose bounds are under a threshold, and account for the mass."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from flint import fmpq

from circuitcheck._notebook import Shown
from circuitcheck.approximation.divergences.arithmetic import rational
from circuitcheck.approximation.operands import named, read_share
from circuitcheck.approximation.pruning.highest_threshold import highest_threshold
from circuitcheck.approximation.pruning.maxima import lightest_assignment
from circuitcheck.approximation.pruning.slot_bounds import SlotBounds, require_prunable
from circuitcheck.approximation.pruning.thresholding import at_or_above
from circuitcheck.approximation.tables import cell_count
from circuitcheck.engine.numbers import fraction_of
from circuitcheck.errors import InputError, PreconditionError, quoted
from circuitcheck.ir.arrays import Bools, offsets_of
from circuitcheck.ir.circuit import Circuit, require_circuit
from circuitcheck.ir.graph import CATEGORICAL, INNER, SUM, subgraphs
from circuitcheck.ir.names import NumberedIds
from circuitcheck.ir.variables import is_integer
from circuitcheck.ir.weights import WeightLike, WeightPool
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
    none does. Every answer is exact: floats settle an edge only where their error cannot matter.

    Args:
        circuit: A decomposable, deterministic circuit with no negative weight. The result keeps
            those properties, smoothness and the vtree. `compress` needs no determinism.
        threshold: A share of the total mass. By default, 1 / (2 * the number of assignments).
        max_tv: Chooses the threshold instead: the one with the smallest result within this total
            variation.
        exact: Keep only the assignments at or above the threshold. The circuit may grow.
        max_edges: The size past which `exact` raises `BudgetError`.
        time_limit: Seconds, after which `BudgetError` is raised.
        progress: Called now and then with a `Progress`.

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
    allowed = None if max_tv is None else rational(read_share(max_tv, "largest total variation"))
    least = fmpq(1, 2 * cell_count(circuit))
    if threshold is not None:
        least = rational(read_share(threshold, "threshold", may_be_zero=False))

    with timed(time_limit, progress) as budget:
        require_prunable(circuit, "pruning", time_limit, budget)
        bounds = SlotBounds(circuit, budget)
        mass = bounds.mass
        if allowed is not None:
            least = highest_threshold(
                circuit, bounds, allowed, lambda s: _loss(without(circuit, s), mass, budget), budget
            )
        elif bounds.exceeds_heaviest(least):
            raise PreconditionError(
                f"the threshold {brief(fraction_of(least))} would remove everything: the most "
                f"probable assignment has {brief(fraction_of(bounds.heaviest))} of the mass."
            )
        result = without(circuit, bounds.below(least))
        removed = size_of(circuit) - size_of(result)
        row, lightest = lightest_assignment(result, budget)
        is_split = exact and lightest < least * mass
        if is_split:
            result = at_or_above(result, least * mass, max_edges, budget)
            row, lightest = lightest_assignment(result, budget)
        lost = fraction_of(_loss(result, mass, budget)) if removed or is_split else Fraction(0)
        lightest_share = lightest / mass
    return PruneResult(
        threshold=fraction_of(least),
        edges_removed=removed,
        mass_removed=lost,
        tv=lost,
        survivors_below_threshold=lightest_share < least,
        lightest=named(circuit.variables, row),
        lightest_share=fraction_of(lightest_share),
        nodes=len(result.nodes),
        edges=result.edge_count,
        _circuit=carried(result, circuit),
    )


def _loss(result: Circuit, mass: fmpq, budget: Budget) -> fmpq:
    return 1 - rational(total_mass(result, budget)) / mass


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
