"""What spans the layers below: files to circuits and back, as users call them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from circuitcheck import formats
from circuitcheck.errors import InputError, PreconditionError
from circuitcheck.formats import certificate_file
from circuitcheck.formats.files import PathLike, digest_of_file, extension, naming
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.vtree import Vtree
from circuitcheck.limits import Budget, Progress, answering
from circuitcheck.structure.structured import infer_vtree

if TYPE_CHECKING:
    from circuitcheck.certificates import Verification

_OTHER = "it was made for another file, or the file has changed since."


def load(
    path: PathLike,
    *,
    format: str | None = None,
    vtree: PathLike | Vtree | None = None,
    variables: int | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Circuit:
    """Read a circuit. Unless `format` names it, the content tells it, and then the extension.

    `vtree` replaces the file's own. `variables` is their number, for files that do not state it.
    Raises `InputError`, which names the file and the line or node.
    """
    budget = Budget(progress=progress)
    return formats.load(path, format=format, vtree=vtree, variables=variables, budget=budget)


def save(
    circuit: Circuit,
    path: PathLike,
    *,
    format: str | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> None:
    """Write a circuit in `format`, or in the one that the extension names. `.gz` compresses.

    The file is replaced only once the new one is whole. `json` and `npz` read back `==`.
    """
    formats.save(circuit, path, format=format, budget=Budget(progress=progress))


def convert(
    source: PathLike,
    destination: PathLike,
    *,
    format: str | None = None,
    to: str | None = None,
    vtree: PathLike | Vtree | None = None,
    variables: int | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Circuit:
    """Load `source`, save it as `destination`, and return it.

    `to` names the new format where the extension does not. `vtree` as a format writes the
    circuit's own vtree, or else one that it respects.
    """
    circuit = load(source, format=format, vtree=vtree, variables=variables, progress=progress)
    if (to or extension(destination)).lower() == "vtree":
        formats.save_vtree(_some_vtree(circuit, source, progress), destination, circuit.variables)
    else:
        save(circuit, destination, format=to, progress=progress)
    return circuit


def verify(
    certificate: PathLike,
    path: PathLike,
    *,
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Verification:
    """Check a certificate against the circuit's file, without the code that made it.

    A wrong claim gives a result that is not `valid`. A file that is no certificate raises
    `InputError`, and the end of `time_limit` seconds raises `BudgetError`.
    """
    from circuitcheck.certificates import Verification, confirm

    with answering(time_limit):
        budget = Budget(time_limit, progress)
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
        if circuit._origin != origin:
            return Verification(False, _OTHER)
        return confirm(claims, circuit, budget)


def _some_vtree(
    circuit: Circuit, source: PathLike, progress: Callable[[Progress], None] | None
) -> Vtree:
    vtree = circuit.vtree or infer_vtree(circuit, Budget(progress=progress))
    if vtree is None:
        with naming(source):
            raise PreconditionError("the circuit is not structured, so it has no vtree to write.")
    return vtree
