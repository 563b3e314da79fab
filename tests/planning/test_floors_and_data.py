"""Floors for circuits, and everything for rows of data."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import assume, given, strategies as st

from circuitcheck import InputError, Samples, StructureError, Vtree, compile, families, plan, sample
from circuitcheck.approximation.spectra import factors
from circuitcheck.limits import UNLIMITED
from circuitcheck.planning import empirical, information
from tests import oracles, strategies
from tests.planning.reference import matrix_of, node_sets

TABLES = st.integers(1, 5).flatmap(
    lambda count: st.lists(st.tuples(*[st.integers(0, 2)] * count), min_size=6, max_size=40)
)


def entropy(shares):
    return -sum(share * math.log(share) for share in np.ravel(shares) if share)


def mutual_information(matrix):
    shares = np.array(matrix, float) / np.sum(np.array(matrix, float))
    return entropy(shares.sum(0)) + entropy(shares.sum(1)) - entropy(shares)


def assert_floors(result, entries, width):
    for cut, names in zip(result.cuts, node_sets(result.vtree.nested()), strict=True):
        matrix = np.array(matrix_of(entries, names), float)
        matrix /= matrix.sum()
        kl = max(0, mutual_information(matrix) - math.log(width))
        tv = np.linalg.svd(matrix, compute_uv=False)[width:].sum() / 2
        assert (cut.kl_floor, cut.tv_floor) == pytest.approx((kl, tv), abs=1e-8)
        assert cut.kl_floor <= kl + 1e-15 and cut.tv_floor <= tv + 1e-15
    assert result.kl_floor == max(cut.kl_floor for cut in result.cuts)
    assert result.tv_floor == max(cut.tv_floor for cut in result.cuts)
    assert result.loss_floor == pytest.approx(entropy(matrix) + result.kl_floor)


@given(st.data(), strategies.circuits(structure="any", signed=False), st.integers(1, 3))
def test_a_circuits_floors(data, circuit, width):
    assume(oracles.mass(circuit, {}))
    vtree = Vtree(data.draw(strategies.nested_vtrees(list(circuit.variables))))
    assert_floors(plan(circuit, vtree=vtree, width=width), oracles.completions(circuit, {}), width)


@given(st.data(), TABLES, st.integers(1, 3))
def test_the_ranks_and_floors_of_rows(data, rows, width):
    names = Samples(rows).variables.names
    result = plan(rows, vtree=Vtree(data.draw(strategies.nested_vtrees(names))), width=width)
    entries = [(dict(zip(names, row, strict=True)), 1) for row in rows]
    assert_floors(result, entries, width)
    matrices = (matrix_of(entries, own) for own in node_sets(result.vtree.nested()))
    assert [cut.rank for cut in result.cuts] == list(map(oracles.matrix_rank, matrices))
    assert (result.rows, result.optimal) == (len(rows), False)


def test_a_mismatched_tree_has_the_floor_that_the_experiments_print():
    result = plan(families.copy(16, 16, task="induction"), vtree="balanced", width=32)
    assert result.loss_floor / 16 == pytest.approx(math.log(16) - math.log(32) / 16)
    assert result.tv_floor == pytest.approx(0.5) and result.obstacle is None


def test_floors_are_the_largest_over_the_targets():
    tasks = [families.copy(4, 3, task=task) for task in ("local", "induction")]
    result = plan(tasks, vtree="balanced", width=3)
    assert result.kl_floor == pytest.approx(math.log(3)) and result.loss_floor is None


def test_information_is_sampled_where_singular_values_are_out_of_reach(monkeypatch):
    target = families.copy(8, 2, task="mixed")
    truth = plan(target, vtree="balanced", width=2)
    monkeypatch.setattr(factors, "MAX_SPECTRUM_CELLS", 0)
    monkeypatch.setattr(factors, "affordable_draws", lambda *_: 3_000)
    found = plan(target, vtree="balanced", width=2, seed=0)
    assert truth.kl_floor - 0.3 < found.kl_floor < truth.kl_floor
    assert found.confidence == 0.99 and "singular values" in found.obstacle


def test_floors_need_a_distribution():
    with pytest.raises(StructureError, match="a floor needs non-negative weights"):
        plan(compile([[1, -1], [2, 3]]), width=1)


def test_a_table_of_counts_that_is_too_large_gives_sound_bounds(monkeypatch):
    rows = np.random.default_rng(0).integers(4, size=(2_000, 4))
    truth = plan(rows, vtree="balanced", width=2)
    monkeypatch.setattr(empirical, "MAX_EXACT_CELLS", 100)
    found = plan(rows, vtree="balanced", width=2)
    assert (found.lower, found.upper, found.max_rank, truth.max_rank) == (10, 16, None, 16)
    assert 0 < found.tv_floor < truth.tv_floor and "too large" in found.obstacle


def test_saturation_is_reported_where_rows_stand_alone():
    few, many = (sample(families.copy(8, 4), count, seed=0) for count in (100, 20_000))
    assert all(cut.saturated for cut in plan(few).cuts if cut.leaves[1] - cut.leaves[0] == 1)
    assert not any(cut.saturated for cut in plan(many).cuts)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([[0, 1], [1, 5]] * 4, {}, "8 rows are too few to tell"),
        ([[0, 1], [1, 0]] * 4, {"width": 8}, "8 rows are too few for floors at width 8"),
        ([[0, 1], [1, -1]], {}, "row 2 has -1 in column 2"),
        ([[0, 1], [1, 0.5]], {}, "row 2 has 0.5"),
        ([[0, 1], [1]], {}, "differ in length"),
    ],
)
def test_bad_rows(rows, options, message):
    with pytest.raises(InputError, match=message):
        plan(rows, **options)


@given(TABLES)
def test_pairwise_information_is_that_above_a_shuffle(rows):
    rows = np.array(rows, np.int32)
    mixed = rows[np.random.default_rng(0).permutation(len(rows))]
    found = information.pairwise_information(rows, UNLIMITED)
    for i, j in itertools.combinations(range(rows.shape[1]), 2):
        tables = (np.histogram2d(own[:, i], rows[:, j], [range(4)] * 2)[0] for own in (rows, mixed))
        real, chance = map(mutual_information, tables)
        assert found[i, j] == found[j, i] == pytest.approx(real - chance, abs=1e-12)


@given(st.integers(2, 9), st.integers(0, 10**6))
def test_clusters_join_by_their_mean_information(count, seed):
    links = (noise := np.random.default_rng(seed).normal(size=(count, count))) + noise.T
    clusters, expected = [frozenset([i]) for i in range(count)], set()
    while clusters[1:]:
        pairs = itertools.combinations(clusters, 2)
        one, other = max(pairs, key=lambda p: links[np.ix_(list(p[0]), list(p[1]))].mean())
        clusters = [c for c in clusters if c not in (one, other)] + [one | other]
        expected.add(frozenset(f"X{i + 1}" for i in one | other))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(information, "pairwise_information", lambda *_: links)
        assert expected <= {*node_sets(plan(np.zeros((4, count), int)).vtree.nested())}


def test_several_tables_match_their_columns_by_name():
    rows = np.random.default_rng(0).integers(3, size=(500, 3))
    one = Samples(rows[:, [0, 1, 2, 0]], dict.fromkeys("abcd", 3))
    other = Samples(rows[:, [0, 1, 2, 1]], dict.fromkeys("dcab", 3))
    assert {frozenset("ad"), frozenset("bc")} <= {*node_sets(plan(one, other).vtree.nested())}
