"""A circuit's rank at each node of a vtree, with how surely it is known."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from circuitcheck.engine.heights import height
from circuitcheck.engine.modular.elimination import find_pivots
from circuitcheck.engine.modular.residues import UnluckyPrime, random_prime
from circuitcheck.engine.modular.sweep import Sweep
from circuitcheck.engine.tiles import TILE, ceil_div
from circuitcheck.errors import Interrupted, LimitError
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.vtree import Vtree
from circuitcheck.limits import MAX_MATRIX_SIDE, OutOfTime
from circuitcheck.planning.sides import Side, Sides
from circuitcheck.rank.estimate import Estimate, Job, error_after, trial_error
from circuitcheck.rank.min_cut import VtreeCapacities
from circuitcheck.rank.probes import RandomProbes
from circuitcheck.rank.separation import ranks_across
from circuitcheck.structure.layout import Layout
from circuitcheck.transform.smoothing import aligned

_LEAST_SWEPT = 1 << 13  # nodes of the vtree times slots; smaller jobs are quick one cut at a time
_GROWTH = 1.2
_STAGE = "ranking the vtree's cuts"


class Known(NamedTuple):
    """A certain interval for a rank. With an `error`, it is `lower` but for that chance."""

    lower: int
    upper: int
    error: Fraction | None = None
    obstacle: str | None = None

    @property
    def is_settled(self) -> bool:
        return self.lower == self.upper or self.error is not None


def largest(ranks: Sequence[Known]) -> Known:
    """What is known of the largest of several ranks."""
    lower, upper = max(rank.lower for rank in ranks), max(rank.upper for rank in ranks)
    rivals = [rank for rank in ranks if rank.upper > lower]
    if unsettled := [rank for rank in rivals if rank.error is None]:
        return Known(lower, upper, None, next(filter(None, (r.obstacle for r in unsettled)), None))
    return Known(lower, upper, Fraction(sum(rank.error or 0 for rank in rivals)))


class Profiler:
    """It remembers each cut's rank. When time runs out, or at Ctrl-C, what it found is kept."""

    def __init__(self, circuit: Circuit, job: Job, seed: int) -> None:
        self.circuit, self._job, self._seed = circuit, job, seed
        self._sides = Sides(circuit.variables)
        self._known: dict[Side, Known] = {}

    def ranks(self, vtree: Vtree) -> list[Known]:
        """What is known so far, in post-order."""
        sides = self._sides
        return [
            self._known.get(sides.cut(side)) or Known(0, sides.smaller_side(side))
            for side in sides.of(vtree)
        ]

    def measure(self, vtree: Vtree) -> None:
        """Raises `OutOfTime` if that came first."""
        cuts = list(map(self._sides.cut, self._sides.of(vtree)))
        is_large = len(cuts) * len(self.circuit._scalars().targets) >= _LEAST_SWEPT
        if is_large and not self._known.keys() >= {*cuts}:
            with suppress(LimitError):
                self._by_sweep(vtree, cuts)
        self._one_by_one([cut for cut in cuts if cut not in self._known], self._job)

    def prove(self, vtree: Vtree, above: int, job: Job) -> None:
        """Try for a proof at each cut whose rank might be `above` this."""
        pairs = zip(self._sides.of(vtree), self.ranks(vtree), strict=True)
        doubtful = [self._sides.cut(side) for side, rank in pairs if rank.upper > above]
        self._one_by_one(doubtful, replace(job, prove=True))

    def _by_sweep(self, vtree: Vtree, cuts: list[Side]) -> None:
        if (swept := SweptRanks.of(self.circuit, vtree, self._job)) is None:
            return
        try:
            self._job.random.seed(self._seed)
            with suppress(LimitError):
                swept.run()
        finally:
            for cut, found in zip(cuts, swept.estimates, strict=False):
                self._learn(cut, Known(found.lower, found.upper, found.error, found.obstacle))
        # Memory may have run short. And past the largest matrix, factors may still give the rank.
        self._one_by_one([cut for cut in cuts[:-1] if not self._known[cut].is_settled], self._job)
        leaf = self._known[cuts[0]]  # any cut shows whether the function is zero
        self._learn(0, Known(min(leaf.lower, 1), min(leaf.upper, 1), leaf.error))

    def _one_by_one(self, cuts: list[Side], job: Job) -> None:
        # A cut that uses up the time should not come before the easy ones.
        cuts = sorted(dict.fromkeys(cuts), key=self._sides.smaller_side)
        if not cuts:
            return
        masks, stop = list(map(self._sides.mask, cuts)), None
        try:
            results = ranks_across(self.circuit, masks, job, self._seed)
        except Interrupted as interruption:
            results, stop = interruption.result, KeyboardInterrupt()
        for cut, found in zip(cuts, results, strict=True):
            error = None if found.rank is None else found.error_bound
            self._learn(cut, Known(found.lower, found.upper, error, found.obstacle))
        if stop:
            raise stop
        if not job.budget.remaining():
            raise OutOfTime

    def _learn(self, cut: Side, new: Known) -> None:
        old = self._known.get(cut, new)
        best = max(old, new, key=lambda known: (known.lower, known.is_settled))
        self._known[cut] = best._replace(upper=min(old.upper, new.upper))


def layout_on(circuit: Circuit, vtree: Vtree, job: Job) -> Layout | None:
    """None unless the circuit respects the vtree."""
    layout = Layout(circuit, vtree, job.budget)
    return layout if layout.crossing() is None else None


class SweptRanks:
    """`trials.sketch` at all the nodes of a circuit's own vtree, in step. The root is left out."""

    def __init__(self, layout: Layout, job: Job) -> None:
        circuit, vtree, self._job = layout.circuit, layout.vtree, job
        self._degree, self._height = len(circuit.variables), height(circuit._scalars())
        self._sweep = Sweep(aligned(circuit, vtree, job.budget), vtree)
        bounds = zip(_min_cuts(layout)[:-1], self._sweep.term_counts.tolist(), strict=False)
        self.estimates = [Estimate(min(pair), "the min-cut", "sketch") for pair in bounds]

    @classmethod
    def of(cls, circuit: Circuit, vtree: Vtree, job: Job) -> SweptRanks | None:
        if circuit._scalars().weights.has_parameters or len(vtree.leaves) < 2:
            return None
        layout = layout_on(circuit, vtree, job)
        return None if layout is None else cls(layout, job)

    def run(self) -> None:
        # The same error in all, but with more for the wide cuts, whose trials cost the most.
        uppers = [found.upper for found in self.estimates]
        mean = Fraction(sum(uppers) or 1, len(uppers))
        allowed, trials = [self._job.error * (1 + upper / mean) / 2 for upper in uppers], 0
        while nodes := [node for node, found in enumerate(self.estimates) if _is_open(found)]:
            try:
                self._trial(nodes, random_prime(self._job.random), trials == 0)
            except UnluckyPrime:
                continue
            trials += 1
            for node in nodes:
                if not _is_open(found := self.estimates[node]):
                    continue
                # Growth by a fifth tries twice the sizes that the bound allows for.
                factor = trial_error(found.lower, 2 * self._degree, self._height)
                if factor > 0.5:
                    found.obstacle = "the exact outputs may be too long for random primes to settle"
                elif (error := error_after(trials, factor)) <= allowed[node]:
                    found.error = error

    def _trial(self, nodes: list[int], prime: int, is_first: bool) -> None:
        job, estimates = self._job, self.estimates
        probes, budget = RandomProbes(prime, job.random), job.budget.within(_STAGE)

        def size_for(node: int, wanted: int) -> int:
            return min(wanted, estimates[node].upper, MAX_MATRIX_SIDE)

        sizes = {n: size_for(n, TILE if is_first else estimates[n].lower + 1) for n in nodes}
        for node, matrix in self._sweep.matrices(sizes, prime, probes, job.workers, budget):
            found, rank = estimates[node], len(find_pivots(matrix, prime, job.workers, budget)[0])
            found.lower = max(found.lower, rank)
            if rank == MAX_MATRIX_SIDE and not found.is_proved:
                found.obstacle = f"the matrix reached its limit of {rank:,} probes a side"
            elif rank == len(matrix) and not found.is_proved:
                sizes[node] = size_for(node, TILE * ceil_div(math.ceil(_GROWTH * rank), TILE))
            job.budget.step(_STAGE, len(estimates) - len(sizes), len(estimates))


def _is_open(found: Estimate) -> bool:
    return not found.is_proved and found.error is None and found.obstacle is None


def _min_cuts(layout: Layout) -> list[int]:
    """At its own nodes, a vtree's min-cut is the edge itself, or else the edges around it."""
    bounds: list[int] = VtreeCapacities(layout).capacities.tolist()
    bounds[-1], tree = 1, layout.tree
    for node in range(len(tree) - 1, 0, -1):
        if (left := tree.left.item(node)) >= 0:
            right, above = tree.right.item(node), bounds[node]
            bounds[left], bounds[right] = (
                min(bounds[left], above * bounds[right]),
                min(bounds[right], above * bounds[left]),
            )
    return bounds
