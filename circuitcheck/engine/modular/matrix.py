"""A circuit's outputs at pairs of probes, modulo a prime: tiled, threaded and interruptible."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from circuitcheck._jit import worth_compiling
from circuitcheck.engine.modular.residues import Residues, weight_residues
from circuitcheck.engine.program.adjoints import shorten
from circuitcheck.engine.program.lower import CONSTANT, EXTRA_SCALARS, MIXED, A, B, lower
from circuitcheck.engine.program.schedule import Tape, interpret, schedule
from circuitcheck.engine.tiles import EDGE, TILE, aligned_zeros, ceil_div
from circuitcheck.errors import LimitError
from circuitcheck.ir.arrays import Bytes
from circuitcheck.ir.circuit import Circuit
from circuitcheck.limits import MAX_WORKING_BYTES, UNLIMITED, Budget
from circuitcheck.parallel import SERIAL, Workers

Probes: TypeAlias = Callable[[Tape, Sequence[int]], Residues]
"""Given a side's tape and the numbers of some probes, the value at [probe, input]."""

Panel: TypeAlias = tuple[int, range]
"""A side, and the numbers of some of its probes."""

_TILE_STEPS_PER_TASK = 1 << 20  # about ten milliseconds
_PANEL_BYTES = 1 << 25
_CACHE_BYTES = MAX_WORKING_BYTES // 4


class Block(NamedTuple):
    """A request for the entries at these row and column probes, to be written to `out`."""

    rows: range
    columns: range
    out: Residues


class Plan:
    """How to evaluate a circuit across one cut. It serves every prime and every probe."""

    def __init__(self, circuit: Circuit, variable_sides: Bytes, budget: Budget = UNLIMITED) -> None:
        budget.step("preparing the circuit", 0, 3)
        program = lower(
            circuit._scalars(), np.array(circuit.variables.sizes, np.int64), variable_sides
        )
        budget.step("preparing the circuit", 1, 3)
        program = shorten(program)
        budget.step("preparing the circuit", 2, 3)
        self.tapes = schedule(program)
        self.weights = circuit._scalars().weights
        self._latest = 0, np.empty(0)
        self.buffer_bytes = 8 * TILE * max(tape.buffer_count for tape in self.tapes)
        if self.buffer_bytes > MAX_WORKING_BYTES:
            raise LimitError(
                f"evaluating across this cut needs {self.buffer_bytes / 2**30:.1f} GiB of buffers; "
                f"the limit is {MAX_WORKING_BYTES // 2**30} GiB."
            )

    def scalars(self, prime: int) -> Residues:
        """The weights and `EXTRA_SCALARS`. The latest are kept, as each tile on a worker asks."""
        known, scalars = self._latest
        if known != prime:
            scalars = np.append(weight_residues(self.weights, prime), EXTRA_SCALARS)
            self._latest = prime, scalars
        return scalars

    @property
    def factor_count(self) -> int | None:
        """In the linear case the output is a sum of this many terms, each of rank at most 1."""
        mixed = self.tapes[MIXED]
        return len(mixed.steps) if mixed.is_one_sum() else None


class ProbeMatrix:
    """The matrix whose entry (i, j) is the output at probe i of side A and probe j of side B.

    Variables on neither side take probe 0 of the constant tape. The constructor raises
    UnluckyPrime if the prime divides a weight's denominator.
    """

    def __init__(
        self,
        plan: Plan,
        prime: int,
        probes: Probes,
        workers: Workers = SERIAL,
        budget: Budget = UNLIMITED,
    ) -> None:
        self.prime = prime
        self._tapes, self._probes, self._budget = plan.tapes, probes, budget
        fits = plan.buffer_bytes * workers.threads <= MAX_WORKING_BYTES
        self._workers = workers if fits else SERIAL
        self._scalars = plan.scalars(prime)
        constants = self.run_side(CONSTANT, range(1))
        self._scalars = np.append(self._scalars, constants[0, :, 0])

        sides = self._tapes[A], self._tapes[B]
        probe_bytes = 8 * max(1, *(len(t.exports) + len(t.input_values) for t in sides))
        tiles = _TILE_STEPS_PER_TASK // max(1, *(len(tape.steps) for tape in sides))
        self._panel = TILE * max(1, min(tiles, _PANEL_BYTES // (TILE * probe_bytes), 256))
        self._cached_panels = max(2, _CACHE_BYTES // (self._panel * probe_bytes))
        self._cache: dict[Panel, Residues] = {}

    def fill(self, blocks: Sequence[Block], stage: str = "evaluating") -> None:
        """Compute the blocks. Each side's work on a range of probes is kept, space allowing."""
        done, total = 0, sum(block.out.size for block in blocks)
        for batch, panels in self._batches(blocks):
            missing = [panel for panel in panels if panel not in self._cache]
            for stale in [panel for panel in self._cache if panel not in panels]:
                if len(self._cache) + len(missing) > self._cached_panels:
                    del self._cache[stale]
            results = self._run_sides(missing, self._budget.within(stage, done, total))
            for panel, exports in zip(missing, results, strict=True):
                self._cache[panel] = exports
                self._budget.step(stage, done, total)
            tasks = (task for block in batch for task in self._tasks(block))
            for cells in self._workers.map(lambda task: task(), tasks):
                done += cells
                self._budget.step(stage, done, total)

    def _batches(self, blocks: Sequence[Block]) -> Iterator[tuple[list[Block], dict[Panel, None]]]:
        """Split blocks into panels, and group them so that a group's panels fit the cache."""
        batch: list[Block] = []
        panels: dict[Panel, None] = {}
        for block in blocks:
            for part in split(block, self._panel, self._panel):
                if len(panels) + 2 > self._cached_panels:
                    yield batch, panels
                    batch, panels = [], {}
                batch.append(part)
                panels[A, part.rows] = panels[B, part.columns] = None
        yield batch, panels

    def _run_sides(self, panels: Sequence[Panel], budget: Budget) -> Iterator[Residues]:
        return self._workers.map(lambda panel: self.run_side(*panel), panels)

    def run_side(self, side: int, probes: range) -> Residues:
        """A side's exports, at [probe // 8, export, probe % 8]."""
        tape = self._tapes[side]
        inputs = self._probes(tape, probes)
        out = aligned_zeros(ceil_div(len(probes), EDGE), len(tape.exports), EDGE)
        if not len(tape.exports):
            return out
        if _needs_kernel(tape, len(probes)):
            from circuitcheck.engine.modular.kernels import run_side

            buffers = aligned_zeros(tape.buffer_count, TILE)
            prime = float(self.prime)
            run_side(tape.steps, tape.exports, prime, self._scalars, inputs, buffers, out)
            return out
        padded = np.zeros((inputs.shape[1], len(out), EDGE))
        padded.reshape(len(padded), len(out) * EDGE)[:, : len(probes)] = inputs.T
        unused = self._scalars[:0]
        for index, values in enumerate(
            interpret(tape, self.prime, self._scalars, unused, unused, padded)
        ):
            out[:, index] = values
        return out

    def _tasks(self, block: Block) -> Iterator[Callable[[], int]]:
        rows, columns = self._cache[A, block.rows], self._cache[B, block.columns]
        tape = self._tapes[MIXED]
        if not _needs_kernel(tape, block.out.size):
            yield functools.partial(self._interpret_mixed, rows, columns, block.out)
            return
        tiles = max(1, _TILE_STEPS_PER_TASK // len(tape.steps))
        height = min(len(rows), math.isqrt(tiles))
        for part in split(block, EDGE * height, EDGE * (tiles // height)):
            i = (part.rows.start - block.rows.start) // EDGE
            j = (part.columns.start - block.columns.start) // EDGE
            part_rows = rows[i : i + ceil_div(len(part.rows), EDGE)]
            part_columns = columns[j : j + ceil_div(len(part.columns), EDGE)]
            yield functools.partial(self._run_mixed, part_rows, part_columns, part.out)

    def _run_mixed(self, rows: Residues, columns: Residues, out: Residues) -> int:
        from circuitcheck.engine.modular.kernels import run_mixed

        tape = self._tapes[MIXED]
        buffers = aligned_zeros(tape.buffer_count, TILE)
        padded = np.empty((EDGE * len(rows), EDGE * len(columns)))
        run_mixed(tape.steps, float(self.prime), self._scalars, rows, columns, buffers, padded)
        out[:] = padded[: out.shape[0], : out.shape[1]]
        return out.size

    def _interpret_mixed(self, rows: Residues, columns: Residues, out: Residues) -> int:
        def by_export(exports: Residues, count: int) -> Residues:
            return exports.transpose(1, 0, 2).reshape(-1, EDGE * len(exports))[:, :count]

        rows, columns = by_export(rows, out.shape[0])[..., None], by_export(columns, out.shape[1])
        scalars = self._scalars
        (out[:],) = interpret(self._tapes[MIXED], self.prime, scalars, rows, columns, scalars[:0])
        return out.size


def _needs_kernel(tape: Tape, cells: int) -> bool:
    return worth_compiling(len(tape.steps) * (4 + cells / 200))


def split(block: Block, height: int, width: int) -> Iterator[Block]:
    for i in range(0, len(block.rows), height):
        for j in range(0, len(block.columns), width):
            out = block.out[i : i + height, j : j + width]
            yield Block(block.rows[i : i + height], block.columns[j : j + width], out)
