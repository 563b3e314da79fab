"""The work on one cut: its factors, a search for each, and what they add up to at any moment."""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from circuitcheck._numerals import product_of
from circuitcheck.errors import LimitError
from circuitcheck.ir.arrays import Bools
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.polynomials import ANSWER, Ring, names_in
from circuitcheck.ir.sympy_bridge import Symbolic, to_sympy
from circuitcheck.ir.variables import Variables
from circuitcheck.limits import MAX_SYMBOLIC_RANK_CELLS, Budget, OutOfTime
from circuitcheck.rank import methods
from circuitcheck.rank.bounds import Bounder, Bounds
from circuitcheck.rank.conditional import Conditional
from circuitcheck.rank.estimate import Estimate, Job, Search, round_up
from circuitcheck.rank.factors import split
from circuitcheck.rank.integer_rank import rank_integers
from circuitcheck.rank.minors import Matrix, PolynomialMatrix
from circuitcheck.rank.result import RankResult, Status
from circuitcheck.rank.tables import ExactFunction, scaled_rows
from circuitcheck.rank.target import Target, sides_of

_SMALLER_SIDE = "the smaller side of the table"
_DROP_SECONDS = 10.0
_METHODS_BY_STRENGTH = ("sample", "sketch", "enumerate")


class Part(NamedTuple):
    """A factor of a circuit: the ids of the nodes whose product it is, and the work on it."""

    nodes: list[str]
    target: Target
    estimate: Estimate


class Inquiry(ABC):
    """`result` may be read at any time, so an interrupted `run` still leaves an interval."""

    def __init__(self, variables: Variables, in_a: Bools, in_b: Bools, job: Job) -> None:
        self.variables, self.in_a, self.job = variables, in_a, job
        sizes = np.array(variables.sizes, np.int64)
        smaller_side = min(product_of(sizes[side].tolist()) for side in (in_a, in_b))
        method = "enumerate" if job.method == "auto" else job.method
        self.whole = Estimate(smaller_side, _SMALLER_SIDE, method)
        self.bounds: Bounds | None = None
        self.estimates = [self.whole]  # of factors, whose ranks multiply
        self.is_done = False
        self.cut = tuple(variables.names[index] for index in np.flatnonzero(in_a))
        # What a certificate needs. A table has no parts.
        self.predicted: tuple[str, int] | None = None
        self.parts: list[Part] = []
        self.parameters: tuple[str, ...] = ()
        self._drops: tuple[tuple[Symbolic, ...], ...] | None = None

    def run(self) -> None:
        searches = self._searches()
        # The product's lower bound is 0 until every factor has one, so each gets a first step.
        for search in searches:
            next(search, None)
        if all(estimate.upper for estimate in (self.whole, *self.estimates)):
            for _ in itertools.chain(*searches):
                pass
        self.is_done = True

    @abstractmethod
    def _searches(self) -> list[Search]:
        """One search for each of `estimates`, which this may replace."""

    def settle(self, rows: Matrix, ring: Ring, budget: Budget) -> None:
        """Prove the generic rank of a table of polynomials, and then find where it drops."""
        matrix = PolynomialMatrix(rows, ring, budget)
        self.whole.lower, self.whole.method = matrix.rank, "enumerate"
        self.whole.cap(matrix.rank, "exact arithmetic")
        with suppress(LimitError, OutOfTime):
            if (systems := matrix.drops(budget.at_most(_DROP_SECONDS))) is not None:
                self._drops = tuple(tuple(to_sympy(ring.weight(f)) for f in s) for s in systems)

    def result(self, seed: int, stopped: str | None) -> RankResult:
        estimates = self.estimates
        lower = product_of(estimate.lower for estimate in estimates)
        upper, reason = product_of(e.upper for e in estimates), estimates[0].upper_reason
        if len(estimates) > 1:
            reason = f"the product over its {len(estimates):,} independent factors"
        if self.whole.upper <= upper:
            upper, reason = self.whole.upper, self.whole.upper_reason
        error = Fraction(0) if lower == upper else _joint_error(estimates)
        status: Status = "bounded" if error is None else "probable" if error else "proved"
        obstacle = None
        if status == "bounded" or (status == "probable" and self.job.prove):
            obstacles = filter(None, (estimate.obstacle for estimate in estimates))
            obstacle = next(obstacles, stopped) if self.is_done else stopped
        return RankResult(
            rank=None if error is None else lower,
            lower=lower,
            upper=upper,
            status=status,
            error_bound=error or Fraction(0),
            method=min((e.method for e in estimates), key=_METHODS_BY_STRENGTH.index),
            frontier_bound=self.bounds.frontier if self.bounds else None,
            min_cut_bound=self.bounds.min_cut if self.bounds else None,
            cut=self.cut,
            upper_reason=reason,
            at_vtree_node=self.bounds is not None and self.bounds.at_vtree_node,
            obstacle=obstacle,
            seed=seed,
            parameters=self.parameters,
            drops_where=() if self.parameters and not upper else self._drops,
            provable=status == "probable" and _is_provable(estimates),
        )


def _is_provable(estimates: list[Estimate]) -> bool:
    """Every factor needs its proof, unless one is the zero function."""
    unproved = [estimate for estimate in estimates if not estimate.is_proved]
    if any(estimate.lower == 0 and estimate.is_provable for estimate in unproved):
        return True
    return all(estimate.is_provable for estimate in unproved)


def _joint_error(estimates: list[Estimate]) -> Fraction | None:
    """Errors add, and the weakest status wins, unless some factor is the zero function."""
    unproved = [estimate for estimate in estimates if not estimate.is_proved]
    for estimate in unproved:
        if estimate.lower == 0 and estimate.error is not None:
            return estimate.error
    errors = [estimate.error for estimate in unproved if estimate.error is not None]
    return round_up(sum(errors, Fraction(0))) if len(errors) == len(unproved) else None


class TableInquiry(Inquiry):
    def __init__(self, function: ExactFunction, in_a: Bools, job: Job) -> None:
        super().__init__(function.variables, in_a, ~in_a, job)
        self._function = function

    def _searches(self) -> list[Search]:
        matrix, budget = self._function.matrix(self.in_a, self.job.budget), self.job.budget
        if not (names := names_in(matrix.flat)):
            return [rank_integers(scaled_rows(matrix, budget), self.whole, self.job)]
        if matrix.size > MAX_SYMBOLIC_RANK_CELLS:
            raise LimitError(
                f"a table with parameters may have {MAX_SYMBOLIC_RANK_CELLS:,} entries."
            )
        ring, self.parameters = Ring(names, ANSWER), tuple(names)
        self.settle([list(map(ring.of, row)) for row in matrix], ring, budget)
        return []


class ConditionalInquiry(Inquiry):
    def __init__(self, circuit: Circuit, in_a: Bools, setting: tuple[int, int], job: Job) -> None:
        in_b = ~in_a
        in_b[setting[0]] = False
        super().__init__(circuit.variables, in_a, in_b, job)
        self._target = Conditional(circuit, in_a, setting, job)
        self.predicted = circuit.variables.names[setting[0]], setting[1]
        self.parts = [Part([circuit.root.id], self._target, self.whole)]

    def _searches(self) -> list[Search]:
        self.whole.cap(min(self._target.shape), _SMALLER_SIDE)
        return [methods.search(self._target, self.whole)]


class CircuitInquiry(Inquiry):
    """`bounder` gives the circuit's `Bounder`, which its cuts share."""

    def __init__(
        self, circuit: Circuit, in_a: Bools, bounder: Callable[[], Bounder], job: Job
    ) -> None:
        super().__init__(circuit.variables, in_a, ~in_a, job)
        self.circuit, self._bounder = circuit, bounder
        self.parts = [Part([circuit.root.id], Target(circuit, sides_of(in_a), job), self.whole)]
        self.whole.method = "enumerate" if job.method == "enumerate" else "sketch"

    def _searches(self) -> list[Search]:
        self.bounds = self._bounder().across(self.in_a)
        self.whole.cap(self.bounds.upper, self.bounds.reason)
        merges = self.job.method != "enumerate"
        factors = list(split(self.circuit, self.in_a, merges, self.job.budget))
        if len(factors) == 1:
            return [methods.search(self.parts[0].target, self.whole)]

        share = self.job.error / (2 * len(factors))  # half is kept back, for rounding the sum up
        parts = []
        for number, factor in enumerate(factors):
            budget = self.job.budget.within("ranking independent factors", number, len(factors))
            job = replace(self.job, error=share, budget=budget)
            target = Target(factor.circuit, sides_of(self.in_a[factor.variables]), job)
            estimate = Estimate(min(target.shape), _SMALLER_SIDE, self.whole.method)
            parts.append(Part(list(map(self.circuit._id, factor.nodes)), target, estimate))
        self.parts, self.estimates = parts, [part.estimate for part in parts]
        return [methods.search(part.target, part.estimate, find_bounds=True) for part in parts]
