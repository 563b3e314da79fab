"""What a reader of a text format is handed."""

from __future__ import annotations

from dataclasses import dataclass

from circuitcheck.formats.files import PathLike, warn
from circuitcheck.limits import UNLIMITED, Budget


@dataclass(frozen=True)
class Source:
    """A file's text. `variables` is their number, where the caller or a vtree has told it."""

    path: PathLike
    text: str
    variables: int | None = None
    budget: Budget = UNLIMITED
    normalise_rows: bool = False  # of a Bayesian network

    def line_at(self, position: int) -> int:
        return self.text.count("\n", 0, position) + 1

    def warn(self, message: str, line: int | None = None) -> None:
        warn(message, self.path, line)
