"""A circuit's nodes sorted into layers, and its weights into one vector."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from circuitcheck.engine.growth import levels
from circuitcheck.ir.arrays import Indices, Int64s, offsets_of, take_rows
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.graph import CATEGORICAL, INDICATOR, PRODUCT, SUM
from circuitcheck.learn import layers
from circuitcheck.learn.groups import find_leaders
from circuitcheck.learn.layers import Layer

_LEAST_DENSE = 3  # sums in a block, and children, from which a matrix product wins
_CACHED_ENTRIES = 1 << 18
_GPU_ENTRIES = 1 << 27


@dataclass(frozen=True)
class Routes:
    """Where each node finds its flows, among the rows that the layers send down in their order.

    The last row is the root's. To gather is several times quicker than to scatter, and on a GPU
    it adds in the same order each time.
    """

    rows: int
    sources: Tensor
    offsets: Tensor
    bounds: Int64s
    """`offsets`, where reading them does not wait for a GPU."""

    def received(self, nodes: slice, sent: Tensor) -> Tensor:
        start, stop = int(self.bounds[nodes.start]), int(self.bounds[nodes.stop])
        return embedding_bag(
            self.sources[start:stop], sent, self.offsets[nodes] - start, mode="sum"
        )


class Plan:
    """The weights are those of sums and categoricals, by their number and then in the nodes' order.

    Checkpoints hold that vector, so its order is fixed, however the layers come to be arranged.
    `shapes` cuts it into a matrix for each width, and `starts` is each node's place in it.
    """

    def __init__(self, circuit: Circuit) -> None:
        self._graph = graph = circuit._scalars()
        self._counts = counts = np.diff(graph.offsets)
        weighted = np.flatnonzero(np.isin(graph.kinds, (CATEGORICAL, SUM)) & (counts > 0))
        self._weighted = weighted = weighted[np.argsort(counts[weighted], kind="stable")]
        widths, firsts, heights = np.unique(counts[weighted], return_index=True, return_counts=True)
        self.shapes = list(zip(heights.tolist(), widths.tolist(), strict=True))
        self.starts, weight_rows = np.zeros((2, len(graph)), np.int64)
        self.starts[weighted] = offsets_of(counts[weighted])[:-1]
        weight_rows[weighted] = np.arange(len(weighted)) - np.repeat(firsts, heights)
        self.has_empty_sum = bool(((graph.kinds == SUM) & (counts == 0)).any())
        self._layers = {torch.device("cpu"): list(self._arrange(circuit, weight_rows))}
        own = self._layers[torch.device("cpu")]
        self._sent_rows = 1 + sum(layer.busy * layer.outputs_per_block for layer in own)
        self._routes: dict[torch.device, Routes] = {}

    def __len__(self) -> int:
        return len(self._graph)

    def slots(self) -> Int64s:
        """The graph's slot for each entry of the vector."""
        return take_rows(self._graph.offsets, self._weighted)[1]

    def pieces(self, device: torch.device, rows: int) -> list[Layer]:
        """The layers, children first and the root last, cut to keep temporaries in the cache."""
        if device not in self._layers:
            self._layers[device] = [
                replace(one, inputs=one.inputs.to(device), weight_rows=one.weight_rows.to(device))
                for one in self._layers[torch.device("cpu")]
            ]
        entries = _CACHED_ENTRIES if device.type == "cpu" else _GPU_ENTRIES
        pieces: list[Layer] = []
        for layer in self._layers[device]:
            count = len(layer.inputs)
            step = max(1, entries // max(rows * layer.rows_per_block, layer.height * layer.width))
            parts = (layer.part(start, start + step) for start in range(0, count, step))
            pieces += [layer] if step >= count else parts
        return pieces

    def routes(self, device: torch.device) -> Routes:
        if device not in self._routes:
            nodes, sources = map(np.concatenate, zip(*self._edges(), strict=True))
            ordered = sources[np.argsort(nodes, kind="stable")]
            bounds = offsets_of(np.bincount(nodes))
            moved = (torch.tensor(array, device=device) for array in (ordered, bounds))
            self._routes[device] = Routes(self._sent_rows, next(moved), next(moved), bounds)
        return self._routes[device]

    def _edges(self) -> Iterator[tuple[Indices, Indices]]:
        """From the root down: children, and the row of flows that each reads."""
        end = self._sent_rows - 1
        received = np.full(len(self), end)  # right for a node that has one parent, and the root
        yield np.array([len(self) - 1]), received[-1:]
        for layer in reversed(self._layers[torch.device("cpu")]):
            if each := layer.outputs_per_block:
                own = np.arange(end - layer.busy * each, end)
                rows = np.append(own, received[layer.nodes][layer.busy * layer.height :])
                children, end = layer.inputs.numpy().ravel(), end - len(own)
                received[children] = rows = rows.repeat(layer.width // each)
                yield children, rows

    @property
    def floats_per_row(self) -> int:
        return len(self) + self._sent_rows

    def _leaders(self) -> Int64s:
        """For each node, the first of its block."""
        graph, nodes = self._graph, np.arange(len(self._graph))
        leaders = find_leaders(graph, (graph.kinds == SUM) & (self._counts >= _LEAST_DENSE))
        leaders = np.where(np.bincount(leaders)[leaders] >= _LEAST_DENSE, leaders, nodes)
        leaves = np.flatnonzero(graph.kinds == CATEGORICAL)
        _, first, which = np.unique(graph.leaf_variables[leaves], True, True)
        leaders[leaves] = leaves[first][which]
        return leaders

    def _arrange(self, circuit: Circuit, weight_rows: Int64s) -> Iterator[Layer]:
        graph, leaders = self._graph, self._leaders()
        sizes = np.array([*circuit.variables.sizes, 0])[graph.leaf_variables]
        widths = np.where(graph.is_leaf(), sizes, self._counts)
        keys = np.stack([widths, np.bincount(leaders)[leaders], graph.kinds, levels(graph)])
        is_edge = graph.is_edge()
        is_shared = np.bincount(graph.targets[is_edge], minlength=len(graph)) > 1
        is_busy = np.where(graph.kinds == PRODUCT, is_shared, graph.kinds != INDICATOR) & (
            self._counts > 0
        )
        order = np.lexsort([leaders, ~is_busy, *keys])
        places = np.argsort(order)
        changes = np.flatnonzero(np.diff(keys[:, order]).any(axis=0)) + 1
        for nodes in np.split(order, changes):
            width, height, kind, _ = keys[:, nodes[0]].tolist()
            heads = nodes[::height]
            variables, starts = graph.leaf_variables[heads, None], graph.offsets[heads, None]
            layer: type[Layer]
            inputs: Indices
            if kind == INDICATOR:
                layer, inputs = layers.Indicators, np.hstack([variables, graph.targets[starts]])
            elif kind == CATEGORICAL:
                layer, inputs = layers.Categoricals, variables
            else:
                inputs = places[graph.targets[starts + np.arange(width)]]
                layer = layers.Products if kind == PRODUCT else _sums(height, width)
            rows = torch.from_numpy(weight_rows[nodes].reshape(-1, height))
            yield layer(
                int(places[nodes[0]]),
                height,
                width,
                torch.from_numpy(inputs).long(),
                rows,
                int(is_busy[heads].sum()),
            )


def _sums(height: int, width: int) -> type[Layer]:
    if height > 1:
        return layers.DenseSums
    return {0: layers.EmptySums, 2: layers.PairSums}.get(width, layers.SparseSums)
