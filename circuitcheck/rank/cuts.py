"""The inquiries into several cuts: in turn on this machine, or side by side on a cluster."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from random import Random
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakValueDictionary

from circuitcheck.ir.arrays import Bools
from circuitcheck.ir.circuit import Circuit
from circuitcheck.limits import Budget, OutOfTime
from circuitcheck.parallel import Workers
from circuitcheck.rank.bounds import Bounder
from circuitcheck.rank.estimate import Job
from circuitcheck.rank.inquiry import CircuitInquiry, ConditionalInquiry, Inquiry
from circuitcheck.rank.parametric import ParametricInquiry
from circuitcheck.rank.result import RankResult

if TYPE_CHECKING:
    from circuitcheck.parallel.cluster import Cluster

_STOPPED = "it was stopped"  # a worker does not know why
_LONG_SECONDS = 4.0


class Cuts:
    """`results` may be read at any time. Each cut starts from the seed, wherever it is ranked."""

    def __init__(self, inquiries: list[Inquiry], job: Job, seed: int) -> None:
        self.inquiries, self._job, self._seed = inquiries, job, seed
        self._from_workers: dict[int, RankResult] = {}

    def run(self) -> None:
        """Returns when every cut is done, or the time is up."""
        with suppress(OutOfTime):
            for inquiry in self._left_for_this_machine():
                self._job.random.seed(self._seed)
                inquiry.run()

    def _left_for_this_machine(self) -> list[Inquiry]:
        return self.inquiries

    def results(self, stopped: str) -> list[RankResult]:
        results = [inquiry.result(self._seed, stopped) for inquiry in self.inquiries]
        for number, found in self._from_workers.items():
            here = results[number]
            is_better = (found.lower, -found.upper) >= (here.lower, -here.upper)
            if is_better and not self.inquiries[number].is_done:
                is_stopped = found.obstacle == _STOPPED
                results[number] = replace(found, obstacle=stopped) if is_stopped else found
        return results


class CircuitCuts(Cuts):
    """`setting` is the variable and the value of a conditional.

    A certificate is written from the inquiries' own state, so `keeps_evidence` keeps them here.
    """

    def __init__(
        self,
        circuit: Circuit,
        masks: list[Bools],
        setting: tuple[int, int] | None,
        job: Job,
        seed: int,
        keeps_evidence: bool = False,
    ) -> None:
        bounder = functools.cache(lambda: Bounder(circuit, job.budget))
        super().__init__([_inquiry(circuit, m, setting, bounder, job) for m in masks], job, seed)
        self.circuit, self.setting, self._keeps_evidence = circuit, setting, keeps_evidence

    def _left_for_this_machine(self) -> list[Inquiry]:
        job, count = self._job, len(self.inquiries)
        if count < 2 or self._keeps_evidence or (cluster := job.workers.cluster()) is None:
            return self.inquiries
        # A long cut among the last few would leave most workers idle, so it is better tiled.
        first_to_tile = count - 2 * cluster.threads if cluster.threads > 1 else count
        asked = self.setting, job.method, job.prove, job.error, self._seed
        questions = (
            _Question(inquiry.in_a, *asked, _LONG_SECONDS if number >= first_to_tile else math.inf)
            for number, inquiry in enumerate(self.inquiries)
        )
        subject = _SUBJECTS.setdefault(id(self.circuit), _Subject(self.circuit))
        left = dict(enumerate(self.inquiries))
        for number, (result, is_done) in cluster.run(
            _answer, subject, questions, job.budget, "ranking the cuts", count, salvage=True
        ):
            self._from_workers[number] = result
            if is_done:
                del left[number]
        return list(left.values())


def _inquiry(
    circuit: Circuit,
    in_a: Bools,
    setting: tuple[int, int] | None,
    bounder: Callable[[], Bounder],
    job: Job,
) -> Inquiry:
    def inquire(function: Circuit, job: Job) -> Inquiry:
        if setting is not None:
            return ConditionalInquiry(function, in_a, setting, job)
        # Bounds look only at which weights are zero, so they serve every faithful point too.
        return CircuitInquiry(function, in_a, bounder, job)

    if circuit._scalars().weights.has_parameters:
        return ParametricInquiry(circuit, in_a, inquire, job)
    return inquire(circuit, job)


class _Subject:
    """A circuit as a worker keeps it, with the work that its cuts share."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self._bounder: Bounder | None = None

    def bounder(self, budget: Budget) -> Bounder:
        self._bounder = self._bounder or Bounder(self.circuit, budget)
        return self._bounder


_SUBJECTS = WeakValueDictionary[int, _Subject]()
"""Those that a cluster holds, by their circuits' ids, so that later cuts need send nothing."""


class _Question(NamedTuple):
    in_a: Bools
    setting: tuple[int, int] | None
    method: str
    prove: bool
    error: Fraction
    seed: int
    most_seconds: float  # for one matrix; a cut that needs more is handed back


class _WorthTiling(Exception):
    pass


class _HandingBack(Workers):
    """One thread, which gives up on meeting work that the whole cluster should share."""

    def __init__(self, most_seconds: float) -> None:
        super().__init__(1)
        self._most_seconds = most_seconds

    def cluster_for(self, seconds: float) -> Cluster | None:
        if seconds >= self._most_seconds:
            raise _WorthTiling
        return None


def _answer(subject: _Subject, asked: _Question, budget: Budget) -> tuple[RankResult, bool]:
    """What a worker finds, and whether that is the end of the inquiry."""
    workers = _HandingBack(asked.most_seconds)
    job = Job(asked.method, asked.prove, asked.error, Random(asked.seed), workers, budget)
    bounder = functools.partial(subject.bounder, budget)
    inquiry = _inquiry(subject.circuit, asked.in_a, asked.setting, bounder, job)
    with suppress(OutOfTime, _WorthTiling):
        inquiry.run()
    return inquiry.result(asked.seed, _STOPPED), inquiry.is_done
