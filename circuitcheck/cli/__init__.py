"""The command line. It parses, calls the library and prints; it computes nothing."""

from __future__ import annotations

import importlib
import io
import sys
import warnings
from typing import Any

import click

from circuitcheck import BudgetError, CircuitCheckError, CircuitCheckWarning, __version__
from circuitcheck.cli.options import Commands
from circuitcheck.cli.output import Exit

# Each lives in the module of its name, as `command`, and is imported only when it is called.
_COMMANDS = (
    *("sep-rank", "check", "query", "verify", "compile", "transform", "build", "convert"),
    *("equal", "distance", "query-errors", "prune", "edge-bounds", "weak-error"),
    *("spectrum", "rectangles", "plan", "draw", "report", "experiment"),
)


class _Program(Commands):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = cmd_name.lower().replace("_", "-")
        if name not in _COMMANDS:
            return None
        module = importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
        command: click.Command = module.command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # users' names may not fit the terminal's code
                stream.reconfigure(errors="backslashreplace")
        try:
            with warnings.catch_warnings(action="default", category=CircuitCheckWarning):
                warnings.showwarning = lambda message, *_: _say(f"warning: {message}")
                return super().invoke(ctx)
        except CircuitCheckError as error:
            _say(f"error: {error}")
            ctx.exit(Exit.UNKNOWN if isinstance(error, BudgetError) else Exit.BAD_INPUT)
        except MemoryError:
            _say("error: this machine ran out of memory.")
            ctx.exit(Exit.UNKNOWN)
        except KeyboardInterrupt:
            _say("stopped by Ctrl-C, with nothing to report yet.")
            ctx.exit(Exit.INTERRUPTED)


def _say(message: str) -> None:
    click.echo(f"circuitcheck: {message}", err=True)


@click.group(
    "circuitcheck",
    cls=_Program,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="circuitcheck")
def main() -> None:
    """Exact answers about probabilistic circuits, with evidence.

    \b
    Example:
      circuitcheck sep-rank examples/model.json --cut A
    """
