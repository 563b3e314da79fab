"""Other tools, run as child processes in an environment of their own: see requirements.txt.

Each `run_*.py` here is a script for that environment. It imports nothing from this project, times
its own work, and prints one JSON object as its last line.
"""

import json
import os
import subprocess
from pathlib import Path

from benchmarks.harness import Skipped


def peer_python():
    """The interpreter of the environment that CIRCUITCHECK_PEERS names, by folder or by file."""
    if not os.environ.get("CIRCUITCHECK_PEERS"):
        raise Skipped("CIRCUITCHECK_PEERS is not set; see benchmarks/peers/requirements.txt")
    place = Path(os.environ["CIRCUITCHECK_PEERS"])
    for python in (place, place / "bin" / "python", place / "Scripts" / "python.exe"):
        if python.is_file():
            return python
    raise Skipped(f"CIRCUITCHECK_PEERS names no Python environment: {place}")


def run_peer(name, *arguments):
    """Run `run_<name>.py` on one thread, and return what it prints."""
    script = Path(__file__).with_name(f"run_{name}.py")
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    done = subprocess.run(
        [peer_python(), script, *map(str, arguments)],
        env=os.environ | threads,
        capture_output=True,
        text=True,
        check=True,
    )
    return json.loads(done.stdout.splitlines()[-1])
