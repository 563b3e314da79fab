"""The .spn files of Juice and of SPNetworks.jl, and Libra's .ac, on which Juice's is modelled."""

from __future__ import annotations

import re

import numpy as np

from circuitcheck.errors import InputError, quoted
from circuitcheck.formats.assembly import Assembly, node_ids
from circuitcheck.formats.detection import first_lines
from circuitcheck.formats.lines import Lines
from circuitcheck.formats.source import Source
from circuitcheck.ir.arrays import Indices
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.variables import Variables

_DOMAINS = re.compile(r"\(((?:\s*+[0-9]{1,18}+(?![0-9]))*+)\s*\)\s*")
_END = re.compile(r"\n[ \t]*+EOF\b")


def read_ac(source: Source) -> Circuit:
    variables, lines = _between_domains_and_end(source)
    constants, indicators, products, sums = lines.by_kind(["n", "v", "*", "+"])
    assembly = _numbered_by_position(source, variables, lines, indicators, products)
    counts, words = sums.rest(1, 1, "+ <child>...")
    assembly.sums(sums.rows, counts, assembly.resolve(words))

    # A constant is a sum whose one child is an empty product. They all share the first one's.
    constants.require_words(2, "n <number>")
    ones = np.ones(len(constants), np.int64)
    unit = assembly.elements(constants.rows[:1], ones[:1])
    assembly.constants(unit, True)
    weights = assembly.weights.linear(constants.first + 1)
    assembly.sums(constants.rows, ones, np.repeat(unit, len(constants)), weights)
    return assembly.finish(variables=variables)


def read_spn(source: Source) -> Circuit:
    is_juice = first_lines(source.text)[0][0].startswith("(")
    return _read_juice(source) if is_juice else _read_spnetworks(source)


def _read_juice(source: Source) -> Circuit:
    variables, lines = _between_domains_and_end(source)
    indicators, products, sums = lines.by_kind(["v", "*", "+"])
    assembly = _numbered_by_position(source, variables, lines, indicators, products)
    counts, words = sums.rest(1, 2, "+ {<child> <log weight>}...")
    assembly.sums(
        sums.rows, counts, assembly.resolve(words), assembly.weights.logarithmic(words + 1)
    )
    return assembly.finish(variables=variables)


def _between_domains_and_end(source: Source) -> tuple[Variables, Lines]:
    """Libra may put a table of features after `EOF`. It is no part of the circuit."""
    text, first = source.text, first_lines(source.text)[0]
    line = source.line_at(first.start())
    try:
        if not (domains := _DOMAINS.fullmatch(first[0])):
            raise InputError(f"expected the domain sizes, as in (2 2 3), not {quoted(first[0])}.")
        variables = Variables(list(map(int, domains[1].split())))
    except InputError as error:
        raise error.at(line=line) from None
    if not (end := _END.search(text, first.end())):
        message = "the closing EOF is missing; the file may be cut short."
        raise InputError(message, line=source.line_at(len(text.rstrip())))
    lines = Lines.of(source, first.end(), end.start())
    if not len(lines):
        raise InputError("there is no node before EOF, so there is no root.", line=line)
    return variables, lines


def _numbered_by_position(
    source: Source, variables: Variables, lines: Lines, indicators: Lines, products: Lines
) -> Assembly:
    assembly = Assembly(source, lines, declared=len(variables))
    indicators.require_words(3, "v <variable> <value>")
    read = assembly.variables(indicators.first + 1, base=0)
    assembly.indicators(indicators.rows, read, indicators.integers(2, "a value"))
    counts, words = products.rest(1, 1, "* <child>...")
    assembly.products(products.rows, counts, assembly.resolve(words))
    return assembly


def _read_spnetworks(source: Source) -> Circuit:
    lines = Lines.of(source, c_comments=False)
    id_column = 0 if lines.words.text(0).isdigit() else 1
    kinds = ["indicator", "categorical", "*", "+"]
    indicators, categoricals, products, sums = lines.by_kind(kinds, 1 - id_column)
    ids = node_ids(lines, id_column)
    assembly = Assembly(source, lines, ids)

    indicators.require_words(4, "indicator <id> <variable> <value>")
    shape = "categorical <id> <variable> <probability>..."
    categoricals.require_words(4, shape, exactly=False)
    values = indicators.integers(3, "a value")
    base = _base(np.concatenate([indicators.first, categoricals.first]) + 2, lines)
    variables = assembly.variables(indicators.first + 2, base)
    assembly.indicators(indicators.rows, variables, values - (base if values.all() else 0))
    counts, words = categoricals.rest(3, 1, shape)
    variables = assembly.variables(categoricals.first + 2, base)
    assembly.categoricals(categoricals.rows, variables, counts, assembly.weights.linear(words))

    counts, words = products.rest(2, 1, "* <id> <child>...")
    assembly.products(products.rows, counts, assembly.resolve(words))
    counts, words = sums.rest(2, 2, "+ <id> {<child> <weight>}...")
    assembly.sums(sums.rows, counts, assembly.resolve(words), assembly.weights.linear(words + 1))

    root = int(ids.argmin())
    circuit = assembly.finish(root)
    _report_unreached(source, lines, root, ids[root], circuit)
    if base and not ids[root]:
        source.warn("the ids start at 0, but no leaf reads a variable 0, so variables start at 1.")
    return circuit


def _base(variable_words: Indices, lines: Lines) -> int:
    """The file does not say whether it counts from 0 or from 1, but a variable 0 shows it."""
    return int(lines.words.integers(variable_words, "a variable").all())


def _report_unreached(source: Source, lines: Lines, root: int, id: int, circuit: Circuit) -> None:
    """There is no count and no end mark, so only the ids can show that the root is lost."""
    if unreached := len(lines) - len(circuit.nodes):
        finding = (
            f"the root, node {id}, which has the smallest id, does not reach {unreached} of the "
            f"{len(lines)} nodes"
        )
        if id > 1:
            raise lines.error(
                root, f"{finding}, and is not node 0 or 1. The file may be cut short."
            )
        source.warn(f"{finding}. They are left out; check that the file is whole.")
    elif id > 1:
        source.warn(f"the root is node {id}, not node 0 or 1; check that the file is whole.")
