"""Rows of data, from a CSV file or from Python, as value indices in the variables' order."""

from __future__ import annotations

import csv
import io
import math
import os
import re
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np

from circuitcheck.errors import CircuitCheckError, InputError, LimitError, did_you_mean, quoted
from circuitcheck.formats import files
from circuitcheck.formats.delimited import FIRST_ROWS, Row, rows_of
from circuitcheck.ir.arrays import Int32s
from circuitcheck.ir.samples import Samples
from circuitcheck.ir.variables import TRUTH, Variables
from circuitcheck.limits import MAX_DATA_CELLS, UNLIMITED, Budget

E = TypeVar("E", bound=CircuitCheckError)

MISSING = -1

MISSING_MARKS = {"", "?", "*", "na", "n/a", "#n/a", "nan", "null", "none", "-1", "-1.0"}
# The second form is how numpy.savetxt writes a whole number.
_WHOLE = re.compile(r"\+?[0-9]{1,18}(?:[.,]0*)?|[0-9]\.[0-9]{1,18}e\+0[0-6]")
_ROWS_PER_STEP = 1 << 10
_FORMULA_STARTS = ("=", "+", "-", "@")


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


class _Values(dict[Any, int]):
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
    columns = [_Values(variables, name) for name in variables]
    found = []
    for number, row in enumerate(rows.tolist() if isinstance(rows, np.ndarray) else rows):
        try:
            found.append(list(map(_Values.__getitem__, columns, _in_order(row, variables))))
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


def read_data(path: files.PathLike, variables: Variables, budget: Budget = UNLIMITED) -> Data:
    """Read a CSV file. Without a header, column i is variable i."""
    names = _Names(variables)

    def fitness(cells: list[str]) -> float:
        known = sum(names.find(cell) is not None for cell in cells)
        return known + (len(cells) == len(variables)) + (len(cells) > 1) / 2

    with files.naming(path):
        text = files.read_text(path)
        places, rows = _below_header(rows_of(text, fitness), names, path)
        used = [column for column, place in enumerate(places) if place is not None]
        indices = [place for place in places if place is not None]
        columns = [_Values(variables, variables.names[index]) for index in indices]
        values, lines, total = array("i"), array("q"), text.count("\n")
        for line, cells in rows:
            if len(lines) % _ROWS_PER_STEP == 0:
                budget.step("reading rows", line, total)
                if len(lines) * len(variables) > MAX_DATA_CELLS:
                    raise LimitError(f"the data has over {MAX_DATA_CELLS:,} cells; split the file.")
            try:
                if len(cells) != len(places) or len(used) != len(places):
                    cells = _picked(cells, places, used)
                values.extend(map(_Values.__getitem__, columns, cells))
            except InputError as error:
                raise error.at(line=line) from None
            lines.append(line)
        if not lines:
            raise InputError("the file has no rows of data.")
    table = np.full((len(lines), len(variables)), MISSING, np.int32)
    table[:, indices] = np.frombuffer(values, np.int32).reshape(len(lines), len(indices))
    return Data(table, os.fspath(path), lines)


def _picked(cells: list[str], places: list[int | None], used: list[int]) -> list[str]:
    if len(cells) <= max(used, default=-1) or any(map(str.strip, cells[len(places) :])):
        raise InputError(f"expected {len(used)} values in the row, and found {len(cells)}.")
    return [cells[column] for column in used]


class _Names:
    """Variables by the names in a header, whose case may differ where that is not ambiguous."""

    def __init__(self, variables: Variables) -> None:
        self.variables = variables
        self._folded: dict[str, int | None] = {}
        for index, name in enumerate(variables):
            self._folded[name.casefold()] = None if name.casefold() in self._folded else index

    def find(self, cell: str) -> int | None:
        for name in (cell.strip(), cell.strip().removeprefix("'")):
            if name in self.variables:
                return self.variables.index(name)
        return self._folded.get(cell.strip().casefold())


def _below_header(
    rows: Iterator[Row], names: _Names, path: files.PathLike
) -> tuple[list[int | None], Iterator[Row]]:
    """The variable in each column, or None for one without a name, and the rows of data."""
    variables, first = names.variables, list(islice(rows, FIRST_ROWS))
    places: list[int | None] = list(range(len(variables)))
    start = 0
    for line, cells in first:
        filled = [cell for cell in cells if cell.strip()]
        known = [cell for cell in filled if names.find(cell) is not None]
        if known and (len({*known}) == len(variables) or not _is_data(cells, variables)):
            places = _header(line, cells, names, path)
            start += 1
            break
        if _is_data(cells, variables) or not _is_title(filled, variables, first, names):
            break
        files.warn(f"ignoring {quoted(filled[0])} above the data.", path, line)
        start += 1
    return places, chain(first[start:], rows)


def _is_title(filled: list[str], variables: Variables, first: list[Row], names: _Names) -> bool:
    """A lone piece of text, or anything above a full header."""
    if any(sum(names.find(c) is not None for c in cells) == len(variables) for _, cells in first):
        return True
    return len(filled) == 1 < len(variables) and not _WHOLE.fullmatch(filled[0])


def _is_data(cells: list[str], variables: Variables) -> bool:
    try:
        for name, cell in zip(variables, cells, strict=False):
            _Values(variables, name)[cell]
    except InputError:
        return False
    return len(cells) >= len(variables)


def _header(line: int, cells: list[str], names: _Names, path: files.PathLike) -> list[int | None]:
    variables, places = names.variables, list(map(names.find, cells))
    absent = dict.fromkeys(variables)
    for cell, place in zip(cells, places, strict=True):
        if place is not None:
            if variables.names[place] not in absent:
                raise InputError(f"the header names {quoted(cell.strip())} twice.", line=line)
            del absent[variables.names[place]]
    unknown = [c.strip() for c, place in zip(cells, places, strict=True) if place is None]
    for cell in filter(None, unknown):
        if absent:
            hint = did_you_mean(cell, absent)
            raise InputError(f"the header names unknown variable {quoted(cell)}.{hint}", line=line)
        files.warn(f"ignoring the column {quoted(cell)}, which is no variable.", path, line)
    if absent:
        others = f" and {len(absent) - 1:,} more" * (len(absent) > 1)
        message = f"no column holds {quoted(next(iter(absent)))}{others}, which count as missing."
        files.warn(message, path, line)
    return places


def csv_lines(rows: Int32s, variables: Variables) -> Iterator[str]:
    """A header and the rows, with labels where there are any, in pieces of some lines each."""
    labels = [[_as_text(label) for label in variables.labels(name) or ()] for name in variables]
    lines: Iterator[Sequence[object]] = chain(
        [list(map(_as_text, variables))],
        (
            [known[v] if known else v for known, v in zip(labels, row.tolist(), strict=True)]
            for row in rows
        ),
    )
    while batch := list(islice(lines, _ROWS_PER_STEP)):
        csv.writer(piece := io.StringIO(), lineterminator="\n").writerows(batch)
        yield piece.getvalue()


def _as_text(name: str) -> str:
    """An apostrophe keeps a spreadsheet from running a name as a formula."""
    return f"'{name}" if name.startswith(_FORMULA_STARTS) else name
