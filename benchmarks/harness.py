"""What every benchmark shares: timing, the corpus, and one line of output for each target."""

import gc
import math
import os
import subprocess
import sys
import time
import timeit
import tracemalloc
from dataclasses import dataclass
from functools import partial
from pathlib import Path


class Skipped(Exception):
    """A benchmark cannot run here. The message says what it lacks."""


@dataclass(frozen=True)
class Row:
    """One target. `figure` must be at least `at_least` and at most `at_most`."""

    job: str
    figure: float
    unit: str
    detail: str
    at_least: float = -math.inf
    at_most: float = math.inf

    @property
    def met(self):
        return self.at_least <= self.figure <= self.at_most

    def __str__(self):
        if self.at_least > -math.inf:
            verdict = f"{'met' if self.met else 'MISSED'}: at least {self.at_least:g}"
        elif self.at_most < math.inf:
            verdict = f"{'met' if self.met else 'MISSED'}: at most {self.at_most:g}"
        else:
            verdict = "no target"
        return f"{self.job}: {self.figure:.4g} {self.unit} ({verdict})\n    {self.detail}"


def best_time(work, *, setup=None, repeats=3):
    """The least wall time of `work`, and its last result. `setup` makes its argument, untimed."""
    best = math.inf
    for _ in range(repeats):
        arguments = () if setup is None else (setup(),)
        gc.collect()
        start = time.perf_counter()
        result = work(*arguments)
        best = min(best, time.perf_counter() - start)
    return best, result


def in_turns(*works, repeats=5):
    """The least wall time of each. Give works of like length: on a shared machine, a short one
    is likelier to fall wholly in a quiet moment."""
    rounds = [[best_time(work, repeats=1)[0] for work in works] for _ in range(repeats)]
    return list(map(min, zip(*rounds, strict=True)))


def traced(work):
    """The bytes that the result of `work` holds, and the most that were held on the way."""
    gc.collect()
    tracemalloc.start()
    result = work()
    gc.collect()
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del result
    return held, peak


def tenfold(job, work, small, large, *, at_most=12):
    """How the time and the peak memory of `work` grow, from one input to one ten times its size."""
    runs = [partial(work, small), partial(work, large)]
    for run in runs:
        run()
    one, ten = in_turns(partial(timeit.Timer(runs[0], gc.enable).timeit, 10), runs[1])
    one /= 10
    detail = f"{one:.3f} s on {small!r}, and {ten:.3f} s on {large!r}"
    yield Row(f"{job}, ten times the size", ten / one, "times the time", detail, at_most=at_most)
    one, ten = (traced(run)[1] for run in runs)
    detail = f"{one / 1e6:.1f} MB and {ten / 1e6:.1f} MB at the peak"
    yield Row(f"{job}, ten times the size", ten / one, "times the memory", detail, at_most=at_most)


def whole_process(*arguments):
    """The wall time and the peak resident bytes of Python with these arguments, on Linux."""
    # A child inherits its parent's peak, so a small process stands in between.
    measure = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", measure, sys.executable, *map(str, arguments)]
    seconds, kibibytes = map(float, subprocess.check_output(command).split())
    return seconds, 1024 * kibibytes


def corpus_file(name):
    if not os.environ.get("CIRCUITCHECK_CORPUS"):
        raise Skipped("CIRCUITCHECK_CORPUS is not set")
    return Path(os.environ["CIRCUITCHECK_CORPUS"]) / name
