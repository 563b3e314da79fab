"""Peeling with cores alone, steered by their true ranks.

A plan expects the ranks of generic weights. Sparse weights, and ones that cancel, give lower ranks.
Their cores then stay smaller than a plan would dare to hope, and often nothing has to be given up.
"""

from __future__ import annotations

import math

from circuitcheck.limits import Budget
from circuitcheck.rank.peeling.cores import Core
from circuitcheck.rank.peeling.machine import Machine
from circuitcheck.rank.peeling.rule import SIDE_A, SIDE_B
from circuitcheck.rank.peeling.tree import Tree


def fits(tree: Tree, cells: int) -> bool:
    """Whether cores of so many entries can hold what each tensor hands upwards."""
    return all(math.prod(node.tensor.shape) <= cells for node in tree if node.tensor is not None)


def peel_greedily(machine: Machine, cells: int, budget: Budget) -> bool:
    """Reduce the whole tree. True means that the bound is the rank modulo the prime."""
    tree, is_exact = machine.tree, True
    stack = [(0, 0)]  # a node, and how many of its children are done
    while stack:
        number, done = stack.pop()
        node = tree[number]
        budget.step("peeling")
        if not node.children:
            machine.probe(number, min(node.weights.shape))
        elif done and node.tensor is not None:
            is_exact &= _make_room(machine, cells // node.units)
            machine.map(number)
        elif done > 1:
            is_exact &= _join(machine, cells // node.units)
        if done < len(node.children):
            stack += [(number, done + 1), (node.children[done], 0)]
        if not node.children or done > (node.tensor is None):
            _compress(machine)
    return is_exact


def _sizes(machine: Machine, place: int = -1) -> tuple[int, int]:
    core = machine.stack[place]
    assert isinstance(core, Core)
    return core.sizes


def _compress(machine: Machine) -> None:
    """Drop probes that depend on the others, and peel if that is free. No rank changes."""
    if _sizes(machine) == (1, 1):
        return
    ranks = [
        machine.side_rank(side) if _sizes(machine)[side] > 1 else 1 for side in (SIDE_A, SIDE_B)
    ]
    machine.restrict(SIDE_A, *ranks)
    if min(ranks) > 1 and max(ranks) == min(ranks) * machine.span():
        machine.peel(ranks.index(max(ranks)))


def _make_room(machine: Machine, pairs: int) -> bool:
    """Peel the last core if it has more pairs of probes than this. True if it had no more."""
    sizes = _sizes(machine)
    if math.prod(sizes) <= pairs:
        return True
    machine.peel(sizes.index(max(sizes)))
    _compress(machine)
    return False


def _join(machine: Machine, pairs: int) -> bool:
    """Join the last two cores, in so many pairs of probes. True if that is all of them."""
    is_exact = True
    for _ in range(2):
        if math.prod(_sizes(machine, -2)) > math.prod(_sizes(machine)):
            machine.swap()
        is_exact &= _make_room(machine, pairs // math.prod(_sizes(machine, -2)))
    a, b = (x * y for x, y in zip(_sizes(machine, -2), _sizes(machine), strict=True))
    a, b = min(a, b * machine.units), min(b, a * machine.units)
    is_exact &= a * b <= pairs
    while a * b > max(pairs, 1):
        a, b = (a, b // 2) if 1 < b <= a or a == 1 else (a // 2, b)
    machine.join(a, b)
    return is_exact
