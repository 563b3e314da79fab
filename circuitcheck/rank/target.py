"""A circuit's function across one cut, in the forms that the searches ask for."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

import numpy as np

from circuitcheck._numerals import product_of
from circuitcheck.engine.exact import Integers, exact_table
from circuitcheck.engine.heights import height
from circuitcheck.engine.modular.matrix import Block, Plan, Probes
from circuitcheck.engine.modular.spreading import SpreadMatrix
from circuitcheck.engine.program.lower import A, B
from circuitcheck.ir.arrays import Bools, Bytes
from circuitcheck.ir.circuit import Circuit
from circuitcheck.rank.estimate import Job
from circuitcheck.structure.decomposability import find_overlap


class Entries(Protocol):
    def fill(self, blocks: Sequence[Block], stage: str = ...) -> None:
        """Raises UnluckyPrime if the prime turns out to divide a denominator."""


def sides_of(in_a: Bools) -> Bytes:
    return np.where(in_a, A, B).astype(np.uint8)


class Target:
    """The matrix of a circuit's outputs, with a row for each assignment to side A.

    A variable that the circuit does not read only repeats rows or columns, and is left out.
    """

    def __init__(self, circuit: Circuit, sides: Bytes, job: Job) -> None:
        self.circuit, self.sides, self.job = circuit, sides, job
        read = np.array(circuit._scalars().read_variables(), np.intp)
        self.axes: dict[int, list[int]] = {s: read[sides[read] == s].tolist() for s in (A, B)}
        sizes = circuit.variables.sizes
        self.shape = tuple(product_of(sizes[v] for v in self.axes[side]) for side in (A, B))
        self.cells = self.shape[0] * self.shape[1]

    @cached_property
    def plan(self) -> Plan:
        return Plan(self.circuit, self.sides, self.job.budget)

    @cached_property
    def output_height(self) -> float:
        return height(self.circuit._scalars())

    def height(self, width: int) -> float:
        """Any `width` entries of a row are in the ratios of integers of at most this many bits."""
        return self.output_height

    def require_defined(self) -> None:
        """Refuse a function that has no value somewhere. A circuit's output always has one."""

    def is_multilinear(self) -> bool:
        return find_overlap(self.circuit, self.job.budget) is None

    def factor_count(self) -> int | None:
        """The number of terms, if the matrix is known as a sum of terms of rank at most 1."""
        return self.plan.factor_count

    def entries(self, prime: int, probes: Probes) -> Entries:
        """Raises UnluckyPrime if the prime divides a denominator."""
        return SpreadMatrix(self.plan, prime, probes, self.job.workers, self.job.budget)

    def exact_matrix(self) -> Integers:
        """The whole matrix, with each row scaled to integers."""
        table = exact_table(self.circuit, self.axes[A] + self.axes[B], budget=self.job.budget)
        matrix: Integers = table.numerators.reshape(self.shape)
        return matrix
