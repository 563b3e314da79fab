"""The proofs share the tests' Hypothesis profiles, so that one run can cover both folders."""

from tests.conftest import _spare_the_collector  # noqa: F401
