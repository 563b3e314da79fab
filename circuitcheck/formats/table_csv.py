"""A function as a CSV file: a column for each variable, and last a column of values."""

from __future__ import annotations

import re
from itertools import islice

import numpy as np

from circuitcheck._numerals import format_short, product_of
from circuitcheck.errors import InputError, LimitError, quoted
from circuitcheck.formats.data import whole_number
from circuitcheck.formats.delimited import FIRST_ROWS, NUMBER, Row, lookalikes, rows_of, trimmed
from circuitcheck.formats.source import Source
from circuitcheck.ir.network import Tabulated
from circuitcheck.ir.variables import TRUTH, Variables
from circuitcheck.ir.weights import exact
from circuitcheck.limits import MAX_EXACT_CELLS

_LEAST_LABEL = 10**7  # longer numbers are dates or codes
_DECIMAL_COMMA = re.compile(r"[-+]?[0-9]*,[0-9]+(?:[eE][-+]?[0-9]+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")


def read(source: Source) -> Tabulated:
    header, rows = _header_and_rows(source)
    columns = [
        [str(TRUTH.get(cells[j].lower(), cells[j])) for _, cells in rows]
        for j in range(len(header))
    ]
    domains, indices = zip(*map(_domain, columns[:-1]), strict=True)
    Variables(header[:-1])  # which refuses a name that is used twice
    variables = Variables(dict(zip(header, domains, strict=False)))
    for name, domain in zip(header, domains, strict=False):
        if isinstance(domain, list) and (warning := lookalikes(name, domain)):
            source.warn(warning)
    if (size := product_of(variables.sizes)) > MAX_EXACT_CELLS:
        raise LimitError(
            f"the table has {format_short(size)} entries; the limit is {MAX_EXACT_CELLS:,}."
        )
    places = np.zeros(len(rows), np.int64)
    for count, column in zip(variables.sizes, indices, strict=True):
        places = places * count + column
    table, lines = np.zeros(size, object), dict[int, int]()
    for (line, _), place, cell in zip(rows, places.tolist(), columns[-1], strict=True):
        if len(lines) % 1024 == 0:
            source.budget.step("reading the table", len(lines), len(rows))
        if lines.setdefault(place, line) != line:
            raise InputError(
                f"line {lines[place]} has this assignment already. A table has one row for each, "
                "with its value in the last column.",
                line=line,
            )
        is_decimal = _DECIMAL_COMMA.fullmatch(cell) and not _THOUSANDS.fullmatch(cell)
        try:
            table[place] = exact(cell.replace(",", ".") if is_decimal else cell)
        except InputError as error:
            raise error.at(line=line) from None
    return Tabulated(variables, table)


def _header_and_rows(source: Source) -> tuple[list[str], list[Row]]:
    def fitness(cells: list[str]) -> float:
        return len(cells) > 1 and sum(bool(NUMBER.fullmatch(cell.strip())) for cell in cells) + 1

    rows = [(line, trimmed(cells)) for line, cells in rows_of(source.text, fitness)]
    is_data = [
        len(cells) > 1 and bool(NUMBER.fullmatch(cells[-1]) or cells[-1].lower() in TRUTH)
        for _, cells in islice(rows, FIRST_ROWS)
    ]
    start = next((i for i in range(1, len(is_data)) if is_data[i] > is_data[i - 1]), 0)
    if not start or len(rows[start - 1][1]) < 2:
        raise InputError(
            "expected a header that names each variable and, last, the values; "
            "then rows that each end in a number."
        )
    # Titles come before the header, and rows with a bad value may come after it.
    width = max(len(cells) for _, cells in rows[start : start + FIRST_ROWS])
    as_wide = [place for place in range(start) if len(rows[place][1]) == width]
    if len(as_wide) > 1:
        (first, _), (second, cells) = rows[as_wide[0]], rows[as_wide[1]]
        raise InputError(
            f"the value {quoted(cells[-1])} is not a number. If this line is the header, "
            f"remove line {first}.",
            line=second,
        )
    start = as_wide[0] + 1 if as_wide else start
    for line, cells in rows[: start - 1]:
        source.warn(f"ignoring {quoted(cells[0])} above the header.", line)
    header = rows[start - 1][1]
    for line, cells in rows[start:]:
        if len(cells) != len(header) or not all(cells):
            found = len(cells) if len(cells) > len(header) else sum(map(bool, cells))
            raise InputError(
                f"expected {len(header)} cells in the row, and found {found}.", line=line
            )
    return header, rows[start:]


def _domain(column: list[str]) -> tuple[int | list[str], list[int]]:
    """Whole numbers are indices from 0. Other cells are labels, in their order of appearance."""
    numbers = {cell: whole_number(cell) for cell in dict.fromkeys(column)}
    indices = {cell: n for cell, n in numbers.items() if n is not None and n < _LEAST_LABEL}
    if len(indices) == len(numbers):
        return max(2, max(indices.values()) + 1), [indices[cell] for cell in column]
    indices = {label: index for index, label in enumerate(numbers)}
    return list(numbers), [indices[cell] for cell in column]
