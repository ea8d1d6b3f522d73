"""A compile request: a fragment's entry state, and facts about what it can reach.

The compiler asks for any fact that it lacks, but each round costs a whole attempt. So the facts
that it is likely to want are stated at once, nearest first, until a budget is spent.
"""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from types import CodeType, FunctionType
from typing import Any

from pijit import _native
from pijit._describe import describe
from pijit._native import ABSENT
from pijit._supply import CLIENT

Key = str | int | None

_FACTS_PER_ROUND = 3000
_CODE_BYTES_PER_ROUND = 24_000
_DEPTH = 10
_SHORT = 32

_INSTANCE_HOOKS = ("__getattribute__", "__getattr__", "__setattr__", "__get__", "__set__")
_CLASS_HOOKS = (*_INSTANCE_HOOKS, "__new__", "__init__", "__del__")
_FIELDS = {
    "slice": ("start", "stop", "step"),
    "range": ("start", "stop", "step"),
    "jitted": ("__wrapped__",),
    "method": ("__func__", "__self__"),
    "builtin": ("__name__", "__self__"),
    "partial": ("func", "args", "keywords"),
    "property": ("fget", "fset"),
    "staticmethod": ("__func__",),
    "classmethod": ("__func__",),
}


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from _names_in(constant)


def _is_installed(function: FunctionType) -> bool:
    return function.__code__.co_filename.startswith((sys.prefix, sys.base_prefix, "<frozen"))


class Request:
    """The request for the fragment of `function` that starts at `offset`.

    `slots` are the frame's, with ABSENT where unbound. A hint is (kind, code digest, offset), and
    `cursors` pairs the index of each slot that holds an unshared iterator with its cursor.
    """

    def __init__(
        self,
        function: FunctionType,
        slots: Sequence[object],
        offset: int = 0,
        careful: bool = False,
        hints: Sequence[tuple[str, str, int]] = (),
        cursors: Iterable[tuple[int, object]] = (),
    ) -> None:
        self.hints = hints
        self._values: list[Any] = []  # Kept alive, so that their ids stay their own.
        self._objects: list[dict[str, Any]] = []
        self._indices: dict[int, int] = {}
        self._facts: dict[tuple[int, str, Key], int | None] = {}
        self._cursors = {id(slots[slot]): cursor for slot, cursor in cursors}
        self._follows_libraries = _is_installed(function)
        self._queue: deque[tuple[int, int]] = deque()
        self._queued: set[int] = set()
        self._names: dict[str, None] = {}
        self._owners: dict[int, tuple[int, int]] = {}  # Depth, and names looked up so far.
        self._code_budget = 0
        root = self._index(function)
        self._objects[0] = {"kind": "function"}  # Even if it is one that NumPy names.
        self._head = {
            "client": CLIENT,
            "key": _native.digest(function.__code__),
            "offset": offset,
            "function": root,
            "slots": [self._index(value) for value in slots],
            "careful": careful,
            "hints": [{"kind": k, "code": code, "offset": at} for k, code, at in hints],
        }
        for index in range(len(self._values)):
            self._enqueue(index, 0)
        self._explore()

    def answer(self, needs: Iterable[Sequence[Any]]) -> None:
        """State the facts that the compiler has asked for, and those that lie close behind."""
        known = len(self._facts)
        for of, step, key in needs:
            # Whatever is asked about is of interest, even if it was passed over before.
            if self._kind(of) != "dict":
                self._queue.append((of, 0))
            self._follow(of, step, key, 0)
        if len(self._facts) == known:
            raise _native.Error("the compiler asks for facts that it already has")
        self._explore()

    def json(self) -> bytes:
        """Return the body of POST /v1/compile."""
        facts = [(*question, result) for question, result in self._facts.items()]
        return _native.write_json({**self._head, "objects": self._objects, "facts": facts})

    def _index(self, value: object) -> int | None:
        if value is ABSENT:
            return None
        if id(value) not in self._indices:
            self._indices[id(value)] = len(self._values)
            self._values.append(value)
            self._objects.append(describe(value))
        return self._indices[id(value)]

    def _kind(self, index: int | None) -> Any:
        return "absent" if index is None else self._objects[index]["kind"]

    def _state(self, of: int | None, step: str, key: Key = None) -> int | None:
        """State one fact, and return its result."""
        if of is None:
            return None
        if (of, step, key) not in self._facts:
            value = self._values[of]
            if step == "cursor":
                result = self._cursors.get(id(value), ABSENT)
            else:
                result = _native.step(value, step, key)
            self._facts[of, step, key] = self._index(result)
        return self._facts[of, step, key]

    def _follow(self, of: int | None, step: str, key: Key, depth: int) -> int | None:
        """State one fact, and plan to explore its result."""
        result = self._state(of, step, key)
        if step not in ("globals", "builtins", "dict"):
            self._enqueue(result, depth + 1)
        return result

    def _enqueue(self, index: int | None, depth: int) -> None:
        if index is not None and index not in self._queued and depth <= _DEPTH:
            self._queued.add(index)
            self._queue.append((index, depth))

    def _explore(self) -> None:
        """Code brings new names to look up, and looking them up brings new code."""
        limit = len(self._facts) + _FACTS_PER_ROUND
        self._code_budget = _CODE_BYTES_PER_ROUND
        while self._queue and len(self._facts) < limit:
            while self._queue and len(self._facts) < limit:
                self._expand(*self._queue.popleft())
            names = list(self._names)
            for owner, (depth, done) in self._owners.items():
                if len(self._facts) >= limit:
                    break
                self._look_up(owner, names[done:], depth)
                self._owners[owner] = depth, len(names)
        self._queue.clear()

    def _expand(self, index: int, depth: int) -> None:
        description = self._objects[index]
        kind = description["kind"]
        for field in _FIELDS.get(kind, ()):
            self._follow(index, "field", field, depth)
        if kind in ("tuple", "list", "record"):
            length = description["length"]
            for item in range(length) if length <= _SHORT else description["examples"]:
                self._follow(index, "item", item, depth)
        if kind in ("module", "class", "instance", "record"):
            self._owners.setdefault(index, (depth, 0))
        match kind:
            case "function":
                self._expand_function(index, depth)
            case "code":
                for constant in range(len(self._values[index].co_consts)):
                    self._follow(index, "const", constant, depth)
            case "cell":
                self._follow(index, "contents", None, depth)
            case "iterator":
                self._follow(index, "cursor", None, depth)
            case "dict":
                for key in description.get("keys", ()):
                    self._follow(index, "key", key, depth)
            case "class":
                self._state(index, "field", "__mro__")
                self._look_up(index, _CLASS_HOOKS, depth)
            case "instance" | "record":
                for hook in (*_INSTANCE_HOOKS, "__call__"):
                    self._follow(self._state(index, "type"), "member", hook, depth)

    def _expand_function(self, index: int, depth: int) -> None:
        function = self._values[index]
        code = function.__code__
        is_foreign = _is_installed(function) and not self._follows_libraries
        if depth > 0 and (is_foreign or len(code.co_code) > self._code_budget):
            return
        self._code_budget -= len(code.co_code)
        for step in ("code", "defaults", "kwdefaults"):
            self._follow(index, step, None, depth)
        for cell in range(len(code.co_freevars)):
            self._follow(index, "cell", cell, depth)
        names = dict.fromkeys(_names_in(code))
        self._names.update(names)
        scope, builtins = self._state(index, "globals"), self._state(index, "builtins")
        for name in names:
            if self._follow(scope, "key", name, depth) is None:
                self._follow(builtins, "key", name, depth)

    def _look_up(self, owner: int, names: Iterable[str], depth: int) -> None:
        """State what finding each name as an attribute of the owner takes."""
        kind = self._kind(owner)
        attributes = None if kind == "class" else self._state(owner, "dict")
        members = owner if kind == "class" else None
        if kind in ("instance", "record"):
            members = self._state(owner, "type")
        for name in names:
            self._follow(attributes, "key", name, depth)
            member = self._follow(members, "member", name, depth)
            if kind != "class" and self._kind(member) == "getter":
                self._follow(owner, "field", name, depth)
