"""Whole-number totals of a large circuit of zeros and ones, from their remainders."""

from __future__ import annotations

from itertools import count, islice

import numpy as np

from circuitcheck._jit import compiled
from circuitcheck.ir.arrays import Bytes, Int32s, Int64s
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.graph import LEAVES, PRODUCT
from circuitcheck.ir.weights import ONE
from circuitcheck.limits import Budget

BITS_PER_PRIME = 30


def whole_total(circuit: Circuit, assignments: int, bits: int, budget: Budget) -> int:
    """A decomposable circuit's mean output times `assignments`, known to be whole and < 2^bits.

    Every weight other than the entry `ONE` counts as zero.
    """
    from flint import fmpz

    graph = circuit._scalars()
    sizes, which = np.unique(circuit.variables.sizes, return_inverse=True)
    columns = graph.kinds, graph.leaf_variables, graph.offsets, graph.targets, graph.slot_weights
    needed = bits // BITS_PER_PRIME + 1
    primes = (n for n in count(2**31 - 1, -2) if fmpz(n).is_prime())
    total, modulus = 0, 1
    for done, prime in enumerate(islice(primes, needed)):
        budget.step("counting", done, needed)
        shares = np.array([pow(size, -1, prime) for size in sizes.tolist()], np.int64)[which]
        remainder = _mean(*columns, shares, prime) * assignments
        total += modulus * ((remainder - total) * pow(modulus, -1, prime) % prime)
        modulus *= prime
    return total


@compiled
def _mean(
    kinds: Bytes,
    leaf_variables: Int32s,
    offsets: Int64s,
    targets: Int32s,
    slot_weights: Int32s,
    shares: Int64s,
    prime: int,
) -> int:
    values = np.empty(len(kinds), np.int32)
    for node in range(len(kinds)):
        value = int(kinds[node] == PRODUCT)
        for slot in range(offsets[node], offsets[node + 1]):
            if kinds[node] == PRODUCT:
                value = value * values[targets[slot]] % prime
            elif slot_weights[slot] == ONE:
                is_leaf = kinds[node] in LEAVES
                value += shares[leaf_variables[node]] if is_leaf else values[targets[slot]]
                value -= prime if value >= prime else 0
        values[node] = value
    return int(values[-1])
