"""A code object as plain data, by opcode name, so that one daemon serves every Python."""

import dis
from types import CodeType

# The offset (of any EXTENDED_ARG in front), opname and argument. A jump's argument is its target.
Instruction = tuple[int, str, int]
# The range of offsets covered, the handler's offset, the stack depth kept, and whether the offset
# of the failed instruction is pushed.
Handler = tuple[int, int, int, int, bool]

# END_ASYNC_FOR is listed as a jump, but its argument only serves monitoring.
JUMPS = frozenset(dis.opname[op] for op in dis.hasjrel) - {"END_ASYNC_FOR"}
_CACHE = dis.opmap["CACHE"]


def instructions(code: CodeType) -> list[Instruction]:
    """Decode the bytecode. `dis.get_instructions` takes ten times as long."""
    raw = code.co_code
    opname = dis.opname
    found = []
    start = prefix = 0
    units = [at for at in range(0, len(raw), 2) if raw[at] != _CACHE]
    for at, end in zip(units, [*units[1:], len(raw)], strict=True):
        name = opname[raw[at]]
        arg = prefix | raw[at + 1]
        if name == "EXTENDED_ARG":
            prefix = arg << 8
            continue
        if name in JUMPS:
            arg = end - 2 * arg if "BACKWARD" in name else end + 2 * arg
        found.append((start, name, arg))
        start, prefix = end, 0
    return found


def handlers(code: CodeType) -> list[Handler]:
    """Decode the exception table."""
    return list(map(tuple, dis._parse_exception_table(code)))  # type: ignore[attr-defined]


def variables(code: CodeType) -> list[str]:
    """Name the variables in frame order. A parameter that is also a cell appears once."""
    cells = [name for name in code.co_cellvars if name not in code.co_varnames]
    return [*code.co_varnames, *cells, *code.co_freevars]


def describe(code: CodeType) -> dict[str, object]:
    """Give the fields of the protocol's kind `code`, except the digest."""
    return {
        "name": code.co_qualname,
        "flags": code.co_flags,
        "argcount": code.co_argcount,
        "posonlyargcount": code.co_posonlyargcount,
        "kwonlyargcount": code.co_kwonlyargcount,
        "variables": variables(code),
        "free_count": len(code.co_freevars),
        "names": code.co_names,
        "const_count": len(code.co_consts),
        "stack_size": code.co_stacksize,
        "instructions": instructions(code),
        "handlers": handlers(code),
    }
