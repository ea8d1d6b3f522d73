"""Explicit heat conduction on a plate with varying conductivity, advanced in place by a
while loop.
"""

from dataclasses import dataclass

import numpy as np


@dataclass
class Plate:
    T: np.ndarray
    alpha: np.ndarray
    heater: np.ndarray
    dx: float = 0.01
    ambient: float = 293.0
    time: float = 0.0

    @property
    def stable_dt(self):
        return 0.2 * self.dx**2 / self.alpha.max()

    def apply_boundaries(self):
        self.T[0, :] = self.ambient
        self.T[-1, :] = self.T[-2, :]
        self.T[:, 0] = self.T[:, 1]
        self.T[:, -1] = self.T[:, -2]
        self.T[self.heater] = 400.0

    def step(self, dt):
        T = self.T
        lap = (
            T[2:, 1:-1] + T[:-2, 1:-1] + T[1:-1, 2:] + T[1:-1, :-2] - 4 * T[1:-1, 1:-1]
        ) / self.dx**2
        T[1:-1, 1:-1] += dt * self.alpha[1:-1, 1:-1] * lap
        self.apply_boundaries()
        self.time += dt


def setup(scale: int) -> tuple:
    n, steps = {1: (32, 15.5), 2: (400, 80.5)}[scale]
    y, x = np.mgrid[0 : 1 : n * 1j, 0 : 1 : (n + 8) * 1j]
    plate = Plate(
        T=300 + 5 * np.sin(7 * x) * np.cos(4 * y),
        alpha=1e-4 * (1 + 0.5 * np.sin(5 * x + 3 * y)),
        heater=np.hypot(x - 0.6, y - 0.45) < 0.11,
    )
    return plate, float(steps * plate.stable_dt)


def kernel(plate, duration):
    dt = plate.stable_dt
    remaining = duration
    while remaining > 0:
        plate.step(min(dt, remaining))
        remaining -= dt
    return plate.T, plate.T.mean()
