"""Planar quadrotor under PD control integrated with RK4: six-element arrays, thousands of tiny
calls.
"""

import numpy as np

GRAVITY = 9.81


def dynamics(state, thrust, p):
    _, _, tilt, vx, vz, spin = state
    total = thrust.sum()
    drag = p["drag"] * np.linalg.norm(state[3:5])
    ax = (-total * np.sin(tilt) - drag * vx) / p["mass"]
    az = (total * np.cos(tilt) - drag * vz) / p["mass"] - GRAVITY
    return np.array([vx, vz, spin, ax, az, p["arm"] * (thrust[1] - thrust[0]) / p["inertia"]])


def rk4(f, y, dt, *args):
    k1 = f(y, *args)
    k2 = f(y + dt / 2 * k1, *args)
    k3 = f(y + dt / 2 * k2, *args)
    k4 = f(y + dt * k3, *args)
    return y + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def controller(state, target, p):
    accel = 2.0 * (target - state[:2]) - 2.5 * state[3:5]
    wanted_tilt = np.clip(np.arctan2(-accel[0], GRAVITY + accel[1]), -0.5, 0.5)
    torque = p["inertia"] * (60 * (wanted_tilt - state[2]) - 14 * state[5])
    lift = p["mass"] * (GRAVITY + accel[1]) / 2
    return np.clip(lift + np.array([-1, 1]) * torque / (2 * p["arm"]), 0, p["max_thrust"])


def setup(scale: int) -> tuple:
    n = {1: 15, 2: 1_200}[scale]
    t = 0.02 * np.arange(n)
    targets = np.stack([10 + 3 * np.sin(0.7 * t), 6 + np.cos(0.4 * t)], axis=1)
    params = dict(mass=0.8, inertia=0.012, arm=0.15, drag=0.05, max_thrust=9.0)
    return np.array([8.5, 5.0, 0.1, 0.2, -0.1, 0.05]), targets, params, 0.02


def kernel(state, targets, params, dt):
    trajectory = [state]
    cost = 0.0
    for target in targets:
        thrust = controller(state, target, params)
        state = rk4(dynamics, state, dt, thrust, params)
        cost += dt * (np.sum((state[:2] - target) ** 2) + 0.01 * thrust @ thrust)
        trajectory.append(state)
    return np.vstack(trajectory), cost
