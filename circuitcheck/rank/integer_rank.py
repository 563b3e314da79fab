"""The rank of a matrix of integers, proved by enough primes to pass Hadamard's bound.

FLINT's own exact rank cannot be interrupted, and takes minutes on a deficient matrix with long
entries. Ranks modulo primes come in short steps.
"""

from __future__ import annotations

import math
from itertools import count

import numpy as np

from circuitcheck.engine.exact import Integers
from circuitcheck.engine.modular.elimination import find_pivots
from circuitcheck.engine.modular.matrix import Probes
from circuitcheck.engine.modular.residues import PRIME_BITS, random_prime, residues_of
from circuitcheck.ir.arrays import Indices
from circuitcheck.limits import Budget
from circuitcheck.rank.estimate import Estimate, Job, Minor, Search, error_after, trial_error

_QUICK_PROOF = 2e9  # word operations: a second or two


def rank_integers(
    matrix: Integers, estimate: Estimate, job: Job, probes: Probes | None = None
) -> Search:
    """Prove the rank if that is asked for or quick, and otherwise make it probable.

    `probes` are what the matrix's rows and columns stand for, if it is a circuit's.
    """
    from flint import fmpz_mat, nmod_mat

    estimate.is_provable = True
    matrix, rows = _distinct_rows(matrix, job.budget)
    matrix, columns = _distinct_rows(matrix.T, job.budget)
    estimate.cap(min(matrix.shape), "exact arithmetic")
    if estimate.is_proved:
        return
    lines = matrix.tolist()
    exact, row_bits = fmpz_mat(lines), sorted(max(map(int.bit_length, line)) for line in lines)
    primes: set[int] = set()
    for trials in count(1):
        primes.add(prime := random_prime(job.random))
        if nmod_mat(exact, prime).rank() > estimate.lower:
            stage = estimate.stage("eliminating")
            j, i = find_pivots(residues_of(matrix, prime), prime, job.workers, job.budget, stage)
            estimate.lower, estimate.error = len(i), None
            if probes is not None:
                estimate.minor = Minor(prime, probes, rows[i].tolist(), columns[j].tolist())
            yield
        if estimate.is_proved:
            return

        # Every prime so far divides each minor that is one larger. Past its size, it must be zero.
        size = estimate.lower + 1
        needed = math.ceil((sum(row_bits[-size:]) + size * size.bit_length() / 2) / PRIME_BITS)
        if len(primes) >= needed:
            estimate.cap(estimate.lower, "exact arithmetic")
            return
        if estimate.error is None:
            error = error_after(trials, trial_error(estimate.lower, 0, row_bits[-1]))
            estimate.error = error if error <= job.error else None
        work = needed * matrix.size * (20 + size + row_bits[-1] / 32)
        if estimate.error is not None and not job.prove and work > _QUICK_PROOF:
            return
        job.budget.step(estimate.stage("proving that no larger minor exists"), trials, needed)


def _distinct_rows(matrix: Integers, budget: Budget) -> tuple[Integers, Indices]:
    """One row in lowest terms from each set of proportional non-zero rows, and its number."""
    numbers: dict[tuple[int, ...], int] = {}
    for number, line in enumerate(matrix):
        if number % 256 == 0:
            budget.step("reducing the table", number, len(matrix))
        row = line.tolist()
        if common := math.gcd(*row):
            common = common if next(filter(None, row)) > 0 else -common
            numbers.setdefault(tuple(row if common == 1 else [x // common for x in row]), number)
    distinct = np.array(list(numbers), object).reshape(len(numbers), matrix.shape[1])
    return distinct, np.array(list(numbers.values()), np.intp)
