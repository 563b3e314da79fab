"""Ranks that are known from theory, or were computed without circuitcheck."""

import math
from fractions import Fraction

import numpy as np
import pytest

from circuitcheck import CircuitBuilder, load, separation_rank
from tests import models, oracles
from tests.corpus import FOLDER, each_circuit, needs_corpus


@each_circuit("sep_ranks")
@pytest.mark.parametrize("method", ["auto", "sketch", "enumerate"])
def test_the_ranks_of_real_circuits(entry, method):
    known = entry["sep_ranks"]
    results = separation_rank(
        load(FOLDER / entry["file"]), cuts=[cut["left"] for cut in known], method=method
    )
    assert [result.rank for result in results] == [cut["rank"] for cut in known]


@needs_corpus
def test_a_learned_circuit_of_69_variables():
    result = separation_rank(load(FOLDER / "psdd/plants.psdd"), "1-8")
    assert (result.rank, result.status) == (256, "proved")


@pytest.mark.parametrize(("states", "symbols", "length"), [(5, 2, 40), (7, 3, 9), (2, 4, 300)])
def test_a_prefix_of_an_hmm(states, symbols, length):
    prefixes = [1, 2, 3, length // 2, length - 1]
    results = separation_rank(
        models.hmm(states, symbols, length), cuts=[f"1-{k}" for k in prefixes]
    )
    for k, result in zip(prefixes, results, strict=True):
        assert result.rank == min(states, symbols**k, symbols ** (length - k))
        assert result.status == "proved"


def test_a_middle_block_of_an_hmm():
    assert separation_rank(models.hmm(4, 3, 60), "21-40").rank == 16


def test_the_hmm_that_floating_point_gets_wrong():
    moves = [["0.9" if i == j else "0.025" for j in range(5)] for i in range(5)]
    emissions = [[1 - Fraction(i, 100), Fraction(i, 100)] for i in range(1, 6)]
    circuit = models.hmm_of(["0.2"] * 5, moves, emissions, 8)
    assert np.linalg.matrix_rank(np.array(oracles.table(circuit), float).reshape(16, 16)) < 5
    for method in ("sketch", "enumerate"):
        result = separation_rank(circuit, "1-4", method=method)
        assert (result.rank, result.status) == (5, "proved")


@pytest.mark.parametrize(
    ("cut", "split"), [("a0,b0", 0), ("a0,a1,b1", 1), ("a0..a5", 6), ("a0,b1,a2,b2", 2)]
)
def test_copying_costs_a_factor_for_each_pair_that_is_split(cut, split):
    assert separation_rank(models.copy(6, 7), cut).rank == 7**split


def automaton(bits, step, accepts, start):
    """A circuit that reads the pairs (a0, b0), (a1, b1), ... through a small automaton."""
    b = CircuitBuilder([f"{side}{i}" for side in "ab" for i in range(bits)])
    futures = {state: b.constant(int(accepts(state))) for state in range(3)}
    for i in reversed(range(bits)):
        futures = {
            state: b.sum(
                b.indicator(f"a{i}", x) * b.indicator(f"b{i}", y) * futures[step(state, x, y)]
                for x in (0, 1)
                for y in (0, 1)
            )
            for state in range(3)
        }
    return b.build(futures[start])


@pytest.mark.parametrize("bits", [1, 3, 7])
@pytest.mark.parametrize(
    ("step", "accepts", "deficit"),
    [
        pytest.param(lambda s, x, y: s or int(x != y), lambda s: s == 0, 0, id="equality"),
        pytest.param(lambda s, x, y: s or x & y, lambda s: s == 0, 0, id="disjointness"),
        pytest.param(lambda s, x, y: s % 2 ^ x & y, lambda s: s == 1, 1, id="inner product"),
        pytest.param(lambda s, x, y: s or (x - y) % 3, lambda s: s == 1, 1, id="greater than"),
    ],
)
def test_functions_of_two_inputs(bits, step, accepts, deficit):
    result = separation_rank(automaton(bits, step, accepts, 0), f"1-{bits}")
    assert result.rank == 2**bits - deficit


def test_the_min_cut_can_be_under_the_frontier_product():
    vtree = ((((("0", "1"), "2"), "3"), "4"), "5")
    result = separation_rank(models.dense(vtree, dict.fromkeys("012345", 2), 2), ["0", "2", "3"])
    assert (result.frontier_bound, result.min_cut_bound, result.rank) == (8, 4, 4)


@pytest.mark.parametrize("method", ["auto", "sketch"])
def test_the_rank_can_be_under_the_min_cut(method):
    sizes = {"a": 3, "b": 5, "c": 5, "d": 3}
    circuit = models.dense((("a", "b"), ("c", "d")), sizes, 2, leaf_widths=sizes)
    result = separation_rank(circuit, "a,c", method=method)
    assert (result.min_cut_bound, result.rank) == (15, 14)


def test_independent_coins_have_rank_one_though_their_rounded_table_does_not():
    b = CircuitBuilder(6)
    circuit = b.build(b.product(b.bernoulli(name, 0.3) for name in b.variables))
    assert separation_rank(circuit, "1-3").rank == 1
    rounded = [math.prod(0.3 if i >> k & 1 else 0.7 for k in range(6)) for i in range(64)]
    assert oracles.matrix_rank(np.reshape(rounded, (8, 8)).tolist()) > 1


@pytest.mark.parametrize("method", ["auto", "sketch", "enumerate"])
def test_the_zero_circuit_and_an_empty_side(method):
    b = CircuitBuilder(2)
    assert separation_rank(b.build(b.sum([])), "X1", method=method).rank == 0
    for cut in ([], "1-2"):
        assert separation_rank(models.copy(1, 3), cut, method=method).rank == 1
