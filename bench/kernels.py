"""Time fused kernels on 16 million elements, beside NumPy and whichever peers are installed.

Exits with status 1 if a kernel is less than 4 times as fast as NumPy.
"""

import argparse
import importlib.util
import math
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import pijit

TARGET = 4.0
SIDE = 4096

Kernel = Callable[..., Any]


def kernels_for(xp: Any) -> dict[str, Kernel]:
    """The functions without mutation, for NumPy or a library that imitates it."""

    def softmax(x: Any) -> Any:
        e = xp.exp(x - x.max(axis=1, keepdims=True))
        return e / e.sum(axis=1, keepdims=True)

    def stencil(a: Any) -> Any:
        return 0.2 * (a[1:-1, 1:-1] + a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:])

    def expression(x: Any, y: Any) -> Any:
        return xp.exp(-x * x) * xp.sin(y) + xp.sqrt(x * x + y * y)

    return {"softmax": softmax, "stencil": stencil, "expression": expression}


def stencil_into(a: Any, out: Any) -> Any:
    out[1:-1, 1:-1] = 0.2 * (
        a[1:-1, 1:-1] + a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:]
    )
    return out


def stencil_in_place(a: Any) -> Any:
    a[1:-1, 1:-1] = 0.2 * (a[1:-1, 1:-1] + a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:])
    return a


def cases() -> Iterator[tuple[Kernel, tuple[Any, ...]]]:
    random = np.random.default_rng(0)
    pure = kernels_for(np)
    yield pure["softmax"], (random.standard_normal((SIDE * SIDE // 256, 256), np.float32),)
    grid = random.random((SIDE, SIDE))
    yield pure["stencil"], (grid,)
    yield stencil_into, (grid, np.zeros_like(grid))
    yield stencil_in_place, (grid,)
    yield pure["expression"], tuple(random.standard_normal((2, SIDE * SIDE)))


def seconds(f: Kernel, args: tuple[Any, ...], repeats: int) -> float:
    f(*args)
    best = math.inf
    for _ in range(repeats):
        start = time.perf_counter()
        f(*args)
        best = min(best, time.perf_counter() - start)
    return best


def numba_seconds(f: Kernel, args: tuple[Any, ...], repeats: int) -> float | None:
    import numba

    try:
        return seconds(numba.njit(f, parallel=True), args, repeats)
    except numba.TypingError:
        return None


def jax_seconds(f: Kernel, args: tuple[Any, ...], repeats: int) -> float | None:
    import jax

    jax.config.update("jax_enable_x64", True)
    if not (twin := kernels_for(jax.numpy).get(f.__name__)):
        return None
    jitted = jax.jit(twin)
    return seconds(lambda *a: jitted(*a).block_until_ready(), jax.device_put(args), repeats)


def check(f: Kernel, jitted: Kernel, args: tuple[Any, ...]) -> None:
    want, got = (each(*(a.copy() for a in args)) for each in (f, jitted))
    tolerance = 16 * float(np.finfo(want.dtype).eps)
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)
    assert pijit.stats(jitted)["native_calls"] == 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=7, help="the best of these is reported")
    parser.add_argument("--no-peers", action="store_true", help="leave out Numba and JAX")
    options = parser.parse_args()
    peers = {
        name: measure
        for name, measure in [("numba", numba_seconds), ("jax", jax_seconds)]
        if importlib.util.find_spec(name) and not options.no_peers
    }
    print(f"{'ms':18}" + "".join(f"{name:>9}" for name in ["numpy", "pijit", *peers]))
    missed = False
    for f, args in cases():
        jitted = pijit.jit(f)
        check(f, jitted, args)
        plain, native = (seconds(each, args, options.repeats) for each in (f, jitted))
        times = [plain, native, *(peer(f, args, options.repeats) for peer in peers.values())]
        cells = "".join(f"{t * 1e3:9.1f}" if t else f"{'refused':>9}" for t in times)
        print(f"{f.__name__:18}{cells}   {plain / native:4.1f}x NumPy (target {TARGET:.0f}x)")
        missed |= plain / native < TARGET
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
