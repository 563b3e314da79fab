"""Every command, and the examples in its help."""

import functools
import re
from pathlib import Path

import click

from circuitcheck.cli import main

EXAMPLES = Path(__file__).parents[1] / "examples"


@functools.cache
def all_commands():
    """By the words that call them. The program itself has none."""
    found, waiting = {}, [("", main)]
    for name, command in waiting:
        found[name] = command
        if isinstance(command, click.Group):
            context = click.Context(command)
            for word in command.list_commands(context):
                waiting.append((f"{name} {word}".strip(), command.get_command(context, word)))
    return found


def leaf_commands():
    return {n: command for n, command in all_commands().items() if not hasattr(command, "commands")}


def examples_of(command):
    """Each without the program's name."""
    return re.findall(r"^\s*circuitcheck (.*)$", command.help, re.MULTILINE)
