"""Upper bounds on the separation rank that follow from a circuit's shape. See docs/bounds.md."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from circuitcheck._numerals import product_of
from circuitcheck.errors import warn
from circuitcheck.ir.arrays import Bools, Int64s
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.vtree import Vtree
from circuitcheck.limits import UNLIMITED, Budget
from circuitcheck.rank.min_cut import VtreeCapacities
from circuitcheck.rank.parts import Part, take_apart
from circuitcheck.rank.term_count import SATURATED, term_count_bounds
from circuitcheck.structure.layout import Layout
from circuitcheck.structure.structured import infer_vtree

if TYPE_CHECKING:
    from circuitcheck.rank.peeling.terms import Term

VtreeSource = Literal["file", "inferred"]


@dataclass(frozen=True)
class Bounds:
    """What is known to bound the rank across one cut. `upper` is the least, and `reason` names it.

    `frontier` and `min_cut` apply to a structured circuit, and to a sum of structured circuits,
    over which they add; such a sum has no `vtree` and no `cut_edges`. `cut_edges` holds, for each
    edge of the min-cut, the post-order number of the vtree node below it and its capacity, which
    is that node's own width or domain size.
    `at_vtree_node` says that one side is exactly the variables of some vtree node.
    """

    upper: int
    reason: str
    smaller_side: int
    frontier: int | None = None
    min_cut: int | None = None
    vtree: Vtree | None = None
    vtree_source: VtreeSource | None = None
    cut_edges: tuple[tuple[int, int], ...] = ()
    at_vtree_node: bool = False


class Bounder:
    """Does the work that all cuts of a circuit share. It raises `OutOfTime` like any long work."""

    def __init__(self, circuit: Circuit, budget: Budget = UNLIMITED) -> None:
        self._circuit = circuit
        self._read = circuit._outline._scopes(budget).variable_at
        self._sizes = np.array(circuit.variables.sizes, np.int64)
        self._source: VtreeSource | None = None
        self._network: VtreeCapacities | None = None
        self._root: Part | None = None
        if found := _choose_layout(circuit, budget):
            self._network, self._source = VtreeCapacities(found[0]), found[1]
        elif circuit.variables:
            self._root = take_apart(circuit, budget)
        self._terms: list[Term] | None = None

    def terms(self, budget: Budget) -> list[Term]:
        """The circuit as a sum of trees of matrices, for peeling. Empty if it is no such sum."""
        from circuitcheck.rank.peeling.terms import terms_of

        if self._terms is None:
            self._terms = terms_of(self._circuit, self._network or self._root, budget)
        return self._terms

    def across(self, in_a: Bools) -> Bounds:
        """The bounds for the cut in which variable i is on side A if `in_a[i]`."""
        sizes, side = self._sizes[self._read], in_a[self._read]
        smaller_side = min(product_of(sizes[side].tolist()), product_of(sizes[~side].tolist()))
        generic = term_count_bounds(self._circuit, in_a)
        known = {"the smaller side of the table": smaller_side}
        cut = frontier = min_cut = None
        if self._network is not None:
            cut = self._network.cut(in_a)
            frontier, min_cut = cut.frontier, cut.min_cut
            known["the min-cut"] = min_cut
        elif self._root is not None and (sums := _summed_cuts(self._root, in_a)):
            frontier, min_cut = sums
            known["the sum of its parts' min-cuts"] = min_cut
        if generic[-1] < SATURATED:
            known["the count of its product terms"] = int(generic[-1])
        if self._root is not None:
            known["the min-cuts of its parts"] = _part_bound(
                self._root, in_a, generic, smaller_side
            )
        reason = min(known, key=known.__getitem__)
        return Bounds(
            upper=known[reason],
            reason=reason,
            smaller_side=smaller_side,
            frontier=frontier,
            min_cut=min_cut,
            vtree=self._network.vtree if self._network else None,
            vtree_source=self._source,
            cut_edges=cut.edges if cut else (),
            at_vtree_node=cut.at_vtree_node if cut else False,
        )


def _choose_layout(circuit: Circuit, budget: Budget) -> tuple[Layout, VtreeSource] | None:
    if circuit.vtree is not None:
        layout = Layout.outlined(circuit, circuit.vtree, budget)
        if (crossing := layout.crossing()) is None:
            return layout, "file"
        message = f"the circuit does not respect its vtree, so the bounds ignore it: {crossing}."
        warn(message, stacklevel=3)
    vtree = infer_vtree(circuit, budget)
    return None if vtree is None else (Layout.outlined(circuit, vtree, budget), "inferred")


def _summed_cuts(root: Part, in_a: Bools) -> tuple[int, int] | None:
    """The frontier product and the min-cut, each added up, if the root sums structured parts."""
    if root.is_product:
        return None
    frontier = min_cut = 0
    for part in root.members:
        if part.is_trivial:
            frontier, min_cut = frontier + 1, min_cut + 1
        elif part.network is not None:
            cut = part.network.cut(in_a[part.variables])
            frontier, min_cut = frontier + cut.frontier, min_cut + cut.min_cut
        else:
            return None
    return frontier, min_cut


def _part_bound(part: Part, in_a: Bools, generic: Int64s, ceiling: int) -> int:
    """A bound on the part's rank, or `ceiling`, which bounds the rank of every part.

    The recursion is no deeper than the number of parts that `take_apart` may cut out.
    """
    known = [ceiling]
    if (terms := int(generic[part.nodes].sum())) < SATURATED:
        known.append(terms)
    if terms > 1 and part.network is not None:
        known.append(part.network.cut(in_a[part.variables]).min_cut)
    elif terms > 1 and part.members:
        bounds = [_part_bound(member, in_a, generic, ceiling) for member in part.members]
        known.append(part.units * math.prod(bounds) if part.is_product else sum(bounds))
    return min(known)
