"""What commands print: results as JSON or as labelled lines, and their exit codes."""

from __future__ import annotations

import dataclasses
import json
import math
import shutil
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from fractions import Fraction

import click

from circuitcheck import Vtree
from circuitcheck._numerals import format_error, format_exact


class Exit(IntEnum):
    ANSWERED = 0
    DOES_NOT_HOLD = 1
    BAD_INPUT = 2
    UNKNOWN = 3
    INTERRUPTED = 130


# Integers under these keys can outgrow what a reader of JSON holds, so they are written as text.
_UNBOUNDED = {"rank", "lower", "upper", "frontier_bound", "min_cut_bound", "seed", "value"}
_DEEPEST_NESTED_VTREE = 200


def print_json(result: object) -> None:
    click.echo(json.dumps(_plain(result), allow_nan=False))


def _plain(value: object, key: str | None = None) -> object:
    """A dataclass becomes an object whose keys are its public fields."""
    if dataclasses.is_dataclass(value):
        names = (field.name for field in dataclasses.fields(value))
        return {name: _plain(getattr(value, name), name) for name in names if name[0] != "_"}
    if isinstance(value, Fraction):
        return format_error(value) if key == "error_bound" else format_exact(value)
    if type(value) is int and key in _UNBOUNDED:
        return format_exact(value)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, Vtree):
        shallow = len(value.leaves) <= _DEEPEST_NESTED_VTREE
        return value.nested() if shallow else {"postorder": value.postorder}
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value


def print_report(headline: str, lines: Iterable[tuple[str, str]]) -> None:
    """A headline, then each text wrapped beside its label."""
    click.secho(headline, bold=True)
    lines = list(lines)
    indent = max((len(label) for label, _ in lines), default=0) + 4
    width = max(indent + 30, min(shutil.get_terminal_size((100, 24)).columns, 100))
    for label, text in lines:
        first, rest = f"  {label}".ljust(indent), " " * indent
        wrapper = textwrap.TextWrapper(
            width, first, rest, break_long_words=False, break_on_hyphens=False
        )
        click.echo(wrapper.fill(text))


def listed(names: Sequence[str], most: int = 8) -> str:
    """Names for a sentence, with the middle of a long list left out.

    >>> listed("abc"), listed("abcdefgh", most=4)
    ('a, b, c', 'a, b, c, ..., h')
    """
    return ", ".join(names if len(names) <= most else [*names[: most - 1], "...", names[-1]])


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
