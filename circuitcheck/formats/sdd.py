"""The SDD library's .sdd, and .psdd, which adds weights to it."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from circuitcheck.errors import InputError
from circuitcheck.formats import files
from circuitcheck.formats.assembly import Assembly, node_ids
from circuitcheck.formats.lines import Header, Lines, below_header
from circuitcheck.formats.name_comments import declared_count, unused_numbers
from circuitcheck.formats.numbered import as_read, preamble
from circuitcheck.formats.source import Source
from circuitcheck.ir.arrays import Indices, Int64s, spans
from circuitcheck.ir.circuit import Circuit

# Below this, 1 minus the float of a probability has lost half of its digits.
TINY_CHANCE = 1e-9

# The vtree column is not read: files disagree on what it counts, and scopes tell the same.


def read_sdd(source: Source) -> Circuit:
    header, lines = below_header(source, "sdd <nodes>")
    false, true, literals, decisions = lines.by_kind(["F", "T", "L", "D"])
    header.require_count(lines)
    comments = preamble(source.text)
    declared, unused = declared_count(comments), unused_numbers(comments)
    assembly = Assembly(source, lines, node_ids(lines), declared)
    for constants, value in ((false, False), (true, True)):
        constants.require_words(2, f"{'FT'[value]} <id>")
        assembly.constants(constants.rows, value)
    add_literals(assembly, literals)
    counts, words = decisions.counted(3, 2, "D <id> <vtree> <k> {<prime> <sub>}*k")
    elements, _ = _add_elements(assembly, decisions, counts, words)
    assembly.sums(decisions.rows, counts, elements)
    # The SDD library keeps no comment, so the names may be only in the vtree that it was given.
    if declared is None and (vtree := files.beside(source.path, ".vtree")):
        with files.naming(vtree):
            comments += "\n" + preamble(files.read_commented_text(vtree))
    is_open_ended = declared is None and source.variables is None
    return as_read(assembly.finish(), comments, unused=unused, is_open_ended=is_open_ended)


def read_psdd(source: Source) -> Circuit:
    header, lines = below_header(source, "psdd <nodes>")
    literals, terminals, decisions = lines.by_kind(["L", "T", "D"])
    comments = preamble(source.text)
    assembly = Assembly(source, lines, node_ids(lines), declared_count(comments))
    add_literals(assembly, literals)
    _add_terminals(assembly, terminals)
    counts, words = decisions.counted(3, 3, "D <id> <vtree> <k> {<prime> <sub> <log weight>}*k")
    elements, used = _add_elements(assembly, decisions, counts, words)
    assembly.sums(decisions.rows, counts, elements, assembly.weights.logarithmic(words + 2))
    mentioned = assembly.mentioned()
    circuit = assembly.finish()

    # Juice counts most elements as nodes too, so a high count alone does not show a lost end.
    if header.numbers[0] > len(lines):
        _refuse_if_cut_short(header, lines, decisions, used, mentioned, circuit)
    if header.numbers[0] > len(lines) + len(elements) + 2 * len(terminals):
        message = (
            f"{header.disagreement(lines)}. The file may be cut short; if not, mend the count."
        )
        raise InputError(message, line=header.line)
    if header.numbers[0] < len(lines):
        source.warn(f"{header.disagreement(lines)}; all of them count.", header.line)
    return as_read(circuit, comments)


def add_literals(assembly: Assembly, literals: Lines) -> None:
    literals.require_words(4, "L <id> <vtree> <literal>")
    assembly.indicators(literals.rows, *assembly.literals(literals.first + 3))


def _add_terminals(assembly: Assembly, terminals: Lines) -> None:
    """A `T` line gives log P(true), or both log P(false) and log P(true)."""
    single, double = terminals[terminals.lengths != 6], terminals[terminals.lengths == 6]
    single.require_words(5, "T <id> <vtree> <variable> <log probability>")
    chances = _chances(assembly, single)
    for group, weights in (
        (single, assembly.weights.exact(side for p in chances for side in (1 - p, p))),
        (double, assembly.weights.logarithmic(double.rest(4, 1, "T")[1])),
    ):
        variables = assembly.variables(group.first + 3, base=1)
        assembly.categoricals(group.rows, variables, np.full(len(group), 2), weights)


def _chances(assembly: Assembly, terminals: Lines) -> list[Fraction]:
    """Each line's chance of true. Next to 1, its logarithm is more precise than its float."""
    chances = assembly.weights.probabilities(terminals.first + 4)
    for row, chance in enumerate(chances):
        if 1 - TINY_CHANCE < float(chance) <= 1:
            log = float(terminals.words.text(terminals.first[row] + 4))
            chances[row] = 1 + Fraction(math.expm1(min(log, 0)))
    return chances


def _add_elements(
    assembly: Assembly, decisions: Lines, counts: Indices, words: Indices
) -> tuple[Int64s, Indices]:
    """Make a product of each prime and sub. Return the products, and their children's rows."""
    _, positions = spans(np.ones_like(counts), counts)
    elements = assembly.elements(np.repeat(decisions.rows, counts), positions)
    children = assembly.resolve(np.stack([words, words + 1], axis=1).ravel())
    assembly.products(elements, np.full(len(elements), 2), children)
    return elements, children


def _refuse_if_cut_short(
    header: Header, lines: Lines, decisions: Lines, used: Indices, mentioned: int, circuit: Circuit
) -> None:
    """A whole PSDD ends in a node that is above all its decisions and reads all its variables."""
    has_parent = np.zeros(len(lines), np.bool_)
    has_parent[used] = has_parent[-1] = True
    if not has_parent[decisions.rows].all() or len(circuit._read_variables()) < mentioned:
        raise InputError(
            f"{header.disagreement(lines)}, and the last is not above all the others. "
            "The file may be cut short.",
            line=header.line,
        )
