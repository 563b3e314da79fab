import math

import numpy as np
import pytest
from hypothesis import given, strategies as st

from circuitcheck import (
    CircuitBuilder,
    InputError,
    LimitError,
    PreconditionError,
    distance,
    families,
    separation_rank,
    spectrum,
)
from circuitcheck.approximation.spectra import combining, grams
from circuitcheck.limits import OutOfTime
from tests import models, oracles, strategies
from tests.approximation.reference import has_mass, leaves_of, pairs, shares


def matrix_of(circuit, cut):
    order = [*cut, *(name for name in circuit.variables if name not in cut)]
    cells = shares(circuit, tuple(order))
    rows = math.prod(circuit.variables[name] for name in cut)
    return np.array(list(cells.values()), float).reshape(rows, -1)


def information_of(matrix):
    independent = matrix.sum(1, keepdims=True) * matrix.sum(0)
    live = (matrix > 0) & (independent > 0)
    return float((matrix[live] * np.log(matrix[live] / independent[live])).sum())


def confirm(result, circuit, cut, tolerance):
    matrix = matrix_of(circuit, cut)
    truth = np.linalg.svd(matrix, compute_uv=False)
    listed = np.pad(result.singular_values, (0, len(truth) - len(result.singular_values)))
    assert listed == pytest.approx(truth, abs=tolerance * truth[0])
    assert len(result.singular_values) == result.numerical_rank
    assert result.numerical_rank <= oracles.separation_rank(circuit, cut)
    assert result.mutual_information == pytest.approx(information_of(matrix), abs=1e-11)
    assert result.information_lower <= result.mutual_information <= result.information_upper
    floor = truth[result.model_rank :].sum() / 2
    assert floor - 10 * tolerance <= result.tv_floor <= floor + 1e-16
    excess = max(0, information_of(matrix) - math.log(result.model_rank))
    assert result.kl_floor == pytest.approx(excess, abs=1e-9)


@given(strategies.circuits(structure="any", signed=False).filter(has_mass), st.data())
def test_from_the_table(circuit, data):
    cut, rank = data.draw(strategies.cuts(circuit.variables)), data.draw(st.integers(1, 3))
    confirm(spectrum(circuit, cut, rank=rank), circuit, cut, 1e-11)


def subtrees(tree):
    return [tree] + ([] if isinstance(tree, str) else [t for side in tree for t in subtrees(side)])


@pytest.mark.parametrize("share", [0, 2], ids=["dense", "sparse"])
@given(st.data())
def test_from_gram_matrices(monkeypatch, share, data):
    monkeypatch.setattr(grams, "_DENSE_SHARE", share)
    monkeypatch.setattr(grams, "_CHUNK_FLOATS", 8)
    variables = data.draw(strategies.domains(2, 5))
    tree = data.draw(strategies.nested_vtrees(variables))
    on_tree = strategies.circuits(variables=variables, vtree=tree, signed=False)
    circuit = data.draw(on_tree.filter(has_mass))
    inside = leaves_of(data.draw(st.sampled_from(subtrees(tree))))
    is_inside = data.draw(st.booleans())
    cut = [name for name in variables if (name in inside) == is_inside]
    confirm(spectrum(circuit, cut, method="gram"), circuit, cut, 1e-5)


@given(pairs("decomposable"), st.data())
def test_no_model_of_the_rank_beats_the_floors(pair, data):
    p, q = pair
    cut = data.draw(strategies.cuts(p.variables))
    result = spectrum(p, cut, rank=separation_rank(q, cut).rank)
    assert result.tv_floor <= distance(p, q).value
    assert result.kl_floor <= distance(p, q, "kl").upper


def test_independent_factors_multiply():
    result = spectrum(models.copy(30, 4), "a0..a29", rank=2**59)
    assert (result.numerical_rank, len(result.singular_values)) == (4**30, 4096)
    assert result.singular_values == pytest.approx([4.0**-30] * 4096, rel=1e-9, abs=0)
    assert result.mutual_information == pytest.approx(30 * math.log(4))
    assert (result.kl_floor, result.tv_floor) == pytest.approx((math.log(2), 0.25))


def test_values_far_below_the_range_of_floats():
    """Half the mass is (a point, noise) and half is (noise, a point)."""
    b = CircuitBuilder(4400)
    halves = b.variables.names[:2200], b.variables.names[2200:]
    point, noise = (
        [b.product(b.bernoulli(name, chance) for name in half) for half in halves]
        for chance in (1, "1/2")
    )
    circuit = b.build(point[0] * noise[1] + noise[0] * point[1])
    result = spectrum(circuit, "1-2200", samples=100, seed=0)
    assert (result.method, result.singular_values) == ("gram", (0, 0))
    assert result.relative_values == pytest.approx((1, 1))
    assert result.log_largest == pytest.approx(-1101 * math.log(2))
    assert result.mutual_information == pytest.approx(math.log(2))


def test_a_vtree_is_found_for_the_cut():
    """Products of leaves respect every vtree."""
    b = CircuitBuilder(30)
    circuit = b.build(b.sum(b.product(b.bernoulli(x, p) for x in b.variables) for p in (0.1, 0.9)))
    result = spectrum(circuit, b.variables.names[::2], samples=100)
    assert (result.method, result.numerical_rank) == ("gram", 2)


def test_sampled_information_covers_the_truth(monkeypatch):
    circuit = models.hmm_of([1, 1], [[19, 1], [1, 19]], [[19, 1], [1, 19]], 8)
    truth = spectrum(circuit, "1-4")
    assert truth.confidence is None
    monkeypatch.setattr(combining, "_INFORMATION_WORK", 0)
    options = {"method": "gram", "samples": 2000, "confidence": 0.8}
    results = [spectrum(circuit, "1-4", seed=seed, **options) for seed in range(10)]
    for result in results:
        assert result.information_lower < truth.mutual_information < result.information_upper
        assert truth.kl_floor / 2 < result.kl_floor == result.information_lower
        assert (result.confidence, result.samples) == (0.8, 2000)
    mean = np.mean([result.mutual_information for result in results])
    assert mean == pytest.approx(truth.mutual_information, rel=0.05)


def test_the_values_outlive_a_time_limit_in_sampling():
    def run_out(progress):
        if progress.stage == "sampling":
            raise OutOfTime

    result = spectrum(models.hmm(2, 2, 40), "1-20", progress=run_out)
    assert (result.numerical_rank, result.mutual_information, result.kl_floor) == (2, None, 0)
    assert result.obstacle == "the time limit ran out"


def test_refusals():
    with pytest.raises(LimitError, match="a cut at a node"):
        spectrum(models.hmm(2, 2, 30), "1,3,5")
    with pytest.raises(PreconditionError, match="need a structured circuit"):
        spectrum(families.sauerhoff(3), "1-3", method="gram")
    with pytest.raises(InputError, match="whole number from 1"):
        spectrum(models.mixture(), "x", rank=0)
