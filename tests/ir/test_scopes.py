import random

import numpy as np
import pytest
from hypothesis import given

from circuitcheck.ir.builder import CircuitBuilder
from tests import oracles
from tests.strategies import circuits


def assert_scopes_are_right(circuit):
    expected = oracles.scopes(circuit)
    assert [node.scope for node in circuit.nodes] == expected
    scopes = circuit._scopes()
    assert len(set(scopes.of_node.tolist())) == len(set(expected))
    assert scopes.sizes[scopes.of_node].tolist() == [len(scope) for scope in expected]
    masks = [scopes.mask(scope) for scope in scopes.of_node]
    assert [mask.bit_count() for mask in masks] == [len(scope) for scope in expected]
    indices = [[circuit.variables.index(name) for name in scope] for scope in expected]
    least, greatest = (e[scopes.of_node] for e in scopes.extremes(np.arange(10**3)))
    assert greatest.tolist() == [max(scope, default=-1) for scope in indices]
    assert all(low == min(scope) for low, scope in zip(least, indices, strict=True) if scope)


@given(circuits(structure="any", max_variables=7))
def test_scopes_are_the_variables_below_each_node_and_are_interned(backend, circuit):
    assert_scopes_are_right(circuit)


@pytest.mark.parametrize("seed", range(4))
def test_scopes_of_many_words_mix_runs_and_scattered_variables(backend, seed):
    rng = random.Random(seed)
    b = CircuitBuilder(400)
    leaves = [b.indicator(name) for name in b.variables]
    ends = [0, 1, 62, 63, 64, 126, 189, 200, 252, 315, 378, 400]
    nodes = [b.product(leaves)]
    nodes += [b.product(leaves[slice(*sorted(rng.sample(ends, 2)))]) for _ in range(30)]
    nodes += [b.product(rng.sample(leaves, 4)) for _ in range(10)]
    for _ in range(150):
        nodes.append(rng.choice([b.sum, b.product])(rng.sample(nodes[1:], 2)))
    assert_scopes_are_right(b.build(b.sum(nodes)))


def test_the_scopes_of_a_chain_take_linear_space_even_if_its_first_path_skips_variables():
    b = CircuitBuilder(3000)
    below = above = b.constant(1)
    for name in b.variables:
        below, above = above, b.sum([below * b.indicator(name), above * b.indicator(name, 0)])
    circuit = b.build(above)
    assert len(circuit.root.scope) == 3000
    assert np.diff(circuit._scopes().piece_offsets).max() <= 6


def chains(count, orders):
    """The product of every variable in each of the orders, one factor at a time."""
    b = CircuitBuilder(count)
    leaves, tops = [b.indicator(name) for name in b.variables], []
    for order in (range(count), *orders):
        top = b.constant(1)
        for index in order:
            top = top * leaves[index]
        tops.append(top)
    return b, tops


def test_the_scopes_of_chains_in_two_orders_take_linear_space():
    b, tops = chains(3000, [random.Random(0).sample(range(3000), 3000)])
    scopes = b.build(b.sum(tops))._scopes()
    assert len(scopes.piece_table) <= 2 * len(scopes)
    assert max(len(scopes.pieces(scope)) for scope in range(len(scopes))) <= 2 * (3000 // 63 + 1)


@pytest.mark.parametrize("seed", range(4))
def test_scopes_that_build_on_a_base_are_right_however_they_are_reached(backend, seed):
    rng = random.Random(seed)
    order = rng.sample(range(500), 90)
    swapped = [order[place ^ 1] for place in range(90)]  # every other scope comes again
    b, tops = chains(500, [order, swapped, [*range(126, 252), *order], order[:40] * 2])
    mixed = [rng.choice([b.sum, b.product])(rng.sample(tops, 2)) for _ in range(10)]
    circuit = b.build(b.sum([*tops, *mixed]))
    assert circuit._scopes().bases.any()
    assert_scopes_are_right(circuit)
