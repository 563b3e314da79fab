"""The two dialects of .nnf: that of c2d and dsharp, and that of d4."""

from __future__ import annotations

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from circuitcheck.errors import InputError, LimitError, quoted
from circuitcheck.formats.assembly import Assembly, node_ids
from circuitcheck.formats.detection import find_header, first_lines
from circuitcheck.formats.files import check_size
from circuitcheck.formats.lines import Lines, below_header
from circuitcheck.formats.source import Source
from circuitcheck.formats.writing import node_rows, write_text
from circuitcheck.ir.arrays import Bools, Indices, Int64s, offsets_of, spans
from circuitcheck.ir.circuit import Circuit, find_other_weight
from circuitcheck.ir.graph import CATEGORICAL, INDICATOR, PRODUCT, SUM, Graph
from circuitcheck.ir.names import NumberedIds
from circuitcheck.limits import MAX_VARIABLES, Budget


def read(source: Source) -> Circuit:
    is_d4 = find_header(source.text) is None and first_lines(source.text)[0][0][0] in "oatf"
    return _read_d4(source) if is_d4 else _read_c2d(source)


def _read_c2d(source: Source) -> Circuit:
    header, lines = below_header(source, "nnf <nodes> <edges> <variables>")
    literals, conjunctions, disjunctions = lines.by_kind(["L", "A", "O"])
    header.require_count(lines)  # dsharp miscounts edges, so their number is not read
    if (declared := header.numbers[2]) > MAX_VARIABLES:
        message = f"there are {declared} variables; the limit is {MAX_VARIABLES:,}."
        raise LimitError(message, line=header.line)
    assembly = Assembly(source, lines, declared=declared)
    literals.require_words(2, "L <literal>")
    assembly.indicators(literals.rows, *assembly.literals(literals.first + 1))
    counts, words = conjunctions.counted(1, 1, "A <k> <child>*k")
    assembly.products(conjunctions.rows, counts, assembly.resolve(words))
    counts, words = disjunctions.counted(2, 1, "O <variable or 0> <k> <child>*k")
    assembly.sums(disjunctions.rows, counts, assembly.resolve(words))
    return assembly.finish()


def _read_d4(source: Source) -> Circuit:
    everything = Lines.of(source)
    is_edge = everything.words.initials(everything.first) <= ord("9")
    lines, edges = everything[~is_edge].renumbered(), everything[is_edge]
    disjunctions, conjunctions, true, false = lines.by_kind(["o", "a", "t", "f"])
    lines.require_words(3, "<kind> <id> 0")
    edges.require_words(3, "<parent> <child> <literal>... 0", exactly=False)
    closing = everything.words.integers(everything.first + everything.lengths - 1, "the last field")
    everything.refuse(closing != 0, "the closing 0 is missing; the file may be cut short.")
    ids = node_ids(lines)
    assembly = Assembly(source, lines, ids)
    assembly.constants(true.rows, True)
    assembly.constants(false.rows, False)

    parents = assembly.resolve(edges.first, "parent")
    edges.refuse(np.isin(parents, [*true.rows, *false.rows]), "a constant cannot have a child.")
    order = np.argsort(parents, kind="stable")
    counts = np.bincount(parents, minlength=len(lines))
    children = _edge_nodes(assembly, edges[order], parents[order], counts)
    offsets = offsets_of(counts)
    for group, add in ((disjunctions, assembly.sums), (conjunctions, assembly.products)):
        add(
            group.rows,
            counts[group.rows],
            children[spans(offsets[group.rows], counts[group.rows])[1]],
        )

    # The root is node 1, and d4 writes its edges last.
    root = int((ids == 1).argmax())
    if len(lines) > 1 and not counts[root] and root not in (*true.rows, *false.rows):
        raise lines.error(
            root, f"the root, node {ids[root]}, has no edge. The file may be cut short."
        )
    return assembly.finish_guessing_variables(root)


def _edge_nodes(assembly: Assembly, edges: Lines, parents: Indices, degrees: Int64s) -> Int64s:
    """What each edge, sorted by parent, stands for: its child, times its literals if it has any."""
    children = assembly.resolve(edges.first + 1).astype(np.int64)
    labelled = np.flatnonzero(edges.lengths > 3)
    counts = edges.lengths[labelled] - 3
    offsets, words = spans(edges.first[labelled] + 2, counts)
    factors = np.insert(_shared_literals(assembly, words), offsets[1:], children[labelled])
    _, positions = spans(np.ones_like(degrees), degrees)
    children[labelled] = assembly.elements(parents[labelled], positions[labelled])
    assembly.products(children[labelled], counts + 1, factors)
    return children


def _shared_literals(assembly: Assembly, words: Indices) -> Int64s:
    """The indicator for each word, with one node for each distinct literal."""
    variables, values = assembly.literals(words)
    codes = 2 * variables + values
    occurrences = np.bincount(codes)
    variables, values = np.divmod(np.flatnonzero(occurrences), 2)
    nodes = assembly.reserve(variables + 1, np.where(values, NumberedIds.TRUE, NumberedIds.FALSE))
    assembly.indicators(nodes, variables, values)
    of_code = np.zeros(len(occurrences), np.int64)
    of_code[occurrences > 0] = nodes
    return of_code.take(codes)


def write(circuit: Circuit, stream: BinaryIO, budget: Budget) -> None:
    """Write the c2d dialect, which holds binary variables and the weights 0 and 1."""
    for name, size in circuit.variables.items():
        if size != 2:
            raise InputError(
                f"variable {quoted(name)} has {size} values, and those of an .nnf file have two. "
                "Save the circuit as .json or .npz."
            )
    if (node := find_other_weight(circuit)) is not None:
        raise InputError(
            f"node {quoted(node)} has a weight other than 0 or 1, which an .nnf "
            "file cannot hold. Save the circuit as .json or .npz."
        )
    is_one = ~circuit._graph.weights.is_zero()
    check_size(
        write_text(stream, _c2d_lines(circuit._graph, len(circuit.variables), is_one, budget))
    )


def _c2d_lines(graph: Graph, variables: int, is_one: Bools, budget: Budget) -> Iterator[str]:
    """A categorical becomes a disjunction of literals, whose lines come just before its own."""
    kept = np.diff(offsets_of(is_one[graph.slot_weights].view(np.int8)).take(graph.offsets))
    places = np.cumsum(1 + kept * (graph.kinds == CATEGORICAL)) - 1
    yield f"nnf {places[-1] + 1} {kept[graph.kinds != INDICATOR].sum()} {variables}\n"
    place, is_kept = places.data, is_one.data
    for node, (kind, variable, targets, weights) in enumerate(node_rows(graph, budget)):
        if kept[node] < len(targets):
            targets = [target for target, w in zip(targets, weights, strict=True) if is_kept[w]]
        if kind in (PRODUCT, SUM):
            children = list(map(place.__getitem__, targets))
        else:
            yield from (f"L {'' if value else '-'}{variable + 1}\n" for value in targets)
            children = list(range(place[node] - len(targets), place[node]))
        if kind != INDICATOR:
            fields = " ".join(map(str, [len(children), *children]))
            yield f"A {fields}\n" if kind == PRODUCT else f"O 0 {fields}\n"
