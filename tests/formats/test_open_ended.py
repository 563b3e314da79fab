"""Files of d4 and of the SDD library, which do not say how many variables there are."""

from fractions import Fraction

import pytest

import circuitcheck as cc

EITHER = {
    "either.nnf": "o 1 0 / t 2 0 / 1 2 1 0 / 1 2 -1 2 0",
    "either.sdd": "sdd 5 / L 1 0 1 / T 2 / L 3 0 -1 / L 4 2 2 / D 0 1 2 1 2 3 4",
}


@pytest.fixture(params=EITHER)
def path(request, put):
    return put(request.param, EITHER[request.param])


@pytest.mark.parametrize(
    "query",
    [
        cc.count,
        cc.mass,
        cc.entropy,
        cc.sample,
        lambda circuit: cc.mass(circuit, given="X1=1,X2=1", exact=False),
        lambda circuit: cc.map_assignment(circuit, over="X1"),
        cc.rectangles,
        cc.edge_bounds,
        cc.prune,
        lambda circuit: cc.spectrum(circuit, "X1"),
    ],
)
def test_an_answer_that_depends_on_the_count_needs_it(path, query):
    with pytest.raises(cc.InputError, match="--variables"):
        query(cc.load(path))
    assert query(cc.load(path, variables=3)) is not None


@pytest.mark.parametrize("variables", [None, 2, 5])
def test_other_answers_are_the_same_for_any_count(path, variables):
    circuit = cc.load(path, variables=variables)
    assert cc.probability(circuit, "X1=true").value == Fraction(2, 3)
    assert cc.marginals(circuit).exact["X2"] == [Fraction(1, 3), Fraction(2, 3)]
    assert cc.map_assignment(circuit).value == 1
    assert cc.separation_rank(circuit, "X1").rank == 2
    assert cc.count(circuit, given="X1=0,X2=0").value == 0
    assert cc.mass(circuit, given="X1=0,X2=0", exact=False).float == 0


def test_the_count_comes_from_the_option_a_vtree_or_a_comment(path, put):
    vtree = put("three.vtree", "vtree 5 / L 0 1 / L 2 2 / L 4 3 / I 3 2 4 / I 1 0 3")
    assert cc.count(cc.load(path, variables=4)).value == 12
    assert cc.count(cc.load(path, vtree=vtree)).value == 6
    counted = put("counted.sdd", f"c circuitcheck variables 3 / {EITHER['either.sdd']}")
    assert cc.count(cc.load(counted)).value == 6


@pytest.mark.parametrize("format", ["json", "npz", "nnf", "sdd", "psdd", "jpc", "cnf", "vtree"])
def test_no_file_is_written_with_a_guessed_count(path, tmp_path, format):
    with pytest.raises(cc.InputError, match="--variables"):
        cc.convert(path, tmp_path / f"out.{format}")
    assert list(tmp_path.iterdir()) == [path]
