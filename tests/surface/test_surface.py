"""A program written against a release keeps working. released.json lists what it may rely on."""

import json

import pytest

from tests.commands import leaf_commands
from tests.surface import describing

RELEASED = json.loads(describing.RELEASED.read_text())


def facts(surface):
    return {(name, fact) for name, own in surface.items() for fact in ["exists", *own]}


def compare(prefix, current):
    released = facts({name: own for name, own in RELEASED.items() if name.startswith(prefix)})
    assert not released - facts(current), "this breaks programs written against a release"
    assert not facts(current) - released, "if this is meant, run python -m tests.surface.describing"


def test_python_names_and_signatures():
    compare("circuitcheck", dict(describing.python()))


def test_commands_and_flags():
    compare("flags of", dict(describing.flags()))


@pytest.mark.parametrize("command", leaf_commands())
def test_json_keys(command, beside_the_examples):
    name, current = describing.json_keys(command)
    assert current
    assert not set(RELEASED[name]) - set(current), "this breaks scripts that read --json"
    assert not set(current) - set(RELEASED[name]), "run python -m tests.surface.describing"


@pytest.mark.parametrize(
    ("later", "breaks"),
    [
        (lambda a, b=1, c=2, *, d=3, e=4: 0, False),
        (lambda a, c=2, b=1, *, d=3: 0, True),
        (lambda a, b=2, *, d=3: 0, True),
        (lambda a, *, b=1, d=3: 0, True),
        (lambda a, b=1, *, d=3, e: 0, True),
        (lambda z, b=1, *, d=3: 0, True),
        (lambda a, b=1: 0, True),
    ],
)
def test_what_counts_as_a_break(later, breaks):
    earlier = set(describing.of_signature(lambda a, b=1, *, d=3: 0))
    assert bool(earlier - set(describing.of_signature(later))) == breaks
