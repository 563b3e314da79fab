"""The evidence for a rank, as the verifier reads it. It claims only what that can confirm."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from circuitcheck._numerals import format_exact, format_short, product_of
from circuitcheck.engine.exact import cell_bytes
from circuitcheck.engine.modular.matrix import Block, Probes
from circuitcheck.engine.modular.residues import Residues
from circuitcheck.engine.program.lower import MIXED, A, B
from circuitcheck.engine.program.schedule import Tape
from circuitcheck.errors import warn
from circuitcheck.limits import MAX_EXACT_CELLS, OutOfTime
from circuitcheck.rank import methods, trials
from circuitcheck.rank.bounds import Bounder
from circuitcheck.rank.conditional import Conditional
from circuitcheck.rank.estimate import Estimate, Minor
from circuitcheck.rank.inquiry import Inquiry
from circuitcheck.rank.probes import AssignmentProbes, ListedProbes
from circuitcheck.rank.target import Target
from circuitcheck.rank.term_count import SATURATED, term_count_bounds

Evidence = dict[str, Any]

_MOST_FACTORISING_WORK = 1 << 32  # bytes of arithmetic: the verifier needs up to a minute for it


class _Bound(NamedTuple):
    upper: int
    reason: str
    evidence: Evidence


def claim_of(inquiry: Inquiry) -> Evidence:
    """The evidence for one cut. What it proves, the inquiry's own result then says too.

    Only a further proof counts against the time limit. What is known is always written.
    """
    factors, lowers, uppers, can_prove = [], [], [], not inquiry.job.prove
    for nodes, target, estimate in inquiry.parts:
        upper, bound = _best_bound(target, estimate)
        if estimate.lower < upper and not methods.fits_exactly(target):
            can_prove = False
        minor = _minor(target, estimate.minor) if estimate.lower and estimate.minor else None
        factors.append({"nodes": nodes, "minor": minor, "bound": bound})
        lowers.append(estimate.lower if minor else 0)
        uppers.append(upper)
    lower, upper = product_of(lowers), product_of(uppers)
    if lower < upper and inquiry.result(0, None).rank is not None:
        advice = " A proof (--prove) would close the gap." if can_prove else ""
        warn(
            f"the certificate shows only that the rank is from {format_short(lower)} to "
            f"{format_short(upper)}.{advice}"
        )
    return {
        "cut": inquiry.cut,
        "conditional": inquiry.predicted,
        "rank": format_exact(lower) if lower == upper else None,
        "lower": format_exact(lower),
        "upper": format_exact(upper),
        "factors": factors,
    }


def _minor(target: Target, minor: Minor) -> Evidence:
    from flint import nmod_mat

    prime, chosen, size = minor.prime, {A: minor.rows, B: minor.columns}, len(minor.rows)
    probes: Probes
    if isinstance(minor.probes, AssignmentProbes):
        listed = {side: minor.probes.assignments(side, chosen[side]) for side in chosen}
        probes = ListedProbes(target.circuit, target.axes, listed)
    else:

        def probes(tape: Tape, numbers: Sequence[int]) -> Residues:
            return minor.probes(tape, [chosen.get(tape.side, [0])[n] for n in numbers])

    def integers(residues: Residues) -> Any:
        return (residues.astype(np.int64) % prime).tolist()

    def side(tape: Tape) -> Evidence:
        names = (target.circuit.variables.names[v] for v in tape.input_variables.tolist())
        indicators = list(zip(names, tape.input_values.tolist(), strict=True))
        return {"indicators": indicators, "probes": integers(probes(tape, range(size)))}

    block = Block(range(size), range(size), np.empty((size, size)))
    target.entries(prime, probes).fill([block], "writing the certificate")
    return {
        "prime": prime,
        "determinant": int(nmod_mat(integers(block.out), prime).det()),
        "rows": side(target.plan.tapes[A]),
        "columns": side(target.plan.tapes[B]),
    }


def _best_bound(target: Target, estimate: Estimate) -> tuple[int, Evidence]:
    """The least upper bound for which there is evidence; of equal ones, the simplest."""
    searching = target.job
    target.job = writing = replace(searching, budget=searching.budget.without_deadline())
    best = _shape_bound(target, estimate)
    estimate.cap(best.upper, best.reason)
    is_settled = estimate.is_proved or estimate.error is not None
    factorises = (
        is_settled and estimate.lower < best.upper and _is_worth_factorising(target, estimate)
    )
    if factorises and not estimate.is_proved and methods.fits_exactly(target):
        # The verifier would confirm a probable rank, but a claim must be known to be true.
        target.job = searching
        with suppress(OutOfTime):
            for _ in methods.prove(target, estimate):
                pass
        target.job = writing
    if factorises and estimate.is_proved and estimate.lower < best.upper:
        return estimate.lower, {"kind": "factorisation", "pivots": _pivots(target, estimate.lower)}
    return best.upper, best.evidence


def _shape_bound(target: Target, estimate: Estimate) -> _Bound:
    known = [_Bound(min(target.shape), "the smaller side of the table", {"kind": "smaller-side"})]
    if not isinstance(target, Conditional) and estimate.lower < known[0].upper:
        in_a = target.sides == A
        with warnings.catch_warnings(action="ignore"):  # the search has given them already
            bounds = Bounder(target.circuit, target.job.budget).across(in_a)
        if bounds.vtree is not None and bounds.min_cut is not None:
            edges = [node for node, _ in bounds.cut_edges]
            vtree = {"postorder": bounds.vtree.postorder}
            evidence = {"kind": "min-cut", "vtree": vtree, "edges": edges}
            known.append(_Bound(bounds.min_cut, "the min-cut", evidence))
        if (terms := int(term_count_bounds(target.circuit._scalars(), in_a)[-1])) < SATURATED:
            known.append(_Bound(terms, "the count of its product terms", {"kind": "terms"}))
    return min(known, key=lambda bound: bound.upper)


def _is_worth_factorising(target: Target, estimate: Estimate) -> bool:
    """Whoever asked for a proof and got one wants it certified, however long that takes."""
    if target.cells > MAX_EXACT_CELLS:
        return False
    if target.job.prove and estimate.is_proved:
        return True
    rank = estimate.lower
    evaluating = len(target.plan.tapes[MIXED].steps) * cell_bytes(target.height(1))
    eliminating = 8 * rank * cell_bytes(rank * target.height(rank))
    return target.cells * (evaluating + eliminating) <= _MOST_FACTORISING_WORK


def _pivots(target: Target, rank: int) -> list[tuple[int, int]]:
    """Rows and columns of the table at which elimination takes it apart."""
    estimate = Estimate(rank, "", "enumerate")
    for _ in trials.enumerate_modulo(target, estimate):
        pass
    minor = estimate.minor
    return list(zip(minor.rows, minor.columns, strict=True)) if minor else []
