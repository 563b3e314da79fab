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

_ROUNDING = Fraction(1, 10**6)  # published networks miss 1 by this much


def bayesian(
    variables: Variables, factors: list[Factor], lines: Sequence[int], source: Source
) -> Network:
    """Each factor's last variable is its child. `lines` say where the factors stand."""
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
        totals = table.sum(axis=-1, keepdims=True)
        if source.normalise_rows:
            totals[totals == 0] = 1
            table /= totals
            continue
        for row in np.argwhere(abs(totals - 1) > _ROUNDING).tolist():
            wrong.append((line, scope, row, totals[tuple(row)]))
    for line, scope, row, total in wrong[:1]:
        given = shown(variables, dict(zip(scope[:-1], row, strict=False)))
        others = f", and {len(wrong) - 1:,} more rows miss 1" * (len(wrong) > 1)
        source.warn(
            f"the row of {quoted(variables.names[scope[-1]])}{' given ' * bool(given)}{given} adds "
            f"to {format_exact(total)}{others}. Rows count as typed; see --normalise-rows.",
            line,
        )
    return Network(variables, factors)
