import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from circuitcheck import save
from circuitcheck.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command in an empty folder, and insist on its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, exit=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == exit, result.output
        result.text = " ".join(result.output.split())
        return result

    return run


@pytest.fixture
def ask(run):
    """Run a command with --json, and return its object."""
    return lambda *arguments, exit=0: json.loads(run(*arguments, "--json", exit=exit).stdout)


@pytest.fixture
def saved(tmp_path):
    def saved(circuit, name="circuit.json"):
        save(circuit, tmp_path / name)
        return name

    return saved


@pytest.fixture
def example():
    return Path(__file__).parents[2] / "examples" / "model.json"
