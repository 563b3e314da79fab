"""Which scopes hang together through shared variables."""

from __future__ import annotations

from collections.abc import Iterable

from circuitcheck.ir.scope_unions import FULL
from circuitcheck.ir.scopes import Scopes


def overlap_components(scopes: Scopes, members: Iterable[int]) -> dict[int, int]:
    """Label scopes so that those that overlap, directly or through others, share a label."""
    owners = {scope: scope for scope in members}

    def find(scope: int) -> int:
        while (owner := owners[scope]) != scope:
            owners[scope] = scope = owners[owner]
        return scope

    pieces = [(first, -bits, end, s) for s in owners for first, end, bits in scopes.pieces(s)]
    reach = reacher = 0  # how far the full words seen so far go, and whose they are
    word, blocks = -1, dict[int, int]()  # the disjoint masks in this word, and a scope for each
    for first, negated, end, scope in sorted(pieces):
        bits = -negated
        if first < reach:
            owners[find(scope)] = find(reacher)
        elif bits != FULL:
            if first != word:
                word, blocks = first, {}
            for block in [block for block in blocks if block & bits]:
                owners[find(blocks.pop(block))] = find(scope)
                bits |= block
            blocks[bits] = scope
        if -negated == FULL and end > reach:
            reach, reacher = end, scope
    return {scope: find(scope) for scope in owners}
