"""Counterexample 1: close MAP values do not make two distributions close."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given

from circuitcheck import families, query_errors
from circuitcheck.strategies import distributions
from proofs.claims import Claim, Verdict
from proofs.hardness_of_approximation.distributions import as_circuit, exactly, grid
from proofs.search import fewer_examples

COUNTEREXAMPLE = Claim(
    "Counterexample 1",
    "5.4",
    Verdict.HOLDS,
    "Let no assignment have a chance of eps under P. Adding a bit that is always 1, or always 0, "
    "gives two distributions whose MAP values are all within eps, though their TV is 1.",
    finding="The largest MAP error is exactly the largest chance under P.",
    theorems=("counterexample_1",),
    proved="For any P on any number of bits whose chances are all below eps, every MAP error is "
    "below eps and the TV is 1. The example is n + 1 fair bits, for every n. That the largest "
    "error is exactly P's largest chance is left to the tests.",
)


def errors_of_the_pair(p):
    return query_errors(as_circuit(np.outer(p, [0, 1])), as_circuit(np.outer(p, [1, 0])))


def counterexample_1(p):
    errors = errors_of_the_pair(p)
    assert (errors.map_absolute.value, errors.tv) == (max(p), 1)


@COUNTEREXAMPLE.property("any P over 1 to 6 outcomes")
@fewer_examples
@given(distributions())
def test_the_construction(p):
    counterexample_1(p)


@COUNTEREXAMPLE.exhaustive("any P over 3 outcomes, in quarters")
def test_the_construction_on_a_grid():
    for p in grid((3,), 4):
        counterexample_1(p)


@COUNTEREXAMPLE.instances("1, 4 and 7 fair coins, where the MAP error is 2^-n")
@pytest.mark.parametrize("n", [1, 4, 7])
def test_the_map_error_goes_to_zero(n):
    errors = query_errors(*families.map_gap(n))
    assert (errors.map_absolute.value, errors.tv) == (Fraction(1, 2**n), 1)


@COUNTEREXAMPLE.teeth("marginals in place of MAP values: the new bit's is off by 1")
def test_marginals_tell_the_two_apart():
    errors = errors_of_the_pair(exactly(*["1/4"] * 4))
    assert errors.map_absolute.value < errors.marginal_absolute.value == 1
