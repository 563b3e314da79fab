"""Bayesian networks in the Interchange Format, .bif."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from circuitcheck.errors import InputError, LimitError, quoted
from circuitcheck.formats.bif_lists import QUOTED, name_of, readings
from circuitcheck.formats.conditionals import bayesian
from circuitcheck.formats.files import require_utf8
from circuitcheck.formats.source import Source
from circuitcheck.ir.evidence import shown
from circuitcheck.ir.network import Factor, Network
from circuitcheck.ir.tokens import END, Tokens
from circuitcheck.ir.variables import Variables
from circuitcheck.ir.weights import exact
from circuitcheck.limits import MAX_EXACT_CELLS

_TOKEN = re.compile(r"(?P<skip>[\s,]+)|(?P<sign>[][{}();|])|(?P<word>[^][{}();|\s,]+)")
_PROPERTY = re.compile(rf"(?:{QUOTED}|[^;}}\n])*;?")  # one real file leaves out the semicolon
_NOISY = re.compile(r"property\s+function\b", re.IGNORECASE)
# A property may hold a web address, whose slashes begin no comment.
_COMMENT = re.compile(
    rf"{QUOTED}|(?i:\bproperty\s)(?:{QUOTED}|[^;{{}}\n]){{0,500}}+;"
    r"|(?P<comment>//.*|/\*(?s:.*?)(?:\*/|\Z))"
)

# Names may hold blanks and brackets, so each list of them is taken whole, up to what follows it.
_UP_TO_BRACE = re.compile(rf"(?:{QUOTED}|[^{{}}])*+")
_FAMILY = re.compile(rf"(?>{QUOTED}|[^{{}}])*?(?=\)\s*+(?:\{{|\Z))")
_STATES = re.compile(rf"(?>{QUOTED}|[^{{}}])*?(?=\)[^][(){{}};\"]*+(?:[;}}]|\Z))")
_CHILD = re.compile(rf"((?:{QUOTED}|[^|])*+)\|(.*)", re.DOTALL)


class _Row(NamedTuple):
    keyword: str  # `table`, `default`, or a bracket before the parents' states
    states: str
    numbers: list[Fraction]
    position: int


class _Block(NamedTuple):
    family: str  # the child, then its parents
    rows: list[_Row]
    position: int


def read(source: Source) -> Network:
    return _Reader(source).network()


def _without_comments(text: str) -> str:
    """The text with blanks for its comments, so that every position stays."""
    return _COMMENT.sub(lambda m: re.sub(r"[^\n]", " ", m[0]) if m["comment"] else m[0], text)


class _Reader:
    def __init__(self, source: Source) -> None:
        self._source, self._tokens = source, Tokens(_without_comments(source.text), _TOKEN)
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
                self._skip(_UP_TO_BRACE)
                self._expect("{ }")
        if not self._domains:
            raise InputError("the network has no variables. The file may be cut short.")
        variables = Variables(self._domains)
        factors, children = [], set[int]()
        for done, block in enumerate(blocks):
            self._source.budget.step("reading tables", done, len(blocks))
            factors.append(self._factor(block, variables))
            if factors[-1].scope[-1] in children:
                child = variables.names[factors[-1].scope[-1]]
                raise self._error(block.position, f"{quoted(child)} has two tables.")
            children.add(factors[-1].scope[-1])
        for index, name in enumerate(variables):
            if index not in children:
                raise InputError(f"{quoted(name)} has no probabilities. The file may be cut short.")
        ends = [newline.start() for newline in re.finditer("\n", tokens.text)]
        lines = (np.searchsorted(ends, [block.position for block in blocks]) + 1).tolist()
        return bayesian(variables, factors, lines, self._source, promises_distributions=True)

    def _error(
        self, position: int, message: str, kind: type[InputError] = InputError
    ) -> InputError:
        return kind(message, line=self._tokens.line(position))

    def _skip(self, pattern: re.Pattern[str]) -> re.Match[str]:
        tokens = self._tokens
        if (match := pattern.match(tokens.text, tokens.position)) is None:
            raise tokens.error("this list has no closing bracket")
        tokens.jump(match.end())
        return match

    def _names(self, pattern: re.Pattern[str]) -> str:
        """The text of a name or of a list, from the next token to where `pattern` ends it."""
        match = self._skip(pattern)
        require_utf8(self._tokens.text, *match.span())
        return match[0]

    def _expect(self, words: str, child: str | None = None) -> None:
        """These words in turn, among which properties may stand."""
        self._properties(child)
        for word in words.split():
            self._tokens.expect(word)
            self._properties(child)

    def _properties(self, child: str | None) -> None:
        tokens = self._tokens
        while tokens.word.lower() == "property":
            match = self._skip(_PROPERTY)
            if child is not None and _NOISY.match(match[0]):
                raise self._error(
                    match.start(),
                    f"{quoted(child)} is a noisy-max node ({quoted(match[0])}), which lists only "
                    "some of its rows and is not supported. Export the network with full tables.",
                )

    def _variable(self) -> None:
        tokens, position = self._tokens, self._tokens.position
        name = name_of(self._names(_UP_TO_BRACE))
        self._expect("{ type discrete [")
        size = tokens.take()
        tokens.expect("]")
        tokens.expect("{")
        listed = self._names(_UP_TO_BRACE)
        self._expect("}")
        tokens.accept(";")
        self._expect("}")
        if name in self._domains:
            raise self._error(position, f"variable {quoted(name)} is declared twice.")
        states = _first(readings(listed), lambda states: str(len(states)) == size)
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
        if not (family := self._names(_FAMILY)).strip():
            raise tokens.expected("a variable")
        child = next(_families(family))[0]
        self._expect(") {", child)
        while not tokens.accept("}"):
            position, states, numbers = tokens.position, "", []
            if (keyword := tokens.expect("(", "table", "default")) == "(":
                states = self._names(_STATES)
                tokens.expect(")")
            while tokens.kind == "word":
                numbers.append(self._number())
            rows.append(_Row(keyword, states, numbers, position))
            self._expect(";", child)
            self._source.budget.step("reading the network", position, len(tokens.text))
        return _Block(family, rows, start)

    def _number(self) -> Fraction:
        tokens = self._tokens
        require_utf8(tokens.text, tokens.position, tokens.position + len(tokens.word))
        try:
            if (number := exact(tokens.word)) < 0:
                raise InputError(f"the probability {quoted(tokens.word)} is negative.")
        except InputError as error:
            raise error.at(line=tokens.line(tokens.position)) from None
        tokens.take()
        return number

    def _factor(self, block: _Block, variables: Variables) -> Factor:
        written = _first(
            _families(block.family),
            lambda names: all(variables._find(name) is not None for name in names),
        )
        try:
            child, *parents = names = [variables.names[variables.index(name)] for name in written]
        except InputError as error:
            raise error.at(line=self._tokens.line(block.position)) from None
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


def _families(text: str) -> Iterator[list[str]]:
    """The readings of `child | parent, parent`, in which the bar is optional too."""
    if split := _CHILD.fullmatch(text):
        for parents in readings(split[2]):
            yield [name_of(split[1]), *parents]
    else:
        yield [name_of(text)]
        yield from filter(None, readings(text))


def _first(lists: Iterable[list[str]], fits: Callable[[list[str]], bool]) -> list[str]:
    """The first reading that fits, or else the likeliest, for the error that will follow."""
    lists = iter(lists)
    likeliest = next(lists)
    return likeliest if fits(likeliest) else next(filter(fits, lists), likeliest)


def _place(states: str, parents: list[str], variables: Variables) -> tuple[int, ...]:
    """The parents' values in a row."""
    for labels in readings(states):
        values = [
            value for value in map(variables._find_value, parents, labels) if value is not None
        ]
        if len(labels) == len(values) == len(parents):
            return tuple(values)
    labels = _first(readings(states), lambda labels: len(labels) == len(parents))
    if len(labels) != len(parents):
        raise InputError(f"expected {len(parents)} states, and found {len(labels)}.")
    return tuple(map(variables.value_index, parents, labels))  # one of these is refused


def _fill(
    row: _Row, table: np.ndarray, is_set: np.ndarray, parents: list[str], variables: Variables
) -> None:
    needed = table.size if row.keyword == "table" else table.shape[-1]
    if len(row.numbers) != needed:
        raise InputError(f"expected {needed} probabilities, and found {len(row.numbers)}.")
    if row.keyword == "default":
        table[~is_set], is_set[...] = row.numbers, True
        return
    place = _place(row.states, parents, variables) if row.keyword == "(" else ()
    if is_set[place].any():
        raise InputError("this row is given twice.")
    # In a whole table the child changes slowest.
    table[place] = np.array(row.numbers).reshape(table.shape[-1], -1).T.reshape(table[place].shape)
    is_set[place] = True
