"""The writer of DIMACS CNF."""

from __future__ import annotations

from collections.abc import Iterator
from typing import BinaryIO

from circuitcheck._numerals import format_exact
from circuitcheck.formats.files import check_size
from circuitcheck.formats.writing import write_text
from circuitcheck.ir.cnf import CNF
from circuitcheck.ir.variables import Variables


def write(cnf: CNF, stream: BinaryIO) -> None:
    check_size(write_text(stream, _lines(cnf)))


def _lines(cnf: CNF) -> Iterator[str]:
    """The competition's dialect. Weights are exact: a fraction is written as one."""
    names = cnf.variables.names
    yield f"c t {'p' * (cnf._shown is not None)}{'w' * bool(cnf.weights)}mc\n"
    if cnf.variables != Variables(len(names)):
        yield from (f"c {number} {name}\n" for number, name in enumerate(names, 1))
    yield f"p cnf {len(names)} {len(cnf.clauses)}\n"
    if cnf._shown is not None:
        yield f"c p show {''.join(f'{index + 1} ' for index in cnf._shown)}0\n"
    for variable in sorted(set(map(abs, cnf.weights))):
        for literal in (variable, -variable):
            yield f"c p weight {literal} {format_exact(cnf.weights.get(literal, 1))} 0\n"
    for clause in cnf.clauses:
        yield " ".join(map(str, [*clause, 0])) + "\n"
