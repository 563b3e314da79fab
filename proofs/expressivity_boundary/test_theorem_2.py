"""Theorems 2 and A.4: a selector of two structured circuits may need an unstructured one."""

import math
from itertools import combinations_with_replacement, permutations, product
from operator import itemgetter

import numpy as np
import pytest
from hypothesis import given

from circuitcheck import check, families, plan, separation_rank, table, transform
from circuitcheck.strategies import circuits, vtrees
from proofs.claims import Claim, Verdict
from proofs.definitions import least_width, row_and_column_orders, row_and_column_tests
from proofs.expressivity_boundary.spaces import children_in, ranks_at_nodes
from proofs.search import by_profile, fewer_examples, occurs

THEOREM = Claim(
    "Theorems 2 and A.4",
    "A.4",
    Verdict.FINITE_CORE,
    "Let A and B have small structured circuits, but on no common vtree. The function that selects "
    "between them by a bit then has a small decomposable circuit, and no small structured one.",
    finding="Both halves of the implication hold. Theorem 2 also needs such a pair to exist, and "
    "the paper names none. Sauerhoff's row test R and column test C on n by n bits are such a "
    "pair, since from n = 3 on, on any one vtree, R or C has rank 2^ceil(n / sqrt 3) or more at "
    "some node. For n = 2, 3 and 4, the least over all vtrees of the largest rank is 2, 3, 3 for "
    "R; 3, 5, 9 for R and C on one vtree; 3, 8, 17 for their selector; 2, 7, 17 for R + C; and 2, "
    "8, 47 for S. To see the bound, take a vtree node with between a third and two thirds of the "
    "cells. Its cut splits r rows and c columns. Either one of r and c is n, or one side lies "
    "wholly in those rows and columns, so that r c >= n^2 / 3. Splitting r rows gives R rank 2^r "
    "or more, less 1 if r = n, and C is alike.",
    theorems=("sauerhoff_pair",),
    proved="Premise 3 for our pair: for every n from 3, every vtree has a node at which R or C "
    "has rank 2^k or more, with k at least n / sqrt 3. Premises 1 and 2, and the implication, are "
    "left to the tests.",
)
PARTS = circuits(3, smooth=True, structured=True)


def size(circuit):
    """The edges, among which a categorical leaf's entries count."""
    return sum(len(node.children or node.weights) for node in circuit.nodes)


@THEOREM.property("the selector is decomposable and adds 6 edges, for pairs of circuits on 3 bits")
@fewer_examples
@given(PARTS, PARTS)
def test_the_selector_is_small_and_decomposable(a, b):
    f = families.selector(a, b)
    assert np.array_equal(table(f), np.stack([table(b), table(a)], axis=-1))
    assert check(f, only="decomposable").decomposable
    assert size(f) <= size(a) + size(b) + 6


@THEOREM.property(
    "conditioning a structured circuit on 4 bits adds no edge, and leaves both halves on one vtree"
)
@fewer_examples
@given(circuits(["X1", "X2", "X3", "S"], smooth=True, structured=True))
def test_a_structured_selector_gives_both_parts_on_one_vtree(f):
    halves = [transform.condition(f, {"S": s}) for s in (0, 1)]
    restricted = {v - {"S"} for v in children_in(f.vtree)} - {frozenset()}
    for s, half in enumerate(halves):
        assert np.array_equal(table(half), table(f)[..., s])
        assert size(half) <= size(f)
        assert set(children_in(half.vtree)) == restricted
        assert check(half, only="respects_vtree").respects_vtree


@THEOREM.teeth("premise 3 dropped: the selector of R and R is structured")
@THEOREM.reach("pairs whose selector is not structured")
def test_the_selector_is_unstructured_only_for_parts_that_clash():
    rows = families.sauerhoff(3, "rows")
    assert check(families.selector(rows, rows)).structured
    assert occurs(PARTS, lambda a: not check(families.selector(a, families.parity(3))).structured)


@THEOREM.instances("premises 1 and 2: R and C have O(n^2) edges and rank 6 or less, n = 3 and 4")
@pytest.mark.parametrize("n", [3, 4])
@pytest.mark.parametrize("part", ["rows", "columns"])
def test_each_test_is_small_on_a_vtree_of_its_own(n, part):
    circuit = families.sauerhoff(n, part)
    assert check(circuit, only="respects_vtree").respects_vtree
    assert circuit.edge_count <= 36 * n * n
    assert max(ranks_at_nodes(circuit, circuit.vtree)) <= 6


@THEOREM.property("each vtree on 9 or 16 variables has a node with a third to two thirds of them")
@given(vtrees(9) | vtrees(16))
def test_every_vtree_has_a_balanced_node(vtree):
    cells = len(vtree.leaves)
    assert any(cells <= 3 * len(v) <= 2 * cells for v in children_in(vtree))


def balanced_cuts(n):
    """One for each way, up to the order of the rows and of the columns, which R and C ignore."""

    def canonical(rows):
        orders = permutations(range(n))
        return min(tuple(sorted(map(itemgetter(*order), rows))) for order in orders)

    patterns = {
        canonical(rows)
        for rows in combinations_with_replacement(product([0, 1], repeat=n), n)
        if n * n / 3 <= sum(map(sum, rows)) <= n * n / 2  # a cut has the rank of its complement
    }
    return [np.flatnonzero(pattern) + 1 for pattern in sorted(patterns)]


@THEOREM.exhaustive(
    "premise 3: every cut with a third to two thirds of the cells, for n = 3, and in the "
    "thorough profile n = 4"
)
@THEOREM.teeth("R alone, in place of the larger of the two, falls below the bound")
@pytest.mark.parametrize("n", by_profile(quick=[3], thorough=[3, 4]))
def test_every_balanced_cut_is_costly_for_one_of_them(n):
    cuts, bound = balanced_cuts(n), 2 ** math.ceil(n / math.sqrt(3))
    rows, columns = (
        [result.lower for result in separation_rank(families.sauerhoff(n, part), cuts=cuts)]
        for part in ("rows", "columns")
    )
    assert min(map(max, rows, columns)) >= bound > min(rows)


LEAST_RANKS = {2: [2, 3, 3, 2, 2], 3: [3, 5, 8, 7, 8], 4: [3, 9, 17, 17, 47]}


@THEOREM.exhaustive(
    "the least ranks over all vtrees, from the truth tables: n = 2 and 3, and in the thorough "
    "profile 4"
)
@pytest.mark.parametrize("n", by_profile(quick=[2, 3], thorough=[2, 3, 4]))
def test_the_least_ranks_by_enumeration(n):
    (r, c), orders = row_and_column_tests(n), row_and_column_orders(n)
    found = [least_width(*own, symmetries=orders) for own in ([r], [r, c], [1 * r + c], [r | c])]
    keeping_the_selector = [[*order, n * n] for order in orders]
    found.insert(2, least_width(np.stack([c, r], axis=-1), symmetries=keeping_the_selector))
    assert found == LEAST_RANKS[n]


@THEOREM.instances("`plan` proves the same least ranks from the circuits, for the same n")
@pytest.mark.parametrize("n", by_profile(quick=[2, 3], thorough=[2, 3, 4]))
def test_the_least_ranks_over_all_vtrees(n):
    parts = ("rows", "columns", "sum", "function")
    rows, columns, total, function = (families.sauerhoff(n, part) for part in parts)
    targets = [rows], [rows, columns], [families.selector(rows, columns)], [total], [function]
    results = [plan(*own, prove=True, seed=0, time_limit=None) for own in targets]
    assert [result.max_rank for result in results] == LEAST_RANKS[n]
    assert all(result.optimal and result.status == "proved" for result in results)
