"""Cores that are computed while a pass is planned, where their sizes do not foretell their ranks.

With many zeros, a core can fall short of its plan. The steps above it then count on a dimension
that is not there, and the whole bound may be lost. So a core is tried before the rule takes over.
"""

from __future__ import annotations

import math
from typing import Any

from circuitcheck.limits import MAX_CORE_CELLS
from circuitcheck.rank.peeling.cores import Core
from circuitcheck.rank.peeling.machine import Machine
from circuitcheck.rank.peeling.options import CoreSizes, Option


class Rehearsal:
    """Takes the steps of options on a machine of its own, and remembers the latest cores."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        # By the option's id. Holding the option keeps that from being reused.
        self._cores: dict[int, tuple[Option, Core, float]] = {}
        self._cells = 0

    def corrected(self, option: Option) -> Option:
        """An option that turns a core into a state of the rule, with what that really gives."""
        results: list[tuple[Any, float]] = []  # a state, and the bits of its copies
        stack = [(option, False)]
        while stack:
            current, has_inputs = stack.pop()
            if has_inputs:
                first = len(results) - len(current.inputs)
                results[first:] = [self._outcome(current, results[first:])]
            elif id(current) in self._cores:
                results.append(self._cores[id(current)][1:])
            elif current is option or isinstance(current.state, CoreSizes):
                stack.append((current, True))
                stack += [(below, False) for below in reversed(current.inputs)]
            else:
                results.append((current.state, current.bits))
        ((state, bits),) = results
        return option._replace(state=state, bits=bits)

    def _outcome(self, option: Option, inputs: list[tuple[Any, float]]) -> tuple[Any, float]:
        state, copies = self._machine.try_out(option.step, [state for state, _ in inputs])
        bits = math.log2(copies) + sum(bits for _, bits in inputs)
        if isinstance(state, Core):
            self._cores[id(option)] = option, state, bits
            self._cells += state.values.size
            while self._cells > MAX_CORE_CELLS:
                self._cells -= self._cores.pop(next(iter(self._cores)))[1].values.size
        return state, bits
