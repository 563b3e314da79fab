"""The reference pages' entries, as Markdown, from `--help` and from the docstrings."""

import dataclasses
import importlib
import inspect
import re
import textwrap

import click

from circuitcheck.cli import main

_MADE_BY_US = {"Circuit", "Node", "Expression", "Picture", "Rectangle"}


def commands(command=main, parent=None, word="circuitcheck"):
    context = click.Context(command, parent, word, terminal_width=88)
    depth = max(2, len(context.command_path.split()))
    title = context.command_path.removeprefix("circuitcheck ")
    entries = [f"{'#' * depth} {title}\n\n```text\n{command.get_help(context)}\n```"]
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        entries.append(commands(command.get_command(context, name), context, name))
    return "\n\n".join(entries)


def names(module_name):
    module, entries = importlib.import_module(module_name), []
    for name in sorted(module.__all__, key=lambda name: (name[0].isupper(), name)):
        if inspect.isclass(value := getattr(module, name)):
            entries += [f"### {name}", *_class(name, value)]
        elif callable(value):
            entries += [f"### {name}", _block(name, value), _text(value)]
        elif not inspect.ismodule(value):
            entries += [f"### {name}", f"`{', '.join(value)}`"]
    return "\n\n".join(entries)


def _class(name, kind):
    if issubclass(kind, BaseException):
        yield f"A kind of {' and '.join(f'`{base.__name__}`' for base in kind.__bases__)}."
    elif not name.endswith("Result") and name not in _MADE_BY_US and "__init__" in vars(kind):
        yield _block(name, kind)
    yield _text(kind)
    if dataclasses.is_dataclass(kind):
        fields = (field.name for field in dataclasses.fields(kind) if field.name[0] != "_")
        yield f"Attributes: {', '.join(f'`{field}`' for field in fields)}."
    for key in vars(kind) if not issubclass(kind, BaseException) else ():
        member = getattr(kind, key)
        if key[0] != "_" and (
            callable(member) or hasattr(member, "fget") or hasattr(member, "func")
        ):
            yield f"**`.{_call(key, member) if callable(member) else key}`** {_text(member)}"


def _block(name, function):
    return f"```python\n{textwrap.fill(_call(name, function), 88, subsequent_indent='    ')}\n```"


def _call(name, function):
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return f"{name}{inspect.Signature(bare)}"


def _text(subject):
    """Markdown would take a doctest for a quotation."""
    text = inspect.cleandoc(subject.__doc__ or "")
    return re.sub(r"^>>>.*(\n.+)*", "```pycon\n\\g<0>\n```", text, flags=re.MULTILINE)
