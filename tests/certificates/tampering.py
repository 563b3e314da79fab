"""Certificates with one thing changed."""

import copy

from hypothesis import strategies as st


def places(value, path=()):
    """The path to every value inside a JSON value, with that value."""
    members = value.items() if isinstance(value, dict) else ()
    for key, member in enumerate(value) if isinstance(value, list) else members:
        yield (*path, key), member
        yield from places(member, (*path, key))


def replaced(document, path, value):
    changed = inner = copy.deepcopy(document)
    for key in path[:-1]:
        inner = inner[key]
    inner[path[-1]] = value
    return changed


@st.composite
def altered(draw, document, names):
    """`names` are strings that might pass for another: ids, variables and kinds."""
    path, old = draw(st.sampled_from(list(places(document))))
    options = [None, True, False, -1, 0, 1, 0.5, "", [], {}]
    if type(old) is int:
        options += [old + 1, old - 1] * 8
    elif isinstance(old, str):
        options += [*names, *names]
    elif isinstance(old, list) and old:
        options += [old[1:], old[:-1], old[::-1], old + old[:1]] * 4
    return replaced(document, path, draw(st.sampled_from(options)))
