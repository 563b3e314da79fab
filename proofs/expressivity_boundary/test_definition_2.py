"""Definition 2: the separation rank is the least number of terms g(x_A) h(x_B) that add up to f."""

from itertools import combinations_with_replacement, product

import numpy as np
import sympy
from hypothesis import given, strategies as st

from circuitcheck import separation_rank
from proofs.claims import Claim, Verdict

DEFINITION = Claim(
    "Definition 2",
    "5",
    Verdict.DEFINITION,
    "The separation rank of f across (A, B) is the least positive number of products "
    "g(x_A) h(x_B) that add up to f.",
    finding="For any function but zero, and so for any distribution, this is the rank of the "
    "matrix f[x_A, x_B], which `separation_rank` computes.",
    note="It gives the zero function 1. circuitcheck allows the empty sum, and gives 0.",
    theorems=("definition_2", "rank_of_sum_of_products"),
    proved="Over any field, a function is a sum of d products just if its matrix has rank at most "
    "d, and that rank is 0 just for the zero function. The code of `separation_rank` is left to "
    "the tests.",
)


def matrices(rows, columns):
    row = st.lists(st.integers(-3, 3), min_size=columns, max_size=columns)
    return st.lists(row, min_size=rows, max_size=rows).map(sympy.Matrix)


def rank(table):
    return separation_rank(np.array(table, dtype=int).tolist(), "X1").rank


def fewest_terms(entries, least):
    """For each 2 by 2 table, the fewest products of vectors of `entries` that add up to it."""
    vectors = list(product(entries, repeat=2))
    terms = {tuple(np.outer(g, h).flat) for g in vectors for h in vectors}
    return {
        tuple(sum(term[cell] for term in chosen) for cell in range(4)): count
        for count in range(3, least - 1, -1)
        for chosen in combinations_with_replacement(terms, count)
    }


@DEFINITION.remark("the zero function takes one term, and has matrix rank 0")
def test_a_positive_count_is_not_the_rank_of_zero():
    assert fewest_terms([0, 1], least=1)[0, 0, 0, 0] == 1
    assert rank([[0, 0], [0, 0]]) == 0


@DEFINITION.exhaustive("the 80 non-zero tables of two bits with entries -1, 0 and 1")
def test_the_fewest_terms_are_as_many_as_the_rank():
    fewest = fewest_terms([-1, 0, 1], least=1)
    for table in filter(any, product([-1, 0, 1], repeat=4)):
        assert fewest[table] == rank([table[:2], table[2:]])


@DEFINITION.property("sums of up to 4 products, on tables up to 4 by 4")
@given(st.integers(1, 4), st.integers(1, 4), st.integers(1, 4), st.data())
def test_no_sum_is_shorter_than_the_rank_and_one_is_as_short(rows, terms, columns, data):
    f = data.draw(matrices(rows, terms)) * data.draw(matrices(terms, columns))
    g, h = f.rank_decomposition()
    assert g * h == f
    assert g.cols == rank(f) <= terms


@DEFINITION.teeth("terms that must be non-negative: a table of rank 3 then takes 4")
def test_the_terms_must_be_allowed_signs():
    f = np.array([[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 1, 1], [1, 0, 0, 1]])
    # Non-negative terms cannot cancel, so each lies on a rectangle of non-zero cells.
    sides = [np.array(side) for side in product([False, True], repeat=4)]
    largest = max(f[np.ix_(a, b)].size for a in sides for b in sides if f[np.ix_(a, b)].all())
    assert rank(f) * largest < np.count_nonzero(f)
