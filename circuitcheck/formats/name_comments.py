"""Variables' names in comments such as `c 3 Radio`, for formats that only number variables."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from circuitcheck.ir.variables import Variables
from circuitcheck.limits import MAX_NAME_LENGTH

_NUMBERED = re.compile(r"^[ \t]*[cC][ \t]+([0-9]{1,18})\$?[ \t]+(\S.*)", re.MULTILINE)
_COUNTED = re.compile(r"[a-z]+s\W*|(?i:var|variable|clause|literal|model|solution)s?\W*")
_NUMBERS = re.compile(r"[-+0-9. ]+")


def declared_variables(text: str, sizes: Sequence[int]) -> Variables:
    """Variables of these sizes, with the names that the text's comments give them.

    Variable n is `Xn` if it has no name, or none that is printable and its own.

    >>> declared_variables("c 3 variables\\nc 1 Radio", [2, 2, 2]).names
    ('Radio', 'X2', 'X3')
    """
    names = _distinct(_names(text, len(sizes)), len(sizes))
    if not names:
        return Variables(list(sizes))
    return Variables({names.get(n, f"X{n}"): size for n, size in enumerate(sizes, 1)})


def _names(text: str, count: int) -> dict[int, str]:
    """The comments that are names, by number. Prose can begin with a number too."""
    comments: dict[int, str] = {}
    for digits, rest in _NUMBERED.findall(text):
        number, comment = int(digits), " ".join(rest.split())
        if not 1 <= number <= count:
            continue
        if number not in comments or (_is_plain(comment) and not _is_plain(comments[number])):
            comments[number] = comment
    if len(comments) == count:
        return comments
    # In a partial list, what might be prose is a name only in a run that has a plain name.
    names: dict[int, str] = {}
    for run in _runs(sorted(n for n in comments if not _NUMBERS.fullmatch(comments[n]))):
        if any(_is_plain(comments[number]) for number in run):
            names.update((n, comments[n]) for n in run if not _is_count(comments[n]))
    return names


def _is_plain(comment: str) -> bool:
    """One word that is not a number, and not a thing counted, as in `c 8 queens`."""
    return not (" " in comment or _COUNTED.fullmatch(comment) or _NUMBERS.fullmatch(comment))


def _is_count(comment: str) -> bool:
    return re.match(r"(?:variables|vars|clauses)\b", comment, re.IGNORECASE) is not None


def _runs(numbers: list[int]) -> list[list[int]]:
    runs: list[list[int]] = []
    for number in numbers:
        if not runs or runs[-1][-1] != number - 1:
            runs.append([])
        runs[-1].append(number)
    return runs


def _distinct(names: dict[int, str], count: int) -> dict[int, str]:
    """Drop each name that is unprintable or repeated, or is the `Xn` of an unnamed variable."""
    uses = Counter(unicodedata.normalize("NFC", name) for name in names.values())
    numbers = {
        name: number
        for number, name in names.items()
        if name.isprintable()
        and len(name) <= MAX_NAME_LENGTH
        and uses[unicodedata.normalize("NFC", name)] == 1
    }
    unnamed = list(set(range(1, count + 1)).difference(numbers.values())) if numbers else []
    while unnamed:
        if (number := numbers.pop(f"X{unnamed.pop()}", None)) is not None:
            unnamed.append(number)
    return {number: name for name, number in numbers.items()}
