"""Asking the rest of the library what a picture needs to know, all under one time limit."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from circuitcheck.approximation.spectra.combining import SpectrumResult, spectrum
from circuitcheck.errors import BudgetError, InputError, Interrupted, PreconditionError
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.selection import Selection, select
from circuitcheck.ir.vtree import Vtree
from circuitcheck.limits import Budget, Listener, OutOfTime
from circuitcheck.parallel import Workers
from circuitcheck.pictures.cuts import CutScene
from circuitcheck.pictures.matrices import matrix_across
from circuitcheck.planning.planner import plan
from circuitcheck.planning.results import PlanResult
from circuitcheck.rank.separation import separation_rank
from circuitcheck.seeds import chosen_seed
from circuitcheck.structure.check import CheckResult, check
from circuitcheck.structure.layout import Layout, find_crossing
from circuitcheck.structure.structured import respected_vtree

T = TypeVar("T")

OUT_OF_TIME = "the time limit ran out"

_DRAWS = 2_000  # for the effective rank across one cut, which only a note gives


class Survey:
    """A `share` is of the time that is left, so that one hard question cannot starve the rest."""

    def __init__(
        self,
        circuit: Circuit,
        seed: int | None,
        time_limit: float | None,
        threads: int | None,
        progress: Listener,
    ) -> None:
        self.circuit, self.seed = circuit, chosen_seed(seed)
        self.budget = Budget(time_limit, progress)
        self._threads, self._progress = threads, progress

    def properties(self, only: Sequence[str] | None = None, share: float = 1.0) -> CheckResult:
        with _stoppable():
            seconds = self._seconds(share)
            return check(self.circuit, only=only, time_limit=seconds, progress=self._progress)

    @cached_property
    def layout(self) -> Layout | None:
        """On a vtree that the circuit respects. Raises `OutOfTime` if that comes first."""
        vtree = respected_vtree(self.circuit, self.budget) if self.circuit.variables else None
        return None if vtree is None else Layout.outlined(self.circuit, vtree, self.budget)

    @cached_property
    def _function(self) -> Circuit:
        """Without a vtree that it does not respect, which is told in a note and not a warning."""
        circuit, budget = self.circuit, self.budget.without_deadline()
        if circuit.vtree is not None and find_crossing(circuit, circuit.vtree, budget):
            circuit = copy.copy(circuit)
            circuit._vtree = None
        return circuit

    def ranks(self, vtree: Vtree, share: float = 1.0) -> PlanResult:
        with _stoppable():
            return plan(self._function, vtree=vtree, **self._settings(self._seconds(share)))

    def cut(self, names: Selection, share: float = 1.0, no_spectrum: str = "") -> CutScene:
        """`no_spectrum` is a reason not to look for one."""
        circuit, budget = self._function, self.budget.at_most(self._seconds(share))
        chosen = select(circuit.variables, names, circuit.cuts)
        in_a = np.isin(np.arange(len(circuit.variables)), chosen)
        side = [circuit.variables.names[index] for index in chosen]
        with Workers(self._threads) as workers:
            part = budget.at_most(budget.remaining() / 3)
            matrix = _or_reason(lambda: matrix_across(circuit, in_a, workers, part))
        with _stoppable():
            rank = separation_rank(circuit, side, **self._settings(budget.remaining() / 2))
        values: SpectrumResult | str = no_spectrum or _or_reason(
            lambda: spectrum(
                circuit,
                side,
                correlations=False,
                samples=_DRAWS,
                **self._settings(budget.remaining()),
            )
        )
        scene = CutScene(circuit.variables, rank, matrix, values)
        is_cut_short = isinstance(values, SpectrumResult) and values.obstacle
        if is_cut_short or f"{OUT_OF_TIME}." in (matrix, values):
            scene.obstacle = OUT_OF_TIME
        return scene

    def _settings(self, seconds: float) -> dict[str, Any]:
        return {
            "seed": self.seed,
            "time_limit": seconds,
            "threads": self._threads,
            "progress": self._progress,
        }

    def _seconds(self, share: float) -> float:
        return share * self.budget.remaining()


def _or_reason(find: Callable[[], T]) -> T | str:
    try:
        return find()
    except (OutOfTime, BudgetError):
        return f"{OUT_OF_TIME}."
    except (InputError, PreconditionError) as error:
        return error.message


@contextmanager
def _stoppable() -> Iterator[None]:
    """Ctrl-C abandons the picture, so the result of the step that it stopped is of no use."""
    try:
        yield
    except Interrupted:
        raise KeyboardInterrupt from None
