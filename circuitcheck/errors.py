"""The errors that circuitcheck raises on purpose. Any other exception is a bug."""

from __future__ import annotations

import difflib
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import Any, Self


class CircuitCheckError(Exception):
    """A problem that the user can mend. `file` and `line` say where, when that is known."""

    _blames_a_file = True

    def __init__(self, message: str, *, file: str | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.file = file
        self.line = line

    def at(self, *, file: str | None = None, line: int | None = None) -> Self:
        """Fill in the place as the error travels outwards. A place given earlier wins."""
        if self._blames_a_file:
            self.file = self.file or file
            self.line = self.line or line
        return self

    def __str__(self) -> str:
        place = ", ".join(filter(None, [self.file, f"line {self.line}" if self.line else None]))
        return f"{place}: {self.message}" if place else self.message


class InputError(CircuitCheckError, ValueError):
    """A file or an argument is malformed."""


class SettingError(InputError):
    """An argument that has nothing to do with the file at hand."""

    _blames_a_file = False


class LimitError(InputError):
    """An input is past one of the documented limits."""


class PreconditionError(CircuitCheckError):
    """The circuit is well formed, but lacks a property that the question needs."""


class BudgetError(CircuitCheckError):
    """The time or the memory ran out before anything was known of the answer."""


class DivergedError(CircuitCheckError):
    """Training met a loss that is not finite. The last good checkpoint is as it was."""


class MissingExtraError(CircuitCheckError, ModuleNotFoundError):
    """An optional dependency is not installed. The message says how to get it."""


class ClusterError(CircuitCheckError):
    """The cluster cannot be reached, or cannot do the work."""

    _blames_a_file = False


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a search. `result` is what a time limit at that moment would have returned."""

    def __init__(self, result: Any) -> None:
        super().__init__()
        self.result = result


class CircuitCheckWarning(UserWarning):
    """Something is doubtful, but the work can go on."""


_collected = ContextVar[list[str] | None]("collected", default=None)


def warn(message: str, stacklevel: int = 1) -> None:
    """Give a `CircuitCheckWarning`, in code that may be running on a worker."""
    if (collected := _collected.get()) is None:
        warnings.warn(message, CircuitCheckWarning, stacklevel=stacklevel + 1)
    else:
        collected.append(message)


@contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """Keep what this thread passes to `warn`. `warnings.catch_warnings` would mix up threads."""
    token = _collected.set(collected := list[str]())
    try:
        yield collected
    finally:
        _collected.reset(token)


@contextmanager
def refusals_about(subject: str) -> Iterator[None]:
    """Around work on one thing, so that the message of every `InputError` begins by naming it."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{subject}: {error.message}") from None


def quoted(value: object) -> str:
    """Show a user's value in a message: escaped, and short however long the value is."""
    if isinstance(value, int) and value.bit_length() > 128:
        return f"a number of {value.bit_length()} bits"
    text = repr(value[:200] if isinstance(value, str) else value)
    return text if len(text) <= 60 else f"{text[:56]} ..."


def listed(names: Sequence[str]) -> str:
    """Names for a sentence, of which a long list shows only the first few.

    >>> listed(("a", "b", "c"))
    "'a', 'b' and 'c'"
    """
    shown = [quoted(name) for name in names[:6]]
    if len(names) > 6:
        shown.append(f"{len(names) - 6:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def did_you_mean(name: str, valid: Iterable[str]) -> str:
    """A sentence that names the valid name nearest to `name`, or nothing if none is near.

    >>> did_you_mean("rain", ["Wet", "Rain"])
    " Did you mean 'Rain'?"
    """
    # The caps keep a typo in a huge file from costing more than reading the file did.
    folded = {other[:80].casefold(): other for other in islice(valid, 20_000)}
    nearest = difflib.get_close_matches(name[:80].casefold(), folded, n=1, cutoff=0.5)
    return f" Did you mean {quoted(folded[nearest[0]])}?" if nearest else ""


def require_choice(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(
            f"the {name} is one of {', '.join(choices)}, not {quoted(value)}."
            f"{did_you_mean(str(value), choices)}"
        )


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around the import of a package that only an extra installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs the package {error.name}, which comes with the {extra} extra. "
            f"In a clone of circuitcheck, run: pip install '.[{extra}]'"
        ) from None
