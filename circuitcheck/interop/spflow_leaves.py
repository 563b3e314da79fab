"""The leaves of SPFlow 1, as arrays of nodes by feature, channel and repetition."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from circuitcheck.errors import InputError
from circuitcheck.interop.grids import UNIT, Grids
from circuitcheck.interop.objects import floats, integers, require_shape
from circuitcheck.interop.tables import Table, binomials
from circuitcheck.ir.arrays import Indices


def leaf_nodes(grids: Grids, name: str, leaf: Any) -> Indices:
    if leaf.parameter_fn is not None:
        raise InputError("it is conditional: a function of other variables gives its weights.")
    columns = np.array([int(column) for column in leaf.scope.query])
    require_shape(columns, leaf.out_shape.features)
    nodes = LEAVES[name](grids, leaf, columns[:, None, None])
    require_declared_shape(nodes, leaf)
    return nodes


def require_declared_shape(nodes: Indices, module: Any) -> None:
    shape = module.out_shape
    require_shape(nodes, shape.features, shape.channels, shape.repetitions)


def softmax_table(weights: Any, logarithms: Callable[[], Any]) -> Table:
    """The weights that SPFlow shows, unless some have underflowed. It computes with logarithms."""
    values = floats(weights)
    if (lost := values < np.finfo(values.dtype).tiny).any():
        logs = floats(logarithms())
        if np.isfinite(logs[lost]).any():
            return Table(logs, logarithmic=True)
    return Table(values)


def _categorical(grids: Grids, leaf: Any, columns: Indices) -> Indices:
    return grids.leaves(columns, softmax_table(leaf.probs, lambda: leaf.logits.log_softmax(-1)))


def _bernoulli(grids: Grids, leaf: Any, columns: Indices) -> Indices:
    return grids.leaves(columns, binomials(np.array(1), floats(leaf.logits)))


def _binomial(grids: Grids, leaf: Any, columns: Indices) -> Indices:
    logits = floats(leaf.logits)
    trials = np.broadcast_to(integers(leaf.total_count), logits.shape)
    # A feature at a time, because each may have its own number of values.
    features = zip(columns, trials, logits, strict=True)
    return np.stack([grids.leaves(column, binomials(n, odds)) for column, n, odds in features])


def _chow_liu_tree(grids: Grids, leaf: Any, columns: Indices) -> Indices:
    """Variable elimination from the tree's leaves up. Feature 0 has the result, and the rest 1."""
    parents = integers(leaf.parents).tolist()
    if parents.count(-1) != 1:
        raise InputError("its tree has not been learned yet.")
    tables = floats(leaf.log_cpt)  # by feature, channel, repetition, value and parent's value
    nodes = np.full(tables.shape[:3], UNIT, np.int32)
    messages: dict[int, list[Indices]] = {feature: [] for feature in range(len(parents))}
    indicators = Table(np.eye(leaf.K))
    for feature in integers(leaf.post_order).tolist():
        own = grids.leaves(columns[feature, 0], indicators)
        below = grids.products([own, *messages.pop(feature)])
        if parents[feature] == -1:
            nodes[0] = grids.sums(below, Table(tables[feature, ..., 0], logarithmic=True))
        else:
            given = Table(tables[feature].swapaxes(-1, -2), logarithmic=True)
            messages[parents[feature]].append(grids.sums(below[..., None, :], given))
    if messages:
        raise ValueError("the order of the tree leaves features out")
    return nodes


LEAVES: dict[str, Callable[[Grids, Any, Indices], Indices]] = {
    "Categorical": _categorical,
    "Bernoulli": _bernoulli,
    "Binomial": _binomial,
    "CLTree": _chow_liu_tree,
}
