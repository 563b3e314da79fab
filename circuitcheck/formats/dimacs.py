"""The reader of DIMACS CNF: its header and clauses. `dimacs_notes` reads what counters add."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from circuitcheck.errors import InputError, quoted
from circuitcheck.formats import files
from circuitcheck.formats.detection import DIMACS_HEADER, HARD_CLAUSE
from circuitcheck.formats.dimacs_notes import INTEGER, Notes, no_such_literal
from circuitcheck.formats.dimacs_writer import write  # noqa: F401
from circuitcheck.formats.multipliers import multiplied
from circuitcheck.formats.name_comments import declared_variables
from circuitcheck.formats.source import Source
from circuitcheck.formats.words import Words
from circuitcheck.ir.arrays import Int32s, Int64s
from circuitcheck.ir.cnf import CNF
from circuitcheck.ir.variables import Variables

_FLAGS = re.MULTILINE | re.IGNORECASE
_NOTE = re.compile(r"^[ \t]*(?:[cw]|vp\b).*", _FLAGS)
_HASH_COMMENT = re.compile(r"#.*")
_END = re.compile(r"^[ \t]*%.*", _FLAGS)  # SATLIB puts a stray 0 after it
_CLAUSE = re.compile(r"^[ \t]*(?:[+-]?[0-9]+[ \t]+)+0[ \t]*$", _FLAGS)
_NOT_A_CLAUSE = re.compile(r"^[ \t]*([aerxh])[ \t]*[+-]?[0-9][-+0-9. \t]*$", _FLAGS)
_NEGATIVE_START = re.compile(r"^[ \t]*-", _FLAGS)

_EXPECTED_HEADER = "expected the header 'p cnf <variables> <clauses>'."
_MAXSAT = "MaxSAT files, whose clauses have weights, cannot be read."


class _Header(NamedTuple):
    kind: str  # such as `cnf` or `wcnf`
    variables: int
    clauses: int
    shown: int | None  # the size of the projection


def read(source: Source) -> CNF:
    matches = list(DIMACS_HEADER.finditer(source.text))
    if not matches:
        if HARD_CLAUSE.search(source.text) or files.extension(source.path) == "wcnf":
            raise InputError(f"with no header, this is MaxSAT in the format of 2022. {_MAXSAT}")
        raise InputError(_EXPECTED_HEADER)
    header, line = _only_header(matches, source), source.line_at(matches[0].start())

    notes = Notes(header.variables, header.kind, source)
    for done, match in enumerate(_NOTE.finditer(source.text)):
        if not done % 1024:
            source.budget.step("reading comments", match.start(), len(source.text))
        notes.read(match)
    body = _body(source, line)
    lacks_weights = "w" in header.kind and not notes.has_weight_lines
    if lacks_weights and header.clauses and not _NEGATIVE_START.search(body):
        raise InputError(
            f"no literal has a weight, so under 'p {header.kind}' each clause begins with its "
            f"own. {_MAXSAT} If the clauses have no weights, take the w out of the header.",
            line=line,
        )
    offsets, literals = _clauses(Words(body, line, source.budget), header, len(matches) > 1, source)
    variables = declared_variables(source.text, [2] * header.variables)
    shown = notes.projection(header.shown, line)
    cnf = CNF._of_arrays(offsets, literals, variables, notes.weights(shown), shown)
    return multiplied(cnf, notes.multiplier, notes.is_weighted)


def _only_header(matches: list[re.Match[str]], source: Source) -> _Header:
    """Some programs write the header twice."""
    first = None
    for match in matches:
        try:
            header = _header(match)
            if first not in (None, header):
                raise InputError(
                    f"this header differs from that of line {source.line_at(matches[0].start())}. "
                    "Keep the one that is right; two formulas need two files."
                )
        except InputError as error:
            raise error.at(line=source.line_at(match.start())) from None
        first = header
    assert first is not None
    return first


def _header(match: re.Match[str]) -> _Header:
    kind, fields = match[1].lower(), match[2].split()
    files.require_utf8(match.string, *match.span())
    if (kind, len(fields)) in (("wcnf", 3), ("pwcnf", 4)):  # with the weight of hard clauses
        raise InputError(f"{_EXPECTED_HEADER} {_MAXSAT}")
    if len(fields) not in (2, 3) or not all(map(INTEGER.fullmatch, fields)):
        raise InputError(_EXPECTED_HEADER)
    variables, clauses, *shown = map(int, fields)
    if min([clauses, *shown]) < 0:
        raise InputError("the header's numbers cannot be negative.")
    return _Header(kind, len(Variables(variables)), clauses, shown[0] if shown else None)


def _body(source: Source, line: int) -> str:
    """The clauses alone, from the header's line on. What is taken out leaves its line empty."""
    text = _HASH_COMMENT.sub("", _NOTE.sub("", source.text))
    if other := _NOT_A_CLAUSE.search(text):
        kinds = {"h": f"this is a hard clause. {_MAXSAT}", "x": "XOR clauses cannot be read."}
        quantifier = (
            "quantifiers, as in QDIMACS, cannot be read. To count the assignments of some "
            "variables that the others can satisfy, list them as 'c p show 1 2 0'."
        )
        number = text.count("\n", 0, other.start()) + 1
        raise InputError(kinds.get(other[1].lower(), quantifier), line=number)

    *above, body = text.split("\n", line - 1)
    for number, stray in enumerate(above, 1):
        if _CLAUSE.match(stray):
            raise InputError("this clause stands before the header; move it below.", line=number)
    if title := " ".join(above).split():
        source.warn(f"ignoring {quoted(' '.join(title[:8]))} before the header.", line)

    if end := _END.search(body):
        if clause := _CLAUSE.search(body, end.end()):
            raise InputError(
                "this clause stands after the % that ends the formula; remove one of the two.",
                line=line + body.count("\n", 0, clause.start()),
            )
        body = body[: end.start()]
    return DIMACS_HEADER.sub("", body)


def _clauses(
    words: Words, header: _Header, is_header_repeated: bool, source: Source
) -> tuple[Int64s, Int32s]:
    literals = words.integers(np.arange(words.line_starts[-1]), "a literal")
    if (is_beyond := np.abs(literals) > header.variables).any():
        place = int(is_beyond.argmax())
        raise words.error(place, no_such_literal(literals[place], header.variables))
    if len(literals) and literals[-1] != 0:
        message = "the last clause lacks its closing 0. The file may be cut short."
        raise words.error(len(literals) - 1, message)
    ends = np.flatnonzero(literals == 0)
    offsets = np.concatenate([[0], ends - np.arange(len(ends))])
    if len(ends) > header.clauses and offsets[header.clauses] == offsets[-1]:
        offsets = offsets[: header.clauses + 1]  # zeros after the last clause are no clauses
    elif len(ends) != header.clauses:
        # A line added to the file is whole and not empty. Any other surplus may be a slip.
        is_odd = (np.diff(offsets) == 0) | ~np.isin(ends + 1, words.line_starts)
        line = source.line_at(next(DIMACS_HEADER.finditer(source.text)).start())
        message = f"the header declares {header.clauses} clauses, and {len(ends)} were found"
        if len(ends) < header.clauses:
            raise InputError(f"{message}. The file may be cut short.", line=line)
        if is_odd.any():
            advice = "Remove the 0 on this line if it is a slip, or else mend the header."
            raise words.error(ends[is_odd.argmax()], f"{message}. {advice}")
        if is_header_repeated:
            advice = "If two files were joined, part them; if all count, mend the headers."
            raise InputError(f"{message}, under a repeated header. {advice}", line=line)
        source.warn(f"{message}; all of them count.", line)
    return offsets, literals[literals != 0].astype(np.int32)
