"""Later processes reuse compiled code, and only while it is still right."""

import json
from pathlib import Path

from harness import run_python, stop_daemon

PROGRAM = """
import json, sys, numpy as np, pijit
GAIN = {gain}
def helper(x):
    return {helper}
def f(x):
    return helper(x) * GAIN + np.sqrt(x)
x = np.arange(5.0)
got, want = pijit.jit(f)(x), f(x)
assert got.dtype == want.dtype and np.array_equal(got, want)
print(json.dumps(pijit.stats() | {{"modules": list(sys.modules)}}))
"""


def run(environment, gain="2.0", helper="x + 1"):
    report = json.loads(run_python(PROGRAM.format(gain=gain, helper=helper), environment).stdout)
    assert report["native_calls"] == 1
    return report


def origin(report):
    return report["compiles"], report["cache_hits"]


def test_a_second_process_compiles_nothing(own_daemon):
    assert origin(run(own_daemon)) == (1, 0)
    warm = run(own_daemon)
    assert origin(warm) == (0, 1)
    assert not {"socket", "subprocess", "pijit._request", "pijit._resume"} & set(warm["modules"])


def test_the_store_outlives_the_daemon(own_daemon):
    run(own_daemon)
    stop_daemon(own_daemon)
    assert not Path(own_daemon["PIJIT_SOCKET"]).exists()
    assert origin(run(own_daemon)) == (0, 1)


def test_changes_never_get_stale_code(own_daemon):
    run(own_daemon)
    assert origin(run(own_daemon, helper="x + 2")) == (1, 0)
    assert origin(run(own_daemon, helper="x * 1")) == (1, 0)
    assert origin(run(own_daemon, gain="np.arange(5)")) == (1, 0)
    run(own_daemon, gain="3.5")
    assert origin(run(own_daemon)) == (0, 1)
