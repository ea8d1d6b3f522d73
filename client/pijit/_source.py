"""The client's part in a debugging request, played inside a worker.

Such a request holds Python text and descriptions of arguments. The text is parsed and compiled to
bytecode, but no statement or expression in it is ever run.
"""

from __future__ import annotations

import ast
import importlib
import json
import math
import sys
import types
from typing import Any

import numpy as np

from pijit import _native
from pijit._request import Request

_FILE_NAME = "<source>"
_FIELDS = ("source", "function", "args", "debug", "client")
_ARRAY_FIELDS = ("dtype", "shape", "order", "strides", "writeable")
_IMPORTABLE = ("numpy", "numpy.linalg", "numpy.fft", "numpy.random", "math")
_JIT_DECORATORS = ("pijit.jit", "jit")
_MAX_RANK = 64


class _RequestError(Exception):
    """Its arguments are the field at fault and a message."""


def _refuse(node: ast.stmt | ast.expr, reason: str) -> _RequestError:
    return _RequestError("source", f"source, line {node.lineno}: {reason}")


def _literal(node: ast.expr) -> object:
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        raise _refuse(node, f"{ast.unparse(node)} is not a literal, and nothing is run") from None


def _import(node: ast.stmt, name: str) -> types.ModuleType:
    if name not in _IMPORTABLE:
        raise _refuse(node, f"cannot import {name}, only {', '.join(_IMPORTABLE)}")
    return importlib.import_module(name)


def _bind_import(node: ast.Import, names: dict[str, Any]) -> None:
    for alias in node.names:
        if alias.name != "pijit":
            module = _import(node, alias.name)
            package = alias.name.partition(".")[0]
            names[alias.asname or package] = module if alias.asname else sys.modules[package]


def _bind_import_from(node: ast.ImportFrom, names: dict[str, Any]) -> None:
    if node.module in ("pijit", "__future__"):
        return
    module = _import(node, "." * node.level + (node.module or ""))
    for alias in node.names:
        if alias.name.startswith("_") or not hasattr(module, alias.name):
            raise _refuse(node, f"cannot import {alias.name} from {node.module}")
        names[alias.asname or alias.name] = getattr(module, alias.name)


def _make_function(node: ast.FunctionDef | ast.Lambda, names: dict[str, Any]) -> types.FunctionType:
    parameters = node.args
    defaults = tuple(_literal(default) for default in parameters.defaults)
    keyword_defaults = {
        parameter.arg: _literal(default)
        for parameter, default in zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True)
        if default is not None
    }
    statement = (
        node if isinstance(node, ast.FunctionDef) else ast.copy_location(ast.Expr(node), node)
    )
    name = node.name if isinstance(node, ast.FunctionDef) else "<lambda>"
    module = compile(ast.Module([statement], []), _FILE_NAME, "exec", dont_inherit=True)
    codes = [c for c in module.co_consts if isinstance(c, types.CodeType) and c.co_name == name]
    if not codes:
        raise _refuse(node, "a function with type parameters is not supported")
    function = types.FunctionType(codes[-1], names, name, defaults or None)
    function.__kwdefaults__ = keyword_defaults or None
    return function


def _bind_value(name: str, node: ast.expr, names: dict[str, Any]) -> None:
    names[name] = _make_function(node, names) if isinstance(node, ast.Lambda) else _literal(node)


def _bind_statement(node: ast.stmt, names: dict[str, Any]) -> None:
    match node:
        case ast.Import():
            _bind_import(node, names)
        case ast.ImportFrom():
            _bind_import_from(node, names)
        case ast.FunctionDef():
            for decorator in node.decorator_list:
                if ast.unparse(decorator).partition("(")[0] not in _JIT_DECORATORS:
                    raise _refuse(decorator, "the only decorator allowed is pijit.jit")
            names[node.name] = _make_function(node, names)
        case (
            ast.Assign(targets=[ast.Name(id=name)], value=value)
            | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
        ):
            _bind_value(name, value, names)
        case ast.Expr(value=ast.Lambda() as value):
            _bind_value("<lambda>", value, names)
        case ast.Expr(value=ast.Constant()):
            pass
        case _:
            raise _refuse(node, "only imports, functions and literal constants can be at top level")


def _load(source: object) -> dict[str, types.FunctionType]:
    """The functions that the text defines, by name."""
    if not isinstance(source, str):
        raise _RequestError("source", "source must be a string of Python")
    names: dict[str, Any] = {"__name__": "source", "np": np, "math": math}
    try:
        for statement in ast.parse(source, _FILE_NAME).body:
            _bind_statement(statement, names)
    except SyntaxError as error:
        raise _RequestError("source", f"source, line {error.lineno or 1}: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise _RequestError("source", f"source cannot be parsed: {error!r}") from None
    return {
        name: value
        for name, value in names.items()
        if isinstance(value, types.FunctionType) and value.__globals__ is names
    }


def _choose(functions: dict[str, types.FunctionType], name: object) -> types.FunctionType:
    if not functions:
        raise _RequestError("source", "source defines no function")
    if name is None:
        return next(reversed(functions.values()))
    if not isinstance(name, str) or name not in functions:
        raise _RequestError("function", f"function must be one of: {', '.join(functions)}")
    return functions[name]


def _check_fields(value: dict[str, Any], known: tuple[str, ...], prefix: str) -> None:
    for name in value:
        if name not in known:
            field = prefix + name
            raise _RequestError(field, f"{field} is unknown: the fields are {', '.join(known)}")


def _dtype(name: object, field: str) -> np.dtype[Any]:
    names = {np.dtype(code).name for code in "?bBhHiIlLefdFD"}
    if not isinstance(name, str) or name not in names:
        raise _RequestError(field, f"{field} must be one of: {', '.join(sorted(names))}")
    return np.dtype(name)


def _integers(value: object, field: str) -> list[int]:
    if (
        isinstance(value, list)
        and len(value) <= _MAX_RANK
        and all(type(n) in (int, float) and n % 1 == 0 for n in value)
    ):
        return [int(n) for n in value]
    raise _RequestError(field, f"{field} must be a list of at most {_MAX_RANK} integers")


def _dense_strides(shape: list[int], item_size: int, order: object, field: str) -> list[int]:
    if order not in ("C", "F"):
        raise _RequestError(field, f'{field} must be "C" or "F"')
    inner = [shape[axis + 1 :] if order == "C" else shape[:axis] for axis in range(len(shape))]
    return [item_size * math.prod(sizes) for sizes in inner]


def _array(description: dict[str, Any], field: str) -> object:
    """An array of any size over one element. It can be described, but must never be read."""
    _check_fields(description, _ARRAY_FIELDS, f"{field}.")
    dtype = _dtype(description.get("dtype", "float64"), f"{field}.dtype")
    shape = _integers(description["shape"], f"{field}.shape")
    order = description.get("order", "C")
    strides = _dense_strides(shape, dtype.itemsize, order, f"{field}.order")
    strides = _integers(description.get("strides", strides), f"{field}.strides")
    if len(strides) != len(shape):
        raise _RequestError(f"{field}.strides", f"{field}.strides must be as long as the shape")
    writeable = description.get("writeable", True)
    if not isinstance(writeable, bool):
        raise _RequestError(f"{field}.writeable", f"{field}.writeable must be true or false")
    try:
        return np.lib.stride_tricks.as_strided(
            np.zeros(1, dtype), shape, strides, writeable=writeable
        )
    except (ValueError, OverflowError) as error:
        raise _RequestError(f"{field}.shape", f"{field}.shape: {error}") from None


def _scalar(description: dict[str, Any], field: str) -> object:
    _check_fields(description, ("dtype", "value"), f"{field}.")
    dtype = _dtype(description.get("dtype"), f"{field}.dtype")
    value = description["value"]
    try:
        if isinstance(value, int | float):
            return dtype.type(value)
    except (ValueError, OverflowError):
        pass
    raise _RequestError(f"{field}.value", f"{field}.value must be a number that fits {dtype}")


def _stand_in(description: object, field: str) -> object:
    match description:
        case {"shape": _} if isinstance(description, dict):
            return _array(description, field)
        case {"value": _} if isinstance(description, dict):
            return _scalar(description, field)
        case dict():
            raise _RequestError(
                f"{field}.shape", f"{field} needs a shape, or for a NumPy scalar a value"
            )
        case list():
            return tuple(_stand_in(item, f"{field}[{i}]") for i, item in enumerate(description))
        case _:
            return description


class Session:
    """One function and its arguments, described to the compiler over several rounds."""

    def __init__(self, body: dict[str, Any]) -> None:
        _check_fields(body, _FIELDS, "")
        function = _choose(_load(body["source"]), body.get("function"))
        args = body.get("args", [])
        if not isinstance(args, list):
            raise _RequestError("args", "args must be a list, with one description per argument")
        values = tuple(_stand_in(arg, f"args[{i}]") for i, arg in enumerate(args))
        try:
            slots = _native.bind(function, values)
        except TypeError as error:
            raise _RequestError("args", f"args do not fit the function: {error}") from None
        self._request = Request(function, slots)

    def request(self, need: str) -> str:
        """The next compile request, which adds the facts in the JSON list `need`."""
        if needs := json.loads(need):
            self._request.answer(needs)
        return json.dumps(json.loads(self._request.json()) | {"debug": True})


def open_session(body: bytes) -> Session | tuple[str, str]:
    """A session, or the field at fault and a message."""
    try:
        return Session(json.loads(body, strict=False))  # Line breaks may be typed as such.
    except _RequestError as error:
        field, message = (text.encode(errors="replace").decode() for text in error.args)
        return field.replace("\0", "?"), message.replace("\0", "?")
    except (ValueError, RecursionError) as error:
        return "body", f"the body is not valid JSON: {error}"
