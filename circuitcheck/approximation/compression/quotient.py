"""Where each unit of a model is sent, and which blocks must be merged alike."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property, lru_cache

import numpy as np
from networkx.utils import UnionFind

from circuitcheck.approximation.latent.chances import Matrix, from_entries
from circuitcheck.approximation.latent.model import Block, LatentModel
from circuitcheck.ir.arrays import Bools, Floats, Indices, offsets_of

REMOVED = -1

_LEAST_SHARE = 2.0**-40  # of a merged unit, so that it can do all that each member could
_TRACE = 2.0**-10  # what anchored members still move their head by, beside their own flow


class Style(Enum):
    """How units become one."""

    AVERAGED = auto()
    """Each counts by its flow, which is best for the likelihood."""
    ANCHORED = auto()
    """The heaviest stands for the rest, which costs little more than their flow in TV."""


@dataclass(frozen=True, eq=False)
class Merge:
    """Unit u becomes unit `targets[u]`, or is `REMOVED`. Unit k stands in for `heads[k]`."""

    targets: Indices
    heads: Indices

    @staticmethod
    @lru_cache
    def none(units: int) -> Merge:
        return Merge(np.arange(units), np.arange(units))

    @classmethod
    def into(cls, heads_of_units: Indices) -> Merge:
        """From the head that each unit joins, or `REMOVED`. The heads keep their order."""
        heads = np.unique(heads_of_units[heads_of_units != REMOVED])
        targets = np.searchsorted(heads, heads_of_units)
        return cls(np.where(heads_of_units == REMOVED, REMOVED, targets), heads)

    @cached_property
    def changes(self) -> bool:
        """Whether any unit is merged, removed or moved."""
        return not np.array_equal(self.targets, np.arange(len(self.targets)))

    @cached_property
    def kept(self) -> Indices:
        return np.flatnonzero(self.targets != REMOVED)

    def adding(self, factors: Floats | None = None) -> Matrix:
        """The matrix that, from the right, adds up merged columns, each times its factor."""
        values = np.ones(len(self.kept)) if factors is None else factors[self.kept]
        shape = len(self.targets), len(self.heads)
        return from_entries(self.kept, self.targets[self.kept], values, shape)

    def added(self, matrix: Matrix) -> Matrix:
        """The matrix with merged columns added up, and removed ones left out."""
        return matrix @ self.adding() if self.changes else matrix

    def averaged(self, matrix: Matrix, flows: Floats, blend: float) -> Matrix:
        """The chances of the new units. A head counts by its flow, and another by `blend` of it."""
        if not self.changes or not len(self.heads):
            return matrix[self.heads]
        shares = np.maximum(self._within_classes(flows), _LEAST_SHARE)
        shares[np.arange(len(shares)) != self.heads[self.targets]] *= blend
        return self.adding(self._within_classes(shares)).T @ matrix

    def _within_classes(self, values: Floats) -> Floats:
        """Each unit's share among those that become one with it."""
        totals = np.bincount(self.targets[self.kept], values[self.kept], 1)[self.targets]
        shares: Floats = values / np.where(totals > 0, totals, 1)
        return shares


class Spaces:
    """The classes of blocks whose units correspond, and so must be merged alike.

    An elementwise product or a mixing layer joins its inputs, and a tie joins its blocks and what
    they sum. A product with `picks` is in no space, since its merge follows from its factors'.
    """

    def __init__(self, model: LatentModel) -> None:
        self._blocks, self._sets = model.blocks, UnionFind()
        ties: dict[Hashable, list[int]] = defaultdict(list)
        for number, block in enumerate(self._blocks):
            if block.chances is not None:
                ties[number if block.tie is None else block.tie].append(number)
            if block.operation == "mixing" or (block.operation == "product" and not block.picks):
                self._sets.union(number, *block.inputs)
        for first, *others in ties.values():
            for other in others:
                self._sets.union(first, other)
                self._join_inputs(self._blocks[first], self._blocks[other])
        self.of_block: list[int] = [self._sets[number] for number in range(len(self._blocks))]
        by_space: dict[int, list[list[int]]] = defaultdict(list)
        for tie in ties.values():
            by_space[self.of_block[tie[0]]].append(tie)
        last = {space: max(tie[-1] for tie in own) for space, own in by_space.items()}
        self.ties = {space: by_space[space] for space in sorted(last, key=last.__getitem__)}
        """For each space, from the leaves up: its blocks that have chances, grouped by tie."""

    def _join_inputs(self, one: Block, other: Block) -> None:
        waiting = list(zip(one.inputs, other.inputs, strict=True))
        while waiting:
            ours, theirs = waiting.pop()
            if self._blocks[ours].picks:
                waiting += zip(self._blocks[ours].inputs, self._blocks[theirs].inputs, strict=True)
            else:
                self._sets.union(ours, theirs)

    def flows(self, space: int, flows: Sequence[Floats]) -> Floats:
        """For each unit of a space, the most flow through its row of any one matrix."""
        most: Floats = np.max([tied_flows(tie, flows) for tie in self.ties[space]], axis=0)
        return most


def typical(tie: list[int]) -> int:
    """The block that stands for its tie. Masses may differ along a chain, and most at its ends."""
    return tie[len(tie) // 2]


def tied_flows(tie: list[int], flows: Sequence[Floats]) -> Floats:
    total: Floats = np.sum([flows[number] for number in tie], axis=0)
    return total


class Quotient:
    """A merge for each block. A space that has not been given one yet is left as it is.

    Args:
        model: The original.
        spaces: Its spaces.
        style: How merged units get their chances.
        kept_products: For some products with `picks`, the units that are not removed.
    """

    def __init__(
        self,
        model: LatentModel,
        spaces: Spaces,
        style: Style = Style.AVERAGED,
        kept_products: dict[int, Bools] | None = None,
    ) -> None:
        self.model, self.spaces, self._kept = model, spaces, kept_products or {}
        self.style = style
        self.merges: dict[int, Merge] = {}
        """By space."""
        self._of_products: dict[int, tuple[list[Indices], Merge]] = {}

    def of_block(self, number: int) -> Merge:
        block = self.model.blocks[number]
        if not block.picks:
            return self.merges.get(self.spaces.of_block[number]) or Merge.none(block.units)
        factors = list(map(self.of_block, block.inputs))
        sent = [factor.targets for factor in factors]
        known = self._of_products.get(number)
        if known is None or not all(map(np.array_equal, known[0], sent)):
            known = sent, _of_product(block.picks, factors, self._kept.get(number))
            self._of_products[number] = known
        return known[1]

    def of_columns(self, number: int) -> Merge:
        """That of the units that a sum chooses among."""
        parts = list(map(self.of_block, self.model.blocks[number].inputs))
        if len(parts) == 1:
            return parts[0]
        new = offsets_of(np.array([len(part.heads) for part in parts]))
        old = offsets_of(np.array([len(part.targets) for part in parts]))
        targets = (
            np.where(part.targets == REMOVED, REMOVED, part.targets + start)
            for part, start in zip(parts, new, strict=False)
        )
        heads = (part.heads + start for part, start in zip(parts, old, strict=False))
        return Merge(np.hstack(list(targets)), np.hstack(list(heads)))

    def with_columns_merged(self, number: int, matrix: Matrix) -> Matrix:
        """Some chances of a block. An input's columns are values, and stay."""
        is_input = self.model.blocks[number].operation == "input"
        return matrix if is_input else self.of_columns(number).added(matrix)

    def chances(self, number: int, matrix: Matrix, flows: Floats) -> Matrix:
        """A block's chances in the quotient, from its own and its flows."""
        factors = len(self.spaces.ties[self.spaces.of_block[number]])
        blend = 1.0 if self.style is Style.AVERAGED else _TRACE / factors
        return self.of_block(number).averaged(
            self.with_columns_merged(number, matrix), flows, blend
        )


def _of_product(picks: Sequence[Indices], factors: list[Merge], is_kept: Bools | None) -> Merge:
    """Products become one where their factors do. They come in the order of a Kronecker layer."""
    sent = np.stack([factor.targets[pick] for factor, pick in zip(factors, picks, strict=True)])
    kept = np.flatnonzero((sent != REMOVED).all(axis=0) & (True if is_kept is None else is_kept))
    is_head = np.ones(len(kept), np.bool_)
    for factor, pick, own in zip(factors, picks, sent, strict=True):
        is_head &= factor.heads[own[kept]] == pick[kept]
    # Among those that become one, the product of the heads comes first.
    order = kept[np.lexsort([~is_head, *sent[::-1, kept]])]
    is_first = np.diff(sent[:, order], prepend=REMOVED).any(axis=0)
    targets = np.full(sent.shape[1], REMOVED)
    targets[order] = np.cumsum(is_first) - 1
    return Merge(targets, order[is_first])
