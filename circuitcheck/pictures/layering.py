"""Where the boxes of a diagram go: rows by depth, ordered and spaced as Sugiyama's method does."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np

from circuitcheck.pictures.diagram import Link

_SWEEPS = 6
_GAP, _LANE = 10.0, 2.0


class Spot(NamedTuple):
    box: int
    row: int


class Layering:
    """A box has a spot in each row from just under its highest parent down to its own row.

    Those above its own are a lane, which its long links share. A box without children needs no
    lane: it is drawn again in each row that uses it, as is usual for literals.
    """

    def __init__(self, count: int, links: Sequence[Link]) -> None:
        depths, parents = [0] * count, {link.parent for link in links}
        for link in sorted(links):
            depths[link.child] = max(depths[link.child], depths[link.parent] + 1)
        self.routes: list[list[Spot]] = []
        """One for each link."""
        for parent, child, *_ in links:
            last = depths[child] if child in parents else depths[parent] + 1
            lane = (Spot(child, row) for row in range(depths[parent] + 1, last + 1))
            self.routes.append([Spot(parent, depths[parent]), *lane])
        self.drawn = dict.fromkeys([Spot(0, 0), *(route[-1] for route in self.routes)])
        """The spots that hold a box."""
        self._above, self._below = (defaultdict[Spot, list[Spot]](list) for _ in range(2))
        for upper, lower in dict.fromkeys(s for route in self.routes for s in pairwise(route)):
            self._below[upper].append(lower)
            self._above[lower].append(upper)
        self.rows = [[Spot(0, 0)]]
        while row := dict.fromkeys(s for spot in self.rows[-1] for s in self._below[spot]):
            self.rows.append(list(row))
        self._untangle()

    def _untangle(self) -> None:
        """Sort each row by its neighbours' mean place, and keep the sweep with fewest crossings."""
        places = {s: i / len(row) for row in self.rows for i, s in enumerate(row)}
        best, fewest = list(map(list, self.rows)), self._crossings(places)
        for sweep in range(_SWEEPS if fewest else 0):
            near = self._below if sweep % 2 else self._above
            for row in self.rows[:: -1 if sweep % 2 else 1]:
                row.sort(key=lambda spot: fmean([places[s] for s in near[spot] or [spot]]))
                places |= {spot: i / len(row) for i, spot in enumerate(row)}
            if (crossings := self._crossings(places)) < fewest:
                best, fewest = list(map(list, self.rows)), crossings
        self.rows = best

    def _crossings(self, places: Mapping[Spot, float]) -> int:
        total = 0
        for row in self.rows[:-1]:
            tops, ends = np.array([(places[a], places[b]) for a in row for b in self._below[a]]).T
            total += int(((tops[:, None] < tops) & (ends[:, None] > ends)).sum())
        return total

    def row_width(self, widths: Sequence[float]) -> float:
        return max(sum(self._room(spot, widths) for spot in row) for row in self.rows)

    def centres(self, widths: Sequence[float], spread: float) -> dict[Spot, float]:
        """Each spot near its neighbours. `spread` is the least distance between a row's boxes."""
        widths = [max(width, spread - _GAP) for width in widths]
        x: dict[Spot, float] = defaultdict(float)
        # Left alone, a chain drifts sideways by half a box a row.
        reach = 0.65 * self.row_width(widths)
        for sweep in range(2 * _SWEEPS):
            near = self._below if sweep % 2 else self._above
            for row in self.rows[:: -1 if sweep % 2 else 1]:
                wishes = [fmean([x[s] for s in near[spot] or [spot]]) for spot in row]
                rooms = [self._room(spot, widths) for spot in row]
                x.update(zip(row, _packed(wishes, rooms, reach), strict=True))
        left = min(x[spot] - widths[spot.box] / 2 * (spot in self.drawn) for spot in x)
        return {spot: centre - left for spot, centre in x.items()}

    def _room(self, spot: Spot, widths: Sequence[float]) -> float:
        return _GAP + (widths[spot.box] if spot in self.drawn else _LANE)


def _packed(wishes: Sequence[float], rooms: Sequence[float], reach: float) -> list[float]:
    """The centres nearest to `wishes`, in order, without overlap and within `reach` of zero.

    Less the room on its left, that is isotonic regression, so adjacent violators are pooled.

    >>> _packed([0, 0, 30], [10, 10, 10], 100)
    [-5.0, 5.0, 30.0]
    """
    offsets = [end - room / 2 for end, room in zip(accumulate(rooms), rooms, strict=True)]
    pools: list[tuple[float, int]] = []
    for wish, offset in zip(wishes, offsets, strict=True):
        total, count = wish - offset, 1
        while pools and pools[-1][0] / pools[-1][1] > total / count:
            more, others = pools.pop()
            total, count = total + more, count + others
        pools.append((total, count))
    last = reach - sum(rooms)
    starts = [max(-reach, min(total / count, last)) for total, count in pools for _ in range(count)]
    return [start + offset for start, offset in zip(starts, offsets, strict=True)]
