"""Black-Scholes prices and greeks for a book of calls and puts, with scipy's normal CDF."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr


@dataclass(frozen=True)
class Market:
    spot: float
    rate: float
    dividend: float = 0.0


def norm_pdf(x):
    return np.exp(-0.5 * x**2) / np.sqrt(2 * np.pi)


def setup(scale: int) -> tuple:
    n = {1: 2_000, 2: 500_000}[scale]
    rng = np.random.default_rng(101)
    strike = rng.uniform(75, 130, n)
    expiry = rng.uniform(0.2, 3.0, n)
    vol = rng.uniform(0.15, 0.6, n)
    return Market(100.0, 0.035, dividend=0.01), strike, expiry, vol, rng.random(n) < 0.55


def kernel(market, strike, expiry, vol, is_call):
    strike = np.asarray(strike, dtype=float)
    if np.any(expiry <= 0):
        raise ValueError("expired options in the book")
    s, r, q = market.spot, market.rate, market.dividend
    sign = np.where(is_call, 1.0, -1.0)
    total_vol = vol * np.sqrt(expiry)
    d1 = (np.log(s / strike) + (r - q + vol**2 / 2) * expiry) / total_vol
    d2 = d1 - total_vol
    carry = np.exp(-q * expiry)
    delta = sign * carry * ndtr(sign * d1)
    price = s * delta - sign * strike * np.exp(-r * expiry) * ndtr(sign * d2)
    return {
        "price": price,
        "delta": delta,
        "gamma": carry * norm_pdf(d1) / (s * total_vol),
        "vega": s * carry * norm_pdf(d1) * np.sqrt(expiry),
        "book_value": price.sum(),
    }
