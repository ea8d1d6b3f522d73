"""Loops that are vectorised, or whose checks are hoisted, still behave round by round."""

import math

import numpy as np
import pytest
from harness import assert_same

LENGTHS = [0, 1, 7, 8, 9, 100, 70_001]


def numbers(length, dtype=np.float64, seed=0):
    return (np.random.default_rng(seed).standard_normal(length) * 20).astype(dtype)


def scale(x, out):
    for i in range(len(x)):
        out[i] = x[i] * x[i] + x[0]


def branches(x, out):
    for i in range(len(x)):
        if x[i] < -5:
            continue
        if x[i] > 5:
            out[i] = x[i] - 5
        elif i > 0:
            out[i] += x[i - 1]


def totals(x, out):
    count, total, last = 0, 0.0, 0.0
    for i in range(len(x)):
        last = float(x[i]) / 3
        if last > 1:
            count += i
            total += last
    return count, total, last


def recurrence(x, out):
    for i in range(3, len(x)):
        out[i] = out[i - 3] // 2 + x[i]


def reads_back(x, out):
    for i in range(len(x) - 1):
        out[i] = x[i]
        out[i + 1] = out[i] + out[i + 1]


def backwards(x, out):
    for i in range(len(x) - 1, -1, -3):
        out[i // 3] = x[i]


def counted_while(x, out):
    i = 1
    while i < len(x):
        out[i] = x[i] - x[i - 1]
        i += 1
    return i


def at_least_once(x, out):
    i = 3
    while True:
        i += 1
        if not i < len(x):
            return i


def zipped(x, out):
    for i, (p, q) in enumerate(zip(x, out[2:])):
        out[i] = p - q


def extrema(x, out):
    low, high, mixed = 1000, -1000, 5
    for i in range(len(x)):
        low, high = min(low, int(x[i])), max(high, int(x[i]))
        mixed ^= int(x[i]) + i
    return low, high, mixed


def window(x, out):
    for i in range(len(x) - 2):
        total = x[i]
        for k in range(3):
            total += x[i + k] * k
        out[i] = total


def periodic(x, out):
    for i in range(len(x)):
        out[i] = x[i - 1] - x[i]


LOOPS = [scale, branches, totals, recurrence, reads_back, backwards, periodic]
LOOPS += [counted_while, at_least_once, zipped, extrema, window]


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64, np.int16])
@pytest.mark.parametrize("f", LOOPS)
def test_every_length(f, dtype):
    for length in LENGTHS[:-1] if dtype is not np.float64 else LENGTHS:
        assert_same(f, numbers(length, dtype), numbers(length, dtype, 1), breaks=f is periodic)


@pytest.mark.parametrize("shift", [-9, -8, -1, 0, 1, 7, 8, 9])
@pytest.mark.parametrize("f", [scale, branches, reads_back, counted_while, window])
def test_overlapping_arguments(f, shift):
    memory = numbers(120)
    assert_same(f, memory[10:110], memory[10 + shift : 110 + shift])


@pytest.mark.parametrize("short", [0, 1, 37, 99])
def test_an_index_error_leaves_the_earlier_rounds_done(short):
    assert_same(scale, numbers(100), np.zeros(short), raises=IndexError)


def test_a_break_comes_before_a_later_index_error():
    def find(x, limit):
        for i in range(limit):
            if x[i] > 30:
                break
        return i

    assert_same(find, numbers(100), 1000)


@pytest.mark.parametrize("special", [0.0, -1.0, 1e200, np.inf, np.nan])
def test_only_the_rounds_that_run_an_operation_warn(special):
    def everywhere(x, out):
        for i in range(len(x)):
            out[i] = 1 / (x[i] * x[i]) + np.sqrt(x[i])

    def guarded(x, out):
        for i in range(len(x)):
            if 0 < x[i] < 1e100:
                out[i] = 1 / (x[i] * x[i]) + np.sqrt(x[i])

    x = np.abs(numbers(100))
    x[50] = special
    assert_same(everywhere, x, np.zeros(100))
    assert_same(guarded, x, np.zeros(100))


@pytest.mark.parametrize("start", [0, 2**62, 2**63 - 1000])
@pytest.mark.parametrize("term", [100, 2**58])
def test_sums_overflow_as_python_and_numpy_do(start, term):
    def python_sum(x, total):
        for i in range(len(x)):
            total += int(x[i]) * 2
        return total

    def numpy_sum(x, total):
        for i in range(len(x)):
            total += x[i]
        return total

    x = np.where(np.arange(100) < 50, term, -term)
    assert_same(python_sum, x, start, breaks=True)
    assert_same(numpy_sum, x, np.int64(start))


def test_vectors_survive_a_warning_between_them():
    def double(x):
        for row in x:
            for i in range(len(row) - 4):
                row[i] += row[i]

    x = numbers((4, 48), np.float32)
    x[1, 5] = np.finfo(np.float32).max
    assert_same(double, x)


def test_a_result_does_not_depend_on_its_round():
    def exponentials(x, out):
        for i in range(len(x)):
            out[i] = math.exp(x[i])
        return out

    result = assert_same(exponentials, np.tile(numbers(101) / 7, 3), np.zeros(303), ulps=1)
    assert (result.reshape(3, -1) == result[:101]).all()
