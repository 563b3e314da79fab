"""The generic rank of a function with parameters: its rank at all but special values of them.

The rank at any point is a lower bound. At a random point it is the generic rank, unless the point
is a root of a minor. Upper bounds must hold at every point, so they come from the shape alone, or
from elimination over the polynomials.
"""

from __future__ import annotations

import math
from contextlib import suppress
from fractions import Fraction
from random import Random
from typing import TypeAlias

from circuitcheck.engine.exact import Integers
from circuitcheck.engine.program.program import A, B
from circuitcheck.engine.symbolic import Polynomials, output_degree, substitute_keeping_support
from circuitcheck.errors import LimitError
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.polynomials import ANSWER, Ring
from circuitcheck.ir.sympy_bridge import Symbolic, to_sympy
from circuitcheck.limits import MAX_MATRIX_SIDE, MAX_SYMBOLIC_RANK_CELLS, Budget, OutOfTime
from circuitcheck.rank.cut_matrix import CutMatrix
from circuitcheck.rank.minors import PolynomialMatrix
from circuitcheck.rank.options import RankOptions

Drops: TypeAlias = tuple[tuple[Symbolic, ...], ...]

_DROP_WORK = 10_000_000


def at_random_point(
    circuit: Circuit, is_conditional: bool, options: RankOptions, random: Random
) -> tuple[Circuit, Fraction]:
    """The circuit at random values of its parameters, and the chance that they lower its rank."""
    # Schwartz-Zippel. No search looks at a minor past the limit on a matrix, and factors'
    # degrees add. Clearing a conditional's denominators multiplies by the size once more.
    degree = (MAX_MATRIX_SIDE + 1) ** (2 if is_conditional else 1)
    degree *= math.ceil(output_degree(circuit._scalars())) + 1
    bits = math.ceil(8 * degree / options.error).bit_length()
    while True:
        options.budget.step("choosing values of the parameters")
        point = {name: Fraction(random.getrandbits(bits)) for name in circuit.parameters}
        if (numeric := substitute_keeping_support(circuit, point)) is not None:
            return numeric, Fraction(2 * degree, 1 << bits)  # 2, as some points are redrawn


def of_circuit(matrix: CutMatrix, budget: Budget) -> PolynomialMatrix:
    """A circuit's matrix of polynomials, eliminated. Raises `LimitError` if it is too large."""
    _require_size(matrix.cells)
    semiring, width = Polynomials(matrix.circuit), matrix.shape[1]
    cells = semiring.table(matrix.axes[A] + matrix.axes[B], budget)
    rows = [cells[start : start + width] for start in range(0, len(cells), width)]
    return PolynomialMatrix(rows, semiring.ring, budget)


def of_table(entries: Integers, names: list[str], budget: Budget) -> PolynomialMatrix:
    """The same, for a table whose entries are polynomials in `names`."""
    _require_size(entries.size)
    ring = Ring(names, ANSWER)
    return PolynomialMatrix([list(map(ring.of, row)) for row in entries], ring, budget)


def drops(matrix: PolynomialMatrix) -> Drops | None:
    """`RankResult.drops_where`, or None if that takes too much work."""
    with suppress(LimitError, OutOfTime):
        if (systems := matrix.drops(matrix.budget.at_most_work(_DROP_WORK))) is not None:
            return tuple(tuple(to_sympy(matrix.ring.weight(f)) for f in s) for s in systems)
    return None


def _require_size(cells: int) -> None:
    if cells > MAX_SYMBOLIC_RANK_CELLS:
        raise LimitError(f"a table with parameters may have {MAX_SYMBOLIC_RANK_CELLS:,} entries.")
