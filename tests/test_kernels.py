"""Fused loops against NumPy: dtypes, layouts, axes, edges of vectors, overlap and threads."""

import math
import os
import warnings

import numpy as np
import pytest
from harness import assert_equal, assert_same, run_python

import pijit

DTYPES = [np.dtype(code) for code in "?bBhHiIlLefdFD"]
# Either side of a vector, a tile, and the sizes at which work is divided.
LENGTHS = [2, 3, 7, 8, 15, 16, 17, 31, 33, 63, 64, 65, 129, 255, 257, 513, 2049, 70_001, 1_500_007]
LAYOUTS = {
    "c": lambda a: a,
    "fortran": np.asfortranarray,
    "permuted": lambda a: np.moveaxis(np.moveaxis(a, 0, 1).copy(), 1, 0),
    "padded": lambda a: np.pad(a, 1)[(slice(1, -1),) * a.ndim],
    "stepped": lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
    "reversed": lambda a: np.flip(np.flip(a).copy()),
}


def whole_numbers(shape, dtype=np.float64, seed=0):
    """Values whose sums are exact, so that any order of adding gives the same bits."""
    values = np.random.default_rng(seed).integers(-3, 6, (2, *np.atleast_1d(shape)))
    if np.dtype(dtype).kind == "c":
        return (values[0] + 1j * values[1]).astype(dtype)
    return values[0].astype(dtype)


def uniform(shape, dtype=np.float64, seed=0):
    return np.random.default_rng(seed).uniform(0.5, 2, shape).astype(dtype)


def for_each_size(f, make, sizes, ulps=0):
    """One jitted function over many sizes, so that code compiled for the first meets the rest."""
    jitted = pijit.jit(f)
    for size in sizes:
        plain, native = make(size), make(size)
        assert_equal(f(*plain), jitted(*native), ulps)
        assert_equal(plain, native, ulps)
    assert pijit.stats(jitted)["python_calls"] == 0


def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def smooth_in_place(a):
    a[1:-1, 1:-1] = 0.25 * (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:])


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_elementwise_at_every_length(dtype):
    def pair(n):
        return whole_numbers(n, dtype), whole_numbers(2 * n, dtype, 1)[::2]

    for_each_size(lambda x, y: (x * x + x, x == y), pair, [100, 0, 1, *LENGTHS])
    for_each_size(lambda x, y: x * x + x, pair, [100, 0, 1, *LENGTHS])


@pytest.mark.parametrize("first", LAYOUTS)
@pytest.mark.parametrize("second", ["c", "fortran", "stepped"])
def test_mixed_layouts(first, second):
    def pair(shape):
        return LAYOUTS[first](uniform(shape)), LAYOUTS[second](uniform(shape, seed=1))

    for_each_size(lambda x, y: x * y - np.sqrt(x), pair, [(5, 7, 19), (3, 2, 2), (70, 90, 130)])


@pytest.mark.parametrize("columns", [2, 3, 16, 100])
def test_broadcasting_and_transposes(columns):
    def f(x, row, column):
        return ((x * row).T + column).T - np.sqrt(column)[:, None]

    assert_same(f, uniform((37, columns)), uniform(columns), uniform(37))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("axis", [0, 1, None])
def test_reductions_of_every_dtype(dtype, axis):
    def f(x):
        return x.sum(axis), x.any(axis), x.all(axis)

    def extremes(x):
        return x.max(axis), x.min(axis), x.argmax(axis), x.argmin(axis)

    shapes = [(9, 70), (2, 3), (67, 2), (3, 131)]
    for_each_size(f, lambda shape: (whole_numbers(shape, dtype),), shapes)
    if dtype.kind != "c":
        for_each_size(extremes, lambda shape: (whole_numbers(shape, dtype),), shapes)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("axes", [0, 1, 2, (0, 1), (0, 2), (1, 2), None], ids=str)
def test_reductions_over_any_axes(layout, axes):
    def f(x):
        return (x * x).sum(axes), x.max(axes, keepdims=True)

    shapes = [(5, 7, 19), (2, 2, 2), (150, 110, 130), (3, 5, 90_001)]
    for_each_size(f, lambda shape: (LAYOUTS[layout](whole_numbers(shape)),), shapes)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c16", "i1"])
def test_sums_at_every_length(dtype):
    for_each_size(lambda x: x.sum(), lambda n: (whole_numbers(n, dtype),), [100, 0, 1, *LENGTHS])


@pytest.mark.parametrize("shape", [(0, 5), (5, 0), (0, 0), (1, 5), (5, 1)], ids=str)
def test_sums_of_little_or_nothing(shape):
    assert_same(lambda x: (x.sum(0), x.sum(1), x.sum(), x.prod(0)), -np.zeros(shape))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("axis", [0, 1])
def test_extremes_find_the_first_nan(dtype, axis):
    x = whole_numbers((70, 90), dtype)
    x[3, 80], x[3, 41], x[50, 41], x[9, 9], x[11, 0] = np.nan, -np.nan, np.nan, np.inf, -np.inf
    assert_same(lambda x: (x.max(axis), x.min(axis), x.argmax(axis), x.argmin(axis)), x)


@pytest.mark.parametrize("where", [0, 9000, 2_999_999, None])
def test_any_and_all_may_stop_early(where):
    x = np.zeros((2, 3_000_000))
    if where is not None:
        x[1, where] = 1
    assert_same(lambda x: ((x > 0).any(), (x[:, 1:] == 0).all(), x.any(1)), x)


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "f4", "f8"])
def test_positions_in_long_rows(dtype):
    def spiked(n):
        x = np.zeros((2, n), dtype)
        x[0, n - 1] = x[1, [n * 2 // 3, n - 1]] = 1
        return (x,)

    for_each_size(lambda x: (x.argmax(1), x.argmin(1), x[1].argmax()), spiked, [100, *LENGTHS])


@pytest.mark.parametrize("columns", [2, 3])
def test_costly_functions_of_short_rows(columns):
    def f(x, w):
        return np.tan(x[:, 1:] / 4), np.exp(x * w).sum(1), np.log(x.max(0) + w), np.exp(x).max(0)

    assert_same(f, uniform((5001, columns)), uniform(columns), ulps=8)


def test_ties_go_to_the_first_across_tasks():
    x = np.full(6_000_000, -1.0)
    x[[1_234_567, 5_000_000]] = -0.0
    x[3_000_000] = 0.0
    assert assert_same(lambda x: (x.argmax(), x.argmin()), x) == (1_234_567, 0)


@pytest.mark.parametrize("shape", [(5_000_000,), (2, 2_500_000)], ids=str)
def test_sums_are_pairwise(shape):
    x = np.full(shape, 0.1, np.float32)
    got = pijit.jit(lambda x: x.sum(-1))(x)
    np.testing.assert_allclose(got, float(x.flat[0]) * shape[-1], rtol=4e-7)


def test_half_sums_round_as_numpy_does():
    assert_same(lambda x: (x.sum(0), x.sum()), np.ones((5000, 2), np.float16))


def test_products_keep_their_order():
    x = np.full(100, 1e200)
    x[0] = 0
    assert assert_same(lambda x: x.prod(), x) == 0


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_softmax(dtype):
    shapes = [(9, 256), (4, 2), (3, 17), (5000, 300), (3, 100_003)]
    for_each_size(softmax, lambda shape: (uniform(shape, dtype),), shapes, ulps=8)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_row_values_feed_further_passes(layout):
    def f(x, gain):
        centred = x - x.sum(-1, keepdims=True) / 8
        spread = (centred * centred).sum(-1, keepdims=True)
        return centred / np.sqrt(spread + 1) * gain, spread

    assert_same(f, LAYOUTS[layout](whole_numbers((6, 5, 41))), uniform(41))


def test_numpy_loops_run_on_tiles():
    def f(x, y):
        angle = np.arctan2(x * 2, y)
        return np.cbrt(angle + x) * angle, np.hypot(angle, 3.0).sum(-1), np.tan(x).max(0)

    shapes = [(4, 700), (3, 5), (900, 513)]
    for_each_size(f, lambda shape: (uniform(shape), uniform(shape, seed=1)), shapes, ulps=16)


def test_numpy_loops_between_phases():
    def f(x):
        scaled = np.arctan2(x, x.max(1, keepdims=True))
        return np.cbrt(scaled) / scaled.sum(1, keepdims=True)

    for_each_size(f, lambda shape: (uniform(shape),), [(4, 700), (3, 5), (2, 9000)], ulps=16)


def shift_up(a):
    a[1:] = a[:-1]


def shift_down(a):
    a[:-1] += a[1:]


def blend_neighbours(a):
    a[1:-1] = a[:-2] + a[2:]


def reverse(a):
    a[:] = a[::-1] * a


def swap_halves_of_pairs(a):
    a[:-1:2] = a[1::2] + a[:-1:2]


def subtract_first(a):
    a -= a[:1]


@pytest.mark.parametrize(
    "f", [shift_up, shift_down, blend_neighbours, reverse, swap_halves_of_pairs, subtract_first]
)
@pytest.mark.parametrize("dtype", ["f8", "i2"])
def test_assignment_reads_before_it_writes(f, dtype):
    for_each_size(f, lambda n: (whole_numbers(n, dtype),), [100, 4, 8194, 24_578, 3_000_000])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_stencil_in_place(layout):
    shapes = [(20, 30), (3, 3), (300, 257), (1500, 1400), (5, 200_000)]
    for_each_size(smooth_in_place, lambda shape: (LAYOUTS[layout](uniform(shape)),), shapes)


def test_arguments_that_overlap_on_a_later_call():
    def f(out, x):
        out[:] = x * 2 + 1

    def views(shift):
        a = uniform(50_000)
        return a[25_000:45_000], a[25_000 - shift : 45_000 - shift], a

    for_each_size(lambda out, x, whole: f(out, x), views, [25_000, 0, 1, -1, 9000, -3000])


def test_assignment_from_a_transpose_or_reduction_of_itself():
    def f(a):
        a += a.T
        a[:, 0] = a.sum(0)
        a -= a.max(1, keepdims=True)

    for_each_size(f, lambda n: (whole_numbers((n, n)),), [20, 3, 900])


def test_temporaries_updated_in_place():
    def f(x):
        y = x * 2
        before = y + 1
        y += y.T
        total = np.zeros_like(x)
        total += y
        total *= before
        total[1:] -= y[:-1]
        return total, y

    assert_same(f, uniform((33, 33)))


@pytest.mark.parametrize("n", [1, 5, 100, 1_000_003])
def test_spare_lanes_raise_no_events(n):
    assert_same(lambda x, y: (np.log(x) > 9, x / y, (1 / x).max()), uniform(n), uniform(n))


@pytest.mark.parametrize("n", [5, 2_000_003])
def test_events_of_values_that_are_not_used(n):
    def f(x):
        np.sqrt(x - 1)
        return np.where(x > 0, 1 / x, 0)

    x = np.ones(n)
    x[-2] = 0
    assert_same(f, x)


def test_an_event_is_blamed_on_its_own_operation():
    jitted = pijit.jit(lambda x, y: x * y + y)
    x, y = np.ones(100), np.full(100, 1e308)
    for _ in range(4):
        with warnings.catch_warnings(record=True) as log:
            warnings.simplefilter("always")
            jitted(x, y)
        assert [str(w.message) for w in log] == ["overflow encountered in add"]
    assert pijit.stats(jitted)["python_calls"] == 0


def test_an_ignored_event_is_not_blamed_on_an_assignment():
    def f(out, x):
        with np.errstate(invalid="ignore"):
            ratio = x / x
        out[:] = ratio * x

    assert_same(f, np.ones(100), np.arange(100.0))


@pytest.mark.parametrize("shape", [(3,), (6,), (4, 4), (5, 3)], ids=str)
@pytest.mark.parametrize("start", [1.0, 0.0, 1e200, np.nan])
def test_small_arrays_in_a_loop(shape, start):
    def f(x, y):
        for _ in range(3):
            y = np.sqrt(y * y) + x / x.max()
            x += np.where(y > 0, 1 / y, 2)
        return y

    assert_same(f, np.full(shape, start), np.full(shape, start))


def test_an_exit_that_no_kernel_takes():
    def f(a):
        doubled = a * 2
        a[0] = 1
        return (np.full(3, doubled[0]) * 2).sum()

    assert_same(f, np.arange(5))


def test_a_raising_errstate_stops_before_the_write():
    def f(out, x):
        out[:] = 1 / x

    with np.errstate(divide="raise"):
        assert_same(f, np.ones(100), np.arange(100.0), raises=FloatingPointError)


@pytest.mark.parametrize("dtype", ["?", "i4", "f4", "f8", "c16"])
@pytest.mark.parametrize(
    "shapes",
    [
        [(3, 3), (3, 3)],
        [(2, 6), (6,)],
        [(4,), (4, 5)],
        [(7,), (7,)],
        [(40, 30), (30, 20)],
        [(50, 3, 3), (3, 3)],
        [(2, 3, 20, 5), (3, 5, 20)],
        [(4, 0), (0, 3)],
    ],
    ids=str,
)
def test_matrix_products(dtype, shapes):
    a, b = ((whole_numbers(shape, dtype, math.prod(shape)) + 4).astype(dtype) for shape in shapes)
    assert_same(lambda a, b: (a + a) @ b, a, b)


def test_a_matrix_product_warns():
    assert_same(lambda a: a @ a, np.full((3, 3), 1e200))


def test_results_do_not_depend_on_the_number_of_threads():
    program = """
        import hashlib, numpy as np, pijit
        f = pijit.jit(lambda x: (x.sum(), np.exp(x).sum(0), x.sum(1), x.sum((0, 2))))
        x = np.random.default_rng(0).normal(size=(300, 7, 3001)).astype("f4")
        print(hashlib.sha256(b"".join(part.tobytes() for part in f(x))).hexdigest())
        assert pijit.stats(f)["native_calls"] == 1
    """
    runs = {run_python(program, os.environ | {"PIJIT_THREADS": n}).stdout for n in "127"}
    assert len(runs) == 1


def test_a_signal_stops_a_kernel_that_would_take_hours():
    run_python("""
        import signal, numpy as np, pijit
        f = pijit.jit(lambda x: np.sin(x[:, None] * x).sum(1))
        f(np.ones(100))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            f(np.ones(5_000_000))
        except KeyboardInterrupt:
            assert pijit.stats(f)["native_calls"] == 2
        else:
            raise AssertionError("not interrupted")
    """)


def test_the_pool_is_shared_by_threads_and_rebuilt_after_a_fork():
    program = """
        import os, concurrent.futures, numpy as np, pijit
        f = pijit.jit(lambda x: (x * x).sum())
        x = np.full(4_000_000, 2.0)
        assert f(x) == 16e6
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            assert set(pool.map(f, [x] * 20)) == {16e6}
        if (child := os.fork()) == 0:
            os._exit(0 if f(x) == 16e6 and len(os.listdir("/proc/self/task")) >= 3 else 1)
        assert os.waitpid(child, 0)[1] == 0
    """
    run_python(program, os.environ | {"PIJIT_THREADS": "3"})
