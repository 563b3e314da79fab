"""Inputs that are easy to misread get the right answer, or a refusal that names the cause."""

import shutil
import tomllib
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent / "cases"
CASES = tomllib.loads((FOLDER / "cases.toml").read_text())["case"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["run"][-1])
def test_case(case, run, ask, tmp_path):
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)
    *preparations, judged = map(str.split, case["run"])
    for arguments in preparations:
        run(*arguments)
    if "refusal" in case:
        assert case["refusal"] in run(*judged, "--json", exit=2).text.lower()
    else:
        is_float = isinstance(case["right"], float)
        right = pytest.approx(case["right"], abs=1e-12) if is_float else case["right"]
        assert ask(*judged)[case["key"]] == right
    for original in FOLDER.iterdir():
        assert (tmp_path / original.name).read_bytes() == original.read_bytes()
