"""The flows of rows of data: the chance that a row passed through a unit, on average."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from circuitcheck.approximation.latent.chances import dense
from circuitcheck.approximation.latent.model import Block, LatentModel
from circuitcheck.ir.arrays import Bools, Floats, Int32s
from circuitcheck.limits import Budget

_STAGE = "following the rows"
_FLOATS, _FEWEST_ROWS = 1 << 23, 32
_LEAST_VALUE = 1e-140  # beside the largest in its block; a possible unit is raised to this


class RowFlows(NamedTuple):
    flows: list[Floats]
    needed: list[Bools]
    """For each block, some units that between them give each possible row one way through."""


class _Values(NamedTuple):
    """The outputs of a block at [unit, row] are `values * exp(logs)`."""

    values: Floats
    logs: Floats


def row_flows(model: LatentModel, rows: Int32s, finds_needed: bool, budget: Budget) -> RowFlows:
    """A row that the model gives no chance has no flow. -1 is a missing value."""
    units = [block.units for block in model.blocks]
    found = RowFlows([np.zeros(n) for n in units], [np.zeros(n, np.bool_) for n in units])
    step = max(_FLOATS // sum(units), _FEWEST_ROWS)
    for first in range(0, len(rows), step):
        part, up = budget.within(_STAGE, first, len(rows)), list[_Values]()
        for block in part.through(_STAGE, model.blocks, every=32):
            up.append(_ascended(block, up, rows[first : first + step]))
        _descend(model, up, found.flows, part)
        if finds_needed:
            _trace(model, up, found.needed, part)
    return RowFlows([flows / len(rows) for flows in found.flows], found.needed)


def _ascended(block: Block, up: Sequence[_Values], rows: Int32s) -> _Values:
    logs = np.zeros(len(rows))
    if block.operation == "input":
        seen = rows[:, block.variable]
        # Over the uniform chance, so that a term that does not read the variable is comparable.
        values = np.where(
            seen < 0, 1, block.weights.at(np.maximum(seen, 0)) * block.weights.shape[1]
        )
        return _rescaled(values, logs)
    if block.operation != "product":
        below, logs = _summed(block, up)
        return _rescaled(block.weights.times(below), logs)
    found = _Values(np.ones((block.units, len(rows))), logs)
    for place, number in enumerate(block.inputs):
        values = found.values * block.picked(place, up[number].values)
        found = _rescaled(values, found.logs + up[number].logs)
    return found


def _rescaled(values: Floats, logs: Floats) -> _Values:
    tops = values.max(axis=0)
    shares = values / np.where(tops > 0, tops, 1)
    with np.errstate(divide="ignore"):
        return _Values(np.maximum(shares, _LEAST_VALUE * (values > 0)), logs + np.log(tops))


def _summed(block: Block, up: Sequence[_Values]) -> _Values:
    """What a sum chooses among, on one scale."""
    parts = [up[number] for number in block.inputs]
    if len(parts) == 1:
        return parts[0]
    tops = np.nan_to_num(np.max([part.logs for part in parts], axis=0), neginf=0)
    scaled = [np.maximum(x * np.exp(logs - tops), _LEAST_VALUE * (x > 0)) for x, logs in parts]
    return _Values(np.vstack(scaled), tops)


def _descend(model: LatentModel, up: list[_Values], totals: list[Floats], budget: Budget) -> None:
    arriving = {len(up) - 1: (up[-1].values > 0).astype(np.float64)}
    for number in budget.through(_STAGE, range(len(up) - 1, -1, -1), every=32):
        block, flows = model.blocks[number], arriving.pop(number, None)
        if flows is None:
            continue
        totals[number] += flows.sum(axis=1)
        if block.operation == "product":
            sizes = [len(totals[below]) for below in block.inputs]
            shares = [block.gathered(place, flows, size) for place, size in enumerate(sizes)]
            parts = list(zip(block.inputs, shares, strict=True))
        elif block.operation == "input":
            parts = []
        else:
            below = _summed(block, up).values
            ratios = flows / np.maximum(block.weights.times(below), _LEAST_VALUE**2)
            parts = list(model.by_input(block, below * block.weights.transposed_times(ratios)))
        for child, part in parts:
            arriving[child] = arriving[child] + part if child in arriving else part


def _trace(model: LatentModel, up: list[_Values], needed: list[Bools], budget: Budget) -> None:
    """Follow each row down through the largest term of each sum."""
    lanes = np.flatnonzero(up[-1].values[0])
    arrivals = {len(up) - 1: [(lanes, np.zeros_like(lanes))]}
    for number in budget.through(_STAGE, range(len(up) - 1, -1, -1), every=32):
        if number not in arrivals:
            continue
        block = model.blocks[number]
        lanes, units = map(np.hstack, zip(*arrivals.pop(number), strict=True))
        needed[number][units] = True
        if block.operation == "product":
            for place, below in enumerate(block.inputs):
                picked = block.picks[place][units] if block.picks else units
                arrivals.setdefault(below, []).append((lanes, picked))
        elif block.operation != "input":
            terms = dense(block.weights.matrix(units)) * _summed(block, up).values[:, lanes].T
            columns, start = terms.argmax(axis=1), 0
            for below in block.inputs:
                is_here = (columns >= start) & (columns < start + len(needed[below]))
                arrivals.setdefault(below, []).append((lanes[is_here], columns[is_here] - start))
                start += len(needed[below])
