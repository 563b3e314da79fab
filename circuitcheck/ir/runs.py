"""A graph's nodes in runs that each make one short step of work."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from circuitcheck.ir.graph import Graph

_SLOTS_PER_NODE = 16


def node_runs(graph: Graph, most_nodes: int) -> Iterator[range]:
    """Consecutive runs of up to `most_nodes` nodes. Wide nodes, such as large leaves, go fewer."""
    first = 0
    while first < len(graph):
        last = min(first + most_nodes, len(graph))
        slot_limit = graph.offsets[first] + _SLOTS_PER_NODE * most_nodes
        if graph.offsets[last] > slot_limit:
            last = int(np.searchsorted(graph.offsets, slot_limit))
        yield range(first, last)
        first = last
