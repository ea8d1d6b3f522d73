"""Encodes instructions as CPython's bytecode, location table and exception table."""

import dis
import sys
from itertools import accumulate, groupby
from types import CodeType
from typing import Any

# The line, last line, column and last column.
Position = tuple[int | None, int | None, int | None, int | None]
Label = tuple[str, int]
# The handler, the stack depth that it keeps, and whether it wants the failed instruction's offset.
Catch = tuple[Label, int, bool]

NOWHERE: Position = (None, None, None, None)

_cache_table: Any = dis._inline_cache_entries  # type: ignore[attr-defined]
if sys.version_info >= (3, 13):
    _CACHES: dict[str, int] = _cache_table
else:
    _CACHES = dict(zip(dis.opname, _cache_table, strict=False))
_EXTENDED_ARG = dis.opmap["EXTENDED_ARG"]
_LONG_LOCATION, _NO_LOCATION = 0xF0, 0xF8
_MAX_LOCATION_UNITS = 8


class Assembler:
    """Collects instructions, each at the current `position` and under the current `catch`."""

    def __init__(self) -> None:
        self.position = NOWHERE
        self.catch: Catch | None = None
        self._names: list[str] = []
        self._args: list[int] = []
        self._positions: list[Position] = []
        self._catches: list[Catch | None] = []
        self._labels: dict[Label, int] = {}
        self._jumps: dict[int, Label] = {}

    def place(self, label: Label) -> None:
        """Put the label on the next instruction."""
        self._labels[label] = len(self._names)

    def emit(self, name: str, arg: int = 0) -> None:
        self._names.append(name)
        self._args.append(arg)
        self._positions.append(self.position)
        self._catches.append(self.catch)

    def jump(self, name: str, target: Label) -> None:
        """Add a jump, whose name must agree with its direction."""
        self._jumps[len(self._names)] = target
        self.emit(name)

    def assemble(self, template: CodeType, **changes: Any) -> CodeType:
        """Copy the template, with these instructions."""
        starts = self._lay_out()
        return template.replace(
            co_code=self._bytecode(starts),
            co_linetable=self._location_table(starts, template.co_firstlineno),
            co_exceptiontable=self._exception_table(starts),
            **changes,
        )

    def _lay_out(self) -> list[int]:
        """Resolve jumps, and give the code unit where each instruction starts, then the end."""
        sizes = [
            1 + _prefix_count(arg) + _CACHES.get(name, 0)
            for name, arg in zip(self._names, self._args, strict=True)
        ]
        grown = True
        while grown:
            grown = False
            starts = [0, *accumulate(sizes)]
            for index, label in self._jumps.items():
                distance = abs(starts[self._labels[label]] - starts[index + 1])
                growth = _prefix_count(distance) - _prefix_count(self._args[index])
                self._args[index] = distance
                sizes[index] += growth
                grown = grown or growth > 0
        return starts

    def _bytecode(self, starts: list[int]) -> bytes:
        raw = bytearray(2 * starts[-1])
        for name, arg, start in zip(self._names, self._args, starts, strict=False):
            at = 2 * start
            for prefix in range(_prefix_count(arg), 0, -1):
                raw[at : at + 2] = _EXTENDED_ARG, (arg >> 8 * prefix) & 255
                at += 2
            raw[at] = dis.opmap[name]
            raw[at + 1] = arg & 255
        return bytes(raw)

    def _location_table(self, starts: list[int], previous_line: int) -> bytes:
        table = bytearray()
        for (line, last_line, column, last_column), start, end in _runs(self._positions, starts):
            for unit in range(start, end, _MAX_LOCATION_UNITS):
                extra_units = min(end - unit, _MAX_LOCATION_UNITS) - 1
                if line is None:
                    table.append(_NO_LOCATION | extra_units)
                    continue
                table.append(_LONG_LOCATION | extra_units)
                delta, previous_line = line - previous_line, line
                for number in (
                    2 * abs(delta) + (delta < 0),
                    (last_line or line) - line,
                    0 if column is None else column + 1,
                    0 if last_column is None else last_column + 1,
                ):
                    _append_little_endian(table, number)
        return bytes(table)

    def _exception_table(self, starts: list[int]) -> bytes:
        table = bytearray()
        for catch, start, end in _runs(self._catches, starts):
            if catch is not None:
                handler, depth, wants_offset = catch
                entry = len(table)
                target = starts[self._labels[handler]]
                for number in (start, end - start, target, 2 * depth + wants_offset):
                    _append_big_endian(table, number)
                table[entry] |= 0x80
        return bytes(table)


def _prefix_count(arg: int) -> int:
    return 0 if arg < 256 else (arg.bit_length() - 1) // 8


def _runs(values: list[Any], starts: list[int]) -> list[tuple[Any, int, int]]:
    """Merge neighbouring instructions with equal values into (value, start, end)."""
    runs = []
    first = 0
    for value, group in groupby(values):
        end = first + len(list(group))
        runs.append((value, starts[first], starts[end]))
        first = end
    return runs


# Both tables hold numbers in six-bit digits, with 0x40 set on all but the last.
def _append_little_endian(table: bytearray, number: int) -> None:
    while number >= 64:
        table.append(0x40 | number & 63)
        number >>= 6
    table.append(number)


def _append_big_endian(table: bytearray, number: int) -> None:
    for digit in range((number.bit_length() - 1) // 6, 0, -1):
        table.append(0x40 | (number >> 6 * digit) & 63)
    table.append(number & 63)
