"""Vtrees, cuts and assignments over given variables."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress

from hypothesis import strategies as st

from circuitcheck.errors import InputError
from circuitcheck.ir.variables import Variables, VariableSpec
from circuitcheck.ir.vtree import Vtree


def vtrees(variables: VariableSpec) -> st.SearchStrategy[Vtree]:
    """Vtrees of every shape and leaf order. They shrink to the right-linear one, in order."""
    names = Variables(variables).names
    if not names:
        raise InputError("a vtree needs at least one variable.")
    return _vtrees(names)


@st.composite
def _vtrees(draw: st.DrawFn, names: Sequence[str]) -> Vtree:
    tokens: list[str | None] = []
    stack: list[list[str] | None] = [draw(st.permutations(names))]
    while stack:
        if (part := stack.pop()) is None or len(part) == 1:
            tokens.append(part[0] if part else None)
        else:
            middle = draw(st.integers(1, len(part) - 1))
            stack += [None, part[middle:], part[:middle]]
    return Vtree.from_postorder(tokens)


def cuts(variables: VariableSpec, *, proper: bool = False) -> st.SearchStrategy[tuple[str, ...]]:
    """The names on side A of a cut, in their declared order. If `proper`, neither side is empty."""
    names = Variables(variables).names
    if proper and len(names) < 2:
        raise InputError(f"a proper cut needs two variables, and there are {len(names)}.")
    return _cuts(names, proper)


@st.composite
def _cuts(draw: st.DrawFn, names: Sequence[str], proper: bool) -> tuple[str, ...]:
    in_a = [draw(st.booleans()) for _ in names]
    if proper and len(set(in_a)) == 1:
        in_a[draw(st.integers(0, len(names) - 1))] ^= True
    return tuple(compress(names, in_a))


def assignments(
    variables: VariableSpec, *, partial: bool = False
) -> st.SearchStrategy[dict[str, int]]:
    """A value's index for each variable, or if `partial` for any subset of them."""
    return _assignments(Variables(variables), partial)


@st.composite
def _assignments(draw: st.DrawFn, variables: Variables, partial: bool) -> dict[str, int]:
    names = draw(_cuts(variables.names, False)) if partial else variables.names
    return {name: draw(st.integers(0, variables[name] - 1)) for name in names}
