"""Exceptions and warnings match, and so does the state that they leave behind."""

import warnings

from _observe import attempt, data, tiled, warned

import numpy as np


def case_out_of_bounds_after_partial_writes(jit):
    """An index past the end raises, keeping earlier writes and touching nothing beyond."""

    def fill(a, n):
        for i in range(n):
            a[i] += i + 1

    f, backing = jit(fill), np.zeros(32)
    return [attempt(f, backing[:8], 8), attempt(f, backing[:8], 12), backing]


def case_gather_out_of_bounds(jit):
    """An index array is checked at both ends, not clamped or wrapped twice."""
    f = jit(lambda x, index: x[index] * 2 + 1)
    x = data(200)[50:150]
    return [attempt(f, x, tiled([0, 5, k], np.intp)) for k in (99, -100, 100, -101)]


def case_shape_mismatch_after_mutation(jit):
    """A broadcast error leaves earlier statements done and later ones not done."""

    def chain(a, b):
        a += 1
        c = a * b
        a += 100
        return c

    f, a = jit(chain), data(64)
    return [attempt(f, a, data(64)), attempt(f, a, data(63)), a]


def case_read_only_target(jit):
    """A read-only array is refused even after a writable one of the same type."""

    def bump(a):
        a[:] = a * 2 + 1

    f, free, locked = jit(bump), data(), data()
    locked.flags.writeable = False
    return [attempt(f, free), free, attempt(f, locked), locked]


def case_float_warnings(jit):
    """Division by zero, overflow and invalid operations warn on just the calls that have them."""
    f = jit(lambda a, b: a / b + 1)
    pairs = [(1.0, 2.0), (1.0, 0.0), (0.0, 0.0), (1e300, 1e-300), (np.nan, 2.0), (1.0, 2.0)]
    return [warned(f, tiled([1.0, a]), tiled([1.0, b])) for a, b in pairs]


def case_errstate_of_caller(jit):
    """The caller's np.errstate and warning filters decide what a division by zero does."""
    f, x = jit(lambda x: 1.0 / x + x), tiled([1.0, 0.0, 2.0])
    out = []
    for mode in ("ignore", "raise", "warn"):
        with np.errstate(divide=mode):
            out.append(warned(f, x))
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        return out + [attempt(f, x)]


def case_integer_division_traps(jit):
    """Integer arrays divided by zero, or the minimum by -1, warn instead of trapping."""
    f = jit(lambda a, b: a // b + a % b)
    a = tiled([9, -(2**63), 4], np.int64)
    return [warned(f, a, tiled([2, k, 3], np.int64)) for k in (5, 0, -1)]


def case_python_versus_numpy_zero_division(jit):
    """A Python float divided by zero raises, whereas a NumPy float warns."""

    def harmonic(start):
        total = 0.0
        for i in range(12):
            total += 1.0 / (start + i)
        return total

    f = jit(harmonic)
    return [warned(f, start) for start in (1.0, -4.0, np.float64(-4.0))]


def case_unused_result_still_raises(jit):
    """An operation whose result is never used still raises or warns."""

    def wasteful(a, b):
        a / b
        return a * 2 + 1

    f = jit(wasteful)
    return [warned(f, data(50), b) for b in (data(50), data(49), np.zeros(50))]


def case_handler_and_finally(jit):
    """A handler inside the function sees the locals as they were when the loop failed."""

    def guarded(x, n, marks):
        total, done = x * 0, 0
        try:
            for i in range(n):
                total = total + x[i]
                done += 1
        except IndexError:
            total = -total
        finally:
            marks += done
        return total

    f, marks = jit(guarded), np.zeros(2)
    return [f(data(6), 6, marks), f(data(6), 9, marks), marks]
