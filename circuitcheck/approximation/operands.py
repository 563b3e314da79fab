"""What the functions here require of the circuits that they are given."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from circuitcheck.errors import InputError, PreconditionError, did_you_mean, quoted
from circuitcheck.ir.circuit import Circuit, require_circuit, require_numbers
from circuitcheck.ir.draft import Draft
from circuitcheck.ir.scopes import EMPTY
from circuitcheck.ir.variables import Variables
from circuitcheck.ir.vtree import Vtree
from circuitcheck.limits import Budget
from circuitcheck.structure.decomposability import StructureError
from circuitcheck.structure.structured import respected_vtree
from circuitcheck.structure.support import Support
from circuitcheck.structure.weights import find_negative_weight
from circuitcheck.transform.cleaning import simplified

ORDINALS = ("first", "second")


def matched(p: Circuit, q: Circuit) -> tuple[Circuit, Circuit]:
    """Both over one list of variables, in the first's order. Nodes keep their ids."""
    require_circuit(p)
    require_circuit(q)
    for (one, other), ordinal in zip([(p, q), (q, p)], ORDINALS, strict=True):
        for name in one.variables:
            if name not in other.variables:
                unmatched = (name for name in other.variables if name not in one.variables)
                raise InputError(
                    f"variable {quoted(name)} is only in the {ordinal} circuit. Variables match "
                    f"by name, and `transform rename` changes one.{did_you_mean(name, unmatched)}"
                )
    domains: dict[str, int | tuple[str, ...]] = {}
    for name, size in p.variables.items():
        ours, theirs = p.variables.labels(name), q.variables.labels(name)
        if size != q.variables[name] or (ours and theirs and ours != theirs):
            raise InputError(
                f"variable {quoted(name)} has the values {quoted(ours or size)} in the first "
                f"circuit, and {quoted(theirs or q.variables[name])} in the second; they must "
                "be the same, and in the same order."
            )
        domains[name] = ours or theirs or size
    variables = Variables(domains)
    return redeclared(p, variables), redeclared(q, variables)


def redeclared(circuit: Circuit, variables: Variables) -> Circuit:
    """The same nodes and ids, over variables that hold all that it reads."""
    if circuit.variables == variables:
        return circuit
    places = [variables.index(name) if name in variables else -1 for name in circuit.variables]
    renumbered = np.array([*places, -1], np.int32)[circuit._graph.leaf_variables]
    result = Circuit(replace(circuit._graph, leaf_variables=renumbered), variables, circuit._ids)
    is_whole = len(variables) == len(circuit.variables)
    return result.annotated(vtree=circuit.vtree) if is_whole else result


def require_weights(circuit: Circuit, purpose: str, which: str = "") -> None:
    """Refuse parameters and negative weights. `purpose` is the subject of "... needs"."""
    require_circuit(circuit)
    require_numbers(circuit, purpose)
    if negative := find_negative_weight(circuit):
        where = f"in the {which} circuit " * bool(which)
        raise StructureError(
            f"{purpose} needs non-negative weights, but {where}{negative}.", negative
        )


def require_distribution(circuit: Circuit, purpose: str, which: str = "") -> None:
    """Without decomposability, a mass of zero shows only in the table."""
    require_weights(circuit, purpose, which)
    if not Support(circuit).live[circuit._graph.root]:
        raise no_mass(which)


def no_mass(which: str = "") -> PreconditionError:
    name = f"{which} circuit".strip()
    return PreconditionError(f"the {name} has a mass of zero, so it has no distribution.")


def combination(circuits: Iterable[Circuit], weights: Iterable[int]) -> Circuit:
    """The weighted sum of circuits over the same variables."""
    draft, parts = Draft(), list(circuits)
    roots = [draft.include(part._graph) for part in parts]
    root = draft.sum(roots, list(map(draft.weights.add, weights)))
    return draft.circuit(root, parts[0].variables)


def common_vtree(p: Circuit, q: Circuit, budget: Budget) -> Vtree | None:
    return respected_vtree(combination([p, q], [1, 1]), budget, [p.vtree, q.vtree])


def named(variables: Variables, row: Iterable[int]) -> dict[str, int]:
    return dict(zip(variables, map(int, row), strict=True))


def support_of(circuit: Circuit, budget: Budget) -> Circuit:
    """The logical circuit of a non-negative one. Its output counts an assignment's certificates."""
    plain = simplified(circuit, budget)
    varies = plain._scopes(budget).of_node != EMPTY
    return Support(plain).with_unit_weights(varies).annotated(vtree=circuit.vtree)
