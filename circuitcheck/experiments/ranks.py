"""Ranks across cuts: exact and effective for a circuit, and numerical for a model's table."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from dataclasses import fields
from functools import partial

import numpy as np
import torch

from circuitcheck.approximation.confidence import affordable_draws
from circuitcheck.approximation.spectra.combining import spectrum
from circuitcheck.approximation.spectra.information import effective_rank
from circuitcheck.engine.enumerate import assignments_at
from circuitcheck.errors import Interrupted
from circuitcheck.experiments import floors
from circuitcheck.experiments.results import EffectiveRank, Rank
from circuitcheck.experiments.settings import Copy
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.selection import select
from circuitcheck.ir.variables import Variables
from circuitcheck.learn.model import Model
from circuitcheck.limits import Budget, Progress
from circuitcheck.rank.separation import separation_rank

# Near float64's rounding error, and where only what the model has learned is left.
TOLERANCES = (1e-12, 1e-2)

_MOST_DRAWS = 10_000
_ROUNDING = 1e-9  # of a sum of a few entropies, in nats


def exact_ranks(
    circuit: Circuit, cuts: Sequence[str], seconds: float, budget: Budget
) -> Iterator[Rank]:
    for done, cut in enumerate(cuts):
        budget.step("ranks", done, len(cuts))
        try:
            found = separation_rank(
                circuit, cut, seed=0, time_limit=min(seconds, budget.remaining())
            )
        except Interrupted:
            raise KeyboardInterrupt from None
        budget.step("ranks", done + 1, len(cuts))  # one that the deadline cut short is not kept
        yield Rank(cut=cut, lower=found.lower, upper=found.upper, status=found.status)


def effective_ranks(
    circuit: Circuit, cuts: Sequence[str], rows: int, budget: Budget
) -> Iterator[EffectiveRank]:
    """The effective ranks of a circuit, from its table if that is small, or else from draws.

    There are no more draws than the `rows` that it was trained on, so that they cost less than
    training did.
    """
    draws = max(2, min(rows, _MOST_DRAWS, affordable_draws(circuit, circuit, circuit)))
    for done, cut in enumerate(cuts):
        found = spectrum(
            circuit,
            cut,
            correlations=False,
            samples=draws,
            seed=0,
            threads=torch.get_num_threads(),
            # The experiment's own deadline ends it, so that no estimate from fewer draws is kept.
            progress=partial(_step, budget, done, len(cuts)),
        )
        budget.step("effective ranks", done + 1, len(cuts))
        keys = (field.name for field in fields(EffectiveRank) if field.name != "cut")
        yield EffectiveRank(cut=cut, **{key: getattr(found, key) for key in keys})


def _step(budget: Budget, done: int, total: int, _: Progress) -> None:
    budget.step("effective ranks", done, total)


def effective_ranks_of_task(data: Copy, cuts: Sequence[str]) -> Iterator[EffectiveRank]:
    """The effective ranks of a copy task's own distribution, from its entropies."""
    for cut in cuts:
        side = set(map(int, select(Variables(data.length), cut)))
        information = floors.information(data.task, data.length, data.symbols, side)
        rank = effective_rank(information)
        yield EffectiveRank(
            cut=cut,
            mutual_information=information,
            effective_rank=rank,
            effective_rank_lower=rank * (1 - _ROUNDING),
            effective_rank_upper=rank * (1 + _ROUNDING),
        )


def numerical_ranks(model: Model, length: int, symbols: int, cuts: Sequence[str]) -> Iterator[Rank]:
    rows = assignments_at([symbols] * length, np.arange(symbols**length))
    with torch.no_grad():
        table = copy.deepcopy(model).double().eval().log_prob(rows).exp().cpu().numpy()
    for cut in cuts:
        side = select(Variables(length), cut)
        moved = np.moveaxis(table.reshape([symbols] * length), side, range(len(side)))
        values = np.linalg.svd(moved.reshape(symbols ** len(side), -1), compute_uv=False)
        for tolerance in TOLERANCES:
            rank = int(np.count_nonzero(values > tolerance * values[0]))
            yield Rank(cut=cut, lower=rank, upper=rank, status="numerical", tolerance=tolerance)
