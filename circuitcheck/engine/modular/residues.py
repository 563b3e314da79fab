"""Arithmetic modulo a prime below 2^50, in NumPy.

A residue is a whole float64 of size at most (p + 1) / 2, which is the form that the kernels
multiply fastest. It is zero modulo p only when it equals 0.
"""

from __future__ import annotations

from random import Random
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from circuitcheck.errors import InputError, quoted
from circuitcheck.ir.arrays import Floats
from circuitcheck.ir.weights import WeightTable

Residues: TypeAlias = Floats

PRIME_BITS = 49
"""Random primes lie between 2^49 and 2^50."""

PRIME_COUNT = 2**43
"""At least this many of them are left once those that divide a denominator are set aside."""


class UnluckyPrime(ArithmeticError):
    """The prime divides a number that must be inverted. Whoever drew it draws another."""


def random_prime(random: Random) -> int:
    """Uniform over the primes of its range. The next prime after a random start would not be."""
    from flint import fmpz

    while True:
        candidate = 1 << PRIME_BITS | random.getrandbits(PRIME_BITS) | 1
        if fmpz(candidate).is_prime():
            return candidate


def require_prime(modulus: int) -> None:
    from flint import fmpz

    if not (2 < modulus < 2 ** (PRIME_BITS + 1) and fmpz(modulus).is_prime()):
        raise InputError(f"the modulus must be an odd prime below 2^50, not {quoted(modulus)}.")


def residues_of(integers: NDArray[Any], prime: int) -> Residues:
    """Reduce an array of 64-bit or Python integers."""
    return reduce((integers % prime).astype(np.float64), prime)


def reduce(values: Floats, prime: int) -> Residues:
    """Reduce whole numbers of size up to 7p."""
    reduced: Residues = values - np.rint(values / prime) * prime
    return reduced


def multiply(left: Residues, right: Residues, prime: int) -> Residues:
    # The quotient is off by less than 1, so the remainder is small, and arithmetic that wraps
    # round at 2^64 gets it right.
    quotient = np.rint(left * right / prime).astype(np.int64)
    remainder = left.astype(np.int64) * right.astype(np.int64) - quotient * prime
    return reduce(remainder.astype(np.float64), prime)


def invert(values: Residues, prime: int) -> Residues:
    """The inverse of each entry, at three products an entry. A zero raises UnluckyPrime."""
    if not values.all():
        raise UnluckyPrime
    flat = values.reshape(-1)
    if len(flat) <= 16:
        inverses = np.array([pow(int(value), -1, prime) for value in flat], np.int64)
        return residues_of(inverses, prime).reshape(values.shape)
    halves = np.append(flat, [1.0] * (len(flat) % 2)).reshape(2, -1)
    of_products = invert(multiply(halves[0], halves[1], prime), prime)
    return multiply(halves[::-1], of_products, prime).reshape(-1)[: len(flat)].reshape(values.shape)


def weight_residues(weights: WeightTable, prime: int) -> Residues:
    """Every weight. Raises UnluckyPrime if the prime divides a denominator."""
    numerators, denominators = weights.numerators.copy(), weights.denominators.copy()
    boxed = np.flatnonzero(denominators == 0)
    long = weights.long_numbers()
    objects = [long[index] for index in numerators[boxed].tolist()]
    numerators[boxed] = [weight.numerator % prime for weight in objects]
    denominators[boxed] = [weight.denominator % prime for weight in objects]

    values = residues_of(numerators, prime)
    fractions = np.flatnonzero(denominators != 1)
    inverses = invert(residues_of(denominators[fractions], prime), prime)
    values[fractions] = multiply(values[fractions], inverses, prime)
    for base, exponents in ((2, weights.twos), (10, weights.tens)):
        if exponents.any():
            values = multiply(values, _powers(base, exponents, prime), prime)
    return values


def _powers(base: int, exponents: NDArray[Any], prime: int) -> Residues:
    lowest = int(exponents.min())
    if lowest < 0 and base % prime == 0:
        raise UnluckyPrime
    places = exponents.astype(np.intp) - lowest
    present = np.flatnonzero(np.bincount(places))
    table = np.zeros(present[-1] + 1, np.int64)
    table[present] = [pow(base, lowest + place, prime) for place in present.tolist()]
    powers: Residues = residues_of(table, prime)[places]
    return powers
