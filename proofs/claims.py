"""Declare a paper's claim, and mark the tests that bear on it. The ledger is made from these."""

from dataclasses import dataclass
from enum import Enum

import pytest


class Verdict(Enum):
    HOLDS = "holds"
    REPAIRED = "holds, repaired"
    UPPER_BOUND = "holds as an upper bound"
    FINITE_CORE = "finite core holds"
    STEP_FAILS = "a proof step fails"
    FALSE = "false as stated"
    AT_ODDS = "seems at odds with the figures"
    DEFINITION = "a definition"
    NOT_TESTED = "not tested"


@dataclass(frozen=True)
class Claim:
    """A paper's claim as its authors meant it, with our verdict.

    Assign one to a name at the top of a test file, and decorate its tests with its methods.

    Args:
        number: The claim's name in the paper, such as "Lemma A.2".
        section: Where the paper makes it, such as "5" or "A.2". This orders the ledger.
        verdict: What the tests show of the statement, under the reading.
        statement: The claim, in our words.
        finding: The evidence for the verdict, in sentences.
        argued: Reasoning that no test or theorem covers, which the ledger labels as unreviewed.
        reading: What we take the authors to mean where the text leaves room, and why.
        note: A remark of ours, such as where a wider statement than theirs would fail. It has no
            bearing on the verdict, and the tests behind it are marked with `remark`.
        theorems: The names of the theorems in formal/ that prove the claim, or a part of it.
        proved: Just what those theorems cover, and what they leave to the tests.
    """

    number: str
    section: str
    verdict: Verdict
    statement: str
    finding: str = ""
    argued: str = ""
    reading: str = ""
    note: str = ""
    theorems: tuple[str, ...] = ()
    proved: str = ""

    def property(self, covers):
        return self._mark("property", covers)

    def exhaustive(self, covers):
        return self._mark("exhaustive", covers)

    def instances(self, covers):
        return self._mark("instances", covers)

    def sympy(self, covers):
        return self._mark("sympy", covers)

    def sat(self, covers):
        return self._mark("sat", covers)

    def counterexample(self, covers):
        return self._mark("counterexample", covers)

    def teeth(self, covers):
        return self._mark("teeth", covers)

    def reach(self, covers):
        return self._mark("reach", covers)

    def remark(self, covers):
        return self._mark("remark", covers)

    def _mark(self, kind, covers):
        return pytest.mark.claim(of=self, number=self.number, kind=kind, covers=covers)
