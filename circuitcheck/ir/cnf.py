"""Formulas in conjunctive normal form, with weights on literals and a projection."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import cached_property
from itertools import chain, pairwise
from types import MappingProxyType

import numpy as np

from circuitcheck.errors import InputError, LimitError, quoted
from circuitcheck.ir.arrays import Int32s, Int64s, frozen, offsets_of
from circuitcheck.ir.selection import Selection, select
from circuitcheck.ir.variables import Variables, VariableSpec, is_integer
from circuitcheck.ir.weights import WeightLike, exact
from circuitcheck.limits import MAX_VARIABLES


class CNF:
    """An immutable conjunction of clauses. Literal n is variable n, from 1, and -n its negation.

    `variables` is their number or their names; left out, it is the largest that is mentioned.
    A literal without a weight has weight 1. With a `projection`, the formula is a function of
    those variables alone, true where the others can be chosen to satisfy it.

    >>> cnf = CNF([[1, -2], [2, 3]], ["a", "b", "c"], weights={1: "0.3"}, projection=["a", "b"])
    >>> cnf, cnf.clauses, cnf.weights[1], cnf.projection
    (<CNF: 3 variables, 2 clauses>, ((1, -2), (2, 3)), Fraction(3, 10), ('a', 'b'))
    """

    # Clause i is `_literals[_offsets[i] : _offsets[i + 1]]`. Both are for the package's own use.
    _offsets: Int64s
    _literals: Int32s

    def __init__(
        self,
        clauses: Iterable[Iterable[int]],
        variables: VariableSpec | None = None,
        *,
        weights: Mapping[int, WeightLike] | None = None,
        projection: Selection | None = None,
    ) -> None:
        rows = _rows(clauses)
        literals = np.fromiter(map(_literal, chain.from_iterable(rows)), np.int32)
        offsets = offsets_of(np.array(list(map(len, rows)), np.int64))
        self._fill(offsets, literals, variables, weights, projection)

    @classmethod
    def _of_arrays(
        cls,
        offsets: Int64s,
        literals: Int32s,
        variables: VariableSpec,
        weights: Mapping[int, WeightLike] | None = None,
        projection: Selection | None = None,
    ) -> CNF:
        cnf = cls.__new__(cls)
        cnf._fill(offsets, literals, variables, weights, projection)
        return cnf

    def _fill(
        self,
        offsets: Int64s,
        literals: Int32s,
        variables: VariableSpec | None,
        weights: Mapping[int, WeightLike] | None,
        projection: Selection | None,
    ) -> None:
        if not isinstance(weights, Mapping | None):
            raise InputError(f"the weights must map literals to numbers, not {quoted(weights)}.")
        given = {_literal(literal): exact(weight) for literal, weight in (weights or {}).items()}
        largest = max([int(np.abs(literals).max(initial=0)), *map(abs, given)])
        if not isinstance(variables, Variables):
            variables = Variables(largest if variables is None else variables)
        if largest > len(variables):
            raise InputError(
                f"there is a literal of variable {largest}, and only {len(variables)} are declared."
            )
        for name, size in zip(variables.names, variables.sizes, strict=True):
            if size != 2:
                raise InputError(f"variable {quoted(name)} has {size} values; a CNF's have two.")
        self._offsets, self._literals = frozen(offsets), frozen(literals)
        self._variables = variables.as_boolean()
        self._weights = {literal: weight for literal, weight in given.items() if weight != 1}
        self._shown = None if projection is None else tuple(select(variables, projection))

    @property
    def variables(self) -> Variables:
        """Every declared variable, mentioned or not. Value 0 is false and value 1 is true."""
        return self._variables

    @cached_property
    def clauses(self) -> tuple[tuple[int, ...], ...]:
        literals = tuple(self._literals.tolist())
        return tuple(literals[start:end] for start, end in pairwise(self._offsets.tolist()))

    @property
    def weights(self) -> Mapping[int, Fraction]:
        """The weight of each literal whose weight is not 1."""
        return MappingProxyType(self._weights)

    @property
    def projection(self) -> tuple[str, ...] | None:
        """The variables that the formula is projected on, or None if it is not projected."""
        names = self._variables.names
        return None if self._shown is None else tuple(names[index] for index in self._shown)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, CNF):
            return NotImplemented
        return (
            (self._variables, self._weights) == (other._variables, other._weights)
            and self._shown == other._shown
            and np.array_equal(self._offsets, other._offsets)
            and np.array_equal(self._literals, other._literals)
        )

    def __hash__(self) -> int:
        return hash((self._variables.names, len(self._offsets), len(self._literals)))

    def __repr__(self) -> str:
        return f"<CNF: {len(self._variables)} variables, {len(self._offsets) - 1} clauses>"


def _rows(clauses: Iterable[Iterable[int]]) -> list[tuple[int, ...]]:
    rows = []
    for clause in clauses if isinstance(clauses, Iterable) else [clauses]:
        if isinstance(clause, str) or not isinstance(clause, Iterable):
            raise InputError(
                f"clauses are lists of literals, as in [[1, -2], [2]], and not {quoted(clause)}."
            )
        rows.append(tuple(clause))
    return rows


def _literal(literal: int) -> int:
    if not is_integer(literal) or literal == 0:
        raise InputError(f"a literal is a whole number other than 0, not {quoted(literal)}.")
    if abs(int(literal)) > MAX_VARIABLES:
        raise LimitError(f"the literal {quoted(literal)} is past {MAX_VARIABLES:,} variables.")
    return int(literal)
