"""The matrices at all the nodes of a circuit's own vtree, from one pass up and one pass down.

Let every value read exactly the variables of one vtree node. The output is then the sum, over the
values that a node hands to its parent, of each times its adjoint. The value reads the node's
variables and the adjoint reads the others, so one probe of all the variables serves every node.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from circuitcheck._jit import array_loop
from circuitcheck.engine.modular.matrix import Probes
from circuitcheck.engine.modular.program import EXTRA_SCALARS, MIXED, A, Program, lower
from circuitcheck.engine.modular.residues import Residues, weight_residues
from circuitcheck.engine.modular.tapes import COLUMN, PENDING, ROW, Tape, schedule
from circuitcheck.engine.tiles import EDGE, TILE, aligned_zeros, whole
from circuitcheck.ir.arrays import Indices, Int32s, offsets_of
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.vtree import Vtree, child_arrays
from circuitcheck.ir.weights import ONE
from circuitcheck.limits import MAX_WORKING_BYTES, Budget
from circuitcheck.parallel import Workers

_EXPORT_BYTES = MAX_WORKING_BYTES // 8


class Sweep:
    """`circuit` must be aligned with `vtree`, as `transform.smoothing.aligned` leaves it."""

    def __init__(self, circuit: Circuit, vtree: Vtree) -> None:
        # A variable with one value would be lowered to a constant, which belongs to no node. As an
        # input it multiplies every output, and changes no rank.
        sizes = np.maximum(np.array(circuit.variables.sizes, np.int64), 2)
        program = lower(circuit._graph, sizes, np.full(len(sizes), A, np.uint8))
        at = _places(program, circuit, vtree)
        self._weights = circuit._graph.weights
        self._program, values, adjoints = _with_adjoints(program, at)
        order = np.argsort(at[values], kind="stable")
        self._pairs = np.stack([values[order], adjoints[order]], axis=1)
        self.term_counts = np.bincount(at[values], minlength=len(vtree.postorder))
        """For each vtree node but the root, a bound on the rank."""
        self._offsets = offsets_of(self.term_counts)

    def matrices(
        self, sizes: dict[int, int], prime: int, probes: Probes, workers: Workers, budget: Budget
    ) -> Iterator[tuple[int, Residues]]:
        """For each vtree node, a square matrix of the size that is asked.

        Raises ZeroDivisionError if the prime divides a weight's denominator.
        """
        scalars = np.append(weight_residues(self._weights, prime), EXTRA_SCALARS)
        for nodes in self._groups(sizes):
            pairs = [self._pairs[self._offsets[node] : self._offsets[node + 1]] for node in nodes]
            wanted = np.unique(np.concatenate(pairs))
            tape, count = self._tape(wanted), sizes[nodes[0]]
            exports = _run(tape, count, prime, scalars, probes, workers, budget)
            for node, own in zip(nodes, pairs, strict=True):
                some = exports[: whole(sizes[node], EDGE)]
                product = _product(some, np.searchsorted(wanted, own), prime, workers, budget)
                yield node, product[: sizes[node], : sizes[node]]

    def _groups(self, sizes: dict[int, int]) -> Iterator[list[int]]:
        """As many nodes as memory allows at once, with the largest matrix first."""
        group, terms = list[int](), 0
        for node in sorted(sizes, key=sizes.__getitem__, reverse=True):
            terms += self.term_counts[node]
            if group and 16 * terms * sizes[group[0]] > _EXPORT_BYTES:
                yield group
                group, terms = [], self.term_counts[node]
            group.append(node)
        yield from filter(None, [group])

    def _tape(self, wanted: Indices) -> Tape:
        """A tape exports what a mixed value reads, in the order of the values' numbers."""
        program = self._program
        reader = np.stack(np.broadcast_arrays(len(program.sides), wanted, ONE), 1, dtype=np.int32)
        sides, terms = np.append(program.sides, np.uint8(MIXED)), np.vstack([program.terms, reader])
        return schedule(replace(program, sides=sides, terms=terms).pruned())[A]


def _places(program: Program, circuit: Circuit, vtree: Vtree) -> Int32s:
    """The vtree node of each value, or -1 for a constant."""
    left, right = child_arrays(vtree)
    parents, leaves = np.empty(len(left), np.int32), np.empty(len(vtree.leaves), np.int32)
    parents[left[left >= 0]] = parents[right[left >= 0]] = np.flatnonzero(left >= 0)
    leaves[list(map(circuit.variables.index, vtree.leaves))] = np.flatnonzero(left < 0)
    at = np.full(len(program.sides), -1, np.int32)
    at[program.scalar_count :][: len(program.input_variables)] = leaves[program.input_variables]
    _place_values(program.terms, parents, at)
    return at


@array_loop
def _place_values(terms: Int32s, parents: Int32s, at: Int32s) -> None:
    for term in range(len(terms)):
        x, y = at[terms[term, 1]], at[terms[term, 2]]
        place = parents[x] if min(x, y) >= 0 else max(x, y)
        at[terms[term, 0]] = max(at[terms[term, 0]], place)


def _with_adjoints(program: Program, at: Int32s) -> tuple[Program, Indices, Indices]:
    """Also the values that a parent node reads, and the adjoint of each through that reading."""
    uses = np.vstack([program.terms, program.terms[:, [0, 2, 1]]])
    uses = uses[at[uses[:, 1]] >= 0]
    # Descending values are a backward pass. A value's uses above its node come before the others.
    keys = 2 * (len(at) - uses[:, 1].astype(np.int64)) + (at[uses[:, 0]] == at[uses[:, 1]])
    order = np.argsort(keys, kind="stable")
    uses, keys = uses[order], keys[order]
    is_first = np.diff(keys, prepend=-1) != 0
    values, is_outer = uses[is_first, 1], keys[is_first] % 2 == 0
    numbers = len(at) + np.arange(len(values))
    whole_adjoint = np.full(len(at), ONE, np.int64)
    np.maximum.at(whole_adjoint, values, numbers)
    backward = [len(at) + np.cumsum(is_first) - 1, uses[:, 2], whole_adjoint[uses[:, 0]]]
    both = numbers[1:][values[1:] == values[:-1]]
    carried = np.stack(np.broadcast_arrays(both, both - 1, ONE), axis=1)
    new = np.vstack([np.stack(backward, axis=1), carried])
    terms = np.vstack([program.terms, new[np.argsort(new[:, 0], kind="stable")]], dtype=np.int32)
    sides = np.full(len(at) + len(values), A, np.uint8)
    sides[: program.scalar_count] = program.sides[: program.scalar_count]
    return replace(program, sides=sides, terms=terms), values[is_outer], numbers[is_outer]


def _run(
    tape: Tape,
    count: int,
    prime: int,
    scalars: Residues,
    probes: Probes,
    workers: Workers,
    budget: Budget,
) -> Residues:
    from circuitcheck.engine.modular.kernels import run_side

    out = aligned_zeros(whole(count, EDGE), len(tape.exports), EDGE)

    def run(first: int) -> int:
        inputs = probes(tape, range(first, min(first + TILE, count)))
        buffers, part = aligned_zeros(tape.buffer_count, TILE), out[first // EDGE :]
        run_side(tape.steps, tape.exports, float(prime), scalars, inputs, buffers, part)
        return first

    for done in workers.map(run, range(0, count, TILE)):
        budget.step("evaluating probes", done, count)
    return out


def _product(
    exports: Residues, pairs: Indices, prime: int, workers: Workers, budget: Budget
) -> Residues:
    """The first of each pair at the row's probe, times the second at the column's, summed."""
    from circuitcheck.engine.modular.kernels import run_mixed

    rows, columns = (np.ascontiguousarray(exports[:, side]) for side in pairs.T)
    codes = 4 * np.arange(len(pairs))
    steps = np.stack(np.broadcast_arrays(PENDING, codes + ROW, codes + COLUMN), 1, dtype=np.int32)
    steps[-1, 0] = 0
    out, step = np.empty((EDGE * len(rows),) * 2), max(1, (1 << 20) // (len(pairs) * len(rows)))

    def run(first: int) -> int:
        some, part = rows[first : first + step], out[first * EDGE :]
        run_mixed(steps, float(prime), np.zeros(1), some, columns, aligned_zeros(1, TILE), part)
        return first

    for done in workers.map(run, range(0, len(rows), step)):
        budget.step("multiplying", done, len(rows))
    return out
