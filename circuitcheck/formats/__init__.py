"""Circuits and vtrees in files. A format's module is imported when a file first needs it."""

from __future__ import annotations

import importlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias

from circuitcheck.errors import InputError, did_you_mean, quoted
from circuitcheck.formats import detection, files
from circuitcheck.formats.files import PathLike
from circuitcheck.formats.source import Source
from circuitcheck.ir.circuit import Circuit, Origin
from circuitcheck.ir.variables import Variables, is_integer
from circuitcheck.ir.vtree import SHAPES, Nested, Vtree, require_leaves
from circuitcheck.limits import MAX_VARIABLES, UNLIMITED, Budget

if TYPE_CHECKING:
    from circuitcheck.ir.cnf import CNF
    from circuitcheck.ir.formula import Formula
    from circuitcheck.ir.network import Network, Tabulated

_READERS = {
    "json": "model_json.read",
    "npz": "npz.read",
    "psdd": "sdd.read_psdd",
    "jpc": "jpc.read",
    "spn": "spn.read_spn",
    "ac": "spn.read_ac",
    "sdd": "sdd.read_sdd",
    "nnf": "nnf.read",
    "cnf": "dimacs.read",
    "bif": "bif.read",
    "uai": "uai.read",
    "formula": "formula_text.read",
    "csv": "table_csv.read",
}
_WRITERS = {"json": "model_json.write", "npz": "npz.write", "nnf": "nnf.write"}

READABLE = tuple(_READERS)
PLAINLY_WRITABLE = tuple(_WRITERS)
WRITABLE = (*_WRITERS, "sdd", "psdd", "jpc", "cnf")  # exports.py shapes a circuit for the others

_ALIASES = {"wcnf": "cnf", "dimacs": "cnf", "tsv": "csv"}
_TO_COMPILE = ("cnf", "bif", "uai", "formula", "csv")
_FREE_TEXT = ("formula", "csv")  # nothing in their content tells them

Content: TypeAlias = "Circuit | CNF | Formula | Network | Tabulated"


def load(
    path: PathLike,
    *,
    format: str | None = None,
    vtree: PathLike | Vtree | None = None,
    variables: int | None = None,
    normalise_rows: bool = False,
    budget: Budget = UNLIMITED,
) -> Content:
    """Read a file. Unless `format` names it, the content tells it, and then the extension.

    A circuit gets `vtree` as it is, unchecked. `variables` is their number, for files that do not
    state it; a vtree tells it too. Raises `InputError`, naming the file and the line or node.
    """
    if format is not None:
        format = _known(format, READABLE, "read")
    if variables is not None and not (is_integer(variables) and 0 <= variables <= MAX_VARIABLES):
        raise InputError(
            f"the number of variables must be from 0 to {MAX_VARIABLES:,}, not {quoted(variables)}."
        )
    with files.naming(path):
        _refuse_libra_folder(Path(path))
    with files.reading(path) as stream:
        sha256 = files.digest(stream)
        format, text = _identify(stream, path, format)
        if format in _TO_COMPILE:
            vtree = None
        elif vtree is None and format == "sdd":
            vtree = _vtree_beside(Path(path))
        numbers = [] if vtree is None or isinstance(vtree, Vtree) else _vtree_numbers(vtree, budget)
        implied = (
            len(vtree.leaves)
            if isinstance(vtree, Vtree)
            else max(filter(None, numbers), default=None)
        )
        source = Source(
            path, text, implied if variables is None else int(variables), budget, normalise_rows
        )
        read = _function(_READERS[format])
        circuit: Content = read(stream, budget) if format == "npz" else read(source)
        if variables not in (None, len(circuit.variables)):
            raise InputError(
                f"the file declares {len(circuit.variables)} variables, not {variables}."
            )
        if not isinstance(circuit, Circuit):
            return circuit
        circuit._origin = Origin(sha256, format, len(circuit.variables))
        if vtree is None or isinstance(vtree, Vtree):
            return circuit.annotated(vtree=vtree)
    with files.naming(vtree):
        return circuit.annotated(
            vtree=_function("vtree_file.named")(numbers, circuit.variables.names)
        )


def load_cnf(path: PathLike, budget: Budget) -> CNF:
    with files.naming(path):
        cnf: CNF = _function("dimacs.read")(Source(path, files.read_text(path), budget=budget))
        return cnf


def format_of(path: PathLike, chosen: str | None) -> str:
    with files.reading(path) as stream:
        return _identify(stream, path, chosen and _known(chosen, READABLE, "read"))[0]


def writable(path: PathLike, chosen: str | None) -> str:
    """The format to write, which is `chosen` or else named by the extension."""
    with files.naming(path):
        return _known(files.extension(path) if chosen is None else chosen, WRITABLE, "written")


def save(
    circuit: object, path: PathLike, *, format: str | None = None, budget: Budget = UNLIMITED
) -> None:
    """Write a circuit as it is, in one of `PLAINLY_WRITABLE`."""
    if not isinstance(circuit, Circuit):
        raise InputError(f"expected a circuit to save, not {quoted(circuit)}.")
    write = _function(_WRITERS[writable(path, format)])
    with files.atomic_write(path) as stream:
        write(circuit, stream, budget)


def save_cnf(cnf: CNF, path: PathLike) -> None:
    with files.atomic_write(path) as stream:
        _function("dimacs.write")(cnf, stream)


def load_evidence(path: PathLike, variables: Variables) -> dict[int, int]:
    with files.naming(path):
        source = Source(path, files.read_text(path))
        evidence: dict[int, int] = _function("uai.read_evidence")(source, variables)
        return evidence


def load_vtree(path: PathLike, variables: Variables | Iterable[str] | None = None) -> Vtree:
    """Read a .vtree file. Its number n means the n-th of `variables`, or else `Xn`."""
    with files.naming(path):
        numbers = _vtree_numbers(path, UNLIMITED)
        vtree: Vtree = _function("vtree_file.named")(numbers, _names(variables))
        return vtree


def given_vtree(
    given: PathLike | Vtree | Nested, variables: Variables, shown: Variables | None = None
) -> Vtree:
    """From a file, a shape's name or nested lists. It holds all the variables, or those `shown`."""
    shown = variables if shown is None else shown
    if isinstance(given, str) and given in SHAPES:
        return SHAPES[given](variables)
    if isinstance(given, str | os.PathLike) and given not in list(variables):
        return load_vtree(
            given, shown if len(load_vtree(given).leaves) == len(shown) else variables
        )
    vtree = given if isinstance(given, Vtree) else Vtree(given)
    require_leaves(vtree, (shown if len(vtree.leaves) == len(shown) else variables).names)
    return vtree


def save_vtree(
    vtree: Vtree, path: PathLike, variables: Variables | Iterable[str] | None = None
) -> None:
    """Write a .vtree file. Without `variables` to give the numbers, leaves must be called `Xn`."""
    if not isinstance(vtree, Vtree):
        raise InputError(f"expected a vtree to save, not {quoted(vtree)}.")
    with files.atomic_write(path) as stream:
        _function("vtree_file.write")(vtree, stream, _names(variables))


def _function(name: str) -> Any:
    module, function = name.split(".")
    return getattr(importlib.import_module(f"{__name__}.{module}"), function)


def _known(format: str, formats: tuple[str, ...], participle: str) -> str:
    name = str(format).lower().removeprefix(".")
    name = _ALIASES.get(name, name)
    if name not in formats:
        fault = (
            f"the format {quoted(format)} cannot be {participle}" if name else "no format is named"
        )
        hint = "" if name in READABLE else did_you_mean(name, formats)
        raise InputError(f"{fault}; choose one of {', '.join(formats)}.{hint}")
    return name


def _identify(stream: BinaryIO, path: PathLike, chosen: str | None) -> tuple[str, str]:
    """The file's format, and its text if it is a text format."""
    head, extension = files.peek(stream, 4), files.extension(path)
    if not head:
        raise InputError("the file is empty.")
    is_archive = detection.is_archive(head)
    if chosen == "npz" or (is_archive and chosen is None):
        return "npz", ""
    if is_archive:
        raise InputError(f"this is a zip archive, such as an .npz file, and not {chosen} text.")
    text = files.decode(files.read_all(stream))
    extension = _ALIASES.get(extension, extension)
    if (chosen or extension) in _FREE_TEXT:
        return chosen or extension, text
    shown = detection.text_format(text, extension)
    if shown == "vtree":
        raise InputError("this is a vtree, not a circuit. Give it beside its circuit (--vtree).")
    format = chosen or shown or extension
    if format not in READABLE:
        raise InputError(
            f"this is none of the formats that can be read ({', '.join(READABLE)}): it begins "
            f"with {quoted(detection.first_lines(text)[0][0])}."
        )
    return format, text


def _refuse_libra_folder(path: Path) -> None:
    with suppress(OSError):  # opening the path reports these
        if (path / "spac.m").is_file():
            raise InputError("this folder is a Libra SPN, of which only the .ac files can be read.")


def _vtree_beside(path: Path) -> Path | None:
    plain = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    candidates = (plain.with_suffix(".vtree"), plain.with_suffix(".vtree.gz"))
    return next(filter(Path.is_file, candidates), None)


def _vtree_numbers(path: PathLike, budget: Budget) -> list[int | None]:
    with files.naming(path):
        source = Source(path, files.read_text(path), budget=budget)
        numbers: list[int | None] = _function("vtree_file.read")(source)
        return numbers


def _names(variables: Iterable[str] | None) -> tuple[str, ...] | None:
    return None if variables is None else Variables(list(variables)).names
