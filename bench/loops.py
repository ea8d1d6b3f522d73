"""Scalar loops beside a default numba.njit, which checks neither bounds nor overflow.

Usage: python bench/loops.py [NAME ...]
"""

import math
import sys
import time
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

import pijit


def dtw(a, b):
    n, m = len(a), len(b)
    cost = np.full((n + 1, m + 1), np.inf)
    cost[0, 0] = 0.0
    for i in range(1, n + 1):
        for j in range(1, m + 1):
            best = min(cost[i - 1, j], cost[i, j - 1], cost[i - 1, j - 1])
            cost[i, j] = abs(a[i - 1] - b[j - 1]) + best
    return cost[n, m]


def garch(returns, omega, alpha, beta):
    variance, total = 1.0, 0.0
    for t in range(1, len(returns)):
        variance = omega + alpha * returns[t - 1] ** 2 + beta * variance
        total += math.log(variance) + returns[t] ** 2 / variance
    return total


def smooth(x, weight):
    y = np.empty_like(x)
    y[0] = x[0]
    for i in range(1, len(x)):
        y[i] = weight * x[i] + (1 - weight) * y[i - 1]
    return y


def axpy(x, y, rounds):
    out = np.zeros_like(x)
    for _ in range(rounds):
        for i in range(len(x)):
            out[i] += 0.5 * x[i] + y[i]
    return out


def stencil(u, steps):
    u, v = u.copy(), u.copy()
    n, m = u.shape
    for _ in range(steps):
        for i in range(1, n - 1):
            for j in range(1, m - 1):
                v[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
        u, v = v, u
    return u


def product(a, b):
    c = np.zeros((a.shape[0], b.shape[1]))
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]
    return c


def distances(points):
    n, dimensions = points.shape
    out = np.empty((n, n))
    for i in range(n):
        for j in range(n):
            total = 0.0
            for k in range(dimensions):
                difference = points[i, k] - points[j, k]
                total += difference * difference
            out[i, j] = math.sqrt(total)
    return out


def mandelbrot(size, limit):
    counts = np.zeros((size, size), np.int64)
    for i in range(size):
        for j in range(size):
            cx, cy = 3.0 * j / size - 2.0, 2.0 * i / size - 1.0
            x = y = 0.0
            n = 0
            while n < limit and x * x + y * y <= 4.0:
                x, y = x * x - y * y + cx, 2.0 * x * y + cy
                n += 1
            counts[i, j] = n
    return counts


def collatz(limit):
    longest = 0
    for start in range(1, limit):
        n, steps = start, 0
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            steps += 1
        longest = max(longest, steps)
    return longest


def sieve(limit):
    composite = np.zeros(limit, np.bool_)
    count = 0
    for i in range(2, limit):
        if not composite[i]:
            count += 1
            for j in range(i * i, limit, i):
                composite[j] = True
    return count


def count_above(x, rounds):
    count = 0
    for k in range(rounds):
        threshold = k / rounds
        for i in range(len(x)):
            if x[i] > threshold:
                count += 1
    return count


def histogram(labels, bins):
    counts = np.zeros(bins, np.int64)
    for label in labels:
        counts[label] += 1
    return counts


def edit_distance(a, b):
    previous, current = np.arange(len(b) + 1), np.zeros(len(b) + 1, np.int64)
    for i in range(1, len(a) + 1):
        current[0] = i
        for j in range(1, len(b) + 1):
            change = 0 if a[i - 1] == b[j - 1] else 1
            current[j] = min(previous[j] + 1, current[j - 1] + 1, previous[j - 1] + change)
        previous, current = current, previous
    return previous[len(b)]


def insertion_sort(x):
    x = x.copy()
    for i in range(1, len(x)):
        item, j = x[i], i - 1
        while j >= 0 and x[j] > item:
            x[j + 1] = x[j]
            j -= 1
        x[j + 1] = item
    return x


def cases() -> dict[Callable[..., Any], tuple[Any, ...]]:
    rng = np.random.default_rng(0)
    return {
        dtw: (rng.random(600), rng.random(600)),
        garch: (rng.standard_normal(200_000), 0.1, 0.1, 0.8),
        smooth: (rng.random(400_000), 0.1),
        axpy: (rng.random(1000), rng.random(1000), 4000),
        stencil: (rng.random((128, 128)), 200),
        product: (rng.random((120, 120)), rng.random((120, 120))),
        distances: (rng.random((600, 3)),),
        mandelbrot: (150, 100),
        collatz: (20_000,),
        sieve: (500_000,),
        count_above: (rng.random(4000), 2000),
        histogram: (rng.integers(0, 256, 1_000_000), 256),
        edit_distance: (rng.integers(0, 4, 1000), rng.integers(0, 4, 1000)),
        insertion_sort: (rng.random(3000),),
    }


def seconds(f: Callable[..., Any], args: tuple[Any, ...]) -> float:
    start = time.perf_counter()
    f(*args)
    return time.perf_counter() - start


def main() -> None:
    print(f"{'':16}{'pijit ms':>10}{'numba ms':>10}{'ratio':>8}{'first call ms':>16}")
    for f, args in cases().items():
        if sys.argv[1:] and f.__name__ not in sys.argv[1:]:
            continue
        ours, theirs = pijit.jit(f, strict=True), numba.njit(f)
        first = seconds(ours, args)
        np.testing.assert_allclose(ours(*args), theirs(*args), rtol=1e-12)
        best = np.min([[seconds(each, args) for each in (ours, theirs)] for _ in range(40)], axis=0)
        row = f"{best[0] * 1e3:10.3f}{best[1] * 1e3:10.3f}{best[1] / best[0]:7.2f}x"
        print(f"{f.__name__:16}{row}{first * 1e3:16.0f}")


if __name__ == "__main__":
    main()
