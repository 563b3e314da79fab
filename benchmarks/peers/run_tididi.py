"""Time tididi-cnf on a CNF file: compiling all of it and counting, and counting alone."""

import json
import signal
import sys
import time
from pathlib import Path

import tididi_cnf

signal.alarm(4 * int(sys.argv[2]))
text, seconds = Path(sys.argv[1]).read_text().removeprefix("c t mc\n"), {}  # which fixes the mode
for mode in 2 * ("compile", "mc"):
    start = time.perf_counter()
    count = tididi_cnf.count(text, mode=mode).count
    seconds[mode] = min(time.perf_counter() - start, seconds.get(mode, float("inf")))
print(json.dumps({"seconds": seconds["compile"], "counting": seconds["mc"], "count": count}))
