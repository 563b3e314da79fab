"""Every example in the manual and in `--help` runs."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from circuitcheck.cli import main

ROOT = Path(__file__).parents[1]
COMMAND = re.compile(r"^\s*circuitcheck (.*)$", re.MULTILINE)


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


def run_commands(text):
    for line in COMMAND.findall(text):
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == 0, f"{line}\n{result.output}"


def commands(group):
    yield group
    if isinstance(group, click.Group):
        context = click.Context(group)
        for name in group.list_commands(context):
            yield from commands(group.get_command(context, name))


@pytest.mark.parametrize("command", list(commands(main)), ids=lambda command: command.name)
def test_help(command):
    assert COMMAND.search(command.help)
    run_commands(command.help)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_manual(page):
    text = page.read_text()
    run_commands("".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)))
    snippets = "".join(re.findall(r"```pycon\n(.*?)```", text, re.DOTALL))
    test = doctest.DocTestParser().get_doctest(snippets, {}, page.name, None, 0)
    assert not doctest.DocTestRunner().run(test).failed
    for target in re.findall(r"\]\((?!https:)([^)#]+)", text):
        assert (page.parent / target).exists()
