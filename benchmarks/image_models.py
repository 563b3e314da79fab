"""Trees over the pixels of an image, with random weights or after classical EM in float32."""

import os
from dataclasses import dataclass, field

import networkx as nx
import numpy as np

from benchmarks.harness import Skipped
from circuitcheck import LayerBuilder

SIDE, VALUES = 28, 256


@dataclass(eq=False)
class Region:
    """The product of a pixel's input layer, if it has one, and of its children's sum layers."""

    pixel: int | None = None
    children: list["Region"] = field(default_factory=list)
    emissions: np.ndarray | None = None
    weights: np.ndarray | None = None  # of the sum layer above it


def images():
    """Rows of 784 grey values, from a CSV file that may have a label as its last column."""
    if not os.environ.get("CIRCUITCHECK_MNIST"):
        raise Skipped("CIRCUITCHECK_MNIST is not set")
    return np.loadtxt(os.environ["CIRCUITCHECK_MNIST"], np.int64, delimiter=",")[:, : SIDE**2]


def cuts():
    rows, columns = np.divmod(np.arange(SIDE**2), SIDE)
    return {
        "top": rows < SIDE // 2,
        "left": columns < SIDE // 2,
        "checkerboard": (rows + columns) % 2 == 0,
        "random half": np.random.default_rng(0).permutation(SIDE**2) < SIDE**2 // 2,
    }


def quad_tree(side=SIDE):
    """The regions, children first. Each joins a square of up to four."""
    regions = [Region(pixel) for pixel in range(side**2)]
    grid = np.array(regions).reshape(side, side)
    while len(grid) > 1:
        corners = range(0, len(grid), 2)
        blocks = [list(grid[i : i + 2, j : j + 2].flat) for i in corners for j in corners]
        joined = [block[0] if len(block) == 1 else Region(None, block) for block in blocks]
        regions += [region for region, block in zip(joined, blocks, strict=True) if len(block) > 1]
        grid = np.array(joined).reshape(len(corners), -1)
    return regions


def chow_liu_tree(rows=None, side=SIDE):
    """A region for each pixel, children first, on the tree of greatest mutual information.

    The information is that of the pixels' upper bits. Without rows, the tree is a random one.
    """
    if rows is None:
        graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side))
        scores = np.random.default_rng(0).random(len(graph.edges))
        nx.set_edge_attributes(graph, dict(zip(graph.edges, scores, strict=True)), "weight")
    else:
        bits = [(rows >= VALUES // 2) == value for value in (False, True)]
        information = 0
        for x in bits:
            for y in bits:
                joint = (x.T.astype(float) @ y + 0.01) / len(rows)
                apart = np.outer(x.sum(0) + 0.02, y.sum(0) + 0.02) / len(rows) ** 2
                information = information + joint * np.log(joint / apart)
        graph = nx.from_numpy_array(np.triu(information + 1, 1))
    tree = nx.bfs_tree(nx.maximum_spanning_tree(graph), side**2 // 2 + side // 2)
    regions = {pixel: Region(pixel) for pixel in nx.dfs_postorder_nodes(tree, next(iter(tree)))}
    for pixel, region in regions.items():
        region.children = [regions[child] for child in tree[pixel]]
    return list(regions.values())


def randomised(regions, width, values=VALUES):
    random = np.random.default_rng(0)

    def drawn(height, count):
        weights = np.exp(random.standard_normal((height, count), np.float32))
        return weights / weights.sum(axis=1, keepdims=True)

    for region in regions:
        region.weights = drawn(1 if region is regions[-1] else width, width)
        if region.pixel is not None:
            region.emissions = drawn(width, values)
    return regions


def trained(regions, rows, epochs, batch_size=500, pseudocount=0):
    """EM. With no pseudocount, values that never occur, and tiny weights, become 0."""
    for _ in range(epochs):
        counts = {region: [pseudocount, pseudocount] for region in regions}
        for first in range(0, len(rows), batch_size):
            _count(regions, rows[first : first + batch_size], counts)
        for region, (of_weights, of_emissions) in counts.items():
            region.weights = _normalised(of_weights, region.weights)
            if region.pixel is not None:
                region.emissions = _normalised(of_emissions, region.emissions)
    return regions


def _count(regions, rows, counts):
    """Add a batch's expected counts. Values are at [row, unit], and scaled row by row."""
    products, sums = {}, {}
    for region in regions:
        product = 1.0
        if region.pixel is not None:
            product = region.emissions.T[rows[:, region.pixel]].astype(np.float64)
        for child in region.children:
            product = product * sums[child]
        products[region] = product / product.max(axis=1, keepdims=True)
        sums[region] = products[region] @ region.weights.T
    above = {regions[-1]: np.ones((len(rows), 1))}
    for region in reversed(regions):
        ratios = above.pop(region) / np.maximum(sums[region], 1e-300)
        counts[region][0] += region.weights * (ratios.T @ products[region])
        flows = products[region] * (ratios @ region.weights)
        above |= dict.fromkeys(region.children, flows)
        if region.pixel is not None:
            counts[region][1] += flows.T @ np.eye(region.emissions.shape[1])[rows[:, region.pixel]]


def _normalised(counts, old):
    totals = counts.sum(axis=1, keepdims=True)
    return np.where(totals > 0, counts / np.maximum(totals, 1e-300), old).astype(np.float32)


def as_circuit(regions):
    values = [region.emissions.shape[1] for region in regions if region.pixel is not None]
    b, sums = LayerBuilder(values), {}
    for region in regions:
        factors = [sums.pop(child) for child in region.children]
        if region.pixel is not None:
            factors.append(b.input(b.variables.names[region.pixel], region.emissions))
        product = factors[0] if len(factors) == 1 else b.hadamard(factors)
        sums[region] = b.sum([product], region.weights)
    return b.build(sums[regions[-1]])
