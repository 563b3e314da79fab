import shutil

import pytest
from click.testing import CliRunner

from circuitcheck.cli import main
from tests.manual import Reader


def ask_shell(instruction, words=""):
    place = str(len(words.split()))
    settings = {"_CIRCUITCHECK_COMPLETE": instruction, "COMP_CWORD": place}
    result = CliRunner().invoke(main, env=settings | {"COMP_WORDS": f"circuitcheck {words}"})
    assert result.exit_code == 0
    return result.stdout


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("s", "plain,sep-rank plain,spectrum"),
        ("query mar", "plain,marginals"),
        ("sep-rank x --me", "plain,--method"),
        ("sep-rank x --method e", "plain,enumerate"),
        ("sep-rank ex", "file,ex"),
        ("transform mix x ex", "file,ex"),
        ("nonsense --", "plain,--version plain,--help"),
    ],
)
def test_what_is_offered(words, offered):
    assert ask_shell("bash_complete", words).split() == offered.split()


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_get_a_script(shell):
    assert f"{shell}_complete" in ask_shell(f"{shell}_source")


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")
def test_in_bash():
    with Reader() as reader:
        reader.command(
            'eval "$(_CIRCUITCHECK_COMPLETE=bash_source circuitcheck)"; COMP_CWORD=1; '
            "COMP_WORDS=(circuitcheck sep); _circuitcheck_completion circuitcheck; echo $COMPREPLY",
            "sep-rank",
        )
