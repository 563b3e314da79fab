"""Take variables away, by fixing their values or by summing over them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from circuitcheck.engine.conditioning import EVERY_VALUE, conditioned
from circuitcheck.ir.alignment import redeclared
from circuitcheck.ir.circuit import Circuit, require_circuit
from circuitcheck.ir.evidence import Evidence, read_evidence
from circuitcheck.ir.graph import INDICATOR
from circuitcheck.ir.proved import inherit_determinism
from circuitcheck.ir.selection import Selection, select
from circuitcheck.ir.weights import WeightPool
from circuitcheck.limits import Budget, Listener, timed
from circuitcheck.structure.decomposability import require_decomposable
from circuitcheck.structure.squares import is_sum_of_squares
from circuitcheck.structure.weights import find_negative_weight
from circuitcheck.transform.carrying import carried, over
from circuitcheck.transform.cleaning import pruned
from circuitcheck.transform.smoothing import smoothed


def condition(
    circuit: Circuit,
    given: Evidence,
    *,
    keep: bool = False,
    time_limit: float | None = None,
    progress: Listener = None,
) -> Circuit:
    """The function with the evidence put in, over the other variables. It is not normalised.

    With `keep`, all the variables stay, and the function is zero where they contradict the
    evidence. It needs nothing, and keeps every property but the weights' totals.
    """
    require_circuit(circuit)
    evidence = read_evidence(circuit.variables, given)
    with timed(time_limit, progress) as budget:
        if keep:
            return pinned(circuit, evidence, budget)
        return _without(conditioned(circuit, evidence), evidence, circuit, budget)


def pinned(circuit: Circuit, evidence: Mapping[int, int], budget: Budget) -> Circuit:
    """A term that skips a variable would escape its leaves, hence the smoothing."""
    circuit = smoothed(circuit, budget)
    graph, pool = circuit._scalars(), WeightPool()
    values = np.full(len(circuit.variables) + 1, -1)
    values[list(evidence)] = list(evidence.values())
    wanted = values[graph.leaf_variables[graph.owners()]]
    entries = pool.include(graph.weights)[graph.slot_weights]
    # An indicator with a weight of zero is not a valid leaf, but pruning removes it.
    emptied = (wanted >= 0) & (graph.targets != wanted)
    entries[emptied] = pool.add(0)
    masked = replace(graph, slot_weights=entries, weights=pool.table())
    result = inherit_determinism(Circuit(masked, circuit.variables), circuit)
    can_stay = (
        _is_signed_square(circuit, budget) and INDICATOR not in graph.kinds[graph.owners()[emptied]]
    )
    return carried(result if can_stay else pruned(result), circuit)


def marginalise(
    circuit: Circuit,
    variables: Selection,
    *,
    time_limit: float | None = None,
    progress: Listener = None,
) -> Circuit:
    """The sum of the function over `variables`, as a smooth circuit over the others.

    It needs a decomposable circuit. It keeps decomposability, the vtree and the signs of the
    weights, but not determinism.
    """
    require_circuit(circuit)
    summed = dict.fromkeys(select(circuit.variables, variables, circuit.cuts), EVERY_VALUE)
    with timed(time_limit, progress) as budget:
        require_decomposable(circuit, "marginalising", budget)
        circuit = smoothed(circuit, budget)
        return _without(conditioned(circuit, summed), summed, circuit, budget)


def _without(result: Circuit, gone: Collection[int], source: Circuit, budget: Budget) -> Circuit:
    left = source.variables.subset(i for i in range(len(source.variables)) if i not in gone)
    if result._layers:
        return carried(redeclared(result, left), source)
    smaller = over(result, left)
    return carried(smaller if _is_signed_square(source, budget) else pruned(smaller), source)


def _is_signed_square(circuit: Circuit, budget: Budget) -> bool:
    """Such a circuit keeps its zero terms, which are part of the form that shows its sign."""
    return find_negative_weight(circuit) is not None and is_sum_of_squares(circuit, budget)
