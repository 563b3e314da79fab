"""Appendix B.2 and Tables 1 to 3: the least loss that any model can have on the copy tasks.

The paper does not give V. We infer 512, which fits the Transformer's loss in Table 1.
"""

import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given

from circuitcheck import CircuitBuilder, entropy, families, likelihood, transform
from circuitcheck.strategies import circuits
from proofs.claims import Claim, Verdict
from proofs.expressivity_boundary.tables import table
from proofs.search import fewer_examples

LOSS_MASK = Claim(
    "Appendix B.2, loss mask",
    "B.2",
    Verdict.AT_ODDS,
    "On the induction task, only the second half of each sequence is scored.",
    reading="Table 1 reports the loss that this appendix describes, on rows of N = 32, which is "
    "the Transformer's context. Section 6.1 does not say whether its evaluation keeps the mask.",
    finding="The first half determines the second, so under that mask the least loss is 0. "
    "Table 1 gives the Transformer 3.018 on both tasks, which is within 0.001 of (15/31) ln V for "
    "V = 511 and 512 alone: the least loss when all 31 shifted targets are scored. No reported "
    "loss is impossible under the mask, and the order of Table 1's models is not in question.",
    argued="We infer that the Transformer's losses in Table 1 were computed without the mask, and "
    "that V is 511 or 512. We use 512, though 511 rounds to 3.018 and 512 to 3.019.",
)
FLOORS = Claim(
    "Entropy floors",
    "values",
    Verdict.HOLDS,
    "At N = 32 and V = 512, the least expected loss in nats a token is 3.119 for either copy task "
    "and 3.141 for their mixture; without the first token, 3.019 and 3.041.",
    finding="V = 512 is our inference. At that size, no synthetic loss in Tables 1 to 3 is more "
    "than 0.001 below the lower floors.",
    note="If Tables 1 and 3 score the same targets, all N of them, an even mixture of Table 1's "
    "two matched circuits would reach 3.173, where Table 3's best has 5.431. The paper does not "
    "say that they do, or that the widths are the same, and it names the training of such mixtures "
    "as an open problem.",
)
N, V = 32, 512
SMALL = [(4, 2), (4, 3), (8, 2)]


def exact_entropy(circuit, prefix=None):
    """Of the first tokens, by brute force, as a combination of logarithms of primes."""
    chances = table(circuit)
    if prefix is not None:
        chances = chances.sum(axis=tuple(range(prefix, chances.ndim)))
    repeats = Counter(map(sympy.Rational, filter(None, chances.flat)))
    return in_primes(sum(-count * p * sympy.log(p) for p, count in repeats.items()))


def in_primes(expression):
    return sympy.expand(sympy.expand_log(expression, factor=True))


def entropy_formula(task, length, symbols):
    """A mixture's sequence reveals its task, unless it is one of the V^(N/4) that fit both."""
    both = sympy.Integer(1) / symbols ** (length // 4)
    choice = (1 - both) * sympy.log(2) if task == "mixed" else 0
    return length // 2 * sympy.log(symbols) + choice


def floor(task, skipped=0):
    """Per scored token. Each of the first `skipped` tokens must be uniform given those before."""
    return float(entropy_formula(task, N, V) - skipped * sympy.log(V)) / (N - skipped)


@FLOORS.instances(
    "the entropies' formula, against brute force at (N, V) = (4, 2), (4, 3) and (8, 2)"
)
@pytest.mark.parametrize("task", ["local", "induction", "mixed"])
@pytest.mark.parametrize(("length", "symbols"), SMALL)
def test_the_formula_for_the_entropy(task, length, symbols):
    data = families.copy(length, symbols, task=task)
    assert exact_entropy(data) == in_primes(entropy_formula(task, length, symbols))
    assert exact_entropy(data, prefix=1) == sympy.log(symbols)


@FLOORS.sympy("the mixture's entropy, for every V and every N that 4 divides")
def test_the_formula_for_the_mixture_at_every_size():
    # Each task has s^2 sequences, and s of them fit the other task too, where s = V^(N/4).
    s = sympy.Symbol("s", positive=True)
    counts = {1 / s**2: s, 1 / (2 * s**2): 2 * (s**2 - s)}
    assert sympy.expand(sum(count * p for p, count in counts.items())) == 1
    mixed = sum(-count * p * sympy.log(p) for p, count in counts.items())
    assert in_primes(mixed) == in_primes(entropy_formula("mixed", 4, s))


@FLOORS.teeth("a whole ln 2 for the choice of task, which ignores the sequences that fit both")
def test_the_tasks_overlap():
    assert exact_entropy(families.copy(4, task="mixed")) < 3 * sympy.log(2)


@FLOORS.instances("the four figures and the tables' losses, in floating point")
def test_the_floors_at_the_inferred_size():
    floors = [floor(task, skipped) for skipped in (0, 1) for task in ("local", "mixed")]
    assert [round(x, 3) for x in floors] == [3.119, 3.141, 3.019, 3.041]
    assert min(3.018, 3.144, 3.158) > floor("local", 1) - 0.001  # Table 1
    assert min(3.077, 3.154, 3.312, 5.431, 6.117, 6.219) > floor("mixed", 1)  # Tables 2 and 3


MODELS = circuits(2, smooth=True, structured=True, normalised=True)


@FLOORS.remark("an even mixture costs at most ln 2 a sequence more than either part, on 2 bits")
@fewer_examples
@given(MODELS, MODELS)
def test_mixing_two_specialists_costs_one_bit_at_most(one, other):
    mixed = table(transform.mix([one, other]))
    assert (2 * mixed >= np.maximum(table(one), table(other))).all()


def specialist(task, loss):
    """A task's own distribution, mixed with guessing until its loss on that task is `loss`."""
    b = CircuitBuilder([V] * N)
    guessing = b.build(b.product(b.categorical(name, [1 / V] * V) for name in b.variables))
    share = Fraction(math.exp(N * (floor(task) - loss)))
    return transform.mix([families.copy(N, V, task=task), guessing], [share, 1 - share])


def loss_on(model, rows):
    return -likelihood(model, rows, exact=False).mean_log_likelihood / N


@FLOORS.remark(
    "two circuits with Table 1's matched losses, at N = 32 and V = 512, and the loss of their even "
    "mixture on rows of both tasks, in floating point"
)
def test_what_mixing_table_1s_circuits_would_give():
    # A specialist gives all its task's rows one chance, so a few rows show its expected loss.
    drawn = np.random.default_rng(0).integers(V, size=(4, N // 2))
    local_rows, induction_rows = np.repeat(drawn, 2, axis=1), np.tile(drawn, 2)
    local, induction = specialist("local", 3.158), specialist("induction", 3.144)
    assert loss_on(local, local_rows) == pytest.approx(3.158)
    assert loss_on(induction, induction_rows) == pytest.approx(3.144)
    mixture = transform.mix([local, induction])
    assert round(loss_on(mixture, np.vstack([local_rows, induction_rows])), 3) == 3.173


def loss_on_the_second_half(data):
    return exact_entropy(data) - exact_entropy(data, prefix=len(data.variables) // 2)


@LOSS_MASK.instances("the masked floor is exactly 0, at (N, V) = (4, 2), (4, 3) and (8, 2)")
@pytest.mark.parametrize(("length", "symbols"), SMALL)
def test_nothing_is_left_to_predict_under_the_mask(length, symbols):
    assert loss_on_the_second_half(families.copy(length, symbols, task="induction")) == 0


@LOSS_MASK.teeth("the same mask on the local task leaves a positive floor")
def test_the_mask_does_not_zero_every_task():
    assert loss_on_the_second_half(families.copy(4, task="local")) == sympy.log(2)


@FLOORS.instances("the induction task's entropy at the full size, in floating point")
@LOSS_MASK.instances("N = 32, V = 512, in floating point; and every V up to 60,000")
def test_table_1_fits_the_floor_without_the_mask():
    data = families.copy(N, V, task="induction")
    whole, first_half, first = (
        entropy(transform.marginalise(data, data.variables.names[kept:])).entropy
        for kept in (N, N // 2, 1)
    )
    assert whole / N == pytest.approx(floor("induction"))
    assert whole - first_half == pytest.approx(0, abs=1e-9)
    assert (whole - first) / (N - 1) == pytest.approx(3.018, abs=0.001)
    fits = [v for v in range(2, 60_001) if abs(15 / 31 * math.log(v) - 3.018) < 0.001]
    assert fits == [511, 512]
    assert [round(15 / 31 * math.log(v), 3) for v in fits] == [3.018, 3.019]
