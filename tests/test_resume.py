"""Continuations and cursors, called through a probe that is compiled for the running Python."""

import copy
import gc
import importlib.util
import inspect
import itertools
import subprocess
import sys
import sysconfig
import traceback
import types
import weakref
from pathlib import Path

import numpy as np
import pytest
from resume_programs import CALLS, outcome

from pijit._bytecode import instructions, variables
from pijit._resume import CALLER, FINISH, REPLAY, STEP, THROW

ROOT = Path(__file__).parent.parent
NULL = ...


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    library = tmp_path_factory.mktemp("probe") / "resume_probe.so"
    sources = ["tests/resume_probe.c", "client/native/resume.c", "client/native/cursor.c"]
    includes = ["-I.", f"-I{sysconfig.get_path('include')}"]
    subprocess.run(
        ["cc", "-shared", "-fPIC", *includes, *sources, "-o", library], cwd=ROOT, check=True
    )
    return importlib.util.module_from_spec(
        importlib.util.spec_from_file_location("resume_probe", library)
    )


class Paused:
    """A call that runs only when told to."""

    def __init__(self, probe, function, *args, **kwargs):
        self.probe, self.function, self.offset, self.value = probe, function, 0, None
        bound = inspect.signature(function).bind(*args, **kwargs)
        bound.apply_defaults()
        self.names = variables(function.__code__)
        self.slots = [bound.arguments.get(name, NULL) for name in self.names]

    def run(self, mode, *operand):
        self.offset, self.value = self.probe.resume(
            self.function, self.offset, self.slots, mode, *operand
        )
        return self

    def finish(self, modes):
        while self.offset is not None:
            self.run(next(modes))
        return self.value

    def step_to(self, *opnames):
        code = instructions(self.function.__code__)
        wanted = {offset for offset, name, _ in code if name in opnames}
        while self.offset not in wanted:
            self.run(STEP)
        return self

    def pop(self, count):
        del self.slots[-count:]
        return self

    def __getitem__(self, name):
        return self.slots[self.names.index(name)]


SCHEDULES = {
    "step": lambda: itertools.repeat(STEP),
    "replay": lambda: itertools.repeat(REPLAY),
    "finish": lambda: itertools.repeat(FINISH),
    "mixed": lambda: itertools.cycle([STEP] * 7 + [REPLAY]),
    "late_finish": lambda: itertools.chain([STEP] * 11, [FINISH]),
}


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize(("function", "args", "kwargs"), CALLS, ids=[c[0].__name__ for c in CALLS])
def test_pieces_behave_as_the_plain_call(probe, function, args, kwargs, schedule):
    expected = outcome(function, lambda: function(*copy.deepcopy(args), **kwargs))
    for _ in range(12):  # enough for CPython to specialise the continuations
        call = Paused(probe, function, *copy.deepcopy(args), **kwargs)
        assert outcome(function, lambda c=call: c.finish(SCHEDULES[schedule]())) == expected


def reciprocals(values):
    total = 0
    for value in values:
        try:
            total += 1 / value
        except ZeroDivisionError:
            total += 100
    return total


def test_replay_runs_one_iteration(probe):
    call = Paused(probe, reciprocals, [1, 0, 2])
    header = call.run(REPLAY).offset
    assert [(call.run(REPLAY).offset, call["total"]) for _ in range(3)] == [
        (header, 1),
        (header, 101),
        (header, 101.5),
    ]
    assert call.run(REPLAY).value == 101.5


def test_a_throw_reaches_the_handler_and_stops_at_the_header(probe):
    call = Paused(probe, reciprocals, [1, 2])
    header = call.run(REPLAY).offset
    call.step_to("BINARY_OP").run(THROW, ZeroDivisionError())
    assert (call.offset, call["total"]) == (header, 100)


def test_an_unhandled_throw_has_the_line_in_its_traceback(probe):
    call = Paused(probe, reciprocals, [1]).step_to("BINARY_OP")
    with pytest.raises(KeyboardInterrupt) as raised:
        call.run(THROW, KeyboardInterrupt())
    assert traceback.extract_tb(raised.tb)[-1].line == "total += 1 / value"
    assert call.slots == []


def test_an_interrupt_while_building_reaches_the_handlers(probe, monkeypatch):
    def guarded(x):
        try:
            return x + 1
        except KeyboardInterrupt:
            return "interrupted"

    def interrupt_once(*_):
        monkeypatch.undo()
        raise KeyboardInterrupt

    call = Paused(probe, guarded, 1).step_to("BINARY_OP")
    monkeypatch.setattr("pijit._resume.continuation", interrupt_once)
    assert call.run(STEP).value == "interrupted"


def test_a_method_is_loaded_bound(probe):
    items = []
    call = Paused(probe, lambda items: items.append(1), items).step_to("PRECALL", "CALL")
    pair = [items.append, NULL] if sys.version_info >= (3, 13) else [NULL, items.append]
    assert call.slots[1:] == [*pair, 1]


def test_the_caller_is_a_real_frame_and_gets_the_result(probe):
    def outer(x):
        try:
            return x + divmod(x, 2)
        except KeyError:
            return "caught"

    def at_call():
        return Paused(probe, outer, 5).step_to("PRECALL", "CALL").pop(4)

    call = at_call().run(CALLER, lambda: sys._getframe(1).f_lineno)
    assert call.run(FINISH).value == 5 + outer.__code__.co_firstlineno + 2
    assert at_call().run(CALLER, lambda: {}[0]).value == "caught"


def test_the_callers_group_finishes_its_work_on_the_result(probe):
    def outer(thing):
        thing.setter = 1
        if thing < 2:
            return thing.getter(-3)
        return None

    call = Paused(probe, outer, object())
    call.step_to("STORE_ATTR").pop(2).run(CALLER, lambda: "dropped")
    assert len(call.slots) == 1
    call.step_to("COMPARE_OP").pop(2).run(CALLER, lambda: "true enough")
    call.step_to("LOAD_METHOD", "LOAD_ATTR").pop(1).run(CALLER, lambda: abs)
    assert call.run(FINISH).value == 3


def test_a_frame_that_outlives_its_step_keeps_its_variables(probe):
    outside = 1

    def keeper(x):
        frame = sys._getframe()
        return frame, x + outside

    frame, _ = Paused(probe, keeper, 7).finish(itertools.repeat(STEP))
    assert (frame.f_locals["x"], frame.f_locals["outside"]) == (7, 1)
    assert frame.f_globals is globals()


def test_one_code_object_serves_many_globals_and_keeps_none_alive(probe):
    code = eval("lambda: token").__code__
    for _ in range(3):
        token = set()
        function = types.FunctionType(code, {"token": token})
        function.__globals__["function"] = function
        assert Paused(probe, function).run(FINISH).value is token
        alive = weakref.ref(token)
        del token, function
        gc.collect()
        assert alive() is None


def test_no_reference_is_gained_or_lost(probe):
    def use(token, divisor):
        for item in [token, token]:
            pair = (item, token, 1 / divisor)
        return len(pair)

    token = object()
    before = sys.getrefcount(token)
    for schedule, divisor in itertools.product(SCHEDULES.values(), [0, 1]):
        outcome(use, lambda s=schedule, d=divisor: Paused(probe, use, token, d).finish(s()))
    gc.collect()
    assert sys.getrefcount(token) == before


def test_a_continuation_can_run_inside_itself(probe):
    def factorial(n):
        return n * stepped(n - 1) if n else 1

    def stepped(n):
        return Paused(probe, factorial, n).finish(itertools.repeat(STEP))

    assert stepped(10) == 3628800


@pytest.mark.parametrize(
    ("offset", "slots"), [(-2, [1]), (10**6, [1]), (3, [1]), (0, []), (0, [1] * 99)]
)
def test_an_impossible_pause_is_refused(probe, offset, slots):
    with pytest.raises(SystemError, match="cannot resume"):
        probe.resume(lambda x: x + 1, offset, slots, STEP)


ITERATORS = {
    "range": lambda: iter(range(3, 20, 4)),
    "falling_range": lambda: reversed(range(-(2**62), 2**62, 2**61 + 1)),
    "list": lambda: iter([1, 2, 3, 4]),
    "tuple": lambda: iter((1, 2, 3, 4)),
    "array": lambda: iter(np.arange(4)),
    "reversed_list": lambda: reversed([1, 2, 3, 4]),
    "reversed_tuple": lambda: reversed((1, 2, 3, 4)),
    "reversed_array": lambda: reversed(np.arange(4)),
    "nested": lambda: enumerate(zip(range(9), enumerate([5, 6, 7, 8]), strict=False), -2),
}


@pytest.mark.parametrize("taken", range(5))
@pytest.mark.parametrize("kind", ITERATORS)
def test_a_cursor_rebuilds_its_iterator(probe, kind, taken):
    holder = [ITERATORS[kind]()]
    assert len(list(itertools.islice(holder[0], taken))) == taken
    rebuilt = probe.iterator(probe.cursor(holder))
    assert type(rebuilt) is type(holder[0])
    assert list(rebuilt) == list(holder[0])


def test_cursors_follow_the_protocol(probe):
    items = [7, 8]
    holder = [enumerate(zip(range(1, 6, 2), items, reversed(items), strict=False), 10)]
    next(holder[0])
    assert probe.cursor(holder) == (3, 11, (4, (0, 3, 7, 2), (1, items, 1), (2, items, 0)))
    assert list(probe.iterator((0, 9, 5, 2))) == []
    assert list(probe.iterator((0, 9, 4, -2))) == [9, 7, 5]


def test_what_a_cursor_cannot_describe_is_absent(probe):
    shared = iter([1, 2])
    exhausted = [iter([])]
    next(exhausted[0], None)
    for holder in [
        [shared],
        [enumerate(shared)],
        [zip(*[iter([1, 2])] * 2, strict=False)],
        [zip([1], [2], strict=True)],
        [zip(strict=False)],
        [enumerate([1], 2**70)],
        [enumerate("ab")],
        [reversed("ab")],
        [iter(range(2**70))],
        exhausted,
    ]:
        assert probe.cursor(holder) is None


@pytest.mark.parametrize("cursor", [None, (), (9, 1), (0, 1, 2), (1, "ab", 0), (1, [1], -1)])
def test_a_malformed_cursor_is_refused(probe, cursor):
    with pytest.raises(SystemError, match="cursor"):
        probe.iterator(cursor)
