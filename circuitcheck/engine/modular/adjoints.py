"""The linear case: an output that is affine in the values that one side hands upwards.

If no mixed term multiplies two values that both read B, the output is the sum, over B's frontier
values h, of h times its adjoint. The adjoints read A alone, and one backward pass finds them all.
That leaves a single mixed value, so k probes a side cost k passes over the circuit, and not k^2.
Prefix cuts of chains and cuts at a node of the vtree are like this.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from circuitcheck.engine.modular.program import MIXED, A, B, Program
from circuitcheck.ir.arrays import Bools, Bytes, Indices, Int32s
from circuitcheck.ir.weights import ONE


def shorten(program: Program) -> Program:
    """An equal program with one mixed value where that is possible, and otherwise this one."""
    is_mixed = program.sides[program.terms[:, 0]] == MIXED
    mixed = program.terms.compress(is_mixed, axis=0)
    if mixed[0, 0] == program.output:
        return program
    factor_sides = program.sides[mixed[:, 1:]]
    shared = np.bitwise_or.reduce(factor_sides[:, 0] & factor_sides[:, 1])
    linear_in = [side for side in (A, B) if not shared & side]
    if not linear_in:
        return program
    # Mixed values are shallow where both sides qualify, and the narrower frontier is cheaper.
    side = min(linear_in, key=lambda side: _frontier_size(program, mixed, factor_sides == side))
    one_sided = program.terms.compress(~is_mixed, axis=0)
    return _with_adjoints(program, one_sided, mixed, factor_sides, side)


def _frontier_size(program: Program, mixed: Int32s, on_side: Bools) -> int:
    seen = np.zeros(len(program.sides), np.bool_)
    seen[mixed[:, 1:][on_side]] = True
    return int(np.count_nonzero(seen))


def _with_adjoints(
    program: Program, one_sided: Int32s, mixed: Int32s, factor_sides: Bytes, side: int
) -> Program:
    # Each term is coefficient * carrier, where only the carrier may read `side`.
    targets, coefficients, carriers = mixed[:, 0], mixed[:, 1].copy(), mixed[:, 2].copy()
    swapped = factor_sides[:, 0] & side != 0
    coefficients[swapped], carriers[swapped] = carriers[swapped], coefficients[swapped]

    # A term that does not read `side` at all is the coefficient of the carrier 1.
    free = np.flatnonzero(program.sides[carriers] & side == 0)
    free_values = len(program.sides) + np.arange(len(free))
    free_terms = _terms(free_values, coefficients[free], carriers[free])
    coefficients[free], carriers[free] = free_values, ONE

    # Parents have larger numbers than their children, so descending order is a backward pass.
    order = np.argsort(-carriers, kind="stable")
    targets, coefficients, carriers = targets[order], coefficients[order], carriers[order]
    distinct = carriers[np.flatnonzero(np.diff(carriers, prepend=-1))]
    first_adjoint = len(program.sides) + len(free)
    adjoint = np.full(len(program.sides), ONE, np.int32)  # the output's own adjoint is 1
    adjoint[distinct] = first_adjoint + np.arange(len(distinct))
    backward = _terms(adjoint[carriers], coefficients, adjoint[targets])

    frontier = distinct[program.sides[distinct] != MIXED]
    output = np.full(len(frontier), first_adjoint + len(distinct))
    new_sides = np.full(len(free) + len(distinct) + 1, MIXED ^ side, np.uint8)
    new_sides[-1] = MIXED
    return replace(
        program,
        sides=np.concatenate([program.sides, new_sides]),
        terms=np.concatenate(
            [one_sided, free_terms, backward, _terms(output, adjoint[frontier], frontier)]
        ),
    )


def _terms(values: Indices, x: Indices, y: Indices) -> Int32s:
    return np.stack([values, x, y], axis=1, dtype=np.int32)
