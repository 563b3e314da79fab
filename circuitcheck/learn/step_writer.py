"""A layout's waves as steps for PyTorch, cut so that their temporaries stay in the cache."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch

from circuitcheck.engine.program.gradient import WEIGHT
from circuitcheck.engine.program.operators import Matrix, Repeat
from circuitcheck.engine.program.program import FIRST_OPERATOR
from circuitcheck.ir.arrays import Bools, Indices, Int64s, offsets_of, spans
from circuitcheck.ir.graph import INDICATOR
from circuitcheck.learn import steps
from circuitcheck.learn.layout import Layout
from circuitcheck.learn.steps import Blocks, Lists, Products, Step

_CACHED_ENTRIES = 1 << 18
_GPU_ENTRIES = 1 << 27
_KEPT_SIZES = 4


class Steps(NamedTuple):
    forward: list[Step]
    backward: list[Step]


_KEPT = WeakKeyDictionary[Layout, dict[tuple[torch.device, int], Steps]]()


def steps_for(layout: Layout, device: torch.device, lanes: int) -> Steps:
    """Those of the last few sizes are kept, since training comes back to them."""
    key, kept = (device, 1 << (lanes - 1).bit_length()), _KEPT.get(layout, {})
    if (found := kept.get(key)) is None:
        found = _StepWriter(layout, *key).run()
        _KEPT[layout] = dict([*kept.items(), (key, found)][-_KEPT_SIZES:])
    return found


class _StepWriter:
    def __init__(self, layout: Layout, device: torch.device, lanes: int) -> None:
        self._layout, self._gradient = layout, layout.gradient
        self._device, self._lanes = device, lanes

    def run(self) -> Steps:
        layout = self._layout
        leaves = [pair for wave in layout.leaves for pair in self._leaves(wave)]
        forward, backward = (
            [step for wave in waves for step in self._computed(wave)]
            for waves in (layout.forward, layout.backward)
        )
        return Steps(
            [step for step, _ in leaves] + forward,
            [*backward, *self._weight_gradients(), *(step for _, step in leaves if step)],
        )

    def _pieces(self, count: int, rows: int, weights: int = 0) -> Iterator[slice]:
        """Runs of so many items, of which each needs so many rows and weights."""
        entries = _CACHED_ENTRIES if self._device.type == "cpu" else _GPU_ENTRIES
        step = max(1, entries // max(self._lanes * rows, weights))
        return (slice(first, first + step) for first in range(0, count, step))

    def _leaves(self, wave: Indices) -> Iterator[tuple[Step, Step | None]]:
        """Steps that evaluate leaves, each with the one that finds their gradient."""
        layout, wiring = self._layout, self._layout.wiring
        values, units = self._units_of(wave)
        nodes = self._gradient.nodes(values, units)
        variables, rows = wiring.leaf_variables[nodes], layout.rows(values, units)
        size = int(layout.sizes[variables[0]])
        if wiring.kinds[nodes[0]] == INDICATOR:
            for piece in self._pieces(len(nodes), 1):
                read = variables[piece], wiring.targets[wiring.starts[nodes[piece]]]
                yield steps.Indicators(int(rows[piece][0]), size, *map(self._tensor, read)), None
            return
        height = int(np.count_nonzero(variables == variables[0]))
        by_block = np.arange(len(nodes)).reshape(-1, height)
        for piece in self._pieces(len(by_block), height, height * size):
            own = by_block[piece]
            blocks = Blocks(size, slice(None), self._tensor(layout.order.rows[nodes[own]]))
            step = steps.Categoricals(
                int(rows[own[0, 0]]), self._tensor(variables[own[:, 0]]), blocks
            )
            adjoints = self._products(self._gradient.adjoint[values[own], None], units[own])
            yield step, steps.LeafGradient(step, adjoints)

    def _computed(self, wave: Indices) -> Iterator[Step]:
        """The steps for a wave that is not of leaves."""
        layout, program = self._layout, self._gradient.program
        terms, firsts = layout.waves.terms(wave, self._gradient.zero), layout.first_rows[wave]
        units = np.arange(layout.units[wave[0]])[None]
        if program.is_operator(terms[0, 0, 0]):
            operator = program.operators[terms[0, 0, 0] - FIRST_OPERATOR]
            if isinstance(operator, Matrix):
                yield from self._matrices(operator, firsts, *terms[:, 0].T)
                return
            assert isinstance(operator, Repeat)
            terms, units = terms[..., 1:], _added_units(operator)
        for piece in self._pieces(len(wave), terms.shape[1] * units.size):
            yield steps.Sums(int(firsts[piece][0]), self._products(terms[piece, :, None], units))

    def _matrices(
        self, like: Matrix, firsts: Indices, operators: Indices, operands: Indices
    ) -> Iterator[Step]:
        """The steps for values that each apply an operator of this shape to an operand."""
        groups, count, height = like.groups, like.column_count, like.units // like.groups
        outputs = np.arange(like.units).reshape(groups, height)
        inputs = np.arange(count * groups).reshape(count, groups).T

        def by_block(values: Indices, units: Indices) -> Products:
            products = self._products(values[:, None, None, None], units)
            return products._replace(shape=(len(values) * groups, units.shape[1]))

        for piece in self._pieces(len(firsts), max(outputs.size, inputs.size), like.work):
            first, own = int(firsts[piece][0]), operators[piece]
            rows = self._layout.order.rows[self._gradient.nodes(own[:, None, None], outputs)]
            blocks = Blocks(
                like.tensor.shape[1], like.columns, self._tensor(rows.reshape(-1, height))
            )
            read = by_block(self._gradient.matrix_inputs[own], inputs)
            if like.is_transposed:
                adjoints = by_block(operands[piece], outputs)
                yield steps.MatrixAdjoints(first, groups, blocks, read, adjoints)
            else:
                yield steps.MatrixProducts(first, blocks, read)

    def _weight_gradients(self) -> Iterator[Step]:
        slopes = self._gradient.weight_slopes
        weights, units = self._units_of(slopes[:, 0])
        factors = slopes[:, 1:].repeat(self._layout.units[slopes[:, 0]], axis=0)
        for piece in self._pieces(len(weights), 1):
            places = self._tensor(self._places(weights[piece], units[piece]))
            yield steps.WeightGradient(places, self._products(factors[piece], units[piece]))

    def _units_of(self, values: Indices) -> tuple[Indices, Indices]:
        """Each unit of each of the values: the value, and the unit's number."""
        counts = self._layout.units[values]
        return values.repeat(counts), spans(np.zeros_like(counts), counts)[1]

    def _places(self, weights: Indices, units: Indices) -> Indices:
        starts: Indices = self._layout.order.starts[self._gradient.nodes(weights, units)]
        return starts + self._gradient.columns(weights)

    def _products(self, values: Indices, units: Indices) -> Products:
        """The product of the values along the last axis, at a unit. The other axes broadcast."""
        layout, shape = self._layout, np.broadcast_shapes(values.shape[:-1], units.shape)
        values = np.broadcast_to(values, (*shape, values.shape[-1]))
        offsets, factors = layout.waves.factors(values.reshape(-1, values.shape[-1]))
        units = np.broadcast_to(units, shape).repeat(np.diff(offsets))
        is_weight, weights = self._gradient.roles[factors] == WEIGHT, None
        if is_weight.any():
            places = self._places(factors[is_weight], units[is_weight])
            weights = self._lists(places, is_weight, offsets)
        rows = layout.rows(factors, units)[~is_weight]
        return Products(shape, self._lists(rows, ~is_weight, offsets), weights)

    def _lists(self, rows: Indices, is_kept: Bools, offsets: Int64s) -> Lists:
        starts = offsets_of(is_kept.view(np.int8))[offsets[:-1]]
        return Lists(self._tensor(rows), self._tensor(starts))

    def _tensor(self, numbers: Indices) -> torch.Tensor:
        return torch.tensor(numbers, dtype=torch.int64, device=self._device)


def _added_units(operator: Repeat) -> Indices:
    """What a transposed `Repeat` adds up: the operand's unit at [term, unit of the result]."""
    shape = operator.before, operator.size, operator.after
    return np.arange(operator.work).reshape(shape).swapaxes(1, 2).reshape(-1, operator.size)
