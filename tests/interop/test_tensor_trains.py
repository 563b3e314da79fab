"""The manual's function for tensor trains, against a direct contraction of the cores."""

import doctest
from functools import reduce

import numpy as np
from hypothesis import given, strategies as st

from tests import oracles
from tests.manual import ROOT, blocks


def from_the_manual(name):
    (text,) = (text for _, text in blocks(ROOT / "docs/interop.md") if f"def {name}(" in text)
    names = {"np": np}
    for example in doctest.DocTestParser().get_examples(text):
        exec(example.source, names)
    return names[name]


tensor_train = from_the_manual("tensor_train")
sizes = st.integers(1, 3)


@given(st.integers(0, 2**32), sizes, st.lists(st.tuples(sizes, sizes), max_size=3))
def test_the_outputs_are_the_contraction(seed, first, later):
    random = np.random.default_rng(seed)
    values, bonds = [first, *(size for _, size in later)], [1, *(bond for bond, _ in later), 1]
    shapes = zip(bonds[:-1], values, bonds[1:], strict=True)
    cores = [random.integers(-9, 10, shape) for shape in shapes]
    contracted = reduce(lambda left, core: np.tensordot(left, core, 1), cores)
    assert oracles.table(tensor_train(cores)) == contracted.ravel().tolist()
