"""Ordinary functions for running piece by piece. Each entry of CALLS is one case."""

import contextlib
import logging
import sys
import traceback
import warnings

CALLS = []


def outcome(function, call):
    """Give the result, or the exception and the places in its traceback."""
    try:
        return call()
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        places = [
            (frame.filename, frame.lineno, frame.end_lineno, frame.colno, frame.end_colno)
            for frame in frames
            if frame.name == function.__name__
        ]
        return repr(error), repr(error.__context__), places


def called_with(*args, **kwargs):
    def register(function):
        CALLS.append((function, args, kwargs))
        return function

    return register


@called_with(7, 2.5)
@called_with(7, 0)
@called_with("a", 1)
def arithmetic(a, b):
    return (a + b) * -a / b, a // b, 0 < b <= a, a and b, not a or +b, f"{a!r:>{b:.0f}}"


@called_with(12)
def nested_loops(n):
    found = []
    for i in range(n):
        j = 0
        while j < i:
            j += 1
            if j % 2:
                continue
            if i * j > 40:
                break
            found.append((i, j))
        else:
            found.append(None)
        if len(found) > 25:
            return found, i
    return found


@called_with([3, 1, 2], 4, 5, key=abs, extra=1)
def calls(items, *rest, key, **more):
    first, *others = sorted(items, key=key, reverse=True)
    items[1:] = others[::-1]
    return dict(*[[("k", first)]], **more), "-".join(map(str, rest)), max(*items, *rest)


@called_with(4)
def comprehensions(x):
    out = []
    out.append([x * y for x in range(x) for y in range(x) if y != 1])
    late = [lambda: i for i in range(3)]
    return (out, {k: x for k in "ab"}, [f() for f in late], x, any(v > x for v in range(9)))


@called_with(5)
def failed_comprehension(x):
    try:
        return [1 // x for x in (2, 1, 0)]
    except ZeroDivisionError:
        return x


def make_counter(step):
    @called_with(3)
    def closures(n):
        total = 0

        def add():
            nonlocal total
            total += step + n

        for _ in range(n):
            add()
        return (total, step, sorted(locals().keys() - {"add"}), locals()["total"], locals()["n"])


make_counter(10)


@called_with([1, 0, "x", 2])
@called_with([1, None, []])
def handlers(values):
    log = []
    for value in values:
        try:
            try:
                log.append(10 // value if value != [] else value[0])
            except ZeroDivisionError as error:
                for _ in range(2):
                    log.append(repr(sys.exception()) == repr(error))
                continue
            finally:
                log.append("finally")
        except TypeError:
            log.append(sys.exception().__traceback__.tb_lineno)
    return log, sys.exception()


@called_with()
def chained():
    try:
        {}["key"]
    except KeyError:
        raise ValueError("second")  # noqa: B904


@called_with()
def exception_groups():
    seen = []
    try:
        raise ExceptionGroup("both", [KeyError(), OSError()])
    except* KeyError:
        seen.append("key")
    except* OSError:
        seen.append("os")
    return seen


@contextlib.contextmanager
def noting(log):
    log.append("enter")
    try:
        yield len(log)
    finally:
        log.append("exit")


@called_with(4)
def managers(n):
    log = []
    for i in range(n):
        with noting(log) as size, contextlib.suppress(ZeroDivisionError):
            log.append(size // (i - 1))
            if i == 2:
                return log
    return None


@called_with(False)
@called_with(True)
def unbound(assign):
    if assign:
        x = 1
    y = x
    del x
    assert y == 2, "not two"


@called_with([1, {"k": 2}])
@called_with(3.5)
def patterns(subject):
    match subject:
        case [first, {"k": second}]:
            return first + second
        case float(number) if number > 3:
            return {number}
    return None


@called_with()
def over_a_generator():
    total = 0
    for _ in range(40):
        for value in (i * i for i in range(3)):
            total += value
    return total


@called_with()
def observed():
    frame = sys._getframe()
    here = traceback.extract_stack(limit=1)[0]
    with warnings.catch_warnings(record=True, action="always") as caught:
        (lambda: warnings.warn("look up", stacklevel=2))()
    return (
        (frame.f_code.co_qualname, frame.f_globals is globals()),
        (here.filename, here.lineno, here.name),
        (caught[0].filename, caught[0].lineno),
        logging.getLogger().findCaller()[:3],
    )


class Base:
    def describe(self):
        return "base"


class Derived(Base):
    def describe(self):
        return [super().describe() + suffix for suffix in "ab" if sys.version_info >= (3, 12)]

    def captured(self):
        parent = super()
        return parent.describe(), super().describe(), (lambda: type(self))()


called_with(Derived())(Derived.describe)
called_with(Derived())(Derived.captured)

# Enough variables, constants and code for EXTENDED_ARG everywhere.
_LINES = "".join(f"            v{i} = n * {1000 + i}\n" for i in range(300))
exec(f"""
@called_with(2)
def long(n):
    while n >= 0:
        try:
{_LINES}
            v0 //= n
        except ZeroDivisionError:
            v1 = -1
        n -= 1
    return v0, v1, v299
""")
