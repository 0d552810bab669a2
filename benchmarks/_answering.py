"""What each contender of `queries.py` runs: FILE RUNS LOW HIGH STEP AREA..., to a line of JSON."""

import json
import sys
import time


def serve(read, answer):
    table, (runs, *grid), areas = read(sys.argv[1]), map(int, sys.argv[2:6]), sys.argv[6:]
    found = []
    for _ in range(runs):
        started = time.process_time()
        found.append(answer(table, areas, *grid) | {"seconds": time.process_time() - started})
    print(json.dumps(found))
