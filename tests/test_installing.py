"""What a stranger installs: each kind of package, in a clean environment outside the checkout.

These tests download the dependencies, so they run only under `pytest -m install`.
"""

import json
import os
import shutil
import subprocess
import sys

import pytest
from uv import find_uv_bin

import circuitcheck
from tests.manual import ROOT, Reader, blocks, commands

pytestmark = [
    pytest.mark.install,
    pytest.mark.skipif(sys.platform != "linux", reason="they use chmod and setpriv"),
]


def uv(*arguments, check=True):
    command = [find_uv_bin(), "--no-python-downloads", *arguments]
    return subprocess.run(command, check=check, cwd="/", stdout=subprocess.PIPE, text=True).stdout


class Installation:
    """An environment and a home that cannot be written, and a folder with only the examples."""

    def __init__(self, folder, package, *options, python=sys.executable):
        self.prefix, self.work = folder / "environment", folder / "work"
        uv("venv", "--python", python, self.prefix)
        uv("pip", "install", "--python", self.prefix, *options, package)
        shutil.copytree(ROOT / "examples", self.work)
        self._allow("a-w")

    def _allow(self, mode):
        subprocess.run(["find", self.prefix, "-type", "d", "-exec", "chmod", mode, "{}", "+"])

    def run(self, program, *arguments, exit=0):
        # Root may write anywhere, unless it gives up its capabilities.
        powerless = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
        result = subprocess.run(
            [*powerless, self.prefix / "bin" / program, *arguments],
            cwd=self.work,
            env={"HOME": str(self.prefix), "PATH": os.defpath},
            capture_output=True,
            text=True,
        )
        assert result.returncode == exit, result.stderr
        return result

    def ask(self, *arguments):
        result = self.run("circuitcheck", *arguments, "--json", "--quiet")
        assert not result.stderr
        return json.loads(result.stdout)

    def does_the_main_job(self):
        assert self.ask("sep-rank", "model.json", "--cut", "A")["rank"] == "5"

    def uses_every_dependency(self):
        formula = "(a ^ b) | (c & ~(a -> d))"  # pysdd, python-sat and networkx
        self.ask("compile", "--formula", formula, "-o", "formula.json")
        assert self.ask("query", "count", "formula.json")["value"] == "9"
        assert self.ask("query", "mass", "coins.json")["value"] == "1"  # sympy
        kl = self.ask("distance", "chain.json", "independent.json", "--measure", "kl")
        assert kl["lower"][:12] == kl["upper"][:12] == "0.8247549386"  # python-flint's intervals
        self.ask("build", "equality", "10", "-o", "equal.npz")
        answer = self.ask("sep-rank", "equal.npz", "--cut", "A")  # numba, with nowhere to cache
        assert (answer["rank"], answer["status"]) == ("1024", "proved")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._allow("u+w")


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """The wheel is built from the sdist, so it shows what the sdist leaves out."""
    folder = tmp_path_factory.mktemp("packages")
    uv("build", ROOT, "--python", sys.executable, "--out-dir", folder)
    return {"wheel": next(folder.glob("*.whl")), "sdist": next(folder.glob("*.tar.gz"))}


def test_the_readmes_first_command(packages, tmp_path, monkeypatch):
    shutil.unpack_archive(packages["sdist"], tmp_path, filter="data")
    monkeypatch.chdir(next(tmp_path.iterdir()))
    (line, shown, _), *_ = commands(*blocks(ROOT / "README.md")[0])
    assert line.startswith(commands(*blocks(ROOT / "docs/installing.md")[0])[0][0])
    with Reader() as reader:
        reader.command(line, shown)


def test_a_wheel_without_extras(packages, tmp_path):
    with Installation(tmp_path, packages["wheel"]) as installed:
        installed.does_the_main_job()
        assert circuitcheck.__version__ in installed.run("circuitcheck", "--version").stdout
        denied = installed.run("python", "-c", "import sys; open(sys.prefix + '/x', 'w')", exit=1)
        assert "PermissionError" in denied.stderr
        (package,) = installed.prefix.glob("lib/*/site-packages/circuitcheck")
        assert (package / "py.typed").exists() and (package / "formats/model.schema.json").exists()
        assert "sep-rank" in installed.run("python", "-m", "circuitcheck", "--help").stdout
        for extra, line in {
            "plot": "draw model.json -o model.svg",
            "torch": "experiment table1 -o runs",
            "cluster": "sep-rank model.json --cut A --cluster tcp://127.0.0.1:9",
        }.items():
            message = installed.run("circuitcheck", *line.split(), exit=2).stderr
            assert f"[{extra}]" in message and "Traceback" not in message


def test_an_sdist_with_the_lowest_versions(packages, tmp_path):
    lowest = "--resolution", "lowest-direct", "--requirements", ROOT / "pyproject.toml"
    with Installation(tmp_path, packages["sdist"], *lowest) as installed:
        assert list(installed.prefix.glob("lib/*/site-packages/numpy-2.0.0.dist-info"))
        installed.does_the_main_job()
        installed.uses_every_dependency()


@pytest.mark.parametrize("python", ["3.11", "3.14", "3.15"])
@pytest.mark.parametrize("platform", ["x86_64-manylinux_2_28", "macos", "windows"])
def test_every_dependency_has_a_wheel(python, platform):
    chosen = uv(
        *("pip", "compile", ROOT / "pyproject.toml", "--python", sys.executable),
        *("--python-version", python, "--python-platform", platform, "--only-binary", ":all:"),
    )
    assert ("pysdd==" in chosen) == (python != "3.15")


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_a_git_url(tmp_path):
    with Installation(tmp_path, f"git+{ROOT.as_uri()}") as installed:
        installed.does_the_main_job()


def test_another_python(packages, tmp_path):
    wanted = f">=3.11,!={sys.version_info.major}.{sys.version_info.minor}.*"
    python = uv("python", "find", "--system", "--no-project", wanted, check=False).strip()
    if not python:
        pytest.skip("no other version of Python is on the PATH")
    with Installation(tmp_path, packages["wheel"], python=python) as installed:
        installed.does_the_main_job()
        installed.uses_every_dependency()
