"""Whether a circuit is a distribution, once normalised, and what its non-negativity rests on."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from circuitcheck.errors import LimitError
from circuitcheck.limits import MAX_EXACT_CELLS, OutOfWork
from circuitcheck.queries.enumeration import Enumeration, enumerated, require_no_negative_output
from circuitcheck.queries.problem import Problem
from circuitcheck.queries.results import Nonnegative
from circuitcheck.structure.decomposability import StructureError
from circuitcheck.structure.squares import is_sum_of_squares

BRIEF_WORK = 2_000_000
"""For a check that an answer can do without: a second or two."""


class Signs(NamedTuple):
    """Why no output is negative, with the table if that was made to find out."""

    basis: Nonnegative
    table: Enumeration | None = None


def known_signs(problem: Problem, assume: bool, work: float = math.inf) -> Signs | None:
    """What shows that no output that agrees with the evidence is negative, or None.

    An enumeration is given up after so much `work`. An assumption is checked if that is brief.

    Raises:
        NegativeValueError: Enumeration found a negative output.
    """
    if not problem.negative:
        return Signs("weights")
    if is_sum_of_squares(problem.original, problem.budget):
        return Signs("squares")
    work = min(work, BRIEF_WORK) if assume else work
    if problem.enumerable and work == math.inf:
        return _by_enumeration(problem, problem)
    if problem.enumerable and problem.circuit._slot_count <= work:
        with suppress(OutOfWork, LimitError):
            return _by_enumeration(problem, problem.within_work(work))
    return Signs("assumed") if assume else None


def _by_enumeration(problem: Problem, limited: Problem) -> Signs:
    table = replace(enumerated(limited, "a table", None), problem=problem)
    require_no_negative_output(table)
    return Signs("enumeration", table)


def required_signs(problem: Problem, query: str, assume: bool) -> Signs:
    """The same, or else the refusal. `query` is the subject of "... needs"."""
    if signs := known_signs(problem, assume):
        return signs
    raise StructureError(
        f"{query} needs outputs that are never negative, but {problem.negative}, and the circuit "
        "does not have the form of a square or a sum of squares. Enumeration would check up to "
        f"2^{math.log2(MAX_EXACT_CELLS):.3g} assignments, and here are "
        f"2^{math.log2(problem.size(problem.axes)):.4g}. If you know that no output is negative, "
        "say so with --assume-nonnegative (or assume_nonnegative=True).",
        problem.negative,
    )
