"""Outputs at pairs of probes: a minor that is not singular, and a table that factorises."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from circuitcheck.certificates.plain import Arithmetic, Plain, require, whole
from circuitcheck.limits import MAX_EXACT_CELLS, MAX_MATRIX_SIDE

_CELLS_PER_STRIP = 1 << 14


class Cut(NamedTuple):
    """The variables on side A, and the (variable, value) of a conditional, on neither side."""

    side_a: frozenset[int]
    predicted: tuple[int, int] | None

    def sides(self, plain: Plain) -> tuple[list[int], list[int]]:
        others = [v for v in plain.read if self.predicted is None or v != self.predicted[0]]
        return [v for v in others if v in self.side_a], [v for v in others if v not in self.side_a]


class _Modular:
    """Residues from 0 to a prime below 2^50."""

    def __init__(self, prime: int) -> None:
        self.prime = prime
        self.number = functools.cache(self._number)

    def _number(self, weight: Fraction) -> Any:
        require(weight.denominator % self.prime, "the prime divides a weight's denominator")
        residue = weight.numerator * pow(weight.denominator, -1, self.prime) % self.prime
        return np.array([[residue]], np.int64)

    def times(self, x: Any, y: Any) -> Any:
        # The float quotient is off by at most 1, so the remainder is right despite wrapping.
        return (x * y - (x * (y / self.prime)).astype(np.int64) * self.prime) % self.prime

    def plus(self, x: Any, y: Any) -> Any:
        return (x + y) % self.prime


class _Exact:
    times, plus = staticmethod(operator.mul), staticmethod(operator.add)

    def number(self, weight: Fraction) -> Any:
        from flint import fmpq

        return np.array([[fmpq(weight.numerator, weight.denominator)]], object)


def _ratios(
    plain: Plain, cut: Cut, ring: Arithmetic, indicators: Callable[[int], dict[int, Any]]
) -> tuple[Any, Any]:
    """The function, as numerators and denominators. Only a conditional has denominators."""
    one = ring.number(Fraction(1))
    if cut.predicted is None:
        return plain.outputs(ring, indicators), one
    variable, wanted = cut.predicted

    def outputs_at(value: int) -> Any:
        return plain.outputs(ring, lambda v: {value: one} if v == variable else indicators(v))

    masses = functools.reduce(ring.plus, map(outputs_at, range(plain.variables.sizes[variable])))
    require(np.all(masses != 0), "a context of the conditional has no mass")
    return outputs_at(wanted), masses


def minor_size(minor: dict[str, Any], plain: Plain, cut: Cut) -> int:
    """A lower bound on the rank, since each probe mixes the rows or the columns of the table."""
    from flint import fmpz, nmod_mat

    prime, size = whole(minor["prime"], 2**50), len(minor["rows"]["probes"])
    require(fmpz(prime).is_prime(), "the modulus is not prime")
    require(size == len(minor["columns"]["probes"]) <= MAX_MATRIX_SIDE, "the minor is not square")
    side_a, side_b = cut.sides(plain)
    may_mix = cut.predicted is None and plain.is_decomposable()
    rows = _indicators(minor["rows"], side_a, plain, prime, may_mix)
    columns = _indicators(minor["columns"], side_b, plain, prime, may_mix)

    ring, matrix = _Modular(prime), list[list[int]]()
    height = max(1, _CELLS_PER_STRIP // max(size, 1))
    for first in range(0, size, height):
        strip = {v: {u: x[first : first + height, None] for u, x in rows[v].items()} for v in rows}
        strip |= {v: {u: x[None] for u, x in columns[v].items()} for v in columns}
        tops, bottoms = _ratios(plain, cut, ring, strip.__getitem__)
        inverses = np.vectorize(lambda x: pow(int(x), -1, prime), [np.int64])(bottoms)
        shape = min(height, size - first), size
        matrix += np.broadcast_to(ring.times(tops, inverses), shape).tolist()
    determinant = int(nmod_mat(matrix, prime).det())
    require(determinant != 0, "the minor is singular")
    require(determinant == minor["determinant"], "the minor has another determinant")
    return size


def _indicators(
    written: dict[str, Any], side: list[int], plain: Plain, prime: int, may_mix: bool
) -> dict[int, dict[int, Any]]:
    """For each variable and value, an array over the probes. A variable's arrays add to 1."""
    sizes, count = plain.variables.sizes, len(written["probes"])
    residues = [[whole(residue, prime) for residue in probe] for probe in written["probes"]]
    columns = np.array(residues, object).reshape(count, len(written["indicators"])).T
    found: dict[int, dict[int, Any]] = {variable: {} for variable in side}
    for (name, value), column in zip(written["indicators"], columns, strict=True):
        variable = plain.variables.index(name)
        require(variable in found, "a probe sets a variable that is not on its side")
        found[variable][whole(value, sizes[variable])] = column
    for variable, values in found.items():
        spare = next((u for u in reversed(range(sizes[variable])) if u not in values), None)
        require(spare is not None, "a probe must leave out one value of each variable")
        rest = 1 - sum(values.values(), np.zeros(count, object))
        require(may_mix or (rest >= 0).all(), "these probes must be assignments")
        values[spare or 0] = rest % prime
    return {v: {u: x.astype(np.int64) for u, x in values.items()} for v, values in found.items()}


def factorisation_size(evidence: dict[str, Any], plain: Plain, cut: Cut) -> int:
    """An upper bound on the rank: each pivot takes a term of rank 1 away, and nothing is left."""
    sizes, sides = plain.variables.sizes, cut.sides(plain)
    shape = [math.prod(sizes[variable] for variable in side) for side in sides]
    require(math.prod(shape) <= MAX_EXACT_CELLS, "the table is too large to factorise")
    ring, indicators = _Exact(), dict[int, dict[int, Any]]()
    for side, axis in zip(sides, [(-1, 1), (1, -1)], strict=True):
        assignments = np.array(list(itertools.product(*(range(sizes[v]) for v in side))))
        for variable, column in zip(side, assignments.T, strict=True):
            indicators[variable] = {
                value: ring.number(Fraction(1)) * (column == value).astype(int).reshape(axis)
                for value in range(sizes[variable])
            }
    table = np.broadcast_to(
        operator.truediv(*_ratios(plain, cut, ring, indicators.__getitem__)), shape
    )
    for done, (row, column) in enumerate(evidence["pivots"]):
        plain.budget.step("factorising the table", done, len(evidence["pivots"]))
        pivot = table[whole(row, shape[0]), whole(column, shape[1])]
        require(pivot != 0, "a pivot of the factorisation is zero")
        table = table - np.outer(table[:, column] / pivot, table[row])
    require(np.all(table == 0), "the factorisation does not give the table")
    return len(evidence["pivots"])
