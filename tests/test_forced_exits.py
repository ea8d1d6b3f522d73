"""Every exit of a fragment resumes CPython in the right state. PIJIT_FORCE_EXIT picks which."""

import types
from dataclasses import dataclass, field

import numpy as np
import pytest
from harness import assert_same

from pijit._supply import CLIENT

PLACES = 24  # more than any of these programs has


@dataclass
class Account:
    balance: np.ndarray
    steps: int = 0
    history: list = field(default_factory=list)

    def deposit(self, amount):
        self.steps += 1
        self.balance += amount * self.steps
        self.history.append(self.steps)
        return self.balance.sum()


def stores_in_callees(x):
    account = Account(x)
    first = account.deposit(x[::-1] * 2)
    return first, account.deposit(1.0), account.steps, account.history


def nested_loops(x):
    total = 0
    for i, value in enumerate(x[:3]):
        for j in range(i, 4):
            x[j] += value
            total += i * j
    return total


def closure_and_scope(x):
    count = 0

    def bump(y):
        nonlocal count
        count += 1
        y[1:] -= y[:-1]
        return y / count

    with np.errstate(divide="ignore", invalid="ignore"):
        quotient = bump(x) / (x - x)
    return quotient, [bump(x) for _ in range(2)], count


def while_with_handler(x):
    k = 0
    try:
        while x[k] < 100:
            x[k] = x[k] * 2 + k
            k += 1
    except IndexError:
        k = -k
    return k


@pytest.mark.parametrize(
    "function", [stores_in_callees, nested_loops, closure_and_scope, while_with_handler]
)
def test_each_exit(function, monkeypatch):
    for place in range(PLACES):
        monkeypatch.setitem(CLIENT, "forced_exit", place)
        # A new code object has no compiled variants in this process.
        fresh = types.FunctionType(function.__code__.replace(), globals())
        assert_same(fresh, np.arange(1.0, 6.0), breaks=True)
