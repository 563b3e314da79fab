"""Appendix A.3.2: edge bounds, and what pruning by them does and does not remove."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given, strategies as st
from pysat.formula import IDPool
from pysat.solvers import Solver

from circuitcheck import CircuitBuilder, check, edge_bounds, prune
from proofs.claims import Claim, Verdict
from proofs.expressivity_boundary.tables import node_tables, table
from proofs.hardness_of_approximation.certificates import (
    DRAWN,
    certificates,
    deterministic_circuits,
    largest_through_each_edge,
)
from proofs.hardness_of_approximation.distributions import as_circuit, coins, grid, indicator_coins
from proofs.search import by_profile, fewer_examples, occurs

BOUNDS = Claim(
    "Appendix A.3.2, edge bounds",
    "A.3.2",
    Verdict.HOLDS,
    "In a smooth, decomposable, deterministic circuit, a linear-time pass gives each edge the "
    "largest probability among the assignments that use it.",
    reading="The paper cites the pass and does not spell it out, so the one tested is ours. "
    "`edge_bounds` takes maxima upwards, and on the way down multiplies by the weights and by the "
    "siblings' maxima. A categorical leaf's entries count as edges.",
    theorems=("two_passes_give_edge_bounds",),
    proved="On any decomposable, deterministic circuit with no negative weight, smooth or not, "
    "the pass up and the pass down give each edge exactly the largest output among the "
    "assignments that use it. The code, and its use of floats to settle most edges, are left to "
    "the tests.",
)
PRUNING = Claim(
    "Appendix A.3.2, pruning",
    "A.3.2",
    Verdict.FALSE,
    "Repeatedly removing the edges whose bounds are below 2^-(n+1) removes an assignment just if "
    "its probability is below that.",
    reading="The appendix's first paragraph has the inequality the other way round. We follow the "
    "rest of it and the proof of Proposition 4.3, which use both directions of the equivalence.",
    finding="A light assignment survives if each of its edges also serves a heavy one, and then no "
    "choice of edges removes just the light ones. What is true: nothing at or above the threshold "
    "is lost, the survivors keep their values, the structure is kept, and a second pass removes "
    "nothing. One bit has no counterexample, and two have, within the paper's class of circuits.",
    theorems=("appendix_A_3_2_counterexample", "pruning_guarantees", "pruning_distance"),
    proved="The two coins, for which no change of weights leaves just the heavy assignments. Also "
    "what is true in its place, for every deterministic circuit and threshold: nothing at or "
    "above the threshold is lost, survivors keep their outputs, determinism is kept, and a second "
    "pass changes nothing. With no negative weight, the share of the mass removed is the total "
    "variation. The code, `--exact` and `--max-tv` are left to the tests.",
)
TWO_COINS, EIGHTH = coins("7/10", "7/10"), Fraction(1, 8)
TENTHS = [Fraction(x, 10) for x in range(0, 11, by_profile(quick=2, thorough=1))]


def bounds_of(circuit):
    return {(e.node, e.position): e.bound for e in edge_bounds(circuit).bounds if e.bound}


def forward_passes(circuit):
    """For each possible assignment: its chance, and the edges that carry it to the root."""
    sizes, index = circuit.variables.sizes, circuit.variables.index
    values = {node: np.broadcast_to(f, sizes) for node, f in node_tables(circuit).items()}

    def edges(node, x):
        if node.type == "categorical":
            yield node.id, x[index(node.variable)]
        for place, child in enumerate(node.children):
            if node.type == "product":
                yield from edges(child, x)
            elif node.weights[place] * values[child][x]:
                yield node.id, place
                yield from edges(child, x)

    outputs = np.ndenumerate(values[circuit.root])
    return {x: (chance, set(edges(circuit.root, x))) for x, chance in outputs if chance}


def papers_bounds(passes):
    """EB(n, c) as the appendix defines it, for each edge that some assignment uses."""
    used = {edge for _, edges in passes.values() for edge in edges}
    return {edge: max(q for q, edges in passes.values() if edge in edges) for edge in used}


def papers_pruning(circuit, threshold):
    """The appendix's loop. It gives the outputs that are left, and the rounds that cut an edge."""
    passes, rounds = forward_passes(circuit), 0
    while cut := {edge for edge, bound in papers_bounds(passes).items() if bound < threshold}:
        passes = {x: (q, edges) for x, (q, edges) in passes.items() if edges.isdisjoint(cut)}
        rounds += 1
    left = np.zeros(circuit.variables.sizes, object)
    for x, (chance, _) in passes.items():
        left[x] = chance
    return left, rounds


@BOUNDS.property(f"{DRAWN}, against a forward pass at each assignment, and a list of certificates")
@given(deterministic_circuits())
def test_the_bounds_are_exact(circuit):
    passes = forward_passes(circuit)
    assert sorted(c.weight for c in certificates(circuit)) == sorted(q for q, _ in passes.values())
    assert bounds_of(circuit) == papers_bounds(passes) == largest_through_each_edge(circuit)


@BOUNDS.exhaustive("two coins, with chances in fifths, or in the thorough profile tenths")
def test_the_bounds_of_two_coins():
    for chances in product(TENTHS, repeat=2):
        circuit = coins(*chances)
        assert bounds_of(circuit) == largest_through_each_edge(circuit)


@BOUNDS.teeth("determinism dropped: an assignment outweighs every certificate")
def test_the_bounds_need_determinism():
    def breaks_it(circuit):
        return table(circuit).max() > max(c.weight for c in certificates(circuit))

    assert occurs(deterministic_circuits(deterministic=False), breaks_it)


@BOUNDS.reach("a drawn circuit with a weighted node that two parents share")
def test_shared_nodes_are_drawn():
    def shares(circuit):
        children = [c for node in circuit.nodes for c in set(node.children) if len(c.weights) > 1]
        return len(children) > len(set(children))

    assert occurs(deterministic_circuits(), shares)


@PRUNING.counterexample("two coins of 7/10: Q(00) = 9/100 is below 1/8, and no bound is")
def test_a_light_assignment_survives():
    result = prune(TWO_COINS)
    assert result.threshold == EIGHTH < min(bounds_of(TWO_COINS).values()) == Fraction(21, 100)
    assert result.edges_removed == 0
    assert table(result.circuit)[0, 0] == Fraction(9, 100) < EIGHTH


@PRUNING.counterexample(
    "the same coins with indicator leaves, as in Definition 2.1, under the appendix's own loop"
)
def test_it_survives_repeated_pruning_in_the_papers_own_class():
    circuit = indicator_coins("7/10", "7/10")
    structure = check(circuit)
    assert structure.smooth and structure.decomposable and structure.deterministic
    assert min(largest_through_each_edge(circuit).values()) > EIGHTH
    left, _ = papers_pruning(circuit, EIGHTH)
    assert left[0, 0] == Fraction(9, 100) < EIGHTH


def some_edges_leave_just_the_heavy(circuit, threshold):
    pool = IDPool()
    with Solver() as solver:
        for each in certificates(circuit):
            kept = [pool.id(edge) for edge in each.edges]
            is_heavy = each.weight >= threshold
            solver.append_formula([[x] for x in kept] if is_heavy else [[-x for x in kept]])
        return solver.solve()


@PRUNING.sat(
    "no set of those coins' edges leaves just the heavy assignments, though at 1/4 one does"
)
def test_no_other_choice_of_edges_would_do():
    assert not some_edges_leave_just_the_heavy(TWO_COINS, EIGHTH)
    assert some_edges_leave_just_the_heavy(TWO_COINS, Fraction(1, 4))


@PRUNING.exhaustive("the statement does hold for a sum of a bit's two indicators, in twentieths")
def test_one_bit_has_no_counterexample():
    for p in grid((2,), 20):
        assert (table(prune(as_circuit(p)).circuit) == p * (p >= Fraction(1, 4))).all()


def what_pruning_does(circuit, threshold):
    """Check what is true of the appendix's loop, and that `prune` agrees. Give what is left."""
    before = table(circuit)
    result = prune(circuit, threshold)
    after, rounds = papers_pruning(circuit, threshold)
    assert rounds <= 1
    assert (table(result.circuit) == after).all()
    assert (after == before)[before >= threshold].all()
    assert ((after == before) | (after == 0)).all()
    # Every edge that is left still carries a heavy assignment, so a second pass finds none.
    assert all(x >= threshold for x in largest_through_each_edge(result.circuit).values())
    assert result.circuit.edge_count <= circuit.edge_count
    structure = check(result.circuit, only=["smooth", "decomposable", "deterministic"])
    assert structure.smooth and structure.decomposable and structure.deterministic
    return after


@PRUNING.property(
    "what is true in its place, of the appendix's own loop, and that `prune` gives the same, on "
    f"{DRAWN}, with one of their probabilities as the threshold"
)
@fewer_examples
@given(deterministic_circuits(), st.data())
def test_what_pruning_does(circuit, data):
    thresholds = sorted(set(table(circuit).flat) - {0})
    what_pruning_does(circuit, data.draw(st.sampled_from(thresholds)))


@PRUNING.instances(
    "the same on three unequal coins, with each probability as the threshold, where the loop "
    "removes some light assignments and keeps others"
)
@pytest.mark.parametrize("family", [coins, indicator_coins])
def test_what_pruning_does_where_light_assignments_survive(family):
    circuit = family("3/5", "7/10", "9/10")
    left = {t: what_pruning_does(circuit, t) for t in table(circuit).flat}
    assert any((q == 0).any() and ((q > 0) & (q < t)).any() for t, q in left.items())


@PRUNING.property("`prune(exact=True)`, which may enlarge the circuit, leaves just the heavy ones")
@fewer_examples
@given(deterministic_circuits())
def test_the_papers_aim_can_be_met_by_a_larger_circuit(circuit):
    before, result = table(circuit), prune(circuit, exact=True)
    assert (table(result.circuit) == before * (before >= Fraction(1, 2 * before.size))).all()


@PRUNING.teeth("determinism dropped: a heavy assignment has only light certificates")
def test_keeping_the_heavy_assignments_needs_determinism():
    b = CircuitBuilder(1)
    circuit = b.build(b.sum([b.bernoulli("X1", "3/10"), b.bernoulli("X1", "2/5")], ["1/2"] * 2))
    through_one = [c.weight for c in certificates(circuit) if ("X1", 1) in c.values]
    assert max(through_one) < Fraction(1, 4) <= table(circuit)[1]


@PRUNING.reach("a drawn circuit that loses one light assignment and keeps another")
def test_drawn_circuits_fall_short_of_the_papers_statement():
    def falls_short(circuit):
        result = prune(circuit)
        return result.mass_removed > 0 and result.survivors_below_threshold

    assert occurs(deterministic_circuits([(2, 2, 2, 2)]), falls_short)
