"""Figures for Sauerhoff's function: its counts, its distance from uniform, and its OBDDs."""

from fractions import Fraction

import numpy as np
import pytest

from circuitcheck import count, distance, families, weak_error
from proofs.claims import Claim, Verdict
from proofs.definitions import row_and_column_tests
from proofs.hardness_of_approximation.corners import (
    corners,
    distance_from_uniform,
    independent_corners,
    model_counts,
)
from proofs.search import by_profile

COUNTS = Claim(
    "Model counts of Sauerhoff's function",
    "values",
    Verdict.HOLDS,
    "For n = 2 to 5, R and C each have 6, 224, 32120 and 16727216 models. They share 4, 128, 17152 "
    "and 8691616, and S has 8, 320, 47088 and 24762816.",
)
DISTANCES = Claim(
    "Distance of P_n from uniform",
    "values",
    Verdict.HOLDS,
    "For n = 2 to 4, TV(U, P_n) is 1/6, 6/35 and 2005712/11816145 if P_n is proportional to R + C. "
    "It is 3/16, 83/320 and 11705335/48218112 if each sum shares its weight equally among its live "
    "children.",
    finding="Exact counting takes both further, and they close in on 1/6 and 25/108. Those are the "
    "exact values if the rows' and columns' parities and residues are uniform and independent.",
    argued="They become so as n grows, so that these two are the limits.",
    theorems=("distance_from_uniform",),
    proved="Where P_n is proportional to R + C, the TV is b (s - b) / (s (s + b)) at every n, with "
    "s = MC(S) and b = MC(R and C). The counts for n above 2, the other reading and the limits are "
    "left to the tests.",
)
OBDDS = Claim(
    "OBDD sizes of Sauerhoff's function",
    "values",
    Verdict.HOLDS,
    "Read row by row, for n = 2 to 5, the reduced OBDD of R has 6, 21, 50 and 91 inner nodes, and "
    "that of S has 8, 78, 1078 and 8911.",
)
MODELS = {
    2: [6, 6, 4, 8],
    3: [224, 224, 128, 320],
    4: [32120, 32120, 17152, 47088],
    5: [16727216, 16727216, 8691616, 24762816],
}
TV = {
    "proportional": {2: "1/6", 3: "6/35", 4: "2005712/11816145"},
    "local": {2: "3/16", 3: "83/320", 4: "11705335/48218112"},
}
LIMITS = {"proportional": Fraction(1, 6), "local": Fraction(25, 108)}
NODES = {2: (6, 8), 3: (21, 78), 4: (50, 1078), 5: (91, 8911)}


@COUNTS.exhaustive("every matrix, for n = 2 to 4")
@pytest.mark.parametrize("n", [2, 3, 4])
def test_the_counts_by_enumeration(n):
    r, c = row_and_column_tests(n)
    assert [f.sum() for f in (r, c, r & c, r | c)] == MODELS[n]


@COUNTS.instances("n = 2 to 5, by a recurrence over the rows")
def test_the_counts():
    assert {n: model_counts(corners(n)) for n in MODELS} == MODELS


@COUNTS.instances("`count` on the circuits, for n = 2 to 4, and in the thorough profile 5")
@pytest.mark.parametrize("n", range(2, by_profile(quick=5, thorough=6)))
def test_the_counts_of_the_circuits(n):
    r, c, s = (count(families.sauerhoff(n, part)).value for part in ("rows", "columns", "function"))
    assert [r, c, r + c - s, s] == MODELS[n]


@COUNTS.teeth("R in place of C has the same count, and is another function")
def test_the_two_tests_differ():
    rows, columns = (families.sauerhoff(3, part) for part in ("rows", "columns"))
    r, _, both, _ = MODELS[3]
    result = weak_error(rows, columns)
    assert result.missed == result.extra == r - both > 0


@DISTANCES.instances("n = 2 to 4, by a recurrence over the rows")
@pytest.mark.parametrize("weighting", TV)
def test_the_distances(weighting):
    for n, expected in TV[weighting].items():
        assert distance_from_uniform(corners(n), weighting) == Fraction(expected)


@DISTANCES.instances("`distance` between the circuits, for n = 2 and 3, and if thorough 4")
@pytest.mark.parametrize("n", range(2, by_profile(quick=4, thorough=5)))
@pytest.mark.parametrize("weighting", TV)
def test_the_distances_between_the_circuits(weighting, n):
    p, u = families.sauerhoff(n, weighting=weighting), families.sauerhoff(n, "uniform")
    assert distance(u, p).value == Fraction(TV[weighting][n])


@DISTANCES.instances(
    "within 2^-n of 1/6 and 25/108, for n = 2 to 7, or in the thorough profile 14; and those two "
    "values under independence"
)
@pytest.mark.parametrize("weighting", TV)
def test_the_distances_close_in_on_the_limits(weighting):
    limit = distance_from_uniform(independent_corners(), weighting)
    assert limit == LIMITS[weighting]
    for n in range(2, by_profile(quick=8, thorough=15)):
        assert abs(distance_from_uniform(corners(n), weighting) - limit) < Fraction(1, 2**n)


@DISTANCES.teeth("each weighting against the other's limit, at n = 7")
def test_the_weighting_matters():
    for weighting, other in zip(LIMITS, reversed(LIMITS.values()), strict=True):
        assert abs(distance_from_uniform(corners(7), weighting) - other) > Fraction(1, 2**7)


def nodes_from_the_table(f):
    """A reduced OBDD has a node for each subfunction that depends on the next variable."""
    nodes, subfunctions = 0, f.astype(int).ravel()
    while len(subfunctions) > 1:
        low, high = subfunctions.reshape(-1, 2).T
        _, subfunctions = np.unique(low * (high.max() + 1) + high, return_inverse=True)
        nodes += len(set(subfunctions[low != high]))
    return nodes


def nodes_from_the_circuit(circuit):
    """Merge the equal nodes of a decision diagram, and drop those whose two branches agree."""
    unique, reduced = {}, {}

    def branches(node):
        if node.type == "sum":
            return {x: rest for child in node.children for x, rest in branches(child).items()}
        if node.type == "indicator":
            return {(node.variable, node.value): "true"}
        literal, rest = node.children
        return {(literal.variable, literal.value): reduce(rest)}

    def reduce(node):
        if not node.scope:
            return "true"
        if node not in reduced:
            below = branches(node)
            (name,) = {name for name, _ in below}
            low, high = (below.get((name, x), "false") for x in (0, 1))
            reduced[node] = (
                low if low == high else unique.setdefault((name, low, high), len(unique))
            )
        return reduced[node]

    reduce(circuit.root)
    return len(unique)


@OBDDS.exhaustive("the subfunctions of the truth tables, for n = 2 to 4")
@pytest.mark.parametrize("n", [2, 3, 4])
def test_the_obdd_sizes_by_enumeration(n):
    r, c = row_and_column_tests(n)
    assert (nodes_from_the_table(r), nodes_from_the_table(r | c)) == NODES[n]


@OBDDS.instances("by reducing the circuits, for n = 2 to 4, and in the thorough profile 5")
@pytest.mark.parametrize("n", range(2, by_profile(quick=5, thorough=6)))
def test_the_obdd_sizes(n):
    circuits = (families.sauerhoff(n, part) for part in ("rows", "function"))
    assert tuple(map(nodes_from_the_circuit, circuits)) == NODES[n]


@OBDDS.teeth("R read column by column, for n = 4")
def test_the_order_matters():
    _, by_columns = row_and_column_tests(4)
    assert nodes_from_the_table(by_columns) == 445 > NODES[4][0]
