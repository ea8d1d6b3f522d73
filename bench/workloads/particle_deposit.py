"""Cloud-in-cell mass deposit on a periodic grid, gathered back to particles and histogrammed."""

import numpy as np


def corners(pos, n, box):
    u = pos / box * n
    cell = np.floor(u).astype(int)
    frac = u - cell
    for di in (0, 1):
        for dj in (0, 1):
            wx = frac[:, 0] if di else 1 - frac[:, 0]
            wy = frac[:, 1] if dj else 1 - frac[:, 1]
            yield (cell[:, 0] + di) % n, (cell[:, 1] + dj) % n, wx * wy


def setup(scale: int) -> tuple:
    count, n = {1: (1_000, 16), 2: (250_000, 128)}[scale]
    rng = np.random.default_rng(110)
    pos = np.vstack([rng.uniform(0, 50, (count // 2, 2)), rng.normal(20, 6, (count // 2, 2))])
    return np.mod(pos, 50.0), rng.uniform(0.5, 1.5, count), {"cells": n, "box": 50.0, "bins": 40}


def kernel(pos, mass, config):
    n, box = config["cells"], config["box"]
    density = np.zeros((n, n))
    for i, j, w in corners(pos, n, box):
        np.add.at(density, (i, j), mass * w)
    density /= density.mean()

    local = sum(density[i, j] * w for i, j, w in corners(pos, n, box))
    pdf, _ = np.histogram(np.log10(local), bins=config["bins"], range=(-1.5, 1.5), weights=mass)
    return density, local, pdf / mass.sum()
