"""The linear case: an output that is affine in the values that one side hands upwards.

If no mixed term multiplies two values that both read B, the output is the sum, over B's frontier
values h, of h times its adjoint. The adjoints read A alone, and one backward pass finds them all.
That leaves a single mixed value, so k probes a side cost k passes over the circuit, and not k^2.
Prefix cuts of chains and cuts at a node of the vtree are like this.

On other cuts the same holds from the output down to the first such terms. They and all below them
are the *core*, which stays as it is, and whose top values join the frontier.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from circuitcheck.engine.program.lower import MIXED, A, B, Program, needed_by
from circuitcheck.ir.arrays import Bools, Indices, Int32s
from circuitcheck.ir.weights import ONE


def shorten(program: Program) -> Program:
    """An equal program with as few mixed terms as one backward pass can leave."""
    is_mixed = program.sides[program.terms[:, 0]] == MIXED
    mixed = program.terms.compress(is_mixed, axis=0)
    choices = [(*_core(program, mixed, side), side) for side in (A, B)]
    terms_left, in_core, side = min(choices, key=lambda choice: choice[0])
    if terms_left >= len(mixed):
        return program
    is_top = is_mixed & ~in_core[program.terms[:, 0]]
    kept, top = program.terms.compress(~is_top, axis=0), program.terms.compress(is_top, axis=0)
    return _with_adjoints(program, kept, top, in_core, side)


def _core(program: Program, mixed: Int32s, side: int) -> tuple[int, Bools]:
    """How many mixed terms would be left, and the values that must be computed as they are."""
    reads = program.sides[mixed[:, 1:]] & side != 0
    in_core = needed_by(mixed, mixed[reads[:, 0] & reads[:, 1], 0], len(program.sides))
    in_core |= program.sides != MIXED
    is_top = ~in_core[mixed[:, 0]]
    on_frontier = np.zeros_like(in_core)
    on_frontier[mixed[:, 1:][reads & is_top[:, None]]] = True
    on_frontier[ONE] = (is_top & ~reads[:, 0] & ~reads[:, 1]).any()
    return int(np.count_nonzero(~is_top) + np.count_nonzero(on_frontier & in_core)), in_core


def _with_adjoints(
    program: Program, kept: Int32s, top: Int32s, in_core: Bools, side: int
) -> Program:
    # Each term is coefficient * carrier, where only the carrier may read `side`.
    targets, coefficients, carriers = top[:, 0], top[:, 1].copy(), top[:, 2].copy()
    swapped = program.sides[coefficients] & side != 0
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

    frontier = distinct[in_core[distinct]]
    output = np.full(len(frontier), first_adjoint + len(distinct))
    new_sides = np.full(len(free) + len(distinct) + 1, MIXED ^ side, np.uint8)
    new_sides[-1] = MIXED
    return replace(
        program,
        sides=np.concatenate([program.sides, new_sides]),
        terms=np.concatenate(
            [kept, free_terms, backward, _terms(output, adjoint[frontier], frontier)]
        ),
    )


def _terms(values: Indices, x: Indices, y: Indices) -> Int32s:
    return np.stack([values, x, y], axis=1, dtype=np.int32)
