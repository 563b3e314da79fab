"""The generic rank of a function with parameters: its rank at all but special values of them.

The rank at any point is a lower bound. At a random point it is the generic rank, unless the point
is a root of a minor. Upper bounds must hold at every point, so they come from the shape alone, or
from elimination over the polynomials.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

from circuitcheck.engine.program.lower import A, B
from circuitcheck.engine.symbolic import Polynomials, output_degree, substitute_keeping_support
from circuitcheck.errors import LimitError
from circuitcheck.ir.arrays import Bools
from circuitcheck.ir.circuit import Circuit
from circuitcheck.limits import MAX_MATRIX_SIDE, MAX_SYMBOLIC_RANK_CELLS, OutOfTime
from circuitcheck.rank.estimate import Job, Search, round_up
from circuitcheck.rank.inquiry import Inquiry
from circuitcheck.rank.result import RankResult
from circuitcheck.rank.target import Target, sides_of

_UNASKED_SECONDS = 10.0


class ParametricInquiry(Inquiry):
    """`inquire` gives the inquiry that a circuit of numbers would get."""

    def __init__(
        self, circuit: Circuit, in_a: Bools, inquire: Callable[[Circuit, Job], Inquiry], job: Job
    ) -> None:
        self._circuit, self._inquire = circuit, inquire
        self._at_point: Inquiry | None = None
        shape = inquire(circuit, job)  # never run: it checks the arguments, and sizes the table
        super().__init__(circuit.variables, in_a, ~in_a, job)
        self.whole, self.predicted = shape.whole, shape.predicted
        self.estimates, self.parameters = [self.whole], circuit.parameters

    def _searches(self) -> list[Search]:
        return [self._search()]

    def _search(self) -> Search:
        circuit, job = self._circuit, self.job
        # Schwartz-Zippel. No search looks at a minor past the limit on a matrix, and factors'
        # degrees add. Clearing a conditional's denominators multiplies by the size once more.
        degree = (MAX_MATRIX_SIDE + 1) ** (2 if self.predicted else 1)
        degree *= math.ceil(output_degree(circuit._scalars())) + 1
        bits = math.ceil(8 * degree / job.error).bit_length()
        self._unlucky = Fraction(2 * degree, 1 << bits)  # 2, as unfaithful points are redrawn
        numeric = None
        while numeric is None:
            job.budget.step("choosing values of the parameters")
            point = {name: Fraction(job.random.getrandbits(bits)) for name in self.parameters}
            numeric = substitute_keeping_support(circuit, point)
        share = replace(job, error=job.error / 2, prove=False)
        self._at_point = self._inquire(numeric, share)
        self._at_point.run()
        self._absorb()
        yield
        if self.predicted is None:
            self._eliminate()
        job.budget.step("ranking")
        if not self.whole.is_proved and self.whole.obstacle is None:
            self.whole.obstacle = "elimination over the parameters is out of reach for this table"

    def _absorb(self) -> None:
        """Take from the point what holds generically. This may be done at any moment."""
        if self._at_point is None:
            return
        found, whole = self._at_point.result(0, None), self.whole
        self.bounds = self._at_point.bounds
        if self.bounds is not None:
            whole.cap(self.bounds.upper, self.bounds.reason)
        if found.lower >= whole.lower and not whole.is_proved:
            whole.lower, whole.method, whole.obstacle = found.lower, found.method, found.obstacle
            if found.rank is not None:
                whole.error = round_up(found.error_bound + self._unlucky)

    def _eliminate(self) -> None:
        target = Target(self._circuit, sides_of(self.in_a), self.job)
        if target.cells > MAX_SYMBOLIC_RANK_CELLS:
            return
        budget = self.job.budget if self.job.prove else self.job.budget.at_most(_UNASKED_SECONDS)
        try:
            semiring, width = Polynomials(self._circuit), target.shape[1]
            cells = semiring.table(target.axes[A] + target.axes[B], budget)
            rows = [cells[start : start + width] for start in range(0, len(cells), width)]
            self.settle(rows, semiring.ring, budget)
        except OutOfTime:
            self.whole.is_provable = True
        except LimitError:
            pass

    def result(self, seed: int, stopped: str | None) -> RankResult:
        self._absorb()
        return super().result(seed, stopped)
