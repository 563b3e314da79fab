"""Peeling with cores that give nothing up, which finds the rank modulo the prime.

A plan expects the ranks of generic weights. Sparse weights, and ones that cancel, give lower ranks.
Their cores then often stay small all the way to the root.
"""

from __future__ import annotations

import math

from circuitcheck.limits import Budget
from circuitcheck.rank.peeling.cores import Core
from circuitcheck.rank.peeling.machine import Machine
from circuitcheck.rank.peeling.rule import SIDE_A, SIDE_B


class CoreTooLarge(Exception):
    """Something would have to be given up."""


def peel_without_loss(machine: Machine, cells: int, budget: Budget) -> None:
    """Reduce the whole tree, with cores of at most so many entries, or raise `CoreTooLarge`."""

    def require_room(*sizes: int) -> None:
        if math.prod(sizes) > cells:
            raise CoreTooLarge

    for node in machine.tree:
        require_room(*(node.tensor.shape if node.tensor else ()))
    stack = [(0, 0)]  # a node, and how many of its children are done
    while stack:
        number, done = stack.pop()
        node = machine.tree[number]
        budget.step("peeling")
        if done < len(node.children):
            stack += [(number, done + 1), (node.children[done], 0)]
        if not node.children:
            machine.probe(number, min(node.weights.shape))
        elif done == 1 and node.tensor is not None:
            require_room(*_sizes(machine, -1), node.units)
            machine.map(number)
        elif done > 1:
            a, b = (x * y for x, y in zip(_sizes(machine, -2), _sizes(machine, -1), strict=True))
            a, b = min(a, b * node.units), min(b, a * node.units)  # no more can be independent
            require_room(a, b, node.units)
            machine.join(a, b)
        else:
            continue
        _compress(machine)


def _sizes(machine: Machine, place: int) -> tuple[int, int]:
    core = machine.stack[place]
    assert isinstance(core, Core)
    return core.sizes


def _compress(machine: Machine) -> None:
    """Drop the probes that depend on the others, and peel if that is free."""
    sizes = _sizes(machine, -1)
    ranks = [machine.side_rank(side) if sizes[side] > 1 else 1 for side in (SIDE_A, SIDE_B)]
    machine.restrict(SIDE_A, *ranks)
    if min(ranks) > 1 and max(ranks) == min(ranks) * machine.span():
        machine.peel(ranks.index(max(ranks)))
