"""Compiled code is never reused after something that it depends on has changed."""

import importlib
import os
import sys
import tempfile
from pathlib import Path

from _observe import attempt, data, exact, forked, tiled

import numpy as np

GAIN = 2.0
TABLE = np.zeros(0)


def shape_curve(x):
    return x * x


def case_global_rebound(jit):
    """A global is read afresh on every call, whatever its new value or type."""
    global GAIN
    f = jit(lambda x: x * GAIN + 1)
    out = []
    for value in (2.0, 2.0, 3.5, 4, 1j):
        GAIN = value
        out.append(f(data()))
    return out


def case_global_array_mutated(jit):
    """Writes to a global array between calls are seen."""
    global TABLE
    TABLE = data()
    f = jit(lambda x: x * TABLE + TABLE)
    out = [f(data()), f(data())]
    TABLE[::2] = 100.0
    return out + [f(data())]


def case_closure_cell_rebound(jit):
    """A closure variable is read afresh on every call."""
    offset = 1.0
    f = jit(lambda x: (x + offset) * offset)
    out = [f(data()), f(data())]
    offset = 7.0
    return out + [f(data())]


def case_closures_share_code(jit):
    """Closures made from one code object keep their own captured ufuncs."""

    def make(op):
        return jit(lambda x, y: op(x, y) * 2)

    x = data()
    return [make(op)(x, x + 1) for op in (np.add, np.multiply, np.maximum, np.add)]


def case_callee_rebound(jit):
    """Rebinding a global helper changes what its caller computes."""
    global shape_curve
    original = shape_curve
    f = jit(lambda x: shape_curve(x) + 1)
    out = [f(data()), f(data())]
    shape_curve = np.sqrt
    out.append(f(data()))
    shape_curve = original
    return out + [f(data())]


def case_callee_code_and_defaults_swapped(jit):
    """Replacing __defaults__ or __code__ of a helper takes effect at once."""

    def helper(x, k=2.0):
        return x * k

    f = jit(lambda x: helper(x) + x)
    out = [f(data()), f(data())]
    helper.__defaults__ = (5.0,)
    out.append(f(data()))
    helper.__code__ = (lambda x, k: x / k).__code__
    return out + [f(data())]


@exact
def case_equal_but_distinct_scalars(jit):
    """Arguments that compare equal (1, 1.0, True; 0.0, -0.0) do not share a specialisation."""
    f = jit(lambda x, k: x * k)
    x = data(dtype=np.int16)
    return [f(x, k) for k in (1, 1.0, True, np.float32(1), 0.0, -0.0, 0)]


def case_shape_rank_dtype_change(jit):
    """Lengths, ranks and dtypes seen earlier are not baked in."""
    f = jit(lambda x: x * x.shape[0] + x.ndim)
    inputs = [data(64), data(64), data(65), data(1), data(8, 8), data(64, dtype=np.int64)]
    return [f(x) for x in inputs]


def case_builtin_shadowed_later(jit):
    """A global that comes to shadow a builtin wins, and stops winning once deleted."""
    f = jit(lambda x: abs(x) + 1.0)
    x = tiled([-2.0, 3.0, -5.0])
    out = [f(x), f(x)]
    globals()["abs"] = np.square
    try:
        out.append(f(x))
    finally:
        del globals()["abs"]
    return out + [f(x)]


def case_callee_file_edited_between_processes(jit):
    """A later process sees an edited helper module, even with unchanged size and mtime."""

    def run(folder):
        sys.dont_write_bytecode = True
        sys.path.insert(0, folder)
        f = jit(importlib.import_module("edited_caller").work)
        return [attempt(f, data()), attempt(f, data())]

    out = []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "edited_caller.py").write_text(
            "from edited_callee import step\ndef work(x):\n    return step(x) * x\n"
        )
        callee = Path(folder, "edited_callee.py")
        for expression in ("x + 2", "x * 2", "x * 3"):
            callee.write_text(f"def step(x):\n    return {expression}\n")
            os.utime(callee, (10**9, 10**9))
            out.append(forked(run, folder)())
    return out


def case_same_name_different_constants(jit):
    """Functions alike in name, file, line and bytecode but not in constants stay apart."""
    out = []
    for literal in ("2", "3", "2.0", "0.0", "-0.0"):
        scope = {"__name__": __name__}
        exec(f"def work(x):\n    return (x + x) * {literal}\n", scope)
        out.append(jit(scope["work"])(data(dtype=np.int64)))
    return out
