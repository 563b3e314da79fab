"""Theorem 3.4 and Corollary 3.5: an approximator with tractable marginals decides SAT."""

from fractions import Fraction
from itertools import compress, product

import numpy as np
import pytest
from hypothesis import example, given, strategies as st
from pysat.formula import IDPool
from pysat.solvers import Solver
from sympy import Rational, factor, symbols

from circuitcheck import CNF, check, count, distance, families, probability, table, transform
from circuitcheck.strategies import cnfs, distributions
from proofs.claims import Claim, Verdict
from proofs.hardness_of_approximation.distributions import as_circuit, coins
from proofs.search import fewer_examples, occurs

THEOREM = Claim(
    "Theorem 3.4",
    "3.4",
    Verdict.FINITE_CORE,
    "For eps < 1/4 and a k-convex D_f, it is NP-hard to find a model with tractable marginals "
    "that is within k eps^2 of a given unnormalised distribution.",
    finding="The reduction is correct. (Y and F) or (not Y and X1 and ... and Xn) has one model "
    "more than F, and an approximator of its uniform distribution has Q(Y = 1) >= 1/4 just if F "
    "is satisfiable. k is read as in the bound of Section 2.2. For KL, Pinsker's "
    "inequality makes any divergence below 1/8 enough.",
    argued="The reduction shows that approximators are hard to find. That small ones do not "
    "exist unless P = NP, as the text after Corollary 3.5 says, would need a further argument.",
    theorems=("gadget_models", "marginal_decides_sat", "theorem_3_4"),
    proved="For every Boolean function of any number of variables, the gadget has one more model, "
    "and any number within 1/4 of P(Y = 1) decides satisfiability. So does Q(Y = 1) for any Q "
    "with D_f < k eps^2 and eps < 1/4. Running times are not formalised. KL below 1/8, and the "
    "circuit that `families.sat_reduction` builds, are left to the tests.",
)
COROLLARY = Claim(
    "Corollary 3.5",
    "3.5",
    Verdict.FINITE_CORE,
    "The same holds for a model within eps < 1/4 in TV.",
    finding="The decision survives the worst approximator at any TV below 1/4. At exactly 1/4, "
    "one Q is that close to a satisfiable formula and to an unsatisfiable one, so no rule works.",
    theorems=("corollary_3_5", "no_rule_at_a_quarter"),
    proved="For every formula and every Q at a TV below 1/4, Q(Y = 1) >= 1/4 just if the formula "
    "is satisfiable. At exactly 1/4, every rule that sees only Q is wrong on some formula, for "
    "any number of variables. Running times are not formalised.",
)
QUARTER = Fraction(1, 4)
JUST_UNDER = QUARTER - Fraction(1, 10**9)


def models(cnf):
    with Solver(bootstrap_with=[[v, -v] for v in range(1, len(cnf.variables) + 1)]) as solver:
        for clause in cnf.clauses:
            solver.add_clause(clause)
        return sum(1 for _ in solver.enum_models())


def pushed(p, share):
    """P, with this share of its mass moved to a point where Y misleads."""
    *names, y = p.variables.names
    point = coins(*[1] * len(names), int(probability(p, {y: 1}).value == 0))
    point = transform.rename(point, dict(zip(point.variables, p.variables, strict=True)))
    return transform.mix([p, point], [1 - share, share])


def adversary(p, radius):
    """Of all Q at this total variation from P, one whose chance of Y = 1 is the most misleading."""
    return pushed(p, radius / (probability(p, {"Y": 1}).value or 1))


@COROLLARY.property(
    "CNFs over 1 to 6 variables: compiled, approximated by an adversary, and decided, against "
    "python-sat"
)
@fewer_examples
@given(cnfs())
@example(CNF([[1, 2], [1, -2], [-1, 2], [-1, -2]]))
@example(CNF([[1, 2], [1, -2], [-1, -2]]))
def test_the_reduction_end_to_end(cnf):
    p, expected = families.sat_reduction(cnf, "uniform"), models(cnf)
    assert count(p).value == expected + 1
    q = adversary(p, JUST_UNDER)
    assert check(q, only="decomposable").decomposable
    # The whole distance is spent on the one marginal, so no approximator does worse.
    error = abs(probability(q, {"Y": 1}).value - Fraction(expected, expected + 1))
    assert distance(p, q).value == error == JUST_UNDER
    assert families.decide_sat(q) == (expected > 0)


@THEOREM.exhaustive("the gadget's models, for all 276 functions of 1 to 3 variables")
@COROLLARY.exhaustive("all 276 functions of 1 to 3 variables, at both extremes of Q(Y = 1)")
@pytest.mark.parametrize("n", [1, 2, 3])
def test_every_small_function(n):
    # Each of these clauses rules out one assignment, so their subsets are all the functions.
    clauses = list(product(*([v, -v] for v in range(1, n + 1))))
    for ruled_out in product([0, 1], repeat=2**n):
        gadget = table(families.sat_reduction(CNF(compress(clauses, ruled_out), variables=n)))
        assert list(gadget[..., 1].flat) == [1 - x for x in ruled_out]
        assert gadget.sum() == ruled_out.count(0) + 1
        chance = Fraction(gadget[..., 1].sum(), gadget.sum())
        for extreme in (max(chance - JUST_UNDER, 0), min(chance + JUST_UNDER, 1)):
            assert families.decide_sat(extreme) == (0 in ruled_out)


@COROLLARY.property("CNFs over 2 variables, with Q moved towards any distribution at all")
@fewer_examples
@given(cnfs(2), distributions(8))
def test_any_approximator_decides(cnf, chances):
    p = families.sat_reduction(cnf, "uniform")
    goal = transform.rename(as_circuit(np.reshape(chances, (2, 2, 2))), {"X3": "Y"})
    share = JUST_UNDER / max(distance(p, goal).value, JUST_UNDER)
    q = transform.mix([p, goal], [1 - share, share])
    assert distance(p, q).value < QUARTER
    assert families.decide_sat(q) == (models(cnf) > 0)


@COROLLARY.sympy("MC / (MC + 1) - eps is above 1/4, for all MC >= 1 and eps < 1/4")
def test_a_satisfiable_formula_stays_above_a_quarter():
    more, slack = symbols("more", nonnegative=True), symbols("slack", positive=True)
    model_count, epsilon = 1 + more, Rational(1, 4) - slack
    assert factor(model_count / (model_count + 1) - epsilon - Rational(1, 4)).is_positive


@COROLLARY.teeth("TV = 1/4: one Q for the formulas X1 and (X1 and not X1)")
def test_a_quarter_is_too_far():
    yes, no = (families.sat_reduction(CNF(f), "uniform") for f in ([[1]], [[1], [-1]]))
    q = adversary(no, QUARTER)
    assert distance(yes, q).value == distance(no, q).value == QUARTER


@COROLLARY.reach("drawn formulas with no model, and with just one, which leave the least room")
@pytest.mark.parametrize("model_count", [0, 1])
def test_the_hardest_formulas_are_drawn(model_count):
    assert occurs(cnfs(3), lambda cnf: models(cnf) == model_count)


def is_non_zero(circuit, pool, solver):
    """A literal for that, by Tseitin's encoding, for a circuit of indicators and positive sums."""
    literals = {}
    for node in circuit.nodes:
        if node.type == "indicator":
            literals[node] = pool.id(node.variable) * (1 if node.value else -1)
            continue
        assert node.type == "product" or (node.type == "sum" and all(node.weights))
        literals[node] = pool.id((id(circuit), node.index))
        # A sum is a product with every literal negated.
        sign = 1 if node.type == "product" else -1
        gate, *inputs = (sign * literals[each] for each in (node, *node.children))
        solver.append_formula([[gate, *(-x for x in inputs)], *([-gate, x] for x in inputs)])
    return literals[circuit.root]


@THEOREM.sat(
    "for CNFs over 9 variables, no assignment tells the gadget from its compilation, and none "
    "with Y = 0 is a model unless every X is 1"
)
@fewer_examples
@given(cnfs(9))
def test_the_gadget_and_its_compilation_agree(cnf):
    gadget, compiled = (families.sat_reduction(cnf, part) for part in ("gadget", "function"))
    pool = IDPool()
    with Solver() as solver:
        first, second = (is_non_zero(circuit, pool, solver) for circuit in (gadget, compiled))
        assert not solver.solve([first, -second]) and not solver.solve([-first, second])
        assert solver.solve([first, pool.id("Y")]) == (models(cnf) > 0)
        assert solver.solve([first, -pool.id("Y")])
        assert not any(solver.solve([first, -pool.id("Y"), -pool.id(x)]) for x in cnf.variables)


def meets_a_premise(p, q, measure):
    """Whether D_f < k eps^2 for some eps < 1/4, with the k that holds over this pair's ratios."""
    result = distance(p, q, measure)
    return result.upper < (Fraction(1, 8) if measure == "kl" else result.k * QUARTER**2)


@THEOREM.property(
    "CNFs over 3 variables, with Q's error halved until it meets the premise for one of four "
    "divergences, or KL < 1/8"
)
@fewer_examples
@given(cnfs(3), st.sampled_from(["pearson", "kl", "hellinger", "le-cam", "jensen-shannon"]))
def test_a_small_divergence_decides(cnf, measure):
    p = families.sat_reduction(cnf, "uniform")
    candidates = (pushed(p, Fraction(1, 2**power)) for power in range(1, 20))
    q = next(q for q in candidates if meets_a_premise(p, q, measure))
    assert 0 < distance(p, q).value < QUARTER
    assert families.decide_sat(q) == (models(cnf) > 0)


@THEOREM.teeth("Pearson's divergence of 1/3, above the 1/8 allowed, hides that there is no model")
def test_a_larger_divergence_misleads():
    p = families.sat_reduction(CNF([[1], [-1]]), "uniform")
    q = pushed(p, QUARTER)
    assert distance(p, q, "pearson").value == Fraction(1, 3)
    assert families.decide_sat(q)
