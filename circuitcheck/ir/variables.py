"""A circuit's variables, and the ways in which users refer to them and to their values."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from types import MappingProxyType
from typing import TypeAlias

from circuitcheck.errors import InputError, LimitError, did_you_mean, quoted
from circuitcheck.ir.names import check_name
from circuitcheck.limits import MAX_DOMAIN_SIZE, MAX_VARIABLES

Domain: TypeAlias = int | Sequence[str]
VariableSpec: TypeAlias = "Mapping[str, Domain] | Sequence[int] | Sequence[str] | int"
Selection: TypeAlias = str | int | Iterable[str | int]

_NO_CUTS: Mapping[str, Sequence[str]] = MappingProxyType({})
TRUTH = {"false": 0, "true": 1}

_INDEX = re.compile(r"[0-9]{1,18}")
_RANGE_MARK = re.compile(r"\.\.|-")


def is_integer(value: object) -> bool:
    """True for Python and NumPy integers. A Boolean is more likely a slip than a number."""
    return type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))


class Variables(Mapping[str, int]):
    """Finite, named variables in a fixed order. As a mapping, it gives each name's domain size.

    >>> dict(Variables({"Rain": ["no", "yes"], "Die": 6}))
    {'Rain': 2, 'Die': 6}
    >>> dict(Variables(2)), dict(Variables([3, 4])), dict(Variables(["a", "b"]))
    ({'X1': 2, 'X2': 2}, {'X1': 3, 'X2': 4}, {'a': 2, 'b': 2})
    """

    def __init__(self, spec: VariableSpec) -> None:
        self._positions: dict[str, int] = {}
        self._labels: dict[str, dict[str, int]] = {}
        sizes: list[int] = []
        for name, domain in _declarations(spec):
            if check_name(name, "a variable's name") in self._positions:
                raise InputError(f"variable {quoted(name)} is declared twice.")
            self._positions[name] = len(sizes)
            sizes.append(self._declare(name, domain))
        self._names = tuple(self._positions)
        self._sizes = tuple(sizes)

    def _declare(self, name: str, domain: object) -> int:
        if isinstance(domain, list | tuple):
            labels = self._labels[name] = {}
            for label in domain:
                if check_name(label, f"a label of variable {quoted(name)}") in labels:
                    raise InputError(f"variable {quoted(name)} lists label {quoted(label)} twice.")
                labels[label] = len(labels)
            size = len(labels)
        elif is_integer(domain):
            size = int(domain)  # type: ignore[call-overload]
        else:
            raise InputError(
                f"variable {quoted(name)} needs a whole number of values or a list of labels, "
                f"not {quoted(domain)}. Only finite variables are supported."
            )
        if size < 1:
            raise InputError(f"variable {quoted(name)} needs at least one value.")
        if size > MAX_DOMAIN_SIZE:
            raise LimitError(
                f"variable {quoted(name)} has {quoted(size)} values; "
                f"the limit is {MAX_DOMAIN_SIZE:,}."
            )
        return size

    @property
    def names(self) -> tuple[str, ...]:
        return self._names

    @property
    def sizes(self) -> tuple[int, ...]:
        return self._sizes

    def labels(self, name: str) -> tuple[str, ...] | None:
        """The labels of a variable's values, or None if it has only a size."""
        self.index(name)
        return tuple(self._labels[name]) if name in self._labels else None

    def index(self, name: str) -> int:
        """A variable's place in `names`, from 0."""
        if not isinstance(name, str) or name not in self._positions:
            raise InputError(f"unknown variable {quoted(name)}.{self._hint(str(name), ())}")
        return self._positions[name]

    def value_index(self, name: str, value: int | str) -> int:
        """The index, from 0, of a value that is given as a label or as an index."""
        size = self._sizes[self.index(name)]
        labels = self._labels.get(name, {})
        if isinstance(value, str):
            if value in labels:
                return labels[value]
        elif is_integer(value) and 0 <= value < size:
            return int(value)
        raise InputError(
            f"variable {quoted(name)} has no value {quoted(value)}; use "
            f"{'a label or ' if labels else ''}a whole number from 0 to {size - 1}."
            f"{did_you_mean(value, labels) if isinstance(value, str) else ''}"
        )

    def subset(self, indices: Iterable[int]) -> Variables:
        """Those at these places, from 0, with their labels."""
        names = (self._names[index] for index in indices)
        return Variables({name: self.labels(name) or self[name] for name in names})

    def __getitem__(self, name: str) -> int:
        return self._sizes[self._positions[name]]

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Variables):
            return super().__eq__(other)
        return (self.names, self.sizes, self._labels) == (other.names, other.sizes, other._labels)

    def __repr__(self) -> str:
        domains = {name: list(self._labels.get(name, ())) or size for name, size in self.items()}
        return f"Variables({domains})"

    def _hint(self, name: str, cuts: Iterable[str]) -> str:
        known = [*cuts, *self._names]
        if nearest := did_you_mean(name, known):
            return nearest
        shown = known if len(known) <= 6 else [*known[:4], "...", known[-1]]
        return f" Known names: {', '.join(shown)}." if known else ""


def _declarations(spec: VariableSpec) -> Iterable[tuple[str, object]]:
    if not (is_integer(spec) or isinstance(spec, Mapping | list | tuple)):
        raise InputError(
            f"the variables must map each name to a size or a list of labels, not {quoted(spec)}."
        )
    count = len(spec) if isinstance(spec, Mapping | Sequence) else int(spec)
    if count < 0:
        raise InputError("the number of variables cannot be negative.")
    if count > MAX_VARIABLES:
        raise LimitError(f"there are {quoted(count)} variables; the limit is {MAX_VARIABLES:,}.")
    if isinstance(spec, Variables):
        return ((name, spec.labels(name) or size) for name, size in spec.items())
    if isinstance(spec, Mapping):
        return spec.items()
    entries = spec if isinstance(spec, Sequence) else [2] * count
    return (
        (entry, 2) if isinstance(entry, str) else (f"X{position}", entry)
        for position, entry in enumerate(entries, 1)
    )


def fresh_name(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name


def select(
    variables: Variables, selection: Selection, cuts: Mapping[str, Sequence[str]] = _NO_CUTS
) -> list[int]:
    """The sorted indices of the variables that a user's list means.

    An item is a name, a named cut, a position from 1, or a range; a name wins over the rest.

    >>> select(Variables(9), "X1..X3, 5-6, 9")
    [0, 1, 2, 4, 5, 8]
    """
    if isinstance(selection, str) or not isinstance(selection, Iterable):
        selection = [selection]
    return sorted({index for item in selection for index in _resolve(variables, item, cuts)})


def _resolve(
    variables: Variables, item: str | int, cuts: Mapping[str, Sequence[str]]
) -> Iterable[int]:
    if not isinstance(item, str):
        if not is_integer(item):
            raise InputError(f"a variable is a name or a position from 1, not {quoted(item)}.")
        return [_at_position(variables, int(item))]
    if item in cuts:
        return map(variables.index, cuts[item])
    if (index := _single(variables, item)) is not None:
        return [index]
    if "," in item or item != item.strip() or not item:
        pieces = filter(None, map(str.strip, item.split(",")))
        return [index for piece in pieces for index in _resolve(variables, piece, cuts)]
    unknown = item
    for mark in _RANGE_MARK.finditer(item):
        start, end = item[: mark.start()].strip(), item[mark.end() :].strip()
        first, last = _single(variables, start), _single(variables, end)
        if first is not None and last is not None:
            if first > last:
                raise InputError(f"the range {quoted(item)} runs backwards; swap its ends.")
            return range(first, last + 1)
        if start and end and (first, last) != (None, None):
            unknown = start if first is None else end
    raise InputError(f"unknown variable or cut {quoted(unknown)}.{variables._hint(unknown, cuts)}")


def _single(variables: Variables, text: str) -> int | None:
    if text in variables:
        return variables.index(text)
    return _at_position(variables, int(text)) if _INDEX.fullmatch(text) else None


def _at_position(variables: Variables, position: int) -> int:
    if not 1 <= position <= len(variables):
        raise InputError(
            f"there is no variable at position {quoted(position)}; "
            f"positions run from 1 to {len(variables)}."
        )
    return position - 1


def parse_setting(variables: Variables, text: str) -> tuple[int, int]:
    """Read `NAME=VALUE` as a variable's index and a value's. A label wins over an index.

    >>> parse_setting(Variables({"a": 2, "Rain": ["no", "yes"]}), "Rain = yes")
    (1, 1)
    >>> parse_setting(Variables({"a": 2}), "a=False")
    (0, 0)
    """
    if "=" not in text:
        raise InputError(f"write a variable and its value as NAME=VALUE, not {quoted(text)}.")
    # Labels such as ">=7.5" hold the sign too, so split where a name ends.
    splits = [(text[: m.start()].strip(), text[m.end() :].strip()) for m in re.finditer("=", text)]
    name, value = next((split for split in splits if split[0] in variables), splits[0])
    index = _single(variables, name)
    if index is None:
        index = variables.index(name)
    name = variables.names[index]
    if variables[name] == 2 and not variables.labels(name) and value.casefold() in TRUTH:
        return index, TRUTH[value.casefold()]
    by_index = value not in (variables.labels(name) or ()) and _INDEX.fullmatch(value)
    return index, variables.value_index(name, int(value) if by_index else value)
