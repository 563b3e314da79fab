"""Appendices D and B.1: the sizes of the models."""

import pytest
from hypothesis import given, strategies as st

from circuitcheck import learn
from proofs.claims import Claim, Verdict
from proofs.search import fewer_examples

PARAMETER_COUNTS = Claim(
    "Appendix D",
    "D",
    Verdict.HOLDS,
    "The four families of models have the parameter counts in the table, and the Transformer of "
    "Appendix B.1 has 4.09 million.",
    reading="The paper gives the Transformers' counts only roughly. We take learned positions, "
    "biases and layer norms, and a context of 64, which is PTB's. For B.1's Transformer we infer "
    "tied embeddings and V = 512, neither of which the paper states.",
    finding="All 20 cells match. With WikiText's context of 128, some Transformers have 0.01 "
    "million more. B.1's has 4,088,576.",
)
V, WIDTHS = 50_257, (8, 16, 32, 64, 128)
MILLIONS = {
    "HMM": (0.40, 0.80, 1.61, 3.22, 6.45),
    "LogitHMM": (0.85, 1.66, 3.27, 6.49, 12.93),
    "Transformer": (0.81, 1.62, 3.24, 6.54, 13.27),
    "ProbTransformer": (0.81, 1.62, 3.24, 6.54, 13.27),
}


def size(model):
    return sum(parameter.numel() for parameter in model.parameters())


def row(family, context):
    return tuple(round(size(getattr(learn, family)(context, d, V)) / 1e6, 2) for d in WIDTHS)


@PARAMETER_COUNTS.instances("the table's 20 cells")
@pytest.mark.parametrize("family", MILLIONS)
def test_the_table(family):
    assert row(family, 64) == MILLIONS[family]


@PARAMETER_COUNTS.instances("the Transformer at context 128, and that of B.1")
def test_the_other_transformers():
    longer = zip(row("Transformer", 128), MILLIONS["Transformer"], strict=True)
    assert {round(found - stated, 2) for found, stated in longer} == {0, 0.01}
    context, d, v, layers = 32, 256, 512, 5
    # A block has attention, a feed-forward layer of width 4d and two norms. One more norm follows.
    block = (4 * d**2 + 4 * d) + (8 * d**2 + 5 * d) + 2 * 2 * d
    found = size(learn.Transformer(context, d, v, layers=layers, tied=True))
    assert found == (v + context) * d + layers * block + 2 * d == 4_088_576


@PARAMETER_COUNTS.property("the formulas, for d to 32, V to 99 and contexts to 16")
@fewer_examples
@given(st.integers(1, 8).map(lambda k: 4 * k), st.integers(1, 99), st.integers(1, 16))
def test_the_formulas(d, v, context):
    assert size(learn.HMM(context, d, v)) == d**2 + v * d + d
    assert size(learn.LogitHMM(context, d, v)) == d**2 + 2 * v * d + v + d
    for family in (learn.Transformer, learn.ProbTransformer):
        assert size(family(context, d, v)) == 2 * v * d + 24 * d**2 + (context + 28) * d


@PARAMETER_COUNTS.teeth("tied embeddings, or a third layer, do not give the table's last cell")
def test_other_architectures_have_other_counts():
    for options in ({"tied": True}, {"layers": 3}):
        assert abs(size(learn.Transformer(64, 128, V, **options)) / 1e6 - 13.27) > 0.1
