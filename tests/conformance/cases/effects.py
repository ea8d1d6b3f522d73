"""Side effects happen once per call, in program order."""

import contextlib
import io
import random
from concurrent.futures import ThreadPoolExecutor

from _observe import attempt, data, forked

import numpy as np

CALLS = 0


def case_print_order(jit):
    """Prints appear on every call and show the array as it was at that point."""

    def noisy(a):
        print("before", int(a[0]))
        a += 3
        print("after", int(a[0]))
        return a * a

    f, a = jit(noisy), data(dtype=np.int64)
    with contextlib.redirect_stdout(io.StringIO()) as text:
        out = [f(a), f(a), f(a)]
    return [out, text.getvalue()]


def case_list_append_once_per_call(jit):
    """Appends to a captured list are neither lost nor repeated, on the first call or later."""
    log = []

    def record(x):
        y = x * 2
        log.append(y)
        return y + len(log)

    f = jit(record)
    return [[f(data()), len(log)] for _ in range(3)] + [log]


def case_global_and_nonlocal_writes(jit):
    """Assignments to globals and closure variables persist."""
    global CALLS
    CALLS, carry = 0, data()

    def step(x):
        global CALLS
        nonlocal carry
        CALLS += 1
        carry = carry * 0.5 + x * CALLS
        return carry + 1

    f = jit(step)
    return [f(data()), f(data()), f(data()), CALLS, carry]


def case_numpy_global_random_state(jit):
    """np.random draws from, and advances, the caller's global stream."""
    f = jit(lambda x: x * np.random.random(x.shape[0]) + 1)
    np.random.seed(11)
    out = [f(data()), f(data()), np.random.random()]
    np.random.seed(11)
    return out + [f(data())]


def case_generator_unused_draws(jit):
    """Draws whose result is unused still advance a Generator, in order."""

    def sample(rng, x):
        rng.random(5)
        return x * rng.random(x.shape[0]) + rng.random(x.shape[0])

    f, rng = jit(sample), np.random.default_rng(5)
    return [f(rng, data()), f(rng, data()), rng.random()]


def case_stdlib_random_shuffle(jit):
    """random.shuffle gives a new order on every call and advances the shared state."""

    def mix(x):
        order = [0, 1, 2, 3, 4, 5]
        random.shuffle(order)
        return x * order[0] + order[1] * 10 + order[2] * 100

    f = jit(mix)
    random.seed(3)
    return [f(data()) for _ in range(4)] + [random.random()]


def case_callback_mutates_operand(jit):
    """A write made by a called function lands between the operations around it."""

    def sandwich(a, hook):
        return a * 2 + hook() + a * 3

    def hook():
        memoryview(a)[0] += 50.0
        return 1.0

    f, a = jit(sandwich), data()
    return [f(a, hook), f(a, hook), a]


def case_threads_share_function(jit):
    """Threads that make the first calls together each get their own result."""
    f = jit(lambda x, k: (x * k + x) * x)
    jobs = [(data(50_000, dtype=t) + k, t(k)) for k in range(6) for t in (np.float64, np.int64)]
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(lambda job: attempt(f, *job), jobs))


def case_call_after_fork(jit):
    """A forked child can reuse compiled code and compile more; the parent is unaffected."""
    f = jit(lambda x: x * x + x)
    first = f(data(300_000))
    child = forked(lambda: [f(data(300_000)), f(data(dtype=np.float32))])()
    return [first, child, f(data(dtype=np.int64))]
