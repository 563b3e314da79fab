"""The public strategies keep their promises, reach the hard cases, shrink, and print as code."""

import subprocess
import sys
from fractions import Fraction

import pytest
from hypothesis import Phase, find, given, settings, strategies as st

from circuitcheck import CNF, CircuitBuilder, InputError, Vtree, separation_rank, strategies
from circuitcheck.strategies import circuits, cnfs, distribution_pairs, distributions
from proofs.search import occurs
from tests import oracles
from tests.structure import reference

DOMAINS = {"Rain": ["no", "yes"], "Die": 4, "Fixed": 1}
HOLDS = {
    "smooth": reference.is_smooth,
    "decomposable": reference.is_decomposable,
    "deterministic": reference.is_deterministic,
    "structured": lambda c: reference.is_decomposable(c) and reference.share_a_vtree(c),
    "normalised": lambda c: all(
        sum(node.weights) == 1 for node in c.nodes if node.type in ("sum", "categorical")
    ),
}
PROPERTIES = st.fixed_dictionaries(dict.fromkeys([*HOLDS, "signed"], st.booleans()))


def smallest(strategy, condition):
    shrunk = settings(max_examples=5000, derandomize=True, phases=[Phase.generate, Phase.shrink])
    return find(strategy, condition, settings=shrunk)


def rebuilt(code):
    return eval(code, {"CircuitBuilder": CircuitBuilder, "CNF": CNF, "Vtree": Vtree})


def is_signed(circuit):
    return any(weight < 0 for node in circuit.nodes for weight in node.weights)


def total_variation(pair):
    return sum(max(x - y, 0) for x, y in zip(*pair, strict=True))


@settings(max_examples=3 * settings().max_examples)
@given(PROPERTIES, st.sampled_from([None, None, 4, DOMAINS]), st.integers(1, 4), st.data())
def test_a_circuit_has_each_property_asked_for(asked, variables, max_terms, data):
    circuit = data.draw(circuits(variables, max_terms=max_terms, **asked))
    assert all(holds(circuit) for name, holds in HOLDS.items() if asked[name])
    assert asked["signed"] or not is_signed(circuit)
    assert all(len(node.children) <= max_terms for node in circuit.nodes if node.type == "sum")
    if asked["structured"]:
        assert reference.respects(reference.splits(circuit), reference.subtrees(circuit.vtree))
    if asked["smooth"]:
        assert oracles.scopes(circuit)[-1] == set(circuit.variables)
    if asked["smooth"] and asked["decomposable"] and asked["normalised"]:
        assert sum(oracles.table(circuit)) == 1
    assert rebuilt(repr(circuit)) == circuit


@given(strategies.vtrees(DOMAINS), st.data())
def test_a_circuit_respects_the_vtree_given(vtree, data):
    circuit = data.draw(circuits(DOMAINS, vtree=vtree))
    assert circuit.vtree == vtree == rebuilt(repr(vtree))
    assert reference.respects(reference.splits(circuit), reference.subtrees(vtree))


@settings(max_examples=4)
@given(circuits(vtree=Vtree.right_linear(f"x{i}" for i in range(20)), smooth=True))
def test_the_deepest_vtree_gives_a_small_circuit(circuit):
    assert len(circuit.root.scope) == 20
    assert len(circuit.nodes) < 1000


@pytest.mark.parametrize("name", HOLDS)
def test_a_property_can_fail_while_the_others_hold(name):
    asked = {other: other != name for other in HOLDS}
    asked["structured"] &= asked["decomposable"]
    assert occurs(circuits(5 if name == "structured" else 2, **asked), lambda c: not HOLDS[name](c))


def shares_an_inner_node(circuit):
    inner = [child for node in circuit.nodes for child in node.children if child.children]
    return len(set(inner)) < len(inner)


def meets_a_frontier_of_four(circuit):
    result = separation_rank(circuit, ["a", "c"])
    return result.rank == result.frontier_bound == 4


DEGENERATE_AND_TIGHT = {
    "zero": (circuits(2, smooth=True), lambda c: not any(oracles.table(c))),
    "constant": (circuits(1), lambda c: not c.root.scope),
    "one value": (circuits(), lambda c: 1 in c.variables.sizes),
    "negative": (circuits(1, signed=True, normalised=True), is_signed),
    "three factors": (
        circuits(3),
        lambda c: any(n.children[2:] and not n.weights for n in c.nodes),
    ),
    "shared": (circuits(3, structured=True), shares_an_inner_node),
    "full rank": (circuits([3, 3], structured=True), lambda c: separation_rank(c, 1).rank == 3),
    "frontier": (circuits(vtree=[["a", "b"], ["c", "d"]], smooth=True), meets_a_frontier_of_four),
    "empty clause": (cnfs(), lambda cnf: () in cnf.clauses),
    "unsatisfiable": (
        cnfs(1),
        lambda f: all(f.clauses) and not any(oracles.satisfies([x], f.clauses) for x in (0, 1)),
    ),
    "disjoint": (distribution_pairs(), lambda pair: total_variation(pair) == 1),
    "equal": (distribution_pairs(3, positive=True), lambda pair: pair[0] == pair[1]),
    "at the radius": (distribution_pairs(within="1/4"), lambda x: total_variation(x) * 4 == 1),
    "just inside": (
        distribution_pairs(within="1/4", strict=True),
        lambda pair: total_variation(pair) > 0.249,
    ),
    "Q lacks an outcome": (distribution_pairs(within="1/4"), lambda x: all(x[0]) > all(x[1])),
    "P lacks an outcome": (distribution_pairs(within="1/4"), lambda x: all(x[0]) < all(x[1])),
}


@pytest.mark.parametrize("case", DEGENERATE_AND_TIGHT)
def test_degenerate_and_tight_cases_occur(case):
    assert occurs(*DEGENERATE_AND_TIGHT[case])


def test_circuits_shrink_to_a_few_nodes():
    assert len(smallest(circuits(), lambda _: True).nodes) == 1
    overlapping = smallest(circuits(), lambda c: not reference.is_decomposable(c))
    assert len(overlapping.variables) <= 2
    assert len(overlapping.nodes) <= 6
    dependent = smallest(
        circuits(2, smooth=True, structured=True), lambda c: oracles.separation_rank(c, ["X1"]) > 1
    )
    assert len(dependent.nodes) <= 8
    assert {weight for node in dependent.nodes for weight in node.weights} <= {0, 1, 2}


def test_the_others_shrink_to_the_plainest():
    assert smallest(strategies.vtrees(3), lambda _: True) == Vtree(["X1", "X2", "X3"])
    assert smallest(cnfs(), lambda cnf: cnf.clauses) == CNF([[1]])
    assert smallest(distributions(3), lambda _: True) == (1, 0, 0)
    assert smallest(distributions(2, positive=True), lambda _: True) == (Fraction(1, 2),) * 2


def test_a_failure_is_reported_as_code():
    @settings(phases=[Phase.generate], max_examples=5000)
    @given(circuit=circuits(DOMAINS, structured=True), cnf=cnfs(["a", "b"]))
    def conjecture(circuit, cnf):
        seen.update(circuit=circuit, cnf=cnf)
        assert not shares_an_inner_node(circuit)

    seen = {}
    with pytest.raises(AssertionError) as failure:
        conjecture()
    report = next(note for note in failure.value.__notes__ if "conjecture(" in note)
    assert rebuilt("dict(" + report.partition("conjecture(")[2]) == seen


@given(circuits(2))
def test_annotations_are_printed(circuit):
    annotated = circuit.annotated(cuts={"A": ["X1"]}, description="A test.", metadata=[1])
    assert rebuilt(repr(annotated)) == annotated


def test_every_vtree_occurs():
    seen = set()

    def completes_the_set(vtree):
        seen.add(vtree)
        return len(seen) == 12  # 2 shapes, in 3! orders

    assert occurs(strategies.vtrees(3), completes_the_set)


@given(
    strategies.cuts(DOMAINS, proper=True),
    strategies.assignments(DOMAINS),
    strategies.assignments(DOMAINS, partial=True),
)
def test_cuts_and_assignments(cut, complete, partial):
    assert set() < set(cut) < set(DOMAINS)
    points = list(oracles.assignments({"Rain": 2, "Die": 4, "Fixed": 1}))
    assert complete in points
    assert any(partial.items() <= point.items() for point in points)


@given(st.integers(0, 4), st.integers(0, 5), st.data())
def test_cnfs(count, most, data):
    cnf = data.draw(cnfs(count, max_clauses=most))
    assert len(cnf.variables) == count
    assert len(cnf.clauses) <= most
    assert rebuilt(repr(cnf)) == cnf


@given(st.integers(1, 5), st.fractions("1/100", 2), st.booleans(), st.booleans(), st.data())
def test_pairs_are_distributions_within_the_distance(size, within, strict, positive, data):
    pair = data.draw(distribution_pairs(size, within=within, strict=strict, positive=positive))
    for chances in [*pair, data.draw(distributions(size, positive=positive))]:
        assert [type(chance) for chance in chances] == [Fraction] * size
        assert sum(chances) == 1
        assert min(chances) > 0 if positive else min(chances) >= 0
    assert total_variation(pair) < within if strict else total_variation(pair) <= within


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: circuits(0), "1 to 20 variables"),
        (lambda: circuits(21), "families.random"),
        (lambda: circuits(2, vtree=["X1", "Y"]), "unknown variable 'Y'"),
        (lambda: circuits(max_terms=0), "max_terms"),
        (lambda: strategies.vtrees(0), "at least one"),
        (lambda: strategies.cuts(1, proper=True), "two variables"),
        (lambda: cnfs([3]), "have two"),
        (lambda: distributions(0), "outcomes"),
        (lambda: distribution_pairs(within=0, strict=True), "below 0"),
    ],
)
def test_an_impossible_request_is_refused_at_once(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_hypothesis_is_optional():
    script = (
        "import sys; sys.modules['hypothesis'] = None; from circuitcheck import *; print('fine');"
        "import circuitcheck.strategies"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout == "fine\n"
    assert "pip install '.[hypothesis]'" in run.stderr
