"""Delimited text as spreadsheets and scripts save it: rows of cells, with their line numbers."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TypeAlias

from circuitcheck.errors import InputError, quoted

Row: TypeAlias = tuple[int, list[str]]

FIRST_ROWS = 12
"""A header, and the sign of the separator, must come within this many rows."""

NUMBER = re.compile(r"[-+]?[0-9.,]+(?:[eE][-+]?[0-9]+|/[0-9]+)?")

_SEPARATORS = ",;\t| "
_SEPARATOR_LINE = re.compile(r"sep=.\n")  # Excel's own hint
_BLANKS = re.compile(r"[ \t]+(?=\n|$)")


def rows_of(text: str, fitness: Callable[[list[str]], float]) -> Iterator[Row]:
    """The rows that are not blank, split by the separator that makes the first ones fit best."""
    text = _SEPARATOR_LINE.sub("\n", text, count=1) if text.startswith("sep=") else text
    head = text[: text.find("\n", 1 << 20) + 1 or None]

    def score(separator: str) -> float:
        try:
            return sum(fitness(cells) for _, cells in islice(_split(head, separator), FIRST_ROWS))
        except InputError:
            return -1

    return _split(text, max(_SEPARATORS, key=score))


def trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip() for cell in cells]
    while not cells[-1]:
        cells.pop()
    return cells


def _split(text: str, separator: str) -> Iterator[Row]:
    text = _BLANKS.sub("", text) if separator == " " else text
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(map(str.strip, cells)) and not cells[0].startswith("# "):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"this is not valid CSV: {error}.", line=reader.line_num) from None


def lookalikes(name: str, labels: list[str]) -> str | None:
    """A warning. They are not merged, as labels like the alleles `a` and `A` differ on purpose."""
    firsts: dict[str, str] = {}
    for label in labels:
        plain = unicodedata.normalize("NFKC", label).casefold().removesuffix(".")
        first = firsts.setdefault(plain, label)
        if first != label:
            return (
                f"{quoted(first)} and {quoted(label)} count as two values of {quoted(name)}, "
                "though they differ only in letter case, Unicode form or a full stop."
            )
    return None
