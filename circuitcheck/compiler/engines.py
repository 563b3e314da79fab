"""The two ways to a diagram: a search from the root down, and pysdd from the leaves up."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from contextlib import ExitStack, suppress
from typing import TypeAlias

from circuitcheck import formats
from circuitcheck.compiler import sdd_process
from circuitcheck.compiler.definability import defined_variables
from circuitcheck.compiler.jobs import Candidate, Job
from circuitcheck.compiler.sdd_process import WorkSpent, has_pysdd
from circuitcheck.compiler.search import MOST_PAIRS, Search
from circuitcheck.compiler.vtrees import LONGEST_ON_A_PATH, candidates
from circuitcheck.errors import BudgetError
from circuitcheck.ir.circuit import Circuit
from circuitcheck.limits import Budget, OutOfTime

Diagram: TypeAlias = tuple[Circuit, Candidate]
"""A deterministic circuit over the job's variables, and the vtree that it respects.

It reads no hidden variable, although the vtree holds them.
"""

_HEAD_START = 30_000_000  # a quarter of a second's work, before the next vtree is tried
_BEFORE_SOLVING = 1_000_000
_FIRST_TURN = 2 * _HEAD_START  # of the search, where it takes turns with pysdd
_WORK_PER_ELEMENT = 200  # what the search does in the time that pysdd takes to make an element
_TURN_GROWTH = 4


class _OutOfRoom(Exception):
    pass


def diagram(job: Job, given: Candidate | None, budget: Budget) -> Diagram | None:
    """The job's formula with its hidden variables quantified away, or None if it has no model."""
    if not _suits_the_search(job, given):
        return _by_pysdd(job, [given] if given else candidates(job, budget), budget)
    defined = defined_variables(job.variables, job.clauses, job.hidden, budget)
    undefined = set(job.hidden) - defined
    options = [given] if given else candidates(job, budget, lowest=undefined)
    with ExitStack() as stack, suppress(_OutOfRoom):
        searches = _Searches(job, defined, options, budget, stack)
        if undefined and has_pysdd():
            return _in_turns(job, searches, budget)
        return searches.run(math.inf)
    if not has_pysdd():
        raise BudgetError(
            f"the search ran out of room, at {MOST_PAIRS:,} nodes and cache entries. "
            f"pysdd would take over, but it is not installed. {sdd_process.HOW_TO_INSTALL}"
        )
    return _by_pysdd(job, candidates(job, budget) if undefined else options, budget)


def _suits_the_search(job: Job, given: Candidate | None) -> bool:
    """The search takes plain clauses, on a vtree in which each of them lies on a path."""
    if job.gates or max(map(len, job.scopes)) > LONGEST_ON_A_PATH:
        return False
    if given is None:
        return True
    is_right_linear = all(given.postorder[: job.variables])
    return is_right_linear and not job.hidden and not has_pysdd()


def _in_turns(job: Job, searches: _Searches, budget: Budget) -> Diagram | None:
    """Give both engines ever more work, since either can be exponentially better than the other.

    The search must decide the shown variables before the hidden ones that they leave open. pysdd
    can keep the formula's best order, but quantifying a variable can square its diagram.
    """
    work, options = _FIRST_TURN, list[Candidate]()
    while True:
        with suppress(WorkSpent):
            return searches.run(work)
        options = options or candidates(job, budget)
        with suppress(WorkSpent):
            return _by_pysdd(job, options, budget, work // _WORK_PER_ELEMENT)
        work *= _TURN_GROWTH


def _by_pysdd(
    job: Job, options: Sequence[Candidate], budget: Budget, most_elements: int | None = None
) -> Diagram | None:
    with sdd_process.started(job, options, budget, most_elements) as child:
        if (found := child.result()) is None:
            return None
        sdd = formats.load(found[0], format="sdd", variables=job.variables, budget=budget)
    assert isinstance(sdd, Circuit)
    return sdd, found[1]


class _Searches:
    """A search on each vtree. The one that has done least work goes on, so runs repeat.

    The search learns no clauses, so a SAT solver works beside it to refute a formula early. Its
    process ends with `stack`.
    """

    def __init__(
        self,
        job: Job,
        defined: Collection[int],
        options: Sequence[Candidate],
        budget: Budget,
        stack: ExitStack,
    ) -> None:
        self._job, self._defined, self._options = job, defined, options
        self._budget, self._stack = budget, stack
        self._searches: dict[int, Search] = {}
        self._costs = {number: float(number * _HEAD_START) for number in range(len(options))}
        self._solver: sdd_process.Child | None = None

    def run(self, most_work: float) -> Diagram | None:
        """Carry on until one search ends. Raises `WorkSpent` once each has cost `most_work`."""
        job, budget, searches, costs = self._job, self._budget, self._searches, self._costs
        while costs:
            number = min(costs, key=costs.__getitem__)
            if costs[number] >= most_work:
                raise WorkSpent
            if number not in searches:
                searches[number] = Search(job, self._defined, self._options[number], budget)
            search, size = searches[number], sum(each.size for each in searches.values())
            if search.is_stuck or (size > MOST_PAIRS and number > min(costs)):
                del costs[number], searches[number]
                continue
            if search.advance():
                circuit = search.circuit()
                return None if circuit is None else (circuit, search.candidate)
            costs[number] = number * _HEAD_START + search.work * search.candidate.handicap
            if self._solver is None and search.work > _BEFORE_SOLVING:
                self._solver = self._stack.enter_context(sdd_process.started(job, [], budget))
            if self._solver is not None and self._solver.has_refuted():
                return None
            try:
                budget.step(f"searching, with {size:,} nodes and cache entries")
            except OutOfTime:
                reached = f"with {size:,} nodes and cache entries, on {len(searches)} vtrees"
                raise sdd_process.out_of_time(job, reached) from None
        raise _OutOfRoom
