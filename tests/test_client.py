"""The jitted callable, its guards, and the arrays that it returns."""

import asyncio
import copy
import functools
import gc
import inspect
import math
import operator
import pickle
import sys
import typing
import warnings
import weakref

import numpy as np
import pytest
from harness import assert_equal, assert_same

import pijit
from pijit import _native

X = np.linspace(1.0, 2.0, 7)


@pijit.jit
def scaled(x: np.ndarray, k: float = 2.0, *, shift: float = 1.0) -> np.ndarray:
    """Scale and shift."""
    return x * k + shift


class Model:
    weight = 3.0

    @pijit.jit
    def forward(self, x):
        return x * 3.0

    @classmethod
    @pijit.jit
    def of_class(cls, x):
        return x + 1.0

    @pijit.jit
    @staticmethod
    def static(x):
        return x - 1.0


def native_calls(f):
    return pijit.stats(f)["native_calls"]


def test_looks_like_the_function():
    assert (scaled.__name__, scaled.__doc__) == ("scaled", "Scale and shift.")
    assert scaled.__module__ == __name__
    assert inspect.signature(scaled) == inspect.signature(scaled.__wrapped__)
    assert typing.get_type_hints(scaled) == typing.get_type_hints(scaled.__wrapped__)
    assert weakref.ref(scaled)() is scaled
    assert copy.copy(scaled) is scaled
    assert copy.deepcopy([scaled])[0] is scaled


def test_methods():
    assert_equal(X * 3.0, Model().forward(X))
    assert_equal(X * 3.0, Model.forward(Model(), X))
    assert_equal(X + 1.0, Model.of_class(X))
    assert_equal(X - 1.0, Model().static(X))
    assert [native_calls(f) for f in (Model().forward, Model.of_class, Model.static)] == [2, 1, 1]


def test_pickles_by_name_or_by_parts():
    assert pickle.loads(pickle.dumps(scaled)) is scaled
    assert pickle.loads(pickle.dumps(Model.forward)) is Model.forward
    assert pickle.loads(pickle.dumps(pijit.jit(native_calls, strict=True)))._strict


def test_binds_as_python_does():
    def f(a, /, b, c=3.0, *rest, d, e=5.0, **others):
        return a * 1.0, b, c, rest, d, e, others

    assert_same(f, X, 2.0, d=4.0)
    assert_same(f, X, d=4.0, b=2.0, e=6.0)
    assert_same(f, X, 2.0, 7.0, 8.0, 9.0, d=4.0, a=1.0, z=2.0)


@pytest.mark.parametrize(
    ("args", "kwargs"),
    [((), {}), ((X, 1, 2), {}), ((X,), {"x": X}), ((X,), {"unknown": 1})],
)
def test_binding_errors_are_pythons(args, kwargs):
    with pytest.raises(TypeError) as want:
        scaled.__wrapped__(*args, **kwargs)
    with pytest.raises(TypeError) as got:
        scaled(*args, **kwargs)
    assert str(got.value) == str(want.value)


def test_sees_new_defaults_and_code():
    f = pijit.jit(lambda x, k=2.0: x * k)
    assert_equal(X * 2.0, f(X))
    f.__defaults__ = (5.0,)
    assert_equal(X * 5.0, f(X))
    f.__wrapped__.__code__ = (lambda x, k: x / k).__code__
    assert_equal(X / 5.0, f(X))
    assert native_calls(f) == 3


def test_other_callables_run_plain():
    async def later():
        return 1

    def items():
        yield 1

    class Holder:
        root = pijit.jit(math.sqrt)

    jitted = [pijit.jit(f) for f in (later, items, functools.partial(max, 2))]
    assert (asyncio.run(jitted[0]()), list(jitted[1]()), jitted[2](1)) == (1, [1], 2)
    assert Holder().root(4.0) == 2.0
    assert inspect.iscoroutinefunction(jitted[0])
    assert [pijit.stats(f)["python_calls"] for f in jitted] == [1, 1, 1]
    with pytest.raises(TypeError, match="needs a callable"):
        pijit.jit(3)
    with pytest.raises(TypeError, match="did not come from"):
        pijit.stats(len)


def test_runs_plain_under_a_tracer():
    f = pijit.jit(lambda x: x + 2.5)
    f(X)
    traced, previous = [], sys.gettrace()
    sys.settrace(lambda frame, event, arg: traced.append(frame.f_code))
    f(X)
    sys.settrace(previous)
    assert traced == [f.__code__]
    assert (native_calls(f), pijit.stats(f)["python_calls"]) == (1, 1)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="sys.monitoring came with 3.12")
def test_runs_plain_under_a_monitoring_debugger():
    f = pijit.jit(lambda x: x + 2.5)
    sys.monitoring.use_tool_id(sys.monitoring.DEBUGGER_ID, "test")
    f(X)
    sys.monitoring.free_tool_id(sys.monitoring.DEBUGGER_ID)
    assert native_calls(f) == 0


def test_disable(monkeypatch):
    monkeypatch.setenv("PIJIT_DISABLE", "1")
    f = pijit.jit(lambda x: x + 1.0)
    assert_equal(X + 1.0, f(X))
    assert (native_calls(f), pijit.stats(f)["python_calls"]) == (0, 1)


def test_counters():
    f = pijit.jit(lambda x: x * 1.0625)
    for x in (X, X[:3], X.astype(np.float32), X):
        f(x)
    stats = pijit.stats(f)
    assert stats.pop("compiles") + stats.pop("cache_hits") == 2
    assert stats == {"native_calls": 4, "python_calls": 0, "guard_misses": 1, "graph_breaks": 0}


def test_closures_share_compiled_code():
    def make(k):
        return pijit.jit(lambda x: x * k - 0.125)

    make(1.5)(X)
    second = make(2.5)
    assert_equal(X * 2.5 - 0.125, second(X))
    assert pijit.stats(second)["compiles"] + pijit.stats(second)["cache_hits"] == 0


@pytest.mark.parametrize(
    ("value", "name"),
    [
        (np.add, "numpy.add"),
        (np.abs, "numpy.absolute"),
        (np.add.reduce, "numpy.add.reduce"),
        (np.sum, "numpy.sum"),
        (np.clip, "numpy.clip"),
        (np.where, "numpy.where"),
        (np.ones, "numpy.ones"),
        (np.zeros, "numpy.zeros"),
        (np.asarray, "numpy.asarray"),
        (np.linalg.inv, "numpy.linalg.inv"),
        (np.float32, "numpy.float32"),
        (np.bool_, "numpy.bool"),
        (np.ndarray, "numpy.ndarray"),
        (np.errstate, "numpy.errstate"),
        (len, "builtins.len"),
        (float, "builtins.float"),
        (math.sqrt, "math.sqrt"),
        (operator.getitem, "operator.getitem"),
        (functools.partial, "functools.partial"),
        (object.__getattribute__, "builtins.object.__getattribute__"),
        (object.__new__, "builtins.object.__new__"),
        (functools.wraps(np.ones)(lambda: None), None),
        (np.frompyfunc(abs, 1, 1), None),
        ([].append, None),
        (Model, None),
    ],
)
def test_names(value, name):
    assert _native.name_of(value) == name


def test_patching_numpy_fools_no_guard(monkeypatch):
    f = pijit.jit(lambda x: np.sqrt(x) + 1.0)
    root = np.sqrt
    assert_equal(root(X) + 1.0, f(X))
    monkeypatch.setattr(np, "sqrt", np.square)
    assert_equal(X * X + 1.0, f(X))
    monkeypatch.setattr(np, "sqrt", functools.wraps(root)(lambda x: -x))
    assert_equal(1.0 - X, f(X))
    assert native_calls(f) == 3


def test_digests_cover_behaviour_and_nothing_else():
    def digest(body, name="f", file="a.py"):
        module = compile(f"{body[0]}def {name}(x):\n return {body[1:]}", file, "exec")
        return _native.digest(next(c for c in module.co_consts if inspect.iscode(c)))

    bodies = ["x * 1", "x * 1.0", "x * True", "x * 0.0", "x * -0.0", "x + 1", "x.a", "x.b"]
    bodies += ["x in {1, 2}", "x in {1, 3}", "lambda: 1", "lambda: 2", "x * (1, 2)"]
    assert len({digest("\n" + body) for body in bodies}) == len(bodies)
    assert digest("\nx * 2") == digest("\fx * 2", name="g", file="b.py")


def test_describing_runs_no_user_code():
    seen = []

    class Spy:
        def __getattribute__(self, name):
            seen.append(name)
            return 2.0

        def __eq__(self, other):
            seen.append("eq")

        def __len__(self):
            seen.append("len")

    assert_equal(X * 2.0, pijit.jit(lambda x, spy, spies: x * spy.k)(X, Spy(), [Spy()]))
    assert seen == ["k"]


def test_nothing_is_kept_alive():
    def run():
        table = X.copy()
        f = pijit.jit(lambda x, model: x * table + model.weight)
        x, model = X.copy(), Model()
        f(x, model)
        return [weakref.ref(each) for each in (table, x, model, f)]

    assert [reference() for reference in run()] == [None] * 4


def test_cycles_are_collected():
    f = pijit.jit(lambda x: x)
    f.itself = f
    reference = weakref.ref(f)
    del f
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize("size", [0, 5, 30_000, 600_000])
def test_results_own_their_memory(size):
    x = np.arange(float(size))
    result = pijit.jit(lambda x: x + 1.0)(x)
    assert (result.flags.owndata, result.base, result.ctypes.data % 64) == (True, None, 0)
    result.resize(2 * size + 1, refcheck=False)
    assert_equal(np.concatenate([x + 1.0, np.zeros(size + 1)]), result)


def test_large_results_do_not_share_reused_memory():
    f = pijit.jit(lambda x, k: x + k)
    x = np.zeros(1 << 20)
    results = [f(x, float(k)) for k in range(4)]
    del results[1]
    results.append(f(x, 9.0))
    assert [(result.min(), result.max()) for result in results] == [(k, k) for k in (0, 2, 3, 9)]


def test_identity_and_bases():
    def f(x):
        fresh = x * 2.0
        return fresh[1:], fresh, fresh, x, x[::2]

    whole = np.ones((4, 3))
    x = whole[1:]
    x.flags.writeable = False
    view, fresh, again, same, strided = pijit.jit(f)(x)
    assert view.base is fresh is again
    assert same is x
    assert strided.base is whole
    assert not strided.flags.writeable
    assert_same(f, x)


def test_warnings_point_at_the_users_line():
    def f(x):
        y = x - 1.0
        return np.log(y)

    jitted = pijit.jit(f)
    for _ in range(3):
        with warnings.catch_warnings(record=True) as log:
            warnings.simplefilter("always")
            jitted(X)
        found = [(str(w.message), w.filename, w.lineno - f.__code__.co_firstlineno) for w in log]
        assert found == [("divide by zero encountered in log", __file__, 2)]
    assert native_calls(jitted) == 3


def test_the_callers_errstate_and_filters_decide():
    f = pijit.jit(lambda x: 1.0 / (x - 1.0))
    for _ in range(2):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            with np.errstate(divide="ignore"):
                assert f(X)[0] == np.inf
            with pytest.raises(RuntimeWarning):
                f(X)
        with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
            f(X)
    assert native_calls(f) == 6
