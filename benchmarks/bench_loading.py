"""Loading: time and memory at 10^7 edges, great depth, and growth with the size of the input."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, best_time, corpus_file, traced
from circuitcheck.formats import load, nnf_writer, save
from circuitcheck.ir.graph import INDICATOR, PRODUCT, SUM, Graph
from circuitcheck.ir.graph_builder import finish
from circuitcheck.ir.names import NumberedIds
from circuitcheck.ir.variables import Variables
from circuitcheck.ir.weights import WeightTable
from circuitcheck.limits import UNLIMITED


def layered(edges, *, width=500, fan_in=2, weighted=True):
    """Alternating layers of products and sums, with an id for each node and no tied weight.

    Two children to a node is the hard case, as all that is stored for a node falls on two edges.
    """
    rng = np.random.default_rng(0)
    levels = edges // (width * fan_in)
    layer_kinds = np.where(np.arange(levels) % 2, SUM, PRODUCT)
    kinds = np.concatenate([np.full(width, INDICATOR), np.repeat(layer_kinds, width), [SUM]])
    counts = np.concatenate([np.ones(width, int), np.full(levels * width, fan_in), [width]])
    children = rng.integers(width, size=(levels, width, fan_in))
    children[:, :, 0] = np.arange(width)  # so that the root reaches every node
    children += width * np.arange(levels)[:, None, None]
    targets = np.concatenate(
        [np.arange(width) % 2, children.ravel(), levels * width + np.arange(width)]
    )
    has_weight = np.repeat(kinds == SUM, counts) & weighted
    values = np.concatenate([[1.0], rng.random(has_weight.sum())])
    leaf_variables = np.where(kinds == INDICATOR, np.arange(len(kinds)) // 2, -1)
    graph = Graph(
        kinds.astype(np.uint8),
        leaf_variables.astype(np.int32),
        np.concatenate([[0], np.cumsum(counts)]),
        targets.astype(np.int32),
        (np.cumsum(has_weight) * has_weight).astype(np.int32),
        WeightTable.of_floats(values, np.zeros(len(values), np.int32)),
    )
    ids = NumberedIds(np.arange(len(kinds)), np.zeros(len(kinds), np.int32))
    return finish(graph, graph.root, Variables(width // 2), ids)


def saved(folder, format, edges, **shape):
    path = Path(folder) / f"{edges}.{format}"
    circuit = layered(edges, weighted=format != "nnf", **shape)
    if format == "nnf":  # as it is, without the smoothing that an export adds
        with path.open("wb") as stream:
            nnf_writer.write(circuit, stream, UNLIMITED)
    else:
        save(circuit, path)
    return path


def read_arrays(path):
    with np.load(path) as archive:
        return dict(archive)


def ten_million_edges():
    for fan_in in (2, 32):
        with tempfile.TemporaryDirectory() as folder:
            path = saved(folder, "npz", 10**7, fan_in=fan_in)
            seconds, circuit = best_time(partial(load, path))
            baseline, _ = best_time(partial(read_arrays, path))
            held, peak = traced(partial(load, path))
        job, edges = f"10^7 edges from .npz, {fan_in} to a node", circuit.edge_count
        detail = f"{seconds:.2f} s with every check; numpy.load alone takes {baseline:.2f} s"
        yield Row(job, seconds / baseline, "times numpy.load", detail)
        yield Row(f"{job}, held", held / edges, "bytes an edge", repr(circuit), at_most=64)
        yield Row(f"{job}, peak", peak / edges, "bytes an edge", "by tracemalloc", at_most=64)


def depth():
    for format in ("npz", "json", "nnf"):
        with tempfile.TemporaryDirectory() as folder:
            deep, _ = best_time(partial(load, saved(folder, format, 400_000, width=2)))
            shallow, _ = best_time(partial(load, saved(folder, format, 400_000, width=20_000)))
        detail = f"{deep:.3f} s, against {shallow:.3f} s for as many edges in 10 levels"
        yield Row(
            f"10^5 levels from .{format}", deep / shallow, "times the time", detail, at_most=2
        )


def growth():
    for format, edges in (("npz", 10**6), ("json", 10**5), ("nnf", 10**6)):
        with tempfile.TemporaryDirectory() as folder:
            small, large = (
                best_time(partial(load, saved(folder, format, size)), repeats=5)[0]
                for size in (edges, 10 * edges)
            )
        detail = f"{edges:,} edges take {small:.3f} s, and {10 * edges:,} take {large:.3f} s"
        yield Row(f"ten times the .{format}", large / small, "times the time", detail, at_most=12)


def split_words(path):
    return [line.split() for line in path.read_text().splitlines()]


def against_splitting(job, path):
    seconds, circuit = best_time(partial(load, path), repeats=5)
    baseline, _ = best_time(partial(split_words, path), repeats=5)
    detail = (
        f"{seconds:.3f} s for {circuit!r}; Python splits its lines into words in {baseline:.3f} s"
    )
    return Row(job, seconds / baseline, "times str.split", detail)


def text():
    with tempfile.TemporaryDirectory() as folder:
        for fan_in in (2, 8):
            path = saved(folder, "nnf", 10**6, fan_in=fan_in)
            yield against_splitting(f"10^6 edges from .nnf, {fan_in} to a node", path)
    yield against_splitting("plants.psdd", corpus_file("psdd/plants.psdd"))


BENCHMARKS = [ten_million_edges, depth, growth, text]
