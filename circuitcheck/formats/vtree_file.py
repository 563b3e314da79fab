"""The SDD library's .vtree, which numbers variables from 1."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import BinaryIO

import numpy as np

from circuitcheck.errors import InputError, LimitError, quoted
from circuitcheck.formats.assembly import Numbering, node_ids
from circuitcheck.formats.lines import Lines, below_header
from circuitcheck.formats.source import Source
from circuitcheck.formats.writing import write_text
from circuitcheck.ir.arrays import Bools, Indices, Int64s
from circuitcheck.ir.vtree import Vtree, child_arrays, inorder_positions, require_leaves
from circuitcheck.limits import MAX_VARIABLES

_NUMBERED = re.compile(r"X[1-9][0-9]{0,6}")


def read(source: Source) -> list[int | None]:
    """The variables' numbers in post-order, where None joins the last two subtrees."""
    header, lines = below_header(source, "vtree <nodes>")
    leaves, joins = lines.by_kind(["L", "I"])
    leaves.require_words(3, "L <id> <variable>")
    joins.require_words(4, "I <id> <left> <right>")
    header.require_count(lines)
    numbering = Numbering(lines, node_ids(lines))
    left, right, variables = np.zeros((3, len(lines)), np.int64)
    children = numbering.resolve(joins.rest(2, 1, "I")[1]).reshape(-1, 2)
    _require_tree(lines, joins, children)
    left[joins.rows], right[joins.rows] = children.T
    variables[leaves.rows] = _variables(leaves)

    backwards: list[int | None] = []
    stack = [len(lines) - 1]
    while stack:
        node = stack.pop()
        backwards.append(variables.item(node) or None)
        if backwards[-1] is None:
            stack += left.item(node), right.item(node)
    return backwards[::-1]


def _require_tree(lines: Lines, joins: Lines, children: Indices) -> None:
    joins.refuse(children.max(axis=1) >= joins.rows, "a vtree node must come after its children.")
    shared = _repeats(children.ravel())
    joins.refuse(
        shared[::2] | shared[1::2],
        "a child of this node has a parent already, and a vtree is a tree.",
    )
    is_top = np.ones(len(lines), np.bool_)
    is_top[children] = is_top[-1] = False
    lines.refuse(is_top, "this node has no parent, and only the last line may be the root.")


def _variables(leaves: Lines) -> Int64s:
    variables = leaves.integers(2, "a variable")
    leaves.refuse(variables < 1, "a vtree's variables are numbered from 1.")
    leaves.refuse(
        variables > MAX_VARIABLES, f"the limit is {MAX_VARIABLES:,} variables.", LimitError
    )
    leaves.refuse(_repeats(variables), lambda row: f"variable {variables[row]} has a leaf already.")
    return variables


def _repeats(values: Indices) -> Bools:
    is_repeat = np.ones(len(values), np.bool_)
    is_repeat[np.unique(values, return_index=True)[1]] = False
    return is_repeat


def named(numbers: list[int | None], names: Sequence[str] | None) -> Vtree:
    """Put the name at each number's position in its place. Without names, number n is Xn."""
    if names is None:
        return Vtree.from_postorder(None if n is None else f"X{n}" for n in numbers)
    if (largest := max(filter(None, numbers))) > len(names):
        raise InputError(f"the vtree has a variable {largest}, and the circuit has {len(names)}.")
    vtree = Vtree.from_postorder(None if n is None else names[n - 1] for n in numbers)
    require_leaves(vtree, names)
    return vtree


def write(vtree: Vtree, stream: BinaryIO, names: Sequence[str] | None) -> None:
    if names is not None:
        require_leaves(vtree, names)
        numbers = {name: number for number, name in enumerate(names, 1)}
    else:
        for leaf in vtree.leaves:
            if not _NUMBERED.fullmatch(leaf):
                raise InputError(
                    f"a .vtree file numbers its variables, and {quoted(leaf)} has no number. "
                    "Pass the circuit's variables, whose positions are the numbers."
                )
        numbers = {leaf: int(leaf[1:]) for leaf in vtree.leaves}
    write_text(stream, _lines(vtree, numbers))


def _lines(vtree: Vtree, numbers: dict[str, int]) -> Iterator[str]:
    """Ids are in-order positions, so they agree with those that the SDD library gives."""
    yield from (f"c {number} {name}\n" for name, number in numbers.items() if name != f"X{number}")
    yield f"vtree {len(vtree.postorder)}\n"
    lefts, rights = (side.tolist() for side in child_arrays(vtree))
    ids = inorder_positions(vtree)
    for id, name, left, right in zip(ids, vtree.postorder, lefts, rights, strict=True):
        yield f"I {id} {ids[left]} {ids[right]}\n" if name is None else f"L {id} {numbers[name]}\n"
