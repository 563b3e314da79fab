"""A decomposable circuit with weights of any sign, in floats: its marginals, and draws from it.

With signs, a draw cannot walk down from the root, so it takes one variable after another from its
conditional marginal. The circuit is affine in a variable's indicators, and the derivatives with
respect to them give that marginal. A block's derivative does not depend on the variables that it
reads. So if each scope is a run of the order, all the variables together take one pass each way.
"""

from __future__ import annotations

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np

from circuitcheck.engine.floating.blocks import Block, Map, blocks_of
from circuitcheck.engine.floating.scaled import ONE, Scaled, ScaledArithmetic
from circuitcheck.engine.floating.tensors import scaled
from circuitcheck.engine.numbers import ScaledFloat
from circuitcheck.ir.arrays import Indices
from circuitcheck.ir.circuit import Circuit
from circuitcheck.limits import Budget

Chooser = Callable[[int, Scaled], Indices]
"""Picks a value in each lane, from a variable and the mean outputs at [its value, lane]."""

_ARITHMETIC = ScaledArithmetic(is_signed=True)
_UNIT_ROUNDOFF = 2.0**-53
_FLOATS_PER_BLOCK, _LIVE_FLOATS = 1 << 19, 1 << 25
_MOST_LANES = 1 << 14
_LOOSE = -400  # two arrays whose `low` is above this can be multiplied as they are


class SignedPass:
    """The circuit with each variable uniform. `order` has the variables that it reads."""

    def __init__(self, circuit: Circuit, budget: Budget) -> None:
        self.blocks = blocks = blocks_of(circuit, budget)
        self.parents: list[list[tuple[int, int]]] = [[] for _ in blocks]
        """For each block, those that read it, with the place of the map."""
        for number, block in enumerate(blocks):
            for place, used in enumerate(block.maps):
                self.parents[used.source].append((number, place))
        self.order = _widest_first(blocks)
        self.block_of = {block.variable: number for number, block in enumerate(blocks)}
        self.scopes = _scopes(blocks, {variable: i for i, variable in enumerate(self.order)})
        """As bit masks over the places in `order`."""
        self.skipped = 0
        """The same for the variables that some term of a sum does not read."""
        for block, scope in zip(blocks, self.scopes, strict=True):
            for used in () if block.is_product else block.maps:
                self.skipped |= scope ^ self.scopes[used.source]
        self.means: list[Scaled] = []
        for block in budget.through("evaluating the circuit", blocks, every=16):
            self.means.append(_value(block, self.means.__getitem__))
        self._unfixed = _State(self)

    def root(self) -> ScaledFloat:
        return self.means[-1].item()

    def rounding(self, budget: Budget) -> ScaledFloat:
        """An estimate of the error of `root`, to first order.

        Each block's own rounding is weighed by the root's derivative. The bound that holds to all
        orders takes every weight's absolute value, and says nothing about a long chain.
        """
        total = _zeros(1)
        for number in budget.through("estimating the rounding", range(len(self.blocks))[::-1], 16):
            block = self.blocks[number]
            sizes = _value(block, lambda source: _absolute(self.means[source]), is_absolute=True)
            effects = _ARITHMETIC.times(_absolute(self._unfixed.adjoint(number)), sizes)
            terms = sum(self.blocks[used.source].units for used in block.maps)
            roundings = 8 + math.sqrt(terms)  # those of a long sum mostly cancel
            total = _ARITHMETIC.plus(total, _total(effects, roundings * _UNIT_ROUNDOFF))
        return total.item()

    def outputs_at(self, place: int) -> Scaled:
        """The mean output at each value of the variable at a place in `order`."""
        return self._unfixed.outputs_at(place)

    @functools.cached_property
    def lanes(self) -> int:
        """How many draws to make at once."""
        live = np.zeros(len(self.order) + 2)
        for number, scope in enumerate(self.scopes):
            # What reads just the first variables has no lanes until all of those are drawn.
            is_shared = scope & (scope + 1) == 0 and not self.skipped
            start = scope.bit_length() if is_shared else (scope & -scope).bit_length()
            ends = (self.scopes[parent].bit_length() for parent, _ in self.parents[number])
            live[start] += 2 * self.blocks[number].units
            live[max(ends, default=start) + 1] -= 2 * self.blocks[number].units
        widest = max(max([b.units, *(used.size for used in b.maps)]) for b in self.blocks)
        lanes = min(max(_FLOATS_PER_BLOCK // widest, 16), _LIVE_FLOATS // live.cumsum().max())
        return int(np.clip(lanes, 1, _MOST_LANES))

    def draw(self, choose: Chooser, budget: Budget) -> None:
        """Fix each variable in turn, in as many lanes as `choose` gives values for."""
        state = _State(self)
        for place, variable in enumerate(budget.through("drawing", self.order, every=1)):
            state.fix(choose(variable, state.outputs_at(place)))


class _State:
    """The blocks' values and derivatives while the variables are fixed in order.

    Both are computed on demand, and dropped as soon as they are out of date or of no more use.
    """

    def __init__(self, start: SignedPass) -> None:
        self._pass, self._blocks, self._fixed = start, start.blocks, 0
        self._values = dict(enumerate(start.means))
        self._adjoints: dict[int, Scaled] = {}
        self._expiring: dict[int, list[int]] = defaultdict(list)
        self._readers = [len(parents) for parents in start.parents]
        self._ending: dict[int, list[int]] = defaultdict(list)
        for number, scope in enumerate(start.scopes):
            self._ending[scope.bit_length()].append(number)

    def outputs_at(self, place: int) -> Scaled:
        slopes = self.adjoint(self._pass.block_of[self._pass.order[place]])
        if not self._pass.skipped >> place & 1:
            return slopes
        mean = _total(slopes, -1 / len(slopes.values))
        return _ARITHMETIC.plus(slopes, _ARITHMETIC.plus(self.value(len(self._blocks) - 1), mean))

    def fix(self, chosen: Indices) -> None:
        """Give the next variable a value in each lane."""
        own = self._pass.block_of[self._pass.order[self._fixed]]
        waiting = [own]
        while waiting:
            if self._values.pop(number := waiting.pop(), None) is not None:
                waiting += [parent for parent, _ in self._pass.parents[number]]
        indicators = np.arange(self._blocks[own].units)[:, None] == chosen
        self._values[own] = Scaled.plain(indicators.astype(np.float64))
        for number in self._expiring.pop(self._fixed, ()):
            del self._adjoints[number]
        self._fixed += 1
        for number in self._ending[self._fixed]:
            self.value(number)
            for used in self._blocks[number].maps:
                self._readers[used.source] -= 1
                if not self._readers[used.source]:
                    del self._values[used.source]

    def value(self, number: int) -> Scaled:
        def compute(own: int) -> Scaled:
            return _value(self._blocks[own], self._values.__getitem__)

        def sources(own: int) -> list[int]:
            return [used.source for used in self._blocks[own].maps]

        return _on_demand(number, self._values, sources, compute)

    def adjoint(self, number: int) -> Scaled:
        """The derivative of the root with respect to each unit of a block."""

        def parents(own: int) -> list[int]:
            return [parent for parent, _ in self._pass.parents[own]]

        return _on_demand(number, self._adjoints, parents, self._from_parents)

    def _from_parents(self, number: int) -> Scaled:
        terms = []
        for parent, place in self._pass.parents[number]:
            block, above = self._blocks[parent], self._adjoints[parent]
            if block.is_product and len(block.maps) == 2:
                other = block.maps[1 - place]
                above = _ARITHMETIC.times(above, _mapped(other, self.value(other.source)))
            terms.append(_mapped(block.maps[place], above, is_backward=True))
        # It holds until a variable is fixed that the block does not read.
        later = self._pass.scopes[number] >> self._fixed
        self._expiring[self._fixed + (~later & (later + 1)).bit_length() - 1].append(number)
        return functools.reduce(_ARITHMETIC.plus, terms) if terms else ONE


def _on_demand(
    goal: int,
    known: dict[int, Scaled],
    needs: Callable[[int], Iterable[int]],
    compute: Callable[[int], Scaled],
) -> Scaled:
    """Fill in `known` as far as the goal needs, without recursion."""
    waiting = [goal]
    while waiting:
        if (number := waiting[-1]) in known:
            waiting.pop()
        elif missing := [other for other in needs(number) if other not in known]:
            waiting += missing
        else:
            known[number] = compute(number)
    return known[goal]


def _value(block: Block, value_of: Callable[[int], Scaled], is_absolute: bool = False) -> Scaled:
    if block.variable >= 0:
        return Scaled.plain(np.full((block.units, 1), 1 / block.units), -block.units.bit_length())
    if not block.maps:
        return Scaled.plain(np.ones((block.units, 1))) if block.is_product else _zeros(block.units)
    parts = (_mapped(used, value_of(used.source), is_absolute=is_absolute) for used in block.maps)
    return functools.reduce(_ARITHMETIC.times if block.is_product else _ARITHMETIC.plus, parts)


def _mapped(
    used: Map, x: Scaled, *, is_backward: bool = False, is_absolute: bool = False
) -> Scaled:
    if (apply := used.backward if is_backward else used.forward) is None:
        return x
    weights = ONE
    if used.tensor is not None:
        weights = scaled(used.tensor, used.tensor.values[:, used.columns or slice(None)])
    sums = _ARITHMETIC.linear(apply, _absolute(weights) if is_absolute else weights, x, used.size)
    return _measured(sums) if sums.low < _LOOSE else sums


def _measured(x: Scaled) -> Scaled:
    """With the true range of its floats. Each signed sum widens the bounds by all that could
    cancel, which would soon ask for rescaling, and that costs far more than this look."""
    sizes = np.abs(x.values)
    largest = float(sizes.max()) or 1.0
    least = float(sizes.min()) or float(sizes.min(where=sizes > 0, initial=largest))
    return x._replace(low=math.frexp(least)[1] - 1, high=math.frexp(largest)[1])


def _total(x: Scaled, factor: float) -> Scaled:
    """The sum of the units, times a factor."""
    exponent = math.frexp(factor)[1]
    scale = Scaled.plain(np.full((1, 1), factor), exponent - 1, exponent)
    total = _ARITHMETIC.totals(lambda values: values.sum(axis=0, keepdims=True), x, len(x.values))
    return _ARITHMETIC.times(total, scale)


def _absolute(x: Scaled) -> Scaled:
    return x._replace(values=np.abs(x.values))


def _zeros(units: int) -> Scaled:
    return Scaled.plain(np.zeros((units, 1)))


def _scopes(blocks: list[Block], places: dict[int, int]) -> list[int]:
    scopes: list[int] = []
    for block in blocks:
        scope = 1 << places[block.variable] if block.variable >= 0 else 0
        for used in block.maps:
            scope |= scopes[used.source]
        scopes.append(scope)
    return scopes


def _widest_first(blocks: list[Block]) -> list[int]:
    """The variables, depth first. Going into the larger scope first keeps few blocks in memory."""
    places = {block.variable: block.variable for block in blocks}
    sizes = [scope.bit_count() for scope in _scopes(blocks, places)]
    order, seen, waiting = [], set(), [len(blocks) - 1]
    while waiting:
        if (number := waiting.pop()) not in seen:
            seen.add(number)
            if blocks[number].variable >= 0:
                order.append(blocks[number].variable)
            waiting += sorted((used.source for used in blocks[number].maps), key=sizes.__getitem__)
    return order
