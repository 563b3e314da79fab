"""Vtrees as users give them: by a file, a shape's name or nested lists."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from circuitcheck.errors import InputError, quoted
from circuitcheck.formats import files
from circuitcheck.formats.files import PathLike
from circuitcheck.formats.source import Source
from circuitcheck.ir.variables import Variables
from circuitcheck.ir.vtree import SHAPES, Nested, Vtree, require_leaves
from circuitcheck.limits import UNLIMITED, Budget


def load_vtree(path: PathLike, variables: Variables | Iterable[str] | None = None) -> Vtree:
    """Read a .vtree file. Its number n means the n-th of `variables`, or else `Xn`."""
    with files.naming(path):
        return named_vtree(vtree_numbers(path, UNLIMITED), _names(variables))


def named_vtree(numbers: list[int | None], names: tuple[str, ...] | None) -> Vtree:
    from circuitcheck.formats import vtree_file

    return vtree_file.named(numbers, names)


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
    from circuitcheck.formats import vtree_file

    if not isinstance(vtree, Vtree):
        raise InputError(f"expected a vtree to save, not {quoted(vtree)}.")
    with files.atomic_write(path) as stream:
        vtree_file.write(vtree, stream, _names(variables))


def vtree_beside(path: Path) -> Path | None:
    plain = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    candidates = (plain.with_suffix(".vtree"), plain.with_suffix(".vtree.gz"))
    return next(filter(Path.is_file, candidates), None)


def vtree_numbers(path: PathLike, budget: Budget) -> list[int | None]:
    from circuitcheck.formats import vtree_file

    with files.naming(path):
        return vtree_file.read(Source(path, files.read_text(path), budget=budget))


def _names(variables: Iterable[str] | None) -> tuple[str, ...] | None:
    return None if variables is None else Variables(list(variables)).names
