"""The circuit at 64 rows at once. A node's buffer is a tile of mantissas and one of exponents."""

from __future__ import annotations

from typing import Any

from circuitcheck._jit import compiled
from circuitcheck.engine.floating.schedule import ALIGN, MULTIPLY, OWN_SHIFT, READ
from circuitcheck.engine.floating.weights import ZERO_EXPONENT
from circuitcheck.engine.tiles import TILE
from circuitcheck.engine.vectors import (
    FLOATS,
    INTEGERS,
    constant,
    fill,
    fma,
    inline,
    load,
    operation,
    store,
)
from circuitcheck.ir.arrays import Floats, Int32s, Int64s

_BUFFER = 2 * TILE
_EXPONENT_BITS = 0x7FF << 52
_FACTORS_PER_RESCALE = 512  # each is at least 1/2

_add = operation(lambda builder, x, y: builder.fadd(x, y))
_times = operation(lambda builder, x, y: builder.fmul(x, y))
_add_product = operation(lambda builder, total, x, y: fma(builder, x, y, total))


def _larger(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", x, y), x, y)


_maximum = operation(_larger)


@operation
def _aligned(builder: Any, mantissa: Any, exponent: Any, top: Any) -> Any:
    """mantissa * 2^(exponent - top), where that power is at most 1, and 0 if it is too small."""
    shift = _larger(builder, builder.fsub(exponent, top), constant(-1023.0))
    biased = builder.bitcast(builder.fadd(shift, constant(1023 + 2.0**52)), INTEGERS)
    return builder.fmul(mantissa, builder.bitcast(builder.shl(biased, constant(52)), FLOATS))


def _exponent_field(builder: Any, value: Any) -> tuple[Any, Any]:
    field = builder.and_(builder.bitcast(value, INTEGERS), constant(_EXPONENT_BITS))
    return field, builder.icmp_unsigned("==", field, constant(0))


@operation
def _mantissa(builder: Any, value: Any) -> Any:
    field, is_zero = _exponent_field(builder, value)
    bits = builder.or_(builder.xor(builder.bitcast(value, INTEGERS), field), constant(1022 << 52))
    return builder.select(is_zero, constant(0.0), builder.bitcast(bits, FLOATS))


@operation
def _exponent(builder: Any, value: Any, scale: Any) -> Any:
    field, is_zero = _exponent_field(builder, value)
    # The field becomes a float by way of the low bits of 2^52, which AVX2 can do too.
    low = builder.or_(builder.lshr(field, constant(52)), constant(1075 << 52))
    own = builder.fsub(builder.bitcast(low, FLOATS), constant(1022 + 2.0**52))
    return builder.select(is_zero, constant(ZERO_EXPONENT), builder.fadd(scale, own))


@inline
def _keep(memory: int, buffer: int, value: Any, scale: Any) -> None:
    store(memory, buffer * _BUFFER, _mantissa(value))
    store(memory, buffer * _BUFFER + TILE, _exponent(value, scale))


@compiled
def run_tile(
    steps: Int64s,
    operands: Int32s,
    mantissas: Floats,
    exponents: Floats,
    scales: Floats,
    columns: Int32s,
    buffers: Floats,
    shared: Floats,
) -> None:
    """Run a `Schedule` on `columns[variable, row]`. `shared` holds a group's aligned children."""
    memory, terms = buffers.ctypes.data, shared.ctypes.data
    for step in range(len(steps)):
        action, buffer, start, end = steps[step, 0], steps[step, 1], steps[step, 2], steps[step, 3]
        if action >= READ:
            variable, first = action - READ, operands[start]
            for lane in range(TILE):
                value = columns[variable, lane]
                slot = start + value - first
                if value < 0:
                    mantissa, exponent = scales[step, 0], scales[step, 1]
                elif start <= slot < end:
                    mantissa, exponent = mantissas[slot], exponents[slot]
                else:
                    mantissa, exponent = 0.0, ZERO_EXPONENT
                buffers[buffer, 0, lane], buffers[buffer, 1, lane] = mantissa, exponent
        elif action == MULTIPLY:
            total, scale = fill(1.0), fill(0.0)
            for slot in range(start, end):
                total = _times(total, load(memory, operands[slot] * _BUFFER))
                scale = _add(scale, load(memory, operands[slot] * _BUFFER + TILE))
                if (slot + 1) % _FACTORS_PER_RESCALE == 0:
                    total, scale = _mantissa(total), _exponent(total, scale)
            _keep(memory, buffer, total, scale)
        elif action == OWN_SHIFT:
            total, scale = fill(0.0), fill(ZERO_EXPONENT)
            for slot in range(start, end):
                below = load(memory, operands[slot] * _BUFFER + TILE)
                scale = _maximum(scale, _add(below, fill(exponents[slot])))
            for slot in range(start, end):
                place = operands[slot] * _BUFFER
                below = _add(load(memory, place + TILE), fill(exponents[slot]))
                term = _aligned(load(memory, place), below, scale)
                total = _add_product(total, term, fill(mantissas[slot]))
            _keep(memory, buffer, total, scale)
        else:
            if action == ALIGN:
                scale = fill(ZERO_EXPONENT)
                for slot in range(start, end):
                    scale = _maximum(scale, load(memory, operands[slot] * _BUFFER + TILE))
                store(terms, 0, scale)
                for slot in range(start, end):
                    place = operands[slot] * _BUFFER
                    term = _aligned(load(memory, place), load(memory, place + TILE), scale)
                    store(terms, (1 + slot - start) * TILE, term)
            total = fill(0.0)
            for slot in range(start, end):
                term = load(terms, (1 + slot - start) * TILE)
                total = _add_product(total, term, fill(mantissas[slot]))
            _keep(memory, buffer, total, _add(load(terms, 0), fill(scales[step, 1])))
