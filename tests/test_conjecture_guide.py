"""docs/conjectures.md tells the truth about what its code does."""

import re
from pathlib import Path

import pytest
from hypothesis import seed

GUIDE = (Path(__file__).parents[1] / "docs/conjectures.md").read_text()
CODE, REPORT = re.findall(r"```(?:python|text)\n(.*?)```", GUIDE, re.DOTALL)


def conjecture(code):
    namespace = {}
    exec(code, namespace)
    return namespace["test_unit_weights_count_the_models"]


def report(number):
    with pytest.raises(AssertionError) as failure:
        seed(number)(conjecture(CODE))()
    # Hypothesis may add comments on the parts that can vary.
    return re.sub(r"  #.*", "", "\n".join(failure.value.__notes__))


def test_the_conjecture_shrinks_to_the_counterexample_shown():
    assert any(REPORT.strip() in report(number) for number in range(10))


def test_the_repaired_conjecture_passes():
    conjecture(CODE.replace("decomposable=True", "decomposable=True, deterministic=True"))()
