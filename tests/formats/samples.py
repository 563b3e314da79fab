"""One small file in each text format, and the function that it holds."""

import math
from fractions import Fraction as F

import pytest

from circuitcheck.errors import InputError
from circuitcheck.formats import load


def e(log):
    return F(math.exp(log))


# Each name gives the text, the options of `load`, and the table with the last variable fastest.
SAMPLES = {
    "a.psdd": (
        "c two bits / psdd 4 / L 7 0 1 / L 30 0 -1 / T 2 1 2 -0.5 / D 0 2 2 7 2 -1.25 30 2 -0.25",
        {},
        [e(w) * side for w in (-0.25, -1.25) for side in (1 - e(-0.5), e(-0.5))],
    ),
    "a.jpc": (
        "c C is a leaf / jpc 5 / C 0 0 1 -1 -2 -Inf / L 1 0 -2 / I 2 0 2 1 / "
        "S 3 0 2 1 -0.5 2 0.0 / P 4 0 2 0 3",
        {},
        [x * y for x in (e(-1), e(-2), 0) for y in (e(-0.5), 1)],
    ),
    "juice.spn": (
        "(2 3) / v 0 1 / v 1 2 / v 1 0 / + 1 -0.5 2 -1.5 / * 0 3 / EOF",
        {},
        [0, 0, 0, e(-1.5), 0, e(-0.5)],
    ),
    "kind-first.spn": (
        "# parents first / + 1 2 0.1 3 0.9 / * 2 4 5 / categorical 3 2 0.25 0.75 / "
        "indicator 4 1 2 / indicator 5 2 1",
        {},
        [F(9, 40), F(27, 40), F(13, 40), F(27, 40)],
    ),
    "id-first.spn": (
        "1 + 2 0.3 3 0.7 / 2 indicator 1 1.0 / 3 indicator 1 2.0",
        {},
        [F(3, 10), F(7, 10)],
    ),
    "from-zero.spn": (
        "indicator 2 0 0 / indicator 1 0 2 / + 0 2 0.3 1 1e-1",
        {},
        [F(3, 10), 0, F(1, 10)],
    ),
    "a.ac": (
        "(3 1) / n 0.1 / v 0 2 / * 0 1 / n 2 / v 1 0 / * 3 4 / + 2 5 / EOF / 0 0.1 +v0_2 / EOF",
        {},
        [2, 2, F(21, 10)],
    ),
    "a.sdd": (
        "sdd 6 / L 1 0 1 / L 2 0 -1 / L 3 2 2 / T 4 / F 5 / D 0 1 3 1 4 2 3 2 5",
        {"variables": 2},
        [0, 1, 1, 1],
    ),
    "c2d.nnf": ("nnf 5 4 2 / L 1 / L -1 / L 2 / A 2 1 2 / O 1 2 0 3", {}, [0, 1, 1, 1]),
    "d4.nnf": ("o 1 0 / t 2 0 / 1 2 1 0 / 1 2 -1 2 0", {"variables": 2}, [0, 1, 1, 1]),
}


def refusal(path, kind=InputError, **options):
    """The message with which `load` refuses a file, less the file's name, which must open it."""
    with pytest.raises(kind) as caught:
        load(path, **options)
    assert str(caught.value).startswith(str(path))
    return str(caught.value).removeprefix(str(path)).lstrip(",: ")
