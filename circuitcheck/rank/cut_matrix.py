"""A circuit's function across one cut, in the forms that the search asks for."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from functools import cached_property
from random import Random
from typing import Protocol, Self

import numpy as np

from circuitcheck._numerals import product_of
from circuitcheck.engine.exact import Integers, cell_bytes, exact_table
from circuitcheck.engine.heights import height
from circuitcheck.engine.modular.matrix import Block, Plan, Probes
from circuitcheck.engine.modular.spreading import SpreadMatrix
from circuitcheck.engine.program.lower import MIXED, A, B
from circuitcheck.engine.tiles import EDGE, TILE
from circuitcheck.ir.arrays import Bools, Bytes
from circuitcheck.ir.circuit import Circuit
from circuitcheck.limits import MAX_EXACT_CELLS, MAX_WORKING_BYTES, UNLIMITED, Budget
from circuitcheck.parallel import SERIAL, Workers
from circuitcheck.structure.decomposability import find_overlap

# An exact table this small takes a tenth of a second or less, and its answer is proved.
_TINY_CELLS = 1 << 12
_TINY_WORK = 1 << 27


class Entries(Protocol):
    def fill(self, blocks: Sequence[Block], stage: str = ...) -> None:
        """Raises UnluckyPrime if the prime turns out to divide a denominator."""


def sides_of(in_a: Bools) -> Bytes:
    return np.where(in_a, A, B).astype(np.uint8)


class CutMatrix:
    """The matrix of a circuit's outputs, with a row for each assignment to side A.

    A variable that the circuit does not read only repeats rows or columns, and is left out.
    """

    def __init__(
        self, circuit: Circuit, sides: Bytes, workers: Workers = SERIAL, budget: Budget = UNLIMITED
    ) -> None:
        self.circuit, self.sides, self.workers, self.budget = circuit, sides, workers, budget
        read = np.array(circuit._scalars().read_variables(), np.intp)
        self.axes: dict[int, list[int]] = {s: read[sides[read] == s].tolist() for s in (A, B)}
        sizes = circuit.variables.sizes
        self.shape = tuple(product_of(sizes[v] for v in self.axes[side]) for side in (A, B))
        self.cells = self.shape[0] * self.shape[1]
        self.degree = len(read)
        """The most that a multilinear entry's degree in the probes can be."""

    def without_deadline(self) -> Self:
        """The same matrix, for writing out what was found even if the time has run out."""
        twin = copy.copy(self)
        twin.budget = self.budget.without_deadline()
        return twin

    @cached_property
    def plan(self) -> Plan:
        return Plan(self.circuit, self.sides, self.budget)

    @cached_property
    def output_height(self) -> float:
        return height(self.circuit._scalars())

    def height(self, width: int) -> float:
        """Any `width` entries of a row are in the ratios of integers of at most this many bits."""
        return self.output_height

    def require_defined(self, random: Random) -> None:
        """Refuse a function that has no value somewhere. A circuit's output always has one."""

    def is_multilinear(self) -> bool:
        return find_overlap(self.circuit, self.budget) is None

    def term_count(self) -> int | None:
        """The number of terms, if the matrix is known as a sum of terms of rank at most 1."""
        return self.plan.factor_count

    def first_size(self) -> int:
        """The number of probes a side at which to start a trial.

        A side costs the same for up to 64 probes, so start where the mixed work matches that.
        """
        steps = [len(tape.steps) for tape in self.plan.tapes]
        return min(TILE, EDGE * max(1, math.isqrt((steps[A] + steps[B]) // steps[MIXED])))

    def entries(self, prime: int, probes: Probes) -> Entries:
        """Raises UnluckyPrime if the prime divides a denominator."""
        return SpreadMatrix(self.plan, prime, probes, self.workers, self.budget)

    def is_tiny(self) -> bool:
        """Whether exact arithmetic is so quick that trials would gain nothing."""
        if self.cells > _TINY_CELLS:
            return False
        work = (self.cells + 100) * (len(self.circuit._scalars().targets) + 1)
        return work * cell_bytes(self.height(self.shape[1])) <= _TINY_WORK

    def fits_exactly(self) -> bool:
        """Whether `exact` is within the limits on size."""
        if self.cells > MAX_EXACT_CELLS:
            return False
        return self.cells * cell_bytes(self.height(self.shape[1])) <= MAX_WORKING_BYTES / 4

    def exact(self) -> Integers:
        """The whole matrix, with each row scaled to integers."""
        table = exact_table(self.circuit, self.axes[A] + self.axes[B], budget=self.budget)
        matrix: Integers = table.numerators.reshape(self.shape)
        return matrix
