"""The bound on total variation that compression certifies."""

import math
from fractions import Fraction

import numpy as np
from hypothesis import given, strategies as st

from circuitcheck import LayerBuilder, compress, distance, mass
from circuitcheck.strategies import circuits
from proofs.claims import Claim, Verdict
from proofs.hardness_of_approximation.distributions import tv
from proofs.search import occurs

BOUND = Claim(
    "Bound on compression",
    "beyond.5",
    Verdict.HOLDS,
    "Let P and Q be decomposable, with no negative weight, and let a map send P's nodes to Q's and "
    "keep their kinds, scopes and factors. Then one pass over P gives numbers o and a, such that "
    "TV(P, Q) is at most 1 - o, and at most sqrt(1 - a^2).",
    finding="Normalise both node by node. A leaf p with the image q has the overlap o, the sum of "
    "min(p, q), and the affinity a, the sum of sqrt(p q). A node without an image has 0 and 0, "
    "and a product has the products of its factors' figures. A sum with weights w, whose image "
    "has weights v, has o = sum_k min(1, v_k / W_k) O_k and a = sum_k sqrt(v_k A_k). Here W_k, "
    "O_k and A_k add up w_j, w_j o_j and w_j a_j^2 over the children j that are sent to k. "
    "`compress` reports this bound, and allows for rounding. It needs no determinism. By "
    "induction, o and a stay lower bounds on a node's true overlap and affinity with its image. "
    "Affinities of independent parts multiply, and overlaps at least multiply. Both are jointly "
    "concave and homogeneous, so v_k may be shared out in any way among the children that are "
    "sent to k. The formula for o shares it in proportion to w_j, and that for a in proportion to "
    "w_j a_j^2. The last step is Le Cam's inequality.",
    theorems=("compression_bound",),
    proved="TV <= 1 - o and TV^2 <= 1 - a^2 for decomposable circuits of any size, with any map "
    "between the children of sums, removed children, units of mass 0, and the tightening of each "
    "figure by the other. The variables share one set of values, so a smaller table is padded "
    "with zeros, after smoothing. That the code follows these rules, and its allowance for "
    "rounding, are left to the tests.",
)


def normalised_rows(rows, columns):
    row = st.lists(st.integers(0, 9), min_size=columns, max_size=columns).filter(any)
    as_shares = row.map(lambda counts: [Fraction(count, sum(counts)) for count in counts])
    return st.lists(as_shares, min_size=rows, max_size=rows).map(lambda x: np.array(x, object))


@st.composite
def mixtures(draw, components):
    """The weights of a mixture of products of two variables, and each variable's leaves."""
    return draw(normalised_rows(1, components))[0], *(
        draw(normalised_rows(components, 2)) for _ in "xy"
    )


def joint(weights, of_x, of_y):
    return of_x.T * weights @ of_y


def bounds(p, q, images, multiplies=True):
    """The claim's two bounds, written out for mixtures. None is no image."""
    overlap = affinity = 0
    for image, theirs in enumerate(q[0]):
        total = common = squares = 0
        for child in (j for j, k in enumerate(images) if k == image):
            pairs = [(ours[child], other[image]) for ours, other in zip(p[1:], q[1:], strict=True)]
            overlaps = [np.minimum(*pair).sum() for pair in pairs]
            affinities = [sum(map(math.sqrt, x * y)) for x, y in pairs]
            total += p[0][child]
            common += p[0][child] * math.prod(overlaps)
            squares += p[0][child] * (math.prod if multiplies else max)(affinities) ** 2
        overlap += min(1, theirs / total) * common if total else 0
        affinity += math.sqrt(theirs * squares)
    return 1 - overlap, math.sqrt(max(1 - affinity**2, 0) + 1e-12)


CASES = st.tuples(mixtures(3), mixtures(2), st.tuples(*[st.sampled_from([0, 1, None])] * 3))


@BOUND.property("mixtures of three products and of two, under any map between their components")
@given(CASES)
def test_both_bounds_hold_for_any_map(case):
    p, q, images = case
    assert tv(joint(*p), joint(*q)) <= min(bounds(p, q, images))


@BOUND.teeth("a product that takes its best factor's affinity")
def test_every_factor_counts():
    def breaks(case):
        p, q, images = case
        return tv(joint(*p), joint(*q)) > bounds(p, q, images, multiplies=False)[1]

    assert occurs(CASES, breaks)


@BOUND.property("what `compress` makes of decomposable circuits, against the exact distance")
@given(
    circuits(decomposable=True).filter(lambda x: mass(x).value > 0),
    st.sampled_from([{"width": 1}, {"width": 2}, {"max_tv": "0.1"}, {"max_tv": "0.5"}]),
)
def test_the_reported_bound_holds(circuit, goal):
    result = compress(circuit, **goal)
    assert distance(circuit, result.circuit).value <= result.tv_bound


@BOUND.instances("a component of weight 1/100 that overlaps no other, where the bound is sharp")
def test_the_bound_is_sharp():
    b = LayerBuilder([3, 3])
    product = b.hadamard([b.input(name, np.eye(3)) for name in b.variables])
    circuit = b.build(b.sum([product], [[50, 49, 1]]))
    result = compress(circuit, width=2)
    assert 0.998 * result.tv_bound < distance(circuit, result.circuit).value <= result.tv_bound
