"""A CSV file of rows of data, for variables that a circuit has declared."""

from __future__ import annotations

import csv
import io
import os
from array import array
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from circuitcheck.errors import InputError, LimitError, did_you_mean, quoted
from circuitcheck.formats import files
from circuitcheck.formats.data import MISSING, CellValues, Data, whole_number
from circuitcheck.formats.delimited import FIRST_ROWS, Row, rows_of
from circuitcheck.ir.arrays import Int32s
from circuitcheck.ir.variables import Variables
from circuitcheck.limits import MAX_DATA_CELLS, UNLIMITED, Budget

_ROWS_PER_STEP = 1 << 10
_FORMULA_STARTS = ("=", "+", "-", "@")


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
        columns = [CellValues(variables, variables.names[index]) for index in indices]
        values, lines, total = array("i"), array("q"), text.count("\n")
        for line, cells in rows:
            if len(lines) % _ROWS_PER_STEP == 0:
                budget.step("reading rows", line, total)
                if len(lines) * len(variables) > MAX_DATA_CELLS:
                    raise LimitError(f"the data has over {MAX_DATA_CELLS:,} cells; split the file.")
            try:
                if len(cells) != len(places) or len(used) != len(places):
                    cells = _picked(cells, places, used)
                values.extend(map(CellValues.__getitem__, columns, cells))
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
    return len(filled) == 1 < len(variables) and whole_number(filled[0]) is None


def _is_data(cells: list[str], variables: Variables) -> bool:
    try:
        for name, cell in zip(variables, cells, strict=False):
            CellValues(variables, name)[cell]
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
