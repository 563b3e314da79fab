"""Ranks modulo random primes. Each trial proves a lower bound, and agreeing trials make it sure."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator
from typing import TypeAlias

import numpy as np

from circuitcheck.engine.modular.elimination import find_pivots
from circuitcheck.engine.modular.matrix import Block, Probes
from circuitcheck.engine.modular.residues import UnluckyPrime, random_prime
from circuitcheck.engine.program.lower import MIXED, A, B
from circuitcheck.engine.tiles import EDGE, TILE, ceil_div
from circuitcheck.limits import MAX_MATRIX_SIDE
from circuitcheck.rank.estimate import Estimate, Minor, Search, error_after, trial_error
from circuitcheck.rank.probes import RandomProbes, SampledProbes, TableProbes
from circuitcheck.rank.target import Target

Trial: TypeAlias = Generator[None, None, bool]
"""Returns whether it saw the whole rank, barring bad luck."""

_CELLS_PER_CHUNK = 1 << 20
_LEAST_SAMPLES = 256


def sketch(target: Target, estimate: Estimate) -> Search:
    """Rank the outputs at random probes. The function must be multilinear."""

    def trial(prime: int) -> Trial:
        probes = RandomProbes(prime, target.job.random)
        return _grow(target, estimate, prime, probes, lambda rank, size: rank < size)

    return _repeat(target, estimate, trial, degree=len(target.axes[A]) + len(target.axes[B]))


def enumerate_modulo(target: Target, estimate: Estimate) -> Search:
    """Rank the whole table."""
    return _repeat(target, estimate, lambda prime: _scan(target, estimate, prime), degree=0)


def sample(target: Target, estimate: Estimate) -> Search:
    """Rank the outputs at some assignments, which gives a lower bound and nothing more."""

    def has_stalled(rank: int, size: int) -> bool:
        return size >= max(4 * rank, _LEAST_SAMPLES)

    def trial(prime: int) -> Trial:
        probes = SampledProbes(target.circuit, target.axes, target.job.random)
        if (yield from _grow(target, estimate, prime, probes, has_stalled)):
            estimate.obstacle = (
                "the table is too large to enumerate, and more assignments stopped raising the "
                "lower bound; only the output of a decomposable circuit can be sketched"
            )
        return False

    return _repeat(target, estimate, trial, degree=0)


def _repeat(
    target: Target, estimate: Estimate, trial: Callable[[int], Trial], degree: int
) -> Search:
    """Run trials with fresh primes until the error is small enough, keeping the largest rank."""
    if (count := target.factor_count()) is not None:
        estimate.cap(count, "the number of terms that cross the cut")
    trials = 0
    while not estimate.is_proved:
        try:
            if not (yield from trial(random_prime(target.job.random))):
                return
        except UnluckyPrime:
            continue
        trials += 1
        factor = trial_error(estimate.lower, degree, target.height(estimate.lower + 1))
        if factor > 0.5:
            estimate.obstacle = "the exact outputs may be too long for random primes to settle"
            return
        if (error := error_after(trials, factor)) <= target.job.error:
            estimate.error = error
            return


def _grow(
    target: Target,
    estimate: Estimate,
    prime: int,
    probes: Probes,
    is_enough: Callable[[int, int], bool],
) -> Trial:
    """Enlarge a square matrix, keeping its entries, until `is_enough(rank, size)`."""
    job, entries = target.job, target.entries(prime, probes)
    matrix, pieces = np.empty((0, 0)), list[range]()
    # Assignments repeat rows where random probes do not, so only a sketch is capped by the rank.
    most = MAX_MATRIX_SIDE
    if isinstance(probes, RandomProbes):
        most = min(most, estimate.upper)
    size = max(estimate.lower + 1, _first_size(target))
    while True:
        size = ceil_div(size, EDGE) * EDGE
        size = most if 1.2 * size >= most else size
        known, matrix = matrix, np.empty((size, size))
        matrix[: len(known), : len(known)] = known
        pieces.append(new := range(len(known), size))
        del known
        pairs = [(new, piece) for piece in pieces] + [(piece, new) for piece in pieces[:-1]]
        blocks = [Block(i, j, matrix[i.start : i.stop, j.start : j.stop]) for i, j in pairs]
        entries.fill(blocks, estimate.stage(f"evaluating {size} x {size} probes"))
        stage = estimate.stage(f"eliminating {size} x {size}")
        pivots = find_pivots(matrix, prime, job.workers, job.budget, stage)
        estimate.record(Minor(prime, probes, *pivots))
        yield
        if estimate.is_proved:
            return False
        if is_enough(len(pivots.rows), size):
            return True
        if size == most:
            estimate.obstacle = f"the matrix reached its limit of {MAX_MATRIX_SIDE:,} probes a side"
            return False
        size = math.ceil(size * (2 if size < TILE else 1.5))  # the error bound needs at least 1.5


def _first_size(target: Target) -> int:
    """A side costs the same for up to 64 probes, so start where the mixed work matches that."""
    steps = [len(tape.steps) for tape in target.plan.tapes]
    return min(TILE, EDGE * max(1, math.isqrt((steps[A] + steps[B]) // steps[MIXED])))


def _scan(target: Target, estimate: Estimate, prime: int) -> Trial:
    """Go along the table's longer side in chunks, keeping only a basis of the lines so far."""
    job, probes = target.job, TableProbes(target.circuit, target.axes)
    entries = target.entries(prime, probes)
    by_rows = target.shape[0] >= target.shape[1]
    short, long = sorted(target.shape)
    basis, numbers = np.empty((0, short)), list[int]()
    start = 0
    while start < long and not estimate.is_proved:
        count = min(max(start, TILE), max(short, _CELLS_PER_CHUNK // short))
        lines = range(start, min(start + count, long))
        stack = np.concatenate([basis, np.empty((len(lines), short))])
        out = stack[len(basis) :]
        block = Block(lines, range(short), out) if by_rows else Block(range(short), lines, out.T)
        entries.fill([block], estimate.stage(f"enumerating, from line {start:,} of {long:,}"))
        stage = estimate.stage(f"eliminating, to line {lines.stop:,} of {long:,}")
        kept, across = find_pivots(stack, prime, job.workers, job.budget, stage)
        numbers = [numbers[i] if i < len(basis) else lines[i - len(basis)] for i in kept]
        basis, start = stack[kept], lines.stop
        rows, columns = (numbers, across) if by_rows else (across, numbers)
        estimate.record(Minor(prime, probes, rows, columns))
        yield
    return not estimate.is_proved
