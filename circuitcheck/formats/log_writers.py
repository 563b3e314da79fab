"""Writers of .jpc and .psdd, which hold the natural logarithms of weights as floats."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from fractions import Fraction
from typing import BinaryIO

from circuitcheck.errors import InputError
from circuitcheck.formats.files import check_size
from circuitcheck.formats.writing import node_rows, write_text
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.graph import INDICATOR, PRODUCT, SUM
from circuitcheck.ir.vtree import child_arrays, inorder_positions
from circuitcheck.limits import MAX_LOG_WEIGHT, Budget


class Logarithms:
    """`rounded` tells whether any weight so far will read back as another number."""

    def __init__(self) -> None:
        self.rounded = False

    def text(self, weight: Fraction) -> str:
        if weight == 0:
            return "-Inf"
        if abs(weight - 1) < Fraction(1, 2):
            log = math.log1p(weight - 1)
        elif 1e-300 < weight < 1e300:
            log = math.log(weight)
        else:
            log = math.log(weight.numerator) - math.log(weight.denominator)
        if abs(log) > MAX_LOG_WEIGHT:
            raise InputError(f"a log weight would pass the limit of {MAX_LOG_WEIGHT:,} in size.")
        self.rounded |= abs(log) > 700 or Fraction(math.exp(log)) != weight
        return repr(log)


def _names(circuit: Circuit) -> Iterator[str]:
    for number, name in enumerate(circuit.variables, 1):
        yield f"c {number} {name}\n" * (name != f"X{number}")


def write_jpc(circuit: Circuit, stream: BinaryIO, budget: Budget) -> bool:
    """The circuit reads every variable, and has no negative weight. True if weights are rounded."""
    graph, sizes, logs = circuit._graph, circuit.variables.sizes, Logarithms()
    weight = functools.cache(lambda entry: logs.text(graph.weights.number(entry)))

    def lines() -> Iterator[str]:
        yield from _names(circuit)
        yield f"jpc {len(graph)}\n"
        for node, (kind, variable, targets, entries) in enumerate(node_rows(graph, budget)):
            fields: list[object]
            if kind == PRODUCT:
                letter, fields = "P", [len(targets), *targets]
            elif kind == SUM:
                terms = (f"{c} {weight(w)}" for c, w in zip(targets, entries, strict=True))
                letter, fields = "S", [len(targets), *terms]
            elif kind != INDICATOR:
                letter, fields = "C", [variable + 1, *map(weight, entries)]
            elif sizes[variable] == 2:
                letter, fields = "L", [(variable + 1) * (1 if targets[0] else -1)]
            else:  # only a categorical tells the reader its variable's size
                row = ("0.0" if v == targets[0] else "-Inf" for v in range(sizes[variable]))
                letter, fields = "C", [variable + 1, *row]
            yield f"{letter} {node} 0 {' '.join(map(str, fields))}\n"

    check_size(write_text(stream, lines()))
    return logs.rounded


def write_psdd(circuit: Circuit, stream: BinaryIO, budget: Budget) -> bool:
    """The circuit is aligned on its vtree and normalised. True if weights are rounded.

    The format has no sum of sums, so each node is first written out as a mixture of elements, or at
    a vtree leaf as a mixture of the two values.
    """
    graph, vtree, logs = circuit._graph, circuit.vtree, Logarithms()
    assert vtree is not None
    left, positions = child_arrays(vtree)[0].tolist(), inorder_positions(vtree)
    above = {child: node for node, child in enumerate(left)}
    leaf_of = {name: node for node, name in enumerate(vtree.postorder)}
    mixtures: list[dict[tuple[int, ...], Fraction]] = []
    at: list[int] = []
    needed = {graph.root}
    for kind, variable, targets, entries in node_rows(graph, budget):
        mixture: dict[tuple[int, ...], Fraction] = {}
        if kind == PRODUCT:
            mixture[tuple(targets)] = Fraction(1)
            needed.update(targets)
            at.append(above[at[targets[0]]])
        else:
            for target, weight in zip(targets, map(graph.weights.number, entries), strict=True):
                for key, share in (mixtures[target] if kind == SUM else {(target,): 1}).items():
                    mixture[key] = mixture.get(key, 0) + weight * share
            at.append(at[targets[0]] if kind == SUM else leaf_of[circuit.variables.names[variable]])
        mixtures.append({key: share for key, share in mixture.items() if share})

    ids = {node: id for id, node in enumerate(sorted(needed))}

    def line(node: int) -> str:
        start, mixture, name = (
            f"{ids[node]} {positions[at[node]]}",
            mixtures[node],
            vtree.postorder[at[node]],
        )
        if name is None:
            elements = (f"{ids[p]} {ids[s]} {logs.text(w)}" for (p, s), w in mixture.items())
            return f"D {start} {len(mixture)} {' '.join(elements)}\n"
        number = circuit.variables.index(name) + 1
        if len(mixture) == 1:
            return f"L {start} {number if (1,) in mixture else -number}\n"
        # A reader takes 1 minus the chance of true, which would round a tiny chance of false away.
        false = f" {logs.text(mixture[0,])}" if mixture[0,] < 1e-9 else ""
        return f"T {start} {number}{false} {logs.text(mixture[1,])}\n"

    check_size(write_text(stream, [*_names(circuit), f"psdd {len(ids)}\n", *map(line, ids)]))
    return logs.rounded
