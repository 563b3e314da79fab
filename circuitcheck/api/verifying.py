"""The check of a certificate against the file that it was made for."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from circuitcheck import formats
from circuitcheck.errors import InputError
from circuitcheck.formats import certificate_file
from circuitcheck.formats.files import PathLike, digest_of_file
from circuitcheck.ir.alignment import renamed
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.variables import Variables
from circuitcheck.limits import Listener, timed

if TYPE_CHECKING:
    from circuitcheck.certificates import Verification

_NAMED_BY_COMMENTS = ("jpc", "psdd", "sdd")
_OTHER = "it was made for another file, or the file has changed since."


def verify(
    certificate: PathLike,
    path: PathLike,
    *,
    time_limit: float | None = None,
    progress: Listener = None,
) -> Verification:
    """Check a certificate against the circuit's file, without the code that made it.

    A wrong claim gives a result that is not `valid`. A file that is no certificate raises
    `InputError`, and the end of `time_limit` seconds raises `BudgetError`.
    """
    from circuitcheck.certificates import Verification, confirm

    with timed(time_limit, progress) as budget:
        origin, claims = certificate_file.read(certificate, budget)
        try:
            circuit = formats.load(
                path, format=origin.format, variables=origin.variables, budget=budget
            )
        except InputError as error:
            if digest_of_file(path) is None:
                raise
            reason = f"the file cannot be read as the certificate says: {error.message}"
            return Verification(False, reason if digest_of_file(path) == origin.sha256 else _OTHER)
        if not isinstance(circuit, Circuit) or circuit._origin != origin:
            return Verification(False, _OTHER)
        if circuit._has_parameters:
            return Verification(False, "certificates do not cover circuits with parameters.")
        verdict = confirm(claims, circuit, budget)
        numbers = Variables(len(circuit.variables)).names
        if verdict or origin.format not in _NAMED_BY_COMMENTS or circuit.variables.names == numbers:
            return verdict
        # A stored certificate may call variable n of such a file Xn, whatever its comments say.
        if by_number := confirm(claims, renamed(circuit, numbers), budget):
            reason = "every claim that it makes holds, where Xn is the file's variable n."
            return replace(by_number, reason=reason)
        return verdict
