"""Check the proofs in formal/ with Coq, and that none rests on an axiom: `python -m proofs.coq`."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from proofs.statements import FOLDER, declarations

PACKAGES = "coq libcoq-mathcomp-algebra libcoq-mathcomp-algebra-tactics libcoq-mathcomp-zify make"

_OPTIONS = ("-Q", ".", "Circuitcheck")
# mathcomp's own notations and coercions give these two warnings in every file that imports it.
_QUIET = "-notation-overridden,-ambiguous-paths"


class ProofError(Exception):
    """A proof does not check, or rests on something that is not proved."""


def check(folder=FOLDER):
    """Compile a folder's files from scratch, and ask Coq what their contents assume.

    Args:
        folder: Holds the `.v` files. Nothing is written there.

    Returns:
        The number of definitions, lemmas and theorems that were checked.

    Raises:
        ProofError: If a file does not compile, or has an axiom or an admitted step, or uses a
            library's axiom, or switches off one of the kernel's checks.
    """
    if not all(map(shutil.which, ("coqc", "coq_makefile", "make"))):
        raise ProofError(f"Coq is not installed. On Debian 12, run: apt-get install {PACKAGES}")
    with tempfile.TemporaryDirectory() as name:
        build = Path(name)
        files = [Path(shutil.copy(path, build)) for path in sorted(folder.glob("*.v"))]
        options = (*_OPTIONS, "-arg", "-w", "-arg", _QUIET)
        _run(build, "coq_makefile", *options, *(file.name for file in files), "-o", "Makefile")
        _run(build, "make", "--silent", f"--jobs={os.cpu_count()}")

        modules = " ".join(f"Circuitcheck.{file.stem}" for file in files)
        listing = f"Require {modules}. Set Search Output Name Only. Search _ inside {modules}."
        names = _ask(build, listing).split()
        # Those that the ledger reads are named too, in case one is in a comment or was abandoned.
        named = [f"{Path(found.file).stem}.{found.name}" for found in declarations(folder)]
        # One question about them all is far faster than one about each.
        everything = "".join(f"let _ := @{name} in " for name in [*names, *named])
        answer = _ask(
            build,
            f"Require {modules}. Definition everything := {everything}tt. "
            "Print Assumptions everything.",
        )
    if answer.strip() != "Closed under the global context":
        raise ProofError(f"The proofs rest on something that is not proved.\n{answer}")
    return len(names)


def _ask(build, commands):
    (build / "Question.v").write_text(commands, encoding="utf-8")
    return _run(build, "coqc", *_OPTIONS, "-w", _QUIET, "Question.v")


def _run(build, *command):
    done = subprocess.run(command, cwd=build, capture_output=True, text=True, check=False)
    if done.returncode:
        raise ProofError(done.stdout + done.stderr)
    return done.stdout


if __name__ == "__main__":
    try:
        count = check()
    except ProofError as error:
        sys.exit(str(error))
    theorems = sum(found.kind == "Theorem" for found in declarations())
    print(f"Coq checked {theorems} theorems, among {count} results and definitions, with no axiom.")
