"""The ways in which a subtree can be reduced, and which of them are worth keeping."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from circuitcheck.rank.peeling.machine import Step
from circuitcheck.rank.peeling.rule import Settled

_MOST_KNOWN, _MOST_CORES = 4, 40
_DIGITS = 7  # of a number of bits; past them, two sums of logarithms differ only by rounding


class CoreSizes(NamedTuple):
    """What stands for a core in a plan."""

    a: int
    b: int
    pending_bits: float = 0.0
    is_signed: bool = False


class Option(NamedTuple):
    """A state of a subtree, with the step that makes it from the states of `inputs`."""

    state: Any  # `Known`, `Settled` or `CoreSizes`
    bits: float  # of the number of copies, with those that are pending
    work: float  # in multiply-adds
    step: Step
    inputs: tuple[Option, ...] = ()

    def then(self, state: Any, step: Step, bits: float = 0.0, work: float = 0.0) -> Option:
        return Option(state, self.bits + bits, self.work + work, step, (self,))

    def steps(self) -> list[Step]:
        """All that lead to it, each after those of its inputs."""
        backwards, stack = [], [self]
        while stack:
            option = stack.pop()
            backwards.append(option.step)
            stack += option.inputs
        return backwards[::-1]


def merit(bits_of: Callable[[Any], float]) -> Callable[[Option], tuple[float, float]]:
    """A key that prefers more bits, with those that the state holds, and then less work."""
    return lambda option: (round(option.bits + bits_of(option.state), _DIGITS), -option.work)


def best_known(options: list[Option]) -> list[Option]:
    """For each side, those that no other beats in both copies and dimension."""
    kept: dict[int, list[Option]] = {}
    options.sort(key=lambda x: (-x.state.dimension, -round(x.bits, _DIGITS), x.work))
    for option in options:
        rivals = kept.setdefault(option.state.side, [])
        if option.state.dimension and (not rivals or option.bits > rivals[-1].bits + 10**-_DIGITS):
            rivals.append(option)
    key = merit(lambda state: math.log2(state.dimension))
    return [
        option
        for rivals in kept.values()
        for option in rivals[:1] + sorted(rivals[1:], key=key, reverse=True)[: _MOST_KNOWN - 1]
    ]


def best_settled(options: list[Option]) -> list[Option]:
    """The best for one unit, for most units and for all of them, with signs and without."""
    kept: dict[int, Option] = {}
    options = [option for option in options if option.state.most]
    for rivals in (options, [option for option in options if not option.state.is_signed]):
        has_zeros = any(option.state.counts is not None for option in rivals)
        for bits_of in (_of_best_unit, _of_most_units, _of_all_units)[: 3 if has_zeros else 1]:
            if rivals:
                best = max(rivals, key=merit(bits_of))
                kept[id(best)] = best
    return list(kept.values())


def _of_best_unit(state: Settled) -> float:
    return math.log2(state.most)


def _of_most_units(state: Settled) -> float:
    """Zeros cost a known vector its dimensions, once for each of the few steps to its partner."""
    if state.counts is None:
        return math.log2(state.blocks)
    share = math.log2(state.counts.sum()) - math.log2(state.blocks * len(state.counts))
    return math.log2(state.blocks) + 4 * share


def _of_all_units(state: Settled) -> float:
    """Some option must keep every unit that can be kept, or a sibling might leave none."""
    if state.counts is None:
        return math.log2(state.blocks)
    live = state.counts[state.counts > 0]
    return math.log2(live.min()) - 1e6 * (len(state.counts) - len(live))


def best_of_each_size(options: list[Option]) -> list[Option]:
    best: dict[tuple[int, int], Option] = {}
    for option in options:
        rival = best.setdefault(option.state[:2], option)
        lead = option.bits - rival.bits
        if lead > 10**-_DIGITS or (lead > -(10**-_DIGITS) and option.work < rival.work):
            best[option.state[:2]] = option
    return list(best.values())


def best_cores(options: list[Option]) -> list[Option]:
    """Those that no other beats in copies and in both sizes. The one-sided ones come first."""
    kept: list[Option] = []
    for option in sorted(
        best_of_each_size(options), key=lambda x: (-x.bits, -x.state.a * x.state.b)
    ):
        a, b = option.state[:2]
        # A one-sided core can turn into a state of the rule, so only such a one beats it.
        rivals = (x.state for x in kept if min(a, b) > 1 or min(x.state[:2]) == 1)
        if a == b == 1 or not any(rival.a >= a and rival.b >= b for rival in rivals):
            kept.append(option)
    kept.sort(key=lambda x: (min(x.state[:2]) > 1, -x.bits - math.log2(x.state.a * x.state.b) / 2))
    return kept[:_MOST_CORES]
