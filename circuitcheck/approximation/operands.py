"""What the functions here require of the circuits that they are given."""

from __future__ import annotations

from collections.abc import Iterable

from circuitcheck.errors import PreconditionError
from circuitcheck.ir.circuit import Circuit, require_circuit, require_numbers
from circuitcheck.ir.graph_builder import GraphBuilder
from circuitcheck.ir.scope_unions import EMPTY
from circuitcheck.ir.variables import Variables
from circuitcheck.ir.vtree import Vtree
from circuitcheck.limits import Budget
from circuitcheck.structure.decomposability import StructureError
from circuitcheck.structure.layer_support import has_support
from circuitcheck.structure.structured import respected_vtree
from circuitcheck.structure.support import Support
from circuitcheck.structure.weights import find_negative_weight
from circuitcheck.transform.cleaning import simplified

ORDINALS = ("first", "second")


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
    if not has_support(circuit):
        raise no_mass(which)


def no_mass(which: str = "") -> PreconditionError:
    name = f"{which} circuit".strip()
    return PreconditionError(f"the {name} has a mass of zero, so it has no distribution.")


def combination(circuits: Iterable[Circuit], weights: Iterable[int]) -> Circuit:
    """The weighted sum of circuits over the same variables."""
    draft, parts = GraphBuilder(), list(circuits)
    roots = [draft.include(part._scalars()) for part in parts]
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
