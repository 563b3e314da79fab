"""DIMACS CNF, with the model counters' weights and projection."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import BinaryIO

import numpy as np

from circuitcheck._numerals import format_exact
from circuitcheck.errors import InputError, quoted
from circuitcheck.formats.detection import DIMACS_HEADER
from circuitcheck.formats.files import check_size
from circuitcheck.formats.source import Source
from circuitcheck.formats.words import Words
from circuitcheck.formats.writing import write_text
from circuitcheck.ir.arrays import Int32s, Int64s
from circuitcheck.ir.cnf import CNF
from circuitcheck.ir.variables import Variables
from circuitcheck.ir.weights import exact

_FLAGS = re.MULTILINE | re.IGNORECASE
_WORDY_LINE = re.compile(r"^[ \t]*[cw].*", _FLAGS)
_END = re.compile(r"^[ \t]*%", _FLAGS)  # SATLIB puts a stray 0 after it
_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")


def read(source: Source) -> CNF:
    text = source.text[: end.start()] if (end := _END.search(source.text)) else source.text
    header = DIMACS_HEADER.search(text)
    if header is None:
        raise InputError("expected the header 'p cnf <variables> <clauses>'.")
    line, fields = source.line_at(header.start()), header[2].split()
    if len(fields) != 2 or not all(map(_INTEGER.fullmatch, fields)):
        maxsat = " MaxSAT files, whose clauses have weights, cannot be read." * (len(fields) == 3)
        raise InputError(f"expected the header 'p cnf <variables> <clauses>'.{maxsat}", line=line)
    try:
        count = len(Variables(int(fields[0])))
    except InputError as error:
        raise error.at(line=line) from None
    if stray := re.sub(r"#.*", "", _WORDY_LINE.sub("", text[: header.start()])).split():
        source.warn(f"ignoring {quoted(' '.join(stray[:8]))} before the header.", line)

    notes = _Notes(count, is_cachet=header[1].lower() == "cnf")
    for match in _WORDY_LINE.finditer(text):
        try:
            notes.read(match[0].split())
        except InputError as error:
            raise error.at(line=source.line_at(match.start())) from None
    words = Words(_WORDY_LINE.sub("", text[header.end() :]), line, source.budget)
    offsets, literals = _clauses(words, count)
    if (found := len(offsets) - 1) != (declared := int(fields[1])):
        message = f"the header declares {declared} clauses, and {found} were found"
        if found < declared:
            raise InputError(f"{message}. The file may be cut short.", line=line)
        source.warn(f"{message}; all of them count.", line)
    return CNF._of_arrays(offsets, literals, notes.variables(), notes.weights(source), notes.shown)


def _clauses(words: Words, count: int) -> tuple[Int64s, Int32s]:
    literals = words.integers(np.arange(words.line_starts[-1]), "a literal")
    for place in np.flatnonzero(np.abs(literals) > count)[:1]:
        raise words.error(place, _beyond(literals[place], count))
    if len(literals) and literals[-1] != 0:
        message = "the last clause lacks its closing 0. The file may be cut short."
        raise words.error(len(literals) - 1, message)
    ends = np.flatnonzero(literals == 0)
    offsets = np.concatenate([[0], ends - np.arange(len(ends))])
    return offsets, literals[literals != 0].astype(np.int32)


def _beyond(literal: int, count: int) -> str:
    return f"there is no literal {literal}: the header declares {count} variables."


class _Notes:
    """What comments and `w` lines say: weights in four conventions, the projection, and names."""

    def __init__(self, count: int, is_cachet: bool) -> None:
        self._count, self._is_cachet, self._has_cachet_lines = count, is_cachet, False
        self._weights: dict[int, Fraction] = {}
        self._names: dict[int, str] = {}
        self.shown: list[int] | None = None

    def read(self, words: list[str]) -> None:
        keywords = [word.lower() for word in words[:3]]
        if keywords[0] == "w":
            self._w_line(words[1:])
        elif keywords == ["c", "p", "weight"]:
            self._set(*self._pair(words[3:]))
        elif keywords == ["c", "p", "show"]:
            self._show(words[3:])
        elif keywords[:2] == ["c", "ind"] and all(map(_INTEGER.fullmatch, words[2:])) and words[2:]:
            self._show(words[2:])
        elif keywords[0].startswith("w"):
            raise InputError(f"expected a clause, a comment or a weight, not {quoted(words[0])}.")
        elif keywords[:2] == ["c", "weights"] and re.match(r"[-+.0-9]", "".join(words[2:3])):
            self._list(words[2:])
        elif len(words) > 2 and _INTEGER.fullmatch(number := words[1].removesuffix("$")):
            self._names.setdefault(int(number), " ".join(words[2:]))

    def _show(self, words: list[str]) -> None:
        listed = words[:-1] if words[-1:] == ["0"] else words
        self.shown = [*(self.shown or ()), *(abs(self._literal(word)) for word in listed)]

    def _list(self, words: list[str]) -> None:
        if len(words) != 2 * self._count:
            raise InputError(
                f"expected {2 * self._count} weights, two a variable, and found {len(words)}."
            )
        for place, word in enumerate(words):
            self._set((place // 2 + 1) * (-1) ** place, exact(word))

    def _w_line(self, words: list[str]) -> None:
        literal, weight = self._pair(words)
        if not self._is_cachet:
            self._set(literal, weight)
            return
        if literal < 0 or not (0 <= weight <= 1 or weight == -1):
            raise InputError(
                "under 'p cnf', a w line gives a variable and its probability, or -1. "
                "For a weight on each literal, write the header as 'p wcnf'."
            )
        self._has_cachet_lines = True
        self._set(literal, abs(weight))
        self._set(-literal, Fraction(1) if weight == -1 else 1 - weight)

    def _pair(self, words: list[str]) -> tuple[int, Fraction]:
        if len(words) < 2 or words[2:] not in ([], ["0"]):
            raise InputError("expected a literal and its weight.")
        return self._literal(words[0]), exact(words[1])

    def _literal(self, word: str) -> int:
        if not _INTEGER.fullmatch(word):
            raise InputError(f"a literal must be a whole number, not {quoted(word)}.")
        if not 0 < abs(int(word)) <= self._count:
            raise InputError(_beyond(int(word), self._count))
        return int(word)

    def _set(self, literal: int, weight: Fraction) -> None:
        if self._weights.setdefault(literal, weight) != weight:
            raise InputError(f"literal {literal} has another weight already.")

    def weights(self, source: Source) -> dict[int, Fraction]:
        weights = dict(self._weights)
        lone = [literal for literal in weights if -literal not in weights]
        for literal in lone:  # as other counters do
            if not 0 <= weights[literal] <= 1:
                raise InputError(
                    f"literal {literal} has a weight that is no probability, and literal "
                    f"{-literal} has none; give it one."
                )
            weights[-literal] = 1 - weights[literal]
        if lone:
            source.warn(f"literal {-lone[0]} has no weight, so it gets 1 minus its negation's.")
        for variable in range(1, self._count + 1) if self._has_cachet_lines else ():
            for literal in (variable, -variable):
                weights.setdefault(literal, Fraction(1, 2))
        return weights

    def variables(self) -> Variables:
        """Comments name the variables only if they give each one a name of its own."""
        try:
            return Variables([self._names[number] for number in range(1, self._count + 1)])
        except (KeyError, InputError):
            return Variables(self._count)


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
