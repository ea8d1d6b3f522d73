"""Greyscale, separable blur and Sobel gradients of an 8-bit RGB image, giving float32 edge and
corner maps.
"""

import numpy as np

SOBEL = np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]], dtype=np.float32)


def correlate(image, weights, mode="reflect"):
    kh, kw = weights.shape
    h, w = image.shape
    padded = np.pad(image, ((kh // 2, kh // 2), (kw // 2, kw // 2)), mode=mode)
    out = np.zeros_like(image)
    for dy in range(kh):
        for dx in range(kw):
            if weights[dy, dx] != 0:
                out += weights[dy, dx] * padded[dy : dy + h, dx : dx + w]
    return out


def blur(image, sigma):
    radius = int(2 * sigma + 0.5)
    taps = np.exp(-(np.arange(-radius, radius + 1) ** 2) / (2 * sigma**2)).astype(np.float32)
    taps /= taps.sum()
    return correlate(correlate(image, taps[None, :]), taps[:, None])


def setup(scale: int) -> tuple:
    h, w = {1: (48, 64), 2: (720, 1280)}[scale]
    rng = np.random.default_rng(112)
    y, x = np.indices((h, w))
    tiles = 60 + 110 * ((x // 19 + y // 13) % 2)
    return (tiles[..., None] + rng.integers(0, 60, (h, w, 3))).astype(np.uint8), 1.4


def kernel(rgb, sigma):
    image = rgb.astype(np.float32) / 255
    if image.ndim == 3:
        image = 0.299 * image[..., 0] + 0.587 * image[..., 1] + 0.114 * image[..., 2]
    smooth = blur(image, sigma)
    gx = correlate(smooth, SOBEL)
    gy = correlate(smooth, SOBEL.T)
    edges = np.sqrt(gx**2 + gy**2 + 1e-3)
    sxx, syy, sxy = [blur(p, 1.0) for p in (gx * gx + 0.01, gy * gy + 0.01, gx * gy)]
    corners = (sxx * syy - sxy**2) / (sxx + syy)
    return edges / edges.max(), corners
