"""Generators that a loop or a builtin consumes directly are inlined."""

import numpy as np
import pytest
from harness import assert_same


def scaled(x, factors):
    for factor in factors:
        yield x * factor


def evens(n):
    for i in range(n):
        if i % 2 == 0:
            yield i


def corners(x):
    for a in (0, 1):
        for b in (0, 1):
            yield x * a + b


def sum_of_elements(x):
    return sum(v * v for v in x)


def sum_with_filter(x):
    return sum((i for i in range(len(x)) if x[i] > 3), 10)


def sum_of_arrays(x):
    return sum(scaled(x, (1, 2.5, 3)))


def collected(x):
    return tuple(x + k for k in (1, 2)), list(evens(len(x)))


def loop_over_generator(x):
    total = 0.0
    for i in evens(len(x)):
        total += x[i]
    return total


def nested_loops(x):
    total = x
    for part in corners(x):
        total = total + part
    return total


def writes_while_suspended(x):
    for i in evens(len(x)):
        x[i] += 1
    return x * 2


def escapes(x):
    rest = evens(len(x))
    for i in rest:
        if i > 2:
            break
    return x * 2, next(rest, None)


def raises_inside(x):
    y = x * 2
    print(end="")
    return sum(y[i] for i in range(len(x) + 1))


@pytest.mark.parametrize("size", [0, 1, 9])
@pytest.mark.parametrize(
    "function",
    [sum_of_elements, sum_with_filter, sum_of_arrays, collected, loop_over_generator, nested_loops],
)
def test_runs_without_a_break(function, size):
    assert_same(function, np.arange(float(size)))


@pytest.mark.parametrize("function", [writes_while_suspended, escapes])
def test_a_generator_that_cpython_must_see_is_a_real_one(function):
    assert_same(function, np.arange(9.0), breaks=True)


def test_an_error_inside_is_cpythons():
    assert_same(raises_inside, np.arange(9.0), breaks=True, raises=IndexError)
