"""Control flow, objects, closures, graph breaks and exceptions, end to end.

Under `@program`, the body of a test is the function to compile, and each tuple is one call.
"""

import collections
import contextlib
import copy
import dataclasses
import functools
import math
import sys
import traceback

import numpy as np
import pytest
from harness import assert_same
from resume_programs import CALLS, outcome

import pijit

X = np.array([3.0, -1.0, 4.0, -1.5, 5.0, 9.0, 2.0, 6.0])
LONG = [float(i % 7) for i in range(200)]


def program(*calls, **expectations):
    def make_test(function):
        @pytest.mark.parametrize("args", calls)
        def test(args):
            assert_same(function, *args, **expectations)

        return test

    return make_test


def opaque(value):
    """Give back the value, through a graph break."""
    id(sys.modules)
    return value


# Control flow


@program((-3,), (0,), (4,), (40,))
def test_branches_and_chained_comparisons(n):
    if 0 < n <= 10:
        size = 1
    elif n == 0 or n > 30:
        size = 2
    else:
        size = 3
    return size, n if n > 0 else -n, not n


@program((0, 2.5), (3, 0.0), (3, 2.5))
def test_short_circuits_give_an_operand(a, b):
    return a and b, a or b, (a and b) or None


@program((1,), (27,))
def test_while_with_continue(n):
    steps = 0
    while n != 1 and steps < 1000:
        steps += 1
        if n % 2:
            n = 3 * n + 1
            continue
        n //= 2
    return steps


@program((X, 5.0), (X, 7.0), (X[:0], 1.0))
def test_break_and_else(x, wanted):
    for i in range(len(x)):
        if x[i] == wanted:
            break
    else:
        i = -1
    while True:
        i += 10
        if i > 25:
            break
    return i


@program((X, 11.0), (X, 100.0))
def test_return_from_nested_loops(x, wanted):
    for i in range(len(x)):
        for j in range(i):
            if x[i] + x[j] == wanted:
                return i, j
    return None


@program((0, 10, 3), (10, -5, -4), (5, 5, 1), (7, 2, 3), (2**63 - 19, 2**63 - 6, 5))
def test_ranges(start, stop, step):
    last = 0
    for i in range(start, stop, step):
        last = last // 2 + i % 1000
    for i in reversed(range(start, stop, step)):
        last = last // 2 + i % 1000
    return last


@program((X, LONG), (X.astype(np.float32), (1, 2.5, True)))
def test_enumerate_zip_and_reversed(x, items):
    total = 0.0
    for i, (a, b) in enumerate(zip(x, reversed(items)), 1):
        total += i * a - b
    return total


@program((np.arange(12.0).reshape(4, 3),))
def test_rows_are_views(matrix):
    for row in matrix:
        row[1:] += row[0]


@program(({"a": 1.5, "b": 2, "c": X},))
def test_dicts_iterate_in_order(table):
    out = {}
    for key, value in table.items():
        out[key] = value * 2
    return out, [key for key in table], table.get("z", 7), "b" in table


@program(({"w": X, "b": 0.5}, {"b": 0.25, "w": X * 2}))
def test_a_dict_is_updated_in_a_loop_over_it(params, gradients):
    for _ in range(3):
        for key in params:
            params[key] = params[key] - 0.1 * gradients[key]
    return [*params.values()], [(i, key) for i, key in enumerate(params.keys())]


@program(({"a": 1, "b": 2**62, "c": 3, 4: 4},), breaks=True)
def test_cpython_takes_over_a_loop_over_a_dict(table):
    seen = []
    for key, value in table.items():
        table["c"] = 30
        seen.append((key, value * 4))
    return seen


@program(({"a": 1.5, "b": 2.5},), raises=RuntimeError)
def test_a_dict_may_not_grow_in_a_loop_over_it(table):
    for value in table.values():
        table["c"] = value * 2


@program((X, 0), (X, 5))
def test_a_variable_changes_type_in_a_loop(x, n):
    best, total = None, 0
    for i in range(n):
        total += x[i]
        if best is None or x[i] > best:
            best = x[i]
    return best, total


@program((X, 6))
def test_comprehensions(x, i):
    squares = [x[i] * x[i] for i in range(len(x)) if x[i] > 0]
    return squares, [[a * b for a in (1, 2)] for b in (3, 4)], i


@program(((1, 2.0, 3, 4),))
def test_unpacking(items):
    first, *middle, last = items
    first, last = last, first
    (a, b), c = middle, [*items, 5]
    return first - last, a * b, c, (*middle, 0)


@program((70,), breaks=True)
def test_an_int_outgrows_64_bits_inside_loops(n):
    value = 1
    for i, weight in enumerate(LONG[:n]):
        for _ in range(2):
            value = value * 3 + i + int(weight)
    return value


# Functions and closures


def scale(x, /, factor=2.0, *rest, offset=0.0, **more):
    return x * factor + offset + len(rest) + len(more)


@program((X,))
def test_arguments_of_every_kind(x):
    options = {"offset": 1.0, "other": None}
    return scale(x), scale(x, 3, 4, 5), scale(x, offset=2, x=1), scale(*(x, 0.5), **options)


HALVE = functools.partial(scale, factor=0.5)
JITTED_SCALE = pijit.jit(scale)


@program((X,))
def test_partials_and_other_jitted_functions(x):
    return HALVE(x, offset=1) + JITTED_SCALE(x, 4)


@program((X, 5))
def test_closures_share_their_cells(x, n):
    total = 0.0

    def add(value, weight=2):
        nonlocal total
        total += weight * value + n

    for value in x:
        add(value)
    n = 0
    add(1.0, weight=3)
    return total, (lambda y: y + total)(n)


def test_a_closure_escapes_with_its_cell():
    @pijit.jit
    def make(start):
        count = start * 2

        def bump(by: int = 1):
            nonlocal count
            count += by
            return count

        return bump

    bump = make(4)
    assert (bump(), bump(10), bump.__annotations__) == (9, 19, {"by": int})
    assert pijit.stats(make)["native_calls"] == 1


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@program((12,), breaks=True)
def test_recursion(n):
    return fibonacci(n + 1)


# Objects


class Body:
    drag = 0.5

    def __init__(self, speed):
        self.speed = speed
        self._mass = 2.0

    @property
    def mass(self):
        return self._mass

    @mass.setter
    def mass(self, value):
        self._mass = max(value, 0.0)

    def energy(self):
        return 0.5 * self.mass * self.speed**2

    def __call__(self, force):
        self.speed += force / self.mass - self.drag

    @classmethod
    def resting(cls):
        return cls(0.0)

    @staticmethod
    def unit():
        return 1.0


class Rocket(Body):
    def __init__(self, speed, fuel=3.0):
        super().__init__(speed)
        self.fuel = fuel

    def energy(self):
        return super().energy() + self.fuel


@program((Body(1.0), X), (Rocket(2.0), X))
def test_methods_properties_and_stores(body, forces):
    for force in forces:
        body(force)
        body.mass += 0.25
    return body.energy() * body.unit()


@program((3.0,))
def test_objects_made_inside_escape(speed):
    rocket = Rocket.resting()
    rocket(speed)
    return rocket, isinstance(rocket, Body), Rocket(speed, fuel=1).energy()


@dataclasses.dataclass(slots=True)
class Point:
    x: float
    y: float = 0.0

    def __add__(self, other):
        return Point(self.x + other.x, self.y + other.y)


Limits = collections.namedtuple("Limits", "low high")


@program((Point(1.0, 2.0), Limits(0.0, 5.0), 9))
def test_dataclasses_slots_and_named_tuples(point, limits, n):
    total = Point(0.0)
    for _ in range(n):
        total = total + point
    low, _ = limits
    point.x = min(max(total.x, low), limits.high)
    return total, Limits(high=total.y, low=limits[0])


class Vector:
    def __init__(self, values):
        self.values = values

    def __add__(self, other):
        if not isinstance(other, Vector):
            return NotImplemented
        return Vector(self.values + other.values)

    def __rmul__(self, factor):
        return Vector(factor * self.values)

    def __isub__(self, other):
        self.values = self.values - other.values
        return self

    def __neg__(self):
        return -1 * self

    def __lt__(self, limit):
        return self.values[0] < limit


class Assertive(Vector):
    def __radd__(self, other):
        return "the subclass goes first"


@program((Vector(X), Vector(X[::-1].copy())))
def test_operators_of_classes(a, b):
    a -= -(0.5 * b + a)
    return a + a, 1 if a < 3.0 else 2


@program((Vector(X), Assertive(X)), breaks=True)
def test_a_subclass_on_the_right_is_asked_first(a, b):
    return 2.0 * a + b


@program((Vector(X), 1.5), raises=TypeError)
def test_an_operator_returns_not_implemented(a, b):
    return 2.0 * a + b


@program((Body(1.0),), (Rocket(1.0),), (Limits(1, 2),), (2.5,), (X,))
def test_isinstance(value):
    kinds = (Rocket, (Limits, float), Body, tuple, np.ndarray)
    return X * 2, [isinstance(value, kind) for kind in kinds]


SHARED = Body(1.0)


@program((SHARED, SHARED), (SHARED, Body(5.0)))
def test_a_store_is_seen_through_an_alias(a, b):
    a.speed += 7.0
    return b.speed * 2, a is b


@program(([0.0], X))
def test_appends_to_the_callers_list(history, x):
    for value in x:
        history.append(history[-1] + float(value))
    return len(history)


# Graph breaks


@program((X, LONG), breaks=True)
def test_a_break_inside_nested_iterators(x, items):
    total = 0.0
    for i, (a, b) in enumerate(zip(reversed(x), items)):
        for j in range(i, 0, -2):
            total += a * opaque(b + j)
    return total


@program((X,), breaks=True)
def test_a_break_with_operands_on_the_stack(x):
    out = []
    out.append(x[1:] * 2 + scale(x[1:], opaque(3), offset=opaque(x[0] + 1)))
    return out, [opaque(v) + 1 for v in (1, 2)], {"k": opaque(x)}


class Noisy(Body):
    def __init__(self, speed):
        super().__init__(opaque(speed))

    @property
    def mass(self):
        return opaque(self._mass)

    @mass.setter
    def mass(self, value):
        self._mass = opaque(value)

    @property
    def action(self):
        return opaque(math.sqrt)

    def __lt__(self, other):
        return opaque(self.speed - other)

    def __bool__(self):
        return opaque(self.speed > 0)

    def __getitem__(self, key):
        return opaque(key + 1)

    def __setitem__(self, key, value):
        self.speed = opaque(key + value)

    def __add__(self, other):
        return opaque(NotImplemented)

    def __radd__(self, other):
        return opaque(other + 1)


@program((1.0,), (0.0,), breaks=True)
def test_breaks_inside_special_methods(speed):
    body = Noisy(speed * 2)
    body.mass += 2
    truths = (1 if body < 2.0 else 0, 1 if body else 0, not body)
    body[1] = body[2]
    return body.energy(), body.action(4.0), truths, 1 + body, body


@program((Noisy(1.0),), raises=TypeError)
def test_not_implemented_after_a_break(body):
    body.speed += 1
    return body + 1


@program((X,), breaks=True)
def test_a_break_changes_what_native_code_holds(x):
    body, doubled, items = Body(1.0), x * 2, [1.0]
    setattr(body, "speed", 8)  # noqa: B010
    doubled.sort()
    items.insert(0, doubled[0])
    return body.energy() + doubled, items[0] + len(items)


@program((X,), breaks=True)
def test_a_named_iterator_is_shared_with_the_loop(x):
    values = iter(x)
    total = 0.0
    for value in values:
        total += value * next(values)
    return total


def positives(x):
    for value in x:
        if value > 0:
            yield value


@program((X,), breaks=True)
def test_generators(x):
    total = sum(v * v for v in x)
    for value in positives(x):
        total += value
    return total, any(v > 8 for v in x), all(v > 0 for v in x)


@program((X,), breaks=True)
def test_a_with_statement_in_a_loop(x):
    total = 0.0
    for i in range(12):
        with contextlib.suppress(IndexError):
            total += x[i]
    return total


def test_output_keeps_its_order(capsys):
    @pijit.jit
    def count(x):
        for i in range(3):
            x[i] += 1
            print(f"{i}:{x[i]:.1f}", end=" ")

    count(X.copy())
    assert capsys.readouterr().out == "0:4.0 1:0.0 2:5.0 "
    assert pijit.stats(count)["native_calls"] > 3


@pytest.mark.parametrize(("function", "args", "kwargs"), CALLS, ids=[c[0].__name__ for c in CALLS])
def test_programs_that_mostly_need_cpython(function, args, kwargs):
    jitted = pijit.jit(function)
    expected = outcome(function, lambda: function(*copy.deepcopy(args), **kwargs))
    assert outcome(function, lambda: jitted(*copy.deepcopy(args), **kwargs)) == expected
    assert pijit.stats(jitted)["native_calls"] + pijit.stats(jitted)["graph_breaks"] > 0


# Exceptions


@program((X, Body(0.0), []), raises=IndexError)
def test_an_error_leaves_the_writes_before_it(x, body, log):
    for i in range(20):
        body.speed += 1
        log.append(i)
        x[i] = i


@program((X,), raises=ValueError)
def test_raise_with_a_message(x):
    x += 1
    if x.min() < 0:
        raise ValueError(f"negative: {x.min()}")


@program(([4, 0, 2, 0, 1],), breaks=True)
def test_handlers_run_and_the_loop_goes_on(divisors):
    total, rounds = 0, 0
    for divisor in divisors:
        try:
            total += 100 // divisor
        except ZeroDivisionError:
            total -= 1
            continue
        else:
            total *= 2
        finally:
            rounds += 1
    return total, rounds


@program((X, 3), (X, 30), breaks=True)
def test_a_handler_reads_what_the_normal_path_does_not(x, n):
    progress = -1
    try:
        for i in range(n):
            progress = i * 2
            x[i] += 1
    except IndexError:
        return progress
    return 0


@program((X, 0), raises=UnboundLocalError)
def test_a_variable_that_a_loop_never_set(x, n):
    x += 1
    for i in range(n):
        last = x[i]
    return last


def element(x, i):
    x[0] += 1
    return x[i] * 2


def test_a_traceback_has_every_inlined_frame():
    def outer(x, n):
        total = 0.0
        for i in range(n):
            total += (lambda k: element(x, k))(i)
        return total

    def places(function):
        with pytest.raises(IndexError) as raised:
            function(X.copy(), 20)
        return [(f.name, f.lineno, f.colno) for f in traceback.extract_tb(raised.tb)]

    jitted = pijit.jit(outer)
    assert places(jitted) == places(outer)
    assert pijit.stats(jitted)["native_calls"] > 0


def test_runaway_recursion_raises():
    @pijit.jit
    def forever(n):
        return forever(n + 1) + 1

    with pytest.raises(RecursionError):
        forever(0)
