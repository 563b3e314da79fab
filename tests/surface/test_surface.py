"""A program that follows a release's manual keeps working, or the changelog says what to do.

released.json lists what the latest release shows. Whatever is added after it may still change.
"""

import json
from pathlib import Path

import pytest

from tests.surface import describing

RELEASED = json.loads(describing.RELEASED.read_text())
CHANGELOG = (Path(__file__).parents[2] / "CHANGELOG.md").read_text(encoding="utf-8")

# Each released fact that is broken on purpose, as (name, fact), with words of its upgrade step.
UPGRADE_STEPS = {}


def facts(surface):
    return {(name, fact) for name, own in surface.items() for fact in ["exists", *own]}


def unexplained(released, current, steps=UPGRADE_STEPS):
    """The released facts that are gone, and have no upgrade step in the changelog."""
    gone = facts(released) - facts(current)
    return {fact for fact in gone if fact not in steps or steps[fact] not in CHANGELOG}


def released(prefix):
    return {name: own for name, own in RELEASED.items() if name.startswith(prefix)}


def test_python_names_and_signatures():
    assert not unexplained(released("circuitcheck"), dict(describing.python()))


def test_commands_and_flags():
    assert not unexplained(released("flags of"), dict(describing.flags()))


@pytest.mark.parametrize("name", released("JSON of"))
def test_json_keys(name, beside_the_examples):
    current = dict([describing.json_keys(name.removeprefix("JSON of "))])
    assert not unexplained({name: RELEASED[name]}, current)


def test_a_break_passes_only_with_its_upgrade_step():
    before, after, fact = {"f": ["x", "y"]}, {"f": ["x", "z"]}, ("f", "y")
    assert unexplained(before, after, {}) == unexplained(before, after, {fact: "?!"}) == {fact}
    assert not unexplained(before, after, {fact: "What to do"})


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
