"""A `ProbeMatrix` whose long work goes to the cluster, if there is one.

The plan travels once to each worker. A task carries its probes as numbers, so probes of any kind
will do, and a residue is the same wherever it is computed.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from circuitcheck.engine.modular.matrix import Block, Panel, ProbeMatrix, Probes, split
from circuitcheck.engine.modular.residues import Residues
from circuitcheck.engine.program.plan import Plan
from circuitcheck.engine.program.program import CONSTANT, MIXED, A, B
from circuitcheck.engine.program.schedule import Tape
from circuitcheck.engine.tiles import EDGE, TILE, aligned_zeros, ceil_div
from circuitcheck.limits import Budget
from circuitcheck.parallel import SERIAL, Workers

Inputs: TypeAlias = dict[int, Residues]
"""For each side, the value at [probe, input]."""

_STEPS_PER_SECOND = 2e9  # multiply-adds on one thread, roughly
_GAIN_OF_BLAS = 4  # multiply-adds of a layer in the time of one step
_STEPS_PER_TASK = 1 << 30  # long enough to hide Dask's few milliseconds
_STEPS_PER_NUMBER_SENT = 64  # with fewer, computing here is quicker than sending
_NUMBERS_PER_TASK = 1 << 20
_KEPT_NUMBERS = 1 << 25


class _Tile(NamedTuple):
    prime: int
    inputs: Inputs


class SpreadMatrix(ProbeMatrix):
    """Where the mixed nodes cost most, a task is a tile, and computes the sides that it needs.

    Otherwise a task is one side at some probes, and the cheap mixed nodes are computed here.
    """

    def __init__(
        self, plan: Plan, prime: int, probes: Probes, workers: Workers, budget: Budget
    ) -> None:
        super().__init__(plan, prime, probes, workers, budget)
        self._plan, self._all_workers = plan, workers
        gain = _GAIN_OF_BLAS if plan.tapes[A].is_layered else 1
        self._steps = [ceil_div(tape.work, gain) for tape in plan.tapes]
        self._inputs = [len(tape.input_values) for tape in plan.tapes]

    def fill(self, blocks: Sequence[Block], stage: str = "evaluating") -> None:
        cells = sum(block.out.size for block in blocks)
        rows = sum(map(len, {block.rows for block in blocks}))
        columns = sum(map(len, {block.columns for block in blocks}))
        mixed = self._steps[MIXED] * cells
        sides = self._steps[A] * rows + self._steps[B] * columns
        sent = cells + self._inputs[A] * rows + self._inputs[B] * columns
        if mixed >= sides and (threads := self._remote_threads(mixed, sent)):
            self._fill_by_tiles(threads, blocks, stage)
        else:
            super().fill(blocks, stage)

    def _remote_threads(self, steps: int, numbers_sent: int) -> int:
        if steps < _STEPS_PER_NUMBER_SENT * numbers_sent:
            return 0
        return self._all_workers.remote_threads(steps / _STEPS_PER_SECOND)

    def _fill_by_tiles(self, threads: int, blocks: Sequence[Block], stage: str) -> None:
        edge = self._tile_edge(sum(block.out.size for block in blocks), threads)
        tiles = [tile for block in blocks for tile in split(block, edge, edge)]
        tiles.sort(key=lambda tile: -tile.out.size)  # the small ones fill the gaps at the end

        @functools.lru_cache(_KEPT_NUMBERS // (edge * max(1, *self._inputs)))
        def at(side: int, probes: range) -> Residues:
            return self._probes(self._tapes[side], probes)

        items = (self._item({A: at(A, tile.rows), B: at(B, tile.columns)}) for tile in tiles)
        found = self._all_workers.as_finished(
            _entries, self._plan, items, self._budget, stage, len(tiles)
        )
        for number, entries in found:
            tiles[number].out[:] = entries

    def _tile_edge(self, cells: int, threads: int) -> int:
        """Wide enough to dwarf the work on its sides, unless that would leave workers idle."""
        steps = self._steps
        wide = max(
            math.isqrt(_STEPS_PER_TASK // steps[MIXED]), 16 * (steps[A] + steps[B]) // steps[MIXED]
        )
        edge = min(
            wide,
            math.isqrt(cells // (4 * threads)),
            math.isqrt(_NUMBERS_PER_TASK),
            _NUMBERS_PER_TASK // max(1, self._inputs[A] + self._inputs[B]),
        )
        unit = TILE if edge >= TILE else EDGE  # a side is computed for 64 probes at once
        return max(EDGE, edge // unit * unit)

    def _run_sides(self, panels: Sequence[Panel], budget: Budget) -> Iterator[Residues]:
        steps = [self._steps[side] * ceil_div(len(probes), TILE) * TILE for side, probes in panels]
        sent = [
            (self._inputs[side] + self._tapes[side].export_units.sum()) * len(probes)
            for side, probes in panels
        ]
        if len(panels) < 2 or not (threads := self._remote_threads(sum(steps), sum(sent))):
            return super()._run_sides(panels, budget)
        count = min(
            _STEPS_PER_TASK // max(1, *steps),
            _NUMBERS_PER_TASK // max(1, *sent),
            len(panels) // (2 * threads),
        )
        groups = [panels[i : i + max(1, count)] for i in range(0, len(panels), max(1, count))]
        items = (
            [self._item({side: self._probes(self._tapes[side], probes)}) for side, probes in group]
            for group in groups
        )
        found = self._all_workers.spread(_exports, self._plan, items, budget)
        return (_aligned(exports) for group in found for exports in group)

    def _item(self, inputs: Inputs) -> _Tile:
        return _Tile(self.prime, inputs | {CONSTANT: self._probes(self._tapes[CONSTANT], range(1))})


def _matrix(plan: Plan, tile: _Tile, budget: Budget) -> ProbeMatrix:
    def probes(tape: Tape, numbers: Sequence[int]) -> Residues:
        return tile.inputs[tape.side][list(numbers)]

    return ProbeMatrix(plan, tile.prime, probes, SERIAL, budget)


def _entries(plan: Plan, tile: _Tile, budget: Budget) -> Residues:
    out = np.empty((len(tile.inputs[A]), len(tile.inputs[B])))
    _matrix(plan, tile, budget).fill([Block(range(out.shape[0]), range(out.shape[1]), out)])
    return out


def _exports(plan: Plan, panels: list[_Tile], budget: Budget) -> list[Residues]:
    found = []
    for panel in panels:
        budget.step("evaluating")
        side = A if A in panel.inputs else B
        probes = range(len(panel.inputs[side]))
        found.append(_matrix(plan, panel, budget).run_side(side, probes, budget))
    return found


def _aligned(exports: Residues) -> Residues:
    copy = aligned_zeros(*exports.shape)
    copy[:] = exports
    return copy
