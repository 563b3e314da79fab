"""Grow a circuit from the root down, taking only steps that keep its promised properties.

At each choice the first option is the plainest, as that is what Hypothesis shrinks towards.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, partial
from typing import Any, TypeAlias, TypeVar

from hypothesis import strategies as st

from circuitcheck.ir.circuit import NodeType
from circuitcheck.ir.variables import Variables
from circuitcheck.ir.vtree import Vtree
from circuitcheck.strategies.over_variables import cuts

T = TypeVar("T")
Region: TypeAlias = tuple[str, ...]

# The first few make ties and cancellations common. The primes make ranks generic.
_WEIGHTS = ("1", "2", "0", "3", "1/2", "1", "5", "7", "11", "1/13", "17/19", "1000")
_SIGNED_WEIGHTS = ("1", "-1", *_WEIGHTS[1:], "-1", "-1", "-2", "-1/2")
# After this many steps nothing branches any more, which keeps a circuit on many variables small.
_STEPS = 60


@dataclass(frozen=True)
class Promises:
    smooth: bool
    decomposable: bool
    deterministic: bool
    normalised: bool
    signed: bool
    max_terms: int
    vtree: Vtree | None


@dataclass(frozen=True, eq=False)
class Gate:
    """A node that is not yet in a builder, so that a parent can still take its factors."""

    type: NodeType
    children: Sequence[Gate] = ()
    weights: Sequence[Fraction] = ()
    variable: str = ""
    value: int = 0


class Grower:
    """Each method takes a region: the variables that its result may read, or if smooth must."""

    def __init__(self, draw: st.DrawFn, variables: Variables, promises: Promises) -> None:
        self._draw, self._variables, self._promises = draw, variables, promises
        self._splits = _splits(promises.vtree) if promises.vtree else None
        self._made: defaultdict[Region, list[Gate]] = defaultdict(list)
        self._steps = 0
        self._waiting: list[Callable[[], Any]] = []
        self._next = _calls(self._waiting)

    def root(self) -> Gate:
        vtree = self._promises.vtree
        return self._node(vtree.leaves if vtree else self._variables.names)

    def _node(self, region: Region) -> Gate:
        made = self._made[region]
        is_full = len(made) >= self._promises.max_terms or self._is_spent()
        # Drawn even where it decides nothing, so that deleting one node leaves the others alone.
        shared = self._index(8)
        if made and (is_full or shared > 5):
            return made[shared % len(made)]
        gate = self._together(self._new_node, region)
        made.append(gate)
        return gate

    def _new_node(self, region: Region) -> Gate:
        self._steps += 1
        if self._promises.deterministic or self._chance(5):
            gate = self._sum(self._some(self._exclusive(region)))
        else:
            terms: list[Gate] = []
            while (term := self._together(self._another_term, region, terms)) is not None:
                terms.append(term)
            gate = self._sum(terms)
        if not self._promises.decomposable and self._chance(5) and not self._is_spent():
            self._made[region].append(gate)  # so that it can be its own second factor
            gate = Gate("product", [gate, self._node(self._part(region))])
        return gate

    def _another_term(self, region: Region, terms: list[Gate]) -> Gate | None:
        # Every term starts with this draw, so that the shrinker can delete any one of them.
        stops = self._index(6) < (3 if len(terms) > 1 or len(region) == 1 else 1)
        if terms and (stops or len(terms) >= self._promises.max_terms or self._is_spent()):
            return None
        return self._term(region)

    def _term(self, region: Region) -> Gate:
        if not self._promises.smooth and self._chance(5):
            return self._smaller(region)
        if len(region) == 1:
            values = range(self._variables[region[0]])
            is_dense = self._index(3)
            return self._leaf(region[0], values if is_dense else [self._index(len(values))])
        left, right = self._split(region)
        return self._product(self._node(left), self._node(right))

    def _exclusive(self, region: Region) -> list[Gate]:
        """Up to `max_terms` nodes of which no two are non-zero together."""
        most = 1 if self._is_spent() else self._promises.max_terms
        if len(region) == 1:
            groups: defaultdict[int, list[int]] = defaultdict(list)
            size = self._variables[region[0]]
            count = min(most, size, 1 + self._index(2 * size))
            for value in range(size):  # the first values seed the groups, and others join or not
                groups[value if value < count else self._index(2 * count) - 1].append(value)
            turn = self._index(size)
            return [
                self._leaf(region[0], [(value + turn) % size for value in groups[group]])
                for group in range(count)
            ]
        sides = self._split(region)
        first, second = sides[::-1] if self._chance(3) else sides
        primes = self._together(self._exclusive, first)
        if self._chance(3):
            subs = self._together(self._exclusive, second)
            terms = [self._product(prime, sub) for prime in primes for sub in subs]
        else:
            terms = [self._together(self._guarded, prime, second) for prime in primes]
        if len(terms) > most or self._chance(4):
            # A sum of some of them still excludes the others, and need not be a rectangle.
            terms = self._draw(st.permutations(terms))
            count = max(min(2, most, len(terms)), -(-len(terms) // self._promises.max_terms))
            terms = [self._sum(self._some(terms[i::count])) for i in range(min(count, most))]
        return terms

    def _some(self, terms: list[Gate]) -> list[Gate]:
        """Exclusive terms are drawn together, so the shrinker needs this way to drop one."""
        return [term for term in terms if self._index(12)] or terms[:1]

    def _guarded(self, prime: Gate, region: Region) -> Gate:
        if not self._promises.smooth and self._chance(4):
            return prime
        return self._product(prime, self._node(region))

    def _smaller(self, region: Region) -> Gate:
        """A node that leaves out some of the region, or a constant, which leaves out all."""
        if len(region) > 1 and not self._chance(4):
            return self._node(self._split(region)[self._index(2)])
        if not self._promises.normalised and self._chance(6):
            return Gate("sum")
        return Gate("product")

    def _leaf(self, name: str, values: Sequence[int]) -> Gate:
        if len(values) == 1:
            return Gate("indicator", variable=name, value=values[0])
        weight_of = dict(zip(values, self._weights(len(values)), strict=True))
        weights = [weight_of.get(value, Fraction(0)) for value in range(self._variables[name])]
        return Gate("categorical", weights=weights, variable=name)

    def _sum(self, terms: list[Gate]) -> Gate:
        if len(terms) == 1 and not self._chance(6):
            return terms[0]
        return Gate("sum", terms, self._weights(len(terms)))

    def _product(self, left: Gate, right: Gate) -> Gate:
        if self._chance(4) and right.type == "product":
            return Gate("product", [left, *right.children])
        return Gate("product", [left, right])

    def _weights(self, count: int) -> list[Fraction]:
        weights = [self._draw(_weights(self._promises.signed)) for _ in range(count)]
        if not self._promises.normalised:
            return weights
        weights[0] += not sum(weights)
        total = sum(weights)
        return [weight / total for weight in weights]

    def _split(self, region: Region) -> tuple[Region, Region]:
        if self._splits is not None:
            return self._splits[region]
        left = region[:1] if len(region) == 2 else self._draw(_proper_cuts(region))
        return left, tuple(name for name in region if name not in left)

    def _part(self, region: Region) -> Region:
        return region if len(region) == 1 or self._chance(2) else self._split(region)[0]

    def _is_spent(self) -> bool:
        return self._steps > _STEPS

    def _index(self, count: int) -> int:
        return self._draw(_indices(count))

    def _chance(self, one_in: int) -> bool:
        return self._index(one_in) == one_in - 1

    def _together(self, step: Callable[..., T], *arguments: object) -> T:
        """Run `step` as one draw. The shrinker can then delete it, or swap it for one inside it."""
        self._waiting.append(partial(step, *arguments))
        result: T = self._draw(self._next)
        return result


@st.composite
def _calls(draw: st.DrawFn, waiting: list[Callable[[], Any]]) -> Any:
    _ = draw  # the steps use the outer one, but Hypothesis warns if this goes unmentioned
    return waiting.pop()()


def _splits(vtree: Vtree) -> dict[Region, tuple[Region, Region]]:
    splits: dict[Region, tuple[Region, Region]] = {}
    stack: list[Region] = []
    for name in vtree.postorder:
        if name is None:
            right, left = stack.pop(), stack.pop()
            splits[left + right] = left, right
        stack.append(left + right if name is None else (name,))
    return splits


# Making a strategy costs more than drawing from it, so each is made once.
@cache
def _indices(count: int) -> st.SearchStrategy[int]:
    return st.sampled_from(range(count))


@cache
def _weights(signed: bool) -> st.SearchStrategy[Fraction]:
    return st.sampled_from(list(map(Fraction, _SIGNED_WEIGHTS if signed else _WEIGHTS)))


@cache
def _proper_cuts(region: Region) -> st.SearchStrategy[Region]:
    return cuts(region, proper=True)
