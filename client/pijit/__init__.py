"""Run unmodified Python and NumPy functions as native code."""

from __future__ import annotations

import copyreg
import functools
import os
import sys
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any, TypeVar, overload

from pijit import _native
from pijit._native import Error, GraphBreakError

__all__ = ["Error", "GraphBreakError", "jit", "stats"]
__version__ = "0.1.0"

_F = TypeVar("_F", bound="Callable[..., Any]")


@overload
def jit(f: _F, *, strict: bool = False, background: bool = False) -> _F: ...
@overload
def jit(*, strict: bool = False, background: bool = False) -> Callable[[_F], _F]: ...
def jit(f: Any = None, *, strict: bool = False, background: bool = False) -> Any:
    """Return a callable that behaves as `f` does, and is compiled on its first call.

    With `strict`, anything that must be left to CPython raises `GraphBreakError`.
    With `background`, calls run as plain Python until the compiled code is ready.
    """
    if f is None:
        return functools.partial(jit, strict=strict, background=background)
    if isinstance(f, (staticmethod, classmethod)):
        return type(f)(jit(f.__func__, strict=strict, background=background))
    if isinstance(f, MethodType):
        return MethodType(jit(f.__func__, strict=strict, background=background), f.__self__)
    if not callable(f):
        raise TypeError(f"pijit.jit needs a callable, not {type(f).__name__}")
    if isinstance(f, _native.Jitted):
        f = f._function
    compiles = isinstance(f, FunctionType) and os.environ.get("PIJIT_DISABLE") != "1"
    wrapper = (_native.Jitted if compiles else _native.Plain)(f, strict, background)
    return functools.update_wrapper(wrapper, f, updated=() if isinstance(f, type) else ["__dict__"])


def stats(f: Callable[..., Any] | None = None) -> dict[str, int]:
    """Return the counters of one jitted function, or of the whole process.

    `native_calls` counts fragments run, and `python_calls` the calls that ran none. `compiles`
    counts fragments that the daemon compiled, and `cache_hits` those that came from its store.
    `guard_misses` counts states that no loaded code accepted, and `graph_breaks` the times that
    CPython had to take over.
    """
    return _native.stats(f.__func__ if isinstance(f, MethodType) else f)


def _rebuild(f: Callable[..., Any], strict: bool, background: bool) -> Any:
    return jit(f, strict=strict, background=background)


def _reduce(jitted: _native.Jitted) -> Any:
    """Pickle by name where the name leads to `jitted`, as a function does; else by its parts."""
    name = getattr(jitted, "__qualname__", "")
    found: object = sys.modules.get(jitted.__module__)
    for part in name.split("."):
        found = getattr(found, part, None)
    # cloudpickle sends the functions of __main__ by value: its receivers have another __main__.
    pickler = sys._getframe(1).f_globals.get("__name__", "")
    if found is jitted and not (jitted.__module__ == "__main__" and "cloudpickle" in pickler):
        return name
    return _rebuild, (jitted._function, jitted._strict, jitted._background)


copyreg.pickle(_native.Jitted, _reduce)
copyreg.pickle(_native.Plain, _reduce)
