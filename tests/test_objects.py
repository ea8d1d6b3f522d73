"""Python's own objects, numbers and control flow behave in jitted code as they do in CPython."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np
import pytest
from harness import assert_alike, assert_same

import pijit


def assert_same_calls(f, *calls, raises=()):
    """One jitted function serves every call, so a missing guard shows."""
    jitted = pijit.jit(f)
    for args in calls:
        assert_alike(f, jitted, args, {}, raises=raises)
    assert pijit.stats(jitted)["native_calls"] > 0


def test_branches_add_different_int_keys():
    def f(x):
        table = {}
        if x > 0:
            table[1] = x
        else:
            table[2] = x
        return table.get(1), 2 in table, table

    assert_same_calls(f, (1.0,), (-1.0,))


def test_branches_add_keys_in_different_orders():
    class Pair:
        def __init__(self, x):
            if x > 0:
                self.a, self.b = x, 2.0
            else:
                self.b, self.a = x, 3.0

    def f(x, table):
        if x > 1:
            table["a"], table["b"] = 1, 2
        else:
            table["b"], table["a"] = 3, 4
        return Pair(x)

    assert_same_calls(f, (2.0, {"a": 0}), (2.0, {}), (0.5, {}), (-1.0, {}))


def test_list_grows_under_its_own_loop():
    def f(n):
        queue = [1]
        for _, item in enumerate(queue):
            if item >= n:
                break
            queue.append(item + 1)
        return queue

    assert_same(f, 5)


def test_starred_target_grows_in_a_loop():
    def f(n):
        first, *rest = 1, [2], [3]
        for i in range(n):
            rest.append(i)
        return first, rest

    assert_same(f, 30, breaks=True)


def test_list_doubles_many_times():
    def f(words):
        items = [1]
        for _ in words:
            items = items + items
        return len(items)

    assert_same(f, ["a"] * 18, breaks=True)


def test_nest_too_large_to_unroll_runs_in_cpython():
    def f(mixed):
        total = 0
        for x in mixed:
            for y in mixed:
                for z in mixed:
                    if x * y > z:
                        total += z
        return total

    assert_alike(f, pijit.jit(f), ([1, 2.0] * 8,), {})


def test_numpy_call_sees_a_store_to_a_nested_list():
    def f(row, rows):
        row[1] = 9.0
        return np.sort(rows)

    row = [1.0, 2.0]
    assert_same_calls(f, (row, [[3.0, 1.0], [0.0, 1.0]]), (row, [row, [0.0, 1.0]]))


def test_view_is_one_object_in_every_list():
    def f(a, out):
        view = a[1:]
        out.append(view)
        out.append(view)
        return view

    out = []
    assert pijit.jit(f)(np.zeros(3), out) is out[0] is out[1]


def test_appending_rows_stays_native():
    def f(a):
        rows = []
        for i in range(len(a)):
            row = a[i]
            rows.append(row)
        return rows

    assert_same(f, np.ones((40, 2)))


@pytest.mark.parametrize("x", [np.int64(2**62 + 1), np.float32(2.5), -2.5])
def test_rounding(x):
    assert_same(lambda x: (round(x), int(x), math.floor(x), math.ceil(x)), x)


def test_number_rules():
    def f(a, b):
        return a // b, a % b, a / b, a * b, a < b, min(a, b), abs(a)

    values = [-7, 3, -1, -(2**63), 2**53 + 1, 2.5, -math.inf]
    assert_same_calls(f, *((a, b) for a in values for b in values))


def test_breaks_inside_setters_and_special_methods():
    class Box:
        @property
        def x(self):
            return self.stored

        @x.setter
        def x(self, value):
            self.stored = value
            self.text = repr(value)

        def __getitem__(self, key):
            return len(repr(key))

    def f(box):
        for i in range(3):
            box.x = i
            box.x += box[i]

    assert_same(f, Box(), breaks=True)


def test_handlers_see_each_store_once():
    def f(counts, a):
        total = 0
        for i in range(9):
            try:
                counts["tried"] += 1
                total += 10 // (i - 2)
                a[i] = total
            except ZeroDivisionError:
                continue
            except IndexError:
                return total
            finally:
                counts["finished"] += 1

    assert_same(f, {"tried": 0, "finished": 0}, np.zeros(4), breaks=True)


@dataclasses.dataclass(slots=True)
class Counter:
    count: int


class Point(NamedTuple):
    x: float
    weight: int = 3


def test_written_objects_become_one():
    def f(n, a, b):
        point = Point(1.5)
        for i in range(n):
            a.count += b.count
            point = Point(point.x * point.weight, weight=i)
        return point, Counter(a.count)

    shared = Counter(1)
    assert_same_calls(f, (3, Counter(1), Counter(2)), (3, shared, shared), (0, shared, shared))


def test_classes_change_between_calls():
    class Base:
        k = 1

        def method(self):
            return self.k

    class Derived(Base):
        def method(self):
            return super().method() * 2

    def f(thing):
        return thing.method() + Derived.k

    jitted, thing = pijit.jit(f), Derived()
    for owner, name, value in [
        (Base, "k", 2),
        (Derived, "k", 2.5),
        (thing, "k", 5),
        (Base, "method", staticmethod(lambda: 3)),
        (thing, "method", lambda: 7),
    ]:
        setattr(owner, name, value)
        assert jitted(thing) == f(thing)
    assert pijit.stats(jitted)["native_calls"] >= 5


def test_sum_of_ints_from_a_float_start():
    def f(start):
        return sum([1, 1], start), sum((i for i in (1, 1)), start), start * 2

    assert_same(f, 1e16, breaks=True)


def test_objects_that_hold_themselves():
    def f():
        items = []
        pair = (items, 1)
        items.append(pair)

        def itself():
            return itself

        return pair, itself

    pair, itself = pijit.jit(f)()
    assert pair[0][0] is pair
    assert itself() is itself
