"""Take a circuit that is not structured apart, from the root down, into parts that are."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field

from circuitcheck.ir.arrays import Indices
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.graph import PRODUCT
from circuitcheck.ir.pieces import pieces
from circuitcheck.limits import Budget
from circuitcheck.rank.min_cut import VtreeCapacities
from circuitcheck.structure.layout import Layout
from circuitcheck.structure.structured import infer_vtree

# The search may cut out this many parts, which together hold a few times the circuit's slots.
_MOST_PARTS = 100
_SLOT_FACTOR, _SLOT_ALLOWANCE = 3, 20_000


@dataclass
class Part:
    """The sum of some `nodes`, with any weights. Most often there is just one.

    They are nodes of the circuit's outline, so a layer stands for any sum of its `units`.

    A structured part has a `network`, over the circuit's `variables` that it reads. Another is
    the sum or the product of its `members`, unless the work limit left it unopened.
    """

    nodes: list[int]
    is_trivial: bool = False  # it reads at most one variable, so its rank is at most 1
    network: VtreeCapacities | None = None
    variables: Indices | None = None
    members: list[Part] = field(default_factory=list)
    is_product: bool = False
    units: int = 1


def take_apart(circuit: Circuit, budget: Budget) -> Part:
    """The root's part, for a circuit that is known not to be structured."""
    graph = circuit._outline._scalars()
    root = Part([graph.root])
    waiting = deque(_open(circuit, root))
    slots_left = _SLOT_FACTOR * len(graph.targets) + _SLOT_ALLOWANCE
    for done in range(_MOST_PARTS):
        if not waiting or slots_left <= 0:
            break
        budget.step("finding structured parts", done)
        part = waiting.popleft()
        piece, variables = next(pieces(circuit, [part.nodes], summed=True))
        slots_left -= len((piece._skeleton or piece)._scalars().targets)
        if (vtree := infer_vtree(piece, budget)) is not None:
            part.network = VtreeCapacities(Layout.outlined(piece, vtree, budget))
            part.variables = variables
        else:
            waiting += _open(circuit, part)
    return root


def _open(circuit: Circuit, part: Part) -> list[Part]:
    """Give a part its members, and return those that are worth a look."""
    graph, scopes = circuit._outline._scalars(), circuit._outline._scopes()
    if len(part.nodes) > 1:
        groups = [[node] for node in part.nodes]
    elif graph.kinds[part.nodes[0]] == PRODUCT:
        part.is_product = True
        if layers := circuit._dense:
            part.units = layers[part.nodes[0]].units
        groups = [[child] for child in graph.children(part.nodes[0])]
    else:
        # Products that split their variables alike often share a vtree, and nodes below.
        alike: dict[frozenset[int] | int, list[int]] = {}
        for child in dict.fromkeys(graph.children(part.nodes[0])):
            if graph.kinds[child] == PRODUCT:
                split = frozenset(scopes.of_node[graph.children(child)].tolist())
                alike.setdefault(split, []).append(child)
            else:
                alike[child] = [child]
        groups = list(alike.values())
    part.members = [Part(group, scopes.sizes[scopes.of_node[group[0]]] <= 1) for group in groups]
    return [member for member in part.members if not member.is_trivial]
