"""Python's complex numbers give CPython's bits and errors."""

import itertools
import math

import pytest

import pijit

ORDINARY = [0.0, -0.0, 1.0, -2.5, 0.1]
NUMBERS = [complex(*pair) for pair in itertools.product(ORDINARY, repeat=2)]


def outcome(f, *args):
    try:
        return repr(f(*args))
    except ArithmeticError as error:
        return repr(error)


@pytest.mark.parametrize("others", [NUMBERS, ORDINARY], ids=["complex", "float"])
@pytest.mark.parametrize(
    "text", ["a + b, b - a, a * b, a == b, a != 1, a**2, a**5", "a / b, b / a"]
)
def test_arithmetic(text, others):
    plain = eval(f"lambda a, b: ({text})")
    jitted = pijit.jit(plain)
    pairs = [(a, b) for a, b in itertools.product(NUMBERS, others) if a and b]
    for a, b in pairs:
        assert outcome(jitted, a, b) == outcome(plain, a, b)
    stats = pijit.stats(jitted)
    assert (stats["native_calls"], stats["graph_breaks"]) == (len(pairs), 0)


@pytest.mark.parametrize("text", ["a * b", "a**3", "a / b", "b / a"])
def test_errors_and_infinities(text):
    plain = eval(f"lambda a, b: {text}")
    jitted = pijit.jit(plain)
    extremes = [1j, 0j, complex(1e300, 1e300), complex(math.inf, 1)]
    for a, b in itertools.product(extremes, repeat=2):
        assert outcome(jitted, a, b) == outcome(plain, a, b)
    assert pijit.stats(jitted)["native_calls"] > 0
