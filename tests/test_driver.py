"""Going from fragment to fragment: breaks, strict and background modes, threads and signals."""

import contextlib
import gc
import os
import sys
import time
import traceback
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness import assert_equal, assert_same, run_python

import pijit

X = np.linspace(1.0, 2.0, 7)


def inner(x, path):
    y = x * 2.0
    os.fspath(path)
    return y + 1.0


def outer(x, path):
    return inner(x - 1.0, path) * x


def breaking_loop(x, n):
    total = 0.0
    for i in range(n):
        total += x[i % 7]
        os.getpid()
    return total


def test_a_break_inside_a_callee():
    assert_same(outer, X, "name", breaks=True)


def test_a_break_inside_a_loop_costs_only_itself():
    f = pijit.jit(breaking_loop)
    assert_equal(breaking_loop(X, 50), f(X, 50))
    assert pijit.stats(f)["graph_breaks"] == 50
    assert pijit.stats(f)["native_calls"] > 50


def test_tracebacks_show_inlined_frames():
    with pytest.raises(TypeError) as caught:
        pijit.jit(outer)(X, 3)
    frames = traceback.extract_tb(caught.tb)[1:]
    assert [(frame.name, frame.line) for frame in frames] == [
        ("outer", "return inner(x - 1.0, path) * x"),
        ("inner", "os.fspath(path)"),
    ]


def test_strict_names_the_place_and_cannot_be_swallowed():
    def f(x):
        try:
            return outer(x, "name")
        except Exception:
            return None

    line = inner.__code__.co_firstlineno + 2
    with pytest.raises(pijit.GraphBreakError, match=rf"test_driver\.py:{line}: \w"):
        pijit.jit(strict=True)(f)(X)
    assert_equal(X + 1.0, pijit.jit(strict=True)(lambda x: x + 1.0)(X))


def test_background_runs_plain_until_the_code_is_ready():
    f = pijit.jit(lambda x: x * 7.0 - x, background=True)
    f(X)
    assert pijit.stats(f)["python_calls"] == 1
    deadline = time.monotonic() + 60
    while not pijit.stats(f)["native_calls"] and time.monotonic() < deadline:
        assert_equal(X * 7.0 - X, f(X))
        time.sleep(0.005)
    assert pijit.stats(f)["native_calls"] == 1


def test_threads_make_the_first_call_together():
    f = pijit.jit(lambda x, k: x * k + 0.375)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda k: f(X, k), np.arange(32.0).tolist()))
    assert_equal([X * k + 0.375 for k in range(32)], results)
    assert pijit.stats(f)["native_calls"] == 32


def test_a_forked_child_compiles_what_its_parent_was_waiting_for():
    run_python("""
        import os, time, numpy as np, pijit
        f = pijit.jit(lambda x: x * 4.25, background=True)
        f(np.ones(2))
        if os.fork() == 0:
            deadline = time.monotonic() + 60
            while not pijit.stats(f)["native_calls"] and time.monotonic() < deadline:
                f(np.ones(2))
                time.sleep(0.005)
            os._exit(pijit.stats(f)["native_calls"] != 1)
        assert os.wait()[1] == 0
    """)


def test_a_hot_exit_causes_no_storm_of_compiles():
    def f(n):
        return n * n + 1

    jitted = pijit.jit(f)
    assert [jitted(2**40 + i) for i in range(300)] == [f(2**40 + i) for i in range(300)]
    assert 1 <= pijit.stats(jitted)["compiles"] + pijit.stats(jitted)["cache_hits"] <= 6


def test_variants_are_bounded():
    f = pijit.jit(lambda x: x + x)
    for dtype in "bBhHiIlLfd":
        for rank in range(1, 9):
            x = np.ones((1,) * rank, dtype)
            assert_equal(x + x, f(x))
    assert (pijit.stats(f)["native_calls"], pijit.stats(f)["python_calls"]) == (64, 16)


@pytest.mark.parametrize("limit", [1000, 1_000_000])
def test_recursion_goes_deep_and_then_raises(limit):
    run_python(f"""
        import os, sys, pijit, pytest
        sys.setrecursionlimit({limit})
        @pijit.jit
        def down(n):
            os.getpid()
            return down(n - 1) + 1 if n else 0
        assert down(950) == 950
        pytest.raises(RecursionError, down, -1)
    """)


def test_a_signal_stops_a_native_loop_and_finally_runs():
    run_python("""
        import signal, pijit, pytest
        @pijit.jit
        def spin(n, log):
            total = 0.0
            try:
                for i in range(n):
                    total = total * 0.5 + i
            finally:
                log.append("finally")
            return total
        spin(3, [])
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        log = []
        pytest.raises(KeyboardInterrupt, spin, 10**15, log)
        assert log == ["finally"] and pijit.stats(spin)["native_calls"] >= 2
    """)


def test_a_native_loop_sees_another_threads_write():
    run_python("""
        import threading, pijit
        @pijit.jit
        def wait():
            turns = 0
            while running:
                turns += 1
            return turns
        while not pijit.stats(wait)["native_calls"]:
            running = True
            threading.Timer(0.3, lambda: globals().update(running=False)).start()
            wait()
        assert not running
    """)


def test_log():
    program = "import os, numpy, pijit; pijit.jit(lambda x: (x + 1, os.getpid()))(numpy.ones(2))"
    log = run_python(program, os.environ | {"PIJIT_LOG": "breaks,recompiles"}).stderr
    assert "pijit: <string>:1: <lambda>: graph break: " in log
    assert " variant 1 " in log


@pytest.mark.parametrize(
    ("f", "args"),
    [
        (lambda x, k: (x * k, x[1:], x, x.sum()), (X, 2.5)),
        (lambda x, y: x + y, (X, X[:3])),
        (lambda x, y: np.log(x - x) + y, (X, X)),
        (outer, (X, "name")),
        (outer, (X, 3.5)),
        (breaking_loop, (X, 3)),
    ],
    ids=["return", "replay", "warning", "break", "exception", "loop"],
)
def test_nothing_leaks(f, args):
    jitted = pijit.jit(f)

    def measure():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for _ in range(2000):
                with contextlib.suppress(TypeError, ValueError):
                    jitted(*args)
        gc.collect()
        counts = [sys.getrefcount(each) for each in (args[0], f, f.__code__, inner, X.dtype)]
        return counts, tracemalloc.get_traced_memory()[0]

    measure()
    tracemalloc.start()
    try:
        before, after = measure(), measure()
    finally:
        tracemalloc.stop()
    assert after[0] == before[0]
    assert after[1] - before[1] < 8000
    assert pijit.stats(jitted)["native_calls"] >= 6000


def test_buffers_are_given_back():
    run_python("""
        import resource, numpy as np, pijit
        f = pijit.jit(lambda x: ((x + 1.0)[1:], x * 2.0))
        inputs = [np.ones(size) for size in (1000, 100_000, 1_000_000)]
        def peak():
            for x in inputs * 100:
                f(x)
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        before = peak()
        assert peak() - before < 1000 and pijit.stats(f)["native_calls"] == 600
    """)
