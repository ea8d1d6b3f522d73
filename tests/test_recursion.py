"""Recursive functions: native where they have no effects, and correct everywhere."""

import numpy as np
import pytest
from harness import assert_same

import pijit


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def gcd(a, b):
    return a if b == 0 else gcd(b, a % b)


def factorial(n):
    return 1 if n <= 1 else n * factorial(n - 1)


def pairwise_sum(x, low, high):
    if high - low == 1:
        return x[low]
    middle = (low + high) // 2
    return pairwise_sum(x, low, middle) + pairwise_sum(x, middle, high)


def through_a_helper(x):
    return x * fibonacci(len(x)) + 1


def reverse(x, low, high):
    if low < high:
        x[low], x[high] = x[high], x[low]
        reverse(x, low + 1, high - 1)


def depth(n):
    return 0 if n == 0 else 1 + depth(n - 1)


@pytest.mark.parametrize(
    ("function", "args"),
    [
        (fibonacci, (15,)),
        (gcd, (1071, 462)),
        (factorial, (20,)),
        (pairwise_sum, (np.linspace(0, 1, 37), 0, 37)),
        (through_a_helper, (np.arange(12.0),)),
    ],
)
def test_runs_without_a_break(function, args):
    assert_same(function, *args)


@pijit.jit
def jitted_fibonacci(n):
    return n if n < 2 else jitted_fibonacci(n - 1) + jitted_fibonacci(n - 2)


def test_all_levels_are_one_native_call():
    assert jitted_fibonacci(20) == 6765
    assert pijit.stats(jitted_fibonacci)["native_calls"] == 1


def test_an_overflow_deep_inside_gives_a_big_int():
    assert_same(factorial, 30, breaks=True)


def test_an_error_deep_inside_is_cpythons():
    assert_same(pairwise_sum, np.ones(5), 0, 9, breaks=True, raises=IndexError)


def test_writes_happen_once():
    assert_same(reverse, np.arange(11), 0, 10, breaks=True)


def test_the_recursion_limit_holds():
    assert pijit.jit(depth)(600) == 600
    with pytest.raises(RecursionError):
        pijit.jit(depth)(10**6)
