"""A table onto any vtree, from the leaves up.

At each vtree node, the table is a matrix with a row for each pair of the children's nodes. Some
rows are kept, and the others are written in terms of them. Each kept row becomes a node, with the
coefficients as its weights, and the table shrinks to those rows.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from random import Random
from typing import Any, TypeAlias

import numpy as np

from circuitcheck.engine.exact import Integers
from circuitcheck.engine.modular.elimination import find_pivots
from circuitcheck.engine.modular.residues import random_prime, residues_of
from circuitcheck.errors import BudgetError, LimitError
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.graph_builder import GraphBuilder, require_buildable
from circuitcheck.ir.variables import Variables
from circuitcheck.ir.vtree import Vtree
from circuitcheck.limits import MAX_WEIGHT_BITS, MAX_WEIGHT_DIGITS, Budget
from circuitcheck.parallel import SERIAL
from circuitcheck.transform.cleaning import pruned

Combination: TypeAlias = list[tuple[int, int | Fraction]]
"""A row as kept rows' numbers, with their coefficients."""

_STAGE = "factorising the table"
_MOST_SOLVING_WORK = 1 << 34  # FLINT cannot be interrupted, and takes some seconds for this


def compile_table(
    variables: Variables,
    table: Integers,
    divisor: int,
    vtree: Vtree | None,
    minimal: bool,
    budget: Budget,
) -> Circuit:
    """The function is the flat `table` over `divisor`. Without variables there is no vtree.

    Rows that are multiples of each other share a node, so that nodes have disjoint supports. If
    `minimal`, the kept rows are a basis, and so as many as the rank.
    """
    cells, denominator = _whole(table, budget)
    draft, stack, denominator = GraphBuilder(), list[list[int]](), denominator * divisor
    if vtree is None or not cells.any():
        root = draft.sum([draft.product([])], [draft.weights.add(Fraction(cells[0], denominator))])
        return pruned(draft.circuit(root, variables)).annotated(vtree=vtree)
    axes = [name for name in variables if variables[name] > 1]
    order = [axes.index(name) for name in vtree.leaves if variables[name] > 1]
    cells = cells.reshape([variables[name] for name in axes]).transpose(order).reshape(-1)

    for done, name in enumerate(vtree.postorder):
        part = budget.within(_STAGE, done, len(vtree.postorder))
        right, left = (stack.pop(), stack.pop()) if name is None else ([], [])
        before = math.prod(map(len, stack))
        height = len(left) * len(right) if name is None else variables[name]
        matrix = cells.reshape(before, height, -1).swapaxes(0, 1).reshape(height, -1)
        kept, combinations = _classes(matrix, part)
        if minimal:
            kept, combinations = _over_basis(kept, combinations, part)
        scale = Fraction(kept.item(), denominator) if done == len(vtree.postorder) - 1 else 1
        columns: list[dict[int, int]] = [{} for _ in kept]
        for row, combination in enumerate(part.through(_STAGE, combinations, every=64)):
            for node, coefficient in combination:
                columns[node][row] = draft.weights.add(coefficient * scale)
        if name is None:
            live = (row for row in part.through(_STAGE, range(height)) if combinations[row])
            pairs = {r: draft.product([left[r // len(right)], right[r % len(right)]]) for r in live}
            stack.append(
                [
                    draft.sum([pairs[r] for r in c], list(c.values()))
                    for c in part.through(_STAGE, columns, every=64)
                ]
            )
        else:
            stack.append(
                [
                    _leaf(draft, variables.index(name), height, c)
                    for c in part.through(_STAGE, columns, every=1)
                ]
            )
        require_buildable(len(draft.targets))
        cells = kept.reshape(len(kept), before, -1).swapaxes(0, 1).reshape(-1)
    return pruned(draft.circuit(stack[0][0], variables)).annotated(vtree=vtree)


def _leaf(draft: GraphBuilder, variable: int, size: int, entries: dict[int, int]) -> int:
    if 2 * len(entries) <= size:
        return draft.sum([draft.indicator(variable, v) for v in entries], list(entries.values()))
    zero = draft.weights.add(0)
    return draft.categorical(variable, [entries.get(value, zero) for value in range(size)])


def _whole(table: Integers, budget: Budget) -> tuple[Integers, int]:
    common, stage = 1, "clearing denominators"
    for denominator in {cell.denominator for cell in budget.through(stage, table)}:
        budget.step(stage)
        if (common := math.lcm(common, denominator)).bit_length() > MAX_WEIGHT_BITS:
            raise LimitError(
                f"the table's common denominator has over {MAX_WEIGHT_DIGITS:,} digits."
            )
    whole = [c.numerator * (common // c.denominator) for c in budget.through(stage, table)]
    return np.array(whole, object), common


def _classes(matrix: Integers, budget: Budget) -> tuple[Integers, list[Combination]]:
    """Rows in lowest terms, and each row as a multiple of one of them."""
    numbers: dict[tuple[int, ...], int] = {}
    combinations: list[Combination] = []
    step = max(1, (1 << 14) // matrix.shape[1])
    for first in range(0, len(matrix), step):
        budget.step("grouping rows")
        for row in matrix[first : first + step].tolist():
            if common := math.gcd(*row):
                common = common if next(filter(None, row)) > 0 else -common
                key = tuple(row if common == 1 else [x // common for x in row])
            combinations.append([(numbers.setdefault(key, len(numbers)), common)] if common else [])
    return np.array(list(numbers), object), combinations


def _over_basis(
    rows: Integers, multiples: list[Combination], budget: Budget
) -> tuple[Integers, list[Combination]]:
    """Pivots modulo a prime pick the basis. If the prime was unlucky, exact arithmetic shows it."""
    random = Random(0)
    while True:
        prime = random_prime(random)
        basis, columns = find_pivots(residues_of(rows, prime), prime, SERIAL, budget, "ranking")
        if len(basis) == len(rows):
            return rows, multiples
        solved = list(_solved(rows, basis, columns, budget))
        if len(solved) == len(rows):
            combinations = [
                [(node, scale * x) for row, scale in multiple for node, x in solved[row]]
                for multiple in multiples
            ]
            return rows[basis], combinations


def _solved(
    rows: Integers, basis: list[int], columns: list[int], budget: Budget
) -> Iterator[Combination]:
    """Each row in terms of the basis, up to the first that is not in its span."""
    from flint import fmpz_mat

    rank, bits = len(basis), max(x.bit_length() for x in rows[basis].ravel().tolist())
    if rank**4 * bits > _MOST_SOLVING_WORK:
        raise BudgetError(
            f"a cut of this vtree has rank {rank:,}, which is too high for the minimal form's "
            "exact weights. Try another vtree, or the deterministic form."
        )
    spanning = fmpz_mat(rows[basis].tolist())
    inverse: Any = fmpz_mat(rows[np.ix_(basis, columns)].tolist()).inv()
    inverse, denominator = inverse.numer_denom()
    step = max(1, (1 << 16) // (rank * rows.shape[1]))
    for first in range(0, len(rows), step):
        budget.step("solving for weights")
        part = rows[first : first + step]
        tops = fmpz_mat(part[:, columns].tolist()) * inverse
        if tops * spanning != fmpz_mat(part.tolist()) * denominator:
            return
        for row in tops.tolist():
            yield [(node, Fraction(int(x), int(denominator))) for node, x in enumerate(row) if x]
