"""Which search suits a target."""

from __future__ import annotations

from dataclasses import replace

from circuitcheck._numerals import format_short
from circuitcheck.engine.exact import cell_bytes
from circuitcheck.engine.program.lower import A
from circuitcheck.errors import LimitError
from circuitcheck.limits import MAX_EXACT_CELLS, MAX_TABLE_CELLS, MAX_WORKING_BYTES
from circuitcheck.rank import trials
from circuitcheck.rank.bounds import Bounder
from circuitcheck.rank.estimate import Estimate, Job, Search
from circuitcheck.rank.integer_rank import rank_integers
from circuitcheck.rank.probes import TableProbes
from circuitcheck.rank.target import Target

# An exact table this small takes a tenth of a second or less, and its answer is proved.
_QUICK_CELLS = 1 << 12
_QUICK_WORK = 1 << 27


def search(target: Target, estimate: Estimate, *, find_bounds: bool = False) -> Search:
    """Find the rank. `find_bounds` says that the estimate lacks the circuit's upper bounds."""
    job = target.job
    if job.method == "enumerate" and target.cells > MAX_TABLE_CELLS:
        raise LimitError(
            f"the table has {format_short(target.cells)} entries, and enumeration stops at "
            f"{MAX_TABLE_CELLS:,}; leave the method on auto."
        )
    if job.method != "sketch" and _is_quick(target):
        estimate.method = "enumerate"
        yield from _enumerate_exactly(target, estimate, job)
        return
    target.require_defined()
    estimate.is_provable = fits_exactly(target)
    if find_bounds:
        bounds = Bounder(target.circuit, job.budget).across(target.sides == A)
        estimate.cap(bounds.upper, bounds.reason)
    if job.method != "enumerate" and target.is_multilinear():
        estimate.method = "sketch"
        yield from trials.sketch(target, estimate)
    elif target.cells <= MAX_TABLE_CELLS:
        estimate.method = "enumerate"
        yield from trials.enumerate_modulo(target, estimate)
    else:
        estimate.method = "sample"
        yield from trials.sample(target, estimate)
    if job.prove and not estimate.is_proved:
        if estimate.is_provable:
            yield from prove(target, estimate)
        elif estimate.obstacle is None:
            estimate.obstacle = (
                "the rank is below every upper bound that is known, and the table "
                f"({format_short(target.cells)} entries) is too large for exact arithmetic"
            )


def prove(target: Target, estimate: Estimate) -> Search:
    """Settle the rank by exact arithmetic. The target must be one that `fits_exactly`."""
    yield from _enumerate_exactly(target, estimate, replace(target.job, prove=True))
    estimate.obstacle = None


def _is_quick(target: Target) -> bool:
    if target.cells > _QUICK_CELLS:
        return False
    work = (target.cells + 100) * (len(target.circuit._scalars().targets) + 1)
    return work * cell_bytes(target.height(target.shape[1])) <= _QUICK_WORK


def fits_exactly(target: Target) -> bool:
    if target.cells > MAX_EXACT_CELLS:
        return False
    return target.cells * cell_bytes(target.height(target.shape[1])) <= MAX_WORKING_BYTES / 4


def _enumerate_exactly(target: Target, estimate: Estimate, job: Job) -> Search:
    probes = TableProbes(target.circuit, target.axes)
    return rank_integers(target.exact_matrix(), estimate, job, probes)
