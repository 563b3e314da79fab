"""Bayesian networks in the Interchange Format, .bif."""

from __future__ import annotations

import math
import re
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from circuitcheck.errors import InputError, LimitError, did_you_mean, quoted
from circuitcheck.formats.conditionals import bayesian
from circuitcheck.formats.source import Source
from circuitcheck.ir.evidence import shown
from circuitcheck.ir.network import Factor, Network
from circuitcheck.ir.tokens import END, Tokens
from circuitcheck.ir.variables import Variables
from circuitcheck.ir.weights import exact
from circuitcheck.limits import MAX_EXACT_CELLS

# Commas are optional, so they count as blanks. A state may be `<5`, `12+` or `Asy/Patch`.
_TOKEN = re.compile(
    r'(?P<skip>[\s,]+|//.*|/\*(?s:.*?)\*/)|(?P<quoted>"[^"\n]*")|(?P<sign>[][{}();|])'
    r'|(?P<word>(?:(?!//|/\*)[^][{}();|\s,"])+)'
)
_PROPERTY = re.compile(r'(?:"[^"\n]*"|[^;}\n])*;?')  # one real file leaves out the semicolon
_NOISY = re.compile(r"property\s+function\b", re.IGNORECASE)


class _Word(NamedTuple):
    text: str
    position: int


class _Row(NamedTuple):
    keyword: str  # `table`, `default`, or a bracket before the parents' states
    states: list[_Word]
    numbers: list[Fraction]
    position: int


class _Block(NamedTuple):
    family: list[_Word]  # the child, then its parents
    rows: list[_Row]
    position: int


def read(source: Source) -> Network:
    return _Reader(source).network()


class _Reader:
    def __init__(self, source: Source) -> None:
        self._source, self._tokens = source, Tokens(source.text, _TOKEN)
        self._domains: dict[str, list[str]] = {}

    def network(self) -> Network:
        tokens, blocks = self._tokens, list[_Block]()
        while tokens.kind != END:
            self._source.budget.step("reading the network", tokens.position, len(tokens.text))
            keyword = tokens.expect("network", "variable", "probability")
            if keyword == "probability":
                blocks.append(self._block())
            elif keyword == "variable":
                self._variable()
            else:
                self._words()
                self._expect("{ }")
        if not self._domains:
            raise InputError("the network has no variables. The file may be cut short.")
        variables = Variables(self._domains)
        factors, children = [], set[int]()
        for block in blocks:
            factors.append(self._factor(block, variables))
            if factors[-1].scope[-1] in children:
                raise self._error(block.position, f"{quoted(block.family[0].text)} has two tables.")
            children.add(factors[-1].scope[-1])
        for index, name in enumerate(variables):
            if index not in children:
                raise InputError(f"{quoted(name)} has no probabilities. The file may be cut short.")
        ends = np.flatnonzero(np.frombuffer(tokens.text.encode("utf-32-le"), "<u4") == ord("\n"))
        lines = np.searchsorted(ends, [block.position for block in blocks]) + 1
        return bayesian(variables, factors, lines.tolist(), self._source)

    def _error(
        self, position: int, message: str, kind: type[InputError] = InputError
    ) -> InputError:
        return kind(message, line=self._tokens.line(position))

    def _words(self) -> list[_Word]:
        tokens, found = self._tokens, []
        while tokens.kind in ("word", "quoted"):
            position = tokens.position
            found.append(_Word(tokens.take().strip('"'), position))
        return found

    def _expect(self, words: str, child: str | None = None) -> None:
        """These words in turn, among which properties may stand."""
        self._properties(child)
        for word in words.split():
            self._tokens.expect(word)
            self._properties(child)

    def _properties(self, child: str | None) -> None:
        tokens = self._tokens
        while tokens.word.lower() == "property":
            match = _PROPERTY.match(tokens.text, tokens.position)
            assert match is not None
            if child is not None and _NOISY.match(match[0]):
                raise self._error(
                    tokens.position,
                    f"{quoted(child)} is a noisy-max node ({quoted(match[0])}), which lists only "
                    "some of its rows and is not supported. Export the network with full tables.",
                )
            tokens.jump(match.end())

    def _variable(self) -> None:
        tokens, position = self._tokens, self._tokens.position
        name = " ".join(word.text for word in self._words())
        self._expect("{ type discrete [")
        size = tokens.take()
        tokens.expect("]")
        tokens.expect("{")
        states = [word.text for word in self._words()]
        self._expect("}")
        tokens.accept(";")
        self._expect("}")
        if name in self._domains:
            raise self._error(position, f"variable {quoted(name)} is declared twice.")
        if size != str(len(states)):
            message = f"{quoted(name)} declares {quoted(size)} states, and lists {len(states)}."
            raise self._error(position, message)
        try:
            Variables({name: states})
        except InputError as error:
            raise error.at(line=tokens.line(position)) from None
        self._domains[name] = states

    def _block(self) -> _Block:
        tokens, start, rows = self._tokens, self._tokens.position, list[_Row]()
        tokens.expect("(")
        if not (family := self._words()):
            raise tokens.expected("a variable")
        tokens.accept("|")
        family += self._words()
        self._expect(") {", family[0].text)
        while not tokens.accept("}"):
            position, states = tokens.position, []
            if (keyword := tokens.expect("(", "table", "default")) == "(":
                states = self._words()
                tokens.expect(")")
            rows.append(_Row(keyword, states, list(map(self._number, self._words())), position))
            self._expect(";", family[0].text)
        return _Block(family, rows, start)

    def _number(self, word: _Word) -> Fraction:
        try:
            if (number := exact(word.text)) < 0:
                raise InputError(f"the probability {word.text} is negative.")
        except InputError as error:
            raise error.at(line=self._tokens.line(word.position)) from None
        return number

    def _factor(self, block: _Block, variables: Variables) -> Factor:
        child, *parents = names = [word.text for word in block.family]
        for name in names:
            if name not in variables:
                message = f"unknown variable {quoted(name)}.{did_you_mean(name, variables)}"
                raise self._error(block.position, message)
        if len(set(names)) < len(names):
            fault = (
                "is its own parent, which is a cycle" if child in parents else "repeats a parent"
            )
            raise self._error(block.position, f"{quoted(child)} {fault}.")
        shape = [variables[name] for name in (*parents, child)]
        if math.prod(shape) > MAX_EXACT_CELLS or len(shape) > 32:
            message = f"the table of {quoted(child)} has over {MAX_EXACT_CELLS:,} entries."
            raise self._error(block.position, message, LimitError)
        table, is_set = np.empty(shape, object), np.zeros(shape[:-1], np.bool_)
        for row in sorted(block.rows, key=lambda row: row.keyword == "default"):
            try:
                _fill(row, table, is_set, parents, variables)
            except InputError as error:
                raise self._error(row.position, f"{quoted(child)}: {error.message}") from None
        scope = tuple(map(variables.index, (*parents, child)))
        if not is_set.all():
            missing = np.argwhere(~is_set)[0].tolist()
            given = shown(variables, dict(zip(scope, missing, strict=False))) or "its table"
            raise self._error(block.position, f"{quoted(child)} has no row for {given}.")
        return Factor(scope, table)


def _fill(
    row: _Row, table: np.ndarray, is_set: np.ndarray, parents: list[str], variables: Variables
) -> None:
    needed = table.size if row.keyword == "table" else table.shape[-1]
    if len(row.numbers) != needed:
        raise InputError(f"expected {needed} probabilities, and found {len(row.numbers)}.")
    if row.keyword == "default":
        table[~is_set], is_set[...] = row.numbers, True
        return
    if row.keyword == "(" and len(row.states) != len(parents):
        raise InputError(f"expected {len(parents)} states, and found {len(row.states)}.")
    place = tuple(map(variables.value_index, parents, (state.text for state in row.states)))
    if is_set[place].any():
        raise InputError("this row is given twice.")
    # In a whole table the child changes slowest.
    table[place] = np.array(row.numbers).reshape(table.shape[-1], -1).T.reshape(table[place].shape)
    is_set[place] = True
