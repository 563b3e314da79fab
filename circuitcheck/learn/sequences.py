"""Token sequences, as every model here takes them."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from circuitcheck.errors import InputError
from circuitcheck.formats.data import MISSING
from circuitcheck.ir.arrays import Bools, Indices, Int32s


@dataclass(frozen=True, eq=False)
class Sequences:
    """Rows of token indices, in which -1 is no token. Short sequences end in a run of it.

    `first` is each row's first target: the tokens before it are given, and are not scored.
    """

    tokens: Int32s
    first: Int32s

    def __post_init__(self) -> None:
        tokens, first = (
            as_indices(self.tokens, 2),
            as_indices(self.first, int(np.ndim(self.first) > 0)),
        )
        if (
            first.shape not in ((), (len(tokens),))
            or ((first < 0) | (first > tokens.shape[1])).any()
        ):
            raise InputError(f"`first` is a position up to {tokens.shape[1]}, or one for each row.")
        object.__setattr__(self, "tokens", tokens)
        object.__setattr__(self, "first", np.full(len(tokens), first, np.int32))

    @classmethod
    def whole(cls, tokens: Int32s) -> Sequences:
        """With every token a target."""
        return cls(tokens, np.zeros(len(tokens), np.int32))

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, rows: Indices | slice) -> Sequences:
        return Sequences(self.tokens[rows], self.first[rows])

    def joined(self, other: Sequences) -> Sequences:
        return Sequences(np.vstack([self.tokens, other.tokens]), np.append(self.first, other.first))

    @property
    def length(self) -> int:
        return int(self.tokens.shape[1])

    @property
    def is_target(self) -> Bools:
        """Which tokens are scored."""
        is_late = np.arange(self.length) >= self.first[:, None]
        is_scored: Bools = is_late & (self.tokens != MISSING)
        return is_scored

    @property
    def targets(self) -> int:
        """The number of tokens that are scored."""
        return int(np.count_nonzero(self.is_target))


def as_indices(given: Any, axes: int) -> Int32s:
    """From an array, a tensor or lists. None and NaN are no value, like -1."""
    found = given.detach().cpu().numpy() if hasattr(given, "detach") else given
    if not (isinstance(found, np.ndarray) and found.dtype == np.int32):
        try:
            numbers = np.asarray(found, np.float64)
        except (TypeError, ValueError, OverflowError):
            raise InputError("the rows must be whole numbers, in rows of one length.") from None
        numbers = np.where(np.isnan(numbers), MISSING, numbers)
        for number in numbers[numbers != numbers.clip(-(2**31), 2**31 - 1).round()][:1]:
            raise InputError(f"{number:g} is no index; the rows must be whole numbers.")
        found = numbers.astype(np.int32)
    if found.ndim != axes:
        raise InputError(f"expected {axes} axes, not the shape {found.shape}.")
    indices: Int32s = found
    return indices


def as_sequences(rows: Any) -> Sequences:
    """Plain rows have every token as a target."""
    found = rows if isinstance(rows, Sequences) else Sequences(rows, np.array(0))
    if not found.targets:
        raise InputError("the rows hold no token to score.")
    return found


def digest(*splits: Sequences) -> str:
    """A checkpoint is bound to this."""
    found = hashlib.sha256()
    for split in splits:
        found.update(repr(split.tokens.shape).encode())
        found.update(split.tokens.astype("<i4").tobytes() + split.first.astype("<i4").tobytes())
    return found.hexdigest()


@dataclass(frozen=True, eq=False)
class Dataset:
    """Three splits over the tokens 0 to `symbols` - 1. `description` says how they were made."""

    name: str
    symbols: int
    train: Sequences
    valid: Sequences
    test: Sequences
    description: str

    def __post_init__(self) -> None:
        for split in ("train", "valid", "test"):
            if not isinstance(rows := getattr(self, split), Sequences):
                object.__setattr__(self, split, as_sequences(rows))

    def digest(self) -> str:
        """A hash of the three splits."""
        return digest(self.train, self.valid, self.test)
