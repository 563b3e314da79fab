"""The forms in which users bring rows of data, each turned into a sheet of columns."""

from __future__ import annotations

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np

from circuitcheck.errors import InputError, quoted
from circuitcheck.formats import files
from circuitcheck.formats.columns import IN_MEMORY, Cell, Column, Sheet
from circuitcheck.formats.csv_header import is_numbering
from circuitcheck.formats.csv_options import FROM_CONTENT, CsvOptions
from circuitcheck.formats.csv_sheet import read_sheet
from circuitcheck.formats.data import MISSING, Data, data_of
from circuitcheck.formats.samples_csv import FileSamples
from circuitcheck.ir.samples import Samples
from circuitcheck.ir.variables import Variables, is_integer
from circuitcheck.limits import UNLIMITED, Budget


def as_data(
    rows: Any, variables: Variables, options: CsvOptions = FROM_CONTENT, budget: Budget = UNLIMITED
) -> Data:
    """Rows of data as values of the variables.

    Args:
        rows: A CSV file, `Samples`, a data frame, an array, or rows that are sequences or map
            names to values.
        variables: The circuit's.
        options: What the user has said about a file. Its marks hold for any text.
        budget: For the time limit and the progress.
    """
    if isinstance(rows, str | os.PathLike):
        with files.naming(rows):
            sheet = read_sheet(rows, files.read_text(rows), options, budget, variables)
        return data_of(sheet, variables, options.missing)
    if isinstance(rows, FileSamples):
        return data_of(rows.sheet, variables, frozenset())
    if isinstance(rows, Samples):
        return data_of(_of_samples(rows, variables), variables, frozenset())
    if hasattr(rows, "to_dict") and hasattr(rows, "columns"):
        return data_of(_of_frame(rows), variables, options.missing)
    if options.missing is None and _are_indices(rows, variables):
        return Data(rows.astype(np.int32, copy=False))
    return data_of(_of_rows(rows, variables, options, budget), variables, options.missing)


def _are_indices(rows: Any, variables: Variables) -> bool:
    if not isinstance(rows, np.ndarray) or rows.dtype.kind not in "iu":
        return False
    is_table = rows.shape[1:] == (len(variables),) and len(rows) > 0
    return is_table and rows.min(initial=0) >= MISSING and bool((rows < variables.sizes).all())


def _of_samples(samples: Samples, variables: Variables) -> Sheet[Cell]:
    own, columns = samples.variables, list[Column[Cell]]()
    for name, values in zip(own, samples.rows.T, strict=True):
        cells: Sequence[Cell] = own.labels(name) or range(own[name])
        if own.is_boolean(name):
            cells = (False, True)
        columns.append(Column(name, cells, values).below(0, name))
    is_by_name = not own.are_unnamed or any(name in variables for name in own)
    return Sheet(columns, has_names=is_by_name)


def _of_frame(frame: Any) -> Sheet[str]:
    """A data frame as the text of its file, since reading that has turned labels into numbers."""
    content = frame.to_dict("split")
    if not content["data"] or not content["columns"]:
        raise InputError("there are no rows of data.")
    names, columns = list(map(str, content["columns"])), []
    for name, cells in zip(names, zip(*content["data"], strict=True), strict=True):
        code_of = defaultdict[str, int](count().__next__)
        codes = [code_of["" if _is_gap(cell) else str(cell).strip()] for cell in cells]
        columns.append(Column(name, list(code_of), np.array(codes, np.int32)))
    return Sheet(columns, has_names=not is_numbering(names))


def _of_rows(rows: Any, variables: Variables, options: CsvOptions, budget: Budget) -> Sheet[Cell]:
    if not isinstance(rows, Iterable):
        raise InputError(f"expected a CSV file or rows of values, not {quoted(rows)}.")
    # True equals 1 as a key, and need not mean the value 1. So a key holds the type too.
    code_of = [defaultdict[tuple[type, Any], int](count().__next__) for _ in variables]
    codes = []
    for number, row in enumerate(rows.tolist() if isinstance(rows, np.ndarray) else rows):
        budget.step("reading rows", number)
        try:
            cells = [None if _is_gap(cell) else cell for cell in _in_order(row, variables)]
            codes.append([own[type(cell), cell] for own, cell in zip(code_of, cells, strict=True)])
        except TypeError:
            raise InputError(f"row {number + 1}: {quoted(row)} is not a row of values.") from None
        except InputError as error:
            raise IN_MEMORY.locate(error, number) from None
    if not codes or not variables:
        raise InputError("there are no rows of data.")
    columns = [
        Column(name, [_as_cell(cell, options) for _, cell in own], column)
        for name, own, column in zip(variables, code_of, np.array(codes, np.int32).T, strict=True)
    ]
    return Sheet(columns, has_names=True)


def _in_order(row: Any, variables: Variables) -> Sequence[Any]:
    if isinstance(row, Mapping):
        cells: list[Any] = [None] * len(variables)
        for name, cell in row.items():
            cells[variables.index(name)] = cell
        return cells
    if len(row) != len(variables):
        raise InputError(f"expected {len(variables)} values, and found {len(row)}.")
    return list(row)


def _is_gap(cell: Any) -> bool:
    return cell is None or (isinstance(cell, float | np.floating) and math.isnan(cell))


def _as_cell(cell: Any, options: CsvOptions) -> Any:
    """Among Python's numbers, a whole one is an index, and -1 marks a missing value."""
    if isinstance(cell, str):
        return cell.strip()
    if is_integer(cell) or (isinstance(cell, float | np.floating) and float(cell).is_integer()):
        marks = {str(MISSING)} if options.missing is None else options.missing
        return None if str(int(cell)) in marks else int(cell)
    return cell
