"""Rows of data as value indices in the variables' order, and what a cell may say."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from circuitcheck.errors import CircuitCheckError, InputError, did_you_mean, quoted
from circuitcheck.ir.arrays import Int32s
from circuitcheck.ir.samples import Samples
from circuitcheck.ir.variables import TRUTH, Variables

E = TypeVar("E", bound=CircuitCheckError)

MISSING = -1

MISSING_MARKS = {"", "?", "*", "na", "n/a", "#n/a", "nan", "null", "none", "-1", "-1.0"}
# The second form is how numpy.savetxt and spreadsheets may write a whole number.
_WHOLE = re.compile(r"\+?[0-9]{1,18}(?:[.,]0*)?|[0-9](?:[.,][0-9]{1,18})?[eE]\+0[0-6]")


@dataclass(frozen=True)
class Data:
    """`rows[i, j]` is the index of variable j's value, or `MISSING`."""

    rows: Int32s
    file: str | None = None
    lines: Sequence[int] = ()

    def locate(self, error: E, row: int) -> E:
        """Make an error about one row say where that row is."""
        if self.file is not None:
            return error.at(file=self.file, line=self.lines[row])
        error.message = f"row {row + 1}: {error.message}"
        return error


class CellValues(dict[Any, int]):
    """The index that each cell of one variable's column stands for, worked out once."""

    def __init__(self, variables: Variables, name: str) -> None:
        self._variables, self._name = variables, name
        self._labels = {label: i for i, label in enumerate(variables.labels(name) or ())}

    def __missing__(self, cell: Any) -> int:
        self[cell] = index = self._read(cell.strip() if isinstance(cell, str) else cell)
        return index

    def _read(self, cell: Any) -> int:
        if not isinstance(cell, str):
            if cell is None or cell == MISSING or (isinstance(cell, float) and math.isnan(cell)):
                return MISSING
            is_whole = isinstance(cell, bool | np.bool_ | float) and float(cell).is_integer()
            return self._variables.value_index(self._name, int(cell) if is_whole else cell)
        for label in (cell, cell.removeprefix("'")):
            if label in self._labels:
                return self._labels[label]
        folded = cell.casefold()
        alike = [index for label, index in self._labels.items() if label.casefold() == folded]
        if len(alike) == 1:
            return alike[0]
        if folded in MISSING_MARKS:
            return MISSING
        if folded in TRUTH and self._variables[self._name] == 2 and not self._labels:
            return TRUTH[folded]
        if (number := whole_number(cell)) is not None:
            is_label = str(number) in self._labels
            return self._variables.value_index(self._name, str(number) if is_label else number)
        return self._variables.value_index(self._name, cell)


def whole_number(cell: str) -> int | None:
    if _WHOLE.fullmatch(cell) and (number := float(cell.replace(",", "."))).is_integer():
        return int(number)
    return None


def as_data(rows: Any, variables: Variables) -> Data:
    """From samples, an array, a data frame, or rows that are sequences or map names to values."""
    if isinstance(rows, Samples):
        return Data(_aligned(rows, variables))
    if hasattr(rows, "to_dict") and hasattr(rows, "columns"):
        rows = rows.to_dict("records")
    sizes = np.array(variables.sizes)
    is_indices = isinstance(rows, np.ndarray) and rows.dtype.kind in "biu"
    is_table = is_indices and rows.shape[1:] == sizes.shape and len(rows)
    if is_table and rows.min(initial=0) >= MISSING and (rows < sizes).all():
        return Data(rows.astype(np.int32, copy=False))
    if not isinstance(rows, Iterable):
        raise InputError(f"expected a CSV file or rows of values, not {quoted(rows)}.")
    columns = [CellValues(variables, name) for name in variables]
    found = []
    for number, row in enumerate(rows.tolist() if isinstance(rows, np.ndarray) else rows):
        try:
            found.append(list(map(CellValues.__getitem__, columns, _in_order(row, variables))))
        except TypeError:
            raise InputError(f"row {number + 1}: {quoted(row)} is not a row of values.") from None
        except InputError as error:
            raise Data(np.empty((0, 0), np.int32)).locate(error, number) from None
    if not found:
        raise InputError("there are no rows of data.")
    return Data(np.array(found, np.int32))


def _aligned(samples: Samples, variables: Variables) -> Int32s:
    """By name and by label, since two files may bring their labels in different orders."""
    names = samples.variables.names
    is_unnamed = names == Variables(len(names)).names and not any(n in variables for n in names)
    if is_unnamed and len(names) == len(variables):
        names = variables.names
    if lacking := {*variables} - {*names}:
        name = min(lacking, key=variables.index)
        raise InputError(f"the samples have no variable {quoted(name)}.{did_you_mean(name, names)}")
    table = np.empty((len(samples), len(variables)), np.int32)
    for name, own, column in zip(names, samples.variables, samples.rows.T, strict=True):
        place, labels = variables.index(name), samples.variables.labels(own)
        used, uses = np.unique(column, return_inverse=True)
        values = [labels[value] if labels else value for value in used.tolist()]
        table[:, place] = np.array([variables.value_index(name, value) for value in values])[uses]
    return table


def _in_order(row: Any, variables: Variables) -> Sequence[Any]:
    if isinstance(row, Mapping):
        cells: list[Any] = [None] * len(variables)
        for name, cell in row.items():
            cells[variables.index(name)] = cell
        return cells
    if len(row) != len(variables):
        raise InputError(f"expected {len(variables)} values, and found {len(row)}.")
    return list(row)
