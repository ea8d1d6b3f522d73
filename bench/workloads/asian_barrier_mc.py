"""Monte Carlo price of an Asian call with a knock-out barrier, drawing antithetic paths from a
Generator.
"""

from dataclasses import dataclass

import numpy as np


@dataclass
class Contract:
    spot: float = 100.0
    strike: float = 98.0
    barrier: float = 145.0
    rate: float = 0.03
    vol: float = 0.25
    maturity: float = 1.0


def setup(scale: int) -> tuple:
    paths, steps = {1: (400, 24), 2: (40_000, 64)}[scale]
    return Contract(), paths, steps, 113


def kernel(contract, n_paths, n_steps, seed, verbose=False):
    c = contract
    rng = np.random.default_rng(seed)
    dt = c.maturity / n_steps
    z = rng.standard_normal((n_paths // 2, n_steps))
    z = np.concatenate((z, -z), axis=0)
    log_returns = (c.rate - 0.5 * c.vol**2) * dt + c.vol * np.sqrt(dt) * z
    paths = c.spot * np.exp(np.cumsum(log_returns, axis=1))

    payoff = np.maximum(paths.mean(axis=1) - c.strike, 0.0)
    knocked_out = (paths >= c.barrier).any(axis=1)
    payoff[knocked_out] = 0
    discounted = np.exp(-c.rate * c.maturity) * payoff
    price = discounted.mean()
    stderr = discounted.std(ddof=1) / np.sqrt(n_paths)
    if verbose:
        print(f"price {price:.4f} +/- {stderr:.4f}")
    return price, stderr, knocked_out.mean(), np.percentile(paths[:, -1], [5, 50, 95])
