"""What a graph break inside a loop costs, and the very first call on a machine with no daemon."""

import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np

import pijit

ROUNDS = 100_000
FIRST_CALL = """
import time, numpy as np
start = time.perf_counter()
import pijit
pijit.jit(lambda x: np.exp(-x * x) + x)(np.ones(8))
print(time.perf_counter() - start)
"""


def with_a_break(x, opaque):
    total = 0.0
    for i in range(len(x)):
        total += x[i]
        opaque(i)
    return total


def break_seconds() -> float:
    """A whole iteration, so the opaque call and the loop's own work count too."""
    f, x = pijit.jit(with_a_break), np.ones(ROUNDS)
    f(x, id)
    assert pijit.stats(f)["graph_breaks"] == ROUNDS
    return min(timeit.repeat(lambda: f(x, id), number=1, repeat=9)) / ROUNDS


def first_call_seconds() -> float:
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"PIJIT_SOCKET": f"{folder}/sock", "PIJIT_CACHE_DIR": folder}
        try:
            return float(subprocess.check_output([sys.executable, "-c", FIRST_CALL], env=env))
        finally:
            stop = [Path(sys.executable).with_name("pijit"), "stop"]
            subprocess.run(stop, env=env, capture_output=True, check=True)


def main() -> None:
    os.environ["PIJIT_REQUIRE"] = "1"
    print(f"graph break in a loop  {break_seconds() * 1e6:6.2f} µs  (target: under 1)")
    slowest = max(first_call_seconds() for _ in range(5))
    print(f"very first call        {slowest:6.2f} s   (target: under 0.5; slowest of 5)")


if __name__ == "__main__":
    main()
