"""The ranks of trained models: exact for a circuit, and numerical for a model's whole table."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from circuitcheck.engine.enumerate import assignments_at
from circuitcheck.errors import Interrupted
from circuitcheck.experiments.results import Rank
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.selection import select
from circuitcheck.ir.variables import Variables
from circuitcheck.learn.model import Model
from circuitcheck.limits import Budget
from circuitcheck.rank.separation import separation_rank

# Near float64's rounding error, and where only what the model has learned is left.
TOLERANCES = (1e-12, 1e-2)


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
