"""Constant-velocity Kalman filter object stepped once per measurement, with dropouts and gating."""

import numpy as np
from numpy import dot, eye
from numpy.linalg import inv


class Tracker:
    def __init__(self, dt, accel_var, meas_var):
        self.F = np.kron(np.array([[1, dt], [0, 1]]), eye(2))
        self.Q = accel_var * np.kron(np.array([[dt**4 / 4, dt**3 / 2], [dt**3 / 2, dt**2]]), eye(2))
        self.H = eye(2, 4)
        self.R = meas_var * np.array([[1.0, 0.3], [0.3, 1.5]])

    def reset(self, position):
        self.x = np.concatenate([position, np.zeros(2)]).reshape(4, 1)
        self.P = np.diag([10.0, 10.0, 100.0, 100.0])
        self.rejected = 0

    def predict(self):
        self.x = dot(self.F, self.x)
        self.P = dot(self.F, self.P).dot(self.F.T) + self.Q

    def update(self, z, gate=25.0):
        if z is None:
            return
        innovation = np.atleast_2d(z).T - self.H @ self.x
        S_inv = inv(self.H @ self.P @ self.H.T + self.R)
        if (innovation.T @ S_inv @ innovation).item() > gate:
            self.rejected += 1
            return
        gain = self.P @ self.H.T @ S_inv
        self.x += gain @ innovation
        self.P = (eye(4) - gain @ self.H) @ self.P
        self.P = (self.P + self.P.T) / 2


def setup(scale: int) -> tuple:
    n = {1: 25, 2: 2_000}[scale]
    rng = np.random.default_rng(111)
    t = 0.1 * np.arange(n)
    z = np.column_stack([100 + 8 * t + 5 * np.sin(t / 4), 50 + 5 * t]) + rng.normal(0, 0.7, (n, 2))
    z[19::41] += 40
    return Tracker(0.1, 2.0, 0.5), [None if i % 13 == 7 else row for i, row in enumerate(z)]


def kernel(tracker, measurements):
    tracker.reset(measurements[0])
    states = np.zeros((len(measurements) - 1, 4))
    spread = []
    for k, z in enumerate(measurements[1:]):
        tracker.predict()
        tracker.update(z)
        states[k] = tracker.x.ravel()
        spread.append(np.trace(tracker.P))
    return states, np.array(spread), tracker.rejected
