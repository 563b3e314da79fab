"""The steps that promise the best lower bound, chosen from sizes alone.

Each subtree can be reduced in several ways: known to either side, settled, or as a core of some
size. Which is best depends on what it meets higher up. So a few *options* are kept for each
subtree, and the best at the root decides for all. Cores are expected to have generic ranks,
unless there is a `Rehearsal`.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from circuitcheck.ir.tensors import Tensor
from circuitcheck.limits import MAX_CORE_CELLS, Budget
from circuitcheck.rank.peeling import rule
from circuitcheck.rank.peeling.machine import Step
from circuitcheck.rank.peeling.options import (
    CoreSizes,
    Option,
    best_cores,
    best_known,
    best_of_each_size,
    best_settled,
    merit,
)
from circuitcheck.rank.peeling.rehearsal import Rehearsal
from circuitcheck.rank.peeling.rule import BOTH_SIDES, SIDE_A, SIDE_B, Known, Settled
from circuitcheck.rank.peeling.tree import Tree, factors_of

_MOST_PAIRS = 120  # of cores, that are tried at a product


class Plan(NamedTuple):
    steps: list[Step]
    bits: float
    """The logarithm of the bound that is expected."""
    work: float
    """About the number of multiply-adds."""


class _Options(NamedTuple):
    by_rule: list[Option]
    cores: list[Option]


class Planner:
    """Plans one pass.

    Args:
        tree: The tree to reduce.
        sides: The side of each leaf, by its number.
        leanings: How much each subtree leans to side A. Those that lean alike are joined first.
        rank_of: The rank that a tensor is expected to have.
        cells: The most entries of a core. With 0, only the rule for Hadamard layers is used.
        rehearsal: Computes the cores, if their ranks cannot be expected to be generic.
    """

    def __init__(
        self,
        tree: Tree,
        sides: Sequence[int],
        leanings: Sequence[float],
        rank_of: Callable[[Tensor], int],
        cells: int,
        rehearsal: Rehearsal | None = None,
    ) -> None:
        self._tree, self._sides, self._leanings = tree, sides, leanings
        self._rank_of, self._cells, self._rehearsal = rank_of, cells, rehearsal
        self._constant = functools.cache(rule.constant)
        # The dimension that each node's vectors span, and the least one up to the next product.
        self._spans = [1] * len(tree)
        for number in reversed(range(len(tree))):
            node = tree[number]
            own = node.units if node.tensor is None else max(1, rank_of(node.tensor))
            below = self._joint_span(node.children, own) if node.children else own
            self._spans[number] = below
        below_products = (child for node in tree if node.tensor is None for child in node.children)
        self._inner_products = {child for child in below_products if tree[child].tensor is None}
        self._narrowest = self._spans.copy()
        for number, node in enumerate(tree):
            if node.tensor is not None and node.children:
                self._narrowest[node.children[0]] = self._narrowest[number]

    def plan(self, budget: Budget) -> Plan | None:
        """None if no way shows that the function is not zero."""
        found: dict[int, _Options] = {}
        for number in budget.through("planning", range(len(self._tree) - 1, -1, -1), 16):
            node = self._tree[number]
            if number in self._inner_products:
                continue
            if not node.children:
                options: Iterable[Option] = self._of_leaf(number)
            elif node.tensor is not None:
                options = self._of_matrix(number, found.pop(node.children[0]))
            else:
                options = self._of_product(number, found, budget)
            is_narrowest = self._spans[number] == self._narrowest[number]
            found[number] = self._tidied(options, node.units, self._spans[number], is_narrowest)
        ends = found[0].by_rule + ([] if self._rehearsal else found[0].cores)
        best = max(ends, key=merit(_bits_at_root), default=None)
        if best is None:
            return None
        return Plan(best.steps(), best.bits + _bits_at_root(best.state), best.work)

    def _joint_span(self, nodes: Iterable[int], most: int) -> int:
        return functools.reduce(lambda span, node: min(span * self._spans[node], most), nodes, 1)

    def _of_leaf(self, number: int) -> Iterator[Option]:
        tensor, side = self._tree[number].weights, self._sides[number]
        (units, values), rank = tensor.shape, self._rank_of(tensor)
        yield Option(self._constant(tensor), 0.0, 0.0, ("constant", number))
        yield Option(Known(side, rank), 0.0, units * rank * rank, ("input", number))
        for count in {1, max(rank, 1)}:
            if count * max(units, values) <= self._cells and units * values <= MAX_CORE_CELLS:
                sizes = CoreSizes(*_sided(side, count, 1), 0.0, tensor.first_negative is not None)
                yield Option(sizes, 0.0, count * units * values, ("probe", number, count))

    def _of_matrix(self, number: int, below: _Options) -> Iterator[Option]:
        tensor, step = self._tree[number].weights, ("map", number)
        rank, size = self._rank_of(tensor), math.prod(tensor.shape)
        for option in below.by_rule:
            state, copies = rule.mapped(option.state, tensor, rank)
            work = size * rank if rule.needs_rank(option.state) else 0
            yield option.then(state, step, math.log2(copies), work)
        for option in below.cores:
            sizes = option.state
            if sizes.a * sizes.b * tensor.shape[0] <= self._cells and size <= MAX_CORE_CELLS:
                if tensor.first_negative is not None:
                    sizes = sizes._replace(is_signed=True)
                yield option.then(sizes, step, work=sizes.a * sizes.b * size)

    def _of_product(
        self, number: int, found: dict[int, _Options], budget: Budget
    ) -> Iterator[Option]:
        """The children that lean to A are joined, then those that lean to B, then the two."""
        units, children = self._tree[number].units, factors_of(self._tree, number)
        ordered = sorted(children, key=lambda child: -self._leanings[child])
        middle = min(max(1, sum(self._leanings[c] >= 0 for c in ordered)), len(ordered) - 1)
        halves = []
        for group in (ordered[:middle], ordered[middle:][::-1]):
            joint, span = found.pop(group[0]), self._spans[group[0]]
            for child in group[1:]:
                budget.step("planning")
                span = min(span * self._spans[child], units)
                joins = self._joins(joint, found.pop(child), units, span)
                joint = self._tidied(joins, units, span, is_narrowest=True)
            halves.append(joint)
        return self._joins(halves[0], halves[1], units, self._narrowest[number])

    def _joins(self, left: _Options, right: _Options, units: int, span: int) -> Iterator[Option]:
        for pair in itertools.product(left.by_rule, right.by_rule):
            x, y = pair
            state, copies = rule.product(x.state, y.state, units)
            bits = x.bits + y.bits + math.log2(copies)
            yield Option(state, bits, x.work + y.work, ("join",), pair)
        fewer = min(len(left.cores), len(right.cores), math.isqrt(_MOST_PAIRS))
        most, pairs = _MOST_PAIRS // max(fewer, 1), self._cells // units
        for pair in itertools.product(left.cores[:most], right.cores[:most]):
            x, y = pair
            pending = x.state.pending_bits + y.state.pending_bits
            is_signed = x.state.is_signed or y.state.is_signed
            for a, b in _joint_sizes(x.state.a * y.state.a, x.state.b * y.state.b, span, pairs):
                work = x.work + y.work + a * b * units * (units + max(a, b))
                sizes = CoreSizes(a, b, pending, is_signed)
                yield Option(sizes, x.bits + y.bits, work, ("join", a, b), pair)

    def _tidied(
        self, options: Iterable[Option], units: int, span: int, is_narrowest: bool
    ) -> _Options:
        """The options that are worth keeping, once they are peeled and turned into other kinds."""
        by_rule, cores = [], []
        for option in options:
            if isinstance(option.state, CoreSizes):
                cores.append(_peeled(option, units, span) if is_narrowest else option)
            else:
                by_rule.append(option)
        # A core that was made smaller in order to be peeled must last until it is.
        prune = best_cores if is_narrowest else best_of_each_size
        cores = prune(cores)
        from_cores = [x for option in cores if (x := _by_rule(option, units, span))]
        by_rule += self._rehearsed(from_cores, by_rule) if self._rehearsal else from_cores
        known = best_known([x for x in by_rule if isinstance(x.state, Known)])
        settled = [x for x in by_rule if isinstance(x.state, Settled)]
        for option in known:
            side, dimension = option.state
            if dimension == units and side != BOTH_SIDES:
                settled.append(option.then(rule.POSITIVE, ("settle",)))
                if units**2 <= self._cells:
                    cores.append(option.then(CoreSizes(*_sided(side, units, 1)), ("open",)))
        settled = best_settled(settled)
        for option in settled.copy():
            if option.state.most < option.state.blocks:
                settled.append(option.then(rule.focused(option.state), ("focus",)))
        return _Options(known + settled, prune(cores))

    def _rehearsed(self, expected: list[Option], certain: list[Option]) -> list[Option]:
        """What the cores really give. Only those that promise more than the rule are computed."""
        assert self._rehearsal is not None
        known = best_known([x for x in certain + expected if isinstance(x.state, Known)])
        promising = {id(option) for option in known}
        return [
            self._rehearsal.corrected(option)
            for option in expected
            if id(option) in promising or isinstance(option.state, Settled)
        ]


def _sided(side: int, own: int, other: int) -> tuple[int, int]:
    return (own, other) if side == SIDE_A else (other, own)


@functools.lru_cache(maxsize=1 << 14)
def _joint_sizes(a: int, b: int, span: int, pairs: int) -> set[tuple[int, int]]:
    """The sizes worth giving a product: all it has, all that fit, or what can be peeled."""
    whole = min(a, b * span), min(b, a * span)
    found = {whole} if whole[0] * whole[1] <= pairs else set()
    for side, own, other in ((SIDE_A, a, b), (SIDE_B, b, a)):
        peeled = max(1, min(other, own // span, math.isqrt(pairs // span)))
        if (kept := min(own, peeled * span, pairs)) > 0:
            found.add(_sided(side, kept, peeled))
        if whole not in found and 1 < (room := pairs // whole[side]) < whole[side]:
            found.add(_sided(side, whole[side], room))
    return found


def _peeled(option: Option, units: int, span: int) -> Option:
    """The option after a peel, if that loses nothing and leaves a smaller core."""
    a, b, pending, is_signed = option.state
    own, other, side = (a, b, SIDE_A) if a >= b else (b, a, SIDE_B)
    if own < other * span or (other == 1 and own <= units):
        return option
    bits = math.log2(other)
    pending = 0.0 if span == units else pending + bits
    sizes = CoreSizes(*_sided(side, min(own, units), 1), pending, is_signed)
    return option.then(sizes, ("peel", side), bits, own * (other * span) ** 2)


def _by_rule(option: Option, units: int, span: int) -> Option | None:
    """A core that at most one side reads, as a state of the rule."""
    a, b, pending, is_signed = option.state
    if min(a, b) > 1:
        return None
    dimension = min(a * b, span)
    if dimension == 1 < units:
        # Without signs, the rule reaches the same state, and knows its zeros.
        return option.then(Settled(True), ("settle",), -pending) if is_signed else None
    known = Known(SIDE_A if a >= b else SIDE_B, dimension)
    return option.then(known, ("know",), 0.0 if dimension == units else -pending, units**3)


def _bits_at_root(state: Any) -> float:
    return math.log2(
        min(state.a, state.b) if isinstance(state, CoreSizes) else rule.rank_at_root(state)
    )
