"""Which floating outputs of a signed circuit are lost, because terms cancel.

The bound from absolute weights says nothing about a long chain, so the rounding is estimated. The
rows are evaluated again with each term of each sum moved at random, by about a million times what
rounding does to it. An output that this moves by a quarter has an error of about 1e-6 or less.

A move as small as rounding itself would not serve: what is left of two terms that cancel is a
small multiple of their last bit, so two wrong results would often agree.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from circuitcheck.engine.floating.batch import faster_layers, graph_outputs
from circuitcheck.engine.floating.layers import FloatLayers, layer_outputs
from circuitcheck.engine.floating.scaled import Scaled
from circuitcheck.engine.floating.tensors import means_of_rows
from circuitcheck.engine.floating.weights import ScaledFloats, rounded
from circuitcheck.ir.arrays import Bools, Floats, Int32s
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.graph import PRODUCT, Graph
from circuitcheck.ir.layers import Layers
from circuitcheck.ir.tensors import Tensor
from circuitcheck.ir.weights import ONE, WeightTable
from circuitcheck.limits import Budget
from circuitcheck.parallel import Workers

_MOVE = 2.0**-32
_LOST = 1 / 4
# Random moves can cancel too. A row that one trial moves by more than this gets all of them.
_STEADY = _LOST / 256
_TRIALS = 4

_MOVED_GRAPHS = WeakKeyDictionary[Graph, dict[int, Graph]]()


def lost_rows(
    circuit: Circuit, rows: Int32s, outputs: ScaledFloats, workers: Workers, budget: Budget
) -> Bools:
    """Which of the rows' `float_outputs` seem to have a relative error above 1e-6.

    An output of 0 is lost unless each of its terms is 0.
    """
    gaps, doubtful = np.zeros(len(rows)), np.arange(len(rows))
    for trial in range(_TRIALS):
        if not len(doubtful):
            break
        moved = _moved_outputs(circuit, rows[doubtful], trial, workers, budget)
        plain = ScaledFloats(outputs.mantissas[doubtful], outputs.exponents[doubtful])
        gaps[doubtful] = np.maximum(gaps[doubtful], _relative_gaps(plain, moved))
        doubtful = np.flatnonzero((gaps > _STEADY) & (gaps <= _LOST))
    return gaps > _LOST


def _relative_gaps(plain: ScaledFloats, moved: ScaledFloats) -> Floats:
    gaps = np.where(plain.mantissas == moved.mantissas, 0.0, np.inf)  # where one of them is 0
    both = (plain.mantissas != 0) & (moved.mantissas != 0)
    shifts = np.clip(moved.exponents[both] - plain.exponents[both], -64, 64)
    gaps[both] = np.abs(moved.mantissas[both] / plain.mantissas[both] * np.exp2(shifts) - 1)
    return gaps


def _moved_outputs(
    circuit: Circuit, rows: Int32s, trial: int, workers: Workers, budget: Budget
) -> ScaledFloats:
    if layers := faster_layers(circuit, len(rows)):
        return layer_outputs(layers, rows, workers, budget, partial(_MovedLayers, layers, trial))
    known = _MOVED_GRAPHS.setdefault(graph := circuit._scalars(), {})
    if trial not in known:
        known[trial] = _moved_graph(graph, np.random.default_rng(trial))
    return graph_outputs(Circuit(known[trial], circuit.variables), rows, workers, budget)


def _factors(random: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    return random.uniform(1 - _MOVE, 1 + _MOVE, shape)


def _moved_graph(graph: Graph, random: np.random.Generator) -> Graph:
    """Each slot gets a weight of its own, since equal moves of equal weights would cancel."""
    has_weight = np.repeat(graph.kinds != PRODUCT, np.diff(graph.offsets))
    mantissas, exponents = (part[graph.slot_weights[has_weight]] for part in rounded(graph.weights))
    values = np.append(1.0, mantissas * _factors(random, mantissas.shape))
    twos = np.append(0, np.where(mantissas == 0, 0, exponents)).astype(np.int32)
    entries = np.where(has_weight, has_weight.cumsum(), ONE).astype(np.int32)
    return replace(graph, slot_weights=entries, weights=WeightTable.of_floats(values, twos))


class _MovedLayers(FloatLayers):
    """Each use of a tensor moves its weights, and the units too, as groups may share weights."""

    def __init__(self, layers: Layers, seed: int) -> None:
        super().__init__(layers)
        self._random, self._known_means = np.random.default_rng(seed), dict[Tensor, Scaled]()

    def _moved(self, x: Scaled, shape: tuple[int, ...]) -> Scaled:
        factors = _factors(self._random, shape)
        return Scaled(x.values * factors, x.exponents, x.low - 2 * _MOVE, x.high + 2 * _MOVE)

    def linear(
        self,
        apply: Callable[[Floats, Floats], Floats],
        weights: Scaled,
        x: Scaled,
        terms: int,
        is_full: bool = False,
    ) -> Scaled:
        weights, x = self._moved(weights, weights.values.shape), self._moved(x, (len(x.values), 1))
        return super().linear(apply, weights, x, terms, is_full)

    def means(self, tensor: Tensor) -> Scaled:
        if tensor not in self._known_means:
            self._known_means[tensor] = means_of_rows(tensor, self)
        return self._known_means[tensor]
