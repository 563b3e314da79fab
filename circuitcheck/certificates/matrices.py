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
_PRIME_BITS = 59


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
    """An upper bound on the rank: the pivots' minor is not zero, and every larger minor is.

    A minor is an integer, so it is zero if it vanishes modulo primes whose product is above it.
    """
    from flint import fmpz, fmpz_mat, nmod_mat

    table = _in_lowest_terms(_in_lowest_terms(_table(plain, cut)).T).T
    require(len(evidence["pivots"]) <= min(table.shape), "there are more pivots than rows")
    rows = [whole(row, table.shape[0]) for row, _ in evidence["pivots"]]
    columns = [whole(column, table.shape[1]) for _, column in evidence["pivots"]]
    matrix, minor = fmpz_mat(table.tolist()), fmpz_mat(table[np.ix_(rows, columns)].tolist())
    # Hadamard's bound, squared: a determinant is at most the product of its rows' lengths.
    squares = sorted(max(1, sum(entry * entry for entry in row)) for row in table)
    needed = (sum(square.bit_length() for square in squares[-len(rows) - 1 :]) + 1) // 2
    primes = (n for n in itertools.count(2**_PRIME_BITS + 1, 2) if fmpz(n).is_prime())
    count, is_singular = needed // _PRIME_BITS + 1, bool(rows)
    for done, prime in enumerate(itertools.islice(primes, count)):
        plain.budget.step("factorising the table", done, count)
        rank = nmod_mat(matrix, prime).rank()
        require(rank <= len(rows), "the factorisation does not give the table")
        is_singular = is_singular and int(nmod_mat(minor, prime).det()) == 0
    require(not is_singular, "a pivot of the factorisation is zero")
    return len(rows)


def _table(plain: Plain, cut: Cut) -> Any:
    """Each variable has an axis of its own, so that a node's values span only its scope."""
    sizes, (side_a, side_b), ring = plain.variables.sizes, cut.sides(plain), _Exact()
    shape = [math.prod(sizes[variable] for variable in side) for side in (side_a, side_b)]
    require(math.prod(shape) <= MAX_EXACT_CELLS, "the table is too large to factorise")
    axes = [variable for variable in side_a + side_b if sizes[variable] > 1]

    def indicators(variable: int) -> dict[int, Any]:
        later = len(axes) - 1 - axes.index(variable) if variable in axes else 0
        values = np.arange(sizes[variable]).reshape([-1] + [1] * later)
        return {
            u: ring.number(Fraction(1)) * (values == u).astype(int) for u in range(sizes[variable])
        }

    table = operator.truediv(*_ratios(plain, cut, ring, functools.cache(indicators)))
    return np.broadcast_to(table, [1, 1, *(sizes[v] for v in axes)]).reshape(shape)


def _in_lowest_terms(table: Any) -> Any:
    """Each row scaled to integers without a common factor, which changes no rank."""
    rows = []
    for row in table:
        scale = math.lcm(*(int(entry.denominator) for entry in row))
        integers = [int(entry.numerator) * (scale // int(entry.denominator)) for entry in row]
        common = math.gcd(*integers) or 1
        rows.append([integer // common for integer in integers])
    return np.array(rows, object)
