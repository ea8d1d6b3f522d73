"""Lloyd's k-means with broadcast distances, a mask per cluster and an early stop."""

import numpy as np


def assign(points, centres):
    dist = np.linalg.norm(points[:, np.newaxis, :] - centres[np.newaxis, :, :], axis=2)
    return np.argmin(dist, axis=1), dist.min(axis=1)


def setup(scale: int) -> tuple:
    n, k, dim = {1: (300, 4, 3), 2: (12_000, 10, 8)}[scale]
    rng = np.random.default_rng(106)
    true = rng.uniform(5, 14, (k, dim))
    points = true[rng.integers(0, k, n)] + rng.normal(0, 1.3, (n, dim))
    return points, points[:k].copy(), 8, 1e-4


def kernel(points, initial, max_iter, tol):
    centres = initial.copy()
    for iteration in range(max_iter):
        labels, nearest = assign(points, centres)
        previous = centres.copy()
        for j in range(len(centres)):
            members = points[labels == j]
            if len(members) > 0:
                centres[j] = members.mean(axis=0)
        if np.abs(centres - previous).max() < tol:
            break
    return centres, labels, float(np.sum(nearest**2)), iteration + 1
