"""Time ddnnife's loading and exact count of a c2d file."""

import json
import sys
import time

from ddnnife import Ddnnf

times = []
for _ in range(3):
    start = time.perf_counter()
    count = Ddnnf.from_file(sys.argv[1], None).rc()
    times.append(time.perf_counter() - start)
print(json.dumps({"seconds": min(times), "count": count}))
