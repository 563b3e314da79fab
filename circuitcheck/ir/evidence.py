"""Evidence as users write it: `Rain=yes,X3=0`, or a mapping from names to values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from circuitcheck.errors import InputError, quoted
from circuitcheck.ir.labels import folded
from circuitcheck.ir.selection import parse_setting, typed_value
from circuitcheck.ir.spelling import assignment_text
from circuitcheck.ir.variables import Variables

Evidence: TypeAlias = str | Mapping[str, int | str] | None


def read_evidence(variables: Variables, evidence: Evidence) -> dict[int, int]:
    """From each observed variable's index to its value's. A label wins over an index.

    >>> read_evidence(Variables({"a": 2, "Rain": ["no", "yes"]}), "Rain=yes, a=0")
    {1: 1, 0: 0}
    """
    found: dict[int, int] = {}
    for variable, value in _settings(variables, evidence):
        if found.setdefault(variable, value) != value:
            one, other = (shown(variables, {variable: v}) for v in (found[variable], value))
            raise InputError(f"the evidence contradicts itself: it has both {one} and {other}.")
    return found


def _settings(variables: Variables, evidence: Evidence) -> Iterator[tuple[int, int]]:
    if isinstance(evidence, str):
        yield from _parse(variables, evidence)
    elif isinstance(evidence, Mapping):
        for name, value in evidence.items():
            if isinstance(value, str) and variables._find_value(name, value) is None:
                yield variables.index(name), typed_value(variables, name, value.strip())
            else:
                yield variables.index(name), variables.value_index(name, value)
    elif evidence is not None:
        raise InputError(
            f'evidence is text such as "Rain=yes,X3=0" or a mapping, not {quoted(evidence)}.'
        )


def _parse(variables: Variables, text: str) -> Iterator[tuple[int, int]]:
    """A label can hold commas, as `(0,5]` does, so a piece without `=` may continue the last."""
    settings: list[str] = []
    for piece in text.split(","):
        if settings and "=" not in piece and _continues(variables, f"{settings[-1]},{piece}"):
            settings[-1] += f",{piece}"
        elif piece.strip():
            settings.append(piece)
    return (parse_setting(variables, setting.strip()) for setting in settings)


def _continues(variables: Variables, text: str) -> bool:
    name, sign, value = map(str.strip, text.partition("="))
    if not sign:
        return any(other.startswith(name) for other in variables)
    labels = variables.labels(name) if variables._find(name) is not None else None
    return any(folded(label).startswith(folded(value)) for label in labels or ())


def shown(variables: Variables, evidence: Mapping[int, int], most: int = 6) -> str:
    """Evidence for a message, with its end left out if it is long."""
    named = {variables.names[variable]: value for variable, value in evidence.items()}
    return assignment_text(variables, named, most)


def pairs_in(settings: str | Mapping[Any, Any], example: str) -> list[tuple[str, Any]]:
    """Names and what is set for each, from a mapping or from text like `example`."""
    if isinstance(settings, Mapping):
        pairs = [(str(name), value) for name, value in settings.items()]
    elif isinstance(settings, str):
        pairs = []
        for piece in filter(str.strip, settings.split(",")):
            name, sign, value = map(str.strip, piece.partition("="))
            if not (name and sign and value):
                raise InputError(f"write each setting like {example}, not {quoted(piece.strip())}.")
            pairs.append((name, value))
    else:
        raise InputError(f'expected a mapping or text like "{example}", not {quoted(settings)}.')
    for name, count in Counter(name for name, _ in pairs).most_common(1):
        if count > 1:
            raise InputError(f"{quoted(name)} is set twice.")
    return pairs
