"""Assignments at which a circuit is not zero, or at which one is and another is not."""

from __future__ import annotations

import itertools
from random import Random

import numpy as np

from circuitcheck.approximation.operands import combination
from circuitcheck.engine.modular.matrix import Block, Plan, ProbeMatrix, Probes
from circuitcheck.engine.modular.program import A, B
from circuitcheck.engine.modular.residues import Residues, random_prime, residues_of
from circuitcheck.engine.modular.tapes import Tape
from circuitcheck.engine.tiles import TILE
from circuitcheck.ir.arrays import Bools, Indices
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.draft import Draft
from circuitcheck.limits import Budget
from circuitcheck.rank.probes import SampledProbes
from circuitcheck.structure.support import Support
from circuitcheck.structure.support_solver import SupportSolver

_OPEN = -1
_SAMPLES = 4 * TILE


class Prober:
    """A circuit's outputs modulo random primes. One that is not zero is certainly not."""

    def __init__(self, circuit: Circuit, random: Random, budget: Budget) -> None:
        self._circuit, self._random, self._budget = circuit, random, budget
        self._sizes = np.array(circuit.variables.sizes, np.int64)
        self._plan = Plan(circuit, np.full(len(self._sizes), A, np.uint8), budget)
        self._numbers = np.random.default_rng(random.getrandbits(64))
        self._redraw()

    def _redraw(self) -> None:
        while True:
            self._prime = random_prime(self._random)
            inputs = len(self._plan.tapes[A].input_values)
            self._point = residues_of(self._numbers.integers(self._prime, size=inputs), self._prime)
            try:
                self._is_nonzero(np.empty((0, len(self._sizes)), np.int64))
            except ZeroDivisionError:
                continue
            return

    def by_sampling(self) -> Indices | None:
        """One of a few random assignments, half of them in some term's support. Any circuit."""
        everything = list(range(len(self._sizes)))
        probes = SampledProbes(self._circuit, {A: everything, B: []}, self._random)
        rows = probes.assignments(A, range(_SAMPLES))
        return next(iter(rows[self._is_nonzero(rows)]), None)

    def by_probing(self) -> Indices | None:
        """One trial, for a decomposable circuit. None means that a random probe gave zero.

        The output at the probe is an average, with signed weights, of the outputs at one variable's
        values. One of those is therefore not zero either, and so on for the next variable.
        """
        self._redraw()
        row = np.where(self._sizes == 1, 0, _OPEN)
        if not self._is_nonzero(row[None])[0]:
            return None
        unread = np.setdiff1d(np.arange(len(row)), self._circuit._graph.read_variables())
        row[unread] = 0
        while len(waiting := np.flatnonzero(row == _OPEN)):
            self._budget.step("finding a witness", len(row) - len(waiting), len(row))
            row = self._extended(row, waiting)
        return row

    def _extended(self, row: Indices, waiting: Indices) -> Indices:
        """Set a few more variables, or all of them where a guess happens to serve."""
        half = TILE // 2
        bits = np.cumsum(np.log2(self._sizes[waiting[:half]]))
        chosen = waiting[: max(1, int(np.searchsorted(bits, np.log2(half), "right")))]
        settings = itertools.product(*map(range, self._sizes[chosen]))
        while batch := list(itertools.islice(settings, half)):
            guesses = self._numbers.integers(self._sizes, size=(half, len(row)))
            rows = np.concatenate([np.where(row == _OPEN, guesses, row), [row] * len(batch)])
            rows[half:, chosen] = batch
            for found in rows[self._is_nonzero(rows)][:1]:
                return found  # type: ignore[no-any-return]
        raise AssertionError("the circuit is not multilinear")

    def _is_nonzero(self, rows: Indices) -> Bools:
        """A variable that a row leaves open stands at the random probe."""

        def inputs(tape: Tape, numbers: range) -> Residues:
            if tape.side != A:
                return np.empty((len(numbers), 0))
            values = rows[numbers.start : numbers.stop, tape.input_variables]
            return np.ascontiguousarray(
                np.where(values == _OPEN, self._point, values == tape.input_values)
            )

        probes: Probes = inputs  # type: ignore[assignment]
        out = np.empty((len(rows), 1))
        quiet = self._budget.within("probing")
        matrix = ProbeMatrix(self._plan, self._prime, probes, budget=quiet)
        matrix.fill([Block(range(len(rows)), range(1), out)])
        found: Bools = out[:, 0] != 0
        return found


def where_they_differ(p: Circuit, q: Circuit, budget: Budget) -> Indices:
    """For two decomposable circuits of numbers that are known not to be one function."""
    prober = Prober(combination([p, q], [1, -1]), Random(0), budget)
    while (row := prober.by_probing()) is None:
        budget.step("finding a witness")
    return row


def only_in_support(p: Circuit, q: Circuit, budget: Budget) -> list[int] | None:
    """An assignment at which `p` is not zero and `q` is. Raises `OutOfTime` if undecided."""
    theirs = Support(q)
    if not theirs.signed[q._graph.root] and theirs.is_full():
        return None
    draft = Draft()
    roots = draft.include(p._graph), draft.include(q._graph)
    draft.sum(roots)
    with SupportSolver(Support(Circuit(draft.graph(), p.variables)), budget) as solver:
        return solver.find(nonzero=roots[:1], zero=roots[1:])
