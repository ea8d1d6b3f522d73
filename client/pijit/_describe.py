"""What a compile request says about one object. Nothing here runs user code."""

from typing import Any

from pijit import _bytecode, _native

MOST_KEYS = 64
_LARGEST_KEY = 2**31
_type_name = type.__dict__["__name__"].__get__


def _is_plain_key(key: object) -> bool:
    kind = _native.kind(key)
    return kind == "str" or (kind == "int" and isinstance(key, int) and abs(key) < _LARGEST_KEY)


def _dict_fields(value: dict[Any, Any]) -> dict[str, Any]:
    if len(value) <= MOST_KEYS and all(map(_is_plain_key, keys := list(value))):
        return {"length": len(keys), "keys": keys}
    return {"length": len(value)}


def _fields(kind: str, value: Any) -> dict[str, Any]:
    match kind:
        case "bool" | "str":
            return {"value": value}
        case "int":
            return {"value": str(value)}
        case "bigint":
            return {"value": hex(value)}
        case "float":
            return {"value": value.hex()}
        case "complex":
            return {"real": value.real.hex(), "imag": value.imag.hex()}
        case "scalar":
            return {"dtype": _native.dtype_name(value.dtype), "bytes": value.tobytes().hex()}
        case "array":
            return {
                "dtype": _native.dtype_name(value.dtype),
                "shape": value.shape,
                "strides": value.strides,
                "writeable": _native.is_writeable(value),
            }
        case "dtype":
            return {"dtype": _native.dtype_name(value)}
        case "named":
            return {"name": _native.name_of(value)}
        case "tuple" | "list" | "record":
            length, examples = _native.survey(value)
            return {"length": length, "examples": examples}
        case "dict":
            return _dict_fields(value)
        case "code":
            return {"digest": _native.digest(value), **_bytecode.describe(value)}
        case "instance" | "other":
            return {"type": _type_name(type(value))}
    return {}


def describe(value: object) -> dict[str, Any]:
    """Return the description that docs/protocol.md lays down."""
    kind = _native.kind(value)
    return {"kind": kind, **_fields(kind, value)}
