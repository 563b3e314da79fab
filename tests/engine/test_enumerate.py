import math

import numpy as np
from hypothesis import given, strategies as st

from circuitcheck.engine.enumerate import all_assignments, assignments_at


@given(st.lists(st.integers(1, 4), max_size=5), st.data())
def test_assignments_come_in_the_order_of_a_flat_array(sizes, data):
    axes = data.draw(st.permutations(range(len(sizes))))[: data.draw(st.integers(0, len(sizes)))]
    shape = [sizes[variable] for variable in axes]
    expected = list(np.ndindex(*shape))
    assert list(all_assignments(shape)) == expected
    rows = assignments_at(sizes, range(math.prod(shape)), axes)
    assert list(map(tuple, rows[:, axes].tolist())) == expected
    assert not np.delete(rows, axes, axis=1).any()


def test_one_place_among_more_variables_than_numpy_has_axes():
    assert assignments_at([2] * 100, 2**62 + 1).tolist() == [0] * 37 + [1] + [0] * 61 + [1]
