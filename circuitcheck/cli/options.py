"""Arguments and options that several commands share."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import click

import circuitcheck
from circuitcheck import Circuit
from circuitcheck.cli.progress import Display
from circuitcheck.errors import did_you_mean, quoted
from circuitcheck.formats import READABLE
from circuitcheck.formats.files import naming

Command = Callable[..., None]


class Commands(click.Group):
    """Commands in the order of their definition, with a hint for one that is mistyped."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not ctx.resilient_parsing and self.get_command(ctx, args[0]) is None:
            known = self.list_commands(ctx)
            hint = did_you_mean(args[0], known) or f" Choose from {', '.join(known)}."
            ctx.fail(f"No such command {quoted(args[0])}.{hint}")
        return super().resolve_command(ctx, args)


as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def time_limit(default: float | None = None) -> Callable[[Command], Command]:
    return click.option(
        "--time-limit",
        type=click.FloatRange(min=0),
        default=default,
        show_default=default is not None,
        metavar="SECONDS",
        help="Stop searching after this long, and print what is known.",
    )


certificate = click.option(
    "--certificate",
    type=click.Path(readable=False),
    metavar="OUT",
    help="Write the evidence to OUT, for `circuitcheck verify`.",
)

seed = click.option("--seed", type=click.IntRange(min=0), metavar="N", help="Repeat a run.")

quiet = click.option("-q", "--quiet", is_flag=True, help="Show no progress.")

threads = click.option(
    "--threads", type=click.IntRange(min=1), metavar="N", help="Use N threads, not one a core."
)


@dataclass(frozen=True)
class CircuitFile:
    """The file that a command is about, and how to read it."""

    path: str
    format: str | None
    vtree: str | None
    variables: int | None
    quiet: bool

    @contextmanager
    def open(self) -> Iterator[tuple[Circuit, Display]]:
        """The circuit and a progress listener. Errors inside that name no file name this one."""
        with Display(self.quiet) as display:
            circuit = circuitcheck.load(
                self.path,
                format=self.format,
                vtree=self.vtree,
                variables=self.variables,
                progress=display,
            )
            with naming(self.path):
                yield circuit, display


def circuit_file(command: Command) -> Command:
    """Add the FILE argument and its options. The command gets them as `file`, a `CircuitFile`."""

    @click.argument("path", metavar="FILE", type=click.Path(readable=False))
    @click.option(
        "--format",
        type=click.Choice(READABLE, case_sensitive=False),
        metavar="NAME",
        help=f"FILE's format, where its content does not tell: {', '.join(READABLE)}.",
    )
    @click.option("--vtree", type=click.Path(readable=False), metavar="FILE", help="A .vtree file.")
    @click.option(
        "--variables",
        type=click.IntRange(min=0),
        metavar="N",
        help="The number of variables, for a file that does not state it.",
    )
    @quiet
    @functools.wraps(command)
    def with_file(**options: Any) -> None:
        fields = ("path", "format", "vtree", "variables", "quiet")
        command(CircuitFile(*map(options.pop, fields)), **options)

    return with_file
