"""Compile clauses from the root of an elimination tree down, with propagation and a cache.

Once a variable's ancestors have values, no clause joins two of its subtrees, and what is left of
the formula in a subtree depends only on the clauses that enter it. The result is the diagram that
pysdd would reach from the leaves up, without the large partial results on the way there.

A hidden variable gets no leaf. If the shown variables define it, its two branches have disjoint
supports, and are added. Any other hidden variable has no shown one that depends on it below it,
so its first branch that has a model stands for both.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from circuitcheck._jit import compiled, worth_compiling
from circuitcheck.compiler.jobs import Candidate, Job
from circuitcheck.ir.arrays import Int64s, offsets_of
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.graph import INDICATOR, PRODUCT, SUM
from circuitcheck.ir.graph_builder import GraphBuilder
from circuitcheck.ir.variables import Variables
from circuitcheck.limits import MAX_WORKING_BYTES, Budget

_FALSE, _TRUE, _UNKNOWN = 0, 1, -1
_NONE = -1
_STAGE = "preparing the search"
_SHOWN, _SUMMED, _QUANTIFIED = range(3)
_MOST_KEY_ITEMS = 1 << 22
MOST_PAIRS = MAX_WORKING_BYTES // 256
_WORK_PER_STEP = 1 << 22
_INTERPRETED_WORK = 1 << 15  # per step; each unit takes a tenth of a microsecond or two
_DEPTH, _RESULT, _TRAIL, _COUNT, _HASHED, _WORK = range(6)


class Search:
    """One vtree, in which each clause lies on a path. `advance` may be called again and again.

    Cache keys and results are all pairs of numbers, which one hash table makes unique. The
    hidden variables that are not `defined` must lie below the others in the elimination tree.
    """

    def __init__(
        self, job: Job, defined: Collection[int], candidate: Candidate, budget: Budget
    ) -> None:
        self.candidate, self._variables = candidate, job.variables
        self._roles = np.full(job.variables + 1, _SHOWN)
        self._roles[list(job.hidden)] = _QUANTIFIED
        self._roles[list(defined)] = _SUMMED
        self._tree = _steps(candidate.postorder)
        keys = _keys(job, *self._tree, budget)
        self.is_stuck = keys is None
        rows = [
            [2 * abs(x) + (x > 0) for x in clause] for clause in budget.through(_STAGE, job.clauses)
        ]
        holding: list[list[int]] = [[] for _ in range(2 * job.variables + 2)]
        for number, row in enumerate(budget.through(_STAGE, rows)):
            for literal in row:
                holding[literal].append(number)
        self._fixed = (
            self._roles,
            *map(np.array, self._tree),
            *_ragged(rows),
            *_ragged(holding),
            *_ragged(keys or []),
        )
        steps = len(self._tree[0])
        self._frames = np.zeros(5 * (steps + 1), np.int64)
        self._frames[0] = steps - 1
        self._scratch = [
            np.zeros(size, np.int64) for size in (len(holding), len(holding), len(rows), len(rows))
        ]
        self._margin = max(map(len, keys or [[]])) // 30 + 4
        self._pairs = np.zeros(3 * 1024, np.int64)
        self._table = np.zeros(0, np.int32)
        self._state = np.array([0, _UNKNOWN, 0, 2, 2, 0])

    @property
    def work(self) -> int:
        return int(self._state[_WORK])

    @property
    def size(self) -> int:
        return int(self._state[_COUNT])

    def advance(self) -> bool:
        """Work for a moment, and tell whether the search is over."""
        if 3 * (self.size + self._margin) >= len(self._pairs) or not len(self._table):
            capacity = 1 << (self.size + self._margin + 256).bit_length()
            if capacity > MOST_PAIRS:
                self.is_stuck = True
                return False
            known, self._pairs = self._pairs[: 3 * self.size], np.zeros(3 * capacity, np.int64)
            self._pairs[: len(known)] = known
            self._table, self._state[_HASHED] = np.zeros(2 * capacity, np.int32), 2
        arrays = (*self._fixed, *self._scratch, self._frames, self._pairs, self._table, self._state)
        if worth_compiling((self.work + _INTERPRETED_WORK) / 20):
            _compiled_search(self.work + _WORK_PER_STEP, self._margin, *arrays)
        else:
            _search(self.work + _INTERPRETED_WORK, self._margin, *(a.data for a in arrays))
        return bool(self._state[_DEPTH] < 0)

    def circuit(self) -> Circuit | None:
        """The result of a search that is over, or None if there is no model."""
        if (root := int(self._state[_RESULT])) == _FALSE:
            return None
        tags, seconds, _ = self._pairs[: 3 * self.size].reshape(-1, 3).T
        ids = np.flatnonzero(tags > 0)
        firsts, steps = np.divmod(tags[ids] - 1, len(self._tree[0]))
        decided, halves = np.array(self._tree[0])[steps], np.stack([firsts, seconds[ids]], axis=1)

        draft, literals = GraphBuilder(), np.arange(2 * self._variables)
        draft.extend(INDICATOR, np.ones_like(literals), literals % 2, variables=literals // 2)
        nodes = np.zeros(self.size, np.int64)
        nodes[_TRUE] = draft.product([])
        nodes[ids] = len(draft) + np.arange(len(ids))
        is_live = halves != _FALSE
        is_element = is_live & ((decided > 0) & (self._roles[decided] == _SHOWN))[:, None]
        elements = (2 * decided[:, None] - 2 + np.arange(2)) << 32 | nodes[halves]
        elements, which = np.unique(elements[is_element], return_inverse=True)
        children = nodes[halves]
        children[is_element] = len(draft) + len(ids) + which
        draft.extend(np.where(decided > 0, SUM, PRODUCT), is_live.sum(axis=1), children[is_live])
        draft.pairs(elements >> 32, elements & 0xFFFFFFFF)
        return draft.circuit(int(nodes[root]), Variables(self._variables))


def _ragged(rows: Sequence[Sequence[int]]) -> tuple[Int64s, Int64s]:
    entries = np.array([entry for row in rows for entry in row], np.int64)
    return offsets_of(np.array(list(map(len, rows)), np.int64)), entries


def _steps(postorder: Sequence[int | None]) -> tuple[list[int], list[int], list[int]]:
    """For each step: the variable that it decides, or 0 if it splits; and the steps below it.

    A decision has only a right step, or none.
    """
    variables, lefts, rights, stack = list[int](), list[int](), list[int](), list[int]()
    for token in postorder:
        right, left = (_NONE, _NONE) if token else (stack.pop(), stack.pop())
        if not token and rights[left] == _NONE:  # a lone variable is decided above its sibling
            token, left = variables[left], _NONE
        stack.append(len(variables))
        variables.append(token or 0)
        lefts.append(left)
        rights.append(right)
    return variables, lefts, rights


def _keys(
    job: Job, variables: list[int], lefts: list[int], rights: list[int], budget: Budget
) -> list[list[int]] | None:
    """For each decision, the variables (above 0) and clauses (inverted) that its key is made of.

    They are the clauses that enter its subtree, and their variables there. A clause with one such
    variable is satisfied by then, through propagation if not before.
    """
    step_of = {variable: step for step, variable in enumerate(variables)}
    above = [_NONE] * len(variables)  # the nearest decision
    for step in range(len(variables) - 1, -1, -1):
        for child in (lefts[step], rights[step]):
            if child != _NONE:
                above[child] = step if variables[step] else above[step]
    keys: list[list[int]] = [[] for _ in variables]
    reach, room = dict[int, int](), _MOST_KEY_ITEMS
    spans = []
    for number, scope in enumerate(budget.through(_STAGE, job.scopes)):
        steps = sorted(step_of[variable] for variable in scope)
        for step in steps[:-1]:
            reach[step] = max(reach.get(step, 0), steps[-1])
        spans += [(~number, steps[1], steps[-1])] if len(steps) > 2 else []
    for item, step, top in [*spans, *((variables[s], s, top) for s, top in reach.items())]:
        budget.step(_STAGE)
        while step != top:
            keys[step].append(item)
            step, room = above[step], room - 1
        if room < 0:
            return None
    return keys


def _search(
    most_work: int,
    margin: int,
    roles: Any,
    variables: Any,
    lefts: Any,
    rights: Any,
    clause_offsets: Any,
    clause_literals: Any,
    holding_offsets: Any,
    holding: Any,
    key_offsets: Any,
    key_items: Any,
    is_true: Any,
    trail: Any,
    true_counts: Any,
    false_counts: Any,
    frames: Any,
    pairs: Any,
    table: Any,
    state: Any,
) -> None:
    """Literal 2 v + b says that variable v has value b. A pair is two numbers and a cached result.

    A frame holds a step, its phase, the trail's length at its start, its key and its first result.
    """

    def place_of(first: int, second: int) -> int:
        code = (first % 2147483647 * 48271 + second % 2147483629) % 2147483647 * 1103515245 >> 20
        while True:
            code &= len(table) - 1
            known = 3 * table[code]
            if known == 0 or (pairs[known] == first and pairs[known + 1] == second):
                return int(code)
            code += 1

    def unique(first: int, second: int) -> int:
        place = place_of(first, second)
        if table[place] == 0:
            new = state[_COUNT]
            pairs[3 * new], pairs[3 * new + 1], pairs[3 * new + 2] = first, second, _UNKNOWN
            table[place] = new
            state[_COUNT] = state[_HASHED] = new + 1
        return int(table[place])

    def propagate(literal: int) -> bool:
        """Every literal on the trail is counted in, even after a conflict, so that `undo` fits."""
        head, holds = state[_TRAIL], True
        trail[head], is_true[literal] = literal, 1
        state[_TRAIL] += 1
        while head < state[_TRAIL]:
            true, false = trail[head], trail[head] ^ 1
            head += 1
            state[_WORK] += holding_offsets[(true | 1) + 1] - holding_offsets[true & ~1]
            for slot in range(holding_offsets[true], holding_offsets[true + 1]):
                true_counts[holding[slot]] += 1
            for slot in range(holding_offsets[false], holding_offsets[false + 1]):
                clause = holding[slot]
                false_counts[clause] += 1
                start, end = clause_offsets[clause], clause_offsets[clause + 1]
                if holds and true_counts[clause] == 0 and false_counts[clause] >= end - start - 1:
                    while start < end and is_true[clause_literals[start] ^ 1]:
                        start += 1
                    if start == end:
                        holds = False
                    elif not is_true[clause_literals[start]]:
                        trail[state[_TRAIL]] = clause_literals[start]
                        is_true[clause_literals[start]] = 1
                        state[_TRAIL] += 1
        return holds

    def undo(length: int) -> None:
        for place in range(length, state[_TRAIL]):
            true, false = trail[place], trail[place] ^ 1
            is_true[true] = 0
            for slot in range(holding_offsets[true], holding_offsets[true + 1]):
                true_counts[holding[slot]] -= 1
            for slot in range(holding_offsets[false], holding_offsets[false + 1]):
                false_counts[holding[slot]] -= 1
        state[_TRAIL] = length

    def key_of(step: int) -> int:
        key, word, filled = 0, 0, 0
        for slot in range(key_offsets[step], key_offsets[step + 1]):
            if filled == 30:
                key, word, filled = unique(-1 - key * len(variables) - step, word), 0, 0
            item = key_items[slot]
            digit = (
                min(true_counts[~item], 1)
                if item < 0
                else 2 * is_true[2 * item] + is_true[2 * item + 1]
            )
            word, filled = 4 * word + digit, filled + 1
        state[_WORK] += key_offsets[step + 1] - key_offsets[step]
        return unique(-1 - key * len(variables) - step, word)

    for old in range(state[_HASHED], state[_COUNT]):  # the table has grown
        table[place_of(pairs[3 * old], pairs[3 * old + 1])] = old
    state[_HASHED] = state[_COUNT]
    depth, result = state[_DEPTH], state[_RESULT]
    while depth >= 0 and state[_WORK] < most_work and 3 * (state[_COUNT] + margin) < len(pairs):
        frame = 5 * depth
        step, phase = frames[frame], frames[frame + 1]
        variable, below = variables[step], _NONE
        frames[frame + 1] += 1
        state[_WORK] += 8
        if phase == 0:
            frames[frame + 2], frames[frame + 3] = state[_TRAIL], key_of(step) if variable else 0
        else:
            undo(frames[frame + 2])
        cached = 3 * frames[frame + 3] + 2
        if phase == 1:
            frames[frame + 4] = result
        if variable and phase == 0 and pairs[cached] != _UNKNOWN:
            result, depth = pairs[cached], depth - 1
        elif not variable and phase > 0 and result == _FALSE:
            depth -= 1
        elif phase == 1 and result != _FALSE and roles[variable] == _QUANTIFIED:
            pairs[cached], depth = result, depth - 1
        elif phase == 2:
            first = frames[frame + 4]
            lesser, greater = min(first, result), max(first, result)
            is_idle_factor = not variable and lesser == _TRUE
            is_idle_term = roles[variable] != _SHOWN and lesser == _FALSE
            if greater == _FALSE or is_idle_factor or is_idle_term:
                result = greater
            else:
                result = unique(1 + first * len(variables) + step, result)
            pairs[cached], depth = result, depth - 1
        elif not variable:
            below = rights[step] if phase else lefts[step]
        else:
            literal, result = 2 * variable + phase, _FALSE
            if is_true[literal] or (not is_true[literal ^ 1] and propagate(literal)):
                result, below = _TRUE, rights[step]
        if below != _NONE:
            depth += 1
            frames[frame + 5], frames[frame + 6] = below, 0
    state[_DEPTH], state[_RESULT] = depth, result


_compiled_search = compiled(_search)
