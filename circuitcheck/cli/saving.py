"""What the commands that write a circuit share: where it goes, and what they print."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import click

import circuitcheck
from circuitcheck import Circuit
from circuitcheck.cli import options
from circuitcheck.cli.output import print_json, size_of, sizes
from circuitcheck.cli.overwriting import refuse_overwriting
from circuitcheck.cli.progress import Display
from circuitcheck.formats.files import require_writable
from circuitcheck.formats.registry import WRITABLE, writable


@dataclass(frozen=True)
class Destination:
    path: str
    format: str
    as_json: bool

    def save(self, circuit: Circuit, display: Display, time_limit: float | None = None) -> None:
        limit = {} if time_limit is None else {"time_limit": time_limit}
        circuitcheck.save(circuit, self.path, format=self.format, progress=display, **limit)

    def report(self, circuit: Circuit) -> None:
        if self.as_json:
            print_json(sizes(circuit))
        else:
            click.echo(f"Wrote {self.path}{beside(self.format)}: {size_of(circuit)}.")


def beside(format: str) -> str:
    return " and its .vtree" * (format in ("sdd", "psdd"))


def destination(command: options.Command) -> options.Command:
    """Add -o and its options. The command gets them as `out`, which is known to be writable."""

    @options.out("The file to write.")
    @click.option(
        "--to",
        type=click.Choice(WRITABLE, case_sensitive=False),
        help="OUT's format, where its extension does not tell.",
    )
    @options.as_json
    @functools.wraps(command)
    def with_destination(
        *arguments: Any, out: str, to: str | None, as_json: bool, **rest: Any
    ) -> None:
        require_writable(out)
        refuse_overwriting()
        command(*arguments, out=Destination(out, writable(out, to), as_json), **rest)

    return with_destination
