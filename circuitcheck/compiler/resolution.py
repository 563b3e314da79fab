"""Quantify hidden variables away by resolution, where that leaves no more clauses than before.

This is bounded variable elimination. It removes the gates that nothing constrains, and many of
the inner variables of an encoding.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Collection, Iterable
from typing import TypeAlias

from circuitcheck.ir.formula import Clause
from circuitcheck.limits import Budget

_Literals: TypeAlias = frozenset[int]

_STAGE = "resolving hidden variables away"
_MOST_PAIRS = 400  # of clauses to resolve, for one variable
_LONGEST_RESOLVENT = 8


def resolved(clauses: Iterable[Clause], hidden: Collection[int], budget: Budget) -> list[Clause]:
    """Clauses with the same projection, and with fewer of the `hidden` variables.

    No given clause may hold both literals of a variable.
    """
    store = _Store(budget.through(_STAGE, clauses))
    waiting, is_waiting = deque(sorted(hidden, reverse=True)), set(hidden)
    while waiting:
        budget.step(_STAGE, len(hidden) - len(waiting), len(hidden))
        is_waiting.remove(variable := waiting.popleft())
        if (resolvents := store.resolvents(variable)) is None:
            continue
        old = [*store.holding[variable], *store.holding[-variable]]
        for clause in old:
            store.remove(clause)
        for clause in resolvents:
            store.add(clause)
        neighbours = {abs(literal) for clause in old for literal in clause} - {variable}
        again = sorted(v for v in neighbours if v in hidden and v not in is_waiting)
        waiting += again
        is_waiting.update(again)
    return [tuple(sorted(clause)) for clause in store.clauses]


class _Store:
    """Clauses, and those that hold each literal. Dictionaries keep them in a repeatable order."""

    def __init__(self, clauses: Iterable[Clause]) -> None:
        self.clauses: dict[_Literals, None] = {}
        self.holding: dict[int, dict[_Literals, None]] = defaultdict(dict)
        for clause in clauses:
            self.add(frozenset(clause))

    def add(self, clause: _Literals) -> None:
        self.clauses[clause] = None
        for literal in clause:
            self.holding[literal][clause] = None

    def remove(self, clause: _Literals) -> None:
        del self.clauses[clause]
        for literal in clause:
            del self.holding[literal][clause]

    def resolvents(self, variable: int) -> list[_Literals] | None:
        """What replaces the variable's clauses, or None if that would be more than they are."""
        positive, negative = self.holding[variable], self.holding[-variable]
        if len(positive) * len(negative) > _MOST_PAIRS:
            return None
        found: dict[_Literals, None] = {}
        for one in positive:
            for other in negative:
                resolvent = (one | other) - {variable, -variable}
                if any(-literal in resolvent for literal in resolvent):
                    continue
                found[resolvent] = None
                is_long = len(resolvent) > max(_LONGEST_RESOLVENT, len(one), len(other))
                if is_long or len(found) > len(positive) + len(negative):
                    return None
        return list(found)
