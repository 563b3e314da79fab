"""The backward pass: the adjoint of a value is the derivative of the output by it.

`shorten` uses it in the *linear case*. If no mixed term multiplies two values that both read B, the
output is the sum, over B's frontier values h, of h times its adjoint. The adjoints read A alone.
That leaves a single mixed value, so k probes a side cost k passes over the circuit, and not k^2.
Prefix cuts of chains and cuts at a node of the vtree are like this.

On other cuts the same holds from the output down to the first such terms. They and all below them
are the *core*, which stays as it is, and whose top values join the frontier.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from circuitcheck.engine.program.program import MIXED, A, B, Program, needed_by, terms_of
from circuitcheck.ir.arrays import Bools, Indices, Int32s, Int64s
from circuitcheck.ir.weights import ONE


class Backward(NamedTuple):
    """`terms` compute the adjoint of each of `carriers`. `adjoint` maps a value to its adjoint."""

    terms: Int32s
    carriers: Indices
    adjoint: Int32s


def backward(program: Program, uses: Int32s, first_number: int) -> Backward:
    """The terms that hand adjoints down, as new values from `first_number` on.

    Each row (target, coefficient, carrier) of `uses` says that the target holds the coefficient
    times the carrier, and has a larger number. A target that nothing uses has the adjoint 1.
    """
    targets, coefficients, carriers = uses[np.argsort(-uses[:, 2], kind="stable")].T
    distinct = carriers[np.flatnonzero(np.diff(carriers, prepend=-1))]
    adjoint = np.full(targets.max(initial=ONE) + 1, ONE, np.int32)
    adjoint[distinct] = first_number + np.arange(len(distinct))
    terms = terms_of(adjoint[carriers], program.transposed(coefficients), adjoint[targets])
    return Backward(terms, distinct, adjoint)


def both_uses(program: Program) -> Int32s:
    """Each term as a use of its second factor, and as a use of its first."""
    return np.vstack([program.terms, program.terms[:, [0, 2, 1]]])


def shorten(program: Program) -> Program:
    """An equal program with as little mixed work as one backward pass can leave."""
    is_mixed = program.sides[program.terms[:, 0]] == MIXED
    mixed = program.terms.compress(is_mixed, axis=0)
    work = None if program.units is None else program.work(mixed)
    choices = [(*_core(program, mixed, work, side), side) for side in (A, B)]
    work_left, in_core, side = min(choices, key=lambda choice: choice[0])
    if work_left >= (len(mixed) if work is None else work.sum()):
        return program
    is_top = is_mixed & ~in_core[program.terms[:, 0]]
    kept, top = program.terms.compress(~is_top, axis=0), program.terms.compress(is_top, axis=0)
    return _with_adjoints(program, kept, top, in_core, side)


def _core(program: Program, mixed: Int32s, work: Int64s | None, side: int) -> tuple[int, Bools]:
    """How much mixed work would be left, and the values that must be computed as they are."""
    reads = program.sides[mixed[:, 1:]] & side != 0
    in_core = needed_by(mixed, mixed[reads[:, 0] & reads[:, 1], 0], len(program.sides))
    in_core |= program.sides != MIXED
    is_top = ~in_core[mixed[:, 0]]
    on_frontier = np.zeros_like(in_core)
    on_frontier[mixed[:, 1:][reads & is_top[:, None]]] = True
    on_frontier[ONE] = (is_top & ~reads[:, 0] & ~reads[:, 1]).any()
    on_frontier &= in_core
    if work is None or program.units is None:
        return int(np.count_nonzero(~is_top) + np.count_nonzero(on_frontier)), in_core
    return int(work[~is_top].sum() + program.units[on_frontier].sum()), in_core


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
    free_terms = terms_of(free_values, coefficients[free], carriers[free])
    coefficients[free], carriers[free] = free_values, ONE

    first_adjoint = len(program.sides) + len(free)
    down = backward(program, terms_of(targets, coefficients, carriers), first_adjoint)
    frontier = down.carriers[in_core[down.carriers]]
    output_terms = terms_of(first_adjoint + len(down.carriers), down.adjoint[frontier], frontier)
    new_sides = np.full(len(free) + len(down.carriers) + 1, MIXED ^ side, np.uint8)
    new_sides[-1] = MIXED
    return program.extended(
        np.concatenate([kept, free_terms, down.terms, output_terms]),
        new_sides,
        np.concatenate([targets[free], down.carriers, [ONE]]),
    )
