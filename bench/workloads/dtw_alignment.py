"""Banded dynamic time warping with scalar loops and a backtracked list of index pairs."""

import numpy as np


def setup(scale: int) -> tuple:
    n, band = {1: (40, 9), 2: (700, 60)}[scale]
    rng = np.random.default_rng(107)
    a = np.sin(np.linspace(0, 12, n)) + rng.normal(0, 0.1, n)
    b = np.sin(12 * np.linspace(0, 1, n + 5) ** 1.1) + rng.normal(0, 0.1, n + 5)
    return a, b, band


def backtrack(cost):
    i, j = cost.shape[0] - 1, cost.shape[1] - 1
    path = []
    while i > 0 and j > 0:
        path.append((i - 1, j - 1))
        move = np.argmin([cost[i - 1, j - 1], cost[i - 1, j], cost[i, j - 1]])
        if move == 0:
            i, j = i - 1, j - 1
        elif move == 1:
            i -= 1
        else:
            j -= 1
    return path[::-1]


def kernel(a, b, band=None):
    n, m = len(a), len(b)
    band = max(n, m) if band is None else max(band, abs(n - m))
    cost = np.full((n + 1, m + 1), np.inf)
    cost[0, 0] = 0
    for i in range(1, n + 1):
        for j in range(max(1, i - band), min(m, i + band) + 1):
            d = (a[i - 1] - b[j - 1]) ** 2
            cost[i, j] = d + min(cost[i - 1, j], cost[i, j - 1], cost[i - 1, j - 1])
    return np.sqrt(cost[n, m]), np.array(backtrack(cost))
