"""Straight-line array code compiles whole, and is what NumPy makes of it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from harness import assert_alike, assert_same

import pijit

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "float32", "float64"]
DTYPES = ["bool", *INTEGERS, *FLOATS, "complex64", "complex128"]


def numbers(*shape: int, dtype: str = "float64") -> np.ndarray:
    """Small whole numbers, whose sums and products are exact in any order."""
    return np.random.default_rng(shape).integers(1, 8, shape).astype(dtype)


LAYOUTS = {
    "c": numbers(4, 6),
    "fortran": np.asfortranarray(numbers(4, 6)),
    "strided": numbers(8, 18)[::2, 1::3],
    "reversed": numbers(6, 4).T[::-1, ::-1],
    "repeated": np.broadcast_to(numbers(6), (4, 6)),
}
each_layout = pytest.mark.parametrize("a", LAYOUTS.values(), ids=LAYOUTS)


def assert_same_on_each(f: Callable[..., Any], *calls: tuple[Any, ...]) -> dict[str, int]:
    """Make all the calls of one jitted function, and return its counters."""
    jitted = pijit.jit(f)
    for args in calls:
        assert_alike(f, jitted, args, {})
    stats = pijit.stats(jitted)
    assert (stats["graph_breaks"], stats["python_calls"]) == (0, 0)
    return stats


@pytest.mark.parametrize("dtype", DTYPES)
def test_promotion_of_arrays_and_scalars(dtype: str) -> None:
    def f(a, others):
        results = []
        for other in others:
            results += [a + other, a[0] * other[1]]
        return results

    others = tuple(numbers(5, dtype=other)[::-1].copy() for other in DTYPES)
    assert_same(f, numbers(5, dtype=dtype), others[:7])
    assert_same(f, numbers(5, dtype=dtype), others[7:])


@pytest.mark.parametrize("dtype", DTYPES)
def test_python_numbers_are_weak(dtype: str) -> None:
    def f(a, n, x):
        s = a[0]
        return a + n, x * a, a * True, a + 1j, a / 2, a == n, s + n, s * x, a + np.float32(2)

    assert_same(f, numbers(5, dtype=dtype), 3, 0.5)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_extremes(dtype: str) -> None:
    def f(a, b):
        arithmetic = a + b, a - b, a * b, a // b, a % b, -a, abs(a), a**2
        return *arithmetic, a << b, a >> b, ~a ^ b, a < -1, a >= 300

    info = np.iinfo(dtype)
    values = np.array([info.min, info.max, 0, 1, 3, info.bits, ~np.zeros((), dtype)], dtype)
    assert_same(f, values[:, None], values)


@pytest.mark.parametrize("dtype", FLOATS)
def test_special_floats(dtype: str) -> None:
    def f(a, b):
        arithmetic = a + b, a * b, a / b, a // b, a % b, np.sqrt(a), a**2, a**0.5, a**-1
        arithmetic += (np.power(a, 0.5), np.power(a[5, 0], 0.5))
        return *arithmetic, np.sign(a), np.floor(a), np.rint(a), a < b, np.maximum(a, b) + 0

    values = np.array([0.0, -0.0, 2.5, -3, np.inf, -np.inf, np.nan, np.finfo(dtype).max], dtype)
    assert_same(f, values[:, None], values)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int16", "complex128"])
def test_transcendental_functions(dtype: str) -> None:
    def f(a):
        return np.exp(a), np.log(a), np.sin(a), np.cos(a), np.tanh(a), np.arctan(a), a**1.5

    assert_same(f, numbers(37, dtype=dtype), ulps=4)


def test_numpy_scalars_as_exponents() -> None:
    def f(a, half, two):
        b = -a
        return b**half, b**two, b.astype(np.float16) ** half.astype(np.float16)

    a = np.array([0, -4, np.inf], np.float32)
    assert_same(f, a, np.float32(0.5), np.float64(2), breaks=True)


def test_spare_vector_lanes_do_not_warn() -> None:
    def f(a, b):
        for _ in range(2):
            a /= a * b
        return b / a

    assert_same(f, numbers(6, 6, dtype="float32")[::-1], numbers(6, 6, dtype="float32"))


def test_integer_scalars_warn_where_arrays_wrap() -> None:
    assert_same(lambda a: a + a, np.array([127], np.int8))
    assert_same(lambda s: s + s, np.int8(127))
    assert_same(lambda s: True + s, np.int8(127))


def test_unit_axes_change_between_calls() -> None:
    shapes = [(3, 4), (1, 4), (3, 1), (1, 1)]
    calls = [(numbers(*first), numbers(*second) + 1) for first in shapes for second in shapes[:2]]
    assert_same_on_each(lambda a, b: (a * b - a, (a + b).sum(axis=0)), *calls)


def test_new_lengths_do_not_recompile() -> None:
    def f(a, v):
        a[1:] += v
        return (a * v).sum(axis=1), a.T @ a, np.zeros(len(v)), a.reshape(-1)[::2]

    shapes = [(10, 12), (33, 20), (11, 11), (200, 70)]
    stats = assert_same_on_each(f, *((numbers(n, m), numbers(m)) for n, m in shapes))
    assert stats["compiles"] + stats["cache_hits"] == 1


@each_layout
def test_results_are_laid_out_as_numpy_does(a: np.ndarray) -> None:
    def f(a, c):
        copies = a.copy(), np.copy(a), a.copy("F"), a.astype(np.int32), np.ones_like(a)
        return *copies, -a, a + c, a * a[0], a.T + 1, np.where(a > 3, a, 0), a[:, None] * a

    assert_same(f, a, numbers(4, 6))


@pytest.mark.parametrize("n", [20, 200])
def test_large_temporaries_pass_on_their_layout(n: int) -> None:
    def f(a):
        named = a.T * 2
        return a.T * 2 + a, a + a.T * 2, a - a.T * 2, a * 2 + a.T * 2, named + a

    assert_same(f, numbers(n, n))


@each_layout
def test_views_and_copies(a: np.ndarray) -> None:
    def f(a):
        reshaped = a.reshape(-1), a.reshape(2, 2, 6), a.reshape((6, 4)), a.ravel(), a.T.ravel()
        moved = a.T, a.transpose(1, 0), np.expand_dims(a, 1), a[:1].squeeze(), np.flip(a, 0)
        same = np.asarray(a), np.ascontiguousarray(a), a.astype(float, copy=False), a.real
        return *reshaped, *moved, *same, a.flatten(), np.array(a)

    assert_same(f, a)


@each_layout
def test_reductions(a: np.ndarray) -> None:
    def f(a):
        whole = a.sum(), a.max(), a.argmin(), (a > 6).any(), np.trace(a)
        kept = a.sum(0, keepdims=True), np.min(a, axis=(0, 1), keepdims=True)
        kept += (a[..., None].sum(2),)
        return *whole, *kept, a.sum(1), a.prod(0), a.max(axis=-1), a.argmax(0), (a > 1).all(1)

    assert_same(f, a)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", *FLOATS, "complex64"])
def test_dtypes_of_reductions_and_statistics(dtype: str) -> None:
    def f(a):
        spread = a.var(), a.std(axis=0), np.var(a, axis=1, ddof=1, keepdims=True)
        return *spread, a.sum(), a.prod(1), a.sum(0, dtype=complex), a.mean(), a.mean(axis=1)

    assert_same(f, numbers(6, 4, dtype=dtype), ulps=4)


def test_long_narrow_sums_keep_their_precision() -> None:
    assert_same(lambda a: (a.sum(), a.mean()), np.full(5000, 0.1, np.float16), ulps=2)
    assert_same(lambda a: (a.sum(), a.mean()), np.full(3_000_000, 0.1, np.float32), ulps=16)


def test_where_and_clip() -> None:
    def f(a, k):
        chosen = np.where(a > 2, a, 0.5), np.where(k, k, -1), np.where(a, 1, 2.0), np.where(1, 2, 3)
        return *chosen, a.clip(2, 5), np.clip(k, 1.5, a), np.clip(a, None, 3), k.clip(min=2)

    assert_same(f, np.array([1, np.nan, 3, 9], np.float32), np.array([0, 1, 7, -4], np.int8))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", *FLOATS])
def test_casts(dtype: str) -> None:
    def f(a):
        integers = a.astype(bool), a.astype("int16"), a.astype(np.uint8), a.astype(int)
        return *integers, a.astype(np.float16), a.astype("f4"), a.astype(complex), a[1].astype(int)

    assert_same(f, np.array([0, 1.5, 2.75, 100.1]).astype(dtype))


def test_slices() -> None:
    def f(a, i, j):
        return a[i:j], a[j:i:-1], a[i::2, :j], a[..., None, j:], a[-1, :i], a[:, 1], a[1, -2]

    bounds = [(1, 3), (-3, -1), (4, 2), (-99, 99)]
    assert_same_on_each(f, *((numbers(5, 6), i, j) for i, j in bounds))


def test_slice_assignment_reads_before_it_writes() -> None:
    def f(a, k):
        a[1:] = a[:-1]
        a[:, ::-1] += a
        a[...] = a.T * 2
        a[0] = k
        a[1:, 0] = a[0, 1:]
        a[2, :3] = [1, 2.5, True]
        a[a > 40] = -1
        k[::2] = a[3, ::2] / 3
        k[1] = 2.9

    assert_same(f, numbers(5, 5), numbers(5, dtype="int32"))


def test_overlapping_vectors_with_different_strides() -> None:
    def f(a):
        a *= 2
        a[:, -1] = a[1]

    assert_same(f, np.arange(25.0).reshape(5, 5), breaks=True)


def test_in_place_operators_keep_identity_and_dtype() -> None:
    def f(a, b, k):
        a += b
        a *= 0.1
        a **= 2
        k //= 2
        k <<= k
        return a, np.subtract(b, a, out=b), k

    assert_same(f, numbers(9, dtype="float32"), numbers(9), numbers(9, dtype="uint8"))
    shared = numbers(10)
    assert_same(f, shared[1:], shared[:-1], numbers(3, dtype="int64"))


@pytest.mark.parametrize("dtype", ["bool", "int32", *FLOATS, "complex128"])
def test_matrix_products(dtype: str) -> None:
    def f(m, v, stack):
        return m @ v, v @ m.T, v @ v, m @ m.T, stack @ m, np.dot(m, v), np.outer(v, v)

    shapes = [(3, 5), (5,), (2, 4, 3)]
    assert_same(f, *(numbers(*shape, dtype=dtype) for shape in shapes))


def test_creation() -> None:
    def f(a, n):
        filled = np.zeros((n, 2)), np.ones(n, bool), np.full((2, n), 7, order="F"), np.eye(n, 2)
        like = np.zeros_like(a, dtype=np.int8), np.full_like(a, 2), np.empty_like(a).shape
        listed = np.array([[1, 2.5], [n, a[0]]]), np.array(n), np.array((1, n), np.uint8)
        return *filled, *like, *listed, np.arange(2, n), np.concatenate((a, a[::-1]))

    assert_same_on_each(f, (numbers(3), 5), (numbers(1), 0))


def test_empty_and_zero_dimensional_arrays() -> None:
    def f(empty, point):
        point += 1
        return empty * point, empty.sum(0), empty.T @ empty, point * 2, point[...], point.sum()

    assert_same(f, np.empty((0, 3)), np.array(2.0))


def test_nothing_is_computed_for_an_empty_target() -> None:
    def f(empty, v):
        v -= v
        return np.divide(v, 0, out=empty)

    assert_same(f, np.empty((0, 3)), numbers(3), breaks=True)


def test_calls_through_cpython_do_not_break_the_graph() -> None:
    def f(a, k):
        b = a * 2
        ordered = np.sort(b) + np.cumsum(b)
        b[0] = -1
        return ordered, b[k] + 1, b[b > 6] * 2, np.unique(b).size, np.median(b), np.stack((a, b))

    calls = [(numbers(n), np.array([0, 2, -1])) for n in (9, 30)]
    assert_same_on_each(f, *calls)


def assign(a, value):
    a[0] = 9
    a[:] = value


@pytest.mark.parametrize(
    ("f", "error"),
    [
        (lambda a: a + a[1:], ValueError),
        (lambda a: a.astype(np.uint8) + 300, OverflowError),
        (lambda a: a**-1, ValueError),
        (lambda a: np.add(a, 0.5, out=a), TypeError),
        (lambda a: a[len(a)], IndexError),
        (lambda a: a[:0].max(), ValueError),
        (lambda a: a.sum(axis=1), np.exceptions.AxisError),
        (lambda a: a.reshape(2, -1), ValueError),
        (lambda a: np.clip(a, 1), TypeError),
        (lambda a: np.where(a, x=1, y=2), TypeError),
        (lambda a: np.zeros((len(a) << 32, 1 << 32)).shape, ValueError),
        (lambda a: assign(a, [[1, 2, 3]]), ValueError),
        (lambda a: assign(a, np.nan), ValueError),
    ],
)
def test_errors_are_numpys_own(f: Callable[..., Any], error: type[Exception]) -> None:
    def after_a_write(a):
        a += 1
        return f(a)

    assert_same(after_a_write, numbers(3, dtype="int64"), raises=error)


def test_read_only_arrays_stay_so() -> None:
    a = numbers(4)
    a.flags.writeable = False
    assert_same(lambda a: (a[1:], a.reshape(2, 2), a + 1), a)
    assert_same(lambda a: assign(a[1:], a.sum()), a, raises=ValueError)


SCALE: Any = 2.0


def scaled(a, shift=1, *, power=2):
    return (a * SCALE + shift) ** power


def test_helpers_globals_cells_and_defaults_are_guarded(monkeypatch: pytest.MonkeyPatch) -> None:
    offset: Any = 1

    def f(a, k=3):
        return scaled(a) + scaled(a, power=1, shift=k) + offset

    def check(**kwargs: Any) -> None:
        assert_alike(f, jitted, (numbers(5, dtype="float32"),), kwargs)

    jitted = pijit.jit(f)
    check()
    check(k=0.5)
    offset = numbers(5)
    check()
    monkeypatch.setitem(globals(), "SCALE", np.float64(3))
    check()
    monkeypatch.setattr(scaled, "__defaults__", (5,))
    check()
    monkeypatch.setitem(scaled.__kwdefaults__, "power", 1)
    check()
    monkeypatch.setitem(globals(), "scaled", lambda a, **_: -a)
    check()
    stats = pijit.stats(jitted)
    assert (stats["native_calls"], stats["graph_breaks"]) == (7, 0)


@pytest.mark.parametrize("value", [complex(np.inf, 1), complex(1e300, 1e300), complex(np.nan, 0)])
def test_complex_scalars_that_are_not_moderate(value):
    def combine(x):
        return x[0] * x[1], x[0] ** 2, x[0] < x[1]

    assert_same(combine, np.array([value, value.conjugate()]))


def test_a_row_takes_an_overlapping_column_of_another_argument():
    def assign(a, b):
        a[2] = b[3]
        return a * 2

    a = np.arange(36.0).reshape(6, 6)
    assert_same(assign, a, a.T)
    assert_same(assign, a, a.copy().T)


@pytest.mark.parametrize("rounds", [0, 1, 2, 3])
def test_a_view_stays_one_object_through_a_loop(rounds):
    def shuffle(x, n):
        first, second, third = x[::-1], x[::-1], x * 2
        for _ in range(n):
            third, second = second, first
        return first, second, third

    assert_same(shuffle, np.arange(5.0), rounds)
