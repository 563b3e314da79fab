"""What a user chooses at an import: one of the model's outputs, and the variables' names."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from circuitcheck.errors import InputError, quoted
from circuitcheck.ir.variables import Domain, Variables, is_integer

Names: TypeAlias = Sequence[str] | Mapping[str, Domain] | None

_MOST_LISTED = 8


def chosen_output(shape: tuple[int, ...], output: int | None, places: Sequence[int]) -> int:
    """A place in the flattened array of outputs. `places` are those that may be chosen."""
    size = math.prod(shape)
    first, last = places[0], places[-1]
    if first == last:
        choices = f"{first}"
    elif last - first + 1 == len(places):
        choices = f"a whole number from {first} to {last}"
    else:
        choices = f"one of {', '.join(map(str, places[:_MOST_LISTED]))}"
        if len(places) > _MOST_LISTED:
            choices += f", ..., {last}"
    if output is None:
        if len(places) > 1:
            arranged = f", in the shape {shape}" if len(places) == size else ""
            raise InputError(
                f"the model has {len(places):,} outputs{arranged}, and a circuit has one. "
                f"Choose it with output=, which is {choices}."
            )
        return first
    if not (is_integer(output) and 0 <= output < size):
        raise InputError(f"the output is {choices}, not {quoted(output)}.")
    if output not in places:
        raise InputError(
            f"place {output} only pads the model's array of outputs, and reads no variable. "
            f"The output is {choices}."
        )
    return int(output)


def named_variables(sizes: Mapping[int, int], names: Names) -> Variables:
    if names is None:
        return Variables({f"X{column + 1}": size for column, size in sizes.items()})
    is_list = isinstance(names, Sequence) and not isinstance(names, str)
    if not (is_list or isinstance(names, Mapping)) or not all(isinstance(n, str) for n in names):
        raise InputError(
            "the variables must be a list of names, or map each name to its labels, "
            f"not {quoted(names)}."
        )
    if len(names) != len(sizes):
        raise InputError(
            f"the model reads {len(sizes):,} variables, but the number of names is {len(names):,}."
        )
    if not isinstance(names, Mapping):
        distinct = Variables(list(names))
        return Variables(dict(zip(distinct, sizes.values(), strict=True)))
    variables = Variables(names)
    for (name, given), size in zip(variables.items(), sizes.values(), strict=True):
        if given != size:
            raise InputError(
                f"variable {quoted(name)} has {size} values in the model, not {given}."
            )
    return variables
