"""Subclasses, containers and user objects keep their own behaviour."""

from collections import namedtuple
from fractions import Fraction

from _observe import attempt, data

import numpy as np


def case_masked_array(jit):
    """A mask is honoured after plain arrays of the same shape were seen."""
    f = jit(lambda x: (x * 2 + 1, (x * x).sum()))
    return [f(data()), f(np.ma.masked_greater(data(), 9.0))]


def case_subclass_overrides_operator(jit):
    """An ndarray subclass keeps its type and its overridden operators."""

    class Tropical(np.ndarray):
        def __mul__(self, other):
            return np.add(self, other)

    f = jit(lambda x: x * 3.0 + 1.0)
    return [f(data()), f(data().view(Tropical)), f(data())]


def case_array_ufunc_protocol(jit):
    """An operand with __array_ufunc__ receives the operation."""

    class Spy:
        def __array_ufunc__(self, ufunc, method, *inputs):
            return ufunc.__name__, method, inputs[0]

    f = jit(lambda x, y: (x * 2 + 1) / y)
    return [f(data(), 2.0), f(data(), Spy())]


def case_attribute_changes(jit):
    """Class attributes, instance attributes and the object's class are looked up on each call."""

    class Model:
        rate = 2.0

        def apply(self, x):
            return x * self.rate + 1

    class Inverse(Model):
        def apply(self, x):
            return x / self.rate + 1

    model = Model()
    f = jit(lambda x: model.apply(x) * x)
    out = [f(data()), f(data())]
    for target, name, value in (
        (Model, "rate", 3.0),
        (model, "rate", 5.0),
        (model, "__class__", Inverse),
    ):
        setattr(target, name, value)
        out.append(f(data()))
    return out


def case_property_runs_on_each_read(jit):
    """A property is evaluated once for every read in the source."""

    class Clock:
        ticks = 0

        @property
        def now(self):
            self.ticks += 1
            return self.ticks

    f, clock = jit(lambda x, c: x * c.now + c.now), Clock()
    return [f(data(), clock), f(data(), clock), clock.ticks]


def case_list_contents_change(jit):
    """The length and items of a list argument are read on every call."""

    def horner(x, coefficients):
        y = x * 0.0
        for c in coefficients:
            y = y * x + c
        return y

    f, coefficients = jit(horner), [1.0, 2.0]
    out = [f(data(), coefficients)]
    coefficients[0] = 4.0
    out.append(f(data(), coefficients))
    coefficients.append(3.0)
    return out + [f(data(), coefficients)]


def case_result_containers(jit):
    """Returned named tuples, lists and dicts keep their types and key order."""
    Pair = namedtuple("Pair", "low high")
    f = jit(lambda x: (Pair(x * 0.5, x * 2), [x + 1, x + 2], {"z": x * x, "a": x + x}))
    return [f(data()), f(data() + 1)]


def case_non_numeric_operands(jit):
    """Object arrays, timedeltas and lists use their own arithmetic after floats were seen."""
    f = jit(lambda x: x * 2 + x)
    objects = np.array([Fraction(1, 3), 10**30, "ab"], dtype=object)
    spans = np.array([1, "NaT", 5], dtype="m8[s]")
    return [attempt(f, x) for x in (data(), objects, spans, [1.0, 2.0])]
