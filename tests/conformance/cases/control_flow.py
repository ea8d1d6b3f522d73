"""Branches and loops take the path that Python takes."""

from _observe import attempt, data, exact

import numpy as np


def case_branch_on_array_value(jit):
    """A branch on array contents is decided anew on every call."""

    def rescale(x):
        y = x * 2
        if y.sum() > 0:
            return y + 1
        return y * y

    f = jit(rescale)
    return [f(data()), f(-data()), f(data()), f(data() * np.nan)]


def case_while_until_converged(jit):
    """A data-dependent loop runs the same number of times."""

    def shrink(x):
        steps = 0
        while x.max() > 1.0:
            x = x * 0.5
            steps += 1
        return x, steps

    f = jit(shrink)
    return [f(data() * k) for k in (1.0, 40.0, 0.01)]


def case_break_continue_else(jit):
    """break, continue and for-else work, and the loop variable keeps its last value."""

    def find(x, limit):
        skipped = 0
        for i in range(len(x)):
            if i % 3 == 0:
                skipped += 1
                continue
            if x[i] > limit:
                break
        else:
            skipped = -skipped
        return i, skipped

    f = jit(find)
    return [f(data(16), limit) for limit in (1.0, 12.0, 99.0)]


def case_unbound_after_empty_loop(jit):
    """A variable set only inside a loop that never ran is unbound."""

    def last(x):
        for i in range(len(x)):
            y = x[i] * 2
        return y

    f = jit(last)
    return [attempt(f, data(8)), attempt(f, data(0)), attempt(f, data(3))]


def case_range_is_fixed_at_entry(jit):
    """Changing the bound or the loop variable inside the body does not alter the range."""

    def walk(start, stop, step):
        total = 0
        for i in range(start, stop, step):
            stop -= 1
            i *= 2
            total += i
        return total, stop

    f = jit(walk)
    return [attempt(f, *r) for r in ((0, 200, 1), (50, -7, -3), (5, 5, 1), (0, 9, 0))]


def case_type_depends_on_path(jit):
    """A variable that is an int on one path and a float on another keeps each type."""

    def settle(n):
        value = 2**53 + 1
        for i in range(n):
            value = value / 2 if i == 40 else value + 2
        return value

    f = jit(settle)
    return [f(10), f(50), f(0)]


@exact
def case_loop_carried_arrays(jit):
    """Arrays swapped and rebound across iterations keep their own values."""

    def recur(x, n):
        previous, current = x[:32], x[32:64]
        for i in range(n):
            previous, current = current, previous + current * x[i : i + 32]
        return previous, current

    f, x = jit(recur), data()
    return [f(x, 5), f(x, 6), np.shares_memory(f(x, 1)[0], x), x]


def case_short_circuit(jit):
    """and, or and chained comparisons skip their right side and return an operand."""

    def run_length(x, n):
        i = 0
        while i < n and 0 < x[i] < 100:
            i += 1
        return i, (n - i) or -1, i and n

    f = jit(run_length)
    return [f(data(10), 10), f(data(10) * 8, 10), f(data(0), 0)]


def case_array_truth_value(jit):
    """Only a one-element array has a truth value."""

    def pick(x):
        if x * 2 > 0.1:
            return x + 1
        return x * 3

    f = jit(pick)
    return [attempt(f, x) for x in (data(1), -data(1), data())]
