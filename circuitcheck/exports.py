"""Saving in formats that hold only some circuits, or hold them only in a shape of their own."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from circuitcheck.compiler import sdd_process
from circuitcheck.compiler.jobs import Candidate, Job
from circuitcheck.compiler.logic import of_support, require_binary
from circuitcheck.errors import InputError, PreconditionError, quoted
from circuitcheck.formats import dimacs_writer, files, log_writers, nnf
from circuitcheck.formats.vtrees import load_vtree, save_vtree
from circuitcheck.ir.circuit import Circuit, find_other_weight, require_numbers
from circuitcheck.ir.cnf import CNF
from circuitcheck.ir.formula import Clause
from circuitcheck.ir.variables import Variables, fresh_name
from circuitcheck.ir.vtree import Vtree
from circuitcheck.limits import Budget
from circuitcheck.structure.decomposability import StructureError
from circuitcheck.structure.determinism import find_nondeterminism
from circuitcheck.structure.structured import respected_vtree, vtree_or_witness
from circuitcheck.structure.weights import find_negative_weight
from circuitcheck.transform.cleaning import simplified
from circuitcheck.transform.reweighting import locally_normalised, total_mass
from circuitcheck.transform.smoothing import aligned, smoothed

_ELSEWHERE = "Save the circuit as .json or .npz."
_ROUNDED = "this format holds logarithms as floats, so weights were rounded, to about 15 digits."


def export(circuit: Circuit, path: files.PathLike, format: str, budget: Budget) -> None:
    with files.naming(path):
        files.require_writable(path)
        require_numbers(circuit, f"a .{format} file")
        if format != "jpc":
            require_binary(circuit.variables, f"a .{format} file")
        notes = _WRITERS[format](circuit, path, budget)
    for note in notes:
        files.warn(note, path)


def _refuse(format: str, needs: str, witness: object) -> None:
    if witness is not None:
        raise StructureError(
            f"a .{format} file needs {needs}, but {witness}. {_ELSEWHERE}", witness
        )


def _jpc(circuit: Circuit, path: files.PathLike, budget: Budget) -> list[str]:
    """The file declares no variables, and its readers expect smoothness."""
    _refuse("jpc", "non-negative weights", find_negative_weight(circuit))
    circuit = smoothed(circuit, budget)
    with files.atomic_write(path) as stream:
        return [_ROUNDED] * log_writers.write_jpc(circuit, stream, budget)


def _psdd(circuit: Circuit, path: files.PathLike, budget: Budget) -> list[str]:
    _refuse("psdd", "non-negative weights", find_negative_weight(circuit))
    if (vtree := respected_vtree(circuit, budget)) is None:
        _refuse("psdd", "a structured circuit", vtree_or_witness(circuit, budget))
        raise PreconditionError(f"a .psdd file needs a variable. {_ELSEWHERE}")
    _refuse("psdd", "a deterministic circuit", find_nondeterminism(circuit, budget))
    if not (mass := total_mass(circuit, budget)):
        raise PreconditionError(
            f"a .psdd file holds a distribution, and this circuit is zero. {_ELSEWHERE}"
        )
    shaped = locally_normalised(aligned(simplified(circuit, budget), vtree, budget), budget)
    with _with_vtree(path, vtree, circuit.variables) as stream:
        is_rounded = log_writers.write_psdd(shaped.annotated(vtree=vtree), stream, budget)
    if abs(mass - 1) > 1e-12:
        divided = "a .psdd file holds a distribution, so the circuit was divided by its mass."
        return [divided] + [_ROUNDED] * is_rounded
    return [_ROUNDED] * (is_rounded or mass != 1)


def _nnf(circuit: Circuit, path: files.PathLike, budget: Budget) -> list[str]:
    with files.atomic_write(path) as stream:
        nnf.write(circuit, stream, budget)
    return []


def _require_logical(circuit: Circuit, format: str, budget: Budget) -> list[str]:
    if (node := find_other_weight(circuit)) is not None:
        raise PreconditionError(
            f"node {quoted(node)} has a weight other than 0 or 1, which a .{format} file cannot "
            f"hold. {_ELSEWHERE} Or take its support first."
        )
    if (collision := find_nondeterminism(circuit, budget)) is None:
        return []
    return [f"the file holds only where the circuit is non-zero, not its outputs: {collision}."]


def _sdd(circuit: Circuit, path: files.PathLike, budget: Budget) -> list[str]:
    """An SDD's primes must cover everything, and pysdd does not check that. So pysdd builds it."""
    notes, variables = _require_logical(circuit, "sdd", budget), circuit.variables
    if not variables:
        raise PreconditionError(f"an .sdd file needs a variable. {_ELSEWHERE}")
    vtree = respected_vtree(circuit, budget) or circuit.vtree or Vtree.balanced(variables)
    numbers = [None if name is None else variables.index(name) + 1 for name in vtree.postorder]
    formula = of_support(circuit, budget)
    job = Job(len(variables), formula.gates, formula.clauses, [()], [])
    with sdd_process.started(job, [Candidate(numbers)], budget) as child:
        found = child.result()
        with _with_vtree(path, vtree, variables) as stream:
            stream.write(found[0].read_bytes() if found else b"sdd 1\nF 0\n")
    return notes


def _cnf(circuit: Circuit, path: files.PathLike, budget: Budget) -> list[str]:
    """Tseitin's encoding. Each gate is defined, so the count is the same without the projection."""
    notes, formula = _require_logical(circuit, "cnf", budget), of_support(circuit, budget)
    formula.require(formula.clauses.pop()[0])
    count, gates = len(circuit.variables), formula.gates_below(formula.clauses)
    numbers = {gate: number for number, gate in enumerate(gates, count + 1)}
    clauses: list[Clause] = list(formula.clauses)
    for gate in gates:
        inputs = formula.inputs(gate)
        clauses += [*((-gate, x) for x in inputs), (gate, *(-x for x in inputs))]
    renumbered = [[numbers.get(abs(x), abs(x)) * (1 if x > 0 else -1) for x in c] for c in clauses]
    names = [*circuit.variables, *(f"X{number}" for number in numbers.values())]
    names[count:] = (fresh_name(name, circuit.variables) for name in names[count:])
    with files.atomic_write(path) as stream:
        dimacs_writer.write(CNF(renumbered, names, projection=names[:count] if gates else None), stream)
    return notes


@contextmanager
def _with_vtree(path: files.PathLike, vtree: Vtree, variables: Variables) -> Iterator[BinaryIO]:
    """Write the vtree beside the file, where readers look for it, but never over a stranger's."""
    plain = Path(path).with_suffix("") if Path(path).suffix.lower() == ".gz" else Path(path)
    beside = plain.with_suffix(".vtree")
    is_there = False
    if beside.exists():
        with suppress(InputError):
            is_there = load_vtree(beside, variables) == vtree
        if not is_there and not Path(path).exists():
            raise InputError(
                f"its vtree belongs in {beside}, which holds another. Choose a new name."
            )
    with files.atomic_write(path) as stream:
        yield stream
        if not is_there and not Path(path).is_char_device():
            save_vtree(vtree, beside, variables)


_WRITERS: dict[str, Callable[[Circuit, files.PathLike, Budget], list[str]]] = {
    "jpc": _jpc,
    "psdd": _psdd,
    "sdd": _sdd,
    "cnf": _cnf,
    "nnf": _nnf,
}
