"""What a result inherits from the circuits that it was made of."""

from __future__ import annotations

from collections.abc import Sequence

from circuitcheck.errors import InputError, quoted
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.draft import Draft
from circuitcheck.ir.variables import Variables
from circuitcheck.ir.vtree import Vtree, restricted


def carried(
    result: Circuit, *sources: Circuit, vtree: Vtree | None = None, same_function: bool = False
) -> Circuit:
    """Parameters, cuts, and a lone source's vtree. A description may be true only of its source."""
    variables, first = result.variables, sources[0]
    if vtree is None and len(sources) == 1 and first.vtree is not None:
        vtree = restricted(first.vtree, variables)
    cuts = {
        name: [member for member in cut if member in variables]
        for source in reversed(sources)
        for name, cut in source.cuts.items()
        if name not in variables
    }
    result = result.annotated(vtree=vtree, cuts=cuts)
    result._declared = tuple(dict.fromkeys(p for source in sources for p in source.parameters))
    if same_function:
        return result.annotated(description=first.description, metadata=first.metadata)
    return result


def joint_variables(circuits: Sequence[Circuit]) -> Variables:
    """All their variables, matched by name."""
    domains: dict[str, int | tuple[str, ...]] = {}
    for circuit in circuits:
        for name, size in circuit.variables.items():
            labels, known = circuit.variables.labels(name), domains.setdefault(name, size)
            if isinstance(known, int) and known == size:
                domains[name] = labels or size
            elif isinstance(known, int) or len(known) != size or labels not in (None, known):
                raise InputError(
                    f"variable {quoted(name)} has the values {quoted(known)} in one circuit, and "
                    f"{quoted(labels or size)} in another; rename one of them."
                )
    return Variables(domains)


def include(draft: Draft, circuit: Circuit, variables: Variables) -> int:
    """Add a circuit to a draft over `variables`, which hold all that it reads."""
    places = [variables.index(name) if name in variables else -1 for name in circuit.variables]
    return draft.include(circuit._graph, places)


def over(circuit: Circuit, variables: Variables) -> Circuit:
    """The same nodes over other declared variables, without ids or annotations."""
    draft = Draft()
    return draft.circuit(include(draft, circuit, variables), variables)
