"""The check, before any work, that a command's outputs spare its inputs."""

from __future__ import annotations

from typing import Any

import click

from circuitcheck.formats.files import extension
from circuitcheck.formats.overwriting import protect_inputs
from circuitcheck.formats.registry import writable

# The parameters that name files, in any command.
_SOURCES = ("path", "paths", "source", "other", "others", "compatible_with")
_COMPANIONS = ("cnf", "data", "vtree", "evidence", "lmap", "check")
_OUTPUTS = ("out", "support", "certificate")


def refuse_overwriting() -> None:
    """Refuse the running command if an output would replace an input of another kind."""
    given = click.get_current_context().params
    sources, companions = _paths(given, _SOURCES), _paths(given, _COMPANIONS)
    for name in _OUTPUTS:
        if (output := given.get(name)) is not None:
            format = None
            # Only the commands that can choose a format write their circuit to `out`.
            if name == "out" and "to" in given and (given["to"] or extension(output)) != "vtree":
                format = writable(output, given["to"])
            protect_inputs(output, format, sources, companions)


def _paths(given: dict[str, Any], names: tuple[str, ...]) -> list[str]:
    values = [given.get(name) or () for name in names]
    return [path for value in values for path in ([value] if isinstance(value, str) else value)]
