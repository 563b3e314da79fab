"""Time tididi-cnf on a CNF file: compiling all of it and counting, and counting alone."""

import json
import signal
import sys
import time

import tididi_cnf

signal.alarm(4 * int(sys.argv[2]))
seconds = {}
for mode in 2 * ("compile", "mc"):
    start = time.perf_counter()
    count = tididi_cnf.count_file(sys.argv[1], mode=mode).count
    seconds[mode] = min(time.perf_counter() - start, seconds.get(mode, float("inf")))
print(json.dumps({"seconds": seconds["compile"], "counting": seconds["mc"], "count": count}))
