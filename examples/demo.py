"""Time three NumPy functions as they are, and under `pijit.jit`."""

import timeit
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

import pijit

Array = NDArray[np.floating]


def wave(x: Array, y: Array) -> Array:
    result: Array = np.exp(-x * x) * np.sin(y) + np.sqrt(x * x + y * y)
    return result


def softmax(x: Array) -> Array:
    e = np.exp(x - x.max(axis=1, keepdims=True))
    result: Array = e / e.sum(axis=1, keepdims=True)
    return result


def smooth(u: Array) -> Array:
    return 0.2 * (u[1:-1, 1:-1] + u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])


def milliseconds(call: Callable[[], object]) -> float:
    return min(timeit.repeat(call, number=1, repeat=5)) * 1e3


def compare(plain: Callable[..., Array], *args: Array) -> None:
    compiled = pijit.jit(plain)
    np.testing.assert_allclose(compiled(*args), plain(*args), rtol=1e-5)
    if not pijit.stats(compiled)["native_calls"]:
        raise SystemExit(f"{plain.__name__} ran as plain Python")
    before, after = milliseconds(lambda: plain(*args)), milliseconds(lambda: compiled(*args))
    print(f"{plain.__name__:10}{before:9.1f} ms{after:9.1f} ms{before / after:9.1f}x")


def main() -> None:
    x, y = np.random.default_rng(0).random((2, 2048, 2048))
    print(f"{x.size:,} elements\n{'':10}{'plain':>12}{'compiled':>12}{'speed-up':>10}")
    compare(wave, x, y)
    compare(softmax, x.astype(np.float32).reshape(-1, 256))
    compare(smooth, x)


if __name__ == "__main__":
    main()
