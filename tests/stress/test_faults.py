"""Every command, stopped in its work or refused space: one message, and nothing lost."""

import itertools
import shlex
import signal
from pathlib import Path

import pytest
from click.testing import CliRunner

from circuitcheck.cli import main
from circuitcheck.limits import Budget, OutOfTime
from tests.commands import examples_of, leaf_commands

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.usefixtures("beside_the_examples")

# An experiment writes many files, and tests/experiments stops and resumes it.
COMMANDS = [name for name in leaf_commands() if name != "experiment"]


def invoke(line):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


def files():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def prepared(name):
    """The command's last example, ready to run again over older files of the same names."""
    *earlier, line = examples_of(leaf_commands()[name])
    assert all(invoke(each).exit_code == 0 for each in earlier)
    inputs = {path: path.stat().st_ino for path in files()}
    steps = itertools.count()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Budget, "step", lambda *_, **__: next(steps))
        assert invoke(line).exit_code == 0
    outputs = [path for path in files() if inputs.get(path) != path.stat().st_ino]
    return line, next(steps), outputs


def age(outputs):
    for path in outputs:
        path.write_text("the older file")
    return files()


def failing(fault, first):
    """Ctrl-C and a lack of memory strike once. A deadline stays passed, where there is one."""
    steps = itertools.count()

    def step(budget, *_, **__):
        number = next(steps)
        if fault is OutOfTime:
            if number >= first and budget.remaining() < float("inf"):
                raise fault
        elif number == first:
            raise fault

    return step


@pytest.mark.parametrize("name", COMMANDS)
def test_stopping_at_any_step(name, monkeypatch):
    line, count, outputs = prepared(name)
    for first in sorted({0, count // 3, 2 * count // 3, count - 1} if count else ()):
        for fault in (KeyboardInterrupt, MemoryError, OutOfTime):
            before = age(outputs)
            monkeypatch.setattr(Budget, "step", failing(fault, first))
            result = invoke(f"{line} --time-limit 1000")
            assert result.exit_code in (0, 3, 130), f"{fault} at step {first}: {result.output}"
            assert result.output
            if not result.stdout:  # nothing was reported, so nothing was replaced
                assert files() == before
            assert files().keys() == before.keys()


WRITERS = [name for name in COMMANDS if " -o " in examples_of(leaf_commands()[name])[-1]]


@pytest.mark.parametrize("name", [*WRITERS, "convert"])
def test_a_write_that_runs_out_of_space(name):
    line, _, outputs = prepared(name)
    before, limits = age(outputs), resource.getrlimit(resource.RLIMIT_FSIZE)
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))
    try:
        result = invoke(line)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result.exit_code == 2
    assert "cannot be written: File too large" in result.stderr
    assert outputs and files() == before
