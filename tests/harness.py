"""Compare a jitted function with the plain one, and run programs in other processes."""

import copy
import subprocess
import sys
import textwrap
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

import pijit


def daemon_environment(folder: str) -> dict[str, str]:
    return {
        "PIJIT_SOCKET": f"{folder}/socket",
        "PIJIT_CACHE_DIR": f"{folder}/cache",
        "PIJIT_REQUIRE": "1",
    }


def run_python(
    program: str, environment: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """Run the text in a new interpreter, which must succeed."""
    command = [sys.executable, "-c", textwrap.dedent(program)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done


def stop_daemon(environment: Mapping[str, str]) -> None:
    run_python(
        "import sys, pijit._cli; sys.argv[1:] = ['stop']; sys.exit(pijit._cli.main())", environment
    )


def _copy_array(array: np.ndarray, memo: dict[int, Any]) -> None:
    """Put a copy in the memo that has the same strides and shares what the original shares."""
    root = array
    while hasattr(root, "base") and root.base is not None:
        root = root.base
    if root is array or not (isinstance(root, np.ndarray) and root.flags.forc and array.size):
        twin = copy.deepcopy(array, memo)
    else:
        memory = copy.deepcopy(root, memo).ravel(order="K")
        offset = array.ctypes.data - root.ctypes.data
        twin = np.ndarray(array.shape, array.dtype, memory, offset, array.strides)
    twin.flags.writeable = array.flags.writeable
    memo[id(array)] = twin


def _copy_arguments(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    memo: dict[int, Any] = {}
    for value in (*args, *kwargs.values()):
        if type(value) is np.ndarray and id(value) not in memo:
            _copy_array(value, memo)
    return copy.deepcopy((args, kwargs), memo)


def _assert_same_numbers(want: np.ndarray, got: np.ndarray, ulps: float) -> None:
    if want.dtype.kind not in "fc":
        np.testing.assert_array_equal(got, want)
        return
    with np.errstate(all="ignore"):
        if ulps:
            np.testing.assert_allclose(got, want, rtol=ulps * float(np.finfo(want.dtype).eps))
            return
        for part in (np.real, np.imag):
            np.testing.assert_array_equal(part(got), part(want))
            assert np.all((np.signbit(part(got)) == np.signbit(part(want))) | np.isnan(part(want)))


def _layout(array: np.ndarray) -> Any:
    strides = [stride for stride, size in zip(array.strides, array.shape, strict=True) if size > 1]
    return array.dtype, array.shape, strides if array.size else None, array.flags.writeable


def assert_equal(want: Any, got: Any, ulps: float = 0) -> None:
    """Compare types, dtypes, layouts and values. With no `ulps`, floats have the same bits."""
    assert type(got) is type(want)
    if isinstance(want, np.ndarray):
        assert _layout(got) == _layout(want)
    if isinstance(want, (np.ndarray, np.generic, float, complex)):
        _assert_same_numbers(np.asarray(want), np.asarray(got), ulps)
    elif isinstance(want, (tuple, list)):
        for pair in zip(want, got, strict=True):
            assert_equal(*pair, ulps)
    elif isinstance(want, dict):
        assert list(got) == list(want)
        assert_equal(list(want.values()), list(got.values()), ulps)
    elif isinstance(want, BaseException):
        assert str(got) == str(want)
    elif want is not got and hasattr(want, "__dict__"):
        assert_equal(vars(want), vars(got), ulps)
    else:
        assert got == want


def _aliasing(result: Any, inputs: list[Any]) -> list[tuple[bool, bool]]:
    results = result if isinstance(result, (tuple, list)) else [result]
    arrays = [value for value in (*results, *inputs) if isinstance(value, np.ndarray)]
    return [(a is b, np.may_share_memory(a, b)) for a in arrays for b in arrays]


def _observe(
    f: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], raises: Any
) -> dict[str, Any]:
    args, kwargs = _copy_arguments(args, kwargs)
    with warnings.catch_warnings(record=True) as log:
        warnings.simplefilter("always")
        try:
            result = f(*args, **kwargs)
        except raises as error:
            result = error
        else:
            assert not raises, f"{raises} was not raised"
    return {
        "result": result,
        "arguments": (args, kwargs),
        "aliasing": _aliasing(result, [*args, *kwargs.values()]),
        "warnings": {(w.category, str(w.message).partition(" encountered")[0]) for w in log},
    }


def assert_alike(
    f: Callable[..., Any],
    other: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    ulps: float = 0,
    raises: Any = (),
) -> Any:
    """Run two functions on copies, compare all that a caller can see, and return the result."""
    want, got = (_observe(each, args, kwargs, raises) for each in (f, other))
    assert got["warnings"] == want["warnings"]
    assert got["aliasing"] == want["aliasing"]
    assert_equal(want["result"], got["result"], ulps)
    assert_equal(want["arguments"], got["arguments"], ulps)
    return got["result"]


def assert_same(
    f: Callable[..., Any],
    *args: Any,
    ulps: float = 0,
    breaks: bool = False,
    raises: Any = (),
    **kwargs: Any,
) -> Any:
    """Run `f` plain and jitted on copies, compare all that a caller can see, and return the result.

    Native code must run, and with no graph break unless `breaks` is set. `raises` is an exception
    type that both must raise.
    """
    jitted = pijit.jit(f)
    result = assert_alike(f, jitted, args, kwargs, ulps, raises)
    stats = pijit.stats(jitted)
    assert stats["native_calls"] > 0, f"no native code ran: {stats}"
    assert breaks or raises or stats["graph_breaks"] == 0, f"the graph broke: {stats}"
    return result
