"""Matrix product states with weights of both signs, and their squares."""

import numpy as np

from circuitcheck import LayerBuilder, transform


def random_cores(count, bond, values=2, seed=0, dtype=np.float64):
    """Each at [left bond, value, right bond]."""
    random, bonds = np.random.default_rng(seed), [1, *[bond] * (count - 1), 1]
    shapes = [(bonds[i], values, bonds[i + 1]) for i in range(count)]
    return [(random.normal(size=shape) / np.sqrt(shape[2])).astype(dtype) for shape in shapes]


def matrix_product_state(cores):
    b = LayerBuilder([core.shape[1] for core in cores])
    state = b.input("X1", cores[0][0].T)
    for name, core in zip(b.variables.names[1:], cores[1:], strict=True):
        pairs = b.kronecker([state, b.input(name, np.eye(core.shape[1]))])
        state = b.sum([pairs], core.reshape(-1, core.shape[2]).T)
    return b.build(state)


def born_machine(cores):
    return transform.square(matrix_product_state(cores))


def amplitudes(cores, rows):
    """The state at each row, by multiplying its matrices."""
    states = np.ones((len(rows), 1))
    for core, values in zip(cores, rows.T, strict=True):
        states = np.einsum("ra,arb->rb", states, core[:, values])
    return states[:, 0]
