"""A formula to a smooth, deterministic, structured circuit.

Only its core is compiled. Units, copies and weights are put in at the leaves afterwards, which is
sound because the core is smooth by then.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from fractions import Fraction
from types import MappingProxyType

import numpy as np

from circuitcheck.compiler.clauses import Simplified, simplified
from circuitcheck.compiler.engines import diagram
from circuitcheck.compiler.jobs import Candidate, job_of
from circuitcheck.compiler.logic import without_gates
from circuitcheck.compiler.sdd_process import has_pysdd
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.formula import Clause, Formula
from circuitcheck.ir.graph_builder import GraphBuilder
from circuitcheck.ir.proved import record_determinism
from circuitcheck.ir.variables import Variables
from circuitcheck.ir.vtree import Vtree, restricted, rewritten
from circuitcheck.limits import Budget
from circuitcheck.transform.carrying import over
from circuitcheck.transform.cleaning import pruned
from circuitcheck.transform.smoothing import aligned, is_complete

_STAGE = "adding the leaves"


def compile_formula(
    formula: Formula,
    vtree: Vtree | None,
    budget: Budget,
    weights: Mapping[int, Fraction] = MappingProxyType({}),
    hidden: Collection[int] = frozenset(),
) -> Circuit:
    """`weights` are those of literals, and `hidden` variables, from 1, are quantified away.

    A `vtree` holds all the variables, or just those that are not hidden.
    """
    everything = formula.variables
    shown = everything.subset(i for i in range(len(everything)) if i + 1 not in hidden)
    if vtree is None and not has_pysdd():
        formula = without_gates(formula, budget)
        hidden = {*hidden, *range(len(everything) + 1, len(formula.variables) + 1)}
    simple = _simplify(formula, vtree is None, hidden, budget)
    core = simple and _core(formula, simple.clauses, hidden, vtree, budget)
    vtree = vtree and restricted(vtree, shown)
    if simple is None or core is None:
        draft = GraphBuilder()
        return draft.circuit(draft.sum([]), shown).annotated(vtree=vtree or _around(None, shown))
    if vtree is not None:
        core = aligned(pruned(over(core, shown)), vtree, budget).annotated(vtree=vtree)
    elif core.vtree is not None and not is_complete(core, budget):
        core = aligned(pruned(core), core.vtree, budget).annotated(vtree=core.vtree)
    circuit = _Leaves(formula.variables, shown, simple, weights).around(core, budget)
    if hidden:  # a sum over a hidden variable has no indicators to tell its terms apart
        record_determinism(circuit)
    return circuit


def _around(inner: Vtree | None, others: Collection[str]) -> Vtree | None:
    if not others:
        return inner
    outer = Vtree.balanced(others)
    return Vtree.from_postorder([*outer.postorder, *inner.postorder, None]) if inner else outer


def _simplify(
    formula: Formula, merges: bool, hidden: Collection[int], budget: Budget
) -> Simplified | None:
    """What the gates read stays in the formula, since they are not rewritten."""
    gates = formula.gates_below(formula.clauses)
    frozen = {abs(x) for gate in gates for x in formula.inputs(gate)}.union(gates)
    mergeable = set(range(1, len(formula.variables) + 1)) - frozen if merges else ()
    if (simple := simplified(formula.clauses, mergeable, hidden, budget)) is not None:
        simple.clauses.extend((unit,) for unit in sorted(simple.units) if abs(unit) in frozen)
    return simple


def _core(
    formula: Formula,
    clauses: list[Clause],
    hidden: Collection[int],
    vtree: Vtree | None,
    budget: Budget,
) -> Circuit | None:
    """The diagram of the clauses, over their variables that are not hidden."""
    if not clauses:
        draft = GraphBuilder()
        return draft.circuit(draft.product([]), Variables(0))
    job, used = job_of(formula, clauses, hidden, budget)
    names = [formula.variables.names[old - 1] for old in used]
    if (found := diagram(job, Candidate.like(vtree, names) if vtree else None, budget)) is None:
        return None
    budget.step(_STAGE)
    kept = formula.variables.subset(old - 1 for old in used if old not in hidden)
    places = np.array([*(kept.index(name) if name in kept else -1 for name in names), -1], np.int32)
    graph = replace(found[0]._scalars(), leaf_variables=places[found[0]._scalars().leaf_variables])
    named = dict(zip(found[0].variables, names, strict=False))
    tree = rewritten(found[1].vtree(), lambda x: [named[x]] if named.get(x, "") in kept else [])
    return Circuit(graph, kept).annotated(vtree=tree)


class _Leaves:
    """Leaves that also hold their variables' copies, weights and units."""

    def __init__(
        self,
        everything: Variables,
        shown: Variables,
        simple: Simplified,
        weights: Mapping[int, Fraction],
    ) -> None:
        self._everything, self._shown, self._draft = everything, shown, GraphBuilder()
        self._simple, self._weights = simple, weights
        self._copies: dict[int, list[int]] = defaultdict(list)  # literals that equal a variable
        for variable, literal in simple.copies.items():
            if self._name(variable) in shown:
                self._copies[abs(literal)].append(variable if literal > 0 else -variable)

    def around(self, core: Circuit, budget: Budget) -> Circuit:
        """The core with such leaves, times a leaf for each variable that it lacks."""
        graph, draft, shown = core._scalars(), self._draft, self._shown
        numbers = [self._everything.index(name) + 1 for name in core.variables]
        special = {abs(x) for x in (*self._weights, *self._simple.units, *self._copies)}
        replaced = {
            leaf: self._leaf(number, graph.targets[graph.slots(leaf)].tolist())
            for leaf in budget.through(_STAGE, np.flatnonzero(graph.is_leaf()).tolist())
            if (number := numbers[graph.leaf_variables[leaf]]) in special
        }
        free = {
            name: self._leaf(number, (0, 1))
            for number, name in enumerate(budget.through(_STAGE, self._everything), 1)
            if name in shown and name not in core.variables and number not in self._simple.copies
        }
        inner = draft.include(graph, list(map(shown.index, core.variables)), replaced)
        circuit = pruned(draft.circuit(draft.product([*free.values(), inner]), shown))
        budget.step(_STAGE)
        vtree = _around(core.vtree, free)
        return circuit.annotated(vtree=vtree and rewritten(vtree, self._subtree))

    def _name(self, literal: int) -> str:
        return self._everything.names[abs(literal) - 1]

    def _leaf(self, variable: int, values: Iterable[int]) -> int:
        draft, terms, entries = self._draft, [], []
        for value in values:
            literals = [x if value else -x for x in (variable, *self._copies.get(variable, ()))]
            if -literals[0] not in self._simple.units:
                places = [self._shown.index(self._name(x)) for x in literals]
                terms.append(
                    draft.product(list(map(draft.indicator, places, (x > 0 for x in literals))))
                )
                entries.append(
                    draft.weights.add(math.prod(self._weights.get(x, 1) for x in literals))
                )
        return draft.sum(terms, entries)

    def _subtree(self, name: str) -> tuple[str | None, ...]:
        copies = self._copies.get(self._everything.index(name) + 1)
        return Vtree.balanced([name, *map(self._name, copies)]).postorder if copies else (name,)
