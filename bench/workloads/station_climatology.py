"""Quality control and per-station statistics over a (day, hour, station) cube with
missing values.
"""

import logging

import numpy as np

log = logging.getLogger(__name__)


def setup(scale: int) -> tuple:
    days, stations = {1: (30, 10), 2: (365, 320)}[scale]
    rng = np.random.default_rng(105)
    cycle = 4 * np.sin(np.arange(24) * np.pi / 12)
    temps = 283 + cycle[None, :, None] + rng.normal(0, 3, (days, 1, stations))
    temps = temps + rng.normal(0, 1, temps.shape)
    temps[rng.random(temps.shape) < 0.002] += 60
    temps[rng.random(temps.shape) < 0.02] = np.nan
    return temps, rng.uniform(0.5, 2.0, stations), 4.5


def kernel(temps, area, z_limit):
    assert temps.ndim == 3, "expected (day, hour, station)"
    mean = np.nanmean(temps, axis=(0, 1), keepdims=True)
    std = np.nanstd(temps, axis=(0, 1), ddof=1, keepdims=True)
    bad = ~np.isfinite(temps) | (np.abs(temps - mean) > z_limit * std)
    if bad.any():
        log.debug("replacing %d of %d readings", bad.sum(), bad.size)
    clean = np.where(bad, mean, temps)

    daily = clean.mean(axis=1)
    daily_range = clean.max(axis=1) - clean.min(axis=1)
    return {
        "coverage": 1 - bad.mean(axis=(0, 1)),
        "regional": np.average(daily, axis=1, weights=area),
        "diurnal": clean.mean(axis=0),
        "median_range": np.median(daily_range, axis=0),
        "warmest_day": daily.argmax(axis=0),
        "degree_days": np.cumsum(np.clip(291.0 - daily, 0, None), axis=0)[-1],
        "day_to_day": np.sqrt(np.mean(np.diff(daily, axis=0) ** 2, axis=0)),
    }
