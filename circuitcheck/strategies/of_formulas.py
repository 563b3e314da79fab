"""Formulas in conjunctive normal form."""

from __future__ import annotations

from hypothesis import strategies as st

from circuitcheck.families.arguments import require_count
from circuitcheck.ir.cnf import CNF
from circuitcheck.ir.variables import Variables, VariableSpec
from circuitcheck.strategies.printing import DrawnCNF

# One empty clause decides a formula, so it must be rare for the others to matter.
_CLAUSE_SIZES = (1, *[2] * 12, *[3] * 12, *[1] * 4, 4, 4, 0)


def cnfs(variables: VariableSpec | None = None, *, max_clauses: int = 20) -> st.SearchStrategy[CNF]:
    """CNFs over the given variables, or over 1 to 6. They shrink to the formula of no clauses.

    Clauses have up to four literals, which may repeat or clash, and a few have none.
    """
    require_count("max_clauses", max_clauses, 0)
    return _cnfs(None if variables is None else CNF([], variables).variables, max_clauses)


@st.composite
def _cnfs(draw: st.DrawFn, variables: Variables | None, max_clauses: int) -> CNF:
    if variables is None:
        variables = Variables(draw(st.integers(1, 6)))
    return DrawnCNF(draw(st.lists(_clauses(len(variables)), max_size=max_clauses)), variables)


@st.composite
def _clauses(draw: st.DrawFn, count: int) -> list[int]:
    size = draw(st.sampled_from(_CLAUSE_SIZES)) if count else 0
    return [draw(st.integers(1, count)) * (-1) ** draw(st.booleans()) for _ in range(size)]
