"""Compiled modular arithmetic on tiles of 64 residues. Importing this module starts numba.

Kernels that call each other stay in this one file: numba's cache misses edits to any other.

For residues x and y, h = x * y is rounded, but fma(x, y, -h) is exactly what the rounding lost.
With q the whole number nearest h / p, fma(-q, p, h) is exact too, and the two add to x y - q p.
For p < 2^50 the rounding of q is off by at most 1/16, so that is at most 9p/16 in size, and a
running sum stays below 2^53, and exact, for 13 terms after each reduction.

A tile is one LLVM vector: left to vectorise loops alone, the compiler keeps sums in memory. Inner
loops take addresses, since numba counts references to arrays there at four times the work's cost.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, register_model

from circuitcheck._jit import compiled
from circuitcheck.engine.modular.residues import Residues
from circuitcheck.ir.arrays import Int32s, Int64s

# These repeat constants of other modules, so that changing one here refreshes the cache.
_EDGE, _TILE = 8, 64
_SCALAR, _ROW, _COLUMN = range(3)

_TERMS_PER_REDUCTION = 12
_ROUNDER = 1.5 * 2.0**52  # adding this rounds to a whole number

_VECTOR = ir.VectorType(ir.DoubleType(), _TILE)
_tile = type("_TileType", (types.Type,), {})("tile")
register_model(type(_tile))(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
_inline: Callable[[Any], Any] = numba.njit(inline="always")
_intrinsic: Callable[[Any], Any] = intrinsic


def _spread(builder: Any, vector: Any, picks: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), _TILE), picks)
    return builder.shuffle_vector(vector, vector, mask)


def _pointer(builder: Any, address: Any, place: Any, width: int) -> Any:
    start = builder.inttoptr(address, ir.DoubleType().as_pointer())
    vector = ir.VectorType(ir.DoubleType(), width)
    return builder.bitcast(builder.gep(start, [place]), vector.as_pointer())


def _loader(picks: list[int]) -> Any:
    """A function of (address, place) that fills lane i of a tile from `place + picks[i]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = _pointer(builder, args[0], args[1], max(picks) + 1)
        return _spread(builder, builder.load(pointer, align=8), picks)

    return _intrinsic(lambda typing, address, place: (_tile(types.uintp, types.intp), generate))


_load = _loader(list(range(_TILE)))
_load_scalar = _loader([0] * _TILE)
_load_rows = _loader([lane // _EDGE for lane in range(_TILE)])
_load_columns = _loader([lane % _EDGE for lane in range(_TILE)])


@_intrinsic
def _store(typing: Any, address: Any, place: Any, tile: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(builder, args[0], args[1], _TILE), align=8)

    return types.void(types.uintp, types.intp, _tile), generate


@_intrinsic
def _fill(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), args[0], ir.IntType(32)(0))
        return _spread(builder, first, [0] * _TILE)

    return _tile(types.float64), generate


def _fma(builder: Any, x: Any, y: Any, z: Any) -> Any:
    signature = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    fma = cgutils.get_or_insert_function(builder.module, signature, f"llvm.fma.v{_TILE}f64")
    return builder.call(fma, [x, y, z])


def _remainder(builder: Any, value: Any, prime: Any, reciprocal: Any) -> Any:
    rounder = _VECTOR([_ROUNDER] * _TILE)
    quotient = builder.fsub(_fma(builder, value, reciprocal, rounder), rounder)
    return _fma(builder, builder.fneg(quotient), prime, value)


@_intrinsic
def _reduce(typing: Any, value: Any, prime: Any, reciprocal: Any) -> Any:
    return _tile(*[_tile] * 3), lambda context, builder, signature, args: _remainder(builder, *args)


@_intrinsic
def _add_product(typing: Any, total: Any, x: Any, y: Any, prime: Any, reciprocal: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total, x, y, prime, reciprocal = args
        high = builder.fmul(x, y)
        low = _fma(builder, x, y, builder.fneg(high))
        return builder.fadd(total, builder.fadd(_remainder(builder, high, prime, reciprocal), low))

    return _tile(*[_tile] * 5), generate


@_inline
def _operand(code: int, scalars: int, rows: int, columns: int, own: int) -> Any:
    source, index = code & 3, code >> 2
    if source == _SCALAR:
        return _load_scalar(scalars, index)
    if source == _ROW:
        return _load_rows(rows, index * _EDGE)
    if source == _COLUMN:
        return _load_columns(columns, index * _EDGE)
    return _load(own, index * _TILE)


@_inline
def _run(steps: Int32s, prime: float, scalars: int, rows: int, columns: int, own: int) -> None:
    p, reciprocal = _fill(prime), _fill(1 / prime)
    total, terms = _fill(0.0), 0
    for step in range(len(steps)):
        x = _operand(steps[step, 1], scalars, rows, columns, own)
        y = _operand(steps[step, 2], scalars, rows, columns, own)
        total = _add_product(total, x, y, p, reciprocal)
        terms += 1
        if steps[step, 0] >= 0:
            _store(own, steps[step, 0] * _TILE, _reduce(total, p, reciprocal))
            total, terms = _fill(0.0), 0
        elif terms == _TERMS_PER_REDUCTION:
            total, terms = _reduce(total, p, reciprocal), 0


@compiled
def run_side(
    steps: Int32s,
    exports: Int32s,
    prime: float,
    scalars: Residues,
    inputs: Residues,
    buffers: Residues,
    out: Residues,
) -> None:
    """Run a side's tape on `inputs[probe, input]`, into `out[probe // 8, export, probe % 8]`."""
    for first in range(0, len(inputs), _TILE):
        count = min(_TILE, len(inputs) - first)
        for index in range(inputs.shape[1]):
            for lane in range(_TILE):
                buffers[index, lane] = inputs[first + lane, index] if lane < count else 0.0
        _run(steps, prime, scalars.ctypes.data, 0, 0, buffers.ctypes.data)
        for group in range((count + _EDGE - 1) // _EDGE):
            for index in range(len(exports)):
                for lane in range(_EDGE):
                    value = buffers[exports[index], group * _EDGE + lane]
                    out[first // _EDGE + group, index, lane] = value


@compiled
def run_mixed(
    steps: Int32s,
    prime: float,
    scalars: Residues,
    rows: Residues,
    columns: Residues,
    buffers: Residues,
    out: Residues,
) -> None:
    """Run the mixed tape on each pair of 8 row probes and 8 column probes, from `run_side`."""
    result = buffers[steps[-1, 0]]
    for i in range(len(rows)):
        for j in range(len(columns)):
            row, column = rows[i].ctypes.data, columns[j].ctypes.data
            _run(steps, prime, scalars.ctypes.data, row, column, buffers.ctypes.data)
            for lane in range(_TILE):
                out[i * _EDGE + lane // _EDGE, j * _EDGE + lane % _EDGE] = result[lane]


@_inline
def _inverse(value: float, prime: float) -> float:
    old, new, old_factor, factor = int(prime), int(value) % int(prime), 0, 1
    while new:
        quotient = old // new
        old, new = new, old - quotient * new
        old_factor, factor = factor, old_factor - quotient * factor
    return float(old_factor)  # Euclid leaves it no larger than p / 2


@_inline
def _combine(
    row: Residues, keep: float, other: Residues, times: float, start: int, p: float
) -> None:
    """row = keep * row + times * other, from the tile that holds `start`. `keep` is 0 or 1."""
    prime, reciprocal, factor = _fill(p), _fill(1 / p), _fill(times)
    for place in range(start - start % _TILE, len(row), _TILE):
        total = _load(row.ctypes.data, place) if keep else _fill(0.0)
        total = _add_product(total, factor, _load(other.ctypes.data, place), prime, reciprocal)
        _store(row.ctypes.data, place, _reduce(total, prime, reciprocal))


@compiled
def reduce_panel(
    matrix: Residues, first: int, last: int, rank: int, prime: float, order: Int64s, found: Int64s
) -> int:
    """Bring rows `first` to `last` to reduced echelon form, and return how many pivots they hold.

    The columns before `rank` are done with, and hold nothing of meaning. Columns are swapped, as
    `order` records, so that the new pivots come next; their rows are written to `found`.
    """
    count = 0
    for row in range(first, last):
        pivot = column = rank + count
        while column < matrix.shape[1] and matrix[row, column] == 0:
            column += 1
        if column == matrix.shape[1]:
            continue
        if column != pivot:
            order[pivot], order[column] = order[column], order[pivot]
            for i in range(first, len(matrix)):
                matrix[i, pivot], matrix[i, column] = matrix[i, column], matrix[i, pivot]
        _combine(matrix[row], 0, matrix[row], _inverse(matrix[row, pivot], prime), pivot, prime)
        for other in range(first, last):
            if other != row and matrix[other, pivot] != 0:
                _combine(matrix[other], 1, matrix[row], -matrix[other, pivot], pivot, prime)
        found[count] = row
        count += 1
    return count


@compiled
def subtract_panel(rows: Residues, panel: Residues, rank: int, prime: float) -> None:
    """Clear the new pivots' columns from `rows`. `panel[tile, pivot]` is a pivot row's end."""
    p, reciprocal = _fill(prime), _fill(1 / prime)
    count, width = panel.shape[1], rows.shape[1]
    factors = np.empty((len(rows), count))
    for row in range(len(rows)):
        for pivot in range(count):
            factors[row, pivot] = -rows[row, rank + pivot]
    for tile in range(len(panel)):
        column = width - (len(panel) - tile) * _TILE
        for row in range(len(rows)):
            total = _load(rows.ctypes.data, row * width + column)
            for start in range(0, count, _TERMS_PER_REDUCTION):
                for pivot in range(start, min(start + _TERMS_PER_REDUCTION, count)):
                    factor = _load_scalar(factors.ctypes.data, row * count + pivot)
                    values = _load(panel.ctypes.data, (tile * count + pivot) * _TILE)
                    total = _add_product(total, factor, values, p, reciprocal)
                total = _reduce(total, p, reciprocal)
            _store(rows.ctypes.data, row * width + column, total)
