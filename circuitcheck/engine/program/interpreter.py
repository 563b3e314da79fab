"""Run a tape a step at a time, in any arithmetic. Each step works on whole arrays of lanes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol, TypeVar, cast

from circuitcheck.engine.program.operators import Lookup, Matrix, Operator, Repeat
from circuitcheck.engine.program.schedule import PENDING, SCALAR, Tape
from circuitcheck.ir.weights import ONE
from circuitcheck.limits import UNLIMITED, Budget

V = TypeVar("V")

_STAGE = "evaluating the circuit"
_STEPS_PER_LOOK, _MANY_WEIGHTS = 64, 1 << 12  # the budget is asked before any long step
_THE_NUMBER_ONE = 4 * ONE + SCALAR


class Arithmetic(Protocol[V]):
    """Sums and products of values, which broadcast. Neither changes an operand."""

    def times(self, x: V, y: V) -> V: ...

    def plus(self, x: V, y: V) -> V: ...


class LayerArithmetic(Arithmetic[V], Protocol[V]):
    """An arithmetic whose values have units on their first axis."""

    one: V

    def lookup(self, operator: Lookup, probes: Any) -> V: ...

    def weighted(self, operator: Matrix, x: V) -> V: ...

    def repeated(self, operator: Repeat, x: V) -> V: ...

    def dot(self, x: V, y: V, units: int) -> V:
        """The product of two values of so many units, added up over them."""


def interpret(
    tape: Tape,
    arithmetic: Arithmetic[V],
    constants: Sequence[V] | Any,
    rows: Sequence[V] | Any = (),
    columns: Sequence[V] | Any = (),
    inputs: Sequence[Any] | Any = (),
    budget: Budget = UNLIMITED,
) -> list[V]:
    """The tape's exports. `rows` and `columns` are those of sides A and B, for the mixed tape."""
    buffers: list[Any] = [*inputs] + [None] * (tape.buffer_count - len(inputs))
    sources = (constants, rows, columns, buffers)
    layered = cast(LayerArithmetic[V], arithmetic)  # which it is, if the tape has a step for one
    total = None
    for step, (buffer, first, second) in enumerate(tape.steps.tolist()):
        x, y = sources[first & 3][first >> 2], sources[second & 3][second >> 2]
        is_long = isinstance(x, Lookup | Matrix) and x.tensor.values.size >= _MANY_WEIGHTS
        if is_long or step % _STEPS_PER_LOOK == 0:
            budget.step(_STAGE, step, len(tape.steps))
        if step in tape.dots:
            term = layered.dot(x, y, tape.dots[step])
        elif isinstance(x, Lookup | Matrix | Repeat):
            term = _applied(layered, x, y)
        elif _THE_NUMBER_ONE in (first, second):
            term = y if first == _THE_NUMBER_ONE else x
        else:
            term = arithmetic.times(x, y)
        total = term if total is None else arithmetic.plus(total, term)
        if buffer != PENDING:
            buffers[buffer], total = total, None
    return [buffers[buffer] for buffer in tape.exports.tolist()]


def layer_constants(
    arithmetic: LayerArithmetic[V], operators: Sequence[Operator], tape: Tape | None = None
) -> list[Any]:
    """The constants of a layered program, and then the exports of its constant tape."""
    constants = [arithmetic.one, None, *operators]  # the first operator has an even number
    return constants if tape is None else constants + interpret(tape, arithmetic, constants)


def _applied(arithmetic: LayerArithmetic[V], operator: Operator, x: V) -> V:
    if isinstance(operator, Lookup):
        return arithmetic.lookup(operator, x)
    if isinstance(operator, Matrix):
        return arithmetic.weighted(operator, x)
    return arithmetic.repeated(operator, x)
