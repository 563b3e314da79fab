"""Names for the array types in use, and helpers for ragged arrays."""

from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Bools: TypeAlias = NDArray[np.bool_]
Bytes: TypeAlias = NDArray[np.uint8]
Int32s: TypeAlias = NDArray[np.int32]
Int64s: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.signedinteger[Any]]

A = TypeVar("A", bound=NDArray[Any])


def frozen(array: A) -> A:
    array.flags.writeable = False
    return array


def offsets_of(counts: Indices) -> Int64s:
    """Where each row of a ragged array starts, and last where the array ends."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def take_rows(offsets: Int64s, rows: Indices) -> tuple[Int64s, Int64s]:
    """Pick rows of a ragged array: their new offsets, and the old place of each entry.

    >>> take_rows(np.array([0, 2, 2, 5]), np.array([2, 0]))
    (array([0, 3, 5]), array([2, 3, 4, 0, 1]))
    """
    starts = offsets[rows]
    counts = offsets[rows + 1] - starts
    new_offsets = offsets_of(counts)
    places = np.repeat(starts - new_offsets[:-1], counts)
    places += np.arange(len(places))
    return new_offsets, places
