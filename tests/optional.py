"""Marks for the tests that need a package which some installations lack."""

import pytest

from circuitcheck.compiler.sdd_process import has_pysdd

needs_pysdd = pytest.mark.skipif(not has_pysdd(), reason="pysdd is not installed")
