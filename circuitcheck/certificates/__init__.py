"""The verifier. It shares the circuit's arrays with the searches, and none of their code.

It is written to be read: plain lists, NumPy's arrays, and one node at a time.
docs/certificates.md describes the format and what each kind of evidence proves.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

from circuitcheck.certificates.plain import Plain, Rejected, Report, require
from circuitcheck.certificates.properties import confirm_properties
from circuitcheck.certificates.ranks import confirm_rank
from circuitcheck.errors import InputError
from circuitcheck.ir.circuit import Circuit
from circuitcheck.limits import Budget


@dataclass(frozen=True)
class Verification:
    """`valid` says that every claim in the certificate holds, and `reason` says why or why not.

    `confirmed` lists the claims that were proved, and `not_covered` what they leave open. It can
    stand in an `if`.
    """

    valid: bool
    reason: str
    confirmed: tuple[str, ...] = ()
    not_covered: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.valid


def confirm(claims: dict[str, Any], circuit: Circuit, budget: Budget) -> Verification:
    report = Report([], [])
    plain = functools.cache(lambda: Plain(circuit, budget))  # not for peeling: it lowers layers
    try:
        require(claims.keys() <= {"ranks", "properties"}, "it holds claims of an unknown kind")
        for claim in claims.get("ranks", ()):
            confirm_rank(claim, circuit, plain, budget, report)
        if "properties" in claims:
            confirm_properties(claims["properties"], plain(), report)
    except Rejected as rejection:
        return Verification(False, f"{rejection}.")
    except InputError as error:
        return Verification(False, error.message)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        # Every other way of misreading the evidence ends here, and so in a rejection too.
        return Verification(False, f"its evidence is malformed ({type(error).__name__}: {error}).")
    if not report.confirmed:
        return Verification(False, "it makes no claim.")
    reason = "every claim that it makes holds."
    return Verification(True, reason, tuple(report.confirmed), tuple(report.not_covered))
