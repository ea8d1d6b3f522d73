"""GJR-GARCH log-likelihood, a scalar recurrence, evaluated over a list of candidate
parameter sets.
"""

import math
from collections import namedtuple

import numpy as np

Params = namedtuple("Params", "mu omega alpha gamma beta")


def conditional_variance(resid, p):
    sigma2 = np.empty_like(resid)
    sigma2[0] = resid.var()
    for t in range(1, resid.size):
        shock = resid[t - 1] ** 2
        sigma2[t] = p.omega + p.alpha * shock + p.beta * sigma2[t - 1]
        if resid[t - 1] < 0:
            sigma2[t] += p.gamma * shock
    return sigma2


def negative_loglik(p, returns):
    if p.alpha + p.gamma / 2 + p.beta >= 1:
        return np.inf
    resid = returns - p.mu
    sigma2 = conditional_variance(resid, p)
    return 0.5 * np.sum(math.log(2 * math.pi) + np.log(sigma2) + resid**2 / sigma2)


def setup(scale: int) -> tuple:
    n, m = {1: (250, 3), 2: (5_000, 14)}[scale]
    rng = np.random.default_rng(108)
    returns = rng.standard_t(8, n) * (1 + 0.4 * np.sin(np.arange(n) / 40))
    prices = 100 * np.exp(np.cumsum(returns / 100))
    candidates = [Params(0.02, 0.05, 0.03 + 0.005 * i, 0.04, 0.91 - 0.008 * i) for i in range(m)]
    candidates.append(Params(0.0, 0.05, 0.2, 0.1, 0.9))
    return prices, candidates


def kernel(prices, candidates):
    returns = 100 * np.diff(np.log(prices))
    scores = np.array([negative_loglik(p, returns) for p in candidates])
    best = candidates[int(np.argmin(scores))]
    return scores, np.sqrt(252 * conditional_variance(returns - best.mu, best))
