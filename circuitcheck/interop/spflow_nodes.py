"""SPFlow before version 1, whose package is `spn` and which has an object for each node."""

from __future__ import annotations

from typing import Any

import numpy as np

from circuitcheck.errors import InputError
from circuitcheck.interop.draft import Draft
from circuitcheck.interop.objects import Library, children_first, require_shape, unknown_layer
from circuitcheck.interop.tables import Table

LEGACY = Library("spn", "SPFlow 0.0.41")


def root_node(draft: Draft, root: object) -> int:
    results: dict[int, int] = {}
    sizes: dict[int, int] = {}
    for node in children_first(root, _children):
        children = [results[id(child)] for child in _children(node)]
        draft.name = f"{type(node).__name__}{len(results)}"
        with LEGACY.reading(node):
            results[id(node)] = _node(draft, node, children, sizes)
    return results[id(root)]


def _children(node: Any) -> list[Any]:
    name = LEGACY.name_of(type(node))
    with LEGACY.reading(node):
        if name in ("Categorical", "Bernoulli"):
            return []
        if name not in ("Sum", "Product"):
            raise unknown_layer()
        return list(node.children)


def _node(draft: Draft, node: Any, children: list[int], sizes: dict[int, int]) -> int:
    name = type(node).__name__
    if name == "Product":
        return draft.hadamard(children)
    if name == "Sum":
        weights = np.array(node.weights, np.float64)
        require_shape(weights, len(children))
        return draft.sum(children, Table(weights[None]))
    (column,) = node.scope
    chances = np.array(node.p if name == "Categorical" else [1 - node.p, node.p], np.float64)
    require_shape(chances, len(chances))
    if sizes.setdefault(column, len(chances)) != len(chances):
        # Zeros would be wrong: past a categorical's last value, SPFlow 0.0 has a likelihood of 1.
        raise InputError(
            f"it gives column {column} {len(chances)} values, "
            f"and another leaf gives it {sizes[column]}."
        )
    return draft.input(int(column), Table(chances[None]))
