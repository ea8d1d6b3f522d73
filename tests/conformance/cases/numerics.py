"""Floating-point and integer arithmetic keep their defined results."""

from _observe import data, exact, tiled

import numpy as np


def case_nan_in_extrema(jit):
    """max, min and argmax report a NaN wherever it sits."""
    f = jit(lambda x: ((x * 2).max(), (x + 1).min(), x.argmax()))
    out = [f(data())]
    for position in (0, 2000, -1):
        x = data()
        x[position] = np.nan
        out.append(f(x))
    return out


def case_nan_in_elementwise_choices(jit):
    """maximum, clip and sign propagate NaN, fmax drops it, and comparisons with it are false."""
    f = jit(
        lambda x, y: (np.maximum(x, y), np.fmax(x, y), np.clip(x, 1.0, 2.0), np.sign(x), ~(x < y))
    )
    return [f(tiled([np.nan, 3.0, -1.0]), tiled([1.0, np.nan, 5.0, 2.0, np.nan]))]


@exact
def case_signed_zero(jit):
    """Adding zero, negating and subtracting from zero each give their own sign of zero."""
    f = jit(lambda x: (x + 0.0, x - 0.0, -x, 0.0 - x, 1.0 / (x + 0.0), x * -1.0))
    return [f(tiled([0.0, -0.0, 2.0], t)) for t in (np.float64, np.float32)]


@exact
def case_no_algebraic_shortcuts(jit):
    """x * 0, x - x, x / x and x == x are computed, not folded."""
    f = jit(lambda x: (x * 0, x - x, x / x, x == x))
    return [f(data()), f(tiled([np.inf, np.nan, -3.0, 0.0, -np.inf]))]


@exact
def case_no_contraction_or_reassociation(jit):
    """Every product and sum is rounded, in source order."""
    f = jit(lambda x, y, c: (x * y - c, (x + 1e16) - 1e16, x * 0.1 * 10.0))
    x, y = data(), data()[::-1].copy()
    return [f(x, y, x * y)]


@exact
def case_division_is_not_reciprocal(jit):
    """Dividing by a constant or a square root is a correctly rounded division."""
    f, g = jit(lambda x: x / 3.0 + x / 10.0), jit(lambda x: x / np.sqrt(x + 1.0))
    return [f(data()), g(data())]


def case_integer_floor_division_signs(jit):
    """Integer // rounds down and % takes the sign of the divisor."""
    f = jit(lambda a, b: (a // b, a % b, a // 4, a % -4, np.fmod(a, b)))
    return [f(tiled([7, -7, 0, -8, 1], np.int64), tiled([2, -2, 3, -5], np.int64))]


def case_float_floor_division_signs(jit):
    """Float // and % follow the exact remainder, including zeros and infinite divisors."""
    f = jit(lambda a, b: (a // b, a % b))
    return [f(tiled([1.0, -1.0, 6.0, -0.0, 5.5]), tiled([0.1, -3.0, np.inf, 3.0]))]


def case_float32_sum_accuracy(jit):
    """A long contiguous float32 sum is as accurate as NumPy's pairwise one."""
    f = jit(lambda x: ((x * x).sum(), x.mean()))
    return [f(np.full(1_000_003, 0.1, np.float32)), f(data(1_000_003, dtype=np.float32))]


def case_rounding_and_roots(jit):
    """Halves round to even, trunc goes towards zero, and cbrt accepts negatives."""
    f = jit(lambda x: (np.rint(x), np.trunc(x), np.ceil(x), np.cbrt(x), x.astype(np.int32)))
    return [f(tiled([0.5, 1.5, 2.5, -0.5, -2.5, -27.0, 0.49999999999999994]))]
