"""The two ways to a diagram: a search from the root down, and pysdd from the leaves up."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from typing import TypeAlias

from circuitcheck import formats
from circuitcheck.compiler import sdd_process
from circuitcheck.compiler.jobs import Candidate, Job
from circuitcheck.compiler.search import MOST_PAIRS, Search
from circuitcheck.compiler.vtrees import LONGEST_ON_A_PATH, candidates
from circuitcheck.ir.circuit import Circuit
from circuitcheck.limits import Budget, OutOfTime

Diagram: TypeAlias = tuple[Circuit, Candidate]
"""A deterministic circuit over the job's variables, and the vtree that it respects."""

_HEAD_START = 30_000_000  # a quarter of a second's work, before the next vtree is tried
_BEFORE_SOLVING = 1_000_000


class _OutOfRoom(Exception):
    pass


def diagram(job: Job, given: Candidate | None, budget: Budget) -> Diagram | None:
    """None if there is no model. The search takes plain clauses on vtrees of our own choice."""
    options = [given] if given else candidates(job, budget)
    is_plain = not (given or job.gates or job.hidden)
    if is_plain and max(map(len, job.scopes)) <= LONGEST_ON_A_PATH:
        try:
            return _searched(job, options, budget)
        except _OutOfRoom:
            pass
    with sdd_process.started(job, options, budget) as child:
        if (found := child.result()) is None:
            return None
        sdd = formats.load(found[0], format="sdd", variables=job.variables, budget=budget)
    assert isinstance(sdd, Circuit)
    return sdd, found[1]


def _searched(job: Job, options: Sequence[Candidate], budget: Budget) -> Diagram | None:
    """Always advance the search that has cost least. Cost is not time, so runs repeat.

    The search learns no clauses, so a SAT solver works beside it to refute a formula early.
    """
    searches: dict[int, Search] = {}
    costs = {number: float(number * _HEAD_START) for number in range(len(options))}
    with ExitStack() as stack:
        solver = None
        while costs:
            number = min(costs, key=costs.__getitem__)
            if number not in searches:
                searches[number] = Search(job, options[number], budget)
            search, size = searches[number], sum(each.size for each in searches.values())
            if search.is_stuck or (size > MOST_PAIRS and number > min(costs)):
                del costs[number], searches[number]
                continue
            if search.advance():
                circuit = search.circuit()
                return None if circuit is None else (circuit, search.candidate)
            costs[number] = number * _HEAD_START + search.work * search.candidate.handicap
            if solver is None and search.work > _BEFORE_SOLVING:
                solver = stack.enter_context(sdd_process.started(job, [], budget))
            if solver is not None and solver.has_refuted():
                return None
            try:
                budget.step(f"searching, with {size:,} nodes and cache entries")
            except OutOfTime:
                reached = f"with {size:,} nodes and cache entries, on {len(searches)} vtrees"
                raise sdd_process.out_of_time(reached) from None
    raise _OutOfRoom
