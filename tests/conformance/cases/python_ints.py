"""Python integers are unbounded and Python scalars keep Python's rules."""

from _observe import attempt, data

import numpy as np


def case_product_outgrows_64_bits(jit):
    """A running product keeps growing past 64 bits."""

    def rising(n):
        p = 1
        for i in range(n):
            p *= 2 * i + 3
        return p

    f = jit(rising)
    return [f(5), f(15), f(40), f(6)]


def case_wide_intermediate(jit):
    """A product wider than 64 bits is reduced exactly though inputs and result are small."""

    def churn(state, modulus):
        for _ in range(100):
            state = (state * state + 12345) % modulus
        return state

    f = jit(churn)
    return [f(7, 10007), f(7, 2**61 - 1)]


def case_overflow_after_array_writes(jit):
    """Outgrowing 64 bits in mid-loop neither repeats nor loses the writes made so far."""

    def digits(out, value):
        for i in range(len(out)):
            out[i] += value % 97
            value *= 1000
        return value

    f, out = jit(digits), np.zeros(12, np.int64)
    return [f(out, 0), f(out, 7), out]


def case_big_arguments(jit):
    """Arguments at and beyond the 64-bit limits are negated and divided exactly."""

    def fold(v):
        total = 0
        for d in range(-3, 0):
            total += v // d + abs(v) - (-v)
        return total

    f = jit(fold)
    return [f(v) for v in (10, 2**63 - 1, -(2**63), 2**63, -(10**30))]


def case_shifts(jit):
    """Shifts do not wrap their count or drop bits, and a negative count raises."""

    def bits(v, start):
        total = 0
        for k in range(start, start + 10):
            total += (v << k) + (-v >> k)
        return total

    f = jit(bits)
    return [attempt(f, 5, start) for start in (0, 58, 64, -1)]


def case_power_changes_type(jit):
    """An int to a negative power is a float, and a negative float's root is complex."""

    def series(base, exponent):
        total = 0
        for i in range(1, 20):
            total += (base * i) ** exponent
        return total

    f = jit(series)
    return [attempt(f, *pair) for pair in ((2, 3), (2, -2), (3, 30), (-2.0, 0.3), (0, -1))]


def case_int_float_comparison_is_exact(jit):
    """Large ints are compared with floats without being rounded first."""

    def count_above(start, limit):
        count = 0
        for i in range(30):
            if start + i > limit:
                count += 1
        return count

    f = jit(count_above)
    return [f(0, 9.5), f(2**53, 2.0**53), f(2**60, 2.0**60)]


def case_float_to_int_conversion(jit):
    """int() and round() give exact Python ints and refuse NaN and infinity."""

    def whole(x, scale):
        total = 0
        for i in range(len(x)):
            total += int(x[i] * scale) + round(i + 0.5)
        return total

    f = jit(whole)
    return [attempt(f, data(8), scale) for scale in (-3.0, 1e25, np.inf, np.nan)]
