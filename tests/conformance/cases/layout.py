"""Results do not depend on how the elements are stored."""

from _observe import N, attempt, data

import numpy as np


def case_strides_change(jit):
    """One shape and dtype with other strides, negative and zero included, is read correctly."""
    f = jit(lambda x: x * x + 1)
    base = data(2 * N)
    return [f(x) for x in (base[:N], base[::2], base[::-2], np.broadcast_to(base[3], (N,)))]


def case_fortran_order(jit):
    """Fortran-ordered inputs give the same values and Fortran-ordered elementwise results."""
    f = jit(lambda a, b: a * 2 + b)
    c, fortran = data(48, 64), np.asfortranarray(data(48, 64))
    r = f(fortran, fortran)
    return [f(c, c), r, r.flags.f_contiguous, f(c, fortran)]


def case_reshape_after_transpose(jit):
    """reshape and ravel follow index order, not memory order."""
    f = jit(lambda a: (a.T.ravel() * 2, (a.T * 2).reshape(4, -1) + 1))
    return [f(data(24, 40)), f(np.asfortranarray(data(24, 40)))]


def case_byte_order(jit):
    """Byte-swapped arrays are read by value after native ones were seen."""
    f = jit(lambda x: x * 3 + x)
    out = []
    for native in (np.dtype(np.float64), np.dtype(np.int32)):
        out += [f(data(dtype=native)), f(data(dtype=native.newbyteorder()))]
    return out


def case_unaligned_and_field_views(jit):
    """A field of a packed record is read and written without touching its neighbours."""

    def double(x):
        x *= 2
        return x + 1

    records = np.ones(N, dtype=[("tag", "u1"), ("value", "f8")])
    records["value"] = data()
    f = jit(double)
    return [f(data()), f(records["value"]), records["tag"], records["value"]]


def case_empty_arrays(jit):
    """Empty inputs keep their shapes, sum to zero and have no maximum."""
    f = jit(lambda a: (a * 2 + 1, a.sum(axis=0), a @ a.T))
    top = jit(lambda a: (a + 1).max())
    return [[f(a), attempt(top, a)] for a in (data(6, 5), data(0, 5), data(6, 0))]


def case_zero_dimensional(jit):
    """Arithmetic on 0-d arrays gives scalars, while in-place updates keep the array."""

    def tally(total, x):
        total += (x * x).sum()
        return total * 2, x.sum(axis=0)

    f, total = jit(tally), np.array(1.0)
    return [f(total, data()), f(total, data()), total]


def case_broadcast_pattern_changes(jit):
    """An axis that had full length may later have length one, and the reverse."""
    f = jit(lambda a, b: (a * b + b).sum(axis=1))
    shapes = [((40, 30), (40, 30)), ((40, 30), (40, 1)), ((1, 30), (40, 1)), ((40, 30), (30,))]
    return [f(data(*p), data(*q)) for p, q in shapes]


def case_negative_indices_and_slices(jit):
    """Negative indices wrap within the view, and slice bounds are clamped."""

    def edges(x, k):
        for i in range(6):
            x[i - 3] += x[-i]
        return x[k:] * 2, x[:-k] + 1, x[k::-2] * 3

    f, base = jit(edges), data(40)
    return [f(base[10:30], k) for k in (3, 0, -50)] + [base]
