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
from circuitcheck.engine.modular.products import OuterProducts
from circuitcheck.engine.modular.residues import Residues, weight_residues
from circuitcheck.engine.program.lower import EXTRA_SCALARS, MIXED, A, Program, lower
from circuitcheck.engine.program.schedule import Tape, schedule
from circuitcheck.engine.tiles import TILE, aligned_zeros, ceil_div
from circuitcheck.errors import LimitError
from circuitcheck.ir.arrays import Indices, Int32s, Int64s, offsets_of
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.vtree import Vtree, child_arrays
from circuitcheck.ir.weights import ONE
from circuitcheck.limits import MAX_WORKING_BYTES, Budget
from circuitcheck.parallel import Workers

_WORKING_BYTES = MAX_WORKING_BYTES // 2


class Sweep:
    """`circuit` must be aligned with `vtree`, as `transform.smoothing.aligned` leaves it."""

    def __init__(self, circuit: Circuit, vtree: Vtree) -> None:
        # A variable with one value would be lowered to a constant, which belongs to no node. As an
        # input it multiplies every output, and changes no rank.
        sizes = np.maximum(np.array(circuit.variables.sizes, np.int64), 2)
        program = lower(circuit._scalars(), sizes, np.full(len(sizes), A, np.uint8))
        at = _places(program, circuit, vtree)
        self._weights = circuit._scalars().weights
        self._program, values, adjoints = _with_adjoints(program, at)
        order = np.argsort(at[values], kind="stable")
        self._pairs = np.stack([values[order], adjoints[order]], axis=1)
        self.term_counts = np.bincount(at[values], minlength=len(vtree.postorder))
        """For each vtree node but the root, a bound on the rank."""
        self._offsets = offsets_of(self.term_counts)

    def matrices(
        self, sizes: dict[int, int], prime: int, probes: Probes, workers: Workers, budget: Budget
    ) -> Iterator[tuple[int, Residues]]:
        """For each vtree node in `sizes`, a square matrix of that size.

        Each leaves `sizes` as it is yielded. Put back with a larger size, it is extended.
        Raises UnluckyPrime if the prime divides a weight's denominator.
        """
        from circuitcheck.engine.modular.kernels import run_side

        scalars = np.append(weight_residues(self._weights, prime), EXTRA_SCALARS)
        products = {node: OuterProducts(prime) for node in sizes}

        def run(number: int) -> None:
            inputs = probes(tape, range(number * TILE, (number + 1) * TILE))
            values, nothing = buffers[number % len(buffers)], np.empty((0, 0, 0))
            run_side(tape.steps, tape.exports[:0], float(prime), scalars, inputs, values, nothing)
            for node, matrix in products.items():
                matrix.add_tile(number, values, terms[node])

        tape, terms = self._tape_for(list(sizes))
        tiles, buffers = range(0), np.empty((1, 0, TILE))
        while sizes:
            # Scheduling costs more than a tile, so a tape serves until most of it is of no use.
            if 6 * self.term_counts[list(sizes)].sum() < len(tape.exports):
                tape, terms = self._tape_for(list(sizes))
            products = {node: products[node] for node in sizes}
            each = 8 * TILE * (tape.buffer_count + len(tape.exports))
            spare = _WORKING_BYTES - sum(one.bytes_held for one in products.values())
            if spare < each:
                raise LimitError("the vtree's cuts do not fit in the working memory all at once.")
            count = min(workers.threads, spare // each) if tiles else 1
            tiles = range(tiles.stop, min(tiles.stop + count, ceil_div(max(sizes.values()), TILE)))
            if len(buffers) < len(tiles) or buffers.shape[1] < tape.buffer_count:
                buffers = aligned_zeros(len(tiles), tape.buffer_count, TILE)
            for _ in workers.map(run, tiles):
                budget.step("evaluating probes")
            while ready := [node for node, size in sizes.items() if size <= tiles.stop * TILE]:
                for node in ready:
                    yield node, products[node].matrix(sizes.pop(node), workers, budget)

    def _tape_for(self, nodes: list[int]) -> tuple[Tape, dict[int, Int64s]]:
        """Also the buffers in which it leaves each node's values and their adjoints."""
        pairs = [self._pairs[self._offsets[node] : self._offsets[node + 1]] for node in nodes]
        buffer_of = np.zeros(len(self._program.sides), np.int64)
        buffer_of[np.concatenate(pairs)] = 1
        tape = self._tape(wanted := np.flatnonzero(buffer_of))
        buffer_of[wanted] = tape.exports
        return tape, {node: buffer_of[own] for node, own in zip(nodes, pairs, strict=True)}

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
