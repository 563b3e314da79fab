"""Mixtures, and the renaming that makes two circuits' variables meet or part."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from fractions import Fraction

from circuitcheck.errors import InputError
from circuitcheck.ir.alignment import joint_variables, renamed
from circuitcheck.ir.circuit import Circuit, require_circuit
from circuitcheck.ir.evidence import pairs_in
from circuitcheck.ir.graph_builder import GraphBuilder
from circuitcheck.ir.polynomial_text import read_weight
from circuitcheck.ir.weights import WeightLike
from circuitcheck.limits import Listener, timed
from circuitcheck.structure.structured import respected_vtree
from circuitcheck.transform.carrying import carried, include


def mix(
    circuits: Iterable[Circuit],
    weights: Iterable[WeightLike] | None = None,
    *,
    time_limit: float | None = None,
    progress: Listener = None,
) -> Circuit:
    """The weighted sum of the circuits, over all their variables. Weights default to equal shares.

    It needs nothing. It keeps decomposability; smoothness, if they read the same variables; and a
    vtree, if they are compatible. It does not keep determinism.
    """
    parts = list(circuits) if isinstance(circuits, Iterable) else []
    if not parts:
        raise InputError("a mixture needs a list of at least one circuit.")
    for part in parts:
        require_circuit(part)
    shares = [Fraction(1, len(parts))] * len(parts) if weights is None else weights
    variables, draft = joint_variables(parts), GraphBuilder()
    entries = [draft.weights.add(read_weight(share, None)) for share in shares]
    root = draft.sum([include(draft, part, variables) for part in parts], entries)
    result = draft.circuit(root, variables)
    with timed(time_limit, progress) as budget:
        vtree = respected_vtree(result, budget, [part.vtree for part in parts])
    return carried(result, *parts, vtree=vtree)


def rename(circuit: Circuit, names: str | Mapping[str, str]) -> Circuit:
    """Give variables new names, all at once: `{"a": "b"}`, or `"a=b, b=a"`. It keeps everything."""
    require_circuit(circuit)
    old = circuit.variables
    new = {name: name for name in old}
    for name, value in pairs_in(names, "old=new"):
        new[old.names[old.index(name)]] = value
    return renamed(circuit, list(new.values())).annotated(
        cuts={cut: [new[name] for name in members] for cut, members in circuit.cuts.items()},
        description=circuit.description,
        metadata=circuit.metadata,
    )
