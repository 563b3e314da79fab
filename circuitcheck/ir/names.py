"""What counts as a name, and the compact store for the ids of a circuit's nodes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from circuitcheck.errors import InputError, LimitError, quoted
from circuitcheck.ir.arrays import Indices, Int64s, frozen, take_rows
from circuitcheck.limits import MAX_NAME_LENGTH

_CHUNK = 1 << 16


def check_name(name: object, what: str) -> str:
    """Accept printable text, so that no name can break a line, a terminal or an encoder."""
    if not isinstance(name, str) or not name:
        raise InputError(f"{what} must be a non-empty string, not {quoted(name)}.")
    if len(name) > MAX_NAME_LENGTH:
        raise LimitError(f"{what} {quoted(name)} is longer than {MAX_NAME_LENGTH:,} characters.")
    if not name.isprintable():
        raise InputError(f"{what} {quoted(name)} holds an unprintable character; remove it.")
    return name


class NodeIds:
    """The ids that nodes had in their file, as one UTF-8 text with a newline after each id."""

    def __init__(self, text: bytes) -> None:
        self.text = text

    @classmethod
    def of(cls, ids: Iterable[str]) -> NodeIds:
        return cls("\n".join([*ids, ""]).encode())

    @cached_property
    def _offsets(self) -> Int64s:
        ends = np.flatnonzero(np.frombuffer(self.text, np.uint8) == ord("\n")) + 1
        return frozen(np.concatenate([np.zeros(1, np.int64), ends]))

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, node: int) -> str:
        return self.text[self._offsets[node] : self._offsets[node + 1] - 1].decode()

    def __iter__(self) -> Iterator[str]:
        for first in range(0, len(self), _CHUNK):
            start, end = self._offsets[[first, min(first + _CHUNK, len(self))]]
            yield from self.text[start : end - 1].decode().split("\n")

    def take(self, nodes: Indices) -> NodeIds:
        _, places = take_rows(self._offsets, nodes)
        return NodeIds(np.frombuffer(self.text, np.uint8)[places].tobytes())
