"""Views, copies, identity and overlapping memory behave as in NumPy."""

from _observe import N, data

import numpy as np


def case_shifted_self_assignment(jit):
    """A slice assignment reads its whole right side before writing any of it."""

    def smooth(a):
        a[1:-1] = 0.25 * a[:-2] + 0.5 * a[1:-1] + 0.25 * a[2:]

    f, a = jit(smooth), data()
    f(a)
    f(a)
    return [a]


def case_arguments_start_to_overlap(jit):
    """Code first run on separate arrays stays right when they later overlap."""

    def blend(dst, src):
        dst += src * 2
        return dst + src

    f, a, b, c = jit(blend), data(), data(), data()
    return [f(data(N - 1), data(N - 1)), f(a[1:], a[:-1]), a, f(b[:-1], b[1:]), b, f(c, c), c]


def case_scalar_loop_sees_own_writes(jit):
    """An element loop over overlapping arguments sees each earlier write."""

    def spread(dst, src):
        for i in range(len(dst)):
            dst[i] = src[i] + src[0]

    f, a, b = jit(spread), data(17), data(16)
    f(b, data(16))
    f(a[1:], a[:-1])
    f(b, b)
    return [a, b]


def case_out_overlaps_input(jit):
    """A ufunc whose output overlaps an input acts as if the input were copied first."""

    def fold(a):
        np.add(a[::-1], a * 2, a)
        return np.multiply(a[:-1], a[:-1], a[1:])

    a = data()
    r = jit(fold)(a)
    return [r, a, np.shares_memory(r, a)]


def case_returned_view_stays_a_view(jit):
    """Returned slices and transposes share memory with the argument."""

    def parts(a):
        return a[1::2], a.T, a.reshape(-1), a * 2 + 1

    a = data(64, 48)
    results = jit(parts)(a)
    shared = [np.shares_memory(r, a) for r in results]
    a[1, 0] = -9.0
    return [shared, results]


def case_identity_arithmetic_copies(jit):
    """Arithmetic that changes no value still returns new memory."""
    f = jit(lambda a: (a * 1, a + 0, +a, a.copy(), a.astype(np.int64)))
    a = data(dtype=np.int64)
    results = f(a)
    shared = [np.shares_memory(r, a) for r in results]
    a += 5
    return [shared, results]


def case_inplace_returns_same_object(jit):
    """Augmented assignment returns the caller's own object; rebinding leaves it alone."""

    def update(a, b):
        a /= b + 1
        b = b * 2
        return a, b

    a, b = data(), data()
    ra, rb = jit(update)(a, b)
    return [ra is a, rb is b, a, b, rb]


def case_temporary_before_mutation(jit):
    """An expression holds the values from before a later write to its operand."""

    def stage(a, saved):
        before = a * 2 + 1
        saved[:] = a[:]
        a += 10
        return before + a

    a, saved = data(), np.zeros(N)
    return [jit(stage)(a, saved), a, saved]


def case_results_do_not_share_buffers(jit):
    """Equal subexpressions and repeated calls give separate arrays; one name gives one."""

    def twice(a):
        t = a * a + 1
        return t, a * a + 1, t

    f = jit(twice)
    p, q, r = f(data())
    later = f(data() + 1)
    return [p is r, np.shares_memory(p, q), np.shares_memory(p, later[0]), p, q, later]


def case_write_through_asarray(jit):
    """np.asarray of a slice is an alias and a fancy index is a copy."""

    def poke(a, rows):
        window = np.asarray(a[2:200])
        picked = a[rows]
        window *= 3
        picked += 100
        return a * 2, picked

    a = data()
    return [jit(poke)(a, np.arange(0, 90, 3)), a]
