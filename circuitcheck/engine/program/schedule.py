"""A program scheduled for running: a tape for each side, with buffers reused by liveness."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from circuitcheck._jit import array_loop
from circuitcheck.engine.modular.residues import multiply, reduce
from circuitcheck.engine.program.lower import CONSTANT, MIXED, A, B, Program
from circuitcheck.ir.arrays import Bytes, Floats, Int32s
from circuitcheck.limits import UNLIMITED, Budget

# An operand is 4 * index + source. Its source is a scalar, a value that side A or side B hands to
# the mixed tape, or one of the tape's own buffers.
SCALAR, ROW, COLUMN, BUFFER = CONSTANT, A, B, MIXED

PENDING = -1
"""In place of a buffer: the sum has more terms."""

_KEPT = np.iinfo(np.int32).max


@dataclass(frozen=True, eq=False)
class Tape:
    """Each row (buffer, x, y) of `steps` adds x * y to a running sum, then stores it or goes on.

    The side's inputs start in the first buffers, and `exports` names the buffers that hold what
    other tapes need at the end. The mixed tape has no inputs, and exports the output.
    """

    side: int
    steps: Int32s
    buffer_count: int
    input_variables: Int32s
    input_values: Int32s
    exports: Int32s

    def is_one_sum(self) -> bool:
        return bool((self.steps[:-1, 0] == PENDING).all())


def schedule(program: Program) -> list[Tape]:
    """The tapes for constants, side A, side B and mixed values, indexed by side."""
    sides, terms = program.sides, program.terms
    last_use = np.full(len(sides), -1, np.int32)
    _find_last_uses(terms, sides, last_use)
    last_use[program.output] = _KEPT

    # How other tapes name a value. What the constant tape exports follows the scalars.
    foreign = np.arange(len(sides), dtype=np.int32) * 4 + SCALAR
    is_export = last_use == _KEPT
    is_export[: program.scalar_count] = False
    buffer_of = np.full(len(sides), -1, np.int32)
    term_sides = sides[terms[:, 0]]
    tapes = []
    for side in (CONSTANT, A, B, MIXED):
        inputs = np.flatnonzero(program.input_sides == side)
        buffer_of[program.scalar_count + inputs] = np.arange(len(inputs))
        steps = terms.compress(term_sides == side, axis=0)
        times = np.flatnonzero(term_sides == side).astype(np.int32)
        count = _assign_buffers(steps, times, last_use, foreign, buffer_of, len(inputs))
        exports = np.flatnonzero(is_export & (sides == side))
        first = program.scalar_count if side == CONSTANT else 0
        foreign[exports] = (first + np.arange(len(exports))) * 4 + side
        variables, values = program.input_variables[inputs], program.input_values[inputs]
        tapes.append(Tape(side, steps, int(count), variables, values, buffer_of[exports]))
        buffer_of[:] = -1
    return tapes


@array_loop
def _find_last_uses(terms: Int32s, sides: Bytes, last_use: Int32s) -> None:
    for term in range(len(terms)):
        for factor in (terms[term, 1], terms[term, 2]):
            same_tape = sides[factor] == sides[terms[term, 0]]
            last_use[factor] = max(last_use[factor], term) if same_tape else _KEPT


@array_loop
def _assign_buffers(
    steps: Int32s, times: Int32s, last_use: Int32s, foreign: Int32s, buffer_of: Int32s, count: int
) -> int:
    """Rewrite one side's terms as steps, in place, and return the number of buffers."""
    free, free_count = np.empty(count + len(steps), np.int32), 0
    for step in range(len(steps)):
        x, y = steps[step, 1], steps[step, 2]
        for column in (1, 2):
            factor = steps[step, column]
            own = buffer_of[factor]
            steps[step, column] = foreign[factor] if own < 0 else 4 * own + BUFFER
            if own >= 0 and last_use[factor] == times[step] and (column == 1 or x != y):
                free[free_count] = own  # a stack, since the latest is likeliest to be in cache
                free_count += 1
        value = steps[step, 0]
        if step + 1 < len(steps) and steps[step + 1, 0] == value:
            steps[step, 0] = PENDING
        elif free_count:
            free_count -= 1
            steps[step, 0] = buffer_of[value] = free[free_count]
        else:
            steps[step, 0] = buffer_of[value] = count
            count += 1
    return count


def interpret(
    tape: Tape,
    prime: int | None,
    scalars: Floats,
    rows: Floats,
    columns: Floats,
    inputs: Floats,
    budget: Budget = UNLIMITED,
) -> list[Floats]:
    """Run a tape in NumPy, and return its exports. The first axis of each array picks a value.

    Without a prime, the arithmetic is that of plain floats.
    """
    buffers = [*inputs] + [scalars[:0]] * (tape.buffer_count - len(inputs))
    sources = (scalars[:, None], rows, columns, buffers)
    total = None
    for buffer, first, second in budget.through("running a tape", tape.steps.tolist()):
        x, y = sources[first & 3][first >> 2], sources[second & 3][second >> 2]
        if prime is None:
            total = x * y if total is None else total + x * y
        else:
            term = multiply(x, y, prime)
            total = term if total is None else reduce(total + term, prime)
        if buffer != PENDING:
            buffers[buffer], total = total, None
    return [buffers[buffer] for buffer in tape.exports.tolist()]
