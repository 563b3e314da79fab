"""How hard to look, and searches that must succeed: for a failing case, or one near a bound."""

import os

from hypothesis import Phase, find, settings

# Drawing a circuit costs more than most checks of it, so a side result can take this decorator.
fewer_examples = settings(max_examples=settings().max_examples // 2)


def occurs(strategy, condition):
    """True if some drawn value meets the condition. Otherwise Hypothesis raises `NoSuchExample`."""
    # A search stops at its first find, so the allowance costs time only if the test is to fail.
    unshrunk = settings(max_examples=5000, phases=[Phase.generate])
    return bool(condition(find(strategy, condition, settings=unshrunk)))


def fails(statement, *arguments):
    """Whether a function that asserts a statement fails on these arguments."""
    try:
        statement(*arguments)
    except AssertionError:
        return True
    return False


def by_profile(*, quick, thorough):
    """Choose the range of an enumeration, as the profile chooses the number of examples."""
    return thorough if os.environ.get("HYPOTHESIS_PROFILE") == "thorough" else quick
