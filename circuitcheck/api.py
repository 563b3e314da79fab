"""What spans the layers below: files to circuits and back, as users call them."""

from __future__ import annotations

from collections.abc import Callable

from circuitcheck import formats
from circuitcheck.errors import PreconditionError
from circuitcheck.formats.files import PathLike, extension, naming
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.vtree import Vtree
from circuitcheck.limits import Budget, Progress
from circuitcheck.structure.structured import infer_vtree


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


def _some_vtree(
    circuit: Circuit, source: PathLike, progress: Callable[[Progress], None] | None
) -> Vtree:
    vtree = circuit.vtree or infer_vtree(circuit, Budget(progress=progress))
    if vtree is None:
        with naming(source):
            raise PreconditionError("the circuit is not structured, so it has no vtree to write.")
    return vtree
