"""Run every benchmark, or those whose `module.function` contains one of the arguments."""

import importlib
import sys
from pathlib import Path

from benchmarks.harness import Skipped


def main(patterns):
    missed = False
    for path in sorted(Path(__file__).parent.glob("bench_*.py")):
        module = importlib.import_module(f"benchmarks.{path.stem}")
        for benchmark in module.BENCHMARKS:
            name = f"{path.stem.removeprefix('bench_')}.{benchmark.__name__}"
            if patterns and not any(pattern in name for pattern in patterns):
                continue
            try:
                for row in benchmark():
                    print(f"[{name}] {row}", flush=True)
                    missed |= not row.met
            except Skipped as reason:
                print(f"[{name}] skipped: {reason}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
