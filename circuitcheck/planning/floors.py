"""How close a circuit of a given width can come to a target circuit. See docs/spectra.md."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from circuitcheck.approximation.confidence import DEFAULT_CONFIDENCE, affordable_draws
from circuitcheck.approximation.draws import Distribution
from circuitcheck.approximation.spectra.combining import spectrum
from circuitcheck.approximation.spectra.information import by_sampling
from circuitcheck.errors import BudgetError, CircuitCheckError, LimitError
from circuitcheck.ir.arrays import Bools
from circuitcheck.ir.circuit import Circuit
from circuitcheck.limits import Budget, OutOfTime
from circuitcheck.parallel import Workers
from circuitcheck.queries.entropies import entropy_of
from circuitcheck.queries.problem import Problem
from circuitcheck.structure.decomposability import find_overlap

CONFIDENCE = DEFAULT_CONFIDENCE
_ENTROPY_WORK = 3_000_000


class Floors(NamedTuple):
    """None where one is not known."""

    kl: float | None = None
    tv: float | None = None
    is_sampled: bool = False


def floors_across(
    circuit: Circuit,
    in_a: Bools,
    width: int,
    most: int,
    chance: float,
    seed: int,
    workers: Workers,
    budget: Budget,
) -> Floors:
    """The rank is at `most` this. A floor from samples may be too high with this `chance`."""
    try:
        found = spectrum(
            circuit,
            (np.flatnonzero(in_a) + 1).tolist(),
            rank=width,
            confidence=1 - chance,
            seed=seed,
            time_limit=budget.remaining(),
            threads=workers.threads,
            progress=lambda step: budget.without_deadline().step(step.stage, step.done, step.total),
        )
    except BudgetError:
        raise OutOfTime from None
    except LimitError:
        if find_overlap(circuit, budget) is not None:
            return Floors()
        # Singular values are out of reach, but any cut's information can be sampled.
        joint, draws = Distribution(circuit, budget), affordable_draws(*[circuit] * 3)
        random = np.random.default_rng(seed)
        information = by_sampling(joint, in_a, most, draws, chance, random, workers, budget)
        return Floors(max(0.0, information.lower - math.log(width)), None, True)
    kl = None if found.obstacle else found.kl_floor
    return Floors(kl, found.tv_floor, found.status == "estimated")


def entropy_if_quick(circuit: Circuit, budget: Budget) -> float | None:
    with suppress(CircuitCheckError, OutOfTime):
        return entropy_of(Problem.plain(circuit, budget.at_most_work(_ENTROPY_WORK)))[0]
    return None
