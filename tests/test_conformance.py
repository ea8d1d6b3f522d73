"""Every case in conformance/ is observably plain Python, when compiled and when loaded again."""

import subprocess
import sys
from pathlib import Path

SUITE = Path(__file__).parent / "conformance"
MIN_NATIVE = 93  # of 94: one case makes its calls in child processes, which are not counted


def test_conformance_on_an_empty_store_and_then_on_the_filled_one(own_daemon):
    command = [sys.executable, SUITE / "run.py", SUITE / "cases", f"--min-native={MIN_NATIVE}"]
    for store in ("empty", "filled"):
        done = subprocess.run(command, env=own_daemon, capture_output=True, text=True)
        assert done.returncode == 0, f"with the store {store}:\n{done.stdout}{done.stderr}"
