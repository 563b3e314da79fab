"""What both formats of Bayesian networks check: that there is no cycle, and that rows add to 1."""

from __future__ import annotations

import graphlib
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from circuitcheck._numerals import format_exact
from circuitcheck.errors import InputError, quoted
from circuitcheck.formats.source import Source
from circuitcheck.ir.evidence import shown
from circuitcheck.ir.network import Factor, Network
from circuitcheck.ir.variables import Variables

ROUNDING = Fraction(1, 10**6)  # published networks miss 1 by this much


def bayesian(
    variables: Variables,
    factors: list[Factor],
    lines: Sequence[int],
    source: Source,
    *,
    promises_distributions: bool = False,
) -> Network:
    """The network of these factors, each of whose last variable is its child.

    Args:
        variables: The network's variables.
        factors: Its tables, which are rescaled in place if `source` asks for that.
        lines: Where each factor stands in the file.
        source: The file.
        promises_distributions: Whether the format says that each row is a distribution, so that
            one that misses 1 by more than rounding is a mistake. UAI defines only a product.
    """
    parents: dict[int, list[int]] = {}
    for scope, _ in factors:
        parents.setdefault(scope[-1], []).extend(scope[:-1])
    try:
        graphlib.TopologicalSorter(parents).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1]
        line = next(n for f, n in zip(factors, lines, strict=True) if f.scope[-1] == cycle[0])
        path = " -> ".join(quoted(variables.names[variable]) for variable in cycle[:8])
        raise InputError(f"the network has a cycle: {path}.", line=line) from None

    wrong = []
    for (scope, table), line in zip(factors, lines, strict=True):
        source.budget.step("adding up rows")
        totals = table.sum(axis=-1, keepdims=True)
        if source.normalise_rows:
            totals[totals == 0] = 1
            table /= totals
            continue
        for row in np.argwhere(abs(totals - 1) > ROUNDING).tolist():
            total = totals[tuple(row)]
            if promises_distributions and not _is_rounded_or_empty(total, table.shape[-1]):
                raise InputError(
                    f"{_finding(variables, scope, row, total)}, which is more than rounding "
                    "explains. Mend it, or rescale every row with --normalise-rows.",
                    line=line,
                )
            wrong.append((line, scope, row, total))
    if wrong:
        line, scope, row, total = wrong[0]
        others = f", and {len(wrong) - 1:,} more rows miss 1" if len(wrong) > 1 else ""
        source.warn(
            f"{_finding(variables, scope, row, total)}{others}. Rows count as typed; see "
            "--normalise-rows.",
            line,
        )
    return Network(variables, factors)


def _is_rounded_or_empty(total: Fraction, size: int) -> bool:
    """Each entry may be rounded to two decimals. Zeros mark parents' states that cannot occur."""
    return total == 0 or abs(total - 1) <= Fraction(min(size, 10), 200)


def _finding(variables: Variables, scope: Sequence[int], row: list[int], total: Fraction) -> str:
    child = quoted(variables.names[scope[-1]])
    given = shown(variables, dict(zip(scope[:-1], row, strict=False)))
    subject = f"{child} given {given}" if given else child
    return f"the row of {subject} adds to {format_exact(total)}"
