"""Builds continuations: code objects that run part of a function, starting in its middle.

A continuation has the function's variables, names, lines and handlers. It holds, in order:

- a prologue, in which a hook fills the frame's variables and stack;
- the first instruction group, apart from the rest so that a loop can start at its own header;
- the instructions that can follow it, in their original order.

A stop takes the place of an instruction: a hook empties the frame, which returns the offset. Hooks
are constants, called by negating them. native/resume.c defines them and caches continuations.
"""

import inspect
import sys
from types import CodeType

from pijit._assembler import NOWHERE, Assembler, Catch
from pijit._bytecode import JUMPS, handlers, instructions

# As in native/resume.c.
STEP, REPLAY, FINISH, THROW, CALLER = range(5)
_LOAD, _SAVE, _CALL_BACK = range(3)

_ENDS = frozenset(
    {
        "JUMP_BACKWARD",
        "JUMP_BACKWARD_NO_INTERRUPT",
        "JUMP_FORWARD",
        "RAISE_VARARGS",
        "RERAISE",
        "RETURN_CONST",
        "RETURN_VALUE",
    }
)
# A group that starts with one of these goes on to the next CALL.
_BEFORE_CALL = frozenset({"KW_NAMES", "PRECALL", "LOAD_SPECIAL"})
_SUSPENDABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_RESUME_WITHOUT_POLLING = 2
_COMPARE_GIVES_BOOL = 16
_STOP_STACK = 2


class _Flow:
    """The instructions of a code object and the edges between them, by offset."""

    def __init__(self, code: CodeType) -> None:
        decoded = instructions(code)
        offsets = [offset for offset, _, _ in decoded]
        self.instructions = {offset: (name, arg) for offset, name, arg in decoded}
        self.following = dict(zip(offsets, [*offsets[1:], -1], strict=True))
        self.inside_group = set()
        awaits_call = False
        for offset, name, _ in decoded:
            if awaits_call or name == "END_FOR":
                self.inside_group.add(offset)
            if sys.version_info >= (3, 13) and name == "END_FOR":
                self.inside_group.add(self.following[offset])  # it pops the iterator
            awaits_call = name in _BEFORE_CALL or (awaits_call and name != "CALL")
        self.catches: dict[int, Catch] = {}
        for start, end, target, depth, wants_offset in handlers(code):
            catch = (("rest", target), depth, wants_offset)
            self.catches.update(dict.fromkeys(range(start, end, 2), catch))

    def successors(self, offset: int) -> list[int]:
        name, arg = self.instructions[offset]
        found = [] if name in _ENDS else [self.following[offset]]
        return [*found, arg] if name in JUMPS else found

    def handlers_of(self, offset: int) -> list[int]:
        return [self.catches[offset][0][1]] if offset in self.catches else []

    def group(self, start: int) -> list[int]:
        """List the instructions that must run together. FOR_ITER takes its END_FOR along."""
        members = [start]
        for offset in members:
            members.extend(self.inside_group.intersection(self.successors(offset)))
        return members

    def loop_headers(self) -> set[int]:
        """Find where edges close a cycle, among what can run without an exception."""
        headers = set()
        seen = {0}
        path = {0: self.successors(0)}
        while path:
            unfollowed = path[next(reversed(path))]
            if not unfollowed:
                path.popitem()
            elif (offset := unfollowed.pop()) in path:
                headers.add(offset)
            elif offset not in seen:
                seen.add(offset)
                path[offset] = self.successors(offset)
        return headers

    def reachable(self, roots: list[int], stops: set[int]) -> list[int]:
        seen = set()
        while roots:
            if (offset := roots.pop()) not in seen:
                seen.add(offset)
                if offset not in stops:
                    roots += self.successors(offset) + self.handlers_of(offset)
        return sorted(seen)


class _Builder:
    def __init__(self, code: CodeType, mode: int, hooks: tuple[object, ...]) -> None:
        self.code = code
        self.mode = mode
        self.flow = _Flow(code)
        self.positions = list(code.co_positions())
        self.constants = [*code.co_consts, *hooks]
        self.out = Assembler()

    def build(self, start: int, depth: int) -> CodeType:
        if start not in self.flow.instructions or start in self.flow.inside_group:
            raise SystemError(f"{self.code.co_qualname} cannot resume at offset {start}")
        group = self.flow.group(start)
        self.prologue(start, depth)
        exits = self.call_back(group) if self.mode in (THROW, CALLER) else self.first_group(group)

        roots = [handler for offset in group for handler in self.flow.handlers_of(offset)]
        for offset in exits:
            self.out.place(("exit", offset))
            if self.mode in (STEP, CALLER):
                self.stop(offset)
            else:
                self.out.jump("JUMP_FORWARD", ("rest", offset))
                roots.append(offset)
        if roots:
            self.rest(roots)
        return self.out.assemble(
            self.code,
            co_consts=tuple(self.constants),
            co_stacksize=self.code.co_stacksize + _STOP_STACK,
            # super() insists on a parameter.
            co_argcount=min(self.code.co_argcount, 1),
            co_posonlyargcount=0,
            co_kwonlyargcount=0,
            co_flags=self.code.co_flags & ~(inspect.CO_VARARGS | inspect.CO_VARKEYWORDS),
        )

    def prologue(self, start: int, depth: int) -> None:
        for _ in range(depth):
            self.out.emit("PUSH_NULL")
        self.hook(_LOAD)
        self.out.emit("POP_TOP")
        # Before 3.13, f_locals looks inside a cell only if a MAKE_CELL comes earlier in the code.
        if self.code.co_cellvars:
            self.out.jump("JUMP_FORWARD", ("resume", start))
            for name, arg in self.flow.instructions.values():
                if name == "MAKE_CELL":
                    self.out.emit(name, arg)
            self.out.place(("resume", start))
        self.out.position = (
            self.positions[start // 2][0] or self.code.co_firstlineno,
            *NOWHERE[1:],
        )
        # A signal handler that raised here would skip the function's own handlers.
        self.out.emit("RESUME", _RESUME_WITHOUT_POLLING)

    def first_group(self, group: list[int]) -> list[int]:
        """Copy the group, and give the offsets that it leads to."""
        for offset in group:
            self.out.place(("first", offset))
            self.locate(offset)
            name, arg = self.flow.instructions[offset]
            if name in JUMPS:
                forward = name.replace("BACKWARD", "FORWARD").removesuffix("_NO_INTERRUPT")
                self.out.jump(forward, ("first" if arg in group[1:] else "exit", arg))
            else:
                self.copy(name, arg)
            if name not in _ENDS and self.flow.following[offset] not in group:
                self.out.jump("JUMP_FORWARD", ("exit", self.flow.following[offset]))
        successors = {to for offset in group for to in self.flow.successors(offset)}
        return sorted(successors.difference(group[1:]))

    def call_back(self, group: list[int]) -> list[int]:
        """Stand in for the group with the callback, and finish its work on the result."""
        last = group[0] if self.mode == THROW else group[-1]
        self.locate(last)
        self.hook(_CALL_BACK)
        if self.mode == THROW:
            self.out.emit("RETURN_VALUE")
            return []
        name, arg = self.flow.instructions[last]
        if name.startswith("STORE_"):
            self.out.emit("POP_TOP")
        elif _as_attribute_load(name, arg):
            self.pair_with_null()
        elif sys.version_info >= (3, 13) and name == "COMPARE_OP" and arg & _COMPARE_GIVES_BOOL:
            self.out.emit("TO_BOOL")
        return [self.flow.following[last]]

    def rest(self, roots: list[int]) -> None:
        stops = set() if self.mode == FINISH else self.flow.loop_headers()
        for offset in self.flow.reachable(roots, stops):
            self.out.place(("rest", offset))
            if offset in stops:
                self.stop(offset)
                continue
            self.locate(offset)
            name, arg = self.flow.instructions[offset]
            if name in JUMPS:
                self.out.jump(name, ("rest", arg))
            else:
                self.copy(name, arg)

    def locate(self, offset: int) -> None:
        self.out.position = self.positions[offset // 2]
        self.out.catch = self.flow.catches.get(offset)

    def copy(self, name: str, arg: int) -> None:
        if name in ("RESUME", "COPY_FREE_VARS"):
            return  # the prologue has done their work
        if self.mode != FINISH and (load := _as_attribute_load(name, arg)):
            # The compiler expects a bound method and a NULL, never a function and its self.
            self.out.emit(*load)
            self.pair_with_null()
        else:
            self.out.emit(name, arg)

    def pair_with_null(self) -> None:
        self.out.emit("PUSH_NULL")
        if sys.version_info < (3, 13):
            self.out.emit("SWAP", 2)

    def hook(self, which: int) -> None:
        self.out.emit("LOAD_CONST", len(self.code.co_consts) + which)
        self.out.emit("UNARY_NEGATIVE")

    def stop(self, offset: int) -> None:
        self.out.catch = None
        self.hook(_SAVE)
        self.out.emit("LOAD_CONST", len(self.constants))
        self.constants.append(offset)
        self.out.emit("RETURN_VALUE")


def _as_attribute_load(name: str, arg: int) -> tuple[str, int] | None:
    """For an instruction that loads a method, give the one that loads it as an attribute."""
    if name == "LOAD_METHOD":
        return "LOAD_ATTR", arg
    if sys.version_info >= (3, 12) and name in ("LOAD_ATTR", "LOAD_SUPER_ATTR") and arg & 1:
        return name, arg - 1
    return None


def continuation(
    code: CodeType, offset: int, mode: int, depth: int, hooks: tuple[object, ...]
) -> CodeType:
    """Build the code that resumes at `offset`, with `depth` items on the stack."""
    if code.co_flags & _SUSPENDABLE:
        raise SystemError(f"{code.co_qualname} is a generator or coroutine, and cannot resume")
    return _Builder(code, mode, hooks).build(offset, depth)
