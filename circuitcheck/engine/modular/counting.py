"""Whole-number totals of a large circuit of zeros and ones, from their remainders."""

from __future__ import annotations

from itertools import count, islice

import numpy as np

from circuitcheck.engine.modular.residues import PRIME_BITS
from circuitcheck.engine.program.lower import EXTRA_SCALARS, lower
from circuitcheck.engine.program.program import A
from circuitcheck.engine.program.schedule import exporting
from circuitcheck.engine.tiles import EDGE, TILE, aligned_zeros
from circuitcheck.ir.circuit import Circuit
from circuitcheck.limits import Budget

BITS_PER_PASS = TILE * PRIME_BITS
"""Each lane of the kernel works modulo a prime of its own."""


def whole_total(circuit: Circuit, assignments: int, bits: int, budget: Budget) -> int:
    """A decomposable circuit's mean output times `assignments`, known to be whole and < 2^bits.

    Its weights are 0 and 1, which are their own residues modulo every prime.
    """
    from flint import fmpz

    from circuitcheck.engine.modular.kernels import run_side

    graph, sizes = circuit._scalars(), np.array(circuit.variables.sizes, np.int64)
    program = lower(graph, sizes, np.full(len(sizes), A, np.uint8))
    tape = exporting(program, np.array([program.output]))
    weights = np.append(graph.weights.signs, EXTRA_SCALARS)
    distinct, which = np.unique(sizes[tape.input_variables], return_inverse=True)
    buffers, means = aligned_zeros(tape.buffer_count, TILE), aligned_zeros(EDGE, 1, EDGE)
    all_primes = (n for n in count(2**PRIME_BITS + 1, 2) if fmpz(n).is_prime())
    total, modulus = 0, 1
    for done in range(0, bits + 1, BITS_PER_PASS):
        budget.step("counting", done, bits)
        primes = list(islice(all_primes, min(TILE, (bits - done) // PRIME_BITS + 1)))
        # Each indicator is at its mean, as a residue centred on 0.
        shares = [
            [(pow(n, -1, p) + p // 2) % p - p // 2 for n in distinct.tolist()] for p in primes
        ]
        inputs = np.array(shares, np.float64).take(which, axis=1)
        moduli = np.resize(np.array(primes, np.float64), TILE)
        run_side(tape.steps, tape.exports, moduli, weights, inputs, buffers, means)
        for prime, mean in zip(primes, means.flat, strict=False):
            total += modulus * ((int(mean) * assignments - total) * pow(modulus, -1, prime) % prime)
            modulus *= prime
    return total
