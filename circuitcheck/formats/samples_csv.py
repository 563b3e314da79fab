"""A CSV file of samples, read where no circuit says what the variables are."""

from __future__ import annotations

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, count, islice

import numpy as np

from circuitcheck._numerals import product_of
from circuitcheck.errors import InputError, LimitError, quoted
from circuitcheck.formats import files
from circuitcheck.formats.data import MISSING_MARKS, whole_number
from circuitcheck.formats.delimited import FIRST_ROWS, NUMBER, Row, lookalikes, rows_of, trimmed
from circuitcheck.ir.arrays import Int32s
from circuitcheck.ir.samples import Samples
from circuitcheck.ir.variables import TRUTH, Domain, Variables
from circuitcheck.limits import MAX_DATA_CELLS, Budget, Listener

_AS_TABLE = "If the file is a function's table, with its values last, use --format csv."


def load_samples(path: files.PathLike, *, progress: Listener = None) -> Samples:
    """Read a CSV file with a row for each sample, under a header or none.

    Whole numbers are indices from 0, and other cells are labels, in their order of appearance.
    """
    budget = Budget(progress=progress)
    with files.naming(path):
        text = files.read_text(path)
        width, rows = _below_titles(rows_of(text, _fitness), path)
        codes, cells, lines = _coded(rows, width, text.count("\n"), budget)
        # A column that is wholly empty is a spreadsheet's margin.
        kept = [column for column in range(width) if cells[column] != [""]]
        if len(kept) < width:
            codes, cells, width = codes[:, kept], [cells[column] for column in kept], len(kept)
        names = _header(codes, cells, path, lines[0])
        if names is not None:
            codes, lines = codes[1:], lines[1:]
        if not len(codes):
            raise InputError("the file has no rows of data.")
        # A column without a name is the index that a data frame was saved with.
        first = int(names is not None and not names[0])
        names = (names or [f"X{column + 1}" for column in range(width)])[first:]
        codes, domains = codes[:, first:].copy(), list[Domain]()
        for name, column, own in zip(names, codes.T, cells[first:], strict=True):
            domains.append(domain := _decode(name, column, own, lines))
            if isinstance(domain, list) and (warning := _doubt(name, domain)):
                files.warn(warning, path)
        samples = Samples(codes, dict(zip(names, domains, strict=True)))
        _warn_of_a_table(samples, path)
        return samples


def _fitness(cells: list[str]) -> float:
    """More cells are better, but splitting every row beats cutting a few labels into words."""
    return 1 - 1 / len(trimmed(cells))


def _below_titles(rows: Iterator[Row], path: files.PathLike) -> tuple[int, Iterator[Row]]:
    """The number of columns, and the rows from the header on."""
    first = list(islice(rows, FIRST_ROWS))
    if not first:
        raise InputError("the file is empty.")
    widths = Counter(len(trimmed(cells)) for _, cells in first)
    width = max(widths, key=lambda width: (widths[width], width))
    while len(cells := trimmed(first[0][1])) < width and not all(map(NUMBER.fullmatch, cells)):
        files.warn(f"ignoring {quoted(cells[0])} above the data.", path, first.pop(0)[0])
    return max(width, len(cells)), chain(first, rows)


def _coded(
    rows: Iterator[Row], width: int, total: int, budget: Budget
) -> tuple[Int32s, list[list[str]], array[int]]:
    """A number for each cell, the cells that they stand for in each column, and the rows' lines."""
    numbers = [defaultdict[str, int](count().__next__) for _ in range(width)]
    codes, lines = array("i"), array("q")
    for line, cells in rows:
        if len(lines) % 1024 == 0:
            budget.step("reading rows", line, total)
            if len(codes) > MAX_DATA_CELLS:
                raise LimitError(f"the data has over {MAX_DATA_CELLS:,} cells; split the file.")
        if len(cells) != width and (len(cells) < width or len(trimmed(cells)) > width):
            found = len(trimmed(cells))
            raise InputError(f"expected {width} values in the row, and found {found}.", line=line)
        codes.extend(map(defaultdict.__getitem__, numbers, map(str.strip, cells)))
        lines.append(line)
    return np.frombuffer(codes, np.int32).reshape(-1, width), list(map(list, numbers)), lines


def _header(
    codes: Int32s, cells: list[list[str]], path: files.PathLike, line: int
) -> list[str] | None:
    """The first row is one if it is unlike the others. Its cells have the code 0."""
    first, recurs = [own[0] for own in cells], (codes[1:] == 0).any(axis=0)
    heads_numbers = (_index(own[0]) is None and _index(own[-1]) is not None for own in cells)
    if any(is_head and name for is_head, name in zip(heads_numbers, first, strict=True)):
        is_header = not all(_index(name) is not None or _is_missing(name) for name in first)
    else:
        is_header = not recurs.any() and all(_index(name) is None for name in first)
    if is_header and (twice := [name for name, uses in Counter(first).items() if uses > 1]):
        raise InputError(
            f"this row is unlike the rest, so it is the header, but it has {quoted(twice[0])} "
            "twice. Give each column its own name, or mend the cell that is not a number.",
            line=line,
        )
    if is_header:
        return [name.removeprefix("'") for name in first]
    numbered = first[not first[0] :]
    if len(numbered) > 2 and numbered == list(map(str, range(len(numbered)))) and not recurs[-1]:
        files.warn("taking the row 0, 1, 2, ... for a data frame's header.", path, line)
        return [""] * (not first[0]) + [f"X{column + 1}" for column in range(len(numbered))]
    return None


def _index(cell: str) -> int | None:
    return TRUTH.get(cell.casefold(), whole_number(cell))


def _is_missing(cell: str) -> bool:
    return cell.casefold() in MISSING_MARKS and cell.casefold() != "none"  # a common label


def _decode(name: str, column: Int32s, cells: list[str], lines: array[int]) -> Domain:
    """Turn the column's codes into value indices."""
    codes, firsts = np.unique(column, return_index=True)
    order = np.argsort(firsts)
    codes, firsts = codes[order], firsts[order]
    used = [cells[code] for code in codes]
    for cell, row in zip(used, firsts.tolist(), strict=True):
        if _is_missing(cell):
            raise InputError(
                f"{quoted(name)} has {quoted(cell)}, which marks a missing value. Samples must be "
                "complete: drop such rows, or give the gap a label.",
                line=lines[row],
            )
        if NUMBER.fullmatch(cell) and _index(cell) is None:
            raise InputError(
                f"{quoted(name)} has {quoted(cell)}, and a sample's values are labels or whole "
                f"numbers from 0. {_AS_TABLE}",
                line=lines[row],
            )
    indices = [index for index in map(_index, used) if index is not None]
    are_labels, values = len(indices) < len(used), np.zeros(len(cells), np.int64)
    values[codes] = range(len(used)) if are_labels else indices
    domain = [cell.removeprefix("'") for cell in used] if are_labels else max(2, max(indices) + 1)
    Variables({name: domain})  # which refuses too large an index before it is narrowed
    column[:] = values[column]
    return domain


def _doubt(name: str, labels: list[str]) -> str | None:
    words = [label for label in labels if _index(label) is None]
    if words and len(words) < len(labels):
        return f"{quoted(name)} has {quoted(words[0])} among numbers, so all are read as labels."
    return lookalikes(name, labels)


def _warn_of_a_table(samples: Samples, path: files.PathLike) -> None:
    sizes = samples.variables.sizes
    is_grid = len(sizes) > 2 and len(samples) == product_of(sizes[:-1])
    if is_grid and len(np.unique(samples.rows[:, :-1], axis=0)) == len(samples):
        files.warn(f"reading this as samples, though no row repeats. {_AS_TABLE}", path)
