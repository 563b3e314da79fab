"""Exit 1 means "does not hold", so an output that fails must not end with it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's devices")


def ended(stdout, *arguments):
    command = [sys.executable, "-m", "circuitcheck", *arguments]
    result = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True)
    return result.returncode, result.stderr


@pytest.mark.parametrize("option", ["--json", "--help"])
def test_a_closed_pipe_ends_quietly(example, option):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        assert ended(pipe, "check", example, option) == (141, "")


def test_a_full_output_is_one_error(example):
    with Path("/dev/full").open("wb") as full:
        code, message = ended(full, "check", example)
    assert code == 2
    assert (
        message == "circuitcheck: error: the output cannot be written: No space left on device.\n"
    )
