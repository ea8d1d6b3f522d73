"""What the compiler asks Python and NumPy. Every argument and answer is a string.

A type is the character of a dtype, after a tilde if it is one of the weak scalars of Python.
"""

import functools
import importlib
import json
import operator
import warnings
from typing import Any

import numpy as np

WEAK = {"~l": 0, "~d": 0.0, "~D": 0j}
MODULES = {"builtins", "operator", "numpy", "numpy.linalg", "numpy.fft", "scipy.special"}
MAX_FOLDED_BITS = 4096


def find(name: str) -> Any:
    """Return the object called `name` in one of the modules that we compile calls of."""
    module = name
    while module not in MODULES:
        module = module.rsplit(".", 1)[-2]
    return operator.attrgetter(name[len(module) + 1 :])(importlib.import_module(module))


def numpy_minor() -> str:
    return np.__version__.split(".")[1]


@functools.lru_cache(maxsize=4096)
def arity(name: str) -> str:
    ufunc = find(name)
    elementwise = isinstance(ufunc, np.ufunc) and ufunc.nout == 1 and ufunc.signature is None
    return str(ufunc.nin if elementwise else 0)


@functools.lru_cache(maxsize=4096)
def loop(name: str, types: str, result: str) -> str:
    ufunc = find(name)
    given = [type(WEAK[t]) if t in WEAK else np.dtype(t) for t in types.split()]
    options = {"signature": (None,) * len(given) + (np.dtype(result),)} if result else {}
    found = "".join(t.char for t in ufunc.resolve_dtypes((*given, None), **options))
    if found == "qQ?" or found == "Qq?":
        return found.replace("q", "l").replace("Q", "L")
    return found if f"{found[:-1]}->{found[-1]}" in ufunc.types or found[-1] == "?" else ""


@functools.lru_cache(maxsize=4096)
def common(types: str) -> str:
    return str(np.result_type(*(WEAK.get(t, t) for t in types.split())).char)


def same_kind(source: str, target: str) -> str:
    return "yes" if np.can_cast(source, target, "same_kind") else ""


def dtype(text: str) -> str:
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        found = np.dtype(text)
    return found.char if found.isnative and found.fields is None else ""


def fold(name: str, left: str, right: str) -> str:
    a, b = int(left, 0), int(right, 0)
    growth = b * a.bit_length() if name == "pow" else b if name == "lshift" else 0
    if max(a.bit_length(), b.bit_length(), growth) > MAX_FOLDED_BITS:
        return ""
    return hex(getattr(operator, f"__{name}__")(a, b))


def stand_in(argument: Any) -> Any:
    """Make a small value that most functions accept: valid indices, invertible matrices."""
    if not isinstance(argument, dict):
        return argument
    [(kind, value)] = argument.items()
    if kind in ("tuple", "list", "slice"):
        items = [stand_in(item) for item in value]
        return slice(*items) if kind == "slice" else tuple(items) if kind == "tuple" else items
    if kind == "array":
        code, shape, order = value
        array = np.ones([shape[axis] for axis in order], code).transpose(np.argsort(order).tolist())
        if array.dtype.kind in "iu":
            array[...] = 0
        elif array.ndim >= 2 and array.dtype.kind != "b":
            array += np.eye(*shape[-2:], dtype=code)
        return array
    makers: dict[str, Any] = {
        "scalar": lambda code: np.dtype(code).type(np.dtype(code).kind not in "iu"),
        "float": float,
        "complex": complex,
        "dtype": np.dtype,
        "ellipsis": lambda _: ...,
    }
    return makers[kind](value)


def describe(value: Any) -> Any:
    if type(value) is np.ndarray:
        return ["array", value.dtype.char, value.shape, value.strides]
    if isinstance(value, np.generic):
        return ["scalar", value.dtype.char]
    if type(value) in (tuple, list):
        return [type(value).__name__, "?", [describe(item) for item in value]]
    return [type(value).__name__, {bool: "?", int: "l", float: "d", complex: "D"}[type(value)]]


def sample(call: str) -> str:
    """Describe the result of [name, arguments, keywords]."""
    name, arguments, keywords = json.loads(call)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        named = {key: stand_in(value) for key, value in keywords.items()}
        result = find(name)(*map(stand_in, arguments), **named)
    return json.dumps(describe(result))
