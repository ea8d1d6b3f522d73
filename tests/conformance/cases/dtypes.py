"""Result types follow NumPy 2 promotion exactly."""

from _observe import attempt, data, exact, tiled, warned

import numpy as np


@exact
def case_python_scalars_are_weak(jit):
    """Python scalars adopt the array's dtype; NumPy scalars and 0-d arrays do not."""
    f = jit(lambda x, k: x * k + k)
    x = data(dtype=np.float32)
    return [f(x, k) for k in (0.1, np.float64(0.1), np.array(0.1), 3, np.int64(3))]


def case_small_ints_wrap_at_each_step(jit):
    """Narrow integer intermediates wrap before the next operation uses them."""
    f = jit(lambda a, b: ((a + b) // 2, (a * b) >> 1, a - b > 0))
    return [f(tiled([120, 3, 100], t), tiled([100, 90, 127], t)) for t in (np.int8, np.uint8)]


def case_python_int_out_of_range(jit):
    """A Python int that does not fit the dtype raises in arithmetic but compares exactly."""
    add, less = jit(lambda x, k: (x + k) * x), jit(lambda x, k: x + x < k)
    x = tiled([0, 7, 100], np.uint8)
    return [[attempt(add, x, k), attempt(less, x, k)] for k in (5, 255, 256, -1)]


def case_uint64_with_int64(jit):
    """Mixed 64-bit signs add as float64 but compare as exact integers."""
    f = jit(lambda u, s: (u + s, u == s, u > s, u + 1))
    u = tiled([2**63, 2**53 + 1, 2**64 - 1], np.uint64)
    return [f(u, tiled([2**63 - 1, 2**53, -1], np.int64))]


def case_bool_arithmetic(jit):
    """Boolean + and * are logical, sums count, and subtraction raises."""
    f = jit(lambda p, q: (p + q, p * q, ~p, (p + q).sum(), p + 1))
    g = jit(lambda p, q: (p & q) - q)
    p, q = data() > 4, data() < 9
    return [f(p, q), attempt(g, p, q)]


def case_reductions_widen(jit):
    """Sums of narrow integers widen, keeping their signedness; max does not widen."""
    f = jit(lambda x: (x.sum(), x.cumsum(), x.max(), x.mean(), x.any()))
    return [f(tiled([100, 127, 3], t)) for t in (np.int8, np.uint8)]


def case_float_functions_of_ints(jit):
    """sqrt picks its float width from the integer width; / gives float64; square stays integral."""
    f = jit(lambda x: (np.sqrt(x), x / (x + x), np.square(x)))
    return [f(tiled([1, 7, 11], t)) for t in (np.int8, np.int16, np.int32)]


def case_inplace_casting_rule(jit):
    """In-place operators keep the left dtype and refuse to change kind."""

    def accumulate(a, b):
        a += b * b

    f = jit(accumulate)
    narrow, whole = data(dtype=np.float32), data(dtype=np.int64)
    return [attempt(f, narrow, data()), narrow, attempt(f, whole, data()), whole]


@exact
def case_accumulator_takes_element_type(jit):
    """A Python float accumulator becomes float32 at the first float32 element, if there is one."""

    def total(x):
        s = 0.0
        for i in range(len(x)):
            s += x[i] * 0.1
        return s

    f = jit(total)
    return [f(data(16, dtype=np.float32)), f(data(16)), f(data(0, dtype=np.float32))]


def case_numpy_scalar_overflow_warns(jit):
    """Integer overflow between NumPy scalars wraps at their width and warns."""

    def product(x):
        p = x[0]
        for i in range(1, len(x)):
            p = p * x[i]
        return p

    f = jit(product)
    return [warned(f, np.full(12, v, np.int32)) for v in (2, 1001, 3)]
