"""Declare a paper's claim, and mark the tests that bear on it. The ledger is made from these."""

from dataclasses import dataclass
from enum import Enum

import pytest


class Verdict(Enum):
    HOLDS = "holds"
    REPAIRED = "holds, repaired"
    VACUOUS = "true but vacuous"
    FINITE_CORE = "finite core holds"
    STEP_FAILS = "a proof step fails"
    FALSE = "false as stated"
    AT_ODDS = "at odds with the figures"
    NOT_TESTED = "not tested"


@dataclass(frozen=True)
class Claim:
    """Assign one to a name at the top of a test file, and decorate its tests with its methods.

    `section` is where the paper makes the claim, such as "5" or "A.2", and orders the ledger.
    `statement` is the paper's claim in our words, and `finding` what the tests show of it.
    `argued` is for reasoning that no test covers, which the ledger labels as unreviewed.
    """

    number: str
    section: str
    verdict: Verdict
    statement: str
    finding: str = ""
    argued: str = ""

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

    def _mark(self, kind, covers):
        return pytest.mark.claim(of=self, number=self.number, kind=kind, covers=covers)
