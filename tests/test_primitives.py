"""Every primitive and cast against NumPy: values, dtypes and warnings, on arrays and on scalars."""

import itertools
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pytest
from harness import assert_equal

import pijit

DTYPES = [np.dtype(code) for code in "?bBhHiIlLefdFD"]

UNARY = """negative positive absolute sign square reciprocal sqrt floor ceil trunc rint conjugate
    exp log sin cos tanh invert logical_not isnan isinf isfinite signbit tan log1p arcsin""".split()
BINARY = """add subtract multiply divide floor_divide remainder fmod power copysign maximum minimum
    fmax fmin bitwise_and bitwise_or bitwise_xor left_shift right_shift less less_equal equal
    not_equal greater greater_equal logical_and logical_xor arctan2 hypot""".split()
OPERATORS = "+ - * / // % ** & | ^ << >> < <= == !=".split()

# The contract allows these to differ in their last place, and NumPy's own may be off by a few.
APPROXIMATE = ("exp", "log", "sin", "cos", "tan", "pow", "**", "hypot")


def specials(dtype: np.dtype) -> np.ndarray:
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        near_zero = [0, 1, 2, 3, 7, info.bits - 1, info.bits, 100, -1, -2, -7]
        values = [*near_zero, info.min, info.min + 1, info.max, info.max // 3]
        return np.array(sorted({value for value in values if value >= info.min}), dtype)
    limits = np.finfo(dtype)
    if dtype.kind == "c":
        parts = [0.0, 1.0, -2.5, limits.max, np.inf, np.nan]
        pairs = list(itertools.product(parts, parts[::2] + parts[-1:]))
        return np.array([complex(*pair) for pair in pairs], dtype)
    extremes = [limits.max, -limits.max, limits.smallest_subnormal, np.inf, -np.inf, np.nan]
    return np.array([0.0, -0.0, 1, -1, 0.5, 2.5, -3.5, 0.1, 7, 300.25, *extremes], dtype)


def ordinary(dtype: np.dtype, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    if dtype.kind in "iu":
        return rng.integers(0, 256, 1001 * dtype.itemsize, np.uint8).view(dtype)
    if dtype.kind == "b":
        return rng.random(1001) < 0.5
    real, imag = rng.standard_normal((2, 1001)) * 10.0 ** rng.integers(-3, 3, 1001)
    return (real + 1j * imag if dtype.kind == "c" else real).astype(dtype)


def define(expressions: Sequence[str]) -> Callable[..., Any]:
    """One function for many expressions, so that they cost one compilation."""
    cases = [f"    if which == {i}:\n        return {text}\n" for i, text in enumerate(expressions)]
    scope: dict[str, Any] = {"np": np}
    exec("def f(which, a, b):\n" + "".join(cases), scope)
    return scope["f"]


@np.errstate(all="ignore")
def supported(expressions: Iterable[str], *dtypes: np.dtype) -> list[str]:
    a, b = (np.ones(1, dtype) for dtype in dtypes)
    kept = []
    for text in expressions:
        try:
            result = eval(text, {"np": np, "a": a, "b": b})
        except TypeError:
            continue
        # NumPy 2.0 rounds integers as floats, which is left to it.
        if not text.startswith(("np.floor(", "np.ceil(", "np.trunc(")) or result.dtype == a.dtype:
            kept.append(text)
    return kept


def observe(f: Callable[..., Any], log: list[Any], *args: Any) -> tuple[Any, set[str]]:
    log.clear()
    result = f(*args)
    return result, {str(warning.message).partition(" encountered")[0] for warning in log}


def assert_agrees(text: str, is_complex: bool, want: Any, got: Any) -> None:
    if want.dtype.kind not in "fc":
        assert_equal(want, got)
    elif any(name in text for name in APPROXIMATE) or (
        is_complex and any(name in text for name in ("*", "mul", "square", "abs"))
    ):
        assert (type(got), got.dtype) == (type(want), want.dtype)
        limits = np.finfo(want.dtype)
        with np.errstate(all="ignore"):
            np.testing.assert_allclose(got, want, 4 * limits.eps, 2 * limits.smallest_subnormal)
    elif "fm" in text and "fmod" not in text:  # Which zero these give depends on its position.
        assert_equal(want + 0, got + 0)
    else:
        assert_equal(want, got)


def is_identical(want: Any, got: Any) -> bool:
    if type(got) is not type(want):
        return False
    return bool(got.dtype == want.dtype and got.tobytes() == want.tobytes())


def is_quirk(text: str, a: Any) -> bool:
    """Where NumPy's scalars also warn about the half of divmod that they drop."""
    return isinstance(a, np.float16) and text in ("a // b", "a % b")


def compare(expressions: Sequence[str], operands: Sequence[tuple[Any, Any]]) -> None:
    plain = define(expressions)
    jitted = pijit.jit(plain)
    faults = {}
    with warnings.catch_warnings(record=True) as log:
        warnings.simplefilter("always")
        for (which, text), (a, b) in itertools.product(enumerate(expressions), operands):
            if a.dtype.kind == "i" and text in ("np.power(a, b)", "a ** b"):
                b = b & 127  # A negative exponent is an error.
            (want, warned), (got, warns) = (observe(f, log, which, a, b) for f in (plain, jitted))
            try:
                assert warns == warned or is_quirk(text, a)
                if not is_identical(want, got):
                    assert_agrees(text, a.dtype.kind == "c", want, got)
            except AssertionError:
                faults.setdefault(text, f"{a!r}, {b!r}: {got!r} {warns}, not {want!r} {warned}")
    assert not faults, "\n".join(f"{text} of {fault}" for text, fault in faults.items())
    stats = pijit.stats(jitted)
    assert (stats["python_calls"], stats["graph_breaks"]) == (0, 0)


def array_operands(left: np.dtype, right: np.dtype) -> list[tuple[Any, Any]]:
    """Each special pair alone, for its own warnings; then all of them; then ordinary numbers."""
    a, b = (grid.ravel() for grid in np.meshgrid(specials(left), specials(right)))
    alone = [(np.full(3, x), np.full(3, y)) for x, y in zip(a, b, strict=True)]
    return [*alone, (a, b), (ordinary(left, 1), ordinary(right, 2))]


def scalar_operands(left: np.dtype, right: np.dtype) -> list[tuple[Any, Any]]:
    pairs = zip(ordinary(left, 1)[:40], ordinary(right, 2), strict=False)
    return [*itertools.product(specials(left), specials(right)), *pairs]


UFUNCS = [f"np.{name}(a)" for name in UNARY] + [f"np.{name}(a, b)" for name in BINARY]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_ufuncs_on_arrays(dtype: np.dtype) -> None:
    others = ["np.where(a == b, a, b)"]
    others += ["a.real + b.imag" if dtype.kind == "c" else "np.clip(a, b, b + b)"]
    compare(supported(UFUNCS + others, dtype, dtype), array_operands(dtype, dtype))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_ufuncs_and_operators_on_scalars(dtype: np.dtype) -> None:
    operators = [f"a {operator} b" for operator in OPERATORS] + ["-a", "abs(a)", "~a"]
    operands = scalar_operands(dtype, dtype)
    if dtype.kind == "b":  # NumPy's releases disagree on its dtype, so it is left to them.
        operators.remove("a ** b")
    if dtype.kind == "c":  # Past these, NumPy's operators and its ufuncs differ from each other.
        operands = [(a, b) for a, b in operands if abs(a) < 1e9 and abs(b) < 1e9]
    compare(supported(UFUNCS + operators, dtype, dtype), operands)


@pytest.mark.parametrize("dtype", DTYPES[1:-2], ids=str)
def test_constant_operands(dtype: np.dtype) -> None:
    expressions = [f"a {op} {n}" for op in ("//", "%", "**", ">>") for n in (0, 1, 3, 8)]
    expressions += ["np.maximum(a, 0)", "np.minimum(0, a)", "np.clip(a, 0, 1)", "1 / a", "a / 0"]
    expressions += ["a / np.where(a != 0, a, 1)", "1.0 / (a > 1)", "np.where(a > 1, 1 / a, 0)"]
    operands = [(np.full(3, x), None) for x in specials(dtype)] + [(ordinary(dtype, 1), None)]
    compare(supported(expressions, dtype, dtype), operands)


def test_signed_and_unsigned_integers_compare_exactly() -> None:
    expressions = [f"{x} {op} {y}" for op in "< <= == != > >=".split() for x, y in ("ab", "ba")]
    pair = np.dtype(np.int64), np.dtype(np.uint64)
    compare(expressions, array_operands(*pair) + scalar_operands(*pair))


def cast_operands(source: np.dtype) -> np.ndarray:
    edges = [127.9, -128.9, 256.5, 65504, 65519.9, 65520, 2**31 - 0.5, -(2**31) - 0.5, 2**31, 2**32]
    edges += [2.0**63, -(2.0**63), 1.5 * 2**63, 2.0**64, 2**-24, 2**-25, 1.5 * 2**-24, 2**-14]
    edges += [1 + 2**-11, 1 + 2**-11 + 2**-40, 1 + 3 * 2**-11]
    with np.errstate(all="ignore"):
        return np.concatenate([specials(source), np.array(edges).astype(source)])


@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_casts(source: np.dtype) -> None:
    targets = [target for target in DTYPES if source.kind != "c" or target.kind in "bc"]
    values = cast_operands(source)
    operands = [(np.full(1, x), None) for x in values] + [
        (np.abs(ordinary(source, 1)).astype(source), None)
    ]
    compare([f"a.astype(np.{target.type.__name__})" for target in targets], operands)
    compare([f"np.{target.type.__name__}(a)" for target in targets], [(x, None) for x in values])


def test_every_float16_survives_a_round_trip() -> None:
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    halves = halves[~np.isnan(halves)]
    expressions = ["a.astype(np.float32)", "(a.astype(np.float64) * b).astype(np.float16)"]
    compare(expressions, [(halves, 1.0), (halves, 1.0005), (halves, 0.3)])
